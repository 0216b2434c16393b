//! The git generator, for directories and for files.

use serde_json::{Value, json};

use super::parameters::{self, normalize};
use super::{Generated, Set};
use crate::model::Gap;
use crate::source::repo::deployers::repositories::Wanted;
use crate::source::repo::deployers::resolve::PathResolver;
use crate::source::repo::fetch::Revision;
use crate::source::repo::files::{Glob, Needed, Used};
use crate::source::repo::programs::OrGap;
use crate::text::paths;
use crate::yaml;
use crate::yaml::json::{items, merge, nested, scalar, text, text_or_empty};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Directories,
    Files,
}

pub fn generate(set: Set, spec: &Value) -> OrGap<Generated> {
    let (kind, entries) = match items(&spec["directories"]) {
        [] => (Kind::Files, items(&spec["files"])),
        entries => (Kind::Directories, entries),
    };
    let patterns = |is_excluded: bool| -> Vec<&str> {
        let chosen = entries
            .iter()
            .filter(|entry| (entry["exclude"] == true) == is_excluded);
        chosen.filter_map(|entry| text(&entry["path"])).collect()
    };
    let (included, excluded) = (patterns(false), patterns(true));

    let repository = open(set, spec, &included, kind)?;
    let excluded: Vec<Glob> = excluded.iter().filter_map(|it| kind.glob(it)).collect();
    let Matches {
        base,
        paths: mut matches,
        gap,
    } = find(&repository, &included, kind).unwrap_or_default();
    matches.retain(|path| !excluded.iter().any(|glob| glob.matches(path)));

    let mut sets = Vec::new();
    for path in &matches {
        let contents = match kind {
            Kind::Directories => vec![json!({})],
            Kind::Files => read(set, &paths::join(base, path))?,
        };
        for content in contents {
            let mut all = parameters::for_templates(set, content);
            add_path(set, text(&spec["pathParamPrefix"]), path, kind, &mut all);
            sets.push(all);
        }
    }

    // At another revision, the patterns may match other paths.
    let top = repository.bases.last().map_or(".", String::as_str);
    let base = if matches.is_empty() { top } else { base };
    let searched: Vec<Used> = included
        .iter()
        .map(|pattern| match paths::split_glob(pattern) {
            (file, "") if kind == Kind::Files => Used::File(paths::join(base, file)),
            (directory, _) => Used::Directory(paths::join(base, directory)),
        })
        .collect();
    Ok(Generated {
        parameters: parameters::add_values(set, spec, sets)?,
        gap,
        doubts: repository.doubts_about(&Vec::from_iter(searched.iter().map(Needed::Used))),
    })
}

fn open<'a>(set: Set<'a>, spec: &Value, patterns: &[&str], kind: Kind) -> OrGap<PathResolver<'a>> {
    let repositories = set.context.repositories;
    let found_here = find(&repositories.here, patterns, kind);
    let revision = scalar(&spec["revision"]);
    let wanted = Wanted {
        object: set.object,
        url: text_or_empty(&spec["repoURL"]),
        revision: &revision,
        to_fetch: Revision::of_argo_cd(&revision),
        has_submodules: true,
        path: match &found_here {
            Some(Matches { paths, .. }) if !paths.is_empty() => &paths[0],
            _ => patterns.first().unwrap_or(&"."),
        },
        may_be_here: found_here.is_some(),
    };
    repositories.open(&wanted, set.context)
}

#[derive(Default)]
struct Matches<'r> {
    base: &'r str,
    /// From the base, sorted.
    paths: Vec<String>,
    /// Why there may be more.
    gap: Option<Gap>,
}

/// Those of the first base that has any, or may have.
fn find<'r>(repository: &'r PathResolver, patterns: &[&str], kind: Kind) -> Option<Matches<'r>> {
    repository.bases.iter().find_map(|base| {
        let mut all = Matches {
            base,
            ..Matches::default()
        };
        for pattern in patterns {
            add_matches(repository, pattern, kind, &mut all);
        }
        all.paths.sort_unstable();
        all.paths.dedup();
        (!all.paths.is_empty() || all.gap.is_some()).then_some(all)
    })
}

fn add_matches(repository: &PathResolver, pattern: &str, kind: Kind, all: &mut Matches) {
    let (prefix, rest) = paths::split_glob(pattern);
    let Some(glob) = kind
        .glob(pattern)
        .filter(|_| !paths::escapes(&paths::clean(prefix)))
    else {
        return;
    };

    let (prefix, depth) = match (rest, kind) {
        ("", _) => (paths::parent(prefix), Some(1)),
        (_, Kind::Directories) => (prefix, Some(rest.split('/').count())),
        (_, Kind::Files) => (prefix, None),
    };
    let start = repository.tree().given(&paths::join(all.base, prefix));
    let (entries, gap) = repository.walker.everything_for_glob(&start, depth);
    all.gap = all
        .gap
        .take()
        .or(gap.filter(|_| !rest.is_empty() || entries.is_empty()));
    for entry in entries {
        let path = paths::join(
            prefix,
            paths::below(&start, &entry.path).unwrap_or_default(),
        );
        let is_of_kind = match kind {
            Kind::Directories => {
                entry.kind.is_dir() && !path.split('/').any(|name| name.starts_with('.'))
            }
            Kind::Files => !entry.kind.is_dir(),
        };
        if is_of_kind && glob.matches(&path) {
            all.paths.push(path);
        }
    }
}

impl Kind {
    fn glob(self, pattern: &str) -> Option<Glob> {
        match self {
            Self::Directories => Glob::go_path(pattern),
            Self::Files => Glob::git_pathspec(pattern.trim_start_matches("./")),
        }
    }
}

/// A file holds one map, a list of maps, or nothing.
fn read(set: Set, file: &str) -> OrGap<Vec<Value>> {
    let text = set.context.read(file);
    let documents = text.and_then(|text| yaml::to_json(&text).ok());
    match documents.map(|all| all.into_iter().next()) {
        Some(None) => Ok(vec![json!({})]),
        Some(Some(map @ Value::Object(_))) => Ok(vec![map]),
        Some(Some(Value::Array(list))) if list.iter().all(Value::is_object) => Ok(list),
        _ => Err(set.gap(&format!(
            "takes parameters from {file}, which is not a YAML or JSON map"
        ))),
    }
}

/// The parameters for a directory, or for a file and its directory. They replace the file's own.
fn add_path(set: Set, prefix: Option<&str>, path: &str, kind: Kind, parameters: &mut Value) {
    let directory = if kind == Kind::Files {
        paths::parent(path)
    } else {
        path
    };
    let name = paths::file_name(directory);
    let mut names = json!({"basename": name, "basenameNormalized": normalize(name)});
    if kind == Kind::Files {
        names["filename"] = paths::file_name(path).into();
        names["filenameNormalized"] = normalize(paths::file_name(path)).into();
    }

    let keys: Vec<&str> = prefix.into_iter().chain(["path"]).collect();
    if set.is_go() {
        names["path"] = directory.into();
        names["segments"] = directory.split('/').collect();
        parameters[keys[0]] = nested(&keys[1..], names);
        return;
    }

    let key = keys.join(".");
    merge(parameters, &parameters::flatten(&nested(&keys, names)));
    parameters[&key] = directory.into();
    for (index, segment) in directory.split('/').enumerate() {
        parameters[format!("{key}[{index}]")] = segment.into();
    }
}
