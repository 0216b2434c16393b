//! The files that git tracks. They are deployed even if a `.gitignore` matches them.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use git2::{IndexEntryExtendedFlag, Repository};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::text::paths;

const SUBMODULE_MODE: u32 = 0o160_000;

/// What a checkout's index lists, by absolute path.
#[derive(Default)]
pub struct Index {
    /// Its YAML and JSON files.
    pub manifests: BTreeSet<PathBuf>,
    /// The submodules that are not initialised, and the manifests that a sparse checkout leaves out.
    pub not_checked_out: BTreeSet<PathBuf>,
}

/// Reads each checkout's index once.
#[derive(Default)]
pub struct Tracked {
    indexes: Mutex<HashMap<PathBuf, Option<Arc<Index>>>>,
    /// The `.gitignore` of each directory, which may be empty.
    patterns: Mutex<HashMap<PathBuf, Arc<Gitignore>>>,
}

impl Tracked {
    /// `None` if the index is in a form that libgit2 cannot read, such as a sparse one.
    pub fn index(&self, top: &Path) -> Option<Arc<Index>> {
        let mut by_checkout = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let index = by_checkout.entry(top.to_owned()).or_insert_with(|| {
            let mut index = Index::default();
            index.add(top).ok()?;
            Some(Arc::new(index))
        });
        index.clone()
    }

    /// Whether git is told to ignore a file of the checkout at `top`, and does not track it anyway.
    pub fn is_ignored(&self, top: &Path, file: &Path) -> bool {
        if self
            .index(top)
            .is_some_and(|index| index.manifests.contains(file))
        {
            return false;
        }
        let mut patterns = self.patterns.lock().unwrap_or_else(PoisonError::into_inner);
        let mut directories = file
            .ancestors()
            .skip(1)
            .take_while(|path| path.starts_with(top));
        let nearest = directories.find_map(|directory| {
            let patterns = patterns.entry(directory.to_owned()).or_insert_with(|| {
                let mut builder = GitignoreBuilder::new(directory);
                builder.add(directory.join(".git/info/exclude"));
                builder.add(directory.join(".gitignore"));
                builder
                    .build()
                    .unwrap_or_else(|_| Gitignore::empty())
                    .into()
            });
            let found = patterns.matched_path_or_any_parents(file, false);
            (!found.is_none()).then(|| found.is_ignore())
        });
        nearest == Some(true)
    }
}

impl Index {
    fn add(&mut self, top: &Path) -> Result<(), git2::Error> {
        for entry in open_index(top)?.iter() {
            let path = top.join(OsStr::from_bytes(&entry.path));
            let text = String::from_utf8_lossy(&entry.path);
            let flags = IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended);

            if entry.mode == SUBMODULE_MODE && path.join(".git").exists() {
                self.add(&path)?;
            } else if entry.mode == SUBMODULE_MODE {
                if fs::read_dir(&path).is_ok_and(|mut inside| inside.next().is_none()) {
                    self.not_checked_out.insert(path);
                }
            } else if paths::is_manifest_file(&text) || paths::is_kustomization(&text) {
                if flags.is_skip_worktree() && !path.exists() {
                    self.not_checked_out.insert(path);
                } else {
                    self.manifests.insert(path);
                }
            }
        }
        Ok(())
    }
}

/// The paths below a directory, relative to it.
pub fn below<'a>(
    all: &'a BTreeSet<PathBuf>,
    directory: &'a Path,
) -> impl Iterator<Item = &'a Path> {
    all.range(directory.to_owned()..)
        .map_while(move |path| path.strip_prefix(directory).ok())
}

/// Opening a repository is refused if another user owns it, as is common in CI. Its index alone
/// can be read all the same, and runs nothing.
fn open_index(top: &Path) -> Result<git2::Index, git2::Error> {
    let git_directory = top.join(".git");
    if git_directory.is_dir() {
        git2::Index::open(&git_directory.join("index"))
    } else {
        Repository::open(top)?.index()
    }
}
