//! One entry of a definition's `pods`, as a workload.

use super::scope::Scope;
use crate::decode::field::Field;
use crate::decode::kinds::PodsDefinition;
use crate::decode::problem::{Result, has_variable};
use crate::model::names::is_object_name;
use crate::model::{
    Class, Declared, Labels, Meta, PodRole, Reference, Scale, SizeSource, Sizes, Workload,
};
use crate::text::template::Template;

const KINDS_WITH_SCALE: [&str; 5] = [
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
];

pub fn declare(entry: &PodsDefinition, scope: &Scope) -> Result<Declared> {
    let resource = scope.resource;
    let Reference { kind, name } = kind_and_name(entry, scope)?;
    let (class, scale) = (Class::of_scalable(&kind), scale(entry, &kind));

    // The workload takes the resource's namespace, labels and annotations, so that settings on the
    // resource apply to it.
    let meta = Meta {
        kind,
        name,
        uid: None,
        controller: None,
        ..resource.clone()
    };
    let selected = scope.labels(&entry.labels, true)?;
    let selector = scope.selector(&selected, scope.field(entry.selector_from.as_ref())?)?;
    if selector.is_empty() {
        return Err(scope.problem("it has no selector".to_owned()));
    }

    let mut labels = labels_at(&entry.pod_labels_from, scope)?;
    labels.extend(&scope.labels(&entry.pod_labels, false)?);
    labels.extend(&selector.match_labels());
    let (sizes, size_source) = sizes(entry, scope)?;
    let size_field = size_field(entry, scope)?;
    let workload = Workload {
        selector,
        scale,
        is_stateful: entry.stateful || class == Class::StatefulSet,
        size_source,
        replicas_at: size_field.place_or(&resource.place),
        roles: roles(entry, scope)?,
        kind_settings: settings(entry, scope)?,
        made_from: Some(Box::new(Reference {
            kind: resource.kind.clone(),
            name: resource.name.clone(),
        })),
        ..Workload::new(meta, class, labels, sizes)
    };
    Ok(Declared {
        workload,
        operator_budget: scope
            .optional_text(entry.operator_budget.as_ref())?
            .map(Into::into),
        matches_by_labels: entry.match_by_labels,
        omits_size: !size_field.is_set(),
        is_autoscaled: scope.flag(entry.autoscaled.as_ref())?,
    })
}

fn kind_and_name(entry: &PodsDefinition, scope: &Scope) -> Result<Reference> {
    let text = scope.text(&entry.workload)?;
    let is_kind =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match text.split_once('/') {
        Some((kind, name)) if is_kind(kind) && is_object_name(name) => Ok(Reference {
            kind: kind.into(),
            name: name.into(),
        }),
        _ => Err(scope.problem(format!(
            "its `workload` renders as `{text}`, which is not a Kind/name"
        ))),
    }
}

fn scale(entry: &PodsDefinition, kind: &str) -> Scale {
    match entry.scale {
        Some(true) => Scale::Yes,
        Some(false) => Scale::No,
        None if KINDS_WITH_SCALE.contains(&kind) => Scale::Yes,
        None => Scale::Unknown,
    }
}

fn sizes(entry: &PodsDefinition, scope: &Scope) -> Result<(Sizes, SizeSource)> {
    let fewest = scope.text(&entry.replicas)?;
    let most = scope
        .optional_text(entry.max_replicas.as_ref())?
        .unwrap_or(fewest.clone());
    if has_variable(&fewest) || has_variable(&most) {
        return Ok((
            Sizes::fixed(1),
            SizeSource::Unknown("its resource's size holds a variable whose value is not known"),
        ));
    }

    let parse = |key: &str, text: &str| match text {
        // The last two are how a null is rendered within a longer template.
        "" | "none" | "None" => Ok(1),
        "unbounded" if key == "maxReplicas" => Ok(Sizes::UNBOUNDED),
        _ => text
            .parse()
            .ok()
            .filter(|size| *size <= Sizes::UNBOUNDED)
            .ok_or_else(|| {
                scope.problem(format!(
                    "its `{key}` renders as `{text}`, which is not a number"
                ))
            }),
    };
    let min = parse("replicas", &fewest)?;
    Ok((
        Sizes {
            min,
            max: parse("maxReplicas", &most)?.max(min),
        },
        SizeSource::Declared,
    ))
}

/// By default it is the field that `replicas` starts with, as in `{{ spec.replicas or 1 }}`.
fn size_field<'d>(entry: &PodsDefinition, scope: &Scope<'d>) -> Result<Field<'d>> {
    let expression = entry.replicas.as_str().trim_start_matches(['{', ' ']);
    let leading = expression.split([' ', '|', '}']).next().unwrap_or_default();
    Ok(scope
        .field(entry.size_at.as_ref())?
        .unwrap_or(scope.field_at(leading)))
}

fn labels_at(paths: &[Template], scope: &Scope) -> Result<Labels> {
    let mut labels = Labels::default();
    for path in paths {
        for field in scope
            .field(Some(path))?
            .iter()
            .flat_map(|it| it.entries().unwrap_or_default())
        {
            // A label that is not valid here, such as a variable, is one that no selector relies on.
            if let Ok(value) = field.label_value() {
                labels.set(field.key, value);
            }
        }
    }
    Ok(labels)
}

fn roles(entry: &PodsDefinition, scope: &Scope) -> Result<Vec<PodRole>> {
    let mut roles = Vec::new();
    for role in &entry.roles {
        let mut labels = labels_at(&role.labels_from, scope)?;
        labels.extend(&scope.labels(&role.labels, true)?);
        let count = scope
            .optional_text(role.pods.as_ref())?
            .filter(|text| !has_variable(text))
            .map(|text| {
                text.parse().map_err(|_| {
                    scope.problem(format!(
                        "a role's `pods` renders as `{text}`, which is not a number"
                    ))
                })
            });
        roles.push(PodRole {
            labels,
            count: count.transpose()?,
        });
    }
    Ok(roles)
}

fn settings(entry: &PodsDefinition, scope: &Scope) -> Result<Vec<(String, String)>> {
    let mut settings = Vec::new();
    for (key, template) in &entry.settings {
        settings.extend(
            scope
                .optional_text(Some(template))?
                .map(|value| (key.clone(), value)),
        );
    }
    Ok(settings)
}
