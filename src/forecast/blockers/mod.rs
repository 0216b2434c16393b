//! Each node's result, with a reason and a remedy in words for all that is stuck on it.

mod budget;
mod placement;
mod provider;

use std::collections::BTreeMap;

use super::advice::Advice;
use super::choices::Choices;
use super::cluster::{BudgetId, Cluster, Origin};
use super::diagnosis::Diagnosis;
use super::result::{Blocker, NodeForecast, Wait};
use super::settings::Setting;
use super::solution::settings::most_surge;
use super::upgrade::{self, Drain, Outcome, Stuck};
use crate::model::{Budget, Remedy, Subject};
use crate::text::words;

/// With the `choices` of the run, it also tries whether one more surge node would help.
pub fn by_node(
    cluster: &Cluster,
    outcome: &Outcome,
    advice: &Advice,
    choices: Option<Choices>,
) -> Vec<NodeForecast> {
    let cured_by_surge = choices.map(|it| cured_by_surge(cluster, outcome, it));
    let explainer = Explainer {
        cluster,
        advice,
        cured_by_surge: cured_by_surge.unwrap_or_default(),
    };
    let first_forced = outcome.first_stall().next().map(|it| it.batch);

    // A surge node that is drained at the end is none of the pool's, and matters only if it stalls.
    let drains = outcome
        .drains
        .iter()
        .filter(|it| it.stalls() || cluster.nodes[it.node].origin == Origin::Read);
    let node = |drain: &Drain| {
        let waits = drain.waits.iter().map(|(id, wait)| Wait {
            workload: cluster.workloads[*id].subject.clone(),
            owner: None,
            rounds: wait.rounds.count,
            until: wait.until,
        });
        NodeForecast {
            name: cluster.node_name(drain.node).clone(),
            pool: drain.pool.index(),
            stalls: drain.stalls(),
            is_never_begun: drain.stuck.values().any(|it| it.diagnosis.prevents_start()),
            blockers: drain
                .stuck
                .iter()
                .map(|(subject, stuck)| explainer.blocker(drain, subject, stuck))
                .collect(),
            assumes_forced: first_forced.is_some_and(|batch| drain.batch > batch),
            start: drain.start,
            drained: drain.drained,
            end: drain.end,
            evictions: drain.waits.values().map(|it| it.evictions as usize).sum(),
            rounds: drain.rounds,
            waits: waits.collect(),
        }
    };
    drains.map(node).collect()
}

/// What stalls for want of a node and would not with one more surge node, each with that as its help.
fn cured_by_surge(
    cluster: &Cluster,
    outcome: &Outcome,
    choices: Choices,
) -> BTreeMap<Subject, String> {
    let lacking = Vec::from_iter(
        outcome
            .stuck()
            .filter(|(.., stuck)| stuck.diagnosis.unscheduled().is_some()),
    );
    let pool = lacking
        .iter()
        .map(|(drain, ..)| drain.pool)
        .find(|id| cluster.pools[*id].settings().surge < most_surge(&cluster.pools[*id]));
    let Some(pool) = pool else {
        return BTreeMap::new();
    };
    let settings = cluster.pools[pool].settings();
    let more = Setting::Surge(settings.surge + 1);
    let still = upgrade::simulate(&cluster.with_setting(pool, more), choices).first_nodes_stalled();
    let subjects = lacking.into_iter().map(|(_, subject, _)| subject);
    subjects
        .filter(|it| !still.contains_key(it))
        .map(|it| (it.clone(), more.help(settings)))
        .collect()
}

struct Explainer<'a> {
    cluster: &'a Cluster,
    advice: &'a Advice,
    cured_by_surge: BTreeMap<Subject, String>,
}

impl Explainer<'_> {
    fn blocker(&self, drain: &Drain, subject: &Subject, stuck: &Stuck) -> Blocker {
        let (cluster, diagnosis) = (self.cluster, &stuck.diagnosis);
        let budgets = Vec::from_iter(
            diagnosis
                .budgets()
                .iter()
                .map(|it| self.budget(*it).meta.name.clone()),
        );
        let pool = &cluster.pools[drain.pool];
        let (reason, remedy) = match diagnosis {
            Diagnosis::SeveralBudgets(all) => (
                format!(
                    "Budgets {} select the same pods, and the Eviction API refuses a pod that has more than one.",
                    words::list(&budgets)
                ),
                self.for_overlap(all),
            ),
            Diagnosis::OneBudget(budget, status, shortfall) => (
                self.reason(*budget, *status, shortfall),
                self.remedy(pool, subject, *budget, shortfall),
            ),
            Diagnosis::NowhereToGo(unscheduled) => (
                format!(
                    "{} It is moved only once there is room for it.",
                    placement::reason(cluster, unscheduled)
                ),
                Remedy::manual(self.to_place(subject, unscheduled)),
            ),
            Diagnosis::KeptByCordons(budget, nodes) => self.kept_by_cordons(pool, *budget, nodes),
            Diagnosis::ComesBack => provider::comes_back(cluster, pool, stuck),
            Diagnosis::TooSlow(slowness) => provider::too_slow(
                cluster,
                pool,
                self.advice.quorums.contains(subject),
                slowness,
            ),
            Diagnosis::NotToBeDisrupted(key) => provider::not_to_be_disrupted(pool, key),
            Diagnosis::Halted(setting) => provider::halted(pool, setting),
            Diagnosis::NotAccepted(id) => (
                format!(
                    "Budget {} has `maxUnavailable: 0`, and {} starts no upgrade while any budget has.",
                    budgets[0], pool.provider.title
                ),
                self.own_remedy(*id).cloned().unwrap_or_else(|| {
                    Remedy::manual("give it another number, or delete it for the upgrade")
                }),
            ),
        };
        Blocker {
            place: None,
            notes: Vec::new(),
            cause: diagnosis.cause(),
            owner: None,
            workload: subject.clone(),
            caused_by: diagnosis
                .culprit(cluster)
                .map(|it| cluster.workloads[it].subject.clone())
                .filter(|it| it != subject),
            pods: stuck
                .pods
                .iter()
                .map(|it| cluster.pods[*it].name.clone())
                .collect(),
            budgets,
            reason,
            remedy,
        }
    }

    fn budget(&self, id: BudgetId) -> &Budget {
        &self.cluster.budgets[id].spec
    }

    /// The one that `check` gives.
    fn own_remedy(&self, id: BudgetId) -> Option<&Remedy> {
        self.advice.remedies.get(&(&self.budget(id).meta).into())
    }

    fn for_overlap(&self, budgets: &[BudgetId]) -> Remedy {
        let mut subjects = budgets
            .iter()
            .map(|id| Subject::from(&self.budget(*id).meta));
        let own = subjects.find_map(|it| self.advice.overlaps.get(&it));
        own.cloned()
            .unwrap_or_else(|| Remedy::manual("keep one of them, or narrow their selectors"))
    }
}
