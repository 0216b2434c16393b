//! The versioned JSON of a forecast. Fields may be added; none is ever removed or changed.

mod solution;
mod upgrade;

use serde::Serialize;

use crate::forecast::{self, Answer, Forecast, NodeForecast, Verdict};
use crate::model::live::Seconds;
use crate::model::{Place, Str, Subject};
use crate::report::{pretty_json, remedy};
use solution::Solution;
use upgrade::{Pool, Runs, Timing};

pub fn render(answers: &[Answer]) -> String {
    if let [Ok(only)] = answers {
        return pretty_json(&Document {
            version: 1,
            body: Upgrade::of(only),
        });
    }
    let verdict = match answers.iter().flatten().map(Forecast::verdict).max() {
        Some(worst) if worst != Verdict::Completes => worst.as_str(),
        _ if answers.iter().any(Result::is_err) => UNKNOWN,
        _ => Verdict::Completes.as_str(),
    };
    let environments = answers.iter().map(Environment::of).collect();
    pretty_json(&Document {
        version: 1,
        body: Fleet {
            verdict,
            environments,
        },
    })
}

/// The verdict on a cluster that could not be read.
const UNKNOWN: &str = "unknown";

#[derive(Serialize)]
struct Document<T> {
    version: u32,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
struct Fleet<'a> {
    verdict: &'static str,
    environments: Vec<Environment<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Environment<'a> {
    Read(Box<Upgrade<'a>>),
    Unread {
        verdict: &'static str,
        environment: &'a str,
        errors: Vec<&'a str>,
    },
}

impl<'a> Environment<'a> {
    fn of(answer: &'a Answer) -> Self {
        match answer {
            Ok(forecast) => Self::Read(Box::new(Upgrade::of(forecast))),
            Err(incomplete) => Self::Unread {
                verdict: UNKNOWN,
                environment: &incomplete.name,
                errors: incomplete
                    .gaps
                    .iter()
                    .map(|it| it.message.as_str())
                    .collect(),
            },
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Upgrade<'a> {
    verdict: &'static str,
    environment: &'a str,
    selector: String,
    provider: &'static str,
    surge: u32,
    pools: Vec<Pool<'a>>,
    runs: Runs,
    duration: forecast::Duration,
    timing: Timing<'a>,
    added_nodes: u32,
    solution: Option<Solution<'a>>,
    after_plan: Option<Vec<Change<'a>>>,
    nodes: Vec<Node<'a>>,
    risks: Vec<Risk<'a>>,
}

impl<'a> Upgrade<'a> {
    fn of(forecast: &'a Forecast) -> Self {
        let changes = || super::changes(forecast).map(Change::of).collect();
        let first = &forecast.pools[0];
        let is_mixed = forecast
            .pools
            .iter()
            .any(|it| it.provider.name != first.provider.name);
        Self {
            verdict: forecast.verdict().as_str(),
            environment: &forecast.name,
            selector: forecast.options.nodes.to_string(),
            provider: if is_mixed {
                "mixed"
            } else {
                first.provider.name
            },
            surge: first.settings.surge,
            pools: forecast.pools.iter().map(Pool::of).collect(),
            runs: Runs::of(forecast),
            duration: forecast.duration,
            timing: Timing::of(forecast),
            added_nodes: forecast.added_nodes,
            solution: forecast
                .solution
                .as_ref()
                .map(|it| Solution::of(it, forecast.pools.len())),
            after_plan: forecast.changes.is_some().then(changes),
            nodes: forecast
                .nodes
                .iter()
                .map(|node| Node::of(node, forecast))
                .collect(),
            risks: forecast.risks.iter().map(Risk::of).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Node<'a> {
    name: &'a str,
    pool: Option<&'a str>,
    verdict: &'static str,
    assumes_forced: bool,
    start: Seconds,
    drained: Seconds,
    end: Seconds,
    evictions: usize,
    rounds: u32,
    slow: Vec<Slow<'a>>,
    blockers: Vec<Blocker<'a>>,
}

#[derive(Serialize)]
struct Slow<'a> {
    namespace: &'a Option<Str>,
    workload: String,
    rounds: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Blocker<'a> {
    cause: &'static str,
    namespace: &'a Option<Str>,
    pod: Option<&'a Str>,
    pods: &'a [Str],
    workload: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    caused_by: Option<String>,
    owner: Option<&'a str>,
    budgets: &'a [Str],
    reason: &'a str,
    remedy: String,
    remedy_details: remedy::Json<'a>,
    file: Option<&'a str>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
}

#[derive(Serialize)]
struct Risk<'a> {
    kind: &'static str,
    doubt: bool,
    namespace: &'a Option<Str>,
    object: String,
    owner: Option<&'a str>,
    node: &'a Option<Str>,
    message: &'a str,
}

#[derive(Serialize)]
struct Change<'a> {
    action: &'static str,
    kind: &'a str,
    namespace: &'a Option<Str>,
    name: &'a str,
    description: String,
    cost: Option<&'a str>,
}

fn line_of(place: Option<&Place>) -> Option<u32> {
    place.map(|place| place.line).filter(|line| *line > 0)
}

fn kind_and_name(subject: &Subject) -> String {
    format!("{}/{}", subject.kind, subject.name)
}

impl<'a> Node<'a> {
    fn of(node: &'a NodeForecast, forecast: &'a Forecast) -> Self {
        let slow = node.slow().into_iter().map(|wait| Slow {
            namespace: &wait.workload.namespace,
            workload: kind_and_name(&wait.workload),
            rounds: wait.rounds,
        });
        Self {
            name: &node.name,
            verdict: node.verdict(),
            pool: upgrade::name_of(&forecast.pools[node.pool]),
            assumes_forced: node.assumes_forced,
            start: node.start,
            drained: node.drained,
            end: node.end,
            evictions: node.evictions,
            rounds: node.rounds,
            slow: slow.collect(),
            blockers: node.blockers.iter().map(Blocker::of).collect(),
        }
    }
}

impl<'a> Blocker<'a> {
    fn of(blocker: &'a forecast::Blocker) -> Self {
        Self {
            cause: blocker.cause.as_str(),
            namespace: &blocker.workload.namespace,
            pod: blocker.pods.first(),
            pods: &blocker.pods,
            workload: kind_and_name(&blocker.workload),
            caused_by: blocker.caused_by.as_ref().map(kind_and_name),
            owner: blocker.owner.as_deref(),
            budgets: &blocker.budgets,
            reason: &blocker.reason,
            remedy: blocker.advice(),
            remedy_details: remedy::Json::of(&blocker.remedy),
            file: blocker.place.as_ref().and_then(Place::file),
            line: line_of(blocker.place.as_ref()),
            notes: &blocker.notes,
        }
    }
}

impl<'a> Risk<'a> {
    fn of(risk: &'a forecast::Risk) -> Self {
        Self {
            kind: risk.kind.as_str(),
            doubt: risk.kind.is_doubt(),
            namespace: &risk.object.namespace,
            object: kind_and_name(&risk.object),
            owner: risk.owner.as_deref(),
            node: &risk.node,
            message: &risk.message,
        }
    }
}

impl<'a> Change<'a> {
    fn of(change: super::Change<'a>) -> Self {
        Self {
            action: change.action(),
            kind: &change.object.kind,
            namespace: &change.object.namespace,
            name: &change.object.name,
            description: change.description(),
            cost: change.cost,
        }
    }
}
