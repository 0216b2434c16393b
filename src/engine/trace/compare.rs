//! Pairs each live workload and budget with its object in the repo, and says what differs.

use std::collections::{HashMap, HashSet};

use super::deployers::Trackings;
use super::origin::{OVERRIDDEN, Origins};
use super::sizes::Size;
use crate::engine::environment::{Environment, Traces};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::model::{
    Action, Budget, Edit, HELM_RELEASE, Key, Meta, Setter, Subject, Trace, TraceState, Workload,
};

#[derive(Default)]
pub(super) struct Comparison {
    pub traces: Traces,
    pub workloads: Vec<WorkloadPair>,
    pub budgets: Vec<BudgetPair>,
}

pub(super) struct WorkloadPair {
    pub live: WorkloadId,
    pub declared: WorkloadId,
    pub size: Size,
    pub has_same_selector: bool,
}

pub(super) struct BudgetPair {
    pub live: BudgetId,
    pub declared: BudgetId,
    pub is_same: bool,
}

struct Comparer<'a> {
    live: &'a Environment,
    declared: &'a Environment,
    origins: Origins<'a>,
    workloads: Namesakes<'a, WorkloadId>,
}

/// The repo's workloads or budgets, by their names and, for generated ones, their writers.
struct Namesakes<'a, Id>(HashMap<(Key<'a>, Option<&'a str>), Id>);

pub(super) fn of(live: &Environment, declared: &Environment, trackings: &Trackings) -> Comparison {
    let comparer = Comparer {
        live,
        declared,
        origins: Origins::new(live, declared, trackings),
        workloads: Namesakes::new(
            declared
                .inventory
                .workloads
                .iter()
                .map(|(id, it)| ((it.meta.key(), None), &it.meta, id)),
        ),
    };
    let mut comparison = Comparison::default();
    comparer.workloads(&mut comparison);
    comparer.budgets(&mut comparison);
    comparison
}

impl Comparer<'_> {
    fn workloads(&self, comparison: &mut Comparison) {
        let (all, in_repo) = (
            &self.live.inventory.workloads,
            &self.declared.inventory.workloads,
        );
        let lists_autoscalers =
            !self.live.search.is_dump || all.iter().any(|(_, it)| it.scaled_by.is_some());

        for (id, live) in all.iter() {
            let key = live.meta.key();
            let namesake = self.workloads.find((key, None));
            let resource = live
                .made_from
                .as_ref()
                .map(|it| Subject::new(&it.kind, key.namespace, &it.name));
            let mut trace = self.origins.trace(
                &live.meta,
                resource.as_ref(),
                namesake.map(|id| &in_repo[id].meta),
            );

            if let Some(declared_id) = namesake.filter(|_| trace.state == TraceState::InSync) {
                let declared = &in_repo[declared_id];
                let sized_by = live
                    .scaled_by
                    .as_ref()
                    .map_or((&live.meta).into(), |it| it.autoscaler.clone());
                trace.setter = self.origins.setter(&sized_by, &trace);
                let pair = WorkloadPair {
                    live: id,
                    declared: declared_id,
                    size: Size::of(live, declared, &trace.setter, lists_autoscalers),
                    // What an operator makes is known from git only in outline.
                    has_same_selector: !live.class.takes_budget()
                        || declared.made_from.is_some()
                        || live.selector == declared.selector,
                };
                if pair.size == Size::Pending {
                    trace.pending.push(Edit {
                        object: sized_by,
                        action: Action::Replicas(declared.sizes.min),
                    });
                }
                describe_workload(&mut trace, &pair, live, declared);
                comparison.workloads.push(pair);
            }
            comparison.traces.insert((&live.meta).into(), trace);
        }
    }

    fn budgets(&self, comparison: &mut Comparison) {
        let in_repo = &self.declared.inventory.budgets;
        let namesakes = Namesakes::new(
            in_repo
                .iter_enumerated()
                .map(|(id, it)| (identity(it), &it.meta, id)),
        );
        let mut with_namesake = HashSet::new();

        let all = self.live.inventory.budgets.iter_enumerated();
        for (id, live) in all.filter(|(_, it)| it.meta.place.is_live()) {
            let namesake = namesakes.find(identity(live));
            with_namesake.extend(namesake);
            let mut trace = if live.is_generated() {
                self.origins
                    .trace_generated(live, namesake.map(|id| &in_repo[id].meta))
            } else {
                let resource = live
                    .operator
                    .as_ref()
                    .and_then(|it| Some(&it.field.as_ref()?.resource));
                self.origins
                    .trace(&live.meta, resource, namesake.map(|id| &in_repo[id].meta))
            };

            if let Some(declared) = namesake.filter(|_| trace.state == TraceState::InSync) {
                trace.setter = self.origins.setter(&(&live.meta).into(), &trace);
                describe_budget(&mut trace, live, &in_repo[declared]);
                if trace.state != TraceState::NotVisible {
                    comparison.budgets.push(BudgetPair {
                        live: id,
                        declared,
                        is_same: trace.state == TraceState::InSync,
                    });
                }
            }
            comparison.traces.insert((&live.meta).into(), trace);
        }

        for (_, budget) in in_repo
            .iter_enumerated()
            .filter(|(id, _)| !with_namesake.contains(id))
        {
            self.note_awaited(budget, &mut comparison.traces);
        }
    }

    /// A generated budget would overlap with this one as soon as it is synced.
    fn note_awaited(&self, budget: &Budget, traces: &mut Traces) {
        let is_hand_written = !budget.is_generated() && budget.operator.is_none();
        let Some(selector) = budget
            .selector
            .as_ref()
            .filter(|_| is_hand_written && !budget.is_unlisted)
        else {
            return;
        };
        for workload in self
            .live
            .inventory
            .workloads
            .of_namespace(budget.meta.namespace())
        {
            if selector.matches(&workload.labels)
                && let Some(trace) = traces.get_mut(&(&workload.meta).into())
                // Where something else deploys a namesake, the repo's own workload and budget are not about to come.
                && (trace.state != TraceState::NotInRepo || self.workloads.find((workload.meta.key(), None)).is_none())
            {
                trace.awaited_budget = Some(budget.meta.name.clone());
            }
        }
    }
}

impl<'a, Id: Copy> Namesakes<'a, Id> {
    fn new(all: impl Iterator<Item = ((Key<'a>, Option<&'a str>), &'a Meta, Id)>) -> Self {
        let mut by_name = HashMap::new();
        for ((key, writer), meta, id) in all {
            by_name.insert((key, writer), id);
            // A release with no namespace is rendered in `default`, and installed in that of the kubeconfig's context.
            let deployer = meta
                .lineage
                .as_ref()
                .and_then(|lineage| lineage.deployer.as_ref());
            if deployer
                .is_some_and(|it| it.subject.kind == HELM_RELEASE && it.subject.namespace.is_none())
            {
                by_name
                    .entry((key.in_any_namespace(), writer))
                    .or_insert(id);
            }
        }
        Self(by_name)
    }

    fn find(&self, (key, writer): (Key<'a>, Option<&'a str>)) -> Option<Id> {
        let found = self.0.get(&(key, writer));
        found
            .or_else(|| self.0.get(&(key.in_any_namespace(), writer)))
            .copied()
    }
}

/// A sync may give a generated budget's name a prefix, so that one goes by its workload.
fn identity(budget: &Budget) -> (Key<'_>, Option<&str>) {
    let workload = budget.workload().filter(|_| budget.is_generated());
    (
        workload.unwrap_or(budget.meta.key()),
        budget.writer.as_deref(),
    )
}

fn describe_workload(trace: &mut Trace, pair: &WorkloadPair, live: &Workload, declared: &Workload) {
    let difference = if pair.size.differs() {
        format!("git has {}, the cluster {}", declared.sizes, live.sizes)
    } else if !pair.has_same_selector {
        format!(
            "git has the selector `{}`, the cluster `{}`",
            declared.selector, live.selector
        )
    } else {
        return;
    };
    let autoscaler = live
        .scaled_by
        .as_ref()
        .filter(|_| declared.scaled_by.is_none());
    trace.state = TraceState::Differs;
    trace.note = match autoscaler {
        Some(autoscaler) => format!("{difference}, set by {}", autoscaler.title()),
        None => with_cause(difference, &trace.setter, &declared.meta),
    };
}

fn describe_budget(trace: &mut Trace, live: &Budget, declared: &Budget) {
    trace.pending = Edit::between(Some(live), Some(declared));
    // Git has only the number that an operator is given.
    trace
        .pending
        .retain(|edit| declared.operator.is_none() || matches!(edit.action, Action::Limit(_)));
    let Some(first) = trace
        .pending
        .iter()
        .min_by_key(|edit| !matches!(edit.action, Action::Limit(_)))
    else {
        return;
    };
    if declared.is_template {
        trace.pending.clear();
        (trace.state, trace.note) = (
            TraceState::NotVisible,
            "it takes values that are not in the repo".to_owned(),
        );
        return;
    }

    let number = |budget: &Budget| {
        budget
            .written_limit()
            .map_or("no number".to_owned(), |limit| format!("`{limit}`"))
    };
    let difference = match first.action {
        Action::Limit(_) => format!("git has {}, the cluster {}", number(declared), number(live)),
        Action::Selector(_) => "git has another selector".to_owned(),
        _ => "git has another `unhealthyPodEvictionPolicy`".to_owned(),
    };
    (trace.state, trace.note) = (
        TraceState::Differs,
        with_cause(difference, &trace.setter, &declared.meta),
    );
}

fn with_cause(difference: String, setter: &Setter, declared: &Meta) -> String {
    match (setter, &declared.doubt) {
        (Setter::Other(how), _) => format!("{difference}, {how}"),
        (Setter::OverriddenApplication, _) => format!("{difference}, and {OVERRIDDEN}"),
        (_, Some(doubt)) => format!("{difference}, and {}", doubt.reason),
        (Setter::Deployer, None) => format!("{difference}, not yet synced"),
        (Setter::Unknown, None) => difference,
    }
}
