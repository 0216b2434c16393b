//! Turns each Flux or Argo CD object, and each helmfile, into the [`Target`]s that it deploys.
//!
//! A deployer is a function from an object to targets. It may look at files and fill in its own
//! templates, but it renders no root. To add one, write a file that submits a [`Deployer`], as
//! `flux/resource_set.rs` does, and declare that file here.

mod argo;
mod flux;
pub mod helmfile;
mod others;

// What the deployers share.
mod context;
mod fields;
mod gaps;
mod repositories;
mod resolve;
mod written;

use std::sync::{Arc, LazyLock};

use crate::decode::DeployerKind;
use crate::model::names::group_of;
use crate::model::{Doubt, Gap, GitOpsObject};
use crate::source::repo::graph::Target;
pub use context::Context;
use fields::KnownFields;
pub use flux::kustomization::deploys_own_directory;
pub use flux::source_references;
pub use gaps::cannot_render;
pub use repositories::Repositories;
pub use written::{Written, WrittenCache};

/// How one kind of object is followed. [`Deployer::new`] has what suits most kinds.
pub struct Deployer {
    pub kind: DeployerKind,
    /// What the object deploys. A failure is a target with a gap.
    pub targets: fn(&GitOpsObject, Context) -> Vec<Target>,
    /// The fields of its `spec` that `targets` applies, or that change nothing about workloads and
    /// budgets. With any other, what it deploys is only likely.
    pub known_fields: KnownFields,
    /// Whether it can deploy a directory. A directory of such objects may be a cluster's entry.
    pub deploys_directories: bool,
    /// When it should be followed, given the ConfigMaps, Secrets and sources found so far.
    pub turn: fn(&GitOpsObject, &[GitOpsObject]) -> Turn,
    /// Those among them that it takes values or variables from. An edit may change these, and no other
    /// ConfigMap. If one is a Secret, what the deployer renders is not cached on disk.
    pub inputs: for<'a> fn(&GitOpsObject, &'a [GitOpsObject]) -> Vec<&'a GitOpsObject>,
    /// Whether it deploys a chart from a repository. The answer must not depend on `--remote`, or that
    /// flag would change the environments.
    pub names_remote_chart: fn(&GitOpsObject) -> bool,
    /// The namespace that all it deploys goes to, if that can be told without following it.
    pub namespace: fn(&GitOpsObject) -> Option<&str>,
}

inventory::collect!(Deployer);

/// An object that refers to others waits for as long as another deployer may still bring those.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    Now,
    /// Secrets are often not in the repo at all, so one that only lacks those need not wait longest.
    LacksSecret,
    LacksConfigMapOrSource,
    /// It brings nothing that others wait for, so it goes when all else is known.
    Last,
}

impl Deployer {
    pub const fn new(
        group: &'static str,
        kind: &'static str,
        targets: fn(&GitOpsObject, Context) -> Vec<Target>,
    ) -> Self {
        Self {
            kind: DeployerKind { group, kind },
            targets,
            known_fields: "",
            deploys_directories: true,
            turn: |_, _| Turn::Now,
            inputs: |_, _| Vec::new(),
            names_remote_chart: |_| false,
            namespace: |_| None,
        }
    }

    /// The doubts that pass from one of its objects to all that this deploys.
    pub fn doubts(&self, object: &GitOpsObject) -> Vec<Arc<Doubt>> {
        doubts_of(object, self.known_fields)
    }

    /// `None` for an object that others only refer to, such as a ConfigMap or a GitRepository.
    pub fn of(object: &GitOpsObject) -> Option<&'static Self> {
        let (group, kind) = (group_of(&object.meta.api_version), &object.meta.kind);
        inventory::iter::<Self>()
            .find(|deployer| deployer.kind.kind == kind && deployer.kind.group == group)
    }
}

/// The doubts that pass from a deployer or a Flux source to all that is deployed through it.
fn doubts_of(object: &GitOpsObject, known: KnownFields) -> Vec<Arc<Doubt>> {
    let all = [
        object.meta.doubt.clone(),
        object.meta.doubt_from_annotations(),
        fields::suspension(object, object.body["suspend"] == true),
        fields::doubt(object, "", &object.body, known),
    ];
    all.into_iter().flatten().collect()
}

/// The kinds that the decoder must keep.
pub fn kinds() -> &'static [DeployerKind] {
    static KINDS: LazyLock<Vec<DeployerKind>> = LazyLock::new(|| {
        inventory::iter::<Deployer>()
            .map(|deployer| deployer.kind)
            .collect()
    });
    &KINDS
}

pub fn is_deployer(object: &GitOpsObject) -> bool {
    Deployer::of(object).is_some()
}

pub fn deploys_directories(object: &GitOpsObject) -> bool {
    Deployer::of(object).is_some_and(|deployer| deployer.deploys_directories)
}

/// The same for a file that has not been rendered, and may be a template or a patch.
pub fn may_deploy_directories(text: &str) -> bool {
    inventory::iter::<Deployer>()
        .any(|deployer| deployer.deploys_directories && deployer.kind.may_be_in(text))
}

/// The gap that a deployer leaves when it comes from standard input, where it cannot be followed.
pub fn not_followed(object: &GitOpsObject) -> Option<Gap> {
    let namespace = (Deployer::of(object)?.namespace)(object);
    let problem = "is not followed from standard input";
    Some(gaps::not_visible(object, problem, "give the repo as a PATH").within(namespace))
}
