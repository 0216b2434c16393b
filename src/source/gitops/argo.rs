//! Argo CD's Application.

use serde_json::{Map, Value, json};

use super::{Follower, IN_CLUSTER, PIPE_HELP, Step, hidden, place_all};
use crate::model::{Object, Pointer};
use crate::paths;
use crate::source::json::{items, scalar, text};
use crate::source::render::{Build, Chart, Kustomization, Release, RemoteChart, Values};
use crate::source::{Found, Input};

const KUSTOMIZE_KEYS: [&str; 8] =
    ["namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations", "replicas", "patches", "components"];

/// Whether it deploys a chart from a repository, which is so with or without `--remote`.
pub(super) fn names_chart(pointer: &Pointer) -> bool {
    let spec = if pointer.meta.kind == "Application" { &pointer.body } else { &pointer.body["template"]["spec"] };
    items(&spec["sources"]).iter().chain([&spec["source"]]).any(|source| text(&source["chart"]).is_some())
}

impl Follower<'_> {
    pub(super) fn application(&self, pointer: &Pointer) -> Step {
        let spec = &pointer.body;
        let sources = if items(&spec["sources"]).is_empty() {
            std::slice::from_ref(&spec["source"])
        } else {
            items(&spec["sources"])
        };
        // A source with only a `ref` lends files to the others.
        let deployed = sources
            .iter()
            .filter(|source| source["ref"].is_null() || text(&source["path"]).or(text(&source["chart"])).is_some());
        let mut found: Found =
            deployed.filter(|source| source.is_object()).map(|source| self.argo_source(pointer, source)).collect();
        let namespace = text(&spec["destination"]["namespace"]);
        place_all(&mut found, namespace, false);
        for object in &mut found.objects {
            if let Object::Gap(gap) = object
                && gap.place.source() == pointer.meta.place.source()
            {
                gap.namespace = gap.namespace.take().or(namespace.map(Into::into));
            }
        }
        let cluster = text(&spec["destination"]["name"]).or(text(&spec["destination"]["server"]));
        let is_here = |cluster: &&str| *cluster == IN_CLUSTER || cluster.starts_with("https://kubernetes.default.svc");
        Step { cluster: cluster.filter(|cluster| !is_here(cluster)).map(str::to_owned), found }
    }

    fn argo_source(&self, pointer: &Pointer, source: &Value) -> Found {
        let (url, revision) = (scalar(&source["repoURL"]), scalar(&source["targetRevision"]));
        if let Some(name) = text(&source["chart"]) {
            let repository = if url.contains("://") { url } else { format!("oci://{url}") };
            return self.argo_chart(
                pointer,
                source,
                Chart::Remote(RemoteChart { repository, name: name.to_owned(), version: revision, plain_http: false }),
            );
        }
        let is_our_plugin = text(&source["plugin"]["name"]).is_some_and(|name| name.starts_with("pdbops"));
        if source["plugin"].is_object() && !is_our_plugin || url.starts_with("oci://") {
            return Found::gap(hidden(pointer, "is rendered by a plugin, or from an image", PIPE_HELP));
        }
        let directory = match self.directory(pointer, text(&source["path"]).unwrap_or(".")) {
            Ok(directory) => directory,
            Err(found) => return *found,
        };
        let is_plain = source["directory"].is_object() && source["kustomize"].is_null();
        let mut found =
            if Kustomization::load(self.reader.tree, &directory).is_some() && !is_plain && source["helm"].is_null() {
                let edits = KUSTOMIZE_KEYS.iter().map(|key| ((*key).to_owned(), source["kustomize"][key].clone()));
                let mut edits: Map<String, Value> = edits.filter(|(_, value)| !value.is_null()).collect();
                if source["kustomize"]["labelWithoutSelector"] == true
                    && let Some(pairs) = edits.remove("commonLabels")
                {
                    let in_templates = source["kustomize"]["labelIncludeTemplates"] == true;
                    edits.insert("labels".to_owned(), json!([{"pairs": pairs, "includeTemplates": in_templates}]));
                }
                // Argo CD takes a count as text too, and kustomize does not.
                for entry in edits
                    .get_mut("replicas")
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_object_mut)
                {
                    entry
                        .entry("count")
                        .and_modify(|count| *count = scalar(count).parse::<u32>().map_or(count.clone(), Value::from));
                }
                self.reader.kustomize(&Build { directory, edits }, &|text| text.into())
            } else if self.reader.tree.is_file(&paths::join(&directory, "Chart.yaml")) && !is_plain {
                self.argo_chart(pointer, source, Chart::Local(directory))
            } else {
                self.argo_directory(pointer, &directory, &source["directory"])
            };
        if !matches!(revision.as_str(), "" | "HEAD" | "main" | "master") {
            found
                .notices
                .push(format!("Applications deploy the revision {revision}; their paths were read as they are here"));
        }
        found
    }

    fn argo_directory(&self, pointer: &Pointer, directory: &str, options: &Value) -> Found {
        let is_generated = Kustomization::file_in(self.reader.tree, directory).is_some();
        let (mut inputs, mut found) =
            self.scan(directory, (options["recurse"] != true && !is_generated).then_some(1), false);
        // In Argo CD's globs, `*` crosses directories.
        let glob = |key: &str| globset::GlobSet::new([globset::Glob::new(text(&options[key])?).ok()?]).ok();
        let (include, exclude) = (glob("include"), glob("exclude"));
        inputs.retain(|input: &Input| {
            let inside = paths::below(directory, input.path()).unwrap_or_default();
            let is_skipped =
                || self.reader.tree.read(input.path()).is_ok_and(|text| text.contains("+argocd:skip-file-rendering"));
            include.as_ref().is_none_or(|glob| glob.is_match(inside))
                && !exclude.as_ref().is_some_and(|glob| glob.is_match(inside))
                && !is_skipped()
        });
        found.absorb(self.read(inputs));
        let mut entries = std::fs::read_dir(self.reader.tree.absolute(directory)).into_iter().flatten().flatten();
        if entries.any(|entry| entry.file_name().to_string_lossy().ends_with(".jsonnet")) {
            found.objects.push(hidden(pointer, "deploys Jsonnet", PIPE_HELP).into());
        }
        found
    }

    fn argo_chart(&self, pointer: &Pointer, source: &Value, chart: Chart) -> Found {
        let helm = &source["helm"];
        let is_optional = helm["ignoreMissingValueFiles"] == true;
        let mut values = Vec::new();
        for name in items(&helm["valueFiles"]).iter().filter_map(text) {
            // `$source/path` and `/path` start at the top of a repository.
            let from_top =
                name.strip_prefix('$').and_then(|rest| Some(rest.split_once('/')?.1)).or(name.strip_prefix('/'));
            let file = match (&chart, from_top) {
                (_, Some(path)) => self.resolve(path),
                (Chart::Local(directory), None) => Some(paths::join(directory, name)),
                (Chart::Remote(_), None) => {
                    values.push(Values::InChart { path: name.to_owned(), is_optional });
                    continue;
                }
            };
            match file.filter(|file| self.reader.tree.is_file(file)) {
                Some(file) => values.push(Values::File(file)),
                None if is_optional => {}
                None => {
                    return Found::gap(hidden(
                        pointer,
                        &format!("takes values from {name}, which is not in this repo"),
                        PIPE_HELP,
                    ));
                }
            }
        }
        let inline = if helm["valuesObject"].is_object() {
            Some(helm["valuesObject"].to_string())
        } else {
            text(&helm["values"]).map(str::to_owned)
        };
        values.extend(inline.map(Values::Text));
        let set = |one: &Value| Values::Set {
            path: scalar(&one["name"]),
            value: scalar(&one["value"]),
            is_text: one["forceString"] == true,
        };
        values.extend(items(&helm["parameters"]).iter().map(set));
        self.reader.helm(&Release {
            chart,
            name: Some(text(&helm["releaseName"]).unwrap_or(&pointer.meta.name).to_owned()),
            namespace: text(&helm["namespace"]).or(text(&pointer.body["destination"]["namespace"])).map(str::to_owned),
            values,
            patches: Vec::new(),
            place: pointer.meta.place.clone(),
        })
    }
}
