//! Finds the files of the git repository that an Application or a Flux source names.

use std::path::PathBuf;

use super::context::Context;
use super::gaps::not_visible;
use super::resolve::PathResolver;
use crate::config::RepoEntry;
use crate::git::address;
use crate::model::{Cause, Gap, GitOpsObject};
use crate::source::repo::fetch::{Failure, GitSource, Revision};
use crate::source::repo::files::Walker;
use crate::source::repo::graph::Leniency;
use crate::source::repo::programs::OrGap;
use crate::text::paths;

const HELP: &str = "pass `--remote` to fetch it, or list its host under `remote` or its checkout under `repos` in pdbops.yaml";

const HELP_IF_HERE_TOO: &str = "if that is another address of this repo, list it under `repos` in pdbops.yaml with `path: .`; otherwise pass `--remote`";

pub struct Repositories<'a> {
    pub here: PathResolver<'a>,
    /// The identities of this checkout's remotes.
    remotes: Vec<String>,
    checkouts: &'a [RepoEntry],
}

/// A path in a repository, which `object` needs.
pub struct Wanted<'a> {
    pub object: &'a GitOpsObject,
    pub url: &'a str,
    /// A branch, tag or commit, or empty for the default branch.
    pub revision: &'a str,
    /// The same as the deployer asks a server for it.
    pub to_fetch: Revision,
    pub has_submodules: bool,
    pub path: &'a str,
    /// False if the path's being here would say nothing, as for the top, which every repo has.
    pub may_be_here: bool,
}

impl<'a> Repositories<'a> {
    /// `directory` is where the search started.
    pub fn new(walker: &'a Walker<'a>, directory: &str, checkouts: &'a [RepoEntry]) -> Self {
        let remotes = walker.tree.remotes(directory);
        Self {
            here: PathResolver::here(walker, directory),
            remotes: remotes.iter().map(|url| address::identity(url)).collect(),
            checkouts,
        }
    }

    pub fn open(&self, wanted: &Wanted, context: Context) -> OrGap<PathResolver<'a>> {
        let mut files = self.find(wanted, context)?;
        if let Some(spec) = &mut files.spec {
            spec.commit = context
                .cluster
                .commit(wanted.url, wanted.revision)
                .map(str::to_owned);
        }
        Ok(files)
    }

    fn find(&self, wanted: &Wanted, context: Context) -> OrGap<PathResolver<'a>> {
        let identity = address::identity(wanted.url);
        let (object, revision) = (wanted.object, wanted.revision);
        if let Some(checkout) = self.listed(wanted.url) {
            return Ok(self
                .open_checkout(checkout, &identity, wanted)?
                .at(object, revision));
        }
        if self.is_remote_of_checkout(wanted.url) {
            return Ok(self.here.clone().at(object, revision));
        }
        if self.is_taken_for_here(wanted, context) {
            let source = if wanted.url.is_empty() {
                "a repository with no address"
            } else {
                wanted.url
            };
            return Ok(self
                .here
                .clone()
                .at(object, revision)
                .assumed(object, source));
        }

        let source = GitSource {
            url: wanted.url.to_owned(),
            revision: wanted.to_fetch.clone(),
            has_submodules: wanted.has_submodules,
        };
        let fetched = match wanted.url.starts_with("file:") {
            true => Err(Failure::NotSupported("it is on this machine".to_owned())),
            false => context.renderer.fetcher.repository(&source),
        };
        let checkout = fetched.map_err(|failure| self.not_fetched(wanted, &failure))?;
        Ok(PathResolver {
            resolved: checkout.resolved,
            ..self.mount(&checkout.name, checkout.top)
        })
    }

    /// Another repository is often private, and only a part of what is deployed, so this fails no run.
    fn not_fetched(&self, wanted: &Wanted, failure: &Failure) -> Box<Gap> {
        let Some(reason) = failure.reason() else {
            let is_here_too = wanted.may_be_here && self.here.resolve(wanted.path).is_some();
            let help = if is_here_too { HELP_IF_HERE_TOO } else { HELP };
            return Gap {
                cause: Cause::NotFetched,
                ..*not_read(wanted, "was not fetched", help)
            }
            .into();
        };
        let help = "check the address, the revision and git's login, or list its checkout under `repos` in pdbops.yaml";
        Box::new(Gap {
            cause: match failure {
                Failure::NotSupported(_) => Cause::NotFollowed,
                _ => Cause::FetchFailed,
            },
            ..*not_read(wanted, &format!("cannot be fetched: {reason}"), help)
        })
    }

    /// Whether the checkout's remotes or the config say which files are at this address.
    pub fn knows(&self, url: &str) -> bool {
        self.listed(url).is_some() || self.is_remote_of_checkout(url)
    }

    /// A fork or a mirror nearly always keeps the original's name.
    pub fn may_be_fork_of(&self, url: &str) -> bool {
        let identity = address::identity(url);
        let has_its_name =
            |remote: &String| paths::file_name(remote) == paths::file_name(&identity);
        url.is_empty()
            || url.contains(['$', '{'])
            || self.remotes.is_empty()
            || self.remotes.iter().any(has_its_name)
    }

    fn listed(&self, url: &str) -> Option<&'a RepoEntry> {
        let identity = address::identity(url);
        let mut checkouts = self.checkouts.iter();
        checkouts.find(|checkout| address::identity(&checkout.url) == identity)
    }

    fn is_remote_of_checkout(&self, url: &str) -> bool {
        self.remotes.contains(&address::identity(url))
    }

    /// In a fork or a mirror, the objects name the original and none of this checkout's remotes. Then
    /// only a path can tell which of their repositories this is.
    fn is_taken_for_here(&self, wanted: &Wanted, context: Context) -> bool {
        let Some(path) = self
            .here
            .resolve(wanted.path)
            .filter(|_| wanted.may_be_here)
        else {
            return false;
        };
        let is_unknown = wanted.url.is_empty() || wanted.url.contains(['$', '{']);
        let is_fork = || {
            !self
                .remotes
                .iter()
                .any(|it| context.in_repo.repositories().contains(it))
        };
        is_unknown || self.here.walker.is_output(&path) || is_fork()
    }

    fn open_checkout(
        &self,
        checkout: &RepoEntry,
        identity: &str,
        wanted: &Wanted,
    ) -> OrGap<PathResolver<'a>> {
        let tree = self.here.tree();
        if self.here.bases.contains(&checkout.path) {
            return Ok(self.here.clone());
        }
        match tree.real(&checkout.path) {
            Ok(top) if tree.is_dir(&checkout.path) => Ok(self.mount(identity, top)),
            _ => {
                let problem = format!("has no checkout at {}", checkout.path);
                Err(not_read(
                    wanted,
                    &problem,
                    "check it out there, or fix `repos` in pdbops.yaml",
                ))
            }
        }
    }

    fn mount(&self, name: &str, top: PathBuf) -> PathResolver<'a> {
        let name = self.here.tree().mount_repository(name, top);
        PathResolver::elsewhere(self.here.walker, &name, Leniency::All)
    }
}

/// `problem` completes a sentence about the repository.
fn not_read(wanted: &Wanted, problem: &str, help: &str) -> Box<Gap> {
    let problem = match wanted.url {
        "" => format!("points at {}, which is not in this repo", wanted.path),
        url => format!("points at {} in {url}, which {problem}", wanted.path),
    };
    Box::new(not_visible(wanted.object, &problem, help))
}
