//! Takes the data of Secrets out of a render before it is stored.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Document;
use crate::model::{ARGO_SECRET_TYPE, GitOpsObject};
use crate::yaml;
use crate::yaml::json::{fields, first_document, scalar, strings};

/// The annotation of a Secret whose data was readable, and was left out.
const WITHHELD: &str = "cache.pdbops.dev/withheld";

/// How SOPS starts a value, which the decoder takes for one that cannot be read.
const ENCRYPTED: &str = "ENC[";

/// Shorter values, such as `admin` and `5432`, appear in other objects by chance.
const SHORTEST_TRACED: usize = 6;

/// kubectl's copy of the whole object.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The documents with only the keys of their Secrets. `None` if that is not enough to keep the data
/// out, or if the data is sure to be needed.
pub fn withhold(documents: &[Document]) -> Option<Vec<Document>> {
    let mut kept = documents.to_vec();
    let mut values = Vec::new();
    for document in kept.iter_mut().filter(|it| mentions_secret(&it.text)) {
        let parsed = yaml::documents(&document.text).first()?.parse().ok()?;
        let mut object = parsed.root.to_json();
        if !parsed.repeated.is_empty() {
            return None;
        }
        if object["kind"] == "CustomResourceDefinition" || !holds_secret(&object) {
            continue;
        }

        let is_plain = object["kind"] == "Secret" && object["metadata"].is_object();
        let is_needed = object["metadata"]["labels"][ARGO_SECRET_TYPE] == "cluster";
        // Flux substitutes its variables in the text as kustomize printed it.
        if !is_plain || is_needed || document.text.contains("${") {
            return None;
        }
        values.extend(take_data(&mut object)?);
        document.text = object.to_string();
    }
    (!has_copy(&kept, &values)).then_some(kept)
}

/// Whether a Secret came from disk without its data.
pub fn is_withheld(secret: &GitOpsObject) -> bool {
    !secret.body["annotations"][WITHHELD].is_null()
}

/// Whether it has `kind: Secret` and `data`. It goes by words, so that quotes, escapes and
/// indentation do not matter. After an escaped line end, a word has an `n` before it.
fn mentions_secret(text: &str) -> bool {
    let words = || {
        text.split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|it| !it.is_empty())
    };
    text.contains("Secret")
        && words()
            .zip(words().skip(1))
            .any(|(key, value)| key.ends_with("kind") && matches!(value, "Secret" | "SecretList"))
        && words().any(|word| matches!(word, "data" | "ndata") || word.ends_with("stringData"))
}

/// A Secret may also be inside a List, a patch or a chart's values. A mere reference has no data.
fn holds_secret(value: &Value) -> bool {
    match value {
        Value::String(text) => mentions_secret(text),
        Value::Array(items) => items.iter().any(holds_secret),
        Value::Object(fields) => {
            let has_data = fields.contains_key("data") || fields.contains_key("stringData");
            (value["kind"] == "Secret" && has_data)
                || value["kind"] == "SecretList"
                || fields.values().any(holds_secret)
        }
        _ => false,
    }
}

/// Whether a line of any value is still in the documents, as when a chart also puts a password into
/// a pod's environment. A copy may be indented, escaped or in base64.
fn has_copy(documents: &[Document], values: &[String]) -> bool {
    let is_traced = |text: &&str| text.len() >= SHORTEST_TRACED;
    let whole = values.iter().map(String::as_str).filter(is_traced);
    let encoded: Vec<String> = whole.map(|it| BASE64_STANDARD.encode(it)).collect();
    let lines = values.iter().chain(&encoded).flat_map(|it| it.lines());
    let lines: HashSet<&str> = lines.map(str::trim).filter(is_traced).collect();
    if lines.is_empty() {
        return false;
    }

    let Ok(search) = AhoCorasick::new(lines) else {
        return true;
    };
    documents.iter().any(|document| {
        let parsed = first_document(&document.text);
        search.is_match(&document.text) || strings(&parsed).iter().any(|it| search.is_match(it))
    })
}

/// Returns the readable values, both as they are written and decoded.
fn take_data(secret: &mut Value) -> Option<Vec<String>> {
    let mut values = Vec::new();
    let mut keys = json!({});
    for section in ["data", "stringData"] {
        for (key, value) in fields(&secret.as_object_mut()?.remove(section).unwrap_or_default()) {
            keys[key] = ENCRYPTED.into();
            values.extend(Some(scalar(value)).filter(|it| !it.starts_with(ENCRYPTED)));
        }
    }
    secret["data"] = keys;

    if !values.is_empty() {
        let annotations = &mut secret["metadata"]["annotations"];
        if annotations.is_null() {
            *annotations = json!({});
        }
        annotations
            .as_object_mut()?
            .insert(WITHHELD.to_owned(), "true".into());
    }
    if let Some(Value::Object(annotations)) = secret.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
    }
    // Kustomize wraps a long value over several lines.
    let decode = |value: &String| {
        String::from_utf8(BASE64_STANDARD.decode(value.replace('\n', "")).ok()?).ok()
    };
    let decoded: Vec<String> = values.iter().filter_map(decode).collect();
    Some([values, decoded].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata: {a: aHVudGVyMjI=}\nstringData: {b: opensesame}\n";

    fn stored(texts: &[&str]) -> Option<String> {
        let document = |text: &&str| Document {
            text: (*text).to_owned(),
            file: None,
        };
        let kept = withhold(&Vec::from_iter(texts.iter().map(document)))?;
        Some(kept.into_iter().map(|it| it.text).collect())
    }

    #[test]
    fn only_the_keys_are_kept() {
        let secret: Value = serde_json::from_str(&stored(&[SECRET]).unwrap()).unwrap();
        assert_eq!(secret["data"], json!({"a": "ENC[", "b": "ENC["}));
        assert_eq!(secret["stringData"], Value::Null);
        assert_eq!(secret["metadata"]["annotations"][WITHHELD], "true");

        let encrypted = "kind: Secret\nmetadata: {name: db}\ndata: {a: 'ENC[AES256_GCM,data:abc]'}";
        assert!(!stored(&[encrypted]).unwrap().contains(WITHHELD));
        let reference = "kind: HelmRelease\nmetadata: {name: a}\nspec: {valuesFrom: [{kind: Secret, name: db}], values: {path: /data}}";
        assert_eq!(stored(&[reference]).unwrap(), reference);
    }

    #[test]
    fn a_render_with_the_data_anywhere_else_is_not_stored() {
        for other in [
            "kind: Deployment\nenv: [{name: PASSWORD, value: hunter22}]",
            "kind: List\nitems: [{kind: Secret, data: {a: eA==}}]",
            r#"{"kind": "Kustomization", "patch": "x: 1\nkind: Secret\nstringData:\n  a: b"}"#,
            "kind: Secret\ndata: [",
            "kind: SecretList\nitems: [{data: {a: eA==}}]",
            "kind: ConfigMap\ndata: {b: b3BlbnNlc2FtZQ==}",
            "kind: Secret\nmetadata:\n  annotations:\n    a: ${QUOTED}\ndata: {}",
            "kind: Secret\nmetadata: {labels: {argocd.argoproj.io/secret-type: cluster}}\ndata: {}",
        ] {
            assert_eq!(stored(&[SECRET, other]), None, "{other}");
        }
    }

    #[test]
    fn a_copy_is_found_however_it_is_written() {
        for (value, copy) in [
            (r#""line one\nline two""#, "|\n    line one\n    line two"),
            (r#""opensesame\n""#, "postgres://app:opensesame@db"),
            (r#"'ab"cd"ef'"#, r#""ab\"cd\"ef""#),
        ] {
            let secret = format!("kind: Secret\nmetadata: {{}}\nstringData:\n  a: {value}");
            let other = format!("kind: ConfigMap\ndata:\n  a: {copy}");
            assert!(stored(&[&secret]).is_some());
            assert_eq!(stored(&[&secret, &other]), None, "{copy}");
        }

        let wrapped = "kind: Secret\nmetadata: {}\ndata:\n  a: |\n    b3BlbnNl\n    c2FtZQ==\n";
        assert_eq!(stored(&[wrapped, "data: {a: opensesame}"]), None);

        let applied = format!(
            "kind: Secret\nmetadata: {{annotations: {{{LAST_APPLIED}: an-old-one}}}}\ndata: {{}}"
        );
        assert!(!stored(&[&applied]).unwrap().contains("an-old-one"));
    }
}
