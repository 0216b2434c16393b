//! Finds a word in the text of a file, for messages that have no parsed node to point at.

/// The line and column, from 1, where `word` first appears in YAML text. Comment lines are skipped.
pub fn position_of(word: &str, text: &str) -> Option<(u32, u32)> {
    for (line, line_number) in text.lines().zip(1..) {
        let is_comment = line.trim_start().starts_with('#');
        if !is_comment && let Some(index) = line.find(word) {
            return Some((line_number, index as u32 + 1));
        }
    }
    None
}
