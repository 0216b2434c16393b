//! Splits a Go template into text and actions, and an action into words. It checks nothing.

pub enum Piece<'t> {
    Text(&'t str),
    /// What is between the delimiters, in words that join to the same text again.
    Action(Vec<&'t str>),
    /// An action with no end, and all that follows it.
    Unclosed(&'t str),
}

pub fn pieces<'t>(template: &'t str, (open, close): (&str, &str)) -> Vec<Piece<'t>> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((text, action)) = rest.split_once(open) {
        pieces.push(Piece::Text(text));
        rest = action;

        let mut words = Vec::new();
        while !rest.starts_with(close) {
            if rest.is_empty() {
                pieces.push(Piece::Unclosed(action));
                return pieces;
            }
            let (word, tail) = rest.split_at(word_length(rest));
            words.push(word);
            rest = tail;
        }
        pieces.push(Piece::Action(words));
        rest = &rest[close.len()..];
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The text of a word that is a string in quotes.
pub fn literal(word: &str) -> Option<&str> {
    let mut quotes = ['"', '`'].into_iter();
    quotes.find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote))
}

/// The length of the comment, string, name, chain of fields or other character that starts `text`.
fn word_length(text: &str) -> usize {
    let is_in_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
    let through = |end: &str| {
        text[1..]
            .find(end)
            .map_or(text.len(), |at| 1 + at + end.len())
    };
    match text.chars().next() {
        Some('/') if text.starts_with("/*") => through("*/"),
        Some('`') => through("`"),
        Some(quote @ ('"' | '\'')) => quoted_length(text, quote),
        Some(first) if is_in_name(first) => text.find(|c| !is_in_name(c)).unwrap_or(text.len()),
        first => first.map_or(0, char::len_utf8),
    }
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (position, character) in text.char_indices().skip(1) {
        if character == quote && !is_escaped {
            return position + 1;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    text.len()
}
