//! Renders a chart with `helm template`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::locate::Locator;
use super::mirror::{Mirror, Stand};
use super::{Outcome, RemoteChart, scratch_failed};
use crate::config::ChartEntry;
use crate::model::{Gap, Place};
use crate::source::json::items;
use crate::source::{Found, Input, Reader};
use crate::system::scratch;
use crate::{paths, yaml};

/// How deep charts may depend on local charts.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Debug)]
pub enum Chart {
    Local(String),
    Remote(RemoteChart),
}

/// Later values win, and a `Set` wins over all the rest.
#[derive(Clone, Debug)]
pub enum Values {
    File(String),
    /// A file of the chart itself, which it may lack if optional.
    InChart {
        path: String,
        is_optional: bool,
    },
    Text(String),
    /// A value at a dotted path, as `--set` takes it, or `--set-string`.
    Set {
        path: String,
        value: String,
        is_text: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Release {
    pub chart: Chart,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub values: Vec<Values>,
    /// Kustomize patches for the output.
    pub patches: Vec<Value>,
    /// What asks for this release.
    pub place: Place,
}

impl From<&ChartEntry> for Release {
    fn from(entry: &ChartEntry) -> Self {
        Self {
            chart: Chart::Local(entry.path.clone()),
            name: entry.release.clone(),
            namespace: entry.namespace.clone(),
            values: entry.values.iter().cloned().map(Values::File).collect(),
            patches: Vec::new(),
            place: Place::in_file(&paths::join(&entry.path, "Chart.yaml")),
        }
    }
}

impl Reader<'_> {
    pub fn helm(&self, release: &Release) -> Found {
        let mut found = Found::default();
        let local = if let Chart::Local(path) = &release.chart { Some(path) } else { None };
        found.reached.extend(local.cloned());
        match self.renders.once(format!("{release:?}"), || self.helm_text(release)) {
            Err(gap) => found.objects.push(gap.within(release.namespace.as_deref()).into()),
            Ok(text) => {
                found.read.insert(Input::Chart(local.cloned().unwrap_or_else(|| release.place.to_string())));
                let no_patches = BTreeSet::new();
                let mut locator = Locator::new(self, None, &no_patches);
                for document in yaml::documents(&text) {
                    let template =
                        document.text.lines().find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'));
                    let file = local.zip(template).map(|(chart, (_, template))| paths::join(chart, template.trim()));
                    found.objects.extend(locator.read(
                        document.text,
                        file.as_deref().filter(|file| self.tree.is_file(file)),
                        &release.place,
                    ));
                }
            }
        }
        // Helm installs into the release's namespace what names none, though it does not print that.
        for (object, namespace) in found.objects.iter_mut().zip(release.namespace.iter().cycle()) {
            object.place_in(namespace, false);
        }
        found
    }

    pub(in crate::source) fn helm_text(&self, release: &Release) -> Outcome<String> {
        let place = &release.place;
        let (directory, title) = match &release.chart {
            Chart::Local(path) => (self.complete_chart(path, place, 0)?, path),
            Chart::Remote(chart) => (self.unpacked(chart, place)?, &chart.name),
        };
        let mut helm = Command::new("helm");
        helm.args(["template", "--skip-tests", &format!("--kube-version={}.0", self.version)]);
        // Offline, a chart that asks for this kind would be told no, and fall back to a removed API.
        helm.arg(format!("--api-versions={}/PodDisruptionBudget", self.version.policy_api().as_str()));
        helm.arg("--api-versions=autoscaling/v2/HorizontalPodAutoscaler")
            .args(self.is_verbatim.then_some("--include-crds"));
        helm.args(self.api_versions.iter().map(|version| format!("--api-versions={version}")));
        helm.args(release.namespace.iter().map(|namespace| format!("--namespace={namespace}")));
        for values in &release.values {
            helm.args(self.values_flag(values, &directory, place)?);
        }
        helm.arg("--").arg(release.name.as_deref().unwrap_or("release-name")).arg(&directory);
        let text = self.run("helm", vec![helm], &format!("helm cannot render {title}"), place)?;
        if release.patches.is_empty() {
            return Ok(text);
        }
        let body = json!({"resources": ["chart.yaml"], "patches": release.patches});
        self.build_once(&body, &[("chart.yaml", &text)], &format!("the post-renderer of {title} fails"), place)
    }

    fn values_flag(&self, values: &Values, chart: &std::path::Path, place: &Place) -> Outcome<Option<String>> {
        let absent = |path| {
            Box::new(Gap::unreadable(format!("the values file {path} does not exist"), "mend its path", place.clone()))
        };
        let text = match values {
            Values::Set { path, value, is_text } => {
                let is_list = value.starts_with('{') && value.ends_with('}');
                let value = if is_list { value.clone() } else { value.replace("\\,", ",").replace(',', "\\,") };
                return Ok(Some(format!("--set{}={path}={value}", if *is_text { "-string" } else { "" })));
            }
            Values::Text(text) => text.clone(),
            Values::File(path) => {
                self.tree.allows(path).then(|| self.tree.read(path).ok()).flatten().ok_or_else(|| absent(path))?
            }
            Values::InChart { path, is_optional } => match std::fs::read_to_string(chart.join(path)) {
                Ok(text) if !paths::escapes(&paths::clean(path)) => text,
                _ if *is_optional => return Ok(None),
                _ => return Err(absent(path)),
            },
        };
        // Through a private file, since helm would split a path at its commas, and arguments are public.
        let write = || {
            scratch::directory()
                .map(|directory| directory.join("values.yaml"))
                .and_then(|file| std::fs::write(&file, text).map(|()| file))
        };
        Ok(Some(format!("--values={}", write().map_err(|error| scratch_failed(&error, place))?.display())))
    }

    /// A local chart with all its dependencies, which helm insists on. Missing ones are added to a stand-in.
    pub(super) fn complete_chart(&self, path: &str, place: &Place, depth: u32) -> Outcome<PathBuf> {
        if !self.tree.is_file(&paths::join(path, "Chart.yaml")) || depth > MAX_DEPTH {
            return Err(Gap::unreadable(
                format!("{path} is not a chart, or depends on itself"),
                "mend its path",
                place.clone(),
            )
            .into());
        }
        let real = self.tree.real(path).map_err(|error| scratch_failed(&error, place))?;
        let dependencies = |name| {
            let text = self.tree.read(&paths::join(path, name)).unwrap_or_default();
            yaml::to_json(&text)
                .unwrap_or_default()
                .first()
                .map(|file| items(&file["dependencies"]).to_vec())
                .unwrap_or_default()
        };
        let vendored: Vec<String> = std::fs::read_dir(real.join("charts"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        let locked = dependencies("Chart.lock");
        let mut added = BTreeMap::new();
        for dependency in dependencies("Chart.yaml").iter().chain(&dependencies("requirements.yaml")) {
            let text = |of: &Value, key: &str| of[key].as_str().unwrap_or_default().to_owned();
            let (name, repository) = (text(dependency, "name"), text(dependency, "repository"));
            let is_it = |file: &String| {
                file.strip_prefix(&name)
                    .is_some_and(|rest| rest.is_empty() || (rest.starts_with('-') && rest.ends_with(".tgz")))
            };
            if vendored.iter().any(is_it) || !crate::model::names::is_label_value(&name) {
                continue;
            }
            let version = text(locked.iter().find(|lock| lock["name"] == name).unwrap_or(dependency), "version");
            let source = match repository.strip_prefix("file://") {
                Some(local) => self.complete_chart(&paths::join(path, local), place, depth + 1)?,
                None => {
                    self.unpacked(&RemoteChart { repository, name: name.clone(), version, plain_http: false }, place)?
                }
            };
            added.insert(real.join("charts").join(name), Stand::Link(source));
        }
        if added.is_empty() {
            return Ok(real);
        }
        Mirror::new(&real, &added).map(|mirror| mirror.of(&real)).map_err(|error| scratch_failed(&error, place))
    }
}
