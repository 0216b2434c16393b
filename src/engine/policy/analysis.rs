//! Runs the policy's steps over one environment, and holds their results for the later stages.

use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::damage::Damage;
use super::decide::Policy;
use super::leftovers::Leftovers;
use super::pruning::{Hold, Pruner, Pruning};
use super::settings::AllSettings;
use super::{Certain, Decision, Generated, strategy};
use crate::config::{Config, EnvironmentConfig, Settings};
use crate::engine::coverage::{Coverage, Match, PodIndex};
use crate::engine::environment::Environment;
use crate::engine::inventory::{Inventory, WorkloadId};
use crate::engine::options::Options;
use crate::model::{Budget, Gap, Limit, Meta, Scale, Workload};

pub struct Analysis<'a> {
    pub environment: &'a Environment,
    pub config: EnvironmentConfig<'a>,
    pub options: &'a Options,
    pub index: PodIndex<'a>,
    /// What the budgets that exist now select.
    pub coverage: Coverage,
    pub decisions: IndexVec<WorkloadId, Decision>,
    /// What becomes of the generated files that no decision asks for.
    pub pruning: Pruning<'a>,
    pub damage: Damage,
    /// The source's gaps and the mistakes in settings, as far as they touch this run's namespaces.
    pub gaps: Vec<Gap>,
    settings: AllSettings<'a>,
}

/// The limit that a hand-written budget should have, and the workload that it follows from.
pub struct Recommendation<'a> {
    pub workload: &'a Workload,
    pub limit: Limit,
}

/// Why pdbops cannot say which limit a hand-written budget should have.
#[derive(Debug, thiserror::Error)]
pub enum NoRecommendation {
    #[error("it does not select exactly one whole workload")]
    NotOneWorkload,
    #[error("it selects no workload that has a size")]
    NoSize,
    #[error("only a whole-number `minAvailable` works over its pods, and there may be just one")]
    NoWholeNumber,
    #[error("its workload's size is unknown")]
    UnknownSize,
    #[error("its workload is not certain, since {0}")]
    NotCertain(String),
    #[error("its workload's settings have an error")]
    BadSettings,
}

impl<'a> Analysis<'a> {
    pub fn new(environment: &'a Environment, config: &'a Config, options: &'a Options) -> Self {
        let (inventory, config) = (
            &environment.inventory,
            config.for_environment(&environment.name),
        );
        let index = PodIndex::new(&inventory.workloads);
        let coverage = Coverage::new(&index, &inventory.budgets);

        let mut gaps = inventory.gaps.clone();
        let settings = AllSettings::resolve(config, inventory, &mut gaps);
        gaps.retain(|gap| options.namespaces.include_gap(gap));

        let damage = Damage::of(&gaps, environment);

        let pruner = Pruner {
            environment,
            options,
            index: &index,
            coverage: &coverage,
            damage: &damage,
        };
        let Round {
            decisions,
            pruning,
            mistakes,
        } = Round::settled(&pruner, &settings);
        gaps.extend(
            mistakes
                .into_iter()
                .filter(|gap| options.namespaces.include_gap(gap)),
        );

        gaps.extend(
            inventory.gaps_of_unknown_kinds(|meta| options.namespaces.include(meta.namespace())),
        );

        Self {
            environment,
            config,
            options,
            index,
            coverage,
            decisions,
            pruning,
            damage,
            gaps,
            settings,
        }
    }

    pub fn inventory(&self) -> &'a Inventory {
        &self.environment.inventory
    }

    /// Whether the run may change the object's budget, or the object itself if it is one.
    pub fn may_change(&self, meta: &Meta) -> bool {
        self.is_in_scope(meta) && !self.damage.freezes(meta.namespace())
    }

    pub fn has_bad_settings(&self, meta: &Meta) -> bool {
        self.settings.are_bad_for(meta)
    }

    /// Whether the object is in this run's namespaces.
    pub fn is_in_scope(&self, meta: &Meta) -> bool {
        self.options.namespaces.include(meta.namespace())
    }

    pub fn workload(&self, id: WorkloadId) -> &'a Workload {
        &self.inventory().workloads[id]
    }

    /// The workloads in this run's namespaces that are of a kind that gets a budget.
    pub fn workloads(&self) -> impl Iterator<Item = (WorkloadId, &'a Workload)> {
        let all = self.inventory().workloads.iter();
        all.filter(|(_, workload)| {
            workload.class.takes_budget() && self.is_in_scope(&workload.meta)
        })
    }

    /// The budgets to write.
    pub fn generated(&self) -> impl Iterator<Item = (WorkloadId, &Generated)> {
        self.workloads()
            .filter(|(_, workload)| self.may_change(&workload.meta))
            .filter_map(|(id, _)| Some((id, self.decisions[id].generated()?)))
    }

    /// The budget that is generated for the workload, or for its group.
    pub fn budget_for(&self, id: WorkloadId) -> Option<&Generated> {
        match self.decisions[id] {
            Decision::InGroup { first, .. } => self.decisions[first].generated(),
            _ => self.decisions[id].generated(),
        }
    }

    /// What a generated budget becomes on its way to the cluster, if it changes.
    pub fn as_deployed(&self, budget: &Budget) -> Option<&'a Budget> {
        let altered = &self.options.altered;
        altered
            .get(budget.meta.place.source())
            .filter(|_| budget.is_generated())
    }

    /// The same for a budget that is yet to be written.
    pub fn as_it_would_be_deployed(&self, generated: &Generated) -> Option<&'a Budget> {
        self.options.altered.get(&*generated.path)
    }

    /// The reason for the workload's decision, as part of a sentence.
    pub fn reason(&self, id: WorkloadId) -> String {
        self.decisions[id].reason(self.workload(id))
    }

    /// `None` if the workload's annotations have a mistake.
    pub fn settings(&self, id: WorkloadId) -> Option<&Settings> {
        self.settings.of_workload(id)
    }

    /// The settings of an object that is not a workload. Only `ignore` matters among them.
    pub fn settings_of_object(&self, meta: &Meta) -> Settings {
        self.settings.of_object(meta)
    }

    /// What a hand-written budget with these matches should say.
    pub fn recommend(&self, matches: &[Match]) -> Result<Recommendation<'a>, NoRecommendation> {
        let id = match matches {
            [only] if only.share.is_whole() => only.workload,
            _ => return Err(NoRecommendation::NotOneWorkload),
        };
        let workload = self.workload(id);
        if !workload.class.takes_budget() {
            return Err(NoRecommendation::NoSize);
        }
        if workload.size_source.is_unknown() {
            return Err(NoRecommendation::UnknownSize);
        }
        let certain = Certain::of(workload).ok_or_else(|| {
            NoRecommendation::NotCertain(workload.why_uncertain().unwrap_or_default().to_owned())
        })?;

        let settings = self.settings(id).ok_or(NoRecommendation::BadSettings)?;
        let limit = strategy::recommended_limit(certain, settings);
        if workload.scale != Scale::Yes && limit.min_count().is_none() {
            return Err(NoRecommendation::NoWholeNumber);
        }
        Ok(Recommendation { workload, limit })
    }
}

/// The decisions, and what they mean for the stored files.
struct Round<'a> {
    decisions: IndexVec<WorkloadId, Decision>,
    pruning: Pruning<'a>,
    /// The mistakes in settings that show only while deciding.
    mistakes: Vec<Gap>,
}

impl<'a> Round<'a> {
    /// New budgets must keep clear of the files that are held back, and which files those are
    /// depends in turn on the new budgets. So the two are worked out until they agree. That takes
    /// one round, or two if the prune guard steps in.
    fn settled(pruner: &Pruner<'a, '_>, settings: &AllSettings) -> Self {
        const MOST_ROUNDS: usize = 4;

        let mut held = pruner.unseen();
        let mut round = Self::given(&held, pruner, settings);
        for _ in 1..MOST_ROUNDS {
            if round.pruning.held == held {
                break;
            }
            held = round.pruning.held;
            round = Self::given(&held, pruner, settings);
        }
        round
    }

    fn given(held: &BTreeMap<&str, Hold>, pruner: &Pruner<'a, '_>, settings: &AllSettings) -> Self {
        let Pruner {
            environment,
            options,
            index,
            coverage,
            ..
        } = *pruner;
        let leftovers = Leftovers::of(environment, index, held);
        let mut mistakes = Vec::new();
        let decisions = Policy::new(environment, options, index, coverage, &leftovers)
            .decide_all(settings, &mut mistakes);
        Self {
            pruning: pruner.prune(&decisions),
            decisions,
            mistakes,
        }
    }
}
