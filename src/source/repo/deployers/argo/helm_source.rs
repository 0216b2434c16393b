//! Turns a Helm source of an Argo CD Application into a release.

use serde_json::Value;

use super::source::Source;
use super::value_files::ValueFiles;
use crate::model::names::is_version_range;
use crate::source::repo::graph::{Chart, ChartVersion, Release, RemoteChart, Target, Values};
use crate::source::repo::programs::OrGap;
use crate::text::paths;
use crate::yaml::json::{items, scalar, text};

/// The chart that a source takes from a repository or a registry, if it takes one.
pub fn remote_chart(source: &Value) -> Option<RemoteChart> {
    let (url, revision) = (
        scalar(&source["repoURL"]),
        scalar(&source["targetRevision"]),
    );
    let name = text(&source["chart"]);

    // With the scheme, the URL is the chart's whole address. A path in it leads to plain manifests.
    if url.starts_with("oci://") {
        let is_top = text(&source["path"]).is_none_or(|path| paths::clean(path) == ".");
        let version = match ChartVersion::of_tag(&revision) {
            ChartVersion::Tag(range) if range.is_empty() || is_version_range(&range) => {
                ChartVersion::Range(range)
            }
            version => version,
        };
        let is_deployed = name.is_some() || source["ref"].is_null() || !source["path"].is_null();
        let chart = RemoteChart::in_registry(&url).filter(|_| is_top && is_deployed)?;
        return Some(RemoteChart { version, ..chart });
    }

    let is_registry = !url.contains("://");
    Some(RemoteChart {
        repository: if is_registry {
            format!("oci://{url}")
        } else {
            url
        },
        name: name?.to_owned(),
        version: match ChartVersion::of_tag(&revision) {
            digest @ ChartVersion::Digest(_) if is_registry => digest,
            _ => ChartVersion::Range(revision),
        },
        plain_http: false,
    })
}

pub fn target(source: &Source, chart: Chart) -> OrGap<Target> {
    let (application, helm) = (source.application, &source.spec["helm"]);
    let mut files = ValueFiles::new(source, &chart);

    let mut values = files.listed()?;
    values.extend(inline_values(helm));
    values.extend(
        items(&helm["parameters"])
            .iter()
            .map(|it| parameter(it, source)),
    );
    for parameter in items(&helm["fileParameters"]) {
        values.extend(files.file_parameter(parameter)?);
    }
    let ValueFiles {
        unknown,
        borrowed,
        doubts,
        ..
    } = files;

    let name = text(&helm["releaseName"]).unwrap_or(&application.meta.name);
    let destination = &application.body["destination"];
    let namespace = text(&helm["namespace"]).or(text(&destination["namespace"]));
    let release = Release {
        name: Some(name.to_owned()),
        namespace: namespace.map(str::to_owned),
        values,
        kube_version: text(&helm["kubeVersion"]).map(str::to_owned),
        api_versions: items(&helm["apiVersions"]).iter().map(scalar).collect(),
        skips_schema: helm["skipSchemaValidation"] == true,
        ..Release::of(chart, &application.meta.place)
    };
    Ok(Target {
        unknown_values: unknown.map(Box::new),
        borrowed,
        doubts,
        ..Target::of_root(release)
    })
}

fn inline_values(helm: &Value) -> Option<Values> {
    if helm["valuesObject"].is_object() {
        return Some(Values::Text(helm["valuesObject"].to_string()));
    }
    text(&helm["values"]).map(|text| Values::Text(text.to_owned()))
}

fn parameter(parameter: &Value, source: &Source) -> Values {
    let path = scalar(&parameter["name"]);
    let value = source.expand(&scalar(&parameter["value"]));
    if parameter["forceString"] == true {
        Values::SetString { path, value }
    } else {
        Values::Set { path, value }
    }
}
