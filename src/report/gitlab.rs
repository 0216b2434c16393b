//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::{View, pretty_json};
use crate::engine::Plan;
use crate::model::{Finding, Severity};

pub(super) fn render(view: &View) -> String {
    let entries = view
        .findings()
        .map(|(plan, finding)| entry(view, plan, finding));
    pretty_json(&entries.collect::<Vec<_>>())
}

fn entry(view: &View, plan: &Plan, finding: &Finding) -> Value {
    let severity = match finding.severity {
        Severity::Error => "critical",
        Severity::Warning => "minor",
        Severity::Note => "info",
    };
    json!({
        "description": format!("{}. Help: {}", view.sentence(plan, finding), finding.remedy.help),
        "check_name": finding.rule.as_str(),
        "fingerprint": view.fingerprint(plan, finding),
        "severity": severity,
        "location": {
            "path": view.path_of(&finding.place),
            "lines": {"begin": finding.place.line.max(1)},
        },
    })
}
