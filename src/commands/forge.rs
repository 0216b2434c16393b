//! Finds the repository, its forge and the pull request from flags, the CI system and the checkout.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::cli::{ForgeArgs, ReviewArgs};
use crate::sink::forge::Forge;
use crate::sink::git::address::Address;
use crate::sink::git::checkout;
use crate::sink::git::credentials::{Credentials, variable};
use crate::system::failure::failure;

pub fn address(given: Option<String>) -> Result<Address> {
    Address::parse(&given.map_or_else(checkout::origin_url, Ok)?)
}

pub fn credentials(args: &ForgeArgs, repo: Option<String>, ssh_key: Option<PathBuf>) -> Result<Credentials> {
    Credentials::new(address(repo)?, args.token_file.as_deref(), ssh_key)
}

pub fn connect(args: &ForgeArgs, credentials: &Credentials, timeout: Duration) -> Result<Forge> {
    Forge::connect(credentials, args.forge, args.forge_url.as_deref(), args.ca_file.as_deref(), timeout)
}

/// The forge, and the number of the pull request to comment on.
pub fn for_comment(args: &ReviewArgs, timeout: Duration) -> Result<(Forge, u64)> {
    let from_github = || Some(variable("GITHUB_REF")?.strip_prefix("refs/pull/")?.split('/').next()?.to_owned());
    let number = args.pr.or_else(|| from_github().or(variable("CI_MERGE_REQUEST_IID"))?.parse().ok());
    let number = number.ok_or_else(|| failure("cannot tell which pull request to comment on", "pass `--pr NUMBER`"))?;
    let on_github = || Some(format!("{}/{}", variable("GITHUB_SERVER_URL")?, variable("GITHUB_REPOSITORY")?));
    let repo = args
        .forge
        .repo
        .clone()
        .or_else(on_github)
        .or(variable("CI_MERGE_REQUEST_PROJECT_URL"))
        .or(variable("CI_PROJECT_URL"));
    Ok((connect(&args.forge, &credentials(&args.forge, repo, None)?, timeout)?, number))
}
