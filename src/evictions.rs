//! How many evictions a budget allows, at every size that its workloads can have.

use std::fmt;
use std::ops::RangeInclusive;

use crate::coverage::{Member, Share};
use crate::finding::Rule;
use crate::model::{Class, Limit, Pods, Workload};

/// Where a budget selects only some of a workload's pods, sizes are tried one by one, up to this many.
const MOST_TRIED: u64 = 2000;

/// A limit over the pods that it selects. A size is the sum of all their workloads' sizes.
pub struct Load<'a> {
    pub limit: Option<Limit>,
    /// Only workloads that can have a pod.
    pub members: Vec<(&'a Workload, &'a Share)>,
}

/// The sizes at which no eviction is allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    AboveAutoscalerMax,
    Always,
    At(SizeList),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeList(pub Vec<RangeInclusive<u64>>);

impl Block {
    pub fn rule(&self) -> Rule {
        match self {
            Self::AboveAutoscalerMax => Rule::ExceedsAutoscalerMax,
            Self::Always => Rule::BlocksDrain,
            Self::At(_) => Rule::BlocksDrainAtMin,
        }
    }
}

impl<'a> Load<'a> {
    pub fn new(limit: Option<Limit>, members: &'a [Member], workloads: &'a [Workload]) -> Self {
        let members = members.iter().map(|member| (&workloads[member.workload], &member.share));
        Self { limit, members: members.filter(|(workload, _)| workload.sizes.max > 0).collect() }
    }

    pub fn on(limit: Limit, workload: &'a Workload) -> Self {
        Self { limit: Some(limit), members: vec![(workload, &Share::All)] }
    }

    /// The one workload under the budget, if it is all of one.
    pub fn sole(&self) -> Option<&'a Workload> {
        match self.members[..] {
            [(workload, Share::All)] => Some(workload),
            _ => None,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.members.iter().all(|(_, share)| **share == Share::All)
    }

    /// Whether the pods can be counted from what was read.
    pub fn is_countable(&self) -> bool {
        self.members.iter().all(|(workload, _)| workload.has_known_size())
    }

    fn total(&self, size: fn(&Workload) -> u32) -> u64 {
        self.members.iter().map(|(workload, _)| u64::from(size(workload))).sum()
    }

    /// Without size 0, which never counts; so it may be empty.
    pub fn sizes(&self) -> RangeInclusive<u64> {
        self.total(|workload| workload.sizes.min).max(1)..=self.total(|workload| workload.sizes.max)
    }

    /// The counts at a total size, reached by growing one workload after another.
    pub fn pods_at(&self, total: u64) -> Pods {
        let mut spare = total.saturating_sub(self.total(|workload| workload.sizes.min));
        let mut pods = Pods::all(0);
        for (workload, share) in &self.members {
            let grown = spare.min((workload.sizes.max - workload.sizes.min).into());
            spare -= grown;
            let size = workload.sizes.min + grown as u32;
            let selected = share.count(size);
            pods.healthy += u64::from(selected);
            // The controller learns of a workload through its selected pods, and a bare pod has no size to add.
            if selected > 0 && workload.class != Class::BarePod {
                pods.expected += u64::from(size);
            }
        }
        pods
    }

    pub fn allowed_at(&self, total: u64) -> u64 {
        self.limit.map_or(0, |limit| limit.allowed(self.pods_at(total)))
    }

    /// The workload that keeps the controller from working out this limit at all.
    pub fn unscalable(&self) -> Option<&'a Workload> {
        self.limit.filter(|limit| limit.min_count().is_none())?;
        let mut workloads = self.members.iter().map(|(workload, _)| *workload);
        let only_bare = workloads.clone().all(|workload| workload.class == Class::BarePod);
        workloads.find(|workload| only_bare || matches!(workload.class, Class::Job { .. } | Class::DaemonSet))
    }

    pub fn block(&self) -> Option<Block> {
        let sizes = self.sizes();
        if sizes.is_empty() || (self.limit.is_some() && !self.is_countable()) {
            return None;
        }
        let is_autoscaled = self.members.iter().any(|(workload, _)| workload.scaled_by.is_some());
        let most = self.pods_at(*sizes.end()).healthy;
        if is_autoscaled && self.limit.and_then(Limit::min_count).is_some_and(|count| u64::from(count) > most) {
            return Some(Block::AboveAutoscalerMax);
        }
        let (blocked, allows) = if self.is_whole() { self.blocked_prefix(sizes) } else { self.blocked_by_trial(sizes) };
        match (blocked.is_empty(), allows) {
            (true, _) => None,
            (false, false) => Some(Block::Always),
            (false, true) => Some(Block::At(SizeList(blocked))),
        }
    }

    /// Over whole workloads, more pods never allow fewer evictions, so a bisection finds the edge.
    fn blocked_prefix(&self, sizes: RangeInclusive<u64>) -> (Vec<RangeInclusive<u64>>, bool) {
        let (mut low, mut high) = (*sizes.start(), *sizes.end() + 1);
        while low < high {
            let middle = low.midpoint(high);
            if self.allowed_at(middle) == 0 { low = middle + 1 } else { high = middle }
        }
        (Some(*sizes.start()..=low - 1).filter(|range| !range.is_empty()).into_iter().collect(), low <= *sizes.end())
    }

    fn blocked_by_trial(&self, sizes: RangeInclusive<u64>) -> (Vec<RangeInclusive<u64>>, bool) {
        let last = *sizes.end().min(&(sizes.start() + MOST_TRIED));
        let (mut blocked, mut allows) = (Vec::<RangeInclusive<u64>>::new(), false);
        for size in (*sizes.start()..=last).filter(|&size| self.pods_at(size).healthy > 0) {
            let end = if size == last { *sizes.end() } else { size };
            match blocked.last_mut() {
                _ if self.allowed_at(size) > 0 => allows = true,
                Some(run) if *run.end() + 1 == size => *run = *run.start()..=end,
                _ => blocked.push(size..=end),
            }
        }
        (blocked, allows)
    }
}

/// "1 to 4 pods".
impl fmt::Display for SizeList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let run = |run: &RangeInclusive<u64>| match (run.start(), run.end()) {
            (start, end) if start == end => start.to_string(),
            (start, end) => format!("{start} to {end}"),
        };
        write!(f, "{} {}", crate::words::list(self.0.iter().map(run)), if self.0 == [1..=1] { "pod" } else { "pods" })
    }
}
