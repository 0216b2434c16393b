//! Turns each release of a helmfile, as helmfile has rendered it, into a target.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{FAILURE, HAS_SYNTAX_ERROR, Installed, State, release_gap};
use crate::model::{Doubt, DoubtCause, GapKind, Place};
use crate::source::repo::deployers::resolve::root_of_directory;
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{
    Chart, ChartVersion, Leniency, Release, RemoteChart, Root, SECRET_TEXT, Target,
    TargetNamespace, Values,
};
use crate::text::digest::Digest;
use crate::text::paths;
use crate::text::position::position_of;
use crate::yaml::json::{fields, items, map_strings, scalar, strings, text};

/// The keys that `templates/helmfile/filter.gotmpl` adds to labels and values.
const CHART: &str = "pdbopsChart";
const UNKNOWN: &str = "pdbopsUnknown";
const UNKNOWN_FIELD: &str = "pdbopsField";

impl State {
    pub fn environments(&self) -> BTreeSet<String> {
        fields(&self.body["environments"])
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub fn installed(&self, tree: &Tree) -> Vec<Installed> {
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
                        .map(|what| gap(&format!("depends on {what}")).into()),
                    doubts: Vec::from_iter(self.unknown_field(release, &place)),
                    ..Target::of_root(root)
                },
                Err(problem) => {
                    let mut gap = gap(&problem);
                    if release[HAS_SYNTAX_ERROR] == true {
                        (gap.kind, gap.help) = (GapKind::Unreadable, "fix that file".to_owned());
                    }
                    Target {
                        hidden_inputs: Some(Digest::of(&(&release["values"], &release["set"]))),
                        ..Target::of_gap(gap)
                    }
                }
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
    pub fn releases(&self) -> impl Iterator<Item = &Value> {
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
            None => return Ok(root_of_directory(tree, &path)),
        };

        let own_or_shared = |key: &str| {
            if release[key].is_null() {
                &self.body[key]
            } else {
                &release[key]
            }
        };
        Ok(Root::from(Release {
            name: Some(name),
            namespace: namespace.map(str::to_owned),
            values: self.values(release, tree),
            kube_version: text(own_or_shared("kubeVersion")).map(str::to_owned),
            api_versions: items(own_or_shared("apiVersions"))
                .iter()
                .map(scalar)
                .collect(),
            skips_schema: release["skipSchemaValidation"] == true
                || self.body["helmDefaults"]["skipSchemaValidation"] == true,
            ..Release::of(chart, place)
        }))
    }

    /// For `oci://registry/name`, for the URL of an archive, and for `repository/name` with one of its `repositories`.
    fn remote_chart(&self, written: &str, release: &Value) -> Option<RemoteChart> {
        let version = ChartVersion::Range(scalar(&release["version"]));
        if let Some(chart) = RemoteChart::in_registry(written) {
            return Some(match chart.version {
                ChartVersion::Range(_) => RemoteChart { version, ..chart },
                _ => chart,
            });
        }

        if let Some((repository, name)) = written
            .rsplit_once('/')
            .filter(|_| written.starts_with("http") && written.ends_with(".tgz"))
        {
            return Some(RemoteChart {
                repository: repository.to_owned(),
                name: name.to_owned(),
                version: ChartVersion::Archive,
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

    /// The filter marks a release, or a whole helmfile, that has a key which it does not know.
    fn unknown_field(&self, release: &Value, place: &Place) -> Option<Arc<Doubt>> {
        let mut marked = [&release["labels"], &self.body["commonLabels"]].into_iter();
        let key = marked.find_map(|labels| text(&labels[UNKNOWN_FIELD]))?;
        let reason = format!(
            "{} has the field `{key}`, whose effect pdbops does not know",
            self.file
        );
        Some(Doubt::new(DoubtCause::UnknownField, reason, place))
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

        // A switch may turn on whole workloads, and several together are more than trials can tell.
        let is_unknown = strings(&release["values"])
            .iter()
            .any(|text| text.ends_with("type:bool]"));
        is_unknown.then(|| "a value that is encrypted".to_owned())
    }
}
