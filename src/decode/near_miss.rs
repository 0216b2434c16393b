//! Documents that were meant to be manifests, and that a slip keeps from being one.
//!
//! If they were passed over like any other YAML, their workloads would seem to be gone.

use std::sync::Arc;

use super::field::{Field, Source};
use super::gitops::DeployerKind;
use super::{Type, gaps, typos};
use crate::model::{Cause, Gap, Origin, Place};
use crate::text::words::is_typo_of;
use crate::yaml::{Document, Node, Value};

const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";

/// The gap for a file whose text is not the manifest that it stands for.
pub fn in_text(document: &Document, origin: &Arc<Origin>) -> Option<Gap> {
    let text = document.text;
    if let Some(tool) = encrypted_with(text, origin) {
        return Some(gaps::for_encrypted(tool, Place::of(origin.clone())));
    }

    let (message, help) = if text.starts_with(LFS_POINTER) {
        (
            "the file is a Git LFS pointer, and its content was not fetched",
            "run `git lfs pull`; if it holds no manifest, add it to `exclude`",
        )
    } else if text.contains("a\0p\0i\0V\0e\0r\0s\0i\0o\0n") {
        (
            "the file looks like UTF-16 with no byte order mark",
            "save it as UTF-8",
        )
    } else if is_manifest_with_cr_line_ends(document) {
        (
            "the lines end with CR alone",
            "save the file with LF or CRLF line ends",
        )
    } else if is_manifest_in_fence(text) {
        (
            "the manifest is inside a Markdown fence, so it does not parse",
            "remove the lines of backticks or tildes",
        )
    } else if is_json_manifest_below_comment(text) {
        (
            "JSON has no comments, so this manifest does not parse",
            "remove the comment",
        )
    } else {
        return None;
    };

    let place = Place {
        line: document.lines_before + 1,
        column: 1,
        ..Place::of(origin.clone())
    };
    Some(Gap::unreadable(
        Cause::InvalidManifest,
        message,
        help,
        place,
    ))
}

fn encrypted_with(text: &str, origin: &Origin) -> Option<&'static str> {
    // Ansible keeps its variables in these directories, and they are no manifests.
    let holds_variables = || matches!(origin, Origin::File(path) if path.contains("vars/") || path.contains("defaults/"));
    if text.starts_with("\0GITCRYPT\0") {
        Some("git-crypt")
    } else {
        (text.starts_with("$ANSIBLE_VAULT;") && !holds_variables()).then_some("Ansible Vault")
    }
}

fn is_manifest_with_cr_line_ends(document: &Document) -> bool {
    let starts_line = |key| document.text.contains(key);
    (starts_line("\rapiVersion:") || starts_line("\rkind:")) && document.looks_like_manifest()
}

fn is_manifest_in_fence(text: &str) -> bool {
    let (first_line, rest) = text.trim_start().split_once('\n').unwrap_or_default();
    let inner = Document {
        text: rest,
        offset: 0,
        lines_before: 0,
    };
    ["```", "~~~"]
        .iter()
        .any(|fence| first_line.starts_with(fence))
        && inner.looks_like_manifest()
}

fn is_json_manifest_below_comment(text: &str) -> bool {
    let mut rest = text.trim_start();
    let length = rest.len();
    while let Some(after) = after_comment(rest) {
        rest = after.trim_start();
    }
    if rest.len() == length || !rest.starts_with('{') {
        return false;
    }

    let json = Document {
        text: rest,
        offset: 0,
        lines_before: 0,
    };
    match json.parse() {
        Ok(tree) => tree.root.is_manifest(),
        Err(_) => json.looks_like_manifest(),
    }
}

fn after_comment(text: &str) -> Option<&str> {
    let end = match text.get(..2)? {
        "//" => "\n",
        "/*" => "*/",
        _ => return None,
    };
    Some(text.split_once(end)?.1)
}

/// The gap for a document with `metadata` whose `apiVersion` or `kind` is misspelt or missing.
pub fn in_tree(node: &Node, source: &Source, deployers: &[DeployerKind]) -> Option<Gap> {
    let root = Field::root(node, source);
    let fields = root.entries().ok()?;
    if !matches!(root.get("metadata").value(), Value::Map(_)) {
        return None;
    }

    let meant_as = |key: &str| {
        let mut all = fields.iter();
        let exact = all.clone().find(|field| field.key == key);
        exact.or_else(|| all.find(|field| is_typo_of(field.key, key)))
    };
    let (api_version, kind) = (meant_as("apiVersion"), meant_as("kind"));
    let written = Type {
        api_version: api_version.and_then(Field::as_str).unwrap_or_default(),
        kind: kind.and_then(Field::as_str).unwrap_or_default(),
    };

    // With only one of the two keys, it takes a type that we know to tell a manifest.
    let is_known = typos::is_part_of_known_type(written) && root.get("spec").is_set();
    let has_both = !written.api_version.is_empty() && !written.kind.is_empty();
    if !has_both && !is_known {
        return None;
    }

    let (key, field) = match api_version {
        Some(field) if field.key == "apiVersion" && field.as_str().is_some() => ("kind", kind),
        _ => ("apiVersion", api_version),
    };
    let problem = match field {
        Some(field) if field.key != key => typos::misspelt_key(field, key),
        _ => root.get(key).missing(),
    };
    Some(gaps::for_problem(problem, &root, written, deployers))
}
