//! A file that may be edited, and the making of a proposal for it.

use std::ops::Range;
use std::rc::Rc;

use super::Proposal;
use crate::model::{Limit, Origin, Place};
use crate::source::repo::files::{RepoPath, Tree};
use crate::text::paths;
use crate::yaml::edit::{self, Address, Operation, Scalar};
use crate::yaml::json;

#[derive(Clone)]
pub struct File {
    pub path: RepoPath,
    pub text: Rc<str>,
}

/// New text for a range of bytes. Those for different values of one file can be made together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Splice {
    range: Range<usize>,
    text: String,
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

impl File {
    /// `None` if it is not a file of the checkout at `top` that can be written back. Changing an
    /// encrypted file would break its checksum.
    pub fn open(tree: &Tree, path: &str, top: &str) -> Option<Self> {
        let (path, text) = tree.editable(path)?;
        (!text.contains("ENC[") && tree.is_enclosed(&path, top)).then(|| Self {
            path,
            text: text.into(),
        })
    }

    /// `None` if the file cannot be edited so, or says that already.
    pub fn with(
        &self,
        operations: &[(Address, Operation)],
        limit: Option<Limit>,
        how: String,
    ) -> Option<Proposal> {
        let mut text = self.text.to_string();
        for (address, operation) in operations {
            text = edit::apply(&text, address, operation).ok()?;
        }
        self.with_text(&text, limit, how)
    }

    pub fn with_text(&self, text: &str, limit: Option<Limit>, how: String) -> Option<Proposal> {
        (*text != *self.text).then(|| Proposal {
            file: self.clone(),
            splice: Splice::between(&self.text, text, 0),
            limit,
            changes: None,
            how: Some(how),
        })
    }

    /// [`Self::with`], for operations that change a value which is written there.
    pub fn changing(
        &self,
        scalar: &Scalar,
        name: &str,
        operations: &[(Address, Operation)],
        limit: Option<Limit>,
    ) -> Option<Proposal> {
        let key = if scalar.is_of_pair {
            "value"
        } else {
            scalar.keys.last()?
        };
        let place = Place {
            line: scalar.line,
            column: scalar.column,
            excerpt: format!("{key}: {}", json::scalar(&scalar.value)).into(),
            value_offset: u16::try_from(key.len() + 2).ok()?,
            ..Place::of(Origin::File(self.path.to_string()))
        };
        let proposal = self.with(
            operations,
            limit,
            format!("through `{name}` in {}:{}", self.path, scalar.line),
        )?;
        Some(Proposal {
            changes: Some(place),
            ..proposal
        })
    }

    /// How many directories of `path` are not its own.
    pub fn distance_from(&self, path: &str) -> usize {
        paths::ancestors(path)
            .take_while(|it| !paths::contains(it, &self.path))
            .count()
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
