//! Reads the config's text. The one module that uses serde_yaml, which is no longer maintained.

use super::{Config, kinds};
use crate::{words, yaml};

const MAX_BYTES: usize = 1 << 20;

/// What is wrong, and its line and column.
struct Mistake(String, (usize, usize));

impl Config {
    /// An error reads `path:line:column: cause`.
    pub fn parse(text: &str, path: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let mut config =
            read(text).map_err(|Mistake(message, (line, column))| format!("{path}:{line}:{column}: {message}"))?;
        for definition in kinds::BUILT_IN {
            config.kinds.push(serde_yaml::from_str(definition).map_err(|error| format!("a built-in kind: {error}"))?);
        }
        Ok(config)
    }
}

fn read(text: &str) -> Result<Config, Mistake> {
    if text.len() > MAX_BYTES {
        return Err(Mistake("the file is larger than 1 MiB".to_owned(), (1, 1)));
    }
    // The manifest reader goes first, for its limits on nesting and aliases, and to find the one document.
    let mut found = None;
    for document in yaml::documents(text) {
        let at = |span: yaml::Span| (span.line as usize, span.column as usize);
        let tree = match document.parse() {
            Ok(tree) => tree,
            Err(_) if document.text.trim_start().starts_with("%YAML") => continue,
            Err(error) => return Err(Mistake(error.message, at(error.span))),
        };
        if let Some(repeated) = tree.repeated.iter().find(|repeated| !repeated.by_merge) {
            return Err(Mistake(format!("the key `{}` stands twice", repeated.key), at(repeated.span)));
        } else if !matches!(tree.root.value, yaml::Value::Null) && found.replace(document).is_some() {
            return Err(Mistake(
                "the config is one YAML document, and this is a second".to_owned(),
                at(tree.root.span),
            ));
        }
    }
    let Some(document) = found else { return Ok(Config::default()) };
    let text = &("\n".repeat(document.lines_before as usize) + document.text);
    let config = if text.contains("<<") {
        merged(text)?
    } else {
        serde_yaml::from_str(text).map_err(|error| mistake(&error))?
    };
    validate(&config).map_err(|message| placed_by_word(message, text))?;
    Ok(config)
}

/// serde_yaml passes over merge keys in structs, so they are applied first, at the cost of places.
fn merged(text: &str) -> Result<Config, Mistake> {
    let mut value: serde_yaml::Value = serde_yaml::from_str(text).map_err(|error| mistake(&error))?;
    if value["kubeVersion"].is_number() {
        return Err(placed_by_word("`kubeVersion` needs quotes in a file with merge keys".to_owned(), text));
    }
    let config = value.apply_merge().and_then(|()| serde_yaml::from_str(&serde_yaml::to_string(&value)?));
    config.map_err(|error| placed_by_word(mistake(&error).0, text))
}

fn mistake(error: &serde_yaml::Error) -> Mistake {
    let at = error.location().map_or((1, 1), |location| (location.line(), location.column()));
    let message = error.to_string().replace(&format!(" at line {} column {}", at.0, at.1), "");
    // serde lists the valid keys after the wrong one, each in backticks.
    let Some((path, rest)) = message.split_once("unknown field ") else { return Mistake(message, at) };
    let mut quoted = rest.split('`').skip(1).step_by(2);
    let word = quoted.next().unwrap_or_default();
    Mistake(format!("{path}{}", words::unknown("key", word, quoted)), at)
}

/// Places a message at the first word that it quotes.
fn placed_by_word(message: String, text: &str) -> Mistake {
    let word = message.split('`').nth(1).unwrap_or_default();
    let at = words::position_of(word, text).map(|(line, column)| (line as usize, column as usize));
    Mistake(message, at.unwrap_or((1, 1)))
}

fn validate(config: &Config) -> Result<(), String> {
    if config.defaults.matcher.is_some() {
        return Err("defaults: `match` belongs in a rule".to_owned());
    }
    config.defaults.validate().map_err(|problem| format!("defaults: {problem}"))?;
    for (index, rule) in config.rules.iter().enumerate() {
        rule.validate().map_err(|problem| format!("rules[{index}]: {problem}"))?;
    }
    for (index, environment) in config.environments.iter().enumerate() {
        if config.environments[..index].iter().any(|other| other.name.0 == environment.name.0) {
            return Err(format!("environments[{index}]: the name `{}` is used twice", environment.name.0));
        }
    }
    const FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
    let pods = config.kinds.iter().flat_map(|kind| &kind.pods);
    let mut templates = pods.flat_map(|pods| {
        [&pods.workload, &pods.replicas].into_iter().chain(pods.labels.values()).chain(&pods.operator_budget)
    });
    if let Some(name) = templates.find_map(|template| crate::template::unknown_variable(&template.0, &FIELDS)) {
        return Err(format!("kinds: {}", words::unknown("variable", &name, FIELDS)));
    }
    match config.kinds.iter().find(|kind| kind.pods.iter().any(|pods| pods.labels.is_empty())) {
        Some(kind) => Err(format!("kinds: `{}` needs labels that select its pods", kind.kind)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Strategy;

    fn error(text: &str) -> String {
        Config::parse(text, "pdbops.yaml").unwrap_err()
    }

    #[test]
    fn a_mistake_names_its_place_and_the_nearest_word() {
        assert_eq!(
            error("out: x\ndefaults:\n  stratgy: quorum"),
            "pdbops.yaml:3:3: defaults: unknown key `stratgy`; did you mean `strategy`?"
        );
        assert_eq!(
            error("---\nrules:\n  - strategy: quorom"),
            "pdbops.yaml:3:15: rules[0].strategy: unknown strategy `quorom`; did you mean `quorum`?"
        );
        let kind =
            "kinds: [{apiVersion: a/v1, kind: A, pods: [{workload: A/a, replicas: '{{ spce.n }}', labels: {a: a}}]}]";
        assert!(error(kind).ends_with("unknown variable `spce`; did you mean `spec`?"));
        assert!(error("checks: {blocks-drian: off}").contains("did you mean `blocks-drain`?"));
        assert!(error("defaults: {tolerate: 100%}").starts_with("pdbops.yaml:1:22: defaults.tolerate: `100%` is not"));
        assert!(error("out: a\nout: b").starts_with("pdbops.yaml:2:1: the key `out` stands twice"));
        assert!(
            error("rules:\n  - &a {enabled: true}\n  - {<<: *a, feild: auto}")
                .starts_with("pdbops.yaml:3:14: rules[1]: unknown key `feild`")
        );
    }

    #[test]
    fn merge_keys_bare_versions_and_empty_files_are_read() {
        let parse = |text| Config::parse(text, "pdbops.yaml").unwrap();
        assert_eq!(parse("rules:\n  - &a {strategy: quorum}\n  - {<<: *a}").rules[1].strategy, Some(Strategy::Quorum));
        assert_eq!(parse("\u{feff}kubeVersion: 1.30\r\n---\r\n").kube_version.unwrap().to_string(), "1.30");
        assert!(parse("# nothing yet\n").rules.is_empty());
    }
}
