//! Finds the API server and its credentials, as kubectl does.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use kube::Config;
use kube::config::{ExecInteractiveMode, KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::Access;
use super::error::describe;

/// The error says why no cluster can be reached, and is safe to show.
pub async fn load(access: &Access) -> Result<Config, String> {
    let mut config = match read_kubeconfig(access.kubeconfig.as_deref(), access.context.is_some())
        .map_err(|error| describe(&error))?
    {
        Some(kubeconfig) => {
            let options = KubeConfigOptions {
                context: access.context.clone(),
                ..KubeConfigOptions::default()
            };
            let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
            config.map_err(|error| describe(&error))?
        }
        None => Config::incluster().map_err(|error| {
            let cause = describe(&error);
            format!("there is no kubeconfig, and this is not a pod ({cause})")
        })?,
    };

    refuse_unusable(&config)?;
    if !io::stdin().is_terminal() {
        forbid_prompts(&mut config)?;
    }
    Ok(config)
}

#[derive(Default)]
pub struct KnownContexts {
    pub names: BTreeSet<String>,
    pub current: Option<String>,
}

pub fn contexts(given: Option<&Path>) -> anyhow::Result<KnownContexts> {
    let kubeconfig = read_kubeconfig(given, true)
        .map_err(|error| anyhow!("cannot read the kubeconfig: {}", describe(&error)))?
        .unwrap_or_default();
    ensure!(
        !kubeconfig.contexts.is_empty(),
        "the kubeconfig has no context"
    );
    Ok(KnownContexts {
        names: kubeconfig.contexts.into_iter().map(|it| it.name).collect(),
        current: kubeconfig.current_context,
    })
}

/// `None` if there is no kubeconfig and nothing asks for one, so that a pod's own service account
/// is to be used.
fn read_kubeconfig(
    given: Option<&Path>,
    is_needed: bool,
) -> Result<Option<Kubeconfig>, KubeconfigError> {
    if let Some(path) = given {
        return Kubeconfig::read_from(path).map(Some);
    }

    let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let mut files: Vec<PathBuf> = match &listed {
        Some(list) => env::split_paths(list).collect(),
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
    };
    // As in kubectl, a file that is listed need not exist.
    files.retain(|path| path.exists());

    if files.is_empty() {
        // If one was asked for, kube's own attempt gives the error that names the missing file.
        let is_asked_for = listed.is_some() || is_needed;
        return is_asked_for.then(Kubeconfig::read).transpose();
    }

    let mut merged = Kubeconfig::default();
    for path in files {
        merged = merged.merge(Kubeconfig::read_from(path)?)?;
    }
    Ok(Some(merged))
}

/// kube would tell a credentials plugin that it may ask a person, and in CI it would then wait for one.
fn forbid_prompts(config: &mut Config) -> Result<(), String> {
    let Some(plugin) = &mut config.auth_info.exec else {
        return Ok(());
    };
    match plugin.interactive_mode.replace(ExecInteractiveMode::Never) {
        Some(ExecInteractiveMode::Always) => Err(
            "its credentials plugin has `interactiveMode: Always`, and standard input is no terminal".to_owned(),
        ),
        _ => Ok(()),
    }
}

/// Refuses the two mistakes that kube panics on.
fn refuse_unusable(config: &Config) -> Result<(), String> {
    if config.cluster_url.scheme().is_none() {
        return Err("its `server` must start with https://".to_owned());
    }

    let user = serde_json::to_value(&config.auth_info).unwrap_or_default();
    let token = user["token"].as_str().unwrap_or_default();
    if token.contains(char::is_control) {
        return Err("its token has a line end in it".to_owned());
    }
    Ok(())
}
