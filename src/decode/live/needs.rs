//! The parts of a pod's spec that the scheduler reads.

use std::cmp::Ordering;

use super::requests;
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::decode::selector;
use crate::model::scheduling::{
    Needs, NodeRules, NodeTerm, PREFERRED, PodTerm, Preferences, REQUIRED, Spread, Toleration,
};
use crate::model::{Labels, Operator, Requirement, Selector, Str};

/// The pod whose spec is read.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    pub namespace: &'a str,
    pub labels: &'a Labels,
    /// The annotation in which the API server has noted what a LimitRange filled in.
    pub defaults_note: &'a str,
}

pub fn decode(spec: &Field, pod: Identity) -> Result<Needs> {
    let terms = |key| -> Result<Vec<PodTerm>> {
        let items = spec.at(&["affinity", key, REQUIRED]).items()?;
        items.iter().map(|it| pod_term(it, pod)).collect()
    };
    let scheduler = spec.get("schedulerName").text()?;
    let class = spec.get("priorityClassName").text()?;
    Ok(Needs {
        demand: requests::of_pod(spec, pod.defaults_note)?,
        ports: requests::host_ports(spec)?,
        nodes: NodeRules {
            selector: Selector::of(&spec.get("nodeSelector").labels()?),
            affinity: node_terms(&spec.at(&["affinity", "nodeAffinity", REQUIRED]))?,
            tolerations: tolerations(spec)?,
        },
        affinity: terms("podAffinity")?,
        anti_affinity: terms("podAntiAffinity")?,
        spread: spread(spec, pod, "DoNotSchedule")?,
        preferences: preferences(spec, pod)?,
        priority_class: class.filter(|it| !it.is_empty()).map(Str::from),
        priority: spec.get("priority").to_json().as_i64().unwrap_or(0),
        may_preempt: spec.get("preemptionPolicy").text()? != Some("Never"),
        is_gated: !spec.get("schedulingGates").items()?.is_empty(),
        other_scheduler: scheduler
            .filter(|it| *it != "default-scheduler")
            .map(Str::from),
        claims_devices: !spec.get("resourceClaims").items()?.is_empty(),
    })
}

fn tolerations(spec: &Field) -> Result<Vec<Toleration>> {
    let toleration = |item: &Field| {
        let is_for_any_value = item.get("operator").text()? == Some("Exists");
        let value = item.get("value").text_or_empty()?;
        Ok(Toleration {
            key: item.get("key").text_or_empty()?.into(),
            value: (!is_for_any_value).then(|| value.into()),
            effect: item.get("effect").text_or_empty()?.into(),
        })
    };
    spec.get("tolerations")
        .items()?
        .iter()
        .map(toleration)
        .collect()
}

fn preferences(spec: &Field, pod: Identity) -> Result<Preferences> {
    let mut all = Preferences {
        spread: spread(spec, pod, "ScheduleAnyway")?,
        ..Preferences::default()
    };
    for item in spec.at(&["affinity", "nodeAffinity", PREFERRED]).items()? {
        all.nodes
            .push((weight(&item)?, node_term(&item.get("preference"))?));
    }
    for (key, sign) in [("podAffinity", 1), ("podAntiAffinity", -1)] {
        for item in spec.at(&["affinity", key, PREFERRED]).items()? {
            let term = pod_term(&item.get("podAffinityTerm"), pod)?;
            all.pods.push((sign * weight(&item)?, term));
        }
    }
    Ok(all)
}

fn weight(preference: &Field) -> Result<i64> {
    Ok(preference.get("weight").count()?.unwrap_or(0).into())
}

/// The terms of a `NodeSelector`, as pods and volumes have.
pub fn node_terms(field: &Field) -> Result<Vec<NodeTerm>> {
    let items = field.get("nodeSelectorTerms").items()?;
    items.iter().map(node_term).collect()
}

fn node_term(item: &Field) -> Result<NodeTerm> {
    let mut term = NodeTerm::default();
    let mut on_labels = Vec::new();
    for expression in item.get("matchExpressions").items()? {
        match comparison(&expression)? {
            Some(comparison) => term.comparisons.push(comparison),
            None => on_labels.push(node_requirement(&expression)?),
        }
    }
    term.labels = Selector::from_iter(on_labels);
    let on_name = item.get("matchFields").items()?;
    term.name = on_name
        .iter()
        .map(node_requirement)
        .collect::<Result<_>>()?;
    Ok(term)
}

fn comparison(expression: &Field) -> Result<Option<(Str, Ordering, i64)>> {
    let ordering = match expression.get("operator").text()? {
        Some("Gt") => Ordering::Greater,
        Some("Lt") => Ordering::Less,
        _ => return Ok(None),
    };
    let values = expression.get("values").texts()?;
    // The API server accepts text that is no number, and no node then matches.
    let never = if ordering == Ordering::Greater {
        i64::MAX
    } else {
        i64::MIN
    };
    let limit = values
        .first()
        .and_then(|it| it.parse().ok())
        .unwrap_or(never);
    Ok(Some((
        expression.get("key").required_text()?.into(),
        ordering,
        limit,
    )))
}

/// Its values need not be valid label values: a node's name may be longer.
fn node_requirement(expression: &Field) -> Result<Requirement> {
    let operator = selector::operator(
        &expression.get("operator"),
        expression.get("values").texts()?,
    )?;
    Ok(Requirement::new(
        expression.get("key").required_text()?,
        operator,
    ))
}

fn pod_term(item: &Field, pod: Identity) -> Result<PodTerm> {
    let mut selector = selector::optional(&item.get("labelSelector"))?;
    if let Some(selector) = &mut selector {
        for (list, is_match) in [("matchLabelKeys", true), ("mismatchLabelKeys", false)] {
            for key in item.get(list).texts()? {
                if let Some(value) = pod.labels.get(&key) {
                    let same = Requirement::new(&key, Operator::In(vec![value.into()]));
                    selector.add(if is_match { same } else { same.negated() });
                }
            }
        }
    }

    let namespace_selector = selector::optional(&item.get("namespaceSelector"))?;
    let mut namespaces = item.get("namespaces").texts()?;
    if namespaces.is_empty() && namespace_selector.is_none() {
        namespaces.push(pod.namespace.into());
    }
    Ok(PodTerm {
        selector,
        namespaces,
        namespace_selector,
        topology_key: item.get("topologyKey").required_text()?.into(),
    })
}

/// The constraints whose `whenUnsatisfiable` is `action`.
fn spread(spec: &Field, pod: Identity, action: &str) -> Result<Vec<Spread>> {
    let mut constraints = Vec::new();
    for item in spec.get("topologySpreadConstraints").items()? {
        if item
            .get("whenUnsatisfiable")
            .text()?
            .unwrap_or("DoNotSchedule")
            != action
        {
            continue;
        }
        let mut term = pod_term(&item, pod)?;
        // Here the scheduler counts no pod for an empty selector.
        term.selector.take_if(|it| it.is_empty());
        constraints.push(Spread {
            term,
            max_skew: item.get("maxSkew").count()?.unwrap_or(1),
            min_domains: item.get("minDomains").count()?.unwrap_or(1),
            honors_affinity: item.get("nodeAffinityPolicy").text()? != Some("Ignore"),
            honors_taints: item.get("nodeTaintsPolicy").text()? == Some("Honor"),
        });
    }
    Ok(constraints)
}
