//! A chart's templates as words, and which of them calls which.

use std::collections::{BTreeSet, HashMap};

use super::chart_text::ChartFile;
use crate::source::repo::render::template_syntax::{Piece, literal, pieces};

const DELIMITERS: (&str, &str) = ("{{", "}}");

/// With these a template can change the values that another one reads.
const MUTATORS: [&str; 4] = ["set", "unset", "merge", "mergeOverwrite"];

/// A named template, or a file without those that it defines.
#[derive(Default)]
pub struct Unit<'c> {
    /// `None` for one of the values.
    pub file: Option<&'c ChartFile>,
    /// The values of its `kind:` lines. One that an action gives is empty.
    kinds: Vec<&'c str>,
    /// The words of each, without spaces and brackets.
    pub actions: Vec<Vec<&'c str>>,
}

#[derive(Default)]
pub struct Units<'c> {
    pub all: Vec<Unit<'c>>,
    named: HashMap<&'c str, Vec<usize>>,
    /// The values and the other files, which `tpl` may be called on.
    pub for_tpl: Vec<usize>,
}

impl<'c> Units<'c> {
    /// Adds a text and the templates that it defines, and gives the position of the text itself.
    pub fn add(&mut self, text: &'c str, file: Option<&'c ChartFile>) -> usize {
        let new_unit = || Unit {
            file,
            ..Unit::default()
        };
        let own = self.all.len();
        self.all.push(new_unit());

        // For each block that is open, the unit to go back to at its end.
        let (mut current, mut open) = (own, Vec::new());
        for piece in pieces(text, DELIMITERS) {
            let words = match piece {
                Piece::Action(words) => significant(&words),
                Piece::Text(text) | Piece::Unclosed(text) => {
                    self.all[current]
                        .kinds
                        .extend(text.lines().filter_map(kind_in));
                    continue;
                }
            };
            match words[..] {
                ["define", name, ..] => {
                    open.push(std::mem::replace(&mut current, self.all.len()));
                    self.all.push(new_unit());
                    self.named
                        .entry(literal(name).unwrap_or(name))
                        .or_default()
                        .push(current);
                }
                ["if" | "range" | "with" | "block", ..] => open.push(current),
                ["end", ..] => current = open.pop().unwrap_or(own),
                _ => {}
            }
            self.all[current].actions.push(words);
        }
        own
    }

    pub fn reached_from(&self, start: usize) -> BTreeSet<usize> {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![start]);
        while let Some(unit) = waiting.pop() {
            if !reached.insert(unit) {
                continue;
            }
            // A checksum of another file, for a pod's annotations, passes nothing on.
            for action in self.all[unit]
                .actions
                .iter()
                .filter(|action| !action.contains(&"sha256sum"))
            {
                for call in action.windows(2) {
                    match (
                        call[0],
                        literal(call[1]).and_then(|name| self.named.get(name)),
                    ) {
                        ("include" | "template", Some(units)) => waiting.extend(units),
                        ("include", None)
                            if literal(call[1]).is_none_or(|name| name.contains('/')) =>
                        {
                            return (0..self.all.len()).collect();
                        }
                        ("tpl", _) => waiting.extend(&self.for_tpl),
                        _ => {}
                    }
                }
            }
        }
        reached
    }

    /// Whether a file, with all that it reaches, can print an object that matters or change the values.
    pub fn matter(
        &self,
        file: usize,
        reached: &BTreeSet<usize>,
        matters: &dyn Fn(&str) -> bool,
    ) -> bool {
        let own = reached.iter().filter(|unit| !self.for_tpl.contains(unit));
        let units = || own.clone().map(|unit| &self.all[*unit]);
        let changes_values = |action: &Vec<&str>| {
            action
                .windows(2)
                .any(|call| MUTATORS.contains(&call[0]) && call[1].contains(".Values"))
        };
        self.all[file].kinds.is_empty() && units().all(|unit| unit.kinds.is_empty())
            || units()
                .flat_map(|unit| &unit.kinds)
                .any(|kind| kind.is_empty() || matters(kind))
            || units().flat_map(|unit| &unit.actions).any(changes_values)
    }
}

/// The words that are no space, bracket, comment or mark for trimming.
fn significant<'w>(words: &[&'w str]) -> Vec<&'w str> {
    let is_noise = |word: &&str| {
        word.trim().is_empty() || word.starts_with("/*") || ["(", ")", "-"].contains(word)
    };
    words
        .iter()
        .copied()
        .filter(|word| !is_noise(word))
        .collect()
}

/// A reference to another object has a `kind` too, but that is indented.
fn kind_in(line: &str) -> Option<&str> {
    let kind = line.strip_prefix("kind:")?.split('#').next()?;
    Some(kind.trim().trim_matches(['"', '\'']))
}

/// `replace` is given each word with those that follow it in its action, and gives what takes its place.
pub fn rewritten(text: &str, replace: &dyn Fn(&[&str]) -> Option<&'static str>) -> String {
    let mut rewritten = String::new();
    for piece in pieces(text, DELIMITERS) {
        match piece {
            Piece::Text(text) => rewritten += text,
            Piece::Unclosed(rest) => rewritten.extend([DELIMITERS.0, rest]),
            Piece::Action(words) => {
                rewritten += DELIMITERS.0;
                for (at, word) in words.iter().enumerate() {
                    let rest = significant(&words[at..]);
                    let is_significant = rest.first() == Some(word);
                    rewritten += is_significant
                        .then(|| replace(&rest))
                        .flatten()
                        .unwrap_or(word);
                }
                rewritten += DELIMITERS.1;
            }
        }
    }
    rewritten
}
