//! Builds a kustomization, and traces each object to its file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value, json};

use super::locate::Locator;
use super::mirror::Mirror;
use super::prepare::Prepared;
use super::{Outcome, scratch_failed};
use crate::model::{Gap, Place};
use crate::source::{Found, Input, Reader};
use crate::system::scratch;
use crate::{paths, yaml};

/// A directory to build, with the changes that a pointer makes to its kustomization.
#[derive(Debug)]
pub struct Build {
    pub directory: String,
    /// Lists are appended to, and other values replaced.
    pub edits: Map<String, Value>,
}

impl Build {
    pub fn plain(directory: &str) -> Self {
        Self { directory: directory.to_owned(), edits: Map::new() }
    }
}

impl Reader<'_> {
    /// `rewrite` gets each document of the output before it is read.
    pub fn kustomize(&self, build: &Build, rewrite: &(dyn Fn(&str) -> Cow<str> + Sync)) -> Found {
        let prepared = self.prepare(build);
        let mut found = Found::of(prepared.gaps.iter().cloned().map(Into::into).collect());
        found.read.insert(Input::Kustomization(build.directory.clone()));
        found.reached.extend(prepared.named.iter().cloned());
        let text = match self.renders.once(format!("{build:?}"), || self.build(build, &prepared, true)) {
            Ok(text) => text,
            // What was left out may be what the build needs.
            Err(gap) if !prepared.gaps.is_empty() => {
                let message = format!("without the parts that are not visible, {}", gap.message);
                found.objects.push(Gap::not_visible(message, &prepared.gaps[0].help, gap.place).into());
                return found;
            }
            Err(gap) => {
                found.objects.push((*gap).into());
                return found;
            }
        };
        let mut locator = Locator::new(self, Some(&build.directory), &prepared.patches);
        let (home, text) = text.split_once('\n').unwrap_or_default();
        for document in yaml::documents(text) {
            let real = origin_of(&document).and_then(|path| Path::new(home).join(path).canonicalize().ok());
            let file = real
                .filter(|real| real.starts_with(&prepared.top))
                .and_then(|real| self.tree.shown(&real, &build.directory));
            found.objects.extend(locator.read(&rewrite(document.text), file.as_deref(), &prepared.place));
        }
        found
    }

    /// The plain output, which must be whole.
    pub(in crate::source) fn kustomize_text(&self, directory: &str) -> Outcome<String> {
        let build = Build::plain(directory);
        let mut prepared = self.prepare(&build);
        match prepared.gaps.pop() {
            Some(gap) => Err(gap.into()),
            None => Ok(self.build(&build, &prepared, false)?.split_once('\n').unwrap_or_default().1.to_owned()),
        }
    }

    /// The first line is the directory that origins are relative to.
    fn build(&self, build: &Build, prepared: &Prepared, with_origins: bool) -> Outcome<String> {
        let place = &prepared.place;
        if let Some(outside) = prepared.named.iter().find(|path| !self.tree.allows(path)) {
            return Err(Gap::unreadable(
                format!("{outside} is outside the repository"),
                "name only files that are in it",
                place.clone(),
            )
            .into());
        }
        let failed = |error| scratch_failed(&error, place);
        let real = self.tree.real(&build.directory).map_err(failed)?;
        let mirror = (!prepared.changed.is_empty())
            .then(|| Mirror::new(&prepared.top, &prepared.changed))
            .transpose()
            .map_err(failed)?;
        let target = mirror.as_ref().map_or(real.clone(), |mirror| mirror.of(&real));
        let home = if with_origins { wrapper(&target).map_err(failed)? } else { target };
        let mut flags = Vec::new();
        // Flux always lifts this restriction. Where it is not needed, it stays.
        flags.extend(
            (mirror.is_some() || (prepared.looks_outside && with_origins))
                .then_some("--load-restrictor=LoadRestrictionsNone"),
        );
        flags.extend(prepared.needs_helm.then_some("--enable-helm"));
        let text = self
            .run_kustomize(&home, &flags, &format!("kustomize cannot build {}", build.directory), place)
            .map_err(|mut gap| {
                mirror.iter().for_each(|mirror| gap.message = self.gist(&mirror.unmask(&gap.message)));
                gap
            })?;
        Ok(format!("{}\n{text}", home.display()))
    }

    pub(super) fn run_kustomize(&self, directory: &Path, flags: &[&str], what: &str, place: &Place) -> Outcome<String> {
        let command = |program, verb| {
            let mut command = Command::new(program);
            command.arg(verb).arg(directory).args(flags);
            command
        };
        self.run("kustomize", vec![command("kustomize", "build"), command("kubectl", "kustomize")], what, place)
    }

    /// Builds a kustomization that exists only for this call, beside these files.
    pub(super) fn build_once(
        &self,
        body: &Value,
        files: &[(&str, &str)],
        what: &str,
        place: &Place,
    ) -> Outcome<String> {
        let write = || {
            let directory = scratch::directory()?;
            std::fs::write(directory.join(paths::KUSTOMIZATIONS[0]), body.to_string())?;
            files.iter().try_for_each(|(name, text)| std::fs::write(directory.join(name), text))?;
            Ok(directory)
        };
        self.run_kustomize(&write().map_err(|error| scratch_failed(&error, place))?, &[], what, place)
    }
}

/// A kustomization that includes `target` and asks for origins. Kustomize wants it outside, and the path relative.
fn wrapper(target: &Path) -> std::io::Result<PathBuf> {
    let directory = scratch::directory()?;
    let body = json!({"resources": [pathdiff::diff_paths(target, &directory)], "buildMetadata": ["originAnnotations"]});
    std::fs::write(directory.join(paths::KUSTOMIZATIONS[0]), body.to_string())?;
    Ok(directory)
}

/// The file that kustomize says an object came from, if it is a local one.
fn origin_of(document: &yaml::Document) -> Option<String> {
    let tree = document.parse().ok()?;
    let note = tree.root.get("metadata")?.get("annotations")?.get("config.kubernetes.io/origin")?.as_str()?;
    let origin = yaml::to_json(note).ok()?.into_iter().next()?;
    origin["path"].as_str().filter(|_| origin["repo"].is_null()).map(str::to_owned)
}
