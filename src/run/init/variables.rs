//! The variables that the templates of `pdbops init` are filled in with.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{DEFAULT_IMAGE, InitRequest, Integration};
use crate::config::Config;
use crate::git::address::{Address, Transport};
use crate::git::is_branch_name;
use crate::run::project::Project;
use crate::run::{forge, writing};
use crate::sink::metrics::Pushgateway;
use crate::source::cluster::resources::{self, Reading};
use crate::text::paths;

/// A CronJob's name may have this many characters, since its Jobs add a suffix.
const LONGEST_NAME: usize = 52;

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
    if integration.needs_image() && init.image == DEFAULT_IMAGE {
        tracing::warn!(
            "no `--image` is given, and no registry has {DEFAULT_IMAGE}; build the Dockerfile, push it, and name it"
        );
    }
    let env = init.env.as_deref();
    if let Some(status) = &init.status {
        let out = env.map_or(project.out.clone(), |name| project.out_of(name));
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

    Ok(Variables {
        name: env.map_or_else(|| "pdbops".to_owned(), object_name),
        branch: &init.branch,
        image: &init.image,
        schedule: &init.schedule,
        namespaces: &init.namespaces,
        out: env.map_or_else(|| project.out.clone(), |env| project.out_of(env)),
        destination: entry.and_then(|entry| entry.destination.as_deref()),
        version: env!("CARGO_PKG_VERSION"),
        schema: (integration == Integration::Schema).then(Config::schema),
        rules: rbac_rules(integration, &project.config),
        repository,
    })
}

fn object_name(env: &str) -> String {
    let name = format!("pdbops-{env}")
        .to_lowercase()
        .replace(['_', '.'], "-");
    let name: String = name.chars().take(LONGEST_NAME).collect();
    name.trim_end_matches('-').to_owned()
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
        flags: job_arguments(init, &address),
    })
}

/// The CronJob cannot work without the real address. The other files can be filled in later.
fn address(integration: Integration, init: &InitRequest) -> Result<Address> {
    match forge::address(init.repo.as_deref()) {
        Err(_) if init.repo.is_none() && integration != Integration::Cronjob => {
            tracing::warn!(
                "no `--repo` is given and there is no origin here, \
                 so the repository's URL is left for you to fill in"
            );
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
    if init.config.is_some() && integration == Integration::Cronjob {
        tracing::warn!(
            "the job will read pdbops.yaml from the top of the repository; \
             `--config` only shapes its role"
        );
    }
    Ok(())
}

fn job_arguments(init: &InitRequest, address: &Address) -> Vec<String> {
    let mut flags = Vec::new();
    flags.extend(init.env.iter().map(|env| ("env", env)));
    flags.extend([("repo", &address.url), ("branch", &init.branch)]);
    for (name, value) in [
        ("base", &init.base),
        ("out", &init.out),
        ("status", &init.status),
        ("metrics-push", &init.metrics_push),
    ] {
        flags.extend(value.iter().map(|it| (name, it)));
    }
    flags.extend(
        init.namespaces
            .iter()
            .map(|namespace| ("namespace", namespace)),
    );

    // The kubelet would expand `$(NAME)` in an argument.
    let argument =
        |(name, value): (&str, &String)| format!("--{name}={}", value.replace("$(", "$$("));
    let switch = init.pull_request.then(|| "--pull-request".to_owned());
    flags.into_iter().map(argument).chain(switch).collect()
}

/// One rule for each API group and set of verbs.
fn rbac_rules(integration: Integration, config: &Config) -> Vec<RbacRule> {
    let reading = match integration {
        Integration::Forecast => Reading::Both,
        _ => Reading::Budgets,
    };
    let mut grouped = BTreeMap::<_, Vec<String>>::new();
    for wanted in resources::wanted(&config.kinds, &config.holds, reading) {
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
