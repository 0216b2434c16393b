//! Reads and writes scalars under the YAML 1.1 rules that Kubernetes follows.

use std::borrow::Cow;
use std::fmt::Write;

use super::Value;

/// The value that kubectl reads from an unquoted scalar.
pub(super) fn resolve(text: Cow<'_, str>) -> Value<'_> {
    match text.as_ref() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::Bool(false)
        }
        plain if plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(plain).unwrap_or(Value::Text(text))
        }
        _ => Value::Text(text),
    }
}

fn number(text: &str) -> Option<Value<'static>> {
    let normalized = text.replace('_', "").to_ascii_lowercase();
    if let Some(integer) = integer(&normalized) {
        return Some(Value::Int(integer));
    }

    // A number that is too large for a float stays text. The git hash 12e03456 is an example.
    let float: f64 = normalized.parse().ok()?;
    float.is_finite().then_some(Value::Float(float))
}

fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x', ..] => (16, &unsigned[2..]),
        [b'0', b'o', ..] => (8, &unsigned[2..]),
        [b'0', b'b', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    // `from_str_radix` would accept a second sign.
    if digits.starts_with(['+', '-']) {
        return None;
    }

    let magnitude = i64::from_str_radix(digits, radix).ok()?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Some(sign * magnitude)
}

/// `text` as a YAML scalar that kubectl and kustomize both read back as that text.
pub fn quote(text: &str) -> Cow<'_, str> {
    if is_safe_unquoted(text) {
        return text.into();
    }

    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if needs_unicode_escape(c) => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(c));
            }
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted.into()
}

fn is_safe_unquoted(text: &str) -> bool {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._/-".contains(&byte));
    is_word && matches!(resolve(text.into()), Value::Text(_))
}

/// Whether a YAML reader would refuse the character, drop it, or take it for a line break.
fn needs_unicode_escape(c: char) -> bool {
    const SPECIAL: [char; 5] = ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'];
    c.is_control() || SPECIAL.contains(&c)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::to_json;
    use serde_json::json;

    #[test]
    fn plain_scalars_get_the_type_kubectl_gives() {
        let read = to_json(
            "[yes, Off, 010, 0x1f, 0b11, 1_000, 1.10, 1e3, 089, -4, ~, \
             12e03456, 2024-01-01, 1.2.3, +-1, -inf]",
        );
        let expected = json!([
            true,
            false,
            8,
            31,
            3,
            1000,
            1.1,
            1000,
            89,
            -4,
            null,
            "12e03456",
            "2024-01-01",
            "1.2.3",
            "+-1",
            "-inf"
        ]);
        assert_eq!(read.unwrap(), [expected]);
    }

    #[test]
    fn text_that_any_reader_might_retype_is_quoted() {
        let ambiguous = "y n yes no on off Y N NO Off True null ~ 010 0o10 0x1f 0X1F 0O7 0B1 0b1 \
                     0_1 1_000 1_0.5 1e3 1.10 2024-01-01 12e03456 1:30 = <<";
        for text in ambiguous.split(' ').chain([""]) {
            assert_eq!(quote(text), format!("\"{text}\""));
        }
        assert_eq!(quote("app.kubernetes.io/name"), "app.kubernetes.io/name");
    }

    #[test]
    fn any_text_is_read_back_unchanged() {
        for text in [
            "a: b # c",
            "line\n---\nkind: Secret",
            "\"\\\t\u{1b}[0m\u{85}\u{2028}",
            "é 🙂",
            " padded ",
        ] {
            assert_eq!(
                to_json(&format!("k: {}", quote(text))).unwrap(),
                [json!({"k": text})]
            );
        }
    }
}
