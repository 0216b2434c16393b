//! Interprets a forge's HTTP response: its body, paging, rate limits and errors.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, Response};
use serde_json::Value;
use ureq::Body;

use crate::system::failure::failure;
use crate::text::words;

const MAX_BODY_BYTES: u64 = 64 * 1024 * 1024;

/// How many characters of the forge's own explanation an error quotes.
const MAX_QUOTED_CHARS: usize = 400;

/// How long to wait after a rate limit that does not say how long.
const DEFAULT_RATE_LIMIT_SECONDS: u64 = 60;

pub struct Reply {
    pub status: u16,
    /// Null if the body is not JSON.
    pub body: Value,
    pub has_next_page: bool,
    /// How long to wait, if a rate limit is why the request was refused.
    pub rate_limit_wait: Option<Duration>,
}

impl Reply {
    pub fn read(response: Response<Body>) -> Result<Self, ureq::Error> {
        let (head, mut body) = response.into_parts();
        let status = head.status.as_u16();
        let bytes = body.with_config().limit(MAX_BODY_BYTES).read_to_vec()?;

        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Self {
            status,
            has_next_page: has_next_page(&head.headers),
            rate_limit_wait: rate_limit_seconds(status, &head.headers, &body)
                .map(Duration::from_secs),
            body,
        })
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The error for a reply that is not a success. `request` is its method and URL.
    pub fn to_error(&self, request: &str) -> anyhow::Error {
        let cause = format!("{request} gave HTTP {}{}", self.status, self.explanation());

        if let Some(wait) = self.rate_limit_wait {
            let seconds = wait.as_secs();
            let help = format!("the rate limit is used up; run again in {seconds} s");
            return failure(cause, help);
        }
        let help = match self.status {
            401 => "check that the token has not expired",
            403 => "give the token the right to write pull requests and their comments",
            300..=399 | 404 => {
                "check `--repo` and `--forge-url`, and that the token can see the repository"
            }
            _ => "run again; if it persists, check the forge",
        };
        failure(cause, help)
    }

    /// What the body says went wrong, with ": " before each part.
    fn explanation(&self) -> String {
        let mut explanation = String::new();
        for key in ["message", "error", "errors"] {
            match &self.body[key] {
                Value::Null => {}
                Value::String(text) => explanation += &format!(": {text}"),
                other => explanation += &format!(": {other}"),
            }
        }
        words::truncate(&explanation, MAX_QUOTED_CHARS).to_owned()
    }
}

/// GitHub and Gitea announce the next page in `Link`, and GitLab in `X-Next-Page`.
fn has_next_page(headers: &HeaderMap) -> bool {
    text_header(headers, "link").is_some_and(|link| link.contains("rel=\"next\""))
        || number_header(headers, "x-next-page").is_some()
}

fn rate_limit_seconds(status: u16, headers: &HeaderMap, body: &Value) -> Option<u64> {
    // GitHub's headers start with `X-RateLimit`, and GitLab's with `RateLimit`.
    let announced = number_header(headers, "retry-after")
        .or_else(|| seconds_until_reset(headers, "x-ratelimit"))
        .or_else(|| seconds_until_reset(headers, "ratelimit"));

    match status {
        429 => Some(announced.unwrap_or(DEFAULT_RATE_LIMIT_SECONDS)),
        // GitHub answers 403 both for a rate limit and for a missing permission. A secondary limit
        // may show only in the message.
        403 => {
            let message = body["message"].as_str().unwrap_or_default().to_lowercase();
            let is_limit = message.contains("rate limit") || message.contains("abuse detection");
            announced.or(is_limit.then_some(DEFAULT_RATE_LIMIT_SECONDS))
        }
        _ => None,
    }
}

/// `None` unless the headers with this prefix say that no requests remain.
fn seconds_until_reset(headers: &HeaderMap, prefix: &str) -> Option<u64> {
    if number_header(headers, &format!("{prefix}-remaining"))? > 0 {
        return None;
    }
    let reset_time = number_header(headers, &format!("{prefix}-reset"))?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Some(reset_time.saturating_sub(now.as_secs()) + 1)
}

fn text_header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn number_header(headers: &HeaderMap, name: &str) -> Option<u64> {
    text_header(headers, name)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secondary_limit_is_told_from_a_missing_permission() {
        let mut headers = HeaderMap::new();
        headers.insert("x-ratelimit-remaining", 4000.into());
        let wait = |message: &str| rate_limit_seconds(403, &headers, &json!({"message": message}));
        assert_eq!(wait("You have exceeded a secondary rate limit."), Some(60));
        assert_eq!(wait("Resource not accessible by integration"), None);
    }
}
