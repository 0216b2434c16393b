//! Turns a Helm source of an Argo CD Application into a release.

use serde_json::Value;

use super::source::Source;
use super::value_files::ValueFiles;
use crate::source::repo::graph::{Chart, Release, RemoteChart, Target, Values};
use crate::source::repo::programs::OrGap;
use crate::yaml::json::{items, scalar, text};

pub fn remote_chart(source: &Value, name: &str) -> Chart {
    // Argo CD writes the URL of an OCI registry without a scheme.
    let mut repository = scalar(&source["repoURL"]);
    if !repository.contains("://") {
        repository.insert_str(0, "oci://");
    }

    Chart::Remote(RemoteChart {
        repository,
        name: name.to_owned(),
        version: scalar(&source["targetRevision"]),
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
