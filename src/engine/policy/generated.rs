//! A budget that has been decided on.

use super::strategy::Basis;
use crate::config::Settings;
use crate::engine::environment::{Environment, generated_path};
use crate::engine::inventory::WorkloadId;
use crate::model::{
    Annotation, Budget, GROUP, Key, Labels, Limit, Meta, Owner, Place, PolicyApi, SOURCE, Selector,
    Str, Subject, WORKLOAD, Workload,
};

/// It holds only what its file is made from. A large cluster has one for most workloads, and a whole [`Budget`] is
/// four times the size.
#[derive(Debug)]
pub struct Generated {
    /// Or the first member of its group. The budget is in the same namespace.
    pub workload: Subject,
    pub name: Str,
    /// The file that it goes to.
    pub path: Box<str>,
    pub api: PolicyApi,
    pub limit: Limit,
    pub basis: Basis,
    pub selector: Selector,
    pub always_allow: bool,
    /// The workload, with `--owner-references`.
    pub owner: Option<Box<Owner>>,
    pub group: Option<Box<ForGroup>>,
    writer: Str,
    /// These two are what the settings add.
    labels: Labels,
    annotations: Labels,
}

#[derive(Debug)]
pub struct ForGroup {
    pub name: String,
    /// Its members but the first.
    pub others: Vec<WorkloadId>,
}

/// What the policy has chosen for a budget.
pub struct Choice {
    pub name: String,
    pub limit: Limit,
    pub basis: Basis,
    pub selector: Selector,
    pub is_stateless: bool,
}

impl Generated {
    /// It has no owner and no group yet.
    pub fn new(
        environment: &Environment,
        workload: &Workload,
        settings: &Settings,
        choice: Choice,
    ) -> Self {
        let (meta, version) = (&workload.meta, environment.version);
        Self {
            workload: meta.into(),
            path: generated_path(&environment.out, meta.namespace(), &choice.name).into(),
            name: choice.name.into(),
            api: version.policy_api(),
            limit: choice.limit,
            basis: choice.basis,
            selector: choice.selector,
            always_allow: choice.is_stateless && version.has_eviction_policy(),
            owner: None,
            group: None,
            writer: environment.writer.as_str().into(),
            labels: settings.labels.iter().collect(),
            annotations: settings.annotations.iter().collect(),
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        self.workload.namespace.as_deref()
    }

    pub fn key(&self) -> Key<'_> {
        Key {
            namespace: self.namespace(),
            name: &self.name,
            kind: Budget::KIND,
        }
    }

    pub fn group_name(&self) -> Option<&str> {
        Some(&self.group.as_ref()?.name)
    }

    pub fn labels(&self) -> Labels {
        let own = [("app.kubernetes.io/managed-by", "pdbops")];
        self.labels.iter().chain(own).collect()
    }

    pub fn annotations(&self) -> Labels {
        let workload = format!("{}/{}", self.workload.kind, self.workload.name);
        let own = [(SOURCE, self.writer.as_str()), (WORKLOAD, &workload)];
        let group = self.group_name().map(|name| (GROUP, name));
        self.annotations.iter().chain(own).chain(group).collect()
    }

    /// As it would be read back from its file.
    pub fn to_budget(&self) -> Budget {
        let (namespace, place) = (self.workload.namespace.clone(), Place::in_file(&self.path));
        let annotation = |(key, value): (&str, &str)| Annotation {
            key: key.into(),
            value: value.into(),
            place: place.clone(),
            defect: None,
        };
        let meta = Meta {
            labels: self.labels(),
            annotations: self.annotations().iter().map(annotation).collect(),
            ..Meta::new(
                self.api.as_str(),
                Budget::KIND,
                namespace,
                &self.name,
                place.clone(),
            )
        };
        Budget {
            always_allow: self.always_allow,
            writer: Some(self.writer.clone()),
            ..Budget::new(meta, self.api, Some(self.limit), self.selector.clone())
        }
    }
}
