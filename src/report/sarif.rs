//! SARIF 2.1.0, with every field that GitHub's code scanning requires.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{View, pretty};
use crate::finding::Rule;
use crate::model::Place;

/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn location(view: &View, place: &Place) -> Value {
    let (line, column) = (place.line.max(1), place.column.max(1));
    let width = place.quote.get(place.lead.into()..).map_or(0, |value| value.chars().count()).max(1) as u32;
    json!({
        "artifactLocation": {"uri": utf8_percent_encode(&view.path_of(place), IN_URI).to_string()},
        "region": {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + width},
    })
}

fn rule(rule: &Rule) -> Value {
    let description: String = rule.page().split("\n\n").nth(1).unwrap_or(rule.summary()).chars().take(1000).collect();
    json!({
        "id": rule.as_str(),
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": description},
        "help": {"text": rule.page(), "markdown": rule.page()},
        "defaultConfiguration": {"level": rule.severity().as_str()},
    })
}

pub(super) fn render(view: &View) -> String {
    let results = view.worst_first().take(MOST_RESULTS).map(|(report, finding)| {
        let related = finding.related.iter().zip(1..).map(|((place, what), id)| json!({"id": id, "physicalLocation": location(view, place), "message": {"text": what}}));
        // In a SARIF message, brackets make a link.
        let text = format!("{}. Help: {}", view.sentence(report, finding), finding.help).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
        json!({
            "ruleId": finding.rule.as_str(),
            "level": finding.severity.as_str(),
            "message": {"text": text},
            "locations": [{"physicalLocation": location(view, &finding.place)}],
            "relatedLocations": related.collect::<Vec<_>>(),
            "partialFingerprints": {"primaryLocationLineHash": view.fingerprint(report, finding)},
        })
    });
    let driver = json!({"name": "pdbops", "version": env!("CARGO_PKG_VERSION"), "rules": Rule::ALL.iter().map(rule).collect::<Vec<_>>()});
    pretty(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results.collect::<Vec<_>>()}],
    }))
}
