//! In-place edits of hand-written budgets: those that are managed, and with `--fix` those that block.

use std::collections::BTreeMap;

use super::change::Change;
use super::describe;
use crate::analysis::Analysis;
use crate::coverage::{Member, Share};
use crate::model::{Baseline, Budget, Limit, Origin};
use crate::policy::strategy;
use crate::rules::Scene;
use crate::yaml::edit::replace_entry;

#[derive(Default)]
pub struct Edits {
    pub changes: Vec<Change>,
    /// The new limit of each edited budget, by its position in the inventory.
    pub limits: BTreeMap<usize, Limit>,
    /// The budgets that could not be edited, and why.
    pub refusals: Vec<String>,
}

/// The workload whose size a hand-written budget can follow, and the limit that it should have.
pub fn wanted(analysis: &Analysis, members: &[Member]) -> Result<(usize, Limit), &'static str> {
    let [Member { workload: index, share: Share::All }] = members else {
        return Err("it does not select exactly one whole workload");
    };
    let workload = &analysis.inventory().workloads[*index];
    match &analysis.settings[*index] {
        _ if !workload.class.takes_budget() => Err("it selects no workload that has a size"),
        _ if matches!(workload.baseline, Baseline::Lost(_)) => Err("its workload's lasting size cannot be read"),
        Some(settings) => Ok((*index, strategy::remedy(workload, settings))),
        None => Err("its workload's settings have an error"),
    }
}

pub fn plan(now: &Scene) -> Edits {
    let analysis = now.analysis;
    let mut edits = Edits::default();
    // For each file, its text so far and the reasons for it.
    let mut files: BTreeMap<&str, (String, Vec<String>)> = BTreeMap::new();
    let mut order: Vec<_> = now.budgets().filter(|&(index, budget)| is_due(now, index, budget)).collect();
    // From the end of each file, so that one edit does not move the next.
    order.sort_by_key(|(_, budget)| std::cmp::Reverse((budget.limit_at.line, budget.limit_at.column)));
    for (index, budget) in order {
        let mut attempt = || {
            let (workload, limit) = wanted(analysis, &now.coverage.members[index])?;
            let old = budget
                .limit
                .filter(|_| budget.defect.is_none())
                .ok_or("it does not have exactly one valid `minAvailable` or `maxUnavailable`")?;
            if old != limit {
                let (path, original) = text_of(analysis, budget)?;
                let text = files.get(path).map_or(original, |(text, _)| text);
                let at = (budget.limit_at.line, budget.limit_at.column);
                let edited = replace_entry(text, at, limit.field(), &limit.amount().to_json())?;
                let (text, why) = files.entry(path).or_default();
                *text = edited;
                why.insert(
                    0,
                    format!(
                        "{}: {}, for {}",
                        budget.meta,
                        describe::step(old, limit),
                        analysis.inventory().workloads[workload].replicas()
                    ),
                );
                edits.limits.insert(index, limit);
            }
            Ok::<(), &str>(())
        };
        if let Err(reason) = attempt() {
            edits.refusals.push(format!("budget {} ({}) was not edited: {reason}", budget.meta, budget.limit_at));
        }
    }
    for (path, (text, why)) in files {
        edits
            .changes
            .extend(Change::to(path, analysis.environment.text_of(path), text).map(|change| Change { why, ..change }));
    }
    edits
}

fn is_due(now: &Scene, index: usize, budget: &Budget) -> bool {
    let options = now.analysis.options;
    let blocks = || now.block(index).is_some_and(|block| !now.is_silenced(index, block.rule()));
    budget.writer.is_none()
        && options.covers(budget.meta.namespace())
        && (budget.is_managed() || (options.fix && blocks()))
}

fn text_of<'a>(analysis: &'a Analysis, budget: &'a Budget) -> Result<(&'a str, &'a str), &'static str> {
    match &*budget.limit_at.origin {
        Origin::File(path) => Ok((path, analysis.environment.text_of(path).ok_or("this run cannot change its file")?)),
        Origin::Rendered(_) => Err("it comes from a template or a patch, or its file serves other environments too"),
        Origin::Stdin | Origin::Cluster => Err("it is not in a file"),
    }
}
