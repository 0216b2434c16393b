//! `pdbops init` with no integration: a starting config that names the environments that were found.

use anyhow::{Result, anyhow};
use serde_json::json;

use super::project::Project;
use super::{Exit, init, output};
use crate::source::{Found, IN_CLUSTER};
use crate::words::{printable, put};
use crate::{config, paths, template};

const TEMPLATE: &str = include_str!("../../templates/init/pdbops.yaml");

pub fn run(project: &Project) -> Result<Exit> {
    let mut found = project.reader().discover(&project.paths, &[])?;
    // A single environment needs no name, and its output stays directly in `out`.
    if found.len() == 1 {
        found.clear();
    }
    found.retain(|one| !one.paths.is_empty());
    let names = short_names(&found);
    let destination = |one: &Found| {
        one.destination
            .clone()
            .filter(|name| name != IN_CLUSTER || found.iter().filter(|other| other.paths == one.paths).count() > 1)
    };
    let entry = |(one, name): (&Found, &String)| json!({"name": name, "paths": one.paths.iter().map(|path| globset::escape(path)).collect::<Vec<_>>(), "destination": destination(one)});
    let context =
        json!({"out": project.out(), "environments": found.iter().zip(&names).map(entry).collect::<Vec<_>>()});
    let text = template::render(TEMPLATE, &template::context(&context)).map_err(|error| anyhow!(error))?;
    init::create(project, vec![(config::FILE_NAME.to_owned(), text)])?;

    let mut advice = "Next, run `pdbops plan` to see the budgets, and `pdbops write` to write them.\n".to_owned();
    put!(advice, "Then have Flux or Argo CD sync each output directory, with pruning on:\n");
    if names.is_empty() {
        put!(advice, "  {}: pdbops init flux --branch main", printable(&project.out()));
    }
    for name in &names {
        put!(advice, "  {}: pdbops init flux --branch main --env {name}", printable(&project.out_of(name)));
    }
    put!(
        advice,
        "\nFor Argo CD, say `argocd` in place of `flux`. Or list the directory in a kustomization that is already synced."
    );
    output::print(advice).map(|()| Exit::Done)
}

/// The shortest names that tell the environments apart: the last directory that is its own, then more.
fn short_names(found: &[Found]) -> Vec<String> {
    let words: Vec<Vec<&str>> =
        found.iter().map(|one| one.name.split(['/', '@']).filter(|word| *word != ".").collect()).collect();
    let mut names: Vec<String> = Vec::new();
    for (index, own) in words.iter().enumerate() {
        let is_own =
            |word: &&&str| words.iter().enumerate().all(|(other, theirs)| other == index || !theirs.contains(word));
        let wanted = own
            .iter()
            .rev()
            .find(is_own)
            .map_or_else(|| own[own.len().saturating_sub(2)..].join("-"), |word| paths::file_name(word).to_owned());
        let clean: String = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "-").chars().take(56).collect();
        let stem = Some(clean.trim_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("main");
        let mut candidates = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
        names.extend(candidates.find(|name| !names.contains(name)));
    }
    names
}
