//! Cuts an error from kustomize or helm down to one line that is safe to show.

use std::path::Path;

use crate::system::secrets::redact;
use crate::text::secrets::{HIDDEN, InputValues};

const MAX_CHARACTERS: usize = 700;

/// How an object starts when Go prints it.
const OBJECT_DUMPS: [&str; 5] = ["map[", "{\"", " {{", " &{", RESOURCE_ID];

/// How kustomize prints the name of an object.
const RESOURCE_ID: &str = "resid.ResId{";

/// Where Go's YAML library, kustomize and helm quote their input: the text before the quote, and the
/// text after it. These also cover input that does not parse, whose values we cannot list.
/// No error holds a `\0`, so that hides all the rest.
const QUOTES: [(&str, &str); 12] = [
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
    ("line [", "]"),
];

/// The cause of the error, without the values that the program was given, and with paths made relative
/// to `run_directory`.
pub fn summarize(stderr: &str, run_directory: &Path, input: &InputValues) -> String {
    let line = first_and_last_lines(&without_quotes(stderr));
    let relative = innermost_cause(&line).replace(&format!("{}/", run_directory.display()), "");
    let cause = without_object_dumps(&input.hide(&relative));
    redact(&cause).chars().take(MAX_CHARACTERS).collect()
}

fn without_quotes(error: &str) -> String {
    let mut text = error.to_owned();
    for (opening, closing) in QUOTES {
        let mut parts = text.split(opening);
        let mut hidden = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let rest = part.find(closing).map_or("", |end| &part[end..]);
            hidden.extend([opening, HIDDEN, rest]);
        }
        text = hidden;
    }
    text
}

/// Between its first line and its last, kustomize may quote a whole patch.
fn first_and_last_lines(stderr: &str) -> String {
    let mut lines = stderr.lines().map(str::trim).filter(|line| !is_noise(line));
    let first = lines.next().unwrap_or_default();
    match lines.next_back() {
        Some(last) => format!("{first} … {last}"),
        None => first.to_owned(),
    }
}

fn is_noise(line: &str) -> bool {
    let starts = [
        "# Warning",
        "Use --debug",
        "WARNING:",
        "level=WARN",
        "level=INFO",
    ];
    line.is_empty()
        || starts.iter().any(|start| line.starts_with(start))
        || line.contains("symbolic link")
}

/// An error may print a whole object, which may be a Secret. The cause often comes after it.
fn without_object_dumps(mut rest: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = OBJECT_DUMPS.iter().filter_map(|it| rest.find(it)).min() {
        kept += rest[..start].trim_end();
        let Some(length) = bracketed_length(&rest[start..]) else {
            return kept;
        };
        let dump = &rest[start..start + length];
        kept += &format!(
            " {}",
            resource_title(dump).unwrap_or_else(|| "…".to_owned())
        );
        rest = &rest[start + length..];
    }
    kept + rest
}

/// The length of the text up to the bracket that closes its first one, if that is closed.
fn bracketed_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(position + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// "ConfigMap settings".
fn resource_title(dump: &str) -> Option<String> {
    let fields = dump.strip_prefix(RESOURCE_ID)?.replace('\\', "");
    let field = |start: &str| fields.split_once(start)?.1.split('"').next();
    Some(format!("{} {}", field("Kind:\"")?, field("Name:\"")?))
}

/// Kustomize wraps the cause once for every level of kustomizations that it went through.
fn innermost_cause(text: &str) -> &str {
    let mut cause = text;
    if let Some((_, innermost)) = text.rsplit_once("recursed accumulation of path ")
        && let Some((_path, rest)) = innermost.split_once("': ")
    {
        cause = rest;
    }
    // It tries each resource as a file first, and reports that too.
    if let Some((_, as_directory)) = cause.rsplit_once("must resolve to a file': ") {
        cause = as_directory;
    }
    cause
        .trim_start_matches("Error: ")
        .trim_start_matches("accumulating resources: ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_from_input_that_does_not_parse_are_hidden() {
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
            assert_eq!(without_quotes(error), expected);
        }
    }
}
