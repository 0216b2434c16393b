//! Results on standard output, and the run's closing lines on standard error.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

use super::load::Loaded;
use crate::analysis::Analysis;
use crate::finding::{Rule, Severity};
use crate::model::GapKind;
use crate::policy::{Decision, Skip};
use crate::report::paint::Paint;
use crate::report::{Format, Moment, Report, View};
use crate::source::Input;
use crate::system::{interrupt, log};
use crate::words;

#[derive(Clone, Copy)]
pub struct Output {
    pub paint: Paint,
    pub is_verbose: bool,
    pub is_quiet: bool,
}

impl Output {
    /// `root` is the run's directory and `top` that of its repository, both absolute.
    pub fn view<'a>(self, reports: &'a [Report], moment: Moment, (root, top): &'a (String, String)) -> View<'a> {
        View {
            reports,
            moment,
            is_done: false,
            root,
            top,
            since: None,
            paint: self.paint,
            is_verbose: self.is_verbose,
            is_quiet: self.is_quiet,
        }
    }
}

/// A reader that has had enough, such as `head`, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    // A renderer that was killed looks like one that failed; that is not a result.
    anyhow::ensure!(!interrupt::is_requested(), "stopped by a signal");
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Says what could not be read, and whether the input is complete.
pub fn log_gaps(analysis: &Analysis) -> bool {
    for gap in analysis.gaps.iter().filter(|gap| gap.kind == GapKind::Unreadable) {
        log::error(&format!("{}: {} [{}]", gap.place, gap.message, Rule::UnreadableInput), Some(&gap.help));
    }
    analysis.is_complete()
}

/// For commands that print only manifests: also says which workloads were left without a budget.
pub fn log_problems(analysis: &Analysis) -> bool {
    for (index, workload) in analysis.workloads() {
        let is_surprise = matches!(
            analysis.decisions[index],
            Decision::Skip(Skip::WouldBlock(..) | Skip::Ambiguous(_) | Skip::NameTaken(..) | Skip::MayBeCovered(..))
        );
        let line = || format!("{}: {}", workload.meta.title(), analysis.reason(index));
        if is_surprise || matches!(workload.baseline, crate::model::Baseline::Lost(_)) {
            log::warn(&line());
        } else if log::settings().level == log::Level::Debug {
            log::debug(&line());
        }
    }
    log_gaps(analysis)
}

pub fn log_findings(reports: &[Report], least: Severity) {
    for finding in reports.iter().flat_map(|report| &report.findings).filter(|finding| finding.severity >= least) {
        let message = format!("{}: {} [{}]", finding.place, finding.sentence(), finding.rule);
        if finding.severity == Severity::Error {
            log::error(&message, Some(&finding.help))
        } else {
            log::warn(&message)
        }
    }
}

/// The report of `write` or `push`. Under JSON logs it joins them, so that a job's output is all one form.
pub fn report_done(view: &View, format: Format) -> Result<()> {
    if format == Format::Text && log::settings().json && view.is_done {
        view.changes()
            .for_each(|change| change.why.iter().for_each(|why| log::info(&format!("{} {why}", change.action()))));
        log_findings(view.reports, Severity::Warning);
    } else {
        print(view.render(format))?;
    }
    log_notices(view.reports);
    Ok(())
}

pub fn log_notices(reports: &[Report]) {
    for report in reports {
        report.notices.iter().for_each(|notice| log::warn(notice));
        if let Some(reason) = &report.guard {
            log::error(
                &format!("deletions in {} are held back: {reason}", report.out),
                Some("if the workloads are really gone, pass `--allow-prune`"),
            );
        }
    }
}

/// The line that ends every run: what was seen, and what was not and why.
pub fn log_coverage(loaded: &[Loaded]) {
    let notices: std::collections::BTreeSet<_> = loaded.iter().flat_map(|one| &one.notices).collect();
    notices.into_iter().for_each(|notice| log::warn(notice));
    let inputs: std::collections::HashSet<&Input> = loaded.iter().flat_map(|one| &one.read).collect();
    let kinds = ["file", "kustomization", "chart"]
        .map(|noun| (inputs.iter().filter(|input| input.noun() == noun).count(), noun));
    let from = match loaded.first() {
        Some(one) if one.environment.is_cluster => "the cluster".to_owned(),
        Some(one) if one.is_stream => "standard input".to_owned(),
        _ if inputs.is_empty() => "no manifests".to_owned(),
        _ => words::list(kinds.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| words::count(*count, noun))),
    };
    let inventories = || loaded.iter().map(|one| &one.environment.inventory);
    let workloads = inventories()
        .flat_map(|inventory| &inventory.workloads)
        .filter(|workload| workload.class.takes_budget())
        .count();
    let budgets = words::count(inventories().map(|inventory| inventory.budgets.len()).sum(), "budget");
    let across = if loaded.len() > 1 { format!(" in {} environments", loaded.len()) } else { String::new() };
    let mut line = format!(
        "Read {from}: {} and {budgets}{across}.",
        if workloads == 0 { "no workload".to_owned() } else { words::count(workloads, "workload") }
    );
    for (is_unreadable, label) in [(true, "Unreadable"), (false, "Not visible")] {
        let mut gaps = inventories()
            .flat_map(|inventory| &inventory.gaps)
            .filter(|gap| (gap.kind == GapKind::Unreadable) == is_unreadable);
        if let Some(first) = gaps.next() {
            let what = if is_unreadable { first.place.to_string() } else { first.message.clone() };
            line += &match gaps.count() {
                0 => format!(" {label}: {what}."),
                more => format!(" {label}: {what}, and {more} more."),
            };
        }
    }
    if workloads == 0 { log::warn(&line) } else { log::info(&line) }
}
