//! `pdbops init` with no integration: a starting config that names the environments that it finds.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Value, json};

use super::NewFile;
use crate::config;
use crate::model::Root;
use crate::run::project::Project;
use crate::source::repo::{Discovery, Selection};
use crate::source::{Found, IN_CLUSTER, Input, Variant};
use crate::text::escape::printable;
use crate::text::template;
use crate::text::words::put;

const TEMPLATE: &str = include_str!("../../../templates/init/pdbops.yaml");

#[derive(Serialize)]
struct Entry {
    name: String,
    paths: Vec<String>,
    charts: Vec<Value>,
    destination: Option<String>,
    helmfile: Option<String>,
}

/// Writes the config, and gives advice on what to do next.
pub fn write(project: &Project) -> Result<String> {
    let selection = Selection::of(&project.paths, &[]);
    let mut found = project
        .repo()
        .environments(selection, Discovery::WithoutPreviews)?;
    let first_role = found.iter().map(|it| it.role).min().unwrap_or_default();
    found.retain(|it| it.role == first_role);

    let uninstalled: Vec<Found> = found
        .extract_if(.., |it| is_only_uninstalled_charts(it))
        .collect();
    for chart in uninstalled.iter().flat_map(|it| &it.read) {
        tracing::warn!(
            "nothing says how the chart {} is installed; list it under `charts` in {}",
            chart.path(),
            config::FILE_NAME
        );
    }

    let tool = tool_in_use(&found);
    // A single environment needs no name, and its output stays directly in `out`.
    if found.len() == 1 {
        found.clear();
    }
    found.retain(|environment| !environment.paths.is_empty() || !environment.charts.is_empty());

    let entries = entries(&found);
    let variables = json!({"out": project.out(), "environments": entries});
    let text = template::render(TEMPLATE, &template::context(&variables));
    let text = text.map_err(|error| anyhow!(error))?;
    super::create(
        project,
        vec![NewFile {
            path: config::FILE_NAME.to_owned(),
            text,
        }],
    )?;
    Ok(advice(project, &entries, tool))
}

fn is_only_uninstalled_charts(found: &Found) -> bool {
    let has_only_charts =
        !found.read.is_empty() && found.read.iter().all(|it| matches!(it, Input::Chart(_)));
    has_only_charts
        && found.charts.is_empty()
        && found.deployers.is_empty()
        && !found.may_need_budgets()
}

fn entries(all: &[Found]) -> Vec<Entry> {
    let discovered: Vec<&str> = all.iter().map(|it| it.name.as_str()).collect();
    let mut entries = Vec::new();
    for (environment, name) in all.iter().zip(super::names::shorten(&discovered)) {
        let charts = environment.charts.iter();
        entries.push(Entry {
            paths: environment
                .paths
                .iter()
                .map(|path| globset::escape(path))
                .collect(),
            charts: charts
                .map(|it| json!({"path": it.path, "values": it.values}))
                .collect(),
            destination: destination(environment, all),
            helmfile: match &environment.variant {
                Some(Variant::Helmfile(variant)) if *variant != name => Some(variant.clone()),
                _ => None,
            },
            name,
        });
    }
    entries
}

/// Argo CD's own cluster is named only where the same paths deploy to another cluster too.
fn destination(environment: &Found, all: &[Found]) -> Option<String> {
    let shares_paths = all
        .iter()
        .filter(|other| {
            other.paths == environment.paths
                && other.charts == environment.charts
                && other.variant == environment.variant
        })
        .count()
        > 1;
    environment
        .destination
        .clone()
        .filter(|name| name != IN_CLUSTER || shares_paths)
}

/// The integration to suggest, if the repo uses Argo CD or Flux.
fn tool_in_use(environments: &[Found]) -> Option<&'static str> {
    let deployers = environments.iter().flat_map(|it| &it.deployers);
    let tools = deployers.filter_map(|root| match root {
        Root::Deployer(it) if it.kind.starts_with("Application") => Some("argocd"),
        Root::Deployer(_) => Some("flux"),
        _ => None,
    });
    tools.min()
}

fn advice(project: &Project, entries: &[Entry], tool: Option<&str>) -> String {
    let command = format!("pdbops init {} --branch main", tool.unwrap_or("flux"));
    let mut text = String::new();
    put!(
        text,
        "Next, run `pdbops plan` to see the budgets, and `pdbops write` to write them."
    );
    put!(
        text,
        "Then have Flux or Argo CD sync each output directory, with pruning on:\n"
    );

    if entries.is_empty() {
        put!(text, "  {}: {command}", printable(&project.out()));
    }
    for Entry { name, .. } in entries {
        put!(
            text,
            "  {}: {command} --env {name}",
            printable(&project.out_of(name))
        );
    }

    let other_tool = match tool {
        Some(_) => "",
        None => "For Argo CD, say `argocd` in place of `flux`. ",
    };
    put!(
        text,
        "\n{other_tool}Or list the directory in a kustomization that is already synced."
    );
    text
}
