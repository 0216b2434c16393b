//! JSON over HTTP to one forge: paging, rate limits and retries. Redirects are not followed, so the token stays there.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};

use crate::system::failure::failure;
use crate::system::log;

const ATTEMPTS: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(90);
const MOST_PAGES: u32 = 200;

pub struct Http {
    agent: ureq::Agent,
    /// The API's root, with no `/` at its end.
    pub root: String,
    /// The value of `Authorization`.
    pub authorization: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
    has_next: bool,
    /// How long a rate limit asks us to wait.
    wait: Option<Duration>,
}

impl Http {
    pub fn new(ca_file: Option<&Path>, timeout: Duration) -> Result<Self> {
        let mut roots: Vec<_> = rustls_native_certs::load_native_certs()
            .certs
            .iter()
            .map(|der| Certificate::from_der(der).to_owned())
            .collect();
        if let Some(path) = ca_file {
            let pem =
                std::fs::read(path).with_context(|| format!("cannot read certificates from {}", path.display()))?;
            roots.extend(parse_pem(&pem).filter_map(|item| {
                if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None }
            }));
        }
        #[expect(
            deprecated,
            reason = "kube uses ring too; the other provider would add a second crypto library to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(provider)
            .build();
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            .max_redirects(0);
        let agent = config.user_agent(concat!("pdbops/", env!("CARGO_PKG_VERSION"))).build().into();
        Ok(Self { agent, root: String::new(), authorization: None })
    }

    pub fn once(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.root))
            .header("Accept", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let response = match body {
            Some(body) => self.agent.run(request.header("Content-Type", "application/json").body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        };
        let cannot = |error: ureq::Error| {
            failure(
                format!("cannot reach {}: {error}", self.root),
                "check `--forge-url`, `--ca-file`, the network and any proxy",
            )
        };
        let (head, mut body) = response.map_err(cannot)?.into_parts();
        let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
        let number = |name: &str| header(name)?.parse::<u64>().ok();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let until_reset = |prefix: &str| {
            number(&format!("{prefix}-reset"))
                .filter(|_| number(&format!("{prefix}-remaining")) == Some(0))
                .map(|reset| reset.saturating_sub(now) + 1)
        };
        let wait = number("retry-after")
            .or(until_reset("x-ratelimit"))
            .or(until_reset("ratelimit"))
            .or((head.status == 429).then_some(60));
        Ok(Reply {
            status: head.status.as_u16(),
            has_next: header("link").is_some_and(|link| link.contains("rel=\"next\""))
                || number("x-next-page").is_some(),
            wait: wait.filter(|_| matches!(head.status.as_u16(), 403 | 429)).map(Duration::from_secs),
            body: serde_json::from_slice(&body.with_config().limit(64 << 20).read_to_vec().map_err(cannot)?)
                .unwrap_or_default(),
        })
    }

    /// A POST that may have got through is not sent again.
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let reply = self.once(method, path, body);
            let wait = match &reply {
                Ok(Reply { wait: Some(wait), .. }) => Some(*wait).filter(|wait| *wait <= LONGEST_WAIT),
                Ok(Reply { status: ..500, .. }) => None,
                _ => (method != "POST").then(|| Duration::from_millis(200 << attempt)),
            };
            let Some(wait) = wait.filter(|_| attempt < ATTEMPTS) else { return reply };
            log::debug(&format!("{method} {path}: trying again in {wait:?}"));
            std::thread::sleep(wait);
            attempt += 1;
        }
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        Ok(self.accept(method, path, self.send(method, path, Some(body))?)?.body)
    }

    /// Every page of a list. Pages are asked for by number, since a `Link` might name another host.
    pub fn list(&self, path_and_query: &str) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let reply =
                self.accept("GET", path_and_query, self.send("GET", &format!("{path_and_query}&page={page}"), None)?)?;
            let Value::Array(items) = reply.body else {
                return Err(failure(
                    format!("{} did not answer with a list", self.root),
                    "check `--forge` and `--forge-url`",
                ));
            };
            all.extend(items);
            if !reply.has_next {
                return Ok(all);
            }
        }
        anyhow::bail!("{} lists more than {MOST_PAGES} pages", self.root)
    }

    fn accept(&self, method: &str, path: &str, reply: Reply) -> Result<Reply> {
        let help = match (reply.status, reply.wait) {
            (200..300, _) => return Ok(reply),
            (_, Some(wait)) => format!("the rate limit is used up; run again in {} s", wait.as_secs()),
            (401, _) => "check that the token has not expired".to_owned(),
            (403, _) => "give the token the right to write pull requests and their comments".to_owned(),
            (300..=399 | 404, _) => {
                "check `--repo` and `--forge-url`, and that the token can see the repository".to_owned()
            }
            _ => "run again; if it persists, check the forge".to_owned(),
        };
        let parts =
            ["message", "error", "errors"].into_iter().map(|key| &reply.body[key]).filter(|part| !part.is_null());
        let said: String = parts
            .map(|part| format!(": {}", part.as_str().map_or(part.to_string(), str::to_owned)))
            .collect::<String>()
            .chars()
            .take(400)
            .collect();
        Err(failure(
            format!(
                "{method} {}{} gave HTTP {}{said}",
                self.root,
                path.split('?').next().unwrap_or(path),
                reply.status
            ),
            help,
        ))
    }
}
