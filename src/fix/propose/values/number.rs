//! Finds the value of a chart that sets a budget's number.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::experiment::{Experiment, MOST_RENDERS, Solution};
use super::leaves::{KeyPath, words_in_name};
use super::setter::Setter;
use crate::fix::propose::{Aim, are_alike, has_hint, has_word};
use crate::model::{Amount, Budget, Limit};
use crate::yaml::json::scalar;

/// So many of the likeliest values are tried one by one. The rest are tried together, and then by halves.
const TRIED_ALONE: usize = 3;

type Leaf<'l> = (&'l KeyPath, &'l Value);

/// The error says why no value gives the budget this limit.
pub(super) fn find(
    experiment: &Experiment,
    leaves: &BTreeMap<KeyPath, Value>,
    aim: Aim,
    limit: Limit,
) -> Result<Setter, String> {
    let suspects = suspects(leaves, aim.budget);
    let (likeliest, rest) = suspects.split_at(suspects.len().min(TRIED_ALONE));
    // Another size could hide what a value in the same group does to the number.
    let (sizes, rest): (Vec<Leaf>, Vec<Leaf>) = rest
        .iter()
        .partition(|(path, _)| has_word(&path[path.len() - 1..], &["replica"]));
    let mut groups = vec![&sizes[..], &rest[..]];
    groups.extend(likeliest.chunks(1).rev());

    let mut first = None;
    while let Some(group) = groups.pop().filter(|_| !experiment.is_used_up()) {
        if group.is_empty() {
            continue;
        }
        match (group, limit_with_others(experiment, group, aim.budget)) {
            (_, Some(same)) if Some(same) == aim.budget.written_limit() => {}
            ([(path, current)], Some(moved)) => {
                let solutions = solve(experiment, aim, limit, (path, current), moved, leaves);
                if !solutions.is_empty() {
                    return Ok(Setter {
                        path: (*path).clone(),
                        current: (*current).clone(),
                        solutions,
                    });
                }
                first.get_or_insert((path.join("."), experiment.take_side_effect()));
            }
            ([_], None) => {}
            _ => {
                let (front, back) = group.split_at(group.len() / 2);
                groups.extend([back, front]);
            }
        }
    }
    Err(why_none(experiment, first, limit))
}

/// `first` is the first value that moved the number, and what else changed with it.
fn why_none(
    experiment: &Experiment,
    first: Option<(String, Option<String>)>,
    limit: Limit,
) -> String {
    let release = experiment.release;
    let chart = release.chart.title();
    match first {
        Some((key, Some(other))) => {
            format!("the value `{key}` of {chart} sets its number, and would change {other} too")
        }
        Some((key, None)) => format!(
            "the value `{key}` of {chart} sets its number, and no setting that was tried gives `{limit}`"
        ),
        None if !release.patches.is_empty() => {
            format!(
                "no value of {chart} sets its number; look at the post-renderer at {}",
                release.place
            )
        }
        None if experiment.is_used_up() => {
            format!("{MOST_RENDERS} trial renders of {chart} found no value that sets its number")
        }
        None => format!("no value of {chart} sets its number, so its template must change"),
    }
}

/// The limit that the budget has once each of these values is another number. `None` if it has no valid one.
fn limit_with_others(experiment: &Experiment, group: &[Leaf], budget: &Budget) -> Option<Limit> {
    let values = group
        .iter()
        .map(|(path, current)| ((*path).clone(), another_number(current)));
    let reading = experiment.reading_with(&Solution {
        values: values.collect(),
    })?;
    let mut namesakes = reading
        .budgets()
        .filter(|it| it.meta.name == budget.meta.name && it.defect.is_none());
    namesakes.find_map(Budget::written_limit)
}

fn another_number(current: &Value) -> Value {
    let text = scalar(current);
    let number = text.trim_end_matches('%').parse::<u32>();
    let other = number.map_or(7, |it| if it > 1 { it - 1 } else { it + 1 });
    if text.ends_with('%') {
        json!(format!("{other}%"))
    } else {
        json!(other)
    }
}

/// `moved` is the limit that another number in the leaf has given.
fn solve(
    experiment: &Experiment,
    aim: Aim,
    limit: Limit,
    (path, current): Leaf,
    moved: Limit,
    leaves: &BTreeMap<KeyPath, Value>,
) -> Vec<Solution> {
    let that_work = |ways: Vec<Vec<(KeyPath, Value)>>, most: usize| {
        let all = ways.into_iter().map(|values| Solution { values });
        Vec::from_iter(all.filter(|it| experiment.makes(aim.edit, it)).take(most))
    };
    let alone = |value: Value| vec![(path.clone(), value)];

    let amount = limit.amount().to_json();
    let solutions = match limit.amount() {
        _ if limit.field() != moved.field() => {
            that_work(other_field_ways(path, &amount, leaves), 2)
        }
        // The template may add the percent sign itself.
        Amount::Percent(number) => that_work(vec![alone(amount), alone(number.into())], 1),
        Amount::Count(_) => that_work(vec![alone(amount)], 1),
    };
    if !solutions.is_empty() || limit.field() != moved.field() {
        return solutions;
    }

    // The template may work the number out, as from how many pods are spare.
    let number = scalar(current).parse::<u32>().unwrap_or(0);
    let near = [1, number.saturating_add(1), number.saturating_sub(1)].map(Value::from);
    that_work(
        near.into_iter()
            .filter(|it| !are_alike(it, current))
            .map(alone)
            .collect(),
        1,
    )
}

/// Those that equal the number or that have a telling name, and then any other number.
fn suspects<'l>(
    leaves: &'l BTreeMap<KeyPath, Value>,
    budget: &Budget,
) -> Vec<(&'l KeyPath, &'l Value)> {
    let amount = budget.written_limit().map(|it| it.amount().to_json());
    let is_equal = |value: &Value| {
        amount.as_ref().is_some_and(|it| {
            scalar(it).trim_end_matches('%') == scalar(value).trim_end_matches('%')
        })
    };
    let may_be_number = |value: &Value| {
        !value.is_boolean()
            && scalar(value)
                .trim_end_matches('%')
                .chars()
                .all(|c| c.is_ascii_digit())
    };

    let mut all: Vec<_> = leaves
        .iter()
        .filter(|(path, value)| {
            may_be_number(value) && (has_hint(path) || !scalar(value).is_empty())
        })
        .collect();
    all.sort_by_key(|(path, value)| {
        (
            !has_hint(path),
            !is_equal(value),
            !has_hint(&path[..path.len() - 1]),
            std::cmp::Reverse(words_in_name(path, &budget.meta.name)),
            path.len(),
        )
    });
    all
}

/// Sets a value beside `path`, and leaves that alone or clears it, as charts differ in what they need.
fn other_field_ways(
    path: &KeyPath,
    amount: &Value,
    leaves: &BTreeMap<KeyPath, Value>,
) -> Vec<Vec<(KeyPath, Value)>> {
    let (key, parent) = path
        .split_last()
        .map_or(("", &[][..]), |(key, parent)| (key, parent));
    let named = if key.to_lowercase().contains("max") {
        "minAvailable"
    } else {
        "maxUnavailable"
    };
    let is_beside = |(other, value): &(&KeyPath, &Value)| {
        other.len() == path.len()
            && other.starts_with(parent)
            && *other != path
            && !value.is_boolean()
    };

    let mut others: Vec<KeyPath> = leaves
        .iter()
        .filter(is_beside)
        .map(|(it, _)| it.clone())
        .collect();
    let usual = [parent, &[named.to_owned()]].concat();
    others.retain(|it| *it != usual);
    others.sort_by_key(|it| !has_hint(&it[parent.len()..]));

    let mut ways = Vec::new();
    for other in [usual].into_iter().chain(others).take(3) {
        let set = (other.clone(), amount.clone());
        let mut blanks = [Value::Null, json!("")];
        if leaves.get(&other) == Some(&json!("")) {
            blanks.reverse();
        }
        ways.push(vec![set.clone()]);
        ways.extend(blanks.map(|blank| vec![set.clone(), (path.clone(), blank)]));
    }
    ways
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Meta, Place, PolicyApi, Selector};

    fn leaves(all: &[(&str, Value)]) -> BTreeMap<KeyPath, Value> {
        let path_of = |dotted: &str| dotted.split('.').map(str::to_owned).collect();
        all.iter()
            .map(|(path, value)| (path_of(path), value.clone()))
            .collect()
    }

    #[test]
    fn telling_names_are_tried_first_and_then_values_that_equal_the_number() {
        let meta = Meta::new(
            "policy/v1",
            Budget::KIND,
            None,
            "shop-api",
            Place::in_file("a"),
        );
        let budget = Budget::new(
            meta,
            PolicyApi::V1,
            Some(Limit::MinAvailable(Amount::Count(3))),
            Selector::default(),
        );
        let all = leaves(&[
            ("image", json!("app:3")),
            ("pdb.enabled", json!(true)),
            ("port", json!(80)),
            ("size", json!("3")),
            ("unset", Value::Null),
            ("web.pdb.min", json!(3)),
            ("api.pdb.min", json!(3)),
            ("api.pdb.max", Value::Null),
        ]);
        let order: Vec<String> = suspects(&all, &budget)
            .iter()
            .map(|(path, _)| path.join("."))
            .collect();
        assert_eq!(
            order,
            ["api.pdb.min", "web.pdb.min", "api.pdb.max", "size", "port"]
        );
    }

    #[test]
    fn the_other_field_is_set_and_this_one_left_or_cleared_as_the_chart_clears_its_own() {
        for (blank, expected) in [
            (Value::Null, ["1", "1 null", "1 \"\""]),
            (json!(""), ["1", "1 \"\"", "1 null"]),
        ] {
            let all = leaves(&[
                ("pdb.minAvailable", json!(3)),
                ("pdb.maxUnavailable", blank),
            ]);
            let ways =
                other_field_ways(&vec!["pdb".into(), "minAvailable".into()], &json!(1), &all);
            assert!(
                ways.iter()
                    .all(|way| way[0].0.join(".") == "pdb.maxUnavailable")
            );
            let values = ways.iter().map(|way| {
                Vec::from_iter(way.iter().map(|(_, value)| value.to_string())).join(" ")
            });
            assert_eq!(Vec::from_iter(values), expected);
        }
    }
}
