//! The [`Plan`]: all that the engine concludes about one environment. Reports and sinks only read it.

mod after;
pub mod explanation;
mod files;
pub mod manifest;
mod notices;

mod outcomes;
mod owners;
mod reasons;
mod remedies;
pub mod since;
mod status;

use std::sync::Arc;

use super::change::Change;
use super::environment::Traces;
use super::options::{Goal, Namespaces};
use super::policy::{Analysis, Decision};
use super::rules::{self, RuleContext};
use crate::config::Strategy;
use crate::model::{DeployedRoot, DrainHold, Edit, Finding, Gap, Role, RuleId, Severity, Subject};

pub use super::sources::Sources;
use explanation::Explanation;
pub use outcomes::{BudgetOutcome, Protection, WorkloadOutcome};
pub use remedies::BudgetRemedy;

pub use super::policy::Generated;

#[derive(Debug, Default)]
pub struct Plan {
    /// The environment's name.
    pub name: String,
    pub role: Role,
    /// See [`Environment::reason`](super::Environment::reason).
    pub reason: Option<String>,
    /// Its output directory.
    pub out: String,
    /// The value of `pdbops.dev/source` on its budgets.
    pub writer: String,
    pub namespaces: Namespaces,
    pub sources: Sources,
    /// How certain each part of a repo is.
    pub roots: Arc<[DeployedRoot]>,
    /// With `--trace`, how each live object stands to the repo.
    pub traces: Option<Arc<Traces>>,
    /// What should have been readable and was not. The changes leave out whatever it may concern.
    pub unreadable: Vec<Gap>,
    /// Whether it may concern any namespace. Then the changes are only to be shown, and not made.
    pub is_halted: bool,

    /// The decision for each workload.
    pub workloads: Vec<WorkloadOutcome>,
    /// The budgets that those decisions generate.
    #[expect(
        clippy::vec_box,
        reason = "they are moved here in their boxes, to save a copy"
    )]
    pub generated: Vec<Box<Generated>>,
    /// What each budget allows, generated or not.
    pub budgets: Vec<BudgetOutcome>,
    pub findings: Vec<Finding>,
    /// The severity of each rule here. One that is off has its default.
    pub severities: Vec<(RuleId, Severity)>,
    /// Only for [`Goal::Explain`].
    pub explanations: Vec<Explanation>,
    /// Only for [`Goal::Advise`]: the budgets that block on purpose, the workloads that keep a quorum, and the edits to each
    /// generated budget.
    pub holds: Vec<(Subject, DrainHold)>,
    pub quorums: Vec<Subject>,
    pub generated_edits: Vec<Vec<Edit>>,

    /// Sorted by path, but with the status file last.
    pub changes: Vec<Change>,
    pub has_status_change: bool,
    /// Those of the budgets that the findings are about.
    pub remedies: Vec<BudgetRemedy>,
    /// Whether files that people wrote may be edited for it.
    pub takes_edits: bool,
    /// Why the prune guard held deletions back, if it did.
    pub prune_guard: Option<String>,
    /// Warnings about the run that belong to no rule.
    pub notices: Vec<String>,
}

impl Plan {
    pub(super) fn new(analysis: Analysis) -> Self {
        let environment = analysis.environment;
        let mut plan = Self {
            name: environment.name.clone(),
            role: environment.role,
            reason: environment.reason.clone(),
            out: environment.out.clone(),
            writer: environment.writer.clone(),
            namespaces: analysis.options.namespaces.clone(),
            sources: Sources::new(analysis.environment.sources_read, &analysis.gaps),
            roots: environment.search.roots.clone(),
            traces: environment.traced.traces().cloned(),
            is_halted: analysis.damage.is_everywhere,
            unreadable: analysis
                .gaps
                .iter()
                .filter(|gap| gap.is_unreadable())
                .cloned()
                .collect(),
            ..Self::default()
        };

        match &analysis.options.goal {
            Goal::Generate => plan.workloads = outcomes::of_workloads(&analysis),
            Goal::Advise => plan.advise(&analysis),
            Goal::Explain(name) => plan.explain(&analysis, name),
            _ if environment.is_only_checked => plan.report_on(&RuleContext::now(&analysis)),
            Goal::Check => plan.check(&analysis),
            Goal::Apply if plan.is_halted => plan.check(&analysis),
            Goal::Preview | Goal::Apply => plan.preview(&analysis),
        }
        if analysis.options.goal.changes_files() {
            plan.notices
                .extend(notices::about_what_is_left_alone(&analysis));
        }

        plan.generated = take_generated(analysis);
        plan
    }

    /// Reports on the budgets as they are. The changes are listed too, as what is still to do.
    fn check(&mut self, analysis: &Analysis) {
        let now = RuleContext::now(analysis);
        self.takes_edits = !self.is_halted;
        self.add_changes(files::changes(analysis));
        self.notices = notices::about_input(analysis);
        self.report_on(&now);
    }

    /// Reports on the budgets as they will be once the changes are made.
    fn preview(&mut self, analysis: &Analysis) {
        self.takes_edits = !self.is_halted;
        let changed = after::Changed::of(analysis);
        let file_changes = files::changes(analysis);

        self.notices = notices::about_input(analysis);
        self.notices
            .extend(notices::about_hand_written_kustomization(
                analysis,
                &file_changes,
            ));

        let guard = analysis.pruning.held.values().find(|hold| hold.is_guard());
        self.prune_guard = guard.map(ToString::to_string);
        self.add_changes(file_changes);
        self.report_on(&RuleContext::with_budgets(
            analysis,
            after::budgets(analysis, &changed),
        ));
        if analysis.options.shows_present_errors {
            rules::add_errors(&mut self.findings, &RuleContext::now(analysis));
        }
        let left = self
            .remedies
            .iter()
            .filter_map(|it| it.why_left(analysis.options.fix));
        self.notices.extend(left);
    }

    fn advise(&mut self, analysis: &Analysis) {
        let now = RuleContext::now(analysis);
        self.findings = rules::run(&now);
        self.budgets = outcomes::of_budgets(&now);
        self.remedies = remedies::of(&now);
        let holds = now
            .budgets()
            .filter_map(|(id, it)| Some(((&it.meta).into(), now.hold(id)?.clone())));
        self.holds = holds.collect();
        let quorums = now.workloads().filter(|(id, _)| {
            now.settings(*id)
                .is_some_and(|it| it.strategy.value == Strategy::Quorum)
        });
        self.quorums = quorums.map(|(_, it)| (&it.meta).into()).collect();
        self.generated_edits = after::edits(analysis);
    }

    fn explain(&mut self, analysis: &Analysis, name: &str) {
        let changed = after::Changed::of(analysis);
        let after = RuleContext::with_budgets(analysis, after::budgets(analysis, &changed));
        self.report_on(&after);
        self.explanations = explanation::of_workloads_named(name, &after, &self.findings);
        let explained = Vec::from_iter(self.explanations.iter().flat_map(|it| &it.budgets));
        self.remedies.retain(|it| {
            explained
                .iter()
                .any(|other| other.budget.meta.key() == it.budget.meta.key())
        });
    }

    /// The status file, if it is among those so far, stays last.
    pub fn add_changes(&mut self, mut changes: Vec<Change>) {
        let status = self.changes.pop_if(|_| self.has_status_change);
        changes.append(&mut self.changes);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes.extend(status);
        self.changes = changes;
    }

    fn report_on(&mut self, context: &RuleContext) {
        self.workloads = outcomes::of_workloads_with_budgets(context);
        self.budgets = outcomes::of_budgets(context);
        self.findings = rules::run(context);
        let severity = |rule: &rules::Rule| {
            rule.severity_under(context.analysis.config)
                .unwrap_or(rule.severity)
        };
        self.severities = rules::ALL
            .iter()
            .map(|rule| (rule.id, severity(rule)))
            .collect();
        self.remedies = remedies::of(context);
        if let Some(file) = &context.analysis.options.status {
            let change = status::change(file, context);
            self.has_status_change = change.is_some();
            self.changes.extend(change);
        }
    }

    pub fn count_of(&self, protection: Protection) -> usize {
        self.workloads
            .iter()
            .filter(|it| it.protection == protection)
            .count()
    }

    pub fn findings_of(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |it| it.severity == severity)
    }

    pub fn blocking_budgets(&self) -> impl Iterator<Item = &BudgetOutcome> {
        self.budgets.iter().filter(|budget| budget.blocks)
    }

    pub fn is_complete(&self) -> bool {
        self.unreadable.is_empty()
    }

    /// Whether all was read, and the prune guard held nothing back. Otherwise the run exits 2.
    pub fn is_finished(&self) -> bool {
        self.is_complete() && self.prune_guard.is_none()
    }
}

/// Moves the generated budgets out of the decisions, since a fleet has too many to copy.
#[expect(clippy::vec_box, reason = "see `Plan::generated`")]
fn take_generated(analysis: Analysis) -> Vec<Box<Generated>> {
    let namespaces = &analysis.options.namespaces;
    let mut all = Vec::new();
    for decision in analysis.decisions {
        if let Decision::Generate(generated) = decision
            && namespaces.include(generated.namespace())
        {
            all.push(generated);
        }
    }
    all
}
