//! SARIF 2.1.0, with every field that GitHub's code scanning requires.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{View, pretty_json, sources};
use crate::engine::Plan;
use crate::engine::rules::{self, Rule};
use crate::model::{Finding, Place};
use crate::text::words;

// GitHub refuses a run with more results, or a longer description of a rule.
const MOST_RESULTS: usize = 25_000;
const LONGEST_DESCRIPTION: usize = 1000;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub(super) fn render(view: &View) -> String {
    let findings = view.findings_by_severity().into_iter().take(MOST_RESULTS);
    let results: Vec<Value> = findings
        .map(|(plan, finding)| result(view, plan, finding))
        .collect();
    let driver = json!({
        "name": "pdbops",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules::ALL.iter().map(rule).collect::<Vec<_>>(),
    });
    pretty_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "invocations": [invocation(view)],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    }))
}

fn invocation(view: &View) -> Value {
    let read = view.sources();
    let level = if read.are_all_read() {
        "note"
    } else {
        "warning"
    };
    json!({
        "executionSuccessful": view.is_complete(),
        "toolExecutionNotifications": [{
            "level": level,
            "message": {"text": sources::paragraph(&read)},
        }],
        "properties": {
            "sources": {"read": read.read, "notVisible": read.not_visible, "failed": read.failed},
        },
    })
}

fn rule(rule: &Rule) -> Value {
    let (summary, page) = (rule.id.summary(), rule.id.page());
    let second_paragraph = page.split("\n\n").nth(1).unwrap_or(summary);
    let description = words::truncate(second_paragraph, LONGEST_DESCRIPTION);
    json!({
        "id": rule.id.as_str(),
        "shortDescription": {"text": summary},
        "fullDescription": {"text": description},
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": rule.severity.as_str()},
    })
}

fn result(view: &View, plan: &Plan, finding: &Finding) -> Value {
    // In a SARIF message, brackets make a link.
    let message = format!(
        "{}. Help: {}",
        view.sentence(plan, finding),
        finding.remedy.help
    )
    .replace('\\', "\\\\")
    .replace('[', "\\[")
    .replace(']', "\\]");
    let related = finding.related.iter().zip(1..).map(|((place, note), id)| {
        json!({"id": id, "physicalLocation": location(view, place), "message": {"text": note}})
    });
    json!({
        "ruleId": finding.rule.as_str(),
        "level": finding.severity.as_str(),
        "message": {"text": message},
        "locations": [{"physicalLocation": location(view, &finding.place)}],
        "relatedLocations": related.collect::<Vec<_>>(),
        // GitHub works out `primaryLocationLineHash` itself, and warns if a file has another.
        "partialFingerprints": {"pdbopsFinding/v1": view.fingerprint(plan, finding)},
    })
}

fn location(view: &View, place: &Place) -> Value {
    let uri = utf8_percent_encode(&view.path_of(place), ESCAPED_IN_URI).to_string();
    let (line, column) = (place.line.max(1), place.column.max(1));
    let value = place
        .excerpt
        .get(place.value_offset.into()..)
        .unwrap_or_default();
    let width = value.chars().count().max(1) as u32;
    json!({
        "artifactLocation": {"uri": uri},
        "region": {
            "startLine": line,
            "startColumn": column,
            "endLine": line,
            "endColumn": column + width,
        },
    })
}
