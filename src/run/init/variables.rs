//! The variables that the templates of `pdbops init` are filled in with.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{DEFAULT_IMAGE, InitRequest, Integration, job};
use crate::config::Config;
use crate::git::address::{Address, Transport};
use crate::git::is_branch_name;
use crate::run::project::Project;
use crate::run::{forge, writing};
use crate::sink::metrics::Pushgateway;
use crate::source::cluster::resources::{self, Reading, Wanted};
use crate::text::paths;

#[derive(Serialize)]
pub struct Variables<'a> {
    /// The name of the Kubernetes objects.
    name: String,
    branch: &'a str,
    image: &'a str,
    schedule: &'a str,
    namespaces: &'a [String],
    out: String,
    destination: Option<&'a str>,
    version: &'static str,
    schema: Option<String>,
    /// The rules of its ClusterRole.
    rules: Vec<RbacRule>,
    /// Those for the deployers that a traced job reads. Empty for any other.
    trace_rules: Vec<RbacRule>,
    /// Those of a forecast's ClusterRole.
    forecast_rules: Vec<RbacRule>,
    has_kustomization: bool,
    #[serde(flatten)]
    repository: Option<Repository>,
}

/// The variables of the integrations that run in a cluster.
#[derive(Serialize)]
struct Repository {
    repo: String,
    user: Option<String>,
    ssh: bool,
    github_app: bool,
    needs_token: bool,
    /// The flags of `kubectl create secret` for the keys that the CronJob reads.
    secret_flags: String,
    /// The CronJob's arguments.
    flags: Vec<String>,
    forecast: Option<Forecast>,
}

/// The CronJob of `--forecast`.
#[derive(Serialize)]
struct Forecast {
    name: String,
    flags: Vec<String>,
}

#[derive(Serialize)]
struct RbacRule {
    group: String,
    verbs: &'static [&'static str],
    resources: Vec<String>,
}

pub fn of<'a>(
    integration: Integration,
    init: &'a InitRequest,
    project: &'a Project,
) -> Result<Variables<'a>> {
    if integration.needs_image() && init.image.is_none() {
        tracing::warn!(
            "no `--image` is given, and no registry has {DEFAULT_IMAGE}; build the Dockerfile, push it, and name it"
        );
    }
    let env = init.env.as_deref();
    let out = env.map_or_else(|| project.out.clone(), |name| project.out_of(name));
    if let Some(status) = &init.status {
        writing::check_status_path(project, &out, &paths::clean(status))?;
        ensure!(
            !paths::escapes(&paths::clean(status)),
            "`--status` must be a path inside the repository"
        );
    }
    let entry = env.and_then(|name| project.environment_entry(name));
    let repository = if integration.needs_repository() {
        Some(repository(integration, init)?)
    } else {
        None
    };

    let wanted = |reading| resources::wanted(&project.config.kinds, &project.config.holds, reading);
    Ok(Variables {
        name: job::name(init, ""),
        branch: &init.branch,
        image: init.image.as_deref().unwrap_or(DEFAULT_IMAGE),
        schedule: &init.schedule,
        namespaces: &init.namespaces,
        out,
        destination: entry.and_then(|entry| entry.destination.as_deref()),
        version: env!("CARGO_PKG_VERSION"),
        schema: (integration == Integration::Schema).then(Config::schema),
        rules: rbac_rules(wanted(Reading::Budgets)),
        trace_rules: rbac_rules(init.trace.iter().flat_map(|_| resources::deployers())),
        forecast_rules: rbac_rules(
            wanted(Reading::Both)
                .into_iter()
                .chain(resources::deployers()),
        ),
        has_kustomization: project
            .config
            .for_environment(env.unwrap_or_default())
            .shared
            .kustomization
            != Some(false),
        repository,
    })
}

fn repository(integration: Integration, init: &InitRequest) -> Result<Repository> {
    let address = address(integration, init)?;
    check_flags(integration, init, &address)?;

    let ssh = address.transport == Transport::Ssh;
    // Flux does not take the `user@host:path` form.
    let repo = if integration == Integration::Flux && ssh && !address.url.contains("://") {
        format!("ssh://{}", address.url.replacen(':', "/", 1))
    } else {
        address.url.clone()
    };
    let needs_token = !init.github_app && (!ssh || init.pull_request);
    let keys = [
        (ssh, "--from-file=identity --from-file=known_hosts"),
        (needs_token, "--from-file=token"),
        (
            init.github_app,
            "--from-literal=githubAppID=ID --from-file=githubAppPrivateKey",
        ),
    ];
    Ok(Repository {
        github_app: init.github_app,
        needs_token,
        secret_flags: Vec::from_iter(keys.iter().filter(|it| it.0).map(|it| it.1)).join(" "),
        repo,
        user: address.public_user().map(str::to_owned),
        ssh,
        flags: job::push_arguments(init, &address),
        forecast: init.forecast.then(|| Forecast {
            name: job::name(init, "-forecast"),
            flags: job::forecast_arguments(init),
        }),
    })
}

/// The CronJob cannot work without the real address. The other files can be filled in later.
fn address(integration: Integration, init: &InitRequest) -> Result<Address> {
    match forge::address(init.repo.as_deref()) {
        Err(cause) if init.repo.is_none() && integration != Integration::Cronjob => {
            tracing::warn!("the repository's URL is left for you to fill in: {cause}");
            Address::parse("https://git.example/your/repo.git")
        }
        address => address,
    }
}

fn check_flags(integration: Integration, init: &InitRequest, address: &Address) -> Result<()> {
    let InitRequest {
        branch, schedule, ..
    } = init;
    for name in init.base.iter().chain([branch]) {
        ensure!(is_branch_name(name), "`{name}` is not a valid branch name");
    }
    ensure!(
        init.base.as_ref() != Some(branch),
        "`--branch` and `--base` are the same"
    );
    if let Some(url) = &init.metrics_push {
        ensure!(
            !Pushgateway::at(url)?.has_login(),
            "the URL of `--metrics-push` holds a login; give the job that in PDBOPS_METRICS_PUSH, from a Secret"
        );
    }
    if address.user().is_some() && address.public_user().is_none() {
        tracing::warn!(
            "the user in the URL may be a token, so it is left out; if it is none, add it to the Secret as `username`"
        );
    }
    ensure!(
        schedule.starts_with('@') || schedule.split_whitespace().count() == 5,
        "`{schedule}` is not a cron schedule of five fields"
    );

    if address.transport == Transport::Local {
        tracing::warn!(
            "the repository is a local path, which a cluster cannot reach; pass `--repo URL`"
        );
    }
    if integration == Integration::Cronjob {
        job::check(init)?;
    }
    if init.config.is_some() && integration == Integration::Cronjob {
        tracing::warn!(
            "the job will read pdbops.yaml from the top of the repository; \
             `--config` only shapes its role"
        );
    }
    Ok(())
}

/// One rule for each API group and set of verbs.
fn rbac_rules(kinds: impl IntoIterator<Item = Wanted>) -> Vec<RbacRule> {
    let mut grouped = BTreeMap::<_, Vec<String>>::new();
    for wanted in kinds {
        grouped
            .entry((wanted.group, wanted.verbs))
            .or_default()
            .push(wanted.plural);
    }
    let rule = |((group, verbs), resources)| RbacRule {
        group,
        verbs,
        resources,
    };
    grouped.into_iter().map(rule).collect()
}
