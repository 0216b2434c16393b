//! What a chart's workloads, autoscalers and budgets may depend on, as its templates show.
//!
//! It starts at each file that can print one of those, and follows `include`, `template` and `tpl`. It
//! evaluates nothing, and errs towards finding a dependency. Trial renders then tell which are real.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::chart_text::{ChartFile, ChartText};
use crate::source::repo::render::template_syntax::{Piece, pieces};
use crate::yaml::json::{first_document, strings};

const DELIMITERS: (&str, &str) = ("{{", "}}");

/// With these a template can change the values that another one reads.
const MUTATORS: [&str; 4] = ["set", "unset", "merge", "mergeOverwrite"];

#[derive(Default)]
pub struct Questions {
    /// A kind that is looked up in the cluster, other than Secret; empty if a variable names it.
    pub looked_up: Option<String>,
    /// The files with such a `lookup`, in which it fails instead. `None` if one cannot be replaced.
    pub without_lookups: Option<Vec<(String, String)>>,
    /// The API versions that it may ask the cluster about.
    pub apis: BTreeSet<String>,
    /// Whether it asks if this is the first install.
    pub asks_if_upgrade: bool,
    /// Each with whether a dependency reads it, whose values lie below its name.
    values: BTreeSet<(Vec<String>, bool)>,
}

/// A named template, or a file without those that it defines.
#[derive(Default)]
struct Unit<'c> {
    file: Option<&'c ChartFile>,
    /// The values of its `kind:` lines. One that an action gives is empty.
    kinds: Vec<&'c str>,
    /// The words of each, without spaces and brackets.
    actions: Vec<Vec<&'c str>>,
}

#[derive(Default)]
struct Units<'c> {
    all: Vec<Unit<'c>>,
    named: HashMap<&'c str, Vec<usize>>,
    /// The values and the other files, which `tpl` may be called on.
    for_tpl: Vec<usize>,
}

impl Questions {
    /// `matters` says whether objects of a kind bear on budgets.
    pub fn of(chart: &ChartText, given: &Value, matters: &dyn Fn(&str) -> bool) -> Self {
        let is_defaults =
            |file: &&ChartFile| file.path.ends_with("values.yaml") && file.text.contains("{{");
        let defaults: Vec<Value> = chart
            .files
            .iter()
            .filter(is_defaults)
            .map(|file| first_document(&file.text))
            .collect();

        let mut units = Units::default();
        let mut printed = Vec::new();
        for file in chart
            .files
            .iter()
            .filter(|file| !file.path.ends_with("values.yaml"))
        {
            let unit = units.add(&file.text, Some(file));
            if file.is_printed() {
                printed.push(unit);
            } else if !file.is_template() && file.text.contains("{{") {
                units.for_tpl.push(unit);
            }
        }
        for text in defaults
            .iter()
            .chain([given])
            .flat_map(strings)
            .filter(|text| text.contains("{{"))
        {
            let unit = units.add(text, None);
            units.for_tpl.push(unit);
        }

        let mut reached = BTreeSet::new();
        for start in printed {
            let own = units.reached_from(start);
            if units.matter(start, &own, matters) {
                reached.extend(own);
            }
        }
        Self::asked_in(&Vec::from_iter(
            reached.into_iter().map(|unit| &units.all[unit]),
        ))
    }

    /// Whether those templates may read the value at this path, by itself or as a part of a map.
    pub fn reads(&self, path: &[String]) -> bool {
        let overlaps =
            |read: &[String], path: &[String]| read.iter().zip(path).all(|(a, b)| a == b);
        self.values.iter().any(|(read, is_of_dependency)| {
            let depth = if *is_of_dependency { path.len() } else { 1 };
            (0..depth).any(|skipped| overlaps(read, &path[skipped..]))
        })
    }

    fn asked_in(units: &[&Unit]) -> Self {
        let mut questions = Self {
            without_lookups: Some(Vec::new()),
            ..Self::default()
        };
        let words = || units.iter().flat_map(|unit| &unit.actions).flatten();
        if words().any(|word| word.contains("APIVersions")) {
            questions.apis = words()
                .filter_map(|word| literal(word))
                .filter(|text| is_api(text))
                .map(str::to_owned)
                .collect();
        }
        let is_about_upgrade = |word: &&str| {
            [".IsUpgrade", ".IsInstall"]
                .iter()
                .any(|field| word.ends_with(field))
        };
        questions.asks_if_upgrade = words().any(is_about_upgrade);

        for unit in units {
            let is_of_dependency = unit.file.is_some_and(ChartFile::is_of_dependency);
            for action in &unit.actions {
                let paths = (0..action.len()).filter_map(|at| value_read_at(action, at));
                questions
                    .values
                    .extend(paths.map(|path| (path, is_of_dependency)));
                if let Some(kind) = (0..action.len()).find_map(|at| kind_looked_up_at(action, at)) {
                    questions.add_lookup(kind, unit.file);
                }
            }
        }
        questions
    }

    fn add_lookup(&mut self, kind: &str, file: Option<&ChartFile>) {
        self.looked_up.get_or_insert_with(|| kind.to_owned());
        match (
            &mut self.without_lookups,
            file.filter(|file| !file.is_archived),
        ) {
            (Some(files), Some(file)) if files.iter().all(|(path, _)| *path != file.path) => {
                files.push((file.path.clone(), with_failing_lookups(&file.text)));
            }
            (_, Some(_)) => {}
            (files, None) => *files = None,
        }
    }
}

impl<'c> Units<'c> {
    /// Adds a text and the templates that it defines, and gives the position of the text itself.
    fn add(&mut self, text: &'c str, file: Option<&'c ChartFile>) -> usize {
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

    fn reached_from(&self, start: usize) -> BTreeSet<usize> {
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
    fn matter(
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

fn literal(word: &str) -> Option<&str> {
    let mut quotes = ['"', '`'].into_iter();
    quotes.find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote))
}

/// A reference to another object has a `kind` too, but that is indented.
fn kind_in(line: &str) -> Option<&str> {
    let kind = line.strip_prefix("kind:")?.split('#').next()?;
    Some(kind.trim().trim_matches(['"', '\'']))
}

/// `monitoring.coreos.com/v1`, or `apps/v1/Deployment`.
fn is_api(text: &str) -> bool {
    let is_version = |part: &str| {
        part.strip_prefix('v')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    !text.contains([' ', '%', ':']) && text.split('/').nth(1).is_some_and(is_version)
}

/// The path of the value that the word at `at` reads, if it reads any. The empty path is all of them.
fn value_read_at(action: &[&str], at: usize) -> Option<Vec<String>> {
    let previous = at.checked_sub(1).map(|before| action[before]);
    let is_values = |word: &&str| word.ends_with(".Values");
    // `dict "Values" .Values` only passes them on, under the name that they are then read by.
    if literal(action[at]) == Some("Values") {
        return (!action.get(at + 1).is_some_and(is_values)).then(Vec::new);
    }
    let (_, rest) = action[at].split_once(".Values")?;
    if rest.is_empty() && previous.and_then(literal) == Some("Values") {
        return None;
    }
    let mut path: Vec<&str> = rest.split('.').skip(1).collect();
    if matches!(previous, Some("index" | "get")) {
        path.extend(action[at + 1..].iter().map_while(|word| literal(word)));
    }
    Some(path.into_iter().map(str::to_owned).collect())
}

/// A chart looks up a Secret to keep a password that it has made, and not for a number of pods.
fn kind_looked_up_at<'w>(action: &[&'w str], at: usize) -> Option<&'w str> {
    let argument = |position: usize| action.get(at + position).and_then(|word| literal(word));
    let kind = argument(1).and(argument(2)).unwrap_or_default();
    (action[at] == "lookup" && kind != "Secret").then_some(kind)
}

/// If the chart still renders with this text, it makes no such lookup under its values.
fn with_failing_lookups(text: &str) -> String {
    let mut rewritten = String::new();
    for piece in pieces(text, DELIMITERS) {
        match piece {
            Piece::Text(text) => rewritten += text,
            Piece::Unclosed(rest) => rewritten.extend([DELIMITERS.0, rest]),
            Piece::Action(words) => {
                rewritten += DELIMITERS.0;
                for (at, word) in words.iter().enumerate() {
                    let fails = *word == "lookup"
                        && kind_looked_up_at(&significant(&words[at..]), 0).is_some();
                    rewritten += if fails {
                        "list (fail \"lookup\")"
                    } else {
                        word
                    };
                }
                rewritten += DELIMITERS.1;
            }
        }
    }
    rewritten
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn questions(files: &[(&str, &str)], given: Value) -> Questions {
        let file = |(path, text): &(&str, &str)| ChartFile {
            path: (*path).to_owned(),
            text: (*text).to_owned(),
            is_archived: false,
        };
        let chart = ChartText {
            files: files.iter().map(file).collect(),
        };
        Questions::of(&chart, &given, &|kind| kind == "Deployment")
    }

    #[test]
    fn a_value_counts_if_a_workload_s_template_can_reach_it() {
        let helpers = r#"{{ define "size" }}{{ if .Values.tier }}2{{ end }}{{ end }}{{ define "other" }}{{ .Values.unused }}{{ end }}"#;
        let web = r#"kind: Deployment
{{ include "size" . }} {{ toYaml $.Values.pod }} {{ index .Values "a-b" "c" }} {{ tpl .Values.text . }}
{{/* .Values.comment */}} {{ include (print $.Template.BasePath "/ingress.yaml") . | sha256sum }}"#;
        let found = questions(
            &[
                ("templates/_helpers.tpl", helpers),
                ("templates/web.yaml", web),
                (
                    "templates/ingress.yaml",
                    "kind: Ingress\n{{ .Values.host }}",
                ),
                (
                    "charts/db/templates/db.yaml",
                    "kind: Deployment\n{{ .Values.pods }}",
                ),
            ],
            json!({"text": "{{ .Values.inner }}"}),
        );
        let reads = |path: &str| found.reads(&Vec::from_iter(path.split('.').map(str::to_owned)));
        for path in ["tier", "pod.labels.x", "a-b.c", "a-b", "inner", "db.pods"] {
            assert!(reads(path), "{path}");
        }
        for path in ["unused", "host", "comment", "a-b.d", "db.tier"] {
            assert!(!reads(path), "{path}");
        }
    }

    #[test]
    fn only_a_lookup_that_is_not_of_a_secret_is_made_to_fail() {
        let text = r#"kind: Deployment
{{- (lookup "v1" "Secret" "a" "b").data }} {{ (lookup "v1" "Node" "" "").items }} {{ .Values.lookup }}"#;
        let found = questions(&[("templates/web.yaml", text)], json!({}));
        assert_eq!(found.looked_up.as_deref(), Some("Node"));
        let failing = text.replace(
            r#"lookup "v1" "Node""#,
            r#"list (fail "lookup") "v1" "Node""#,
        );
        assert_eq!(found.without_lookups.unwrap()[0].1, failing);
    }
}
