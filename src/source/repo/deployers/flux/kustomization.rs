//! Turns a Flux Kustomization into a root.

use serde_json::{Map, Value, json};

use super::{other_cluster, patches, post_build, source};
use crate::config;
use crate::model::GitOpsObject;
use crate::source::Input;
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::deployers::target::{Target, TargetNamespace};
use crate::source::repo::directory::Directory;
use crate::source::repo::json::text;
use crate::source::repo::kustomization::Kustomization;
use crate::source::repo::render::{Build, OrGap, Variables};
use crate::source::repo::root::Root;
use crate::source::repo::walk::Walker;
use crate::text::paths;

pub fn target(object: &GitOpsObject, context: Context) -> Target {
    let spec = &object.body;
    let namespace = text(&spec["targetNamespace"]);
    Target {
        cluster: other_cluster(spec),
        namespace: namespace.map(|name| TargetNamespace::Forced(name.to_owned())),
        ..path_target(object, context).unwrap_or_else(Target::from)
    }
}

/// Whether it is a Kustomization whose path is this directory, or one above it.
pub fn deploys(object: &GitOpsObject, directory: &str, here: &PathResolver) -> bool {
    let path = here.resolve(path_of(object));
    object.meta.kind == "Kustomization"
        && path.is_some_and(|path| paths::contains(&path, directory))
}

fn path_of(object: &GitOpsObject) -> &str {
    text(&object.body["path"]).unwrap_or(".")
}

fn path_target(object: &GitOpsObject, context: Context) -> OrGap<Target> {
    let spec = &object.body;
    let repository = source::open(&spec["sourceRef"], object, path_of(object), context)?;
    Ok(
        repository.directory_target(object, path_of(object), |directory| {
            let mut build = Build {
                directory: directory.to_owned(),
                edits: edits(spec),
            };
            if spec["ignoreMissingComponents"] == true {
                build.drop_missing_components(repository.tree());
            }
            let variables = post_build::variables(object, context.in_environment);
            build_target(build, variables, repository.walker)
        }),
    )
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
        target.roots.push(Root::Kustomization { build, variables });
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
