//! Gives `inject` a repo's manifests as the text that will be applied.

use anyhow::Result;

use super::Renderer;
use super::reader::read_text;
use crate::source::repo::files::Tree;
use crate::source::repo::graph::Release;
use crate::source::repo::programs::{OrGap, check_installed};
use crate::source::repo::scan::{Candidates, Input, Kustomization, unnamed_chart};
use crate::system::failure::failure;
use crate::text::paths;

/// Any gap is an error, because whoever applies the text may prune what is missing from it.
pub fn read(
    tree: &Tree,
    renderer: &Renderer,
    paths: &[String],
    candidates: Candidates,
) -> Result<Vec<(Input, String)>> {
    let texts = render_all(tree, renderer, paths, candidates);
    check_installed(texts.as_ref().err().map(Box::as_ref).into_iter())?;
    texts.map_err(|gap| failure(format!("{}: {}", gap.place, gap.message), gap.help))
}

fn render_all(
    tree: &Tree,
    renderer: &Renderer,
    paths: &[String],
    candidates: Candidates,
) -> OrGap<Vec<(Input, String)>> {
    if let Some(gap) = candidates.gaps.into_iter().next() {
        return Err(gap.into());
    }

    let mut texts = Vec::new();
    for input in deployed_inputs(tree, paths, candidates.inputs) {
        let text = match &input {
            Input::File(path) => read_text(tree, path)?,
            Input::Kustomization(directory) => renderer.kustomize.whole_text(directory)?,
            Input::Chart(path) => return Err(unnamed_chart(path).into()),
        };
        texts.push((input, text));
    }
    for chart in &candidates.charts {
        let text = renderer.helm.whole_text(&Release::from(chart))?;
        texts.push((Input::Chart(chart.path.clone()), text));
    }
    Ok(texts)
}

fn deployed_inputs(tree: &Tree, paths: &[String], mut inputs: Vec<Input>) -> Vec<Input> {
    let is_built = |directory: &str| {
        paths.iter().any(|path| paths::contains(path, directory))
            && Kustomization::load(tree, directory).is_some()
    };

    // In and below a kustomization's directory, only what it names is deployed.
    inputs.retain(|input| !paths::ancestors(input.path()).skip(1).any(is_built));

    // The search leaves out a base that an overlay below it includes, even if that base is the very
    // path that was asked for.
    for path in paths.iter().filter(|path| is_built(path)) {
        inputs.retain(|input| !paths::contains(path, input.path()));
        inputs.push(Input::Kustomization(path.clone()));
    }
    inputs
}
