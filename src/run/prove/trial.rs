//! Compares environments without and with some edits, and blames each difference on an edit.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::Refusals;
use crate::engine::inventory::Workloads;
use crate::engine::plan::Edit;
use crate::engine::{self, EditSite, Environment, Goal};
use crate::model::{Budget, Place, Subject};
use crate::run::project::Project;
use crate::text::{paths, words};

pub struct Trial<'a> {
    project: &'a Project<'a>,
    /// The edits, by the real path of their file. A file can have several names, through links.
    edits: HashMap<PathBuf, Vec<&'a Edit>>,
    effects: HashMap<&'a EditSite, Effects>,
    refusals: Refusals,
}

/// What one edit changes.
#[derive(Default)]
struct Effects {
    /// Each as "shop/web in environment prod".
    budgets: Vec<String>,
    is_unwanted: bool,
}

impl<'a> Trial<'a> {
    pub fn new(project: &'a Project, edits: &[&'a Edit]) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for &edit in edits {
            let file = project.tree.real(&edit.site.path).unwrap_or_default();
            by_file.entry(file).or_default().push(edit);
        }
        Self {
            project,
            edits: by_file,
            effects: HashMap::new(),
            refusals: Refusals::new(),
        }
    }

    /// `after` is `None` if the edits make the environment disappear, or change what it renders.
    pub fn compare(&mut self, environment: &Environment, after: Option<&Environment>) {
        let name = &environment.name;
        let Some(after) = after.filter(|after| is_same_apart_from_limits(environment, after))
        else {
            let reason =
                format!("a trial showed that more than budgets would change in environment {name}");
            self.refuse(self.all_edits(), &reason);
            return;
        };

        let pairs = environment
            .inventory
            .budgets
            .iter()
            .zip(&after.inventory.budgets);
        let changed: Vec<_> = pairs.filter(|(old, new)| old.limit != new.limit).collect();
        if changed.is_empty() {
            return;
        }

        // A run over this environment shows which of those changes are wanted in it.
        let options = self.project.request.engine_options(Goal::Preview);
        let plan = engine::plan(environment, &self.project.config, &options);
        let mut selecting = HashSet::new();
        for outcome in &plan.workloads {
            selecting.extend(
                outcome
                    .budgets
                    .iter()
                    .map(|name| (&outcome.workload.namespace, name)),
            );
        }

        for (old, new) in changed {
            let is_wanted =
                |edit: &Edit| edit.budget == (&old.meta).into() && Some(edit.limit) == new.limit;
            let selects_a_workload = selecting.contains(&(&old.meta.namespace, &old.meta.name));
            self.blame(
                old,
                name,
                plan.edits.iter().any(is_wanted) || !selects_a_workload,
            );
        }
    }

    /// Finds the edit that changes this budget. If none is at its number, any could be the cause.
    fn blame(&mut self, budget: &Budget, environment: &str, is_wanted: bool) {
        let effect = match paths::file_name(environment) {
            "." | ".." => budget.meta.to_string(),
            _ => format!("{} in environment {environment}", budget.meta),
        };
        let in_file = self.edits_in(budget.limit_at.source());
        let Some(edit) = in_file.iter().find(|edit| is_at(edit, &budget.limit_at)) else {
            let suspects = if in_file.is_empty() {
                self.all_edits()
            } else {
                in_file
            };
            self.refuse(
                suspects,
                &format!("a trial showed that {effect} would change too"),
            );
            return;
        };

        let effects = self.effects.entry(&edit.site).or_default();
        effects.budgets.push(effect);
        effects.is_unwanted |= !is_wanted;
    }

    /// An edit may change one budget, and only where that is wanted.
    pub fn into_refusals(mut self, has_settings: bool) -> Refusals {
        for (
            site,
            Effects {
                budgets,
                is_unwanted,
            },
        ) in self.effects
        {
            let reason = match &budgets[..] {
                [_] if !is_unwanted || !has_settings => continue,
                [only] => format!("a run over the whole repo would not make this edit to {only}"),
                _ => format!(
                    "its file serves others too; the edit would change {}",
                    words::list(budgets)
                ),
            };
            self.refusals.insert(site.clone(), reason);
        }
        self.refusals
    }

    fn edits_in(&self, path: &str) -> Vec<&'a Edit> {
        let file = self.project.tree.real(path).ok();
        file.and_then(|file| self.edits.get(&file))
            .cloned()
            .unwrap_or_default()
    }

    fn all_edits(&self) -> Vec<&'a Edit> {
        self.edits.values().flatten().copied().collect()
    }

    fn refuse(&mut self, edits: Vec<&Edit>, reason: &str) {
        for edit in edits {
            self.refusals
                .entry(edit.site.clone())
                .or_insert_with(|| reason.to_owned());
        }
    }
}

fn is_at(edit: &Edit, place: &Place) -> bool {
    edit.site.position == (place.line, place.column)
}

/// Jobs are left out, since a chart may give them a new name each time.
pub fn is_same_apart_from_limits(before: &Environment, after: &Environment) -> bool {
    let (before, after) = (&before.inventory, &after.inventory);
    let sizes = |workloads: &Workloads| {
        let counted = workloads.iter().filter(|(_, it)| it.class.takes_budget());
        Vec::from_iter(counted.map(|(_, it)| (Subject::from(&it.meta), it.sizes)))
    };
    let mut budgets = before.budgets.iter().zip(&after.budgets);

    before.gaps.len() == after.gaps.len()
        && before.budgets.len() == after.budgets.len()
        && sizes(&before.workloads) == sizes(&after.workloads)
        && budgets.all(|(a, b)| a.meta.key() == b.meta.key() && a.selector == b.selector)
}
