//! A kustomization file, read to learn which paths it names.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use crate::model::header::has_header;
use crate::source::repo::files::Tree;
use crate::text::paths;
use crate::yaml;
use crate::yaml::json::{fields, first_document, items, scalar, text_or_empty};

/// The lists whose entries may be remote bases.
const BASES: [&str; 2] = ["resources", "bases"];
/// The lists whose entries configure plugins, built-in or not.
const PLUGINS: [&str; 3] = ["generators", "transformers", "validators"];

/// The fields whose directories pdbops follows, or that name none. A later kustomize may have more.
const KNOWN_FIELDS: &str = "apiVersion kind metadata resources bases components namespace namePrefix \
    nameSuffix labels commonLabels commonAnnotations images imageTags replicas replacements vars patches \
    patchesJson6902 patchesStrategicMerge configMapGenerator secretGenerator generatorOptions generators \
    transformers validators configurations crds openapi helmCharts helmGlobals sortOptions buildMetadata";

/// The fields that pdbops reads one level below those.
const INNER_FIELDS: &str = "path patch files envs env name repo version releaseName valuesFile \
    additionalValuesFiles apiVersions chartHome";

#[derive(Clone)]
pub struct Kustomization {
    pub directory: String,
    /// The same with links followed, which is where kustomize starts a `..` from.
    real_directory: String,
    pub file: String,
    /// Null if the file does not parse; kustomize will say why.
    pub body: Value,
}

impl Kustomization {
    pub fn file_in(tree: &Tree, directory: &str) -> Option<String> {
        // Most of what a kustomization names is a file.
        if tree.is_file(directory) {
            return None;
        }
        paths::KUSTOMIZATIONS
            .iter()
            .map(|name| paths::join(directory, name))
            .find(|file| tree.is_file(file))
    }

    /// `None` also for one that pdbops generated, whose files are read as they are.
    pub fn load(tree: &Tree, directory: &str) -> Option<Self> {
        Self::load_if(tree, directory, |text| !has_header(text))
    }

    pub fn load_generated(tree: &Tree, directory: &str) -> Option<Self> {
        Self::load_if(tree, directory, has_header)
    }

    fn load_if(tree: &Tree, directory: &str, is_wanted: fn(&str) -> bool) -> Option<Self> {
        let file = Self::file_in(tree, directory)?;
        let text = tree.read(&file).unwrap_or_default();
        if !is_wanted(&text) {
            return None;
        }

        Some(Self {
            directory: directory.to_owned(),
            real_directory: tree.without_links(directory),
            file,
            body: Some(first_document(&text))
                .filter(Value::is_object)
                .map(with_usual_case)
                .unwrap_or_default(),
        })
    }

    /// That of a directory, and those of its local resources and components at any depth.
    pub fn with_all_bases(tree: &Tree, directory: &str) -> Vec<Self> {
        let (mut all, mut seen) = (Vec::new(), HashSet::new());
        let mut waiting = vec![directory.to_owned()];
        while let Some(path) = waiting.pop() {
            if let Some(kustomization) = Self::load(tree, &path)
                && seen.insert(tree.identify(&path))
            {
                waiting.extend(kustomization.resource_paths());
                all.push(kustomization);
            }
        }
        all
    }

    /// An empty one, for a directory that has none.
    pub fn empty(tree: &Tree, directory: &str) -> Self {
        Self {
            directory: directory.to_owned(),
            real_directory: tree.without_links(directory),
            file: paths::join(directory, paths::KUSTOMIZATIONS[0]),
            body: json!({}),
        }
    }

    pub fn is_component(&self) -> bool {
        self.body["kind"] == "Component"
    }

    pub fn has_only_known_fields(&self) -> bool {
        self.body.is_object()
            && fields(&self.body)
                .all(|(name, _)| KNOWN_FIELDS.split_whitespace().any(|it| it == name))
    }

    /// The items of all these lists.
    fn lists<'k>(&'k self, keys: &'k [&str]) -> impl Iterator<Item = &'k Value> {
        keys.iter().flat_map(|key| items(&self.body[key]))
    }

    fn has_base(&self, entry: &str) -> bool {
        self.lists(&BASES).any(|base| base == entry)
    }

    pub fn may_be_directory(&self, entry: &str) -> bool {
        let mut entries = self
            .lists(&BASES)
            .chain(self.lists(&["components"]))
            .chain(self.lists(&PLUGINS));
        entries.any(|listed| listed == entry)
    }

    /// Whether the entry is a base or a generator, and so leaves the other objects as they are.
    pub fn only_adds_objects(&self, entry: &str) -> bool {
        self.has_base(entry)
            || self
                .lists(&["generators"])
                .any(|generator| generator == entry)
    }

    /// Each is a path, or a plugin's config written inline.
    pub fn plugin_entries(&self) -> Vec<String> {
        let entries = self.lists(&PLUGINS).filter_map(Value::as_str);
        entries.map(str::to_owned).collect()
    }

    /// The configs that one of those holds or names.
    pub fn configs_in(&self, tree: &Tree, entry: &str) -> Vec<Value> {
        let file_text = tree.read_if_file(&self.path_of(entry));
        yaml::to_json(file_text.as_deref().unwrap_or(entry)).unwrap_or_default()
    }

    /// The entries of `patchesStrategicMerge` and of `patches`, all in the form of the latter.
    pub fn patches(&self) -> Vec<Value> {
        let as_patch = |entry: &Value| {
            if text_or_empty(entry).contains('\n') {
                json!({"patch": entry})
            } else {
                json!({"path": entry})
            }
        };
        let older = self.lists(&["patchesStrategicMerge"]).map(as_patch);
        older.chain(self.lists(&["patches"]).cloned()).collect()
    }

    pub fn text_of_patch(&self, tree: &Tree, patch: &Value) -> Option<String> {
        match patch["patch"].as_str() {
            Some(inline) => Some(inline.to_owned()),
            None => tree.read_if_file(&self.path_of(patch["path"].as_str()?)),
        }
    }

    /// The entries that name a path or URL, as they are written.
    pub fn entries(&self) -> Vec<&str> {
        let mut values: Vec<&Value> = self.lists(&BASES).collect();
        values.extend(self.lists(&["components"]));
        values.extend(self.lists(&PLUGINS));
        values.extend(self.lists(&["crds", "configurations", "patchesStrategicMerge"]));
        for item in self.lists(&["patches", "patchesJson6902", "replacements"]) {
            values.push(&item["path"]);
        }
        values.push(&self.body["openapi"]["path"]);
        for chart in self.lists(&["helmCharts"]) {
            values.extend(items(&chart["additionalValuesFiles"]));
            values.push(&chart["valuesFile"]);
        }

        let mut entries: Vec<&str> = values.into_iter().filter_map(Value::as_str).collect();
        entries.extend(self.generator_files(&["configMapGenerator", "secretGenerator"]));
        entries.retain(|entry| !is_inline(entry));
        entries
    }

    /// The files that ConfigMaps and Secrets are generated from. Each may be written as `key=path`.
    fn generator_files<'k>(&'k self, generators: &'k [&str]) -> impl Iterator<Item = &'k str> {
        let mut values = Vec::new();
        for generator in self.lists(generators) {
            values.extend(items(&generator["files"]));
            values.extend(items(&generator["envs"]));
            values.push(&generator["env"]);
        }
        values
            .into_iter()
            .filter_map(Value::as_str)
            .map(|entry| entry.split_once('=').map_or(entry, |(_key, path)| path))
    }

    pub fn secret_files(&self) -> impl Iterator<Item = String> {
        self.generator_files(&["secretGenerator"])
            .map(|entry| self.path_of(entry))
    }

    /// The local paths among its resources and components.
    pub fn resource_paths(&self) -> impl Iterator<Item = String> {
        let entries = self.lists(&BASES).chain(self.lists(&["components"]));
        let local = entries
            .filter_map(Value::as_str)
            .filter(|entry| !is_remote(entry) && !is_inline(entry));
        local.map(|entry| self.path_of(entry))
    }

    pub fn patch_files(&self) -> impl Iterator<Item = String> {
        self.lists(&["patches", "patchesJson6902"])
            .map(|patch| &patch["path"])
            .chain(self.lists(&["patchesStrategicMerge"]))
            .filter_map(Value::as_str)
            .filter(|entry| !entry.contains('\n'))
            .map(|entry| self.path_of(entry))
    }

    /// The path of a local entry.
    pub fn path_of(&self, entry: &str) -> String {
        if paths::escapes(&paths::clean(entry)) {
            paths::join(&self.real_directory, entry)
        } else {
            paths::join(&self.directory, entry)
        }
    }

    /// Where a chart of `helmCharts` is, if it is in the repo. Kustomize keeps each version that it has
    /// downloaded in a directory of its own.
    pub fn chart_path(&self, chart: &Value) -> String {
        let home = self.body["helmGlobals"]["chartHome"].as_str();
        let home = self.path_of(home.unwrap_or("charts"));
        let (name, version) = (text_or_empty(&chart["name"]), scalar(&chart["version"]));
        if version.is_empty() || text_or_empty(&chart["repo"]).is_empty() {
            return paths::join(&home, name);
        }
        paths::join(&home, &format!("{name}-{version}/{name}"))
    }

    /// The local paths that it names.
    pub fn local_paths(&self) -> Vec<String> {
        let local = self.entries().into_iter().filter(|entry| !is_remote(entry));
        let mut paths: Vec<String> = local.map(|entry| self.path_of(entry)).collect();
        for chart in self.lists(&["helmCharts"]) {
            // A copy from before it had a version is not deployed, and is no chart of its own either.
            paths.extend(BTreeSet::from([
                self.chart_path(chart),
                self.chart_path(&json!({"name": chart["name"]})),
            ]));
        }
        paths
    }
}

/// Kustomize takes a field in any case, so `Resources` is `resources`.
fn with_usual_case(mut body: Value) -> Value {
    respell(&mut body, KNOWN_FIELDS);
    for (name, field) in body.as_object_mut().into_iter().flatten() {
        match field {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| respell(item, INNER_FIELDS)),
            _ if name == "openapi" || name == "helmGlobals" => respell(field, INNER_FIELDS),
            _ => {}
        }
    }
    body
}

/// Gives the fields of an object the case that they have among `names`.
fn respell(object: &mut Value, names: &str) {
    let Some(object) = object.as_object_mut() else {
        return;
    };
    for (key, value) in std::mem::take(object) {
        let folded = key.to_lowercase().to_uppercase();
        let usual = names
            .split_whitespace()
            .find(|name| name.eq_ignore_ascii_case(&folded));
        object.insert(usual.map_or(key, str::to_owned), value);
    }
}

/// Whether an entry is itself YAML or JSON, and so no path.
fn is_inline(entry: &str) -> bool {
    entry.contains('\n') || entry.trim_start().starts_with('{')
}

/// Whether kustomize would go to the network for this entry.
pub fn is_remote(entry: &str) -> bool {
    let first_segment = entry.split('/').next().unwrap_or_default();
    let is_scp_address = first_segment.contains('@') && first_segment.contains(':');

    let lowercase = entry.to_ascii_lowercase();
    let has_git_prefix = ["git::", "github.com/", "github.com:"]
        .iter()
        .any(|prefix| lowercase.starts_with(prefix));

    entry.contains("://") || entry.contains("?ref=") || is_scp_address || has_git_prefix
}

/// Keeps only those of the components that a deployer adds to a directory that exist, or are remote.
pub fn drop_missing_components(tree: &Tree, directory: &str, edits: &mut Map<String, Value>) {
    if let Some(Value::Array(components)) = edits.get_mut("components") {
        let directory = tree.without_links(directory);
        let exists = |entry: &str| is_remote(entry) || tree.is_dir(&paths::join(&directory, entry));
        components.retain(|entry| entry.as_str().is_some_and(exists));
    }
}
