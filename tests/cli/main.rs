//! pdbops from outside, with nothing but git beside it.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[path = "../support/mod.rs"]
mod support;

mod blind_runs;
mod budgets;
mod certainty;
mod certainty_at_random;
mod checks;
mod cluster;
mod damage;
mod deployed;
mod deployers;
mod docs;
mod edits;
mod environments;
mod fleet;
mod forecast;
mod forges;
mod git_setups;
mod holds;
mod home;
mod inject;
mod inputs;
mod interruptions;
mod layouts;
mod next_step;
mod operators;
mod pruning;
mod push;
mod releases;
mod remedies;
mod reports;
mod sequences;
mod sight;
mod split;
mod structure;
mod trace;
mod trace_origins;
mod unattended;
mod unknown_sizes;
mod write;
