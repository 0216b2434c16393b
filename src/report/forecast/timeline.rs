//! One run of an upgrade as bars over time: one for each node, and one for each workload that goes down.

use std::collections::{BTreeMap, BTreeSet};

use crate::forecast::providers::AfterTimeout;
use crate::forecast::{Forecast, NodeForecast, Outage, PoolForecast, Wait};
use crate::model::live::Seconds;
use crate::report::html::data::{Axis, Item, List, Stretch};
use crate::text::words::{self, duration};

/// A pod that is gone sooner than this after its drain began has not held the drain up.
const LEAST_WAIT: Seconds = 30;
const MOST_TICKS: u32 = 5;
/// The usual steps between ticks, in seconds. Beyond them, a step is some days.
const STEPS: [Seconds; 13] = [
    10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200,
];

/// In a long timeline, those that stall are shown first, then workloads that are down, and then the longest drains.
const STALLS: u64 = 2 << Seconds::BITS;
const IS_DOWN: u64 = 1 << Seconds::BITS;

pub fn of(forecast: &Forecast, title: String) -> List<'_> {
    let mut by_workload = BTreeMap::<_, Vec<&Outage>>::new();
    for outage in &forecast.outages {
        by_workload
            .entry(&outage.workload)
            .or_default()
            .push(outage);
    }
    let mut down = Vec::from_iter(by_workload.into_values());
    down.sort_by_key(|outages| outages[0].from);

    let nodes = forecast.nodes.iter().map(|node| node_row(forecast, node));
    let mut items = Vec::from_iter(nodes.chain(down.iter().map(|it| outage_row(forecast, it))));
    let axis = axis(forecast, &items);
    for item in &mut items {
        // Only a limit can lie beyond the end.
        item.bar.retain(|stretch| stretch.from <= axis.seconds);
    }

    let settings = super::settings(forecast)
        .map(|(setting, assumed)| format!("{setting} {}", assumed.join(" ")));
    let timing = Some(super::timing(forecast).join(" ")).filter(|it| !it.is_empty());
    List {
        title,
        remarks: settings.chain(timing).collect(),
        axis: Some(axis),
        items,
    }
}

fn node_row<'a>(forecast: &'a Forecast, node: &'a NodeForecast) -> Item<'a> {
    let pool = &forecast.pools[node.pool];
    let mut waits = Vec::from_iter(node.waits.iter().filter(|wait| holds_up(node, wait)));
    waits.sort_by_key(|wait| wait.until);

    let mut bar = if node.stalls {
        vec![stall(node, pool)]
    } else {
        drain(node, &waits)
    };
    if bar.iter().all(|stretch| stretch.until.is_some()) {
        let what = if pool.settings.in_place {
            "Restarts"
        } else {
            "Is replaced"
        };
        bar.push(stretch("renews", node.drained, node.end, what));
    }
    if let Some(limit) = pool.settings.drain_timeout {
        let time = node.start.saturating_add(limit);
        bar.push(Stretch {
            title: format!("The limit, after {}", duration(limit)),
            ..stretch("limit", time, time, "")
        });
    }

    let blockers = node.blockers.iter();
    let owners = blockers
        .clone()
        .map(|it| &it.owner)
        .chain(waits.iter().map(|it| &it.owner));
    let is_assumed = node.assumes_forced && pool.after_timeout() != AfterTimeout::Forces;
    Item {
        level: node.verdict(),
        title: node.name.to_string(),
        environment: &forecast.name,
        rules: blockers.map(|it| it.cause.as_str()).collect(),
        owners: Vec::from_iter(BTreeSet::from_iter(owners.filter_map(Option::as_deref))),
        nodes: vec![&node.name],
        group: match is_assumed {
            true => format!("If {}", super::assumption(forecast)),
            false => String::new(),
        },
        details: vec![caption(node, &waits)],
        bar,
        rank: Some(u64::from(node.stalls) * STALLS + u64::from(node.drained - node.start)),
        ..Item::default()
    }
}

fn holds_up(node: &NodeForecast, wait: &Wait) -> bool {
    !node.stalls && (wait.rounds > 1 || wait.until.saturating_sub(node.start) >= LEAST_WAIT)
}

/// First the pods that go at once, and then a stretch for each of the `waits`, which are in the order in which they end.
fn drain(node: &NodeForecast, waits: &[&Wait]) -> Vec<Stretch> {
    let quick = node.waits.iter().filter(|wait| !holds_up(node, wait));
    let mut time = match waits {
        [] => node.drained,
        _ => quick
            .map(|wait| wait.until)
            .fold(node.start, Seconds::max)
            .min(node.drained),
    };
    let has_quick = waits.is_empty() || time > node.start;
    let mut bar = Vec::from_iter(has_quick.then(|| stretch("drains", node.start, time, "Evicts")));
    for wait in waits {
        let until = wait.until.clamp(time, node.drained);
        bar.push(Stretch {
            title: format!("Waits {}", for_workload(node, wait)),
            ..stretch("waits", time, until, "")
        });
        time = until;
    }
    bar
}

fn stall(node: &NodeForecast, pool: &PoolForecast) -> Stretch {
    let ends = pool.after_timeout() != AfterTimeout::Waits && !node.is_never_begun;
    Stretch {
        kind: "stalls",
        from: node.start,
        until: ends.then_some(node.drained),
        title: words::sentence(&super::outcome(node)),
    }
}

fn stretch(kind: &'static str, from: Seconds, until: Seconds, what: &str) -> Stretch {
    Stretch {
        kind,
        from,
        until: Some(until),
        title: format!("{what}: {}", duration(until.saturating_sub(from))),
    }
}

/// "3 min for shop/web (4 rounds)".
fn for_workload(node: &NodeForecast, wait: &Wait) -> String {
    let length = duration(wait.until.min(node.drained).saturating_sub(node.start));
    match wait.rounds {
        0 | 1 => format!("{length} for {}", wait.workload),
        rounds => format!("{length} for {} ({rounds} rounds)", wait.workload),
    }
}

fn caption(node: &NodeForecast, waits: &[&Wait]) -> String {
    let longest_first = waits.iter().rev().map(|wait| for_workload(node, wait));
    let what = match node.evictions {
        _ if node.stalls => super::outcome(node),
        0 => super::outcome(node),
        _ if waits.is_empty() => format!("drains in {}", duration(node.drained - node.start)),
        _ => format!("waits {}", words::list(longest_first)),
    };
    words::sentence(&what)
}

/// `outages` are those of one workload.
fn outage_row<'a>(forecast: &'a Forecast, outages: &[&'a Outage]) -> Item<'a> {
    let length = |outage: &Outage| match outage.until {
        Some(until) => format!("for {}", duration(until - outage.from)),
        None => "for good".to_owned(),
    };
    let clauses = outages.iter().map(|outage| match &outage.node {
        Some(node) => format!("{} when {node} is drained", length(outage)),
        None => length(outage),
    });
    let bar = outages.iter().map(|outage| Stretch {
        kind: "down",
        from: outage.from,
        until: outage.until,
        title: format!("Down {}", length(outage)),
    });
    Item {
        level: "down",
        title: outages[0].workload.title(),
        environment: &forecast.name,
        owners: Vec::from_iter(outages[0].owner.as_deref()),
        nodes: outages.iter().filter_map(|it| it.node.as_deref()).collect(),
        group: "Workloads with no Ready pod".to_owned(),
        details: vec![format!("Down {}.", words::list(clauses))],
        bar: bar.collect(),
        rank: Some(IS_DOWN),
        ..Item::default()
    }
}

fn axis(forecast: &Forecast, rows: &[Item]) -> Axis {
    let stretches = || rows.iter().flat_map(|row| &row.bar);
    let events = stretches().filter(|it| it.kind != "limit");
    let last = events
        .map(|it| it.until.unwrap_or(it.from))
        .fold(STEPS[0], Seconds::max);
    // What never ends needs some room to show that.
    let has_endless = stretches().any(|it| it.until.is_none());
    let seconds = last.saturating_add(last / if has_endless { 5 } else { 50 });

    let least_step = seconds.div_ceil(MOST_TICKS);
    let usual = STEPS.into_iter().find(|step| *step >= least_step);
    let step = usual.unwrap_or(least_step.next_multiple_of(86_400));
    let ticks = (0..seconds - seconds / 10).step_by(step as usize);

    let mut legend = Vec::from_iter(
        [
            ("drains", "evicts"),
            ("waits", "waits for a workload"),
            ("stalls", "stalls"),
            ("renews", "is replaced or restarted"),
            ("down", "no Ready pod"),
        ]
        .into_iter()
        .filter(|(kind, _)| stretches().any(|it| it.kind == *kind))
        .map(|(kind, meaning)| (kind, meaning.to_owned())),
    );
    let limits = BTreeSet::from_iter(forecast.pools.iter().filter_map(|pool| {
        let limit = duration(pool.settings.drain_timeout?);
        Some(format!(
            "{}'s limit of {limit} for a drain",
            pool.provider.title
        ))
    }));
    let is_drawn = stretches().any(|it| it.kind == "limit" && it.from <= seconds);
    let remark = if is_drawn {
        ""
    } else {
        ", which lies beyond the chart"
    };
    legend.extend(limits.into_iter().map(|limit| ("limit", limit + remark)));
    Axis {
        seconds,
        ticks: ticks.map(|time| (time, duration(time))).collect(),
        legend,
    }
}
