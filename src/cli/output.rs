//! Prints results to standard output, and logs what a plan has to say besides.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, ensure};

use crate::engine::Plan;
use crate::engine::rules::UNREADABLE_INPUT;
use crate::model::{Finding, Severity};
use crate::report::{self, Format, Grouping, Stage, Style, View};
use crate::run::Run;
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

    pub fn view(self, run: &Run, stage: Stage) -> View<'_> {
        View {
            style: self.style,
            ..run.view(stage)
        }
    }

    /// The report of `write` or `push`. With JSON logs, a text report is logged instead, so that
    /// all of a job's output has one form.
    pub fn report_delivery(self, run: &Run, stage: Stage, format: Format) -> Result<()> {
        let view = self.view(run, stage);
        if !(self.logs_json && format == Format::Text && stage == Stage::Applied) {
            return print(report::render(&view, format));
        }

        for change in view.changes() {
            for reason in &change.reasons {
                tracing::info!("{} {reason}", change.action());
            }
        }
        log_findings(&view, |it| it.severity >= Severity::Warning);
        Ok(())
    }
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    // A renderer that a signal killed looks like one that failed, and that is not a result.
    ensure!(!interrupt::is_requested(), "stopped by a signal");

    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_ref())
        .and_then(|()| stdout.flush())
    {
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

/// Says which new budgets nothing is going to deploy.
pub fn log_unsynced(run: &Run) {
    for out in &run.unsynced_outs {
        tracing::info!(
            "No kustomization, Flux Kustomization or Application that was read syncs {out}; \
             see `pdbops init flux` or `argocd`."
        );
    }
}
