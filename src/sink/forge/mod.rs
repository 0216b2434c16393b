//! Pull requests and their comments on GitHub, GitLab and Gitea or Forgejo.

mod comment;
mod http;
mod pull;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::git::address::Transport;
use super::git::credentials::Credentials;
use crate::system::failure::failure;
use http::Http;
pub use pull::Proposal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Github,
    Gitlab,
    /// Also Forgejo.
    Gitea,
}

pub struct Forge {
    kind: Kind,
    http: Http,
    /// `owner/name`.
    project: String,
}

fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Forge {
    /// The API is taken to be on the repository's host, unless `api` says otherwise.
    pub fn connect(
        credentials: &Credentials,
        kind: Option<Kind>,
        api: Option<&str>,
        ca_file: Option<&Path>,
        timeout: Duration,
    ) -> Result<Self> {
        let address = &credentials.address;
        if address.transport == Transport::Local {
            return Err(failure(
                format!("{} is a local repository, and has no pull requests", address.url),
                "give `--repo` as its URL on the forge",
            ));
        }
        let Some(token) = credentials.login().map(|(user, password)| if password.is_empty() { user } else { password })
        else {
            return Err(failure(
                format!("pull requests on {} need a token", address.host),
                "set PDBOPS_GIT_TOKEN, or pass `--token-file`",
            ));
        };
        // GitHub and Gitea have two levels, so what stands before them is where the forge is mounted.
        let levels: Vec<&str> = address.path.split('/').collect();
        let (mount, short) = levels.split_at(levels.len().saturating_sub(2));
        let mounted = mount.iter().fold(address.origin.clone(), |url, level| format!("{url}/{level}"));
        let root_of = |kind| match kind {
            Kind::Github if address.host == "github.com" || address.host.ends_with(".ghe.com") => {
                format!("https://api.{}", address.host)
            }
            Kind::Github => format!("{mounted}/api/v3"),
            Kind::Gitlab => format!("{}/api/v4", address.origin),
            Kind::Gitea => format!("{mounted}/api/v1"),
        };
        let mut http = Http::new(ca_file, timeout)?;
        let kind = kind
            .or_else(|| by_name(&address.host, api))
            .or_else(|| api.is_none().then(|| by_asking(&http, root_of)).flatten());
        let kind = kind.ok_or_else(|| {
            failure(
                format!("cannot tell which forge {} is", address.origin),
                "pass `--forge`, and `--forge-url` if its API is elsewhere",
            )
        })?;
        http.root = api.map_or_else(|| root_of(kind), |api| api.trim_end_matches('/').to_owned());
        http.authorization = Some(format!("{} {token}", if kind == Kind::Gitea { "token" } else { "Bearer" }));
        Ok(Self { kind, http, project: if kind == Kind::Gitlab { address.path.clone() } else { short.join("/") } })
    }

    /// The longest description or comment, in bytes, with room to spare.
    pub fn body_limit(&self) -> usize {
        if self.kind == Kind::Gitlab { 900_000 } else { 60_000 }
    }

    fn repository(&self) -> String {
        match self.kind {
            Kind::Gitlab => format!("/projects/{}", encode(&self.project)),
            _ => format!("/repos/{}", self.project.split('/').map(encode).collect::<Vec<_>>().join("/")),
        }
    }

    fn page_size(&self) -> &'static str {
        if self.kind == Kind::Gitea { "limit=50" } else { "per_page=100" }
    }

    fn edit_method(&self) -> &'static str {
        if self.kind == Kind::Gitlab { "PUT" } else { "PATCH" }
    }
}

fn by_name(host: &str, api: Option<&str>) -> Option<Kind> {
    match (host, api.and_then(|api| api.trim_end_matches('/').rsplit_once("/api/")).map(|(_, version)| version)) {
        (_, Some("v3")) | ("github.com", _) => Some(Kind::Github),
        (_, Some("v4")) | ("gitlab.com", _) => Some(Kind::Gitlab),
        (_, Some("v1")) => Some(Kind::Gitea),
        _ => host.ends_with(".ghe.com").then_some(Kind::Github),
    }
}

/// Without the token. A forge that wants a login still shows that it has the path.
fn by_asking(http: &Http, root_of: impl Fn(Kind) -> String) -> Option<Kind> {
    let probes = [(Kind::Gitea, "version"), (Kind::Gitlab, "version"), (Kind::Github, "meta")];
    let answers = |(kind, path): &(Kind, &str)| {
        http.once("GET", &format!("{}/{path}", root_of(*kind)), None)
            .is_ok_and(|reply| matches!(reply.status, 200 | 401 | 403) && reply.body.is_object())
    };
    probes.into_iter().find(answers).map(|(kind, _)| kind)
}

/// Forges change line ends and trim what they are given.
fn same_text(theirs: &serde_json::Value, ours: &str) -> bool {
    theirs.as_str().unwrap_or_default().replace("\r\n", "\n").trim() == ours.trim()
}
