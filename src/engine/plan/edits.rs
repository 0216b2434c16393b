//! Edits hand-written budgets in place: those that are managed, and with `--fix` those that block.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{OpenEdit, reasons};
use crate::engine::change::Change;
use crate::engine::environment::Environment;
use crate::engine::inventory::BudgetId;
use crate::engine::options::EditSite;
use crate::engine::policy::NoRecommendation;
use crate::engine::rules::RuleContext;
use crate::model::{Budget, EditLock, Limit, Origin, Subject};
use crate::yaml::edit::{EditError, replace_entry};

/// A new number for a hand-written budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub site: EditSite,
    pub budget: Subject,
    pub limit: Limit,
}

#[derive(Default)]
pub struct Edits {
    pub each: Vec<Edit>,
    pub open: Vec<OpenEdit>,
    /// One for each file.
    pub changes: Vec<Change>,
    /// The new form of each edited budget, by its id in the inventory.
    pub edited: BTreeMap<BudgetId, Budget>,
    /// One line for each budget that could not be edited.
    pub refusals: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    NoRecommendation(#[from] NoRecommendation),
    #[error("it does not have exactly one valid `minAvailable` or `maxUnavailable`")]
    NoValidLimit,
    #[error("it is opted out by {0}")]
    OptedOut(String),
    #[error("its annotations have an error")]
    BadSettings,
    #[error("{0}")]
    FailedTrial(String),
    #[error("it is not in a file")]
    NotInAFile,
    #[error("it comes from a template or a patch")]
    Rendered,
    #[error("its file may serve other environments too, or other Applications")]
    SharedFile,
    #[error("an operator makes it")]
    OperatorMade,
    #[error("this run cannot change its file")]
    ReadOnlyFile,
    #[error(transparent)]
    Yaml(#[from] EditError),
}

/// A file with the edits so far.
#[derive(Default)]
struct EditedFile {
    text: String,
    reasons: Vec<String>,
}

pub fn plan(now: &RuleContext) -> Edits {
    let mut due: Vec<_> = now.budgets().filter(|(id, _)| is_due(now, *id)).collect();
    // From the end of each file, so that one edit does not move the place of the next.
    due.sort_by_key(|(_, budget)| Reverse((budget.limit_at.line, budget.limit_at.column)));

    let mut edits = Edits::default();
    let mut files = BTreeMap::new();
    let (environment, fixes) = (now.analysis.environment, &now.analysis.options.fixes);
    for (id, budget) in due {
        let result = match fixes
            .outcome(&environment.name, &budget.meta)
            .and_then(|it| it.result.clone())
        {
            Some(Ok(limit)) => {
                edits.edited.insert(
                    id,
                    Budget {
                        limit: Some(limit),
                        ..budget.clone()
                    },
                );
                continue;
            }
            Some(Err(reason)) => Err(Refusal::FailedTrial(reason)),
            None => edit(now, id, &mut files),
        };
        if result.is_err() {
            edits.open.extend(OpenEdit::of(now, id));
        }
        match result {
            Ok(None) => {}
            Ok(Some(edited)) => {
                edits.each.extend(edited.limit.map(|limit| Edit {
                    site: site_of(budget),
                    budget: (&budget.meta).into(),
                    limit,
                }));
                edits.edited.insert(id, edited);
            }
            Err(refusal) => edits.refusals.push(format!(
                "budget {} ({}) was not edited: {refusal}",
                budget.meta, budget.limit_at
            )),
        }
    }

    edits.open.reverse();
    files.retain(|path, _| fixes.files.iter().all(|(_, fixed)| fixed.path != *path));
    let own = fixes
        .files
        .iter()
        .filter(|(name, _)| *name == environment.name);
    edits.changes.extend(own.map(|(_, change)| change.clone()));
    for (path, EditedFile { text, reasons }) in files {
        let before = environment.editable_text(path);
        let change = Change::to(path, before, text);
        edits.changes.extend(change.map(|change| Change {
            reasons,
            is_edit: true,
            ..change
        }));
    }
    edits
}

fn is_due(now: &RuleContext, id: BudgetId) -> bool {
    let (analysis, budget) = (now.analysis, now.budget(id));
    let blocks = || {
        now.unwanted_block(id)
            .is_some_and(|it| !now.budget_ignores(id, it.rule()))
    };
    !budget.is_generated()
        && analysis.may_change(&budget.meta)
        && (budget.is_managed() || (analysis.options.fix && blocks()))
}

/// Edits one budget in `files`, and gives its new form; `None` if it is right already.
fn edit<'a>(
    now: &RuleContext<'a>,
    id: BudgetId,
    files: &mut BTreeMap<&'a str, EditedFile>,
) -> Result<Option<Budget>, Refusal> {
    let budget = now.budget(id);
    if budget.operator.is_some() {
        return Err(Refusal::OperatorMade);
    }
    let recommended = now.analysis.recommend(&now.matches_of_budget(id).certain)?;
    let (Some(old), None) = (budget.limit, &budget.defect) else {
        return Err(Refusal::NoValidLimit);
    };
    let new = recommended.limit;
    if old == new {
        return Ok(None);
    }

    check_is_allowed(now, id)?;
    let (path, original) = editable_file(now.analysis.environment, budget)?;
    let text = files.get(path).map_or(original, |file| &file.text);
    let at = site_of(budget).position;
    let text = replace_entry(text, at, new.field(), &new.amount().to_json())?;

    let file = files.entry(path).or_default();
    file.text = text;
    file.reasons.insert(
        0,
        reasons::edited(budget, new, &recommended.workload.replicas()),
    );
    Ok(Some(Budget {
        limit: Some(new),
        ..budget.clone()
    }))
}

fn site_of(budget: &Budget) -> EditSite {
    let place = &budget.limit_at;
    EditSite {
        path: place.source().to_owned(),
        position: (place.line, place.column),
    }
}

fn check_is_allowed(now: &RuleContext, id: BudgetId) -> Result<(), Refusal> {
    let (analysis, budget) = (now.analysis, now.budget(id));
    if analysis.has_bad_settings(&budget.meta) {
        return Err(Refusal::BadSettings);
    }
    if let Some(by) = now.opt_out_of_edits(id) {
        return Err(Refusal::OptedOut(by));
    }
    match analysis.options.refused_edits.get(&site_of(budget)) {
        Some(reason) => Err(Refusal::FailedTrial(reason.clone())),
        None => Ok(()),
    }
}

/// The path and the text of the file that has the budget's limit.
fn editable_file<'a>(
    environment: &'a Environment,
    budget: &'a Budget,
) -> Result<(&'a str, &'a str), Refusal> {
    let path = match &*budget.limit_at.origin {
        Origin::File(path) => path,
        Origin::Rendered(_) => return Err(Refusal::Rendered),
        Origin::Stdin | Origin::Cluster => return Err(Refusal::NotInAFile),
    };
    match (budget.edit_lock, environment.editable_text(path)) {
        (Some(EditLock::SharedFile), _) => Err(Refusal::SharedFile),
        (Some(EditLock::OtherBranch), _) | (None, None) => Err(Refusal::ReadOnlyFile),
        (None, Some(text)) => Ok((path, text)),
    }
}
