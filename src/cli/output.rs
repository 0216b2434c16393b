//! Prints results to standard output, and logs what a plan has to say besides.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use anyhow::{Context, Result, ensure};

use crate::engine::Plan;
use crate::engine::rules::UNREADABLE_INPUT;
use crate::git::checkout::Head;
use crate::model::{Finding, Severity};
use crate::report::{self, Format, Grouping, NextStep, Report, Stage, Style, View};
use crate::run::{Request, Run, scope};
use crate::system::interrupt;

/// How the global flags want results shown.
#[derive(Clone, Copy)]
pub struct Output {
    pub style: Style,
    pub logs_json: bool,
}

impl Output {
    pub fn grouped_by(mut self, grouping: Option<Grouping>) -> Self {
        self.style.group_by = grouping;
        self
    }

    /// `fetched` is the commit that was read, if that was not the checkout.
    pub fn view<'a>(
        self,
        run: &'a Run,
        request: &'a Request,
        stage: Stage,
        fetched: Option<&Head>,
        next: Option<NextStep>,
    ) -> View<'a> {
        View {
            since: request.since.as_deref(),
            owners: &request.owners,
            scope: scope::of(request, &run.contexts, fetched),
            next,
            style: self.style,
            ..run.view(stage)
        }
    }

    /// It comes after the logs, so that it is the last line in a terminal as well as in standard output.
    pub fn end_with(self, next: Option<&NextStep>, is_text: bool) -> Result<()> {
        match next.filter(|_| is_text && !self.style.is_quiet && !self.logs_json) {
            Some(next) => print(next.line(self.style.paint)),
            None => Ok(()),
        }
    }

    /// The report of `write` or `push`. With JSON logs, a text report is logged instead, so that
    /// all of a job's output has one form.
    pub fn report_delivery(self, view: &View, format: Format) -> Result<()> {
        if !(self.logs_json && format == Format::Text && view.stage == Stage::Applied) {
            return print_report(view, format);
        }

        for change in view.changes() {
            for reason in &change.reasons {
                tracing::info!("{} {reason}", change.action());
            }
        }
        log_findings(view, |it| it.severity >= Severity::Warning);
        Ok(())
    }
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    print_with(|stdout| stdout.write_all(text.as_ref()))
}

pub fn print_report(view: &View, format: Format) -> Result<()> {
    match report::render(view, format) {
        Report::Text(text) => print(text),
        Report::Json(document) => print_with(|stdout| {
            serde_json::to_writer_pretty(&mut *stdout, &document)?;
            writeln!(stdout)
        }),
    }
}

fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    // A renderer that a signal killed looks like one that failed, and that is not a result.
    ensure!(!interrupt::is_requested(), "stopped by a signal");

    let mut stdout = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        // A reader that has had enough, such as `head`, is no error.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn log_findings(view: &View, is_wanted: fn(&Finding) -> bool) {
    for (_, finding) in view.findings().filter(|(_, finding)| is_wanted(finding)) {
        let message = format!(
            "{}: {} [{}]",
            finding.place,
            finding.sentence(),
            finding.rule
        );
        match finding.severity {
            Severity::Error => tracing::error!(help = finding.remedy.help, "{message}"),
            _ => tracing::warn!("{message}"),
        }
    }
}

pub fn log_notices(run: &Run) {
    for plan in &run.plans {
        for notice in &plan.notices {
            match run.plans.len() {
                1 => tracing::warn!("{notice}"),
                _ => tracing::warn!("in {}, {notice}", plan.name),
            }
        }
        if let Some(reason) = &plan.prune_guard {
            tracing::error!(
                help = "if that is meant, pass `--allow-prune`",
                "deletions in {} are held back: {reason}",
                plan.out
            );
        }
    }
}

/// For commands that print no findings: says what could not be read.
pub fn log_unreadable(plan: &Plan) {
    for gap in &plan.unreadable {
        tracing::error!(
            help = gap.help,
            "{}: {} [{UNREADABLE_INPUT}]",
            gap.place,
            gap.message
        );
    }
}

/// For commands that print only manifests: also says which workloads got no budget, and why.
pub fn log_decisions(plan: &Plan) {
    for outcome in &plan.workloads {
        if outcome.is_unexpected {
            tracing::warn!("{}: {}", outcome.workload.title(), outcome.reason);
        } else {
            tracing::debug!("{}: {}", outcome.workload.title(), outcome.reason);
        }
    }
    log_unreadable(plan);
}

/// Says which new budgets nothing is going to deploy. `branch` is the one that will hold them, if that is known.
pub fn log_unsynced(run: &Run, branch: Option<&str>) {
    let branch = branch.unwrap_or("BRANCH");
    for out in &run.unsynced_outs {
        tracing::info!(
            "No kustomization, Flux Kustomization or Application that was read syncs {out}; \
             `pdbops init argocd --branch {branch}` or `pdbops init flux --branch {branch}` prints one."
        );
    }
}
