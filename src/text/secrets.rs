//! Keeps a repo's values out of what pdbops shows. No value is judged by its key or its look.
//!
//! [`Secrets`] are the values that came from a Secret, or from a file that git does not have. They go
//! wherever those values go: from an object to the root that it deploys, and on to the objects in that.
//! [`InputValues`] are all the other values that a renderer is given, which only its errors must not repeat.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::yaml;
use crate::yaml::json::scalar;

pub const HIDDEN: &str = "***";

/// A message may cut a value short. So much of its start is still recognised.
const RECOGNISED_START: usize = 12;

/// Hiding every shorter value that a renderer is given would leave little of its error.
const SHORTEST_INPUT: usize = 4;

/// The keys whose values only say which object or file is meant. An error is useless without those.
const NAMING_KEYS: &str = "apiVersion kind name namespace group version path fieldPath fieldPaths op \
    resources bases components behavior chart";

/// The words that the renderers' errors are made of, which a value may happen to equal.
const ERROR_WORDS: &str = "error true false null yaml json file line type value values string template \
    templates chart default required name path list data spec metadata object invalid patch target \
    replace remove field missing directory schema release environment http https";

#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<BTreeSet<String>>>);

impl Secrets {
    /// All that is in one entry of a Secret, or in one file: YAML, `NAME=value` lines, or any text.
    pub fn in_text(text: &str) -> Self {
        let mut values = Vec::new();
        match yaml::to_json(text) {
            Ok(documents) if documents.iter().any(Value::is_object) => {
                for document in &documents {
                    visit_leaves(document, &mut Vec::new(), &mut |_, leaf| {
                        values.extend(pieces(leaf))
                    });
                }
            }
            _ => values.extend(pieces(text)),
        }
        values.into_iter().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn add(&mut self, more: &Self) {
        if self.is_empty() {
            self.clone_from(more);
        } else if !more.is_empty() {
            *self = self.iter().chain(more.iter()).cloned().collect();
        }
    }

    /// Those that have ended up in this value.
    pub fn found_in(&self, value: &Value) -> Self {
        let mut leaves = String::new();
        if !self.is_empty() {
            visit_leaves(value, &mut Vec::new(), &mut |_, leaf| {
                leaves.extend([leaf, "\n"])
            });
        }
        self.iter()
            .filter(|secret| leaves.contains(*secret))
            .cloned()
            .collect()
    }

    pub fn hide(&self, text: &str) -> String {
        replace_found(
            text,
            find_all(text, self.iter().map(|secret| (secret.as_str(), HIDDEN))),
        )
    }

    /// The value with others of the same types in place of the secrets.
    pub fn masked(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide(text).replace(HIDDEN, "hidden").into(),
            Value::Number(number) if self.iter().any(|secret| *secret == number.to_string()) => {
                1.into()
            }
            Value::Array(items) => items.iter().map(|item| self.masked(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key, self.masked(field)))
                .collect(),
            _ => value.clone(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|all| all.iter())
    }
}

impl FromIterator<String> for Secrets {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        let all: BTreeSet<String> = values
            .into_iter()
            .filter(|value| !value.is_empty())
            .collect();
        Self((!all.is_empty()).then(|| all.into()))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

#[derive(Default)]
pub struct InputValues {
    pub secrets: Secrets,
    /// What to show in place of each.
    stand_ins: BTreeMap<String, String>,
    /// Text that the error may hold for another reason, such as the name of an object or a directory.
    names: HashSet<String>,
}

impl InputValues {
    /// For a chart's values. Each is shown as its path, `<db.password>`, which says more than it would.
    pub fn add_by_path(&mut self, values: &Value) {
        visit_leaves(values, &mut Vec::new(), &mut |path, leaf| {
            let stand_in = format!("<{}>", path.join("."));
            self.stand_ins
                .extend(pieces(leaf).map(|piece| (piece, stand_in.clone())));
        });
    }

    /// For manifests, a kustomization or a helmfile, in which some values only name things.
    pub fn add_manifest(&mut self, manifest: &Value) {
        visit_leaves(manifest, &mut Vec::new(), &mut |path, leaf| {
            let is_data = path.iter().any(|key| matches!(*key, "data" | "stringData"));
            let is_name = NAMING_KEYS
                .split_whitespace()
                .any(|key| path.last() == Some(&key));
            if is_name && !is_data {
                self.add_name(leaf);
            } else if path.last() == Some(&"patch") {
                self.add_manifests(leaf);
            } else {
                self.stand_ins
                    .extend(pieces(leaf).map(|piece| (piece, HIDDEN.to_owned())));
            }
        });
    }

    pub fn add_manifests(&mut self, text: &str) {
        for document in yaml::documents(text)
            .iter()
            .filter_map(|document| document.parse().ok())
        {
            self.add_manifest(&document.root.to_json());
        }
    }

    pub fn add_name(&mut self, name: &str) {
        self.names
            .extend([name, name.rsplit('/').next().unwrap_or(name)].map(str::to_owned));
        self.names.extend(name.split(['/', '.']).map(str::to_owned));
    }

    pub fn hide(&self, error: &str) -> String {
        let is_hidden = |value: &str| {
            value.len() >= SHORTEST_INPUT
                && !self.names.contains(value)
                && !ERROR_WORDS
                    .split_whitespace()
                    .any(|word| word.eq_ignore_ascii_case(value))
        };
        let others = self.stand_ins.iter().filter(|(value, _)| is_hidden(value));
        let mut others = find_all(
            error,
            others.map(|(value, stand_in)| (&**value, &**stand_in)),
        );

        // A value that is also a part of a file's path must not make that unreadable.
        let paths = self.names.iter().filter(|name| name.contains('/'));
        let in_error = Vec::from_iter(paths.flat_map(|path| error.match_indices(path.as_str())));
        others.retain(|(start, Reverse(end), _)| {
            !in_error
                .iter()
                .any(|(at, path)| at <= start && *end <= at + path.len())
        });

        let secrets = find_all(
            error,
            self.secrets.iter().map(|secret| (secret.as_str(), HIDDEN)),
        );
        replace_found(error, [secrets, others].concat())
    }
}

/// Whether a line of YAML or JSON holds nothing but keys, names, switches and small numbers.
pub fn has_no_value(line: &str) -> bool {
    let bare =
        |text| str::trim_matches(text, |c: char| c.is_whitespace() || "\"'\\-|>%".contains(c));
    line.split(['{', '}', '[', ']', ',']).all(|entry| {
        let (key, value) = entry
            .split_once(':')
            .map_or(("", bare(entry)), |(key, value)| (bare(key), bare(value)));
        ["", "true", "false", "null"].contains(&value)
            || (value.len() <= 3 && value.parse::<u32>().is_ok())
            || NAMING_KEYS.split_whitespace().any(|name| name == key)
    })
}

/// Calls `visit` with the keys that lead to each text and number, and with that as text.
pub fn visit_leaves<'v>(
    value: &'v Value,
    path: &mut Vec<&'v str>,
    visit: &mut dyn FnMut(&[&str], &str),
) {
    match value {
        Value::Array(items) => items
            .iter()
            .for_each(|item| visit_leaves(item, path, visit)),
        Value::Object(fields) => {
            for (key, field) in fields {
                path.push(key);
                visit_leaves(field, path, visit);
                path.pop();
            }
        }
        Value::String(_) | Value::Number(_) => visit(path, &scalar(value)),
        Value::Null | Value::Bool(_) => {}
    }
}

/// Each line of a text, and the value of each that is `NAME=value` or `name: value`.
fn pieces(text: &str) -> impl Iterator<Item = String> {
    let of_line = |line| {
        let line = str::trim(line);
        let value = line.split_once('=').or(line.split_once(": "));
        let value = value.map(|(_, value)| value.trim_matches(['"', '\'', ' ', '=']));
        [line].into_iter().chain(value)
    };
    text.lines().flat_map(of_line).map(str::to_owned)
}

/// Where a value starts and ends in a text, and what takes its place.
type Found<'v> = (usize, Reverse<usize>, &'v str);

/// Finds each value where it stands by itself, also as Go would quote it, or where it was cut short.
fn find_all<'v>(text: &str, values: impl Iterator<Item = (&'v str, &'v str)>) -> Vec<Found<'v>> {
    let mut found = Vec::new();
    for (value, stand_in) in values.filter(|(value, _)| !value.is_empty()) {
        let quoted = Value::from(value).to_string();
        for form in [value, &quoted[1..quoted.len() - 1]] {
            let start = &form[..form.floor_char_boundary(RECOGNISED_START)];
            for (at, _) in text.match_indices(start) {
                let common = text[at..]
                    .chars()
                    .zip(form.chars())
                    .take_while(|(a, b)| a == b);
                let end = at
                    + common
                        .map(|(character, _)| character.len_utf8())
                        .sum::<usize>();
                if form.len() > RECOGNISED_START || stands_alone(text, at, end) {
                    found.push((at, Reverse(end), stand_in));
                }
            }
        }
    }

    found
}

fn replace_found(text: &str, mut found: Vec<Found>) -> String {
    // The first stand-in stays where two are for the same text, so that a secret's path is never shown.
    found.sort_by_key(|(start, end, _)| (*start, *end));
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, Reverse(end), stand_in) in found {
        if start >= done {
            replaced.extend([&text[done..start], stand_in]);
        }
        done = done.max(end);
    }
    replaced + &text[done..]
}

/// A short value that is only a part of a word is there by chance. One of some length is not.
fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    let is_in_word = text[..start].ends_with(char::is_alphanumeric)
        || text[end..].starts_with(char::is_alphanumeric);
    !is_in_word || end - start >= 8
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_quoted_or_cut() {
        let secrets = Secrets::in_text("db: {auth: a rather long \"phrase\", pin: 42}\ntier: é");
        for (text, expected) in [
            ("got a rather long \"phrase\".", "got ***."),
            (r#"got "a rather long \"phrase\"""#, "got \"***\""),
            ("got `a rather long`", "got `***`"),
            ("42 is not 1423, nor é", "*** is not 1423, nor ***"),
        ] {
            assert_eq!(secrets.hide(text), expected);
        }
        assert_eq!(
            Secrets::in_text("A=\"x y\"\nplain").hide("x y, plain"),
            "***, ***"
        );
        assert_eq!(
            secrets.masked(&json!({"a": ["is é"], "b": 42, "c": 7})),
            json!({"a": ["is hidden"], "b": 1, "c": 7})
        );
    }

    #[test]
    fn an_error_keeps_its_names_and_loses_every_value() {
        let mut input = InputValues::default();
        input.add_manifests(
            "kind: Secret\nmetadata: {name: settings, labels: {app: settings}}\nstringData: {name: plainword}\n---\n\
             patches: [{patch: '{\"spec\": {\"colour\": \"inner\"}}'}]\nsecretGenerator: [{literals: [url=somewhere]}]",
        );
        input.add_by_path(&json!({"db": {"host": "ordinary"}, "level": "error"}));
        assert_eq!(
            input.hide("error in settings: plainword inner somewhere ordinary"),
            "error in settings: *** *** *** <db.host>"
        );
    }
}
