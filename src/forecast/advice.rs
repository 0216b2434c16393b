//! What the engine says of the cluster's budgets, so that a forecast advises what `check` does, and takes as
//! made what `--fix` would make.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::config::Config;
use crate::engine::rules::OVERLAPPING_BUDGETS;
use crate::engine::{self, Environment, Goal, Plan};
use crate::model::{Budget, DrainHold, FixMode, Remedy, Subject, Way};

pub struct Advice {
    /// By budget.
    pub remedies: HashMap<Subject, Remedy>,
    /// By the budget that is to blame for an overlap.
    pub overlaps: HashMap<Subject, Remedy>,
    /// By budget.
    pub owners: HashMap<Subject, Arc<str>>,
    /// The budgets that their owners have said are meant to block.
    pub meant: HashSet<Subject>,
    /// The workloads that need a majority of their pods.
    pub quorums: HashSet<Subject>,
    pub holds: Vec<(Subject, DrainHold)>,
}

impl Advice {
    /// With a mode, it first makes the remedies of that mode in `environment`. It then gives those too, with
    /// the changes to generated budgets that follow.
    pub fn after(
        mode: Option<FixMode>,
        environment: &mut Environment,
        config: &Config,
    ) -> (Self, Option<Vec<Way>>) {
        let options = engine::Options {
            goal: Goal::Advise,
            ..engine::Options::default()
        };
        let mut plan = engine::plan(environment, config, &options);
        let Some(mode) = mode else {
            return (Self::of(plan), None);
        };

        let best = plan.remedies.iter().filter_map(|it| {
            it.ways_in(mode)
                .next()
                .or(it.remedy.first_way().filter(|_| it.remedy.awaits_sync))
        });
        let mut made = Vec::from_iter(best.cloned());
        if !made.is_empty() {
            environment
                .inventory
                .apply(made.iter().flat_map(|way| &way.edits));
            plan = engine::plan(environment, config, &options);
        }
        made.extend(plan.generated_edits.drain(..).map(|edits| Way {
            edits,
            needs: FixMode::Off,
            cost: None,
        }));
        (Self::of(plan), Some(made))
    }

    fn of(plan: Plan) -> Self {
        let overlaps = plan
            .findings
            .into_iter()
            .filter(|it| it.rule == OVERLAPPING_BUDGETS);
        let meant = plan.remedies.iter().filter(|it| it.is_meant);
        let meant = meant.map(|it| (&it.budget.meta).into()).collect();
        let owners = plan.budgets.into_iter().filter_map(|it| {
            let budget = Subject::new(Budget::KIND, it.namespace.as_deref(), &it.name);
            Some((budget, it.owner?))
        });
        let owners = owners.collect();
        let remedies = plan.remedies.into_iter();
        Self {
            owners,
            meant,
            remedies: remedies
                .map(|it| ((&it.budget.meta).into(), it.remedy))
                .collect(),
            overlaps: overlaps
                .filter_map(|it| Some((it.object?, it.remedy)))
                .collect(),
            quorums: plan.quorums.into_iter().collect(),
            holds: plan.holds,
        }
    }
}
