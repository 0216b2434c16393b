//! Reads a target as it would be once a plan has been written to the output directory that it deploys.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{Effort, Expander};
use crate::model::{Budget, Place};
use crate::source::repo::graph::{Progress, Root, Target};
use crate::text::paths;
use crate::yaml::json::first_document;

/// Tells which file a budget came from, whatever its name and namespace have become.
const FILE_ANNOTATION: &str = "pdbops.dev/file";

impl Expander<'_> {
    /// The budget that comes of each of these generated files, by its path; `None` if the target fails.
    pub fn read_planned_output(
        &self,
        target: &Target,
        out: &str,
        files: &BTreeMap<&str, &str>,
    ) -> Option<HashMap<String, Budget>> {
        let mut text = String::new();
        for (path, manifest) in files {
            let mut budget = first_document(manifest);
            budget
                .pointer_mut("/metadata/annotations")?
                .as_object_mut()?
                .insert(FILE_ANNOTATION.to_owned(), (*path).into());
            text += &format!("---\n{budget}\n");
        }

        let root = match target.root.clone() {
            Some(Root::Kustomization {
                mut build,
                variables,
            }) => {
                // Flux lists the resources of a directory that has no kustomization, and a walk skips this one.
                if let Some(Value::Array(resources)) = build.edits.get_mut("resources") {
                    resources.push(paths::clean(paths::below(&build.directory, out)?).into());
                }
                build.planned_output = Some((out.to_owned(), text));
                Root::Kustomization { build, variables }
            }
            _ => Root::Inline {
                text,
                place: Place::in_file(out),
            },
        };
        let planned = Target {
            root: Some(root),
            source: None,
            alternatives: Vec::new(),
            ..target.clone()
        };
        let (node, _) = self.read(planned.into(), Effort::WithoutTrials);
        let by_file = |budget: &Budget| {
            Some((
                budget.meta.annotation(FILE_ANNOTATION)?.to_owned(),
                budget.clone(),
            ))
        };
        (node.reading.progress == Progress::Read)
            .then(|| node.reading.budgets().filter_map(by_file).collect())
    }
}
