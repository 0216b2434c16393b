//! The flags for git and forges. No secret is a flag's value, since arguments are public.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::WriteArgs;
use crate::run::forge::ForgeRequest;
use crate::run::push::PushRequest;
use crate::sink::forge;

#[derive(Debug, Args)]
#[command(next_help_heading = "Repository")]
pub struct ForgeArgs {
    /// The repository [default: this checkout's origin]
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// A file that holds the token [default: $PDBOPS_GIT_TOKEN, or git's credential helpers]
    #[arg(
        long,
        value_name = "FILE",
        env = "PDBOPS_GIT_TOKEN_FILE",
        hide_env_values = true
    )]
    pub token_file: Option<PathBuf>,
    /// Log in as the GitHub App with this id or client id, in place of a token
    #[arg(
        long,
        value_name = "ID",
        env = "PDBOPS_GITHUB_APP_ID",
        hide_env_values = true,
        requires = "github_app_key"
    )]
    pub github_app_id: Option<String>,
    /// That App's private key
    #[arg(
        long,
        value_name = "FILE",
        env = "PDBOPS_GITHUB_APP_KEY",
        hide_env_values = true,
        requires = "github_app_id"
    )]
    pub github_app_key: Option<PathBuf>,
    /// More certificates to trust, as PEM
    #[arg(
        long,
        value_name = "FILE",
        env = "GIT_SSL_CAINFO",
        hide_env_values = true
    )]
    pub ca_file: Option<PathBuf>,
    /// The kind of forge [default: detected]
    #[arg(long, value_name = "KIND", help_heading = "Pull requests")]
    pub forge: Option<forge::Kind>,
    /// The root of the forge's API, which gets the token too [default: on the repository's host]
    #[arg(long, value_name = "URL", help_heading = "Pull requests")]
    pub forge_url: Option<String>,
}

#[derive(Debug, Args)]
pub struct PushArgs {
    /// The branch to commit to
    #[arg(long, value_name = "BRANCH")]
    pub branch: String,
    /// Make the branch a proposal: this branch plus one commit
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    /// The branch, tag or commit to read PATHs at [default: the repository's default branch]
    #[arg(long = "ref", value_name = "REF", conflicts_with = "base")]
    pub reference: Option<String>,
    /// Propose each owner's edits on a branch of their own, BRANCH-OWNER
    #[arg(long, value_name = "KEY", requires = "base")]
    pub split_by: Option<SplitBy>,
    /// Print the diff, and push nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub write: WriteArgs,
    #[command(flatten)]
    pub forge: ForgeArgs,
    /// The SSH private key [default: the agent, then ~/.ssh]
    #[arg(
        long,
        value_name = "FILE",
        env = "PDBOPS_SSH_KEY",
        hide_env_values = true,
        help_heading = "Repository"
    )]
    pub ssh_key: Option<PathBuf>,
    /// The trusted SSH host keys [default: ~/.ssh/known_hosts and the system's]
    #[arg(
        long,
        value_name = "FILE",
        env = "PDBOPS_KNOWN_HOSTS",
        hide_env_values = true,
        help_heading = "Repository"
    )]
    pub known_hosts: Option<PathBuf>,
    /// Open, update or close the proposal's pull request
    #[arg(long, requires = "base", help_heading = "Pull requests")]
    pub pull_request: bool,
    /// A label for the pull request; may be repeated
    #[arg(
        long = "label",
        value_name = "NAME",
        requires = "pull_request",
        help_heading = "Pull requests"
    )]
    pub labels: Vec<String>,
    /// A template for the pull request's description
    #[arg(
        long,
        value_name = "FILE",
        requires = "pull_request",
        help_heading = "Pull requests"
    )]
    pub description_template: Option<PathBuf>,
    /// A template for the commit message, whose first line is also the pull request's title
    #[arg(long, value_name = "FILE", help_heading = "Commit")]
    pub commit_template: Option<PathBuf>,
    /// The commit's author
    #[arg(
        long,
        value_name = "NAME",
        env = "GIT_AUTHOR_NAME",
        default_value = "pdbops",
        hide_env_values = true,
        help_heading = "Commit"
    )]
    pub author_name: String,
    /// The author's address
    #[arg(
        long,
        value_name = "EMAIL",
        env = "GIT_AUTHOR_EMAIL",
        default_value = "pdbops@localhost",
        hide_env_values = true,
        help_heading = "Commit"
    )]
    pub author_email: String,
    /// Sign the commit with this OpenSSH private key, which is ed25519 or ecdsa-p256
    #[arg(
        long,
        value_name = "FILE",
        env = "PDBOPS_SIGNING_KEY",
        hide_env_values = true,
        help_heading = "Commit"
    )]
    pub signing_key: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SplitBy {
    Owner,
}

impl ForgeArgs {
    pub fn to_request(&self) -> ForgeRequest {
        let id = self.github_app_id.as_ref().map(|it| it.trim().to_owned());
        ForgeRequest {
            repo: self.repo.clone(),
            token_file: self.token_file.clone(),
            ca_file: self.ca_file.clone(),
            forge: self.forge,
            forge_url: self.forge_url.clone(),
            github_app: id.zip(self.github_app_key.clone()),
        }
    }
}

impl PushArgs {
    pub fn to_request(&self) -> PushRequest {
        PushRequest {
            branch: self.branch.clone(),
            base: self.base.clone(),
            reference: self.reference.clone(),
            dry_run: self.dry_run,
            splits_by_owner: self.split_by == Some(SplitBy::Owner),
            status: self.write.status.clone(),
            forge: self.forge.to_request(),
            ssh_key: self.ssh_key.clone(),
            known_hosts: self.known_hosts.clone(),
            pull_request: self.pull_request,
            labels: self.labels.clone(),
            description_template: self.description_template.clone(),
            commit_template: self.commit_template.clone(),
            author_name: self.author_name.clone(),
            author_email: self.author_email.clone(),
            signing_key: self.signing_key.clone(),
        }
    }
}
