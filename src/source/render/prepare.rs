//! Works out how a tree of kustomizations must differ to build here: without what is remote or needs
//! a plugin, so that its local siblings are still read, and with a pointer's changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::kustomization::{INCLUDES, Kustomization, PLUGINS, is_remote};
use super::mirror::Stand;
use super::{Build, REMOTE_HELP, RemoteChart};
use crate::model::{Gap, Place};
use crate::source::Reader;
use crate::source::json::items;
use crate::system::log::redact;
use crate::{paths, yaml};

pub(super) struct Prepared {
    /// The root kustomization.
    pub place: Place,
    /// Every local path that the tree names, its kustomization files included.
    pub named: BTreeSet<String>,
    /// Those that may change an object of another file: kustomizations and patches.
    pub patches: BTreeSet<String>,
    /// The real directory that holds them all.
    pub top: PathBuf,
    /// The files that must differ, by real path.
    pub changed: BTreeMap<PathBuf, Stand>,
    pub gaps: Vec<Gap>,
    /// Whether some kustomization names a file outside its own directory.
    pub looks_outside: bool,
    pub needs_helm: bool,
}

struct Preparer<'a> {
    reader: &'a Reader<'a>,
    prepared: Prepared,
    /// For each directory, whether it or something below it differs.
    visited: HashMap<PathBuf, bool>,
    /// The namespace that the outermost kustomization so far sets, which wins over those inside it.
    namespace: Option<String>,
}

impl Reader<'_> {
    pub(super) fn prepare(&self, build: &Build) -> Prepared {
        let directory = build.directory.clone();
        let absent = || Kustomization {
            file: paths::join(&directory, paths::KUSTOMIZATIONS[0]),
            directory: directory.clone(),
            body: json!({}),
        };
        let mut root = Kustomization::load(self.tree, &directory).unwrap_or_else(absent);
        for (key, value) in build.edits.iter().filter(|_| root.body.is_object()).collect::<Vec<_>>() {
            match (&mut root.body[key], value) {
                (Value::Array(list), Value::Array(more)) => list.extend(more.iter().cloned()),
                (Value::Object(map), Value::Object(more)) => map.extend(more.clone()),
                (slot, _) => *slot = value.clone(),
            }
        }
        let prepared = Prepared {
            place: Place::in_file(&root.file),
            named: BTreeSet::from([directory.clone()]),
            top: self.tree.real(&directory).unwrap_or_default(),
            patches: BTreeSet::new(),
            changed: BTreeMap::new(),
            gaps: Vec::new(),
            looks_outside: false,
            needs_helm: false,
        };
        let mut preparer = Preparer { reader: self, prepared, visited: HashMap::new(), namespace: None };
        preparer.visit(root, !build.edits.is_empty());
        preparer.prepared
    }
}

impl Preparer<'_> {
    /// Says whether this kustomization had to be replaced.
    fn visit(&mut self, mut one: Kustomization, is_edited: bool) -> bool {
        let tree = self.reader.tree;
        let Ok(real) = tree.real(&one.directory) else { return false };
        if let Some(&differs) = self.visited.get(&real) {
            return differs;
        }
        self.visited.insert(real.clone(), false);
        let (original, gaps_before) = (one.body.clone(), self.prepared.gaps.len());
        let outer = self.namespace.clone();
        self.namespace = outer.clone().or(one.body["namespace"].as_str().map(str::to_owned));
        self.prepared.patches.extend(one.patch_files().chain([one.file.clone()]));
        self.prepared.named.extend(one.named().into_iter().chain([one.file.clone()]));
        if one.body.is_object() {
            self.settle_remotes(&mut one, &real);
            self.drop_plugins(&mut one);
            self.settle_charts(&mut one, &real);
        }
        let mut differs = is_edited;
        for path in one.named() {
            let Ok(target) = tree.real(&path) else { continue };
            while !target.starts_with(&self.prepared.top) && self.prepared.top.pop() {}
            self.prepared.looks_outside |= target.is_file() && !target.starts_with(&real);
            if let Some(child) = Kustomization::load(tree, &path) {
                differs |= self.visit(child, false);
            }
        }
        if self.prepared.gaps.len() > gaps_before {
            self.aim_patches(&mut one);
        }
        differs |= one.body != original;
        if differs {
            self.prepared.changed.insert(real.join(paths::file_name(&one.file)), Stand::Text(one.body.to_string()));
        }
        self.namespace = outer;
        self.visited.insert(real, differs);
        differs
    }

    /// Where in its file a kustomization names `entry`.
    fn place_of(&self, one: &Kustomization, entry: &str) -> Place {
        let text = self.reader.tree.read(&one.file).unwrap_or_default();
        let (line, column) = crate::words::position_of(entry, &text).unwrap_or_default();
        Place { line, column, ..Place::in_file(&one.file) }
    }

    fn hide(&mut self, one: &Kustomization, entry: &str, message: String, help: &str) {
        let gap = Gap::not_visible(redact(&message), help, self.place_of(one, entry));
        self.prepared.gaps.push(gap.within(self.namespace.as_deref()));
    }

    fn settle_remotes(&mut self, one: &mut Kustomization, real: &std::path::Path) {
        let reader = self.reader;
        // An output directory that the first run has yet to make.
        let is_unborn = |entry: &str| {
            Some(paths::join(&one.directory, entry))
                .is_some_and(|path| reader.is_output(&path) && !reader.tree.absolute(&path).exists())
        };
        let entries: Vec<String> =
            one.entries().into_iter().filter(|entry| is_remote(entry) || is_unborn(entry)).map(str::to_owned).collect();
        for entry in entries {
            if is_remote(&entry) && reader.remote {
                let is_base = INCLUDES[..2].iter().any(|key| items(&one.body[key]).contains(&json!(entry)));
                if let Some(file) = is_base.then(|| reader.cached_base(&entry, &self.place_of(one, &entry))).flatten() {
                    let name = format!(".pdbops-remote-{}.yaml", self.prepared.changed.len());
                    self.prepared.changed.insert(real.join(&name), Stand::Link(file));
                    replace_entry(&mut one.body, &entry, Some(&name));
                }
                continue;
            } else if is_remote(&entry) {
                self.hide(one, &entry, format!("the remote base {entry} was not fetched"), REMOTE_HELP);
            }
            replace_entry(&mut one.body, &entry, None);
        }
    }

    /// Plugins run the repo's own programs, so they are never enabled.
    fn drop_plugins(&mut self, one: &mut Kustomization) {
        let entries: Vec<String> = PLUGINS
            .iter()
            .flat_map(|key| items(&one.body[key]))
            .filter_map(|entry| Some(entry.as_str()?.to_owned()))
            .collect();
        for entry in entries {
            let path = paths::join(&one.directory, &entry);
            let text = if self.reader.tree.is_file(&path) {
                self.reader.tree.read(&path).unwrap_or_default()
            } else {
                entry.clone()
            };
            let documents = yaml::to_json(&text).unwrap_or_default();
            let Some(plugin) = documents
                .iter()
                .find(|plugin| plugin["apiVersion"].as_str().is_some_and(|version| version != "builtin"))
            else {
                continue;
            };
            // These two make only Secrets, and our own budgets.
            if plugin["kind"] != "ksops" && plugin["apiVersion"] != "pdbops.dev/v1" || self.reader.is_verbatim {
                let message =
                    format!("the kustomize plugin {} was not run", plugin["kind"].as_str().unwrap_or_default());
                self.hide(one, &entry, message, "pdbops never runs plugins; pipe your own build to `pdbops COMMAND -`");
            }
            replace_entry(&mut one.body, &entry, None);
        }
    }

    /// Kustomize would download a chart into the user's tree, so it is handed each one ready.
    fn settle_charts(&mut self, one: &mut Kustomization, real: &std::path::Path) {
        const HOME: &str = ".pdbops-charts";
        let mut kept = Vec::new();
        for (index, mut chart) in items(&one.body["helmCharts"]).to_vec().into_iter().enumerate() {
            let text = |key: &str| chart[key].as_str().unwrap_or_default().to_owned();
            let (name, local) = (text("name"), one.chart_path(&chart));
            let versioned = format!("{local}-{}/{name}", text("version"));
            let place = self.place_of(one, &name);
            let source = match [local, versioned].into_iter().find(|path| self.reader.tree.is_chart(path)) {
                Some(path) => self.reader.complete_chart(&path, &place, 0),
                None => self.reader.unpacked(
                    &RemoteChart { repository: text("repo"), name, version: text("version"), plain_http: false },
                    &place,
                ),
            };
            match (source, chart.as_object_mut()) {
                (Ok(directory), Some(fields)) => {
                    let link = format!("chart-{index}");
                    self.prepared.changed.insert(real.join(HOME).join(&link), Stand::Link(directory));
                    fields.retain(|key, _| key != "repo" && key != "version");
                    fields.insert("name".to_owned(), link.into());
                    kept.push(chart);
                }
                (Err(gap), _) => {
                    self.prepared.gaps.push(gap.within(self.namespace.as_deref().or(chart["namespace"].as_str())))
                }
                _ => {}
            }
        }
        if !items(&one.body["helmCharts"]).is_empty() {
            self.prepared.needs_helm |= !kept.is_empty();
            one.body["helmCharts"] = kept.into();
            one.body["helmGlobals"] = json!({"chartHome": HOME});
        }
    }

    /// A patch for an object that was left out fails the build, unless it names its target.
    fn aim_patches(&self, one: &mut Kustomization) {
        let Some(fields) = one.body.as_object_mut() else { return };
        let legacy = fields.remove("patchesStrategicMerge").unwrap_or_default();
        let legacy = items(&legacy).iter().map(|entry| json!({if entry.as_str().is_some_and(|text| text.contains('\n')) { "patch" } else { "path" }: entry}));
        let mut aimed = Vec::new();
        for patch in legacy.chain(items(&one.body["patches"]).iter().cloned()) {
            let read = |path| {
                Some(paths::join(&one.directory, path))
                    .filter(|path| self.reader.tree.is_file(path))
                    .and_then(|path| self.reader.tree.read(&path).ok())
            };
            let text = patch["patch"]
                .as_str()
                .map(str::to_owned)
                .or_else(|| read(patch["path"].as_str()?))
                .filter(|_| patch["target"].is_null());
            let parts = text.iter().flat_map(|text| yaml::documents(text)).filter_map(|document| {
                let object = document.parse().ok()?.root.to_json();
                let name = object["metadata"]["name"].as_str()?.replace('.', "\\.");
                Some(json!({"patch": document.text, "target": {"kind": object["kind"], "name": name, "namespace": object["metadata"]["namespace"]}}))
            });
            let parts: Vec<Value> = parts.collect();
            aimed.extend(if parts.is_empty() { vec![patch] } else { parts });
        }
        one.body["patches"] = aimed.into();
    }
}

/// Replaces or removes every list item that names `entry`.
fn replace_entry(value: &mut Value, entry: &str, with: Option<&str>) {
    let names = |item: &Value| {
        item["path"] == entry || item.as_str().is_some_and(|text| text == entry || text.ends_with(&format!("={entry}")))
    };
    match value {
        Value::Array(list) => {
            match with {
                Some(name) => list.iter_mut().filter(|item| names(item)).for_each(|item| *item = name.into()),
                None => list.retain(|item| !names(item)),
            }
            list.iter_mut().for_each(|item| replace_entry(item, entry, with));
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !names(field));
            fields.values_mut().for_each(|field| replace_entry(field, entry, with));
        }
        _ => {}
    }
}
