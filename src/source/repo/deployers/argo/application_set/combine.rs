//! The matrix and merge generators, which combine others.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::generate;
use super::{Generated, Set, template};
use crate::source::repo::programs::OrGap;
use crate::yaml::json::{self, fields, items, strings, text};

/// Nested matrices multiply, and each set is a render.
const MAX_SETS: usize = 20_000;

/// Every set of the first child with every set of the second, which is a template over the first.
pub fn matrix(set: Set, spec: &Value) -> OrGap<Generated> {
    let [first, second] = items(&spec["generators"]) else {
        return Err(set.gap("has a matrix that does not have two generators"));
    };
    let Generated {
        parameters: outer_sets,
        mut gap,
        mut doubts,
    } = generate(set, first)?;

    // Each outer set gets a copy of the child. Made all at once, those would be as large as a matrix past the limit.
    let at_once = (2 * MAX_SETS).div_ceil(strings(second).len().max(1));
    let mut parameters = Vec::new();
    for outer_sets in outer_sets.chunks(at_once) {
        for (outer, child) in outer_sets.iter().zip(fill_child(set, second, outer_sets)?) {
            let inner = generate(set, &child)?;
            gap = gap.or(inner.gap);
            if doubts.is_empty() {
                doubts = inner.doubts;
            }
            if parameters.len() + inner.parameters.len() > MAX_SETS {
                return Err(set.gap(&format!(
                    "has a matrix of more than {MAX_SETS} Applications"
                )));
            }
            for inner in inner.parameters {
                parameters.push(joined(set, outer, inner)?);
            }
        }
    }
    Ok(Generated {
        parameters,
        gap,
        doubts,
    })
}

/// An entry of `values` that needs the child's own parameters is left for the child to fill.
fn fill_child(set: Set, child: &Value, outer_sets: &[Value]) -> OrGap<Vec<Value>> {
    let Some((kind, spec)) =
        fields(child).find(|(_, spec)| set.is_go() && spec["values"].is_object())
    else {
        return template::fill(set, child, outer_sets);
    };
    let mut without_values = child.clone();
    without_values[kind]["values"].take();

    let mut children = template::fill(set, &without_values, outer_sets)?;
    for (key, value) in fields(&spec["values"]) {
        let filled = template::fill_strictly(set, value, outer_sets);
        for (index, child) in children.iter_mut().enumerate() {
            let value = filled.as_ref().map_or(value, |all| &all[index]).clone();
            json::merge(
                child,
                &json::nested(&[kind.as_str(), "values", key.as_str()], value),
            );
        }
    }
    Ok(children)
}

fn joined(set: Set, outer: &Value, mut inner: Value) -> OrGap<Value> {
    let differs =
        |(key, value): &(&String, &Value)| inner.get(key).is_some_and(|other| other != *value);
    if let Some((key, _)) = fields(outer).find(differs).filter(|_| !set.is_go()) {
        return Err(set.gap(&format!(
            "has a matrix whose generators give `{key}` two values"
        )));
    }
    json::merge(&mut inner, outer);
    Ok(inner)
}

/// The sets of the first child, each overridden by the later sets that have its `mergeKeys`.
pub fn merge(set: Set, spec: &Value) -> OrGap<Generated> {
    let keys: Vec<&str> = items(&spec["mergeKeys"]).iter().filter_map(text).collect();
    let key_of =
        |parameters: &Value| Value::from_iter(keys.iter().map(|key| parameters[key].clone()));
    let generate_child = |child: &Value| {
        let generated = generate(set, child)?;
        let mut seen = HashSet::new();
        if !generated
            .parameters
            .iter()
            .all(|it| seen.insert(key_of(it)))
        {
            return Err(
                set.gap("has a merge in which one generator repeats the values of `mergeKeys`")
            );
        }
        Ok(generated)
    };

    let ([first, later @ ..], [_, ..]) = (items(&spec["generators"]), &keys[..]) else {
        return Err(set.gap("has a merge without generators or `mergeKeys`"));
    };
    let mut merged = generate_child(first)?;
    for child in later {
        let Generated {
            parameters: overrides,
            gap,
            doubts,
        } = generate_child(child)?;
        merged.doubts.extend(doubts);
        // Sets that are not known could override any of the first child's, but for those of clusters
        // that the repo registers, whose labels it knows.
        if let Some(gap) = gap.filter(|_| !first["clusters"].is_object()) {
            return Err(gap.into());
        }
        let by_key = HashMap::<_, _>::from_iter(overrides.iter().map(|it| (key_of(it), it)));
        for parameters in &mut merged.parameters {
            if let Some(over) = by_key.get(&key_of(parameters)) {
                json::merge(parameters, over);
            }
        }
    }
    Ok(merged)
}
