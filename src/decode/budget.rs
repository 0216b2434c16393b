//! A PodDisruptionBudget. One that the API server would refuse is still a budget, with a defect.

use super::field::{Field, Problem, Result};
use super::{Type, meta, temporary};
use crate::model::{Amount, Budget, Defect, Limit, LiveStatus, Object, PolicyApi, SOURCE, Selector, Str, Term, Test};
use crate::words;
use crate::yaml::Value;

const SPEC_FIELDS: [&str; 4] = ["minAvailable", "maxUnavailable", "selector", "unhealthyPodEvictionPolicy"];
const SELECTOR_FIELDS: [&str; 2] = ["matchLabels", "matchExpressions"];

pub fn decode(root: &Field, of: Type) -> Result<Object> {
    let meta = meta::decode(root, of)?;
    let spec = root.get("spec");
    let (min, max, selector_field) = (spec.get("minAvailable"), spec.get("maxUnavailable"), spec.get("selector"));
    let mut problems = Vec::new();
    if !meta.place.is_live() {
        problems.extend(known_fields(root, &["apiVersion", "kind", "metadata", "spec", "status"]).err());
        problems.extend(known_fields(&spec, &SPEC_FIELDS).err());
    }
    let api = if of.api_version == PolicyApi::V1beta1.as_str() { PolicyApi::V1beta1 } else { PolicyApi::V1 };
    if of.api_version != api.as_str() {
        problems
            .push(root.get("apiVersion").problem(format!("`{}` has no budgets", of.api_version), "use `policy/v1`"));
    }
    let limit = limit(&min, &max).map_err(|problem| problems.push(problem)).unwrap_or_default();
    let always_allow = always_allow(&spec.get("unhealthyPodEvictionPolicy")).map_err(|problem| problems.push(problem));
    let selector = selector(&selector_field).unwrap_or_else(|problem| {
        problems.push(problem);
        widest_reading(&selector_field)
    });
    // A variable means that this is a template, not a budget with a mistake.
    if let Some(index) = problems.iter().position(super::holds_variable) {
        return Err(problems.swap_remove(index));
    }
    let selects_nothing =
        !selector_field.is_set() || (api == PolicyApi::V1beta1 && selector.terms().is_empty() && problems.is_empty());
    let defect = problems.into_iter().next().map(|Problem { message, help, place, .. }| Defect {
        problem: message,
        help,
        place,
    });
    Ok(Object::Budget(Box::new(Budget {
        api,
        limit: temporary::lasting_limit(root, limit),
        selector: Some(selector).filter(|_| !selects_nothing),
        always_allow: always_allow.unwrap_or(false),
        writer: meta.annotation(SOURCE).map(Str::from),
        defect: defect.map(Box::new),
        is_template: false,
        live: live_status(root).filter(|_| meta.place.is_live()),
        api_at: root.get("apiVersion").place(),
        limit_at: if min.is_set() { min.place() } else { max.place() },
        selector_at: selector_field.place(),
        meta,
    })))
}

fn limit(min: &Field, max: &Field) -> Result<Option<Limit>> {
    match (amount(min)?, amount(max)?) {
        (Some(_), Some(_)) => {
            Err(max.problem("it sets both `minAvailable` and `maxUnavailable`", "remove one of the two"))
        }
        (min, max) => Ok(min.map(Limit::MinAvailable).or(max.map(Limit::MaxUnavailable))),
    }
}

fn amount(field: &Field) -> Result<Option<Amount>> {
    let Value::Text(text) = field.value() else {
        return Ok(field.count()?.map(Amount::Count));
    };
    match text.parse() {
        Ok(Amount::Count(count)) => {
            let message = format!("`{}` is text, which must be a percentage", field.key);
            Err(field.problem(message, format!("remove the quotes: `{}: {count}`", field.key)))
        }
        Ok(percent) => Ok(Some(percent)),
        Err(message) => Err(field.problem(message, "use a value such as `1` or `25%`")),
    }
}

fn always_allow(field: &Field) -> Result<bool> {
    const POLICIES: [&str; 2] = ["AlwaysAllow", "IfHealthyBudget"];
    match field.text()? {
        Some(policy) if !POLICIES.contains(&policy) => {
            Err(field.problem(words::unknown("policy", policy, POLICIES), "use `AlwaysAllow` or `IfHealthyBudget`"))
        }
        policy => Ok(policy == Some("AlwaysAllow")),
    }
}

fn live_status(root: &Field) -> Option<LiveStatus> {
    let count = |key| root.at(&["status", key]).count().ok().flatten();
    // Until the controller has seen this generation, the status is about another spec.
    let is_current = count("observedGeneration")? >= root.at(&["metadata", "generation"]).count().ok()??;
    let status = LiveStatus {
        allowed: count("disruptionsAllowed")?,
        healthy: count("currentHealthy")?,
        desired: count("desiredHealthy")?,
        expected: count("expectedPods")?,
    };
    is_current.then_some(status)
}

/// Names the first field that is misspelt, or belongs somewhere else.
fn known_fields(parent: &Field, known: &[&str]) -> Result<()> {
    let Some(field) = parent.entries()?.into_iter().find(|field| !known.contains(&field.key)) else {
        return Ok(());
    };
    let key = field.key;
    let misplaced = |home: &str| (format!("`{key}` is in the wrong place"), format!("move it under `{home}`"));
    let (message, help) = match words::nearest(key, known.iter().copied()) {
        _ if SPEC_FIELDS.contains(&key) => misplaced("spec"),
        _ if SELECTOR_FIELDS.contains(&key) => misplaced("spec.selector"),
        Some((nearest, likeness)) if likeness > 0.85 => (format!("`{key}` is misspelt"), format!("use `{nearest}`")),
        _ if parent.key == "selector" => (
            format!("the label `{key}` stands directly under `selector`"),
            "move it under `selector.matchLabels`".to_owned(),
        ),
        _ => (format!("`{key}` is not a field here"), format!("remove it; the fields are {}", words::list(known))),
    };
    Err(Problem { place: field.key_place(), ..field.problem(message, help) })
}

/// A `LabelSelector`.
pub fn selector(field: &Field) -> Result<Selector> {
    known_fields(field, &SELECTOR_FIELDS)?;
    let labels = Selector::of(&field.get("matchLabels").labels()?);
    let expressions = field.get("matchExpressions").items()?;
    labels.terms().iter().cloned().map(Ok).chain(expressions.iter().map(expression)).collect()
}

/// The terms of a broken selector that can be read. Tools that apply without strict validation drop
/// unknown fields, and the budget then selects this much.
fn widest_reading(field: &Field) -> Selector {
    let labels = field.get("matchLabels").entries().unwrap_or_default();
    let equals =
        labels.iter().filter_map(|label| Some(Term::new(label.key, Test::Equals(label.label_value().ok()?.into()))));
    let expressions = field.get("matchExpressions").items().unwrap_or_default();
    equals.chain(expressions.iter().filter_map(|item| expression(item).ok())).collect()
}

fn expression(item: &Field) -> Result<Term> {
    known_fields(item, &["key", "operator", "values"])?;
    let key = item.get("key").label_key(item.get("key").required_text()?)?;
    let values = item
        .get("values")
        .items()?
        .iter()
        .map(|value| Ok(value.label_value()?.into()))
        .collect::<Result<Vec<Str>>>()?;
    let operator = item.get("operator");
    let test = match (operator.required_text()?, values.is_empty()) {
        ("In", false) => Test::In(values),
        ("NotIn", false) => Test::NotIn(values),
        ("Exists", true) => Test::Exists,
        ("DoesNotExist", true) => Test::DoesNotExist,
        (name @ ("In" | "NotIn"), _) => return Err(operator.problem(format!("`{name}` has no values"), "add `values`")),
        (name @ ("Exists" | "DoesNotExist"), _) => {
            return Err(operator.problem(format!("`{name}` takes no values"), "remove `values`"));
        }
        (name, _) => {
            let operators = ["In", "NotIn", "Exists", "DoesNotExist"];
            return Err(operator.problem(
                words::unknown("operator", name, operators),
                format!("the operators are {}", words::list(operators)),
            ));
        }
    };
    Ok(Term::new(key, test))
}
