//! The [`Forecast`]: all that the simulation concludes. Reports only read it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Options;
use crate::model::{Gap, Place, Remedy, Str, Subject, Way};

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
    /// In the order in which they are replaced.
    pub nodes: Vec<NodeForecast>,
    pub risks: Vec<Risk>,
    /// With `--after-plan`: the changes that it takes as made.
    pub changes: Option<Vec<Way>>,
}

#[derive(Debug)]
pub struct NodeForecast {
    pub name: Str,
    pub stalls: bool,
    /// One for each stuck workload, of the owners that were asked for.
    pub blockers: Vec<Blocker>,
    /// Whether an earlier node stalled, and its blockers are taken to have been forced out.
    pub assumes_forced: bool,
    pub evictions: usize,
    /// How often the drain must wait for replacements to be Ready, plus one.
    pub rounds: u32,
    /// The workloads that need more than one round, each with its number, slowest first.
    pub slow: Vec<(Subject, u32)>,
}

#[derive(Debug)]
pub struct Blocker {
    pub cause: Cause,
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

    pub fn verdict(&self) -> &'static str {
        if self.first_stall().is_some() {
            "stalls"
        } else {
            "completes"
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

impl Blocker {
    /// Its remedy's help, as a sentence.
    pub fn advice(&self) -> String {
        let mut characters = self.remedy.help.chars();
        let first = characters.next().into_iter().flat_map(char::to_uppercase);
        first.chain(characters).chain(['.']).collect()
    }
}

impl NodeForecast {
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
            Self::DoNotEvict => "do-not-evict",
        }
    }

    /// Whether a real `kubectl drain` may end otherwise because of it.
    pub fn is_doubt(self) -> bool {
        self <= Self::NotModelled
    }
}
