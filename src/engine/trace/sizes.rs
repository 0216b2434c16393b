//! How a workload's size in the cluster stands to that in git.

use crate::model::{DoubtCause, Setter, Workload};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    /// The two agree, or the cluster's is only for a while and says nothing.
    AsDeclared,
    /// kubectl's output has no autoscalers, and the size is within the range of the one in git.
    AutoscalerNotListed,
    /// Git leaves it open, or its value cannot be read.
    OnlyLive,
    /// It is scaled to 0, and will be back at its usual size.
    Paused,
    /// Git has changed it, and a sync will follow.
    Pending,
    /// Something else than git has changed it, or nothing shows which of the two has.
    Drifted,
}

impl Size {
    pub fn of(
        live: &Workload,
        declared: &Workload,
        setter: &Setter,
        lists_autoscalers: bool,
    ) -> Self {
        let is_within_range =
            declared.scaled_by.is_some() && declared.sizes.union(live.sizes) == declared.sizes;
        let is_left_open = declared.omits_replicas && declared.scaled_by.is_none();

        if !live.class.takes_budget() || live.size_source.is_unknown() {
            Self::AsDeclared
        } else if declared.size_source.is_unknown() {
            Self::OnlyLive
        } else if live.sizes == declared.sizes {
            Self::AsDeclared
        } else if is_left_open {
            Self::OnlyLive
        } else if is_within_range && !lists_autoscalers {
            Self::AutoscalerNotListed
        } else if live.sizes.max == 0 {
            Self::Paused
        } else if *setter == Setter::Deployer
            && is_synced(declared)
            && live.scaled_by.is_some() == declared.scaled_by.is_some()
        {
            Self::Pending
        } else {
            Self::Drifted
        }
    }

    pub fn differs(self) -> bool {
        matches!(self, Self::Paused | Self::Pending | Self::Drifted)
    }
}

/// Whether a sync is sure to give it the size that was read.
fn is_synced(declared: &Workload) -> bool {
    declared
        .meta
        .doubt_cause()
        .is_none_or(|cause| cause == DoubtCause::PartNotRead)
}
