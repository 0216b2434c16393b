//! What a live object says of its deployer, and what a live deployer says of its sources.

use serde_json::Value;

use super::field::Field;
use super::{Type, meta};
use crate::model::{
    APPLICATION, DeployerSource, HELM_RELEASE, INSTANCE_LABEL, LiveSource, Setter, Subject,
    Tracking,
};
use crate::text::digest::Digest;
use crate::yaml::json::{first_document, items, scalar, text, without_empty};

/// Flux's kinds, each with the prefix of the `name` and `namespace` labels that it puts on what it applies.
const FLUX_LABELS: [(&str, &str); 3] = [
    ("HelmRelease", "helm.toolkit.fluxcd.io/"),
    ("Kustomization", "kustomize.toolkit.fluxcd.io/"),
    ("ResourceSet", "resourceset.fluxcd.controlplane.io/"),
];

/// The fields of a `spec` that set a size, a budget's number, or what an Application deploys.
const WATCHED_FIELDS: [&str; 7] = [
    "replicas",
    "minReplicas",
    "minReplicaCount",
    "minAvailable",
    "maxUnavailable",
    "source",
    "sources",
];

/// The field managers that apply what git says.
const APPLIERS: [&str; 7] = [
    "argocd-controller",
    "argocd-applicationset-controller",
    "kustomize-controller",
    "helm-controller",
    "flux-operator",
    "helm",
    "kubectl-client-side-apply",
];

/// Whether it is a deployer or a source of one. Only its tracking is kept, since its values may be secret.
pub fn is_deployer(type_meta: Type) -> bool {
    let group = type_meta.group();
    group.ends_with(".toolkit.fluxcd.io")
        || group == "fluxcd.controlplane.io"
        || (group == "argoproj.io" && type_meta.kind.starts_with(APPLICATION))
}

/// `None` if it has no valid name. None of this is worth an error.
pub fn decode(root: &Field, type_meta: Type) -> Option<Tracking> {
    let object = Subject::from(&meta::identity(root, type_meta).ok()?);
    let owner = meta::any_owner(root).ok().flatten();
    Some(Tracking {
        deployers: deployers(root, &object),
        instance: label(root, INSTANCE_LABEL).map(Into::into),
        owner: owner
            .map(|owner| Subject::new(&owner.kind, object.namespace.as_deref(), &owner.name)),
        setter: setter_by_managers(root)
            .or_else(|| setter_by_last_applied(root))
            .unwrap_or_default(),
        sources: if is_deployer(type_meta) {
            sources(root, &object)
        } else {
            Vec::new()
        },
        object,
    })
}

fn label<'d>(root: &Field<'d>, key: &str) -> Option<&'d str> {
    root.at(&["metadata", "labels"])
        .find_entry(|it| it == key)?
        .as_str()
}

fn deployers(root: &Field, object: &Subject) -> Vec<Subject> {
    let mut all = Vec::from_iter(application(root, object));
    for (kind, prefix) in FLUX_LABELS {
        let namespace = label(root, &format!("{prefix}namespace"));
        all.extend(
            label(root, &format!("{prefix}name")).map(|name| Subject::new(kind, namespace, name)),
        );
    }

    // Helm's annotations stay on an object that Flux or Argo CD has installed or taken over.
    if all.is_empty()
        && let Some(name) = meta::annotation(root, "meta.helm.sh/release-name")
    {
        let namespace = meta::annotation(root, "meta.helm.sh/release-namespace");
        all.push(Subject::new(HELM_RELEASE, namespace.as_deref(), &name));
    }
    all
}

/// A tracking id reads `APPLICATION:GROUP/KIND:NAMESPACE/NAME`. One that names another object was copied from that, by
/// a controller or by hand, and Argo CD takes no notice of it.
fn application(root: &Field, object: &Subject) -> Option<Subject> {
    let id = meta::annotation(root, "argocd.argoproj.io/tracking-id");
    let instance = match &id {
        Some(id) => {
            let (instance, named) = id.split_once(':')?;
            let namespace = object.namespace.as_deref().unwrap_or_default();
            named
                .ends_with(&format!("/{}:{namespace}/{}", object.kind, object.name))
                .then_some(instance)?
        }
        None => label(root, "argocd.argoproj.io/instance")?,
    };
    Some(Subject::of_application(instance))
}

/// Whoever changes a field takes it over from its earlier manager.
fn setter_by_managers(root: &Field) -> Option<Setter> {
    let holds_one = |entry: &&Field| {
        let is_watched = |key: &str| {
            key.strip_prefix("f:")
                .is_some_and(|field| WATCHED_FIELDS.contains(&field))
        };
        entry
            .at(&["fieldsV1", "f:spec"])
            .find_entry(is_watched)
            .is_some()
    };
    let managers = root.at(&["metadata", "managedFields"]).items().ok()?;
    let is_by_hand = |entry: &&Field| {
        entry
            .get("manager")
            .as_str()
            .is_some_and(|it| !APPLIERS.contains(&it))
    };
    let entry = managers.iter().filter(holds_one).max_by_key(is_by_hand)?;

    let manager = entry.get("manager").as_str()?;
    let command = match (
        manager.strip_prefix("kubectl"),
        entry.get("subresource").as_str(),
    ) {
        (Some(_), Some("scale")) => "kubectl scale".to_owned(),
        _ if APPLIERS.contains(&manager) => return Some(Setter::Deployer),
        (Some(verb), _) => format!("kubectl{}", verb.replacen('-', " ", 1)),
        (None, _) => manager.to_owned(),
    };
    Some(Setter::Other(format!("set by {command}")))
}

/// kubectl leaves the field managers out of what it prints, but not this annotation.
fn setter_by_last_applied(root: &Field) -> Option<Setter> {
    let applied = first_document(&meta::annotation(
        root,
        "kubectl.kubernetes.io/last-applied-configuration",
    )?);
    let fields = WATCHED_FIELDS
        .iter()
        .filter_map(|field| Some((applied["spec"].get(field)?, root.at(&["spec", field]))));
    let is_as_applied = fields
        .map(|(applied, live)| is_same(applied, &live.to_json()))
        .reduce(|a, b| a && b)?;
    Some(match is_as_applied {
        true => Setter::Deployer,
        false => Setter::Other("changed since it was last applied".to_owned()),
    })
}

/// A size or a budget's number keeps its 0. The empty fields of a source are dropped when it is stored.
fn is_same(applied: &Value, live: &Value) -> bool {
    if applied.is_number() {
        applied == live
    } else {
        without_empty(applied) == without_empty(live)
    }
}

fn sources(root: &Field, object: &Subject) -> Vec<LiveSource> {
    let (spec, status) = (root.get("spec"), root.get("status"));
    let owned = |field: Field| field.as_str().map(str::to_owned);
    let source = match object.kind.as_str() {
        APPLICATION => {
            return sources_of_application(&spec.to_json(), &status.get("sync").to_json());
        }
        "Kustomization" => {
            let reference = spec.get("sourceRef");
            let namespace = reference
                .get("namespace")
                .as_str()
                .or(object.namespace.as_deref());
            let names = reference
                .get("kind")
                .as_str()
                .zip(reference.get("name").as_str());
            LiveSource {
                reference: names.map(|(kind, name)| Subject::new(kind, namespace, name)),
                spec: DeployerSource {
                    path: owned(spec.get("path")).or(Some(".".to_owned())),
                    ..DeployerSource::default()
                },
                ..LiveSource::default()
            }
        }
        "GitRepository" => {
            let asked = ["commit", "name", "semver", "tag", "branch"]
                .into_iter()
                .find_map(|key| owned(spec.at(&["ref", key])));
            // It reads `v1.2.0@sha1:COMMIT`.
            let revision = status.at(&["artifact", "revision"]).as_str();
            let commit = revision.and_then(|revision| revision.rsplit([':', '/']).next());
            LiveSource {
                spec: DeployerSource {
                    url: owned(spec.get("url")),
                    ..DeployerSource::default()
                },
                revision: asked.zip(commit.map(str::to_owned)),
                ..LiveSource::default()
            }
        }
        "HelmRelease" => {
            let chart = spec.at(&["chart", "spec"]);
            let history = status.get("history").to_json();
            let is_current = status.get("observedGeneration").to_json()
                == root.at(&["metadata", "generation"]).to_json();
            let version = text(&history[0]["chartVersion"])
                .filter(|_| is_current)
                .map(str::to_owned);
            LiveSource {
                spec: DeployerSource {
                    chart: owned(chart.get("chart")),
                    ..DeployerSource::default()
                },
                revision: version.map(|version| (scalar(&chart.get("version").to_json()), version)),
                ..LiveSource::default()
            }
        }
        _ => return Vec::new(),
    };
    vec![source]
}

/// `sync` has the revisions that it was last compared with. Those are for its present sources only if
/// `comparedTo` has the same.
fn sources_of_application(spec: &Value, sync: &Value) -> Vec<LiveSource> {
    let (compared, revisions) = (
        one_or_several(&sync["comparedTo"], "source", "sources"),
        one_or_several(sync, "revision", "revisions"),
    );
    let mut all = Vec::new();
    for (index, source) in argo_sources(spec).iter().enumerate() {
        let asked = scalar(&source["targetRevision"]);
        let is_outdated = compared
            .get(index)
            .is_some_and(|it| it.is_object() && scalar(&it["targetRevision"]) != asked);
        let deployed = revisions.get(index).and_then(text).filter(|_| !is_outdated);
        all.push(LiveSource {
            spec: argo_source(source),
            reference: None,
            revision: deployed.map(|deployed| (asked, deployed.to_owned())),
        });
    }
    all
}

/// The sources in an Application's `spec`. With a `sourceHydrator`, what is synced is the rendering of its `drySource`.
pub fn argo_sources(spec: &Value) -> &[Value] {
    match &spec["sourceHydrator"]["drySource"] {
        dry @ Value::Object(_) => std::slice::from_ref(dry),
        _ => one_or_several(spec, "source", "sources"),
    }
}

fn one_or_several<'v>(parent: &'v Value, one: &str, several: &str) -> &'v [Value] {
    match items(&parent[several]) {
        [] => std::slice::from_ref(&parent[one]),
        listed => listed,
    }
}

/// One source of an Application, in a cluster or in git.
pub fn argo_source(source: &Value) -> DeployerSource {
    let owned = |value| text(value).map(str::to_owned);
    let revision = text(&source["targetRevision"]).filter(|revision| *revision != "HEAD");
    let options =
        ["helm", "kustomize", "directory", "plugin"].map(|tool| without_empty(&source[tool]));
    DeployerSource {
        url: owned(&source["repoURL"]),
        path: owned(&source["path"]),
        chart: owned(&source["chart"]),
        value_files: items(&source["helm"]["valueFiles"])
            .iter()
            .filter_map(owned)
            .collect(),
        settings: Some(Digest::of(&(revision, options))),
    }
}
