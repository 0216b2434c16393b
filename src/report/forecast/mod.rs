//! The formats of a forecast, and the sentences that they share.

mod after_plan;
mod html;
mod json;
mod markdown;
mod terminal;

use std::collections::BTreeSet;

use super::Style;
use super::grouping::{Keys, group};
use super::overview::Table;
use crate::forecast::{Answer, Blocker, Forecast, NodeForecast, Obstacle, Risk};
use crate::text::words;
use after_plan::{Change, changes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal.
    Text,
    /// Versioned JSON, for scripts.
    Json,
    /// For a ticket or a job summary.
    Markdown,
    /// One page with everything in it.
    Html,
}

/// There is an answer for each cluster.
pub fn render(answers: &[Answer], format: Format, style: Style) -> String {
    match format {
        Format::Text => terminal::render(answers, style),
        Format::Json => json::render(answers),
        Format::Markdown => markdown::render(answers, style),
        Format::Html => html::render(answers),
    }
}

fn overview(answers: &[Answer]) -> Table {
    let row = |answer: &Answer| match answer {
        Ok(forecast) => vec![
            forecast.name.clone(),
            forecast.nodes.len().to_string(),
            forecast.first_stall().map_or("completes".to_owned(), |it| {
                format!("stalls at {}", it.name)
            }),
            forecast.obstacles().len().to_string(),
            forecast.doubts().to_string(),
        ],
        Err(incomplete) => [
            &incomplete.name,
            "-",
            "unknown: input is incomplete",
            "-",
            "-",
        ]
        .map(str::to_owned)
        .into(),
    };
    Table {
        head: &["Environment", "Nodes", "Upgrade", "Blockers", "Doubts"],
        rows: answers.iter().map(row).collect(),
    }
}

/// "2 of 5 upgrades stall. 1 cluster could not be read."
fn verdict_on_all(answers: &[Answer]) -> String {
    if let [Ok(only)] = answers {
        return verdict(only);
    }
    let read = answers.iter().flatten().count();
    let text = match answers
        .iter()
        .flatten()
        .filter(|it| it.first_stall().is_some())
        .count()
    {
        0 => format!(
            "Of {} that could be forecast, none stalls.",
            words::count(read, "upgrade")
        ),
        1 => format!("1 of {} stalls.", words::count(read, "upgrade")),
        count => format!("{count} of {read} upgrades stall."),
    };
    match answers.len() - read {
        0 => text,
        unread => format!(
            "{text} {} could not be read.",
            words::count(unread, "cluster")
        ),
    }
}

fn grouped_obstacles(forecast: &Forecast, style: Style) -> Vec<(String, Vec<Obstacle<'_>>)> {
    group(forecast.obstacles(), style.group_by, |it| Keys {
        owner: it.blocker.owner.as_deref(),
        namespace: it.blocker.workload.namespace.as_deref(),
        rule: it.blocker.cause.as_str(),
    })
}

/// "Deployment shop/web (owner: checkout)".
fn title(blocker: &Blocker) -> String {
    match &blocker.owner {
        Some(owner) => format!("{} (owner: {owner})", blocker.workload.title()),
        None => blocker.workload.title(),
    }
}

/// Its reason, with what `--trace` has found.
fn reason(blocker: &Blocker) -> String {
    let notes = blocker.notes.iter().map(|note| format!(" {note}."));
    let place = blocker.place.iter().map(|place| format!(" See {place}."));
    [blocker.reason.clone()]
        .into_iter()
        .chain(notes)
        .chain(place)
        .collect()
}

/// "Replacing 3 nodes (pool=main) one at a time, with 1 surge node."
fn setting(forecast: &Forecast) -> String {
    let options = &forecast.options;
    let mut text = format!("Replacing {}", words::count(forecast.nodes.len(), "node"));
    if !options.nodes.is_empty() {
        text += &format!(" ({})", options.nodes);
    }
    let surge = match options.surge {
        0 => "no surge node".to_owned(),
        count => words::count(count as usize, "surge node"),
    };
    text += &format!(" one at a time, with {surge}");
    match &forecast.changes {
        Some(_) => format!(
            "{text}, after {}.",
            words::count(changes(forecast).count(), "change")
        ),
        None => text + ".",
    }
}

fn verdict(forecast: &Forecast) -> String {
    let mut text = match forecast.first_stall() {
        Some(node) => {
            let workloads: BTreeSet<_> = forecast
                .obstacles()
                .iter()
                .map(|it| &it.blocker.workload)
                .collect();
            let stalled = forecast
                .nodes
                .iter()
                .filter(|it| !it.blockers.is_empty())
                .count();
            let whose = match words::list(&forecast.options.owners).as_str() {
                "" => String::new(),
                owners => format!(" of {owners}"),
            };
            let verb = if workloads.len() == 1 {
                "blocks"
            } else {
                "block"
            };
            format!(
                "The upgrade stalls at {}. {}{whose} {verb} {stalled} of {}.",
                node.name,
                words::count(workloads.len(), "workload"),
                words::count(forecast.nodes.len(), "node")
            )
        }
        None => {
            let evictions = forecast.nodes.iter().map(|it| it.evictions).sum();
            let rounds = forecast.nodes.iter().map(|it| it.rounds as usize).sum();
            format!(
                "The upgrade completes, with {} in {}.",
                words::count(evictions, "eviction"),
                words::count(rounds, "round")
            )
        }
    };
    if forecast.doubts() > 0 {
        text += &format!(
            " {} could change that.",
            words::count(forecast.doubts(), "doubt")
        );
    }
    text
}

/// "drains in 3 rounds, slowed by shop/web", or "stalls on shop/api".
fn outcome(node: &NodeForecast) -> String {
    if node.stalls && node.blockers.is_empty() {
        return "stalls on other owners' workloads".to_owned();
    }
    if node.stalls {
        return format!(
            "stalls on {}",
            words::list(node.blockers.iter().map(|it| &it.workload))
        );
    }
    let rounds = words::count(node.rounds as usize, "round");
    let slowest = node
        .slow
        .iter()
        .filter(|(_, count)| Some(*count) == node.slow.first().map(|it| it.1));
    match node.rounds {
        0 => "has nothing to evict".to_owned(),
        _ if node.slow.is_empty() => format!("drains in {rounds}"),
        _ => format!(
            "drains in {rounds}, slowed by {}",
            words::list(slowest.map(|it| &it.0))
        ),
    }
}

fn outcome_with_assumption(node: &NodeForecast) -> String {
    outcome(node)
        + if node.assumes_forced {
            ", if earlier stuck pods are forced out"
        } else {
            ""
        }
}

/// The doubts and then the other risks, each under its heading. One with no risk is left out.
fn risk_sections(forecast: &Forecast) -> impl Iterator<Item = (&'static str, &[Risk])> {
    let (doubts, others) = forecast.risks.split_at(forecast.doubts());
    [("Doubts", doubts), ("Risks", others)]
        .into_iter()
        .filter(|(_, risks)| !risks.is_empty())
}
