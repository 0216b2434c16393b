//! Describes a manifest that could not be decoded as a gap in the input.

use std::sync::Arc;

use super::field::{Field, MAX_QUOTED_CHARS};
use super::gitops::{self, DeployerKind};
use super::problem::Problem;
use super::{Type, meta, templated};
use crate::model::{Cause, Gap, GapKind, Origin, Place, Reach};
use crate::text::{invisible, words};
use crate::yaml::{Document, SyntaxError};

const TEMPLATE_HELP: &str =
    "render it and pipe the manifests to `pdbops COMMAND -`, or add it to `exclude`";

pub fn for_syntax_error(document: &Document, error: &SyntaxError, origin: &Arc<Origin>) -> Gap {
    if !error.exceeds_limit && templated::is_template(document) {
        let message = "the manifest is a template, and does not parse until it is rendered";
        let mut gap = Gap::not_visible(
            Cause::UnknownValue,
            message,
            TEMPLATE_HELP,
            place_of(error, origin),
        );
        if templated::makes_no_pods(document) {
            gap.kind = GapKind::Irrelevant;
        }
        return gap;
    }
    for_broken_yaml(document, error, origin)
}

/// The place has no excerpt, because the line may be part of a Secret.
fn place_of(error: &SyntaxError, origin: &Arc<Origin>) -> Place {
    Place {
        line: error.span.line,
        column: error.span.column,
        ..Place::of(origin.clone())
    }
}

pub fn for_broken_yaml(document: &Document, error: &SyntaxError, origin: &Arc<Origin>) -> Gap {
    let place = place_of(error, origin);
    let mut message = format!("the manifest does not parse: {error}");
    if let Some((line, character)) = invisible_near_a_key(document) {
        message += &format!("; line {line} has {character}");
    }
    Gap::unreadable(
        Cause::InvalidManifest,
        message,
        "fix the file, or add it to `exclude`",
        place,
    )
}

/// The first line with such a character in its indentation, in its key or right after the colon.
fn invisible_near_a_key(document: &Document) -> Option<(u32, String)> {
    for (line, number) in document.text.lines().zip(document.lines_before + 1..) {
        let (key, value) = line.split_once(':').unwrap_or_default();
        let found = invisible::first_in(key).or(invisible::first_in(words::truncate(value, 1)));
        if let Some(character) = found.filter(|_| !line.trim_start().starts_with('#')) {
            return Some((number, character));
        }
    }
    None
}

pub fn for_variable_size(root: &Field, type_meta: Type) -> Gap {
    let message = format!(
        "{}: its `replicas` holds a variable, so its size is unknown",
        title(root, type_meta)
    );
    let namespace = meta::namespace_if_valid(root).map(Into::into);
    let place = root.at(&["spec", "replicas"]).place();
    Gap::not_visible(Cause::UnknownValue, message, TEMPLATE_HELP, place)
        .reaching(Reach::OneValue(namespace))
}

fn title(root: &Field, type_meta: Type) -> String {
    let kind = match type_meta.kind {
        "" => "the manifest",
        kind => words::truncate(kind, MAX_QUOTED_CHARS),
    };
    match root.at(&["metadata", "name"]).as_str() {
        Some(name) => format!("{kind} {}", words::truncate(name, MAX_QUOTED_CHARS)),
        None => kind.to_owned(),
    }
}

/// For a resource of the catalogue that does not say what its entry expects.
pub fn for_operator_resource(problem: Problem, root: &Field, type_meta: Type) -> Gap {
    let message = format!(
        "{}: {problem}, so its pods are not known",
        title(root, type_meta)
    );
    Gap::not_visible(Cause::InvalidManifest, message, problem.help, problem.place)
        .within(meta::namespace_if_valid(root))
}

pub fn for_encrypted(tool: &str, place: Place) -> Gap {
    let help = "decrypt it and pipe the manifests to `pdbops COMMAND -`, or add it to `exclude`";
    Gap::not_visible(
        Cause::Encrypted,
        format!("the file is encrypted with {tool}"),
        help,
        place,
    )
}

pub fn for_problem(
    problem: Problem,
    root: &Field,
    type_meta: Type,
    deployers: &[DeployerKind],
) -> Gap {
    let message = format!("{}: {problem}", title(root, type_meta));

    let gap = if problem.involves_variable() {
        let message = format!("{message}; it holds a variable");
        Gap::not_visible(Cause::UnknownValue, message, TEMPLATE_HELP, problem.place)
    } else if problem.may_be_patch {
        Gap {
            kind: GapKind::Partial,
            object: meta::identity(root, type_meta)
                .ok()
                .map(|meta| Box::new((&meta).into())),
            ..Gap::unreadable(Cause::InvalidManifest, message, problem.help, problem.place)
        }
    } else {
        Gap::unreadable(Cause::InvalidManifest, message, problem.help, problem.place)
    };
    if gitops::may_be_deployer(type_meta, deployers) {
        return gap.reaching(Reach::Everywhere);
    }
    gap.within(meta::namespace_if_valid(root))
}
