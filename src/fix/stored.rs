//! Edits the hand-written budgets in an output directory.
//!
//! Such a file is in no graph, and may be on another branch. It is that one environment's own and is applied
//! as it is written, so parsing the edit again is all its proof.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::due::Due;
use super::propose::{Aim, check_is_not_generated, literal};
use super::results::{FileId, Kept, Results};
use crate::model::{FixMode, Way};
use crate::text::splice::Splice;

pub fn make(due: &[Due], mode: FixMode, results: &mut Results) {
    let mut by_file = BTreeMap::<(&str, &str), Vec<usize>>::new();
    for (position, one) in due
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_to_be_made(mode))
    {
        let budget = &one.wanted.budget;
        if let Some(text) = one.planned.stored_text(budget) {
            by_file
                .entry((budget.limit_at.source(), text))
                .or_default()
                .push(position);
        }
    }

    for ((path, text), mut positions) in by_file {
        let (manifests, shared_text) = (literal::Manifests::new(text), Rc::from(text));
        positions.sort_by_key(|it| {
            std::cmp::Reverse((
                due[*it].wanted.budget.limit_at.line,
                due[*it].wanted.budget.limit_at.column,
            ))
        });
        let is_editable = check_is_not_generated(text);
        for position in positions {
            let checked = is_editable.map_err(|error| error.to_string());
            match checked.and_then(|()| splice(&manifests, due[position], mode)) {
                Ok((way, splice)) => {
                    let change = Kept {
                        path,
                        text: &shared_text,
                        splice: &splice,
                        how: String::new(),
                        changes: None,
                        overrides: None,
                    };
                    let edits = Vec::from_iter(way.edits.iter().map(|edit| (position, edit)));
                    results.keep(FileId::InOutput(path.to_owned()), &change, &edits);
                }
                Err(reason) => results.outcome_at(position).refusal = Some(reason),
            }
        }
    }
}

/// The best way that changes nothing but the budget.
fn splice<'a>(
    manifests: &literal::Manifests,
    due: Due<'a>,
    mode: FixMode,
) -> Result<(&'a Way, Splice), String> {
    let budget = &due.wanted.budget;
    let is_in_budget = |way: &&Way| !way.adds_replica() && !way.deletes();
    let way = due
        .wanted
        .ways_in(mode)
        .find(is_in_budget)
        .ok_or("no edit of its own file would do")?;
    let aims = Vec::from_iter(way.edits.iter().map(|edit| Aim {
        edit,
        budget,
        size: None,
    }));
    Ok((
        way,
        manifests.splice(&aims).map_err(|error| error.to_string())?,
    ))
}
