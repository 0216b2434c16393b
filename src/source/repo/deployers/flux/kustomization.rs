//! Turns a Flux Kustomization into a root.

use serde_json::{Map, Value, json};

use super::{other_cluster, patches, post_build, source};
use crate::config;
use crate::model::{DeclaredDeployer, DeployerSource, GitOpsObject, Pruned};
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::{Deployer, Turn};
use crate::source::repo::files::{Tree, Walker};
use crate::source::repo::graph::{Build, IgnoreRule, Root, Target, TargetNamespace, Variables};
use crate::source::repo::programs::OrGap;
use crate::source::repo::scan::{Directory, Input, Kustomization, drop_missing_components};
use crate::text::paths;
use crate::yaml::json::{items, text};

const KIND: &str = "Kustomization";

const KNOWN_FIELDS: &str = "path sourceRef targetNamespace kubeConfig namePrefix nameSuffix components \
    ignoreMissingComponents patches patchesStrategicMerge patchesJson6902 commonMetadata.labels \
    commonMetadata.annotations postBuild.substitute postBuild.substituteFrom postBuild.substituteStrategy \
    ignore prune suspend images buildMetadata decryption deletionPolicy dependsOn force healthChecks \
    healthCheckExprs interval retryInterval serviceAccountName timeout validation wait";

inventory::submit!(Deployer {
    known_fields: KNOWN_FIELDS,
    turn,
    inputs: super::inputs_of,
    ..Deployer::new("kustomize.toolkit.fluxcd.io", KIND, targets)
});

/// It waits for the artifact that it takes its files from, and for what it takes variables from.
fn turn(object: &GitOpsObject, referable: &[GitOpsObject]) -> Turn {
    let source = &object.body["sourceRef"];
    if source["kind"] == super::artifact::KIND && super::artifact::find(referable, source).is_none()
    {
        return Turn::LacksConfigMapOrSource;
    }
    let mut turn = Turn::Now;
    for reference in post_build::references(object) {
        if super::look_up(referable, reference, object).is_some() {
            continue;
        }
        if reference["kind"] == "ConfigMap" {
            return Turn::LacksConfigMapOrSource;
        }
        turn = Turn::LacksSecret;
    }
    turn
}

fn targets(object: &GitOpsObject, context: Context) -> Vec<Target> {
    let spec = &object.body;
    let namespace = text(&spec["targetNamespace"]);
    let deployer = DeclaredDeployer {
        source: DeployerSource {
            path: Some(path_of(object)),
            ..DeployerSource::default()
        },
        ..DeclaredDeployer::new((&object.meta).into())
    };
    vec![Target {
        deployer: Some(deployer.into()),
        cluster: other_cluster(spec),
        ignored: IgnoreRule::all_in(&spec["ignore"]),
        pruned: pruned(spec),
        namespace: namespace.map(|name| TargetNamespace::Forced(name.to_owned())),
        ..path_target(object, context).unwrap_or_else(Target::from)
    }]
}

fn pruned(spec: &Value) -> Pruned {
    if spec["prune"] == false {
        Pruned::Never
    } else if spec["deletionPolicy"] == "Orphan" {
        Pruned::UnlessRootGoes
    } else {
        Pruned::Always
    }
}

/// Whether it is a Kustomization that can be followed at once, and whose path is `directory` or one
/// above it. It may then patch the other objects in that directory, or fill in their variables.
pub fn deploys_own_directory(object: &GitOpsObject, directory: &str, context: Context) -> bool {
    let path = || {
        source::here_for(&object.body["sourceRef"], object, &path_of(object), context)
            .resolve(&path_of(object))
    };
    object.meta.kind == KIND
        && turn(object, context.in_environment) <= Turn::LacksSecret
        && path().is_some_and(|path| paths::contains(&path, directory))
}

/// Flux joins it to the top of its source in a way that no `..` can climb above that.
fn path_of(object: &GitOpsObject) -> String {
    source::confined(text(&object.body["path"]).unwrap_or("."))
}

fn path_target(object: &GitOpsObject, context: Context) -> OrGap<Target> {
    let (spec, path) = (&object.body, &path_of(object));
    let repository = source::open(&spec["sourceRef"], object, path, context)?;
    Ok(repository.directory_target(object, path, |directory| {
        let mut build = Build {
            edits: edits(spec),
            ..Build::unedited(directory)
        };
        if let Some(namespace) = text(&spec["targetNamespace"])
            && generates_into_namespace(repository.tree(), directory)
        {
            build.edits.insert("namespace".to_owned(), namespace.into());
        }
        if spec["ignoreMissingComponents"] == true {
            drop_missing_components(repository.tree(), directory, &mut build.edits);
        }
        let variables = post_build::variables(object, context.in_environment);
        Target {
            has_unread_variables: variables.is_none() && !post_build::references(object).is_empty(),
            ..build_target(build, variables, repository.walker)
        }
    }))
}

/// A `targetNamespace` is usually applied after the build, so that several Kustomizations can share one. But
/// kustomize gives a reference a generated object's hashed name only if it sees both in the same namespace.
fn generates_into_namespace(tree: &Tree, directory: &str) -> bool {
    let all = Kustomization::with_all_bases(tree, directory);
    let mut generators = all
        .iter()
        .flat_map(|kustomization| {
            ["configMapGenerator", "secretGenerator"].map(|key| items(&kustomization.body[key]))
        })
        .flatten();
    generators.any(|generator| generator["namespace"].is_string())
}

/// The changes that Flux makes to the directory's kustomization.
fn edits(spec: &Value) -> Map<String, Value> {
    let common = &spec["commonMetadata"];
    let labels = common["labels"].as_object();
    let edits = [
        ("namePrefix", spec["namePrefix"].clone()),
        ("nameSuffix", spec["nameSuffix"].clone()),
        ("components", spec["components"].clone()),
        ("patches", patches(spec).into()),
        ("commonAnnotations", common["annotations"].clone()),
        (
            "labels",
            labels.map(|pairs| json!([{"pairs": pairs}])).into(),
        ),
    ];

    edits
        .into_iter()
        .filter(|(_, value)| !value.is_null() && *value != json!([]))
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// For a directory without a kustomization, Flux generates one that lists everything in it. That
/// takes kustomize only if there is something to change; otherwise the files are read as they are.
fn build_target(mut build: Build, variables: Option<Variables>, walker: &Walker) -> Target {
    if Kustomization::load(walker.tree, &build.directory).is_some() {
        return Target::of_root(Root::Kustomization { build, variables });
    }

    let directory = Directory {
        path: build.directory.clone(),
        recurse: true,
        is_for_flux: true,
        ..Directory::default()
    };
    if build.edits.is_empty() && variables.is_none() {
        return Target::of_root(Root::Directory(directory));
    }

    let scan = directory.scan(walker);
    let mut target = Target {
        gaps: scan.gaps,
        reached: scan.reached.into_iter().collect(),
        ..Target::default()
    };
    if !scan.inputs.is_empty() {
        let resources = resources(&directory.path, &scan.inputs);
        build.edits.insert("resources".to_owned(), resources);
        target.root = Some(Root::Kustomization { build, variables });
    }
    target
}

/// The `resources` of a generated kustomization. Kustomize would fail on pdbops's own config, which
/// is no manifest.
fn resources(directory: &str, inputs: &[Input]) -> Value {
    inputs
        .iter()
        .filter_map(|input| paths::below(directory, input.path()))
        .filter(|path| paths::file_name(path) != config::FILE_NAME)
        .collect()
}
