//! Gathers what has become of each wanted edit, and the changes to files that make them.

use std::collections::BTreeMap;

use super::due::{Due, Planned};
use super::propose::{File, Proposal, Splice, literal};
use crate::engine::change::Change;
use crate::engine::plan::WantedEdit;
use crate::engine::{Fixes, Outcome};
use crate::model::{Budget, Limit, Place};
use crate::source::repo::files::{RealPath, Tree};

#[derive(Default)]
pub struct Edits {
    pub outcomes: Fixes,
    /// The edited files, each with the one environment whose plan is to list it.
    pub files: Vec<(String, Change)>,
}

#[derive(Default)]
pub struct Results {
    outcomes: Fixes,
    in_repo: BTreeMap<Option<RealPath>, EditedFile>,
    in_output: Vec<(String, Change)>,
}

struct EditedFile {
    /// The first that it was edited for.
    environment: String,
    /// As it was before any edit.
    original: File,
    reasons: Vec<String>,
}

impl Results {
    pub fn record(&mut self, planned: Planned, budget: &Budget, outcome: Outcome) {
        self.outcomes
            .0
            .insert((planned.plan.name.clone(), (&budget.meta).into()), outcome);
    }

    pub fn refuse(
        &mut self,
        planned: Planned,
        edit: &WantedEdit,
        reason: String,
        set_at: Option<Place>,
    ) {
        self.record(
            planned,
            &edit.budget,
            Outcome {
                result: Some(Err(reason)),
                set_at,
            },
        );
    }

    fn succeed(&mut self, planned: Planned, edit: &WantedEdit, limit: Limit) {
        self.record(
            planned,
            &edit.budget,
            Outcome {
                result: Some(Ok(limit)),
                set_at: None,
            },
        );
    }

    pub fn is_fixed(&self, due: &Due) -> bool {
        let outcome = self
            .outcomes
            .outcome(&due.planned.plan.name, &due.edit.budget.meta);
        outcome.is_some_and(|outcome| matches!(outcome.result, Some(Ok(_))))
    }

    /// Notes that a proved proposal has given a budget this limit.
    pub fn keep(
        &mut self,
        tree: &Tree,
        due: &Due,
        limit: Limit,
        proposal: &Proposal,
        overridden: Option<&Place>,
    ) {
        let environment = &due.planned.plan.name;
        let file = self
            .in_repo
            .entry(tree.identify(&proposal.file.path))
            .or_insert_with(|| EditedFile {
                environment: environment.clone(),
                original: proposal.file.clone(),
                reasons: Vec::new(),
            });

        let mut reason = due.edit.reason(limit);
        if let Some(how) = &proposal.how {
            reason += &format!(", {how}");
        }
        if let Some(place) = overridden {
            reason += &format!(", which overrides {}:{}", place.source(), place.line);
        }
        if *environment != file.environment {
            reason += &format!(" (environment {environment})");
        }
        if let Some(advice) = due
            .edit
            .budget
            .operator
            .as_ref()
            .and_then(|operator| operator.after_edit.as_ref())
        {
            reason += &format!("; {advice}");
        }
        file.reasons.push(reason);
        self.succeed(due.planned, due.edit, limit);
    }

    /// A file in the output directory is in no graph, and may be on another branch. It is that one
    /// environment's own and is applied as it is written, so parsing the edit again is all its proof.
    pub fn edit_output_directory(&mut self, planned: Planned, edits: &[&WantedEdit]) {
        let mut by_file = BTreeMap::<(&str, &str), Vec<&WantedEdit>>::new();
        for &edit in edits {
            if let Some(text) = planned.stored_text(&edit.budget) {
                by_file
                    .entry((edit.budget.limit_at.source(), text))
                    .or_default()
                    .push(edit);
            }
        }

        for ((path, text), edits) in by_file {
            let (manifests, mut splices, mut reasons) =
                (literal::Manifests::new(text), Vec::new(), Vec::new());
            for edit in edits {
                match manifests.splice(&edit.budget, edit.best()) {
                    Ok(splice) => {
                        splices.push(splice);
                        reasons.push(edit.reason(edit.best()));
                        self.succeed(planned, edit, edit.best());
                    }
                    Err(reason) => self.refuse(planned, edit, reason, None),
                }
            }
            let change = edit_of(path, text, Splice::apply_all(text, splices.iter()), reasons);
            self.in_output
                .extend(change.map(|change| (planned.plan.name.clone(), change)));
        }
    }

    /// `tree` has all the edits that were kept.
    pub fn into_edits(self, tree: &Tree) -> Edits {
        let mut files = self.in_output;
        for EditedFile {
            environment,
            original,
            reasons,
        } in self.in_repo.into_values()
        {
            let after = tree
                .edited(&original.path)
                .unwrap_or(&original.text)
                .to_owned();
            files.extend(
                edit_of(&original.path, &original.text, after, reasons)
                    .map(|change| (environment, change)),
            );
        }
        Edits {
            outcomes: self.outcomes,
            files,
        }
    }
}

fn edit_of(path: &str, before: &str, after: String, reasons: Vec<String>) -> Option<Change> {
    let change = Change::to(path, Some(before), after)?;
    Some(Change {
        reasons,
        is_edit: true,
        ..change
    })
}
