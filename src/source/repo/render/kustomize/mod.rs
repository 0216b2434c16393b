//! Builds a kustomization, and traces each object of the output to its file.

mod charts;
mod diagnose;
mod edit;
mod generator_files;
mod inputs;
mod prepare;
mod remote;
mod schema;

pub use prepare::Prepared;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde_json::json;

use super::helm::Charts;
use crate::decode::DeployerKind;
use crate::model::{Cause, Gap, KUSTOMIZE_ORIGIN, Place};
use crate::source::repo::fetch::Fetcher;
use crate::source::repo::files::{Tree, Walker};
use crate::source::repo::graph::Build;
use crate::source::repo::options::{Purpose, RepoOptions};
use crate::source::repo::programs::{
    Document, Job, Key, OnFailure, OrGap, Output, Programs, Renders, Versions, printed_nothing,
    scratch_failed, write_kustomization,
};
use crate::source::repo::scan::Kustomization;
use crate::system::{progress, scratch};
use crate::text::digest::Digest;
use crate::yaml;
use inputs::Contents;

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
        let Kustomize {
            walker, contents, ..
        } = self.kustomize;
        inputs::key_of(walker.tree, self.prepared, contents)
    }

    fn is_unchanged(&self, digest: Digest) -> bool {
        let tree = self.kustomize.walker.tree.anew();
        inputs::key_of(&tree, self.prepared, &Contents::default()).digest() == digest
    }

    fn takes_secrets(&self) -> bool {
        !self.build.secrets.is_empty() || !self.prepared.secrets.is_empty()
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

    fn place(&self) -> &Place {
        &self.prepared.place
    }

    fn run(&self) -> OrGap<Output> {
        let built = self
            .kustomize
            .build(self.build, self.prepared, Origins::Annotated)?;
        if built.text.trim().is_empty()
            && diagnose::lists_manifests(self.kustomize.walker.tree, self.prepared)
        {
            let (what, place) = (&self.prepared.directory, &self.prepared.place);
            return Err(printed_nothing("kustomize", what, place));
        }
        let traced = |document| built.traced(document, self.kustomize.walker.tree, self.prepared);
        Ok(yaml::documents(&built.text).iter().map(traced).collect())
    }
}

pub struct Kustomize<'a> {
    walker: Walker<'a>,
    programs: Arc<Programs>,
    fetcher: &'a Fetcher,
    charts: Arc<Charts<'a>>,
    purpose: Purpose,
    renders: &'a Renders,
    deployers: &'a [DeployerKind],
    contents: Contents,
}

impl<'a> Kustomize<'a> {
    pub fn new(
        walker: Walker<'a>,
        programs: Arc<Programs>,
        charts: Arc<Charts<'a>>,
        options: &RepoOptions<'a>,
    ) -> Self {
        Self {
            walker,
            programs,
            fetcher: options.fetcher,
            charts,
            purpose: options.purpose,
            renders: options.renders,
            deployers: options.decoder.deployers,
            contents: Contents::default(),
        }
    }

    pub fn prepare(&self, build: &Build) -> Prepared {
        let mut top = Kustomization::load(self.walker.tree, &build.directory)
            .unwrap_or_else(|| Kustomization::empty(self.walker.tree, &build.directory));
        edit::merge(&mut top.body, &build.edits);
        prepare::prepare(self, top, build, &[])
    }

    /// The output without the parts that `prepared` left out, and with origin annotations.
    pub fn render(&self, build: &Build, prepared: &Prepared) -> OrGap<Output> {
        refuse_outside_paths(self.walker.tree, prepared)?;
        let job = BuildJob {
            kustomize: self,
            build,
            prepared,
        };
        self.renders
            .render(&job)
            .map_err(|failure| self.explain(*failure, prepared))
    }

    /// The output as the user's own build would print it. It is an error if any part is left out.
    pub fn whole_text(&self, directory: &str) -> OrGap<String> {
        let build = Build::unedited(directory);
        let mut prepared = self.prepare(&build);
        if let Some(gap) = prepared.gaps.pop() {
            return Err(gap.into());
        }
        refuse_outside_paths(self.walker.tree, &prepared)?;
        let built = self.build(&build, &prepared, Origins::Omitted);
        Ok(built
            .map_err(|failure| self.explain(*failure, &prepared))?
            .text)
    }

    fn explain(&self, failure: Gap, prepared: &Prepared) -> Box<Gap> {
        diagnose::explain(failure, &self.walker, prepared, self.deployers).into()
    }

    fn build(&self, build: &Build, prepared: &Prepared, origins: Origins) -> OrGap<Built> {
        let _step = progress::step(format!("building {}", prepared.directory));
        let tree = self.walker.tree;
        if let Some(gap) = diagnose::too_many_aliases(tree, prepared) {
            return Err(gap.into());
        }
        let place = &prepared.place;
        let failed = scratch_failed(place);

        let mut mirrors = Vec::new();
        let mut directory = prepared.lay_out(tree, &mut mirrors).map_err(&failed)?;
        if origins == Origins::Annotated {
            let skips_schema = schema::is_loaded_for_nothing(tree, prepared);
            directory = wrap_for_origins(&directory, skips_schema).map_err(&failed)?;
        }

        let summary = format!("kustomize cannot build {}", prepared.directory);
        let input = || diagnose::input_values(tree, prepared, build);
        let flags = flags(prepared, origins);
        // A failure must name the user's files, and not those of the mirror.
        let with_real_paths = |error: &str| {
            let real = mirrors.iter().fold(error.to_owned(), |error, mirror| {
                mirror.restore_paths(&error)
            });
            tree.with_mount_names(&real)
        };
        let on_failure = OnFailure::new(summary, place)
            .hiding(&input)
            .renaming(&with_real_paths);
        let text = self.programs.kustomize(&directory, &flags, &on_failure)?;
        Ok(Built { text, directory })
    }
}

fn refuse_outside_paths(tree: &Tree, prepared: &Prepared) -> OrGap<()> {
    let is_inside =
        |path: &str| tree.allows(path) && tree.is_in_same_source(path, &prepared.directory);
    match prepared.named.iter().find(|path| !is_inside(path)) {
        Some(outside) => Err(Box::new(Gap::unreadable(
            Cause::MissingPath,
            format!("{outside} is outside the repository"),
            "name only files that are in it",
            prepared.place.clone(),
        ))),
        None => prepared
            .bases
            .iter()
            .try_for_each(|base| refuse_outside_paths(tree, &base.prepared)),
    }
}

fn flags(prepared: &Prepared, origins: Origins) -> Vec<&'static str> {
    let mut flags = Vec::new();

    // Kustomize refuses a file outside a kustomization's directory, which every link in a mirror
    // leads to. Flux always lifts that restriction; here it stays wherever it is not in the way.
    let is_mirrored = prepared.is_mirrored();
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

impl Built {
    /// One of its documents, with the file in the repo that it came from.
    fn traced(&self, document: &yaml::Document, tree: &Tree, prepared: &Prepared) -> Document {
        let Some(origin) = origin_of(document) else {
            return Document::of_text(document.text.to_owned());
        };
        let real = self.directory.join(&origin).canonicalize().ok();
        let real = real.filter(|real| real.starts_with(&prepared.top));

        // The path leads through scratch space. Without it, an object has the same text in each build.
        let annotation = |path: &str| format!("{KUSTOMIZE_ORIGIN}: |\n      path: {path}\n");
        Document {
            text: document
                .text
                .replacen(&annotation(&origin), &annotation("."), 1),
            file: real.and_then(|real| tree.shown(&real, &prepared.directory)),
        }
    }
}

/// The path in an object's origin annotation, unless that is a path in a remote base.
fn origin_of(document: &yaml::Document) -> Option<String> {
    let parsed = document.parse().ok()?;
    let annotations = parsed.root.get("metadata")?.get("annotations")?;
    let annotation = annotations.get(KUSTOMIZE_ORIGIN)?.as_str()?;

    let origin = yaml::to_json(annotation).ok()?.into_iter().next()?;
    if !origin["repo"].is_null() {
        return None;
    }
    origin["path"].as_str().map(str::to_owned)
}
