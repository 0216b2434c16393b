//! What a forecast's JSON says of how the pools are upgraded, how sure that is, and how long it takes.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::kind_and_name;
use crate::forecast::{Estimate, Forecast, PoolForecast};
use crate::model::Str;
use crate::model::live::Seconds;
use crate::report::forecast::setting;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool<'a> {
    name: Option<&'a str>,
    provider: &'static str,
    nodes: usize,
    settings: BTreeMap<&'static str, Value>,
    /// Where each of those comes from.
    sources: BTreeMap<&'static str, &'static str>,
    after_timeout: &'static str,
    /// What a node takes to join, or to restart.
    node_time: Time,
}

#[derive(Serialize)]
pub struct Runs {
    total: usize,
    stalled: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing<'a> {
    measured_starts: usize,
    assumed_starts: usize,
    slowest: Vec<Delay<'a>>,
}

#[derive(Serialize)]
struct Delay<'a> {
    namespace: &'a Option<Str>,
    workload: String,
    seconds: Seconds,
    start: Time,
    stop: Time,
}

#[derive(Serialize)]
struct Time {
    seconds: Seconds,
    basis: &'static str,
}

pub fn name_of(pool: &PoolForecast) -> Option<&str> {
    Some(pool.name.as_str()).filter(|it| !it.is_empty())
}

impl<'a> Pool<'a> {
    pub fn of(pool: &'a PoolForecast) -> Self {
        Self {
            name: name_of(pool),
            provider: pool.provider.name,
            nodes: pool.nodes,
            settings: pool
                .bases
                .iter()
                .map(|(it, _)| (it.flag(), it.to_json()))
                .collect(),
            sources: pool
                .bases
                .iter()
                .map(|(it, basis)| (it.flag(), basis.as_str()))
                .collect(),
            after_timeout: pool.after_timeout().as_str(),
            node_time: Time::of(pool.renewal),
        }
    }
}

impl Runs {
    pub fn of(forecast: &Forecast) -> Self {
        Self {
            total: forecast.runs,
            stalled: forecast.stalled_runs,
        }
    }
}

impl<'a> Timing<'a> {
    pub fn of(forecast: &'a Forecast) -> Self {
        let timing = &forecast.timing;
        let slowest = timing.slowest.iter().map(|delay| Delay {
            namespace: &delay.workload.namespace,
            workload: kind_and_name(&delay.workload),
            seconds: delay.seconds,
            start: Time::of(delay.start),
            stop: Time::of(delay.stop),
        });
        Self {
            measured_starts: timing.measured_starts,
            assumed_starts: timing.assumed_starts,
            slowest: slowest.collect(),
        }
    }
}

impl Time {
    fn of(estimate: Estimate) -> Self {
        Self {
            seconds: estimate.likely,
            basis: setting::basis(estimate),
        }
    }
}
