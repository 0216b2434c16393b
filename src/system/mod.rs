//! What the process needs from the operating system: logs, child processes, signals and temporary
//! files.

pub mod clock;
pub mod env;
pub mod failure;
pub mod http;
pub mod interrupt;
pub mod log;
pub mod process;
pub mod progress;
pub mod proxy;
pub mod sandbox;
pub mod scratch;
pub mod secrets;
pub mod threads;
