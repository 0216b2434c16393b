//! What `--trace` has found out about an environment, from the other side.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::model::{Doubt, Meta, Subject, Trace};

/// By the live object.
pub type Traces = HashMap<Subject, Trace>;

#[derive(Debug, Default)]
pub enum Traced {
    #[default]
    No,
    /// The environment is a cluster.
    Live {
        traces: Arc<Traces>,
        /// The branch that has the repo's files. `None` if they may be only in a checkout.
        branch: Option<String>,
    },
    /// The environment is the repo that deploys one.
    Declared {
        /// The live object that each of its own has become. Only a namespace can differ.
        live_names: HashMap<Subject, Subject>,
        /// The reasons of the doubts that the cluster has lifted.
        settled: HashSet<String>,
    },
}

impl Traced {
    pub fn traces(&self) -> Option<&Arc<Traces>> {
        match self {
            Self::Live { traces, .. } => Some(traces),
            _ => None,
        }
    }

    pub fn of(&self, live: &Meta) -> Option<&Trace> {
        self.traces()?.get(&live.into())
    }

    /// Whether the cluster has this object of the repo, and so shows all the pods and autoscalers around it.
    pub fn is_confirmed(&self, declared: &Meta) -> bool {
        matches!(self, Self::Declared { live_names, .. } if live_names.contains_key(&declared.into()))
    }

    /// A traced run edits only what the cluster has. Whatever else has that name there is a namesake.
    pub fn may_edit(&self, declared: &Meta) -> bool {
        !matches!(self, Self::Declared { .. }) || self.is_confirmed(declared)
    }

    pub fn settles(&self, doubt: &Doubt) -> bool {
        matches!(self, Self::Declared { settled, .. } if settled.contains(&doubt.reason))
    }
}
