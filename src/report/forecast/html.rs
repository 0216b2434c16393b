//! A forecast as a page: a map of each pool's nodes, the solution, the blockers and the risks.

use crate::forecast::{Answer, Blocker, Forecast, NodeForecast, Risk};
use crate::report::html::page::{Data, Item, List, Node, NodeMap, Page};
use crate::text::words;

pub fn render(answers: &[Answer]) -> String {
    let forecasts = || answers.iter().flatten();
    let blockers = forecasts().flat_map(|forecast| {
        let obstacles = forecast.obstacles().into_iter();
        obstacles.map(|it| blocker_item(forecast, it.blocker, &words::list(it.nodes)))
    });
    let risks =
        forecasts().flat_map(|forecast| forecast.risks.iter().map(|it| risk_item(forecast, it)));
    let mut lists = vec![
        List {
            title: "Blockers",
            items: blockers.collect(),
        },
        List {
            title: "Doubts and risks",
            items: risks.collect(),
        },
    ];
    if forecasts().any(|it| it.solution.is_some()) {
        let items = forecasts().flat_map(solution_items).collect();
        lists.insert(
            0,
            List {
                title: "Solution",
                items,
            },
        );
    }
    if forecasts().any(|it| it.changes.is_some()) {
        lists.push(List {
            title: "Changes that this assumes",
            items: forecasts().flat_map(change_items).collect(),
        });
    }

    let unread = answers.iter().filter_map(|it| it.as_ref().err());
    let page = Page {
        title: "Upgrade forecast",
        verdict: super::verdict_on_all(answers),
        remarks: unread
            .flat_map(|it| {
                it.gaps
                    .iter()
                    .map(|gap| format!("In {}, {}.", it.name, gap.message))
            })
            .collect(),
        overview: super::overview(answers),
        data: Data {
            maps: forecasts().map(map).collect(),
            lists,
        },
    };
    page.render()
}

fn map(forecast: &Forecast) -> NodeMap<'_> {
    let settings = super::settings(forecast)
        .flat_map(|(setting, assumptions)| [setting].into_iter().chain(assumptions));
    let sentences = settings.chain(super::timing(forecast));
    NodeMap {
        environment: &forecast.name,
        setting: sentences.collect::<Vec<_>>().join(" "),
        nodes: forecast.nodes.iter().map(|it| node(forecast, it)).collect(),
    }
}

fn node<'a>(forecast: &'a Forecast, node: &'a NodeForecast) -> Node<'a> {
    Node {
        name: &node.name,
        stalls: node.stalls,
        rounds: node.rounds,
        outcome: super::outcome_with_assumption(node),
        blockers: node
            .blockers
            .iter()
            .map(|it| blocker_item(forecast, it, &node.name))
            .collect(),
    }
}

fn blocker_item<'a>(forecast: &'a Forecast, blocker: &'a Blocker, nodes: &str) -> Item<'a> {
    Item {
        level: "error",
        rule: blocker.cause.as_str(),
        environment: &forecast.name,
        owner: blocker.owner.as_deref(),
        title: format!("{} blocks {nodes}", blocker.workload.title()),
        details: vec![super::reason(blocker)],
        help: &blocker.remedy.help,
        chart: Vec::new(),
    }
}

fn solution_items(forecast: &Forecast) -> impl Iterator<Item = Item<'_>> {
    forecast.solution.iter().flat_map(|solution| {
        let steps = super::solution::steps(solution, &forecast.pools)
            .into_iter()
            .map(|step| Item {
                level: "change",
                environment: &forecast.name,
                owner: step.owner,
                details: vec![step.text()],
                title: step.title,
                ..Item::default()
            });
        steps.chain([Item {
            level: if solution.completes() {
                "note"
            } else {
                "warning"
            },
            environment: &forecast.name,
            title: super::solution::outcome(solution),
            ..Item::default()
        }])
    })
}

fn risk_item<'a>(forecast: &'a Forecast, risk: &'a Risk) -> Item<'a> {
    Item {
        level: if risk.kind.is_doubt() {
            "doubt"
        } else {
            "risk"
        },
        rule: risk.kind.as_str(),
        environment: &forecast.name,
        owner: risk.owner.as_deref(),
        title: risk.message.clone(),
        ..Item::default()
    }
}

fn change_items(forecast: &Forecast) -> impl Iterator<Item = Item<'_>> {
    super::changes(forecast).map(|it| Item {
        level: it.action(),
        environment: &forecast.name,
        title: it.description(),
        ..Item::default()
    })
}
