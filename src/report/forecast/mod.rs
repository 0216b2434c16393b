//! The formats of a forecast, and the sentences that they share.

mod after_plan;
mod html;
mod json;
mod markdown;
mod setting;
mod solution;
mod terminal;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::grouping::{Keys, group};
use super::overview::Table;
use super::{NextStep, Scope, Style};
use crate::forecast::{Answer, Blocker, Forecast, NodeForecast, Obstacle, Risk, Verdict};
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
pub fn render(
    answers: &[Answer],
    format: Format,
    style: Style,
    scope: &Scope,
    next: &NextStep,
) -> String {
    match format {
        Format::Text => terminal::render(answers, style),
        Format::Json => json::render(answers),
        Format::Markdown => markdown::render(answers, style),
        Format::Html => html::render(answers, scope, next),
    }
}

/// Those that stall come first, by how much blocks them, and then those that could not be read.
fn worst_first(answers: &[Answer]) -> Vec<&Answer> {
    let mut all = Vec::from_iter(answers);
    all.sort_by_cached_key(|answer| {
        Reverse(match answer {
            Ok(it) => (it.verdict(), it.obstacles().len(), false),
            Err(_) => (Verdict::Completes, 0, true),
        })
    });
    all
}

fn overview(answers: &[Answer]) -> Table {
    let row = |answer: &Answer| match answer {
        Ok(forecast) => vec![
            forecast.name.clone(),
            forecast.nodes.len().to_string(),
            match (forecast.verdict(), forecast.first_stall()) {
                (Verdict::MayStall, Some(node)) => format!("may stall at {}", node.name),
                (_, Some(node)) => format!("stalls at {}", node.name),
                (_, None) => format!("completes in {}", words::duration(forecast.duration.likely)),
            },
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
        caption: None,
        head: &["Environment", "Nodes", "Upgrade", "Blockers", "Doubts"],
        rows: worst_first(answers).into_iter().map(row).collect(),
    }
}

/// One sentence or more: "2 of 5 upgrades stall.", "1 cluster could not be read."
fn verdict_on_all(answers: &[Answer]) -> Vec<String> {
    if let [Ok(only)] = answers {
        return verdict(only);
    }
    let read = answers.iter().flatten().count();
    if read == 0 {
        return vec!["Nothing was forecast, since no cluster could be read.".to_owned()];
    }
    let with_verdict = |verdict: Verdict| {
        answers
            .iter()
            .flatten()
            .filter(|it| it.verdict() == verdict)
            .count()
    };
    let upgrades = words::count(read, "upgrade");
    let text = match (
        with_verdict(Verdict::Stalls),
        with_verdict(Verdict::MayStall),
    ) {
        (0, 0) => format!("Of {upgrades} that could be forecast, none stalls."),
        (0, unsure) => format!("{unsure} of {upgrades} may stall."),
        (sure, unsure) => {
            let more = if unsure > 0 {
                format!(", and {unsure} more may")
            } else {
                String::new()
            };
            format!(
                "{sure} of {upgrades} {}{more}.",
                if sure == 1 { "stalls" } else { "stall" }
            )
        }
    };
    match answers.len() - read {
        0 => vec![text],
        unread => vec![
            text,
            format!("{} could not be read.", words::count(unread, "cluster")),
        ],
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
fn with_owner(title: &str, owner: Option<&str>) -> String {
    match owner {
        Some(owner) => format!("{title} (owner: {owner})"),
        None => title.to_owned(),
    }
}

fn title(blocker: &Blocker) -> String {
    with_owner(&blocker.workload.title(), blocker.owner.as_deref())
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

/// For each pool, how it is upgraded and then what of that is assumed.
fn settings(forecast: &Forecast) -> impl Iterator<Item = (String, Vec<String>)> {
    let pools = forecast.pools.iter();
    pools.map(|pool| {
        (
            setting::of_pool(forecast, pool),
            setting::assumptions(forecast, pool),
        )
    })
}

/// The time of an upgrade that never ends means little.
fn timing(forecast: &Forecast) -> Vec<String> {
    if forecast.verdict() == Verdict::Stalls {
        Vec::new()
    } else {
        setting::timing(forecast)
    }
}

/// "2 workloads block 2 of 3 nodes."
fn extent(forecast: &Forecast) -> String {
    let workloads = BTreeSet::from_iter(forecast.obstacles().iter().map(|it| &it.blocker.workload));
    let stalled = forecast
        .nodes
        .iter()
        .filter(|it| !it.blockers.is_empty())
        .count();
    let noun = if workloads.iter().all(|it| it.namespace.is_some()) {
        "workload"
    } else {
        "object"
    };
    let whose = match words::list(&forecast.options.owners).as_str() {
        "" => String::new(),
        owners => format!(" of {owners}"),
    };
    if workloads.is_empty() && !whose.is_empty() {
        return format!("No workload{whose} blocks it.");
    }
    let verb = if workloads.len() == 1 {
        "blocks"
    } else {
        "block"
    };
    let nodes = words::count(forecast.nodes.len(), "node");
    format!(
        "{}{whose} {verb} {stalled} of {nodes}.",
        words::count(workloads.len(), noun)
    )
}

/// One sentence or more.
fn verdict(forecast: &Forecast) -> Vec<String> {
    let mut sentences = match forecast.first_stall() {
        Some(node) if node.is_never_begun => {
            let objects = words::list(node.blockers.iter().map(|it| it.workload.title()));
            let why = if objects.is_empty() {
                "other owners' budgets".to_owned()
            } else {
                objects
            };
            vec![format!(
                "The upgrade stalls before {}: {} does not begin, because of {why}.",
                node.name, forecast.pools[node.pool].provider.title
            )]
        }
        Some(node) if forecast.verdict() == Verdict::MayStall => vec![
            format!(
                "The upgrade may stall: {} of {} runs did, this one at {}.",
                forecast.stalled_runs, forecast.runs, node.name
            ),
            setting::after_a_stall(&forecast.pools[node.pool]),
            format!("The others took {}.", setting::length(forecast)),
        ],
        Some(node) => vec![
            format!("The upgrade stalls at {}.", node.name),
            extent(forecast),
            setting::after_a_stall(&forecast.pools[node.pool]),
        ],
        None => {
            let evictions = forecast.nodes.iter().map(|it| it.evictions).sum();
            vec![
                format!(
                    "The upgrade completes in {}, with {}.",
                    setting::length(forecast),
                    words::count(evictions, "eviction")
                ),
                format!("None of {} runs stalled.", forecast.runs),
            ]
        }
    };
    if forecast.doubts() > 0 && forecast.verdict() != Verdict::MayStall {
        let doubts = words::count(forecast.doubts(), "doubt");
        sentences.push(format!("{doubts} could change that."));
    }
    sentences
}

/// What the nodes after the first stall assume, as a clause.
fn assumption(forecast: &Forecast) -> &'static str {
    match forecast.first_stall() {
        Some(first) if first.is_never_begun => "the upgrade begins after all",
        _ => "stuck pods are forced out",
    }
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
    let rounds = format!(
        "{} ({})",
        words::count(node.rounds as usize, "round"),
        words::duration(node.drained - node.start)
    );
    let slow = node.slow();
    let slowest = slow.iter().filter(|wait| wait.rounds == slow[0].rounds);
    match node.rounds {
        0 => "has nothing to evict".to_owned(),
        _ if slow.is_empty() => format!("drains in {rounds}"),
        _ => format!(
            "drains in {rounds}, slowed by {}",
            words::list(slowest.map(|wait| &wait.workload))
        ),
    }
}

/// The doubts and then the other risks, each under its heading. One with no risk is left out.
fn risk_sections(forecast: &Forecast) -> impl Iterator<Item = (&'static str, &[Risk])> {
    let (doubts, others) = forecast.risks.split_at(forecast.doubts());
    [("Doubts", doubts), ("Risks", others)]
        .into_iter()
        .filter(|(_, risks)| !risks.is_empty())
}
