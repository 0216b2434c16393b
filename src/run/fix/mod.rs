//! Finds the edits that the engine left open, by trying what the source proposes for each budget.
//!
//! Budgets are taken one by one, each on top of the edits that have been proved so far.

mod trial;

use std::collections::BTreeMap;

use anyhow::Result;

use super::load::{Loaded, SourceFiles};
use super::project::Project;
use super::prove;
use crate::engine::change::Change;
use crate::engine::plan::OpenEdit;
use crate::engine::{Fixes, Outcome, Plan};
use crate::model::{Amount, Budget, Limit, Subject};
use crate::source::repo::fix::Proposal;
use crate::system::progress;
use trial::{Trials, Verdict};

/// Each trial reads the repo again, though it renders only what the edit changes.
const MOST_TRIALS_FOR_A_BUDGET: usize = 16;
const MOST_TRIALS: usize = 500;

/// An open edit, with the name of its environment.
type Due<'a> = (&'a str, &'a OpenEdit);

pub fn find(project: &Project, loaded: &[Loaded], plans: &[Plan]) -> Result<Fixes> {
    let editable = plans
        .iter()
        .zip(loaded)
        .filter(|(plan, it)| it.source_files == SourceFiles::Editable && !plan.is_halted);
    let due: Vec<Due> = editable
        .flat_map(|(plan, _)| plan.open_edits.iter().map(|it| (plan.name.as_str(), it)))
        .collect();
    let explained: Vec<(&str, &Budget)> =
        plans.iter().flat_map(rendered_budgets_explained).collect();
    if (due.is_empty() && explained.is_empty()) || !project.request.source.is_paths() {
        return Ok(Fixes::default());
    }

    let request = prove::request_for_everything(project);
    let literal: Vec<&Change> = plans
        .iter()
        .flat_map(|it| &it.changes)
        .filter(|it| it.is_edit)
        .collect();
    let mut search = Search {
        trials: Trials::new(project, &request, &literal, &due)?,
        count: 0,
        fixes: Fixes::default(),
        files: BTreeMap::new(),
    };
    // Once an overlay has a number of its own, the one that it builds on may be free to change.
    let mut left = due.clone();
    loop {
        for (number, &(environment, open)) in left.iter().enumerate() {
            if !search.is_fixed(environment, open) {
                search.fix(
                    environment,
                    open,
                    &format!("{} of {}", number + 1, left.len()),
                )?;
            }
        }
        let count = left.len();
        left.retain(|(environment, open)| !search.is_fixed(environment, open));
        if left.len() == count {
            break;
        }
    }
    for (environment, budget) in explained {
        search.locate(environment, budget)?;
    }
    Ok(search.into_fixes(project, &literal))
}

fn rendered_budgets_explained(plan: &Plan) -> impl Iterator<Item = (&str, &Budget)> {
    let budgets = plan
        .explanations
        .iter()
        .flat_map(|it| &it.budgets)
        .map(|it| &it.budget);
    budgets
        .filter(|it| !it.is_generated() && it.limit_at.literal_file().is_none())
        .map(|it| (plan.name.as_str(), it))
}

struct Search<'a> {
    trials: Trials<'a>,
    count: usize,
    fixes: Fixes,
    files: BTreeMap<String, FixedFile>,
}

struct FixedFile {
    /// The first that it was edited for.
    environment: String,
    text: String,
    reasons: Vec<String>,
}

impl Search<'_> {
    fn is_fixed(&self, environment: &str, open: &OpenEdit) -> bool {
        let outcome = self.fixes.outcome(environment, &open.budget.meta);
        outcome.is_some_and(|it| matches!(it.result, Some(Ok(_))))
    }

    /// `position` says how far the run has got.
    fn fix(&mut self, environment: &str, open: &OpenEdit, position: &str) -> Result<()> {
        let meta = &open.budget.meta;
        let mut outcome = Outcome::default();
        if self.count >= MOST_TRIALS {
            outcome.result = Some(Err(format!(
                "this run has made its {MOST_TRIALS} trials; run it again"
            )));
            self.record(environment, meta.into(), outcome);
            return Ok(());
        }

        let proposals = self
            .trials
            .proposals(environment, &open.budget, &open.limits);
        let mut refusal = None;
        for (index, proposal) in proposals
            .each
            .iter()
            .enumerate()
            .take(MOST_TRIALS_FOR_A_BUDGET)
        {
            let _step = progress::step(format!(
                "fixing budget {meta} ({position}): trying an edit of {}",
                proposal.path
            ));
            self.count += 1;
            match self.trials.prove(environment, open, proposal)? {
                Verdict::NoEffect => continue,
                Verdict::Refused(reason) => refusal = refusal.or(Some(reason)),
                Verdict::Proved(changed) => {
                    let mut later = proposals.each[index..]
                        .iter()
                        .filter_map(|it| it.changes.clone());
                    let overridden = outcome
                        .set_at
                        .or_else(|| later.next())
                        .filter(|_| proposal.changes.is_none());
                    let how = overridden.map_or(proposal.how.clone(), |it| {
                        format!(
                            "{}, which overrides {}:{}",
                            proposal.how,
                            it.source(),
                            it.line
                        )
                    });
                    self.keep(environment, proposal, &how, changed);
                    return Ok(());
                }
            }
            outcome.set_at = outcome.set_at.or(proposal.changes.clone());
        }

        let reason = match (refusal, &outcome.set_at) {
            (Some(reason), Some(at)) => Some(format!(
                "its number comes from `{}` at {at}, and {reason}",
                at.excerpt
            )),
            (reason, _) => reason.or(proposals.obstacle),
        };
        outcome.result = reason.map(Err);
        self.record(environment, meta.into(), outcome);
        Ok(())
    }

    fn keep(
        &mut self,
        environment: &str,
        proposal: &Proposal,
        how: &str,
        changed: Vec<(Due, Limit)>,
    ) {
        let file = self
            .files
            .entry(proposal.path.clone())
            .or_insert_with(|| FixedFile {
                environment: environment.to_owned(),
                text: String::new(),
                reasons: Vec::new(),
            });
        file.text.clone_from(&proposal.text);
        for ((name, open), limit) in changed {
            let mut reason = format!("{}, {how}", open.reason(limit));
            if name != file.environment {
                reason += &format!(" (environment {name})");
            }
            if let Some(advice) = open
                .budget
                .operator
                .as_ref()
                .and_then(|it| it.after_edit.as_ref())
            {
                reason += &format!("; {advice}");
            }
            file.reasons.push(reason);
            let outcome = Outcome {
                result: Some(Ok(limit)),
                set_at: None,
            };
            self.fixes
                .outcomes
                .insert((name.to_owned(), (&open.budget.meta).into()), outcome);
        }
    }

    /// Finds the value that sets a budget's number, as the first whose change moves it.
    fn locate(&mut self, environment: &str, budget: &Budget) -> Result<()> {
        let Some(limit) = budget.limit else {
            return Ok(());
        };
        let proposals = self
            .trials
            .proposals(environment, budget, &[neighbour_of(limit)])
            .each;
        for proposal in proposals
            .iter()
            .filter(|it| it.changes.is_some())
            .take(MOST_TRIALS_FOR_A_BUDGET)
        {
            if self.trials.moves(environment, budget, proposal)? {
                self.record(
                    environment,
                    (&budget.meta).into(),
                    Outcome {
                        result: None,
                        set_at: proposal.changes.clone(),
                    },
                );
                break;
            }
        }
        Ok(())
    }

    fn record(&mut self, environment: &str, budget: Subject, outcome: Outcome) {
        self.fixes
            .outcomes
            .insert((environment.to_owned(), budget), outcome);
    }

    fn into_fixes(mut self, project: &Project, literal: &[&Change]) -> Fixes {
        for (path, file) in self.files {
            let earlier = literal
                .iter()
                .filter(|it| it.path == path)
                .flat_map(|it| it.reasons.clone());
            let reasons = earlier.chain(file.reasons).collect();
            let change = Change::to(&path, project.tree.editable(&path).as_deref(), file.text);
            self.fixes.files.extend(change.map(|it| {
                (
                    file.environment,
                    Change {
                        reasons,
                        is_edit: true,
                        ..it
                    },
                )
            }));
        }
        self.fixes
    }
}

/// Another limit of the same form.
fn neighbour_of(limit: Limit) -> Limit {
    let other = match limit.amount() {
        Amount::Count(count) => Amount::Count(if count > 1 { count - 1 } else { count + 1 }),
        Amount::Percent(percent) => Amount::Percent(if percent > 1 {
            percent - 1
        } else {
            percent + 1
        }),
    };
    match limit {
        Limit::MinAvailable(_) => Limit::MinAvailable(other),
        Limit::MaxUnavailable(_) => Limit::MaxUnavailable(other),
    }
}
