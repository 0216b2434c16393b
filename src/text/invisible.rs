//! Characters that look like nothing or like a space, and that get into files by copy and paste.

/// Names the first such character in the text: "a no-break space (U+00A0)".
pub fn first_in(text: &str) -> Option<String> {
    text.chars()
        .find_map(|c| Some(format!("{} (U+{:04X})", name_of(c)?, u32::from(c))))
}

pub fn is_invisible(c: char) -> bool {
    name_of(c).is_some()
}

fn name_of(c: char) -> Option<&'static str> {
    match c {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some("a no-break space"),
        '\u{200b}' => Some("a zero-width space"),
        '\u{feff}' => Some("a byte order mark"),
        '\u{2000}'..='\u{200a}' | '\u{205f}' | '\u{3000}' => Some("a typographic space"),
        '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => {
            Some("an invisible character")
        }
        _ => None,
    }
}
