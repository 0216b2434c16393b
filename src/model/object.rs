//! One thing that a source found: an object that bears on evictions, or a gap in what it could see.

use std::fmt;

use super::{Baseline, Budget, Labels, Place, Sizes, Str, Workload};

#[derive(Clone, Debug)]
pub struct Annotation {
    pub key: Str,
    pub value: Str,
    pub place: Place,
}

/// Another object in the same namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub kind: Str,
    pub name: Str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub api_version: Str,
    pub kind: Str,
    pub name: Str,
    pub uid: Str,
}

#[derive(Clone, Debug)]
pub struct Meta {
    pub api_version: Str,
    pub kind: Str,
    pub namespace: Option<Str>,
    pub name: Str,
    pub labels: Labels,
    /// Only those that pdbops reads.
    pub annotations: Vec<Annotation>,
    pub uid: Option<Str>,
    pub controller: Option<Box<Owner>>,
    pub terminating: bool,
    pub place: Place,
}

/// What tells one object from another in an environment: namespace, name, kind.
pub type Key<'a> = (Option<&'a str>, &'a str, &'a str);

impl Meta {
    pub fn new(api_version: &str, kind: &str, namespace: Option<Str>, name: &str, place: Place) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            name: name.into(),
            labels: Labels::default(),
            annotations: Vec::new(),
            uid: None,
            controller: None,
            terminating: false,
            namespace,
            place,
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn key(&self) -> Key<'_> {
        (self.namespace(), &self.name, &self.kind)
    }

    /// The key of an object that this one refers to.
    pub fn key_of<'a>(&'a self, other: &'a Reference) -> Key<'a> {
        (self.namespace(), &other.name, &other.kind)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.iter().rfind(|annotation| annotation.key == key).map(|annotation| annotation.value.as_str())
    }

    /// For a pod of a ReplicaSet: the kind and name of the Deployment or Rollout behind it. A ReplicaSet
    /// is named after that, plus the hash that its pods carry.
    pub fn grandparent(&self) -> Option<Key<'_>> {
        let owner = self.controller.as_ref().filter(|owner| owner.kind == "ReplicaSet")?;
        [("Rollout", super::ROLLOUT_HASH), ("Deployment", super::TEMPLATE_HASH)].into_iter().find_map(
            |(kind, label)| {
                Some((self.namespace(), owner.name.strip_suffix(self.labels.get(label)?)?.strip_suffix('-')?, kind))
            },
        )
    }

    /// "Deployment shop/web".
    pub fn title(&self) -> String {
        format!("{} {self}", self.kind)
    }
}

impl fmt::Display for Meta {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&super::names::qualified(self.namespace(), &self.name))
    }
}

/// A HorizontalPodAutoscaler or a KEDA ScaledObject.
#[derive(Clone, Debug)]
pub struct Autoscaler {
    pub meta: Meta,
    pub target: Reference,
    pub sizes: Sizes,
    pub baseline: Baseline,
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
}

/// A workload that a custom resource stands for.
#[derive(Clone, Debug)]
pub struct Declared {
    pub workload: Workload,
    pub operator_budget: Option<Str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// It should have been readable, and was not.
    Unreadable,
    /// It cannot be seen from here.
    NotVisible,
    /// A workload with neither selector nor pod labels: a patch, where there is something to apply it.
    Partial,
}

#[derive(Clone, Debug)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
    pub help: String,
    /// `None` if it may hide objects of any namespace.
    pub namespace: Option<Str>,
    pub place: Place,
}

impl Gap {
    pub fn unreadable(message: impl Into<String>, help: impl Into<String>, place: Place) -> Self {
        Self { kind: GapKind::Unreadable, message: message.into(), help: help.into(), namespace: None, place }
    }

    pub fn not_visible(message: impl Into<String>, help: impl Into<String>, place: Place) -> Self {
        Self { kind: GapKind::NotVisible, ..Self::unreadable(message, help, place) }
    }

    pub fn within(self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(Str::from), ..self }
    }
}

/// A Flux or Argo CD object that says where more manifests are, or a ConfigMap that one may draw on.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub meta: Meta,
    /// Its `spec`, or a ConfigMap's `data`.
    pub body: serde_json::Value,
}

#[derive(Clone, Debug)]
pub enum Object {
    Workload(Box<Workload>),
    /// A Rollout that takes its pod template from another object.
    Borrower(Box<Workload>, Reference),
    /// A PodTemplate, with its pods' labels.
    Template(Box<Meta>, Labels),
    Declared(Box<Declared>),
    Budget(Box<Budget>),
    Autoscaler(Box<Autoscaler>),
    Vpa(Box<Vpa>),
    Canary(Box<Canary>),
    /// An EvictionAutoScaler, with its target and the size that it will return it to.
    SurgeRecord(Box<Meta>, Str, u32),
    Namespace(Box<Meta>),
    /// So many live pods with these labels, under this controller.
    OwnedPods(Box<Meta>, u32),
    /// A custom resource that may make pods.
    Custom(Box<Meta>),
    Pointer(Box<Pointer>),
    /// An object with a key that stands twice; true if a `<<` overrides it.
    RepeatedKey(Box<Meta>, Str, bool),
    Gap(Box<Gap>),
}

impl From<Gap> for Object {
    fn from(gap: Gap) -> Self {
        Self::Gap(Box::new(gap))
    }
}

macro_rules! meta_of {
    ($object:expr, $($borrow:tt)+) => {
        match $object {
            Object::Workload(workload) | Object::Borrower(workload, _) => Some($($borrow)+ workload.meta),
            Object::Declared(declared) => Some($($borrow)+ declared.workload.meta),
            Object::Budget(budget) => Some($($borrow)+ budget.meta),
            Object::Autoscaler(scaler) => Some($($borrow)+ scaler.meta),
            Object::Vpa(vpa) => Some($($borrow)+ vpa.meta),
            Object::Canary(canary) => Some($($borrow)+ canary.meta),
            Object::Pointer(pointer) => Some($($borrow)+ pointer.meta),
            Object::Template(meta, _)
            | Object::SurgeRecord(meta, ..)
            | Object::Namespace(meta)
            | Object::OwnedPods(meta, _)
            | Object::Custom(meta)
            | Object::RepeatedKey(meta, ..) => Some($($borrow)+ **meta),
            Object::Gap(_) => None,
        }
    };
}

impl Object {
    pub fn meta(&self) -> Option<&Meta> {
        meta_of!(self, &)
    }

    fn meta_mut(&mut self) -> Option<&mut Meta> {
        meta_of!(self, &mut)
    }

    /// The workload that this is or stands for, if it is one that takes a budget.
    pub fn workload(&self) -> Option<&Workload> {
        match self {
            Self::Workload(workload) | Self::Borrower(workload, _) => {
                Some(&**workload).filter(|w| w.class.takes_budget())
            }
            Self::Declared(declared) => Some(&declared.workload),
            _ => None,
        }
    }

    /// Gives the object a namespace if it has none, or in any case if `force`.
    pub fn place_in(&mut self, namespace: &str, force: bool) {
        let slot = match self {
            Self::Namespace(_) => None,
            // Unless all is forced into one namespace, what is hidden may name any.
            Self::Gap(gap) => Some(&mut gap.namespace).filter(|_| force),
            _ => self.meta_mut().map(|meta| &mut meta.namespace),
        };
        if let Some(slot) = slot.filter(|slot| force || slot.is_none()) {
            *slot = Some(namespace.into());
        }
    }

    /// Visits every place that the object remembers.
    pub fn for_each_place(&mut self, visit: &mut dyn FnMut(&mut Place)) {
        if let Some(meta) = self.meta_mut() {
            visit(&mut meta.place);
            meta.annotations.iter_mut().for_each(|annotation| visit(&mut annotation.place));
        }
        let more = match self {
            Self::Workload(workload) | Self::Borrower(workload, _) => vec![&mut workload.replicas_at],
            Self::Declared(declared) => vec![&mut declared.workload.replicas_at],
            Self::Budget(budget) => {
                let places = [&mut budget.api_at, &mut budget.limit_at, &mut budget.selector_at];
                places.into_iter().chain(budget.defect.as_mut().map(|defect| &mut defect.place)).collect()
            }
            Self::Autoscaler(scaler) => vec![&mut scaler.min_at, &mut scaler.max_at],
            Self::Vpa(vpa) => vec![&mut vpa.mode_at],
            Self::Gap(gap) => vec![&mut gap.place],
            _ => Vec::new(),
        };
        more.into_iter().for_each(visit);
    }
}
