//! The connection to the API server. It can only GET, within a time limit, with bounded retries.

use std::error::Error;
use std::time::Duration;

use anyhow::Result;
use http::header::{ACCEPT, RETRY_AFTER};
use kube::client::Body;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::{task, time};

use super::error::{RequestError, describe};
use super::{Access, client_key, kubeconfig};
use crate::system::failure::failure;

pub const JSON: &str = "application/json";

const MAX_ATTEMPTS: u32 = 5;
const MAX_WAIT: Duration = Duration::from_secs(20);
const MAX_CONNECT_TIME: Duration = Duration::from_secs(10);
const MAX_REQUESTS_AT_ONCE: usize = 6;
const CONNECT_HELP: &str =
    "check `--kubeconfig` and `--context`; `kubectl get namespaces` should work with the same";

pub struct Client {
    inner: kube::Client,
    pub server: String,
    /// The time limit for each attempt. A request that has already taken this long is not tried again.
    timeout: Duration,
    permits: Semaphore,
}

struct FailedAttempt {
    error: RequestError,
    /// How long the server asks us to wait before the next one.
    retry_after: Option<Duration>,
}

impl Client {
    pub async fn connect(access: &Access) -> Result<Self> {
        let mut config = kubeconfig::load(access).await.map_err(cannot_connect)?;
        let server = config.cluster_url.to_string();

        // kube's own retries may wait for many minutes, and they do not cover 500s or dropped
        // connections.
        config.default_retry = false;
        config.connect_timeout = Some(access.timeout.min(MAX_CONNECT_TIME));

        // On one machine, compressing costs more than it saves.
        let host = config.cluster_url.host();
        config.disable_compression |= matches!(host, Some("127.0.0.1" | "localhost" | "[::1]"));

        client_key::accept_any_version();

        // Making the client runs the credentials plugin, which has no time limit of its own.
        let making = task::spawn_blocking(move || {
            kube::Client::try_from(config).map_err(|error| describe(&error))
        });
        let Ok(made) = time::timeout(access.timeout, making).await else {
            let cause = "the credentials plugin did not finish";
            return Err(cannot_connect(cause.to_owned()));
        };

        Ok(Self {
            inner: made?.map_err(cannot_connect)?,
            server,
            timeout: access.timeout,
            permits: Semaphore::new(MAX_REQUESTS_AT_ONCE),
        })
    }

    /// The error that ends the run when a request that it cannot do without has failed.
    pub fn cannot_read(&self, error: &RequestError) -> anyhow::Error {
        let cause = format!("cannot read from {}: {error}", self.server);
        failure(cause, CONNECT_HELP)
    }

    pub async fn get_json<T: DeserializeOwned>(&self, path: &str) -> Result<T, RequestError> {
        let body = self.get(path, JSON).await?;
        Ok(serde_json::from_slice(&body)?)
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, RequestError> {
        let _permit = self.permits.acquire().await;
        let (mut attempts, started) = (1, time::Instant::now());
        loop {
            let FailedAttempt { error, retry_after } = match self.attempt(path, accept).await {
                Ok(body) => return Ok(body),
                Err(failed) => failed,
            };
            if attempts == MAX_ATTEMPTS
                || !error.is_transient()
                || started.elapsed() >= self.timeout
            {
                return Err(error);
            }

            let without_query = path.split('?').next().unwrap_or(path);
            tracing::debug!("GET {without_query}: {error}; trying again");
            let backoff = Duration::from_millis(100 << attempts);
            time::sleep(retry_after.unwrap_or(backoff).min(MAX_WAIT)).await;
            attempts += 1;
        }
    }

    async fn attempt(&self, path: &str, accept: &str) -> Result<Vec<u8>, FailedAttempt> {
        match time::timeout(self.timeout, self.send(path, accept)).await {
            Ok(result) => result,
            Err(_) => {
                let cause = format!("no answer in {} s", self.timeout.as_secs());
                Err(FailedAttempt::no_answer(cause))
            }
        }
    }

    async fn send(&self, path: &str, accept: &str) -> Result<Vec<u8>, FailedAttempt> {
        let request = http::Request::get(path)
            .header(ACCEPT, accept)
            .body(Body::empty())?;
        let (head, body) = self.inner.send(request).await?.into_parts();
        let body = body.collect_bytes().await?;

        if !head.status.is_success() {
            return Err(FailedAttempt::refused(&head, &body));
        }
        Ok(body.into())
    }
}

impl FailedAttempt {
    fn no_answer(cause: String) -> Self {
        Self {
            error: RequestError::NoAnswer(cause),
            retry_after: None,
        }
    }

    fn refused(head: &http::response::Parts, body: &[u8]) -> Self {
        let status: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let message = status["message"].as_str();
        let message = message.or(head.status.canonical_reason());

        let retry_after = head.headers.get(RETRY_AFTER);
        let seconds = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        Self {
            error: RequestError::Status {
                code: head.status.as_u16(),
                message: message.unwrap_or_default().to_owned(),
            },
            retry_after: seconds.map(Duration::from_secs),
        }
    }
}

impl<E: Error + 'static> From<E> for FailedAttempt {
    fn from(error: E) -> Self {
        Self::no_answer(describe(&error))
    }
}

fn cannot_connect(cause: String) -> anyhow::Error {
    let cause = format!("cannot connect to the cluster: {cause}");
    failure(cause, CONNECT_HELP)
}
