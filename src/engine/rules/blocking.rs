//! What the rules about blocking share: finding the limits that block, and the words to explain them.

use super::{Fault, Findings, RuleContext, Violation};
use crate::engine::coverage::{Block, SelectedPods};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::engine::policy::{Certain, Skip, strategy};
use crate::model::{Amount, Budget, Fix, Limit, Place, Role};
use crate::text::words;

/// A limit that blocks. It is in a budget, or in a workload's settings.
pub struct BlockingLimit<'a> {
    pub pods: SelectedPods<'a>,
    pub block: &'a Block,
    /// The start of a sentence: "budget shop/api".
    subject: String,
    place: &'a Place,
    help: String,
}

impl BlockingLimit<'_> {
    /// `predicate` ends the sentence: "allows no eviction".
    pub fn violation(&self, predicate: &str) -> Violation {
        Violation::new(
            format!("{} {predicate}", self.subject),
            self.place,
            &self.help,
        )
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
                help: help(context, id),
            };
            // An operator may have no setting for the number, and its help then says what to do.
            let has_number = budget.operator.as_ref().is_none_or(|it| it.help.is_empty());
            let fix = safe_limit(context, id)
                .filter(|_| has_number)
                .map(Fix::Limit);
            findings.on_budget(id, describe(&limit).fix(fix));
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
        help: format!(
            "no budget is written; in {}, use `{}`, or add `{}` to `pdbops.dev/ignore`",
            settings.limit.by,
            strategy::recommended_limit(Certain::of(workload)?, settings),
            block.rule()
        ),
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

fn help(context: &RuleContext, id: BudgetId) -> String {
    let (analysis, budget) = (context.analysis, context.budget(id));
    if let Some(help) = context.help_for_generated(budget) {
        return help;
    }

    if let Some(operator) = budget.operator.as_ref().filter(|it| !it.help.is_empty()) {
        return format!("in {}, {}", operator.resource, operator.help);
    }
    let Some(limit) = safe_limit(context, id) else {
        return remedy(context, id);
    };
    let fix_would_work = budget.limit_at.file().is_some()
        && !budget.is_on_other_branch
        && analysis.environment.role != Role::Preview
        && context.opt_out_of_edits(id).is_none()
        && context.doubt_about(id).is_none()
        && analysis
            .recommend(&context.matches_of_budget(id).certain)
            .is_ok();

    if budget.limit.is_none() && budget.operator.is_none() {
        format!("add `{limit}`")
    } else if fix_would_work && !analysis.options.fix {
        format!("{}, or run `pdbops write --fix`", remedy(context, id))
    } else {
        remedy(context, id)
    }
}

/// "use `maxUnavailable: 1`", and where, if that is not in the budget itself.
pub fn remedy(context: &RuleContext, id: BudgetId) -> String {
    match safe_limit(context, id) {
        Some(limit) => use_limit(context, id, limit),
        None => {
            "remove the budget, since none can both protect these pods and allow a drain".to_owned()
        }
    }
}

pub fn use_limit(context: &RuleContext, id: BudgetId, limit: Limit) -> String {
    let budget = context.budget(id);
    let owner = budget
        .meta
        .controller
        .as_ref()
        .map(|it| format!("{} {}", it.kind, it.name));
    match budget
        .operator
        .as_ref()
        .map(|it| it.resource.clone())
        .or(owner)
        .filter(|_| !budget.is_generated())
    {
        Some(resource) => format!("use `{limit}` in {resource}, which the budget is made from"),
        // A tighter limit on a shared line could block an environment that has fewer replicas.
        None if budget.may_share_line && context.fault(id).is_none() => {
            format!("use `{limit}` in a patch for this environment, since others share this line")
        }
        None => format!("use `{limit}`"),
    }
}

/// A limit for the budget that allows an eviction at every size; `None` if only one that protects
/// nothing would.
pub fn safe_limit(context: &RuleContext, id: BudgetId) -> Option<Limit> {
    // Nothing keeps the number in a custom resource right, so it must not depend on the size.
    if context.budget(id).operator.is_none()
        && let Ok(recommended) = context
            .analysis
            .recommend(&context.matches_of_budget(id).certain)
    {
        return Some(recommended.limit);
    }

    let pods = SelectedPods {
        limit: Some(Limit::ONE_AT_A_TIME),
        ..context.selected_pods(id)
    };
    if pods.are_whole_workloads() && pods.unscalable_workload().is_none() {
        return Some(Limit::ONE_AT_A_TIME);
    }

    // Only a whole-number `minAvailable` works over any set of pods.
    let fewest = if pods.are_countable() {
        pods.pods_at(*pods.sizes().start()).healthy
    } else {
        2
    };
    (fewest >= 2).then(|| Limit::MinAvailable(Amount::Count(fewest as u32 - 1)))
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
