//! JUnit XML: a suite for each environment, a failed case for each error or warning, and a passed one for each other workload.

use std::collections::HashSet;

use super::View;
use crate::finding::Severity;
use crate::words::{printable, put};

fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub(super) fn render(view: &View) -> String {
    let mut text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"pdbops\">\n".to_owned();
    for report in view.reports {
        let suite = escape(&report.name);
        let failed: Vec<_> = report.findings.iter().filter(|finding| finding.severity > Severity::Note).collect();
        let faulted: HashSet<_> = failed.iter().filter_map(|finding| finding.object.as_ref()).collect();
        let passed: Vec<_> = report.workloads.iter().filter(|row| !faulted.contains(&row.workload)).collect();
        put!(
            text,
            "  <testsuite name=\"{suite}\" tests=\"{}\" failures=\"{}\">",
            failed.len() + passed.len(),
            failed.len()
        );
        for finding in failed {
            let (file, line) = (escape(&view.path_of(&finding.place)), finding.place.line.max(1));
            let subject = finding
                .object
                .as_ref()
                .map_or(format!("{file}:{line}"), |object| escape(&format!("{} {object}", object.kind)));
            put!(
                text,
                "    <testcase classname=\"{suite}\" name=\"{}: {subject}\" file=\"{file}\" line=\"{line}\">",
                finding.rule
            );
            put!(
                text,
                "      <failure type=\"{}\" message=\"{}\">{}</failure>",
                finding.severity,
                escape(&finding.sentence()),
                escape(&finding.help)
            );
            put!(text, "    </testcase>");
        }
        for row in passed {
            put!(
                text,
                "    <testcase classname=\"{suite}\" name=\"{}\"/>",
                escape(&format!("{} {}", row.workload.kind, row.workload))
            );
        }
        put!(text, "  </testsuite>");
    }
    text + "</testsuites>\n"
}
