//! A private, temporary repository, and its exchanges with the remote one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use git2::{
    AutotagOption, Direction, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions, PushOptions, RemoteRedirect,
    Repository,
};

use super::address::Transport;
use super::credentials::Credentials;
use crate::system::failure::failure;
use crate::system::process::{self, Fault};
use crate::system::scratch;

/// The depth at which libgit2 fetches all history.
const ALL_HISTORY: i32 = i32::MAX;

/// The remote's refs.
#[derive(Default)]
pub struct Refs {
    pub by_name: HashMap<String, Oid>,
    pub default_branch: Option<String>,
}

impl Refs {
    pub fn branch(&self, name: &str) -> Option<Oid> {
        self.by_name.get(&format!("refs/heads/{name}")).copied()
    }
}

pub struct Remote<'a> {
    pub repo: Repository,
    credentials: &'a Credentials,
    timeout: Duration,
    /// The remote itself, if it is on this machine.
    local: Option<Repository>,
    directory: PathBuf,
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.directory);
    }
}

fn proxy() -> ProxyOptions<'static> {
    let mut options = ProxyOptions::new();
    options.auto();
    options
}

impl<'a> Remote<'a> {
    pub fn open(credentials: &'a Credentials, timeout: Duration) -> Result<Self> {
        let address = &credentials.address;
        let directory = scratch::directory()?;
        Repository::init_opts(&directory, git2::RepositoryInitOptions::new().bare(true).external_template(false))?;
        let local = (address.transport == Transport::Local).then(|| Repository::open(&address.url)).transpose();
        let local = local.map_err(|error| {
            failure(format!("cannot open the repository {}: {}", address.url, error.message()), "check `--repo`")
        })?;
        if let Some(local) = &local {
            // Its objects are read where they are.
            std::fs::write(
                directory.join("objects/info/alternates"),
                local.commondir().join("objects").into_os_string().into_encoded_bytes(),
            )?;
        }
        Ok(Self { repo: Repository::open_bare(&directory)?, credentials, timeout, local, directory })
    }

    pub fn url(&self) -> &str {
        &self.credentials.address.url
    }

    pub fn refs(&self) -> Result<Refs> {
        if let Some(local) = &self.local {
            let named = local
                .references()?
                .flatten()
                .filter_map(|reference| Some((reference.name().ok()?.to_owned(), reference.target()?)));
            let head = local.find_reference("HEAD")?;
            return Ok(Refs {
                by_name: named.collect(),
                default_branch: head.symbolic_target().ok().flatten().map(str::to_owned),
            });
        }
        let started = Instant::now();
        let mut remote = self.repo.remote_anonymous(self.url())?;
        let connection = remote
            .connect_auth(Direction::Fetch, Some(self.credentials.callbacks()), Some(proxy()))
            .map_err(|error| self.explain(&error, started))?;
        let by_name = connection.list()?.iter().map(|head| (head.name().to_owned(), head.oid())).collect();
        Ok(Refs {
            by_name,
            default_branch: connection.default_branch().ok().and_then(|name| Some(name.as_str().ok()?.to_owned())),
        })
    }

    /// The commit that each name is at now, which may be newer than `refs` said. A name may be a commit's id.
    pub fn fetch(&self, names: &[&str], with_history: bool) -> Result<Vec<Oid>> {
        if let Some(local) = &self.local {
            return names.iter().map(|name| self.commit_at(local, name, name)).collect();
        } else if names.is_empty() {
            return Ok(Vec::new());
        }
        let started = Instant::now();
        let targets: Vec<String> = (0..names.len()).map(|index| format!("refs/fetched/{index}")).collect();
        let specs: Vec<String> = names.iter().zip(&targets).map(|(name, target)| format!("+{name}:{target}")).collect();
        let mut options = FetchOptions::new();
        options
            .remote_callbacks(self.credentials.callbacks())
            .proxy_options(proxy())
            .follow_redirects(RemoteRedirect::None);
        options.download_tags(AutotagOption::None).update_fetchhead(false).depth(if with_history {
            ALL_HISTORY
        } else {
            1
        });
        self.repo
            .remote_anonymous(self.url())?
            .fetch(&specs, Some(&mut options), None)
            .map_err(|error| self.explain(&error, started))?;
        targets.iter().zip(names).map(|(target, name)| self.commit_at(&self.repo, target, name)).collect()
    }

    fn commit_at(&self, repo: &Repository, revision: &str, name: &str) -> Result<Oid> {
        let found = repo.revparse_single(revision).and_then(|object| object.peel_to_commit());
        found.ok().map(|commit| commit.id()).with_context(|| format!("{} has no commit {name}", self.url()))
    }

    /// Moves the branch to `commit`, if it is still at `expected`. An error says only that this call did not see it succeed.
    pub fn push(&self, commit: Oid, branch: &str, expected: Option<Oid>, is_fast_forward: bool) -> Result<()> {
        let target = format!("refs/heads/{branch}");
        if self.local.is_some() {
            return self.push_locally(commit, &target, expected);
        }
        let started = Instant::now();
        let (refusal, said) =
            (RefCell::new(Some("it did not confirm the update".to_owned())), RefCell::new(Vec::new()));
        let mut callbacks = self.credentials.callbacks();
        callbacks.push_negotiation(|updates| {
            match updates.iter().all(|update| Some(update.src()).filter(|tip| !tip.is_zero()) == expected) {
                true => Ok(()),
                false => Err(git2::Error::from_str("the branch has moved")),
            }
        });
        // A push that the server refuses still returns `Ok`; only this callback hears of it.
        callbacks.push_update_reference(|_, status| {
            refusal.replace(status.map(str::to_owned));
            Ok(())
        });
        callbacks.sideband_progress(|text| {
            let mut said = said.borrow_mut();
            let room = 600_usize.saturating_sub(said.len());
            said.extend(text.iter().take(room));
            true
        });
        let mut options = PushOptions::new();
        options.remote_callbacks(callbacks).proxy_options(proxy()).follow_redirects(RemoteRedirect::None);
        let spec = format!("{}{commit}:{target}", if is_fast_forward { "" } else { "+" });
        self.repo
            .remote_anonymous(self.url())?
            .push(&[spec], Some(&mut options))
            .map_err(|error| self.explain(&error, started))?;
        match refusal.take() {
            None => Ok(()),
            Some(status) => Err(self.rejected(&target, &format!("{status} {}", String::from_utf8_lossy(&said.take())))),
        }
    }

    /// libgit2's local transport skips hooks and overwrites a race, so git itself does this.
    fn push_locally(&self, commit: Oid, target: &str, expected: Option<Oid>) -> Result<()> {
        let lease = format!("--force-with-lease={target}:{}", expected.map(|tip| tip.to_string()).unwrap_or_default());
        let mut git = Command::new("git");
        git.arg("--git-dir")
            .arg(&self.directory)
            .args(["push", "--quiet", "--no-verify", &lease, "--"])
            .arg(std::fs::canonicalize(self.url())?);
        match process::run(git.arg(format!("{commit}:{target}")), self.timeout) {
            Ok(_) => Ok(()),
            Err(Fault::NotInstalled) => {
                Err(failure("pushing to a local repository needs git", "install git, or give `--repo` as a URL"))
            }
            Err(Fault::Failed(said)) => Err(self.rejected(
                target,
                &said
                    .lines()
                    .filter(|line| line.starts_with(" !") || line.starts_with("remote:") || said.lines().count() == 1)
                    .take(3)
                    .collect::<Vec<_>>()
                    .join(" "),
            )),
        }
    }

    fn rejected(&self, target: &str, said: &str) -> anyhow::Error {
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        let help = "if the branch is protected, let this account push to it, or propose the change with `--base` and `--pull-request`";
        failure(
            format!("{} refused the push to {}: {said}", self.url(), target.trim_start_matches("refs/heads/")),
            help,
        )
    }

    fn explain(&self, error: &git2::Error, started: Instant) -> anyhow::Error {
        let (url, message) = (self.url(), error.message());
        if let Some(refusal) = self.credentials.take_refusal() {
            return refusal;
        }
        let is_ssh = self.credentials.address.transport == Transport::Ssh;
        // A time limit surfaces as whichever error the layer above the socket makes of it.
        let is_late = error.code() == ErrorCode::Timeout
            || (started.elapsed() >= self.timeout && error.class() != ErrorClass::Http);
        match error.code() {
            ErrorCode::Certificate if is_ssh => failure(
                format!("the host key of {url} is unknown, or has changed"),
                "check it with the host's owner, then put it in known_hosts or the file of `--known-hosts`",
            ),
            ErrorCode::Certificate => failure(
                format!("the certificate of {url} is not trusted"),
                "pass `--ca-file` with the certificate of its authority",
            ),
            ErrorCode::Auth => self.credentials.refused(),
            _ if is_late => failure(
                format!("{url} did not answer in time"),
                "check the network and any proxy; `--timeout` allows more",
            ),
            _ => failure(
                format!("cannot use {url}: {message}"),
                "check the address, the network and any proxy, and that this account may write to the repository",
            ),
        }
    }
}
