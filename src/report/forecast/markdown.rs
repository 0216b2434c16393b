//! A forecast for a ticket: the verdict, what blocks, the solution, the time, the risks, and the nodes in a fold.

use crate::forecast::{Answer, Forecast, RiskKind, Solution, Verdict};
use crate::report::markdown::fold;
use crate::report::{self, Style};
use crate::text::escape::markdown;
use crate::text::words::{self, put};

pub fn render(answers: &[Answer], style: Style) -> String {
    if let [Ok(only)] = answers {
        return one_cluster(only, style);
    }
    let overview = super::overview(answers);
    let mut text = format!("## {}\n\n", super::verdict_on_all(answers).join(" "));
    text += &table(overview.head, overview.rows.into_iter());
    for forecast in answers.iter().flatten() {
        text += &format!(
            "## {}\n\n{}",
            markdown(&forecast.name),
            one_cluster(forecast, style)
        );
    }
    text
}

fn one_cluster(forecast: &Forecast, style: Style) -> String {
    let icon = match forecast.verdict() {
        Verdict::Stalls => "❌",
        Verdict::Completes
            if forecast
                .risks
                .iter()
                .all(|it| it.kind > RiskKind::NeverReturns) =>
        {
            "✅"
        }
        Verdict::Completes | Verdict::MayStall => "⚠️",
    };
    let mut text = format!(
        "### {icon} {}\n\n",
        markdown(&super::verdict(forecast).join(" "))
    );
    for (setting, assumptions) in super::settings(forecast) {
        put!(
            text,
            "{} {}\n",
            markdown(&setting),
            markdown(&assumptions.join(" "))
        );
    }

    for (heading, obstacles) in super::grouped_obstacles(forecast, style) {
        text.extend((!heading.is_empty()).then(|| format!("#### {}\n\n", markdown(&heading))));
        let rows = obstacles.iter().map(|it| {
            let blocker = it.blocker;
            [
                super::title(blocker),
                words::list(&it.nodes),
                format!("`{}`", blocker.cause.as_str()),
                super::reason(blocker),
                blocker.advice(),
            ]
        });
        text += &table(&["Workload", "Blocks", "Cause", "Why", "What to do"], rows);
    }

    text.extend(forecast.solution.as_ref().map(|it| solution(it, forecast)));
    let timing = String::from_iter(
        super::timing(forecast)
            .iter()
            .map(|line| format!("- {}\n", markdown(line))),
    );
    text.extend((!timing.is_empty()).then(|| format!("#### Time\n\n{timing}\n")));

    for (heading, risks) in super::risk_sections(forecast) {
        put!(text, "#### {heading}\n");
        for risk in risks {
            put!(
                text,
                "- `{}`: {}",
                risk.kind.as_str(),
                markdown(&risk.message)
            );
        }
        text.push('\n');
    }

    let changes = super::changes(forecast).map(|it| [it.description()]);
    text += &fold(
        "The changes that are taken as made",
        &table(&["Change"], changes),
    );
    let nodes = forecast.nodes.iter().map(|node| {
        let condition = node
            .assumes_forced
            .then_some(", if earlier stuck pods are forced out");
        [
            node.name.to_string(),
            super::outcome(node) + condition.unwrap_or_default(),
        ]
    });
    text + &fold("Each node", &table(&["Node", "Outcome"], nodes))
}

fn solution(solution: &Solution, forecast: &Forecast) -> String {
    let steps = super::solution::steps(solution, &forecast.pools).into_iter();
    let rows = steps.map(|step| [super::with_owner(&step.title, step.owner), step.text()]);
    let outcome = markdown(&super::solution::outcome(solution));
    format!(
        "#### Solution\n\n{}{outcome}\n\n",
        table(&["Where", "What to change"], rows)
    )
}

/// Empty if there are no rows.
fn table(head: &[&str], rows: impl Iterator<Item = impl IntoIterator<Item = String>>) -> String {
    let lines = rows.map(|row| {
        let cells = Vec::from_iter(row.into_iter().map(|cell| markdown(&cell)));
        format!("| {} |\n", cells.join(" | "))
    });
    report::markdown::table(head, lines.collect(), usize::MAX)
}
