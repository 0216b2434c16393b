//! Finds what depends on a Flux variable that is not known, by giving it another value.
//!
//! Such a variable is left as it is, or takes the value that the repo has for it, although a Secret
//! elsewhere may override that. An object in which this makes no difference is still certain.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::{Doubt, DoubtCause, GitOpsObject, Key, Object, Place};
use crate::source::repo::graph::{Reading, Root, Target, Variables};
use crate::text::digest::Digest;
use crate::yaml::json::{map_strings, strings};

/// `others` are the targets of the same deployer, under other values for the variables in it.
pub fn add_alternatives(targets: &mut [Target], others: Vec<Target>, deployer: &GitOpsObject) {
    let whereabouts = |target: &Target| {
        let release = target
            .release()
            .map(|it| (&it.chart, &it.name, &it.namespace, &it.patches));
        Digest::of(&(
            &target.cluster,
            &target.namespace,
            release,
            target.root.is_some(),
        ))
    };
    let has_as_many = targets.len() == others.len();
    let mut others = others.into_iter();
    for target in targets {
        match others
            .next()
            .filter(|other| has_as_many && whereabouts(other) == whereabouts(target))
        {
            Some(other) if Digest::of(&other.root) == Digest::of(&target.root) => {}
            Some(other) => target.alternatives.extend(other.root),
            None => target
                .doubts
                .push(depends(&deployer.meta.title(), &deployer.meta.place)),
        }
    }
}

/// Doubts each object of a root that other values would change. A Flux or Argo CD object gets its other
/// body instead, so that the doubt falls on just what that deploys differently.
///
/// `other` is the reading of its [`other_root`].
pub fn doubt(target: &Target, reading: &mut Reading, other: Option<Reading>) {
    if target.has_unread_variables || target.asked_at.is_none() {
        suppose_substitution(reading, target.has_unread_variables);
    }
    let Some(other) = other else {
        return;
    };
    if let Some(interruption) = other.interruption() {
        return reading.doubt(interruption);
    }

    let others = other.objects.iter();
    let by_key: HashMap<Key, &Object> = others
        .filter_map(|object| Some((object.meta()?.key(), object)))
        .collect();
    let mut last = None;
    for object in &mut reading.objects {
        let Some(meta) = object.meta() else { continue };
        let namesake = by_key.get(&meta.key()).copied();
        match (&mut *object, namesake) {
            (Object::GitOps(usual), Some(Object::GitOps(other))) => {
                usual.other_body = (other.body != usual.body).then(|| other.body.clone());
            }
            (usual, Some(other)) if are_alike(usual, other) => {}
            (usual, _) => {
                let matters = !matches!(usual, Object::CustomResource(_) | Object::Namespace(_));
                if let Some(meta) = usual.meta_mut().filter(|_| matters) {
                    let doubt = depends(&meta.title(), &meta.place);
                    meta.add_doubt(last.insert(doubt));
                }
            }
        }
    }
    reading.doubts.extend(last);
}

/// Its root under other values for the variables that are not known. A release's alternatives are for trials of its chart.
pub fn other_root(target: &Target) -> Option<Root> {
    let alternative = target
        .alternatives
        .first()
        .filter(|_| target.release().is_none());
    if let Root::Kustomization {
        build,
        variables: Some(variables),
    } = alternative.or(target.root.as_ref())?
        && let Some(other) = variables.with_other_values()
    {
        return Some(Root::Kustomization {
            build: build.clone(),
            variables: Some(other),
        });
    }
    alternative.cloned()
}

/// For objects whose variables Flux fills in out of sight. If it is not `known` to, as when a run reads only
/// a part of the repo, just a release and its values are taken to have any.
fn suppose_substitution(reading: &mut Reading, is_known: bool) {
    let variables = Variables::all_unknown();
    for object in &mut reading.objects {
        if let Object::GitOps(object) = object
            && (is_known
                || ["HelmRelease", "ConfigMap", "Secret"].contains(&object.meta.kind.as_str()))
            && strings(&object.body).iter().any(|text| text.contains('$'))
        {
            let other: Value = map_strings(&object.body, &|text| {
                variables.substitute(text).into_owned()
            });
            object.other_body = (other != object.body).then_some(other);
        }
    }
}

fn are_alike(usual: &Object, other: &Object) -> bool {
    match (usual, other) {
        (Object::Autoscaler(a), Object::Autoscaler(b)) => {
            (a.sizes, &a.target) == (b.sizes, &b.target)
        }
        (Object::Budget(a), Object::Budget(b)) => a.same_spec(b),
        _ => {
            let [a, b] =
                [usual, other].map(|object| object.workload().map(|it| (it.sizes, &it.selector)));
            a == b
        }
    }
}

fn depends(title: &str, place: &Place) -> Arc<Doubt> {
    let reason = format!("{title} depends on a variable that may be set outside the repo");
    Doubt::new(DoubtCause::UnknownValue, reason, place)
}
