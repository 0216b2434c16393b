//! How many evictions a budget allows, at every size that its workloads can have.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Match, Share};
use crate::engine::inventory::Workloads;
use crate::model::{Class, Exemption, Limit, Pods, RuleId, Scale, Sizes, Workload};
use crate::text::words;

/// Where a budget selects only some of a workload's pods, each size is tried, up to this many.
const MOST_SIZES_TRIED: u64 = 2000;

/// The pods that a budget selects, and its limit on them. Here, a size is the sum of the sizes of
/// all the workloads that those pods belong to.
#[derive(Clone)]
pub struct SelectedPods<'a> {
    pub limit: Option<Limit>,
    /// Only the workloads that can have a pod.
    pub workloads: Vec<(&'a Workload, &'a Share)>,
}

/// The sizes at which a budget allows no eviction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Block {
    /// Every size, because `minAvailable` is above the autoscaler's maximum.
    AboveAutoscalerMax,
    Always,
    At(SizeList),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SizeList(pub Vec<RangeInclusive<u64>>);

impl Block {
    // The rules that report each kind of block. They are named here because the policy, which
    // comes before the rules, lets a workload keep a block that it ignores.
    pub const ABOVE_MAX_RULE: RuleId = RuleId::new("exceeds-autoscaler-max");
    pub const ALWAYS_RULE: RuleId = RuleId::new("blocks-drain");
    pub const SOME_SIZES_RULE: RuleId = RuleId::new("blocks-drain-at-min");

    pub fn rule(&self) -> RuleId {
        match self {
            Self::AboveAutoscalerMax => Self::ABOVE_MAX_RULE,
            Self::Always => Self::ALWAYS_RULE,
            Self::At(_) => Self::SOME_SIZES_RULE,
        }
    }
}

impl<'a> SelectedPods<'a> {
    pub fn new(limit: Option<Limit>, matches: &'a [Match], workloads: &'a Workloads) -> Self {
        let mut workloads: Vec<_> = matches
            .iter()
            .map(|matched| (&workloads[matched.workload], &matched.share))
            .filter(|(workload, share)| workload.sizes.max > 0 && !share.is_passing())
            .collect();

        // Flagger's canary has all of its pods or none. Beside other pods, none is the harder case.
        let is_canary =
            |workload: &Workload| matches!(workload.exemption, Some(Exemption::CanaryOf(_)));
        if !workloads.iter().all(|(it, _)| is_canary(it)) {
            workloads.retain(|(it, _)| !is_canary(it));
        }
        Self { limit, workloads }
    }

    /// All the pods of one workload.
    pub fn of_workload(limit: Limit, workload: &'a Workload) -> Self {
        Self {
            limit: Some(limit),
            workloads: vec![(workload, &Share::All)],
        }
    }

    pub fn each_workload(&self) -> impl Iterator<Item = &'a Workload> {
        self.workloads.iter().map(|(workload, _)| *workload)
    }

    /// The workload, if the pods are exactly those of one workload.
    pub fn only_workload(&self) -> Option<&'a Workload> {
        match self.workloads[..] {
            [(workload, share)] if share.is_whole() => Some(workload),
            _ => None,
        }
    }

    /// Whether each workload has all of its pods selected.
    pub fn are_whole_workloads(&self) -> bool {
        self.workloads.iter().all(|(_, share)| share.is_whole())
    }

    /// Whether the pods can be counted from what was read.
    pub fn are_countable(&self) -> bool {
        self.each_workload().all(Workload::has_known_size)
    }

    fn total(&self, end: fn(Sizes) -> u32) -> u64 {
        self.each_workload()
            .map(|workload| u64::from(end(workload.sizes)))
            .sum()
    }

    /// Size 0 has no pod to evict and is left out, so the range may be empty.
    pub fn sizes(&self) -> RangeInclusive<u64> {
        self.total(|sizes| sizes.min).max(1)..=self.total(|sizes| sizes.max)
    }

    pub fn highest_size(&self) -> u64 {
        *self.sizes().end()
    }

    /// The controller's counts at a size. It is reached by growing one workload after another from
    /// its minimum.
    pub fn pods_at(&self, total_size: u64) -> Pods {
        let mut to_add = total_size.saturating_sub(self.total(|sizes| sizes.min));
        let mut pods = Pods::all(0);
        for (workload, share) in &self.workloads {
            let added = to_add.min((workload.sizes.max - workload.sizes.min).into());
            to_add -= added;

            let size = workload.sizes.min + added as u32;
            let selected = share.count(size);
            pods.healthy += u64::from(selected);
            // The controller learns of a workload only through its selected pods, and then expects
            // all of its replicas. A bare pod has no workload, and adds nothing.
            if selected > 0 && workload.class != Class::BarePod {
                pods.expected += u64::from(size);
            }
        }
        pods
    }

    pub fn evictions_at(&self, total_size: u64) -> u64 {
        self.limit
            .map_or(0, |limit| limit.allowed(self.pods_at(total_size)))
    }

    /// A workload that keeps the controller from working out the limit at all. Every limit but a
    /// whole-number `minAvailable` needs a size from each pod's controller.
    pub fn unscalable_workload(&self) -> Option<&'a Workload> {
        if self.limit?.min_count().is_some() {
            return None;
        }
        let has_only_bare_pods = self.each_workload().all(|it| it.class == Class::BarePod);
        self.each_workload().find(|workload| {
            has_only_bare_pods
                || workload.scale == Scale::No
                || matches!(workload.class, Class::Job { .. } | Class::DaemonSet)
        })
    }

    /// Whether every pod runs to an end. Keeping those delays a drain, and does not stop it.
    pub fn run_once(&self) -> bool {
        !self.workloads.is_empty() && self.each_workload().all(|it| it.runs_once)
    }

    /// The same pods under another limit.
    pub fn under(&self, limit: Limit) -> Self {
        Self {
            limit: Some(limit),
            workloads: self.workloads.clone(),
        }
    }

    /// Whether the limit allows an eviction at every size.
    pub fn allow_a_drain(&self) -> bool {
        self.unscalable_workload().is_none() && self.block().is_none()
    }

    /// `None` if every size allows an eviction, or if that cannot be told.
    pub fn block(&self) -> Option<Block> {
        if self.sizes().is_empty() {
            None
        } else if !self.are_countable() {
            self.blocks_at_any_size().then_some(Block::Always)
        } else if self.is_above_autoscaler_max() {
            Some(Block::AboveAutoscalerMax)
        } else if self.are_whole_workloads() {
            self.block_by_bisection()
        } else {
            self.block_by_trying_each_size()
        }
    }

    fn blocks_at_any_size(&self) -> bool {
        // The controller's arithmetic is known only for kinds that have a size.
        let have_sizes = self.each_workload().all(|it| it.class.takes_budget());
        self.limit
            .is_none_or(|limit| have_sizes && limit.blocks_at_any_size())
    }

    fn is_above_autoscaler_max(&self) -> bool {
        let Some(must_stay) = self.limit.and_then(Limit::min_count) else {
            return false;
        };
        self.each_workload()
            .any(|workload| workload.scaled_by.is_some())
            && u64::from(must_stay) > self.pods_at(self.highest_size()).healthy
    }

    /// Over whole workloads, more pods never allow fewer evictions. So the sizes that block are the
    /// lowest ones, and a bisection finds where they end.
    fn block_by_bisection(&self) -> Option<Block> {
        let (lowest, highest) = self.sizes().into_inner();
        let (mut first_allowing, mut above) = (lowest, highest + 1);
        while first_allowing < above {
            let middle = first_allowing.midpoint(above);
            if self.evictions_at(middle) == 0 {
                first_allowing = middle + 1;
            } else {
                above = middle;
            }
        }

        if first_allowing == lowest {
            None
        } else if first_allowing > highest {
            Some(Block::Always)
        } else {
            Some(Block::At(SizeList(vec![lowest..=first_allowing - 1])))
        }
    }

    fn block_by_trying_each_size(&self) -> Option<Block> {
        let (lowest, highest) = self.sizes().into_inner();
        let last_tried = highest.min(lowest + MOST_SIZES_TRIED);
        let mut blocked = SizeList::default();
        let mut some_size_allows = false;

        for size in lowest..=last_tried {
            if self.pods_at(size).healthy == 0 {
                continue;
            }
            if self.evictions_at(size) > 0 {
                some_size_allows = true;
            } else if size == last_tried {
                // The sizes that were not tried are taken to behave like the last one that was.
                blocked.add(size..=highest);
            } else {
                blocked.add(size..=size);
            }
        }

        if blocked.0.is_empty() {
            None
        } else if some_size_allows {
            Some(Block::At(blocked))
        } else {
            Some(Block::Always)
        }
    }
}

impl SizeList {
    /// Adds sizes above those in the list, and joins them to the last range if they follow it.
    fn add(&mut self, sizes: RangeInclusive<u64>) {
        match self.0.last_mut() {
            Some(last) if last.end() + 1 == *sizes.start() => *last = *last.start()..=*sizes.end(),
            _ => self.0.push(sizes),
        }
    }
}

/// "1 to 4 pods".
impl fmt::Display for SizeList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ranges = self
            .0
            .iter()
            .map(|range| match (range.start(), range.end()) {
                (start, end) if start == end => start.to_string(),
                (start, end) => format!("{start} to {end}"),
            });
        let noun = if self.0 == [1..=1] { "pod" } else { "pods" };
        write!(f, "{} {noun}", words::list(ranges))
    }
}
