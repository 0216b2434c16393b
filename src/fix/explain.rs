//! What `explain` learns by experiment: the value that sets a budget's number, and a chart's own switch.

use super::due::{Planned, Site};
use super::propose::{self, Aim, Wanted};
use super::search::{MOST_TRIALS_FOR_AN_EDIT, Search};
use crate::engine::plan::explanation::Explanation;
use crate::model::{Action, Amount, Budget, Edit, Limit};
use crate::source::repo::graph::Root;

impl Search<'_> {
    /// Finds the value that sets a budget's number, as the first whose change moves it.
    pub fn locate(&mut self, planned: Planned, site: Site, budget: &Budget) {
        let Some(limit) = budget.written_limit() else {
            return;
        };
        let edit = &Edit {
            object: (&budget.meta).into(),
            action: Action::Limit(neighbour_of(limit)),
        };
        let proposals = self
            .proposals(
                site,
                Aim {
                    edit,
                    budget,
                    size: None,
                },
                Wanted::All,
            )
            .each
            .into_iter();
        let mut changing = proposals
            .filter(|proposal| proposal.changes.is_some())
            .take(MOST_TRIALS_FOR_AN_EDIT);
        if let Some(found) =
            changing.find(|proposal| self.prover.moves(site, &edit.object, proposal))
        {
            self.results.outcome(planned, &budget.meta).set_at = found.changes;
        }
    }

    /// For a workload that only a generated budget would cover.
    pub fn find_switch(&mut self, planned: Planned, explanation: &Explanation) {
        let workload = &explanation.workload;
        let Some(deployed) = planned.deployed else {
            return;
        };
        if !explanation
            .budgets
            .iter()
            .all(|it| it.budget.is_generated())
        {
            return;
        }

        let nodes = deployed
            .group()
            .nodes
            .iter()
            .map(|node| deployed.all.graph.node(*node));
        let mut own = nodes.filter(|node| {
            node.lineage.as_ref().map(|it| &it.root)
                == workload.meta.lineage.as_ref().map(|it| &it.root)
        });
        let switch = self
            .prover
            .comparing(&self.prover.views[0], &self.prover.tree, |repos| {
                own.find_map(|node| match node.root()? {
                    Root::Release(release) => {
                        propose::switch_that_adds_budget(repos, release, workload)
                    }
                    _ => None,
                })
            });
        self.results.outcome(planned, &workload.meta).switch = switch;
    }
}

/// Another limit of the same form.
fn neighbour_of(limit: Limit) -> Limit {
    let beside = |number: u32| if number > 1 { number - 1 } else { number + 1 };
    let other = match limit.amount() {
        Amount::Count(count) => Amount::Count(beside(count)),
        Amount::Percent(percent) => Amount::Percent(beside(percent)),
    };
    match limit {
        Limit::MinAvailable(_) => Limit::MinAvailable(other),
        Limit::MaxUnavailable(_) => Limit::MaxUnavailable(other),
    }
}
