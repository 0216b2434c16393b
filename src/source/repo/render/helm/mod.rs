//! Renders a release of a chart with `helm template`.

mod chart_text;
mod flags;
mod questions;
mod template_units;
mod values;

use chart_text::ChartText;
pub use questions::Questions;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{fs, io};

use serde_json::json;

use crate::model::{Cause, Gap, KubeVersion, Place};
use crate::source::repo::fetch::{ChartLoader, Fetcher};
use crate::source::repo::files::{Mirror, Replacement, Replacements, Tree, Walker};
use crate::source::repo::graph::{Chart, Release};
use crate::source::repo::options::{Purpose, RepoOptions};
use crate::source::repo::programs::{
    Document, Job, Key, OnFailure, OnceMap, OrGap, Output, Programs, Renders, Versions,
    printed_nothing, scratch_failed,
};
use crate::system::{progress, scratch};
use crate::text::digest::Digest;
use crate::text::paths;
use crate::text::secrets::InputValues;
use crate::yaml;
use crate::yaml::json::{first_document, items};
use flags::{Flag, common_flags, read_in_chart};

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
            ..
        } = self.release;
        let mut key = Key::new();
        key.add(&("helm", chart.title(), chart.local_path()));
        key.add(&(&self.flags, patches, drops_defaults, replaced));
        key.add(&(self.helm.programs.allows_remote, self.stubbed.is_some()));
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
            .map_err(|failure| self.without_secrets(failure));
        // A chart may need the named templates or the values of a dependency, which a stub lacks.
        let text = text.map_err(|failure| self.stubbed.clone().map_or(failure, Box::new))?;
        if text.trim().is_empty() && !self.helm.prints_anything(&self.release.place) {
            return Err(printed_nothing(
                "helm",
                self.release.chart.title(),
                &self.release.place,
            ));
        }
        self.helm.post_render(self.release, text)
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
    fetcher: Arc<Fetcher>,
    /// The flags of `helm template` that are the same for every release.
    common_flags: Vec<String>,
    version: KubeVersion,
    purpose: Purpose,
    renders: &'a Renders,
    texts: OnceMap<Arc<ChartText>>,
}

impl<'a> Helm<'a> {
    pub fn new(
        walker: Walker<'a>,
        programs: Arc<Programs>,
        fetcher: Arc<Fetcher>,
        options: &RepoOptions<'a>,
    ) -> Self {
        Self {
            tree: walker.tree,
            walker,
            texts: OnceMap::default(),
            programs,
            fetcher,
            common_flags: common_flags(options),
            version: options.version,
            purpose: options.purpose,
            renders: options.renders,
        }
    }

    /// The release's manifests, with its patches applied.
    pub fn render(&self, release: &Release) -> OrGap<Output> {
        let job = self.job(release)?;
        // The failure may be that of the same release, which another object asked for first.
        self.renders.render(&job).map_err(|mut gap| {
            gap.place = release.place.clone();
            gap
        })
    }

    /// The same as helm prints it.
    pub fn whole_text(&self, release: &Release) -> OrGap<String> {
        self.job(release)?.text()
    }

    /// The chart's directory with its dependencies, and the gap of the first that is only a stub.
    pub fn load(&self, release: &Release) -> OrGap<(PathBuf, Option<Gap>)> {
        let mut loader = ChartLoader {
            tree: self.tree,
            fetcher: &self.fetcher,
            place: &release.place,
            purpose: self.purpose,
            stubbed: Vec::new(),
        };
        Ok((
            loader.directory_of(&release.chart)?,
            loader.stubbed.into_iter().next(),
        ))
    }

    /// The templates of a chart and of its dependencies.
    pub fn text_of(&self, release: &Release) -> OrGap<Arc<ChartText>> {
        self.texts.insert_cloned(Digest::of(&release.chart), |_| {
            let text = ChartText::read(&self.load(release)?.0);
            text.map(Arc::new).map_err(scratch_failed(&release.place))
        })
    }

    /// A chart may well print nothing, when all of it is turned off. This tells that from a broken helm.
    fn prints_anything(&self, place: &Place) -> bool {
        let write_chart = || {
            let chart = scratch::directory()?;
            fs::create_dir(chart.join("templates"))?;
            fs::write(
                chart.join("Chart.yaml"),
                "{apiVersion: v2, name: any, version: 0.0.0}",
            )?;
            fs::write(chart.join("templates/any.yaml"), "kind: Any").map(|()| chart)
        };
        write_chart().is_ok_and(|chart| {
            let mut helm = Command::new("helm");
            helm.args(["template", "any"]).arg(chart);
            let output = self
                .programs
                .helm(helm, &OnFailure::new(String::new(), place));
            output.is_ok_and(|text| text.contains("Any"))
        })
    }

    fn job<'j>(&'j self, release: &'j Release) -> OrGap<ReleaseJob<'j>> {
        let (directory, stubbed) = self.load(release)?;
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
        for flag in &job.flags {
            match flag {
                Flag::Plain(flag) => helm.arg(flag),
                Flag::WithFile(flag, text) => {
                    let file = write_values(text).map_err(scratch_failed(place))?;
                    helm.arg(format!("{flag}={}", file.display()))
                }
            };
        }
        helm.arg(
            self.as_installed(release, directory)
                .map_err(scratch_failed(place))?,
        );

        let summary = format!("helm cannot render {}", release.chart.title());
        let input = || self.input_values(release, directory);
        self.programs
            .helm(helm, &OnFailure::new(summary, place).hiding(&input))
    }

    /// The chart, or a mirror of it without the files that must not count.
    fn as_installed(&self, release: &Release, chart: &Path) -> io::Result<PathBuf> {
        const SCHEMA: &str = "values.schema.json";
        let mut emptied = Vec::new();
        if release.drops_defaults {
            emptied.push("values.yaml");
        }
        // Helm would fetch what the schema refers to.
        if !self.programs.allows_remote
            && read_in_chart(chart, SCHEMA).is_some_and(|it| has_remote_reference(&it))
        {
            emptied.push(SCHEMA);
        }
        let replaced = release
            .replaced
            .iter()
            .map(|(file, text)| (file.as_str(), text.as_str()));
        let replacements: Replacements = replaced
            .chain(emptied.into_iter().map(|file| (file, "{}")))
            .map(|(file, text)| (chart.join(file), Replacement::Text(text.to_owned())))
            .collect();
        if replacements.is_empty() {
            return Ok(chart.to_owned());
        }
        Ok(Mirror::new(chart, &replacements)?.path_of(chart))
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

fn has_remote_reference(schema: &str) -> bool {
    let mut references = schema.split("\"$ref\"").skip(1);
    references.any(|rest| rest.trim_start_matches([':', ' ', '"']).starts_with("http"))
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
