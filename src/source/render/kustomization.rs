//! A kustomization file, read only to learn which paths it names.

use serde_json::Value;

use crate::environment::has_header;
use crate::source::json::items;
use crate::source::tree::Tree;
use crate::{paths, yaml};

/// Lists whose entries may be directories with a kustomization of their own.
pub(super) const INCLUDES: [&str; 3] = ["resources", "bases", "components"];
pub(super) const PLUGINS: [&str; 3] = ["generators", "transformers", "validators"];
const OTHER_PATHS: [&str; 3] = ["crds", "configurations", "patchesStrategicMerge"];

#[derive(Clone)]
pub struct Kustomization {
    pub directory: String,
    pub file: String,
    /// Null if the file does not parse; kustomize will say why.
    pub body: Value,
}

impl Kustomization {
    pub fn file_in(tree: &Tree, directory: &str) -> Option<String> {
        paths::KUSTOMIZATIONS.iter().map(|name| paths::join(directory, name)).find(|file| tree.is_file(file))
    }

    /// `None` also for one that pdbops generated, whose files are read as they are.
    pub fn load(tree: &Tree, directory: &str) -> Option<Self> {
        let file = Self::file_in(tree, directory)?;
        let text = tree.read(&file).unwrap_or_default();
        let body =
            yaml::to_json(&text).ok().and_then(|documents| documents.into_iter().next()).filter(Value::is_object);
        (!has_header(&text)).then(|| Self { directory: directory.to_owned(), file, body: body.unwrap_or_default() })
    }

    pub fn is_component(&self) -> bool {
        self.body["kind"] == "Component"
    }

    /// The entries that name a path or URL, as they are written.
    pub(super) fn entries(&self) -> Vec<&str> {
        let lists = |keys: &'static [&str]| keys.iter().flat_map(|key| items(&self.body[key]));
        let plain = lists(&INCLUDES).chain(lists(&PLUGINS)).chain(lists(&OTHER_PATHS));
        let keyed = lists(&["patches", "patchesJson6902", "replacements"])
            .chain([&self.body["openapi"]])
            .map(|item| &item["path"]);
        let values = lists(&["helmCharts"])
            .flat_map(|chart| items(&chart["additionalValuesFiles"]).iter().chain([&chart["valuesFile"]]));
        let generated = lists(&["configMapGenerator", "secretGenerator"])
            .flat_map(|one| items(&one["files"]).iter().chain(items(&one["envs"])).chain([&one["env"]]));
        let generated =
            generated.filter_map(Value::as_str).map(|entry| entry.split_once('=').map_or(entry, |(_, path)| path));
        let is_inline = |entry: &&str| entry.contains('\n') || entry.trim_start().starts_with('{');
        plain
            .chain(keyed)
            .chain(values)
            .filter_map(Value::as_str)
            .chain(generated)
            .filter(|entry| !is_inline(entry))
            .collect()
    }

    pub(super) fn patch_files(&self) -> impl Iterator<Item = String> {
        let keyed = ["patches", "patchesJson6902"]
            .into_iter()
            .flat_map(|key| items(&self.body[key]))
            .map(|patch| &patch["path"]);
        let entries = keyed.chain(items(&self.body["patchesStrategicMerge"])).filter_map(Value::as_str);
        entries.filter(|entry| !entry.contains('\n')).map(|entry| paths::join(&self.directory, entry))
    }

    /// Where a chart of `helmCharts` is, if it is in the repo.
    pub(super) fn chart_path(&self, chart: &Value) -> String {
        let home = self.body["helmGlobals"]["chartHome"].as_str().unwrap_or("charts");
        paths::join(&paths::join(&self.directory, home), chart["name"].as_str().unwrap_or_default())
    }

    /// The local paths that it names.
    pub fn named(&self) -> Vec<String> {
        let local = self
            .entries()
            .into_iter()
            .filter(|entry| !is_remote(entry))
            .map(|entry| paths::join(&self.directory, entry));
        local.chain(items(&self.body["helmCharts"]).iter().map(|chart| self.chart_path(chart))).collect()
    }
}

/// Whether kustomize would go to the network for this entry.
pub(super) fn is_remote(entry: &str) -> bool {
    let is_scp = entry.split('/').next().is_some_and(|host| host.contains('@') && host.contains(':'));
    let lower = entry.to_ascii_lowercase();
    entry.contains("://")
        || entry.contains("?ref=")
        || is_scp
        || ["git::", "github.com/", "github.com:"].iter().any(|start| lower.starts_with(start))
}
