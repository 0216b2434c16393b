//! Keeps of a report only what an earlier state of the repo did not have.

use std::collections::HashSet;

use super::Report;
use crate::finding::{Finding, Rule};

/// Not the line, which moves; nor the message, where an object says which finding it is.
fn identity(finding: &Finding) -> (Rule, String) {
    match &finding.object {
        Some(object) if finding.rule != Rule::OverlappingBudgets => (finding.rule, format!("{} {object}", object.kind)),
        Some(_) => (finding.rule, finding.message.clone()),
        None => (finding.rule, format!("{} {}", finding.place.source(), finding.message)),
    }
}

/// How many sources were not read.
pub fn gaps(reports: &[Report]) -> usize {
    reports
        .iter()
        .flat_map(|report| &report.findings)
        .filter(|finding| matches!(finding.rule, Rule::UnreadableInput | Rule::NotVisible))
        .count()
}

pub fn subtract(reports: &mut [Report], earlier: &[Report]) {
    let names: Vec<String> = reports.iter().map(|report| report.name.clone()).collect();
    for report in reports {
        // Discovered names can shift, so an environment with no namesake is set against those that lost theirs.
        let has_namesake = earlier.iter().any(|old| old.name == report.name);
        let before: Vec<&Report> = earlier
            .iter()
            .filter(|old| if has_namesake { old.name == report.name } else { !names.contains(&old.name) })
            .collect();
        let known: HashSet<_> = before.iter().flat_map(|old| &old.findings).map(identity).collect();
        // What makes the run exit 2 is always shown.
        report.findings.retain(|finding| finding.rule == Rule::UnreadableInput || !known.contains(&identity(finding)));
        let pending: HashSet<_> =
            before.iter().flat_map(|old| &old.changes).map(|change| (change.action(), &change.why)).collect();
        report.changes.retain(|change| change.why.is_empty() || !pending.contains(&(change.action(), &change.why)));
        if report.changes.iter().all(|change| change.why.is_empty()) {
            report.changes.clear();
        }
    }
}
