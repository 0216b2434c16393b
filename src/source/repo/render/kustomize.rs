//! Builds a kustomization, and traces each object of the output to its file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde_json::{Map, Value, json};

use super::cache::{Document, Job, Keep, Key, Output, Renders};
use super::fetch::Fetcher;
use super::mirror::Mirror;
use super::prepare::{self, Prepared};
use super::programs::{OnFailure, Programs, write_kustomization};
use super::versions::Versions;
use super::{OrGap, diagnose, edit, error_text, inputs, schema, scratch_failed};
use crate::model::Gap;
use crate::source::repo::kustomization::{Kustomization, is_remote};
use crate::source::repo::walk::Walker;
use crate::source::repo::{Purpose, RepoOptions, Tree};
use crate::system::{progress, scratch};
use crate::text::paths;
use crate::yaml;

/// A directory to build, with the changes that Flux or Argo CD makes to its kustomization.
#[derive(Clone, Debug)]
pub struct Build {
    pub directory: String,
    /// Fields of a kustomization. Lists are appended to, maps merged, and other values replaced.
    pub edits: Map<String, Value>,
}

impl Build {
    pub fn unedited(directory: &str) -> Self {
        Self {
            directory: directory.to_owned(),
            edits: Map::new(),
        }
    }

    /// Keeps only those of the added components that exist, or that are remote.
    pub fn drop_missing_components(&mut self, tree: &Tree) {
        if let Some(Value::Array(components)) = self.edits.get_mut("components") {
            let directory = tree.without_links(&self.directory);
            let exists =
                |entry: &str| is_remote(entry) || tree.is_dir(&paths::join(&directory, entry));
            components.retain(|entry| entry.as_str().is_some_and(exists));
        }
    }
}

/// Whether kustomize is asked to annotate each object with the file that it came from.
#[derive(Clone, Copy, PartialEq)]
enum Origins {
    Annotated,
    Omitted,
}

/// What kustomize printed.
struct Built {
    text: String,
    /// The directory that it built, which the paths in its annotations start from.
    directory: PathBuf,
}

struct BuildJob<'a> {
    kustomize: &'a Kustomize<'a>,
    build: &'a Build,
    prepared: &'a Prepared,
}

impl Job for BuildJob<'_> {
    fn key(&self) -> Key {
        inputs::key_of(self.kustomize.walker.tree, self.prepared)
    }

    fn programs(&self) -> Option<String> {
        let Kustomize {
            programs, renders, ..
        } = self.kustomize;
        let mut versions = Versions { programs, renders }.kustomize()?;
        if self.prepared.needs_helm {
            versions += &Versions { programs, renders }.helm_and_its_namespace()?;
        }
        Some(versions)
    }

    fn run(&self) -> OrGap<Output> {
        let built = self
            .kustomize
            .build(self.build, self.prepared, Origins::Annotated)?;
        let traced = |document: &yaml::Document| Document {
            text: document.text.to_owned(),
            file: built.source_file(document, self.kustomize.walker.tree, self.prepared),
        };
        Ok(yaml::documents(&built.text).iter().map(traced).collect())
    }
}

pub struct Kustomize<'a> {
    walker: Walker<'a>,
    programs: Arc<Programs>,
    fetcher: Arc<Fetcher>,
    purpose: Purpose,
    renders: &'a Renders,
}

impl<'a> Kustomize<'a> {
    pub fn new(
        walker: Walker<'a>,
        programs: Arc<Programs>,
        fetcher: Arc<Fetcher>,
        options: &RepoOptions<'a>,
    ) -> Self {
        Self {
            walker,
            programs,
            fetcher,
            purpose: options.purpose,
            renders: options.renders,
        }
    }

    pub fn prepare(&self, build: &Build) -> Prepared {
        let mut top = Kustomization::load(self.walker.tree, &build.directory)
            .unwrap_or_else(|| Kustomization::empty(self.walker.tree, &build.directory));
        edit::merge(&mut top.body, &build.edits);

        let is_edited = !build.edits.is_empty();
        prepare::prepare(&self.walker, &self.fetcher, self.purpose, top, is_edited)
    }

    /// The output without the parts that `prepared` left out, and with origin annotations.
    pub fn render(&self, build: &Build, prepared: &Prepared, keep: Keep) -> OrGap<Output> {
        refuse_outside_paths(self.walker.tree, prepared)?;
        self.renders.render(
            &BuildJob {
                kustomize: self,
                build,
                prepared,
            },
            keep,
        )
    }

    /// A text that is the same only for the same build of the same files.
    pub fn input_of(&self, build: &Build, prepared: &Prepared) -> String {
        let tree = self.walker.tree;
        let files: Vec<&str> = prepared
            .named
            .iter()
            .filter_map(|path| tree.edited(path))
            .collect();
        let charts: Vec<_> = prepared
            .charts
            .iter()
            .map(|chart| chart.edited_files(tree))
            .collect();
        format!("{build:?} {files:?} {charts:?}")
    }

    /// The output as the user's own build would print it. It is an error if any part is left out.
    pub fn whole_text(&self, directory: &str) -> OrGap<String> {
        let build = Build::unedited(directory);
        let mut prepared = self.prepare(&build);
        if let Some(gap) = prepared.gaps.pop() {
            return Err(gap.into());
        }
        refuse_outside_paths(self.walker.tree, &prepared)?;
        Ok(self.build(&build, &prepared, Origins::Omitted)?.text)
    }

    fn build(&self, build: &Build, prepared: &Prepared, origins: Origins) -> OrGap<Built> {
        let _step = progress::step(format!("building {}", prepared.directory));
        let result = match diagnose::too_many_aliases(self.walker.tree, prepared) {
            Some(gap) => Err(gap.into()),
            None => self.run(build, prepared, origins),
        };
        result.map_err(|failure| diagnose::explain(*failure, &self.walker, prepared).into())
    }

    fn run(&self, build: &Build, prepared: &Prepared, origins: Origins) -> OrGap<Built> {
        let tree = self.walker.tree;
        let place = &prepared.place;
        let failed = scratch_failed(place);

        let mut directory = tree.real(&prepared.directory).map_err(&failed)?;
        let mirror = prepared.mirror().map_err(&failed)?;
        if let Some(mirror) = &mirror {
            directory = mirror.path_of(&directory);
        }
        if origins == Origins::Annotated {
            let skips_schema = schema::is_loaded_for_nothing(tree, prepared);
            directory = wrap_for_origins(&directory, skips_schema).map_err(&failed)?;
        }

        let summary = format!("kustomize cannot build {}", prepared.directory);
        let secrets = || diagnose::secrets(tree, prepared, build);
        let flags = flags(prepared, origins);
        let text = self
            .programs
            .kustomize(
                &directory,
                &flags,
                &OnFailure::new(summary, place).hiding(&secrets),
            )
            .map_err(|gap| with_real_paths(gap, mirror.as_ref(), tree))?;
        Ok(Built { text, directory })
    }
}

fn refuse_outside_paths(tree: &Tree, prepared: &Prepared) -> OrGap<()> {
    let is_inside =
        |path: &str| tree.allows(path) && tree.is_in_same_source(path, &prepared.directory);
    match prepared.named.iter().find(|path| !is_inside(path)) {
        Some(outside) => Err(Box::new(Gap::unreadable(
            format!("{outside} is outside the repository"),
            "name only files that are in it",
            prepared.place.clone(),
        ))),
        None => Ok(()),
    }
}

fn flags(prepared: &Prepared, origins: Origins) -> Vec<&'static str> {
    let mut flags = Vec::new();

    // Kustomize refuses a file outside a kustomization's directory, which every link in a mirror
    // leads to. Flux always lifts that restriction; here it stays wherever it is not in the way.
    let is_mirrored = !prepared.replacements.is_empty();
    if is_mirrored || (prepared.names_outside_file && origins == Origins::Annotated) {
        flags.push("--load-restrictor=LoadRestrictionsNone");
    }
    if prepared.needs_helm {
        flags.push("--enable-helm");
    }
    flags
}

/// Writes a kustomization that includes `target` and asks for origin annotations. Kustomize wants
/// it to be outside `target`, and to name `target` by a relative path.
fn wrap_for_origins(target: &Path, skips_schema: bool) -> io::Result<PathBuf> {
    let directory = scratch::directory()?;
    let mut body = json!({
        "resources": [pathdiff::diff_paths(target, &directory)],
        "buildMetadata": ["originAnnotations"],
    });
    if skips_schema {
        fs::write(directory.join("schema.json"), schema::EMPTY)?;
        body["openapi"] = json!({"path": "schema.json"});
    }
    write_kustomization(&directory, &body)?;
    Ok(directory)
}

/// Makes a failure name the user's files instead of those of the mirror.
fn with_real_paths(mut gap: Box<Gap>, mirror: Option<&Mirror>, tree: &Tree) -> Box<Gap> {
    if let Some(mirror) = mirror {
        gap.message =
            error_text::summarize(&mirror.restore_paths(&gap.message), tree.root(), Vec::new());
    }
    gap
}

impl Built {
    /// The file in the repo that one of its documents came from.
    fn source_file(
        &self,
        document: &yaml::Document,
        tree: &Tree,
        prepared: &Prepared,
    ) -> Option<String> {
        let real = self
            .directory
            .join(origin_of(document)?)
            .canonicalize()
            .ok()?;
        if !real.starts_with(&prepared.top) {
            return None;
        }
        tree.shown(&real, &prepared.directory)
    }
}

/// The path in an object's origin annotation, unless that is a path in a remote base.
fn origin_of(document: &yaml::Document) -> Option<String> {
    let parsed = document.parse().ok()?;
    let annotations = parsed.root.get("metadata")?.get("annotations")?;
    let annotation = annotations.get("config.kubernetes.io/origin")?.as_str()?;

    let origin = yaml::to_json(annotation).ok()?.into_iter().next()?;
    if !origin["repo"].is_null() {
        return None;
    }
    origin["path"].as_str().map(str::to_owned)
}
