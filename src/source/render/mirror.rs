//! A stand-in for part of the user's tree, made of links, in which a few files differ.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::system::scratch;

pub enum Stand {
    Text(String),
    Link(PathBuf),
}

pub struct Mirror {
    real: PathBuf,
    copy: PathBuf,
}

impl Mirror {
    /// Mirrors the directory `real`, with these files below it replaced or added.
    pub fn new(real: &Path, changed: &BTreeMap<PathBuf, Stand>) -> io::Result<Self> {
        let this = Self { real: real.to_owned(), copy: scratch::directory()?.join("tree") };
        let above = changed.keys().flat_map(|path| path.ancestors().skip(1));
        let directories: BTreeSet<&Path> = above.filter(|path| path.starts_with(real)).collect();
        for directory in &directories {
            fs::create_dir(this.of(directory))?;
            for entry in fs::read_dir(directory).into_iter().flatten() {
                let path = entry?.path();
                if !directories.contains(path.as_path()) && !changed.contains_key(&path) {
                    symlink(&path, this.of(&path))?;
                }
            }
        }
        for (path, stand) in changed {
            // Never an existing entry, which would be a link into the user's tree.
            match stand {
                Stand::Text(text) => io::Write::write_all(&mut fs::File::create_new(this.of(path))?, text.as_bytes())?,
                Stand::Link(target) => symlink(target, this.of(path))?,
            }
        }
        Ok(this)
    }

    /// The stand-in for a path below the mirrored directory.
    pub fn of(&self, path: &Path) -> PathBuf {
        self.copy.join(path.strip_prefix(&self.real).unwrap_or(Path::new(""))).components().collect()
    }

    /// `text` with the real paths in place of the stand-ins'.
    pub fn unmask(&self, text: &str) -> String {
        text.replace(&*self.copy.to_string_lossy(), &self.real.to_string_lossy())
    }
}
