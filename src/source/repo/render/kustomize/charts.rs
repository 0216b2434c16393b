//! The entries of a kustomization's `helmCharts`.

use std::path::Path;

use serde_json::{Value, json};

use super::prepare::{Preparer, place_of};
use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::{Replacement, Tree};
use crate::source::repo::graph::{Chart, ChartVersion, Release, RemoteChart, Values};
use crate::source::repo::programs::OrGap;
use crate::source::repo::scan::Kustomization;
use crate::yaml::json::{items, scalar, text, text_or_empty};

/// The directory of a mirror in which a kustomization finds its charts.
const CHART_HOME: &str = ".pdbops-charts";

impl Preparer<'_> {
    /// Kustomize would download the charts of `helmCharts` into the user's tree, so each one is
    /// linked into the mirror, ready to render.
    pub(super) fn supply_charts(&mut self, kustomization: &mut Kustomization, real: &Path) {
        self.leave_out_older_field(kustomization);
        let entries = items(&kustomization.body["helmCharts"]).to_vec();
        if entries.is_empty() {
            return;
        }

        let tree = self.walker.tree;
        let mut supplied = Vec::new();
        for (index, entry) in entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.is_object())
        {
            let place = place_of(tree, kustomization, text_or_empty(&entry["name"]));
            let release = Release {
                served: self.build.served.clone(),
                ..release_of(
                    chart_of(tree, kustomization, entry),
                    kustomization,
                    entry,
                    &place,
                )
            };
            match self.supply_chart(&release, entry, &format!("chart-{index}"), real) {
                Ok(entry) => supplied.push(entry),
                Err(gap) => {
                    let namespace = self.namespace.as_deref().or(entry["namespace"].as_str());
                    self.prepared.gaps.push(gap.within(namespace));
                }
            }
            self.prepared.charts.push(release);
        }

        self.prepared.needs_helm |= !supplied.is_empty();
        kustomization.body["helmCharts"] = supplied.into();
        kustomization.body["helmGlobals"] = json!({"chartHome": CHART_HOME});
    }

    fn leave_out_older_field(&mut self, kustomization: &mut Kustomization) {
        const FIELD: &str = "helmChartInflationGenerator";
        let body = kustomization.body.as_object_mut();
        if body.and_then(|body| body.remove(FIELD)).is_some() {
            let gap = Gap::not_visible(
                Cause::NotSupported,
                format!("the charts under `{FIELD}` were not rendered"),
                "list them under `helmCharts`, which has replaced that field",
                place_of(self.walker.tree, kustomization, FIELD),
            );
            self.prepared
                .gaps
                .push(gap.within(self.namespace.as_deref()));
        }
    }

    /// Links the chart in under `name`, and gives the entry that renders it from there.
    fn supply_chart(
        &mut self,
        release: &Release,
        entry: &Value,
        name: &str,
        real: &Path,
    ) -> OrGap<Value> {
        refuse_flags(entry, &release.place)?;
        let charts = &self.kustomize.charts;
        let loaded = charts.load(release)?;
        let link = Replacement::Link(charts.as_installed(release)?);
        self.prepared
            .replacements
            .insert(real.join(CHART_HOME).join(name), link);
        self.prepared.stubbed.extend(loaded.stubbed);
        self.prepared.resolved.extend(loaded.resolved);

        let mut fields = entry.as_object().cloned().unwrap_or_default();
        fields.retain(|key, _| key != "repo" && key != "version");
        fields.insert("name".to_owned(), name.into());
        // Kustomize 4 has no such field, so it is given only where it can matter.
        if charts
            .text_of(release)
            .is_ok_and(|text| text.has_any(&["APIVersions"]))
        {
            fields.insert("apiVersions".to_owned(), charts.apis_for(release).collect());
        }
        Ok(fields.into())
    }
}

/// The chart that an entry of `helmCharts` names. A copy in the repo comes first.
fn chart_of(tree: &Tree, kustomization: &Kustomization, entry: &Value) -> Chart {
    let path = kustomization.chart_path(entry);
    if tree.is_chart(&path) {
        return Chart::Local(path);
    }
    Chart::Remote(RemoteChart {
        repository: text_or_empty(&entry["repo"]).to_owned(),
        name: text_or_empty(&entry["name"]).to_owned(),
        version: ChartVersion::Range(scalar(&entry["version"])),
        plain_http: false,
    })
}

/// The release that kustomize has helm render, for trials of what its chart asks of a cluster.
fn release_of(
    chart: Chart,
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
        ..Release::of(chart, place)
    }
}

/// Kustomize gives helm the release's name as an argument by itself. As `--post-renderer=PROGRAM`, that
/// would have Helm 3 run a program of the repo's choice.
fn refuse_flags(entry: &Value, place: &Place) -> OrGap<()> {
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
