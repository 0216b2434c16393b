//! Works out which kind of forge hosts a repository, and where its API is.

use anyhow::Result;
use http::Method;

use super::http::Http;
use super::kind::{Kind, is_hosted_by_github};
use crate::git::address::{Address, Transport};
use crate::system::env::variable;
use crate::system::failure::failure;
use crate::system::http::Settings;

pub struct Api {
    pub kind: Kind,
    /// With no `/` at its end.
    pub root: String,
}

/// Goes by the flags and the host's name as far as they tell, and otherwise asks the host.
pub fn api_of(
    address: &Address,
    kind: Option<Kind>,
    api_url: Option<&str>,
    settings: Settings,
) -> Result<Api> {
    let api_url = api_url.map(|url| url.trim_end_matches('/'));
    let kind = kind.or_else(|| from_names(&address.host, api_url));
    let found = match (kind, api_url) {
        (Some(kind), Some(root)) => Some(Api {
            kind,
            root: root.to_owned(),
        }),
        // If the API is known to be somewhere else, the repository's host is not the one to ask.
        (None, Some(_)) => None,
        (Some(kind), None) => {
            let mut roots = roots_of(kind, address);
            let answering = roots
                .iter()
                .position(|root| roots.len() == 1 || answers(kind, root, settings));
            Some(Api {
                kind,
                root: roots.swap_remove(answering.unwrap_or(0)),
            })
        }
        (None, None) => [Kind::Gitea, Kind::Gitlab, Kind::Github]
            .into_iter()
            .find_map(|kind| {
                let root = roots_of(kind, address)
                    .into_iter()
                    .find(|root| answers(kind, root, settings))?;
                Some(Api { kind, root })
            }),
    };
    found.ok_or_else(|| {
        failure(
            format!("cannot tell which forge {} is", address.origin),
            "pass `--forge`, and `--forge-url` if its API is elsewhere",
        )
    })
}

fn from_names(host: &str, api_url: Option<&str>) -> Option<Kind> {
    let api_version = api_url
        .and_then(|url| url.rsplit_once("/api/"))
        .map(|(_, version)| version);

    match (host, api_version) {
        ("github.com", _) | (_, Some("v3")) => Some(Kind::Github),
        ("gitlab.com", _) | (_, Some("v4")) => Some(Kind::Gitlab),
        (_, Some("v1")) => Some(Kind::Gitea),
        _ if is_hosted_by_github(host) => Some(Kind::Github),
        _ => None,
    }
}

/// Where the API may be, the usual place first. GitLab may be served under a path, and in a
/// repository's URL that looks just like a group.
fn roots_of(kind: Kind, address: &Address) -> Vec<String> {
    let mut roots = vec![kind.api_root(address)];
    if kind != Kind::Gitlab || address.host == "gitlab.com" {
        return roots;
    }
    if let Some(of_ci) =
        variable("CI_API_V4_URL").filter(|it| it.starts_with(&format!("{}/", address.origin)))
    {
        return vec![of_ci];
    }
    if address.transport == Transport::Http {
        let prefixes = address
            .path
            .rmatch_indices('/')
            .skip(1)
            .map(|(end, _)| &address.path[..end]);
        roots.extend(prefixes.map(|prefix| format!("{}/{prefix}/api/v4", address.origin)));
    }
    roots
}

/// Asks without the token, for a path that this kind's API always has. A forge that demands a login
/// answers 401 or 403, which still shows that it has the path.
fn answers(kind: Kind, root: &str, settings: Settings) -> bool {
    let path = if kind == Kind::Github {
        "/meta"
    } else {
        "/version"
    };
    let reply = Http::new(root.to_owned(), None, settings)
        .and_then(|it| it.send_once(&Method::GET, path, None));
    reply.is_ok_and(|it| matches!(it.status, 200 | 401 | 403) && it.body.is_object())
}
