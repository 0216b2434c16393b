//! A PodDisruptionBudget.

use super::{
    Action, Amount, Applied, DrainHold, GROUP, Key, KubeVersion, Limit, MANAGE, Meta,
    OperatorField, Owner, Place, Selector, Str, WORKLOAD,
};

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

/// A reason for which the API server would refuse a budget or an annotation.
#[derive(Clone, Debug)]
pub struct Defect {
    pub problem: String,
    pub help: String,
    pub place: Place,
}

/// The counts in a live budget's `status`.
#[derive(Clone, Copy, Debug)]
pub struct LiveStatus {
    /// `disruptionsAllowed`.
    pub allowed: u32,
    /// `currentHealthy`.
    pub healthy: u32,
    /// `desiredHealthy`.
    pub desired: u32,
    /// `expectedPods`.
    pub expected: u32,
}

/// What is known of a budget that an operator makes.
#[derive(Clone, Debug)]
pub struct OperatorBudget {
    /// The custom resource that it is made from, as "Cluster shop/db".
    pub resource: String,
    /// The field of that resource that its number is taken from, if there is one.
    pub field: Option<Box<OperatorField>>,
    /// What to change in that if the budget blocks.
    pub help: String,
    /// What is left to do once that has been changed.
    pub after_edit: Option<String>,
    /// Whether the operator itself moves a pod that the budget holds, off a node that is drained.
    pub moves_pods: bool,
    /// The name of a workload that does so, if it is installed.
    pub moved_by: Option<Str>,
    /// If set, its `minAvailable` is all the pods that it selects, less so many.
    pub all_but: Option<u32>,
    /// Whether the user wrote its selector.
    pub copies_selector: bool,
}

#[derive(Clone, Debug)]
pub struct Budget {
    pub meta: Meta,
    pub api: PolicyApi,
    /// `None` if it has neither field. The API server accepts that, and then allows no eviction.
    pub limit: Option<Limit>,
    /// `None` selects nothing.
    pub selector: Option<Selector>,
    /// Whether it has `unhealthyPodEvictionPolicy: AlwaysAllow`.
    pub always_allow: bool,
    /// The pdbops source that generated it, from `pdbops.dev/source`; `None` if it is hand-written.
    pub writer: Option<Str>,
    pub defect: Option<Box<Defect>>,
    /// Whether it depends on variables or values that are not known, so that it may not be applied.
    pub is_template: bool,
    /// Whether its file lies under a kustomization that does not list it.
    pub is_unlisted: bool,
    pub live: Option<LiveStatus>,
    /// The message of its `DisruptionAllowed` condition, if the reason for that is `SyncFailed`.
    pub sync_failure: Option<Box<str>>,
    pub operator: Option<Box<OperatorBudget>>,
    /// What its `ownerReferences` name. Some operators do not mark theirs as the controller.
    pub owned_by: Option<Box<Owner>>,
    /// Set only for a forecast. The rules recognise holds themselves.
    pub hold: Option<Box<DrainHold>>,
    /// Whether a chart's template prints it.
    pub is_from_chart: bool,
    /// Whether its number may be that of other budgets too, as in a base that several overlays use.
    pub may_share_line: bool,
    /// Whether its file is on another branch than the one that this run commits to.
    pub is_on_other_branch: bool,
    pub api_at: Place,
    pub limit_at: Place,
    pub selector_at: Place,
}

impl Budget {
    pub const KIND: &str = "PodDisruptionBudget";

    /// How many pods may go, if an operator works its `minAvailable` out from that.
    pub fn all_but(&self) -> Option<u32> {
        self.operator.as_ref()?.all_but
    }

    /// Its number as a person writes it. An operator that works `minAvailable` out from how many pods
    /// may go is given a `maxUnavailable`.
    pub fn written_limit(&self) -> Option<Limit> {
        let may_go = self.all_but().map(Amount::Count);
        may_go.map(Limit::MaxUnavailable).or(self.limit)
    }

    /// Makes a change to its `spec`. Its status is then about an earlier one, and so is dropped.
    pub fn apply(&mut self, action: &Action) {
        match action {
            Action::Limit(limit) => self.set_written_limit(*limit),
            Action::Selector(selector) => self.selector = Some(selector.clone()),
            Action::AlwaysAllow(is_set) => self.always_allow = *is_set,
            Action::Create(..) | Action::Replicas(_) | Action::Delete => {}
        }
        (self.live, self.sync_failure) = (None, None);
    }

    fn set_written_limit(&mut self, limit: Limit) {
        let all_but = self.operator.as_mut().and_then(|it| it.all_but.as_mut());
        self.limit = Some(
            match (all_but, self.limit.and_then(Limit::min_count), limit) {
                (Some(all_but), Some(kept), Limit::MaxUnavailable(Amount::Count(may_go))) => {
                    let pods = kept.saturating_add(std::mem::replace(all_but, may_go));
                    Limit::MinAvailable(Amount::Count(pods.saturating_sub(may_go)))
                }
                _ => limit,
            },
        );
    }

    /// What would write it back after an edit, if pdbops knows nothing else of that: "the operator of
    /// RedisFailover shop/cache".
    pub fn unknown_operator(&self) -> Option<String> {
        if self.operator.is_some() || self.is_generated() {
            return None;
        }
        if let Some(owner) = &self.owned_by {
            let name = super::names::qualified(self.meta.namespace(), &owner.name);
            return Some(if owner.is_built_in() {
                format!("the controller that made it for {} {name}", owner.kind)
            } else {
                format!("the operator of {} {name}", owner.kind)
            });
        }
        // A manifest with this label is still written by whoever keeps the file.
        let manager = self.meta.labels.get("app.kubernetes.io/managed-by")?;
        let is_operator = self.meta.place.file().is_none() && manager.ends_with("operator");
        is_operator.then(|| manager.to_owned())
    }

    /// A valid budget, all of whose values have the place of its name.
    pub fn new(meta: Meta, api: PolicyApi, limit: Option<Limit>, selector: Selector) -> Self {
        Self {
            api,
            limit,
            selector: Some(selector),
            always_allow: false,
            writer: None,
            defect: None,
            is_template: false,
            is_unlisted: false,
            live: None,
            sync_failure: None,
            operator: None,
            owned_by: None,
            hold: None,
            is_from_chart: false,
            may_share_line: false,
            is_on_other_branch: false,
            api_at: meta.place.clone(),
            limit_at: meta.place.clone(),
            selector_at: meta.place.clone(),
            meta,
        }
    }

    /// Whether it is of another kind, such as a ZoneAwarePodDisruptionBudget. That covers pods, by
    /// rules of its own.
    pub fn is_other_kind(&self) -> bool {
        self.meta.kind != Self::KIND
    }

    /// Whether an operator moves the pods that it holds off a node that is drained.
    pub fn moves_pods(&self) -> bool {
        self.operator.as_ref().is_some_and(|it| it.moves_pods)
    }

    /// Whether it is a hold that its controller lifts as soon as a drain asks.
    pub fn lifts_for_a_drain(&self) -> bool {
        self.hold
            .as_ref()
            .is_some_and(|hold| hold.lifts_for_a_drain())
    }

    /// Whether it blocks on purpose, so that eviction-autoscaler adds a pod first.
    pub fn is_from_eviction_autoscaler(&self) -> bool {
        self.meta.annotation("ownedBy") == Some("EvictionAutoScaler")
    }

    /// Whether pdbops generated it for a group of workloads.
    pub fn is_for_group(&self) -> bool {
        self.is_generated() && self.meta.annotation(GROUP).is_some()
    }

    /// Whether pdbops generated it, from any source.
    pub fn is_generated(&self) -> bool {
        self.writer.is_some()
    }

    pub fn is_generated_by(&self, writer: &str) -> bool {
        self.writer.as_deref() == Some(writer)
    }

    /// The workload that it was generated for.
    pub fn workload(&self) -> Option<Key<'_>> {
        let (kind, name) = self.meta.annotation(WORKLOAD)?.split_once('/')?;
        Some(self.meta.key_in_namespace(kind, name))
    }

    /// Whether it is sure to reach a cluster of this version, and to be accepted there.
    pub fn takes_effect_on(&self, version: KubeVersion) -> bool {
        let may_be_left_out = self.is_template
            || self.is_unlisted
            || self.meta.is_local_config()
            || self.meta.applied() != Applied::Always;
        let is_served = version.serves(self.api) || self.operator.is_some();
        self.defect.is_none() && is_served && !may_be_left_out
    }

    /// Whether it is in a cluster, or in what kubectl printed of one.
    pub fn is_live(&self) -> bool {
        self.meta.place.is_live() || self.live.is_some()
    }

    /// Whether it is hand-written, and asks pdbops to keep its number up to date.
    pub fn is_managed(&self) -> bool {
        !self.is_generated() && self.meta.annotation(MANAGE) == Some("true")
    }

    pub fn same_spec(&self, other: &Self) -> bool {
        self.limit == other.limit
            && self.selector == other.selector
            && self.always_allow == other.always_allow
    }
}
