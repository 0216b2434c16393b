//! Plain scalars under the YAML 1.1 rules that Kubernetes follows, read and written.

use std::borrow::Cow;
use std::fmt::Write;

use super::Value;

/// The type that kubectl gives an unquoted scalar.
pub(super) fn resolve(text: Cow<'_, str>) -> Value<'_> {
    match text.as_ref() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Value::Bool(false),
        plain if plain.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(plain).unwrap_or(Value::Text(text))
        }
        _ => Value::Text(text),
    }
}

fn number(text: &str) -> Option<Value<'static>> {
    let plain = text.replace('_', "").to_ascii_lowercase();
    let digits = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let (radix, body) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'o', ..] => (8, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    if let (Ok(value), false) = (i64::from_str_radix(body, radix), body.starts_with(['+', '-'])) {
        return Some(Value::Int(if plain.starts_with('-') { -value } else { value }));
    }
    // Too large for a float, as the git hash 12e03456 is, it stays text.
    plain.parse().ok().filter(|value: &f64| value.is_finite()).map(Value::Float)
}

/// `text` as a YAML scalar that kubectl and kustomize both read back as that text.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"._/-".contains(&b));
    if is_word && matches!(resolve(text.into()), Value::Text(_)) {
        return text.into();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(c));
            }
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::to_json;
    use serde_json::json;

    #[test]
    fn plain_scalars_get_the_type_kubectl_gives() {
        let read = to_json(
            "[yes, Off, 010, 0x1f, 0b11, 1_000, 1.10, 1e3, 089, -4, ~, 12e03456, 2024-01-01, 1.2.3, +-1, -inf]",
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
        let traps = "y n yes no on off Y N NO Off True null ~ 010 0o10 0x1f 0X1F 0O7 0B1 0b1 0_1 1_000 1_0.5 1e3 1.10 2024-01-01 12e03456 1:30 = <<";
        for text in traps.split(' ').chain([""]) {
            assert_eq!(quote(text), format!("\"{text}\""));
        }
        assert_eq!(quote("app.kubernetes.io/name"), "app.kubernetes.io/name");
    }

    #[test]
    fn any_text_is_read_back_unchanged() {
        for text in ["a: b # c", "line\n---\nkind: Secret", "\"\\\t\u{1b}[0m\u{85}\u{2028}", "é 🙂", " padded "] {
            assert_eq!(to_json(&format!("k: {}", quote(text))).unwrap(), [json!({"k": text})]);
        }
    }
}
