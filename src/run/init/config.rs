//! `pdbops init` with no integration: a starting config that names the environments that it finds.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::{Value, json};

use super::NewFile;
use crate::config;
use crate::model::RootName;
use crate::run::project::Project;
use crate::source::IN_CLUSTER;
use crate::source::repo::graph::Graph;
use crate::source::repo::group::{Group, Variant, role_that_gets_files};
use crate::source::repo::scan::{Input, Selection};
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
    let grouped = project.repo().discover(selection, false, None)?;
    let (graph, mut found) = (&grouped.graph, grouped.groups);
    let first_role = role_that_gets_files(&found);
    found.retain(|group| group.role == first_role);
    let uninstalled: Vec<Group> = found
        .extract_if(.., |group| is_only_uninstalled_charts(group, graph))
        .collect();
    let readings = uninstalled.iter().flat_map(|group| group.readings(graph));
    for chart in readings.filter_map(|reading| reading.input.as_ref()) {
        tracing::warn!(
            "nothing says how the chart {} is installed; list it under `charts` in {}",
            chart.path(),
            config::FILE_NAME
        );
    }

    let tool = tool_in_use(&found, graph);
    // A single environment needs no name, and its output stays directly in `out`.
    if found.len() == 1 {
        found.clear();
    }
    found.retain(|environment| !environment.paths.is_empty() || !environment.charts.is_empty());

    let entries = entries(&found);
    let variables = json!({"out": project.out.clone(), "environments": entries, "hosts": project.fetcher.refused_hosts()});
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

fn is_only_uninstalled_charts(group: &Group, graph: &Graph) -> bool {
    let inputs: Vec<&Input> = group
        .readings(graph)
        .filter_map(|reading| reading.input.as_ref())
        .collect();
    let has_only_charts =
        !inputs.is_empty() && inputs.iter().all(|input| matches!(input, Input::Chart(_)));
    has_only_charts
        && group.charts.is_empty()
        && deployers_of(group, graph).next().is_none()
        && !group.may_need_budgets(graph)
}

fn deployers_of<'g>(group: &'g Group, graph: &'g Graph) -> impl Iterator<Item = &'g RootName> {
    group
        .nodes
        .iter()
        .filter_map(|&node| graph.node(node).deployed_by())
}

fn entries(all: &[Group]) -> Vec<Entry> {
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
fn destination(environment: &Group, all: &[Group]) -> Option<String> {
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
        .first()
        .cloned()
        .filter(|name| name != IN_CLUSTER || shares_paths)
}

/// The integration to suggest, if the repo uses Argo CD or Flux.
fn tool_in_use(environments: &[Group], graph: &Graph) -> Option<&'static str> {
    let deployers = environments
        .iter()
        .flat_map(|group| deployers_of(group, graph));
    let tools = deployers.filter_map(|root| match root {
        RootName::Deployer(it) if it.kind.starts_with("Application") => Some("argocd"),
        RootName::Deployer(it)
            if ["Kustomization", "HelmRelease", "ResourceSet"].contains(&it.kind.as_str()) =>
        {
            Some("flux")
        }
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
        put!(text, "  {}: {command}", printable(&project.out));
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
