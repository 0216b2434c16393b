//! A budget's number, and the arithmetic that the disruption controller does with it.

use std::fmt;
use std::str::FromStr;

pub const LIMIT_FIELDS: [&str; 2] = ["minAvailable", "maxUnavailable"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Count(u32),
    Percent(u32),
}

/// The one of its two fields that a budget sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    MinAvailable(Amount),
    MaxUnavailable(Amount),
}

/// The two counts that the controller works from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pods {
    /// The selected pods, all taken to be Ready.
    pub healthy: u64,
    /// The sum of their controllers' replicas.
    pub expected: u64,
}

impl Pods {
    /// All the pods of one workload.
    pub fn all(count: u64) -> Self {
        Self {
            healthy: count,
            expected: count,
        }
    }
}

impl Amount {
    /// Kubernetes rounds a percentage up, for both fields.
    pub fn of(self, total: u64) -> u64 {
        match self {
            Self::Count(count) => count.into(),
            Self::Percent(percent) => total.saturating_mul(percent.into()).div_ceil(100),
        }
    }

    pub fn to_json(self) -> serde_json::Value {
        match self {
            Self::Count(count) => count.into(),
            Self::Percent(_) => self.to_string().into(),
        }
    }
}

impl Limit {
    /// `maxUnavailable: 1`.
    pub const ONE_AT_A_TIME: Self = Self::MaxUnavailable(Amount::Count(1));

    /// `maxUnavailable: 0`. A budget with neither field acts as this one does.
    pub const NONE_MAY_GO: Self = Self::MaxUnavailable(Amount::Count(0));

    pub fn field(self) -> &'static str {
        match self {
            Self::MinAvailable(_) => "minAvailable",
            Self::MaxUnavailable(_) => "maxUnavailable",
        }
    }

    pub fn amount(self) -> Amount {
        let (Self::MinAvailable(amount) | Self::MaxUnavailable(amount)) = self;
        amount
    }

    /// The number, if this is a plain `minAvailable`: the one form that only counts pods, and
    /// does not ask their controllers for a size.
    pub fn min_count(self) -> Option<u32> {
        match self {
            Self::MinAvailable(Amount::Count(count)) => Some(count),
            _ => None,
        }
    }

    pub fn blocks_at_any_size(self) -> bool {
        matches!(
            self,
            Self::MinAvailable(Amount::Percent(100))
                | Self::MaxUnavailable(Amount::Count(0) | Amount::Percent(0))
        )
    }

    /// `status.disruptionsAllowed`.
    pub fn allowed(self, pods: Pods) -> u64 {
        if pods.expected == 0 && self.min_count().is_none() {
            return 0;
        }
        pods.healthy.saturating_sub(self.must_stay(pods.expected))
    }

    /// `status.desiredHealthy`.
    pub fn must_stay(self, expected: u64) -> u64 {
        match self {
            Self::MinAvailable(amount) => amount.of(expected),
            Self::MaxUnavailable(amount) => expected.saturating_sub(amount.of(expected)),
        }
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.strip_suffix('%').unwrap_or(text);
        let is_percent = digits != text;
        // Kubernetes stores an int32, and `parse` alone would take a sign.
        let has_only_digits = digits.bytes().all(|byte| byte.is_ascii_digit());
        match digits.parse::<i32>().map(i32::unsigned_abs) {
            Ok(count) if has_only_digits && !is_percent => Ok(Self::Count(count)),
            Ok(percent @ 0..=100) if has_only_digits => Ok(Self::Percent(percent)),
            _ => Err(format!(
                "`{text}` is not a whole number, or a whole percentage up to 100%"
            )),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// As it is written in a budget.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.field(), self.amount())
    }
}
