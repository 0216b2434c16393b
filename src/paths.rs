//! Paths as reports and git show them: text with `/`, relative to the directory of the run.

/// `path` from `base`, with every `.` and every `..` that can go taken out. The empty path is ".".
pub fn join(base: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { base };
    let is_absolute = base.starts_with('/') || path.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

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
    match dir {
        _ if dir == path => Some(""),
        "." => Some(path).filter(|path| !escapes(path)),
        _ => path.strip_prefix(dir.trim_end_matches('/'))?.strip_prefix('/').filter(|rest| !escapes(rest)),
    }
}

pub fn contains(dir: &str, path: &str) -> bool {
    below(dir, path).is_some()
}

pub fn is_manifest_file(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The names under which kustomize looks for a directory's kustomization.
pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn is_kustomization(path: &str) -> bool {
    KUSTOMIZATIONS.contains(&file_name(path))
}

/// Whether a file of the output directory `out` is one that pdbops reads: YAML or JSON, in no hidden directory.
pub fn is_stored(out: &str, path: &str) -> bool {
    let is_hidden =
        below(out, path).is_some_and(|inside| inside.split('/').rev().skip(1).any(|name| name.starts_with('.')));
    !is_hidden && (is_manifest_file(path) || is_kustomization(path))
}

/// The deepest directory that holds them all.
pub fn common<'a>(directories: impl IntoIterator<Item = &'a str>) -> String {
    let mut directories = directories.into_iter();
    let mut shared = directories.next().unwrap_or(".").to_owned();
    for directory in directories {
        while !contains(&shared, directory) && !matches!(file_name(&shared), "." | ".." | "") {
            shared = parent(&shared).to_owned();
        }
    }
    shared
}

/// The path itself, then each directory above it that it names.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!matches!(*path, "." | "/")).then(|| parent(path)))
}
