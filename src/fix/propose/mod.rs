//! Guesses at edits that give a budget another number. Nothing here is sure to work: each [`Proposal`]
//! is proved before it is made.
//!
//! There is one file for each way to fix: [`literal`] for the budget's own manifest, [`operator`] for a
//! custom resource, [`patch`] for kustomize's patches and Flux's variables, and [`values`] for a chart.
//! They look only at the files that the graph has on the way to the budget.

mod file;

pub mod literal;
mod operator;
mod patch;

mod upstream;
mod values;

use std::cell::OnceCell;
use std::collections::HashSet;

use serde_json::Value;

use super::compare::Comparison;
use crate::model::{Budget, Limit, Place};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{NodeId, Root, Start};
use crate::yaml::json::scalar;
pub use file::{File, Splice};

/// A key with one of these in it is tried before others.
const HINTS: [&str; 4] = ["available", "pdb", "disruption", "budget"];

/// A budget to change, and the node that it comes from.
#[derive(Clone, Copy)]
pub struct Aim<'a> {
    pub budget: &'a Budget,
    /// What it may become, best first.
    pub limits: &'a [Limit],
    pub start: &'a Start,
    pub node: NodeId,
}

/// A change to one file.
pub struct Proposal {
    pub file: File,
    pub splice: Splice,
    /// The limit that it must give; `None` if any of those wanted will do.
    pub limit: Option<Limit>,
    /// The value that it changes; `None` if it adds an override or a patch.
    pub changes: Option<Place>,
    /// Completes a sentence about the new limit: "through `pdb.minAvailable` in values.yaml". `None`
    /// if the edit is to the budget itself.
    pub how: Option<String>,
}

pub struct Proposals {
    /// The smallest and the nearest to the environment come first.
    pub each: Vec<Proposal>,
    /// Why there is no edit, if none of them changes the budget.
    pub obstacle: String,
}

/// What the ways to fix may look at.
struct Fixer<'a> {
    /// The repo as it is, on both sides.
    repos: Comparison<'a>,
    top: &'a str,
    aim: Aim<'a>,
    upstream: OnceCell<Vec<File>>,
}

/// `top` is that of the checkout.
pub fn all(repos: Comparison, top: &str, aim: Aim) -> Proposals {
    let fixer = Fixer {
        repos,
        top,
        aim,
        upstream: OnceCell::new(),
    };
    let (budget, node) = (aim.budget, &aim.start.nodes[aim.node]);
    let (mut each, mut obstacle) = (Vec::new(), None);

    if let Some(path) = literal::file_of(budget) {
        let file = fixer
            .file(path)
            .ok_or("this run cannot change its file".to_owned());
        match file.and_then(|file| {
            literal::Manifests::new(&file.text).proposal(&file, budget, aim.limits[0])
        }) {
            Ok(proposal) => each.push(proposal),
            Err(reason) => obstacle = Some(reason),
        }
    }
    if budget.operator.is_some() {
        each.extend(operator::proposals(&fixer, aim));
    }
    match node.root() {
        Some(Root::Release(release)) => {
            each.extend(patch::in_post_renderer(&fixer, release, aim));
            let found = values::proposals(&fixer, release, aim);
            each.extend(found.each);
            obstacle = Some(found.obstacle);
        }
        _ => each.extend(patch::proposals(&fixer, node, aim)),
    }

    let mut seen = HashSet::new();
    each.retain(|proposal| seen.insert((proposal.file.path.clone(), proposal.splice.clone())));
    Proposals {
        each,
        obstacle: obstacle.unwrap_or_else(|| usual_obstacle(budget).to_owned()),
    }
}

fn usual_obstacle(budget: &Budget) -> &'static str {
    if budget.operator.is_some() {
        "an operator makes it"
    } else if budget.limit.is_none() {
        "it does not have exactly one valid `minAvailable` or `maxUnavailable`"
    } else if budget.limit_at.literal_file().is_some() {
        "a trial showed that changing this line does not change the budget"
    } else {
        "it comes from a template or a patch"
    }
}

impl<'a> Fixer<'a> {
    fn tree(&self) -> &'a Tree {
        self.repos.before.tree()
    }

    fn file(&self, path: &str) -> Option<File> {
        File::open(self.tree(), path, self.top)
    }

    /// Of the files on the way to the budget, those that have this word.
    fn files_with(&self, word: &str) -> Vec<File> {
        let all = self.upstream.get_or_init(|| {
            let paths = upstream::files(
                &self.repos.before.reader.walker,
                self.aim.start,
                self.aim.node,
            );
            paths.iter().filter_map(|path| self.file(path)).collect()
        });
        all.iter()
            .filter(|file| file.text.contains(word))
            .cloned()
            .collect()
    }
}

fn has_hint(keys: &[String]) -> bool {
    keys.iter()
        .any(|key| HINTS.iter().any(|hint| key.to_lowercase().contains(hint)))
}

/// Whether they are written alike, as `2` and `"2"` are.
fn are_alike(a: &Value, b: &Value) -> bool {
    scalar(a) == scalar(b)
}

/// A parameter or a variable must stay text.
fn in_form_of(old: &Value, new: &Value) -> Value {
    match old.as_str() {
        Some(text) if text.parse::<u32>().is_ok() && new.is_number() => new.to_string().into(),
        _ => new.clone(),
    }
}
