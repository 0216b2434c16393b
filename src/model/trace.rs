//! What ties an object in a cluster to the repo that deploys it.

use super::{Action, Edit, Place, Remedy, Str, Subject};
use crate::text::digest::Digest;
use crate::text::paths;

/// Argo CD's kind.
pub const APPLICATION: &str = "Application";

pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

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
    /// Who has last set its size or its number. For an Application: its sources.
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
    /// Its Application has other settings in the cluster than in git, as after `argocd app set`. No sync undoes that.
    OverriddenApplication,
}

/// What a deployer takes its manifests from. It tells the deployer from its namesakes in other clusters.
#[derive(Clone, Debug, Default)]
pub struct DeployerSource {
    /// Once a run compares it, it has no login in it.
    pub url: Option<String>,
    pub path: Option<String>,
    pub chart: Option<String>,
    pub value_files: Vec<String>,
    /// For an Application: its revision, values and patches. Those may be secret, so only their digest is kept.
    pub settings: Option<Digest>,
}

/// One source of a deployer in a cluster.
#[derive(Clone, Debug, Default)]
pub struct LiveSource {
    pub spec: DeployerSource,
    /// The Flux object that has the address.
    pub reference: Option<Subject>,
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
    pub source: DeployerSource,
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

impl DeployerSource {
    /// Whether this one in git may be that one in a cluster. What either leaves out, or git leaves to a variable, tells
    /// nothing.
    pub fn may_be(&self, live: &Self) -> bool {
        let is_open = |declared: &String| declared.contains("${") || declared.contains("{{");
        let tidy = |path: &String| paths::clean(path.trim_start_matches('/'));
        let agree = |declared: &Option<String>, live: &Option<String>| match (declared, live) {
            (Some(declared), Some(live)) => is_open(declared) || tidy(declared) == tidy(live),
            _ => true,
        };
        // A file that was added or removed is a change. One in place of another is another environment's.
        let is_within =
            |some: &[String], all: &[String]| some.iter().all(|file| all.contains(file));
        let files_agree = self.value_files.iter().any(is_open)
            || is_within(&self.value_files, &live.value_files)
            || is_within(&live.value_files, &self.value_files);
        agree(&self.url, &live.url)
            && agree(&self.path, &live.path)
            && agree(&self.chart, &live.chart)
            && files_agree
    }
}

impl DeclaredDeployer {
    /// Whether its objects would show this deployer.
    pub fn is_named(&self, live: &Subject) -> bool {
        self.release
            .iter()
            .chain([&self.subject])
            .any(|own| own.may_be(live))
    }

    pub fn new(subject: Subject) -> Self {
        Self {
            subject,
            release: None,
            source: DeployerSource::default(),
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
