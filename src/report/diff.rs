//! Changes as a unified diff.

use std::time::Duration;

use similar::TextDiff;

use super::paint::{Ink, Paint};
use crate::environment::has_header;
use crate::plan::change::Change;
use crate::words::printable;

/// There is no `diff --git` line: with one, `git apply` in a subdirectory would pass over the patch in silence.
pub fn patch(change: &Change) -> String {
    let name = |side: &str, text: Option<&str>| {
        text.map_or("/dev/null".to_owned(), |_| file_name(&format!("{side}/{}", change.path)))
    };
    let (before, after) = (change.before().unwrap_or_default(), change.after().unwrap_or_default());
    // In a person's file, the next document may be a Secret.
    let context = if has_header(before) { 3 } else { 1 };
    let diff = TextDiff::configure().timeout(Duration::from_secs(10)).diff_lines(before, after);
    diff.unified_diff()
        .context_radius(context)
        .header(&name("a", change.before()), &name("b", change.after()))
        .to_string()
}

/// As git writes it: quoted if it holds anything odd, and ended with a tab if it holds a space.
fn file_name(path: &str) -> String {
    if !path.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
        return format!("{path}{}", if path.contains(' ') { "\t" } else { "" });
    }
    let escape = |byte: u8| {
        if byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{}\"", path.bytes().map(escape).collect::<String>())
}

/// The patch for a person to read, in lines of bounded length.
pub fn shown(change: &Change, paint: Paint) -> String {
    const LONGEST: usize = 400;
    let paint_line = |(number, line): (usize, &str)| {
        // A whole file on one line may hold anything.
        let line = if line.len() > LONGEST {
            format!("{} (a long line, not shown)", line.chars().next().unwrap_or(' '))
        } else {
            printable(line.trim_end())
        };
        let ink = match line.chars().next() {
            _ if number < 2 => Ink::Strong,
            Some('+') => Ink::Added,
            Some('-') => Ink::Removed,
            Some('@') => Ink::Note,
            _ => return line + "\n",
        };
        paint.with(ink, &line) + "\n"
    };
    patch(change).lines().enumerate().map(paint_line).collect()
}
