//! Applies changes to files on disk. All new content is written aside first, so that a full disk or a
//! refusal changes nothing, and each file is then swapped in whole.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use crate::plan::change::{Change, Content};
use crate::system::failure::failure;
use crate::system::interrupt;
use crate::{paths, yaml};

/// `outs` are the output directories, below which no link is followed.
pub fn apply(root: &Path, outs: &[&str], changes: &[Change]) -> Result<()> {
    let _uninterrupted = interrupt::defer();
    for change in changes {
        refuse_links(root, outs, &change.path)?;
        let found = fs::read(root.join(&change.path)).ok();
        if found.as_deref().map(yaml::text_of).as_deref() != change.before() {
            return Err(failure(format!("{} changed while pdbops ran", change.path), "nothing was written; run again"));
        }
    }
    let staged: Result<Vec<_>> = changes
        .iter()
        .map(|change| stage(root, change).with_context(|| format!("cannot write {}; nothing was changed", change.path)))
        .collect();
    let result = staged.and_then(|staged| swap_in(root, changes, staged));
    for change in changes.iter().filter(|change| result.is_err() || change.after().is_none()) {
        // Only an empty directory can be removed.
        paths::ancestors(&change.path)
            .skip(1)
            .filter(|directory| is_below_out(outs, directory))
            .for_each(|directory| drop(fs::remove_dir(root.join(directory))));
    }
    result
}

fn is_below_out(outs: &[&str], path: &str) -> bool {
    outs.iter().any(|out| paths::below(out, path).is_some_and(|rest| !rest.is_empty()))
}

fn refuse_links(root: &Path, outs: &[&str], path: &str) -> Result<()> {
    let is_checked = |part: &&str| *part == path || is_below_out(outs, part);
    match paths::ancestors(path).filter(is_checked).find(|part| root.join(part).is_symlink()) {
        Some(link) => Err(failure(
            format!("{link} is a symbolic link, and pdbops does not write through one"),
            "nothing was written; remove the link",
        )),
        None => Ok(()),
    }
}

fn stage(root: &Path, change: &Change) -> io::Result<Option<TempPath>> {
    let Some(text) = change.after() else { return Ok(None) };
    let path = root.join(&change.path);
    let directory = path.parent().map_or_else(PathBuf::new, Path::to_owned);
    fs::create_dir_all(&directory)?;
    let mut file = tempfile::Builder::new()
        .prefix(".pdbops-")
        .suffix(".tmp")
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(directory)?;
    file.write_all(text.as_bytes())?;
    if let Content::Update { before, .. } = &change.content {
        file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
        // A generated file can be made again; a person's cannot.
        if !crate::environment::has_header(before) {
            file.as_file().sync_all()?;
        }
    }
    Ok(Some(file.into_temp_path()))
}

/// New files come first and deletions last, so that the kustomization never lists a file that is not there.
fn swap_in(root: &Path, changes: &[Change], staged: Vec<Option<TempPath>>) -> Result<()> {
    let mut steps: Vec<_> = changes.iter().zip(staged).collect();
    steps.sort_by_key(|(change, staged)| (staged.is_none(), paths::is_kustomization(&change.path)));
    for (change, staged) in steps {
        let path = root.join(&change.path);
        let done =
            staged.map_or_else(|| fs::remove_file(&path), |staged| staged.persist(&path).map_err(|error| error.error));
        done.with_context(|| format!("cannot {} {}", change.action(), change.path))?;
    }
    Ok(())
}
