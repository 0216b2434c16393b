//! Turns manifests into the model, the same way for files and for the API server's answers.

mod budget;
mod declared;
mod field;
mod meta;
mod neighbours;
mod temporary;
mod veiled;
mod workload;

use std::sync::Arc;

use crate::config::KindDefinition;
use crate::model::{Budget, Gap, GapKind, Object, Origin, Place};
use crate::yaml::{self, Document, SyntaxError, Tree};
use field::{Field, Problem, Source};

/// An object's `apiVersion` and `kind`.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
}

impl Type<'_> {
    pub fn group(&self) -> &str {
        crate::model::names::group_of(self.api_version)
    }
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub kinds: &'a [KindDefinition],
}

impl Decoder<'_> {
    /// Everything in a stream of documents that bears on evictions.
    pub fn stream(&self, text: &str, origin: Origin) -> Vec<Object> {
        let origin = Arc::new(origin);
        let mut found = Vec::new();
        for document in yaml::documents(text) {
            self.document(text, &document, &origin, &mut found);
        }
        found
    }

    /// Decodes one document of `text`, and says whether it is a manifest.
    pub fn document(&self, text: &str, document: &Document, origin: &Arc<Origin>, found: &mut Vec<Object>) -> bool {
        if !document.text.contains("apiVersion") {
            return false;
        }
        let source = Source { text, origin };
        let start = found.len();
        match document.parse_items(&mut |item| self.manifest(&item, &source, None, found)) {
            Ok(tree) if tree.root.is_manifest() => self.manifest(&tree, &source, None, found),
            Err(error) if document.looks_like_manifest() => {
                found.push(syntax_gap(document, &error, origin).into());
                found.extend(behind_template(document, origin));
            }
            _ => {
                found.truncate(start);
                return false;
            }
        }
        true
    }

    /// Decodes an item of a list from the API server, which does not repeat its type.
    pub fn live(&self, root: yaml::Node, of: Type, origin: &Arc<Origin>, found: &mut Vec<Object>) {
        self.manifest(&Tree { root, repeated: Vec::new() }, &Source { text: "", origin }, Some(of), found);
    }

    fn manifest(&self, tree: &Tree, source: &Source, given: Option<Type>, found: &mut Vec<Object>) {
        let text = |key| tree.root.get(key).and_then(yaml::Node::as_str).unwrap_or_default();
        let of = given.unwrap_or(Type { api_version: text("apiVersion"), kind: text("kind") });
        if let Some(kind) = of.kind.strip_suffix("List").filter(|_| tree.root.get("items").is_some()) {
            for root in tree.root.get("items").map_or(&[][..], yaml::Node::items) {
                let item_type = (!root.is_manifest()).then_some(Type { kind, ..of });
                self.manifest(&Tree { root: root.clone(), repeated: Vec::new() }, source, item_type, found);
            }
            return;
        }
        let root = Field::root(&tree.root, source);
        let start = found.len();
        if let Err(problem) = self.object(&root, of, found) {
            found.truncate(start);
            found.extend(holds_variable(&problem).then(|| veiled::decode(&root, of)).flatten());
            found.push(problem_gap(problem, &root, of).into());
        } else if let (Some(repeated), Some(object)) = (tree.repeated.first(), found.get(start))
            && let Some(meta) = object.meta().filter(|_| !matches!(object, Object::Custom(_) | Object::Pointer(_)))
        {
            let mut meta = meta.clone();
            meta.place = source.place(repeated.span, repeated.span);
            found.push(Object::RepeatedKey(Box::new(meta), repeated.key.as_str().into(), repeated.by_merge));
        }
    }

    fn object(&self, root: &Field, of: Type, found: &mut Vec<Object>) -> Result<(), Problem> {
        let is_secret = matches!(of.kind, "Secret" | "ConfigMap");
        if root.get("sops").is_set() && root.get("sops").get("mac").is_set() && !is_secret {
            let help = "decrypt it and pipe the manifests to `pdbops COMMAND -`, or add it to `exclude`";
            found.push(Gap::not_visible("the file is encrypted with SOPS", help, root.get("sops").place()).into());
            return Ok(());
        }
        if let Some(definition) = self.kinds.iter().find(|definition| definition.describes(of.group(), of.kind)) {
            return declared::decode(root, of, definition, found);
        }
        found.extend(match (of.group(), of.kind) {
            (group, Budget::KIND) if !group.contains('.') => Some(budget::decode(root, of)?),
            ("apps" | "extensions", "Deployment" | "StatefulSet" | "ReplicaSet" | "DaemonSet")
            | ("", "ReplicationController")
            | ("argoproj.io", "Rollout") => workload::replicated(root, of)?,
            ("batch", "Job" | "CronJob") => Some(workload::job(root, of)?),
            ("", "Pod") => workload::pod(root, of)?,
            _ => {
                refuse_mistyped(root, of)?;
                neighbours::decode(root, of)?
            }
        });
        Ok(())
    }
}

/// A slip in a workload's type must not make it vanish, and its budget with it.
fn refuse_mistyped(root: &Field, of: Type) -> Result<(), Problem> {
    const TYPES: [(&str, &str); 5] = [
        ("apps/v1", "Deployment"),
        ("apps/v1", "StatefulSet"),
        ("apps/v1", "ReplicaSet"),
        ("autoscaling/v2", "HorizontalPodAutoscaler"),
        ("policy/v1", Budget::KIND),
    ];
    let is_right = of.group() == "autoscaling" && of.kind == "HorizontalPodAutoscaler";
    match TYPES.iter().find(|(_, kind)| kind.eq_ignore_ascii_case(of.kind) && !of.group().contains('.') && !is_right) {
        Some((api_version, kind)) => {
            let field = root.get(if of.kind == *kind { "apiVersion" } else { "kind" });
            Err(field.problem(
                format!("`{}` has no kind `{}`", of.api_version, of.kind),
                format!("use `apiVersion: {api_version}` and `kind: {kind}`"),
            ))
        }
        None => Ok(()),
    }
}

const TEMPLATE_HELP: &str = "render it and pipe the manifests to `pdbops COMMAND -`, or add it to `exclude`";

/// The line itself is not quoted: it may be part of a Secret.
fn syntax_gap(document: &Document, error: &SyntaxError, origin: &Arc<Origin>) -> Gap {
    let place = Place { line: error.span.line, column: error.span.column, ..Place::of(origin.clone()) };
    if document.text.contains("{{") {
        Gap::not_visible("the manifest is a template, and does not parse as it stands", TEMPLATE_HELP, place)
    } else {
        Gap::unreadable(
            format!("the manifest does not parse: {}", error.message),
            "mend the file, or add it to `exclude`",
            place,
        )
    }
}

fn behind_template(document: &Document, origin: &Arc<Origin>) -> Option<Object> {
    let text = &veiled::without_actions(Some(document.text).filter(|text| text.contains("{{"))?);
    let tree = Document { text, offset: 0, ..*document }.parse().ok()?;
    let of = Type { api_version: tree.root.get("apiVersion")?.as_str()?, kind: tree.root.get("kind")?.as_str()? };
    veiled::decode(&Field::root(&tree.root, &Source { text, origin }), of)
}

fn holds_variable(problem: &Problem) -> bool {
    ["{{", "${", "$("].iter().any(|opening| problem.message.contains(opening) || problem.place.quote.contains(opening))
}

fn problem_gap(problem: Problem, root: &Field, of: Type) -> Gap {
    let metadata = root.get("metadata");
    let name = metadata
        .get("name")
        .text()
        .ok()
        .flatten()
        .map(|name| format!(" {}", name.chars().take(80).collect::<String>()));
    let message = format!("{}{}: {}", of.kind, name.unwrap_or_default(), problem.message);
    let namespace =
        metadata.get("namespace").text().ok().flatten().filter(|name| crate::model::names::is_namespace(name));
    if holds_variable(&problem) {
        return Gap::not_visible(format!("{message}; it holds a variable"), TEMPLATE_HELP, problem.place)
            .within(namespace);
    }
    let kind = if problem.is_partial { GapKind::Partial } else { GapKind::Unreadable };
    Gap { kind, ..Gap::unreadable(message, problem.help, problem.place).within(namespace) }
}
