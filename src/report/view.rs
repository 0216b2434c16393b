//! A run's reports together, and what the formats share in showing them.

use serde::Serialize;

use super::paint::Paint;
use super::{Moment, Report, diff, github, gitlab, json, junit, markdown, sarif, terminal};
use crate::finding::{Finding, Severity};
use crate::model::Place;
use crate::plan::change::Change;
use crate::{paths, words};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal.
    #[default]
    Text,
    /// The bare patch, for `git apply`.
    Diff,
    /// Versioned JSON, for scripts.
    Json,
    /// For a pull request comment or a job summary.
    Markdown,
    /// GitHub Actions annotations.
    Github,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// JUnit XML.
    Junit,
    /// GitLab Code Quality.
    Gitlab,
}

/// All of a run's reports, and how to show them.
pub struct View<'a> {
    pub reports: &'a [Report],
    pub moment: Moment,
    /// The changes have been made.
    pub is_done: bool,
    /// The run's directory, absolute.
    pub root: &'a str,
    /// The top of its repository, absolute.
    pub top: &'a str,
    /// What the findings and changes are new since.
    pub since: Option<&'a str>,
    pub paint: Paint,
    pub is_verbose: bool,
    /// Leave out notes and summaries.
    pub is_quiet: bool,
}

impl View<'_> {
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => terminal::render(self),
            Format::Diff => self
                .reports
                .iter()
                .filter(|report| report.is_complete)
                .flat_map(|report| &report.changes)
                .map(diff::patch)
                .collect(),
            Format::Json => json::render(self),
            Format::Markdown => markdown::render(self, markdown::COMMENT_LIMIT),
            Format::Github => github::render(self),
            Format::Sarif => sarif::render(self),
            Format::Junit => junit::render(self),
            Format::Gitlab => gitlab::render(self),
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Report, &Finding)> + Clone {
        self.reports.iter().flat_map(|report| report.findings.iter().map(move |finding| (report, finding)))
    }

    /// Errors, warnings, then notes, each in their usual order.
    pub(super) fn worst_first(&self) -> impl Iterator<Item = (&Report, &Finding)> {
        let mut findings: Vec<_> = self.findings().collect();
        findings.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
        findings.into_iter()
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> + Clone {
        self.reports.iter().filter(|report| report.is_complete || !self.is_done).flat_map(|report| &report.changes)
    }

    pub(super) fn count(&self, severity: Severity) -> usize {
        self.findings().filter(|(_, finding)| finding.severity == severity).count()
    }

    /// "1 error and 2 warnings"; empty if there are neither.
    pub(super) fn problems(&self) -> String {
        let counts = [Severity::Error, Severity::Warning].map(|severity| (self.count(severity), severity));
        words::list(
            counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, severity)| words::count(*count, severity.as_str())),
        )
    }

    pub(super) fn workload_count(&self) -> usize {
        self.reports.iter().map(|report| report.workloads.len()).sum()
    }

    /// A path from the top of the repository, as CI systems want it.
    pub fn in_repository(&self, path: &str) -> String {
        paths::below(self.top, &paths::join(self.root, path)).map_or_else(|| path.to_owned(), paths::clean)
    }

    /// For formats that need a path even where there is no file.
    pub(super) fn path_of(&self, place: &Place) -> String {
        place.file().map_or_else(
            || if place.is_live() { "cluster" } else { "stdin" }.to_owned(),
            |file| self.in_repository(file),
        )
    }

    /// A finding's sentence, with its environment where there are several.
    pub(super) fn sentence(&self, report: &Report, finding: &Finding) -> String {
        if self.reports.len() > 1 { format!("[{}] {}", report.name, finding.sentence()) } else { finding.sentence() }
    }

    /// The same for a finding from one run to the next, wherever its line moves.
    pub(super) fn fingerprint(&self, report: &Report, finding: &Finding) -> String {
        words::digest(
            &format!(
                "{}\n{}\n{}\n{}",
                report.name,
                finding.rule,
                self.in_repository(finding.place.source()),
                finding.message
            ),
            32,
        )
    }
}

pub(super) fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
