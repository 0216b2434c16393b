//! An environment's workloads, sorted so that they can be found by key or by namespace.

use std::ops::{Index, IndexMut, Range};

use index_vec::IndexVec;

use crate::model::{Key, Workload};

index_vec::define_index_type! {
    /// A workload's position in [`Workloads`].
    pub struct WorkloadId = u32;
}

/// Sorted by key. Keys sort by namespace first, so each namespace is one range of ids, and the
/// workloads that name no namespace come before all others. They stay in the boxes that they were
/// decoded into, since a copy would double a large cluster's memory.
#[derive(Debug, Default)]
pub struct Workloads(IndexVec<WorkloadId, Box<Workload>>);

impl Workloads {
    pub fn new(workloads: impl IntoIterator<Item = impl Into<Box<Workload>>>) -> Self {
        let mut this = Self(workloads.into_iter().map(Into::into).collect());
        this.sort();
        this
    }

    /// Adds workloads, which changes the ids. One that gets a budget is never there twice.
    pub(in crate::engine) fn add(&mut self, more: Vec<Workload>) {
        if more.is_empty() {
            return;
        }
        self.0.extend(more.into_iter().map(Box::new));
        self.sort();
        self.0.dedup_by(|later, earlier| {
            later.meta.key() == earlier.meta.key() && later.class.takes_budget()
        });
    }

    fn sort(&mut self) {
        self.0.sort_by(|a, b| a.meta.key().cmp(&b.meta.key()));
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Workload) -> bool) {
        self.0.retain(|it| keep(it));
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Workload> {
        self.0.iter_mut().map(Box::as_mut)
    }

    pub fn iter(&self) -> impl Iterator<Item = (WorkloadId, &Workload)> {
        self.0.iter_enumerated().map(|(id, it)| (id, &**it))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, key: Key) -> Option<WorkloadId> {
        let found = self.0.binary_search_by(|other| other.meta.key().cmp(&key));
        found.ok()
    }

    /// The workloads that a reference such as a `scaleTargetRef` may mean. That is the one with
    /// this key, or else those of the same kind and name where one side names no namespace.
    pub fn targets(&self, key: Key) -> Vec<WorkloadId> {
        let find_in = |namespace| self.find(Key { namespace, ..key });
        if let Some(id) = find_in(key.namespace).or_else(|| find_in(None)) {
            return vec![id];
        }
        if key.namespace.is_some() {
            return Vec::new();
        }

        let mut found = Vec::new();
        let mut next = WorkloadId::new(0);
        while let Some(first_in_namespace) = self.0.get(next) {
            let namespace = first_in_namespace.meta.namespace();
            found.extend(find_in(namespace));
            next = self.in_namespace(namespace).end;
        }
        found
    }

    pub fn all(&self) -> Range<WorkloadId> {
        WorkloadId::new(0)..self.0.len_idx()
    }

    pub fn in_namespace(&self, namespace: Option<&str>) -> Range<WorkloadId> {
        let all = &self.0.raw;
        let start = all.partition_point(|workload| workload.meta.namespace() < namespace);
        let end = all.partition_point(|workload| workload.meta.namespace() <= namespace);
        WorkloadId::new(start)..WorkloadId::new(end)
    }

    pub fn of_namespace(
        &self,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &Workload> + Clone + use<'_> {
        self.0[self.in_namespace(namespace)].iter().map(Box::as_ref)
    }

    /// The workloads that may end up in the same namespace as an object in `namespace`, because
    /// either they or that object name none.
    pub fn possibly_in_namespace(&self, namespace: Option<&str>) -> Range<WorkloadId> {
        let unset = self.in_namespace(None);
        match namespace {
            Some(_) => unset,
            None => unset.end..self.0.len_idx(),
        }
    }
}

impl Index<WorkloadId> for Workloads {
    type Output = Workload;

    fn index(&self, id: WorkloadId) -> &Workload {
        &self.0[id]
    }
}

impl IndexMut<WorkloadId> for Workloads {
    fn index_mut(&mut self, id: WorkloadId) -> &mut Workload {
        &mut self.0[id]
    }
}
