//! An object's identity and `metadata`.

use std::fmt;
use std::sync::Arc;

use super::{
    Applied, Defect, Doubt, DoubtCause, LOCAL_CONFIG, Labels, Lineage, Place, ROLLOUT_HASH, Str,
    TEMPLATE_HASH, names,
};

/// What tells one object from another in an environment. Keys sort by namespace first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub kind: &'a str,
}

impl Key<'_> {
    /// As a manifest has it that names no namespace.
    pub fn in_any_namespace(self) -> Self {
        Self {
            namespace: None,
            ..self
        }
    }
}

/// Names another object in the same namespace, as a `scaleTargetRef` does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub kind: Str,
    pub name: Str,
}

/// An entry of `ownerReferences`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub api_version: Str,
    pub kind: Str,
    pub name: Str,
    pub uid: Str,
}

impl Owner {
    /// `None` unless the object is from a cluster, and so has a uid.
    pub fn of(meta: &Meta) -> Option<Self> {
        Some(Self {
            api_version: meta.api_version.clone(),
            kind: meta.kind.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone()?,
        })
    }

    /// Whether its kind is one of Kubernetes' own. The group of a custom resource has a dot.
    pub fn is_built_in(&self) -> bool {
        !self.api_version.contains('.')
    }

    /// For a ReplicaSet: the kind and name of its own owner.
    ///
    /// A ReplicaSet is named after its owner, plus the hash that its pods carry as a label. So the
    /// owner can be told without listing ReplicaSets, most of which are old revisions.
    pub fn above(&self, pod_labels: &Labels) -> Option<(&'static str, &str)> {
        let owner_by = |kind, hash_label| {
            let hash = pod_labels
                .get(hash_label)
                .filter(|_| self.kind == "ReplicaSet")?;
            Some((kind, self.name.strip_suffix(hash)?.strip_suffix('-')?))
        };
        owner_by("Rollout", ROLLOUT_HASH).or_else(|| owner_by("Deployment", TEMPLATE_HASH))
    }
}

#[derive(Clone, Debug)]
pub struct Annotation {
    pub key: Str,
    pub value: Str,
    pub place: Place,
    /// Set if the value is not text, as when its quotes were forgotten.
    pub defect: Option<Box<Defect>>,
}

#[derive(Clone, Debug)]
pub struct Meta {
    pub api_version: Str,
    pub kind: Str,
    pub namespace: Option<Str>,
    pub name: Str,
    pub labels: Labels,
    /// Only the annotations that pdbops reads.
    pub annotations: Vec<Annotation>,
    /// The team that its labels or annotations name. That has nothing to do with `ownerReferences`.
    pub owner: Option<Arc<str>>,
    pub uid: Option<Str>,
    /// The owner with `controller: true`.
    pub controller: Option<Box<Owner>>,
    /// Whether it has a `deletionTimestamp`.
    pub terminating: bool,
    /// Where its name is written.
    pub place: Place,
    /// The root that it came from, unless that is a plain file, a stream or a cluster.
    pub lineage: Option<Arc<Lineage>>,
    /// Why the cluster may have something else than what was read. `None` if that is certain.
    pub doubt: Option<Arc<Doubt>>,
}

impl Meta {
    pub fn new(
        api_version: &str,
        kind: &str,
        namespace: Option<Str>,
        name: &str,
        place: Place,
    ) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace,
            name: name.into(),
            labels: Labels::default(),
            annotations: Vec::new(),
            owner: None,
            uid: None,
            controller: None,
            terminating: false,
            place,
            lineage: None,
            doubt: None,
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn key(&self) -> Key<'_> {
        self.key_in_namespace(&self.kind, &self.name)
    }

    /// The key of an object that this one refers to.
    pub fn key_of<'a>(&'a self, other: &'a Reference) -> Key<'a> {
        self.key_in_namespace(&other.kind, &other.name)
    }

    /// The key of another object in this one's namespace.
    pub fn key_in_namespace<'a>(&'a self, kind: &'a str, name: &'a str) -> Key<'a> {
        Key {
            namespace: self.namespace(),
            name,
            kind,
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        let annotation = self
            .annotations
            .iter()
            .rfind(|annotation| annotation.key == key)?;
        Some(&annotation.value)
    }

    /// Whether kustomize, and so Flux, leaves it out of what is applied.
    pub fn is_local_config(&self) -> bool {
        self.annotation(LOCAL_CONFIG)
            .is_some_and(|value| value != "false")
    }

    pub fn add_doubt(&mut self, doubt: &Arc<Doubt>) {
        self.doubt = Doubt::gravest(self.doubt.iter().chain([doubt])).cloned();
    }

    pub fn doubt_cause(&self) -> Option<DoubtCause> {
        Some(self.doubt.as_ref()?.cause)
    }

    /// The doubt that its own annotations raise, by keeping its deployer from updating it.
    pub fn doubt_from_annotations(&self) -> Option<Arc<Doubt>> {
        let (Applied::Perhaps(key) | Applied::Never(key)) = self.applied() else {
            return None;
        };
        let reason = format!("`{key}` keeps {} from being kept up to date", self.title());
        Some(Doubt::new(DoubtCause::Suspended, reason, &self.place))
    }

    /// For a pod of a ReplicaSet: the Deployment or Rollout that owns the ReplicaSet.
    pub fn owner_of_replica_set(&self) -> Option<Key<'_>> {
        let (kind, name) = self.controller.as_ref()?.above(&self.labels)?;
        Some(self.key_in_namespace(kind, name))
    }

    /// "Deployment shop/web".
    pub fn title(&self) -> String {
        format!("{} {self}", self.kind)
    }
}

/// "shop/web".
impl fmt::Display for Meta {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&names::qualified(self.namespace(), &self.name))
    }
}
