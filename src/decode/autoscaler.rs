//! The objects that resize a workload or its pods: autoscalers, and Flagger's canaries.

use super::field::Field;
use super::problem::{Problem, Result};
use super::{Type, meta, temporary, typos};
use crate::model::{
    Autoscaler, Canary, EvictionAutoScaler, Object, Reference, SizeSource, Sizes, Vpa,
};
use crate::yaml::json::scalar;

pub const KEDA_DEFAULT_MAX: u32 = 100;
const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";

/// The fields of `spec` in which a kind of horizontal autoscaler gives its range.
struct RangeFields {
    min: &'static str,
    default_min: u32,
    max: &'static str,
    /// `None` if the field is required.
    default_max: Option<u32>,
}

pub fn hpa(root: &Field, type_meta: Type) -> Result<Object> {
    let fields = RangeFields {
        min: "minReplicas",
        default_min: 1,
        max: "maxReplicas",
        default_max: None,
    };
    horizontal(root, type_meta, fields)
}

/// A KEDA ScaledObject.
pub fn scaled_object(root: &Field, type_meta: Type) -> Result<Object> {
    let fields = RangeFields {
        min: "minReplicaCount",
        default_min: 0,
        max: "maxReplicaCount",
        default_max: Some(KEDA_DEFAULT_MAX),
    };
    let mut object = horizontal(root, type_meta, fields)?;

    if let (Object::Autoscaler(autoscaler), Some((most, field))) =
        (&mut object, most_by_schedule(&root.get("spec")))
        && most < autoscaler.sizes.max
    {
        autoscaler.sizes.max = most.max(autoscaler.sizes.min);
        autoscaler.max_at = field.place();
    }

    let pause = root.at(&["metadata", "annotations", PAUSED_REPLICAS]);
    if let (Object::Autoscaler(autoscaler), true) = (&mut object, pause.holds_variable()) {
        autoscaler.size_source =
            SizeSource::Unknown("KEDA may be paused at a size that is a variable");
    }

    // A pause holds the target at this size, whatever its range. A pause at 0 leaves no pod to evict.
    let paused_at = meta::annotation(root, PAUSED_REPLICAS).and_then(|it| it.trim().parse().ok());
    if let (Object::Autoscaler(autoscaler), Some(size @ 1..=Sizes::UNBOUNDED)) =
        (&mut object, paused_at)
    {
        if size < autoscaler.sizes.min {
            autoscaler.min_at = pause.place();
        }
        autoscaler.sizes = autoscaler.sizes.union(Sizes::fixed(size));
    }
    Ok(object)
}

/// If all its triggers are schedules, the most pods that any asks for, with that field. Outside its
/// hours a schedule asks for one, and KEDA's fallback may ask for more.
fn most_by_schedule<'d>(spec: &Field<'d>) -> Option<(u32, Field<'d>)> {
    if spec.at(&["advanced", "scalingModifiers"]).is_set() {
        return None;
    }
    let mut fields = Vec::new();
    for trigger in spec.get("triggers").items().ok()? {
        if trigger.get("type").as_str() != Some("cron") {
            return None;
        }
        fields.push(trigger.at(&["metadata", "desiredReplicas"]));
    }
    let fallback = spec.at(&["fallback", "replicas"]);
    fields.extend(Some(fallback).filter(|field| field.is_set() && !fields.is_empty()));
    let with_count = |field: Field<'d>| {
        Some((
            scalar(&field.to_json()).trim().parse::<u32>().ok()?.max(1),
            field,
        ))
    };
    let counts: Option<Vec<_>> = fields.into_iter().map(with_count).collect();
    counts?.into_iter().max_by_key(|(count, _)| *count)
}

/// An HTTPScaledObject of KEDA's HTTP add-on.
pub fn http_scaled_object(root: &Field, type_meta: Type) -> Result<Object> {
    let meta = meta::decode(root, type_meta)?;
    let target = root.at(&["spec", "scaleTargetRef"]);
    let [min, max] = ["min", "max"].map(|key| root.at(&["spec", "replicas", key]));
    let lowest = min.count()?.unwrap_or(0);

    Ok(Object::Autoscaler(Box::new(Autoscaler {
        // Older versions can scale only a Deployment, and name it under that key.
        target: match target.get("deployment").text()? {
            Some(name) => Reference {
                kind: "Deployment".into(),
                name: name.into(),
            },
            None => target.reference().map_err(|problem| Problem {
                may_be_patch: true,
                ..problem
            })?,
        },
        sizes: Sizes {
            min: lowest,
            max: max.count()?.unwrap_or(KEDA_DEFAULT_MAX).max(lowest),
        },
        size_source: SizeSource::Declared,
        min_at: min.place_or(&meta.place),
        max_at: max.place_or(&meta.place),
        meta,
    })))
}

fn horizontal(root: &Field, type_meta: Type, fields: RangeFields) -> Result<Object> {
    let meta = meta::decode(root, type_meta)?;
    if !meta.place.is_live() {
        typos::refuse_misspelt_keys(root, &[fields.min, fields.max])?;
        typos::refuse_misspelt_target(&root.at(&["spec", "scaleTargetRef", "kind"]))?;
    }
    let spec = root.get("spec");
    let target = spec.get("scaleTargetRef");
    if !target.is_set() {
        return Err(Problem {
            may_be_patch: true,
            ..target.missing()
        });
    }
    let min_field = spec.get(fields.min);
    let max_field = spec.get(fields.max);

    let written_min = min_field.count()?.unwrap_or(fields.default_min);
    let (mut min, size_source) = temporary::usual_minimum(root, written_min);
    let Some(max) = max_field.count()?.or(fields.default_max) else {
        return Err(max_field.missing());
    };
    if min > max {
        return Err(min_field.problem(
            format!("its minimum, {min}, is above its maximum, {max}"),
            "lower the minimum or raise the maximum",
        ));
    }

    // KEDA jumps straight between its idle size and its minimum. An idle size of 0 therefore adds
    // no size at which there is a pod to evict, and does not widen the range.
    if let Some(idle @ 1..) = spec.get("idleReplicaCount").count()? {
        min = min.min(idle);
    }

    Ok(Object::Autoscaler(Box::new(Autoscaler {
        target: target.reference()?,
        sizes: Sizes { min, max },
        size_source,
        min_at: min_field.place_or(&meta.place),
        max_at: max_field.place_or(&meta.place),
        meta,
    })))
}

/// A VerticalPodAutoscaler, if it is in a mode that evicts pods.
pub fn vpa(root: &Field, type_meta: Type) -> Result<Option<Object>> {
    let mode = root.at(&["spec", "updatePolicy", "updateMode"]);
    // The default mode evicts. An unquoted `Off` is a boolean in YAML 1.1, so a mode that is not
    // text is no mistake, and does not evict.
    let evicts = !mode.is_set()
        || matches!(
            mode.as_str(),
            Some("Auto" | "Recreate" | "InPlaceOrRecreate")
        );
    if !evicts {
        return Ok(None);
    }
    evicting_vpa(root, type_meta, &mode).map(Some)
}

/// Katalyst's vertical autoscaler, if it is in a mode that evicts pods.
pub fn katalyst_vpa(root: &Field, type_meta: Type) -> Result<Option<Object>> {
    let mode = root.at(&["spec", "updatePolicy", "podUpdatingStrategy"]);
    if !matches!(mode.as_str(), Some("Recreate" | "BestEffortInplace")) {
        return Ok(None);
    }
    evicting_vpa(root, type_meta, &mode).map(Some)
}

fn evicting_vpa(root: &Field, type_meta: Type, mode: &Field) -> Result<Object> {
    let meta = meta::decode(root, type_meta)?;
    Ok(Object::Vpa(Box::new(Vpa {
        target: root.at(&["spec", "targetRef"]).reference()?,
        mode_at: mode.place_or(&meta.place),
        meta,
    })))
}

pub fn canary(root: &Field, type_meta: Type) -> Result<Object> {
    let spec = root.get("spec");
    let primary = spec.at(&["autoscalerRef", "primaryScalerReplicas"]);
    let [min, max] = ["minReplicas", "maxReplicas"].map(|key| primary.get(key));
    let has_variable_size = min.holds_variable() || max.holds_variable();
    let count = |field: Field| {
        if has_variable_size {
            Ok(None)
        } else {
            field.count()
        }
    };
    Ok(Object::Canary(Box::new(Canary {
        primary_min: count(min)?,
        primary_max: count(max)?,
        has_variable_size,
        has_autoscaler: spec.get("autoscalerRef").is_set(),
        meta: meta::decode(root, type_meta)?,
        target: spec.get("targetRef").reference()?,
    })))
}

/// An EvictionAutoScaler, once its status has recorded the size of its Deployment.
pub fn eviction_autoscaler(root: &Field, type_meta: Type) -> Result<Option<Object>> {
    let deployment = root.at(&["spec", "targetName"]).text()?;
    let usual_size = root.at(&["status", "minReplicas"]).count()?;
    let (Some(deployment), Some(usual_size @ 1..)) = (deployment, usual_size) else {
        return Ok(None);
    };

    let scaler = EvictionAutoScaler {
        meta: meta::decode(root, type_meta)?,
        deployment: deployment.into(),
        usual_size,
    };
    Ok(Some(Object::EvictionAutoScaler(Box::new(scaler))))
}
