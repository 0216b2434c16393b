//! What a report is about, and what to run after it. Both come from the command line, and not from the plans.

use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};
use crate::text::words;

#[derive(Clone, Default)]
pub struct Scope {
    /// Each thing that was read, with its name: `("Cluster", "prod")`.
    pub read: Vec<(&'static str, String)>,
    /// The parts of that to which the report is limited: "owner checkout".
    pub limits: Vec<String>,
}

#[derive(Clone)]
pub struct NextStep {
    /// It follows "Next,".
    pub purpose: &'static str,
    /// A line for a shell.
    pub command: String,
}

impl Scope {
    /// With no values, there is no such limit.
    pub fn limit_to(&mut self, what: &str, values: impl IntoIterator<Item = impl ToString>) {
        let values = words::list(values);
        if !values.is_empty() {
            self.limits.push(format!("{what} {values}"));
        }
    }
}

impl NextStep {
    /// The last line of a report in a terminal.
    pub fn line(&self, paint: Paint) -> String {
        let command = paint.with(Ink::Strong, &printable(&self.command));
        format!("Next, {}: {command}\n", self.purpose)
    }
}
