//! Decides in which order Flux and Argo CD objects are followed.

use std::collections::HashSet;
use std::mem;

use super::target::Leniency;
use super::{argo, deploys_directories, flux, is_deployer};
use crate::model::GitOpsObject;
use crate::source::repo::render::Keep;

pub struct Queued {
    pub object: GitOpsObject,
    pub inherited: Inherited,
}

/// What an object takes over from whatever deploys it.
#[derive(Clone, Default)]
pub struct Inherited {
    pub cluster: Option<String>,
    pub leniency: Leniency,
    pub keep: Keep,
}

/// What makes two deployers the same, so that the second is not followed.
#[derive(PartialEq, Eq, Hash)]
struct Fingerprint {
    cluster: Option<String>,
    title: String,
    spec: String,
}

#[derive(Default)]
pub struct Queue {
    /// The deployers that are yet to be followed.
    waiting: Vec<Queued>,
    /// The ConfigMaps, Secrets and Flux sources so far, which deployers may refer to.
    pub referable: Vec<GitOpsObject>,
    seen: HashSet<Fingerprint>,
}

impl Queue {
    pub fn add<'o>(
        &mut self,
        objects: impl Iterator<Item = &'o GitOpsObject>,
        inherited: &Inherited,
    ) {
        for object in objects.cloned() {
            if !is_deployer(&object) {
                self.referable.push(object);
            } else if self
                .seen
                .insert(Fingerprint::of(&object, &inherited.cluster))
            {
                self.waiting.push(Queued {
                    object,
                    inherited: inherited.clone(),
                });
            }
        }
    }

    /// Takes the waiting deployers that match out of the queue. They are not added again.
    pub fn take(&mut self, is_wanted: impl Fn(&GitOpsObject) -> bool) -> Vec<Queued> {
        self.waiting
            .extract_if(.., |queued| is_wanted(&queued.object))
            .collect()
    }

    /// Removes the waiting deployers that match, as if they had never been added.
    pub fn forget(&mut self, is_unwanted: impl Fn(&GitOpsObject) -> bool) {
        for Queued { object, inherited } in self.take(is_unwanted) {
            self.seen
                .remove(&Fingerprint::of(&object, &inherited.cluster));
        }
    }

    /// The deployers to follow next, in parallel. One that refers to other objects waits for as long
    /// as others may still bring those, and HelmReleases wait until last.
    pub fn next_round(&mut self) -> Vec<Queued> {
        let is_ready = |queued: &mut Queued| {
            let object = &queued.object;
            deploys_directories(object)
                && flux::has_its_inputs(object, &self.referable)
                && !argo::reads_clusters(object)
        };
        let ready: Vec<Queued> = self.waiting.extract_if(.., is_ready).collect();
        if !ready.is_empty() {
            return ready;
        }

        // Secrets are often not in the repo at all, so those that only lack one need not wait longest.
        let has_config_maps = |queued: &mut Queued| {
            deploys_directories(&queued.object)
                && flux::has_all_but_secrets(&queued.object, &self.referable)
        };
        let mut round: Vec<Queued> = self.waiting.extract_if(.., has_config_maps).collect();
        if round.is_empty() {
            round = self.take(deploys_directories);
        }
        if round.is_empty() {
            round = mem::take(&mut self.waiting);
        }
        round
    }
}

impl Fingerprint {
    fn of(object: &GitOpsObject, cluster: &Option<String>) -> Self {
        Self {
            cluster: cluster.clone(),
            title: object.meta.title(),
            spec: object.body.to_string(),
        }
    }
}
