//! Renders a release with other values, to see what they change.

use std::cell::{Cell, OnceCell};

use serde_json::{Value, json};

use super::leaves::KeyPath;
use crate::fix::compare::Comparison;
use crate::fix::observe;
use crate::fix::propose::{File, Proposal};
use crate::model::{Action, Edit};
use crate::source::repo::graph::{Progress, Reading, Release, Root, Values};
use crate::system::progress;
use crate::yaml::edit::{Address, Operation};
use crate::yaml::json::{merge, nested};

/// How many times a chart is rendered in search of one value.
pub const MOST_RENDERS: usize = 48;

/// Values that together make an edit.
#[derive(Clone)]
pub struct Solution {
    pub values: Vec<(KeyPath, Value)>,
}

pub struct Experiment<'a> {
    pub repos: Comparison<'a>,
    pub release: &'a Release,
    unchanged: OnceCell<Reading>,
    renders: Cell<usize>,
    /// What else changed in the first render that made the edit.
    side_effect: Cell<Option<String>>,
}

impl<'a> Experiment<'a> {
    pub fn new(repos: Comparison<'a>, release: &'a Release) -> Self {
        Self {
            repos,
            release,
            unchanged: OnceCell::new(),
            renders: Cell::new(0),
            side_effect: Cell::new(None),
        }
    }

    /// `None` if the render fails, or if there have been too many.
    pub fn reading_with(&self, solution: &Solution) -> Option<Reading> {
        let count = self.renders.replace(self.renders.get() + 1) + 1;
        if count > MOST_RENDERS {
            return None;
        }
        let chart = self.release.chart.title();
        let _step = progress::step(format!(
            "trying values of {chart}: render {count} of at most {MOST_RENDERS}"
        ));
        let reading = self.repos.before.reader.read(&self.root_with(solution));
        (reading.progress != Progress::Failed).then_some(reading)
    }

    /// What differs from the release as it is, among budgets and sizes.
    pub fn edits_in(&self, reading: &Reading) -> Vec<Edit> {
        let unchanged = self
            .unchanged
            .get_or_init(|| self.repos.before.reader.read(&self.release.clone().into()));
        observe::between(unchanged, reading, None)
            .into_iter()
            .map(|it| it.edit)
            .collect()
    }

    /// Whether the values make this edit, and change nothing but budgets. The deployer has not yet given the
    /// objects their namespace.
    pub fn makes(&self, edit: &Edit, solution: &Solution) -> bool {
        let is_it = |made: &Edit| {
            (&made.object.kind, &made.object.name, &made.action)
                == (&edit.object.kind, &edit.object.name, &edit.action)
        };
        // A number that follows the size, as `minAvailable: {{ .Values.replicas }}` does, would block again.
        let undoes_it = |made: &Edit| {
            matches!(
                (&edit.action, &made.action),
                (Action::Replicas(_), Action::Limit(_))
            )
        };
        let made = self
            .reading_with(solution)
            .map(|reading| self.edits_in(&reading));
        made.is_some_and(|made| made.iter().any(is_it) && !made.iter().any(undoes_it))
            && self.has_no_side_effect(Some(edit), solution)
    }

    pub fn has_no_side_effect(&self, edit: Option<&Edit>, solution: &Solution) -> bool {
        let (before, after) = (self.release.clone().into(), self.root_with(solution));
        let difference = self.repos.of_roots(&before, &after, edit);
        let has_none = difference.is_none();
        self.side_effect.set(self.side_effect.take().or(difference));
        has_none
    }

    pub fn take_side_effect(&self) -> Option<String> {
        self.side_effect.take()
    }

    pub fn is_used_up(&self) -> bool {
        self.renders.get() >= MOST_RENDERS
    }

    fn root_with(&self, solution: &Solution) -> Root {
        let mut release = self.release.clone();
        // These would win over any file.
        release.values.retain(|layer| match layer {
            Values::Set { path, .. } | Values::SetString { path, .. } => solution
                .values
                .iter()
                .all(|(keys, _)| *path != keys.join(".")),
            _ => true,
        });
        release
            .values
            .push(Values::Text(solution.as_values().to_string()));
        release.into()
    }
}

impl Solution {
    pub fn of(path: KeyPath, value: Value) -> Self {
        Self {
            values: vec![(path, value)],
        }
    }

    pub fn as_values(&self) -> Value {
        let mut values = json!({});
        for (path, value) in &self.values {
            merge(&mut values, &nested(path, value.clone()));
        }
        values
    }

    /// "pdb.enabled: true", for each value.
    pub fn settings(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|(path, value)| {
            match value.as_str().filter(|text| !text.is_empty()) {
                Some(text) => format!("{}: {text}", path.join(".")),
                None => format!("{}: {value}", path.join(".")),
            }
        })
    }

    /// The proposal, with these as the values that it sets.
    pub fn named_in(&self, proposal: Proposal) -> Proposal {
        let settings = Vec::from_iter(self.settings().map(|setting| format!("`{setting}`")));
        Proposal {
            setting: Some(format!(
                "{} in {}",
                settings.join(" and "),
                proposal.file.path
            )),
            ..proposal
        }
    }

    /// For operations that add these values to a file which did not have them.
    pub fn added_by(&self, file: &File, operations: &[(Address, Operation)]) -> Option<Proposal> {
        let how = format!(
            "through a new `{}` in {}",
            self.values[0].0.join("."),
            file.path
        );
        Some(self.named_in(file.with(operations, how)?))
    }
}
