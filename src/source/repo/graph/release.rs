//! A chart with the name, namespace and values that it is installed with.

use std::hash::{Hash, Hasher};

use serde_json::Value;

use crate::config::ChartEntry;
use crate::model::Place;
use crate::text::paths;
use crate::text::secrets::Secrets;

#[derive(Clone)]
pub struct Release {
    pub chart: Chart,
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// Later values win, and a `Set`, `SetString` or `SetFile` wins over all the rest.
    pub values: Vec<Values>,
    /// Kustomize patches for the output, as a post-renderer applies them.
    pub patches: Vec<Value>,
    /// Whether the chart's own `values.yaml` is left out, as under Flux's `valuesFiles`.
    pub drops_defaults: bool,
    /// What the chart is told of the cluster, in place of what the run assumes.
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    /// Whether the chart is told that it is an upgrade. Only a trial sets this and the next.
    pub is_upgrade: bool,
    /// Texts to take the place of some of the chart's files, by their paths in it.
    pub replaced: Vec<(String, String)>,
    /// Those of its values that are secret. A trial that starts from it has them too.
    pub secrets: Secrets,
    /// What asks for this release.
    pub place: Place,
}

#[derive(Clone, Hash)]
pub enum Chart {
    Local(String),
    Remote(RemoteChart),
}

#[derive(Clone, Hash)]
pub struct RemoteChart {
    /// An `http`, `https` or `oci` URL.
    pub repository: String,
    pub name: String,
    /// May be a range, or empty for the newest.
    pub version: String,
    /// Whether an OCI registry is reached without TLS.
    pub plain_http: bool,
}

#[derive(Clone, Hash)]
pub enum Values {
    /// A file in the repo.
    File(String),
    /// A file of the chart itself, which the chart may lack if it is optional.
    InChart { path: String, is_optional: bool },
    /// A file that is named and does not exist, which fails the render.
    Missing(String),
    /// YAML or JSON.
    Text(String),
    /// A value at a dotted path, as `--set` takes it.
    Set { path: String, value: String },
    /// The same for `--set-string`.
    SetString { path: String, value: String },
    /// The same for `--set-file`, with the file's text as the value.
    SetFile { path: String, value: String },
}

impl Release {
    /// The chart with its defaults.
    pub fn of(chart: Chart, place: &Place) -> Self {
        Self {
            chart,
            name: None,
            namespace: None,
            values: Vec::new(),
            patches: Vec::new(),
            drops_defaults: false,
            kube_version: None,
            api_versions: Vec::new(),
            is_upgrade: false,
            replaced: Vec::new(),
            secrets: Secrets::default(),
            place: place.clone(),
        }
    }
}

impl From<&ChartEntry> for Release {
    fn from(entry: &ChartEntry) -> Self {
        let place = Place::in_file(&paths::join(&entry.path, "Chart.yaml"));
        Self {
            name: entry.release.clone(),
            namespace: entry.namespace.clone(),
            values: entry.values.iter().cloned().map(Values::File).collect(),
            ..Self::of(Chart::Local(entry.path.clone()), &place)
        }
    }
}

/// Its place is no input: the same release on another line renders the same.
impl Hash for Release {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            chart,
            name,
            namespace,
            values,
            patches,
            drops_defaults,
            kube_version,
            api_versions,
            is_upgrade,
            replaced,
            secrets: _,
            place: _,
        } = self;
        (
            chart,
            name,
            namespace,
            values,
            patches,
            drops_defaults,
            kube_version,
            api_versions,
            is_upgrade,
            replaced,
        )
            .hash(state);
    }
}

impl Chart {
    pub fn local_path(&self) -> Option<&str> {
        match self {
            Self::Local(path) => Some(path),
            Self::Remote(_) => None,
        }
    }

    /// What messages call it.
    pub fn title(&self) -> &str {
        match self {
            Self::Local(path) => path,
            Self::Remote(chart) => &chart.name,
        }
    }
}
