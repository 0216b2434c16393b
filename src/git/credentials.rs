//! Finds the token or SSH key for one host, and never offers it to another.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use git2::{Cred, CredentialType, RemoteCallbacks};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::address::{Address, Login, Transport};
use super::config;
use crate::system::env::variable;
use crate::system::failure::failure;
use crate::system::secrets;

/// GitLab's runner puts this user in `origin`, with a job token that cannot push.
const JOB_TOKEN_USER: &str = "gitlab-ci-token";

/// The keys in `~/.ssh` that are tried, in order.
const DEFAULT_SSH_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];

/// A CI system that puts a token for its own host in the environment.
struct CiSystem {
    token_variable: &'static str,
    server_variable: &'static str,
    default_origin: &'static str,
}

const CI_SYSTEMS: [CiSystem; 2] = [
    CiSystem {
        token_variable: "GITHUB_TOKEN",
        server_variable: "GITHUB_SERVER_URL",
        default_origin: "https://github.com",
    },
    CiSystem {
        token_variable: "GITLAB_TOKEN",
        server_variable: "CI_SERVER_URL",
        default_origin: "https://gitlab.com",
    },
];

enum SshKey {
    Agent,
    File(PathBuf),
}

pub struct Credentials {
    pub address: Address,
    token: Option<SecretString>,
    ssh_key: Option<PathBuf>,
    /// Those of git's `http.extraHeader` that are sent as they are.
    headers: Vec<SecretString>,
    /// The login that was among those headers.
    header_login: Option<Login>,
    /// What git's credential helpers answered. They are asked at most once.
    helper_login: OnceCell<Option<Login>>,
    /// How long they may take.
    timeout: Duration,
    /// Set when the server has refused all that we had to offer. A libgit2 callback cannot return
    /// our own error type, so the error waits here for `take_refusal`.
    refusal: RefCell<Option<anyhow::Error>>,
}

impl Credentials {
    /// `token` is one that the flags give. Mistakes in it or in the key show here, before any work.
    pub fn new(
        address: Address,
        token: Option<SecretString>,
        ssh_key: Option<PathBuf>,
        timeout: Duration,
    ) -> Result<Self> {
        let token = token.or_else(|| find_token(&address));
        if let Some(token) = &token {
            let is_one_line = !token.expose_secret().contains(char::is_control);
            ensure!(is_one_line, "the token has more than one line");
        }
        if let Some(key) = &ssh_key {
            fs::File::open(key)
                .with_context(|| format!("cannot read the SSH key {}", key.display()))?;
        }

        let headers = config::extra_headers(web_url(&address)).into_iter();
        let mut headers = headers.map(SecretString::from).collect();
        Ok(Self {
            header_login: take_login(&mut headers, token.is_some()),
            headers,
            address,
            token,
            ssh_key,
            helper_login: OnceCell::new(),
            timeout,
            refusal: RefCell::new(None),
        })
    }

    /// The token for the forge's API.
    pub fn api_token(&self) -> Option<SecretString> {
        let login = self.login()?;
        if login.has_password() {
            Some(login.password)
        } else {
            Some(login.user)
        }
    }

    /// The user and password for HTTP.
    fn login(&self) -> Option<Login> {
        let configured_user = variable("PDBOPS_GIT_USERNAME");
        let user = configured_user.as_deref().or(self.address.user());
        if let Some(token) = &self.token {
            return Some(Login {
                user: user
                    .unwrap_or(default_user(&self.address.host, token))
                    .into(),
                password: token.clone(),
            });
        }

        if self.header_login.is_some() {
            return self.header_login.clone();
        }
        let from_helper = self.helper_login.get_or_init(|| {
            config::ask_credential_helpers(web_url(&self.address), user, self.timeout)
        });
        // Even a URL with no password is worth trying, as it may hold a token in place of the user.
        from_helper.clone().or_else(|| self.address.login.clone())
    }

    pub(super) fn headers(&self) -> Vec<&str> {
        self.headers
            .iter()
            .map(ExposeSecret::expose_secret)
            .collect()
    }

    /// Callbacks that answer libgit2's requests for credentials during one connection. libgit2
    /// asks again after each refusal, until the callback returns an error.
    pub(super) fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        let mut attempt = 0;
        callbacks.credentials(move |url, user, allowed| {
            let user = user.unwrap_or("git");
            if allowed == CredentialType::USERNAME {
                return Cred::username(user);
            }

            let offer = match self.address.transport {
                Transport::Ssh => self.ssh_offer(user, attempt),
                Transport::Http | Transport::Local => self.http_offer(url, attempt),
            };
            attempt += 1;

            offer.unwrap_or_else(|| {
                self.refusal.replace(Some(self.refusal_error()));
                Err(git2::Error::from_str("no credentials are left to offer"))
            })
        });
        callbacks
    }

    /// The login is offered once, and only if `url`, which asks for it, is on our own host.
    fn http_offer(&self, url: &str, attempt: usize) -> Option<Result<Cred, git2::Error>> {
        let login = self.login()?;
        let is_our_host =
            Address::parse(url).is_ok_and(|asking| asking.origin == self.address.origin);
        if attempt > 0 || !is_our_host {
            return None;
        }
        Some(Cred::userpass_plaintext(
            login.user.expose_secret(),
            login.password.expose_secret(),
        ))
    }

    fn ssh_offer(&self, user: &str, attempt: usize) -> Option<Result<Cred, git2::Error>> {
        match self.ssh_keys().get(attempt)? {
            SshKey::Agent => Some(Cred::ssh_key_from_agent(user)),
            SshKey::File(path) => {
                let passphrase = passphrase();
                let passphrase = passphrase.as_ref().map(ExposeSecret::expose_secret);
                Some(Cred::ssh_key(user, None, path, passphrase))
            }
        }
    }

    /// The keys to try, in order: the given key alone, or else the agent and the default files.
    fn ssh_keys(&self) -> Vec<SshKey> {
        if let Some(path) = &self.ssh_key {
            return vec![SshKey::File(path.clone())];
        }

        let mut keys = Vec::new();
        if variable("SSH_AUTH_SOCK").is_some() {
            keys.push(SshKey::Agent);
        }
        if let Some(home) = env::home_dir() {
            for name in DEFAULT_SSH_KEYS {
                let path = home.join(".ssh").join(name);
                if path.is_file() {
                    keys.push(SshKey::File(path));
                }
            }
        }
        keys
    }

    /// The error for a server that does not let us in.
    pub(super) fn refusal_error(&self) -> anyhow::Error {
        let url = &self.address.url;
        if self.address.transport == Transport::Ssh {
            failure(
                format!("{url} accepted no SSH key"),
                "pass `--ssh-key` with a key that may write to it \
                 (PDBOPS_KEY_PASSPHRASE unlocks one), or start an agent",
            )
        } else if self.has_login() {
            failure(
                format!("{url} refused the token"),
                "check that it has not expired, and that it may write to this repository",
            )
        } else {
            failure(
                format!("{url} asks for credentials"),
                "set PDBOPS_GIT_TOKEN, pass `--token-file`, or set up a git credential helper",
            )
        }
    }

    /// Unlike `login`, this never runs a credential helper.
    fn has_login(&self) -> bool {
        self.token.is_some()
            || self.header_login.is_some()
            || self.address.login.is_some()
            || self.helper_login.get().is_some_and(Option::is_some)
    }

    /// The refusal that made the last connection fail, if that was the cause.
    pub(super) fn take_refusal(&self) -> Option<anyhow::Error> {
        self.refusal.take()
    }
}

/// The passphrase of the SSH key and the signing key. It is not trimmed, as spaces may be in it.
pub fn passphrase() -> Option<SecretString> {
    let text = env::var("PDBOPS_KEY_PASSPHRASE").ok()?;
    (!text.is_empty()).then(|| secrets::protect(text))
}

pub fn read_token(path: &Path) -> Result<SecretString> {
    let text = fs::read_to_string(path)
        .with_context(|| format!("cannot read the token file {}", path.display()))?;
    Ok(secrets::protect(text.trim()))
}

/// The token from the first place that has one, in the order that `docs/concepts/git.md` gives.
fn find_token(address: &Address) -> Option<SecretString> {
    let login = address.login.as_ref().filter(|it| it.has_password());
    let in_url = login.map(|it| it.password.clone());
    let of_ci = CI_SYSTEMS.iter().find_map(|ci| ci.token_for(address));
    let found = match address.user() {
        Some(JOB_TOKEN_USER) => of_ci.or(in_url),
        _ => in_url.or(of_ci),
    };
    variable("PDBOPS_GIT_TOKEN").map(secrets::protect).or(found)
}

/// A repository that is reached by SSH still needs an HTTPS login for its forge's API.
fn web_url(address: &Address) -> &str {
    match address.transport {
        Transport::Http => &address.url,
        Transport::Ssh | Transport::Local => &address.origin,
    }
}

impl CiSystem {
    /// The system's token, but only if the repository is on that system's own host.
    fn token_for(&self, address: &Address) -> Option<SecretString> {
        let server = variable(self.server_variable).and_then(|url| Url::parse(&url).ok());
        let origin = match server {
            Some(url) => url.origin().ascii_serialization(),
            None => self.default_origin.to_owned(),
        };
        if origin != address.origin {
            return None;
        }
        variable(self.token_variable).map(secrets::protect)
    }
}

/// The user name that goes with a token when none is given. Only Bitbucket looks at it.
fn default_user(host: &str, token: &SecretString) -> &'static str {
    match host {
        "bitbucket.org" if token.expose_secret().starts_with("ATAT") => {
            "x-bitbucket-api-token-auth"
        }
        "bitbucket.org" => "x-token-auth",
        _ => "x-access-token",
    }
}

/// Takes the `Authorization` headers out of git's extra ones. Returns the login in the last, unless
/// that is of another scheme than `Basic`. Such a header is put back, to be sent as it is.
fn take_login(headers: &mut Vec<SecretString>, has_token: bool) -> Option<Login> {
    let value_of = |header: &SecretString| {
        let (name, value) = header.expose_secret().split_once(':')?;
        let (scheme, secret) = value.trim().split_once(' ')?;
        name.eq_ignore_ascii_case("authorization")
            .then(|| (scheme.to_lowercase(), secrets::protect(secret.trim())))
    };
    let last = headers
        .extract_if(.., |it| value_of(it).is_some())
        .last()
        .filter(|_| !has_token)?;
    let (scheme, secret) = value_of(&last)?;
    if scheme != "basic" {
        headers.push(last);
        return None;
    }

    let decoded = String::from_utf8(BASE64_STANDARD.decode(secret.expose_secret()).ok()?).ok()?;
    let (user, password) = decoded.split_once(':')?;
    Some(Login {
        user: user.into(),
        password: secrets::protect(password),
    })
}

#[cfg(test)]
mod tests {
    use super::default_user;

    #[test]
    fn bitbucket_gets_the_user_that_goes_with_the_kind_of_token() {
        assert_eq!(
            default_user("bitbucket.org", &"ATCTT3x".into()),
            "x-token-auth"
        );
        assert_eq!(
            default_user("bitbucket.org", &"ATATT3x".into()),
            "x-bitbucket-api-token-auth"
        );
        assert_eq!(
            default_user("github.com", &"ATATT3x".into()),
            "x-access-token"
        );
    }
}
