//! Each node's result, with a reason and a remedy in words for every stuck workload.

mod placement;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::advice::Advice;
use super::choices::Choices;
use super::cluster::{BudgetId, Cluster, Replacement, WorkloadId};
use super::diagnosis::{Diagnosis, Shortfall, Unscheduled};
use super::eviction::{BudgetStatus, Failure};
use super::result::{Blocker, Cause, NodeForecast};
use super::upgrade::{self, Outcome, Stuck};
use crate::engine::rules::remedy;
use crate::model::{Budget, Remedy, Subject};
use crate::text::words;

pub fn by_node(
    cluster: &Cluster,
    outcome: &Outcome,
    advice: &Advice,
    surge: u32,
) -> Vec<NodeForecast> {
    let explainer = Explainer {
        cured_by_surge: cured_by_surge(cluster, outcome, surge),
        cluster,
        advice,
    };

    let mut nodes: Vec<NodeForecast> = Vec::new();
    for (replaced, drain) in cluster.pool.iter().zip(&outcome.drains) {
        let slow = drain.rounds_of.iter().filter(|(_, rounds)| **rounds > 1);
        let mut slow: Vec<_> = slow
            .map(|(id, rounds)| (cluster.workloads[*id].subject.clone(), *rounds))
            .collect();
        slow.sort_by_key(|(_, rounds)| Reverse(*rounds));

        nodes.push(NodeForecast {
            name: cluster.nodes[replaced.old].spec.name.clone(),
            blockers: drain
                .stuck
                .iter()
                .filter_map(|(id, stuck)| explainer.blocker(*id, stuck))
                .collect(),
            assumes_forced: nodes
                .last()
                .is_some_and(|it| it.assumes_forced || it.stalls),
            stalls: !drain.stuck.is_empty(),
            evictions: drain.evictions,
            rounds: drain.rounds,
            slow,
        });
    }
    nodes
}

/// The workloads whose replacements find no node, and that would not stall with one more surge node.
fn cured_by_surge(cluster: &Cluster, outcome: &Outcome, surge: u32) -> BTreeSet<WorkloadId> {
    let all_stuck = outcome.drains.iter().flat_map(|it| &it.stuck);
    let lacks_room = |stuck: &Stuck| {
        stuck
            .diagnosis
            .as_ref()
            .is_some_and(|it| it.cause() == Cause::ReplacementUnschedulable)
    };
    let mut cured: BTreeSet<WorkloadId> = all_stuck
        .filter(|(_, it)| lacks_room(it))
        .map(|(id, _)| *id)
        .collect();
    if !cured.is_empty() {
        let with_more = upgrade::simulate(cluster, Choices::usual(surge.saturating_add(1)));
        for workload in with_more.drains.iter().flat_map(|it| it.stuck.keys()) {
            cured.remove(workload);
        }
    }
    cured
}

struct Explainer<'a> {
    cluster: &'a Cluster,
    advice: &'a Advice,
    cured_by_surge: BTreeSet<WorkloadId>,
}

impl Explainer<'_> {
    fn blocker(&self, workload: WorkloadId, stuck: &Stuck) -> Option<Blocker> {
        let (cluster, diagnosis) = (self.cluster, stuck.diagnosis.as_ref()?);
        let budgets: Vec<_> = diagnosis
            .budgets()
            .iter()
            .map(|it| self.budget(*it).meta.name.clone())
            .collect();
        let (reason, remedy) = match diagnosis {
            Diagnosis::SeveralBudgets(all) => (
                format!(
                    "Budgets {} select the same pods, and the Eviction API refuses a pod that has more than one.",
                    words::list(&budgets)
                ),
                self.for_overlap(all),
            ),
            Diagnosis::OneBudget(budget, status, shortfall) => (
                self.reason(*budget, *status, shortfall),
                self.remedy(workload, *budget, shortfall),
            ),
        };
        Some(Blocker {
            place: None,
            notes: Vec::new(),
            cause: diagnosis.cause(),
            owner: None,
            workload: cluster.workloads[workload].subject.clone(),
            caused_by: diagnosis
                .culprit(cluster)
                .filter(|it| *it != workload)
                .map(|it| cluster.workloads[it].subject.clone()),
            pods: stuck
                .pods
                .iter()
                .map(|it| cluster.pods[*it].name.clone())
                .collect(),
            budgets,
            reason,
            remedy,
        })
    }

    fn budget(&self, id: BudgetId) -> &Budget {
        &self.cluster.budgets[id].spec
    }

    fn reason(&self, id: BudgetId, status: BudgetStatus, shortfall: &Shortfall) -> String {
        let budget = self.budget(id);
        let name = &budget.meta.name;
        if let Some(trouble) = budget.hold.as_ref().and_then(|hold| hold.trouble.as_ref()) {
            return format!(
                "Budget {name} blocks on purpose, since {}.",
                trouble.reason()
            );
        }
        match (shortfall, &budget.hold) {
            (Shortfall::Unscheduled(unscheduled), _) => {
                format!(
                    "{} {}",
                    placement::words(self.cluster, unscheduled).0,
                    standing(budget, status)
                )
            }
            (_, Some(hold)) => format!("Budget {name} holds a drain until {}.", hold.until),
            (Shortfall::Failed(failure), _) => self.failed(budget, *failure),
            (Shortfall::TooFewPods { pods, lost }, _) => self.too_few(budget, status, *pods, *lost),
            (
                Shortfall::ShortOfPods {
                    workload,
                    wanted,
                    has,
                },
                _,
            ) => {
                let Subject { kind, name, .. } = &self.cluster.workloads[*workload].subject;
                format!(
                    "{kind} {name} wants {wanted} pods, and has {has}. {}",
                    standing(budget, status)
                )
            }
            (Shortfall::Unready { pods }, _) => {
                let names = words::list(pods.iter().map(|it| &self.cluster.pods[*it].name));
                let verb = if pods.len() == 1 { "is" } else { "are" };
                format!("{names} {verb} not Ready. {}", standing(budget, status))
            }
        }
    }

    /// The budget's own, unless it is only short of pods that cannot be made or placed.
    fn remedy(&self, workload: WorkloadId, id: BudgetId, shortfall: &Shortfall) -> Remedy {
        let budget = self.budget(id);
        let own = self.advice.remedies.get(&(&budget.meta).into());
        let hold = budget.hold.as_ref();
        Remedy::manual(match (shortfall, own) {
            (_, Some(own)) if hold.is_some_and(|hold| hold.trouble.is_some()) => return own.clone(),
            // Where its pods run is the controller's choice too, and often follows their data.
            (Shortfall::Unscheduled(_), _) if let Some(hold) = hold => format!(
                "keep its node, or have {} move its pods to another before the drain",
                hold.controller
            ),
            (Shortfall::Unscheduled(unscheduled), _) => self.to_place(workload, unscheduled),
            (Shortfall::ShortOfPods { workload, .. }, _) => format!(
                "look in the events of {} for why its pods are not made, such as a quota",
                self.cluster.workloads[*workload].subject.name
            ),
            (_, Some(own)) => return own.clone(),
            (Shortfall::Unready { pods }, None) => {
                format!("make {} Ready", if pods.len() == 1 { "it" } else { "them" })
            }
            // What follows shows only during the upgrade, or in what the engine does not read.
            _ if let Some(remedy) = remedy::for_operator(budget) => return remedy,
            (Shortfall::Failed(_), None) => {
                "narrow its selector, or use a whole-number `minAvailable`, which needs no size from the pods' owner".to_owned()
            }
            (Shortfall::TooFewPods { lost, .. }, None) => {
                let lost = &self.cluster.workloads[lost.unwrap_or(workload)];
                match lost.replacement {
                    Replacement::Never => format!(
                        "give {} a controller that replaces it, or leave it out of budget {}",
                        lost.subject.name, budget.meta.name
                    ),
                    _ => format!("run more pods under budget {}, or have it keep fewer", budget.meta.name),
                }
            }
        })
    }

    fn to_place(&self, workload: WorkloadId, unscheduled: &Unscheduled) -> String {
        let (_, mut remedies) = placement::words(self.cluster, unscheduled);
        if self.cluster.pods[unscheduled.pod].workload != workload {
            let name = &self.cluster.workload(unscheduled.pod).subject.name;
            remedies[0].insert_str(0, &format!("for {name}, "));
        }
        if self.cured_by_surge.contains(&workload) {
            remedies.insert(0, "use one more surge node".to_owned());
        }
        remedies.join(", or ")
    }

    fn for_overlap(&self, budgets: &[BudgetId]) -> Remedy {
        let mut subjects = budgets
            .iter()
            .map(|id| Subject::from(&self.budget(*id).meta));
        let own = subjects.find_map(|it| self.advice.overlaps.get(&it));
        own.cloned()
            .unwrap_or_else(|| Remedy::manual("keep one of them, or narrow their selectors"))
    }

    fn failed(&self, budget: &Budget, failure: Failure) -> String {
        let name = &budget.meta.name;
        let Failure::Workload(id) = failure else {
            let cause = budget.sync_failure.as_deref().unwrap_or_default();
            return format!(
                "Budget {name} is in SyncFailed, and allows no eviction: {}.",
                cause.trim_end_matches('.')
            );
        };
        let Subject {
            kind, name: owner, ..
        } = &self.cluster.workloads[id].subject;
        format!(
            "Budget {name} selects a pod of {kind} {owner}, which has no size to give, so it is in SyncFailed and allows no eviction."
        )
    }

    fn too_few(
        &self,
        budget: &Budget,
        status: BudgetStatus,
        pods: u64,
        lost: Option<WorkloadId>,
    ) -> String {
        let name = &budget.meta.name;
        let Some(limit) = budget.limit else {
            return format!(
                "Budget {name} has neither `minAvailable` nor `maxUnavailable`, and allows no eviction."
            );
        };
        if status.desired == 0 && limit.min_count().is_none() {
            return format!(
                "Budget {name} (`{limit}`) allows no eviction, since its pods have no controller to take a size from."
            );
        }

        let (desired, pods) = (status.desired, words::count(pods as usize, "pod"));
        let mut reason =
            format!("Budget {name} (`{limit}`) keeps {desired} of {pods}, so none may go.");
        if let Some(lost) = lost.map(|it| &self.cluster.workloads[it].subject) {
            let which = if lost.kind == "Pod" {
                "Pod".to_owned()
            } else {
                format!("A pod of {}", lost.kind)
            };
            reason += &format!(
                " {which} {} is gone by then, and nothing replaces it.",
                lost.name
            );
        }
        reason
    }
}

fn standing(budget: &Budget, status: BudgetStatus) -> String {
    let name = &budget.meta.name;
    match (status.healthy, status.desired) {
        _ if budget.moves_pods() => {
            format!("The operator waits for that before it moves the pod that budget {name} holds.")
        }
        (0, 0) => format!("Budget {name} has no Ready pod, and so allows no eviction."),
        (healthy, desired) => format!(
            "That leaves budget {name} with {}, and it keeps {desired}.",
            words::count(healthy as usize, "Ready pod")
        ),
    }
}
