//! Paths as reports and git show them: text with `/`, relative to the directory of the run.

use std::borrow::Cow;

/// `path` as seen from `base`, made [`clean`]. An absolute `path` ignores `base`.
pub fn join(base: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { base };
    let is_absolute = base.starts_with('/') || path.starts_with('/');

    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            // There is nothing above the root.
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }

    if is_absolute {
        format!("/{}", parts.join("/"))
    } else if parts.is_empty() {
        ".".to_owned()
    } else {
        parts.join("/")
    }
}

/// The path without any `.`, and with `..` only at its start. The empty path becomes ".".
pub fn clean(path: &str) -> String {
    join("", path)
}

pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None => ".",
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a clean path leads out of the directory that it is relative to.
pub fn escapes(path: &str) -> bool {
    path.starts_with('/') || path == ".." || path.starts_with("../")
}

/// The part of `path` below `dir`, which is empty for `dir` itself. Both are clean.
pub fn below<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    if dir == path {
        return Some("");
    }
    let rest = if dir == "." {
        path
    } else {
        path.strip_prefix(dir.trim_end_matches('/'))?
            .strip_prefix('/')?
    };
    (!escapes(rest)).then_some(rest)
}

/// [`below`], where `dir` may be a parent of `start`, the absolute directory that both start from.
pub fn below_from<'a>(start: &str, dir: &str, path: &'a str) -> Option<Cow<'a, str>> {
    if !escapes(dir) {
        return below(dir, path).map(Cow::from);
    }
    below(&join(start, dir), &join(start, path)).map(|rest| rest.to_owned().into())
}

/// Whether `path` is `dir` or is below it. Both are clean.
pub fn contains(dir: &str, path: &str) -> bool {
    below(dir, path).is_some()
}

/// The leading segments of a glob that hold no wildcard, and the rest. Either may be empty.
pub fn split_glob(glob: &str) -> (&str, &str) {
    let Some(wildcard) = glob.find(['*', '?', '[', '{', '\\']) else {
        return (glob, "");
    };
    match glob[..wildcard].rfind('/') {
        Some(slash) => (&glob[..slash], &glob[slash + 1..]),
        None => ("", glob),
    }
}

pub fn is_manifest_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// The names under which kustomize looks for a directory's kustomization.
pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn is_kustomization(path: &str) -> bool {
    KUSTOMIZATIONS.contains(&file_name(path))
}

/// Whether pdbops reads this file of the output directory `out`: it must be YAML or JSON, and not
/// be in a hidden directory.
pub fn is_stored(out: &str, path: &str) -> bool {
    let is_hidden = below(out, path).is_some_and(is_in_hidden_directory);
    !is_hidden && (is_manifest_file(path) || is_kustomization(path))
}

fn is_in_hidden_directory(path: &str) -> bool {
    let Some((directories, _file_name)) = path.rsplit_once('/') else {
        return false;
    };
    directories.split('/').any(|name| name.starts_with('.'))
}

/// The deepest directory that contains all of these.
pub fn common<'a>(directories: impl IntoIterator<Item = &'a str>) -> String {
    let mut directories = directories.into_iter();
    let mut shared = directories.next().unwrap_or(".");
    for directory in directories {
        while !contains(shared, directory) && ends_in_name(shared) {
            shared = parent(shared);
        }
    }
    shared.to_owned()
}

/// Whether taking away the last part leads one directory up. It does not for `.`, `..` or `/`.
fn ends_in_name(path: &str) -> bool {
    !matches!(file_name(path), "." | ".." | "")
}

/// The path itself, and then each of its parents up to "." or "/".
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |&path| match path {
        "." | "/" => None,
        _ => Some(parent(path)),
    })
}
