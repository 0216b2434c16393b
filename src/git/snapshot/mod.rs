//! Reads the files of a commit, with no work tree.

mod export;

use std::path::Path;

use anyhow::Result;
use git2::{FileMode, ObjectType, Oid, Repository, Tree, TreeEntry};

use super::revisions::Listing;
use crate::system::failure::failure;
use crate::text::paths;
use crate::yaml;

/// The modes of the entries in a git tree.
mod mode {
    /// The bits that give an entry's type, as opposed to its permissions.
    pub const TYPE_MASK: i32 = 0o170_000;
    pub const DIRECTORY: i32 = 0o040_000;
    pub const FILE: i32 = 0o100_000;
    pub const EXECUTABLE_FILE: i32 = 0o100_755;
    pub const LINK: i32 = 0o120_000;
    pub const SUBMODULE: i32 = 0o160_000;
}

pub struct Snapshot<'r> {
    repo: &'r Repository,
    /// Both are `None` for a branch that does not exist yet.
    pub commit: Option<Oid>,
    pub tree: Option<Tree<'r>>,
}

/// A file, a symbolic link or a submodule.
struct Entry {
    /// From the top of the repository.
    path: String,
    id: Oid,
    mode: i32,
}

impl<'r> Snapshot<'r> {
    /// With no commit, the snapshot has no files.
    pub fn of(repo: &'r Repository, commit: Option<Oid>) -> Result<Self> {
        let tree = match commit {
            Some(id) => Some(repo.find_commit(id)?.tree()?),
            None => None,
        };
        Ok(Self { repo, commit, tree })
    }

    /// The text of a file, if it exists. It is an error if no file could be written there.
    pub fn read(&self, path: &str) -> Result<Option<String>> {
        self.check_path(path)?;
        match self.find(path) {
            Some(entry) => Ok(Some(self.text(entry.id())?)),
            None => Ok(None),
        }
    }

    /// The path and text of each YAML or JSON file in the output directory `out`.
    pub fn stored(&self, out: &str) -> Result<Vec<(String, String)>> {
        let mut files = Vec::new();
        for entry in self.entries_below(out)? {
            let is_file = !matches!(entry.mode, mode::LINK | mode::SUBMODULE);
            if is_file && paths::is_stored(out, &entry.path) {
                files.push((entry.path, self.text(entry.id)?));
            }
        }
        Ok(files)
    }

    pub fn listing(&self) -> Result<Listing> {
        let entries = self.entries_below(".")?.into_iter();
        Ok(Listing(
            entries.map(|entry| (entry.path, entry.id)).collect(),
        ))
    }

    /// The mode to write a file at `path` with, so that an executable file stays executable. It is
    /// an error if no file can be written there.
    pub fn mode_for(&self, path: &str) -> Result<FileMode> {
        self.check_path(path)?;
        match self.find(path) {
            Some(entry) if entry.filemode() == mode::EXECUTABLE_FILE => {
                Ok(FileMode::BlobExecutable)
            }
            _ => Ok(FileMode::Blob),
        }
    }

    /// Fails if anything but directories leads to `path`, or if anything but a file is there.
    fn check_path(&self, path: &str) -> Result<()> {
        for part in paths::ancestors(path).filter(|part| *part != ".") {
            let expected = if part == path {
                mode::FILE
            } else {
                mode::DIRECTORY
            };
            if let Some(entry) = self.find(part)
                && entry.filemode() & mode::TYPE_MASK != expected
            {
                return Err(failure(
                    format!(
                        "in the repository, {part} is a link, a submodule \
                         or otherwise in the way of {path}"
                    ),
                    "remove it, or choose another `--out`",
                ));
            }
        }
        Ok(())
    }

    fn find(&self, path: &str) -> Option<TreeEntry<'static>> {
        self.tree.as_ref()?.get_path(Path::new(path)).ok()
    }

    fn find_directory(&self, path: &str) -> Option<Oid> {
        if path == "." {
            return self.tree.as_ref().map(Tree::id);
        }
        let entry = self.find(path)?;
        (entry.kind() == Some(ObjectType::Tree)).then(|| entry.id())
    }

    /// Everything at any depth below a directory, apart from the directories themselves.
    fn entries_below(&self, directory: &str) -> Result<Vec<Entry>> {
        let Some(id) = self.find_directory(directory) else {
            return Ok(Vec::new());
        };

        let mut entries = Vec::new();
        let mut pending = vec![(directory.to_owned(), id)];
        while let Some((directory, id)) = pending.pop() {
            for child in &self.repo.find_tree(id)? {
                let name = String::from_utf8_lossy(child.name_bytes());
                if !is_safe_name(&name) {
                    continue;
                }

                let path = paths::join(&directory, &name);
                if child.kind() == Some(ObjectType::Tree) {
                    pending.push((path, child.id()));
                } else {
                    entries.push(Entry {
                        path,
                        id: child.id(),
                        mode: child.filemode(),
                    });
                }
            }
        }
        Ok(entries)
    }

    fn text(&self, blob: Oid) -> Result<String> {
        Ok(yaml::text_of(self.repo.find_blob(blob)?.content()).into_owned())
    }
}

/// A crafted tree may hold names that git itself would refuse to check out, because they lead out
/// of their directory or into git's own files.
fn is_safe_name(name: &str) -> bool {
    !matches!(name.to_lowercase().as_str(), "" | "." | ".." | ".git") && !name.contains('/')
}
