//! A root, and where its objects go. A deployer turns its object into these.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::ignored::IgnoreRule;
use super::release::{Release, Values};
use super::root::Root;
use crate::model::{DeclaredDeployer, Doubt, Gap, Place, Pruned, Resolved};
use crate::source::repo::files::SourceSpec;
use crate::text::digest::Digest;
use crate::text::secrets::Secrets;

#[derive(Clone, Default)]
pub struct Target {
    /// `None` if there is nothing to read, or if `gaps` says why it cannot be.
    pub root: Option<Root>,
    /// The name or URL of a cluster; `None` for the one that the deployer itself is in.
    pub cluster: Option<String>,
    pub namespace: Option<TargetNamespace>,
    /// How the deployer's files may differ from those in the checkout. `None` if they cannot.
    pub source: Option<Arc<SourceSpec>>,
    /// The files that it takes from another source than that, as an Application does with `$ref`.
    pub borrowed: Vec<String>,
    /// The tag that its repository's range of versions stood for.
    pub resolved: Option<Resolved>,
    /// What is in doubt before anything has been read.
    pub doubts: Vec<Arc<Doubt>>,
    /// The fields that its deployer leaves as they are in the cluster.
    pub ignored: Vec<IgnoreRule>,
    pub pruned: Pruned,
    /// The Flux or Argo CD object, or the release in a helmfile, that asks for it.
    pub asked_at: Option<Place>,
    /// That one, as the objects will name it in a cluster.
    pub deployer: Option<Arc<DeclaredDeployer>>,
    /// What is deployed that cannot be made into a root.
    pub gaps: Vec<Gap>,
    /// A digest of all that its deployer is given, if it has gaps and no root. Nothing can show what
    /// such a target deploys, so an edit must leave this as it is.
    pub hidden_inputs: Option<Digest>,
    /// The values of a release whose chart cannot be found.
    pub unrendered_values: Vec<Values>,
    /// Values that the root takes and that cannot be read. It is rendered without those.
    pub unknown_values: Option<Box<Gap>>,
    /// Its root as it would be if the variables that are not known had other values.
    pub alternatives: Vec<Root>,
    /// Whether Flux fills in variables, none of which is in the repo.
    pub has_unread_variables: bool,
    /// The secrets that its deployer is given.
    pub secrets: Secrets,
    /// Paths that the deployer leads to and that its root does not account for, such as an excluded
    /// directory. They belong to its environment all the same.
    pub reached: Vec<String>,
    /// Paths that are deployed in a way that cannot be followed, such as through a plugin.
    pub unbuilt: Vec<String>,
    pub leniency: Leniency,
    /// Tells apart the clusters that get the same target, since they may serve different APIs.
    pub destination: Option<Digest>,
    /// Whether its deployer takes up a change to its chart's files only along with a new version of the chart.
    pub awaits_version: bool,
    /// Whether its deployer reads no subdirectory, unless a kustomization lists what is in those.
    pub reads_only_top: bool,
    /// Set if the root is one file or kustomization of a directory that is deployed whole.
    pub part_of: Option<Applier>,
}

#[derive(Clone, Hash)]
pub enum TargetNamespace {
    /// For the objects that name none, as Argo CD's `destination.namespace` is.
    Default(String),
    /// For every object, whichever it names, as Flux's `targetNamespace` is.
    Forced(String),
}

/// What applies the files of a directory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Applier {
    /// It leaves out objects that are marked as local config.
    Flux,
    Other,
}

/// Which failures make a source not visible, where they would otherwise fail the run. It holds for
/// all that the source deploys in turn. A program that is not installed always fails the run.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Leniency {
    #[default]
    None,
    /// A chart that fails, because it may be given other values than those that were guessed.
    Charts,
    /// Any failure, because the source is in another repository.
    All,
}

impl Target {
    pub fn of_root(root: impl Into<Root>) -> Self {
        Self {
            root: Some(root.into()),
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

    pub fn with_secrets(mut self, secrets: &Secrets) -> Self {
        if !secrets.is_empty() {
            self.secrets.add(secrets);
            for root in self.root.iter_mut().chain(&mut self.alternatives) {
                root.take_secrets(&self.secrets);
            }
        }
        self
    }

    pub fn doubted(mut self, doubts: impl IntoIterator<Item = Arc<Doubt>>) -> Self {
        self.doubts.extend(doubts);
        self
    }

    /// The APIs that its charts are told of, besides those of the run.
    pub fn served(&self) -> &[String] {
        match &self.root {
            Some(Root::Release(release)) => &release.served,
            Some(Root::Kustomization { build, .. }) => &build.served,
            _ => &[],
        }
    }

    pub fn serving(mut self, apis: &[String]) -> Self {
        for root in self.root.iter_mut().chain(&mut self.alternatives) {
            match root {
                Root::Release(release) => release.served = apis.to_vec(),
                Root::Kustomization { build, .. } => build.served = apis.to_vec(),
                Root::File(_) | Root::Directory(_) | Root::Inline { .. } => {}
            }
        }
        self
    }

    pub fn release(&self) -> Option<&Release> {
        match &self.root {
            Some(Root::Release(release)) => Some(release),
            _ => None,
        }
    }
}

impl From<Box<Gap>> for Target {
    fn from(gap: Box<Gap>) -> Self {
        Self::of_gap(*gap)
    }
}

/// All that decides what is deployed, and nothing that only says where that is written.
impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            root,
            cluster,
            namespace,
            source,
            gaps,
            hidden_inputs,
            unrendered_values: _,
            unknown_values,
            alternatives,
            part_of,
            asked_at: _,
            deployer: _,
            has_unread_variables: _,
            secrets: _,
            borrowed: _,
            resolved: _,
            doubts: _,
            ignored: _,
            pruned: _,
            reached: _,
            unbuilt: _,
            leniency: _,
            destination: _,
            awaits_version: _,
            reads_only_top: _,
        } = self;
        (
            root,
            cluster,
            namespace,
            source.as_ref().map(|source| &source.revision),
            hidden_inputs,
            alternatives,
            part_of,
        )
            .hash(state);
        for gap in gaps.iter().chain(unknown_values.as_deref()) {
            gap.cause.hash(state);
        }
    }
}
