//! `pdbops forecast` on what kubectl prints. `tests/e2e/forecast.rs` holds it to the real scheduler.

mod evictions;
mod placement;
mod providers;
mod replacements;
mod reports;
mod revisions;
mod risks;
mod solutions;
mod time;

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const ONE_AT_A_TIME: &str = "maxUnavailable: 1";
