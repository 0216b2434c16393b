//! What the rules about blocking share: finding the limits that block, and the words to explain them.

use super::{Fault, Findings, RuleContext, Violation};
use crate::engine::coverage::{Block, SelectedPods};
use crate::engine::inventory::WorkloadId;
use crate::engine::policy::{Certain, Skip, strategy};
use crate::model::{Amount, Budget, Limit, LiveStatus, Place, Remedy};
use crate::text::words;

/// A limit that blocks. It is in a budget, or in a workload's settings.
pub struct BlockingLimit<'a> {
    pub pods: SelectedPods<'a>,
    pub block: &'a Block,
    /// The start of a sentence: "budget shop/api".
    subject: String,
    place: &'a Place,
    remedy: Remedy,
    /// That of a budget in a cluster.
    pub status: Option<LiveStatus>,
}

impl BlockingLimit<'_> {
    /// `predicate` ends the sentence: "allows no eviction".
    pub fn violation(&self, predicate: &str) -> Violation {
        let message = format!("{} {predicate}", self.subject);
        Violation::with_remedy(message, self.place, self.remedy.clone())
    }
}

/// Reports every limit whose kind of block belongs to the rule being checked.
pub fn report(
    context: &RuleContext,
    findings: &mut Findings,
    describe: fn(&BlockingLimit) -> Violation,
) {
    for (id, budget) in context.budgets() {
        if let Some(Fault::Blocks(block)) = context.fault(id)
            && block.rule() == findings.rule()
        {
            let limit = BlockingLimit {
                pods: context.selected_pods(id),
                block,
                subject: subject(budget),
                place: &budget.limit_at,
                remedy: context.remedy(id).cloned().unwrap_or_default(),
                status: budget.live,
            };
            findings.on_budget(id, describe(&limit));
        }
    }

    for (id, _) in context.workloads() {
        if let Some(limit) = blocking_setting(context, id)
            && limit.block.rule() == findings.rule()
        {
            findings.on_workload(id, describe(&limit));
        }
    }
}

/// The workload's `minAvailable` or `maxUnavailable` setting, if it would block.
fn blocking_setting<'a>(context: &RuleContext<'a>, id: WorkloadId) -> Option<BlockingLimit<'a>> {
    let Skip::WouldBlock(limit, block) = context.decision(id).skip()? else {
        return None;
    };
    let (workload, settings) = (context.workload(id), context.settings(id)?);
    let mut annotations = workload.meta.annotations.iter();
    let annotation = annotations.find(|annotation| annotation.key.ends_with("available"));

    Some(BlockingLimit {
        pods: SelectedPods::of_workload(*limit, workload),
        block,
        subject: format!("the `{limit}` set for {}", workload.meta.title()),
        place: annotation.map_or(&workload.meta.place, |annotation| &annotation.place),
        status: None,
        remedy: Remedy::manual(format!(
            "no budget is written; in {}, use `{}`, or add `{}` to `pdbops.dev/ignore`",
            settings.limit.by,
            strategy::recommended_limit(Certain::of(workload)?, settings),
            block.rule()
        )),
    })
}

/// "budget shop/db-primary, which is made from Cluster shop/db,".
fn subject(budget: &Budget) -> String {
    match &budget.operator {
        Some(operator) => format!(
            "budget {}, which an operator makes from {},",
            budget.meta, operator.resource
        ),
        None => format!("budget {}", budget.meta),
    }
}

/// The arithmetic that leaves no eviction at this size: "80% of 3 replicas rounds up to 3".
pub fn why_blocked(selected: &SelectedPods, size: u64) -> String {
    let pods = selected.pods_at(size);
    let are_replicas = selected
        .only_workload()
        .is_some_and(|it| it.class.takes_budget());
    let noun = if are_replicas { "replica" } else { "pod" };
    let healthy = words::count(pods.healthy as usize, noun);
    let expected = words::count(pods.expected as usize, noun);

    match selected.limit {
        None => "it has neither `minAvailable` nor `maxUnavailable`".to_owned(),
        Some(Limit::MinAvailable(_)) if !selected.are_countable() => {
            "every pod must stay".to_owned()
        }
        Some(Limit::MinAvailable(Amount::Count(count))) => {
            format!("{count} must stay, out of {healthy}")
        }
        Some(_) if pods.healthy < pods.expected => {
            format!(
                "it selects {} of {expected}, and the rest count as unavailable",
                pods.healthy
            )
        }
        Some(Limit::MinAvailable(percent)) => {
            format!(
                "{percent} of {expected} rounds up to {}",
                percent.of(pods.expected)
            )
        }
        Some(_) if selected.unscalable_workload().is_some() => {
            "its pods' owner has no scale subresource".to_owned()
        }
        Some(Limit::MaxUnavailable(_)) => "no pod may be unavailable".to_owned(),
    }
}
