//! For `--owner` and `--split-by owner`: what belongs to some owners.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Plan;
use crate::engine::rules::ALWAYS_SHOWN;
use crate::model::Key;

impl Plan {
    pub fn keep_only_owners(&mut self, owners: &[String]) {
        let is_theirs = |owner: &Option<Arc<str>>| {
            owners
                .iter()
                .any(|it| Some(it.as_str()) == owner.as_deref())
        };
        self.findings
            .retain(|it| is_theirs(&it.owner) || ALWAYS_SHOWN.contains(&it.rule));

        // Deletions stay, since their owners cannot be told from their paths.
        let mut of_others = self.owners_by_path();
        of_others.retain(|_, owner| !owners.iter().any(|it| Some(it.as_str()) == *owner));
        let of_others: HashSet<String> = of_others.into_keys().map(str::to_owned).collect();
        self.changes.retain(|it| !of_others.contains(&it.path));
        for change in std::mem::take(&mut self.changes) {
            let is_wanted = |owner: Option<&str>| {
                owner.is_none_or(|it| owners.iter().any(|wanted| wanted == it))
            };
            self.changes.extend(change.part_for(is_wanted));
        }
        if self.changes.iter().all(|it| it.reasons.is_empty()) {
            self.changes.clear();
        }

        self.workloads.retain(|it| is_theirs(&it.owner));
        self.budgets.retain(|it| is_theirs(&it.owner));
    }

    /// What a proposal for these owners is to say and change. With none, it is the proposal for the rest, which
    /// reports on everything.
    pub fn part_for(&self, owners: &[Arc<str>]) -> Self {
        let is_theirs = |owner: Option<&str>| match owner {
            Some(owner) => owners.iter().any(|it| **it == *owner),
            None => owners.is_empty(),
        };
        let is_shown = |owner: &Option<Arc<str>>| owners.is_empty() || is_theirs(owner.as_deref());
        Self {
            name: self.name.clone(),
            role: self.role,
            out: self.out.clone(),
            writer: self.writer.clone(),
            sources: self.sources.clone(),
            roots: self.roots.clone(),
            unreadable: self.unreadable.clone(),
            is_halted: self.is_halted,
            workloads: self
                .workloads
                .iter()
                .filter(|it| is_shown(&it.owner))
                .cloned()
                .collect(),
            findings: self
                .findings
                .iter()
                .filter(|it| is_shown(&it.owner) || ALWAYS_SHOWN.contains(&it.rule))
                .cloned()
                .collect(),
            changes: self
                .changes
                .iter()
                .filter_map(|change| change.part_for(is_theirs))
                .collect(),
            ..Self::default()
        }
    }

    /// The owner of each generated budget's workload, by the path of its file.
    pub fn owners_by_path(&self) -> HashMap<&str, Option<&str>> {
        let by_workload: HashMap<Key, _> = self
            .workloads
            .iter()
            .map(|it| (it.workload.key(), it.owner.as_deref()))
            .collect();
        self.generated
            .iter()
            .map(|it| {
                (
                    &*it.path,
                    by_workload.get(&it.workload.key()).copied().flatten(),
                )
            })
            .collect()
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let of_findings = self.findings.iter().map(|it| &it.owner);
        let of_budgets = self.budgets.iter().map(|it| &it.owner);
        self.workloads
            .iter()
            .map(|it| &it.owner)
            .chain(of_budgets)
            .chain(of_findings)
            .filter_map(|it| it.as_deref())
    }
}
