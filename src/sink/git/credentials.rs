//! How pdbops proves itself to one host. Nothing here is ever offered to another.

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{Cred, CredentialType, RemoteCallbacks};

use super::address::{Address, Transport};
use crate::system::failure::failure;
use crate::system::log;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn passphrase() -> Option<String> {
    std::env::var("PDBOPS_KEY_PASSPHRASE").ok().filter(|text| !text.is_empty()).inspect(|text| log::conceal(text))
}

pub struct Credentials {
    pub address: Address,
    token: Option<String>,
    ssh_key: Option<PathBuf>,
    /// What git's credential helpers answered.
    helped: OnceCell<Option<(String, String)>>,
    /// Set when the server has refused all that there was to offer.
    refusal: RefCell<Option<anyhow::Error>>,
}

impl Credentials {
    pub fn new(address: Address, token_file: Option<&Path>, ssh_key: Option<PathBuf>) -> Result<Self> {
        let from_file = token_file.map(|path| {
            std::fs::read_to_string(path).with_context(|| format!("cannot read the token file {}", path.display()))
        });
        // A CI system's token is for that system's host alone.
        let from_ci = |token, server, usual: &str| {
            let host =
                variable(server).and_then(|url| Some(url::Url::parse(&url).ok()?.origin().ascii_serialization()));
            variable(token).filter(|_| host.as_deref().unwrap_or(usual) == address.origin)
        };
        let token = (from_file.transpose()?.map(|text| text.trim().to_owned()))
            .or_else(|| variable("PDBOPS_GIT_TOKEN"))
            .or_else(|| Some(address.login.clone()?.1).filter(|password| !password.is_empty()))
            .or_else(|| from_ci("GITHUB_TOKEN", "GITHUB_SERVER_URL", "https://github.com"))
            .or_else(|| from_ci("GITLAB_TOKEN", "CI_SERVER_URL", "https://gitlab.com"));
        anyhow::ensure!(
            token.iter().all(|token| !token.contains(char::is_control)),
            "the token has more than one line"
        );
        token.iter().for_each(|token| log::conceal(token));
        if let Some(key) = &ssh_key {
            std::fs::File::open(key).with_context(|| format!("cannot read the SSH key {}", key.display()))?;
        }
        Ok(Self { address, token, ssh_key, helped: OnceCell::new(), refusal: RefCell::new(None) })
    }

    /// The user and password for HTTP.
    pub fn login(&self) -> Option<(String, String)> {
        let in_url = self.address.login.clone();
        let user =
            variable("PDBOPS_GIT_USERNAME").or(in_url.clone().map(|(user, _)| user).filter(|user| !user.is_empty()));
        if let Some(token) = &self.token {
            return Some((user.unwrap_or("x-access-token".to_owned()), token.clone()));
        }
        let ask = || {
            let url = if self.address.transport == Transport::Http { &self.address.url } else { &self.address.origin };
            let answer = git2::CredentialHelper::new(url)
                .username(user.as_deref())
                .config(&git2::Config::open_default().ok()?)
                .execute();
            answer.inspect(|(_, password)| log::conceal(password))
        };
        // A URL may hold a token in place of the user.
        self.helped.get_or_init(ask).clone().or(in_url)
    }

    pub fn callbacks(&self) -> RemoteCallbacks<'_> {
        let mut callbacks = RemoteCallbacks::new();
        let mut attempt = 0;
        callbacks.credentials(move |url, user, allowed| {
            let user = user.unwrap_or("git");
            if allowed == CredentialType::USERNAME {
                return Cred::username(user);
            }
            attempt += 1;
            let is_our_host = Address::parse(url).is_ok_and(|asking| asking.origin == self.address.origin);
            let offer = match self.address.transport {
                Transport::Ssh => self.ssh_offer(user, attempt),
                _ => self
                    .login()
                    .filter(|_| attempt == 1 && is_our_host)
                    .map(|(user, password)| Cred::userpass_plaintext(&user, &password)),
            };
            offer.unwrap_or_else(|| {
                self.refusal.replace(Some(self.refused()));
                Err(git2::Error::from_str("no credentials are left to offer"))
            })
        });
        callbacks
    }

    /// The given key alone; or else the agent, then each of the usual files.
    fn ssh_offer(&self, user: &str, attempt: usize) -> Option<Result<Cred, git2::Error>> {
        let usual = ["id_ed25519", "id_ecdsa", "id_rsa"]
            .iter()
            .filter_map(|name| Some(std::env::home_dir()?.join(".ssh").join(name)));
        let offers: Vec<Option<PathBuf>> = match &self.ssh_key {
            Some(key) => vec![Some(key.clone())],
            None => variable("SSH_AUTH_SOCK")
                .map(|_| None)
                .into_iter()
                .chain(usual.filter(|key| key.is_file()).map(Some))
                .collect(),
        };
        Some(match offers.get(attempt - 1)? {
            Some(key) => Cred::ssh_key(user, None, key, passphrase().as_deref()),
            None => Cred::ssh_key_from_agent(user),
        })
    }

    pub fn refused(&self) -> anyhow::Error {
        let Address { url, transport, .. } = &self.address;
        match (transport, self.login_is_known()) {
            (Transport::Ssh, _) => failure(
                format!("{url} accepted no SSH key"),
                "pass `--ssh-key` with a key that may write to it (PDBOPS_KEY_PASSPHRASE unlocks one), or start an agent",
            ),
            (_, true) => failure(
                format!("{url} refused the token"),
                "check that it has not expired, and that it may write to this repository",
            ),
            (_, false) => failure(
                format!("{url} asks for credentials"),
                "set PDBOPS_GIT_TOKEN, pass `--token-file`, or set up a git credential helper",
            ),
        }
    }

    fn login_is_known(&self) -> bool {
        self.token.is_some() || self.address.login.is_some() || self.helped.get().is_some_and(Option::is_some)
    }

    /// The refusal behind the last failure, if that is what it was.
    pub fn take_refusal(&self) -> Option<anyhow::Error> {
        self.refusal.take()
    }
}
