//! A forecast for a person at a terminal.

use std::cmp::Reverse;

use crate::forecast::{Answer, Forecast, NodeForecast, Obstacle, Solution};
use crate::report::Style;
use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};
use crate::text::words::{self, put};

/// A pool of more nodes is drawn with one character for each.
const MOST_LISTED_NODES: usize = 20;
const NODES_IN_A_ROW: usize = 50;
/// How many lines of one kind are shown without `-v`.
const MOST_LINES: usize = 8;
const MOST_OBSTACLES: usize = 40;

pub fn render(answers: &[Answer], style: Style) -> String {
    if let [Ok(only)] = answers {
        return one_cluster(only, style);
    }
    let mut text = String::new();
    for forecast in answers.iter().flatten() {
        let heading = style.paint.with(
            Ink::Strong,
            &printable(&format!("Environment {}", forecast.name)),
        );
        put!(text, "{heading}\n\n{}", one_cluster(forecast, style));
    }
    let verdict = style
        .paint
        .with(Ink::Strong, &super::verdict_on_all(answers).join(" "));
    format!(
        "{text}{}\n\n{verdict}\n",
        super::overview(answers).lines().join("\n")
    )
}

fn one_cluster(forecast: &Forecast, style: Style) -> String {
    let paint = style.paint;
    let mut blocks = Vec::new();
    if !style.is_quiet {
        for (setting, assumptions) in super::settings(forecast) {
            let assumptions = paint.with(Ink::Faint, &printable(&assumptions.join(" ")));
            blocks.push(format!("{}\n{assumptions}\n", printable(&setting)));
        }
        blocks.push(capped(
            super::changes(forecast).map(|it| it.description()),
            "change",
            style,
        ));
        blocks.push(map(forecast, style));
    }

    for (heading, obstacles) in super::grouped_obstacles(forecast, style) {
        blocks.extend(
            (!heading.is_empty()).then(|| paint.with(Ink::Strong, &printable(&heading)) + "\n"),
        );
        let shown = if style.is_verbose {
            obstacles.len()
        } else {
            MOST_OBSTACLES
        };
        blocks.extend(obstacles.iter().take(shown).map(|it| obstacle(it, paint)));
        blocks.push(left_out(obstacles.len().saturating_sub(shown), "blocker"));
    }

    blocks.extend(
        forecast
            .solution
            .as_ref()
            .map(|it| solution(it, forecast, style)),
    );
    let timing = super::timing(forecast);
    if !style.is_quiet && !timing.is_empty() {
        blocks.push(
            paint.with(Ink::Strong, "Time") + "\n" + &capped(timing.into_iter(), "line", style),
        );
    }

    for (heading, risks) in super::risk_sections(forecast) {
        let mut block = paint.with(Ink::Warning, heading) + "\n";
        for same in risks.chunk_by(|a, b| a.kind == b.kind) {
            let kind = same[0].kind.as_str();
            block += &capped(
                same.iter().map(|it| format!("[{kind}] {}", it.message)),
                &format!("{kind} line"),
                style,
            );
        }
        blocks.push(block);
    }
    blocks.push(paint.with(Ink::Strong, &printable(&super::verdict(forecast).join(" "))) + "\n");

    blocks.retain(|it| !it.is_empty());
    blocks.join("\n")
}

fn solution(solution: &Solution, forecast: &Forecast, style: Style) -> String {
    let (steps, paint) = (
        super::solution::steps(solution, &forecast.pools),
        style.paint,
    );
    let shown = if style.is_verbose {
        steps.len()
    } else {
        MOST_OBSTACLES
    };
    let mut text = paint.with(Ink::Strong, "Solution") + "\n";
    for step in steps.iter().take(shown) {
        let title = paint.with(
            Ink::Added,
            &printable(&super::with_owner(&step.title, step.owner)),
        );
        put!(text, "  {title}: {}", printable(&step.text()));
    }
    text += &left_out(steps.len().saturating_sub(shown), "change");
    put!(text, "  {}", printable(&super::solution::outcome(solution)));
    text
}

/// The first few lines, indented, and a count of the rest.
fn capped(lines: impl Iterator<Item = String>, noun: &str, style: Style) -> String {
    let lines: Vec<String> = lines.collect();
    let shown = if style.is_verbose {
        lines.len()
    } else {
        MOST_LINES
    };
    let text: String = lines
        .iter()
        .take(shown)
        .map(|it| format!("  {}\n", printable(it)))
        .collect();
    text + &left_out(lines.len().saturating_sub(shown), noun)
}

fn left_out(count: usize, noun: &str) -> String {
    match count {
        0 => String::new(),
        _ => format!(
            "  and {}; `-v` shows all\n",
            words::count(count, &format!("more {noun}"))
        ),
    }
}

fn map(forecast: &Forecast, style: Style) -> String {
    let nodes = &forecast.nodes;
    let mut text = if nodes.len() <= MOST_LISTED_NODES || style.is_verbose {
        list(nodes.iter(), style.paint)
    } else {
        grid(nodes, style.paint)
    };
    if let Some(first) = forecast
        .first_stall()
        .filter(|_| nodes.iter().any(|it| it.assumes_forced))
    {
        let what = super::assumption(forecast);
        let note = format!(
            "The nodes after {} assume that {what}.",
            printable(&first.name)
        );
        put!(text, "  {}", style.paint.with(Ink::Faint, &note));
    }
    text
}

fn list<'a>(nodes: impl Iterator<Item = &'a NodeForecast> + Clone, paint: Paint) -> String {
    let width = nodes.clone().map(|it| it.name.len()).max().unwrap_or(0);
    let mut text = String::new();
    for node in nodes {
        let line = printable(&format!("{:width$}  {}", node.name, super::outcome(node)));
        put!(text, "  {} {line}", mark(node, paint));
    }
    text
}

fn grid(nodes: &[NodeForecast], paint: Paint) -> String {
    let mut text = String::new();
    for row in nodes.chunks(NODES_IN_A_ROW) {
        let tens: Vec<String> = row
            .chunks(10)
            .map(|ten| ten.iter().map(|it| mark(it, paint)).collect())
            .collect();
        let padding = NODES_IN_A_ROW + NODES_IN_A_ROW / 10 - row.len() - tens.len();
        put!(
            text,
            "  {}{:padding$}  from {}",
            tens.join(" "),
            "",
            printable(&row[0].name)
        );
    }
    put!(
        text,
        "  {}",
        paint.with(
            Ink::Faint,
            "X stalls; . drains at once; 2 to 9 and + are rounds of evictions"
        )
    );

    let mut slowest: Vec<&NodeForecast> = nodes
        .iter()
        .filter(|it| !it.stalls && it.rounds > 1)
        .collect();
    slowest.sort_by_key(|it| Reverse(it.rounds));
    text + &list(slowest.into_iter().take(3), paint)
}

fn mark(node: &NodeForecast, paint: Paint) -> String {
    match node.rounds {
        _ if node.stalls => paint.with(Ink::Error, "X"),
        0 | 1 => paint.with(Ink::Added, "."),
        rounds @ 2..=9 => paint.with(Ink::Changed, &rounds.to_string()),
        _ => paint.with(Ink::Changed, "+"),
    }
}

fn obstacle(obstacle: &Obstacle, paint: Paint) -> String {
    let blocker = obstacle.blocker;
    let title = format!(
        "{} blocks {}",
        super::title(blocker),
        words::list(&obstacle.nodes)
    );
    let place = blocker.place.iter().map(|place| format!("--> {place}"));
    let lines = place
        .chain([blocker.reason.clone()])
        .chain(blocker.notes.iter().map(|note| format!("note: {note}")));
    format!(
        "{}: {}\n  {}\n  {}: {}\n",
        paint.with(Ink::Error, blocker.cause.as_str()),
        paint.with(Ink::Strong, &printable(&title)),
        Vec::from_iter(lines.map(|line| printable(&line))).join("\n  "),
        paint.with(Ink::Note, "help"),
        printable(&blocker.advice())
    )
}
