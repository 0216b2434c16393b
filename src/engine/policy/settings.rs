//! Resolves the settings of every object in an environment.

use std::collections::HashMap;
use std::rc::Rc;

use index_vec::IndexVec;

use crate::config::{EnvironmentConfig, Layer, Settings};
use crate::engine::inventory::{Inventory, WorkloadId};
use crate::model::{Gap, Meta, Workload};

pub struct AllSettings<'a> {
    config: EnvironmentConfig<'a>,
    /// The annotations of each Namespace, by its name; `None` if they have a mistake.
    namespaces: HashMap<&'a str, Option<Layer>>,
    /// Neighbours mostly have the same settings, and then share them.
    workloads: IndexVec<WorkloadId, Option<Rc<Settings>>>,
}

impl<'a> AllSettings<'a> {
    /// Each annotation with a mistake adds a gap.
    pub fn resolve(
        config: EnvironmentConfig<'a>,
        inventory: &'a Inventory,
        gaps: &mut Vec<Gap>,
    ) -> Self {
        let mut all = Self {
            config,
            namespaces: HashMap::new(),
            workloads: IndexVec::new(),
        };

        for (name, meta) in &inventory.namespaces {
            all.namespaces.insert(name, read_annotations(meta, gaps));
        }
        // A budget's settings are resolved only when a rule asks, but a mistake must always show.
        for budget in &inventory.budgets {
            read_annotations(&budget.meta, gaps);
        }
        all.workloads.reserve(inventory.workloads.len());
        for (_, workload) in inventory.workloads.iter() {
            let meta = &workload.meta;
            let own = read_annotations(meta, gaps).filter(|_| !all.has_bad_namespace(meta));
            let settings = own.map(|own| all.layered(meta, Some(workload), &own));
            let previous = all.workloads.last().cloned().flatten();
            let same = previous.filter(|it| Some(&**it) == settings.as_ref());
            all.workloads.push(same.or_else(|| settings.map(Rc::new)));
        }
        all
    }

    pub fn of_workload(&self, id: WorkloadId) -> Option<&Settings> {
        self.workloads[id].as_deref()
    }

    pub fn of_object(&self, meta: &Meta) -> Settings {
        let own = Layer::from_annotations(meta).unwrap_or_default();
        self.layered(meta, None, &own)
    }

    /// Whether the annotations of the object or of its Namespace have a mistake.
    pub fn are_bad_for(&self, meta: &Meta) -> bool {
        self.has_bad_namespace(meta) || Layer::from_annotations(meta).is_err()
    }

    fn has_bad_namespace(&self, meta: &Meta) -> bool {
        let layer = meta.namespace().and_then(|name| self.namespaces.get(name));
        layer.is_some_and(Option::is_none)
    }

    fn layered(&self, meta: &Meta, workload: Option<&Workload>, own: &Layer) -> Settings {
        let namespace = meta
            .namespace()
            .and_then(|name| self.namespaces.get(name)?.as_ref());
        Settings::resolve(self.config, meta, workload, namespace, own)
    }
}

fn read_annotations(meta: &Meta, gaps: &mut Vec<Gap>) -> Option<Layer> {
    match Layer::from_annotations(meta) {
        Ok(layer) => Some(layer),
        Err(gap) => {
            gaps.push(*gap);
            None
        }
    }
}
