//! What `write` and `push` share: the status file, and the list of changes to deliver.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Accept;
use super::load::Loaded;
use super::project::Project;
use crate::engine::Plan;
use crate::engine::change::Change;
use crate::engine::environment::{StatusFile, status};
use crate::system::clock;
use crate::system::failure::failure;
use crate::text::paths;

/// A status file describes one environment.
pub fn accepted_environments(status: Option<&str>) -> Accept {
    match status {
        Some(_) => Accept::One,
        None => Accept::OneOrNamed,
    }
}

/// The value of `--status` as a path of the run, if the file may be there.
pub fn status_path(project: &Project, loaded: &[Loaded], given: &str) -> Result<String> {
    let path = project.given(given);
    for Loaded { environment, .. } in loaded {
        check_status_path(project, &environment.out, &path)?;
    }
    Ok(path)
}

/// `out` is the output directory of the environment that it describes.
pub fn check_status_path(project: &Project, out: &str, path: &str) -> Result<()> {
    if paths::contains(out, path) || paths::contains(&project.out, path) {
        return Err(failure(
            format!(
                "the status file {path} is in the output directory, where Flux and Argo CD would try to apply it"
            ),
            "give `--status` a path outside it",
        ));
    }
    ensure!(
        !paths::contains(path, out),
        "`--status` needs a file, and {path} is a directory"
    );
    Ok(())
}

/// `text` is the file that the change is made to. `proposed` is an open proposal's copy. Only its
/// conditions' timestamps are reused, so it is no error if that copy is broken.
pub fn status_file(
    path: String,
    text: Option<String>,
    proposed: Option<String>,
) -> Result<StatusFile> {
    Ok(StatusFile {
        workloads: status::parse(&path, text.as_deref().unwrap_or_default())?,
        proposed: status::parse(&path, proposed.as_deref().unwrap_or_default()).unwrap_or_default(),
        now: clock::now(),
        path,
        text,
    })
}

/// The changes of the environments that are not halted, each file once.
pub fn changes(plans: &[Plan]) -> Result<Vec<Change>> {
    let mut by_path = BTreeMap::<&str, &Change>::new();
    for change in plans
        .iter()
        .filter(|plan| !plan.is_halted)
        .flat_map(|plan| &plan.changes)
    {
        if let Some(other) = by_path.insert(&change.path, change)
            && other.content != change.content
        {
            return Err(failure(
                format!("two environments need different edits in {}", change.path),
                "edit it by hand, to a value that suits both",
            ));
        }
    }
    Ok(by_path.into_values().cloned().collect())
}
