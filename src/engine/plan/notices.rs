//! Warnings about a run that belong to no rule.

use std::collections::HashSet;

use super::files;
use crate::engine::change::Change;
use crate::engine::policy::{Analysis, Hold, Skip};
use crate::text::{paths, words};
use crate::yaml::json::{first_document, items};

/// Workloads whose size could not be read, and `-n` flags that match nothing.
pub fn about_input(analysis: &Analysis) -> Vec<String> {
    let mut notices = Vec::new();
    for (id, workload) in analysis.workloads() {
        if let Some(why) = workload.size_source.why_unknown()
            && analysis.decisions[id].is_enabled()
        {
            let (title, reason) = (workload.meta.title(), analysis.reason(id));
            notices.push(if reason.contains(why) {
                format!("{title}: {reason}")
            } else {
                format!("{title}: {reason}; its size is unknown, since {why}")
            });
        }
    }

    let workloads = &analysis.inventory().workloads;
    for name in &analysis.options.namespaces.0 {
        if !workloads.is_empty() && workloads.in_namespace(Some(name)).is_empty() {
            notices.push(format!("`-n {name}` matches no workload"));
        }
    }
    notices
}

/// Names what the run does not change because of an error, or because it did not look there.
pub fn about_what_is_left_alone(analysis: &Analysis) -> Vec<String> {
    let out = &analysis.environment.out;
    if analysis.damage.is_everywhere {
        return vec![format!(
            "all of {out} is left alone, because the unreadable input may concern any namespace"
        )];
    }

    let mut notices = Vec::new();
    let names = words::list(left_alone(analysis));
    if !names.is_empty() {
        notices.push(format!("left alone in {out} because of errors: {names}"));
    }

    let mut outside = analysis
        .pruning
        .held
        .values()
        .filter_map(|hold| match hold {
            Hold::OutsideRun(area) | Hold::SeenInPart(area) => Some(area),
            _ => None,
        });
    if let Some(area) = outside.next() {
        notices.push(format!(
            "keeping {} in {out} for workloads that were found in {area}, \
             because this run did not read all of that; `--allow-prune` goes by this run alone",
            words::count(1 + outside.count(), "budget")
        ));
    }
    notices
}

fn left_alone(analysis: &Analysis) -> Vec<String> {
    let damage = &analysis.damage;
    let mut names: Vec<String> = damage
        .namespaces
        .iter()
        .map(|name| format!("namespace {name}"))
        .collect();
    for (id, workload) in analysis.workloads() {
        let namespace = workload.meta.namespace();
        let is_named_already = namespace.is_some() && damage.touches(namespace);
        let has_bad_settings = matches!(analysis.decisions[id].skip(), Some(Skip::BadSettings));
        if !is_named_already && (has_bad_settings || damage.touches(namespace)) {
            names.push(workload.meta.title());
        }
    }
    names
}

/// Names the files that a person must add to their kustomization, or remove from it.
pub fn about_hand_written_kustomization(analysis: &Analysis, changes: &[Change]) -> Option<String> {
    let environment = analysis.environment;
    let (path, text) = files::hand_written_kustomization(environment)?;

    let body = first_document(text);
    let resources = items(&body["resources"])
        .iter()
        .filter_map(|entry| entry.as_str());
    let listed = HashSet::<String>::from_iter(resources.map(paths::clean));
    let wrongly_listed = changes.iter().filter_map(|change| {
        let file = paths::below(&environment.out, &change.path)?;
        let (is_listed, will_exist) = (listed.contains(file), change.after().is_some());
        (is_listed != will_exist).then_some(file)
    });
    let files = words::list(wrongly_listed);
    (!files.is_empty()).then(|| {
        format!("{path} is hand-written, so pdbops leaves it; update its resources for {files}")
    })
}
