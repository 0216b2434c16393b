//! A label selector over a cluster's labels or a set of parameters, whose values may be any text.

use serde_json::Value;

use crate::model::{Operator, Requirement};
use crate::yaml::json::{fields, items, scalar};

/// No selector at all matches everything.
pub fn matches(selector: &Value, labels: &Value) -> bool {
    let value_of = |key: &str| labels.get(key).map(scalar);
    let has_label = |(key, wanted): (&String, &Value)| value_of(key) == Some(scalar(wanted));
    let meets = |expression: &Value| {
        requirement(expression).is_some_and(|it| it.matches(value_of(&it.key).as_deref()))
    };
    fields(&selector["matchLabels"]).all(has_label)
        && items(&selector["matchExpressions"]).iter().all(meets)
}

fn requirement(expression: &Value) -> Option<Requirement> {
    let values = items(&expression["values"])
        .iter()
        .map(|it| scalar(it).into())
        .collect();
    let operator = match expression["operator"].as_str()? {
        "In" => Operator::In(values),
        "NotIn" => Operator::NotIn(values),
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        _ => return None,
    };
    Some(Requirement::new(expression["key"].as_str()?, operator))
}
