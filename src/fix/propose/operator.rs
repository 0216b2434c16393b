//! Edits the field of an operator's resource that a budget is made from.

use serde_json::json;

use super::file::File;
use super::{Aim, Fixer, Proposal, patch};
use crate::model::{Limit, Place};
use crate::yaml::edit::{self, Operation};

pub(super) fn proposals(fixer: &Fixer, aim: Aim) -> Vec<Proposal> {
    let place = &aim.budget.limit_at;
    let Some(file) = fixer.file(place.source()) else {
        return Vec::new();
    };
    let Some(old) = aim.budget.limit else {
        return Vec::from_iter(filling_empty_map(&file, place, aim.limits[0]));
    };

    let scalars = edit::scalars(&file.text);
    match scalars
        .iter()
        .find(|scalar| (scalar.line, scalar.column) == (place.line, place.column))
    {
        // The operator works `minAvailable` out from how many may go.
        Some(scalar) if scalar.keys.last().is_some_and(|key| key != old.field()) => {
            let operation = (scalar.address.clone(), Operation::Set(json!(1)));
            Vec::from_iter(file.changing(scalar, Limit::ONE_AT_A_TIME.field(), &[operation], None))
        }
        Some(scalar) => patch::at(&file, scalar, old, aim.limits),
        None => Vec::new(),
    }
}

/// For an empty `podDisruptionBudget: {}` that is the only value on its line.
fn filling_empty_map(file: &File, place: &Place, limit: Limit) -> Option<Proposal> {
    let mut lines: Vec<&str> = file.text.split_inclusive('\n').collect();
    let line = lines
        .get_mut(place.line.checked_sub(1)? as usize)
        .filter(|line| line.matches("{}").count() == 1)?;
    let filled = line.replace("{}", &format!("{{{limit}}}"));
    *line = &filled;
    let proposal = file.with_text(
        &lines.concat(),
        Some(limit),
        format!("through {}:{}", file.path, place.line),
    )?;
    Some(Proposal {
        changes: Some(place.clone()),
        ..proposal
    })
}
