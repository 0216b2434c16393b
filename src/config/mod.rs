//! `pdbops.yaml` and annotations, as validated settings.

mod kinds;
mod layer;
mod read;
mod settings;
pub mod word;

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::finding::{Rule, Severity};
use crate::model::KubeVersion;
pub use kinds::{KindDefinition, PodsDefinition};
pub use layer::{Field, Layer, SETTINGS, Strategy};
pub use settings::{SetBy, Settings};
use word::{from_word, word_enum};

pub const FILE_NAME: &str = "pdbops.yaml";

/// The settings of pdbops. Every key is optional.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "pdbops.yaml")]
pub struct Config {
    /// The directory for generated budgets. Default: pdbs.
    pub out: Option<String>,
    /// The Kubernetes version to write for, such as "1.34".
    pub kube_version: Option<KubeVersion>,
    /// Whether to keep a kustomization.yaml in the output directory. Default: true.
    pub kustomization: Option<bool>,
    /// Settings for every workload.
    #[serde(default)]
    pub defaults: Layer,
    /// Settings for the workloads that each rule matches. Later rules win.
    #[serde(default)]
    pub rules: Vec<Layer>,
    /// A severity, or "off", for each rule id.
    #[serde(default)]
    #[schemars(with = "BTreeMap<Rule, Level>", default = "serde_json::Map::new")]
    pub checks: BTreeMap<Rule, Level>,
    /// Globs of files and directories not to read.
    #[serde(default)]
    pub exclude: Vec<Pattern>,
    /// Names for the repo's environments, in place of discovered ones.
    #[serde(default)]
    pub environments: Vec<EnvironmentEntry>,
    /// Helm charts to render that no HelmRelease or Application names.
    #[serde(default)]
    pub charts: Vec<ChartEntry>,
    /// Custom resources that make pods.
    #[serde(default)]
    pub kinds: Vec<KindDefinition>,
}

/// One cluster's worth of manifests.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EnvironmentEntry {
    pub name: EnvironmentName,
    /// Globs of its directories and files. Leave it out for an environment that is read from a cluster.
    #[serde(default)]
    pub paths: Vec<Pattern>,
    /// Its Helm charts.
    #[serde(default)]
    pub charts: Vec<ChartEntry>,
    /// The Argo CD destination, by name or server, where its paths deploy to several clusters.
    pub destination: Option<String>,
    /// Its output directory. Default: `<out>/<name>`.
    pub out: Option<String>,
}

/// A local Helm chart, and how it is installed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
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

word_enum!(Level, "level", { Off = "off", Note = "note", Warning = "warning", Error = "error" });

impl Config {
    /// How grave a rule's findings are; `None` if it is off.
    pub fn severity(&self, rule: Rule) -> Option<Severity> {
        match self.checks.get(&rule) {
            None => Some(rule.severity()),
            Some(Level::Off) => None,
            Some(Level::Note) => Some(Severity::Note),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Error) => Some(Severity::Error),
        }
    }

    pub fn schema() -> String {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        format!("{:#}\n", generator.into_root_schema_for::<Self>().as_value())
    }
}

/// A glob, in which `*` stays within one directory and `**` does not.
#[derive(Clone, Debug)]
pub struct Pattern(globset::GlobMatcher);

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    pub fn as_str(&self) -> &str {
        self.0.glob().glob()
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > 500 {
            return Err("a glob may have 500 characters at most".to_owned());
        }
        let glob = globset::GlobBuilder::new(&crate::paths::clean(text)).literal_separator(true).build();
        let glob = glob.map_err(|error| format!("`{text}` is not a glob: {}", error.kind()))?;
        // Compiling a single glob panics where a set reports.
        globset::GlobSet::new([&glob]).map_err(|_| format!("`{text}` is too intricate a glob"))?;
        Ok(Self(glob.compile_matcher()))
    }
}

/// It becomes a directory's name and an annotation's value.
#[derive(Clone, Debug)]
pub struct EnvironmentName(pub String);

impl FromStr for EnvironmentName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use crate::model::names::{LABEL_RULE, is_label_value};
        if text.is_empty() || !is_label_value(text) {
            return Err(format!("`{text}` cannot name an environment; use {LABEL_RULE}"));
        }
        Ok(Self(text.to_owned()))
    }
}

/// A minijinja template that compiles.
#[derive(Clone, Debug)]
pub struct Template(pub String);

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        crate::template::check(text).map(|()| Self(text.to_owned()))
    }
}

from_word!(Pattern, { "type": "string" });
from_word!(EnvironmentName, { "type": "string", "pattern": "^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$" });
from_word!(Template, { "type": ["string", "integer"] });
from_word!(KubeVersion, { "type": ["string", "number"], "pattern": "^v?1\\.[0-9]+" });
