//! How many pods a workload can have, and what says so.

use std::fmt;

use super::{Place, Subject};

/// Every size from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Sizes {
    pub min: u32,
    pub max: u32,
}

impl Sizes {
    /// The `max` of a range that has none. It is the most that Kubernetes can count.
    pub const UNBOUNDED: u32 = i32::MAX.unsigned_abs();

    pub fn fixed(size: u32) -> Self {
        Self {
            min: size,
            max: size,
        }
    }

    /// The lowest size that has a pod to evict.
    pub fn lowest(self) -> u32 {
        self.min.max(1)
    }

    /// Whether there is only one size with pods, as in 3..3 or 0..1.
    pub fn is_fixed(self) -> bool {
        self.lowest() >= self.max
    }

    /// With another minimum, and a maximum that is at least as high.
    pub fn with_min(self, min: u32) -> Self {
        Self {
            min,
            max: self.max.max(min),
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.min == self.max {
            write!(f, "{}", self.max)
        } else if self.max == Self::UNBOUNDED {
            write!(f, "{} or more", self.min)
        } else {
            write!(f, "{}..{}", self.min, self.max)
        }
    }
}

/// How far a size can be trusted. Some controllers change a size for a while, and a budget must
/// follow the usual size, or it would change with every surge and every night.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SizeSource {
    /// It is what the object says.
    #[default]
    Declared,
    /// It is the size from before this controller changed it.
    Restored(&'static str),
    /// The usual size cannot be told, for this reason.
    Unknown(&'static str),
    /// The same, but the reason will pass, as a surge does. A budget waits for that.
    UnknownForNow(&'static str),
    /// It had an autoscaler, which this run may have missed. `is_passing` if the next one may see it.
    LostAutoscaler { is_passing: bool },
}

impl SizeSource {
    pub fn is_unknown(self) -> bool {
        self.why_unknown().is_some()
    }

    pub fn why_unknown(self) -> Option<&'static str> {
        match self {
            Self::Declared | Self::Restored(_) => None,
            Self::Unknown(reason) | Self::UnknownForNow(reason) => Some(reason),
            Self::LostAutoscaler { .. } => {
                Some("its autoscaler may be in a source that this run did not read")
            }
        }
    }
}

/// The autoscaler that gives a workload its sizes.
#[derive(Clone, Debug)]
pub struct ScaledBy {
    pub autoscaler: Subject,
    pub min_at: Place,
    pub max_at: Place,
}

impl ScaledBy {
    /// `Kind name`.
    pub fn title(&self) -> String {
        format!("{} {}", self.autoscaler.kind, self.autoscaler.name)
    }
}
