//! The [`Forecast`]: all that the simulation concludes. Reports only read it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::Options;
use super::providers::{AfterTimeout, Provider};
use super::settings::{Basis, Setting, Settings};
use super::times::Estimate;
use crate::model::live::Seconds;
use crate::model::{Gap, Place, Remedy, Str, Subject, Way};
use crate::text::words;

/// A forecast from part of a cluster would be a guess, so there is either one or the reasons for none.
pub type Answer = Result<Forecast, Incomplete>;

#[derive(Debug)]
pub struct Incomplete {
    /// The environment's name.
    pub name: String,
    pub gaps: Vec<Gap>,
}

#[derive(Debug)]
pub struct Forecast {
    /// The environment's name.
    pub name: String,
    pub options: Options,
    /// Those of all the cluster's workloads.
    pub owners: BTreeSet<Arc<str>>,
    /// In the order in which they are upgraded. There is at least one.
    pub pools: Vec<PoolForecast>,
    pub runs: usize,
    pub stalled_runs: usize,
    pub duration: Duration,
    pub timing: Timing,
    /// Those of one run, in the order in which their drains begin. If any run stalls, this one does.
    pub nodes: Vec<NodeForecast>,
    /// Those of that run, in the order in which they begin.
    pub outages: Vec<Outage>,
    /// How many nodes an autoscaler adds in that run.
    pub added_nodes: u32,
    pub risks: Vec<Risk>,
    /// `None` if no run stalls.
    pub solution: Option<Solution>,
    /// With `--after-plan`: the changes that it takes as made.
    pub changes: Option<Vec<Way>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Completes,
    MayStall,
    Stalls,
}

#[derive(Debug)]
pub struct PoolForecast {
    /// Empty if its nodes name none.
    pub name: Str,
    pub provider: &'static Provider,
    pub nodes: usize,
    pub settings: Settings,
    /// Each of those, with where it comes from.
    pub bases: [(Setting, Basis); 6],
    /// The object in the cluster that has its settings.
    pub configured_by: Option<Subject>,
    /// How long a node takes to join, or to restart.
    pub renewal: Estimate,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Duration {
    pub low: Seconds,
    pub likely: Seconds,
    pub high: Seconds,
}

#[derive(Debug)]
pub struct Timing {
    /// How many of the workloads that move have pods that show how long they take to start, and how many do not.
    pub measured_starts: usize,
    pub assumed_starts: usize,
    pub slowest: Vec<Delay>,
}

#[derive(Debug)]
pub struct Delay {
    pub workload: Subject,
    /// The length of all the drains that it is the last to leave.
    pub seconds: Seconds,
    pub start: Estimate,
    pub stop: Estimate,
}

#[derive(Debug)]
pub struct Solution {
    pub settings: Vec<SettingChange>,
    pub changes: Vec<ObjectChange>,
    /// How many more changes it has, for owners that were not asked for.
    pub hidden_changes: usize,
    /// What still stalls with them.
    pub left: Vec<Blocker>,
    /// How long the upgrade is then likely to take, if it completes.
    pub seconds: Option<Seconds>,
}

#[derive(Debug)]
pub struct SettingChange {
    /// Its position in [`Forecast::pools`].
    pub pool: usize,
    pub setting: Setting,
    /// This and the next are clauses, as are those of an [`ObjectChange`].
    pub description: String,
    pub cost: Option<&'static str>,
}

#[derive(Debug)]
pub struct ObjectChange {
    pub object: Subject,
    pub owner: Option<Arc<str>>,
    pub patch: Patch,
    pub description: String,
    pub cost: Option<String>,
    /// With `--trace`: where to make it.
    pub place: Option<Place>,
}

#[derive(Debug)]
pub enum Patch {
    Merge(Value),
    /// It names a container, where a JSON merge patch would have to print all of it, with any secret in it.
    Strategic(Value),
    Delete,
}

#[derive(Debug)]
pub struct NodeForecast {
    pub name: Str,
    /// Its position in [`Forecast::pools`].
    pub pool: usize,
    pub stalls: bool,
    /// Whether it stalls because its provider does not even start on its pool.
    pub is_never_begun: bool,
    /// One for each stuck workload, of the owners that were asked for.
    pub blockers: Vec<Blocker>,
    /// Whether an earlier node stalled, and its blockers are taken to have been forced out.
    pub assumes_forced: bool,
    /// From the start of the upgrade: when its drain begins and ends, and when the provider is done with it.
    pub start: Seconds,
    pub drained: Seconds,
    pub end: Seconds,
    pub evictions: usize,
    /// How often the drain must wait for replacements to be Ready, plus one.
    pub rounds: u32,
    /// One for each workload that it evicts pods of.
    pub waits: Vec<Wait>,
}

/// How a drain waits for one workload.
#[derive(Debug)]
pub struct Wait {
    pub workload: Subject,
    pub owner: Option<Arc<str>>,
    /// At how many moments its pods are evicted.
    pub rounds: u32,
    /// From the start of the upgrade: when the last of them is gone.
    pub until: Seconds,
}

/// A time in which a workload has no Ready pod.
#[derive(Debug)]
pub struct Outage {
    pub workload: Subject,
    pub owner: Option<Arc<str>>,
    /// The node whose drain begins it.
    pub node: Option<Str>,
    pub from: Seconds,
    /// `None` if it never ends.
    pub until: Option<Seconds>,
}

#[derive(Debug)]
pub struct Blocker {
    pub cause: Cause,
    /// Or the node, or the pool's resource, if it is that which stalls.
    pub workload: Subject,
    pub owner: Option<Arc<str>>,
    /// Another workload under the same budget, if it is that one's pods which use the budget up.
    pub caused_by: Option<Subject>,
    /// Its stuck pods, by the names that they or their predecessors have today.
    pub pods: Vec<Str>,
    pub budgets: Vec<Str>,
    pub reason: String,
    pub remedy: Remedy,
    /// With `--trace`: where to make the change, and how its budget and its workload differ from git.
    pub place: Option<Place>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    NoEvictionAllowed,
    SeveralBudgets,
    BudgetFailed,
    UnhealthyPods,
    ReplacementUnschedulable,
    ReplacementRefused,
    PodComesBack,
    Timeout,
    DoNotDisrupt,
    Paused,
}

#[derive(Debug)]
pub struct Risk {
    pub kind: RiskKind,
    /// The workload, budget or node that it is about.
    pub object: Subject,
    pub owner: Option<Arc<str>>,
    /// The first node at which it shows, if it belongs to one.
    pub node: Option<Str>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RiskKind {
    TieBreak,
    Assumption,
    NotModelled,
    NeverReturns,
    Downtime,
    Preemption,
    PodComesBack,
    DoNotEvict,
}

/// One workload that blocks for one cause, with every node that it stalls.
pub struct Obstacle<'a> {
    /// As on the first of them.
    pub blocker: &'a Blocker,
    pub nodes: Vec<&'a str>,
}

impl Forecast {
    pub fn first_stall(&self) -> Option<&NodeForecast> {
        self.nodes.iter().find(|node| node.stalls)
    }

    pub fn verdict(&self) -> Verdict {
        match self.stalled_runs {
            0 => Verdict::Completes,
            count if count < self.runs => Verdict::MayStall,
            _ => Verdict::Stalls,
        }
    }

    /// In the order in which the upgrade meets them.
    pub fn obstacles(&self) -> Vec<Obstacle<'_>> {
        let (mut all, mut positions) = (Vec::<Obstacle>::new(), BTreeMap::new());
        for node in &self.nodes {
            for blocker in &node.blockers {
                let position = *positions
                    .entry((&blocker.workload, blocker.cause))
                    .or_insert_with(|| {
                        all.push(Obstacle {
                            blocker,
                            nodes: Vec::new(),
                        });
                        all.len() - 1
                    });
                all[position].nodes.push(&node.name);
            }
        }
        all
    }

    /// How many of the risks could change the verdict.
    pub fn doubts(&self) -> usize {
        self.risks.iter().filter(|it| it.kind.is_doubt()).count()
    }
}

impl Solution {
    /// Whether no run stalls with all of its settings and changes.
    pub fn completes(&self) -> bool {
        self.seconds.is_some()
    }
}

impl Blocker {
    /// Its remedy's help, as a sentence.
    pub fn advice(&self) -> String {
        words::sentence(&self.remedy.help)
    }
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completes => "completes",
            Self::MayStall => "may-stall",
            Self::Stalls => "stalls",
        }
    }
}

impl PoolForecast {
    /// What its provider does about a drain that does not end.
    pub fn after_timeout(&self) -> AfterTimeout {
        self.settings
            .drain_timeout
            .map_or(AfterTimeout::Waits, |_| self.provider.after_timeout)
    }
}

impl NodeForecast {
    /// The workloads that need more than one round, slowest first.
    pub fn slow(&self) -> Vec<&Wait> {
        let mut slow = Vec::from_iter(self.waits.iter().filter(|wait| wait.rounds > 1));
        slow.sort_by_key(|wait| Reverse(wait.rounds));
        slow
    }

    pub fn verdict(&self) -> &'static str {
        if self.stalls { "stalls" } else { "drains" }
    }
}

impl Cause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoEvictionAllowed => "no-eviction-allowed",
            Self::SeveralBudgets => "several-budgets",
            Self::BudgetFailed => "budget-failed",
            Self::UnhealthyPods => "unhealthy-pods",
            Self::ReplacementUnschedulable => "replacement-unschedulable",
            Self::ReplacementRefused => "replacement-refused",
            Self::PodComesBack => "pod-comes-back",
            Self::Timeout => "timeout",
            Self::DoNotDisrupt => "do-not-disrupt",
            Self::Paused => "paused",
        }
    }
}

impl RiskKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::TieBreak => "tie-break",
            Self::Assumption => "assumption",
            Self::NotModelled => "not-modelled",
            Self::NeverReturns => "never-returns",
            Self::Downtime => "downtime",
            Self::Preemption => "preemption",
            Self::PodComesBack => "pod-comes-back",
            Self::DoNotEvict => "do-not-evict",
        }
    }

    /// Whether the real upgrade may end otherwise because of it.
    pub fn is_doubt(self) -> bool {
        self <= Self::NotModelled
    }
}
