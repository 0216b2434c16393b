//! Substitutes Flux's `postBuild` variables in the output of a build.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::yaml::json::{fields, first_document, items};

/// The label or annotation with which an object opts out.
const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// A key with one of these in it may set a number of pods, or a budget's number.
const SIZE_WORDS: [&str; 4] = ["replica", "available", "instances", "count"];

/// What a chart gets in place of encrypted text.
pub const SECRET_TEXT: &str = "${secret}";

/// What a chart gets in place of one value from a Secret that is not in the repo.
pub const SECRET_VALUE: &str = "${value}";

/// Another value for a variable that is not known. It is valid as a name, and is unlikely to be in use.
const OTHER_VALUE: &str = "x70001";

#[derive(Clone, Default, Hash)]
pub struct Variables {
    values: BTreeMap<String, Variable>,
    /// Whether more may come from a Secret or ConfigMap that is not in the repo.
    is_partial: bool,
    /// Whether this is a trial, which shows what depends on the variables that are not known.
    takes_other_values: bool,
}

#[derive(Clone, Hash)]
enum Variable {
    Known(String),
    /// A later source that is not in the repo may override it.
    Likely(String),
    Encrypted,
}

impl Variables {
    /// `None` is a value that is encrypted.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        let known = value.map(|value| Variable::Known(value.replace('\n', "")));
        self.values
            .insert(name.to_owned(), known.unwrap_or(Variable::Encrypted));
    }

    /// Adds a source that is not in the repo, which may set any variable.
    pub fn add_unknown_source(&mut self) {
        self.is_partial = true;
        for variable in self.values.values_mut() {
            if let Variable::Known(value) = variable {
                *variable = Variable::Likely(std::mem::take(value));
            }
        }
    }

    /// The same, with another value for each variable that is not known; `None` if all are.
    pub fn with_other_values(&self) -> Option<Self> {
        let is_known = |variable: &Variable| matches!(variable, Variable::Known(_));
        (self.is_partial || !self.values.values().all(is_known)).then(|| Self {
            takes_other_values: true,
            ..self.clone()
        })
    }

    /// For a text whose variables are all filled in from sources that are not in the repo.
    pub fn all_unknown() -> Self {
        Self {
            values: BTreeMap::new(),
            is_partial: true,
            takes_other_values: true,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// A variable whose value cannot be known is left as it is. If that value matters, the decoder
    /// then reports the object as not visible.
    pub fn substitute<'t>(&self, document: &'t str) -> Cow<'t, str> {
        if !document.contains("${") || opts_out(document) {
            return document.into();
        }

        // A Kustomization passes values on, in patches and variables whose keys say nothing.
        let passes_on = document.contains("kustomize.toolkit.fluxcd.io/v");
        let mut result = String::new();
        let mut rest = document;
        while let Some((before, after)) = rest.split_once("${") {
            result.push_str(before);
            rest = after;
            let line = result.rsplit('\n').next().unwrap_or_default();
            if before.ends_with('$') {
                // `$${x}` is the escape for `${x}`.
                result.push('{');
            } else if let Some((expression, tail)) = after.split_once('}')
                && let Some(value) = self.evaluate(
                    expression,
                    is_size_key(line),
                    passes_on || line.to_lowercase().contains("size"),
                )
            {
                result.push_str(value);
                rest = tail;
            } else {
                result.push_str("${");
            }
        }
        result.push_str(rest);
        result.into()
    }

    /// The value of `NAME`, `NAME:=default` or `NAME:-default`, where the colon is optional. Other
    /// forms are not evaluated.
    ///
    /// A size takes only a certain value. Anything else takes a likely one too, because a name or a
    /// path that is left as a variable would hide whole workloads.
    fn evaluate<'e>(
        &'e self,
        expression: &'e str,
        is_size: bool,
        may_be_size: bool,
    ) -> Option<&'e str> {
        if expression.contains(['\n', '{']) {
            return None;
        }
        let name_length = expression
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(expression.len());
        let (name, rest) = expression.split_at(name_length);
        let is_known = match self.values.get(name) {
            Some(variable) => matches!(variable, Variable::Known(_)),
            None => !self.is_partial,
        };
        // A form such as `${NAME,,}` is not evaluated, so its value is not known either.
        let is_evaluated = rest.is_empty() || rest.trim_start_matches(':').starts_with(['=', '-']);
        if self.takes_other_values && !is_size && !(is_known && is_evaluated) {
            return Some(OTHER_VALUE);
        }
        let default = if rest.is_empty() {
            ""
        } else {
            rest.trim_start_matches(':').strip_prefix(['=', '-'])?
        };

        let value = match self.values.get(name) {
            Some(Variable::Known(value)) => value,
            Some(Variable::Likely(value)) if may_be_size && value.parse::<u32>().is_ok() => {
                return None;
            }
            Some(Variable::Likely(value)) if !is_size => value,
            None if !self.is_partial => "",
            _ => return None,
        };
        let value = if value.is_empty() { default } else { value };
        // An empty size would pass for the default. Newer Flux fails the build instead.
        (!is_size || !value.is_empty()).then_some(value)
    }
}

/// Whether a value among a chart's is encrypted, or stands in for one that cannot be read.
pub fn is_placeholder(text: &str) -> bool {
    [SECRET_TEXT, SECRET_VALUE, "${ref}", "ENC["]
        .iter()
        .any(|mark| text.contains(mark))
}

/// Whether a text holds any variable that is not known, or the value that a trial gives one.
pub fn has_unknown_part(text: &str) -> bool {
    text.contains("${") || text.contains(OTHER_VALUE) || is_placeholder(text)
}

/// Flux looks only at the object's own metadata, and not at that of a pod template or a patch in it.
fn opts_out(document: &str) -> bool {
    if !document.contains(SUBSTITUTE) {
        return false;
    }
    let metadata = &first_document(document)["metadata"];
    ["labels", "annotations"]
        .iter()
        .any(|key| metadata[key][SUBSTITUTE] == "disabled")
}

fn is_size_key(text: &str) -> bool {
    let key = text.rsplit_once(':').map_or(text, |(key, _)| key);
    let key = key.to_lowercase().replace("account", "");
    SIZE_WORDS.iter().any(|word| key.contains(word))
}

/// Whether a size among a chart's values is still a variable, or is encrypted. A chart may turn
/// either into 0.
pub fn has_unknown_size(values: &Value) -> bool {
    let mut texts = sizes_among(values).into_iter().filter_map(Value::as_str);
    texts.any(|text| text.starts_with('$') || text.starts_with("ENC["))
}

/// The values that may be a number of pods, or a budget's number.
fn sizes_among(values: &Value) -> Vec<&Value> {
    let mut sizes = Vec::new();
    for (key, value) in fields(values) {
        if is_size_key(key) && !value.is_object() {
            sizes.push(value);
        }
        sizes.extend(sizes_among(value));
    }
    sizes.extend(items(values).iter().flat_map(sizes_among));
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_object_s_own_metadata_turns_substitution_off() {
        let mut variables = Variables::default();
        variables.set("A", Some("x"));
        let off = format!("{{annotations: {{{SUBSTITUTE}: disabled}}}}");
        for (rest, is_substituted) in [
            (format!("metadata: {off}"), false),
            (
                format!("metadata: {{labels: {{'{SUBSTITUTE}': \"disabled\"}}}}"),
                false,
            ),
            (format!("spec: {{template: {{metadata: {off}}}}}"), true),
            (format!("patch: |\n  metadata: {off}"), true),
        ] {
            let document = format!("a: ${{A}}\n{rest}\n");
            assert_eq!(
                variables.substitute(&document).starts_with("a: x"),
                is_substituted,
                "{rest}"
            );
        }
    }
}
