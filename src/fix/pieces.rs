//! The parts of one file that edits have changed, in terms of its text before any of them.

use crate::text::splice::Splice;

/// git merges two changes by itself if a line that neither touches lies between them. Where the same lines
/// repeat, it may see a change a line further on than it was made, so one more is kept free.
const LINES_BETWEEN: usize = 2;

#[derive(Default)]
pub struct Pieces(Vec<Piece>);

pub struct Piece {
    pub splice: Splice,
    /// The positions of the remedies that it was made for.
    pub made_for: Vec<usize>,
}

impl Pieces {
    /// Adds a change to the text as the pieces so far leave it. It becomes one with those that it touches.
    pub fn add(&mut self, new: &Splice, mut made_for: Vec<usize>) {
        // How much longer the text before a point has become.
        let mut growth = 0_isize;
        let start_of =
            |piece: &Piece, growth| piece.splice.range.start.saturating_add_signed(growth);
        let growth_of = |piece: &Piece| {
            piece.splice.text.len().cast_signed() - piece.splice.range.len().cast_signed()
        };

        let mut first = 0;
        while let Some(piece) = self
            .0
            .get(first)
            .filter(|it| start_of(it, growth) + it.splice.text.len() < new.range.start)
        {
            growth += growth_of(piece);
            first += 1;
        }

        let mut start = new.range.start.saturating_add_signed(-growth);
        let (mut text, mut end, mut last) = (new.text.clone(), None, first);
        while let Some(piece) = self
            .0
            .get(last)
            .filter(|it| start_of(it, growth) <= new.range.end)
        {
            let (own_start, own) = (start_of(piece, growth), &piece.splice);
            if let Some(kept) = new.range.start.checked_sub(own_start) {
                start = own.range.start;
                text.insert_str(0, &own.text[..kept]);
            }
            if let Some(kept) = own.text.get(new.range.end - own_start..) {
                end = Some(own.range.end);
                text += kept;
            }
            made_for.extend(&piece.made_for);
            growth += growth_of(piece);
            last += 1;
        }
        let range = start..end.unwrap_or(new.range.end.saturating_add_signed(-growth));
        let splice = Splice { range, text };
        self.0.splice(first..last, [Piece { splice, made_for }]);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter()
    }

    /// Each pair of pieces that would conflict if they were merged from two branches.
    pub fn neighbours<'p>(
        &'p self,
        original: &'p str,
    ) -> impl Iterator<Item = (&'p Piece, &'p Piece)> {
        let pairs = self.0.iter().zip(self.0.iter().skip(1));
        pairs.filter(|(a, b)| {
            let between = &original[a.splice.range.end..b.splice.range.start];
            between.matches('\n').nth(LINES_BETWEEN).is_none()
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_pieces_give_what_the_changes_gave_one_after_the_other(
            original in "[ab\n]{0,30}",
            changes in prop::collection::vec((0..40_usize, 0..6_usize, "[xy\n]{0,5}"), 0..8),
        ) {
            let (mut pieces, mut text) = (Pieces::default(), original.clone());
            for (position, (start, length, new)) in changes.into_iter().enumerate() {
                let range = start.min(text.len())..(start + length).min(text.len());
                text.replace_range(range.clone(), &new);
                pieces.add(&Splice { range, text: new }, vec![position]);
            }
            prop_assert_eq!(Splice::apply_all(&original, pieces.iter().map(|it| &it.splice)), text);
        }
    }
}
