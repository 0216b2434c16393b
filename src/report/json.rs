//! The versioned JSON report. Fields may be added; none is removed or changed.

use serde::Serialize;

use super::{BudgetRow, Report, Row, View, pretty};
use crate::finding::{Finding, Subject};
use crate::model::Place;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    environments: Vec<Environment<'a>>,
}

#[derive(Serialize)]
struct Environment<'a> {
    name: &'a str,
    complete: bool,
    out: &'a str,
    workloads: &'a [Row],
    budgets: &'a [BudgetRow],
    changes: Vec<Change<'a>>,
    findings: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Change<'a> {
    action: &'static str,
    path: &'a str,
    reasons: &'a [String],
}

#[derive(Serialize)]
struct Entry<'a> {
    rule: &'static str,
    severity: &'static str,
    message: String,
    help: &'a str,
    object: &'a Option<Subject>,
    #[serde(flatten)]
    at: Location<'a>,
    related: Vec<Related<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    #[serde(flatten)]
    at: Location<'a>,
}

#[derive(Serialize)]
struct Location<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
}

fn location(place: &Place) -> Location<'_> {
    let known = |number| Some(number).filter(|_| place.line > 0);
    Location { file: place.file(), line: known(place.line), column: known(place.column) }
}

fn entry(finding: &Finding) -> Entry<'_> {
    Entry {
        rule: finding.rule.as_str(),
        severity: finding.severity.as_str(),
        message: finding.sentence(),
        help: &finding.help,
        object: &finding.object,
        at: location(&finding.place),
        related: finding.related.iter().map(|(place, message)| Related { message, at: location(place) }).collect(),
    }
}

fn environment<'a>(report: &'a Report, view: &View) -> Environment<'a> {
    let changes = report.changes.iter().filter(|_| report.is_complete || !view.is_done);
    Environment {
        name: &report.name,
        complete: report.is_complete,
        out: &report.out,
        workloads: &report.workloads,
        budgets: &report.budgets,
        changes: changes
            .map(|change| Change { action: change.action(), path: &change.path, reasons: &change.why })
            .collect(),
        findings: report.findings.iter().map(entry).collect(),
    }
}

pub(super) fn render(view: &View) -> String {
    pretty(&Document {
        version: 1,
        environments: view.reports.iter().map(|report| environment(report, view)).collect(),
    })
}
