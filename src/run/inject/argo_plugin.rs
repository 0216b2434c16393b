//! What Argo CD tells a config management plugin through environment variables.

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use crate::config::{Config, SETTINGS};
use crate::model::names::is_namespace;
use crate::run::{Request, Source};
use crate::source::repo::files::Tree;
use crate::system::env::variable;
use crate::text::words;

/// Empty when pdbops does not run under Argo CD.
#[derive(Default)]
pub struct ArgoPlugin {
    pub is_under_argo_cd: bool,
    /// The APIs that the destination cluster serves.
    pub api_versions: Vec<String>,
    release: Option<String>,
    values_files: Vec<String>,
    /// The name and value of each parameter that is one of our settings.
    settings: Vec<(String, String)>,
}

impl ArgoPlugin {
    pub fn from_environment() -> Result<Self> {
        let mut plugin = Self {
            is_under_argo_cd: variable("ARGOCD_APP_NAME").is_some(),
            ..Self::default()
        };
        if let Some(list) = variable("KUBE_API_VERSIONS") {
            plugin.api_versions = list.split(',').map(str::to_owned).collect();
        }
        if let Some(json) = variable("ARGOCD_APP_PARAMETERS") {
            let parameters: Option<Vec<Value>> =
                serde_json::from_str(&json).context("ARGOCD_APP_PARAMETERS is not a JSON list")?;
            for parameter in parameters.iter().flatten() {
                plugin.add_parameter(parameter)?;
            }
        }
        Ok(plugin)
    }

    fn add_parameter(&mut self, parameter: &Value) -> Result<()> {
        let text = parameter["string"]
            .as_str()
            .filter(|text| !text.is_empty())
            .map(str::to_owned);
        match parameter["name"].as_str().unwrap_or_default() {
            "release" => self.release = text.or(self.release.take()),
            "values" => {
                let list = parameter["array"].as_array().into_iter().flatten();
                self.values_files
                    .extend(list.filter_map(Value::as_str).map(str::to_owned));
                self.values_files.extend(text);
            }
            name if SETTINGS.contains(&name) => {
                self.settings
                    .extend(text.map(|text| (name.to_owned(), text)));
            }
            name => {
                let known = SETTINGS.into_iter().chain(["release", "values"]);
                bail!(words::unknown("plugin parameter", name, known));
            }
        }
        Ok(())
    }

    /// Fills in what the flags leave open, and adds the Application's release name and values.
    pub fn apply_to_request(&self, mut request: Request) -> Result<Request> {
        let namespace = variable("ARGOCD_APP_NAMESPACE").filter(|name| is_namespace(name));
        request.default_namespace = request.default_namespace.or(namespace);
        request.kube_version = request
            .kube_version
            .or_else(|| variable("KUBE_VERSION")?.parse().ok());

        // Whoever may write an Application must not be able to read the repo server's other files.
        let tree = Tree::current()?;
        if let Some(file) = self
            .values_files
            .iter()
            .find(|file| !tree.is_enclosed(file, "."))
        {
            bail!("the values file {file} is outside the repository");
        }
        request.values.extend(self.values_files.iter().cloned());

        request.release = self.release.clone().or(request.release);
        if let Source::Paths(paths) = &request.source
            && tree.is_chart(paths.first().map_or(".", String::as_str))
        {
            request.release = request.release.or_else(application_name);
        }
        Ok(request)
    }

    pub fn apply_to_config(&self, config: &mut Config) -> Result<()> {
        for (name, value) in &self.settings {
            let result = config.defaults.override_with(name, value);
            result.map_err(|error| anyhow!("the plugin parameter `{name}`: {error}"))?;
        }
        Ok(())
    }
}

/// An Application outside Argo CD's own namespace is given as `namespace_name`.
fn application_name() -> Option<String> {
    Some(variable("ARGOCD_APP_NAME")?.rsplit('_').next()?.to_owned())
}
