//! Proposes edits for a budget whose number is not simply written in its own manifest.
//!
//! [`value`] finds by experiment which of a chart's values sets the number, and [`helm`] where that
//! value is written or could be overridden. [`kustomize`] does the same for patches and variables.
//! Nothing here is sure to work: the caller proves a [`Proposal`] before it is made.

mod helm;
mod inline_values;
mod kustomize;
mod leaves;
mod value;

use std::collections::HashSet;

use serde_json::Value;

use super::root::Root;
use super::{Comparison, Rendering, Tree};
use crate::model::{Budget, Limit, Origin, Place};
use crate::text::paths;
use crate::yaml::edit::{self, Address, Operation, Scalar};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".gotmpl"];

/// A key with one of these in it is tried before others.
const HINTS: [&str; 4] = ["available", "pdb", "disruption", "budget"];

/// A budget to change, and what is known of its environment.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub budget: &'a Budget,
    /// What it may become, best first.
    pub limits: &'a [Limit],
    pub renderings: &'a [Rendering],
    /// Every path that its environment leads to.
    pub reached: &'a HashSet<String>,
}

/// New text for one file.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub path: String,
    pub text: String,
    /// The limit that it must give; `None` if any of those wanted will do.
    pub limit: Option<Limit>,
    /// The value that it changes; `None` if it adds an override or a patch.
    pub changes: Option<Place>,
    /// Completes a sentence about the new limit: "through `pdb.minAvailable` in values.yaml".
    pub how: String,
}

#[derive(Default)]
pub struct Proposals {
    /// The smallest and the nearest to the environment come first.
    pub each: Vec<Proposal>,
    /// Why there are no more.
    pub obstacle: Option<String>,
}

pub struct Fixer<'a> {
    /// The repo as it is, on both sides.
    repos: Comparison<'a>,
    top: &'a str,
}

impl<'a> Fixer<'a> {
    /// `top` is that of the checkout.
    pub fn new(repos: Comparison<'a>, top: &'a str) -> Self {
        Self { repos, top }
    }

    pub fn proposals(&self, wanted: Wanted) -> Proposals {
        let meta = &wanted.budget.meta;
        let mut sources: Vec<&Rendering> = wanted
            .renderings
            .iter()
            .filter(|it| it.may_give(meta))
            .collect();
        sources.sort_by_key(|it| it.is_for_other_namespace(meta));

        let mut all = Proposals::default();
        if wanted.budget.operator.is_some() {
            all.each.extend(kustomize::in_resource(self, wanted));
        }
        for rendering in sources {
            match &rendering.root {
                Root::Release(release) => {
                    all.each
                        .extend(kustomize::in_post_renderer(self, release, wanted));
                    let found = helm::proposals(self, release, wanted);
                    all.obstacle = all.obstacle.or(found.obstacle);
                    all.each.extend(found.each);
                    if !rendering.is_for_other_namespace(meta) {
                        break;
                    }
                }
                _ => all
                    .each
                    .extend(kustomize::proposals(self, rendering, wanted)),
            }
        }

        let mut seen = HashSet::new();
        all.each
            .retain(|it| seen.insert((it.path.clone(), it.text.clone())));
        all
    }

    fn tree(&self) -> &'a Tree {
        self.repos.before.walker.tree
    }

    /// `None` if it is not a file of this repo that can be written back. Changing an encrypted file
    /// would break its checksum.
    fn file(&self, path: &str) -> Option<File> {
        let text = self
            .tree()
            .editable(path)
            .filter(|text| !text.contains("ENC["))?;
        self.tree().is_enclosed(path, self.top).then(|| File {
            path: path.to_owned(),
            text,
        })
    }

    /// The repo's files that have this word, other than templates and output.
    fn files_with(&self, word: &str) -> Vec<File> {
        let walker = &self.repos.before.walker;
        let paths = walker
            .everything_in(self.top, None)
            .into_iter()
            .map(|it| it.path);
        paths
            .filter(|path| {
                EXTENSIONS.iter().any(|it| path.ends_with(it))
                    && !walker.is_output(path)
                    && !walker.is_excluded(path)
            })
            .filter_map(|path| self.file(&path))
            .filter(|file| file.text.contains(word))
            .collect()
    }
}

struct File {
    path: String,
    text: String,
}

impl File {
    /// `None` if the file cannot be edited so, or says that already.
    fn with(
        &self,
        operations: &[(Address, Operation)],
        limit: Option<Limit>,
        how: String,
    ) -> Option<Proposal> {
        let mut text = self.text.clone();
        for (address, operation) in operations {
            text = edit::apply(&text, address, operation).ok()?;
        }
        (text != self.text).then(|| Proposal {
            path: self.path.clone(),
            text,
            limit,
            changes: None,
            how,
        })
    }

    /// The same, for operations that change a value which is written there.
    fn changing(
        &self,
        scalar: &Scalar,
        name: &str,
        operations: &[(Address, Operation)],
        limit: Option<Limit>,
    ) -> Option<Proposal> {
        let key = if scalar.is_of_pair {
            "value"
        } else {
            scalar.keys.last()?
        };
        let place = Place {
            line: scalar.line,
            column: scalar.column,
            excerpt: format!("{key}: {}", super::json::scalar(&scalar.value)).into(),
            value_offset: u16::try_from(key.len() + 2).ok()?,
            ..Place::of(Origin::File(self.path.clone()))
        };
        let proposal = self.with(
            operations,
            limit,
            format!("through `{name}` in {}:{}", self.path, scalar.line),
        )?;
        Some(Proposal {
            changes: Some(place),
            ..proposal
        })
    }

    /// How many directories of `path` are not its own.
    fn distance_from(&self, path: &str) -> usize {
        paths::ancestors(path)
            .take_while(|it| !paths::contains(it, &self.path))
            .count()
    }
}

fn has_hint(keys: &[String]) -> bool {
    keys.iter()
        .any(|key| HINTS.iter().any(|hint| key.to_lowercase().contains(hint)))
}

/// Whether they are written alike, as `2` and `"2"` are.
fn are_alike(a: &Value, b: &Value) -> bool {
    super::json::scalar(a) == super::json::scalar(b)
}

/// A parameter or a variable must stay text.
fn in_form_of(old: &Value, new: &Value) -> Value {
    match old.as_str() {
        Some(text) if text.parse::<u32>().is_ok() && new.is_number() => new.to_string().into(),
        _ => new.clone(),
    }
}
