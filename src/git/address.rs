//! Where a repository is: a URL, scp's `user@host:path`, or a local path.

use anyhow::Result;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::config;
use crate::system::failure::failure;
use crate::system::secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// HTTP or HTTPS.
    Http,
    Ssh,
    Local,
}

#[derive(Clone, Debug)]
pub struct Address {
    pub transport: Transport,
    /// The address without any password or token, so that it may be shown.
    pub url: String,
    /// Where the host's web pages would be, such as `https://example.com`; empty if local.
    pub origin: String,
    /// In lower case; empty if local.
    pub host: String,
    /// The repository on its host, as `owner/name` or with more levels; empty if local.
    pub path: String,
    /// The user and password that were taken out of an HTTP URL.
    pub(super) login: Option<Login>,
    /// What `url` was before git's `insteadOf` changed it.
    given_url: Option<String>,
}

/// A user and password for HTTP. Either may be empty.
#[derive(Clone, Debug)]
pub(super) struct Login {
    /// This is a secret too, because a URL may hold a token in place of the user.
    pub user: SecretString,
    pub password: SecretString,
}

impl Login {
    pub fn has_password(&self) -> bool {
        !self.password.expose_secret().is_empty()
    }
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains("://") {
            // The message leaves the text out, since it may hold a password.
            return Self::from_url(text).ok_or_else(|| {
                failure(
                    "the repository's address is not one that pdbops can use",
                    "give an https, http or ssh URL, `user@host:path`, or a path",
                )
            });
        }

        // As in git, a `/` before the first `:` makes it a local path and not scp's form.
        match text.split_once(':') {
            Some((authority, path)) if !authority.contains('/') => {
                let host = authority.rsplit('@').next().unwrap_or_default();
                Ok(Self::ssh(text, host, path))
            }
            _ => Ok(Self::local(text)),
        }
    }

    /// The address that git would really use.
    pub fn as_git_rewrites(text: &str) -> Result<Self> {
        let Some(rewritten) = config::rewritten(text) else {
            return Self::parse(text);
        };
        Ok(Self {
            given_url: Self::parse(text).ok().map(|it| it.url),
            ..Self::parse(&rewritten)?
        })
    }

    /// The addresses by which manifests may name the repository.
    pub fn urls(&self) -> Vec<String> {
        self.given_url.iter().chain([&self.url]).cloned().collect()
    }

    /// The user name in an HTTP URL. It may really be a token, so take care before showing it.
    pub fn user(&self) -> Option<&str> {
        let user = self.login.as_ref()?.user.expose_secret();
        (!user.is_empty()).then_some(user)
    }

    /// The user name, unless it looks as if it could be a token.
    pub fn public_user(&self) -> Option<&str> {
        const TOKEN_LENGTH: usize = 20;

        let has_password = self.login.as_ref()?.has_password();
        let is_plain = |c: char| c.is_ascii_lowercase() || "-_.".contains(c);
        self.user().filter(|user| {
            // Forges name their users for tokens like this: `x-bitbucket-api-token-auth`.
            let is_short = user.len() < TOKEN_LENGTH;
            (is_short && has_password)
                || ((is_short || user.starts_with("x-")) && user.chars().all(is_plain))
        })
    }

    fn from_url(text: &str) -> Option<Self> {
        let mut url = Url::parse(text).ok()?;
        let login = login_of(&url);
        // This fails only for a URL that cannot have a password.
        let _ = url.set_password(None);
        // Some forges take a token in the query. Git has no use for one.
        url.set_query(None);
        url.set_fragment(None);

        let host = url.host_str().unwrap_or_default().to_lowercase();
        let path = percent_decode(url.path());
        match url.scheme() {
            "file" => Some(Self::local(&path)),
            "ssh" => Some(Self::ssh(url.as_str(), &host, &path)),
            "http" | "https" => {
                let _ = url.set_username("");
                Some(Self {
                    transport: Transport::Http,
                    origin: url.origin().ascii_serialization(),
                    url: url.into(),
                    host,
                    path: repository_path(&path),
                    login,
                    given_url: None,
                })
            }
            _ => None,
        }
    }

    fn ssh(url: &str, host: &str, path: &str) -> Self {
        let host = host.to_lowercase();
        Self {
            transport: Transport::Ssh,
            url: url.to_owned(),
            origin: format!("https://{host}"),
            host,
            path: repository_path(path),
            login: None,
            given_url: None,
        }
    }

    fn local(path: &str) -> Self {
        Self {
            transport: Transport::Local,
            url: path.to_owned(),
            origin: String::new(),
            host: String::new(),
            path: String::new(),
            login: None,
            given_url: None,
        }
    }
}

/// What all addresses of one repository have in common, as `host/owner/name`. It takes any text,
/// since Argo CD accepts addresses that git does not, such as `git@host/owner/name`.
pub fn identity(address: &str) -> String {
    let address = address.trim().to_lowercase();
    let (has_scheme, rest) = match address.split_once("://") {
        Some((_, rest)) => (true, rest),
        None => (false, address.as_str()),
    };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let rest = rest.rsplit('@').next().unwrap_or_default();

    let (host, path) = rest.split_once(['/', ':']).unwrap_or((rest, ""));
    let has_port = has_scheme && rest[host.len()..].starts_with(':');
    let path = match path.split_once('/') {
        Some((port, path)) if has_port && port.parse::<u16>().is_ok() => path,
        _ => path,
    };

    // Some forges serve SSH from another host, or put a marker in the path for one protocol.
    let host = host
        .trim_start_matches("ssh.")
        .trim_start_matches("altssh.");
    let path = repository_path(path).replace("/_git/", "/");
    let path = path.trim_start_matches("v3/").trim_start_matches("scm/");
    format!("{host}/{path}")
}

fn login_of(url: &Url) -> Option<Login> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    Some(Login {
        user: percent_decode(url.username()).into(),
        password: secrets::protect(percent_decode(url.password().unwrap_or_default())),
    })
}

fn percent_decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// `owner/name` from `/owner/name.git`.
fn repository_path(path: &str) -> String {
    path.trim_matches('/').trim_end_matches(".git").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_http_url_keeps_its_login_apart_and_unprintable() {
        let address = Address::parse("https://bot:s3cr%40t@git.example:8443/a/b.git").unwrap();
        assert_eq!(address.transport, Transport::Http);
        assert_eq!(address.url, "https://git.example:8443/a/b.git");
        assert_eq!(address.origin, "https://git.example:8443");
        assert_eq!(address.path, "a/b");

        assert!(!format!("{address:?}").contains("s3cr"));
        assert_eq!(address.user(), Some("bot"));
        assert_eq!(address.login.unwrap().password.expose_secret(), "s3cr@t");
    }

    #[test]
    fn both_ssh_forms_give_their_host_and_repository() {
        for (text, path) in [
            ("git@git.example:a/b/c.git", "a/b/c"),
            ("ssh://git@git.example:2222/a/b", "a/b"),
        ] {
            let address = Address::parse(text).unwrap();
            assert_eq!(address.transport, Transport::Ssh);
            assert_eq!(address.url, text);
            assert_eq!(address.origin, "https://git.example");
            assert_eq!(address.path, path);
        }
    }

    #[test]
    fn a_colon_after_a_slash_is_part_of_a_local_path() {
        let address = Address::parse("./odd:name").unwrap();
        assert_eq!(address.transport, Transport::Local);
    }
}
