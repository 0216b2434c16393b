//! Flux's deployers, and the fields that they have in common.

mod artifact;
mod helm_release;
pub mod kustomization;
mod post_build;
mod resource_set;
mod source;
mod values;

use serde_json::{Value, json};

use crate::model::GitOpsObject;
use crate::yaml::json::{items, scalar, text};

const COPY_FROM: &str = "fluxcd.controlplane.io/copyFrom";

/// The fields in which a Kustomization or a HelmRelease may name its source.
pub fn source_references(deployer: &GitOpsObject) -> [&Value; 3] {
    let spec = &deployer.body;
    [
        &spec["sourceRef"],
        &spec["chartRef"],
        &spec["chart"]["spec"]["sourceRef"],
    ]
}

/// Its source, and the ConfigMaps and Secrets that a Kustomization takes variables from, or a HelmRelease values.
fn inputs_of<'a>(deployer: &GitOpsObject, objects: &'a [GitOpsObject]) -> Vec<&'a GitOpsObject> {
    let spec = &deployer.body;
    let references = post_build::references(deployer)
        .iter()
        .chain(items(&spec["valuesFrom"]))
        .chain(
            source_references(deployer)
                .into_iter()
                .filter(|source| source.is_object()),
        );
    references
        .filter_map(|it| look_up(objects, it, deployer))
        .collect()
}

/// "Secret web-values".
fn title_of(reference: &Value) -> String {
    format!(
        "{} {}",
        scalar(&reference["kind"]),
        scalar(&reference["name"])
    )
}

/// The last of `objects` that a `{kind, name, namespace}` reference in `from` names. Namespaces are
/// compared only if both are known.
fn look_up<'a>(
    objects: &'a [GitOpsObject],
    reference: &Value,
    from: &GitOpsObject,
) -> Option<&'a GitOpsObject> {
    let namespace = text(&reference["namespace"]).or(from.meta.namespace());
    let find = |namespace: Option<&str>, name: &str| {
        objects.iter().rfind(|object| {
            let meta = &object.meta;
            reference["kind"] == meta.kind.as_str()
                && name == meta.name
                && (namespace.is_none()
                    || meta.namespace.is_none()
                    || meta.namespace() == namespace)
        })
    };

    // The Flux Operator fills a copy with the data of its original.
    let found = find(namespace, text(&reference["name"])?)?;
    match text(&found.body["annotations"][COPY_FROM]).and_then(|it| it.split_once('/')) {
        Some((namespace, name)) => find(Some(namespace), name),
        None => Some(found),
    }
}

/// The patches of a Kustomization or a post-renderer, with the older forms turned into `patches`.
fn patches(spec: &Value) -> Vec<Value> {
    let mut patches = items(&spec["patches"]).to_vec();
    for patch in items(&spec["patchesStrategicMerge"]) {
        patches.push(json!({"patch": patch.to_string()}));
    }
    for patch in items(&spec["patchesJson6902"]) {
        patches.push(json!({"patch": patch["patch"].to_string(), "target": patch["target"]}));
    }
    patches
}

/// The cluster that `kubeConfig` deploys to, known by the name of its Secret or ConfigMap.
fn other_cluster(spec: &Value) -> Option<String> {
    let config = &spec["kubeConfig"];
    let name = text(&config["secretRef"]["name"]).or(text(&config["configMapRef"]["name"]));
    name.map(str::to_owned)
}
