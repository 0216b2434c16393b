//! Rewrites a template so that Helm gives what Argo CD or Flux would.

use super::Dialect;
use crate::source::repo::render::template_syntax::{Piece, pieces};

pub fn for_helm(template: &str, dialect: Dialect) -> String {
    let mut result = String::new();
    for piece in pieces(template, dialect.delimiters()) {
        match piece {
            // Under other delimiters, a brace is text.
            Piece::Text(text) if dialect == Dialect::ResourceSet => {
                result += &text.replace('{', "{{\"{\"}}")
            }
            Piece::Text(text) => result += text,
            Piece::Action(words) => result.extend(["{{", &action(&words, dialect), "}}"]),
            Piece::Unclosed(rest) => result.extend(["{{", rest]),
        }
    }
    result
}

/// Helm lacks `normalize` and `slugify`, so the chart defines templates of those names. A template
/// takes one argument, so those of `slugify` are made a list, which is piped to it.
fn action(words: &[&str], dialect: Dialect) -> String {
    const TO_SLUGIFY: &str = " | include \"slugify\" ";
    let trim_marker = words.ends_with(&[" ", "-"]).then_some("-");
    let words = &words[..words.len() - usize::from(trim_marker.is_some())];

    let mut result = String::new();
    // For the action and each open parenthesis, whether its current command is `slugify`.
    let mut is_slugify = vec![false];
    for &word in words {
        if matches!(word, "|" | ")") && is_slugify.pop() == Some(true) {
            result += TO_SLUGIFY;
        }
        if matches!(word, "|" | "(") {
            is_slugify.push(false);
        }

        match word {
            "normalize" => result += "include \"normalize\"",
            "slugify" => {
                is_slugify.pop();
                is_slugify.push(true);
                result += "list";
            }
            _ if result.ends_with(')') => result += word,
            _ => result += &field_chain(word, dialect).unwrap_or_else(|| word.to_owned()),
        }
    }
    if is_slugify.pop() == Some(true) {
        result += TO_SLUGIFY;
    }
    result + trim_marker.unwrap_or_default()
}

/// Helm takes a missing key for nil, and fails on a field of that. By default Argo CD goes on,
/// which parentheses bring back. Under `missingkey=error` the missing key itself must fail.
fn field_chain(word: &str, dialect: Dialect) -> Option<String> {
    let mut keys = word.split('.');
    let mut receiver = match keys.next()? {
        "" if word.len() > 1 => ".".to_owned(),
        "inputs" if dialect == Dialect::ResourceSet => "$.inputs".to_owned(),
        variable if variable.starts_with('$') => variable.to_owned(),
        _ => return None,
    };

    for key in keys {
        // A name with a capital may be a method, or a field of something that is no map.
        let is_strict = dialect != Dialect::Argo && !key.starts_with(char::is_uppercase);
        receiver = match receiver.as_str() {
            _ if key.starts_with(char::is_numeric) => return None,
            _ if is_strict => format!("(index (pluck \"{key}\" {receiver}) 0)"),
            "." => format!(".{key}"),
            _ => format!("({receiver}).{key}"),
        };
    }
    Some(receiver)
}

/// The cause in an error of Helm's, in terms of the template as it was written.
pub fn cause_of(error: &str) -> String {
    if let Some((_, rest)) = error.rsplit_once("<index (pluck \"") {
        let key = rest.split('"').next().unwrap_or_default();
        return format!("there is no parameter `{key}`");
    }
    let after_place = error.rsplit("t/templates/").next().unwrap_or(error);
    let cause = after_place
        .split_once(">: ")
        .or(after_place.split_once([' ', '…']));
    cause
        .map_or(after_place, |(_, cause)| cause)
        .trim_start_matches([' ', '…'])
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewrites_only_inside_actions_and_outside_strings() {
        let template = r#"normalize .a.b {{ .a.b | default ".c.d }}" | normalize -}}"#;
        assert_eq!(
            for_helm(template, Dialect::Argo),
            r#"normalize .a.b {{ (.a).b | default ".c.d }}" | include "normalize" -}}"#
        );
    }

    #[test]
    fn slugify_ends_with_its_own_command() {
        assert_eq!(
            for_helm("{{ slugify 9 (cat .a 1.5) | upper }}", Dialect::Argo),
            r#"{{ list 9 (cat .a 1.5)  | include "slugify" | upper }}"#
        );
    }

    #[test]
    fn a_resource_set_keeps_its_braces() {
        assert_eq!(
            for_helm("{<< inputs.a >>}", Dialect::ResourceSet),
            r#"{{"{"}}{{ (index (pluck "a" $.inputs) 0) }}}"#
        );
    }
}
