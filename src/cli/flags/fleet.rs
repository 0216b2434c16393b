//! The flags for running across a fleet: several clusters, owners and metrics.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use crate::report::Grouping;
use crate::run::Contexts;
use crate::run::metrics::MetricsRequest;
use crate::sink::metrics::Pushgateway;

pub fn contexts(mut given: Vec<String>, wants_all: bool) -> Contexts {
    given.sort();
    given.dedup();
    match given.len() {
        _ if wants_all => Contexts::All,
        0 | 1 => Contexts::One(given.pop()),
        _ => Contexts::Several(given),
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct OwnerArgs {
    /// Report only what belongs to this owner; may be repeated
    #[arg(long = "owner", value_name = "NAME")]
    pub owners: Vec<String>,
    /// Put the findings under a heading for each of these
    #[arg(long, value_name = "WHAT")]
    pub group_by: Option<Grouping>,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Metrics")]
pub struct MetricsArgs {
    /// Write the run's metrics to this file, for node_exporter's textfile collector
    #[arg(long, value_name = "FILE")]
    pub metrics_file: Option<PathBuf>,
    /// Send the run's metrics to this Pushgateway
    #[arg(
        long,
        value_name = "URL",
        env = "PDBOPS_METRICS_PUSH",
        hide_env_values = true
    )]
    pub metrics_push: Option<String>,
    /// Add the label `name` to every series, to keep several jobs' metrics apart
    #[arg(long, value_name = "NAME")]
    pub metrics_name: Option<String>,
}

impl MetricsArgs {
    /// `names` are those that the flags give for what is read.
    pub fn to_request<'a>(
        &self,
        command: &'static str,
        names: impl Iterator<Item = &'a String>,
        timeout: Duration,
    ) -> Result<MetricsRequest> {
        let names: Vec<&str> = names.map(String::as_str).collect();
        Ok(MetricsRequest {
            file: self.metrics_file.clone(),
            gateway: self
                .metrics_push
                .as_deref()
                .map(Pushgateway::at)
                .transpose()?,
            name: self.metrics_name.clone().filter(|it| !it.is_empty()),
            command,
            timeout,
            instance: if names.is_empty() {
                "default".to_owned()
            } else {
                names.join(",")
            },
        })
    }
}
