//! The process's own surroundings, shared by sources and sinks: logs, children, signals and scratch space.

pub mod failure;
pub mod interrupt;
pub mod log;
pub mod process;
pub mod scratch;
