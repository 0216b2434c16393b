//! The table with a row for each environment, which the text and HTML reports share.

use serde::Serialize;

use super::View;
use crate::engine::Plan;
use crate::engine::plan::Protection;
use crate::model::Severity;
use crate::text::escape::printable;
use crate::text::words;

/// How many blocking workloads a row names.
const MOST_NAMED: usize = 2;

#[derive(Serialize)]
pub struct Table {
    pub head: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

pub fn of_plans(view: &View) -> Table {
    Table {
        head: &[
            "Environment",
            "Workloads",
            "Protected",
            "Errors",
            "Warnings",
            "Blocks drains",
        ],
        rows: view.plans.iter().map(row).collect(),
    }
}

fn row(plan: &Plan) -> Vec<String> {
    let count = |severity| {
        plan.findings
            .iter()
            .filter(|it| it.severity == severity)
            .count()
            .to_string()
    };
    let protected = plan.count_of(Protection::Protected);
    let share = match plan.workloads.len() - plan.count_of(Protection::NotNeeded) {
        0 => "-".to_owned(),
        in_need => format!("{protected} of {in_need} ({}%)", protected * 100 / in_need),
    };

    let blocking: Vec<_> = plan
        .workloads
        .iter()
        .filter(|it| it.protection == Protection::Blocked)
        .map(|it| &it.workload)
        .collect();
    let blocks = match blocking.len() {
        0 if !plan.is_complete() => "unknown: input is incomplete".to_owned(),
        0 => "-".to_owned(),
        1..=MOST_NAMED => words::list(blocking),
        count => format!(
            "{}, {} and {} more",
            blocking[0],
            blocking[1],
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
        rows().map(line).collect()
    }
}
