//! Puts a remedy into words.

use super::author;
use crate::engine::environment::Traced;
use crate::engine::inventory::BudgetId;
use crate::engine::options::{FoundWay, Means, Outcome};
use crate::engine::rules::{Fault, RuleContext, split_group};
use crate::model::{
    Action, Amount, Author, Budget, Class, EVICTION_POLICY, Edit, FixMode, Limit, Remedy, Way,
    size_field,
};

/// `all_ways` are those that the remedy had before trials narrowed them down.
pub(super) fn help(
    context: &RuleContext,
    id: BudgetId,
    remedy: &Remedy,
    all_ways: &[Way],
    outcome: Option<&Outcome>,
) -> String {
    let budget = context.budget(id);
    let Some(way) = remedy.first_way() else {
        return without_a_way(context, id);
    };
    if let Some(group) =
        split_group::that_splits(context, id).filter(|_| context.fault(id).is_some())
    {
        return format!(
            "replace the budgets of the group {} by one with `{}`; pdbops generates that if you remove them",
            group.name,
            Limit::ONE_AT_A_TIME
        );
    }

    let found = outcome.map_or(&[][..], |outcome| &outcome.found);
    let mut help = steps(budget, way, found.first());
    if budget.is_from_chart
        && !found.is_empty()
        && (way.deletes() || way.edits.len() == 1 && way.adds_replica())
    {
        help.insert_str(
            0,
            "no value of its chart was found that makes the budget allow a drain, so ",
        );
    }
    if let Some(refusal) = outcome
        .filter(|it| it.found.is_empty())
        .and_then(|it| it.refusal.as_ref())
        && budget.is_from_chart
    {
        help += &format!(", by hand: {refusal}");
    }
    let can_run = remedy.obstacle.is_none() && budget.limit_at.file().is_some();
    let again = match context.analysis.environment.traced {
        Traced::No => "",
        _ => " with the same cluster and `--trace`",
    };
    match way.needs {
        _ if !can_run || (FixMode::Safe..=context.analysis.options.fix).contains(&way.needs) => {}
        FixMode::Off => help += &format!(", or run `pdbops write`{again}"),
        FixMode::Safe => help += &format!(", or run `pdbops write --fix`{again}"),
        FixMode::All => help += &format!(", or run `pdbops write --fix=all`{again}"),
    }
    if let Some(cost) = &way.cost {
        help += &format!("; then {cost}");
        help += &alternative(context, id, way, all_ways);
    }
    for other in found.iter().skip(1) {
        help += &format!(". Or {}", steps(budget, &other.way, Some(other)));
        help.extend(other.way.cost.as_ref().map(|cost| format!("; then {cost}")));
    }
    if context.has_unready_pods(id) && context.fault(id).is_none() {
        help += &format!("; and {}", find_unready_pods(budget));
    }
    help
}

/// What the way changes, and where.
fn steps(budget: &Budget, way: &Way, found: Option<&FoundWay>) -> String {
    let operator = budget.operator.as_ref();
    if let Some(operator) = operator.filter(|it| !it.help.is_empty()) {
        return format!("in {}, {}", operator.resource, operator.help);
    }

    let field = operator.and_then(|operator| operator.field.as_ref());
    let mut clauses = Vec::new();
    for (index, edit) in way.edits.iter().enumerate() {
        clauses.push(
            match (
                found.and_then(|found| found.means.get(index)),
                &edit.action,
                field,
            ) {
                (Some(Means::Values(values)), Action::Delete, _) => {
                    format!("turn the budget off with {values}")
                }
                (Some(Means::Values(values)), ..) => format!("set {values}"),
                (Some(Means::Elsewhere(how)), ..) => format!("{} {how}", step(budget, edit)),
                (.., Some(field)) => {
                    format!(
                        "{} under `{}` in {}",
                        step(budget, edit),
                        field.parent,
                        field.resource.title()
                    )
                }
                (.., None) => step(budget, edit),
            },
        );
    }
    clauses.join(", and ")
}

fn step(budget: &Budget, edit: &Edit) -> String {
    let Edit { object, action } = edit;
    match action {
        Action::Limit(limit) if budget.written_limit().is_none() => format!("add `{limit}`"),
        Action::Limit(limit) => format!("use `{limit}`"),
        Action::Selector(_) => {
            "add `{key: job-name, operator: DoesNotExist}` to `selector.matchExpressions`"
                .to_owned()
        }
        Action::AlwaysAllow(_) => format!("add `{EVICTION_POLICY}: AlwaysAllow`"),
        Action::Replicas(count) => {
            format!(
                "set `{}: {count}` in {} {}",
                size_field(&object.kind),
                object.kind,
                object.name
            )
        }
        Action::Delete => "turn the budget off".to_owned(),
        Action::Create(..) => "add the budget".to_owned(),
    }
}

/// How not to pay the way's cost. It is empty if there is no telling.
fn alternative(context: &RuleContext, id: BudgetId, way: &Way, all_ways: &[Way]) -> String {
    let budget = context.budget(id);
    match all_ways.first() {
        _ if way.adds_replica() || way.needs == FixMode::Off => String::new(),
        // The run has tried that, and the chart has no value for it.
        Some(best) if best.adds_replica() && way.deletes() => String::new(),
        // The chart's own name for the size is known only once `--fix=all` has tried it.
        Some(best) if best.adds_replica() && budget.is_from_chart => {
            ". To keep it up, run one more pod, which `--fix=all` tries first".to_owned()
        }
        Some(best) if best.adds_replica() => {
            format!(". To keep it up, {}", steps(budget, best, None))
        }
        _ if way.needs == FixMode::All
            && let Some(block) = context.unwanted_block(id)
            && context.doubt_about(id).is_none() =>
        {
            // Two pods of a Deployment would share its volume, while a StatefulSet gives each its own.
            let can_grow = context
                .selected_pods(id)
                .each_workload()
                .all(|it| it.is_stateful);
            let grow = if can_grow {
                "run more replicas if they can share the work, or "
            } else {
                ""
            };
            format!(
                ". If that will not do, {grow}add `{}` to `pdbops.dev/ignore` and move it by hand",
                block.rule()
            )
        }
        _ => String::new(),
    }
}

/// For a budget that only a person can tell how to change.
fn without_a_way(context: &RuleContext, id: BudgetId) -> String {
    let (budget, pods) = (context.budget(id), context.selected_pods(id));
    if let Some(operator) = for_operator(budget) {
        return operator.help;
    }
    match (context.fault(id), pods.unscalable_workload(), budget.live) {
        (Some(Fault::Unscalable), Some(unscalable), _) => {
            if pods
                .each_workload()
                .any(|it| it.class.takes_budget() && it.meta.key() != unscalable.meta.key())
            {
                return format!(
                    "narrow the selector so that it leaves out {}",
                    unscalable.meta.title()
                );
            }
            if pods.run_once() {
                let count = pods.highest_size();
                return format!(
                    "to hold its pods until they end, use `minAvailable: {count}`; to let them go, remove the budget"
                );
            }
        }
        (Some(Fault::SyncFailed), ..)
            if budget.limit.is_some_and(|it| it.min_count().is_none()) =>
        {
            return "use a whole-number `minAvailable`, which needs no size from the pods' owner, or narrow the selector".to_owned();
        }
        (Some(Fault::SyncFailed), ..) => {
            let namespace = budget.meta.namespace().unwrap_or_default();
            return format!(
                "see `kubectl describe pdb -n {namespace} {}`",
                budget.meta.name
            );
        }
        (None, ..) if context.has_unready_pods(id) => return find_unready_pods(budget),
        // Their owner is of a kind whose size pdbops does not read, but the status counts them.
        (None, _, Some(status)) if status.healthy >= 2 => {
            return format!(
                "use `minAvailable: {}`, or run more pods",
                status.healthy - 1
            );
        }
        _ => {}
    }

    if pods.each_workload().any(|it| it.class == Class::BarePod) {
        "give its pods a controller, since nothing replaces one that is evicted; or remove the budget".to_owned()
    } else if let Some(workload) = pods
        .each_workload()
        .find(|it| it.sizes.lowest() >= 2 && !pods.are_whole_workloads())
    {
        format!(
            "select all the pods of {} with `{}`, or move this one by hand before each drain",
            workload.meta.title(),
            Limit::ONE_AT_A_TIME
        )
    } else {
        "run more pods, or remove the budget, since none can both protect these and allow a drain"
            .to_owned()
    }
}

pub(super) fn find_unready_pods(budget: &Budget) -> String {
    format!(
        "look for pods that are not Ready: `kubectl get pods -n {} -l '{}'`",
        budget.meta.namespace().unwrap_or_default(),
        budget.selector.clone().unwrap_or_default()
    )
}

/// The advice for a budget that blocks, if an operator writes it. It names no field that the catalogue does not.
pub fn for_operator(budget: &Budget) -> Option<Remedy> {
    let writer = operator_of(budget)?;
    let more_pods = budget
        .limit
        .and_then(fewest_that_allow_a_drain)
        .map_or(String::new(), |count| {
            format!("have it run {count} or more replicas if it can, or ")
        });
    let help = match budget.operator.as_ref().filter(|it| !it.help.is_empty()) {
        Some(operator) => format!("in {}, {}", operator.resource, operator.help),
        None => would_write_back(&writer, &more_pods),
    };
    Some(Remedy {
        obstacle: Some(format!("{writer} makes it")),
        ..Remedy::manual(help).by(author(budget))
    })
}

/// "the operator of Cluster shop/db", whether or not pdbops knows it.
fn operator_of(budget: &Budget) -> Option<String> {
    match &budget.operator {
        Some(operator) => Some(format!("the operator of {}", operator.resource)),
        None => budget.unknown_operator(),
    }
}

/// `first` is other advice that ends in "or ", or is empty.
fn would_write_back(writer: &str, first: &str) -> String {
    format!(
        "{writer} would write back any edit to the budget; {first}look in its manual for a setting of the budget"
    )
}

/// `None` if more pods would not help.
fn fewest_that_allow_a_drain(limit: Limit) -> Option<u64> {
    match limit {
        Limit::MinAvailable(Amount::Count(count)) => Some(u64::from(count) + 1),
        Limit::MinAvailable(Amount::Percent(percent @ ..100)) => {
            Some(100_u64.div_ceil(100 - u64::from(percent)))
        }
        _ => None,
    }
}

/// For a budget that lets too many pods go. `limit` is `None` if no number both protects them and allows a drain.
pub fn to_tighten(context: &RuleContext, id: BudgetId, limit: Option<Limit>) -> Remedy {
    let budget = context.budget(id);
    let author = author(budget);
    let help = match (limit, &author) {
        (_, Author::Operator(None)) => {
            would_write_back(&operator_of(budget).unwrap_or_default(), "")
        }
        (None, _) => "run more pods, or remove the budget".to_owned(),
        (Some(limit), Author::Operator(Some(field))) => {
            let place = format!("`{}` in {}", field.parent, field.resource.title());
            if field.takes_either
                || budget
                    .written_limit()
                    .is_some_and(|it| it.field() == limit.field())
            {
                format!("use `{limit}` under {place}")
            } else {
                format!("tighten the number under {place}")
            }
        }
        // A tighter limit on a shared line could block an environment that has fewer replicas.
        (Some(limit), _) if budget.may_share_line => {
            format!("use `{limit}` in a patch for this environment, since others share this line")
        }
        (Some(limit), _) => format!("use `{limit}`"),
    };
    Remedy::manual(help).by(author)
}
