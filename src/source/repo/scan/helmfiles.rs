//! Tells which files are helmfiles, and which environments they name.

use std::collections::{BTreeSet, HashSet};

use crate::source::repo::files::Tree;
use crate::text::paths;
use crate::yaml::{self, lines};

/// The environment that every helmfile has.
pub const DEFAULT_ENVIRONMENT: &str = "default";

/// Any file with one of these at its top level may be a helmfile, or a base of one.
const STATE_KEYS: [&str; 9] = [
    "releases:",
    "helmfiles:",
    "environments:",
    "bases:",
    "repositories:",
    "templates:",
    "helmDefaults:",
    "values:",
    "commonLabels:",
];

pub fn is_state_file(text: &str) -> bool {
    let has = |key: &&str| {
        text.lines()
            .any(|line| line.trim_start_matches('\u{feff}').starts_with(key))
    };
    STATE_KEYS.iter().any(has) && !has(&"kind:")
}

/// The helmfiles among these files, outermost first. A file counts by its name, or else by listing
/// releases, unless it lies below one that counts by its name. Then it is most likely a part of that.
pub fn among<'f>(tree: &Tree, files: impl Iterator<Item = &'f str>) -> Vec<String> {
    let (mut named, mut others) = (Vec::new(), Vec::new());
    for file in files {
        let text = tree.read(file).unwrap_or_default();
        let has_key = |key: &str| text.lines().any(|line| line.starts_with(key));
        let stem = paths::file_name(file).split('.').next().unwrap_or_default();
        if stem == "helmfile" || paths::file_name(paths::parent(file)) == "helmfile.d" {
            named.extend((is_state_file(&text) || file.ends_with(".gotmpl")).then_some(file));
        } else if has_key("releases:")
            && (text.contains(" chart:") || has_key("bases:"))
            && is_state_file(&text)
        {
            others.push(file);
        }
    }

    others.retain(|file| {
        paths::file_name(file).starts_with("helmfile")
            || !named.iter().any(|it| paths::contains(home(it), file))
    });
    named.sort_by_key(|file| (home(file).matches('/').count(), home(file) != ".", *file));
    named.into_iter().chain(others).map(str::to_owned).collect()
}

/// The directory in which one would run helmfile.
pub fn home(file: &str) -> &str {
    match paths::parent(file) {
        directory if paths::file_name(directory) == "helmfile.d" => paths::parent(directory),
        directory => directory,
    }
}

/// The keys of `environments` in a helmfile and in those that it names, as far as they are plain text.
pub fn written_environments(tree: &Tree, file: &str) -> BTreeSet<String> {
    let (mut names, mut seen, mut waiting) =
        (BTreeSet::new(), HashSet::new(), vec![file.to_owned()]);
    while let Some(file) = waiting.pop() {
        let Some(text) = tree
            .read_if_file(&file)
            .filter(|_| seen.insert(file.clone()))
        else {
            continue;
        };
        for document in yaml::documents(&text) {
            names.extend(lines::entries_under(&document, "environments"));
            let named = ["bases", "helmfiles"].map(|key| lines::entries_under(&document, key));
            waiting.extend(
                named
                    .iter()
                    .flatten()
                    .map(|path| paths::join(paths::parent(&file), path)),
            );
        }
    }
    names
}
