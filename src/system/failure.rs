//! The error for a run that cannot go on, with its cause and the next step.

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    cause: String,
    /// What the user can do about it, which is shown on a line of its own.
    pub help: String,
}

/// A [`Failure`], which `downcast_ref` still finds after callers have added their context.
pub fn failure(cause: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Failure {
        cause: cause.into(),
        help: help.into(),
    })
}
