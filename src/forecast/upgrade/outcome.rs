//! What happened in one run of the upgrade.

use std::collections::BTreeMap;

use crate::forecast::cluster::{BudgetId, NodeId, PodId, PoolId, WorkloadId};
use crate::forecast::diagnosis::Diagnosis;
use crate::forecast::result::Cause;
use crate::forecast::state::State;
use crate::model::Subject;
use crate::model::live::Seconds;

pub struct Outcome<'a> {
    /// In the order in which they began.
    pub drains: Vec<Drain>,
    /// Until the provider was done with the last node.
    pub seconds: Seconds,
    pub log: Log,
    /// Once the last pods have started.
    pub end: State<'a>,
}

/// An `Option<NodeId>` in here is the node whose drain did it; `None` if none had begun.
#[derive(Default)]
pub struct Log {
    /// Each time that a pod was taken off its node.
    pub moved: Vec<(PodId, Option<NodeId>)>,
    pub outages: Vec<Outage>,
    /// Each workload that was preempted, with the first pod that did it.
    pub preempted: BTreeMap<WorkloadId, (Option<NodeId>, PodId)>,
    /// Each workload with a pod that came back to a node during its drain, and was left there.
    pub came_back: BTreeMap<WorkloadId, NodeId>,
    /// The budgets whose operator had to move a pod.
    pub operated: BTreeMap<BudgetId, NodeId>,
    /// How many nodes the autoscalers added.
    pub added_nodes: u32,
}

/// A time in which a workload had no Ready pod.
pub struct Outage {
    pub workload: WorkloadId,
    pub node: Option<NodeId>,
    pub from: Seconds,
    /// `None` if it never ends.
    pub until: Option<Seconds>,
}

pub struct Drain {
    pub node: NodeId,
    pub pool: PoolId,
    /// The drains of one batch have the same number. Without batches, each has its own.
    pub batch: usize,
    pub start: Seconds,
    /// When the node was empty.
    pub drained: Seconds,
    /// When it had been replaced or restarted.
    pub end: Seconds,
    pub rounds: u32,
    pub waits: BTreeMap<WorkloadId, Wait>,
    /// By the workload, or by the node or the pool if it is that which stalls.
    pub stuck: BTreeMap<Subject, Stuck>,
}

/// How a drain waited for one workload's pods.
#[derive(Default)]
pub struct Wait {
    pub evictions: u32,
    pub rounds: Rounds,
    /// When the last of them was gone.
    pub until: Seconds,
    /// Those that were still there when the drain's time was up.
    pub late: Vec<PodId>,
}

/// At how many moments pods were evicted.
#[derive(Clone, Copy, Default)]
pub struct Rounds {
    pub count: u32,
    pub last: Option<Seconds>,
}

pub struct Stuck {
    pub pods: Vec<PodId>,
    /// For the first of them.
    pub diagnosis: Diagnosis,
}

impl Rounds {
    /// Returns the count with this eviction.
    pub fn add(&mut self, now: Seconds) -> u32 {
        self.count += u32::from(self.last.replace(now) != Some(now));
        self.count
    }
}

impl Drain {
    pub fn stalls(&self) -> bool {
        !self.stuck.is_empty()
    }
}

impl Outcome<'_> {
    pub fn stalls(&self) -> bool {
        self.drains.iter().any(Drain::stalls)
    }

    /// The drains of the first batch that stalls. Which of them keeps a pod is a race.
    pub fn first_stall(&self) -> impl Iterator<Item = &Drain> {
        let batch = self.drains.iter().find(|it| it.stalls()).map(|it| it.batch);
        self.drains.iter().filter(move |it| Some(it.batch) == batch)
    }

    /// For all that is stuck, the first node that it stalls.
    pub fn first_nodes_stalled(&self) -> BTreeMap<Subject, NodeId> {
        self.first_nodes_stalled_by(|_| true)
    }

    pub fn first_nodes_stalled_by(
        &self,
        counts: impl Fn(Cause) -> bool,
    ) -> BTreeMap<Subject, NodeId> {
        let mut nodes = BTreeMap::new();
        for (drain, subject, _) in self.stuck().filter(|(.., it)| counts(it.diagnosis.cause())) {
            nodes.entry(subject.clone()).or_insert(drain.node);
        }
        nodes
    }

    pub fn stuck(&self) -> impl Iterator<Item = (&Drain, &Subject, &Stuck)> {
        let drains = self.drains.iter();
        drains.flat_map(|drain| {
            drain
                .stuck
                .iter()
                .map(move |(subject, stuck)| (drain, subject, stuck))
        })
    }
}
