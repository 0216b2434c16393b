//! A PodDisruptionBudget.

use super::{Limit, MANAGE, Meta, Place, Selector, Str, WORKLOAD};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyApi {
    V1,
    V1beta1,
}

impl PolicyApi {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V1 => "policy/v1",
            Self::V1beta1 => "policy/v1beta1",
        }
    }
}

/// A reason for which the API server would refuse a budget.
#[derive(Clone, Debug)]
pub struct Defect {
    pub problem: String,
    pub help: String,
    pub place: Place,
}

#[derive(Clone, Copy, Debug)]
pub struct LiveStatus {
    pub allowed: u32,
    pub healthy: u32,
    pub desired: u32,
    pub expected: u32,
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub meta: Meta,
    pub api: PolicyApi,
    /// With neither field a budget is accepted, and allows nothing.
    pub limit: Option<Limit>,
    /// `None` selects nothing.
    pub selector: Option<Selector>,
    pub always_allow: bool,
    /// The pdbops source that generated it.
    pub writer: Option<Str>,
    pub defect: Option<Box<Defect>>,
    /// It holds variables, so that only its selector is known.
    pub is_template: bool,
    pub live: Option<LiveStatus>,
    pub api_at: Place,
    pub limit_at: Place,
    pub selector_at: Place,
}

impl Budget {
    pub const KIND: &str = "PodDisruptionBudget";

    /// A sound budget, with every value placed where its name is.
    pub fn new(meta: Meta, api: PolicyApi, limit: Option<Limit>, selector: Selector) -> Self {
        Self {
            api,
            limit,
            selector: Some(selector),
            always_allow: false,
            writer: None,
            defect: None,
            is_template: false,
            live: None,
            api_at: meta.place.clone(),
            limit_at: meta.place.clone(),
            selector_at: meta.place.clone(),
            meta,
        }
    }

    pub fn is_from(&self, source: &str) -> bool {
        self.writer.as_deref() == Some(source)
    }

    /// The kind and name of the workload that it was generated for.
    pub fn workload(&self) -> Option<(&str, &str)> {
        self.meta.annotation(WORKLOAD)?.split_once('/')
    }

    pub fn is_managed(&self) -> bool {
        self.writer.is_none() && self.meta.annotation(MANAGE) == Some("true")
    }

    pub fn same_spec(&self, other: &Self) -> bool {
        (self.limit, &self.selector, self.always_allow) == (other.limit, &other.selector, other.always_allow)
    }
}
