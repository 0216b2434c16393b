//! Makes text from outside safe to show in a terminal, in Markdown or in HTML.

/// It is invisible, but keeps a forge from recognising a mention, an issue number or a URL.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// The text with its control characters written as escapes, so that it can neither send commands
/// to a terminal nor end a line.
pub fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        // These are Unicode's line separators, and its controls for the direction of text.
        let changes_layout = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() && c != '\t') || changes_layout {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// For a commit message, in which a forge obeys `[skip ci]`, `fixes #12`, `@name` and the like.
pub fn commit_text(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        escaped.push(c);
        if "@#[!*".contains(c) {
            escaped.push(ZERO_WIDTH_SPACE);
        }
    }
    without_links(escaped)
}

/// The text without the marks that [`commit_text`] puts in.
pub fn visible(text: &str) -> String {
    text.replace(ZERO_WIDTH_SPACE, "")
}

/// A URL or `GH-12` can name an issue too.
fn without_links(text: String) -> String {
    ["://", "GH-", "gh-"].iter().fold(text, |text, mark| {
        let (first, rest) = mark.split_at(1);
        text.replace(mark, &format!("{first}{ZERO_WIDTH_SPACE}{rest}"))
    })
}

/// For the text of an element or an attribute, in HTML or XML.
pub fn html(text: &str) -> String {
    // XML forbids these two characters, even as entities.
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let text = text.replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

/// Markdown that shows just this text, with no markup, mention or link. The exception is that
/// backticks in pairs still mark code.
pub fn markdown(text: &str) -> String {
    let text = printable(text);
    let backticks_are_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");

    let mut escaped = String::new();
    if backticks_are_paired {
        for (index, part) in text.split('`').enumerate() {
            let is_code = index % 2 == 1;
            // Nothing can be escaped inside code, and a table would still split at a `|` there.
            // Code that needs an escape is therefore shown as ordinary text.
            // GitLab also looks for `fixes #12` in code, and a squash makes a commit message of it all.
            if is_code && !part.contains(['|', '\\', '<', '#', '!', '[']) {
                escaped.extend(["`", part, "`"]);
            } else {
                push_without_markup(&mut escaped, part);
            }
        }
    } else {
        push_without_markup(&mut escaped, &text);
    }
    without_links(escaped)
}

fn push_without_markup(escaped: &mut String, text: &str) {
    for c in text.chars() {
        match c {
            '@' | '#' | '[' | '!' => escaped.extend(['\\', c, ZERO_WIDTH_SPACE]),
            '<' => escaped.push_str("&lt;"),
            '\\' | '`' | '*' | '_' | ']' | '>' | '|' | '~' | '&' | '$' => {
                escaped.extend(['\\', c]);
            }
            _ => escaped.push(c),
        }
    }
}
