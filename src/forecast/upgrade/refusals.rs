//! Why a provider does not even begin: on a pool, or on one node.

use super::autoscaler::{Autoscaler, with_node};
use super::drain::listed;
use super::outcome::{Drain, Stuck};
use crate::forecast::cluster::{NodeId, PodId, Pool};
use crate::forecast::diagnosis::Diagnosis;
use crate::forecast::providers::Provider;
use crate::forecast::state::{Presence, State};
use crate::forecast::{eviction, scheduler};
use crate::model::Subject;

/// What keeps a provider from starting on a node.
#[derive(Clone, Copy)]
pub enum Hindrance {
    NodeIsHeld(&'static str),
    PodIsHeld(PodId, &'static str),
    Budget(PodId),
    NowhereToGo(PodId),
}

impl Hindrance {
    pub fn pod(self) -> Option<PodId> {
        match self {
            Self::NodeIsHeld(_) => None,
            Self::PodIsHeld(pod, _) | Self::Budget(pod) | Self::NowhereToGo(pod) => Some(pod),
        }
    }
}

/// Notes what keeps the pool's upgrade from starting, on its first drain.
pub fn note_for_pool(pool: &Pool, state: &State, drain: &mut Drain) {
    if let Some(configured) = &pool.configured
        && let Some(halt) = &configured.halt
    {
        let stuck = Stuck {
            pods: Vec::new(),
            diagnosis: Diagnosis::Halted(halt.clone()),
        };
        drain.stuck.insert(configured.object.clone(), stuck);
    }
    for (id, budget) in state.cluster.budgets.iter_enumerated() {
        if !budget.spec.is_other_kind() && (pool.provider.refuses)(&budget.spec) {
            let workload = state
                .pods_under(id)
                .next()
                .map(|pod| state.cluster.pods[pod].workload);
            let subject = workload.map_or((&budget.spec.meta).into(), |it| {
                state.cluster.workloads[it].subject.clone()
            });
            drain.stuck.insert(
                subject,
                Stuck {
                    pods: Vec::new(),
                    diagnosis: Diagnosis::NotAccepted(id),
                },
            );
        }
    }
}

/// The checks of a provider that passes over nodes. With a limit on its drains, it minds no budget and no pod's annotation.
pub struct Checks<'a> {
    pub provider: &'a Provider,
    pub has_limit: bool,
    pub autoscaler: &'a Autoscaler,
}

impl Checks<'_> {
    pub fn pass(&self, node: NodeId, state: &mut State) -> bool {
        !self.provider.passes_over
            || (self.holds(node, state).is_empty() && self.without_room(node, state).is_empty())
    }

    pub fn all(&self, node: NodeId, state: &mut State) -> Vec<Hindrance> {
        [self.holds(node, state), self.without_room(node, state)].concat()
    }

    fn holds(&self, node: NodeId, state: &State) -> Vec<Hindrance> {
        let provider = self.provider;
        let mut all = Vec::from_iter(
            provider
                .obeyed(state.cluster.nodes[node].spec.hold)
                .map(Hindrance::NodeIsHeld),
        );
        if self.has_limit {
            return all;
        }
        for &pod in &state.nodes[node].pods {
            all.extend(
                provider
                    .obeyed(state.group(pod).template.hold)
                    .map(|key| Hindrance::PodIsHeld(pod, key)),
            );
        }
        // It does not cordon a node first, so no controller lifts its budget.
        let blocked = listed(state, node, provider)
            .filter(|pod| !eviction::admits(state, *pod) || state.group(*pod).lifted.is_some());
        all.extend(blocked.map(Hindrance::Budget));
        all
    }

    fn without_room(&self, node: NodeId, state: &mut State) -> Vec<Hindrance> {
        let offers = Vec::from_iter(self.autoscaler.offers(state).map(|(_, node)| node));
        let mut pods = Vec::from_iter(listed(state, node, self.provider));
        pods.retain(|pod| {
            state.cluster.workload(*pod).can_be_down()
                && !has_somewhere_to_go(*pod, node, &offers, state)
        });
        pods.into_iter().map(Hindrance::NowhereToGo).collect()
    }
}

/// As if its node were gone. One of the `offers` could be added for it.
fn has_somewhere_to_go(pod: PodId, node: NodeId, offers: &[NodeId], state: &mut State) -> bool {
    state.on_trial(|state| {
        let presence = state.nodes[node].presence;
        state.set_presence(node, Presence::Absent);
        state.remove(pod);
        let fits = scheduler::fitting(state, pod).next().is_some()
            || offers
                .iter()
                .any(|offer| with_node(state, *offer, |state| scheduler::fits(state, pod, *offer)));
        state.place(pod, node);
        state.set_presence(node, presence);
        fits
    })
}

/// The node has just been cordoned after all.
pub fn note_for_node(hindrances: &[Hindrance], state: &State, drain: &mut Drain) {
    for &hindrance in hindrances {
        match hindrance {
            Hindrance::NodeIsHeld(key) => {
                let stuck = Stuck {
                    pods: Vec::new(),
                    diagnosis: Diagnosis::NotToBeDisrupted(key),
                };
                drain.stuck.insert(
                    Subject::new("Node", None, state.cluster.node_name(drain.node)),
                    stuck,
                );
            }
            Hindrance::PodIsHeld(pod, key) => {
                drain.add_stuck(pod, state, || Diagnosis::NotToBeDisrupted(key))
            }
            Hindrance::Budget(pod) => drain.add_stuck(pod, state, || Diagnosis::of(state, pod)),
            Hindrance::NowhereToGo(pod) => {
                drain.add_stuck(pod, state, || Diagnosis::of_migration(state, pod))
            }
        }
    }
}
