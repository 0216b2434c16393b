//! Keeps pull requests and their comments up to date on GitHub, GitLab and Gitea or Forgejo.
//!
//! All that differs between their APIs is in `kind`, and `detect` tells which of them a host runs.
//! The other modules are the same for every forge.

mod comment;
mod detect;
pub mod github_app;
mod http;
mod kind;
mod pull;
mod reply;

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::git::address::{Address, Transport};
use crate::git::credentials::Credentials;
use crate::system::failure::failure;
use crate::system::http::Settings;
use detect::Api;
use http::Http;
pub use kind::Kind;
pub use pull::Proposal;

/// How to reach the forge. Each field is the flag of that name.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub forge: Option<Kind>,
    pub forge_url: Option<&'a str>,
    pub settings: Settings<'a>,
}

/// A client for one repository on a forge.
pub struct Forge {
    kind: Kind,
    http: Http,
    address: Address,
    /// The repository's path below the API's root.
    repository: String,
}

impl Forge {
    pub fn connect(credentials: &Credentials, access: Access) -> Result<Self> {
        let address = &credentials.address;
        if address.transport == Transport::Local {
            let path = &address.url;
            return Err(failure(
                format!("{path} is a local repository, and has no pull requests"),
                "give `--repo` as its URL on the forge",
            ));
        }
        let Some(token) = credentials.api_token() else {
            return Err(failure(
                format!("pull requests on {} need a token", address.host),
                "set PDBOPS_GIT_TOKEN, or pass `--token-file`",
            ));
        };
        Self::with_token(address, &token, access)
    }

    fn with_token(address: &Address, token: &SecretString, access: Access) -> Result<Self> {
        let Api { kind, root } =
            detect::api_of(address, access.forge, access.forge_url, access.settings)?;
        let authorization = format!("{} {}", kind.dialect().auth_scheme, token.expose_secret());
        Ok(Self {
            kind,
            repository: kind.repository_path(address, &root),
            http: Http::new(root, Some(authorization.into()), access.settings)?,
            address: address.clone(),
        })
    }

    /// The longest description or comment to send, in bytes.
    pub fn body_limit(&self) -> usize {
        self.kind.dialect().body_limit
    }

    /// The path of `resource` below the repository's own path in the API.
    fn path(&self, resource: &str) -> String {
        format!("{}/{resource}", self.repository)
    }

    /// Changes some fields of a pull request or a comment, and returns all of it.
    fn edit(&self, path: &str, fields: &Value) -> Result<Value> {
        let method = &self.kind.dialect().edit_method;
        self.http.call(method, path, fields)
    }
}

/// Whether the forge already has our text. Forges change the line ends of what they are given, and
/// trim it, so those differences do not count.
fn is_same_text(stored: &Value, ours: &str) -> bool {
    let stored = stored.as_str().unwrap_or_default().replace("\r\n", "\n");
    stored.trim() == ours.trim()
}
