//! The pure core: [`plan`] turns what was read of one environment into a [`Plan`].
//!
//! Each of its modules imports only those before it. The first two steps make the input, which the
//! caller builds; `plan` runs the rest in this order:
//!
//! 1. `inventory` holds each object once, with every workload's sizes worked out.
//! 2. `environment` and `options` are the rest of the input: the output directory, and the flags.
//! 3. `coverage` tells which budget selects which pods, and how many evictions it allows.
//! 4. `policy` decides each workload's budget, or the reason for none.
//! 5. `sources` counts what was not read, and `rules` find what is wrong with a set of budgets.
//! 6. `plan` turns the decisions into changes to files, and gathers the result.
//!
//! With `--trace`, the caller first has `trace` join a cluster's environment to a repo's.

pub mod change;
pub mod coverage;
pub mod environment;
pub mod inventory;
mod options;
pub mod plan;
mod policy;
pub mod rules;
mod sources;
pub mod trace;

#[cfg(test)]
mod properties;

use crate::config::Config;
pub use environment::Environment;
pub use options::{ChartSwitch, Fixes, FoundWay, Goal, Means, Namespaces, Options, Outcome};
pub use plan::Plan;
pub use policy::{doubt_lost_autoscalers, remember_drift};

/// Decides, checks and plans one environment.
pub fn plan(environment: &Environment, config: &Config, options: &Options) -> Plan {
    Plan::new(policy::Analysis::new(environment, config, options))
}
