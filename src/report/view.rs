//! A run's plans together, and what the formats share in showing them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Grouping, NextStep, Scope};
use crate::engine::Plan;
use crate::engine::change::Change;
use crate::engine::plan::Sources;
use crate::engine::rules::ABOUT_BLOCKING;
use crate::model::{Finding, Place, Severity};
use crate::text::digest::digest;
use crate::text::paint::Paint;
use crate::text::{paths, words};

/// A plan for each environment, and how to show them.
pub struct View<'a> {
    pub plans: &'a [Plan],
    pub stage: Stage,
    pub directories: &'a Directories,
    /// The revision that the findings and changes are new since, with `--since`.
    pub since: Option<&'a str>,
    /// Those of `--owner`, which has left out all that is someone else's.
    pub owners: &'a [String],
    /// Only a page shows it, so it is empty for any other format.
    pub scope: Scope,
    pub next: Option<NextStep>,
    pub style: Style,
}

/// A finding, with those of other environments that are about the same line of the same budget.
pub(super) struct Merged<'a> {
    pub plan: &'a Plan,
    pub finding: &'a Finding,
    pub repeats: Vec<(&'a Plan, &'a Finding)>,
}

impl Merged<'_> {
    pub fn environments(&self) -> impl Iterator<Item = &str> {
        let plans = [self.plan]
            .into_iter()
            .chain(self.repeats.iter().map(|it| it.0));
        plans.map(|it| it.name.as_str())
    }

    fn is_in(&self, plan: &Plan) -> bool {
        self.environments().any(|it| it == plan.name)
    }
}

/// How far the run has gone, which decides the tense of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The findings are about the budgets as they are.
    Checked,
    /// The changes are yet to be made.
    Planned,
    /// The changes have been made, in each environment that is not halted.
    Applied,
}

/// Absolute paths, from which a path in a plan can be spelt as CI systems want it.
pub struct Directories {
    /// The directory that the paths in the plans start from.
    pub run: String,
    /// The top of its repository.
    pub repository: String,
}

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub paint: Paint,
    /// Also show notes, every workload's decision, and all that repeats.
    pub is_verbose: bool,
    /// Leave out diffs and summaries.
    pub is_quiet: bool,
    pub group_by: Option<Grouping>,
}

impl<'a> View<'a> {
    pub fn new(plans: &'a [Plan], stage: Stage, directories: &'a Directories) -> Self {
        Self {
            plans,
            stage,
            directories,
            since: None,
            owners: &[],
            scope: Scope::default(),
            next: None,
            style: Style::default(),
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&'a Plan, &'a Finding)> {
        let plans = self.plans.iter();
        plans.flat_map(|plan| plan.findings.iter().map(move |finding| (plan, finding)))
    }

    /// The reason for each change to a budget. Those that cost something come first, so that a report which is
    /// cut short still has them.
    pub(super) fn reasons(&self) -> Vec<(&'a Plan, &'a Change, &'a String)> {
        let (mut costly, mut others) = (Vec::new(), Vec::new());
        for plan in self.plans {
            for change in self.changes_of(plan) {
                let with_cost = HashSet::<&String>::from_iter(change.costs());
                for reason in &change.reasons {
                    let list = if with_cost.contains(reason) {
                        &mut costly
                    } else {
                        &mut others
                    };
                    list.push((plan, change, reason));
                }
            }
        }
        [costly, others].concat()
    }

    /// The environment with the most budgets that block comes first. One that could not be read may hide any number,
    /// and so comes before those with none.
    pub(super) fn worst_first(&self) -> Vec<&'a Plan> {
        let mut plans = Vec::from_iter(self.plans);
        plans.sort_by_cached_key(|plan| {
            Reverse((
                plan.blocking_budgets().count(),
                !plan.is_complete(),
                plan.findings_of(Severity::Error).count(),
                plan.findings_of(Severity::Warning).count(),
            ))
        });
        plans
    }

    /// Errors, then warnings, then notes, and of each those of the worst environment first.
    pub(super) fn findings_by_severity(&self) -> Vec<(&'a Plan, &'a Finding)> {
        let of_plan = |plan: &'a Plan| plan.findings.iter().map(move |finding| (plan, finding));
        let mut findings = Vec::from_iter(self.worst_first().into_iter().flat_map(of_plan));
        findings.sort_by_key(|(_, finding)| Reverse(finding.severity));
        findings
    }

    /// The findings by severity. A line that blocks in several environments, as one in a shared base
    /// does, is listed once.
    pub(super) fn merged_findings(&self) -> Vec<Merged<'a>> {
        let (mut all, mut positions) = (Vec::<Merged>::new(), HashMap::new());
        for (plan, finding) in self.findings_by_severity() {
            let (place, name) = (
                finding.value_at(),
                finding.object.as_ref().map(|it| &it.name),
            );
            if place.line > 0 && ABOUT_BLOCKING.contains(&finding.rule) {
                let line = (
                    finding.rule,
                    finding.severity,
                    place.source(),
                    place.line,
                    name,
                );
                let position = *positions.entry(line).or_insert(all.len());
                if let Some(first) = all.get_mut(position).filter(|it| !it.is_in(plan)) {
                    first.repeats.push((plan, finding));
                    continue;
                }
            }
            all.push(Merged {
                plan,
                finding,
                repeats: Vec::new(),
            });
        }
        all
    }

    /// How many files differ from the plan once the run is over.
    pub(super) fn pending_changes(&self, plan: &Plan) -> usize {
        if self.stage == Stage::Applied && !plan.is_halted {
            0
        } else {
            plan.changes.len()
        }
    }

    /// Whether a finding is shown by the formats that leave out notes unless asked.
    pub(super) fn shows(&self, finding: &Finding) -> bool {
        finding.severity > Severity::Note || self.style.is_verbose
    }

    /// The changes to show. Those of a halted environment are planned, but never made.
    pub(super) fn changes_of(&self, plan: &'a Plan) -> &'a [Change] {
        if self.stage == Stage::Applied && plan.is_halted {
            &[]
        } else {
            &plan.changes
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = &'a Change> {
        self.plans.iter().flat_map(|plan| self.changes_of(plan))
    }

    pub(super) fn is_complete(&self) -> bool {
        self.plans.iter().all(Plan::is_complete)
    }

    pub(super) fn sources(&self) -> Sources {
        Sources::sum(self.plans.iter().map(|plan| &plan.sources))
    }

    pub(super) fn count(&self, severity: Severity) -> usize {
        self.plans
            .iter()
            .flat_map(|plan| plan.findings_of(severity))
            .count()
    }

    /// "1 error and 2 warnings"; `None` if there are neither.
    pub(super) fn problems(&self) -> Option<String> {
        let mut counts = Vec::new();
        for severity in [Severity::Error, Severity::Warning] {
            let count = self.count(severity);
            if count > 0 {
                counts.push(words::count(count, severity.as_str()));
            }
        }
        (!counts.is_empty()).then(|| words::list(counts))
    }

    /// " for checkout", or nothing.
    pub(super) fn for_owners(&self) -> String {
        match self.owners {
            [] => String::new(),
            owners => format!(" for {}", words::list(owners)),
        }
    }

    pub(super) fn workload_count(&self) -> usize {
        self.plans.iter().map(|plan| plan.workloads.len()).sum()
    }

    /// A place's file from the top of the repository, for formats that need a path even where
    /// there is no file.
    pub(super) fn path_of(&self, place: &Place) -> String {
        match place.file() {
            Some(file) => self.directories.in_repository(file),
            None if place.is_live() => "cluster".to_owned(),
            None => "stdin".to_owned(),
        }
    }

    /// A finding's sentence, with its environment where there are several.
    pub(super) fn sentence(&self, plan: &Plan, finding: &Finding) -> String {
        match self.plans {
            [_] => finding.sentence(),
            _ => format!("[{}] {}", plan.name, finding.sentence()),
        }
    }

    /// Stays the same for a finding from one run to the next, wherever its line moves.
    pub(super) fn fingerprint(&self, plan: &Plan, finding: &Finding) -> String {
        let file = self.directories.in_repository(finding.place.source());
        digest(
            &format!(
                "{}\n{}\n{file}\n{}",
                plan.name, finding.rule, finding.message
            ),
            32,
        )
    }
}

impl Directories {
    /// For a run whose paths start from the top of the repository already.
    pub fn at_repository_top() -> Self {
        Self {
            run: "/".to_owned(),
            repository: "/".to_owned(),
        }
    }

    /// The path from the top of the repository. One that is outside it stays as it is.
    pub fn in_repository(&self, path: &str) -> String {
        let absolute = paths::join(&self.run, path);
        paths::below(&self.repository, &absolute).map_or_else(|| path.to_owned(), paths::clean)
    }
}
