//! GitLab's Code Quality report.

use serde_json::json;

use super::{View, pretty};
use crate::finding::Severity;

pub(super) fn render(view: &View) -> String {
    let entries = view.findings().map(|(report, finding)| {
        json!({
            "description": format!("{}. Help: {}", view.sentence(report, finding), finding.help),
            "check_name": finding.rule.as_str(),
            "fingerprint": view.fingerprint(report, finding),
            "severity": match finding.severity {
                Severity::Error => "critical",
                Severity::Warning => "minor",
                Severity::Note => "info",
            },
            "location": {"path": view.path_of(&finding.place), "lines": {"begin": finding.place.line.max(1)}},
        })
    });
    pretty(&entries.collect::<Vec<_>>())
}
