//! What a chart's workloads, autoscalers and budgets may depend on, as its templates show.
//!
//! It starts at each file that can print one of those, and follows `include`, `template` and `tpl`. It
//! evaluates nothing, and errs towards finding a dependency. Trial renders then tell which are real.

use std::collections::BTreeSet;

use serde_json::Value;

use super::chart_text::{ChartFile, ChartText, yes_if_computed};
use super::template_units::{Unit, Units, rewritten};
use crate::model::names::is_api;
use crate::source::repo::render::template_syntax::literal;
use crate::yaml::json::{first_document, strings};

#[derive(Default)]
pub struct Questions {
    /// A kind that is looked up in the cluster, other than Secret; empty if a variable names it.
    pub looked_up: Option<String>,
    /// The files with such a `lookup`, in which it fails instead. `None` if one cannot be replaced.
    pub without_lookups: Option<Vec<(String, String)>>,
    /// The API versions that it may ask the cluster about.
    pub apis: BTreeSet<String>,
    /// The files that ask about an API whose name they compute, in which the answer is yes instead.
    pub with_every_api: Vec<(String, String)>,
    /// The files that read the release's revision, with a later one in its place.
    pub at_later_revision: Vec<(String, String)>,
    /// Whether it asks if this is the first install.
    pub asks_if_upgrade: bool,
    /// Each with whether a dependency reads it, whose values lie below its name.
    values: BTreeSet<(Vec<String>, bool)>,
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
            without_lookups: Some(rewritten_files(units, failing_lookup)),
            with_every_api: rewritten_files(units, yes_if_computed),
            at_later_revision: rewritten_files(units, later_revision),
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
                    questions.looked_up.get_or_insert_with(|| kind.to_owned());
                    if unit.file.is_none() {
                        questions.without_lookups = None;
                    }
                }
            }
        }
        questions
    }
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

/// If the chart still renders with this, it makes no such lookup under its values.
fn failing_lookup(words: &[&str]) -> Option<&'static str> {
    kind_looked_up_at(words, 0).map(|_| "list (fail \"lookup\")")
}

fn later_revision(words: &[&str]) -> Option<&'static str> {
    words[0].ends_with(".Release.Revision").then_some("2")
}

/// The path and the new text of each file in which `replace` finds a word of these units.
fn rewritten_files(
    units: &[&Unit],
    replace: fn(&[&str]) -> Option<&'static str>,
) -> Vec<(String, String)> {
    let has_word =
        |action: &Vec<&str>| (0..action.len()).any(|at| replace(&action[at..]).is_some());
    let concerned = units
        .iter()
        .filter(|unit| unit.actions.iter().any(has_word));
    let files = concerned.filter_map(|unit| unit.file);
    let mut texts =
        Vec::from_iter(files.map(|file| (file.path.clone(), rewritten(&file.text, &replace))));
    texts.dedup();
    texts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn questions(files: &[(&str, &str)], given: Value) -> Questions {
        let file = |(path, text): &(&str, &str)| ChartFile {
            path: (*path).to_owned(),
            text: (*text).to_owned(),
        };
        let chart = ChartText {
            files: files.iter().map(file).collect(),
            schemas: Vec::new(),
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
