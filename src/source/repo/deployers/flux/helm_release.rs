//! Turns a Flux HelmRelease into a root.

use serde_json::{Value, json};

use super::values::ReleaseValues;
use super::{artifact, other_cluster, patches, source, title_of};
use crate::model::{DeclaredDeployer, DeployerSource, Gap, GitOpsObject, HELM_RELEASE, Subject};
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::deployers::{Deployer, Turn};
use crate::source::repo::graph::{
    Chart, ChartVersion, IgnoreRule, Release, RemoteChart, Target, Values,
};
use crate::source::repo::programs::OrGap;
use crate::text::digest::digest;
use crate::yaml::json::{is_zero, items, scalar, text};

/// The longest release name that Helm allows.
const MAX_NAME: usize = 53;

const KNOWN_FIELDS: &str = "chartRef chart.metadata chart.spec.chart chart.spec.version chart.spec.sourceRef \
    chart.spec.valuesFile chart.spec.valuesFiles chart.spec.ignoreMissingValuesFiles chart.spec.interval \
    chart.spec.reconcileStrategy chart.spec.verify releaseName targetNamespace kubeConfig values valuesFrom \
    commonMetadata.labels commonMetadata.annotations postRenderers.kustomize.patches \
    postRenderers.kustomize.patchesStrategicMerge \
    postRenderers.kustomize.patchesJson6902 postRenderers.kustomize.images driftDetection.mode \
    driftDetection.ignore suspend dependsOn healthCheckExprs interval maxHistory persistentClient \
    serviceAccountName storageNamespace timeout waitStrategy rollback test uninstall \
    install.crds install.createNamespace install.disableOpenAPIValidation install.disableSchemaValidation \
    install.disableTakeOwnership install.disableWait install.disableWaitForJobs install.remediation \
    install.replace install.serverSideApply install.skipCRDs install.strategy install.timeout \
    upgrade.cleanupOnFail upgrade.crds upgrade.disableOpenAPIValidation upgrade.disableSchemaValidation \
    upgrade.disableTakeOwnership upgrade.disableWait upgrade.disableWaitForJobs upgrade.force \
    upgrade.remediation upgrade.serverSideApply upgrade.strategy upgrade.timeout \
    install.disableHooks=false upgrade.disableHooks=false upgrade.preserveValues=false";

inventory::submit!(Deployer {
    known_fields: KNOWN_FIELDS,
    deploys_directories: false,
    turn: |_, _| Turn::Last,
    inputs: super::inputs_of,
    namespace,
    ..Deployer::new("helm.toolkit.fluxcd.io", "HelmRelease", targets)
});

fn targets(object: &GitOpsObject, context: Context) -> Vec<Target> {
    let target = release_target(object, context).unwrap_or_else(|gap| Target {
        unrendered_values: ReleaseValues::of(object, context.in_environment).layers,
        ..Target::of_gap(gap.within(namespace(object)))
    });
    let deployer = DeclaredDeployer {
        release: Some(Subject::new(
            HELM_RELEASE,
            namespace(object),
            &release_name(object),
        )),
        source: DeployerSource {
            chart: text(&object.body["chart"]["spec"]["chart"]).map(str::to_owned),
            ..DeployerSource::default()
        },
        ..DeclaredDeployer::new((&object.meta).into())
    };
    vec![Target {
        deployer: Some(deployer.into()),
        cluster: other_cluster(&object.body),
        ignored: IgnoreRule::all_in(&object.body["driftDetection"]["ignore"]),
        ..target
    }]
}

/// The namespace that the release is installed in.
fn namespace(object: &GitOpsObject) -> Option<&str> {
    text(&object.body["targetNamespace"]).or(object.meta.namespace())
}

/// A chart, and the source that holds it if it is a directory.
struct ChartSource<'a> {
    chart: Chart,
    files: Option<PathResolver<'a>>,
}

fn release_target(object: &GitOpsObject, context: Context) -> OrGap<Target> {
    let spec = &object.body;
    // `chartRef` may name a HelmChart, whose spec has the form of `chart.spec`.
    let helm_chart = Some(&spec["chartRef"]).filter(|it| it["kind"] == "HelmChart");
    let chart_spec = match helm_chart {
        Some(reference) => source_spec(reference, object, context)?,
        None => &spec["chart"]["spec"],
    };
    let ChartSource { chart, files } = chart(object, chart_spec, context)?;

    let mut values = values_files(chart_spec, files.as_ref());
    let drops_defaults = !values.is_empty();
    let ReleaseValues { layers, unknown } = ReleaseValues::of(object, context.in_environment);
    values.extend(layers);

    let release = Release {
        name: Some(release_name(object)),
        namespace: namespace(object).map(str::to_owned),
        values,
        patches: items(&spec["postRenderers"])
            .iter()
            .flat_map(|it| patches(&it["kustomize"]))
            .chain(common_metadata(spec))
            .collect(),
        drops_defaults,
        skips_schema: ["install", "upgrade"]
            .iter()
            .any(|action| spec[action]["disableSchemaValidation"] == true),
        ..Release::of(chart, &object.meta.place)
    };
    let target = Target {
        unknown_values: unknown.map(|gap| gap.within(namespace(object)).into()),
        // An artifact's chart gets a new version with each revision.
        awaits_version: chart_spec.is_object() && chart_spec["reconcileStrategy"] != "Revision",
        ..Target::of_root(release)
    };
    Ok(match files {
        Some(files) => files.holding(target),
        None => {
            let references = [&spec["chartRef"], &chart_spec["sourceRef"]].into_iter();
            let sources =
                references.filter_map(|reference| source::find(reference, object, context));
            target.doubted(sources.flat_map(source::doubts))
        }
    })
}

fn release_name(object: &GitOpsObject) -> String {
    if let Some(name) = text(&object.body["releaseName"]) {
        return name.to_owned();
    }

    let name = match text(&object.body["targetNamespace"]) {
        Some(namespace) => format!("{namespace}-{}", object.meta.name),
        None => object.meta.name.to_string(),
    };
    if name.len() <= MAX_NAME || !name.is_ascii() {
        return name;
    }
    // Flux cuts a longer name to 40 characters, and adds 12 of its hash.
    format!("{}-{}", &name[..40], digest(&name, 12))
}

fn chart<'a>(
    object: &GitOpsObject,
    chart_spec: &Value,
    context: Context<'a>,
) -> OrGap<ChartSource<'a>> {
    let remote = |chart| ChartSource {
        chart: Chart::Remote(chart),
        files: None,
    };
    let (reference, name) = match &object.body["chartRef"] {
        direct if direct["kind"] == artifact::KIND => (direct, ".".to_owned()),
        direct if direct["kind"] == "OCIRepository" => {
            let chart = oci_chart(source_spec(direct, object, context)?);
            return chart.map(remote).ok_or_else(|| not_in_repo(direct, object));
        }
        _ => (&chart_spec["sourceRef"], scalar(&chart_spec["chart"])),
    };

    if reference["kind"] == "HelmRepository" {
        let repository = source_spec(reference, object, context)?;
        let asked = scalar(&chart_spec["version"]);
        let version = context
            .cluster
            .chart_version(&name, &asked)
            .map_or(asked, str::to_owned);
        return Ok(remote(RemoteChart {
            repository: scalar(&repository["url"]),
            name,
            version: ChartVersion::Range(version),
            plain_http: repository["insecure"] == true,
        }));
    }
    if !reference.is_object() {
        return Err(cannot_render(object, "names no source for its chart").into());
    }

    // In any other kind of source, the chart's name is a path.
    let name = source::confined(&name);
    let files = source::open(reference, object, &name, context)?;
    match files.resolve(&name) {
        Some(path) if files.tree().is_chart(&path) => Ok(ChartSource {
            chart: Chart::Local(path),
            files: Some(files),
        }),
        _ => Err(not_in_repo(reference, object)),
    }
}

fn source_spec<'a>(
    reference: &Value,
    object: &GitOpsObject,
    context: Context<'a>,
) -> OrGap<&'a Value> {
    let source = source::find(reference, object, context);
    source
        .map(|it| &it.body)
        .ok_or_else(|| not_in_repo(reference, object))
}

fn not_in_repo(reference: &Value, object: &GitOpsObject) -> Box<Gap> {
    let problem = format!(
        "takes its chart from {}, which is not in this repo",
        title_of(reference)
    );
    cannot_render(object, &problem).into()
}

/// The chart that the spec of an OCIRepository names.
fn oci_chart(spec: &Value) -> Option<RemoteChart> {
    let given = |key: &str| Some(scalar(&spec["ref"][key])).filter(|text| !text.is_empty());
    let version = match (given("digest"), given("semver"), given("semverFilter")) {
        (Some(digest), ..) => ChartVersion::Digest(digest),
        (None, Some(range), filter) => ChartVersion::Filtered {
            range,
            filter: filter.unwrap_or_default(),
        },
        (None, None, _) => ChartVersion::of_tag(given("tag").as_deref().unwrap_or("latest")),
    };
    Some(RemoteChart {
        version,
        plain_http: spec["insecure"] == true,
        ..RemoteChart::in_registry(text(&spec["url"])?)?
    })
}

/// A patch that does what `commonMetadata` does: it sets labels and annotations on every object, and not on its pods.
fn common_metadata(spec: &Value) -> Option<Value> {
    let mut metadata = spec["commonMetadata"].as_object()?.clone();
    metadata
        .retain(|key, pairs| ["labels", "annotations"].contains(&key.as_str()) && !is_zero(pairs));
    let has_any = !metadata.is_empty();
    metadata.insert("name".to_owned(), "any".into());
    let patch = json!({"apiVersion": "v1", "kind": "Any", "metadata": metadata});
    has_any.then(|| json!({"patch": patch.to_string(), "target": {"name": ".*"}}))
}

/// The files of `valuesFiles`, and of the older `valuesFile`. They start at the top of `files`, or
/// for a packaged chart in the chart.
fn values_files(chart_spec: &Value, files: Option<&PathResolver>) -> Vec<Values> {
    let is_optional = chart_spec["ignoreMissingValuesFiles"] == true;
    let listed = items(&chart_spec["valuesFiles"]).iter();

    let mut values = Vec::new();
    for path in listed
        .chain([&chart_spec["valuesFile"]])
        .filter_map(text)
        .map(str::to_owned)
    {
        match files.map(|files| files.resolve(&path)) {
            None => values.push(Values::InChart { path, is_optional }),
            Some(Some(file)) => values.push(Values::File(file)),
            Some(None) if is_optional => {}
            Some(None) => values.push(Values::Missing(path)),
        }
    }
    values
}
