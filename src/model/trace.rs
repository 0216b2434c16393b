//! What ties an object in a cluster to the repo that deploys it.

use super::{Action, Edit, Place, Remedy, Str, Subject};

/// The kind that stands for a release which `helm` or `helmfile` has installed.
pub const HELM_RELEASE: &str = "Helm release";

/// What a live object says about where it came from.
#[derive(Clone, Debug)]
pub struct Tracking {
    pub object: Subject,
    /// Those that its labels and annotations name. Argo CD leaves out an Application's namespace if that is its own.
    pub deployers: Vec<Subject>,
    /// Its `app.kubernetes.io/instance`. That is one of the ways in which Argo CD names an Application, but charts and
    /// people set it too.
    pub instance: Option<Str>,
    /// What its `ownerReferences` name.
    pub owner: Option<Subject>,
    /// Who has last set its size or its number.
    pub setter: Setter,
    /// For an Application or a Flux object: what it takes its manifests from.
    pub sources: Vec<LiveSource>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Setter {
    #[default]
    Unknown,
    /// It is as it was applied, so git has moved on if it has another.
    Deployer,
    /// "set by kubectl scale".
    Other(String),
}

/// One source of a deployer in a cluster.
#[derive(Clone, Debug, Default)]
pub struct LiveSource {
    pub url: Option<String>,
    /// The Flux object that has the address.
    pub reference: Option<Subject>,
    pub path: Option<String>,
    pub chart: Option<String>,
    /// The branch, tag or range that is asked for, and the commit or version that is deployed for it.
    pub revision: Option<(String, String)>,
}

/// A deployer as a repo declares it, for one of its targets.
#[derive(Clone, Debug)]
pub struct DeclaredDeployer {
    /// As the objects that it applies name it. For an ApplicationSet, that is one of its Applications.
    pub subject: Subject,
    /// The release that it installs, if Helm records one.
    pub release: Option<Subject>,
    /// The address of its source as it is compared, and the path in that as it is written.
    pub repository: Option<String>,
    pub path: Option<String>,
}

/// How a live object stands to the repo.
#[derive(Clone, Debug)]
pub struct Trace {
    pub state: TraceState,
    pub deployer: Option<Subject>,
    /// Where the repo has it. For one that is not visible, that is its deployer's place.
    pub place: Option<Place>,
    /// What differs, or why it was not found. It is empty if it is in sync.
    pub note: String,
    pub setter: Setter,
    /// What a sync would change. It deletes an object that git no longer has.
    pub pending: Vec<Edit>,
    /// For a workload: a budget that git has for it, and that the cluster lacks.
    pub awaited_budget: Option<Str>,
    /// For a budget: its remedy in the repo.
    pub remedy: Option<Box<Remedy>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceState {
    InSync,
    Differs,
    /// Its deployer is in the repo, but what that deploys could not be read.
    NotVisible,
    NotInRepo,
}

impl DeclaredDeployer {
    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            release: None,
            repository: None,
            path: None,
        }
    }
}

impl Trace {
    pub fn new(
        state: TraceState,
        deployer: Option<Subject>,
        place: Option<Place>,
        note: String,
    ) -> Self {
        Self {
            state,
            deployer,
            place,
            note,
            setter: Setter::Unknown,
            pending: Vec::new(),
            awaited_budget: None,
            remedy: None,
        }
    }

    /// Whether its deployer has left it in the cluster, though git no longer has it.
    pub fn is_left_behind(&self) -> bool {
        self.pending
            .iter()
            .any(|edit| edit.action == Action::Delete)
    }
}

impl TraceState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InSync => "in-sync",
            Self::Differs => "differs",
            Self::NotVisible => "not-visible",
            Self::NotInRepo => "not-in-repo",
        }
    }
}
