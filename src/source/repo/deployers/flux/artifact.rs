//! Puts together an artifact of an ArtifactGenerator, as a directory of copies.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use serde_json::Value;

use super::source;
use crate::model::{Doubt, DoubtCause, Gap, GitOpsObject};
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::doubts_of;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::files::{Glob, Mode, Mount, MountPath, Needed, Used, Walker};
use crate::source::repo::graph::Leniency;
use crate::source::repo::programs::{OrGap, scratch_failed};
use crate::system::scratch;
use crate::text::digest::Digest;
use crate::text::paths;
use crate::yaml::json::{first_document, items, merge, scalar, text, text_or_empty};

/// The kind by which other objects refer to an artifact.
pub const KIND: &str = "ExternalArtifact";

const KNOWN_FIELDS: &str = "sources artifacts.name artifacts.revision artifacts.originRevision \
    artifacts.copy.from artifacts.copy.to artifacts.copy.exclude artifacts.copy.strategy";

/// The generator that makes the artifact which a reference names, and that entry of its `artifacts`.
pub fn find<'a>(
    objects: &'a [GitOpsObject],
    reference: &Value,
) -> Option<(&'a GitOpsObject, &'a Value)> {
    let mut generators = objects
        .iter()
        .rev()
        .filter(|it| it.meta.kind == "ArtifactGenerator");
    generators.find_map(|generator| {
        let spec = items(&generator.body["artifacts"])
            .iter()
            .find(|it| it["name"] == reference["name"]);
        Some((generator, spec?))
    })
}

pub fn assemble<'a>(
    generator: &GitOpsObject,
    spec: &Value,
    context: Context<'a>,
) -> OrGap<PathResolver<'a>> {
    let walker = context.repositories.here.walker;
    let mut artifact = Artifact {
        generator,
        walker,
        files: BTreeMap::new(),
        originals: BTreeMap::new(),
        doubts: doubts_of(generator, KNOWN_FIELDS),
    };
    let mut leniency = Leniency::None;
    for operation in items(&spec["copy"]) {
        leniency = leniency.max(artifact.copy(operation, context)?);
    }

    // The name holds the content, so that a trial with edited files gets an artifact of its own.
    let content = Digest::of(&(&artifact.originals, &artifact.files)).to_hex();
    let name = MountPath::new(&format!(
        "{}-{}",
        scalar(&spec["name"]).replace('/', "-"),
        &content[..12]
    ));
    if !walker.tree.is_mounted(&name) {
        let top = artifact
            .write()
            .map_err(scratch_failed(&generator.meta.place))?;
        let in_mount = |(copy, original): (String, String)| (paths::join(&name, &copy), original);
        let originals: HashMap<_, _> = artifact.originals.into_iter().map(in_mount).collect();
        walker.tree.mount(Mount {
            name: name.clone(),
            top,
            originals,
        });
    }
    Ok(PathResolver {
        doubts: artifact.doubts,
        ..PathResolver::elsewhere(walker, &name, leniency)
    })
}

struct Artifact<'a> {
    generator: &'a GitOpsObject,
    walker: &'a Walker<'a>,
    /// The content of each file, by its path in the artifact.
    files: BTreeMap<String, Vec<u8>>,
    /// What each file and directory was copied from.
    originals: BTreeMap<String, String>,
    doubts: Vec<Arc<Doubt>>,
}

impl Artifact<'_> {
    /// Carries out one entry of `copy`, and gives the leniency of its source.
    fn copy(&mut self, operation: &Value, context: Context) -> OrGap<Leniency> {
        let from = text_or_empty(&operation["from"]);
        let to = text_or_empty(&operation["to"]).trim_start_matches("@artifact/");
        let (alias, pattern) = from
            .trim_start_matches('@')
            .split_once('/')
            .unwrap_or_default();
        let mut sources = items(&self.generator.body["sources"]).iter();
        let reference = sources.find(|it| it["alias"] == alias && it["kind"] != KIND);
        let Some(reference) = reference
            .filter(|_| operation["strategy"] != "Extract" && !paths::escapes(&paths::clean(to)))
        else {
            return Err(self.cannot_copy(from));
        };

        let (prefix, rest) = paths::split_glob(pattern);
        let repository = source::open(reference, self.generator, prefix, context)?;
        let start = repository
            .resolve(prefix)
            .ok_or_else(|| self.cannot_copy(from))?;

        let used = if self.walker.tree.is_file(&start) {
            Used::File(start.clone())
        } else {
            Used::Directory(start.clone())
        };
        self.doubts
            .extend(repository.doubts_about(&[Needed::Used(&used)]));
        let mut left_out = self.walker.list(&start, Mode::Flux).gaps;
        left_out.extend(
            repository
                .spec
                .as_ref()
                .and_then(|spec| spec.include_gap([&*start].into_iter())),
        );
        self.doubts.extend(
            left_out
                .first()
                .map(|gap| gap.doubt(DoubtCause::AssumedSource)),
        );

        // `dir/**` copies what is in the directory, `dir` the directory itself, and any other glob
        // keeps the whole path.
        let is_renamed = self.walker.tree.is_file(&start)
            && !to.is_empty()
            && !to.ends_with('/')
            && !self.has_directory(to);
        let destination = match rest {
            "" if is_renamed => paths::clean(to),
            "" => paths::join(to, paths::file_name(&paths::clean(prefix))),
            "**" => paths::clean(to),
            _ => paths::join(to, prefix),
        };
        if rest.is_empty() || rest == "**" {
            self.originals.insert(destination.clone(), start.clone());
        }

        for (file, inside) in self.files_to_copy(&start, pattern, operation) {
            let content = context
                .bytes(&file)
                .ok_or_else(|| self.cannot_copy(&file))?;
            self.add(
                paths::join(&destination, &inside),
                file,
                content,
                operation["strategy"] == "Merge",
            );
        }
        Ok(repository.leniency)
    }

    /// Each file's path in the run, and its path below `start`.
    fn files_to_copy(
        &self,
        start: &str,
        pattern: &str,
        operation: &Value,
    ) -> Vec<(String, String)> {
        let tree = self.walker.tree;
        let (prefix, rest) = paths::split_glob(pattern);
        let wanted = Glob::doublestar(rest).filter(|_| !rest.is_empty());
        let excluded: Vec<Glob> = items(&operation["exclude"])
            .iter()
            .filter_map(text)
            .filter_map(Glob::doublestar)
            .collect();

        let mut files = vec![start.to_owned()];
        files.extend(
            self.walker
                .everything_in(start)
                .into_iter()
                .map(|entry| entry.path),
        );
        let mut chosen = Vec::new();
        for file in files.into_iter().filter(|file| tree.is_file(file)) {
            let inside = paths::below(start, &file).unwrap_or_default().to_owned();
            let names = [
                &inside,
                &paths::join(prefix, &inside),
                paths::file_name(&file),
            ];
            let is_excluded = excluded
                .iter()
                .any(|glob| names.iter().any(|name| glob.matches(name)));
            let is_wanted = wanted
                .as_ref()
                .is_none_or(|glob| paths::ancestors(&inside).any(|it| glob.matches(it)));
            if is_wanted && !is_excluded {
                chosen.push((file, inside));
            }
        }
        chosen
    }

    fn add(&mut self, path: String, original: String, mut content: Vec<u8>, merges: bool) {
        if let Some(earlier) = self.files.get(&path).filter(|_| merges) {
            let parse = |bytes: &[u8]| first_document(&crate::yaml::text_of(bytes));
            let (mut merged, over) = (parse(earlier), parse(&content));
            if !over.is_null() {
                merge(&mut merged, &over);
            }
            content = merged.to_string().into_bytes();
        }
        self.files.insert(path.clone(), content);
        self.originals.insert(path, original);
    }

    fn has_directory(&self, path: &str) -> bool {
        self.files
            .keys()
            .any(|file| paths::below(path, file).is_some_and(|it| !it.is_empty()))
    }

    fn write(&self) -> io::Result<PathBuf> {
        let top = scratch::directory()?;
        for (path, content) in &self.files {
            fs::create_dir_all(top.join(paths::parent(path)))?;
            fs::write(top.join(path), content)?;
        }
        Ok(top)
    }

    fn cannot_copy(&self, what: &str) -> Box<Gap> {
        cannot_render(
            self.generator,
            &format!("copies {what}, which cannot be read here"),
        )
        .into()
    }
}
