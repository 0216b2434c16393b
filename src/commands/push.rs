//! `pdbops push`.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::load::Loaded;
use super::output::{self, Output};
use super::pick::{Need, Picked};
use super::project::Project;
use super::{Exit, forge, write};
use crate::analysis::Options;
use crate::cli::PushArgs;
use crate::model::{Gap, Object, Place};
use crate::plan::status::StatusFiles;
use crate::report::{Moment, Report, View, proposal};
use crate::sink::forge::{Forge, Proposal};
use crate::sink::git::address::Transport;
use crate::sink::git::commit::Author;
use crate::sink::git::{Checkouts, Delivery, Draft, Outcome, setup};
use crate::source::tree::Tree;
use crate::system::failure::failure;
use crate::system::log;
use crate::{config, paths};

/// What an attempt leaves for the report and the pull request.
struct Attempt {
    loaded: Vec<Loaded>,
    reports: Vec<Report>,
    title: String,
    description: String,
}

pub fn run(args: &PushArgs, output: Output) -> Result<Exit> {
    let source = &args.write.source;
    if source.cluster && source.env.is_none() {
        return Err(failure(
            "`push --cluster` needs a name for the cluster",
            "pass `--env NAME`; its budgets then go to a directory of that name",
        ));
    }
    let credentials = forge::credentials(&args.forge, args.forge.repo.clone(), args.ssh_key.clone())?;
    let host_keys = (credentials.address.transport == Transport::Ssh).then_some(args.known_hosts.as_deref());
    setup::configure(source.timeout(), args.forge.ca_file.as_deref(), host_keys)?;
    let author = Author::new(&args.author_name, &args.author_email, args.signing_key.as_deref())?;
    let forge = (args.pull_request && !args.dry_run)
        .then(|| forge::connect(&args.forge, &credentials, source.timeout()))
        .transpose()?;
    let commit_template = template(args.commit_template.as_deref(), proposal::COMMIT_TEMPLATE)?;
    let description_template = template(args.description_template.as_deref(), proposal::DESCRIPTION_TEMPLATE)?;
    // Paths are already from the top of the repository.
    let roots = ("/".to_owned(), "/".to_owned());

    let delivery = Delivery {
        credentials: &credentials,
        author: &author,
        branch: &args.branch,
        base: args.base.as_deref(),
        reference: args.reference.as_deref(),
        needs_source: !source.cluster && !source.is_stdin(),
        dry_run: args.dry_run,
        timeout: source.timeout(),
    };
    let (outcome, attempt) = delivery.run(|checkouts| {
        let (loaded, mut reports) = analyse(args, checkouts)?;
        // A proposal is replaced whole, so part of one would take back the rest.
        if args.base.is_some() && reports.iter().any(|report| !report.is_complete) {
            reports.iter_mut().for_each(|report| report.changes.clear());
        }
        let view = View { is_done: true, ..output.view(&reports, Moment::After, &roots) };
        let fill = |template: &str, limit| proposal::fill(template, &view, limit).map_err(|error| anyhow!(error));
        let message = fill(&commit_template, 100_000).context("cannot make the commit message")?;
        let description = forge
            .as_ref()
            .map(|forge| fill(&description_template, forge.body_limit()))
            .transpose()
            .context("cannot make the description")?;
        let title = message.trim().lines().next().unwrap_or_default().to_owned();
        let draft = Draft {
            changes: write::changes_of(&reports)?,
            message,
            writers: reports.iter().map(|report| report.writer.clone()).collect(),
            outs: reports.iter().map(|report| report.out.clone()).collect(),
        };
        Ok((draft, Attempt { loaded, reports, title, description: description.unwrap_or_default() }))
    })?;

    let exit = Exit::of(attempt.reports.iter().all(Report::is_whole), false);
    let view = View { is_done: !args.dry_run, ..output.view(&attempt.reports, Moment::After, &roots) };
    if !matches!(outcome, Outcome::AlreadyProposed(_)) || args.write.format != crate::report::Format::Text {
        output::report_done(&view, args.write.format)?;
    } else {
        output::log_notices(&attempt.reports);
    }
    let branch = &args.branch;
    log::info(&match outcome {
        Outcome::Pushed(commit) => format!("Pushed {commit:.8} to {branch}."),
        Outcome::AlreadyProposed(commit) => format!("{branch} already proposes this, in {commit:.8}."),
        Outcome::DryRun => "This is a dry run; nothing was pushed.".to_owned(),
        Outcome::NothingToDo | Outcome::Obsolete => format!("Nothing was pushed to {branch}."),
    });
    if let (Some(forge), Some(base)) = (&forge, &args.base) {
        pull_request(forge, &Proposal { branch, base, labels: &args.labels }, outcome, exit, &attempt)?;
    }
    output::log_coverage(&attempt.loaded);
    Ok(exit)
}

fn template(file: Option<&Path>, built_in: &str) -> Result<String> {
    file.map_or(Ok(built_in.to_owned()), |file| {
        std::fs::read_to_string(file).with_context(|| format!("cannot read the template {}", file.display()))
    })
}

fn pull_request(forge: &Forge, proposal: &Proposal, outcome: Outcome, exit: Exit, attempt: &Attempt) -> Result<()> {
    let said = match outcome {
        Outcome::Obsolete if exit == Exit::Done => forge.withdraw(proposal).context("cannot close the pull request")?,
        Outcome::NothingToDo | Outcome::Obsolete | Outcome::DryRun => None,
        _ => Some(
            forge
                .propose(proposal, &attempt.title, &attempt.description)
                .context("the branch is pushed, but its pull request is not up to date")?,
        ),
    };
    said.iter().for_each(|said| log::info(said));
    Ok(())
}

fn analyse(args: &PushArgs, checkouts: &Checkouts) -> Result<(Vec<Loaded>, Vec<Report>)> {
    let source = &args.write.source;
    let export = checkouts.source.export((source.cluster || source.is_stdin()).then_some(config::FILE_NAME))?;
    let project = Project::open(source, Tree::exported(export.top, "."))?;
    let status = args.write.status.as_deref();
    let mut loaded = Vec::new();
    for mut picked in project.pick(if status.is_some() { Need::One } else { Need::Fixed })? {
        for path in
            project.paths.iter().map(String::as_str).chain([picked.out.as_str()]).chain(status).map(paths::clean)
        {
            if paths::escapes(&path) || path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
                return Err(failure(
                    format!("{path} is not a path in the repository"),
                    "for `push`, give paths from the repository's top",
                ));
            }
        }
        let holds_source = project.paths.iter().any(|path| paths::contains(&picked.out, path));
        if checkouts.is_same && holds_source {
            return Err(failure(
                format!("the output directory {} holds the manifests too", picked.out),
                "choose another `--out`",
            ));
        } else if !checkouts.is_same && !holds_source {
            add_hand_written(&project, &mut picked)?;
        }
        add_submodules(&project, &export.submodules, &mut picked);
        let stored = checkouts.target.stored(&picked.out)?;
        loaded.push(project.assemble(picked, stored, checkouts.is_same.then_some(args.write.change.fix)));
    }
    let options = Options { is_synced_branch: !checkouts.is_same, ..project.options(&args.write.change) };
    let read = |path: &str| {
        Ok(StatusFiles { before: checkouts.target.read(path)?, proposed: checkouts.branch.read(path).ok().flatten() })
    };
    let reports = write::draft(&project, &loaded, &options, status, &read)?;
    let mut rows = reports.iter().filter(|report| report.is_complete).flat_map(|report| &report.workloads);
    if let Some(row) = rows.find(|row| row.workload.namespace.is_none() && row.decision == "generate") {
        let cause = format!(
            "{} {} names no namespace, so its budget would land wherever the branch is synced to",
            row.workload.kind, row.workload
        );
        return Err(failure(cause, "pass `--default-namespace NAME`, or set the namespace in the manifests"));
    }
    Ok((loaded, reports))
}

/// A budget that a person put in the output directory of the source's own branch still covers its pods.
fn add_hand_written(project: &Project, picked: &mut Picked) -> Result<()> {
    for (path, text) in project.tree.stored(&picked.out)? {
        if !crate::environment::has_header(&text) {
            picked.found.objects.extend(project.decoder().stream(&text, crate::model::Origin::Rendered(path)));
        }
    }
    Ok(())
}

fn add_submodules(project: &Project, submodules: &[String], picked: &mut Picked) {
    let reader = project.reader();
    let is_read = |module: &&String| {
        project.paths.iter().any(|path| paths::contains(path, module)) && !reader.is_excluded(module)
    };
    let gap = |module: &String| {
        Gap::not_visible(
            format!("the submodule {module} was not fetched"),
            "run pdbops in its repository, or add it to `exclude`",
            Place::in_file(module),
        )
    };
    picked.found.objects.extend(submodules.iter().filter(is_read).map(gap).map(Object::from));
}
