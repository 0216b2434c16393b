//! The Kubernetes version that budgets are written for, and what it serves.

use std::fmt;
use std::str::FromStr;

use super::PolicyApi;

/// The minor version of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KubeVersion(u32);

impl KubeVersion {
    pub const CURRENT: Self = Self(34);

    pub fn serves(self, api: PolicyApi) -> bool {
        match api {
            PolicyApi::V1 => self.0 >= 21,
            PolicyApi::V1beta1 => self.0 < 25,
        }
    }

    pub fn policy_api(self) -> PolicyApi {
        if self.serves(PolicyApi::V1) { PolicyApi::V1 } else { PolicyApi::V1beta1 }
    }

    /// The nearest version that serves `api`, for when discovery contradicts the version string.
    pub fn serving(self, api: PolicyApi) -> Self {
        Self(if api == PolicyApi::V1 { self.0.max(21) } else { self.0.min(20) })
    }

    pub fn has_eviction_policy(self) -> bool {
        self.0 >= 27
    }

    /// Whether this version's controllers already put that label on their pods.
    pub fn adds_label(self, key: &str) -> bool {
        match key {
            super::POD_INDEX => self.0 >= 28,
            _ => self.0 >= 27 || !key.starts_with("batch.kubernetes.io/"),
        }
    }
}

/// Takes `1.34`, `v1.34.3` and `v1.28.4-eks-1`.
impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.trim_start_matches('v').strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
        minor.map(Self).ok_or_else(|| format!("`{text}` is not a Kubernetes version such as 1.34"))
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
