//! The connection to the API server. It can only GET, within a time limit, with bounded retries.

use std::time::Duration;

use anyhow::Result;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::Access;
use crate::system::failure::failure;
use crate::system::log;

const ATTEMPTS: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const CONNECT_HELP: &str = "check `--kubeconfig` and `--context`; `kubectl get namespaces` should work with the same";

#[derive(Debug)]
pub enum Refusal {
    /// An HTTP status, and the server's message.
    Status(u16, String),
    NoAnswer(String),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Status(code, message) => write!(f, "HTTP {code}: {message}"),
            Self::NoAnswer(cause) => f.write_str(cause),
        }
    }
}

pub struct Client {
    inner: kube::Client,
    pub server: String,
    timeout: Duration,
    /// How many requests may be under way.
    turns: tokio::sync::Semaphore,
}

/// The error and its causes, a line of each: further lines may quote a kubeconfig or a plugin's token.
fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut causes: Vec<String> = Vec::new();
    for cause in std::iter::successors(Some(error), |error| error.source()) {
        let text = cause.to_string();
        let line = text
            .lines()
            .next()
            .unwrap_or_default()
            .split("Output {")
            .next()
            .unwrap_or_default()
            .trim_end_matches([':', ' ']);
        // A plugin's standard output may hold a token; its standard error is meant for the user.
        let complaint = text
            .rsplit_once("stderr: \"")
            .map(|(_, said)| said.trim_end_matches([' ', '}', '"']).trim_end_matches("\\n"));
        for part in [line].into_iter().chain(complaint) {
            if !causes.iter().any(|earlier| earlier.contains(part)) {
                causes.push(part.to_owned());
            }
        }
    }
    causes.join(": ")
}

async fn config(access: &Access) -> Result<kube::Config, String> {
    let options = KubeConfigOptions { context: access.context.clone(), ..KubeConfigOptions::default() };
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let mut usual: Vec<_> = listed.as_ref().map_or_else(
        || Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config"))),
        |list| std::env::split_paths(list).collect(),
    );
    // As in kubectl, a file that is listed need not exist.
    usual.retain(|path| path.exists());
    let has_default = !usual.is_empty();
    let file = match &access.kubeconfig {
        Some(path) => Kubeconfig::read_from(path),
        None if has_default => {
            usual.iter().try_fold(Kubeconfig::default(), |all, path| all.merge(Kubeconfig::read_from(path)?))
        }
        None if listed.is_some() || access.context.is_some() => Kubeconfig::read(),
        None => {
            return kube::Config::incluster()
                .map_err(|error| format!("there is no kubeconfig, and this is not a pod ({})", describe(&error)));
        }
    };
    kube::Config::from_custom_kubeconfig(file.map_err(|error| describe(&error))?, &options)
        .await
        .map_err(|error| describe(&error))
}

impl Client {
    pub async fn connect(access: &Access) -> Result<Self> {
        let cannot = |cause: String| failure(format!("cannot connect to the cluster: {cause}"), CONNECT_HELP);
        let mut config = config(access).await.map_err(cannot)?;
        // kube panics on either of these.
        if config.cluster_url.scheme().is_none() {
            return Err(cannot("its `server` must start with https://".to_owned()));
        } else if serde_json::to_value(&config.auth_info)
            .is_ok_and(|user| user["token"].as_str().is_some_and(|token| token.contains(char::is_control)))
        {
            return Err(cannot("its token has a line end in it".to_owned()));
        }
        // kube's own retries may wait for many minutes, and pass over 500s and dropped connections.
        config.default_retry = false;
        config.connect_timeout = Some(access.timeout.min(Duration::from_secs(10)));
        // On one machine, compressing costs more than it saves.
        config.disable_compression |= matches!(config.cluster_url.host(), Some("127.0.0.1" | "localhost" | "[::1]"));
        let server = config.cluster_url.to_string();
        // This runs the credentials plugin, which has no time limit of its own.
        let building =
            tokio::task::spawn_blocking(move || kube::Client::try_from(config).map_err(|error| describe(&error)));
        let built = tokio::time::timeout(access.timeout, building)
            .await
            .map_err(|_| cannot("the credentials plugin did not finish".to_owned()))?;
        Ok(Self {
            inner: built?.map_err(cannot)?,
            server,
            timeout: access.timeout,
            turns: tokio::sync::Semaphore::new(6),
        })
    }

    pub fn unreachable(&self, refusal: &Refusal) -> anyhow::Error {
        failure(format!("cannot read from {}: {refusal}", self.server), CONNECT_HELP)
    }

    pub async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, Refusal> {
        let _turn = self.turns.acquire().await;
        let mut attempt = 1;
        loop {
            let late = || (Refusal::NoAnswer(format!("no answer in {} s", self.timeout.as_secs())), None);
            let (refusal, asked) = match tokio::time::timeout(self.timeout, self.get_once(path, accept))
                .await
                .unwrap_or_else(|_| Err(late()))
            {
                Ok(body) => return Ok(body),
                Err(failed) => failed,
            };
            if attempt == ATTEMPTS || matches!(refusal, Refusal::Status(code, _) if code != 429 && code < 500) {
                return Err(refusal);
            }
            log::debug(&format!("GET {}: {refusal}; trying again", path.split('?').next().unwrap_or(path)));
            tokio::time::sleep(asked.unwrap_or(Duration::from_millis(100 << attempt)).min(LONGEST_WAIT)).await;
            attempt += 1;
        }
    }

    /// A failure comes with how long the server asks us to wait.
    async fn get_once(&self, path: &str, accept: &str) -> Result<Vec<u8>, (Refusal, Option<Duration>)> {
        let lost = |error: &(dyn std::error::Error + 'static)| (Refusal::NoAnswer(describe(error)), None);
        let request = http::Request::get(path)
            .header(http::header::ACCEPT, accept)
            .body(Body::empty())
            .map_err(|error| lost(&error))?;
        let (head, body) = self.inner.send(request).await.map_err(|error| lost(&error))?.into_parts();
        let body = body.collect_bytes().await.map_err(|error| lost(&error))?;
        if head.status.is_success() {
            return Ok(body.into());
        }
        let status: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = status["message"].as_str().or(head.status.canonical_reason()).unwrap_or_default();
        let wait = head
            .headers
            .get(http::header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        Err((Refusal::Status(head.status.as_u16(), message.to_owned()), wait))
    }

    pub async fn json<T: serde::de::DeserializeOwned>(&self, path: &str) -> Result<T, Refusal> {
        serde_json::from_slice(&self.get(path, "application/json").await?).map_err(|error| Refusal::garbled(&error))
    }
}

impl Refusal {
    /// Only the position is told: the text around it may be anything.
    pub fn garbled(error: &serde_json::Error) -> Self {
        Self::NoAnswer(format!("the answer is not what an API server sends (at byte {})", error.column()))
    }
}
