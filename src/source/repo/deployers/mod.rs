//! Turns each Flux or Argo CD object into the roots that it deploys.
//!
//! A deployer is a function from an object to [`Target`]s. It may look at files and fill in its own
//! templates, but it reads no root. To add one, write that function in a file of its own and list it in
//! [`Deployer`].

mod argo;
mod context;
mod flux;
mod follow;
mod probes;
mod queue;
mod read;
mod repositories;
mod resolve;
mod scan;
mod target;

use crate::model::{Gap, GitOpsObject};
pub use argo::clusters::SECRET_TYPE;
use context::Context;
pub use follow::{Followed, Follower};
pub use read::read_target;
use target::not_visible;
pub use target::{Leniency, Target, TargetNamespace};

/// The kinds of object that deploy something.
#[derive(Clone, Copy, PartialEq)]
enum Deployer {
    FluxKustomization,
    HelmRelease,
    ResourceSet,
    Application,
    ApplicationSet,
}

impl Deployer {
    /// `None` for an object that others only refer to, such as a ConfigMap or a GitRepository.
    fn of(object: &GitOpsObject) -> Option<Self> {
        match object.meta.kind.as_str() {
            "Kustomization" => Some(Self::FluxKustomization),
            "HelmRelease" => Some(Self::HelmRelease),
            "ResourceSet" => Some(Self::ResourceSet),
            "Application" => Some(Self::Application),
            "ApplicationSet" => Some(Self::ApplicationSet),
            _ => None,
        }
    }
}

fn targets_of(object: &GitOpsObject, context: Context) -> Vec<Target> {
    match Deployer::of(object) {
        Some(Deployer::FluxKustomization) => {
            vec![flux::kustomization::target(object, context)]
        }
        Some(Deployer::HelmRelease) => vec![flux::helm_release::target(object, context)],
        Some(Deployer::ResourceSet) => vec![flux::resource_set::target(object, context)],
        Some(Deployer::Application) => argo::application::targets(object, context),
        Some(Deployer::ApplicationSet) => argo::application_set::targets(object, context),
        None => Vec::new(),
    }
}

pub fn is_deployer(object: &GitOpsObject) -> bool {
    Deployer::of(object).is_some()
}

/// Whether it is of a kind that can deploy a directory, as all but a HelmRelease can.
pub fn deploys_directories(object: &GitOpsObject) -> bool {
    Deployer::of(object).is_some_and(|deployer| deployer != Deployer::HelmRelease)
}

/// The gap that a deployer leaves when it comes from standard input, where it cannot be followed.
pub fn not_followed(object: &GitOpsObject) -> Option<Gap> {
    let namespace = match Deployer::of(object)? {
        Deployer::HelmRelease => flux::helm_release::namespace(object),
        _ => None,
    };
    let problem = "is not followed from standard input";
    Some(not_visible(object, problem, "give the repo as a PATH").within(namespace))
}
