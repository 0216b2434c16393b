//! pdbops from outside, with nothing but git beside it.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod budgets;
mod checks;
mod cluster;
mod docs;
mod edits;
mod environments;
mod forges;
mod inject;
mod inputs;
mod push;
mod reports;
mod write;
