//! Plans the changes from a repository's commits, pushes them, and keeps their pull request.

mod drafts;
mod from_commit;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::forge::ForgeRequest;
use super::{Request, Run};
use crate::git::checkout::Head;
use crate::git::setup;
use crate::sink::branch::commit::Author;
use crate::sink::branch::{Delivery, Outcome, Outcomes, Scope, Snapshots};
use crate::sink::forge::{Forge, Proposal};
use crate::system::failure::failure;
use drafts::{PullRequestText, Templates};

/// The flags of `push`; `cli::flags` describes them.
pub struct PushRequest {
    pub branch: String,
    pub base: Option<String>,
    pub reference: Option<String>,
    pub dry_run: bool,
    pub splits_by_owner: bool,
    pub status: Option<String>,
    pub forge: ForgeRequest,
    pub ssh_key: Option<PathBuf>,
    pub known_hosts: Option<PathBuf>,
    pub pull_request: bool,
    pub labels: Vec<String>,
    pub description_template: Option<PathBuf>,
    pub commit_template: Option<PathBuf>,
    pub author_name: String,
    pub author_email: String,
    pub signing_key: Option<PathBuf>,
}

pub struct Pushed {
    pub run: Run,
    /// The commit that it read.
    pub source: Head,
    /// By branch. There are several only with `--split-by`.
    pub outcomes: Outcomes,
    /// These two are for `--pull-request`.
    forge: Option<Forge>,
    texts: BTreeMap<String, PullRequestText>,
}

/// Pushes the branch. The caller reports that, and then calls [`Pushed::update_pull_request`], so
/// that a forge which fails does not hide a push that succeeded.
pub fn push(request: &Request, push: &PushRequest) -> Result<Pushed> {
    if request.source.is_cluster() && request.env.is_none() && request.trace.is_none() {
        return Err(failure(
            "`push --cluster` needs a name for the cluster",
            "pass `--env NAME`; its budgets then go to a directory of that name",
        ));
    }

    // Everything that can be wrong with the flags is found before the first fetch.
    let credentials = push
        .forge
        .credentials(push.ssh_key.clone(), request.timeout)?;
    let (ca_file, known_hosts) = (push.forge.ca_file.as_deref(), push.known_hosts.as_deref());
    setup::configure(request.timeout, ca_file, &credentials.address, known_hosts)?;
    let author = Author::new(
        &push.author_name,
        &push.author_email,
        push.signing_key.as_deref(),
    )?;
    let forge = if push.pull_request && !push.dry_run {
        Some(push.forge.connect(&credentials, request.timeout)?)
    } else {
        None
    };
    let templates = Templates::read(push)?;

    let delivery = Delivery {
        credentials: &credentials,
        author: &author,
        branch: &push.branch,
        base: push.base.as_deref(),
        reference: push.reference.as_deref(),
        needs_source: request.repo_paths().is_some(),
        scope: &Scope::new(request.source.is_cluster(), &request.namespaces),
        dry_run: push.dry_run,
        timeout: request.timeout,
        split_from: None,
    };
    let (mut outcomes, (run, source, texts)) = delivery.run(|snapshots| {
        let run = plan(request, &credentials.address.urls(), push, snapshots)?;
        let (drafts, texts) = drafts::of(&run, push, &templates, forge.as_ref())?;
        let source = Head {
            origin: credentials.address.urls().into_iter().next(),
            commit: snapshots.source.commit,
            branch: snapshots.source_branch(),
            is_clean: true,
            is_ahead: false,
            directory: String::new(),
        };
        Ok((drafts, (run, source, texts)))
    })?;
    // With one branch, a failure leaves nothing to report.
    if outcomes.len() == 1
        && let Some(only) = outcomes.first_entry().filter(|it| it.get().is_err())
    {
        only.remove()?;
    }
    Ok(Pushed {
        run,
        source,
        outcomes,
        forge,
        texts,
    })
}

fn plan(
    request: &Request,
    urls: &[String],
    push: &PushRequest,
    snapshots: &Snapshots,
) -> Result<Run> {
    let mut run = from_commit::plan(request, urls, push.status.as_deref(), snapshots)?;
    // A proposal is replaced whole. One that left out a halted environment would take back all
    // that it proposed for it.
    if push.base.is_some() && run.plans.iter().any(|plan| plan.is_halted) {
        for plan in &mut run.plans {
            plan.changes.clear();
        }
    }
    Ok(run)
}

impl Pushed {
    /// Opens, updates or closes the pull request of a branch, if `--pull-request` asks for one.
    pub fn update_pull_request(
        &self,
        push: &PushRequest,
        branch: &str,
        outcome: Outcome,
    ) -> Result<()> {
        let (Some(forge), Some(base)) = (&self.forge, &push.base) else {
            return Ok(());
        };
        let text = self.texts.get(branch);
        let proposal = Proposal {
            branch,
            base,
            labels: &push.labels,
            content: text.map_or("", |text| &text.content),
        };

        let message = match (outcome, text) {
            (Outcome::Pushed(_) | Outcome::AlreadyProposed(_), Some(text)) => Some(
                forge
                    .propose(&proposal, &text.title, &text.description)
                    .with_context(|| {
                        format!("{branch} is pushed, but its pull request is not up to date")
                    })?,
            ),
            // A run that could not finish does not know that nothing is left to propose.
            (Outcome::Obsolete, _) if self.run.is_finished() => forge
                .withdraw(&proposal)
                .context("cannot close the pull request")?,
            _ => None,
        };
        if let Some(message) = message {
            tracing::info!("{message}");
        }
        Ok(())
    }
}
