//! Finds the value of a chart that sets a budget's number, by changing one at a time and rendering.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::leaves::{KeyPath, leaves_of};
use crate::fix::propose::{Aim, Fixer, are_alike, has_hint};
use crate::model::{Amount, Budget, Limit, Object};
use crate::source::repo::graph::{Release, Root, Values};
use crate::system::progress;
use crate::yaml::json::{nested, scalar};

/// How many times a chart is rendered for one budget.
const MOST_RENDERS: usize = 48;

/// Values that together give a wanted limit.
#[derive(Clone)]
pub struct Solution {
    pub limit: Limit,
    pub values: Vec<(KeyPath, Value)>,
}

/// The value that sets the number.
pub struct Setter {
    pub path: KeyPath,
    /// Null if nothing sets it.
    pub current: Value,
    pub solutions: Vec<Solution>,
}

/// The error says why no value will do.
pub(super) fn find(fixer: &Fixer, release: &Release, aim: Aim) -> Result<Setter, String> {
    let trial = Trial {
        fixer,
        release,
        aim,
        renders: Cell::new(0),
        side_effect: Cell::new(None),
    };
    let leaves = leaves_of(fixer, release, aim.budget);

    let mut first = None;
    for (path, current) in suspects(&leaves, aim.budget) {
        let Some(moved) = trial.moves(path, current) else {
            continue;
        };
        let solutions = trial.solve(path, current, moved, &leaves);
        if !solutions.is_empty() {
            return Ok(Setter {
                path: path.clone(),
                current: current.clone(),
                solutions,
            });
        }
        first.get_or_insert((path.join("."), trial.side_effect.take()));
    }

    let chart = release.chart.title();
    Err(match first {
        Some((key, Some(other))) => {
            format!("the value `{key}` of {chart} sets its number, and would change {other} too")
        }
        Some((key, None)) if aim.limits == [Limit::ONE_AT_A_TIME] => format!(
            "the value `{key}` of {chart} sets its number, and no setting that was tried gives `{}`; \
             if a single pod may go, set it to 0 yourself, or turn the budget off",
            aim.limits[0]
        ),
        Some((key, None)) => format!(
            "the value `{key}` of {chart} sets its number, and no setting that was tried gives `{}`",
            aim.limits[0]
        ),
        None if !release.patches.is_empty() => {
            format!(
                "no value of {chart} sets its number; look at the post-renderer at {}",
                release.place
            )
        }
        None if trial.renders.get() >= MOST_RENDERS => {
            format!("{MOST_RENDERS} trial renders of {chart} found no value that sets its number")
        }
        None => format!("no value of {chart} sets its number, so its template must change"),
    })
}

/// Those that equal the number or that have a telling name, and then any other number.
fn suspects<'l>(
    leaves: &'l BTreeMap<KeyPath, Value>,
    budget: &Budget,
) -> Vec<(&'l KeyPath, &'l Value)> {
    let amount = budget.limit.map(|it| it.amount().to_json());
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
    // A chart of several workloads names its values after them.
    let words_in_name = |path: &KeyPath| {
        path.iter()
            .filter(|key| budget.meta.name.contains(&key.to_lowercase()))
            .count()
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
            std::cmp::Reverse(words_in_name(path)),
            path.len(),
        )
    });
    all
}

struct Trial<'a> {
    fixer: &'a Fixer<'a>,
    release: &'a Release,
    aim: Aim<'a>,
    renders: Cell<usize>,
    /// What else changed in a render that gave a wanted limit.
    side_effect: Cell<Option<String>>,
}

impl Trial<'_> {
    /// The limit that the budget gets with another number there, if that is a new one.
    fn moves(&self, path: &KeyPath, current: &Value) -> Option<Limit> {
        let text = scalar(current);
        let other = text
            .trim_end_matches('%')
            .parse::<u32>()
            .map_or(7, |it| if it > 1 { it - 1 } else { it + 1 });
        let probe = if text.ends_with('%') {
            json!(format!("{other}%"))
        } else {
            json!(other)
        };
        self.limit_with(&self.root_with(&[(path.clone(), probe)]))
            .filter(|it| Some(*it) != self.aim.budget.limit)
    }

    /// The ways to get the best limit that there is any way to.
    fn solve(
        &self,
        path: &KeyPath,
        current: &Value,
        moved: Limit,
        leaves: &BTreeMap<KeyPath, Value>,
    ) -> Vec<Solution> {
        for &limit in self.aim.limits {
            let amount = limit.amount().to_json();
            let ways = if limit.field() == moved.field() {
                // The template may add the percent sign itself.
                let bare = match limit.amount() {
                    Amount::Percent(number) => Some(json!(number)),
                    Amount::Count(_) => None,
                };
                [Some(amount), bare]
                    .into_iter()
                    .flatten()
                    .map(|it| vec![(path.clone(), it)])
                    .collect()
            } else {
                other_field_ways(path, &amount, leaves)
            };
            let solutions: Vec<Solution> = ways
                .into_iter()
                .filter_map(|it| self.solution(it))
                .filter(|it| it.limit == limit)
                .take(2)
                .collect();
            if !solutions.is_empty() {
                return solutions;
            }
        }

        // The template may work the number out, as from how many pods are spare.
        let number = scalar(current).parse::<u32>().unwrap_or(0);
        let near = [1, number.saturating_add(1), number.saturating_sub(1)].map(|it| json!(it));
        let tried = near.into_iter().filter(|it| !are_alike(it, current));
        tried
            .filter_map(|it| self.solution(vec![(path.clone(), it)]))
            .take(1)
            .collect()
    }

    fn solution(&self, values: Vec<(KeyPath, Value)>) -> Option<Solution> {
        let root = self.root_with(&values);
        let limit = self
            .limit_with(&root)
            .filter(|it| self.aim.limits.contains(it))?;
        let difference = self
            .fixer
            .repos
            .of_roots(&Root::from(self.release.clone()), &root);
        let is_alone = difference.is_none();
        self.side_effect.set(self.side_effect.take().or(difference));
        is_alone.then_some(Solution { limit, values })
    }

    fn root_with(&self, values: &[(KeyPath, Value)]) -> Root {
        let mut release = self.release.clone();
        for (keys, value) in values {
            // These would win over any file.
            release.values.retain(|it| !matches!(it, Values::Set { path, .. } | Values::SetString { path, .. } if *path == keys.join(".")));
            release
                .values
                .push(Values::Text(nested(keys, value.clone()).to_string()));
        }
        release.into()
    }

    fn limit_with(&self, root: &Root) -> Option<Limit> {
        let meta = &self.aim.budget.meta;
        let count = self.renders.replace(self.renders.get() + 1) + 1;
        if count > MOST_RENDERS {
            return None;
        }
        let _step = progress::step(format!(
            "looking for the value that sets budget {meta}: render {count} of at most {MOST_RENDERS}"
        ));
        let found = self.fixer.repos.before.reader.read(root);
        found.objects.iter().find_map(|object| match object {
            Object::Budget(it) if it.meta.name == meta.name && it.defect.is_none() => it.limit,
            _ => None,
        })
    }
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
