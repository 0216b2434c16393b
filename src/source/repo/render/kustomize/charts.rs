//! The entries of a kustomization's `helmCharts`.

use serde_json::Value;

use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{Chart, Release, RemoteChart, Values};
use crate::source::repo::programs::OrGap;
use crate::source::repo::scan::Kustomization;
use crate::yaml::json::{items, scalar, text, text_or_empty};

/// The chart that an entry of `helmCharts` names. A copy in the repo comes first; kustomize keeps
/// one that it has downloaded at `NAME` or at `NAME-VERSION/NAME`.
pub fn chart_of(tree: &Tree, kustomization: &Kustomization, entry: &Value) -> Chart {
    let name = text_or_empty(&entry["name"]);
    let version = text_or_empty(&entry["version"]);

    let unversioned = kustomization.chart_path(entry);
    let versioned = format!("{unversioned}-{version}/{name}");
    for path in [unversioned, versioned] {
        if tree.is_chart(&path) {
            return Chart::Local(path);
        }
    }

    Chart::Remote(RemoteChart {
        repository: text_or_empty(&entry["repo"]).to_owned(),
        name: name.to_owned(),
        version: version.to_owned(),
        plain_http: false,
    })
}

/// The release that kustomize has helm render, for trials of what its chart asks of a cluster.
pub fn release_of(
    chart: &Chart,
    kustomization: &Kustomization,
    entry: &Value,
    place: &Place,
) -> Release {
    let file = |path: &Value| Some(Values::File(kustomization.path_of(text(path)?)));
    let inline = &entry["valuesInline"];
    let mut values = Vec::from_iter(file(&entry["valuesFile"]));
    values.extend(inline.is_object().then(|| Values::Text(inline.to_string())));
    values.extend(
        items(&entry["additionalValuesFiles"])
            .iter()
            .filter_map(file),
    );
    Release {
        name: text(&entry["releaseName"]).map(str::to_owned),
        namespace: text(&entry["namespace"]).map(str::to_owned),
        values,
        api_versions: items(&entry["apiVersions"]).iter().map(scalar).collect(),
        ..Release::of(chart.clone(), place)
    }
}

/// Kustomize gives helm the release's name as an argument by itself. As `--post-renderer=PROGRAM`, that
/// would have Helm 3 run a program of the repo's choice.
pub fn refuse_flags(entry: &Value, place: &Place) -> OrGap<()> {
    if text_or_empty(&entry["releaseName"]).starts_with('-') {
        let message = "a `releaseName` starts with `-`, so helm would take it for a flag";
        return Err(Gap::unreadable(
            Cause::InvalidManifest,
            message,
            "rename the release",
            place.clone(),
        )
        .into());
    }
    Ok(())
}
