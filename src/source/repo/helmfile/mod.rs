//! Turns a helmfile into the roots that it installs in one of its environments.

mod doubts;

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::Tree;
use super::deployers::{Leniency, Target, TargetNamespace};
use super::directory::Directory;
use super::json::{fields, items, map_strings, scalar, strings, text};
use super::render::{
    Chart, OrGap, Query, Release, RemoteChart, Renderer, SECRET_TEXT, Values, ValuesOf,
    has_unknown_size,
};
use super::root::Root;
use crate::model::{Gap, Place};
use crate::text::paths;
use crate::text::position::position_of;
use crate::yaml;
pub use doubts::{compare, installed};

/// The keys that `templates/helmfile/filter.gotmpl` adds to labels and values.
const CHART: &str = "pdbopsChart";
const UNKNOWN: &str = "pdbopsUnknown";

/// The key under which a release holds the reason that its values could not be rendered.
const FAILURE: &str = "pdbopsFailure";

pub const HELP: &str = "pipe `helmfile template` to `pdbops COMMAND -`, or use `--cluster`";

/// One helmfile as helmfile has rendered it.
pub struct State {
    pub file: String,
    body: Value,
}

pub struct Installed {
    pub namespace: Option<String>,
    pub name: String,
    /// Its own `kubeContext`.
    context: Option<String>,
    pub place: Place,
    pub target: Target,
}

/// The helmfile and each that it includes. Values that fail hide only their own release, so if any
/// do, each release is built by itself.
pub fn states(renderer: &Renderer, tree: &Tree, query: Query) -> OrGap<Vec<State>> {
    let with_values_of = |values| build(renderer, tree, Query { values, ..query });
    let failure = match with_values_of(ValuesOf::All) {
        Ok(states) => return Ok(states),
        Err(failure) => failure,
    };

    let mut states = with_values_of(ValuesOf::None).map_err(|_| failure)?;
    let releases = states
        .iter_mut()
        .filter_map(|it| it.body.get_mut("releases")?.as_array_mut());
    releases
        .flatten()
        .collect::<Vec<_>>()
        .into_par_iter()
        .for_each(|release| {
            let name = scalar(&release["name"]);
            let alone = build(
                renderer,
                tree,
                Query {
                    values: ValuesOf::Release(&name),
                    ..query
                },
            );
            let is_it = |other: &&Value| {
                other["name"] == name && other["namespace"] == release["namespace"]
            };
            match alone.as_deref().map(|all| {
                all.iter()
                    .flat_map(|it| items(&it.body["releases"]))
                    .find(is_it)
            }) {
                Ok(Some(with_values)) => *release = with_values.clone(),
                Ok(None) => release["installed"] = false.into(),
                Err(gap) => release[FAILURE] = gap.message.clone().into(),
            }
        });
    Ok(states)
}

fn build(renderer: &Renderer, tree: &Tree, query: Query) -> OrGap<Vec<State>> {
    let (file, output) = (query.file, renderer.helmfile.build(&query)?);
    let mut states = Vec::new();
    for document in yaml::documents(&output) {
        let source = document
            .text
            .lines()
            .find_map(|line| line.strip_prefix("#  Source: "));
        let shown = source.and_then(|path| tree.shown(Path::new(path.trim()), paths::parent(file)));
        let parsed = document.parse().map_err(|error| {
            Gap::not_visible(
                format!("the output of helmfile does not parse: {error}"),
                HELP,
                Place::in_file(file),
            )
        })?;
        states.push(State {
            file: shown.unwrap_or(file.to_owned()),
            body: parsed.root.to_json(),
        });
    }

    // A repository that one helmfile adds is there for the others too. Its own come first.
    let shared: Vec<Value> = states
        .iter()
        .flat_map(|it| items(&it.body["repositories"]))
        .cloned()
        .collect();
    for state in states.iter_mut().filter(|it| it.body.is_object()) {
        state.body["repositories"] = items(&state.body["repositories"])
            .iter()
            .chain(&shared)
            .cloned()
            .collect();
    }
    Ok(states)
}

fn release_gap(name: &str, namespace: Option<&str>, place: &Place, problem: &str) -> Gap {
    Gap::not_visible(format!("the release {name} {problem}"), HELP, place.clone()).within(namespace)
}

impl State {
    pub fn environments(&self) -> BTreeSet<String> {
        fields(&self.body["environments"])
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn installed(&self, tree: &Tree) -> Vec<Installed> {
        let source = tree.read(&self.file).unwrap_or_default();
        let mut all = Vec::new();
        for release in self.releases() {
            let name = scalar(&release["name"]);
            let (line, column) = position_of(&format!("name: {name}"), &source).unwrap_or_default();
            let place = Place {
                line,
                column,
                ..Place::in_file(&self.file)
            };
            let namespace = text(&self.body["namespace"]).or(text(&release["namespace"]));
            let gap = |problem: &str| release_gap(&name, namespace, &place, problem);

            let target = match self.root(release, namespace, &place, tree) {
                Ok(root) => Target {
                    namespace: namespace
                        .filter(|_| !matches!(root, Root::Release(_)))
                        .map(|it| TargetNamespace::Default(it.to_owned())),
                    unknown_values: self
                        .unknown_input(release)
                        .map(|what| gap(&format!("depends on {what}"))),
                    ..Target::of_root(root)
                },
                Err(problem) => Target::of_gap(gap(&problem)),
            };
            all.push(Installed {
                context: text(&release["kubeContext"]).map(str::to_owned),
                namespace: namespace.map(str::to_owned),
                name,
                place,
                target: target.lenient(Leniency::Charts),
            });
        }
        all
    }

    /// Those that are installed, and whose `condition` holds.
    fn releases(&self) -> impl Iterator<Item = &Value> {
        items(&self.body["releases"]).iter().filter(|release| {
            let value_at = |path: &str| {
                path.split('.')
                    .fold(&self.body["renderedvalues"], |map, key| &map[key])
            };
            let holds =
                text(&release["condition"]).is_none_or(|it| it == "true" || *value_at(it) == true);
            release["installed"] != false && holds
        })
    }

    /// The error completes a sentence about the release.
    fn root(
        &self,
        release: &Value,
        namespace: Option<&str>,
        place: &Place,
        tree: &Tree,
    ) -> Result<Root, String> {
        let name = scalar(&release["name"]);
        if let Some(failure) = text(&release[FAILURE]) {
            return Err(format!("has values that fail: {failure}"));
        }
        if name.contains('$') || namespace.is_some_and(|it| it.contains('$')) {
            return Err("takes its name or namespace from an environment variable".to_owned());
        }

        // helmfile also installs a kustomization or plain manifests, as if they were a chart.
        let written = scalar(&release["labels"][CHART]);
        let path = tree.given(&paths::join(paths::parent(&self.file), &written));
        let chart = match self.remote_chart(&written, release) {
            _ if tree.is_chart(&path) => Chart::Local(path),
            Some(chart) => Chart::Remote(chart),
            None if written.is_empty() || !tree.is_dir(&path) => {
                return Err(format!(
                    "has the chart {written}, which is not in this repo"
                ));
            }
            None if paths::KUSTOMIZATIONS
                .iter()
                .any(|it| tree.is_file(&paths::join(&path, it))) =>
            {
                return Ok(Root::kustomization(&path));
            }
            None => {
                return Ok(Root::Directory(Directory {
                    path,
                    recurse: true,
                    ..Directory::default()
                }));
            }
        };

        let own_or_shared = |key: &str| {
            if release[key].is_null() {
                &self.body[key]
            } else {
                &release[key]
            }
        };
        Ok(Root::Release(Release {
            name: Some(name),
            namespace: namespace.map(str::to_owned),
            values: self.values(release, tree),
            kube_version: text(own_or_shared("kubeVersion")).map(str::to_owned),
            api_versions: items(own_or_shared("apiVersions"))
                .iter()
                .map(scalar)
                .collect(),
            ..Release::of(chart, place)
        }))
    }

    /// For `oci://registry/name`, and for `repository/name` with one of its `repositories`.
    fn remote_chart(&self, written: &str, release: &Value) -> Option<RemoteChart> {
        let version = scalar(&release["version"]);
        if let Some((repository, name)) = written
            .rsplit_once('/')
            .filter(|_| written.starts_with("oci://"))
        {
            return Some(RemoteChart {
                repository: repository.to_owned(),
                name: name.to_owned(),
                version,
                plain_http: false,
            });
        }

        let (alias, name) = written.split_once('/')?;
        let repository = items(&self.body["repositories"])
            .iter()
            .find(|it| it["name"] == alias)?;
        let url = scalar(&repository["url"]);
        Some(RemoteChart {
            repository: if repository["oci"] == true && !url.contains("://") {
                format!("oci://{url}")
            } else {
                url
            },
            name: name.to_owned(),
            version,
            plain_http: repository["plainHttp"] == true,
        })
    }

    fn values(&self, release: &Value, tree: &Tree) -> Vec<Values> {
        let mut values = Vec::new();
        for mut layer in items(&release["values"])
            .iter()
            .filter_map(Value::as_object)
            .cloned()
        {
            layer.retain(|key, _| key != UNKNOWN && key != "sops");
            let as_variable = |text: &str| {
                if text.starts_with("ENC[") && text.ends_with("type:str]") {
                    SECRET_TEXT
                } else {
                    text
                }
                .to_owned()
            };
            values.push(Values::Text(
                map_strings(&layer.into(), &as_variable).to_string(),
            ));
        }

        for entry in items(&release["set"]) {
            let path = scalar(&entry["name"]);
            let file =
                text(&entry["file"]).map(|file| paths::join(paths::parent(&self.file), file));
            values.push(match (file, items(&entry["values"])) {
                (Some(file), _) => {
                    tree.read_if_file(&file)
                        .map_or(Values::Missing(file), |value| Values::SetFile {
                            path,
                            value,
                        })
                }
                (None, []) => Values::Set {
                    path,
                    value: scalar(&entry["value"]),
                },
                (None, list) => Values::Set {
                    path,
                    value: format!("{{{}}}", Vec::from_iter(list.iter().map(scalar)).join(",")),
                },
            });
        }
        for entry in items(&release["setString"]) {
            values.push(Values::SetString {
                path: scalar(&entry["name"]),
                value: scalar(&entry["value"]),
            });
        }
        values
    }

    /// What the release's sizes may depend on that is not in the repo, or that was left out.
    fn unknown_input(&self, release: &Value) -> Option<String> {
        let marked = items(&release["values"]).iter().chain([
            &release["labels"],
            &self.body["commonLabels"],
            &self.body["renderedvalues"],
        ]);
        if let Some(what) = marked.filter_map(|it| text(&it[UNKNOWN])).next() {
            return Some(what.to_owned());
        }

        let values = all_values(release);
        let is_unknown = has_unknown_size(&values)
            || strings(&values).iter().any(|it| it.ends_with("type:bool]"));
        is_unknown
            .then(|| "a value that is encrypted, or that comes from outside the repo".to_owned())
    }
}

fn all_values(release: &Value) -> Value {
    let set = items(&release["set"])
        .iter()
        .chain(items(&release["setString"]));
    let set = set.map(|entry| json!({scalar(&entry["name"]): entry["value"]}));
    items(&release["values"])
        .iter()
        .cloned()
        .chain(set)
        .collect()
}
