//! Talks to a remote repository through a private, temporary one.

mod push;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use git2::{
    AutotagOption, Config, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions, RemoteRedirect,
    Repository, RepositoryInitOptions,
};

use super::address::Transport;
use super::credentials::Credentials;
use super::{branch_ref, config, resolve_commit};
use crate::system::failure::failure;
use crate::system::{progress, proxy, scratch};
pub use push::{BranchUpdate, PushMode};

/// How much history to fetch.
#[derive(Clone, Copy)]
pub enum Depth {
    /// So many commits of each name.
    Commits(i32),
    Full,
}

impl Depth {
    /// Only the commits that are asked for.
    pub const SHALLOW: Self = Self::Commits(1);
}

/// The remote's refs, by their full names.
pub struct Refs {
    by_name: HashMap<String, Oid>,
    /// The full name of the branch that the remote's HEAD names, which may not exist.
    pub default_branch: Option<String>,
}

impl Refs {
    pub fn contains(&self, full_name: &str) -> bool {
        self.by_name.contains_key(full_name)
    }

    /// The full name of the branch, or else the tag or other ref, that goes by this name.
    pub fn named(&self, name: &str) -> Option<String> {
        let full_names = [
            branch_ref(name),
            format!("refs/tags/{name}"),
            name.to_owned(),
        ];
        full_names.into_iter().find(|name| self.contains(name))
    }

    /// A ref that is at this commit.
    pub fn at(&self, id: &str) -> Option<&str> {
        let id = id.parse::<Oid>().ok()?;
        let names = self
            .by_name
            .iter()
            .filter(|(name, it)| **it == id && name.starts_with("refs/"));
        names.map(|(name, _)| name.trim_end_matches("^{}")).min()
    }

    /// The short names of all branches.
    pub fn branches(&self) -> impl Iterator<Item = &str> {
        self.by_name
            .keys()
            .filter_map(|name| name.strip_prefix("refs/heads/"))
    }

    /// The commit that a branch is at.
    pub fn branch(&self, name: &str) -> Option<Oid> {
        self.by_name.get(&branch_ref(name)).copied()
    }
}

pub struct Remote<'a> {
    /// The temporary repository, in which fetched commits can be read and new ones made.
    pub repo: Repository,
    /// Where `repo` is.
    directory: PathBuf,
    /// The remote repository itself, if it is a local path.
    local: Option<Repository>,
    credentials: &'a Credentials,
    proxy: Option<String>,
    timeout: Duration,
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.directory);
    }
}

impl<'a> Remote<'a> {
    /// Makes the temporary repository. It does not use the network yet.
    pub fn open(credentials: &'a Credentials, timeout: Duration) -> Result<Self> {
        let directory = scratch::directory()?;
        let mut options = RepositoryInitOptions::new();
        options.bare(true).external_template(false);
        Repository::init_opts(&directory, &options)?;

        let address = &credentials.address;
        let local = match address.transport {
            Transport::Local => Some(open_as_alternate(&address.url, &directory)?),
            Transport::Http | Transport::Ssh => None,
        };

        // The user's config has been applied to the address, and libgit2 must not apply it again.
        let repo = Repository::open_bare(&directory)?;
        repo.set_config(&Config::open(&directory.join("config"))?)?;
        Ok(Self {
            repo,
            proxy: proxy::for_url(&address.url, config::proxy(&address.url)),
            directory,
            local,
            credentials,
            timeout,
        })
    }

    /// Another temporary repository for the same remote, with nothing fetched.
    pub fn open_again(&self) -> Result<Self> {
        Self::open(self.credentials, self.timeout)
    }

    pub fn url(&self) -> &str {
        &self.credentials.address.url
    }

    /// Lists the remote's refs as they are at this moment.
    pub fn refs(&self) -> Result<Refs> {
        let _step = progress::step(format!("connecting to {}", self.url()));
        if let Some(local) = &self.local {
            return local_refs(local);
        }

        let started = Instant::now();
        let mut remote = self.repo.remote_anonymous(self.url())?;
        // Only a fetch takes extra headers, so this is one of nothing.
        remote
            .download(
                &["refs/pdbops/none/*:refs/none/*"],
                Some(&mut self.fetch_options()),
            )
            .map_err(|error| self.explain(&error, started))?;

        let mut by_name = HashMap::new();
        for head in remote.list()? {
            by_name.insert(head.name().to_owned(), head.oid());
        }
        let default_branch = match remote.default_branch() {
            Ok(name) => name.as_str().ok().map(str::to_owned),
            Err(_) => None,
        };
        Ok(Refs {
            by_name,
            default_branch,
        })
    }

    /// Fetches each name, which is a full ref name or a commit's id, and returns their commits in
    /// the same order. A ref may have moved since `refs` listed it.
    pub fn fetch(&self, names: &[&str], depth: Depth) -> Result<Vec<Oid>> {
        if self.local.is_none() && !names.is_empty() {
            let into_refs = names
                .iter()
                .enumerate()
                .map(|(index, name)| format!("+{name}:{}", fetched_ref(index)));
            self.download(&Vec::from_iter(into_refs), depth)?;
        }

        let mut commits = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let commit = match &self.local {
                Some(local) => resolve_commit(local, name),
                None => resolve_commit(&self.repo, &fetched_ref(index)),
            };
            commits.push(commit.with_context(|| format!("{} has no commit {name}", self.url()))?);
        }
        Ok(commits)
    }

    /// Fetches a commit that no ref is at. libgit2 can ask for one only if the server announces that
    /// it may, which stock git does not. From such a server, it takes all history to reach it.
    pub fn fetch_commit(&self, id: &str) -> Result<Oid> {
        let error = match self.fetch(&[id], Depth::SHALLOW) {
            Ok(commits) => return Ok(commits[0]),
            Err(error) => error,
        };
        if !error.to_string().contains("cannot fetch a specific object") {
            return Err(error);
        }
        self.download(
            &["heads", "tags"].map(|it| format!("+refs/{it}/*:refs/all/{it}/*")),
            Depth::Full,
        )?;
        resolve_commit(&self.repo, id).with_context(|| {
            format!(
                "no branch or tag of {} leads to the commit {id}",
                self.url()
            )
        })
    }

    fn proxy_options(&self) -> ProxyOptions<'static> {
        let mut options = ProxyOptions::new();
        if let Some(url) = &self.proxy {
            options.url(url);
        }
        options
    }

    fn fetch_options(&self) -> FetchOptions<'_> {
        // libgit2's own limit is for one read, and a server that trickles never reaches it.
        let (started, mut callbacks) = (Instant::now(), self.credentials.callbacks());
        callbacks
            .transfer_progress(move |_| started.elapsed() < self.timeout)
            .sideband_progress(move |_| started.elapsed() < self.timeout);

        let mut options = FetchOptions::new();
        options
            .remote_callbacks(callbacks)
            .proxy_options(self.proxy_options())
            .custom_headers(&self.credentials.headers())
            .follow_redirects(RemoteRedirect::None)
            .download_tags(AutotagOption::None)
            .update_fetchhead(false);
        options
    }

    fn download(&self, refspecs: &[String], depth: Depth) -> Result<()> {
        let _step = progress::step(format!("fetching {}", self.url()));
        let mut options = self.fetch_options();
        options.depth(match depth {
            Depth::Commits(count) => count,
            // This is the depth at which libgit2 fetches all history.
            Depth::Full => i32::MAX,
        });

        let started = Instant::now();
        self.repo
            .remote_anonymous(self.url())?
            .fetch(refspecs, Some(&mut options), None)
            .map_err(|error| self.explain(&error, started))
    }

    /// Turns the error of a network operation that began at `started` into a cause and a next step.
    fn explain(&self, error: &git2::Error, started: Instant) -> anyhow::Error {
        if let Some(refusal) = self.credentials.take_refusal() {
            return refusal;
        }

        let url = self.url();
        let is_ssh = self.credentials.address.transport == Transport::Ssh;
        // A timeout arrives as whichever error the layer above the socket makes of it, so we look
        // at the clock as well as the code.
        let has_timed_out = error.code() == ErrorCode::Timeout
            || (started.elapsed() >= self.timeout && error.class() != ErrorClass::Http);

        match error.code() {
            ErrorCode::Certificate if is_ssh => failure(
                format!("the host key of {url} is unknown, or has changed"),
                "check it with the host's owner, \
                 then put it in known_hosts or the file of `--known-hosts`",
            ),
            ErrorCode::Certificate => failure(
                format!("the certificate of {url} is not trusted"),
                "pass `--ca-file` with the certificate of its authority",
            ),
            ErrorCode::Auth => self.credentials.refusal_error(),
            _ if has_timed_out => failure(
                format!("{url} did not answer in time"),
                "check the network and any proxy; `--timeout` allows more",
            ),
            _ => failure(
                format!("cannot use {url}: {}", error.message()),
                "check the address, the network and any proxy, \
                 and that this account may write to the repository",
            ),
        }
    }
}

/// Opens the local repository at `path`, and lets the temporary repository in `directory` read its
/// objects where they are, so that nothing has to be fetched.
fn open_as_alternate(path: &str, directory: &Path) -> Result<Repository> {
    let local = Repository::open(path).map_err(|error| {
        let cause = format!("cannot open the repository {path}: {}", error.message());
        failure(cause, "check `--repo`")
    })?;

    let objects = local.commondir().join("objects");
    fs::write(
        directory.join("objects/info/alternates"),
        objects.as_os_str().as_encoded_bytes(),
    )?;
    Ok(local)
}

fn local_refs(local: &Repository) -> Result<Refs> {
    let mut by_name = HashMap::new();
    for reference in local.references()?.flatten() {
        if let (Ok(name), Some(target)) = (reference.name(), reference.target()) {
            by_name.insert(name.to_owned(), target);
        }
    }

    let head = local.find_reference("HEAD")?;
    let default_branch = head.symbolic_target().ok().flatten().map(str::to_owned);
    Ok(Refs {
        by_name,
        default_branch,
    })
}

/// The ref in the temporary repository that receives one of the names of a fetch.
fn fetched_ref(index: usize) -> String {
    format!("refs/fetched/{index}")
}
