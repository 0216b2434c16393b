//! Plans the changes from a repository's commits, pushes them, and keeps their pull request.

mod from_commit;
mod overdue;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::forge::ForgeRequest;
use super::{Request, Run, writing};
use crate::engine::change::Change;
use crate::git::setup;
use crate::report::{Stage, proposal};
use crate::sink::branch::commit::Author;
use crate::sink::branch::{Delivery, Draft, Outcome, Snapshots};
use crate::sink::forge::{Forge, Proposal};
use crate::system::failure::failure;
use crate::text::digest::digest;

const LONGEST_COMMIT_MESSAGE: usize = 100_000;

/// The flags of `push`; `cli::flags` describes them.
pub struct PushRequest {
    pub branch: String,
    pub base: Option<String>,
    pub reference: Option<String>,
    pub dry_run: bool,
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
    pub outcome: Outcome,
    /// With `--pull-request`.
    pull_request: Option<(Forge, PullRequestText)>,
}

struct PullRequestText {
    title: String,
    description: String,
    /// A digest of the changes.
    content: String,
}

struct Templates {
    commit: String,
    description: String,
}

/// Pushes the branch. The caller reports that, and then calls [`Pushed::update_pull_request`], so
/// that a forge which fails does not hide a push that succeeded.
pub fn push(request: &Request, push: &PushRequest) -> Result<Pushed> {
    if request.source.is_cluster() && request.env.is_none() {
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
        needs_source: request.source.is_paths(),
        dry_run: push.dry_run,
        timeout: request.timeout,
    };
    let (outcome, (run, text)) = delivery.run(|snapshots| {
        let run = plan(request, &credentials.address.urls(), push, snapshots)?;
        let draft = draft(&run, &templates)?;
        let text = forge
            .as_ref()
            .map(|forge| describe(&run, &draft, &templates, forge));
        Ok((draft, (run, text.transpose()?)))
    })?;
    Ok(Pushed {
        run,
        outcome,
        pull_request: forge.zip(text),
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

fn draft(run: &Run, templates: &Templates) -> Result<Draft> {
    let message = fill(&templates.commit, run, LONGEST_COMMIT_MESSAGE)
        .context("cannot make the commit message")?;
    Ok(Draft {
        changes: writing::changes(&run.plans)?,
        message,
        writers: run.plans.iter().map(|plan| plan.writer.clone()).collect(),
        outs: run.plans.iter().map(|plan| plan.out.clone()).collect(),
    })
}

fn describe(
    run: &Run,
    draft: &Draft,
    templates: &Templates,
    forge: &Forge,
) -> Result<PullRequestText> {
    let title = draft
        .message
        .trim()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned();
    let description = fill(&templates.description, run, forge.body_limit())
        .context("cannot make the description")?;

    // The status file only follows from the other changes, and the rest of an edited file is not ours.
    let mut changes: Vec<&Change> = draft
        .changes
        .iter()
        .filter(|it| !it.reasons.is_empty())
        .collect();
    if changes.is_empty() {
        changes.extend(&draft.changes);
    }
    let content: String = changes
        .iter()
        .map(|it| {
            format!(
                "{:?} {:?} {:?}\n",
                it.path,
                it.reasons,
                it.after().filter(|_| !it.is_edit)
            )
        })
        .collect();
    Ok(PullRequestText {
        title,
        description,
        content: digest(&content, 16),
    })
}

fn fill(template: &str, run: &Run, limit: usize) -> Result<String> {
    proposal::fill(template, &run.view(Stage::Applied), limit).map_err(|error| anyhow!(error))
}

impl Templates {
    fn read(push: &PushRequest) -> Result<Self> {
        let read = |file: Option<&Path>, built_in: &str| match file {
            Some(file) => std::fs::read_to_string(file)
                .with_context(|| format!("cannot read the template {}", file.display())),
            None => Ok(built_in.to_owned()),
        };
        Ok(Self {
            commit: read(push.commit_template.as_deref(), proposal::COMMIT_TEMPLATE)?,
            description: read(
                push.description_template.as_deref(),
                proposal::DESCRIPTION_TEMPLATE,
            )?,
        })
    }
}

impl Pushed {
    /// Opens, updates or closes the proposal's pull request, if `--pull-request` asks for one.
    pub fn update_pull_request(&self, push: &PushRequest) -> Result<()> {
        let (Some((forge, text)), Some(base)) = (&self.pull_request, &push.base) else {
            return Ok(());
        };
        let proposal = Proposal {
            branch: &push.branch,
            base,
            labels: &push.labels,
            content: &text.content,
        };

        let message = match self.outcome {
            Outcome::Pushed(_) | Outcome::AlreadyProposed(_) => Some(
                forge
                    .propose(&proposal, &text.title, &text.description)
                    .context("the branch is pushed, but its pull request is not up to date")?,
            ),
            // A run that could not finish does not know that nothing is left to propose.
            Outcome::Obsolete if self.run.is_finished() => forge
                .withdraw(&proposal)
                .context("cannot close the pull request")?,
            Outcome::Obsolete | Outcome::NothingToDo | Outcome::DryRun => None,
        };
        if let Some(message) = message {
            tracing::info!("{message}");
        }
        Ok(())
    }
}
