//! Compares the generated budgets on a branch with those in the cluster.

use std::collections::HashMap;

use crate::model::{Budget, Key, Object};

#[derive(Debug)]
pub struct Unapplied {
    pub committed: Budget,
    pub live: Option<Budget>,
}

impl Unapplied {
    /// Those of `committed` that the cluster lacks, or has in another version.
    pub fn find(committed: impl Iterator<Item = Budget>, cluster: &[Object]) -> Vec<Self> {
        let live = || {
            cluster
                .iter()
                .filter_map(Object::budget)
                .filter(|it| it.operator.is_none())
        };
        let by_name: HashMap<Key, &Budget> = live().map(|it| (it.meta.key(), it)).collect();
        // A sync may add a prefix to the names.
        let by_workload: HashMap<_, &Budget> = live()
            .filter_map(|it| Some(((it.writer.clone(), it.workload()?), it)))
            .collect();

        let mut all = Vec::new();
        for committed in committed {
            let renamed = || by_workload.get(&(committed.writer.clone(), committed.workload()?));
            let live = by_name.get(&committed.meta.key()).or_else(renamed);
            if !live.is_some_and(|it| it.same_spec(&committed)) {
                let live = live.map(|it| Budget::clone(it));
                all.push(Self { committed, live });
            }
        }
        all
    }

    /// Given the budget in an earlier commit, whether it was just as unapplied then.
    pub fn is_unapplied_in(&self, earlier: &[Object]) -> bool {
        let mut versions = earlier.iter().filter_map(Object::budget);
        let version = versions.find(|it| it.meta.name == self.committed.meta.name);
        version.is_some_and(|version| !self.live.as_ref().is_some_and(|it| it.same_spec(version)))
    }
}
