//! One file for each command. Each turns its flags into a request, calls `run`, and prints.

pub mod check;
pub mod explain;
pub mod forecast;
pub mod init;
pub mod inject;
pub mod manual;
pub mod plan;
pub mod push;
pub mod render;
mod review;
pub mod write;
