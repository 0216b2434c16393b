//! Applies changes to files on disk.
//!
//! All new content is first written to temporary files, so that a full disk or a missing permission
//! changes nothing. Each file is then replaced whole, by a rename.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result};
use ignore::WalkBuilder;
use tempfile::TempPath;

use crate::engine::change::{Change, Content};
use crate::model::header::has_header;
use crate::system::failure::failure;
use crate::system::interrupt;
use crate::text::paths;
use crate::yaml;

const TEMPORARY_PREFIX: &str = ".pdbops-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// A change that is ready to be made.
struct Staged<'a> {
    change: &'a Change,
    /// The temporary file with the new content; `None` for a deletion.
    replacement: Option<TempPath>,
}

/// Applies changes whose paths are relative to `root`. `outs` are the output directories: below
/// them no link is followed, and directories that end up empty are removed.
pub fn apply(root: &Path, outs: &[&str], changes: &[Change]) -> Result<()> {
    // Runs take turns, so that any temporary file found here is one that a killed run left.
    let lock = File::open(root).and_then(|directory| directory.lock().map(|()| directory));
    let _uninterrupted = interrupt::defer();
    if lock.is_ok() {
        remove_abandoned(root, outs, changes);
    }

    for change in changes {
        refuse_links(root, outs, &change.path)?;
        check_unmodified(root, change)?;
    }

    let result = stage_all(root, changes).and_then(|staged| swap_in(root, staged));

    if result.is_ok() && !changes.is_empty() {
        interrupt::note_effect("all files were written first".to_owned());
    }

    // A deletion may have emptied a directory, and a failure may have left a new one unused.
    for change in changes {
        if change.after().is_none() || result.is_err() {
            remove_empty_parents(root, outs, &change.path);
        }
    }
    result
}

/// Looks in the output directories, and beside the other files that change.
fn remove_abandoned(root: &Path, outs: &[&str], changes: &[Change]) {
    let others = changes
        .iter()
        .filter(|change| !is_below_out(outs, &change.path));
    let beside: BTreeSet<&str> = others.map(|change| paths::parent(&change.path)).collect();
    let places = outs
        .iter()
        .map(|out| (*out, None))
        .chain(beside.into_iter().map(|it| (it, Some(1))));

    for (directory, max_depth) in places {
        let top = root.join(directory);
        let walk = WalkBuilder::new(&top)
            .standard_filters(false)
            .max_depth(max_depth)
            .build();
        for entry in walk.flatten() {
            let name = entry.file_name().to_string_lossy();
            if name.starts_with(TEMPORARY_PREFIX)
                && name.ends_with(TEMPORARY_SUFFIX)
                && fs::remove_file(entry.path()).is_ok()
                && let Ok(inside) = entry.path().strip_prefix(&top)
            {
                remove_empty_parents(
                    root,
                    outs,
                    &paths::join(directory, &inside.to_string_lossy()),
                );
            }
        }
    }
}

fn is_below_out(outs: &[&str], path: &str) -> bool {
    outs.iter()
        .any(|out| paths::below(out, path).is_some_and(|rest| !rest.is_empty()))
}

/// Fails if the file is a link, or if a directory between it and its output directory is.
fn refuse_links(root: &Path, outs: &[&str], path: &str) -> Result<()> {
    for part in paths::ancestors(path) {
        let must_be_real = part == path || is_below_out(outs, part);
        if must_be_real && root.join(part).is_symlink() {
            return Err(failure(
                format!("{part} is a symbolic link, and pdbops does not write through one"),
                "nothing was written; remove the link",
            ));
        }
    }
    Ok(())
}

/// Fails if the file no longer has the content that the change was computed from.
fn check_unmodified(root: &Path, change: &Change) -> Result<()> {
    let bytes = fs::read(root.join(&change.path)).ok();
    let text = bytes.as_deref().map(yaml::text_of);
    if text.as_deref() != change.before() {
        return Err(failure(
            format!("{} changed while pdbops ran", change.path),
            "nothing was written; run again",
        ));
    }
    Ok(())
}

fn stage_all<'a>(root: &Path, changes: &'a [Change]) -> Result<Vec<Staged<'a>>> {
    let mut staged = Vec::new();
    for change in changes {
        let replacement = write_replacement(root, change)
            .with_context(|| format!("cannot write {}; nothing was changed", change.path))?;
        staged.push(Staged {
            change,
            replacement,
        });
    }
    Ok(staged)
}

/// Writes the new content beside the file, because a rename works only within one file system.
fn write_replacement(root: &Path, change: &Change) -> io::Result<Option<TempPath>> {
    let Some(text) = change.after() else {
        return Ok(None);
    };
    let path = root.join(&change.path);
    let directory = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(directory)?;

    // The umask narrows these permissions, as it does for any new file.
    let mut file = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(TEMPORARY_SUFFIX)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    file.write_all(text.as_bytes())?;

    if let Content::Update { before, .. } = &change.content {
        let old = fs::metadata(&path)?;
        // Only root may give a file away. Anyone else can keep at most its group.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file.as_file(), None, Some(old.gid())));
        file.as_file().set_permissions(old.permissions())?;

        // Syncing is slow, and a generated file that a crash loses can be made again. So only
        // hand-written files are synced.
        if !has_header(before) {
            file.as_file().sync_all()?;
        }
    }
    Ok(Some(file.into_temp_path()))
}

fn swap_in(root: &Path, mut staged: Vec<Staged>) -> Result<()> {
    // Budgets are written first, then kustomizations, and deletions come last. That way a
    // kustomization never lists a file that is not there.
    staged.sort_by_key(|step| {
        let is_deletion = step.replacement.is_none();
        (is_deletion, paths::is_kustomization(&step.change.path))
    });

    for step in staged {
        let change = step.change;
        let path = root.join(&change.path);
        let result = match step.replacement {
            Some(replacement) => replacement.persist(&path).map_err(io::Error::from),
            None => fs::remove_file(&path),
        };
        result.with_context(|| format!("cannot {} {}", change.action(), change.path))?;
    }
    Ok(())
}

fn remove_empty_parents(root: &Path, outs: &[&str], path: &str) {
    for directory in paths::ancestors(path).skip(1) {
        if is_below_out(outs, directory) {
            // This fails, as it should, for a directory that is not empty.
            let _ = fs::remove_dir(root.join(directory));
        }
    }
}
