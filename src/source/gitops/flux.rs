//! Flux's Kustomization and HelmRelease.

use serde_json::{Map, Value, json};

use super::substitute::Variables;
use super::{Follower, PIPE_HELP, Step, hidden, place_all};
use crate::model::{Gap, Pointer};
use crate::paths;
use crate::source::Found;
use crate::source::json::{items, scalar, text};
use crate::source::render::{Build, Chart, Kustomization, Release, RemoteChart, Values};

/// The object that a `{kind, name, namespace}` reference from `pointer` names.
fn lookup<'k>(known: &'k [Pointer], reference: &Value, pointer: &Pointer) -> Option<&'k Pointer> {
    let namespace = text(&reference["namespace"]).or(pointer.meta.namespace());
    let mut named = known
        .iter()
        .rev()
        .filter(|other| reference["kind"] == other.meta.kind.as_str() && reference["name"] == other.meta.name.as_str());
    named.find(|other| other.meta.namespace().zip(namespace).is_none_or(|(theirs, ours)| theirs == ours))
}

pub(super) fn has_its_variables(pointer: &Pointer, known: &[Pointer]) -> bool {
    let references = items(&pointer.body["postBuild"]["substituteFrom"]);
    references.iter().all(|reference| reference["kind"] != "ConfigMap" || lookup(known, reference, pointer).is_some())
}

pub(super) fn release_namespace(pointer: &Pointer) -> Option<&str> {
    text(&pointer.body["targetNamespace"]).or(pointer.meta.namespace())
}

fn variables(pointer: &Pointer, known: &[Pointer]) -> Option<Variables> {
    let build = &pointer.body["postBuild"];
    let sources: Vec<_> =
        items(&build["substituteFrom"]).iter().map(|reference| lookup(known, reference, pointer)).collect();
    let maps = sources.iter().flatten().map(|source| &source.body).chain([&build["substitute"]]);
    let values = maps
        .filter_map(Value::as_object)
        .flatten()
        .map(|(name, value)| (name.clone(), scalar(value).replace('\n', "")))
        .collect();
    Some(Variables { values, is_partial: sources.iter().any(Option::is_none) })
        .filter(|variables| !variables.values.is_empty())
}

/// The patches of a Kustomization or post-renderer, with the older forms in the present one.
fn patches(spec: &Value) -> Vec<Value> {
    let merges = items(&spec["patchesStrategicMerge"]).iter().map(|patch| json!({"patch": patch.to_string()}));
    let operations = items(&spec["patchesJson6902"])
        .iter()
        .map(|patch| json!({"patch": patch["patch"].to_string(), "target": patch["target"]}));
    items(&spec["patches"]).iter().cloned().chain(merges).chain(operations).collect()
}

fn remote_cluster(spec: &Value) -> Option<String> {
    ["secretRef", "configMapRef"].iter().find_map(|key| text(&spec["kubeConfig"][key]["name"])).map(str::to_owned)
}

impl Follower<'_> {
    fn source<'k>(&'k self, known: &'k [Pointer], reference: &Value, pointer: &Pointer) -> Option<&'k Pointer> {
        lookup(known, reference, pointer).or_else(|| lookup(&self.sources, reference, pointer))
    }

    pub(super) fn flux_kustomization(&self, pointer: &Pointer, known: &[Pointer]) -> Step {
        let spec = &pointer.body;
        let path = text(&spec["path"]).unwrap_or(".");
        // The top of any repository exists here too, so there the source has to decide.
        let source = &spec["sourceRef"];
        let url_of = |reference| lookup(&self.sources, reference, pointer).map(|source| &source.body["url"]);
        let is_only = || {
            self.sources.iter().all(|other| {
                other.meta.kind != "GitRepository"
                    || other.meta.name.starts_with("pdbops")
                    || url_of(source) == Some(&other.body["url"])
            })
        };
        let is_ours = source["name"] == "flux-system" || (source["kind"] == "GitRepository" && is_only());
        let mut found = match self.directory(pointer, path) {
            _ if paths::clean(path.trim_start_matches('/')) == "." && !is_ours => {
                Found::gap(hidden(pointer, "points at the top of another source", PIPE_HELP))
            }
            Ok(directory) => self.flux_directory(pointer, &directory, known),
            Err(found) => *found,
        };
        place_all(&mut found, text(&spec["targetNamespace"]), true);
        Step { cluster: remote_cluster(spec), found }
    }

    fn flux_directory(&self, pointer: &Pointer, directory: &str, known: &[Pointer]) -> Found {
        let spec = &pointer.body;
        let mut edits: Map<String, Value> = ["namePrefix", "nameSuffix", "components"]
            .iter()
            .map(|key| ((*key).to_owned(), spec[key].clone()))
            .collect();
        edits.insert("patches".to_owned(), patches(spec).into());
        let common = &spec["commonMetadata"];
        edits.insert("commonAnnotations".to_owned(), common["annotations"].clone());
        edits.insert("labels".to_owned(), common["labels"].as_object().map(|pairs| json!([{"pairs": pairs}])).into());
        edits.retain(|_, value| !value.is_null() && *value != json!([]));
        let variables = variables(pointer, known);
        let mut found = Found::default();
        if Kustomization::load(self.reader.tree, directory).is_none() {
            let inputs;
            (inputs, found) = self.scan(directory, None, true);
            if (edits.is_empty() && variables.is_none()) || inputs.is_empty() {
                found.absorb(self.read(inputs));
                return found;
            }
            let is_yaml = |path: &&str| !path.ends_with(".json") && paths::file_name(path) != crate::config::FILE_NAME;
            let resources = inputs.iter().filter_map(|input| paths::below(directory, input.path())).filter(is_yaml);
            edits.insert("resources".to_owned(), resources.collect());
        }
        let build = Build { directory: directory.to_owned(), edits };
        found.absorb(
            self.reader
                .kustomize(&build, &|text| variables.as_ref().map_or(text.into(), |variables| variables.apply(text))),
        );
        found
    }

    pub(super) fn helm_release(&self, pointer: &Pointer, known: &[Pointer]) -> Step {
        let found = match self.release(pointer, known) {
            Ok(release) => self.reader.helm(&release),
            Err(gap) => Found::gap(gap.within(release_namespace(pointer))),
        };
        Step { cluster: remote_cluster(&pointer.body), found }
    }

    fn release(&self, pointer: &Pointer, known: &[Pointer]) -> Result<Release, Box<Gap>> {
        let spec = &pointer.body;
        let chart = self.chart(pointer, known)?;
        let template = &spec["chart"]["spec"];
        let is_optional = template["ignoreMissingValuesFiles"] == true;
        let mut values = Vec::new();
        for path in items(&template["valuesFiles"]).iter().chain([&template["valuesFile"]]).filter_map(text) {
            values.extend(match (&chart, self.resolve(path)) {
                (Chart::Remote(_), _) => Some(Values::InChart { path: path.to_owned(), is_optional }),
                (_, None) if is_optional => None,
                (_, file) => Some(Values::File(file.unwrap_or(path.to_owned()))),
            });
        }
        for reference in items(&spec["valuesFrom"]) {
            let value = lookup(known, reference, pointer)
                .and_then(|map| map.body[text(&reference["valuesKey"]).unwrap_or("values.yaml")].as_str());
            values.extend(match (value, text(&reference["targetPath"])) {
                (Some(value), None) => Some(Values::Text(value.to_owned())),
                (Some(value), Some(path)) => {
                    Some(Values::Set { path: path.to_owned(), value: value.to_owned(), is_text: false })
                }
                (None, _) if reference["optional"] == true => None,
                // One secret value, such as a password, does not decide a size; a chart may still insist on it.
                (None, Some(path)) if reference["kind"] == "Secret" => {
                    Some(Values::Set { path: path.to_owned(), value: "${secret}".to_owned(), is_text: true })
                }
                (None, _) => {
                    let what = format!(
                        "takes values from {} {}, which is not readable here",
                        scalar(&reference["kind"]),
                        scalar(&reference["name"])
                    );
                    return Err(hidden(pointer, &what, PIPE_HELP).into());
                }
            });
        }
        values.extend(spec["values"].is_object().then(|| Values::Text(spec["values"].to_string())));
        let prefix = text(&spec["targetNamespace"]).map(|namespace| format!("{namespace}-")).unwrap_or_default();
        Ok(Release {
            chart,
            name: Some(
                text(&spec["releaseName"])
                    .map_or_else(|| shorten(format!("{prefix}{}", pointer.meta.name)), str::to_owned),
            ),
            namespace: release_namespace(pointer).map(str::to_owned),
            values,
            patches: items(&spec["postRenderers"])
                .iter()
                .flat_map(|renderer| patches(&renderer["kustomize"]))
                .collect(),
            place: pointer.meta.place.clone(),
        })
    }

    fn chart(&self, pointer: &Pointer, known: &[Pointer]) -> Result<Chart, Box<Gap>> {
        let spec = &pointer.body;
        let missing = |reference: &Value| {
            let what = format!(
                "takes its chart from {} {}, which is not in this repo",
                scalar(&reference["kind"]),
                scalar(&reference["name"])
            );
            Box::new(hidden(pointer, &what, PIPE_HELP))
        };
        let mut template = &spec["chart"]["spec"];
        if spec["chartRef"].is_object() {
            let source = self.source(known, &spec["chartRef"], pointer).ok_or_else(|| missing(&spec["chartRef"]))?;
            template = &source.body;
            if let Some((repository, name)) = text(&template["url"]).and_then(|url| url.rsplit_once('/')) {
                let digest = text(&template["ref"]["digest"]).map(|digest| format!("@{digest}")).unwrap_or_default();
                let version =
                    text(&template["ref"]["semver"]).map_or_else(|| scalar(&template["ref"]["tag"]), str::to_owned);
                let plain_http = template["insecure"] == true;
                return Ok(Chart::Remote(RemoteChart {
                    repository: repository.to_owned(),
                    name: format!("{name}{digest}"),
                    version,
                    plain_http,
                }));
            }
        }
        let (reference, name) = (&template["sourceRef"], scalar(&template["chart"]));
        if reference["kind"] != "HelmRepository" {
            return self
                .resolve(&name)
                .filter(|path| self.reader.tree.is_chart(path))
                .map(Chart::Local)
                .ok_or_else(|| missing(reference));
        }
        let source = &self.source(known, reference, pointer).ok_or_else(|| missing(reference))?.body;
        let plain_http = source["insecure"] == true;
        Ok(Chart::Remote(RemoteChart {
            repository: scalar(&source["url"]),
            name,
            version: scalar(&template["version"]),
            plain_http,
        }))
    }
}

/// Helm allows 53 characters; Flux cuts a longer name to 40, and adds 12 of its hash.
fn shorten(name: String) -> String {
    if name.len() <= 53 || !name.is_ascii() {
        name
    } else {
        format!("{}-{}", &name[..40], crate::words::digest(&name, 12))
    }
}
