//! Guesses at changes to files that would make an edit. Nothing here is sure to work: each [`Proposal`]
//! is proved before it is made.
//!
//! There is one file for each way to fix: [`literal`] for the object's own manifest, [`operator`] for a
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
use crate::engine::Means;
use crate::model::{Action, Budget, Edit, Place};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{NodeId, Root, Start};
use crate::text::splice::Splice;
use crate::yaml::json::scalar;
pub use file::{File, check_is_not_generated};
pub use values::switch_that_adds_budget;

/// A key with one of these in it is tried before others.
const HINTS: [&str; 4] = ["available", "pdb", "disruption", "budget"];

/// An edit to make for a budget, with the objects as the edits so far have left them.
#[derive(Clone, Copy)]
pub struct Aim<'a> {
    pub edit: &'a Edit,
    pub budget: &'a Budget,
    /// The lowest size of its workload, and where that is set.
    pub size: Option<&'a (u32, Place)>,
}

/// A change to one file.
pub struct Proposal {
    pub file: File,
    pub splice: Splice,
    /// The value that it changes; `None` if it adds an override or a patch.
    pub changes: Option<Place>,
    /// Completes a sentence about the edit: "through `pdb.minAvailable` in values.yaml". `None`
    /// if it is made in the object itself.
    pub how: Option<String>,
    /// The values of a chart that it sets: "`pdb.minAvailable: 2` in values.yaml".
    pub setting: Option<String>,
}

pub struct Proposals {
    /// The smallest and the nearest to the environment come first.
    pub each: Vec<Proposal>,
    /// Why there is no edit, if none of them has the effect.
    pub obstacle: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    All,
    /// These take no search through the files.
    NewPatches,
}

/// What the ways to fix may look at.
struct Fixer<'a> {
    /// The repo as it is, on both sides.
    repos: Comparison<'a>,
    top: &'a str,
    /// The node that the budget comes from.
    start: &'a Start,
    node: NodeId,
    upstream: OnceCell<Vec<File>>,
}

/// `top` is that of the checkout, and `node` is the one that the budget comes from.
pub fn all(
    repos: Comparison,
    top: &str,
    (start, node): (&Start, NodeId),
    aim: Aim,
    wanted: Wanted,
) -> Proposals {
    let fixer = Fixer {
        repos,
        top,
        start,
        node,
        upstream: OnceCell::new(),
    };
    let node = &start.nodes[node];
    if wanted == Wanted::NewPatches {
        return Proposals {
            each: patch::new_patches(&fixer, node, aim),
            obstacle: String::new(),
        };
    }

    let (mut each, mut obstacle) = (Vec::new(), None);
    if let Some(path) = literal::file_of(aim) {
        let file = File::open(fixer.tree(), path, top).map_err(|error| error.to_string());
        match file.and_then(|file| literal::Manifests::new(&file.text).proposal(&file, aim)) {
            Ok(proposal) => each.push(proposal),
            Err(reason) => obstacle = Some(reason),
        }
    }
    each.extend(operator::proposal(&fixer, aim));
    match node.root() {
        Some(Root::Release(release)) => {
            each.extend(patch::in_post_renderer(&fixer, release, aim));
            let found = values::proposals(&fixer, release, aim);
            each.extend(found.each);
            obstacle = Some(found.obstacle);
        }
        _ => {
            each.extend(patch::where_it_is_written(&fixer, node, aim));
            each.extend(patch::new_patches(&fixer, node, aim));
        }
    }

    let mut seen = HashSet::new();
    each.retain(|proposal| seen.insert((proposal.file.path.clone(), proposal.splice.clone())));
    Proposals {
        each,
        obstacle: obstacle.unwrap_or_else(|| usual_obstacle(aim).to_owned()),
    }
}

fn usual_obstacle(aim: Aim) -> &'static str {
    if literal::file_of(aim).is_some() {
        "a trial showed that changing this line does not change what is deployed"
    } else if aim.budget.operator.is_some() {
        "an operator makes it, from a value that a template or a patch sets"
    } else {
        "it comes from a template or a patch"
    }
}

impl Aim<'_> {
    /// The value that the edit replaces, if that is a number.
    fn old_number(self) -> Option<Value> {
        match self.edit.action {
            Action::Limit(_) => Some(self.budget.written_limit()?.amount().to_json()),
            Action::Replicas(_) => Some(self.size?.0.into()),
            _ => None,
        }
    }

    /// Whether the last of these keys, or one above it, suggests that its value is that number.
    fn is_hinted_by(self, keys: &[String]) -> bool {
        match self.edit.action {
            Action::Replicas(_) => {
                !has_hint(keys) && has_word(keys, &["replica", "min", "count", "size"])
            }
            _ => has_hint(keys),
        }
    }
}

impl Proposal {
    pub fn into_means(self) -> Means {
        let elsewhere = self.how.map_or(Means::InTheObject, Means::Elsewhere);
        self.setting.map_or(elsewhere, Means::Values)
    }

    /// The value that it changes, or else the line at which it adds one.
    pub fn place(&self) -> Place {
        self.changes.clone().unwrap_or_else(|| {
            let before = &self.file.text[..self.splice.range.start];
            let line =
                (before.matches('\n').count() + 1).min(self.file.text.lines().count().max(1));
            Place {
                line: u32::try_from(line).unwrap_or(u32::MAX),
                column: 1,
                ..Place::in_file(&self.file.path)
            }
        })
    }
}

impl<'a> Fixer<'a> {
    fn tree(&self) -> &'a Tree {
        self.repos.before.tree()
    }

    fn file(&self, path: &str) -> Option<File> {
        File::open(self.tree(), path, self.top).ok()
    }

    /// Of the files on the way to the budget, those that have this word.
    fn files_with(&self, word: &str) -> Vec<File> {
        let all = self.upstream.get_or_init(|| {
            let paths = upstream::files(&self.repos.before.reader.walker, self.start, self.node);
            paths.iter().filter_map(|path| self.file(path)).collect()
        });
        all.iter()
            .filter(|file| file.text.contains(word))
            .cloned()
            .collect()
    }
}

fn has_hint(keys: &[String]) -> bool {
    has_word(keys, &HINTS)
}

fn has_word(keys: &[String], words: &[&str]) -> bool {
    keys.iter()
        .any(|key| words.iter().any(|word| key.to_lowercase().contains(word)))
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
