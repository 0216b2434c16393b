//! The text of generated files. The layout is fixed here, and not left to a YAML library, so that
//! no upgrade of a library changes a byte of anyone's repo.

use serde_json::Value;

use crate::engine::policy::leftovers::{MIN_AVAILABLE_LINE, SELECTOR_LINE};
use crate::engine::policy::{Amendment, Generated};
use crate::model::header::HEADER;
use crate::model::{Budget, Limit, Operator, Owner, Record, Selector, Str};
use crate::text::words::put;
use crate::yaml::{self, quote};

/// The budget as it is printed, for someone to apply.
pub fn budget(generated: &Generated) -> String {
    file(generated, None)
}

/// The budget as it is stored.
pub(super) fn file(generated: &Generated, record: Option<&Record>) -> String {
    let workload = &generated.workload;
    let mut text = String::with_capacity(640);
    put!(text, "{HEADER} To see why: pdbops explain {workload}");
    text.extend(record.map(Record::to_comments));
    put!(text, "apiVersion: {}", generated.api.as_str());
    put!(text, "kind: {}", Budget::KIND);
    put_metadata(&mut text, generated);
    if let Some(owner) = &generated.owner {
        put_owner(&mut text, owner);
    }

    put!(text, "spec:");
    put!(text, "  {}", generated.limit);
    put_selector(&mut text, &generated.selector);
    if generated.always_allow {
        put!(text, "  unhealthyPodEvictionPolicy: AlwaysAllow");
    }
    text
}

pub(super) fn amended(stored: &str, amendment: &Amendment) -> String {
    let mut text = stored.to_owned();
    if let Some(selector) = &amendment.selector {
        text = with_selector(&text, selector);
    }
    if let Some(limit) = amendment.limit {
        text = with_limit(&text, limit);
    }
    text
}

fn with_limit(stored: &str, limit: Limit) -> String {
    let Some((head, rest)) = stored.split_once(MIN_AVAILABLE_LINE) else {
        return stored.to_owned();
    };
    let tail = rest.trim_start_matches(|c| c != '\r' && c != '\n');
    format!("{head}\n  {limit}{tail}")
}

fn with_selector(stored: &str, selector: &Selector) -> String {
    let Some((head, rest)) = stored.split_once(SELECTOR_LINE) else {
        return stored.to_owned();
    };
    let mut text = format!("{head}\n");
    put_selector(&mut text, selector);
    text.extend(
        rest.split_inclusive('\n')
            .skip_while(|line| line.starts_with("   ")),
    );
    text
}

/// The same budget as JSON. It is read back from the YAML, so that the two cannot differ.
pub fn json(generated: &Generated) -> Value {
    let mut documents = yaml::to_json(&budget(generated)).unwrap_or_default();
    documents.pop().unwrap_or_default()
}

fn put_metadata(text: &mut String, generated: &Generated) {
    put!(text, "metadata:");
    put!(text, "  name: {}", quote(&generated.name));
    if let Some(namespace) = generated.namespace() {
        put!(text, "  namespace: {}", quote(namespace));
    }
    put_mapping(text, "  ", "labels", generated.labels().iter());
    put_mapping(text, "  ", "annotations", generated.annotations().iter());
}

fn put_owner(text: &mut String, owner: &Owner) {
    put!(text, "  ownerReferences:");
    put!(text, "    - apiVersion: {}", quote(&owner.api_version));
    put!(text, "      kind: {}", quote(&owner.kind));
    put!(text, "      name: {}", quote(&owner.name));
    put!(text, "      uid: {}", quote(&owner.uid));
    put!(text, "      controller: true");
    put!(text, "      blockOwnerDeletion: true");
}

/// Writes nothing if there are no pairs.
fn put_mapping<'a>(
    text: &mut String,
    indent: &str,
    name: &str,
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) {
    let mut pairs = pairs.peekable();
    if pairs.peek().is_some() {
        put!(text, "{indent}{name}:");
    }
    for (key, value) in pairs {
        put!(text, "{indent}  {}: {}", quote(key), quote(value));
    }
}

fn put_selector(text: &mut String, selector: &Selector) {
    let mut labels = Vec::new();
    let mut expressions = String::new();
    for requirement in selector.requirements() {
        let key = requirement.key.as_str();
        match &requirement.operator {
            Operator::Equals(value) => labels.push((key, value.as_str())),
            Operator::In(values) => put_expression(&mut expressions, key, "In", values),
            Operator::NotIn(values) => put_expression(&mut expressions, key, "NotIn", values),
            Operator::Exists => put_expression(&mut expressions, key, "Exists", &[]),
            Operator::DoesNotExist => put_expression(&mut expressions, key, "DoesNotExist", &[]),
        }
    }

    put!(text, "  selector:");
    put_mapping(text, "    ", "matchLabels", labels.into_iter());
    if !expressions.is_empty() {
        put!(text, "    matchExpressions:");
        text.push_str(&expressions);
    }
}

fn put_expression(text: &mut String, key: &str, operator: &str, values: &[Str]) {
    put!(text, "      - key: {}", quote(key));
    put!(text, "        operator: {operator}");
    if !values.is_empty() {
        put!(text, "        values:");
    }
    for value in values {
        put!(text, "          - {}", quote(value));
    }
}

/// `resources` are paths from the output directory.
pub(super) fn kustomization(resources: &[&str]) -> String {
    let mut text = String::new();
    put!(text, "{HEADER}");
    put!(text, "apiVersion: kustomize.config.k8s.io/v1beta1");
    put!(text, "kind: Kustomization");
    // Kustomize refuses a `resources:` with nothing after it.
    put!(
        text,
        "resources:{}",
        if resources.is_empty() { " []" } else { "" }
    );

    for path in resources {
        if is_plain_path(path) {
            put!(text, "  - {path}");
        } else {
            put!(text, "  - {}", quote(path));
        }
    }
    text
}

/// `quote` would also quote a path that starts with `_` or a digit, which needs no quotes since
/// nothing that ends in `.yaml` is read as a number.
fn is_plain_path(path: &str) -> bool {
    path.ends_with(".yaml")
        && !path.starts_with('-')
        && path
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._/-".contains(&byte))
}
