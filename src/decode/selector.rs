//! A `LabelSelector`, as budgets and workloads have.

use super::field::Field;
use super::problem::Result;
use super::unknown_fields::{self, EXPRESSION_FIELDS, SELECTOR_FIELDS};
use crate::model::{Operator, Requirement, Selector, Str};
use crate::text::words;

const OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];

/// A selector that the API server would accept.
pub fn decode(field: &Field) -> Result<Selector> {
    unknown_fields::refuse(field, SELECTOR_FIELDS)?;

    let mut requirements = Vec::new();
    for (key, value) in field.get("matchLabels").labels()?.iter() {
        requirements.push(Requirement::new(key, Operator::Equals(value.into())));
    }
    for item in field.get("matchExpressions").items()? {
        requirements.push(expression(&item)?);
    }
    Ok(Selector::from_iter(requirements))
}

/// `None` if the field is not set.
pub fn optional(field: &Field) -> Result<Option<Selector>> {
    field.is_set().then(|| decode(field)).transpose()
}

/// The requirements of an invalid selector that can still be read. A tool that applies without
/// strict validation drops unknown fields, and the budget then selects this much.
pub fn readable_part(field: &Field) -> Selector {
    let mut requirements = Vec::new();
    for label in field.get("matchLabels").entries().unwrap_or_default() {
        if let Ok(value) = label.label_value() {
            requirements.push(Requirement::new(label.key, Operator::Equals(value.into())));
        }
    }
    for item in field.get("matchExpressions").items().unwrap_or_default() {
        if let Ok(requirement) = expression(&item) {
            requirements.push(requirement);
        }
    }
    Selector::from_iter(requirements)
}

/// An entry of `matchExpressions`.
fn expression(item: &Field) -> Result<Requirement> {
    unknown_fields::refuse(item, EXPRESSION_FIELDS)?;

    let key_field = item.get("key");
    let key = key_field.label_key(key_field.required_text()?)?;

    let mut values = Vec::new();
    for value in item.get("values").items()? {
        values.push(Str::from(value.label_value()?));
    }

    let operator = operator(&item.get("operator"), values)?;
    Ok(Requirement::new(key, operator))
}

pub fn operator(field: &Field, values: Vec<Str>) -> Result<Operator> {
    let name = field.required_text()?;
    match name {
        "In" | "NotIn" if values.is_empty() => {
            Err(field.problem(format!("`{name}` has no values"), "add `values`"))
        }
        "In" => Ok(Operator::In(values)),
        "NotIn" => Ok(Operator::NotIn(values)),

        "Exists" | "DoesNotExist" if !values.is_empty() => {
            Err(field.problem(format!("`{name}` takes no values"), "remove `values`"))
        }
        "Exists" => Ok(Operator::Exists),
        "DoesNotExist" => Ok(Operator::DoesNotExist),

        _ => Err(field.problem(
            words::unknown("operator", name, OPERATORS),
            format!("the operators are {}", words::list(OPERATORS)),
        )),
    }
}
