//! What the rules look at: a set of budgets over an environment's workloads.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use index_vec::IndexVec;

use super::remedy;
use crate::config::Settings;
use crate::engine::coverage::{Block, Coverage, Matches, SelectedPods};
use crate::engine::inventory::{BudgetId, HeldBy, WorkloadId};
use crate::engine::options::Outcome;
use crate::engine::policy::groups::{self, Group};
use crate::engine::policy::{Analysis, Decision, strategy};
use crate::model::{
    Budget, Doubt, DrainHold, Exemption, Key, Meta, Remedy, RuleId, Trouble, Workload,
};

/// The first thing that is wrong with a budget. Only that is reported, because the later ones
/// would follow from it. A rule that judges a working budget skips those that have a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Invalid,
    RemovedApi,
    Unscalable,
    SyncFailed,
    Blocks(Block),
    /// It blocks on purpose, and its controller will never let go.
    Stuck,
}

/// The budgets are either those that exist now, or those that there will be after the plan.
pub struct RuleContext<'a> {
    pub analysis: &'a Analysis<'a>,
    budgets: IndexVec<BudgetId, &'a Budget>,
    /// The same as their files have them. Empty if that is no different.
    written: Vec<&'a Budget>,
    coverage: Cow<'a, Coverage>,
    holds: HashMap<BudgetId, DrainHold>,
    faults: IndexVec<BudgetId, Option<Fault>>,
    remedies: IndexVec<BudgetId, OnceCell<Option<Box<Remedy>>>>,
    groups: OnceCell<HashMap<WorkloadId, Rc<Group>>>,
    /// The workloads whose generated budgets are not applied.
    unapplied: HashSet<Key<'a>>,
}

impl<'a> RuleContext<'a> {
    /// Over the budgets that exist now. Their ids are those of the inventory.
    pub fn now(analysis: &'a Analysis<'a>) -> Self {
        let budgets = analysis.inventory().budgets.iter();
        if analysis.options.altered.is_empty() && analysis.environment.unapplied.is_empty() {
            return Self::new(
                analysis,
                budgets.collect(),
                Cow::Borrowed(&analysis.coverage),
            );
        }
        Self::with_budgets(analysis, budgets.collect())
    }

    /// Over other budgets. Their ids are their positions in this list. A generated one counts as it is
    /// deployed.
    pub fn with_budgets(analysis: &'a Analysis<'a>, written: Vec<&'a Budget>) -> Self {
        let written = analysis.environment.as_applied(written);
        let deployed = written
            .iter()
            .map(|budget| analysis.as_deployed(budget).unwrap_or(budget));
        let budgets: IndexVec<BudgetId, &Budget> = deployed.collect();
        let coverage = Coverage::new(&analysis.index, budgets.iter().copied());
        Self {
            written,
            ..Self::new(analysis, budgets, Cow::Owned(coverage))
        }
    }

    fn new(
        analysis: &'a Analysis<'a>,
        budgets: IndexVec<BudgetId, &'a Budget>,
        coverage: Cow<'a, Coverage>,
    ) -> Self {
        let unapplied = analysis.environment.unapplied.iter();
        let mut context = Self {
            analysis,
            remedies: budgets.iter().map(|_| OnceCell::new()).collect(),
            budgets,
            coverage,
            written: Vec::new(),
            holds: HashMap::new(),
            faults: IndexVec::new(),
            groups: OnceCell::new(),
            unapplied: unapplied.filter_map(|it| it.budget()?.workload()).collect(),
        };
        let ids = context.budgets.indices();
        context.holds = ids
            .filter_map(|id| Some((id, context.recognise_hold(id)?)))
            .collect();
        context.faults = context
            .budgets
            .indices()
            .map(|id| context.first_fault(id))
            .collect();
        context
    }

    fn recognise_hold(&self, id: BudgetId) -> Option<DrainHold> {
        let (budget, pods) = (self.budget(id), self.selected_pods(id));
        let are_blocked = match budget.live {
            Some(status) => status.allowed == 0,
            None => !pods.are_countable() || pods.block().is_some(),
        };
        let held = HeldBy {
            count: if pods.run_once() {
                pods.highest_size()
            } else {
                *pods.sizes().start()
            },
            run_once: pods.run_once()
                && !pods
                    .each_workload()
                    .any(|it| matches!(it.exemption, Some(Exemption::Held(_)))),
            are_blocked: are_blocked && !pods.workloads.is_empty(),
        };
        self.analysis.inventory().holds.recognise(budget, &held)
    }

    fn first_fault(&self, id: BudgetId) -> Option<Fault> {
        let (budget, pods) = (self.budget(id), self.selected_pods(id));
        let has_own_api =
            !budget.is_template && budget.operator.is_none() && !budget.is_other_kind();
        if budget.defect.is_some() {
            Some(Fault::Invalid)
        } else if has_own_api && !self.analysis.environment.version.serves(budget.api) {
            Some(Fault::RemovedApi)
        } else if let Some(hold) = self.hold(id) {
            matches!(hold.trouble, Some(Trouble::Stuck(_))).then_some(Fault::Stuck)
        } else if pods.unscalable_workload().is_some() {
            Some(Fault::Unscalable)
        } else if budget.sync_failure.is_some() {
            Some(Fault::SyncFailed)
        } else {
            self.unwanted_block(id).map(Fault::Blocks)
        }
    }

    // Workloads

    /// The workloads in this run's namespaces that are of a kind that gets a budget.
    pub fn workloads(&self) -> impl Iterator<Item = (WorkloadId, &'a Workload)> {
        self.analysis.workloads()
    }

    pub fn workload(&self, id: WorkloadId) -> &'a Workload {
        self.analysis.workload(id)
    }

    /// `None` if the workload's annotations have a mistake.
    pub fn settings(&self, id: WorkloadId) -> Option<&'a Settings> {
        self.analysis.settings(id)
    }

    pub fn decision(&self, id: WorkloadId) -> &'a Decision {
        &self.analysis.decisions[id]
    }

    /// The group of workloads that it fails together with.
    pub fn group_of(&self, id: WorkloadId) -> Option<&Group> {
        let groups = self.groups.get_or_init(|| {
            let all = groups::of(&self.analysis.inventory().workloads, |it| self.settings(it));
            let mut by_member = HashMap::new();
            for group in all.into_iter().map(Rc::new) {
                by_member.extend(group.members.iter().map(|it| (*it, group.clone())));
            }
            by_member
        });
        groups.get(&id).map(Rc::as_ref)
    }

    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// The budgets that select any of the workload's pods.
    pub fn budgets_on(&self, id: WorkloadId) -> impl Iterator<Item = (BudgetId, &'a Budget)> {
        self.coverage
            .budgets_on(id)
            .map(|(it, _)| (it, self.budget(it)))
    }

    pub fn has_budget(&self, id: WorkloadId) -> bool {
        self.budgets_on(id).next().is_some()
    }

    /// The budgets that share one of the workload's pods with another budget.
    pub fn overlapping_budgets(&self, id: WorkloadId) -> Vec<BudgetId> {
        let size = self.workload(id).sizes.max;
        let valid = || {
            self.coverage
                .budgets_on(id)
                .filter(|(it, _)| self.is_accepted(*it))
        };
        let mut overlapping = Vec::new();
        for (budget, share) in valid() {
            // Two budgets of one name are one object in the cluster.
            let name = &self.budget(budget).meta.name;
            if valid().any(|(other, its_share)| {
                self.budget(other).meta.name != *name && share.overlaps(its_share, size)
            }) {
                overlapping.push(budget);
            }
        }
        overlapping.sort();
        overlapping
    }

    pub fn workload_ignores(&self, id: WorkloadId, rule: RuleId) -> bool {
        self.settings(id)
            .is_some_and(|settings| settings.ignore.contains(&rule))
    }

    // Budgets

    /// Every PodDisruptionBudget, in all namespaces.
    pub fn budgets(&self) -> impl Iterator<Item = (BudgetId, &'a Budget)> {
        self.budgets
            .iter_enumerated()
            .map(|(id, budget)| (id, *budget))
            .filter(|(_, budget)| !budget.is_other_kind())
    }

    pub fn budgets_with(&self, fault: Fault) -> impl Iterator<Item = (BudgetId, &'a Budget)> {
        self.budgets()
            .filter(move |(id, _)| self.fault(*id) == Some(&fault))
    }

    pub fn budget(&self, id: BudgetId) -> &'a Budget {
        self.budgets[id]
    }

    /// The budget before any kustomization above the output directory has changed it.
    pub fn as_written(&self, id: BudgetId) -> &'a Budget {
        self.written.get(id.index()).unwrap_or(&self.budgets[id])
    }

    pub fn matches_of_budget(&self, id: BudgetId) -> &Matches {
        self.coverage.of_budget(id)
    }

    /// The workloads of which the budget selects any pod.
    pub fn workloads_under(&self, id: BudgetId) -> impl Iterator<Item = WorkloadId> {
        self.matches_of_budget(id)
            .certain
            .iter()
            .map(|matched| matched.workload)
    }

    /// That of its first workload with one, or else its own.
    pub fn owner_of_budget(&self, id: BudgetId) -> Option<Arc<str>> {
        let workloads = self.workloads_under(id).map(|it| &self.workload(it).meta);
        workloads
            .chain([&self.budget(id).meta])
            .find_map(|it| self.analysis.inventory().owner_of(it))
    }

    /// Why the budget, or the pods under it, may be other in the cluster.
    pub fn doubt_about(&self, id: BudgetId) -> Option<&'a Arc<Doubt>> {
        let workloads = self.workloads_under(id).map(|it| &self.workload(it).meta);
        let all = workloads.chain([&self.budget(id).meta]);
        Doubt::gravest(all.filter_map(|meta| meta.doubt.as_ref()))
    }

    pub fn selects_any_pod(&self, id: BudgetId) -> bool {
        !self.matches_of_budget(id).certain.is_empty()
    }

    pub fn selected_pods(&self, id: BudgetId) -> SelectedPods<'_> {
        let matches = &self.matches_of_budget(id).certain;
        SelectedPods::new(
            self.budget(id).limit,
            matches,
            &self.analysis.inventory().workloads,
        )
    }

    /// The selected pods, if the budget is accepted and there are pods that can be counted.
    pub fn countable_pods(&self, id: BudgetId) -> Option<SelectedPods<'_>> {
        let pods = self.selected_pods(id);
        (self.is_accepted(id) && pods.are_countable() && !pods.sizes().is_empty()).then_some(pods)
    }

    pub fn fault(&self, id: BudgetId) -> Option<&Fault> {
        self.faults[id].as_ref()
    }

    /// Set if a controller blocks with it on purpose.
    pub fn hold(&self, id: BudgetId) -> Option<&DrainHold> {
        self.holds.get(&id)
    }

    /// What would make it allow a drain, or bring it up to date if it is managed.
    pub fn remedy(&self, id: BudgetId) -> Option<&Remedy> {
        let remedy = self.remedies[id].get_or_init(|| remedy::for_budget(self, id).map(Box::new));
        remedy.as_deref()
    }

    /// What trials of the repo have shown about a budget or a workload.
    pub fn outcome(&self, meta: &Meta) -> Option<&'a Outcome> {
        let analysis = self.analysis;
        analysis
            .options
            .fixes
            .outcome(&analysis.environment.name, meta)
    }

    /// Whether `not-applied` reports the generated budget of this workload. Other rules then need not.
    pub fn is_unapplied(&self, workload: Key) -> bool {
        self.unapplied.contains(&workload)
    }

    /// Whether an operator or another controller writes it, so that no edit of it would last.
    pub fn is_written_back(&self, id: BudgetId) -> bool {
        let budget = self.budget(id);
        budget.operator.is_some() || self.hold(id).is_some() || budget.unknown_operator().is_some()
    }

    /// Whether the API server would accept it as a PodDisruptionBudget.
    pub fn is_accepted(&self, id: BudgetId) -> bool {
        !matches!(self.fault(id), Some(Fault::Invalid | Fault::RemovedApi))
            && !self.budget(id).is_other_kind()
    }

    /// Whether the budget blocks on purpose, so that eviction-autoscaler adds a pod first.
    pub fn is_for_surge(&self, id: BudgetId) -> bool {
        let budget = self.budget(id);
        if let [only] = &self.matches_of_budget(id).certain[..]
            && let (Some(limit), Some(settings)) = (budget.limit, self.settings(only.workload))
            && strategy::is_lifted_by_surge(limit, self.workload(only.workload), settings)
        {
            return true;
        }
        budget.is_from_eviction_autoscaler()
    }

    /// Whether the budget may block, because something else then clears the way for the drain.
    pub fn blocks_on_purpose(&self, id: BudgetId) -> bool {
        let budget = self.budget(id);
        budget.moves_pods()
            || budget.is_other_kind()
            || self.is_for_surge(id)
            || self.hold(id).is_some()
    }

    /// The sizes at which the budget blocks, unless it does so on purpose.
    pub fn unwanted_block(&self, id: BudgetId) -> Option<Block> {
        self.selected_pods(id)
            .block()
            .filter(|_| !self.blocks_on_purpose(id))
    }

    /// Whether some budget really limits the evictions of the workload.
    pub fn is_protected(&self, id: WorkloadId) -> bool {
        self.budgets_on(id).any(|(id, budget)| {
            budget.is_other_kind() || (self.is_accepted(id) && !self.protects_nothing(id))
        })
    }

    /// A budget of the workload that allows no eviction at some size.
    pub fn blocking_budget(&self, id: WorkloadId) -> Option<&'a Budget> {
        let (_, budget) = self
            .budgets_on(id)
            .find(|(it, _)| self.is_accepted(*it) && self.fault(*it).is_some())?;
        Some(budget)
    }

    /// Whether every pod may go at once, at every size of 2 or more.
    pub fn protects_nothing(&self, id: BudgetId) -> bool {
        // The number of pods that must stay only grows with the size, so the highest size decides.
        let selected = self.selected_pods(id);
        let highest = selected.highest_size();
        let pods = selected.pods_at(highest).healthy;

        self.fault(id).is_none()
            && selected.are_countable()
            && pods >= 2
            && selected.evictions_at(highest) >= pods
    }

    /// Whether the rule is off, or is ignored on the budget or on every workload that it selects.
    pub fn budget_ignores(&self, id: BudgetId, rule: RuleId) -> bool {
        let settings = self.analysis.settings_of_object(&self.budget(id).meta);
        let all_workloads_ignore = || {
            self.selects_any_pod(id)
                && self
                    .workloads_under(id)
                    .all(|workload| self.workload_ignores(workload, rule))
        };
        self.analysis.config.is_off(rule)
            || settings.ignore.contains(&rule)
            || all_workloads_ignore()
    }
}
