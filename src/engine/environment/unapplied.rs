//! The generated budgets that a cluster does not have as git does.

use std::collections::{HashMap, HashSet};

use crate::model::{Budget, Key, Object, Place, Subject};

/// At least one of its two budgets is set.
#[derive(Debug)]
pub struct Unapplied {
    /// `None` if it was deleted.
    pub committed: Option<Budget>,
    pub live: Option<Budget>,
    pub evidence: Evidence,
}

/// How a run knows that the cluster does not follow.
#[derive(Debug)]
pub enum Evidence {
    /// The cluster differs at this moment. A sync may be on its way.
    DiffersNow,
    /// It has differed for longer than a sync may take.
    Overdue,
    /// This Application, which is declared at this place, does not read the budget's directory.
    UnreadBy(Subject, Place),
}

impl Unapplied {
    /// Those of `committed` that the cluster lacks or has in another version, and those of this `writer` that only the
    /// cluster has.
    pub fn find(
        committed: impl Iterator<Item = Budget>,
        cluster: &[&Budget],
        writer: &str,
    ) -> Vec<Self> {
        let live = || cluster.iter().copied().filter(|it| it.operator.is_none());
        let by_name: HashMap<Key, &Budget> = live().map(|it| (it.meta.key(), it)).collect();
        // A sync may add a prefix to the names.
        let own = || live().filter(|it| it.is_generated_by(writer));
        let by_workload: HashMap<Key, &Budget> =
            own().filter_map(|it| Some((it.workload()?, it))).collect();

        let (mut all, mut accounted) = (Vec::new(), HashSet::new());
        for committed in committed {
            let renamed = || by_workload.get(&committed.workload()?);
            let live = by_name.get(&committed.meta.key()).or_else(renamed).copied();
            accounted.extend(live.map(|it| it.meta.key()));
            if !live.is_some_and(|it| it.same_spec(&committed)) {
                all.push(Self {
                    live: live.cloned(),
                    committed: Some(committed),
                    evidence: Evidence::DiffersNow,
                });
            }
        }
        let deleted = own().filter(|it| !accounted.contains(&it.meta.key()));
        all.extend(deleted.map(|live| Self {
            committed: None,
            live: Some(live.clone()),
            evidence: Evidence::DiffersNow,
        }));
        all
    }

    /// The committed one, or else the live one.
    pub fn budget(&self) -> Option<&Budget> {
        self.committed.as_ref().or(self.live.as_ref())
    }

    /// Given its file in an earlier commit, whether it was just as unapplied then.
    pub fn is_unapplied_in(&self, earlier: &[Object]) -> bool {
        let mut versions = earlier.iter().filter_map(Object::budget);
        match &self.committed {
            None => versions.next().is_none(),
            Some(committed) => versions
                .find(|it| it.meta.name == committed.meta.name)
                .is_some_and(|version| !self.live.as_ref().is_some_and(|it| it.same_spec(version))),
        }
    }
}
