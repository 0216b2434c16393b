//! Adds generated budgets to a stream of manifests or a KRM ResourceList, and leaves the rest byte for byte.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value as Json;

use super::manifest;
use crate::analysis::Analysis;
use crate::model::{Budget, SOURCE};
use crate::policy::Generated;
use crate::yaml::{self, Document, Node, Span};

pub struct Stream<'a> {
    text: &'a str,
    /// How many documents are manifests.
    manifests: usize,
    /// The generated budgets that are whole documents, and where they are.
    budgets: Vec<(Json, Range<usize>)>,
    resource_list: Option<Node<'a>>,
}

fn is_json(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('{')
}

impl<'a> Stream<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut this = Self { text, manifests: 0, budgets: Vec::new(), resource_list: None };
        for document in yaml::documents(text) {
            let Some(root) = document.parse_items(&mut drop).ok().map(|tree| tree.root).filter(Node::is_manifest)
            else {
                continue;
            };
            this.manifests += 1;
            match root.get("kind").and_then(Node::as_str) {
                Some("ResourceList") => this.resource_list = Some(root),
                Some(Budget::KIND) if document.text.contains(SOURCE) => {
                    this.budgets.push((root.to_json(), document.offset..document.offset + document.text.len()))
                }
                _ => {}
            }
        }
        this
    }

    /// The manifests of several files as one stream. It opens with `---`, so that no reader takes it for JSON.
    pub fn join<'t>(parts: impl Iterator<Item = &'t str>) -> String {
        let is_manifest =
            |document: &Document| document.parse_items(&mut drop).is_ok_and(|tree| tree.root.is_manifest());
        let framed = |document: Document| {
            let (marker, end) = (
                if document.text.starts_with("---") { "" } else { "---\n" },
                if document.text.ends_with('\n') { "" } else { "\n" },
            );
            format!("{marker}{}{end}", document.text)
        };
        parts.flat_map(yaml::documents).filter(is_manifest).map(framed).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.manifests == 0
    }

    /// The `spec` of a ResourceList's `functionConfig`.
    pub fn function_config(&self) -> Option<Json> {
        Some(self.resource_list.as_ref()?.get("functionConfig")?.get("spec")?.to_json()).filter(|spec| !spec.is_null())
    }

    /// Whether the budget is a document of its own. One inside a list stays as it is.
    pub fn can_replace(&self, budget: &Budget) -> bool {
        self.budgets.iter().any(|(json, _)| json["metadata"]["name"] == budget.meta.name.as_str())
    }

    /// A budget of this source that is in the stream stays if it is right, and goes if it is not.
    pub fn with_budgets(&self, analysis: &Analysis) -> String {
        let mut wanted: Vec<&Generated> = analysis.generated().map(|(_, generated)| generated).collect();
        if let Some(list) = &self.resource_list {
            return self.with_items(list, &wanted);
        }
        // Whatever ran in between may have added annotations, or changed the layout.
        let essence =
            |json: &Json| format!("{} {} {}", json["metadata"]["namespace"], json["metadata"]["name"], json["spec"]);
        let is_ours = |json: &Json| {
            json["metadata"]["annotations"][SOURCE] == analysis.environment.writer
                && analysis.options.covers(json["metadata"]["namespace"].as_str())
        };
        let present: HashSet<String> =
            self.budgets.iter().filter(|(json, _)| is_ours(json)).map(|(json, _)| essence(json)).collect();
        let mut kept = HashSet::new();
        wanted.retain(|generated| {
            present.is_empty()
                || Some(essence(&manifest::json(generated)))
                    .filter(|it| present.contains(it))
                    .map(|it| kept.insert(it))
                    .is_none()
        });

        let mut text = self.text.to_owned();
        for (_, range) in self.budgets.iter().rev().filter(|(json, _)| is_ours(json) && !kept.contains(&essence(json)))
        {
            text.replace_range(range.clone(), "");
        }
        if !wanted.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let is_all_json = is_json(self.text) && !self.text.contains("\n---");
        let next = |generated: &&Generated| {
            if is_all_json {
                format!("{:#}\n", manifest::json(generated))
            } else {
                format!("---\n{}", manifest::budget(generated))
            }
        };
        text.extend(wanted.iter().map(next));
        text
    }

    fn with_items(&self, list: &Node, wanted: &[&Generated]) -> String {
        let Some(Span { start, end, .. }) = list.get("items").map(|items| items.span).filter(|_| !wanted.is_empty())
        else {
            return self.text.to_owned();
        };
        let (start, end) = (start as usize, end as usize);
        let line_start = |at: usize| self.text[..at].rfind('\n').map_or(0, |index| index + 1);
        let (at, added): (usize, String) = if self.text[start..].starts_with('[') {
            let at = self.text[..end].rfind(']').unwrap_or(end);
            let body = self.text[..at].trim_end();
            (
                body.trim_end_matches(',').len(),
                wanted.iter().map(|generated| format!(", {}", manifest::json(generated))).collect(),
            )
        } else {
            let first = &self.text[line_start(start)..];
            let indent = &first[..first.len() - first.trim_start_matches(' ').len()];
            let item = |generated: &&Generated| {
                let text = manifest::budget(generated);
                let lines = text.lines().skip(1).enumerate();
                lines
                    .map(|(index, line)| format!("{indent}{} {line}\n", if index == 0 { '-' } else { ' ' }))
                    .collect::<String>()
            };
            let at = if self.text[end..].trim().is_empty() { self.text.len() } else { line_start(end) };
            let gap = if self.text[..at].ends_with('\n') { "" } else { "\n" };
            (at, gap.to_owned() + &wanted.iter().map(item).collect::<String>())
        };
        [&self.text[..at], &added, &self.text[at..]].concat()
    }
}
