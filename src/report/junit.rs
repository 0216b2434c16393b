//! JUnit XML. Each environment is a suite, with a failed case for each error or warning, and a
//! passed case for each workload that has neither.

use std::collections::HashSet;

use super::{View, sources};
use crate::engine::Plan;
use crate::model::{Finding, Severity};
use crate::text::escape::html;
use crate::text::words::put;

pub(super) fn render(view: &View) -> String {
    let mut text = String::new();
    put!(text, r#"<?xml version="1.0" encoding="UTF-8"?>"#);
    put!(text, r#"<testsuites name="pdbops">"#);
    for plan in view.plans {
        put_suite(&mut text, view, plan);
    }
    put!(text, "</testsuites>");
    text
}

fn put_suite(text: &mut String, view: &View, plan: &Plan) {
    let findings = plan.findings.iter();
    let failed: Vec<_> = findings
        .filter(|finding| finding.severity > Severity::Note)
        .collect();
    let failed_objects: HashSet<_> = failed.iter().flat_map(|finding| &finding.object).collect();
    let workloads = plan.workloads.iter().map(|outcome| &outcome.workload);
    let passed: Vec<_> = workloads
        .filter(|workload| !failed_objects.contains(workload))
        .collect();

    let suite = html(&plan.name);
    let (tests, failures) = (failed.len() + passed.len(), failed.len());
    put!(
        text,
        r#"  <testsuite name="{suite}" tests="{tests}" failures="{failures}">"#
    );
    for finding in failed {
        put_failure(text, view, &suite, finding);
    }
    for workload in passed {
        let name = html(&workload.title());
        put!(text, r#"    <testcase classname="{suite}" name="{name}"/>"#);
    }
    let read = html(&sources::paragraph(&plan.sources));
    put!(text, "    <system-out>{read}</system-out>");
    put!(text, "  </testsuite>");
}

fn put_failure(text: &mut String, view: &View, suite: &str, finding: &Finding) {
    let (file, line) = (
        html(&view.path_of(&finding.place)),
        finding.place.line.max(1),
    );
    let name = match &finding.object {
        Some(object) => format!("{}: {}", finding.rule, html(&object.title())),
        None => format!("{}: {file}:{line}", finding.rule),
    };
    let (severity, message, help) = (
        finding.severity,
        html(&finding.sentence()),
        html(&finding.remedy.help),
    );

    put!(
        text,
        r#"    <testcase classname="{suite}" name="{name}" file="{file}" line="{line}">"#
    );
    put!(
        text,
        r#"      <failure type="{severity}" message="{message}">{help}</failure>"#
    );
    put!(text, "    </testcase>");
}
