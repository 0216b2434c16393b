//! `pdbops init`: an integration's files, from `templates/init`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::project::Project;
use super::{Exit, forge, init_config, output};
use crate::cli::{InitArgs, Integration, SourceArgs};
use crate::config::Config;
use crate::plan::change::Change;
use crate::sink::git::address::Transport;
use crate::sink::git::is_branch_name;
use crate::sink::worktree;
use crate::source::cluster::resources;
use crate::system::failure::failure;
use crate::system::log;
use crate::{paths, template};

macro_rules! file {
    ($name:literal, $template:literal) => {
        ($name, include_str!(concat!("../../templates/init/", $template)))
    };
}

/// Each file's name and template.
fn files(integration: Integration) -> &'static [(&'static str, &'static str)] {
    match integration {
        Integration::Cronjob => &[file!("pdbops-cronjob.yaml", "cronjob.yaml")],
        Integration::Argocd => &[
            file!("plugin.yaml", "argocd-plugin.yaml"),
            file!("repo-server-patch.yaml", "argocd-sidecar.yaml"),
            file!("application.yaml", "argocd-application.yaml"),
        ],
        Integration::Flux => &[file!("pdbops-sync.yaml", "flux.yaml")],
        Integration::Github => &[file!("pdbops.yml", "github.yaml")],
        Integration::Gitlab => &[file!("pdbops.gitlab-ci.yml", "gitlab.yaml")],
        Integration::Helm => &[file!("plugin.yaml", "helm-plugin.yaml")],
        Integration::Kustomize => &[file!("pdbops-transformer.yaml", "kustomize.yaml")],
        Integration::Schema => &[("pdbops.schema.json", "{{ schema }}")],
    }
}

pub fn run(args: &InitArgs) -> Result<Exit> {
    let source =
        SourceArgs { config: args.config.clone(), out: args.out.clone(), timeout: 120, ..SourceArgs::default() };
    let project = Project::here(&source)?;
    let Some(integration) = args.integration else { return init_config::run(&project) };
    let context = template::context(&context(args, integration, &project)?);
    let render = |(name, text): &(&'static str, &str)| {
        Ok((*name, template::render(text, &context).map_err(|error| anyhow!("{name}: {error}"))?))
    };
    let files = files(integration).iter().map(render).collect::<Result<Vec<_>>>()?;
    match &args.dir {
        Some(directory) => {
            create(&project, files.into_iter().map(|(name, text)| (paths::join(directory, name), text)).collect())?
        }
        None => output::print(files.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("---\n"))?,
    }
    Ok(Exit::Done)
}

/// Writes new files, and never over one that exists.
pub fn create(project: &Project, files: Vec<(String, String)>) -> Result<()> {
    if let Some((path, _)) = files.iter().find(|(path, _)| project.tree.absolute(path).exists()) {
        return Err(failure(format!("{path} exists already"), "edit it, or move it away first"));
    }
    let changes: Vec<Change> = files.into_iter().filter_map(|(path, text)| Change::to(&path, None, text)).collect();
    worktree::apply(project.tree.root(), &[], &changes)?;
    changes.iter().for_each(|change| log::info(&format!("Wrote {}.", change.path)));
    Ok(())
}

fn context(args: &InitArgs, integration: Integration, project: &Project) -> Result<Value> {
    let env = args.env.as_ref().map(|env| env.0.as_str());
    let entry = project.config.environments.iter().find(|entry| Some(entry.name.0.as_str()) == env);
    let mut context = json!({
        "name": env.map_or("pdbops".to_owned(), object_name),
        "branch": args.branch,
        "image": args.image,
        "schedule": args.schedule,
        "namespaces": args.namespaces,
        "out": env.map_or_else(|| project.out(), |env| project.out_of(env)),
        "destination": entry.and_then(|entry| entry.destination.as_ref()),
        "version": env!("CARGO_PKG_VERSION"),
        "schema": (integration == Integration::Schema).then(Config::schema),
    });
    if !matches!(integration, Integration::Cronjob | Integration::Argocd | Integration::Flux) {
        return Ok(context);
    }
    let address = match forge::address(args.repo.clone()) {
        Err(_) if args.repo.is_none() && integration != Integration::Cronjob => {
            log::warn(
                "no `--repo` is given and there is no origin here, so the repository's URL is left for you to fill in",
            );
            forge::address(Some("https://git.example/your/repo.git".to_owned()))
        }
        address => address,
    }?;
    anyhow::ensure!(is_branch_name(&args.branch), "`{}` is not a valid branch name", args.branch);
    anyhow::ensure!(
        args.schedule.starts_with('@') || args.schedule.split_whitespace().count() == 5,
        "`{}` is not a cron schedule of five fields",
        args.schedule
    );
    if address.transport == Transport::Local {
        log::warn("the repository is a local path, which a cluster cannot reach; pass `--repo URL`");
    }
    if args.config.is_some() && integration == Integration::Cronjob {
        log::warn("the job will read pdbops.yaml from the top of the repository; `--config` only shapes its role");
    }
    // A long one may be a token.
    context["user"] = address.login.clone().filter(|(user, _)| user.len() < 20).map(|(user, _)| user).into();
    let is_ssh = address.transport == Transport::Ssh;
    // Flux does not take scp's form.
    let as_url = if is_ssh && !address.url.contains("://") {
        format!("ssh://{}", address.url.replacen(':', "/", 1))
    } else {
        address.url.clone()
    };
    let flags =
        [("env", env), ("repo", Some(&address.url)), ("branch", Some(&args.branch)), ("out", args.out.as_deref())];
    let flags =
        flags.into_iter().chain(args.namespaces.iter().map(|namespace| ("namespace", Some(namespace.as_str()))));
    // The kubelet would expand `$(NAME)`.
    context["flags"] =
        flags.filter_map(|(name, value)| Some(format!("--{name}={}", value?.replace("$(", "$$(")))).collect();
    context["repo"] = if integration == Integration::Flux { as_url } else { address.url }.into();
    context["ssh"] = is_ssh.into();
    context["rules"] = rbac_rules(&project.config);
    Ok(context)
}

/// A CronJob's name may have 52 characters.
fn object_name(env: &str) -> String {
    let name: String = format!("pdbops-{env}").to_lowercase().replace(['_', '.'], "-").chars().take(52).collect();
    name.trim_end_matches('-').to_owned()
}

fn rbac_rules(config: &Config) -> Value {
    let mut rules = BTreeMap::<_, Vec<String>>::new();
    for wanted in resources::wanted(&config.kinds) {
        rules.entry((wanted.group, wanted.verbs)).or_default().push(wanted.plural);
    }
    rules
        .into_iter()
        .map(|((group, verbs), resources)| json!({"group": group, "verbs": verbs, "resources": resources}))
        .collect()
}
