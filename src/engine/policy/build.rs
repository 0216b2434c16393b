//! Makes the object for a budget that has been decided on.

use super::strategy::Basis;
use crate::config::Settings;
use crate::engine::environment::{Environment, generated_path};
use crate::engine::options::Options;
use crate::model::{
    Annotation, Budget, GROUP, Limit, Meta, Owner, Place, SOURCE, Selector, WORKLOAD, Workload,
};

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub environment: &'a Environment,
    pub options: &'a Options,
}

impl Builder<'_> {
    pub fn metadata(
        &self,
        workload: &Workload,
        settings: &Settings,
        name: &str,
        group: Option<&String>,
    ) -> Meta {
        let Environment {
            out,
            writer,
            version,
            ..
        } = self.environment;
        let workload = &workload.meta;
        let place = Place::in_file(&generated_path(out, workload.namespace(), name));
        let api_version = version.policy_api().as_str();
        let mut meta = Meta::new(
            api_version,
            Budget::KIND,
            workload.namespace.clone(),
            name,
            place,
        );

        meta.labels = settings.labels.iter().collect();
        meta.labels.set("app.kubernetes.io/managed-by", "pdbops");

        let workload_name = format!("{}/{}", workload.kind, workload.name);
        let configured = settings
            .annotations
            .iter()
            .map(|(key, value)| (key.as_str(), value));
        meta.annotations = configured
            .chain([(SOURCE, writer), (WORKLOAD, &workload_name)])
            .chain(group.map(|it| (GROUP, it)))
            .map(|(key, value)| Annotation {
                key: key.into(),
                value: value.into(),
                place: meta.place.clone(),
                defect: None,
            })
            .collect();
        meta.annotations.sort_by(|a, b| a.key.cmp(&b.key));
        meta.annotations.shrink_to_fit();
        meta
    }

    pub fn budget(
        &self,
        meta: Meta,
        limit: Limit,
        selector: Selector,
        is_stateless: bool,
    ) -> Budget {
        let Environment {
            writer, version, ..
        } = self.environment;
        Budget {
            always_allow: is_stateless && version.has_eviction_policy(),
            writer: Some(writer.into()),
            ..Budget::new(meta, version.policy_api(), Some(limit), selector)
        }
    }

    pub fn owner(&self, workload: &Workload, basis: Basis) -> Option<Owner> {
        // An owner reference would invite eviction-autoscaler to adopt the budget.
        if !self.options.owner_references || basis == Basis::Surge {
            return None;
        }
        let meta = &workload.meta;
        Some(Owner {
            api_version: meta.api_version.clone(),
            kind: meta.kind.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone()?,
        })
    }
}
