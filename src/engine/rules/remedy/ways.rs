//! The ways to make a budget allow a drain, in the order in which they are preferred.

use super::costs::{self, Cost};
use super::obstacles::Obstacle;
use super::{Problem, limits};
use crate::config::Strategy;
use crate::engine::coverage::{SelectedPods, Share};
use crate::engine::inventory::BudgetId;
use crate::engine::rules::{RuleContext, unhealthy_pods_block};
use crate::model::{
    Action, Class, Edit, FixMode, JOB_NAME, Operator, Requirement, Selector, SizeSource, Subject,
    Way, Workload, size_field,
};

pub(super) fn for_problem(context: &RuleContext, id: BudgetId, problem: Problem) -> Vec<Way> {
    let planner = Planner {
        context,
        id,
        doubt: costs::of_doubt(context, id),
    };
    let mut ways = match problem {
        Problem::Spec(_) => planner.for_spec(),
        Problem::BlockedNow | Problem::CouldBlock => vec![costs::way(Vec::new(), &planner.doubt)],
    };

    let blocks_unready_pods =
        context.keeps_unready_pods(id) && unhealthy_pods_block::applies(context, id);
    if blocks_unready_pods || unhealthy_pods_block::is_demanded(context, id) {
        for way in ways.iter_mut().filter(|way| !way.deletes()) {
            way.edits.push(planner.edit(Action::AlwaysAllow(true)));
        }
    }
    ways.retain(|way| !way.edits.is_empty());
    ways
}

/// `None` if the budget has the number that a generated one would have.
pub(super) fn for_managed(context: &RuleContext, id: BudgetId) -> Result<Option<Way>, Obstacle> {
    let budget = context.budget(id);
    if let Some(doubt) = context.doubt_about(id) {
        return Err(Obstacle::NotCertain(doubt.reason.clone()));
    }
    let limit = context
        .analysis
        .recommend(&context.matches_of_budget(id).certain)?
        .limit;
    let blocks = context.unwanted_block(id).is_some();
    // It may be meant for an autoscaler that is out of sight, and a count would then weaken it.
    let would_weaken = limit.min_count().is_some()
        && budget.limit.is_none_or(|old| old.min_count().is_none())
        && limits::may_have_unseen_autoscaler(context, id);
    if budget.limit == Some(limit) || (would_weaken && !blocks) {
        return Ok(None);
    }

    let edit = Edit {
        object: (&budget.meta).into(),
        action: Action::Limit(limit),
    };
    let costs = costs::of_an_eviction(context, id);
    Ok(Some(Way {
        needs: FixMode::Off,
        ..costs::way(vec![edit], costs.iter().filter(|_| blocks))
    }))
}

struct Planner<'c> {
    context: &'c RuleContext<'c>,
    id: BudgetId,
    doubt: Option<Cost>,
}

impl Planner<'_> {
    /// Those that keep the service up come first, and turning the budget off comes last.
    fn for_spec(&self) -> Vec<Way> {
        let pods = self.context.selected_pods(self.id);
        let eviction = costs::of_an_eviction(self.context, self.id);

        let mut loosened = self.with_other_numbers(&[], &pods, &eviction);
        if let Some((selector, rest)) = self.without_jobs(&pods) {
            let narrowed = [self.edit(Action::Selector(selector))];
            if rest.allow_a_drain() {
                loosened.insert(0, costs::way(narrowed.to_vec(), &self.doubt));
            } else {
                // While a Job runs, its pod would count in place of one that serves.
                loosened.splice(..0, self.with_other_numbers(&narrowed, &rest, &eviction));
            }
        }

        let grown = self.with_another_replica(&pods, !eviction.is_empty());
        let mut ways = if eviction.is_empty() {
            [loosened, grown]
        } else {
            [grown, loosened]
        }
        .concat();
        ways.extend(self.turned_off(&pods, &eviction));
        ways
    }

    fn edit(&self, action: Action) -> Edit {
        let object = (&self.context.budget(self.id).meta).into();
        Edit { object, action }
    }

    /// One way for each number that would do, once the `first` edits have left it these pods.
    fn with_other_numbers(
        &self,
        first: &[Edit],
        pods: &SelectedPods,
        eviction: &[Cost],
    ) -> Vec<Way> {
        let limits = limits::that_allow_a_drain(self.context, self.id, pods).into_iter();
        limits
            .map(|limit| {
                let edits = [first, &[self.edit(Action::Limit(limit))]].concat();
                let looser = costs::of_loosening(self.context, self.id, pods, limit);
                costs::way(edits, eviction.iter().chain(&looser).chain(&self.doubt))
            })
            .collect()
    }

    /// The selector that leaves out the pods of Jobs, and the pods that remain, if there are both kinds.
    fn without_jobs<'p>(&self, pods: &SelectedPods<'p>) -> Option<(Selector, SelectedPods<'p>)> {
        let budget = self.context.budget(self.id);
        let mut rest = pods.clone();
        rest.workloads
            .retain(|(it, _)| it.class != Class::Job { labelled: true });
        let keeps_the_rest = rest
            .each_workload()
            .all(|it| it.labels.get(JOB_NAME).is_none());
        let is_mixed = (1..pods.workloads.len()).contains(&rest.workloads.len());

        let mut selector = budget.selector.clone()?;
        selector.add(Requirement::new(JOB_NAME, Operator::DoesNotExist));
        (is_mixed && keeps_the_rest && budget.operator.is_none()).then_some((selector, rest))
    }

    /// With `may_change_number`, the budget gets another number too if the replica alone would not do.
    fn with_another_replica(&self, pods: &SelectedPods, may_change_number: bool) -> Vec<Way> {
        let Some((workload, object)) = pods
            .only_workload()
            .and_then(|it| Some((it, self.to_grow(it)?)))
        else {
            return Vec::new();
        };
        let count = workload.sizes.min + 1;
        let grown = Workload {
            sizes: workload.sizes.with_min(count),
            ..workload.clone()
        };
        let pods = SelectedPods {
            limit: pods.limit,
            workloads: vec![(&grown, &Share::All)],
        };

        let cost = Cost {
            needs: FixMode::All,
            clause: format!(
                "{} runs one more pod, which needs room",
                costs::short_title(workload)
            ),
        };
        let replica = Edit {
            object,
            action: Action::Replicas(count),
        };
        if pods.allow_a_drain() {
            return vec![costs::way(vec![replica], [&cost])];
        }
        let limits = limits::that_allow_a_drain(self.context, self.id, &pods).into_iter();
        limits
            .filter(|_| may_change_number)
            .map(|limit| {
                let edits = vec![self.edit(Action::Limit(limit)), replica.clone()];
                let looser = costs::of_loosening(self.context, self.id, &pods, limit);
                costs::way(edits, [&cost].into_iter().chain(&looser))
            })
            .collect()
    }

    /// The object that sets the workload's size, if it is safe to give it one more pod.
    ///
    /// A rolling update that may surge runs an extra pod already, so its owner has shown that one does no
    /// harm. `Recreate` and `maxSurge: 0` are how people say that a pod must run alone.
    fn to_grow(&self, workload: &Workload) -> Option<Subject> {
        let (context, budget) = (self.context, self.context.budget(self.id));
        let settings = context.settings(context.workloads_under(self.id).next()?)?;
        let may_grow = workload.can_surge
            && !workload.holds_data()
            && !workload.is_tied_to_node
            && settings.strategy.value != Strategy::Quorum
            // At 0 it is meant to have no pod while it is idle.
            && workload.sizes.min > 0
            && workload.size_source == SizeSource::Declared
            && !workload.drifts
            && self.doubt.is_none()
            && budget.operator.is_none()
            && workload.made_from.is_none()
            && workload.meta.controller.is_none();

        match &workload.scaled_by {
            _ if !may_grow => None,
            None => Some((&workload.meta).into()),
            Some(scaled_by) => {
                let is_known = size_field(&scaled_by.autoscaler.kind) != "replicas";
                (is_known && !workload.sizes.is_fixed()).then(|| scaled_by.autoscaler.clone())
            }
        }
    }

    /// A chart's user cannot edit its template, but it often has a value that leaves the budget out.
    fn turned_off(&self, pods: &SelectedPods, eviction: &[Cost]) -> Option<Way> {
        let budget = self.context.budget(self.id);
        if !budget.is_from_chart || budget.operator.is_some() {
            return None;
        }
        let unprotected = (pods.highest_size() > 1 || eviction.is_empty()).then(|| Cost {
            needs: FixMode::All,
            clause:
                "a drain may take all of its pods at once, unless a generated budget is deployed"
                    .to_owned(),
        });
        let costs = eviction.iter().chain(&unprotected).chain(&self.doubt);
        Some(Way {
            needs: FixMode::All,
            ..costs::way(vec![self.edit(Action::Delete)], costs)
        })
    }
}
