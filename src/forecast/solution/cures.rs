//! What could end one stall, from the cheapest to the costliest.

use std::cell::OnceCell;

use super::settings;
use crate::engine::rules::remedy;
use crate::forecast::advice::Advice;
use crate::forecast::cluster::{BudgetId, Cluster, PodId, PoolId, Size, WorkloadId};
use crate::forecast::diagnosis::{Diagnosis, Shortfall};
use crate::forecast::eviction::BudgetStatus;
use crate::forecast::pod_edit::{self, PodEdit};
use crate::forecast::settings::Setting;
use crate::forecast::state::State;
use crate::model::{Action, Amount, Author, Budget, Edit, FixMode, Limit, Subject, Way, edited_in};
use crate::text::words;

#[derive(Clone, PartialEq)]
pub struct Cure {
    pub rank: Rank,
    pub change: Change,
}

#[derive(Clone, PartialEq)]
pub enum Change {
    Setting(PoolId, Setting),
    /// The budget, and a remedy for it.
    Budget(Subject, Way),
    Pods(WorkloadId, PodEdit),
    /// Of a pod that is not Ready, and whose replacement would be.
    Deletion(PodId),
}

/// What a cure gives up, from nothing to a workload's uptime.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Free,
    /// Time, or nodes for as long as the upgrade takes.
    Passing,
    /// More nodes or pods, for good.
    Capacity,
    /// A workload's room or its placement.
    Placement,
    /// Another way to upgrade, or a much larger pool.
    Method,
    Protection,
    Uptime,
}

impl Cure {
    /// The number that it gives a budget.
    pub fn limit(&self) -> Option<Limit> {
        let Change::Budget(_, way) = &self.change else {
            return None;
        };
        way.edits.iter().find_map(|edit| match edit.action {
            Action::Limit(limit) => Some(limit),
            _ => None,
        })
    }

    pub fn loosened_budget(&self) -> Option<&Subject> {
        match &self.change {
            Change::Budget(budget, _) => self.limit().map(|_| budget),
            _ => None,
        }
    }

    /// The budget for which it adds a replica.
    pub fn grown_budget(&self) -> Option<&Subject> {
        match &self.change {
            Change::Budget(budget, way) if way.adds_replica() => Some(budget),
            _ => None,
        }
    }
}

pub struct Cures<'a> {
    /// With the cures that are being tried.
    pub(super) cluster: &'a Cluster,
    /// That one before its upgrade, which few stalls need.
    today: OnceCell<State<'a>>,
    /// Without any cure.
    original: &'a Cluster,
    pub(super) advice: &'a Advice,
}

impl<'a> Cures<'a> {
    pub fn new(cluster: &'a Cluster, original: &'a Cluster, advice: &'a Advice) -> Self {
        Self {
            cluster,
            today: OnceCell::new(),
            original,
            advice,
        }
    }

    pub fn of(&self, diagnosis: &Diagnosis, pool: PoolId) -> Vec<Cure> {
        let edits = pod_edit::for_diagnosis(self.cluster, diagnosis).into_iter();
        let editable =
            edits.filter(|(workload, _)| self.cluster.workloads[*workload].written.is_some());
        let mut cures = Vec::from_iter(editable.filter_map(|(workload, edit)| {
            Some(Cure {
                rank: rank_of(&edit),
                change: Change::Pods(workload, edit.applied_to(self.original, workload)?),
            })
        }));

        if diagnosis.unscheduled().is_some() || matches!(diagnosis, Diagnosis::ComesBack) {
            cures.splice(..0, settings::for_room(pool, &self.original.pools[pool]));
        }
        match diagnosis {
            Diagnosis::KeptByCordons(..) => {
                let fewer = settings::fewer_cordons(&self.cluster.pools[pool]);
                cures.extend(fewer.map(|it| settings::cure(Rank::Passing, pool, it)));
            }
            Diagnosis::SeveralBudgets(all) => cures.extend(self.for_overlap(all)),
            Diagnosis::OneBudget(budget, status, shortfall) => {
                cures.extend(self.for_budget(*budget, *status, shortfall))
            }
            Diagnosis::NotAccepted(budget) => {
                cures.extend(self.remedies(*budget));
                // `check` has none for one that selects no pod.
                if cures.is_empty()
                    && self.is_editable(*budget)
                    && self.cluster.budgets[*budget].groups.is_empty()
                {
                    cures.push(self.edit(
                        *budget,
                        Action::Limit(Limit::ONE_AT_A_TIME),
                        Rank::Free,
                        None,
                    ));
                }
            }
            Diagnosis::TooSlow(slowness) => {
                cures.extend(
                    settings::longer_timeout(&self.original.pools[pool], slowness.needs)
                        .map(|it| settings::cure(Rank::Passing, pool, it)),
                );
                if let Some(budget) = slowness.budget.filter(|_| slowness.rounds > 1) {
                    let today = BudgetStatus::of(self.today(), budget);
                    let may_go = today.allowed + today.allowed.div_ceil(2).max(1);
                    cures.extend(self.looser(budget, today, today.healthy.saturating_sub(may_go)));
                }
            }
            _ => {}
        }
        cures.sort_by_key(|cure| cure.rank);
        cures
    }

    pub(super) fn today(&self) -> &State<'a> {
        self.today.get_or_init(|| State::new(self.cluster))
    }

    pub(super) fn spec(&self, id: BudgetId) -> &Budget {
        &self.cluster.budgets[id].spec
    }

    /// A controller's hold, or a budget whose finding its owner ignores.
    fn blocks_on_purpose(&self, id: BudgetId) -> bool {
        let budget = self.spec(id);
        budget.hold.is_some()
            || budget.moves_pods()
            || budget.is_from_eviction_autoscaler()
            || self.advice.meant.contains(&(&budget.meta).into())
    }

    /// Whether an edit to the budget itself would last.
    pub(super) fn is_editable(&self, id: BudgetId) -> bool {
        !self.blocks_on_purpose(id)
            && matches!(
                remedy::author(self.spec(id)),
                Author::Person | Author::Chart
            )
    }

    pub(super) fn edit(
        &self,
        id: BudgetId,
        action: Action,
        rank: Rank,
        cost: Option<String>,
    ) -> Cure {
        let object = Subject::from(&self.spec(id).meta);
        let way = Way {
            edits: vec![Edit {
                object: object.clone(),
                action,
            }],
            needs: FixMode::All,
            cost,
        };
        Cure {
            rank,
            change: Change::Budget(object, way),
        }
    }

    /// The ways that `check` advises and `--fix` takes.
    fn remedies(&self, id: BudgetId) -> Vec<Cure> {
        let subject = Subject::from(&self.spec(id).meta);
        let Some(remedy) = self
            .advice
            .remedies
            .get(&subject)
            .filter(|_| !self.blocks_on_purpose(id))
        else {
            return Vec::new();
        };
        // A merge patch cannot name an item of a list.
        let (_, parent) = edited_in(&subject, Some(remedy));
        if parent.split('.').any(|step| step.parse::<usize>().is_ok()) {
            return Vec::new();
        }
        remedy
            .ways
            .iter()
            .map(|way| of_way(&subject, way))
            .collect()
    }

    fn for_budget(&self, id: BudgetId, status: BudgetStatus, shortfall: &Shortfall) -> Vec<Cure> {
        let mended = self
            .cluster
            .pods_under(id)
            .filter(|it| self.cluster.is_mended_by_deletion(*it));
        let mut cures = Vec::from_iter(mended.map(|pod| Cure {
            rank: Rank::Free,
            change: Change::Deletion(pod),
        }));
        cures.extend(self.remedies(id));
        if matches!(shortfall, Shortfall::Unready { .. })
            && !self.spec(id).always_allow
            && self.is_editable(id)
        {
            cures.push(self.edit(id, Action::AlwaysAllow(true), Rank::Free, None));
        }
        if status.failure.is_none() && status.healthy > 0 {
            cures.extend(self.looser(id, status, status.healthy - 1));
        }
        cures
    }

    /// The budget in the form that it has today, but keeping only so many pods.
    ///
    /// The engine has numbers only for a budget that blocks with all its pods Ready. This is for one that is
    /// sound, and yet stalls this upgrade.
    fn looser(&self, id: BudgetId, status: BudgetStatus, kept: u64) -> Option<Cure> {
        let today = self.original.budget(&(&self.spec(id).meta).into())?;
        let limit = match self.original.budgets[today]
            .spec
            .limit
            .and_then(Limit::min_count)
        {
            Some(_) => Limit::MinAvailable(Amount::Count(kept.try_into().ok()?)),
            None => Limit::MaxUnavailable(Amount::Count(
                status.expected.checked_sub(kept)?.try_into().ok()?,
            )),
        };
        let (rank, cost) = self.cost_of_keeping(kept, self.cluster.pods_under(id))?;
        (kept < status.desired && self.is_editable(id))
            .then(|| self.edit(id, Action::Limit(limit), rank, Some(cost)))
    }

    /// What it costs if a drain may leave only so many of these pods. `None` if a quorum would lose its majority.
    pub(super) fn cost_of_keeping(
        &self,
        kept: u64,
        pods: impl Iterator<Item = PodId> + Clone,
    ) -> Option<(Rank, String)> {
        let workloads = pods.map(|pod| self.cluster.workload(pod));
        let mut outvoted = workloads
            .filter(|it| matches!(it.size, Size::Replicas(count) if 2 * kept <= count.into()));
        if outvoted
            .clone()
            .any(|it| self.advice.quorums.contains(&it.subject))
        {
            return None;
        }
        let left = format!(
            "a drain may leave only {} Ready",
            words::count(kept as usize, "pod")
        );
        Some(match kept {
            0 => (
                Rank::Uptime,
                "a drain may take all of its pods at once".to_owned(),
            ),
            _ if outvoted.any(|it| it.reuses_names) => (
                Rank::Uptime,
                format!("{left}, which is no majority if they need a quorum"),
            ),
            _ => (Rank::Protection, left),
        })
    }
}

pub(super) fn of_way(budget: &Subject, way: &Way) -> Cure {
    let rank = match &way.cost {
        None => Rank::Free,
        Some(_) if way.adds_replica() => Rank::Capacity,
        Some(_) => Rank::Protection,
    };
    Cure {
        rank,
        change: Change::Budget(budget.clone(), way.clone()),
    }
}

fn rank_of(edit: &PodEdit) -> Rank {
    if edit.cost().is_some() {
        Rank::Placement
    } else {
        Rank::Free
    }
}
