//! Each node's result, with a reason and a remedy in words for every stuck workload.

mod placement;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::choices::Choices;
use super::cluster::{BudgetId, Cluster, Replacement, Size, WorkloadId};
use super::diagnosis::{Diagnosis, Shortfall};
use super::eviction::{BudgetStatus, Failure};
use super::result::{Blocker, Cause, NodeForecast};
use super::upgrade::{self, Outcome, Stuck};
use crate::model::{Amount, Budget, Limit, Subject};
use crate::text::words;

/// A reason and a remedy, each one or two whole sentences.
type Words = (String, String);

pub fn by_node(cluster: &Cluster, outcome: &Outcome, surge: u32) -> Vec<NodeForecast> {
    let explainer = Explainer {
        cured_by_surge: cured_by_surge(cluster, outcome, surge),
        cluster,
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
            Diagnosis::SeveralBudgets(_) => (
                format!(
                    "Budgets {} select the same pods, and the Eviction API refuses a pod that has more than one.",
                    words::list(&budgets)
                ),
                "Keep one of them, or narrow their selectors.".to_owned(),
            ),
            Diagnosis::OneBudget(budget, status, shortfall) => {
                self.words(workload, *budget, *status, shortfall)
            }
        };
        Some(Blocker {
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

    fn words(
        &self,
        workload: WorkloadId,
        id: BudgetId,
        status: BudgetStatus,
        shortfall: &Shortfall,
    ) -> Words {
        let budget = self.budget(id);
        match shortfall {
            Shortfall::Failed(failure) => self.failed(budget, *failure),
            Shortfall::TooFewPods { pods, lost } => (
                self.too_few(budget, status, *pods, *lost),
                self.more_pods(workload, id, *pods),
            ),
            Shortfall::ShortOfPods {
                workload,
                wanted,
                has,
            } => {
                let Subject { kind, name, .. } = &self.cluster.workloads[*workload].subject;
                (
                    format!(
                        "{kind} {name} wants {wanted} pods, and has {has}. {}",
                        standing(budget, status)
                    ),
                    format!(
                        "Look in the events of {name} for why its pods are not made, such as a quota."
                    ),
                )
            }
            Shortfall::Unscheduled(unscheduled) => {
                let (reason, mut remedies) = placement::words(self.cluster, unscheduled);
                if self.cluster.pods[unscheduled.pod].workload != workload {
                    remedies[0].insert_str(
                        0,
                        &format!(
                            "for {}, ",
                            self.cluster.workload(unscheduled.pod).subject.name
                        ),
                    );
                }
                if self.cured_by_surge.contains(&workload) {
                    remedies.insert(0, "use one more surge node".to_owned());
                }
                (
                    format!("{reason} {}", standing(budget, status)),
                    sentence(&remedies.join(", or ")),
                )
            }
            Shortfall::Unready {
                pods,
                is_stuck_pod_ready,
            } => {
                let names = words::list(pods.iter().map(|it| &self.cluster.pods[*it].name));
                let verb = if pods.len() == 1 { "is" } else { "are" };
                let or_else = if *is_stuck_pod_ready || budget.operator.is_some() {
                    String::new()
                } else {
                    format!(
                        ", or add `unhealthyPodEvictionPolicy: AlwaysAllow` to budget {}",
                        budget.meta.name
                    )
                };
                (
                    format!("{names} {verb} not Ready. {}", standing(budget, status)),
                    format!(
                        "Make {} Ready{or_else}.",
                        if pods.len() == 1 { "it" } else { "them" }
                    ),
                )
            }
        }
    }

    fn failed(&self, budget: &Budget, failure: Failure) -> Words {
        let name = &budget.meta.name;
        let Failure::Workload(id) = failure else {
            let cause = budget.sync_failure.as_deref().unwrap_or_default();
            return (
                format!(
                    "Budget {name} is in SyncFailed, and allows no eviction: {}.",
                    cause.trim_end_matches('.')
                ),
                "Use a whole-number `minAvailable`, which needs no size from the pods' owner."
                    .to_owned(),
            );
        };
        let subject = &self.cluster.workloads[id].subject;
        let owner = format!("{} {}", subject.kind, subject.name);
        (
            format!(
                "Budget {name} selects a pod of {owner}, which has no size to give, so it is in SyncFailed and allows no eviction."
            ),
            format!(
                "Narrow its selector to leave out {owner}, or use a whole-number `minAvailable`."
            ),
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

    fn more_pods(&self, workload: WorkloadId, id: BudgetId, pods: u64) -> String {
        let (budget, workload) = (self.budget(id), &self.cluster.workloads[workload]);
        let name = &budget.meta.name;
        if let Some(operator) = budget.operator.as_ref().filter(|it| !it.help.is_empty()) {
            return format!("In {}, {}.", operator.resource, operator.help);
        }
        if workload.subject.kind == "Job" {
            return format!("Wait for the Job to end, or remove budget {name}.");
        }
        if workload.replacement == Replacement::Never {
            return format!("Give the pods a controller, or remove budget {name}.");
        }

        let is_sized = self
            .cluster
            .pods_under(id)
            .all(|it| matches!(self.cluster.workload(it).size, Size::Replicas(_)));
        let may_lose_one = matches!(budget.limit, Some(limit @ Limit::MaxUnavailable(_)) if !limit.blocks_at_any_size());
        let change = match pods {
            _ if is_sized && !may_lose_one => {
                format!("Use `{}` in budget {name}", Limit::ONE_AT_A_TIME)
            }
            0 | 1 => format!("Remove budget {name}"),
            _ => format!(
                "Use `{}` in budget {name}",
                Limit::MinAvailable(Amount::Count(pods as u32 - 1))
            ),
        };
        match budget.limit.and_then(Limit::min_count).filter(|_| is_sized) {
            Some(count) => format!("{change}, or run at least {} replicas.", count + 1),
            None => change + ".",
        }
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

fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain(['.']).collect()
}
