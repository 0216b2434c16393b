//! The wording that messages share: counts, lists and suggestions.

/// "1 budget", "2 budgets".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and c", cut short after a handful.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.pop() {
        Some(last) if !shown.is_empty() => format!("{} and {last}", shown.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The word most like `word`, and how alike they are, from 0 to 1.
pub fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, f64)> {
    let word = word.chars().take(200).collect::<String>().to_lowercase();
    let scored = valid.into_iter().map(|other| (other, strsim::jaro_winkler(&word, &other.to_lowercase())));
    scored.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Says that `word` is not a known `what`, and names the nearest that is.
pub fn unknown<'a>(what: &str, word: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(word, valid) {
        Some((other, _)) => format!("unknown {what} `{word}`; did you mean `{other}`?"),
        None => format!("unknown {what} `{word}`"),
    }
}

/// The line and column where `word` first stands in YAML text, other than in a comment line.
pub fn position_of(word: &str, text: &str) -> Option<(u32, u32)> {
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with('#'));
    lines.find_map(|(line, number)| Some((number, line.find(word)? as u32 + 1)))
}

/// Text from outside with its control characters written out, so that it cannot steer a terminal or end a line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() && c != '\t') || reorders { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Text from outside as Markdown that shows just that text: no markup, mention or issue link. Backticks
/// in pairs still make code.
pub fn markdown(text: &str) -> String {
    let text = printable(text);
    let has_code = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let mut shown = String::new();
    for (index, part) in text.split(|c| c == '`' && has_code).enumerate() {
        // Inside code nothing can be escaped, and a table would still split at a bar.
        if index % 2 == 1 && !part.contains(['|', '\\', '<']) {
            shown.extend(["`", part, "`"]);
            continue;
        }
        for c in part.chars() {
            match c {
                '@' | '#' => shown.extend(['\\', c, '\u{200b}']),
                '<' => shown.push_str("&lt;"),
                '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '|' | '~' | '&' | '!' | '$' => shown.extend(['\\', c]),
                _ => shown.push(c),
            }
        }
    }
    shown.replace("://", ":\u{200b}//")
}

/// Appends a formatted line to a string.
macro_rules! put {
    ($text:expr, $($format:tt)+) => {{
        use std::fmt::Write;
        let _ = writeln!($text, $($format)+);
    }};
}

pub(crate) use put;

/// The first `digits` hexadecimal digits of the text's SHA-256, for names that must be short and stable.
pub fn digest(text: &str, digits: usize) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text).iter().take(digits / 2).map(|byte| format!("{byte:02x}")).collect()
}
