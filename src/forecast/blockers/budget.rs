//! Words for a budget that has no eviction to give.

use super::{Explainer, placement, provider};
use crate::engine::rules::remedy;
use crate::forecast::cluster::{BudgetId, NodeId, PodId, Pool, Replacement, WorkloadId};
use crate::forecast::diagnosis::Shortfall;
use crate::forecast::eviction::{BudgetStatus, Failure};
use crate::forecast::pod_edit;
use crate::forecast::solution::settings;
use crate::model::{Budget, Remedy, Subject};
use crate::text::words;

impl Explainer<'_> {
    pub(super) fn reason(
        &self,
        id: BudgetId,
        status: BudgetStatus,
        shortfall: &Shortfall,
    ) -> String {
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
                    placement::reason(self.cluster, unscheduled),
                    standing(budget, status)
                )
            }
            (Shortfall::Refused(pod, refusal), _) => {
                format!(
                    "{} {}",
                    placement::refused(self.cluster, *pod, refusal).0,
                    standing(budget, status)
                )
            }
            (_, Some(hold)) if hold.lifts_for_a_drain() => format!(
                "Budget {name} allows no eviction until a drain has begun, and this provider begins none until it does."
            ),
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
            (
                Shortfall::Unready {
                    pods,
                    has_worse_revision: true,
                },
                _,
            ) => format!(
                "{}'s pods come back at its new revision, whose pods are not Ready. {}",
                self.cluster.workload(pods[0]).subject.name,
                standing(budget, status)
            ),
            (Shortfall::Unready { pods, .. }, _) => {
                let names = words::list(pods.iter().map(|it| &self.cluster.pods[*it].name));
                let verb = if pods.len() == 1 { "is" } else { "are" };
                format!("{names} {verb} not Ready. {}", standing(budget, status))
            }
        }
    }

    /// The budget's own, unless it is only short of pods that cannot be made or placed.
    pub(super) fn remedy(
        &self,
        pool: &Pool,
        stuck: &Subject,
        id: BudgetId,
        shortfall: &Shortfall,
    ) -> Remedy {
        let budget = self.budget(id);
        let own = self.own_remedy(id);
        let hold = budget.hold.as_ref();
        Remedy::manual(match (shortfall, own) {
            (_, Some(own)) if hold.is_some_and(|hold| hold.trouble.is_some()) => return own.clone(),
            _ if budget.lifts_for_a_drain() => provider::to_begin_a_drain(pool),
            // Where its pods run is the controller's choice too, and often follows their data.
            (Shortfall::Unscheduled(_), _) if let Some(hold) = hold => format!(
                "keep its node, or have {} move its pods to another before the drain",
                hold.controller
            ),
            (Shortfall::Unscheduled(unscheduled), _) => self.to_place(stuck, unscheduled),
            (Shortfall::Refused(pod, refusal), _) => placement::refused(self.cluster, *pod, refusal).1,
            (Shortfall::Unready { pods, has_worse_revision: true }, _) => {
                let meanwhile = pod_edit::stop_rollout(self.cluster, pods[0]).map(|it| format!(", or {}", it.help()));
                format!("mend its template or roll it back{}", meanwhile.unwrap_or_default())
            }
            (Shortfall::Unready { pods, .. }, _) if self.cluster.is_mended_by_deletion(pods[0]) => {
                pod_edit::deletion_help(&self.cluster.pods[pods[0]].name)
            }
            (Shortfall::Unready { pods, .. }, _) if let Some(name) = self.stuck_rollout(pods[0]) => {
                format!("finish the rollout of {name}, or undo it")
            }
            (Shortfall::ShortOfPods { workload, .. }, _) => format!(
                "look in the events of {} for why its pods are not made, such as a quota",
                self.cluster.workloads[*workload].subject.name
            ),
            (_, Some(own)) => return own.clone(),
            (Shortfall::Unready { pods, .. }, None) => {
                format!("make {} Ready", if pods.len() == 1 { "it" } else { "them" })
            }
            // What follows shows only during the upgrade, or in what the engine does not read.
            _ if let Some(remedy) = remedy::for_operator(budget) => return remedy,
            (Shortfall::Failed(_), None) => {
                "narrow its selector, or use a whole-number `minAvailable`, which needs no size from the pods' owner".to_owned()
            }
            (Shortfall::TooFewPods { lost, .. }, None) => {
                let mut workloads = self.cluster.workloads.iter().filter(|it| it.subject == *stuck);
                match lost.map(|it| &self.cluster.workloads[it]).or_else(|| workloads.next()) {
                    Some(lost) if lost.replacement == Replacement::Never => format!(
                        "give {} a controller that replaces it, or leave it out of budget {}",
                        lost.subject.name, budget.meta.name
                    ),
                    _ => format!("run more pods under budget {}, or have it keep fewer", budget.meta.name),
                }
            }
        })
    }

    pub(super) fn kept_by_cordons(
        &self,
        pool: &Pool,
        id: BudgetId,
        nodes: &[NodeId],
    ) -> (String, Remedy) {
        let budget = self.budget(id);
        let (controller, until) = budget
            .hold
            .as_ref()
            .map_or(("", ""), |it| (&it.controller, &it.until));
        let names = words::list(nodes.iter().map(|it| self.cluster.node_name(*it)));
        let verb = if nodes.len() == 1 { "is" } else { "are" };
        let reason = format!(
            "Budget {} holds a drain until {until}. That rests on {names}, which {verb} cordoned too by then.",
            budget.meta.name
        );
        let cordoned_today = nodes
            .iter()
            .find(|it| self.cluster.nodes[**it].spec.is_cordoned);
        let opening = match cordoned_today {
            Some(node) => Some(format!("uncordon {}", self.cluster.node_name(*node))),
            None => settings::fewer_cordons(pool)
                .next()
                .map(|it| it.help(pool.settings())),
        };
        let opening = opening.map(|it| it + ", or ").unwrap_or_default();
        let help = format!("{opening}first have {controller} put a copy on a node that stays open");
        (reason, Remedy::manual(help))
    }

    /// The name of the pod's Deployment, if none of the pod's ReplicaSet is Ready while some of another is.
    fn stuck_rollout(&self, pod: PodId) -> Option<&str> {
        let (cluster, workload) = (self.cluster, self.cluster.workload(pod));
        let ready = workload
            .pods
            .iter()
            .filter(|it| cluster.pods[**it].is_ready_today());
        let mut sets = ready.map(|it| &cluster.template(*it).controller).peekable();
        let is_stuck =
            sets.peek().is_some() && sets.all(|set| *set != cluster.template(pod).controller);
        is_stuck.then_some(&workload.subject.name)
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
