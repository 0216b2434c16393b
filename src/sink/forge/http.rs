//! Sends JSON requests to one forge's API, with paging and retries.

use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use http::{Method, Request};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use ureq::Agent;

use super::reply::Reply;
use crate::system::failure::failure;
use crate::system::http::{Settings, agent};
use crate::system::progress;

const MAX_ATTEMPTS: u32 = 4;
const MAX_PAGES: u32 = 200;

/// A rate limit that lasts longer than this ends the run.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(90);

pub struct Http {
    agent: Agent,
    /// The API's root, with no `/` at its end.
    root: String,
    /// The value of the `Authorization` header.
    authorization: Option<SecretString>,
}

impl Http {
    pub fn new(
        root: String,
        authorization: Option<SecretString>,
        settings: Settings,
    ) -> Result<Self> {
        Ok(Self {
            agent: agent(&root, settings)?,
            root,
            authorization,
        })
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(self.send(&Method::GET, path, None)?.body)
    }

    /// Sends `body`, and returns the body of the reply. Any status but success is an error.
    pub fn call(&self, method: &Method, path: &str, body: &Value) -> Result<Value> {
        Ok(self.send(method, path, Some(body))?.body)
    }

    /// The items of every page of a list.
    pub fn list(&self, path: &str, query: &str) -> Result<Vec<Value>> {
        self.list_until(path, query, |_| false)
    }

    /// The items of a list, up to the page that makes them enough. Pages are asked for by number,
    /// because the URL in a `Link` header might name another host, which would then get the token.
    pub fn list_until(
        &self,
        path: &str,
        query: &str,
        is_enough: impl Fn(&[Value]) -> bool,
    ) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let reply = self.send(&Method::GET, &format!("{path}?{query}&page={page}"), None)?;
            let Value::Array(items) = reply.body else {
                return Err(failure(
                    format!("{} did not answer with a list", self.root),
                    "check `--forge` and `--forge-url`",
                ));
            };

            all.extend(items);
            if !reply.has_next_page || is_enough(&all) {
                return Ok(all);
            }
        }
        bail!("{} lists more than {MAX_PAGES} pages", self.root)
    }

    /// Sends a request, and retries it where that may help. Any status but success is an error.
    fn send(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let _step = progress::step("waiting for the forge");
        let mut result = self.send_once(method, path, body);
        for attempt in 1..MAX_ATTEMPTS {
            let Some(wait) = retry_delay(method, &result, attempt) else {
                break;
            };
            tracing::debug!("{method} {path}: trying again in {wait:?}");
            thread::sleep(wait);
            result = self.send_once(method, path, body);
        }

        let reply = result?;
        if !reply.is_success() {
            let without_query = path.split('?').next().unwrap_or(path);
            return Err(reply.to_error(&format!("{method} {}{without_query}", self.root)));
        }
        Ok(reply)
    }

    /// Sends a request once, and returns the reply whatever its status.
    pub fn send_once(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.root))
            .header("Accept", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization.expose_secret());
        }

        let response = match body {
            Some(body) => {
                let request = request.header("Content-Type", "application/json");
                self.agent.run(request.body(body.to_string())?)
            }
            None => self.agent.run(request.body(())?),
        };

        response.and_then(Reply::read).map_err(|error| {
            failure(
                format!("cannot reach {}: {error}", self.root),
                "check `--forge-url`, `--ca-file`, the network and any proxy",
            )
        })
    }
}

/// How long to wait before sending the request again; `None` if it should not be sent again.
fn retry_delay(method: &Method, result: &Result<Reply>, attempt: u32) -> Option<Duration> {
    if let Ok(reply) = result {
        if let Some(wait) = reply.rate_limit_wait {
            return (wait <= MAX_RATE_LIMIT_WAIT).then_some(wait);
        }
        if reply.status < 500 {
            return None;
        }
    }

    // The server or the network failed. A POST may have got through even so, and sending it again
    // could create a second pull request or comment.
    if method == Method::POST {
        return None;
    }
    Some(Duration::from_millis(200 * 2_u64.pow(attempt)))
}
