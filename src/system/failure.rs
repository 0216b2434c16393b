//! A run that cannot go on: the cause, and the next step.

#[derive(Debug)]
pub struct Failure {
    cause: String,
    pub help: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Failure {}

pub fn failure(cause: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    Failure { cause: cause.into(), help: help.into() }.into()
}
