//! What a deployer returns: the roots that an object deploys, and where it deploys them.

use crate::model::{Gap, GapKind, GitOpsObject};
use crate::source::repo::root::Root;
use crate::system::secrets::redact;

#[derive(Default)]
pub struct Target {
    pub roots: Vec<Root>,
    /// The name or URL of a cluster; `None` for the one that the object itself is in.
    pub cluster: Option<String>,
    pub namespace: Option<TargetNamespace>,
    /// What the object deploys that cannot be made into a root.
    pub gaps: Vec<Gap>,
    /// Values that the roots take and that cannot be read. They are rendered without those.
    pub unknown_values: Option<Gap>,
    /// Its release as it would be under other environment variables.
    pub alternatives: Vec<Root>,
    pub notices: Vec<String>,
    /// Paths that the object leads to and that its roots do not account for, such as an excluded
    /// directory. They belong to its environment all the same.
    pub reached: Vec<String>,
    /// Paths that it deploys in a way that cannot be followed, such as through a plugin.
    pub unbuilt: Vec<String>,
    pub leniency: Leniency,
}

pub enum TargetNamespace {
    /// For the objects that name none, as Argo CD's `destination.namespace` is.
    Default(String),
    /// For every object, whichever it names, as Flux's `targetNamespace` is.
    Forced(String),
}

/// Which failures make a source not visible, where they would otherwise fail the run. It holds for
/// all that the source deploys in turn.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leniency {
    #[default]
    None,
    /// A chart that fails, because it may be given other values than those that were guessed.
    Charts,
    /// Any failure, because the source is in another repository.
    All,
}

impl Target {
    pub fn of_root(root: Root) -> Self {
        Self {
            roots: vec![root],
            ..Self::default()
        }
    }

    pub fn of_gap(gap: Gap) -> Self {
        Self {
            gaps: vec![gap],
            ..Self::default()
        }
    }

    pub fn lenient(mut self, leniency: Leniency) -> Self {
        self.leniency = self.leniency.max(leniency);
        self
    }
}

impl From<Box<Gap>> for Target {
    fn from(gap: Box<Gap>) -> Self {
        Self::of_gap(*gap)
    }
}

/// A gap at a Flux or Argo CD object. `problem` completes a sentence that starts with its name.
pub fn not_visible(object: &GitOpsObject, problem: &str, help: &str) -> Gap {
    let message = redact(&format!("{} {problem}", object.meta.title()));
    Gap::not_visible(message, help, object.meta.place.clone())
}

/// The same, for what pdbops cannot render from the repo.
pub fn cannot_render(object: &GitOpsObject, problem: &str) -> Gap {
    let help =
        "render it yourself and pipe the manifests to `pdbops COMMAND -`, or use `--cluster`";
    not_visible(object, problem, help)
}

/// The same, for a failure of one of the object's own templates.
pub fn template_failed(object: &GitOpsObject, failure: &Gap) -> Box<Gap> {
    Box::new(match failure.kind {
        GapKind::MissingProgram(_) => failure.clone(),
        _ => cannot_render(object, &failure.message),
    })
}
