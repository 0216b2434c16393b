//! A chart with the name, namespace and values that it is installed with.

use std::hash::{Hash, Hasher};

use serde_json::Value;

use crate::config::ChartEntry;
use crate::model::Place;
use crate::model::names::is_exact_version;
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
    /// The APIs that its cluster serves, or is taken to, besides those of the run and of `api_versions`.
    pub served: Vec<String>,
    /// Whether its values are not checked against the chart's schema.
    pub skips_schema: bool,
    /// Whether the output has the chart's `crds` directory too.
    pub includes_crds: bool,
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
    pub version: ChartVersion,
    /// Whether an OCI registry is reached without TLS.
    pub plain_http: bool,
}

#[derive(Clone, Hash)]
pub enum ChartVersion {
    /// One version, a range, or empty for the newest.
    Range(String),
    /// The highest of a registry's tags that match a regular expression, which may be empty. `2.0.0` finds `v2.0.0`.
    Filtered {
        range: String,
        filter: String,
    },
    /// A tag of a registry, which need not be a version.
    Tag(String),
    Digest(String),
    /// The chart's name is that of a packaged file on the server.
    Archive,
}

impl ChartVersion {
    pub fn text(&self) -> &str {
        match self {
            Self::Range(text)
            | Self::Filtered { range: text, .. }
            | Self::Tag(text)
            | Self::Digest(text) => text,
            Self::Archive => "",
        }
    }

    /// Whether it is not meant to move.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Range(_) | Self::Filtered { .. } | Self::Tag(_) => is_exact_version(self.text()),
            Self::Digest(_) | Self::Archive => true,
        }
    }

    /// For `TAG`, `sha256:…` and `TAG@sha256:…`.
    pub fn of_tag(tag: &str) -> Self {
        match tag.rsplit('@').next().filter(|last| last.contains(':')) {
            Some(digest) => Self::Digest(digest.to_owned()),
            None => Self::Tag(tag.to_owned()),
        }
    }
}

impl RemoteChart {
    /// For `oci://HOST/PATH`, which may end in `:TAG` or `@DIGEST`. With neither, it is the newest version.
    pub fn in_registry(url: &str) -> Option<Self> {
        let (repository, last) = url.trim_end_matches('/').rsplit_once('/')?;
        let (name, tag) = last.split_once([':', '@']).unwrap_or((last, ""));
        repository.starts_with("oci://").then(|| Self {
            repository: repository.to_owned(),
            name: name.to_owned(),
            version: match tag {
                "" => ChartVersion::Range(String::new()),
                _ => ChartVersion::of_tag(tag),
            },
            plain_http: false,
        })
    }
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
    /// The files of the repo that it takes values from.
    pub fn values_files(&self) -> impl Iterator<Item = &str> {
        self.values.iter().filter_map(|values| match values {
            Values::File(path) => Some(path.as_str()),
            _ => None,
        })
    }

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
            served: Vec::new(),
            skips_schema: false,
            includes_crds: false,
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
            served,
            skips_schema,
            includes_crds,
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
            (api_versions, served),
            (skips_schema, includes_crds),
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
