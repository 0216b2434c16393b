//! The remedy for a generated budget, which is nearly always to run pdbops again.

use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::engine::policy::{Generated, Hold};
use crate::engine::rules::RuleContext;
use crate::model::{Author, Budget, Edit, FixMode, Remedy, TraceState, Way};
use crate::text::paths;

/// `None` if the workload gets no generated budget.
pub fn for_missing_budget(context: &RuleContext, id: WorkloadId) -> Option<Remedy> {
    let analysis = context.analysis;
    let generated = analysis.budget_for(id)?;
    Some(if analysis.as_it_would_be_deployed(generated).is_some() {
        context.remedy_for_altered()
    } else if analysis.environment.is_others {
        let out = &analysis.environment.out;
        Remedy::manual(format!(
            "add one with `{}`, or have the run that writes {out} do so",
            generated.limit
        ))
    } else if analysis.environment.is_only_checked {
        Remedy::manual(format!("add one with `{}`", generated.limit))
    } else {
        let help = format!(
            "`pdbops write` or `push` adds one with `{}`",
            generated.limit
        );
        by_a_run(help, Edit::between(None, Some(&generated.to_budget())))
    })
}

fn by_a_run(help: String, edits: Vec<Edit>) -> Remedy {
    let way = Way {
        edits,
        needs: FixMode::Off,
        cost: None,
    };
    Remedy {
        ways: vec![way],
        ..Remedy::manual(help).by(Author::Pdbops)
    }
}

impl<'a> RuleContext<'a> {
    /// Why the budget's file stays although no decision asks for it, if it does.
    pub fn hold_on(&self, budget: &Budget) -> Option<&'a Hold> {
        self.analysis.pruning.held.get(budget.meta.place.file()?)
    }

    /// Whether this source generated the budget, but its file is outside the output directory,
    /// where pdbops never deletes anything.
    pub fn is_misplaced(&self, budget: &Budget) -> bool {
        let environment = self.analysis.environment;
        let file = budget.meta.place.literal_file();
        environment.owns_budget(budget)
            && file.is_some_and(|path| !paths::contains(&environment.out, path))
    }

    fn remedy_for_altered(&self) -> Remedy {
        let out = &self.analysis.environment.out;
        let help = format!(
            "what deploys {out} changes the generated budget; deploy that directory as it is, with no labels, namespace or patches"
        );
        Remedy::manual(help).by(Author::Pdbops)
    }

    /// What to do about a fault of a generated budget; `None` for a hand-written one.
    pub fn remedy_for_generated(&self, id: BudgetId) -> Option<Remedy> {
        match self.analysis.as_deployed(self.budget(id)) {
            Some(_) => Some(self.remedy_for_altered()),
            None => self.remedy_to_update(self.budget(id)),
        }
    }

    /// How to get a generated budget brought up to date or removed.
    pub fn remedy_to_update(&self, budget: &Budget) -> Option<Remedy> {
        let writer = budget.writer.as_ref()?;
        let environment = self.analysis.environment;
        let help = match self.hold_on(budget) {
            _ if budget
                .workload()
                .is_some_and(|workload| self.is_unapplied(workload)) =>
            {
                format!(
                    "git is ahead of the cluster; check that Flux or Argo CD syncs {}, with pruning",
                    environment.out
                )
            }
            Some(hold @ (Hold::Incomplete | Hold::BadSettings)) => {
                format!("it is left alone, because {hold}; fix that first")
            }
            Some(hold) => format!("it is kept, because {hold}; to delete it, pass `--allow-prune`"),
            None if self.is_misplaced(budget) => format!(
                "it is outside {}, so pdbops leaves it; delete it, or pass the `--out` that it was written with",
                environment.out
            ),
            None if environment.owns_budget(budget) => {
                let workload = budget
                    .workload()
                    .and_then(|key| environment.inventory.workloads.find(key));
                let wanted = workload.and_then(|id| self.decision(id).generated());
                let help = "run `pdbops write` or `push`, and sync the result with pruning";
                let edits = Edit::between(Some(budget), wanted.map(Generated::to_budget).as_ref());
                return Some(by_a_run(help.to_owned(), edits));
            }
            None if environment
                .traced
                .of(&budget.meta)
                .is_some_and(|trace| trace.state == TraceState::InSync) =>
            {
                format!(
                    "the run that writes {} goes by git, so add to git what only the cluster has, or take that out of the cluster",
                    environment.out
                )
            }
            None => format!(
                "pdbops generated it from source `{writer}`; run that again, and sync the result with pruning"
            ),
        };
        Some(Remedy::manual(help).by(Author::Pdbops))
    }
}
