//! `pdbops.yaml` and annotations, as validated settings.
//!
//! The doc comments on types that derive `JsonSchema`, and on their fields, are the descriptions in
//! `docs/pdbops.schema.json` and in the reference pages. After changing one, run
//! `INSTA_UPDATE=always cargo test`.

mod annotations;
mod environment;
pub mod error;
mod layer;
mod matcher;
mod read;
mod settings;
mod validate;
mod values;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;

use crate::decode::holds::HoldDefinition;
use crate::decode::kinds::KindDefinition;
use crate::model::{KubeVersion, RuleId};
pub use annotations::SETTINGS;
pub use environment::EnvironmentConfig;
pub use layer::Layer;
pub use settings::{SetBy, Settings};
pub use values::{
    ApiVersion, EnvironmentName, Field, Host, Level, OwnerKeys, Pattern, Period, Strategy,
};

pub const FILE_NAME: &str = "pdbops.yaml";

/// The settings of pdbops. Every key is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "pdbops.yaml")]
pub struct Config {
    /// The directory for generated budgets. Default: pdbs.
    pub out: Option<String>,
    /// The Kubernetes version to write for, such as "1.34".
    pub kube_version: Option<KubeVersion>,
    /// More APIs that charts are told the clusters serve, such as "monitoring.coreos.com/v1".
    #[serde(default)]
    pub api_versions: Vec<ApiVersion>,
    /// The hosts to fetch from without `--remote`. An entry with no port allows every port, and `*.` every subdomain.
    #[serde(default)]
    pub remote: Vec<Host>,
    /// Whether to keep a kustomization.yaml in the output directory. Default: true.
    pub kustomization: Option<bool>,
    /// Settings for every workload.
    #[serde(default)]
    pub defaults: Layer,
    /// Settings for the workloads that each rule matches. Later rules win.
    #[serde(default)]
    pub rules: Vec<Layer>,
    /// For each rule id: `off`, `note`, `warning` or `error`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<RuleId, Level>", default = "serde_json::Map::new")]
    pub checks: BTreeMap<RuleId, Level>,
    /// The label or annotation keys that name an owner; the first that is set counts. Default: team, owner.
    #[serde(default)]
    #[schemars(with = "Vec<String>", default = "Vec::<String>::new")]
    pub owner_keys: OwnerKeys,
    /// How long a budget may be on the branch before `push --cluster` reports it as not applied. Default: 1h.
    pub not_applied_after: Option<Period>,
    /// Globs of files and directories not to read.
    #[serde(default)]
    pub exclude: Vec<Pattern>,
    /// Names for the repo's environments, in place of discovered ones.
    #[serde(default)]
    pub environments: Vec<EnvironmentEntry>,
    /// Helm charts to render that no HelmRelease, Application or helmfile names.
    #[serde(default)]
    pub charts: Vec<ChartEntry>,
    /// Argo CD's clusters, for those that no Secret in the repo registers.
    #[serde(default)]
    pub clusters: Vec<ClusterEntry>,

    /// Checkouts of the git repositories that Applications and Flux sources name.
    #[serde(default)]
    pub repos: Vec<RepoEntry>,

    /// Custom resources that make pods.
    #[serde(default)]
    pub kinds: Vec<KindDefinition>,

    /// Controllers whose budgets block on purpose.
    #[serde(default)]
    pub holds: Vec<HoldDefinition>,
}

/// One cluster's worth of manifests.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentEntry {
    pub name: EnvironmentName,
    /// Globs of its directories and files. Leave it out if the environment is read from a cluster.
    #[serde(default)]
    pub paths: Vec<Pattern>,
    /// Its Helm charts.
    #[serde(default)]
    pub charts: Vec<ChartEntry>,
    /// The Argo CD destination, by name or server, where its paths deploy to several clusters.
    pub destination: Option<String>,
    /// The environment of the helmfiles among its paths. Default: the one of the same name.
    pub helmfile: Option<String>,

    /// More APIs that its cluster serves, besides the shared `apiVersions`.
    #[serde(default, rename = "apiVersions")]
    pub api_versions: Vec<ApiVersion>,

    /// The kubeconfig context of its cluster. Default: the one of the same name.
    pub context: Option<String>,

    /// Its output directory. Default: `<out>/<name>`.
    pub out: Option<String>,
    /// Settings for its workloads, which override the shared `defaults`.
    #[serde(default)]
    pub defaults: Layer,
    /// Its own rules, which come after the shared ones, and so win.
    #[serde(default)]
    pub rules: Vec<Layer>,
    /// Its own severities, which override the shared `checks`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<RuleId, Level>", default = "serde_json::Map::new")]
    pub checks: BTreeMap<RuleId, Level>,
}

impl EnvironmentEntry {
    /// An entry with no paths and no charts only names a cluster.
    pub fn has_sources(&self) -> bool {
        !self.paths.is_empty() || !self.charts.is_empty()
    }
}

/// A local Helm chart, and how it is installed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ChartEntry {
    /// The chart's directory.
    pub path: String,
    /// The release name.
    pub release: Option<String>,
    /// The release's namespace.
    pub namespace: Option<String>,
    /// Values files; later ones win.
    #[serde(default)]
    pub values: Vec<String>,
}

/// A cluster that is registered in Argo CD.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClusterEntry {
    /// Its name in Argo CD.
    pub name: String,

    /// The URL of its API server, which is only compared, and never contacted.
    pub server: Option<String>,

    /// The labels that ApplicationSets select it by.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,

    /// The annotations that ApplicationSets read.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

/// A git repository that is read from a directory, and not fetched.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RepoEntry {
    /// Its address, in any form that git takes.
    pub url: String,

    /// Its checkout. Give "." for another address of this repository.
    pub path: String,
}

impl Config {
    /// Whether it says how some chart is installed.
    pub fn has_charts(&self) -> bool {
        !self.charts.is_empty()
            || self
                .environments
                .iter()
                .any(|entry| !entry.charts.is_empty())
    }

    pub fn time_to_apply(&self) -> SignedDuration {
        self.not_applied_after
            .map_or(SignedDuration::from_hours(1), |it| it.0)
    }

    /// The JSON Schema of the config file.
    pub fn schema() -> String {
        let generator = SchemaSettings::draft07().into_generator();
        let schema = generator.into_root_schema_for::<Self>();
        format!("{:#}\n", schema.as_value())
    }
}
