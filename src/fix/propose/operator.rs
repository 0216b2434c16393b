//! Fills in an empty `podDisruptionBudget: {}` of an operator's resource. A number that is written there
//! is edited like any other.

use super::{Aim, Fixer, Proposal};
use crate::model::Action;

/// The map must be the only value on its line.
pub(super) fn proposal(fixer: &Fixer, aim: Aim) -> Option<Proposal> {
    let (budget, place) = (aim.budget, &aim.budget.limit_at);
    let (Action::Limit(limit), Some(_), None) =
        (&aim.edit.action, &budget.operator, budget.written_limit())
    else {
        return None;
    };
    let file = fixer.file(place.source())?;
    let mut lines: Vec<&str> = file.text.split_inclusive('\n').collect();
    let line = lines
        .get_mut(place.line.checked_sub(1)? as usize)
        .filter(|line| line.matches("{}").count() == 1)?;
    let filled = line.replace("{}", &format!("{{{limit}}}"));
    *line = &filled;
    let proposal = file.with_text(
        &lines.concat(),
        format!("through {}:{}", file.path, place.line),
    )?;
    Some(Proposal {
        changes: Some(place.clone()),
        ..proposal
    })
}
