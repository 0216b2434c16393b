//! A forecast as a page: the solution, the timeline, the blockers and the risks.

use std::collections::HashMap;

use super::timeline;
use crate::forecast::{Answer, Forecast, Obstacle, Risk, Verdict};
use crate::model::{Budget, Subject};
use crate::report::html::data::{Item, List};
use crate::report::html::page::{Page, Tone, headline};
use crate::report::{NextStep, Scope};
use crate::text::words;

pub fn render(answers: &[Answer], scope: &Scope, next: &NextStep) -> String {
    let forecasts = Vec::from_iter(super::worst_first(answers).into_iter().flatten());
    let title = |what: &str, forecast: &Forecast| match answers.len() {
        1 => what.to_owned(),
        _ => format!("{what} for {}", forecast.name),
    };
    let all = || forecasts.iter().copied();
    let mut lists = Vec::from_iter(all().filter_map(|it| solution(it, title("Solution", it))));
    lists.extend(all().map(|it| timeline::of(it, title("Timeline", it))));

    let blockers = all().flat_map(|forecast| {
        let obstacles = forecast.obstacles().into_iter();
        obstacles.map(|it| blocker_item(forecast, it))
    });
    let risks = all().flat_map(|forecast| forecast.risks.iter().map(|it| risk_item(forecast, it)));
    let others = [
        List::of("Blockers", blockers),
        List::of("Doubts and risks", risks),
        List::of("Changes that this assumes", all().flat_map(change_items)),
    ];
    lists.extend(others.into_iter().filter(|list| !list.items.is_empty()));

    let unread = answers.iter().filter_map(|it| it.as_ref().err());
    let gaps = unread.flat_map(|it| {
        it.gaps
            .iter()
            .map(|gap| format!("{}: {}", it.name, gap.message))
    });
    let assumed: usize = all().map(|it| super::changes(it).count()).sum();
    let future = format!(
        "This is the future: it takes {} as made.",
        words::count(assumed, "change")
    );
    let (verdict, rest) = headline(&super::verdict_on_all(answers));
    let page = Page {
        title: "Upgrade forecast",
        scope,
        verdict,
        tone: match all().map(Forecast::verdict).max() {
            Some(Verdict::Completes) if forecasts.len() == answers.len() => Tone::Good,
            Some(Verdict::Completes | Verdict::MayStall) => Tone::Unsure,
            Some(Verdict::Stalls) | None => Tone::Bad,
        },
        gaps: gaps.collect(),
        remarks: rest
            .into_iter()
            .chain((assumed > 0).then_some(future))
            .collect(),
        overview: (answers.len() > 1).then(|| super::overview(answers)),
        next: Some(next),
        lists,
    };
    page.render()
}

fn solution(forecast: &Forecast, title: String) -> Option<List<'_>> {
    let (solution, freed) = (forecast.solution.as_ref()?, nodes_by_object(forecast));
    let steps = super::solution::steps(solution, &forecast.pools).into_iter();
    let items = steps.map(|step| Item {
        level: "change",
        environment: &forecast.name,
        owners: Vec::from_iter(step.owner),
        nodes: step
            .object
            .and_then(|it| freed.get(it).cloned())
            .unwrap_or_default(),
        group: match (step.object, step.owner) {
            (None, _) => "The upgrade's settings".to_owned(),
            (Some(_), Some(owner)) => format!("Owner {owner}"),
            (Some(_), None) => "No owner".to_owned(),
        },
        details: vec![step.text()],
        title: step.title,
        ..Item::default()
    });
    Some(List {
        remarks: vec![super::solution::outcome(solution)],
        ..List::of(title, items)
    })
}

/// The nodes that each workload and each budget stalls, so that a search for a node finds its fix too.
fn nodes_by_object(forecast: &Forecast) -> HashMap<Subject, Vec<&str>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for Obstacle { blocker, nodes } in forecast.obstacles() {
        let namespace = blocker.workload.namespace.as_deref();
        let budgets = blocker
            .budgets
            .iter()
            .map(|name| Subject::new(Budget::KIND, namespace, name));
        for object in budgets
            .chain([blocker.workload.clone()])
            .chain(blocker.caused_by.clone())
        {
            all.entry(object).or_default().extend(&nodes);
        }
    }
    all
}

fn blocker_item<'a>(forecast: &'a Forecast, obstacle: Obstacle<'a>) -> Item<'a> {
    let Obstacle { blocker, nodes } = obstacle;
    Item {
        level: "error",
        title: format!(
            "{} blocks {}",
            blocker.workload.title(),
            words::list(&nodes)
        ),
        environment: &forecast.name,
        rules: vec![blocker.cause.as_str()],
        owners: Vec::from_iter(blocker.owner.as_deref()),
        nodes,
        details: vec![super::reason(blocker)],
        help: &blocker.remedy.help,
        ..Item::default()
    }
}

fn risk_item<'a>(forecast: &'a Forecast, risk: &'a Risk) -> Item<'a> {
    Item {
        level: if risk.kind.is_doubt() {
            "doubt"
        } else {
            "risk"
        },
        title: risk.message.clone(),
        environment: &forecast.name,
        rules: vec![risk.kind.as_str()],
        owners: Vec::from_iter(risk.owner.as_deref()),
        nodes: Vec::from_iter(risk.node.as_deref()),
        ..Item::default()
    }
}

fn change_items(forecast: &Forecast) -> impl Iterator<Item = Item<'_>> {
    super::changes(forecast).map(|it| Item {
        level: it.action(),
        title: it.description(),
        environment: &forecast.name,
        ..Item::default()
    })
}
