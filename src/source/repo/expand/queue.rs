//! Decides in which order Flux and Argo CD objects are followed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Effort;
use crate::model::GitOpsObject;
use crate::source::repo::deployers::{Deployer, Turn};
use crate::source::repo::graph::{Leniency, Node, NodeId, Referable};
use crate::text::digest::Digest;

pub struct Queued {
    pub deployer: &'static Deployer,
    pub object: GitOpsObject,
    /// The node that holds the object.
    pub holder: NodeId,
    pub inherited: Inherited,
    /// What makes two deployers the same, so that the second is not followed.
    pub identity: Digest,
}

/// What an object takes over from whatever deploys it.
#[derive(Clone)]
pub struct Inherited {
    pub cluster: Option<String>,
    pub leniency: Leniency,
    pub(super) effort: Effort,
}

#[derive(Default)]
pub struct Queue {
    waiting: Vec<Queued>,
    pub referable: Referable,
    /// For each deployer so far, the nodes that hold it again.
    pub repeats: HashMap<Digest, Vec<NodeId>>,
}

impl Queue {
    /// Adds the Flux and Argo CD objects of a node.
    pub fn add(&mut self, holder: NodeId, node: &Node, inherited: &Inherited) {
        for object in node.reading.gitops_objects() {
            let Some(deployer) = Deployer::of(object) else {
                self.referable.objects.push(object.clone());
                self.referable.holders.push(holder);
                continue;
            };
            let identity = Digest::of(&(&inherited.cluster, object.meta.key(), &object.body));
            match self.repeats.entry(identity) {
                Entry::Occupied(mut holders) => holders.get_mut().push(holder),
                Entry::Vacant(slot) => {
                    slot.insert(Vec::new());
                    self.waiting.push(Queued {
                        deployer,
                        object: object.clone(),
                        holder,
                        inherited: inherited.clone(),
                        identity,
                    });
                }
            }
        }
    }

    /// Takes the waiting deployers that match out of the queue. They are not added again.
    pub fn take(&mut self, is_wanted: impl Fn(&Queued, &[GitOpsObject]) -> bool) -> Vec<Queued> {
        let referable = &self.referable.objects;
        self.waiting
            .extract_if(.., |queued| is_wanted(queued, referable))
            .collect()
    }

    /// Removes the waiting deployers that match, as if they had never been added.
    pub fn forget(&mut self, is_unwanted: impl Fn(&GitOpsObject) -> bool) {
        for queued in self.take(|queued, _| is_unwanted(&queued.object)) {
            self.repeats.remove(&queued.identity);
        }
    }

    /// The deployers to follow next, in parallel: all those whose turn is the earliest.
    pub fn next_round(&mut self) -> Option<(Turn, Vec<Queued>)> {
        let turns = self
            .waiting
            .iter()
            .map(|queued| queued.turn(&self.referable.objects));
        let first = turns.min()?;
        Some((
            first,
            self.take(|queued, referable| queued.turn(referable) == first),
        ))
    }
}

impl Queued {
    /// The positions in `referable` of the objects that it takes values from.
    pub fn inputs(&self, referable: &[GitOpsObject]) -> Vec<usize> {
        let inputs = (self.deployer.inputs)(&self.object, referable).into_iter();
        inputs
            .filter_map(|input| referable.element_offset(input))
            .collect()
    }

    fn turn(&self, referable: &[GitOpsObject]) -> Turn {
        (self.deployer.turn)(&self.object, referable)
    }
}
