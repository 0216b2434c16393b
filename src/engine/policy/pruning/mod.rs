//! Decides what becomes of each generated file that no decision asks for. This is the only place
//! that condemns a budget, and it does so only on evidence.

mod absence;
mod hold;

use std::collections::{BTreeMap, HashSet};

use index_vec::IndexSlice;

use super::damage::Damage;
use super::leftovers::{self, Fit};
use super::{Decision, Skip};
use crate::config::SetBy;
use crate::engine::coverage::{Coverage, PodIndex, SelectedPods};
use crate::engine::environment::{Environment, StoredBudget, StoredFile};
use crate::engine::inventory::WorkloadId;
use crate::engine::options::Options;
use crate::model::{Exemption, Limit, Record, Selector, Workload};
pub use hold::Hold;

/// The prune guard lets this many files go in any case. Deleting more than these, and more than a
/// fifth of all, looks like a mistake in the source.
const FEW_FILES: usize = 5;

type Decisions = IndexSlice<WorkloadId, [Decision]>;

/// The files, by path.
#[derive(Debug, Default)]
pub struct Pruning<'a> {
    pub held: BTreeMap<&'a str, Hold>,
    /// Those of the held files that cannot stay just as they are.
    pub amended: BTreeMap<&'a str, Amendment>,
    pub deleted: BTreeMap<&'a str, Cause>,
}

/// What changes in a budget whose workload is not there to generate it from.
#[derive(Debug, Default, PartialEq)]
pub struct Amendment {
    /// One that stops selecting a new workload's pods.
    pub selector: Option<Selector>,
    /// One that suits any size.
    pub limit: Option<Limit>,
}

/// The evidence on which a file is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// This workload has another budget that is valid, and its pods must not be under two.
    Replaced(WorkloadId),
    NamespaceGone,
    WorkloadGone,
    /// The decision for this workload is that it gets none.
    NotNeeded(WorkloadId),
    /// It would be held back, but it blocks pods that can be seen, as happens after a rename.
    /// Keeping it would do more harm than deleting it.
    Blocks,
}

impl Cause {
    fn counts_toward_guard(self) -> bool {
        !matches!(self, Self::Replaced(_) | Self::NamespaceGone)
    }
}

enum Fate {
    Hold(Hold, Amendment),
    Delete(Cause),
}

pub struct Pruner<'a, 'b> {
    pub environment: &'a Environment,
    pub options: &'b Options,
    pub index: &'b PodIndex<'a>,
    pub coverage: &'b Coverage,
    pub damage: &'b Damage,
}

impl<'a> Pruner<'a, '_> {
    /// The files that are held because their workload was not seen. The decisions depend on these,
    /// so they are needed first.
    pub fn unseen(&self) -> BTreeMap<&'a str, Hold> {
        let mut held = BTreeMap::new();
        for (path, file) in self.files() {
            for budget in &file.generated {
                if self.seen_workload(budget).is_none()
                    && let Err(hold) = self.evidence(file, budget, Default::default())
                {
                    held.insert(path, hold);
                }
            }
        }
        held
    }

    pub fn prune(&self, decisions: &Decisions) -> Pruning<'a> {
        let wanted: HashSet<&str> = decisions
            .iter()
            .filter_map(Decision::generated)
            .filter(|it| !self.damage.freezes(it.namespace()))
            .map(|generated| &*generated.path)
            .collect();

        let mut pruning = Pruning::default();
        for (path, file) in self.files().filter(|(path, _)| !wanted.contains(path)) {
            // A person may have joined several files into one. It stays if any of its budgets does.
            let fates = file
                .generated
                .iter()
                .map(|it| self.fate(file, it, decisions));
            match fates.min_by_key(|fate| matches!(fate, Fate::Delete(_))) {
                Some(Fate::Hold(hold, amendment)) => {
                    pruning.held.insert(path, hold);
                    if amendment != Amendment::default() {
                        pruning.amended.insert(path, amendment);
                    }
                }
                Some(Fate::Delete(cause)) => pruning.deleted.extend([(path, cause)]),
                None => {}
            }
        }

        self.apply_guard(&mut pruning);
        pruning
    }

    /// This source's files in the run's namespaces.
    fn files(&self) -> impl Iterator<Item = (&'a str, &'a StoredFile)> {
        let all = self.environment.own_files();
        all.filter(|(_, file)| self.options.namespaces.include_file(file))
    }

    /// A Rollout whose template is missing was not really seen: its pods' labels are not known.
    fn seen_workload(&self, budget: &StoredBudget) -> Option<WorkloadId> {
        let workloads = self.index.workloads;
        let id = workloads.find(budget.workload_key())?;
        (!matches!(workloads[id].exemption, Some(Exemption::NoTemplate(_)))).then_some(id)
    }

    fn fate(&self, file: &StoredFile, budget: &StoredBudget, decisions: &Decisions) -> Fate {
        let matches = leftovers::matches_of(self.index, budget);
        let selected = matches.iter().map(|matched| matched.workload);
        let with_own_budget: Vec<WorkloadId> = selected
            .filter(|id| self.has_another_budget(*id, decisions))
            .collect();

        let hold = match self.evidence(file, budget, decisions) {
            Ok(cause) => {
                let replaced = with_own_budget.first().copied().map(Cause::Replaced);
                return Fate::Delete(replaced.unwrap_or(cause));
            }
            Err(hold) if hold.is_firm() => return Fate::Hold(hold, Amendment::default()),
            Err(hold) => hold,
        };

        // The workload may still exist, and so the file should stay, as far as it does no harm.
        let selector = match leftovers::fit(self.index, file, budget, &with_own_budget) {
            Fit::ReplacedBy(id) => return Fate::Delete(Cause::Replaced(id)),
            Fit::Narrowed(selector) => Some(selector),
            Fit::AsItIs | Fit::Overlaps => {
                let pods = SelectedPods::new(budget.limit, &matches, self.index.workloads);
                if pods.block().is_some() {
                    return Fate::Delete(Cause::Blocks);
                }
                None
            }
        };
        let is_size_in_doubt =
            matches!(hold, Hold::NotCertain(_)) && self.seen_workload(budget).is_none();
        let limit = leftovers::limit_for_any_size(file, budget).filter(|_| is_size_in_doubt);
        Fate::Hold(hold, Amendment { selector, limit })
    }

    /// Whether a budget is generated for the workload, or someone's valid one certainly selects it.
    fn has_another_budget(&self, id: WorkloadId, decisions: &Decisions) -> bool {
        let environment = self.environment;
        matches!(
            decisions[id],
            Decision::Generate(_) | Decision::InGroup { .. }
        ) || self.coverage.budgets_on(id).any(|(it, _)| {
            let budget = &environment.inventory.budgets[it];
            !environment.owns_budget(budget)
                && self.options.replaces_generated(budget, environment.version)
        })
    }

    /// What shows that the budget is no longer needed, or else why that is not shown.
    fn evidence(
        &self,
        file: &StoredFile,
        budget: &StoredBudget,
        decisions: &Decisions,
    ) -> Result<Cause, Hold> {
        if self.damage.touches(budget.namespace.as_deref()) {
            return Err(Hold::Incomplete);
        }

        let (cause, doubt) = match self.seen_workload(budget) {
            Some(id)
                if self.has_another_budget(id, decisions)
                    && !decisions[id].skip().is_some_and(Skip::is_undecided) =>
            {
                (Cause::Replaced(id), None)
            }
            Some(id) => (
                Cause::NotNeeded(id),
                self.doubt_about_skip(file, budget, &self.index.workloads[id], &decisions[id]),
            ),
            None if absence::is_namespace_gone(self.environment, budget) => {
                (Cause::NamespaceGone, None)
            }
            None => (
                Cause::WorkloadGone,
                absence::doubt(self.environment, budget, file.record.as_ref()),
            ),
        };
        match doubt {
            Some(hold) if hold.is_firm() || !self.options.allow_prune => Err(hold),
            _ => Ok(cause),
        }
    }

    /// Why the decision that a workload gets no budget should not cost it the one that it has.
    fn doubt_about_skip(
        &self,
        file: &StoredFile,
        budget: &StoredBudget,
        workload: &Workload,
        decision: &Decision,
    ) -> Option<Hold> {
        match decision.skip()? {
            Skip::BadSettings => Some(Hold::BadSettings),
            Skip::SeenInPart(area) => Some(Hold::SeenInPart(area.clone())),
            Skip::AwaitsRetry => Some(Hold::Incomplete),
            Skip::WouldBlock(..) => Some(Hold::NoReplacement),
            // The resource that declares it may be one that the run could not list.
            Skip::Exempt(Exemption::Controlled(_))
                if !self.environment.search.unlisted_kinds.is_empty() =>
            {
                Some(Hold::NotVisible)
            }
            Skip::NameTaken { name, .. } if *name != budget.name => Some(Hold::NoReplacement),
            Skip::NameTaken { .. } | Skip::OptedOut(SetBy::Annotation) => None,
            skip => match (&file.record, workload.why_uncertain()) {
                // What the run did not read may patch the workload, or opt its Namespace in.
                (Some(Record { area, .. }), _) if !self.environment.search.covers(area) => {
                    Some(Hold::OutsideRun(area.clone()))
                }
                // To opt out is to say what is wanted, whatever is deployed.
                (_, Some(reason)) if !matches!(skip, Skip::OptedOut(_)) => {
                    Some(Hold::NotCertain(reason.to_owned()))
                }
                _ => None,
            },
        }
    }

    fn apply_guard(&self, pruning: &mut Pruning<'a>) {
        let causes = pruning.deleted.values();
        let count = causes.filter(|cause| cause.counts_toward_guard()).count();
        let Some(hold) = self.guard(count) else {
            return;
        };

        let guarded = pruning
            .deleted
            .extract_if(.., |_, cause| cause.counts_toward_guard());
        pruning
            .held
            .extend(guarded.map(|(path, _)| (path, hold.clone())));
    }

    fn guard(&self, count: usize) -> Option<Hold> {
        let of = self.files().count();
        let mut workloads = self.index.workloads.iter();
        if self.options.allow_prune {
            None
        } else if !workloads.any(|(_, workload)| workload.class.takes_budget()) {
            Some(Hold::NoWorkloads)
        } else {
            (count > FEW_FILES && count * 5 > of).then_some(Hold::TooMany { count, of })
        }
    }
}
