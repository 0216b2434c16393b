//! Tells charts of the custom resources that their cluster serves, as Flux and Argo CD do.
//!
//! Which those are is known only once a graph has been grouped into environments, and it hardly ever
//! matters. So charts are first told of none. The few whose workloads or budgets turn out to depend on
//! that are marked, and are told in a second expansion of what their environment installs.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use serde_json::Value;

use super::Expander;
use crate::model::names::group_of;
use crate::model::{Cause, Doubt, DoubtCause};
use crate::source::repo::graph::{Node, OpenApis, Progress, Reading, Release, Root, Target};
use crate::source::repo::render::ANY_COMPUTED_API;
use crate::text::digest::Digest;
use crate::yaml;
use crate::yaml::json::{items, text};

const MOST_TRIED_ALONE: usize = 6;

/// By [`key_of`] a target.
pub type ServedApis = HashMap<Digest, Vec<String>>;

impl Expander<'_> {
    /// Reads a target with the APIs that it is known to be served, and gives the target as it was read.
    /// If a chart fails for lack of another, it is told of that one too, since the CRD may be in a source
    /// that is not visible, or installed by hand.
    pub(super) fn read_with_apis(
        &self,
        target: &Target,
        read: impl Fn(&Target) -> Reading,
    ) -> (Reading, Option<Target>) {
        let known = (!self.served.is_empty())
            .then(|| self.served.get(&key_of(target)))
            .flatten();
        let mut told = known.map(|apis| target.clone().serving(apis));
        let mut reading = read(told.as_ref().unwrap_or(target));

        let has_failed = reading.progress == Progress::Failed
            && reading.gaps().any(|gap| gap.cause == Cause::ProgramFailed);
        let is_open = has_failed
            || reading
                .doubts
                .iter()
                .any(|doubt| doubt.cause == DoubtCause::AsksCluster);
        let Some(asked) = is_open.then(|| self.apis_asked(target, &reading)).flatten() else {
            return (reading, told);
        };
        let base = told.as_ref().unwrap_or(target);
        if has_failed && let Some(needed) = self.apis_needed(base, &asked, &reading) {
            let with_needed = base.clone().serving(&[base.served(), &needed].concat());
            let failure = reading.gaps().last().map(|gap| gap.place.clone());
            reading = read(&with_needed);
            let wanted = match needed.iter().any(|api| api == ANY_COMPUTED_API) {
                true => "an API whose name it computes".to_owned(),
                false => format!(
                    "the API {}, which nothing in sight installs",
                    needed.join(" and ")
                ),
            };
            let reason = format!(
                "a chart needs {wanted}; if the cluster has it, list it under `apiVersions`"
            );
            failure.into_iter().for_each(|place| {
                reading.doubt(Doubt::new(DoubtCause::AsksCluster, &reason, &place))
            });
            told = Some(with_needed);
        }
        let target = key_of(target);
        reading.open_apis = Some(OpenApis { target, asked }.into());
        (reading, told)
    }

    /// `None` if none of the target's charts asks about APIs at all.
    fn apis_asked(&self, target: &Target, reading: &Reading) -> Option<BTreeSet<String>> {
        let helm = &self.reader.renderer.helm;
        let of_release = |release: &Release| {
            let text = helm
                .charts
                .text_of(release)
                .ok()
                .filter(|text| text.has_any(&["APIVersions"]))?;
            Some(text.apis_asked(&helm.given_values(&release.values)))
        };
        releases_of(target, reading)
            .filter_map(of_release)
            .reduce(|all, more| &all | &more)
    }

    /// The fewest of the asked APIs with which the target renders. Its error often names them, or else
    /// the template that asks. All at once come last, since a chart may also refuse an API.
    fn apis_needed(
        &self,
        target: &Target,
        asked: &BTreeSet<String>,
        failed: &Reading,
    ) -> Option<Vec<String>> {
        let renders_with = |apis: &[String]| {
            let root = target
                .clone()
                .serving(&[target.served(), apis].concat())
                .root;
            !apis.is_empty() && root.is_some_and(|root| self.reader.documents(&root).is_some())
        };
        let all = Vec::from_iter(
            asked
                .iter()
                .filter(|api| !target.served().contains(api))
                .cloned(),
        );
        let error = &failed.gaps().last()?.message;
        let charts = &self.reader.renderer.helm.charts;
        let texts = Vec::from_iter(
            releases_of(target, failed).filter_map(|release| charts.text_of(release).ok()),
        );
        let literals = Vec::from_iter(texts.iter().flat_map(|text| text.literals_near(error)));

        let named = Vec::from_iter(all.iter().filter(|api| error.contains(*api)).cloned());
        let near = all
            .iter()
            .filter(|api| literals.contains(&api.as_str()))
            .take(MOST_TRIED_ALONE);
        let computed = vec![ANY_COMPUTED_API.to_owned()];
        let mut guesses = [named]
            .into_iter()
            .chain(near.map(|api| vec![api.clone()]))
            .chain([all.clone()])
            .chain(
                texts
                    .iter()
                    .any(|text| text.computes_api())
                    .then_some(computed),
            );
        let mut needed = guesses.find(|apis| renders_with(apis))?;

        // Halves are tried first, since a large chart names dozens.
        let mut step = needed.len().div_ceil(2);
        while step > 0 {
            let mut start = 0;
            while start < needed.len() {
                let without =
                    [&needed[..start], &needed[needed.len().min(start + step)..]].concat();
                if renders_with(&without) {
                    needed = without;
                } else {
                    start += step;
                }
            }
            step /= 2;
        }
        Some(needed)
    }

    /// What to tell the marked targets of these environments, each of which has a name and nodes. A target
    /// that nothing installs may be in several, and is told of what they all serve.
    pub fn served_apis(&self, environments: &[(&str, Vec<&Node>)]) -> ServedApis {
        let mut served = ServedApis::new();
        for (name, nodes) in environments {
            let open = Vec::from_iter(
                nodes
                    .iter()
                    .filter_map(|node| node.reading.open_apis.as_deref()),
            );
            let groups = BTreeSet::from_iter(
                open.iter()
                    .flat_map(|open| &open.asked)
                    .map(|api| group_of(api)),
            );
            let groups = Vec::from_iter(groups);
            let defined = |node: &&Node| {
                node.root()
                    .map_or(Vec::new(), |root| self.apis_defined_by(root, &groups))
            };
            let installed: BTreeSet<String> = nodes
                .par_iter()
                .filter(|_| !groups.is_empty())
                .flat_map(defined)
                .collect();
            let entry = self
                .options
                .environments
                .iter()
                .find(|entry| entry.name.0 == *name);
            let listed = entry
                .into_iter()
                .flat_map(|entry| &entry.api_versions)
                .map(|api| &api.0);

            for OpenApis { target, asked } in open {
                let is_asked =
                    |api: &&String| asked.iter().any(|other| group_of(other) == group_of(api));
                let apis = Vec::from_iter(
                    installed
                        .iter()
                        .chain(
                            self.options
                                .cluster
                                .apis
                                .iter()
                                .filter(|api| !installed.contains(*api)),
                        )
                        .filter(is_asked)
                        .chain(listed.clone())
                        .cloned(),
                );
                served
                    .entry(*target)
                    .or_insert_with(|| apis.clone())
                    .retain(|api| apis.contains(api));
            }
        }
        served.retain(|_, apis| !apis.is_empty());
        served
    }

    /// The APIs of these groups that a root adds to its cluster.
    fn apis_defined_by(&self, root: &Root, groups: &[&str]) -> Vec<String> {
        let charts = &self.reader.renderer.helm.charts;
        let texts = match root {
            Root::File(path) => self.tree().read_if_file(path).map(|text| vec![text]),
            Root::Release(release) => self.reader.documents(&Root::from(Release {
                includes_crds: charts.has_definitions_with(release, groups),
                ..Release::clone(release)
            })),
            _ => self.reader.documents(root),
        };
        let may_define = |text: &str| {
            ["CustomResourceDefinition", "APIService"]
                .iter()
                .any(|kind| text.contains(kind))
                && groups.iter().any(|group| text.contains(group))
        };
        let mut apis = Vec::new();
        for text in texts.iter().flatten().filter(|text| may_define(text)) {
            let documents = yaml::documents(text);
            let parsed = documents
                .iter()
                .filter(|document| may_define(document.text))
                .filter_map(|document| document.parse().ok());
            apis.extend(parsed.flat_map(|tree| apis_of(&tree.root.to_json())));
        }
        apis
    }
}

fn key_of(target: &Target) -> Digest {
    Digest::of(&(target, target.destination))
}

fn releases_of<'r>(target: &'r Target, reading: &'r Reading) -> impl Iterator<Item = &'r Release> {
    target.release().into_iter().chain(&reading.inner_releases)
}

/// The APIs that a CRD or an APIService makes a cluster serve.
fn apis_of(object: &Value) -> Vec<String> {
    let spec = &object["spec"];
    let group = text(&spec["group"])
        .filter(|_| object["kind"] == "CustomResourceDefinition" || object["kind"] == "APIService");
    let listed = items(&spec["versions"])
        .iter()
        .filter(|version| version["served"] != false);
    let versions = listed
        .map(|version| &version["name"])
        .chain([&spec["version"]])
        .filter_map(text);

    let mut apis = Vec::from_iter(items(&object["items"]).iter().flat_map(apis_of));
    for api in versions.filter_map(|version| Some(format!("{}/{version}", group?))) {
        apis.extend(text(&spec["names"]["kind"]).map(|kind| format!("{api}/{kind}")));
        apis.push(api);
    }
    apis
}
