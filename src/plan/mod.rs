//! What to change so that the output directory holds the budgets that were decided on.

pub mod change;
mod describe;
pub mod edit;
pub mod manifest;
pub mod prune;
pub mod status;
pub mod stream;

use std::collections::{BTreeSet, HashSet};

use crate::analysis::Analysis;
use crate::environment::{Earlier, has_header};
use crate::model::names::qualified;
use crate::paths;
use crate::policy::Decision;
use change::{Change, Content};

/// The changes to generated files. Nothing is deleted while the input is incomplete.
pub fn generated_files(analysis: &Analysis) -> Vec<Change> {
    let environment = analysis.environment;
    let mut changes = Vec::new();
    let mut wanted = HashSet::new();
    for (index, generated) in analysis.generated() {
        let (workload, path) = (&analysis.inventory().workloads[index], generated.budget.meta.place.source());
        wanted.insert(path);
        let stored = environment.stored.get(path);
        let Some(mut change) = Change::to(path, stored.map(|file| file.text.as_str()), manifest::budget(generated))
        else {
            continue;
        };
        change.why.push(match (stored.and_then(|file| file.generated.first()), &analysis.settings[index]) {
            (Some(earlier), Some(settings)) => describe::updated(workload, settings, generated, earlier.limit),
            _ => describe::created(workload, generated),
        });
        changes.push(change);
    }
    for (path, file) in environment.own_files().filter(|_| analysis.is_complete()) {
        if !wanted.contains(path.as_str())
            && !analysis.held.contains_key(path.as_str())
            && analysis.options.covers_file(file)
        {
            let why = file.generated.iter().map(|earlier| why_deleted(analysis, earlier)).collect();
            changes.push(Change { why, ..Change::delete(path, &file.text) });
        }
    }
    changes.extend(kustomization(analysis, &changes));
    changes
}

fn why_deleted(analysis: &Analysis, earlier: &Earlier) -> String {
    let inventory = analysis.inventory();
    let reason = match inventory.find(earlier.workload_key()).map(|index| (index, &analysis.decisions[index])) {
        None => format!("its {} is no longer seen", earlier.workload.kind),
        Some((_, Decision::Generate(generated))) => {
            format!("its budget moves to {}", generated.budget.meta.place.source())
        }
        Some((index, decision)) => decision.reason(&inventory.workloads[index], inventory),
    };
    format!("{}: {reason}", qualified(earlier.namespace.as_deref(), &earlier.workload.name))
}

/// The output directory's kustomization, if a person wrote it.
pub fn hand_written_kustomization<'a>(analysis: &'a Analysis) -> Option<(&'a String, &'a str)> {
    let environment = analysis.environment;
    let mut found = paths::KUSTOMIZATIONS
        .iter()
        .filter_map(|name| environment.stored.get_key_value(&paths::join(&environment.out, name)));
    found.find(|(_, file)| !has_header(&file.text)).map(|(path, file)| (path, file.text.as_str()))
}

fn kustomization(analysis: &Analysis, changes: &[Change]) -> Option<Change> {
    let environment = analysis.environment;
    let path = paths::join(&environment.out, paths::KUSTOMIZATIONS[0]);
    let before = environment.stored.get(&path).map(|file| file.text.as_str()).filter(|text| has_header(text));
    if analysis.config.kustomization == Some(false) || hand_written_kustomization(analysis).is_some() {
        return before.filter(|_| analysis.is_complete()).map(|text| Change::delete(&path, text));
    }
    let mut files: BTreeSet<&str> =
        environment.stored.iter().filter(|(_, file)| file.is_manifest).map(|(path, _)| path.as_str()).collect();
    for change in changes {
        match change.content {
            Content::Delete(_) => files.remove(change.path.as_str()),
            _ => files.insert(&change.path),
        };
    }
    // Flux and Argo CD fail on a directory that is missing, so a branch that they sync always gets one.
    if files.is_empty() && before.is_none() && !analysis.options.is_synced_branch {
        return None;
    }
    let resources: Vec<&str> = files.into_iter().filter_map(|file| paths::below(&environment.out, file)).collect();
    Change::to(&path, before, manifest::kustomization(&resources))
}
