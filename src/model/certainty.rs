//! How sure pdbops is that what it has read is what a cluster runs.

use std::sync::Arc;

use serde::Serialize;

use super::{DeclaredDeployer, Place, RootName};

/// Why something that was read may differ from what is deployed.
#[derive(Clone, Debug)]
pub struct Doubt {
    pub cause: DoubtCause,
    /// A clause that can follow "since": "Kustomization flux-system/apps is suspended".
    pub reason: String,
    pub place: Place,
}

/// Of several doubts about one object, the earliest in this list counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DoubtCause {
    /// A fetch or a program failed, and may work in the next run.
    Failure,
    /// Another revision is deployed than the one that was read, and its files differ.
    Revision,
    /// The files that were read are only assumed to be the ones that the deployer gets.
    AssumedSource,
    /// A deployer has a field whose effect pdbops does not know.
    UnknownField,
    /// The cluster keeps what it has, whatever git says.
    Suspended,
    /// A template or a variable takes a value that is not in the repo.
    UnknownValue,
    /// A component or a plugin was left out, and could have changed any object.
    PatchNotRead,
    /// A chart asks the cluster, which a render cannot answer.
    AsksCluster,
    /// There are more objects than were read, and those may be autoscalers or more pods.
    PartNotRead,
    /// Something else than git sets a number. It is last, since an autoscaler in sight lifts it.
    IgnoredField,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "state", content = "reason", rename_all = "camelCase")]
pub enum Certainty {
    /// It was rendered in full, at the revision that is deployed, from inputs that are all known, and
    /// pdbops understands every field of each deployer above it.
    Certain,
    /// It was rendered, but one of those conditions fails.
    Likely(Box<str>),
    /// Its sizes, or all of it, cannot be seen.
    Unknown(Box<str>),
}

/// One node of what a repo deploys, for those who know nothing of the graph.
#[derive(Clone, Debug)]
pub struct DeployedRoot {
    /// What generated files record it as; `None` for a plain file.
    pub name: Option<RootName>,
    /// Its file, directory or chart, if it has one that could be found.
    pub path: Option<String>,
    /// The file or directory that the search came upon, and that led to it.
    pub start: Option<String>,
    /// The deployer that asks for it, and where that is declared.
    pub deployer: Option<(Arc<DeclaredDeployer>, Place)>,
    pub certainty: Certainty,
    pub doubts: Vec<Arc<Doubt>>,
    /// Whether its deployer is told to leave a workload running that is gone from git.
    pub keeps_removed: bool,
    pub resolved: Vec<Resolved>,
}

/// The version that a range stood for in this run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Resolved {
    /// The address of the chart or the repository.
    pub source: String,
    pub range: String,
    pub version: String,
}

impl Doubt {
    pub fn new(cause: DoubtCause, reason: impl Into<String>, place: &Place) -> Arc<Self> {
        Arc::new(Self {
            cause,
            reason: reason.into(),
            place: place.clone(),
        })
    }

    /// The one that counts.
    pub fn gravest<'d>(all: impl IntoIterator<Item = &'d Arc<Self>>) -> Option<&'d Arc<Self>> {
        all.into_iter().min_by_key(|doubt| doubt.cause)
    }
}

impl DoubtCause {
    pub fn is_passing(self) -> bool {
        self == Self::Failure
    }

    /// Whether an object that was read may be deployed in another form altogether, or not at all. Then a
    /// budget replaces no other, and the doubt passes from a deployer to all that it deploys.
    pub fn concerns_whole_objects(self) -> bool {
        !matches!(self, Self::IgnoredField | Self::PartNotRead)
    }

    /// Whether the root could deploy a workload that another root has lost. One that is suspended takes
    /// on nothing new. A part that was not read has a gap, which says the same.
    pub fn may_hide_workloads(self) -> bool {
        matches!(
            self,
            Self::Revision | Self::AssumedSource | Self::UnknownField
        )
    }

    /// Whether it is only about what a render gives, so that a cluster which has the same objects lifts it. The others
    /// are also about whether an edit would get there.
    pub fn is_about_the_render(self) -> bool {
        !matches!(
            self,
            Self::Failure | Self::Revision | Self::AssumedSource | Self::Suspended
        )
    }

    /// Whether the cluster may still run an earlier version of what was read.
    pub fn means_lag(self) -> bool {
        matches!(self, Self::Revision | Self::Suspended)
    }
}

impl Certainty {
    pub fn of(doubt: Option<&Arc<Doubt>>) -> Self {
        doubt.map_or(Self::Certain, |doubt| {
            Self::Likely(doubt.reason.as_str().into())
        })
    }
}
