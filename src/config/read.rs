//! Parses the config's text, and gives every mistake a line and column.
//!
//! serde_yaml is no longer maintained, so only this module and the reader of a chart repository's index use it.

use serde::Deserialize;

use super::Config;
use super::error::{ConfigError, Mistake};
use crate::decode::holds::{self, HoldDefinition};
use crate::decode::kinds::{self, KindDefinition};
use crate::text::position::position_of;
use crate::text::words;
use crate::yaml::{self, Document, Span};

const MAX_BYTES: usize = 1 << 20;
/// The line and column for a mistake that has no better place.
const START_OF_FILE: (u32, u32) = (1, 1);

impl Config {
    /// Parses and validates a config, and adds the built-in kinds to it. `path` is only for errors.
    pub fn parse(text: &str, path: &str) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let mut config = read(text).map_err(|mistake| ConfigError::Invalid {
            path: path.to_owned(),
            mistake,
        })?;

        // The first definition of a kind is used, so the user's own override these.
        for file in kinds::CATALOGUE {
            for document in serde_yaml::Deserializer::from_str(file) {
                let definition = KindDefinition::deserialize(document)
                    .map_err(|error| ConfigError::BuiltInKind(error.to_string()))?;
                config.kinds.push(KindDefinition {
                    is_from_catalogue: true,
                    ..definition
                });
            }
        }
        for file in holds::CATALOGUE {
            let built_in: HoldDefinition = serde_yaml::from_str(file)
                .map_err(|error| ConfigError::BuiltInKind(error.to_string()))?;
            if config
                .holds
                .iter()
                .all(|own| own.controller != built_in.controller)
            {
                config.holds.push(built_in);
            }
        }
        Ok(config)
    }
}

fn read(text: &str) -> Result<Config, Mistake> {
    if text.len() > MAX_BYTES {
        return Err(Mistake::new("the file is larger than 1 MiB", START_OF_FILE));
    }
    let Some(document) = only_document(text)? else {
        return Ok(Config::default());
    };

    // Blank lines replace what comes before the document, so that errors have the file's lines.
    let text = "\n".repeat(document.lines_before as usize) + document.text;
    let config = if has_merge_keys(&text) {
        deserialize_with_merge_keys(&text)?
    } else {
        serde_yaml::from_str(&text).map_err(Mistake::from_serde)?
    };

    config
        .validate()
        .map_err(|message| Mistake::at_quoted_word(&message, &text))?;
    Ok(config)
}

/// A `<<` may also be in a comment or a text. A merge that is itself wrong counts, so that its error is reported.
fn has_merge_keys(text: &str) -> bool {
    serde_yaml::from_str::<serde_yaml::Value>(text).is_ok_and(|written| {
        let mut merged = written.clone();
        merged.apply_merge().is_err() || merged != written
    })
}

/// The one document that is not empty, if there is any. Finding it with the manifest reader also
/// applies that reader's limits on nesting and aliases, before serde_yaml sees the text.
fn only_document(text: &str) -> Result<Option<Document<'_>>, Mistake> {
    let mut found = None;
    for document in yaml::documents(text) {
        let tree = match document.parse() {
            Ok(tree) => tree,
            // A directive comes before a `---`, so it is split off and does not parse by itself.
            Err(_) if document.text.trim_start().starts_with("%YAML") => continue,
            Err(error) => return Err(Mistake::at_span(&error.message, error.span)),
        };

        if let Some(repeated) = tree.repeated.iter().find(|repeated| !repeated.by_merge) {
            let message = format!("the key `{}` appears twice", repeated.key);
            return Err(Mistake::at_span(&message, repeated.span));
        }
        if tree.root.value.is_null() {
            continue;
        }
        if found.is_some() {
            let message = "the config is one YAML document, and this is a second";
            return Err(Mistake::at_span(message, tree.root.span));
        }
        found = Some(document);
    }
    Ok(found)
}

/// serde_yaml does not apply merge keys when it fills a struct. So they are applied first, and the
/// result is written out and read again, which loses the lines and columns of the original.
fn deserialize_with_merge_keys(text: &str) -> Result<Config, Mistake> {
    let value: serde_yaml::Value = serde_yaml::from_str(text).map_err(Mistake::from_serde)?;

    // Written out as a number, version 1.30 would become 1.3.
    if value["kubeVersion"].is_number() {
        let message = "`kubeVersion` needs quotes in a file with merge keys";
        return Err(Mistake::at_quoted_word(message, text));
    }

    merge_and_deserialize(value)
        .map_err(|error| Mistake::at_quoted_word(&Mistake::from_serde(error).message, text))
}

fn merge_and_deserialize(mut value: serde_yaml::Value) -> serde_yaml::Result<Config> {
    value.apply_merge()?;
    serde_yaml::from_str(&serde_yaml::to_string(&value)?)
}

impl Mistake {
    fn new(message: &str, (line, column): (u32, u32)) -> Self {
        Self {
            message: message.to_owned(),
            line,
            column,
        }
    }

    fn at_span(message: &str, span: Span) -> Self {
        Self::new(message, (span.line, span.column))
    }

    /// Places a message where the first word that it quotes appears in the config's `text`.
    fn at_quoted_word(message: &str, text: &str) -> Self {
        let word = quoted_words(message).next().unwrap_or_default();
        Self::new(message, position_of(word, text).unwrap_or(START_OF_FILE))
    }

    fn from_serde(error: serde_yaml::Error) -> Self {
        let (line, column) = match error.location() {
            Some(location) => (location.line() as u32, location.column() as u32),
            None => START_OF_FILE,
        };
        let message = error
            .to_string()
            .replace(&format!(" at line {line} column {column}"), "");
        Self::new(&suggest_nearest_key(message), (line, column))
    }
}

/// serde's message for an unknown key quotes that key and then every valid one. This replaces the
/// list with the nearest of them, and leaves any other message as it is.
fn suggest_nearest_key(message: String) -> String {
    let Some((path, rest)) = message.split_once("unknown field ") else {
        return message;
    };
    let mut keys = quoted_words(rest);
    let unknown_key = keys.next().unwrap_or_default();
    format!("{path}{}", words::unknown("key", unknown_key, keys))
}

/// The parts of a message that are in backticks.
fn quoted_words(message: &str) -> impl Iterator<Item = &str> {
    message.split('`').skip(1).step_by(2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Strategy;

    fn error(text: &str) -> String {
        Config::parse(text, "pdbops.yaml").unwrap_err().to_string()
    }

    #[test]
    fn a_mistake_names_its_place_and_the_nearest_word() {
        assert_eq!(
            error("out: x\ndefaults:\n  stratgy: quorum"),
            "pdbops.yaml:3:3: defaults: unknown key `stratgy`; did you mean `strategy`?"
        );
        assert_eq!(
            error("---\nrules:\n  - strategy: quorom"),
            "pdbops.yaml:3:15: rules[0].strategy: \
             unknown strategy `quorom`; did you mean `quorum`?"
        );
        let kind = "kinds: [{apiVersion: a/v1, kind: A, \
                    pods: [{workload: A/a, replicas: '{{ spce.n }}', labels: {a: a}}]}]";
        assert!(error(kind).ends_with("unknown variable `spce`; did you mean `spec`?"));
        assert!(error("checks: {blocks-drian: off}").contains("did you mean `blocks-drain`?"));
        assert!(
            error("defaults: {tolerate: 100%}")
                .starts_with("pdbops.yaml:1:22: defaults.tolerate: `100%` is not")
        );
        assert!(
            error("out: a\nout: b").starts_with("pdbops.yaml:2:1: the key `out` appears twice")
        );
        assert!(
            error("rules:\n  - &a {enabled: true}\n  - {<<: *a, feild: auto}")
                .starts_with("pdbops.yaml:3:14: rules[1]: unknown key `feild`")
        );
    }

    #[test]
    fn merge_keys_bare_versions_and_empty_files_are_read() {
        let parse = |text| Config::parse(text, "pdbops.yaml").unwrap();
        assert_eq!(
            parse("rules:\n  - &a {strategy: quorum}\n  - {<<: *a}").rules[1].strategy,
            Some(Strategy::Quorum)
        );
        assert_eq!(
            parse("\u{feff}kubeVersion: 1.30\r\n---\r\n")
                .kube_version
                .unwrap()
                .to_string(),
            "1.30"
        );
        assert!(parse("# nothing yet\n").rules.is_empty());
    }
}
