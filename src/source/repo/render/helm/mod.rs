//! Renders a release of a chart with `helm template`.

mod chart_text;
mod charts;
mod flags;
mod questions;
mod template_units;
mod values;

pub use chart_text::ANY_COMPUTED_API;
pub use charts::Charts;
pub use questions::Questions;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::{fs, io};

use serde_json::json;

use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::{Tree, Walker};
use crate::source::repo::graph::{Chart, Release};
use crate::source::repo::options::{Purpose, RepoOptions};
use crate::source::repo::programs::{
    Document, Job, Key, OnFailure, OrGap, Output, Programs, Renders, Versions, printed_nothing,
    scratch_failed, write_chart,
};
use crate::system::{progress, scratch};
use crate::text::paths;
use crate::text::secrets::InputValues;
use crate::yaml;
use crate::yaml::json::{first_document, items};
use flags::Flag;

struct ReleaseJob<'a> {
    helm: &'a Helm<'a>,
    release: &'a Release,
    /// The chart's, with its dependencies.
    directory: PathBuf,
    flags: Vec<Flag>,
    /// The first dependency that is only a stub.
    stubbed: Option<Gap>,
}

impl Job for ReleaseJob<'_> {
    fn key(&self) -> Key {
        let Release {
            chart,
            patches,
            drops_defaults,
            replaced,
            skips_schema,
            ..
        } = self.release;
        let mut key = Key::new();
        key.add(&("helm", chart.title(), chart.local_path()));
        key.add(&(&self.flags, patches, drops_defaults, replaced));
        key.add(&(skips_schema, self.stubbed.is_some()));
        key.add_contents(&self.directory);
        if let Some(path) = chart.local_path() {
            // Only the objects of a vendored dependency are traced to its templates.
            let vendored = self.helm.tree.names_in(&paths::join(path, "charts"));
            key.add(&BTreeSet::from_iter(vendored));
        }
        key
    }

    fn takes_secrets(&self) -> bool {
        !self.helm.secrets_of(self.release).is_empty()
    }

    fn programs(&self) -> Option<String> {
        let versions = Versions {
            programs: &self.helm.programs,
            renders: self.helm.renders,
        };
        let mut programs = match self.release.namespace {
            Some(_) => versions.helm()?,
            None => versions.helm_and_its_namespace()?,
        };
        if !self.release.patches.is_empty() {
            programs += &versions.kustomize()?;
        }
        Some(programs)
    }

    fn place(&self) -> &Place {
        &self.release.place
    }

    fn run(&self) -> OrGap<Output> {
        let traced = |document: &yaml::Document| Document {
            text: document.text.to_owned(),
            file: template_of(&self.release.chart, document, self.helm.tree),
        };
        Ok(yaml::documents(&self.text()?).iter().map(traced).collect())
    }
}

impl ReleaseJob<'_> {
    fn text(&self) -> OrGap<String> {
        let _step = progress::step(format!("rendering {}", self.release.chart.title()));
        let text = self
            .helm
            .template(self)
            .map_err(|failure| self.without_secrets(failure))?;
        if text.trim().is_empty() && !self.helm.prints_anything(&self.release.place) {
            return Err(printed_nothing(
                "helm",
                self.release.chart.title(),
                &self.release.place,
            ));
        }
        self.helm.post_render(self.release, text)
    }

    /// A chart may need the named templates or the values of a dependency, which a stub lacks.
    fn blame_stub(&self, failure: Box<Gap>) -> Box<Gap> {
        let stub = self.stubbed.clone().filter(|_| failure.is_unreadable());
        let place = self.release.place.clone();
        stub.map_or(failure, |stub| Box::new(Gap { place, ..stub }))
    }

    /// A chart may put a secret into its error in any form, such as base64. So the error that is shown
    /// comes from a render that was not given it.
    fn without_secrets(&self, failure: Box<Gap>) -> Box<Gap> {
        let secrets = self.helm.secrets_of(self.release);
        let has_run = matches!(failure.cause, Cause::ProgramFailed | Cause::ProgramStopped);
        if secrets.is_empty() || !has_run {
            return failure;
        }
        let masked = self.helm.without_secrets(self.release, &secrets);
        let message = match self
            .helm
            .job(&masked)
            .and_then(|job| self.helm.template(&job))
        {
            Err(again) => format!("{} (with stand-ins for its secret values)", again.message),
            Ok(_) => format!(
                "helm cannot render {} with its secret values; the error is not shown, since it may quote one",
                self.release.chart.title()
            ),
        };
        Box::new(Gap {
            message,
            ..*failure
        })
    }
}

pub struct Helm<'a> {
    walker: Walker<'a>,
    tree: &'a Tree,
    programs: Arc<Programs>,
    pub charts: Arc<Charts<'a>>,
    purpose: Purpose,
    renders: &'a Renders,
}

impl<'a> Helm<'a> {
    pub fn new(
        walker: Walker<'a>,
        programs: Arc<Programs>,
        charts: Arc<Charts<'a>>,
        options: &RepoOptions<'a>,
    ) -> Self {
        Self {
            tree: walker.tree,
            walker,
            programs,
            charts,
            purpose: options.purpose,
            renders: options.renders,
        }
    }

    /// The release's manifests, with its patches applied.
    pub fn render(&self, release: &Release) -> OrGap<Output> {
        let job = self.job(release)?;
        self.renders
            .render(&job)
            .map_err(|failure| job.blame_stub(failure))
    }

    /// The same as helm prints it.
    pub fn whole_text(&self, release: &Release) -> OrGap<String> {
        let job = self.job(release)?;
        job.text().map_err(|failure| job.blame_stub(failure))
    }

    /// A chart may well print nothing, when all of it is turned off. This tells that from a broken helm.
    fn prints_anything(&self, place: &Place) -> bool {
        write_chart("any", "0.0.0", &[("templates/any.yaml", "kind: Any")]).is_ok_and(|chart| {
            let mut helm = Command::new("helm");
            helm.args(["template", "any"]).arg(chart);
            let output = self
                .programs
                .helm(helm, &OnFailure::new(String::new(), place));
            output.is_ok_and(|text| text.contains("Any"))
        })
    }

    fn job<'j>(&'j self, release: &'j Release) -> OrGap<ReleaseJob<'j>> {
        let chart = self.charts.load(release)?;
        let (directory, stubbed) = (chart.directory, chart.stubbed.into_iter().next());
        let flags = self.flags(release, &directory);
        Ok(ReleaseJob {
            helm: self,
            release,
            flags: flags.map_err(|failure| stubbed.clone().map_or(failure, Box::new))?,
            directory,
            stubbed,
        })
    }

    fn template(&self, job: &ReleaseJob) -> OrGap<String> {
        let ReleaseJob {
            release, directory, ..
        } = job;
        let place = &release.place;

        let mut helm = Command::new("helm");
        helm.arg("template");
        // An error must name the user's files, and not their copies, which differ in each run.
        let mut copies = Vec::new();
        for flag in &job.flags {
            match flag {
                Flag::Plain(flag) => helm.arg(flag),
                Flag::WithFile { flag, text, name } => {
                    let file = write_values(text).map_err(scratch_failed(place))?;
                    copies.push((file.to_string_lossy().into_owned(), name.as_str()));
                    helm.arg(format!("{flag}={}", file.display()))
                }
            };
        }
        let chart = self.charts.as_installed(release)?;
        copies.push((chart.to_string_lossy().into_owned(), release.chart.title()));
        helm.arg(chart);

        let summary = format!("helm cannot render {}", release.chart.title());
        let input = || self.input_values(release, directory);
        let with_names = |error: &str| {
            copies.iter().fold(error.to_owned(), |error, (copy, name)| {
                error.replace(copy.as_str(), name)
            })
        };
        let on_failure = OnFailure::new(summary, place)
            .hiding(&input)
            .renaming(&with_names);
        self.programs.helm(helm, &on_failure)
    }

    fn post_render(&self, release: &Release, text: String) -> OrGap<String> {
        if release.patches.is_empty() {
            return Ok(text);
        }

        let body = json!({"resources": ["chart.yaml"], "patches": release.patches});
        let summary = format!("the post-renderer of {} fails", release.chart.title());
        let input = || {
            let mut input = InputValues::default();
            input.secrets = self.secrets_of(release);
            input.add_manifests(&text);
            input.add_manifest(&body);
            input
        };
        let on_failure = OnFailure::new(summary, &release.place).hiding(&input);
        self.programs
            .kustomize_in_scratch(&body, &[("chart.yaml", &text)], &on_failure)
    }
}

/// Values always go through a private file, because helm would split the path of the user's file at
/// its commas, and because anyone on the machine can see a program's arguments.
fn write_values(text: &str) -> io::Result<PathBuf> {
    let file = scratch::directory()?.join("values.yaml");
    fs::write(&file, text)?;
    Ok(file)
}

/// The template in the repo that a rendered document came from. Helm names it in a comment, as
/// `# Source: CHART/templates/FILE`.
fn template_of(chart: &Chart, document: &yaml::Document, tree: &Tree) -> Option<String> {
    let directory = chart.local_path()?;
    let (_chart, template) = document
        .text
        .lines()
        .find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'))?;

    let file = paths::join(directory, template.trim());
    if tree.is_file(&file) {
        return Some(file);
    }

    // Helm names a subchart by its alias.
    let (alias, rest) = template.trim().strip_prefix("charts/")?.split_once('/')?;
    let manifest = first_document(&tree.read_if_file(&paths::join(directory, "Chart.yaml"))?);
    let dependency = items(&manifest["dependencies"])
        .iter()
        .find(|it| it["alias"] == alias)?;
    let file = paths::join(
        directory,
        &format!("charts/{}/{rest}", dependency["name"].as_str()?),
    );
    tree.is_file(&file).then_some(file)
}
