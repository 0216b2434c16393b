//! Why a request to the API server failed, in words that give away no credentials.

use std::error::Error;
use std::iter;

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    /// The server answered with this HTTP status and message.
    #[error("HTTP {code}: {message}")]
    Status { code: u16, message: String },
    /// The connection failed, or the time ran out.
    #[error("{0}")]
    NoAnswer(String),
    /// Only the position is told, because the text around it may be anything.
    #[error("the answer is not what an API server sends (at byte {position})")]
    Malformed { position: usize },
    #[error("the server repeats a page")]
    RepeatedPage,
}

impl RequestError {
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Status { code: 403, .. })
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Status { code: 404, .. })
    }

    /// Whether the token for the next page of a list is too old.
    pub fn is_expired(&self) -> bool {
        matches!(self, Self::Status { code: 410, .. })
    }

    /// Whether the same request may well succeed a moment later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Status { code, .. } => *code == 429 || *code >= 500,
            Self::NoAnswer(_) => true,
            Self::Malformed { .. } | Self::RepeatedPage => false,
        }
    }
}

impl From<serde_json::Error> for RequestError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed {
            position: error.column(),
        }
    }
}

/// An error and its causes on one line, without those that an earlier one already includes.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let mut causes: Vec<String> = Vec::new();
    for cause in iter::successors(Some(error), |&error| error.source()) {
        let text = cause.to_string();
        for part in iter::once(safe_start(&text)).chain(plugin_stderr(&text)) {
            if !causes.iter().any(|earlier| earlier.contains(part)) {
                causes.push(part.to_owned());
            }
        }
    }
    causes.join(": ")
}

/// The first line of a message, up to any output of a credentials plugin. Further lines may quote a
/// kubeconfig, and the plugin's standard output may hold a token.
fn safe_start(message: &str) -> &str {
    let line = message.lines().next().unwrap_or_default();
    let before_output = line.split("Output {").next().unwrap_or_default();
    before_output.trim_end_matches([':', ' '])
}

/// The standard error of a credentials plugin, which is meant for the user.
fn plugin_stderr(message: &str) -> Option<&str> {
    let (_, quoted) = message.rsplit_once("stderr: \"")?;
    let stderr = quoted.trim_end_matches([' ', '}', '"']);
    Some(stderr.trim_end_matches("\\n"))
}
