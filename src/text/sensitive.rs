//! Tells what in a repo may be a secret, so that no renderer's error and no diff repeats it.

use std::cmp::Reverse;

use serde_json::Value;

use crate::yaml;

/// Hiding anything shorter would blank out parts of ordinary words.
const SHORTEST_HIDDEN: usize = 4;

/// A key that holds one of these, in any case, has only secrets below it.
const SECRET_WORDS: [&str; 10] = [
    "secret",
    "pass",
    "pwd",
    "token",
    "credential",
    "key",
    "auth",
    "private",
    "dsn",
    "stringdata",
];

/// Below such a key, these still hold only names, which an error is useless without.
const NAME_KEYS: [&str; 8] = [
    "name",
    "namespace",
    "kind",
    "type",
    "behavior",
    "files",
    "envs",
    "env",
];

/// Where Go's YAML library, kustomize and helm quote their input: the text before the quote, and the
/// text after it. These also cover input that does not parse, whose values we cannot list.
/// No error holds a `\0`, so that hides all the rest.
const QUOTES: [(&str, &str); 11] = [
    ("[patch: \"", "\0"),
    ("patch from [", "\0"),
    ("unknown anchor '", "' referenced"),
    ("yaml: anchor '", "' value contains itself"),
    ("!!str `", "` "),
    ("!!int `", "` "),
    ("literal sources [", "]: "),
    ("invalid literal source ", ", expected key=value"),
    ("failed parsing --set data: key \"", "\" has no value"),
    ("invalid map key: ", "\n"),
    ("contains invalid utf8 bytes", "\n"),
];

/// The error without whatever it quotes from its input.
pub fn hide_quotes(error: &str) -> String {
    let mut text = error.to_owned();
    for (opening, closing) in QUOTES {
        text = hide_between(&text, opening, closing);
    }
    text
}

pub fn hide(error: &str, mut secrets: Vec<String>) -> String {
    // The longest come first, so that a secret that holds another is hidden whole.
    secrets.retain(|secret| secret.len() >= SHORTEST_HIDDEN);
    secrets.sort_by_key(|secret| Reverse(secret.len()));

    let mut text = error.to_owned();
    for secret in secrets {
        let as_go_quotes_it = Value::from(secret.as_str()).to_string();
        text = text
            .replace(&secret, "***")
            .replace(as_go_quotes_it.trim_matches('"'), "***");
    }
    text
}

fn hide_between(text: &str, opening: &str, closing: &str) -> String {
    let mut parts = text.split(opening);
    let mut hidden = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.find(closing).map_or("", |end| &part[end..]);
        hidden.extend([opening, "***", rest]);
    }
    hidden
}

pub fn in_yaml(text: &str) -> Vec<String> {
    let documents = yaml::documents(text);
    let trees = documents
        .iter()
        .filter_map(|document| document.parse().ok());
    trees
        .flat_map(|tree| in_json(&tree.root.to_json()))
        .collect()
}

/// The values of Secrets, those under a key such as `password`, and those that look random.
pub fn in_json(value: &Value) -> Vec<String> {
    let mut secrets = Vec::new();
    collect(value, false, &mut secrets);
    secrets
}

/// For a file that a Secret is generated from: each line, and each side of its `=`.
pub fn in_lines(text: &str) -> Vec<String> {
    text.lines().flat_map(pieces).collect()
}

fn pieces(line: &str) -> impl Iterator<Item = String> {
    let value = line
        .split_once('=')
        .map(|(_, value)| value.trim_matches(['"', '\'']));
    [line.trim()].into_iter().chain(value).map(str::to_owned)
}

fn collect(value: &Value, is_secret: bool, secrets: &mut Vec<String>) {
    match value {
        Value::String(text) if is_secret => secrets.extend(in_lines(text)),
        Value::Number(number) if is_secret => secrets.push(number.to_string()),
        // Patches and values are often YAML inside a string.
        Value::String(text) if text.contains(':') && text.contains(['\n', '{']) => {
            secrets.extend(in_yaml_mapping(text))
        }
        Value::String(text) if looks_random(text) => secrets.push(text.clone()),
        Value::Array(items) => {
            for item in items {
                collect(item, is_secret, secrets);
            }
        }
        Value::Object(fields) => {
            // In a Secret the keys are the user's own, and an `env` entry has its key in `name`.
            let is_secret_object = value["kind"] == "Secret" || value["target"]["kind"] == "Secret";
            let is_secret_variable = value["name"].as_str().is_some_and(is_secret_key);
            for (key, field) in fields {
                let is_secret = match key.as_str() {
                    "data" | "stringData" | "patch" if is_secret_object => {
                        secrets.extend(all_values(field));
                        continue;
                    }
                    "value" if is_secret_variable => true,
                    key => (is_secret || is_secret_key(key)) && !NAME_KEYS.contains(&key),
                };
                collect(field, is_secret, secrets);
            }
        }
        _ => {}
    }
}

fn in_yaml_mapping(text: &str) -> Vec<String> {
    let documents = yaml::to_json(text).unwrap_or_default();
    documents
        .iter()
        .filter(|it| !it.is_string())
        .flat_map(in_json)
        .collect()
}

pub fn all_values(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => in_lines(text),
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(all_values).collect(),
        Value::Object(fields) => fields.values().flat_map(all_values).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

/// A bare `key` is that of a selector or a toleration, whose name an error is useless without.
fn is_secret_key(key: &str) -> bool {
    let key = key.to_lowercase().replace(['_', '-'], "");
    let is_reference = key.ends_with("name") || key.ends_with("ref") || key == "key";
    !is_reference && has_secret_word(&key)
}

/// `text` is in lower case.
pub fn has_secret_word(text: &str) -> bool {
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// Kubernetes names have no capitals, and kinds have no digits.
fn looks_random(text: &str) -> bool {
    let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let is_mixed = text.len() >= 8 && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    let is_long_word = text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    has(u8::is_ascii_digit) && !text.contains(' ') && (is_mixed || is_long_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_names_stay() {
        let input = "
kind: Secret
metadata: {name: db-settings}
stringData: {name: plainword}
---
db: {adminPassword: open sesame, host: db.example}
env: [{name: API_TOKEN, value: letmein}]
license: Zq7-not-for-logs
patches: [{patch: '{\"kind\": \"Secret\", \"data\": {\"a\": \"inner\"}}'}]
secretGenerator: [{name: generated, literals: [url=somewhere]}]";
        let error = "db-settings db.example generated: plainword open sesame letmein Zq7-not-for-logs inner somewhere";
        assert_eq!(
            hide(error, in_yaml(input)),
            "db-settings db.example generated: *** *** *** *** *** ***"
        );
    }

    #[test]
    fn quotes_from_input_that_does_not_parse_go_too() {
        for (error, expected) in [
            (
                "yaml: unknown anchor 'pw' referenced",
                "yaml: unknown anchor '***' referenced",
            ),
            (
                "literal sources [a=b c]: invalid literal source c, expected key=value",
                "literal sources [***]: invalid literal source ***, expected key=value",
            ),
            (
                "cannot unmarshal !!str `hunter2...` into map",
                "cannot unmarshal !!str `***` into map",
            ),
        ] {
            assert_eq!(hide_quotes(error), expected);
        }
    }
}
