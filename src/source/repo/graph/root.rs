//! A root is one thing that pdbops reads as a unit. Making one reads and runs nothing.

use std::hash::{Hash, Hasher};

use serde_json::{Map, Value};

use super::release::Release;
use super::variables::Variables;
use crate::model::Place;
use crate::source::repo::scan::{Directory, Input};
use crate::text::secrets::Secrets;

#[derive(Clone)]
pub enum Root {
    File(String),
    /// Each file and kustomization in it becomes a root of its own.
    Directory(Directory),
    Kustomization {
        build: Build,
        /// They are substituted in the build's output.
        variables: Option<Variables>,
    },
    Release(Box<Release>),
    /// Manifests that the object at `place` holds, with its templates filled in.
    Inline {
        text: String,
        place: Place,
    },
}

/// A directory to build, with the changes that Flux or Argo CD makes to its kustomization.
#[derive(Clone)]
pub struct Build {
    pub directory: String,
    /// Fields of a kustomization. Lists are appended to, maps merged, and other values replaced.
    pub edits: Map<String, Value>,
    /// Those of the edits' values that are secret.
    pub secrets: Secrets,
    /// An output directory that it includes, and the manifests that a plan would leave there.
    pub planned_output: Option<(String, String)>,
    /// More APIs that the charts of its `helmCharts` are told the cluster serves.
    pub served: Vec<String>,
}

impl Build {
    pub fn unedited(directory: &str) -> Self {
        Self {
            directory: directory.to_owned(),
            edits: Map::new(),
            secrets: Secrets::default(),
            planned_output: None,
            served: Vec::new(),
        }
    }
}

impl Root {
    /// A kustomization, built just as it is written.
    pub fn kustomization(directory: &str) -> Self {
        Self::Kustomization {
            build: Build::unedited(directory),
            variables: None,
        }
    }

    /// Notes which of its deployer's secrets a renderer would be given.
    pub fn take_secrets(&mut self, secrets: &Secrets) {
        match self {
            Self::Release(release) => release.secrets.add(secrets),
            Self::Kustomization { build, .. } => {
                build.secrets = secrets.found_in(&build.edits.clone().into())
            }
            Self::File(_) | Self::Directory(_) | Self::Inline { .. } => {}
        }
    }

    /// The root for something that a walk came upon. A chart is none, because it takes a release to
    /// say how a chart is rendered.
    pub fn of(input: &Input) -> Option<Self> {
        match input {
            Input::File(path) => Some(Self::File(path.clone())),
            Input::Kustomization(directory) => Some(Self::kustomization(directory)),
            Input::Chart(_) => None,
        }
    }
}

impl From<Release> for Root {
    fn from(release: Release) -> Self {
        Self::Release(Box::new(release))
    }
}

/// Its secrets are among its edits.
impl Hash for Build {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (
            &self.directory,
            &self.edits,
            &self.planned_output,
            &self.served,
        )
            .hash(state);
    }
}

impl Hash for Root {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::File(path) => ("file", path).hash(state),
            Self::Directory(directory) => ("directory", directory).hash(state),
            Self::Kustomization { build, variables } => ("build", build, variables).hash(state),
            Self::Release(release) => ("release", release).hash(state),
            Self::Inline { text, place: _ } => ("inline", text).hash(state),
        }
    }
}
