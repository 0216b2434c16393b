//! The table with a row for each environment, which the text and HTML reports share.

use super::{Stage, View};
use crate::engine::Plan;
use crate::engine::plan::Protection;
use crate::model::{Severity, names};
use crate::text::escape::printable;
use crate::text::words;

/// How many blocking budgets a row names.
const MOST_NAMED: usize = 2;

pub struct Table {
    /// Set if the rows are about something other than today.
    pub caption: Option<&'static str>,
    pub head: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

pub fn of_plans(view: &View) -> Table {
    let is_future = view.stage != Stage::Checked && view.changes().next().is_some();
    Table {
        caption: is_future.then_some("Once these changes are deployed"),
        head: &[
            "Environment",
            "Workloads",
            "Protected",
            "Errors",
            "Warnings",
            "Budgets that block",
        ],
        rows: view.worst_first().into_iter().map(row).collect(),
    }
}

fn row(plan: &Plan) -> Vec<String> {
    let count = |severity| plan.findings_of(severity).count().to_string();
    let protected = plan.count_of(Protection::Protected);
    let share = match plan.workloads.len() - plan.count_of(Protection::NotNeeded) {
        0 => "-".to_owned(),
        in_need => format!("{protected} of {in_need} ({}%)", protected * 100 / in_need),
    };

    let blocking = plan.blocking_budgets();
    let blocking =
        Vec::from_iter(blocking.map(|it| names::qualified(it.namespace.as_deref(), &it.name)));
    let blocks = match blocking.len() {
        0 if !plan.is_complete() => "unknown: input is incomplete".to_owned(),
        0 => "-".to_owned(),
        count @ 1..=MOST_NAMED => format!("{count}: {}", words::list(blocking)),
        count => format!(
            "{count}: {} and {} more",
            blocking[..MOST_NAMED].join(", "),
            count - MOST_NAMED
        ),
    };
    vec![
        plan.name.clone(),
        plan.workloads.len().to_string(),
        share,
        count(Severity::Error),
        count(Severity::Warning),
        blocks,
    ]
}

impl Table {
    /// With its columns lined up, for a terminal.
    pub fn lines(&self) -> Vec<String> {
        let head: Vec<String> = self.head.iter().map(|it| (*it).to_owned()).collect();
        let rows = || [&head].into_iter().chain(&self.rows);
        let width_of = |column: usize| {
            rows()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<usize> = (0..head.len()).map(width_of).collect();
        let line = |row: &Vec<String>| {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:width$}  "));
            printable(String::from_iter(cells).trim_end())
        };
        let caption = self.caption.map(|caption| format!("{caption}:"));
        caption.into_iter().chain(rows().map(line)).collect()
    }
}
