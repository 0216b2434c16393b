//! Pairs each live workload and budget with its object in the repo, and says what differs.

use std::collections::HashMap;

use super::deployers::{Declared, Trackings};
use super::sizes::Size;
use crate::engine::environment::{Environment, Traces};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::model::{
    Action, Budget, Certainty, Edit, HELM_RELEASE, Key, Meta, Setter, Subject, Trace, TraceState,
    Workload,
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
    trackings: &'a Trackings,
    deployers: Declared<'a>,
}

pub(super) fn of(live: &Environment, declared: &Environment, trackings: &Trackings) -> Comparison {
    let comparer = Comparer {
        live,
        declared,
        trackings,
        deployers: Declared::new(&declared.search.roots),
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
            let namesake = in_repo.find(key).or_else(|| {
                in_repo.find(Key {
                    namespace: None,
                    ..key
                })
            });
            let resource = live
                .made_from
                .as_ref()
                .map(|it| Subject::new(&it.kind, key.namespace, &it.name));
            let mut trace = self.trace(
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
                trace.setter = self.trackings.setter_of(&sized_by);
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
        let mut by_key = HashMap::new();
        for (id, budget) in in_repo.iter_enumerated() {
            by_key.insert(identity(budget), id);
        }

        let all = self.live.inventory.budgets.iter_enumerated();
        for (id, live) in all.filter(|(_, it)| it.meta.place.is_live()) {
            let (key, writer) = identity(live);
            let namesake = by_key.remove(&(key, writer)).or_else(|| {
                by_key
                    .get(&(
                        Key {
                            namespace: None,
                            ..key
                        },
                        writer,
                    ))
                    .copied()
            });
            let mut trace = if live.is_generated() {
                self.trace_generated(live, namesake.map(|id| &in_repo[id].meta))
            } else {
                let resource = live
                    .operator
                    .as_ref()
                    .and_then(|it| Some(&it.field.as_ref()?.resource));
                self.trace(&live.meta, resource, namesake.map(|id| &in_repo[id].meta))
            };

            if let Some(declared) = namesake.filter(|_| trace.state == TraceState::InSync) {
                trace.setter = self.trackings.setter_of(&(&live.meta).into());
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

        let mut not_live = Vec::from_iter(by_key.into_values());
        not_live.sort();
        for id in not_live {
            self.note_awaited(&in_repo[id], &mut comparison.traces);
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
            {
                trace.awaited_budget = Some(budget.meta.name.clone());
            }
        }
    }

    /// It is in sync if it comes from its `namesake`, as far as that can be told without comparing the two.
    fn trace(&self, live: &Meta, resource: Option<&Subject>, namesake: Option<&Meta>) -> Trace {
        let object = Subject::from(live);
        let shown = self
            .trackings
            .shown_by(&object, resource, namesake, &self.deployers);
        if let Some(declared) = namesake {
            let deployer = shown
                .iter()
                .find(|deployer| self.trackings.applies(deployer, declared));
            if deployer.is_some() || shown.is_empty() {
                let deployer = deployer.map(|deployer| self.in_full(deployer));
                return Trace::new(
                    TraceState::InSync,
                    deployer,
                    Some(declared.place.clone()),
                    String::new(),
                );
            }
        }

        let in_repo = shown.iter().find_map(|deployer| {
            let mut trace = self.under_deployer_of_repo(deployer, namesake)?;
            if trace.state == TraceState::Differs && namesake.is_none() {
                match self.why_git_may_have(live, resource) {
                    Some(reason) => (trace.state, trace.note) = (TraceState::NotVisible, reason),
                    None => trace.pending.push(Edit {
                        object: object.clone(),
                        action: Action::Delete,
                    }),
                }
            }
            Some(trace)
        });
        in_repo.unwrap_or_else(|| {
            let note = self.why_not_in_repo(shown.first());
            Trace::new(TraceState::NotInRepo, shown.into_iter().next(), None, note)
        })
    }

    /// Why an object is not sure to be gone from git, although its deployer was read and did not give it.
    fn why_git_may_have(&self, live: &Meta, resource: Option<&Subject>) -> Option<String> {
        if resource.is_some() || self.trackings.has_owner(&live.into()) {
            return Some("a controller makes it, from something that git has".to_owned());
        }
        let mut unreadable = self
            .declared
            .inventory
            .gaps
            .iter()
            .filter(|gap| gap.is_unreadable());
        if let Some(gap) = unreadable.find(|gap| gap.may_hide(live.namespace())) {
            return Some(format!(
                "it may be in {}, which cannot be read",
                gap.place.source()
            ));
        }
        // What its deployer does not keep up to date is left out of the repo's objects.
        let as_written = Meta {
            uid: None,
            ..live.clone()
        };
        as_written
            .doubt_from_annotations()
            .map(|doubt| doubt.reason.clone())
    }

    /// Whichever deployer syncs an output directory, its files say which run they are from.
    fn trace_generated(&self, live: &Budget, stored: Option<&Meta>) -> Trace {
        let shown = self
            .trackings
            .shown_by(&(&live.meta).into(), None, stored, &self.deployers);
        let deployer = shown.first().map(|deployer| self.in_full(deployer));
        match stored {
            Some(stored) => Trace::new(
                TraceState::InSync,
                deployer,
                Some(stored.place.clone()),
                String::new(),
            ),
            None => {
                let note = format!(
                    "pdbops generated it, and {} has no file for it",
                    self.declared.out
                );
                Trace::new(TraceState::NotInRepo, deployer, None, note)
            }
        }
    }

    /// With the namespace that the repo gives it, if the cluster does not show one.
    fn in_full(&self, deployer: &Subject) -> Subject {
        let mut roots = self.deployers.roots_of(deployer, self.trackings);
        let declared = roots.next().and_then(|root| root.deployer.as_ref());
        declared
            .map_or(deployer, |(declared, _)| &declared.subject)
            .clone()
    }

    /// For an object that the repo does not give under the deployer that it shows. `None` if the repo has neither that
    /// deployer, nor something unread that could give it.
    fn under_deployer_of_repo(&self, deployer: &Subject, namesake: Option<&Meta>) -> Option<Trace> {
        let roots_of =
            |deployer: &Subject| Vec::from_iter(self.deployers.roots_of(deployer, self.trackings));
        let own = roots_of(deployer);
        let above = self
            .trackings
            .above(deployer, &self.deployers)
            .filter(|_| own.is_empty());
        let mut roots = own
            .iter()
            .copied()
            .chain(above.flat_map(|parent| roots_of(&parent)));
        let hiding = roots.find_map(|root| match &root.certainty {
            Certainty::Certain => None,
            Certainty::Likely(reason) | Certainty::Unknown(reason) => Some((root, reason)),
        });

        let deployer = self.in_full(deployer);
        let (state, root, note) = match (hiding, namesake) {
            (Some((root, reason)), _) => (
                TraceState::NotVisible,
                root,
                format!("its source is not visible, since {reason}"),
            ),
            (None, Some(moved)) => (
                TraceState::Differs,
                *own.first()?,
                format!(
                    "git has it at {}, and no longer under {}",
                    moved.place,
                    deployer.title()
                ),
            ),
            (None, None) => (
                TraceState::Differs,
                *own.first()?,
                format!(
                    "git no longer has it, and {} has not pruned it",
                    deployer.title()
                ),
            ),
        };
        Some(Trace::new(
            state,
            Some(deployer),
            root.deployer.as_ref().map(|(_, place)| place.clone()),
            note,
        ))
    }

    fn why_not_in_repo(&self, deployer: Option<&Subject>) -> String {
        let Some(deployer) = deployer else {
            return "it shows no deployer, and the repo has nothing of its name".to_owned();
        };
        if deployer.kind == HELM_RELEASE {
            return format!("it comes from {deployer}, a Helm release that is not in this repo");
        }
        let source = self
            .trackings
            .sources_of(deployer)
            .iter()
            .find_map(|source| {
                Some(format!(
                    "{} of {}",
                    source.chart.as_ref().or(source.path.as_ref())?,
                    source.url.as_ref()?
                ))
            });
        match source {
            Some(source) => format!(
                "{} takes it from {source}, which is not a part of this environment",
                deployer.title()
            ),
            None => format!(
                "it comes from {}, which is not in this repo",
                deployer.title()
            ),
        }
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
        (_, Some(doubt)) => format!("{difference}, and {}", doubt.reason),
        (Setter::Deployer, None) => format!("{difference}, not yet synced"),
        (Setter::Unknown, None) => difference,
    }
}
