//! PriorityClasses, LimitRanges, ResourceQuotas, and the webhooks that are asked about evictions.

use super::{quantity, subject};
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::decode::{Type, selector};
use crate::model::admission::{EvictionWebhook, LimitRange, PriorityClass, Quota};
use crate::model::demand::amount_of;
use crate::model::live::Live;
use crate::model::{Selector, Subject};

pub fn decode(root: &Field, type_meta: Type) -> Result<Option<Live>> {
    let decode: fn(&Field, Subject) -> Result<Option<Live>> =
        match (type_meta.group(), type_meta.kind) {
            ("scheduling.k8s.io", "PriorityClass") => priority_class,
            ("", "LimitRange") => limit_ranges,
            ("", "ResourceQuota") => quota,
            (
                "admissionregistration.k8s.io",
                "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration",
            ) => webhook,
            _ => return Ok(None),
        };
    decode(root, subject(root, type_meta)?)
}

fn priority_class(root: &Field, object: Subject) -> Result<Option<Live>> {
    Ok(Some(Live::PriorityClass(Box::new(PriorityClass {
        name: object.name,
        value: root.get("value").to_json().as_i64().unwrap_or(0),
        may_preempt: root.get("preemptionPolicy").text()? != Some("Never"),
        is_default: root.get("globalDefault").is_true(),
    }))))
}

fn limit_ranges(root: &Field, object: Subject) -> Result<Option<Live>> {
    let mut ranges = Vec::new();
    for item in root.at(&["spec", "limits"]).items()? {
        let Some(scope @ ("Pod" | "Container")) = item.get("type").text()? else {
            continue;
        };
        ranges.push(LimitRange {
            object: object.clone(),
            is_for_pod: scope == "Pod",
            min: quantity::resources(&item.get("min"))?,
            max: quantity::resources(&item.get("max"))?,
            max_ratio: quantity::thousandths(&item.get("maxLimitRequestRatio"))?,
            default_requests: quantity::resources(&item.get("defaultRequest"))?,
            default_limits: quantity::resources(&item.get("default"))?,
        });
    }
    Ok(Some(Live::LimitRanges(ranges)))
}

/// One with scopes is left out.
fn quota(root: &Field, object: Subject) -> Result<Option<Live>> {
    let spec = root.get("spec");
    if spec.get("scopeSelector").is_set() || !spec.get("scopes").items()?.is_empty() {
        return Ok(None);
    }
    let used = quantity::resources(&root.at(&["status", "used"]))?;
    let mut left = quantity::resources(&spec.get("hard"))?;
    for (name, amount) in &mut left {
        *amount -= amount_of(&used, name).unwrap_or(0);
    }
    Ok(Some(Live::Quota(Box::new(Quota { object, left }))))
}

fn webhook(root: &Field, configuration: Subject) -> Result<Option<Live>> {
    let mut selectors = Vec::new();
    for webhook in root.get("webhooks").items()? {
        for rule in webhook.get("rules").items()? {
            if is_about_evictions(&rule)? {
                let namespaces = selector::optional(&webhook.get("namespaceSelector"))?;
                selectors.push(namespaces.unwrap_or_default());
            }
        }
    }
    selectors.dedup();
    let namespaces = match &selectors[..] {
        [] => return Ok(None),
        [only] => only.clone(),
        _ => Selector::default(),
    };
    Ok(Some(Live::EvictionWebhook(Box::new(EvictionWebhook {
        configuration,
        namespaces,
    }))))
}

/// A plain `*` among the resources matches no subresource.
fn is_about_evictions(rule: &Field) -> Result<bool> {
    for (key, wanted) in [
        ("apiGroups", &["", "*"][..]),
        ("operations", &["CREATE", "*"]),
        (
            "resources",
            &["pods/eviction", "pods/*", "*/eviction", "*/*"],
        ),
    ] {
        if !rule
            .get(key)
            .texts()?
            .iter()
            .any(|it| wanted.contains(&it.as_str()))
        {
            return Ok(false);
        }
    }
    Ok(true)
}
