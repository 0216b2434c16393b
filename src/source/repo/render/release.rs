//! A chart with the name, namespace and values that it is installed with.

use serde_json::Value;

use super::chart::Chart;
use crate::config::ChartEntry;
use crate::model::Place;
use crate::text::paths;

#[derive(Clone, Debug)]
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
    /// What asks for this release.
    pub place: Place,
}

#[derive(Clone, Debug)]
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
