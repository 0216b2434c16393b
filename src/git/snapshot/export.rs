//! Writes the files of a commit to a temporary directory, where the renderers can read them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Entry, Snapshot, mode};
use crate::system::{interrupt, progress, scratch};
use crate::text::paths;

impl Snapshot<'_> {
    /// Writes every file, or just the file `only` if no other is needed. Returns the directory
    /// that holds them. No link in it leads out of it.
    pub fn export(&self, only: Option<&str>) -> Result<PathBuf> {
        // The clean-up after a signal must wait for this to stop, or it would make directories again.
        let _uninterrupted = interrupt::defer();
        let _step = progress::step("checking out a commit");
        let top = scratch::directory()?;
        let entries = self.entries_to_export(only)?;

        // Links are made last, so that no file is written through one.
        let (links, others): (Vec<Entry>, Vec<Entry>) = entries
            .into_iter()
            .partition(|entry| entry.mode == mode::LINK);
        self.write_files(&top, &others)?;
        let created_links = self.write_links(&top, &links)?;
        break_escaping_links(&top, &created_links)?;
        Ok(top)
    }

    fn entries_to_export(&self, only: Option<&str>) -> Result<Vec<Entry>> {
        let mut entries = self.entries_below(".")?;
        if let Some(path) = only {
            // A link may lead to any other file, so then all of them are needed.
            let is_link = entries
                .iter()
                .any(|entry| entry.path == path && entry.mode == mode::LINK);
            if !is_link {
                entries.retain(|entry| entry.path == path);
            }
        }
        Ok(entries)
    }

    /// A submodule becomes an empty directory, as in a checkout that has not fetched it.
    fn write_files(&self, top: &Path, entries: &[Entry]) -> Result<()> {
        // The entries of a directory are next to each other, so each directory is made only once.
        let mut last_directory = "";
        for entry in entries {
            ensure!(!interrupt::is_requested(), "stopped by a signal");
            let directory = paths::parent(&entry.path);
            if directory != last_directory {
                create_directory(top, directory)?;
                last_directory = directory;
            }

            if entry.mode == mode::SUBMODULE {
                create_directory(top, &entry.path)?;
            } else {
                let blob = self.repo.find_blob(entry.id)?;
                fs::write(top.join(&entry.path), blob.content())
                    .with_context(|| format!("cannot check out {}", entry.path))?;
            }
        }
        Ok(())
    }

    /// Returns the paths of the links that could be made.
    fn write_links<'e>(&self, top: &Path, links: &'e [Entry]) -> Result<Vec<&'e str>> {
        let mut created: Vec<&str> = Vec::new();
        for link in links {
            // A crafted tree may use one name for both a link and a directory. Making anything in
            // that directory would write through the link.
            let directory = paths::parent(&link.path);
            if created.iter().any(|made| paths::contains(made, directory)) {
                continue;
            }

            create_directory(top, directory)?;
            if symlink(self.text(link.id)?, top.join(&link.path)).is_ok() {
                created.push(&link.path);
            }
        }
        Ok(created)
    }
}

fn create_directory(top: &Path, directory: &str) -> Result<()> {
    fs::create_dir_all(top.join(directory)).with_context(|| format!("cannot check out {directory}"))
}

/// Makes each link that does not resolve to a path inside `top` dangle. It is not simply removed,
/// because whoever reads it must learn that something is missing.
fn break_escaping_links(top: &Path, links: &[&str]) -> Result<()> {
    // One link may lead through another, so all are judged before any is changed.
    let escaping: Vec<PathBuf> = links
        .iter()
        .map(|link| top.join(link))
        .filter(|link| !link.canonicalize().is_ok_and(|real| real.starts_with(top)))
        .collect();

    // Nothing named `.git` is ever exported, so this path is sure not to exist.
    let nowhere = top.join(".git");
    for link in escaping {
        fs::remove_file(&link)?;
        symlink(&nowhere, &link)?;
    }
    Ok(())
}
