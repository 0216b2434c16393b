//! A source as text that will be applied, for `inject`.

use anyhow::Result;

use super::{Input, Reader, render, unnamed_chart, unreadable_file};
use crate::config::ChartEntry;
use crate::model::Gap;
use crate::paths;
use crate::system::failure::failure;

impl Reader<'_> {
    /// The text of directories, files and charts, rendered whole, with no pointer followed.
    pub fn stream(&self, paths: &[String], charts: &[ChartEntry]) -> Result<Vec<(Input, String)>> {
        let survey = self.survey(paths, charts)?;
        // In a kustomization's directory, only what it names is deployed.
        let is_built = |directory: &str| {
            paths.iter().any(|path| paths::contains(path, directory))
                && render::Kustomization::load(self.tree, directory).is_some()
        };
        let is_stray = |input: &Input| {
            paths::ancestors(input.path()).skip(1).take_while(|above| *above != input.path()).any(is_built)
        };
        let text_of = |input: &Input| match input {
            Input::File(path) => self.tree.read(path).map_err(|error| unreadable_file(path, &error).into()),
            Input::Kustomization(path) => self.kustomize_text(path),
            Input::Chart(path) => Err(unnamed_chart(path).into()),
        };
        let mut inputs: Vec<Input> = survey.inputs.into_iter().filter(|input| !is_stray(input)).collect();
        // A base that an overlay below it includes is no root, and yet it is what was asked for.
        for path in paths.iter().filter(|path| is_built(path)) {
            inputs.retain(|input| !paths::contains(path, input.path()));
            inputs.push(Input::Kustomization(path.clone()));
        }
        let rendered =
            survey.charts.iter().map(|chart| Ok((Input::Chart(chart.path.clone()), self.helm_text(&chart.into())?)));
        let all = inputs.into_iter().map(|input| text_of(&input).map(|text| (input, text))).chain(rendered);
        let parts: Result<Vec<_>, Box<Gap>> = survey.gaps.into_iter().map(|gap| Err(gap.into())).chain(all).collect();
        self.renders.check_programs()?;
        parts.map_err(|gap| failure(format!("{}: {}", gap.place, gap.message), gap.help))
    }
}
