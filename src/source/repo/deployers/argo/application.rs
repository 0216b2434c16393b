//! Turns an Argo CD Application into roots.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::clusters::is_in_cluster;
use super::helm_source;
use super::source::Source;
use crate::decode::tracking::argo_source;
use crate::git::address;
use crate::model::{DeclaredDeployer, DeployerSource, Doubt, GitOpsObject, Pruned};
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::{Deployer, fields};
use crate::source::repo::files::{Needed, Tree, Used};
use crate::source::repo::graph::{
    Build, Chart, ChartVersion, IgnoreRule, Root, Target, TargetNamespace,
};
use crate::source::repo::programs::OrGap;
use crate::source::repo::scan::{Directory, Kustomization, drop_missing_components};
use crate::text::paths;
use crate::yaml::json::{items, scalar, text};

/// The options of a Kustomize source that are also fields of a kustomization.
const KUSTOMIZE_OPTIONS: [&str; 8] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "commonAnnotations",
    "replicas",
    "patches",
    "components",
];

/// Those of a source are in `KNOWN_SOURCE_FIELDS`, since files in the repo may add to them.
pub const KNOWN_FIELDS: &str = "source sources sourceHydrator.drySource sourceHydrator.syncSource \
    destination.name destination.server destination.namespace \
    ignoreDifferences project info revisionHistoryLimit syncPolicy.automated.enabled \
    syncPolicy.automated.prune syncPolicy.automated.selfHeal syncPolicy.automated.allowEmpty \
    syncPolicy.syncOptions syncPolicy.retry syncPolicy.managedNamespaceMetadata";

const KNOWN_SOURCE_FIELDS: &str = "repoURL path chart targetRevision ref name plugin.name plugin.parameters \
    directory.recurse directory.include directory.exclude directory.jsonnet \
    kustomize.namePrefix kustomize.nameSuffix kustomize.namespace kustomize.commonLabels \
    kustomize.commonAnnotations kustomize.replicas kustomize.patches kustomize.components \
    kustomize.ignoreMissingComponents kustomize.labelWithoutSelector kustomize.labelIncludeTemplates \
    kustomize.images kustomize.version kustomize.forceCommonLabels kustomize.forceCommonAnnotations \
    kustomize.commonAnnotationsEnvsubst helm.valueFiles helm.ignoreMissingValueFiles helm.values \
    helm.valuesObject helm.parameters helm.fileParameters helm.releaseName helm.namespace helm.kubeVersion \
    helm.apiVersions helm.version helm.passCredentials helm.skipCrds helm.skipTests helm.skipSchemaValidation";

inventory::submit!(Deployer {
    known_fields: KNOWN_FIELDS,
    names_remote_chart: super::names_remote_chart,
    ..Deployer::new(super::GROUP, "Application", targets)
});

/// One target for each of its sources.
pub fn targets(application: &GitOpsObject, context: Context) -> Vec<Target> {
    let destination = &application.body["destination"];
    let namespace = text(&destination["namespace"]);
    let cluster = text(&destination["name"]).or(text(&destination["server"]));

    let policy = &application.body["syncPolicy"];
    let suspension = fields::suspension(application, policy["automated"]["enabled"] == false);

    let mut targets = Vec::new();
    for source in Source::all_of(application, context) {
        let declared = argo_source(&source.spec);
        let deployer = DeclaredDeployer {
            source: DeployerSource {
                url: declared.url.as_deref().map(address::identity),
                ..declared
            },
            ..DeclaredDeployer::new((&application.meta).into())
        };
        targets.push(Target {
            deployer: Some(deployer.into()),
            reads_only_top: source.spec["directory"]["recurse"] != true
                && source.spec["plugin"].is_null(),
            ignored: IgnoreRule::all_in(&application.body["ignoreDifferences"]),
            pruned: pruned(policy),
            cluster: cluster.filter(|it| !is_in_cluster(it)).map(str::to_owned),
            namespace: namespace.map(|name| TargetNamespace::Default(name.to_owned())),
            ..source_target(source)
                .unwrap_or_else(Target::from)
                .doubted(suspension.clone())
        });
    }
    targets
}

/// An automatic sync prunes only if it is told to. Whoever syncs by hand is asked, and is taken to agree.
fn pruned(policy: &Value) -> Pruned {
    let automated = &policy["automated"];
    let is_turned_off = items(&policy["syncOptions"]).contains(&"Prune=false".into());
    if is_turned_off || (automated.is_object() && automated["prune"] != true) {
        Pruned::Never
    } else {
        Pruned::Always
    }
}

fn source_target(mut source: Source) -> OrGap<Target> {
    let (application, spec) = (source.application, source.spec.clone());
    if let Some(mut chart) = helm_source::remote_chart(&spec) {
        if let ChartVersion::Range(range) = &mut chart.version
            && let Some(deployed) = source.context.cluster.chart_version(&chart.name, range)
        {
            *range = deployed.to_owned();
        }
        let target = helm_source::target(&source, Chart::Remote(chart))?;
        return Ok(target.doubted(unknown_field(&source)));
    }
    // A source with only a `ref` deploys nothing. It lends its files to the other sources.
    let path = text(&spec["path"]);
    if path.is_none() && !spec["ref"].is_null() {
        return Ok(Target::default());
    }
    if scalar(&spec["repoURL"]).starts_with("oci://") {
        return Err(cannot_render(application, "takes its manifests from an image").into());
    }

    let path = path.unwrap_or(".");
    let repository = source.repository(path)?;
    Ok(repository.directory_target(application, path, |directory| {
        let overrides = source.apply_overrides(directory).map(Used::File);
        let mut doubts = repository.doubts_about(&overrides.each_ref().map(Needed::Used));
        doubts.extend(unknown_field(&source));
        match directory_target(source, repository.tree(), directory) {
            Ok(target) if repository.walker.is_output(directory) => target,
            Ok(target) => target.doubted(doubts),
            Err(gap) => Target {
                unbuilt: vec![directory.to_owned()],
                ..gap.into()
            },
        }
    }))
}

fn unknown_field(source: &Source) -> Option<Arc<Doubt>> {
    fields::doubt(
        source.application,
        "source.",
        &source.spec,
        KNOWN_SOURCE_FIELDS,
    )
}

/// Picks the tool by the source's options, and else by the files in the directory.
fn directory_target(mut source: Source, tree: &Tree, directory: &str) -> OrGap<Target> {
    let mut tool = source.tool()?;
    if tool == Some("plugin") {
        source.spec["helm"] = options_of_own_plugin(&source)?;
        tool = None;
    }

    let is_chart = tree.is_file(&paths::join(directory, "Chart.yaml"));
    match tool {
        Some("kustomize") | None if Kustomization::load(tree, directory).is_some() => {
            Ok(Target::of_root(kustomize_root(&source, tree, directory)))
        }
        Some("helm") | None if is_chart => {
            helm_source::target(&source, Chart::Local(directory.to_owned()))
        }
        _ => Ok(Target::of_root(directory_root(
            tree,
            directory,
            &source.spec["directory"],
        ))),
    }
}

/// The parameters of pdbops's own plugin, as the options of a Helm source. Any other plugin is a gap.
fn options_of_own_plugin(source: &Source) -> OrGap<Value> {
    let plugin = &source.spec["plugin"];
    let name = scalar(&plugin["name"]);
    if !name.starts_with("pdbops") {
        let problem = format!("is rendered by the plugin {name}");
        let problem = if name.is_empty() {
            "is rendered by a plugin"
        } else {
            &problem
        };
        return Err(cannot_render(source.application, problem).into());
    }

    let (mut release, mut files) = (&Value::Null, Vec::new());
    for parameter in items(&plugin["parameters"]) {
        if parameter["name"] == "release" {
            release = &parameter["string"];
        } else if parameter["name"] == "values" {
            files.extend(
                items(&parameter["array"])
                    .iter()
                    .chain([&parameter["string"]]),
            );
        }
    }
    Ok(json!({"releaseName": release, "valueFiles": files}))
}

fn directory_root(tree: &Tree, directory: &str, options: &Value) -> Root {
    // A kustomization that pdbops generated is not built, but it lists files in subdirectories.
    let has_kustomization = Kustomization::file_in(tree, directory).is_some();
    Root::Directory(Directory {
        path: directory.to_owned(),
        recurse: options["recurse"] == true || has_kustomization,
        is_for_flux: false,
        include: text(&options["include"]).map(str::to_owned),
        exclude: text(&options["exclude"]).map(str::to_owned),
        skip_marker: Some("+argocd:skip-file-rendering"),
    })
}

fn kustomize_root(source: &Source, tree: &Tree, directory: &str) -> Root {
    let options = &source.spec["kustomize"];
    let mut edits = Map::new();
    for key in KUSTOMIZE_OPTIONS {
        if !options[key].is_null() {
            edits.insert(key.to_owned(), options[key].clone());
        }
    }

    if let Some(Value::Object(labels)) = edits.get_mut("commonLabels") {
        for value in labels.values_mut() {
            *value = source.expand(&scalar(value)).into();
        }
    }
    if options["labelWithoutSelector"] == true
        && let Some(pairs) = edits.remove("commonLabels")
    {
        let in_templates = options["labelIncludeTemplates"] == true;
        let labels = json!([{"pairs": pairs, "includeTemplates": in_templates}]);
        edits.insert("labels".to_owned(), labels);
    }

    // Argo CD also takes a count of replicas as text, and kustomize does not.
    if let Some(Value::Array(replicas)) = edits.get_mut("replicas") {
        for count in replicas.iter_mut().filter_map(|item| item.get_mut("count")) {
            if let Ok(number) = scalar(count).parse::<u32>() {
                *count = number.into();
            }
        }
    }

    let mut build = Build {
        edits,
        ..Build::unedited(directory)
    };
    if options["ignoreMissingComponents"] == true {
        drop_missing_components(tree, directory, &mut build.edits);
    }
    Root::Kustomization {
        build,
        variables: None,
    }
}
