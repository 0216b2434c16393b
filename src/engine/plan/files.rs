//! The changes that make the output directory hold the budgets that were decided on.

use std::collections::BTreeSet;

use super::{manifest, reasons};
use crate::config::Settings;
use crate::engine::change::Change;
use crate::engine::environment::Environment;
use crate::engine::options::Goal;
use crate::engine::policy::strategy::Basis;
use crate::engine::policy::{Analysis, Generated};
use crate::model::header::has_header;
use crate::model::{Meta, SizeSource, Sizing, Workload};
use crate::text::paths;

pub fn changes(analysis: &Analysis) -> Vec<Change> {
    if analysis.environment.is_others {
        return Vec::new();
    }
    let mut changes = writes(analysis);
    changes.extend(amendments(analysis));
    changes.extend(deletions(analysis));
    changes.extend(kustomization(analysis, &changes));
    changes
}

fn writes(analysis: &Analysis) -> Vec<Change> {
    let environment = analysis.environment;
    let mut changes = Vec::with_capacity(analysis.decisions.len());
    for (id, generated) in analysis.generated() {
        let workload = analysis.workload(id);
        let stored = environment.stored.get(&*generated.path);
        let before = stored.map(|file| file.text.as_str());

        let earlier_record = stored.and_then(|file| file.record.as_ref());
        let uses_namespace = analysis.settings(id).is_some_and(Settings::uses_namespace);
        let others: Vec<&Meta> = generated
            .group
            .iter()
            .flat_map(|group| &group.others)
            .map(|id| &analysis.workload(*id).meta)
            .collect();
        // The file of a workload whose size is unknown only for now stays just as it was.
        let record = match (earlier_record, sizing(workload, generated)) {
            (Some(earlier), None) => Some(earlier.clone()),
            (_, sizing) => environment.search.record_for(
                &workload.meta,
                &others,
                uses_namespace,
                sizing.unwrap_or(Sizing::AsItsLimitShows),
                earlier_record,
            ),
        };
        // A check shows no file's text, and a large cluster has thousands to create.
        let after = match analysis.options.goal {
            Goal::Check if environment.is_cluster && before.is_none() => String::new(),
            _ => manifest::file(generated, record.as_ref()),
        };
        let Some(change) = Change::to(&generated.path, before, after) else {
            continue;
        };

        let old = stored.and_then(|file| file.generated.first());
        let reason = match (old, analysis.settings(id)) {
            _ if change.touches_only_comments() => reasons::commented(workload),
            (Some(old), Some(settings)) => {
                reasons::updated(workload, settings, generated, old.limit)
            }
            _ => reasons::created(workload, generated),
        };
        changes.push(change.because(vec![reason]));
    }
    changes
}

/// `None` if this run cannot tell whether the workload has an autoscaler.
fn sizing(workload: &Workload, generated: &Generated) -> Option<Sizing> {
    let is_count = generated.limit.min_count().is_some();
    match (workload.size_source, workload.scaled_by.is_some()) {
        (SizeSource::UnknownForNow(_) | SizeSource::LostAutoscaler { .. }, _) => None,
        _ if workload.drifts && generated.basis == Basis::SafeAtAnySize => Some(Sizing::Drifts),
        (_, true) if is_count => Some(Sizing::Autoscaled),
        (_, false) if generated.basis == Basis::SafeAtAnySize => Some(Sizing::InDoubt),
        _ => Some(Sizing::AsItsLimitShows),
    }
}

fn amendments(analysis: &Analysis) -> Vec<Change> {
    let mut changes = Vec::new();
    for (&path, amendment) in &analysis.pruning.amended {
        let file = &analysis.environment.stored[path];
        let after = manifest::amended(&file.text, amendment);
        let budgets = file.generated.iter();
        let reasons = budgets
            .map(|budget| reasons::amended(budget, amendment))
            .collect();
        changes.extend(Change::to(path, Some(&file.text), after).map(|it| it.because(reasons)));
    }
    changes
}

fn deletions(analysis: &Analysis) -> Vec<Change> {
    let mut changes = Vec::new();
    for (&path, &cause) in &analysis.pruning.deleted {
        let file = &analysis.environment.stored[path];
        let budgets = file.generated.iter();
        let reasons = budgets.map(|budget| reasons::deleted(analysis, budget, cause));
        changes.push(Change::delete(path, &file.text).because(reasons.collect()));
    }
    changes
}

/// Keeps `<out>/kustomization.yaml` listing every manifest in the output directory, hand-written
/// ones too, so that none drops out of a sync.
fn kustomization(analysis: &Analysis, changes: &[Change]) -> Option<Change> {
    let environment = analysis.environment;
    let path = paths::join(&environment.out, paths::KUSTOMIZATIONS[0]);
    let stored = environment.stored.get(&path);
    let before = stored
        .map(|file| file.text.as_str())
        .filter(|text| has_header(text));

    let is_wanted = analysis.config.shared.kustomization != Some(false)
        && hand_written_kustomization(environment).is_none();
    if !is_wanted {
        let before = before?;
        return (!analysis.damage.is_everywhere).then(|| Change::delete(&path, before));
    }

    // Flux and Argo CD fail on a directory that is missing, so a branch that they sync always gets
    // the file. Elsewhere it is not created just to list nothing.
    let resources = manifests_after(environment, changes);
    if resources.is_empty() && before.is_none() && !analysis.options.is_synced_branch {
        return None;
    }
    Change::to(&path, before, manifest::kustomization(&resources))
}

/// The manifests that the output directory will hold, as paths from that directory.
fn manifests_after<'a>(environment: &'a Environment, changes: &'a [Change]) -> Vec<&'a str> {
    let mut files: BTreeSet<&str> = environment
        .stored
        .iter()
        .filter(|(_, file)| file.is_manifest)
        .map(|(path, _)| path.as_str())
        .collect();
    for change in changes {
        match change.after() {
            Some(_) => files.insert(&change.path),
            None => files.remove(change.path.as_str()),
        };
    }
    files
        .into_iter()
        .filter_map(|file| paths::below(&environment.out, file))
        .collect()
}

/// The path and text of the output directory's kustomization, if a person wrote it.
pub fn hand_written_kustomization(environment: &Environment) -> Option<(&str, &str)> {
    paths::KUSTOMIZATIONS.iter().find_map(|name| {
        let (path, file) = environment
            .stored
            .get_key_value(&paths::join(&environment.out, name))?;
        (!has_header(&file.text)).then_some((path.as_str(), file.text.as_str()))
    })
}
