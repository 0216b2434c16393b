//! The cures for pods that are under several budgets.

use super::cures::{Cure, Cures, Rank, of_way};
use crate::forecast::cluster::BudgetId;
use crate::forecast::eviction::BudgetStatus;
use crate::model::{Action, Subject};

impl Cures<'_> {
    /// A wide budget leaves out the pods of a narrow one, or one whose pods all have another is deleted.
    pub(super) fn for_overlap(&self, all: &[BudgetId]) -> Vec<Cure> {
        let mut cures = Vec::new();
        for &id in all.iter().rev() {
            let subject = Subject::from(&self.spec(id).meta);
            let ways = self
                .advice
                .overlaps
                .get(&subject)
                .into_iter()
                .flat_map(|it| &it.ways);
            cures.extend(ways.map(|way| of_way(&subject, way)));

            let others = all.iter().filter(|it| **it != id && self.is_editable(id));
            cures.extend(others.filter_map(|other| self.hand_over(id, *other)));
        }
        cures
    }

    /// Leaves the pods that both select to the other budget. If that one is looser, it costs what loosening does.
    fn hand_over(&self, id: BudgetId, other: BudgetId) -> Option<Cure> {
        let [own, others] = [id, other].map(|it| &self.cluster.budgets[it].groups);
        let shared = Vec::from_iter(own.iter().copied().filter(|it| others.contains(it)));
        let guards = format!("only budget {} guards its pods", self.spec(other).meta.name);
        let (action, rank, cost) = if shared.len() == own.len() {
            (Action::Delete, Rank::Placement, Some(guards))
        } else {
            (self.narrowed(id, other)?, Rank::Free, None)
        };

        let today = self.today();
        let [before, after] = [id, other].map(|it| BudgetStatus::of(today, it).allowed);
        let pods = Vec::from_iter(today.pods_in(&shared).filter(|it| today.is_healthy(*it)));
        let kept = (pods.len() as u64).saturating_sub(after);
        // A budget that blocks is worth no more than one that lets one pod go.
        if after <= before || (after == 1 && kept > 0) {
            return Some(self.edit(id, action, rank, cost));
        }
        let (rank, loss) = self.cost_of_keeping(kept, pods.into_iter())?;
        let cost = cost.map(|it| it + ", and ").unwrap_or_default() + &loss;
        Some(self.edit(id, action, rank, Some(cost)))
    }

    fn narrowed(&self, id: BudgetId, other: BudgetId) -> Option<Action> {
        let (own, others) = (
            &self.cluster.budgets[id].groups,
            &self.cluster.budgets[other].groups,
        );
        let mut requirements = self.spec(other).selector.as_ref()?.requirements().iter();
        let telling = requirements.find(|requirement| {
            own.iter().all(|group| {
                let labels = &self.cluster.groups[*group].template.labels;
                requirement.matches(labels.get(&requirement.key)) == others.contains(group)
            })
        })?;
        let mut selector = self.spec(id).selector.clone()?;
        selector.add(telling.negated());
        Some(Action::Selector(selector))
    }
}
