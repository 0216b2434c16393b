//! Takes changes as made, for `--after-plan` and for a solution. [`Cluster::link`] must follow them.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::{Budget, Cluster, Group, GroupId, PodId, Size, Today, WorkloadId};
use crate::engine::inventory::Inventory;
use crate::model::live::{Phase, Template, Updates};
use crate::model::scheduling::Needs;
use crate::model::{self, Action, Edit, Meta, Origin, Place, PolicyApi, Subject};

impl Cluster {
    pub fn apply<'e>(&mut self, edits: impl IntoIterator<Item = &'e Edit>, inventory: &Inventory) {
        for Edit { object, action } in edits {
            match action {
                Action::Create(limit, selector) => {
                    let (api, place) = (PolicyApi::V1, Place::of(Origin::Cluster));
                    let meta = Meta::new(
                        api.as_str(),
                        &object.kind,
                        object.namespace.clone(),
                        &object.name,
                        place,
                    );
                    let mut spec = model::Budget::new(meta, api, *limit, selector.clone());
                    // Only pdbops creates budgets. That it is generated matters here, and not by which run.
                    spec.writer = Some(Default::default());
                    self.put_budget(object, Some(spec));
                }
                Action::Delete => self.put_budget(object, None),
                Action::Replicas(count) => {
                    for id in inventory.sized_by(object) {
                        let subject = Subject::from(&inventory.workloads[id].meta);
                        if let Some(workload) = self.workloads.position(|it| it.subject == subject)
                        {
                            self.scale_up(workload, *count);
                        }
                    }
                }
                Action::Limit(_) | Action::Selector(_) | Action::AlwaysAllow(_) => {
                    if let Some(id) = self.budget(object) {
                        Rc::make_mut(&mut self.budgets[id].spec).apply(action);
                    }
                }
            }
        }
    }

    /// The budgets stay sorted.
    fn put_budget(&mut self, subject: &Subject, spec: Option<model::Budget>) {
        let position = self
            .budgets
            .raw
            .partition_point(|it| it.spec.meta.key() < subject.key());
        let end = position + usize::from(self.budget(subject).is_some());
        let new = spec.map(|spec| Budget::new(spec, &HashMap::new()));
        self.budgets.raw.splice(position..end, new);
    }

    /// Gives a workload at least so many replicas. The new pods that the API server admits are yet to be
    /// scheduled, and become Ready if the replacement of any of its pods would.
    fn scale_up(&mut self, id: WorkloadId, count: u32) {
        let workload = &self.workloads[id];
        let running = workload
            .pods
            .iter()
            .filter(|it| self.pods[**it].today.is_some_and(Today::is_running));
        let best = running.min_by_key(|it| self.pods[**it].next_phase != Phase::Ready);
        let (Size::Replicas(replicas), Some(&model)) = (workload.size, best) else {
            return;
        };
        let group = &self.groups[self.pods[model].next];
        let admitted = (0..count.saturating_sub(replicas))
            .take_while(|_| group.refusal.is_none() && self.admission.take_room(&group.template));
        for number in 1..=admitted.count() {
            let name = format!("{}-added-{number}", self.workloads[id].subject.name);
            let pod = self.add_pod(name.into(), self.pods[model].next, id);
            self.pods[pod].next_phase = self.pods[model].next_phase;
            self.pods[pod].today = Some(Today {
                node: None,
                phase: Phase::Pending,
                is_terminating: false,
            });
        }
        self.workloads[id].size = Size::Replicas(count.max(replicas));
    }

    /// Changes a workload's template. If it rolls out, its pods change where they are.
    pub fn edit_pods(&mut self, id: WorkloadId, edit: impl Fn(&mut Needs)) {
        match self.workloads[id].updates {
            updates if updates.are_held() => {}
            Updates::OnDelete => self.edit_replacements(id, edit),
            _ => self.edit_in_place(id, edit),
        }
    }

    fn edit_replacements(&mut self, id: WorkloadId, edit: impl Fn(&mut Needs)) {
        let mut edited = HashMap::new();
        for pod in self.workloads[id].pods.clone() {
            let next = self.pods[pod].next;
            let new = *edited
                .entry(next)
                .or_insert_with(|| self.add_group(self.edited(next, &edit)));
            self.set_next(pod, new);
        }
    }

    fn edit_in_place(&mut self, id: WorkloadId, edit: impl Fn(&mut Needs)) {
        let pods = self.workloads[id].pods.iter().map(|it| &self.pods[*it]);
        for group in BTreeSet::from_iter(pods.flat_map(|it| [it.group, it.next])) {
            let pods = std::mem::take(&mut self.groups[group].pods);
            self.groups[group] = Group {
                pods,
                ..self.new_group(self.edited(group, &edit))
            };
        }
    }

    /// The group's template after the edit, as the API server would fill it in.
    pub fn edited(&self, group: GroupId, edit: impl Fn(&mut Needs)) -> Arc<Template> {
        let mut template = (*self.groups[group].template).clone();
        edit(Arc::make_mut(&mut template.needs));
        self.admission.fill_in(&mut template);
        Arc::new(template)
    }

    pub fn delete_pod(&mut self, pod: PodId) {
        if let Some(today) = &mut self.pods[pod].today {
            today.is_terminating = true;
        }
    }
}
