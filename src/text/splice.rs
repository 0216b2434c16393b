//! Changes to parts of a text, which can be made together or apart.

use std::ops::Range;

/// New text for a range of bytes. Those for different values of one file can be made together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    /// The smallest that turns `old` into `new`, where `old` starts at `offset` in its file.
    pub fn between(old: &str, new: &str, offset: usize) -> Self {
        let same = |(a, b): &(char, char)| a == b;
        let start: usize = old
            .chars()
            .zip(new.chars())
            .take_while(same)
            .map(|(a, _)| a.len_utf8())
            .sum();
        let ends = old[start..].chars().rev().zip(new[start..].chars().rev());
        let kept: usize = ends.take_while(same).map(|(a, _)| a.len_utf8()).sum();
        Self {
            range: offset + start..offset + old.len() - kept,
            text: new[start..new.len() - kept].to_owned(),
        }
    }

    /// One that overlaps an earlier one is left out, and so has no effect.
    pub fn apply_all<'s>(text: &str, splices: impl Iterator<Item = &'s Self>) -> String {
        let mut splices: Vec<&Self> = splices.collect();
        splices.sort_by_key(|splice| splice.range.start);
        let (mut edited, mut done) = (String::new(), 0);
        for splice in splices {
            if let Some(before) = text.get(done..splice.range.start) {
                edited.extend([before, &splice.text]);
                done = splice.range.end;
            }
        }
        edited + &text[done..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splices_of_one_text_are_made_together() {
        let text = "é: 10\nb: éè\nc: 3\n";
        let edits = [
            text.replace('3', "33"),
            text.replace("10", "1"),
            text.replace("éè", "éé"),
        ];
        let splices = edits.map(|new| Splice::between(text, &new, 0));
        assert_eq!(
            Splice::apply_all(text, splices.iter()),
            "é: 1\nb: éé\nc: 33\n"
        );
    }
}
