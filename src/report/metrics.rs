//! Gauges in Prometheus' text format. No label holds the name of an object, so their number is bounded.

use std::collections::BTreeMap;

use super::View;
use crate::engine::Plan;
use crate::engine::plan::Protection;
use crate::forecast::{Answer, Forecast};
use crate::text::words::put;

const LAST_SUCCESS: &str = "pdbops_last_success_timestamp_seconds";

type Labels<'a> = Vec<(&'static str, &'a str)>;

/// How a run ended. Times are in seconds since 1970.
pub struct Ending {
    pub at: i64,
    pub seconds: f64,
    /// A run that finds problems is a success.
    pub is_success: bool,
}

#[derive(Default)]
pub struct Metrics {
    /// The value of a label `name` on every series, which keeps several jobs' files apart.
    name: Option<String>,
    text: String,
}

impl Metrics {
    pub fn named(name: Option<String>) -> Self {
        Self {
            name,
            text: String::new(),
        }
    }

    pub fn add_plans(&mut self, view: &View) {
        // Zeros for an environment of which nothing was read would say that all is well.
        let is_known = |plan: &&Plan| plan.is_complete() || plan.sources.read > 0;
        let plans: Vec<&Plan> = view.plans.iter().filter(is_known).collect();
        let each = |value: &dyn Fn(&Plan) -> usize| {
            Vec::from_iter(plans.iter().map(|it| (of(&it.name), value(it) as f64)))
        };

        self.add(
            "pdbops_findings",
            "Findings, by rule and severity.",
            plans.iter().copied().flat_map(findings),
        );
        self.add(
            "pdbops_workloads",
            "Workloads, by whether a budget protects them.",
            plans.iter().copied().flat_map(workloads),
        );
        self.add(
            "pdbops_blocking_workloads",
            "Workloads whose budgets would stall a drain.",
            each(&|plan| plan.count_of(Protection::Blocked)),
        );
        self.add(
            "pdbops_sources_not_visible",
            "Sources that could not be seen, such as remote charts.",
            each(&|it| it.sources.not_visible),
        );
        self.add(
            "pdbops_pending_changes",
            "Files that differ from the plan, and that this run did not bring up to date.",
            each(&|it| view.pending_changes(it)),
        );
        self.add_completeness(
            view.plans
                .iter()
                .map(|it| (it.name.as_str(), it.is_complete())),
        );
    }

    pub fn add_forecasts(&mut self, answers: &[Answer]) {
        let forecasts = answers.iter().filter_map(|it| it.as_ref().ok());
        let each = |value: fn(&Forecast) -> usize| {
            forecasts
                .clone()
                .map(move |it| (of(&it.name), value(it) as f64))
        };

        self.add(
            "pdbops_forecast_stalls",
            "1 if the upgrade stalls or may stall, and 0 if it completes.",
            each(|it| it.first_stall().is_some().into()),
        );
        self.add(
            "pdbops_forecast_stalled_nodes",
            "Nodes whose drain stalls.",
            each(|it| it.nodes.iter().filter(|it| it.stalls).count()),
        );
        self.add(
            "pdbops_forecast_duration_seconds",
            "How long the upgrade is likely to take.",
            each(|it| it.duration.likely as usize),
        );
        self.add(
            "pdbops_forecast_doubts",
            "Doubts that could change the verdict.",
            each(Forecast::doubts),
        );
        self.add_completeness(answers.iter().map(|answer| match answer {
            Ok(forecast) => (forecast.name.as_str(), true),
            Err(incomplete) => (incomplete.name.as_str(), false),
        }));
    }

    fn add_completeness<'a>(&mut self, environments: impl Iterator<Item = (&'a str, bool)>) {
        let series = environments.map(|(name, is_complete)| (of(name), f64::from(is_complete)));
        self.add(
            "pdbops_input_complete",
            "1 if all of the environment could be read.",
            series,
        );
    }

    /// All the gauges. After a failure, `last_success` is carried over; `None` leaves that gauge out.
    pub fn text(&self, ending: &Ending, last_success: Option<f64>) -> String {
        let mut own = Self::named(self.name.clone());
        let mut add = |name, help, value: f64| own.add(name, help, [(Labels::new(), value)]);
        add(
            "pdbops_last_run_timestamp_seconds",
            "When the last run ended.",
            ending.at as f64,
        );
        add(
            "pdbops_last_run_success",
            "0 if the last run exited 2, and otherwise 1.",
            ending.is_success.into(),
        );
        add(
            "pdbops_last_run_duration_seconds",
            "How long the last run took.",
            (ending.seconds * 1000.0).round() / 1000.0,
        );
        if let Some(time) = ending
            .is_success
            .then_some(ending.at as f64)
            .or(last_success)
        {
            add(
                LAST_SUCCESS,
                "When the last run ended that did not exit 2.",
                time,
            );
        }
        own.text + &self.text
    }

    fn add<'a>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels<'a>, f64)>,
    ) {
        put!(self.text, "# HELP {name} {help}\n# TYPE {name} gauge");
        for (labels, value) in series {
            let labels = labels
                .into_iter()
                .chain(self.name.as_deref().map(|it| ("name", it)));
            let pairs: Vec<String> = labels
                .map(|(key, value)| format!("{key}=\"{}\"", escape(value)))
                .collect();
            match pairs.join(",").as_str() {
                "" => put!(self.text, "{name} {value}"),
                pairs => put!(self.text, "{name}{{{pairs}}} {value}"),
            }
        }
    }
}

/// The time of the last success in an earlier run's text.
pub fn last_success_in(text: &str) -> Option<f64> {
    let line = text.lines().find(|line| line.starts_with(LAST_SUCCESS))?;
    line.rsplit(' ').next()?.parse().ok()
}

fn of(environment: &str) -> Labels<'_> {
    vec![("environment", environment)]
}

/// Each rule has a series at its severity here, even if it found nothing.
fn findings(plan: &Plan) -> impl Iterator<Item = (Labels<'_>, f64)> {
    let mut counts: BTreeMap<_, f64> = plan.severities.iter().map(|it| (*it, 0.0)).collect();
    for finding in &plan.findings {
        *counts.entry((finding.rule, finding.severity)).or_default() += 1.0;
    }
    counts.into_iter().map(|((rule, severity), count)| {
        (
            [
                of(&plan.name),
                vec![("rule", rule.as_str()), ("severity", severity.as_str())],
            ]
            .concat(),
            count,
        )
    })
}

fn workloads(plan: &Plan) -> [(Labels<'_>, f64); 5] {
    Protection::ALL.map(|it| {
        (
            [of(&plan.name), vec![("protection", it.as_str())]].concat(),
            plan.count_of(it) as f64,
        )
    })
}

fn escape(label_value: &str) -> String {
    label_value
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
}
