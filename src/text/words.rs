//! The wording that messages share: counts, lists and suggestions.

/// "1 budget", "2 budgets".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "45 s", "18 min", "2 h 5 min". From two minutes on, it is rounded to a minute.
pub fn duration(seconds: u32) -> String {
    let minutes = (u64::from(seconds) + 30) / 60;
    match (minutes / 60, minutes % 60) {
        _ if seconds < 120 && seconds != 60 => format!("{seconds} s"),
        (0, minutes) => format!("{minutes} min"),
        (hours, 0) => format!("{hours} h"),
        (hours, minutes) => format!("{hours} h {minutes} min"),
    }
}

/// The clause with a capital letter and a full stop.
pub fn sentence(clause: &str) -> String {
    let mut characters = clause.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain(['.']).collect()
}

/// "a, b and c". A long list ends in "and 3 more".
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MAX_SHOWN: usize = 8;

    let mut items = items.into_iter();
    let mut shown: Vec<String> = items
        .by_ref()
        .take(MAX_SHOWN)
        .map(|item| item.to_string())
        .collect();
    let left_out = items.count();
    if left_out > 0 {
        shown.push(format!("{left_out} more"));
    }

    let last = shown.pop().unwrap_or_default();
    if shown.is_empty() {
        last
    } else {
        format!("{} and {last}", shown.join(", "))
    }
}

/// The valid word that is most like `word`, and how similar the two are, from 0 to 1.
pub fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, f64)> {
    // The word comes from the input and may be of any length, so only its start is compared.
    let word = truncate(word, 200).to_lowercase();
    valid
        .into_iter()
        .map(|other| (other, strsim::jaro_winkler(&word, &other.to_lowercase())))
        .max_by(|(_, a), (_, b)| a.total_cmp(b))
}

/// Whether `word` is `right` with a slip or two of the keyboard, or in another case.
pub fn is_typo_of(word: &str, right: &str) -> bool {
    let most_slips = if right.len() > 6 { 2 } else { 1 };
    // Nearly every key of every manifest is asked about. One slip takes at most one letter away and adds another.
    let letters = |text: &str| text.bytes().fold(0_u32, |set, byte| set | 1 << (byte % 32));
    word != right
        && word.chars().count().abs_diff(right.len()) <= most_slips
        && (!word.is_ascii()
            || (letters(word) ^ letters(right)).count_ones() as usize <= 2 * most_slips)
        && strsim::osa_distance(&word.to_lowercase(), &right.to_lowercase()) <= most_slips
}

/// Says that `word` is not a known `what`, and names the nearest that is.
pub fn unknown<'a>(what: &str, word: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    match nearest(word, valid) {
        Some((other, _)) => format!("unknown {what} `{word}`; did you mean `{other}`?"),
        None => format!("unknown {what} `{word}`"),
    }
}

/// The start of `text`, up to `max_chars` characters.
pub fn truncate(text: &str, max_chars: usize) -> &str {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// Appends a formatted line to a string.
macro_rules! put {
    ($text:expr, $($format:tt)+) => {{
        use std::fmt::Write;
        let _ = writeln!($text, $($format)+);
    }};
}

pub(crate) use put;
