//! Decides whether each workload gets a budget, and which.

use std::collections::{HashMap, HashSet};

use index_vec::IndexVec;

use super::generated::Choice;
use super::leftovers::Leftovers;
use super::previous::{self, PreviousBudget};
use super::settings::AllSettings;
use super::strategy::{self, Basis};
use super::{Certain, Decision, Generated, Skip, groups, name, name_clashes, selector};
use crate::config::Settings;
use crate::engine::coverage::{Coverage, PodIndex};
use crate::engine::environment::Environment;
use crate::engine::inventory::WorkloadId;
use crate::engine::options::{Goal, Options};
use crate::model::{
    Budget, Cause, DoubtCause, Exemption, Gap, Key, Limit, Owner, Reach, Scale, Selector, Workload,
};
use crate::text::words;

pub struct Policy<'a> {
    pub(super) environment: &'a Environment,
    pub(super) options: &'a Options,
    pub(super) index: &'a PodIndex<'a>,
    coverage: &'a Coverage,
    leftovers: &'a Leftovers<'a>,
    /// Over `leftovers.unseen`.
    unseen: PodIndex<'a>,
    previous: HashMap<Key<'a>, PreviousBudget<'a>>,
}

impl<'a> Policy<'a> {
    pub fn new(
        environment: &'a Environment,
        options: &'a Options,
        index: &'a PodIndex<'a>,
        coverage: &'a Coverage,
        leftovers: &'a Leftovers<'a>,
    ) -> Self {
        Self {
            environment,
            options,
            index,
            coverage,
            leftovers,
            unseen: PodIndex::new(&leftovers.unseen),
            previous: previous::budgets(environment),
        }
    }

    /// A mistake in settings that shows only here is added to `gaps`.
    pub fn decide_all(
        &self,
        settings: &AllSettings,
        gaps: &mut Vec<Gap>,
    ) -> IndexVec<WorkloadId, Decision> {
        let mut decisions = IndexVec::with_capacity(self.index.workloads.len());
        for (id, _) in self.index.workloads.iter() {
            let decision = self.decide(id, settings.of_workload(id), gaps);
            decisions.push(decision.unwrap_or_else(Decision::Skip));
        }
        for group in groups::of(self.index.workloads, |id| settings.of_workload(id)) {
            self.decide_group(&group, settings, &mut decisions);
        }

        let budgets = self.environment.inventory.budgets.iter();
        let staying = budgets.filter(|budget| self.stays(budget, &self.leftovers.named));
        name_clashes::withdraw(&mut decisions, self.environment, staying, &self.previous);
        groups::follow_first_members(&mut decisions);
        decisions
    }

    /// Whether the budget stays whatever is decided: it is someone else's, or one of these that are
    /// held back. They go by name, because a cluster has a copy of each stored budget.
    fn stays(&self, budget: &Budget, held: &HashSet<(Option<&str>, &str)>) -> bool {
        !self.environment.owns_budget(budget)
            || held.contains(&(budget.meta.namespace(), &budget.meta.name))
    }

    /// Whether this source has given it a budget before, of its own or for its group.
    pub(super) fn has_budget(&self, id: WorkloadId) -> bool {
        let budgets = &self.environment.inventory.budgets;
        let mut selecting = self.coverage.budgets_on(id).map(|(it, _)| &budgets[it]);
        self.previous
            .contains_key(&self.index.workloads[id].meta.key())
            || selecting.any(|it| it.is_for_group() && self.environment.owns_budget(it))
    }

    fn decide(
        &self,
        id: WorkloadId,
        settings: Option<&Settings>,
        gaps: &mut Vec<Gap>,
    ) -> Result<Decision, Skip> {
        let workload = &self.index.workloads[id];
        if !workload.class.takes_budget() {
            return Err(Skip::NotAWorkload);
        }
        let settings = settings.ok_or(Skip::BadSettings)?;
        self.check_is_seen_whole(workload, settings)?;
        self.check_is_wanted(id, settings)?;

        if let Some(budgets) = self.covering_budgets(id) {
            return Ok(Decision::Covered(budgets));
        }
        // What is only printed must be complete, since whatever applies it prunes the rest.
        if workload
            .meta
            .doubt_cause()
            .is_some_and(DoubtCause::is_passing)
            && self.options.goal != Goal::Generate
        {
            return Err(Skip::AwaitsRetry);
        }
        let (limit, basis) = self.choose_limit(workload, settings)?;
        self.check_may_get_first_budget(id)?;
        let version = self.environment.version;
        let mut selector =
            selector::narrow(self.index, workload, &[id], version, self.has_budget(id))
                .map_err(|other| Skip::Ambiguous(Box::new(other.meta.clone())))?;
        selector::avoid_unseen(&mut selector, &self.unseen, workload, version);
        let selector = self.selector_of_running_pods(workload).unwrap_or(selector);
        let name = choose_name(workload, settings, gaps)?;

        let choice = Choice {
            name,
            limit,
            basis,
            selector,
            is_stateless: strategy::is_stateless(workload, settings),
        };
        let mut generated = Generated::new(self.environment, workload, settings, choice);
        // An owner reference would invite eviction-autoscaler to adopt the budget.
        if self.options.owner_references && basis != Basis::Surge {
            generated.owner = Owner::of(&workload.meta).map(Box::new);
        }
        Ok(Decision::Generate(Box::new(generated)))
    }

    /// The selector that its budget has, if git has given its pods other labels that are not deployed yet.
    fn selector_of_running_pods(&self, workload: &Workload) -> Option<Selector> {
        let lags = workload
            .meta
            .doubt_cause()
            .is_some_and(DoubtCause::means_lag);
        let earlier = self.previous.get(&workload.meta.key())?.selector?;
        let is_outdated = || {
            let labels = earlier.match_labels();
            labels
                .iter()
                .any(|(key, value)| workload.labels.get(key) != Some(value))
        };
        (lags && !self.options.allow_prune && is_outdated()).then(|| earlier.clone())
    }

    /// A run over a part of what an earlier one read may lack the overlay, the autoscaler or the
    /// Namespace that the budget was made from. It must not replace that budget with a guess.
    fn check_is_seen_whole(&self, workload: &Workload, settings: &Settings) -> Result<(), Skip> {
        let meta = &workload.meta;
        let Some(PreviousBudget {
            record: Some(record),
            limit,
            ..
        }) = self.previous.get(&meta.key())
        else {
            return Ok(());
        };
        let search = &self.environment.search;
        let is_narrower = search.areas.iter().any(|it| record.area.contains(&it.area))
            && !search.covers(&record.area);
        if !is_narrower || self.options.allow_prune {
            return Ok(());
        }

        let has_other_root = record.root.as_ref() != meta.lineage.as_ref().map(|it| &it.root);
        let is_count = |limit: Limit| limit.min_count().is_some();
        let lacks_autoscaler = workload.scaled_by.is_none()
            && settings.group.value.is_empty()
            && limit.is_some_and(|limit| !is_count(limit))
            && self
                .choose_limit(workload, settings)
                .is_ok_and(|(limit, _)| is_count(limit));
        let namespaces = &self.environment.inventory.namespaces;
        let lacks_namespace = record.uses_namespace
            && !meta
                .namespace()
                .is_some_and(|it| namespaces.contains_key(it));

        if has_other_root || lacks_autoscaler || lacks_namespace {
            return Err(Skip::SeenInPart(record.area.clone()));
        }
        Ok(())
    }

    fn check_is_wanted(&self, id: WorkloadId, settings: &Settings) -> Result<(), Skip> {
        let workload = &self.index.workloads[id];
        if !settings.enabled.value {
            return Err(Skip::OptedOut(settings.enabled.by));
        }
        let Some(exemption) = &workload.exemption else {
            return Ok(());
        };

        let is_overridden = match exemption {
            // A cluster shows whether the operator really made its budget.
            Exemption::OperatorBudget(_) => {
                let is_known = self
                    .coverage
                    .budgets_on(id)
                    .any(|(it, _)| self.environment.inventory.budgets[it].operator.is_some());
                is_known || self.environment.is_cluster || settings.is_requested()
            }
            Exemption::System | Exemption::Controlled(_) | Exemption::Placeholder => {
                settings.is_requested()
            }
            _ => false,
        };
        if is_overridden {
            Ok(())
        } else {
            Err(Skip::Exempt(exemption.clone()))
        }
    }

    /// The names of the budgets that stay and select the workload, if there are any.
    ///
    /// One that the API server would refuse keeps a first budget from being generated, since the two
    /// would overlap once it is fixed. But it protects nothing, so it replaces none.
    fn covering_budgets(&self, id: WorkloadId) -> Option<String> {
        let workload = &self.index.workloads[id];
        let covers = |budget: &&Budget| {
            let is_its_own = self.environment.owns_budget(budget)
                && budget.workload() == Some(workload.meta.key());
            !is_its_own
                && self.stays(budget, &self.leftovers.covering)
                && (self
                    .options
                    .replaces_generated(budget, self.environment.version)
                    || !self.has_budget(id))
        };

        let budgets = &self.environment.inventory.budgets;
        let covering = self
            .coverage
            .budgets_on(id)
            .map(|(it, _)| &budgets[it])
            .filter(covers);
        let names = words::list(covering.map(|budget| &budget.meta.name));
        (!names.is_empty()).then_some(names)
    }

    /// A pod under two budgets can never be evicted, so even a possible match with someone else's
    /// budget rules out a first one of ours. So does a cluster of one node, where a replacement has
    /// nowhere to go. Neither is a reason to delete one: a cluster of two nodes has one during its upgrade.
    pub(super) fn check_may_get_first_budget(&self, id: WorkloadId) -> Result<(), Skip> {
        if self.has_budget(id) {
            return Ok(());
        }
        if self.environment.inventory.has_one_node {
            return Err(Skip::OneNode);
        }
        for (budget, doubt) in self.coverage.budgets_possibly_on(id) {
            let budget = &self.environment.inventory.budgets[budget];
            if !self.environment.owns_budget(budget) {
                return Err(Skip::MayBeCovered(Box::new(budget.meta.clone()), doubt));
            }
        }
        let trace = self.environment.traced.of(&self.index.workloads[id].meta);
        match trace.and_then(|trace| trace.awaited_budget.clone()) {
            Some(budget) => Err(Skip::NotSynced(budget)),
            None => Ok(()),
        }
    }

    fn choose_limit(
        &self,
        workload: &Workload,
        settings: &Settings,
    ) -> Result<(Limit, Basis), Skip> {
        let previous = || self.previous.get(&workload.meta.key())?.limit;

        let Some(certain) = Certain::of(workload) else {
            if workload.sizes.max <= 1 && previous().is_none() && !may_be_larger(workload) {
                return Err(Skip::TooSmall);
            }
            let (limit, basis) = strategy::limit_in_doubt(workload, settings, previous());
            let works = workload.scale == Scale::Yes || limit.min_count().is_some();
            return works.then_some((limit, basis)).ok_or(Skip::NoWholeNumber);
        };
        // In a cluster, a workload at 0 is often only paused, and its budget should not come and go.
        if workload.sizes.max == 0 {
            return match previous() {
                Some(limit) if self.environment.is_cluster => Ok((limit, Basis::KeptAtZero)),
                _ => Err(Skip::TooSmall),
            };
        }

        let Some(explicit) = settings.limit.value else {
            let why_not = if workload.sizes.max > 1 {
                Skip::NoWholeNumber
            } else {
                Skip::TooSmall
            };
            return strategy::limit_at(workload.sizes, certain, settings).ok_or(why_not);
        };
        match strategy::unwanted_block(explicit, workload, settings) {
            Some(block) => Err(Skip::WouldBlock(explicit, block)),
            None => Ok((explicit, Basis::Explicit(settings.limit.by))),
        }
    }
}

/// Whether the doubt is about its size itself. Under any other, a single pod most likely is one.
fn may_be_larger(workload: &Workload) -> bool {
    workload.size_source.is_unknown()
        || workload.drifts
        || workload.meta.doubt_cause() == Some(DoubtCause::IgnoredField)
}

fn choose_name(
    workload: &Workload,
    settings: &Settings,
    gaps: &mut Vec<Gap>,
) -> Result<String, Skip> {
    let meta = &workload.meta;
    let name = match name::for_workload(meta, settings.name.value.as_deref()) {
        Ok(name) => name,
        Err(problem) => {
            let message = format!("{}: {problem}", meta.title());
            let help = format!("fix `name` in {}", settings.name.by);
            let gap = Gap::unreadable(Cause::InvalidSetting, message, help, meta.place.clone());
            gaps.push(gap.reaching(Reach::OneValue(meta.namespace.clone())));
            return Err(Skip::BadSettings);
        }
    };

    match &workload.exemption {
        Some(Exemption::OperatorBudget(reserved)) if *reserved == name => Err(Skip::NameTaken {
            name,
            used_at: meta.place.clone(),
        }),
        _ => Ok(name),
    }
}
