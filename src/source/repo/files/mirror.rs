//! A copy of part of the user's tree, made of links, in which a few files differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::system::scratch;

/// What a mirror holds at a path where it differs from the user's tree.
#[derive(Clone)]
pub enum Replacement {
    Text(String),
    Link(PathBuf),
    Absent,
}

/// The files that a mirror replaces or adds, by their real paths.
pub type Replacements = BTreeMap<PathBuf, Replacement>;

pub struct Mirror {
    real: PathBuf,
    copy: PathBuf,
}

impl Mirror {
    /// Mirrors the directory `real`. Only the directories above a replacement are made anew, and
    /// all else in them is linked.
    pub fn new(real: &Path, replacements: &Replacements) -> io::Result<Self> {
        let mirror = Self {
            real: real.to_owned(),
            copy: scratch::directory()?.join("tree"),
        };

        let directories: BTreeSet<&Path> = replacements
            .keys()
            .flat_map(|path| path.ancestors().skip(1))
            .filter(|directory| directory.starts_with(real))
            .collect();
        for directory in &directories {
            fs::create_dir(mirror.path_of(directory))?;
            // A directory that only holds added files does not exist in the user's tree.
            for entry in fs::read_dir(directory).into_iter().flatten() {
                let path = entry?.path();
                if !directories.contains(path.as_path()) && !replacements.contains_key(&path) {
                    symlink(&path, mirror.path_of(&path))?;
                }
            }
        }

        for (path, replacement) in replacements {
            // Both calls refuse an existing entry, which would be a link into the user's tree.
            let path = mirror.path_of(path);
            match replacement {
                Replacement::Text(text) => {
                    fs::File::create_new(path)?.write_all(text.as_bytes())?
                }
                Replacement::Link(target) => symlink(target, path)?,
                Replacement::Absent => {}
            }
        }
        Ok(mirror)
    }

    /// Where a path below the mirrored directory is in the mirror.
    pub fn path_of(&self, real: &Path) -> PathBuf {
        let inside = real.strip_prefix(&self.real).unwrap_or(Path::new(""));
        self.copy.join(inside).components().collect()
    }

    /// `text` with the real paths in place of the mirror's.
    pub fn restore_paths(&self, text: &str) -> String {
        text.replace(&*self.copy.to_string_lossy(), &self.real.to_string_lossy())
    }
}
