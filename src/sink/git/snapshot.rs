//! The files of a commit: read where they are, or laid out on disk for the renderers.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{ObjectType, Oid, Repository};

use crate::system::failure::failure;
use crate::system::scratch;
use crate::{paths, yaml};

const LINK: i32 = 0o120_000;
const SUBMODULE: i32 = 0o160_000;

pub struct Snapshot<'r> {
    repo: &'r Repository,
    /// `None` for a branch that does not exist yet.
    pub tree: Option<git2::Tree<'r>>,
}

struct File {
    path: String,
    id: Oid,
    mode: i32,
}

pub struct Export {
    pub top: PathBuf,
    /// Their content is in other repositories.
    pub submodules: Vec<String>,
}

impl<'r> Snapshot<'r> {
    pub fn of(repo: &'r Repository, commit: Option<Oid>) -> Result<Self> {
        Ok(Self { repo, tree: commit.map(|id| repo.find_commit(id)?.tree()).transpose()? })
    }

    fn files(&self, directory: &str) -> Result<Vec<File>> {
        let top = match &self.tree {
            Some(tree) if directory == "." => Some(tree.id()),
            tree => tree
                .as_ref()
                .and_then(|tree| tree.get_path(Path::new(directory)).ok())
                .filter(|entry| entry.kind() == Some(ObjectType::Tree))
                .map(|entry| entry.id()),
        };
        let mut pending: Vec<(String, Oid)> = top.map(|id| (directory.to_owned(), id)).into_iter().collect();
        let mut files = Vec::new();
        while let Some((directory, id)) = pending.pop() {
            for entry in &self.repo.find_tree(id)? {
                // A tree may hold names that git itself would refuse to check out.
                let name = String::from_utf8_lossy(entry.name_bytes());
                if matches!(name.to_lowercase().as_str(), "" | "." | ".." | ".git") || name.contains('/') {
                    continue;
                }
                let path = paths::join(&directory, &name);
                match entry.kind() {
                    Some(ObjectType::Tree) => pending.push((path, entry.id())),
                    _ => files.push(File { path, id: entry.id(), mode: entry.filemode() }),
                }
            }
        }
        Ok(files)
    }

    fn text(&self, id: Oid) -> Result<String> {
        Ok(yaml::text_of(self.repo.find_blob(id)?.content()).into_owned())
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        self.mode_for(path)?;
        self.tree
            .as_ref()
            .and_then(|tree| tree.get_path(Path::new(path)).ok())
            .map(|entry| self.text(entry.id()))
            .transpose()
    }

    /// The YAML and JSON files of an output directory.
    pub fn stored(&self, out: &str) -> Result<Vec<(String, String)>> {
        let files = self
            .files(out)?
            .into_iter()
            .filter(|file| !matches!(file.mode, LINK | SUBMODULE) && paths::is_stored(out, &file.path));
        files.map(|file| Ok((file.path, self.text(file.id)?))).collect()
    }

    /// The mode for a file at `path`. It is an error if anything but directories leads to it, or anything but a file is there.
    pub fn mode_for(&self, path: &str) -> Result<git2::FileMode> {
        let entry = |path: &str| {
            self.tree.as_ref().and_then(|tree| tree.get_path(Path::new(path)).ok()).map(|entry| entry.filemode())
        };
        let is_wrong = |part: &&str| {
            entry(part).is_some_and(|mode| mode & 0o170_000 != if *part == path { 0o100_000 } else { 0o040_000 })
        };
        match paths::ancestors(path).filter(|part| *part != ".").find(is_wrong) {
            Some(part) => Err(failure(
                format!("in the repository, {part} is a link, a submodule or otherwise in the way of {path}"),
                "remove it, or choose another `--out`",
            )),
            None if entry(path) == Some(0o100_755) => Ok(git2::FileMode::BlobExecutable),
            None => Ok(git2::FileMode::Blob),
        }
    }

    /// Writes the files, or the only one that is needed, to scratch space.
    pub fn export(&self, only: Option<&str>) -> Result<Export> {
        let top = scratch::directory()?;
        let mut files = self.files(".")?;
        let only = only.filter(|path| !files.iter().any(|file| file.path == *path && file.mode == LINK));
        files.retain(|file| only.is_none_or(|path| file.path == path));
        // Links come last, so that no file is written through one.
        files.sort_by_key(|file| file.mode == LINK);
        let (mut submodules, mut links, mut made) = (Vec::new(), Vec::new(), String::new());
        for file in files {
            let (directory, target) = (paths::parent(&file.path), top.join(&file.path));
            let is_behind_link = || links.iter().any(|link: &String| paths::contains(link, directory));
            if made != directory && !is_behind_link() {
                fs::create_dir_all(top.join(directory)).with_context(|| format!("cannot lay out {directory}"))?;
                directory.clone_into(&mut made);
            }
            match file.mode {
                SUBMODULE => submodules.push(file.path),
                LINK if is_behind_link() => {}
                LINK => links.extend(std::os::unix::fs::symlink(self.text(file.id)?, &target).ok().map(|()| file.path)),
                _ => fs::write(&target, self.repo.find_blob(file.id)?.content())
                    .with_context(|| format!("cannot lay out {}", file.path))?,
            }
        }
        let leads_out = |link: &&String| !top.join(link).canonicalize().is_ok_and(|real| real.starts_with(&top));
        for link in links.iter().filter(leads_out).collect::<Vec<_>>() {
            // It stays as a link to nothing, so that a reader knows that something is missing.
            fs::remove_file(top.join(link))?;
            std::os::unix::fs::symlink(top.join(".git"), top.join(link))?;
        }
        Ok(Export { top, submodules })
    }
}
