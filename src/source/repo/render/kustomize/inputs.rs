//! Lists all that kustomize reads for a build, as the key to cache it under.

use std::collections::BTreeSet;
use std::env;

use once_map::OnceMap;
use serde_json::Value;

use super::prepare::Prepared;
use crate::source::repo::files::{Replacement, Tree};
use crate::source::repo::programs::Key;
use crate::source::repo::scan::Kustomization;
use crate::text::digest::Digest;
use crate::text::paths;
use crate::yaml::json::strings;

/// The digest of each file so far, since many builds share a base. `None` is a file that cannot be read.
pub type Contents = OnceMap<String, Option<Digest>>;

pub fn key_of(tree: &Tree, prepared: &Prepared, contents: &Contents) -> Key {
    let mut key = Key::new();
    add_build(&mut key, tree, prepared, contents);
    key
}

fn add_build(key: &mut Key, tree: &Tree, prepared: &Prepared, contents: &Contents) {
    key.add(&("kustomize", &prepared.directory));
    for base in &prepared.bases {
        add_build(key, tree, &base.prepared, contents);
    }

    let mut files = prepared.named.clone();
    let mut is_known = true;
    for kustomization in &prepared.kustomizations {
        is_known &= add_files(tree, kustomization, &mut files);
    }
    for generated in prepared
        .generated
        .iter()
        .filter_map(|it| Kustomization::load_generated(tree, it))
    {
        is_known &= add_files(tree, &generated, &mut files)
            && generated.local_paths().iter().all(|it| tree.is_file(it));
    }

    for path in files {
        // Objects are traced to their files through links.
        let real = tree
            .real(&path)
            .ok()
            .and_then(|it| tree.shown(&it, &prepared.directory));
        key.add(&(&path, real));
        if tree.is_file(&path) {
            let digest = contents.insert_cloned(path, |path| digest_of_file(tree, path));
            is_known &= digest.is_some();
            key.add(&digest);
        }
    }
    for (path, replacement) in &prepared.replacements {
        key.add(&path.strip_prefix(&prepared.top).ok());
        match replacement {
            Replacement::Absent => {}
            Replacement::Text(text) => key.add(text),
            Replacement::Link(target) => key.add_contents(target),
        }
    }
    if !is_known {
        key.add_unknown(&tree.identity());
    }
}

/// Before version 5, kustomize fills a line of an env file that has only a name from the environment.
fn digest_of_file(tree: &Tree, path: &str) -> Option<Digest> {
    let bytes = tree.bytes(path).ok()?;
    let is_name = |line: &&str| {
        !line.is_empty()
            && line
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    let text = String::from_utf8_lossy(&bytes);
    let names = text.lines().map(str::trim).filter(is_name);
    Some(Digest::of(&(
        &bytes,
        Vec::from_iter(names.map(env::var_os)),
    )))
}

/// Adds the files that it may read, and returns whether those are sure to be all.
///
/// The config of a built-in plugin can name files in many fields, so any text counts that is the path
/// of a file.
fn add_files(tree: &Tree, kustomization: &Kustomization, files: &mut BTreeSet<String>) -> bool {
    let body = &kustomization.body;
    let plugins = kustomization.plugin_entries();
    let configs: Vec<Value> = plugins
        .iter()
        .flat_map(|it| kustomization.configs_in(tree, it))
        .collect();

    let texts = configs
        .iter()
        .chain([body])
        .flat_map(strings)
        .chain(paths::KUSTOMIZATIONS);
    for text in texts.filter(|it| !it.contains('\n')) {
        let after_key = text.split_once('=').map(|(_, path)| path);
        let candidates = [text]
            .into_iter()
            .chain(after_key)
            .map(|it| kustomization.path_of(it));
        files.extend(candidates.filter(|path| tree.is_file(path)));
    }

    kustomization.has_only_known_fields()
        // A directory builds the configs, so the paths in them are not known.
        && !plugins.iter().any(|it| tree.is_dir(&kustomization.path_of(it)))
        && !configs.iter().any(reads_more_than_files)
}

fn reads_more_than_files(config: &Value) -> bool {
    config["kind"] == "HelmChartInflationGenerator"
        || strings(config).iter().any(|it| it.starts_with("http"))
}
