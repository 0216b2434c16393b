//! Changes the value of a chart that makes an edit. [`setter`] finds which value that is, by way of an
//! [`experiment`]. This file finds where it is written, and [`overrides`] where else it could be.

mod experiment;
mod leaves;
mod number;
mod overrides;
mod setter;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::file::File;
use super::{Aim, Fixer, Proposal, Proposals, are_alike, in_form_of};
use crate::source::repo::graph::{Release, Values};
use crate::text::paths;
use crate::yaml::edit::{self, Address, Operation, Scalar};
use crate::yaml::json::{as_map, scalar};
use experiment::Solution;
use setter::Setter;
pub use setter::switch_that_adds_budget;

/// How many places that look as if they set the value are tried.
const MOST_PLACES: usize = 5;

pub(super) fn proposals(fixer: &Fixer, release: &Release, aim: Aim) -> Proposals {
    let setter = match setter::find(fixer.repos, release, aim) {
        Ok(setter) => setter,
        Err(obstacle) => {
            return Proposals {
                each: Vec::new(),
                obstacle,
            };
        }
    };
    let search = ValueSearch {
        fixer,
        release,
        setter: &setter,
        layers: layer_files(fixer, release),
    };
    let defaults = release
        .chart
        .local_path()
        .and_then(|it| fixer.file(&paths::join(it, "values.yaml")));

    let written = search.where_it_is_written(defaults.as_ref());
    let in_defaults = defaults
        .filter(|_| !search.is_overridden())
        .map_or(Vec::new(), |file| search.in_defaults(&file));
    let overrides = search.overrides();
    // The defaults of a chart that is given no values are this environment's own.
    let has_values = release
        .values
        .iter()
        .any(|it| !matches!(it, Values::Text(text) if as_map(text) == json!({})));
    let each = if has_values {
        [written, overrides, in_defaults]
    } else {
        [written, in_defaults, overrides]
    };

    let (key, chart) = (setter.path.join("."), release.chart.title());
    let obstacle = format!(
        "the value `{key}` of {chart} {}, and no file was found in which to change that for this release alone",
        setter::role(&aim.edit.action)
    );
    Proposals {
        each: each.into_iter().flatten().collect(),
        obstacle,
    }
}

/// The release's values files, strongest first. Where it was handed only their content, as by
/// helmfile or a ConfigMap, that finds them.
fn layer_files(fixer: &Fixer, release: &Release) -> Vec<File> {
    let mut files = Vec::new();
    for layer in release.values.iter().rev() {
        match layer {
            Values::File(path) => files.extend(fixer.file(path)),
            Values::Text(text) => {
                let values = as_map(text);
                let Some(key) = values.as_object().and_then(|it| it.keys().next()) else {
                    continue;
                };
                let mut same = fixer.files_with(key);
                same.retain(|file| as_map(&file.text) == values && !is_defaults(fixer, &file.path));
                same.sort_by_key(|file| file.distance_from(release.place.source()));
                files.extend(same.into_iter().take(MOST_PLACES));
            }
            _ => {}
        }
    }
    files
}

fn is_defaults(fixer: &Fixer, path: &str) -> bool {
    paths::file_name(path) == "values.yaml" && fixer.tree().is_chart(paths::parent(path))
}

struct ValueSearch<'a> {
    fixer: &'a Fixer<'a>,
    release: &'a Release,
    setter: &'a Setter,
    layers: Vec<File>,
}

impl ValueSearch<'_> {
    fn name(&self) -> String {
        self.setter.path.join(".")
    }

    /// Whether the release was handed the value, so that the chart's default has no effect.
    fn is_overridden(&self) -> bool {
        self.release.values.iter().any(|layer| {
            let Values::Text(text) = layer else {
                return false;
            };
            let values = as_map(text);
            !self
                .setter
                .path
                .iter()
                .fold(&values, |map, key| &map[key])
                .is_null()
        })
    }

    fn has_current_value(&self, scalar: &Scalar) -> bool {
        are_alike(&scalar.value, &self.setter.current)
    }

    /// A value may pass through patches, generators and other charts, so every file on the way
    /// to the release is looked at.
    fn where_it_is_written(&self, defaults: Option<&File>) -> Vec<Proposal> {
        let mut files = self
            .fixer
            .files_with(self.setter.path.last().map_or("", String::as_str));
        files.retain(|file| defaults.is_none_or(|it| it.path != file.path));

        let mut places: Vec<(&File, Scalar)> = Vec::new();
        for file in &files {
            let scalars = edit::scalars(&file.text).into_iter();
            places.extend(
                scalars
                    .filter(|it| it.keys.ends_with(&self.setter.path) && self.has_current_value(it))
                    .map(|it| (file, it)),
            );
        }
        places.sort_by_cached_key(|(file, scalar)| self.remoteness(file, scalar));
        let mut proposals: Vec<Proposal> = places
            .iter()
            .take(MOST_PLACES)
            .flat_map(|(file, scalar)| self.at(file, scalar))
            .collect();
        if proposals.is_empty() {
            proposals = self.under_other_name(&files);
        }
        proposals
    }

    /// What orders the places by how likely they are to be this release's.
    fn remoteness(&self, file: &File, scalar: &Scalar) -> (usize, usize, usize) {
        let deployer = self.release.place.source();
        let rank = match self.layers.iter().position(|it| it.path == file.path) {
            _ if *file.path == *deployer => 0,
            Some(position) => 1 + position,
            None => 1 + self.layers.len(),
        };
        let before: Vec<&str> = file.text.lines().take(scalar.line as usize).collect();
        let name = self.release.name.as_deref().unwrap_or_default();
        let since_name = before.iter().rev().position(|line| line.contains(name));
        (
            rank,
            since_name.unwrap_or(usize::MAX),
            file.distance_from(deployer),
        )
    }

    /// A template, such as an ApplicationSet's or helmfile's, may take the value from any key.
    fn under_other_name(&self, mentioning: &[File]) -> Vec<Proposal> {
        let key = self.setter.path.last().map_or("", String::as_str);
        let names: BTreeSet<&str> = mentioning
            .iter()
            .flat_map(|it| variables_beside(key, &it.text))
            .collect();
        let deployer = self.fixer.file(self.release.place.source());
        let mut files =
            Vec::from_iter(deployer.filter(|it| it.text.contains("{{") || it.text.contains("${")));
        files.extend(names.iter().flat_map(|name| self.fixer.files_with(name)));

        let mut places: Vec<(&File, Scalar)> = Vec::new();
        for file in &files {
            let mut scalars = edit::scalars(&file.text);
            scalars.retain(|it| self.has_current_value(it) && !it.value.is_null());
            places.extend(scalars.into_iter().map(|it| (file, it)));
        }
        let is_named = |it: &Scalar| {
            it.keys
                .last()
                .is_some_and(|key| names.contains(key.as_str()))
        };
        places.retain(|(file, it)| is_named(it) || *file.path == *self.release.place.source());
        places.sort_by_cached_key(|(file, it)| {
            let is_hinted = super::has_hint(&it.keys[it.keys.len() - 1..]);
            (!is_named(it), !is_hinted, self.remoteness(file, it))
        });

        let single = self
            .setter
            .solutions
            .iter()
            .filter(|it| matches!(&it.values[..], [(path, _)] if *path == self.setter.path));
        let mut proposals = Vec::new();
        for Solution { values } in single {
            for (file, scalar) in places.iter().take(MOST_PLACES) {
                let operation = Operation::Set(in_form_of(&scalar.value, &values[0].1));
                let key = &scalar.keys[scalar.keys.len() - 1];
                let as_written = Solution::of(vec![key.clone()], values[0].1.clone());
                let proposal = file.changing(scalar, key, &[(scalar.address.clone(), operation)]);
                proposals.extend(proposal.map(|it| as_written.named_in(it)));
            }
        }
        proposals
    }

    fn in_defaults(&self, file: &File) -> Vec<Proposal> {
        match edit::scalars(&file.text)
            .iter()
            .find(|it| it.keys == self.setter.path)
        {
            Some(scalar) if self.has_current_value(scalar) => self.at(file, scalar),
            Some(_) => Vec::new(),
            None => self.adding(file, &Address::of_document(0)),
        }
    }

    fn at(&self, file: &File, scalar: &Scalar) -> Vec<Proposal> {
        let mut ways = Vec::new();
        for solution in &self.setter.solutions {
            if scalar.is_of_pair {
                ways.push((self.as_parameters(scalar, solution), solution));
                continue;
            }

            let top = scalar.address.up(self.setter.path.len());
            let (path, value) = &solution.values[0];
            if let Some(key) = path.last().filter(|_| *path != self.setter.path) {
                let renamed = (scalar.address.clone(), Operation::Rename(key.clone()));
                ways.push((
                    vec![renamed, (top.at(path), Operation::Set(value.clone()))],
                    solution,
                ));
            }
            let set = |(path, value): &(Vec<String>, Value)| {
                (
                    top.at(path),
                    Operation::Set(in_form_of(&scalar.value, value)),
                )
            };
            ways.push((solution.values.iter().map(set).collect(), solution));
        }
        ways.iter()
            .filter_map(|(operations, solution)| {
                Some(solution.named_in(file.changing(scalar, &self.name(), operations)?))
            })
            .collect()
    }

    /// For a value in a list of names and values.
    fn as_parameters(&self, scalar_at: &Scalar, solution: &Solution) -> Vec<(Address, Operation)> {
        let operation = |(path, value): &(Vec<String>, Value)| {
            let value = match value {
                Value::Null if scalar_at.value.is_string() => json!("null"),
                _ if scalar_at.value.is_string() => scalar(value).into(),
                _ => value.clone(),
            };
            if *path == self.setter.path {
                (scalar_at.address.clone(), Operation::Set(value))
            } else {
                (
                    scalar_at.address.up(2),
                    Operation::Append(json!({"name": path.join("."), "value": value})),
                )
            }
        };
        solution.values.iter().map(operation).collect()
    }
}

/// `pdbMin` for a line `minAvailable: {{ .Values.web.pdbMin }}`, where `key` is `minAvailable`.
fn variables_beside<'t>(key: &str, text: &'t str) -> Vec<&'t str> {
    let variable = |line: &'t str| {
        let (_, action) = line.split_once(key)?.1.split_once("{{")?;
        let path = action
            .trim_start_matches(['-', ' '])
            .split([' ', '|', '}'])
            .next()?;
        path.rsplit('.')
            .next()
            .filter(|it| !it.is_empty() && *it != key)
    };
    text.lines().filter_map(variable).collect()
}
