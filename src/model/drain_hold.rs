//! A budget that blocks on purpose, until its controller finds it safe to let the pods go.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Meta, Place, Str};
use crate::text::keyword::keyword_enum;

keyword_enum!(Lifts, "way to lift", {
    OnCordon = "on-cordon",
    OnEviction = "on-eviction",
    WhenPodsEnd = "when-pods-end",
    WhenHealthy = "when-healthy",
});

#[derive(Clone, Debug)]
pub struct DrainHold {
    pub controller: String,
    pub lifts: Lifts,
    /// The label that names a pod's failure domain, if all the pods of one may go together.
    pub domain_label: Option<Str>,
    /// It lifts only while each of these has a node that is not cordoned.
    pub needs_nodes: BTreeSet<BTreeSet<Str>>,
    /// Completes "It holds a drain until …".
    pub until: String,
    /// What to do about its trouble, or else what to know.
    pub help: String,
    pub trouble: Option<Trouble>,
}

/// Why a hold does not lift. Each is a clause that can follow "since".
#[derive(Clone, Debug)]
pub enum Trouble {
    /// Something must recover first, and may do so by itself.
    Waiting(String),
    /// It never will, unless a person steps in.
    Stuck(String),
}

/// A custom resource that the description of a hold reads.
#[derive(Clone, Debug)]
pub struct HoldResource {
    pub meta: Meta,
    /// The controller whose description that is, and the variable that it is listed in.
    pub controller: Str,
    pub variable: Str,
    /// Only its name and the fields that are asked for.
    pub body: Value,
    /// Set if the resource has its controller's budgets turned off.
    pub turned_off: Option<TurnedOff>,
}

#[derive(Clone, Debug)]
pub struct TurnedOff {
    /// What a drain may then do.
    pub risk: String,
    pub help: String,
    pub place: Place,
}

impl DrainHold {
    /// Whether a drain is all that it takes for the budget to let go.
    pub fn lifts_for_a_drain(&self) -> bool {
        self.trouble.is_none() && matches!(self.lifts, Lifts::OnCordon | Lifts::OnEviction)
    }
}

impl Trouble {
    pub fn reason(&self) -> &str {
        let (Self::Waiting(reason) | Self::Stuck(reason)) = self;
        reason
    }
}
