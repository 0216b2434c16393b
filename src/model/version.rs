//! The Kubernetes version that budgets are written for, and what it serves.

use std::fmt;
use std::str::FromStr;

use super::PolicyApi;

/// A version of Kubernetes 1. Only charts care about the patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KubeVersion {
    minor: u32,
    patch: u32,
}

impl KubeVersion {
    pub const CURRENT: Self = Self {
        minor: 34,
        patch: 0,
    };

    pub fn minor(self) -> u32 {
        self.minor
    }

    pub fn serves(self, api: PolicyApi) -> bool {
        match api {
            PolicyApi::V1 => self.minor >= 21,
            PolicyApi::V1beta1 => self.minor < 25,
        }
    }

    pub fn policy_api(self) -> PolicyApi {
        if self.serves(PolicyApi::V1) {
            PolicyApi::V1
        } else {
            PolicyApi::V1beta1
        }
    }

    /// The nearest version that serves `api`, for when discovery contradicts the version string.
    pub fn serving(self, api: PolicyApi) -> Self {
        let minor = match api {
            PolicyApi::V1 => self.minor.max(21),
            PolicyApi::V1beta1 => self.minor.min(20),
        };
        Self { minor, ..self }
    }

    /// "1.34.3".
    pub fn with_patch(self) -> String {
        format!("{self}.{}", self.patch)
    }

    pub fn has_eviction_policy(self) -> bool {
        self.minor >= 27
    }

    /// Whether this version's controllers already put that label on their pods.
    pub fn adds_label(self, key: &str) -> bool {
        match key {
            super::POD_INDEX => self.minor >= 28,
            _ => self.minor >= 27 || !key.starts_with("batch.kubernetes.io/"),
        }
    }
}

/// Takes `1.34`, `v1.34.3` and `v1.28.4-eks-1`.
impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.trim_start_matches('v').strip_prefix("1.");
        let release = rest
            .and_then(|rest| rest.split(['+', '-']).next())
            .unwrap_or_default();
        let mut numbers = release.split('.').map(|number| number.parse().ok());
        let Some(minor) = numbers.next().flatten() else {
            return Err(format!("`{text}` is not a Kubernetes version such as 1.34"));
        };
        let patch = numbers.next().flatten().unwrap_or(0);
        Ok(Self { minor, patch })
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}
