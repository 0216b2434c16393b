//! One thing that a source found: an object that bears on evictions, or a gap in what it could see.

use std::sync::Arc;

use super::live::Live;
use super::{
    Budget, Gap, GapKind, HoldResource, Labels, Lineage, Meta, NO_NAMESPACE_YET, Place, Reference,
    Selector, SizeSource, Sizes, Str, Tracking, Workload,
};
use crate::text::secrets::Secrets;
use crate::yaml::json::fields;

#[derive(Clone, Debug)]
pub enum Object {
    Workload(Box<Workload>),
    PodTemplate(Box<PodTemplate>),
    Declared(Box<Declared>),
    Budget(Box<Budget>),
    Autoscaler(Box<Autoscaler>),
    Vpa(Box<Vpa>),
    Canary(Box<Canary>),
    EvictionAutoScaler(Box<EvictionAutoScaler>),
    ProportionalAutoscaler(Box<ProportionalAutoscaler>),
    Fact(Box<Fact>),
    Namespace(Box<Meta>),
    OwnedPods(Box<OwnedPods>),
    /// A custom resource of a kind that is not declared, and that may make pods.
    CustomResource(Box<CustomResource>),
    HoldResource(Box<HoldResource>),
    GitOps(Box<GitOpsObject>),
    RepeatedKey(Box<RepeatedKey>),
    /// Only when a cluster is read for a forecast.
    Live(Box<Live>),
    /// Only when a cluster is read to learn what deploys its objects.
    Tracking(Box<Tracking>),
    Gap(Box<Gap>),
}

/// A PodTemplate object, which a Rollout's `workloadRef` may name.
#[derive(Clone, Debug)]
pub struct PodTemplate {
    pub meta: Meta,
    pub pod_labels: Labels,
}

/// A workload that an operator makes from a custom resource, as an entry of `kinds` declares.
#[derive(Clone, Debug)]
pub struct Declared {
    pub workload: Workload,
    /// The name of a budget that the operator may make for it.
    pub operator_budget: Option<Str>,
    /// Whether it stands for the controlled workloads that its selector matches, whatever their names.
    pub matches_by_labels: bool,
    /// Whether an autoscaler that targets its resource changes its size. `None` leaves that to
    /// whether it is the resource's only workload.
    pub is_autoscaled: Option<bool>,
    /// Whether its resource leaves its size out, as a patch would.
    pub omits_size: bool,
}

/// A cluster-proportional-autoscaler, for one of its targets.
#[derive(Clone, Debug)]
pub struct ProportionalAutoscaler {
    /// That of its own Deployment.
    pub meta: Meta,
    pub target: Reference,
    /// Where its target and its ConfigMap are, if that is not its own namespace.
    pub namespace: Option<Str>,
    pub config_map: Option<Str>,
    /// The range that it puts in that ConfigMap if there is none.
    pub default_sizes: Option<Sizes>,
}

/// An object that matters only for one thing that it says about others.
#[derive(Clone, Debug)]
pub struct Fact {
    pub meta: Meta,
    pub says: Statement,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// A Node is in the cluster.
    Node,
    /// A PriorityClass has a negative value.
    NegativePriority,
    /// A CustomResourceDefinition gives its kind a scale subresource, or does not.
    Scale { kind: Str, has_scale: bool },
    /// A ConfigMap gives a cluster-proportional-autoscaler this range.
    ProportionalSizes(Option<Sizes>),
    /// Flagger's Deployment has these `-selector-labels`.
    FlaggerLabels(Vec<Str>),
}

/// A HorizontalPodAutoscaler, a KEDA ScaledObject or the like.
#[derive(Clone, Debug)]
pub struct Autoscaler {
    pub meta: Meta,
    pub target: Reference,
    pub sizes: Sizes,
    pub size_source: SizeSource,
    pub min_at: Place,
    pub max_at: Place,
}

/// A vertical autoscaler that evicts pods to resize them.
#[derive(Clone, Debug)]
pub struct Vpa {
    pub meta: Meta,
    pub target: Reference,
    pub mode_at: Place,
}

/// A Flagger Canary, which moves its target's pods to a `-primary` copy.
#[derive(Clone, Debug)]
pub struct Canary {
    pub meta: Meta,
    pub target: Reference,
    pub primary_min: Option<u32>,
    pub primary_max: Option<u32>,
    /// Whether either of those holds a variable.
    pub has_variable_size: bool,
    /// Whether it names an autoscaler, which Flagger then copies for the primary.
    pub has_autoscaler: bool,
}

/// The object in which eviction-autoscaler remembers a Deployment's size during a surge.
#[derive(Clone, Debug)]
pub struct EvictionAutoScaler {
    pub meta: Meta,
    pub deployment: Str,
    /// The size that it will return the Deployment to.
    pub usual_size: u32,
}

/// Live pods that have the same controller and the same labels.
#[derive(Clone, Debug)]
pub struct OwnedPods {
    /// The metadata of one of them.
    pub meta: Meta,
    pub count: u32,
    /// These two are known only if more than the pods' metadata was read.
    pub not_running: u32,
    pub runs_once: bool,
}

/// A Flux or Argo CD object, or a ConfigMap or Secret that one may take values or variables from.
#[derive(Clone, Debug)]
pub struct GitOpsObject {
    pub meta: Meta,
    /// Its `spec`. For a ConfigMap or a Secret: its decoded `data`, `labels` and `annotations`.
    pub body: serde_json::Value,
    /// The same with other values for the variables in it that are not known, if it has any.
    pub other_body: Option<serde_json::Value>,
    /// The values in it that came from a Secret, or from a file that git does not have.
    pub secrets: Secrets,
}

impl GitOpsObject {
    pub fn new(meta: Meta, body: serde_json::Value) -> Self {
        Self {
            meta,
            body,
            other_body: None,
            secrets: Secrets::default(),
        }
    }

    /// The object as it would be if its unknown variables had other values.
    pub fn with_other_body(&self) -> Self {
        Self::new(
            self.meta.clone(),
            self.other_body.as_ref().unwrap_or(&self.body).clone(),
        )
    }

    /// All the secrets that a deployer gets by reading it. An ApplicationSet takes only the name and the
    /// address from a cluster's Secret.
    pub fn secrets_for_reader(&self) -> Secrets {
        let mut secrets = self.secrets.clone();
        if self.meta.kind == "Secret" && !self.is_cluster_secret() {
            for text in fields(&self.body["data"]).filter_map(|(_, value)| value.as_str()) {
                secrets.add(&Secrets::in_text(text));
            }
        }
        secrets
    }

    /// Whether it is a Secret that registers a cluster with Argo CD.
    pub fn is_cluster_secret(&self) -> bool {
        self.meta.kind == "Secret" && self.body["labels"][super::ARGO_SECRET_TYPE] == "cluster"
    }
}

/// A key that appears twice in one mapping of an object.
#[derive(Clone, Debug)]
pub struct RepeatedKey {
    /// The object, with the key's place instead of its own.
    pub meta: Meta,
    pub key: Str,
    /// Whether the second appearance comes from a `<<` merge key.
    pub by_merge: bool,
}

impl From<Gap> for Object {
    fn from(gap: Gap) -> Self {
        Self::Gap(Box::new(gap))
    }
}

/// Makes each partial workload an unreadable one. Half a workload is normally taken for a kustomize
/// patch, but where nothing could apply a patch, it is simply broken.
pub fn refuse_partials(objects: &mut [Object]) {
    for gap in objects.iter_mut().filter_map(Object::gap_mut) {
        if gap.kind == GapKind::Partial {
            gap.kind = GapKind::Unreadable;
        }
    }
}

/// The body of both `meta` and `meta_mut`, which differ only in how they borrow.
macro_rules! meta_of {
    ($object:expr, $($borrow:tt)+) => {
        match $object {
            Object::Workload(workload) => Some($($borrow)+ workload.meta),
            Object::PodTemplate(template) => Some($($borrow)+ template.meta),
            Object::Declared(declared) => Some($($borrow)+ declared.workload.meta),
            Object::Budget(budget) => Some($($borrow)+ budget.meta),
            Object::Autoscaler(autoscaler) => Some($($borrow)+ autoscaler.meta),
            Object::Vpa(vpa) => Some($($borrow)+ vpa.meta),
            Object::Canary(canary) => Some($($borrow)+ canary.meta),
            Object::EvictionAutoScaler(scaler) => Some($($borrow)+ scaler.meta),
            Object::ProportionalAutoscaler(scaler) => Some($($borrow)+ scaler.meta),
            Object::Fact(fact) => Some($($borrow)+ fact.meta),
            Object::OwnedPods(pods) => Some($($borrow)+ pods.meta),
            Object::GitOps(object) => Some($($borrow)+ object.meta),
            Object::RepeatedKey(repeated) => Some($($borrow)+ repeated.meta),
            Object::Namespace(meta) => Some($($borrow)+ **meta),
            Object::CustomResource(resource) => Some($($borrow)+ resource.meta),
            Object::HoldResource(resource) => Some($($borrow)+ resource.meta),
            Object::Live(_) | Object::Tracking(_) | Object::Gap(_) => None,
        }
    };
}

impl Object {
    pub fn meta(&self) -> Option<&Meta> {
        meta_of!(self, &)
    }

    pub fn meta_mut(&mut self) -> Option<&mut Meta> {
        meta_of!(self, &mut)
    }

    /// The workload that this is or declares, if it is of a kind that gets a budget.
    pub fn workload(&self) -> Option<&Workload> {
        match self {
            Self::Workload(workload) if workload.class.takes_budget() => Some(workload),
            Self::Declared(declared) => Some(&declared.workload),
            _ => None,
        }
    }

    /// Gives the object this namespace if it names none. A gap is left alone, because the objects
    /// that it hides may name any namespace.
    pub fn default_namespace_to(&mut self, namespace: &str) {
        if self.meta().is_some_and(|meta| meta.namespace.is_none()) {
            self.move_to_namespace(namespace);
        }
    }

    /// Puts the object in this namespace, whichever it names, as Flux's `targetNamespace` does.
    pub fn move_to_namespace(&mut self, namespace: &str) {
        match self {
            Self::Namespace(_) => {}
            Self::Gap(gap) => gap.confine_to(namespace),
            _ => {
                if let Some(meta) = self.meta_mut() {
                    meta.namespace = Some(namespace.into());
                }
                self.fill_in_namespace(namespace);
            }
        }
    }

    fn fill_in_namespace(&mut self, namespace: &str) {
        let filled = |labels: &Labels| -> Labels {
            labels
                .iter()
                .map(|(key, value)| (key, value.replace(NO_NAMESPACE_YET, namespace)))
                .collect()
        };
        let selector = match self {
            Self::Declared(declared) => {
                declared.workload.labels = filled(&declared.workload.labels);
                Some(&mut declared.workload.selector)
            }
            Self::Budget(budget) if budget.operator.is_some() => budget.selector.as_mut(),
            _ => None,
        };
        if let Some(selector) = selector.filter(|it| it.to_string().contains(NO_NAMESPACE_YET)) {
            *selector = Selector::of(&filled(&selector.match_labels()));
        }
    }

    pub fn set_lineage(&mut self, lineage: &Arc<Lineage>) {
        if let Self::Gap(gap) = self {
            gap.lineage = Some(lineage.clone());
        } else if let Some(meta) = self.meta_mut() {
            meta.lineage = Some(lineage.clone());
        }
    }

    pub fn budget(&self) -> Option<&Budget> {
        match self {
            Self::Budget(budget) => Some(budget),
            _ => None,
        }
    }

    pub fn gap(&self) -> Option<&Gap> {
        match self {
            Self::Gap(gap) => Some(gap),
            _ => None,
        }
    }

    pub fn gap_mut(&mut self) -> Option<&mut Gap> {
        match self {
            Self::Gap(gap) => Some(gap),
            _ => None,
        }
    }

    pub fn tracking(&self) -> Option<&Tracking> {
        match self {
            Self::Tracking(tracking) => Some(tracking),
            _ => None,
        }
    }

    pub fn gitops(&self) -> Option<&GitOpsObject> {
        match self {
            Self::GitOps(object) => Some(object),
            _ => None,
        }
    }

    /// Visits every place that the object remembers.
    pub fn for_each_place(&mut self, visit: &mut dyn FnMut(&mut Place)) {
        if let Some(meta) = self.meta_mut() {
            visit(&mut meta.place);
            for annotation in &mut meta.annotations {
                visit(&mut annotation.place);
            }
        }

        match self {
            Self::Workload(workload) => visit(&mut workload.replicas_at),
            Self::Declared(declared) => visit(&mut declared.workload.replicas_at),
            Self::Budget(budget) => {
                visit(&mut budget.api_at);
                visit(&mut budget.limit_at);
                visit(&mut budget.selector_at);
                if let Some(defect) = &mut budget.defect {
                    visit(&mut defect.place);
                }
            }
            Self::Autoscaler(autoscaler) => {
                visit(&mut autoscaler.min_at);
                visit(&mut autoscaler.max_at);
            }
            Self::Vpa(vpa) => visit(&mut vpa.mode_at),
            Self::HoldResource(resource) => {
                if let Some(turned_off) = &mut resource.turned_off {
                    visit(&mut turned_off.place);
                }
            }
            Self::Gap(gap) => visit(&mut gap.place),
            _ => {}
        }
    }
}

/// A resource whose operator may make pods that are not in the source.
#[derive(Clone, Debug)]
pub struct CustomResource {
    pub meta: Meta,
    /// Whether it evidently does, and nothing says which.
    pub has_unknown_pods: bool,
}
