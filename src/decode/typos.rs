//! Misspelt kinds and keys. The API server refuses them, and the old pods run on; to pdbops, the
//! workload would seem to be gone, or to have one replica.

use super::Type;
use super::field::{Field, MAX_QUOTED_CHARS};
use super::problem::{Problem, Result};
use crate::model::Budget;
use crate::model::names::group_of;
use crate::text::invisible;
use crate::text::words::{self, is_typo_of};

/// The types that bear on evictions.
const KNOWN_TYPES: [(&str, &str); 17] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("batch/v1", "CronJob"),
    ("autoscaling/v2", "HorizontalPodAutoscaler"),
    ("policy/v1", Budget::KIND),
    ("v1", "Namespace"),
    ("v1", "ReplicationController"),
    ("argoproj.io/v1alpha1", "Rollout"),
    ("argoproj.io/v1alpha1", "Application"),
    ("argoproj.io/v1alpha1", "ApplicationSet"),
    ("keda.sh/v1alpha1", "ScaledObject"),
    ("flagger.app/v1beta1", "Canary"),
    ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ("kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
];

/// The built-in groups whose kinds are all in the list above, apart from these.
const CLOSED_GROUPS: [&str; 4] = ["apps", "batch", "autoscaling", "policy"];
const OTHER_KINDS: [&str; 5] = [
    "ControllerRevision",
    "JobTemplate",
    "Scale",
    "Eviction",
    "PodSecurityPolicy",
];

const METADATA_KEYS: [&str; 2] = ["namespace", "annotations"];

/// The keys of Flux and Argo CD objects that decide what is deployed, wherever in `spec` they are.
const DEPLOYER_KEYS: [&str; 16] = [
    "source",
    "sources",
    "helm",
    "kustomize",
    "directory",
    "destination",
    "valueFiles",
    "valuesObject",
    "parameters",
    "releaseName",
    "values",
    "valuesFrom",
    "targetNamespace",
    "postBuild",
    "patches",
    "components",
];

/// Whether a type of which one half is missing has the other half of a known one.
pub fn is_part_of_known_type(written: Type) -> bool {
    KNOWN_TYPES.iter().any(|(api_version, kind)| {
        written.kind == *kind || (written.api_version == *api_version && *api_version != "v1")
    })
}

/// Refuses a type that pdbops does not decode, if it is a slip for one that it does.
pub fn refuse_mistyped(root: &Field, written: Type) -> Result<()> {
    let group = written.group();
    let Some((api_version, kind)) = meant_type(written) else {
        // No kind has letters that only look like these, such as full-width ones.
        if !written.kind.is_ascii() || !written.api_version.is_ascii() {
            let field = root.get(if written.kind.is_ascii() {
                "apiVersion"
            } else {
                "kind"
            });
            return Err(no_such_kind(
                &field,
                written,
                "write it in ASCII letters".to_owned(),
            ));
        }
        if CLOSED_GROUPS.contains(&group)
            && !OTHER_KINDS.contains(&written.kind)
            && !written.kind.ends_with("List")
        {
            return Err(no_such_kind(
                &root.get("kind"),
                written,
                "fix its kind".to_owned(),
            ));
        }
        return Ok(());
    };

    let wrong_field = root.get(if written.kind == kind {
        "apiVersion"
    } else {
        "kind"
    });
    let help = format!("use `apiVersion: {api_version}` and `kind: {kind}`");
    Err(no_such_kind(&wrong_field, written, help))
}

fn meant_type(written: Type) -> Option<(&'static str, &'static str)> {
    let written_group = written.group();
    KNOWN_TYPES.into_iter().find(|(api_version, kind)| {
        let is_same_kind = written.kind.eq_ignore_ascii_case(kind);
        let is_slip = is_typo_of(written.kind, kind);
        if !is_same_kind && !is_slip {
            return false;
        }
        let group = group_of(api_version);
        if written_group == group {
            return is_slip;
        }
        // A custom resource may share a kind's name, and other tools' files have a `kind` too.
        let has_domain_added = written_group.strip_suffix(".k8s.io") == Some(group);
        let is_wrong_group =
            has_domain_added || (is_typo_of(written_group, group) && !group.is_empty());
        let is_built_in =
            !written.has_custom_group() && ["apps", "autoscaling", "policy"].contains(&group);
        is_same_kind && (is_wrong_group || (is_built_in && *kind != "DaemonSet"))
    })
}

fn no_such_kind(field: &Field, written: Type, help: String) -> Problem {
    let Type { api_version, kind } = written;
    let [api_version, kind] =
        [api_version, kind].map(|text| words::truncate(text, MAX_QUOTED_CHARS));
    let mut message = format!("`{api_version}` has no kind `{kind}`");
    if let Some(character) = invisible::first_in(&message) {
        message += &format!("; it holds {character}");
    }
    field.problem(message, help)
}

/// Refuses a workload or autoscaler in which a key that decides its budget is misspelt or misplaced.
/// `size_keys` are those of its `spec` whose absence changes its size.
pub fn refuse_misspelt_keys(root: &Field, size_keys: &[&'static str]) -> Result<()> {
    let (metadata, spec) = (root.get("metadata"), root.get("spec"));
    for parent in [root, &metadata, &spec] {
        if let Some(field) = parent.find_entry(|key| key.contains(invisible::is_invisible)) {
            return Err(misspelt_key(
                &field,
                field.key.trim_matches(invisible::is_invisible),
            ));
        }
    }

    let template = spec.get("template");
    let wrong_parents = [root, &metadata, &template, &template.get("spec")];
    refuse_slips(&metadata, &METADATA_KEYS, &[root])?;
    refuse_slips(&spec, size_keys, &wrong_parents)
}

/// For each of `keys` that `parent` lacks, refuses a key that is like it, and that key elsewhere.
fn refuse_slips(parent: &Field, keys: &[&'static str], wrong_parents: &[&Field]) -> Result<()> {
    for key in keys.iter().filter(|key| !parent.get(key).is_set()) {
        // Helm charts and KEDA say `replicaCount` where Kubernetes says `replicas`.
        let stem = |word: &'_ str| word.trim_end_matches("Count").trim_end_matches('s').len();
        let is_synonym =
            |written: &str| written != *key && written[..stem(written)] == key[..stem(key)];
        let is_slip = |written: &str| {
            (is_typo_of(written, key) || is_synonym(written)) && !keys.contains(&written)
        };
        if let Some(field) = parent.find_entry(is_slip) {
            return Err(misspelt_key(&field, key));
        }

        if let Some(field) = wrong_parents
            .iter()
            .map(|it| it.get(key))
            .find(Field::is_set)
        {
            let help = format!("move it directly under `{}`", parent.key);
            return Err(field.key_problem(format!("`{key}` is in the wrong place"), help));
        }
    }
    Ok(())
}

/// Refuses an autoscaler whose target's kind is a slip for that of a workload.
pub fn refuse_misspelt_target(kind: &Field) -> Result<()> {
    let written = kind.as_str().unwrap_or_default();
    match ["Deployment", "StatefulSet", "ReplicaSet", "Rollout"]
        .iter()
        .find(|it| is_typo_of(written, it))
    {
        Some(right) => Err(kind.problem(
            format!("its target's kind `{written}` is misspelt"),
            format!("use `{right}`"),
        )),
        None => Ok(()),
    }
}

/// Refuses a Flux or Argo CD object with a misspelt key, without which its chart has other values.
pub fn refuse_misspelt_options(root: &Field) -> Result<()> {
    let spec = root.get("spec");
    let mut sources = spec.get("sources").items().unwrap_or_default();
    sources.push(spec.get("source"));

    let helm_blocks: Vec<Field> = sources.iter().map(|source| source.get("helm")).collect();
    for parent in [spec].iter().chain(&sources).chain(&helm_blocks) {
        for key in DEPLOYER_KEYS {
            let is_slip =
                |written: &str| is_typo_of(written, key) && !DEPLOYER_KEYS.contains(&written);
            if let Some(field) = parent.find_entry(is_slip) {
                return Err(misspelt_key(&field, key));
            }
        }
    }
    Ok(())
}

/// Refuses two manifests with no `---` between them, and a List whose `items` is misspelt.
pub fn refuse_lost_objects(root: &Field, type_meta: Type) -> Result<()> {
    if root.count_entries("kind") > 1 && root.count_entries("metadata") > 1 {
        let message = "it starts in the middle of another manifest, which is lost";
        return Err(root
            .get("apiVersion")
            .key_problem(message, "put a line `---` between the two"));
    }
    match root.find_entry(|key| type_meta.kind.ends_with("List") && is_typo_of(key, "items")) {
        Some(field) => Err(misspelt_key(&field, "items")),
        None => Ok(()),
    }
}

pub fn misspelt_key(field: &Field, right: &str) -> Problem {
    let right = words::truncate(right, MAX_QUOTED_CHARS);
    match invisible::first_in(field.key) {
        Some(character) => field.key_problem(
            format!("the key `{right}` has {character} in or beside it"),
            "type the line again, with plain spaces",
        ),
        None => field.key_problem(
            format!("`{}` is misspelt", field.key),
            format!("use `{right}`"),
        ),
    }
}
