//! Finds the repository, its forge and the pull request from flags, the CI system and the checkout.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::{Request, Source};
use crate::git::address::Address;
use crate::git::checkout;
use crate::git::credentials::{self, Credentials};
use crate::report::{Stage, View, markdown};
use crate::sink::forge::{Access, Forge, Kind, github_app};
use crate::system::env::variable;
use crate::system::failure::failure;
use crate::system::http::Settings;
use crate::text::digest::digest;

/// Each field is the flag of that name; `cli::flags` describes them.
#[derive(Clone, Debug)]
pub struct ForgeRequest {
    pub repo: Option<String>,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub forge: Option<Kind>,
    pub forge_url: Option<String>,
    /// Its id, and the file of its key.
    pub github_app: Option<(String, PathBuf)>,
}

/// The given repository, or else the origin of this checkout.
pub(super) fn address(given: Option<&str>) -> Result<Address> {
    match given {
        Some(url) => Address::parse(url),
        None => Address::parse(&checkout::origin_url()?),
    }
}

impl ForgeRequest {
    pub(super) fn credentials(
        &self,
        ssh_key: Option<PathBuf>,
        timeout: Duration,
    ) -> Result<Credentials> {
        let address = match &self.repo {
            Some(given) => Address::as_git_rewrites(given)?,
            None => address(None)?,
        };
        let token = match (&self.github_app, &self.token_file) {
            (Some((id, key)), _) => {
                Some(github_app::token(id, key, &address, self.access(timeout))?)
            }
            (None, Some(file)) => Some(credentials::read_token(file)?),
            (None, None) => None,
        };
        Credentials::new(address, token, ssh_key, timeout)
    }

    fn access(&self, timeout: Duration) -> Access<'_> {
        let ca_file = self.ca_file.as_deref();
        Access {
            forge: self.forge,
            forge_url: self.forge_url.as_deref(),
            settings: Settings { ca_file, timeout },
        }
    }

    pub(super) fn connect(&self, credentials: &Credentials, timeout: Duration) -> Result<Forge> {
        Forge::connect(credentials, self.access(timeout))
    }
}

/// Keeps the report as one comment on a pull request: the given one, or the one that CI runs for.
pub fn comment(
    view: &View,
    request: &Request,
    mut forge: ForgeRequest,
    number: Option<u64>,
) -> Result<()> {
    let Some(number) = number.or_else(pull_request_of_ci) else {
        return Err(failure(
            "cannot tell which pull request to comment on",
            "pass `--pr NUMBER`",
        ));
    };
    forge.repo = forge.repo.or_else(repository_of_ci);
    let forge = forge.connect(&forge.credentials(None, request.timeout)?, request.timeout)?;

    let text = markdown::render(view, forge.body_limit());
    let outcome = forge.comment(number, &comment_key(view, request), &text)?;
    tracing::info!("{outcome} on pull request {number}.");
    Ok(())
}

fn pull_request_of_ci() -> Option<u64> {
    let on_github = || {
        let reference = variable("GITHUB_REF")?;
        Some(
            reference
                .strip_prefix("refs/pull/")?
                .split('/')
                .next()?
                .to_owned(),
        )
    };
    // A branch pipeline has only a list, such as `group/project!12,group/project!7`.
    let of_branch = || {
        let open = variable("CI_OPEN_MERGE_REQUESTS")?;
        Some(open.split(',').next()?.rsplit('!').next()?.to_owned())
    };
    on_github()
        .or_else(|| variable("CI_MERGE_REQUEST_IID"))
        .or_else(of_branch)?
        .parse()
        .ok()
}

fn repository_of_ci() -> Option<String> {
    match (variable("GITHUB_SERVER_URL"), variable("GITHUB_REPOSITORY")) {
        (Some(server), Some(repository)) => Some(format!("{server}/{repository}")),
        _ => variable("CI_MERGE_REQUEST_PROJECT_URL").or_else(|| variable("CI_PROJECT_URL")),
    }
}

/// Differs for each command and source, so that several jobs can each keep their own comment.
/// Open pull requests hold these keys, so what goes into one must stay exactly as it is.
fn comment_key(view: &View, request: &Request) -> String {
    let command = if view.stage == Stage::Checked {
        "Now"
    } else {
        "After"
    };
    let directory = view.directories.in_repository(".");
    let paths = match &request.source {
        Source::Paths(paths) | Source::Dump(paths) => paths.clone(),
        Source::Stdin => vec!["-".to_owned()],
        Source::Cluster { .. } => Vec::new(),
    };
    let (env, is_cluster) = (&request.env, request.source.is_cluster());
    digest(
        &format!(
            "{command} {directory} {paths:?} {env:?} {is_cluster}{}",
            request.owners.join(" ")
        ),
        12,
    )
}
