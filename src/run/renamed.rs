//! Follows the budgets of an environment that is renamed, or whose output directory moves.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::environments::{Chosen, UNNAMED_WRITERS};
use super::project::Project;
use crate::engine::environment::StoredFile;
use crate::model::header::has_header;
use crate::model::{Area, Object, Record};
use crate::text::paths;

/// Takes the budgets that this environment generated under an earlier name as its own, so that none is lost.
pub fn adopt<'o>(
    project: &Project,
    chosen: &Chosen,
    stored: &mut BTreeMap<String, StoredFile>,
    objects: impl Iterator<Item = &'o mut Object>,
) {
    if UNNAMED_WRITERS.contains(&chosen.writer.as_str()) {
        return;
    }
    // Another config may have an environment of that name. But it would not write to a directory that is named for
    // this one, nor to one that this config lists for the repo's own manifests.
    let is_named_for_it = paths::file_name(&chosen.out) == chosen.writer;
    let is_listed = chosen.is_configured()
        && project.request.config.is_none()
        && paths::contains(&project.config_dir, &chosen.out);
    let is_former_name = |writer: &str| {
        !UNNAMED_WRITERS.contains(&writer) && project.environment_entry(writer).is_none()
    };

    let mut own = HashSet::new();
    for file in stored.values_mut() {
        for budget in &mut file.generated {
            let area = file.record.as_mut().map(|record| &mut record.area);
            let is_of_named =
                area.as_deref() == Some(&Area::Environment(budget.writer.to_string()));
            if is_former_name(&budget.writer) && (is_named_for_it || (is_listed && is_of_named)) {
                budget.writer = chosen.writer.as_str().into();
                if let Some(area) = area.filter(|_| is_of_named) {
                    *area = Area::Environment(chosen.name.clone());
                }
            }
            own.extend(
                (budget.writer == chosen.writer)
                    .then(|| (budget.namespace.clone(), budget.name.clone())),
            );
        }
    }

    // The cluster's copies keep the old name until the next sync.
    for object in objects {
        if let Object::Budget(budget) = object
            && budget
                .writer
                .as_deref()
                .is_some_and(|writer| writer != chosen.writer && is_former_name(writer))
            && own.contains(&(budget.meta.namespace.clone(), budget.meta.name.clone()))
        {
            budget.writer = Some(chosen.writer.as_str().into());
        }
    }
}

/// Warns of the generated files among these that a named environment has left behind, when it was renamed or removed,
/// or its `out` was moved.
pub fn warn_of_abandoned(project: &Project, files: impl Iterator<Item = (String, String)>) {
    // `--out` is for one run, and moves nothing.
    if project.request.out.is_some() {
        return;
    }
    let outs = project.configured_outs();
    let mut abandoned = BTreeSet::new();
    for (path, text) in files.filter(|(_, text)| has_header(text)) {
        // A generated file is at `<out>/<namespace>/<name>.yaml`.
        let out = paths::parent(paths::parent(&path));
        if let Some(Record {
            area: Area::Environment(name),
            ..
        }) = Record::in_file(&text)
            && !outs.iter().any(|known| known == out)
        {
            abandoned.insert((out.to_owned(), name));
        }
    }

    for (out, name) in abandoned {
        let (now, if_so) = match project.environment_entry(&name) {
            Some(_) => (
                format!("now writes to {}", project.out_of(&name)),
                String::new(),
            ),
            None => (
                "the config no longer has".to_owned(),
                format!("if it is gone, delete {out}; if it was renamed, "),
            ),
        };
        tracing::warn!(
            help = format!(
                "{if_so}give it `out: {out}`, or move these files to its new directory and sync that"
            ),
            "{out} is no longer kept up to date: it holds budgets of the environment {name}, which {now}"
        );
    }
}
