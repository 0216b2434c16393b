//! A solution's cures as flags, and as one patch for each object.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cures::{Change, Cure};
use crate::engine::inventory::Inventory;
use crate::forecast::advice::Advice;
use crate::forecast::cluster::{Cluster, PoolId, WorkloadId};
use crate::forecast::pod_edit::{self, PodEdit};
use crate::forecast::result::{ObjectChange, Patch, SettingChange};
use crate::forecast::settings::{Basis, Setting};
use crate::model::{Action, Budget, Edit, Subject, edited_in, size_field};
use crate::yaml::json::nested;

pub fn of_setting(cluster: &Cluster, id: PoolId, setting: Setting) -> SettingChange {
    let pool = &cluster.pools[id];
    let mut description = setting.help(pool.settings());
    if let Some(configured) = &pool.configured
        && pool.basis(setting) == Basis::Cluster
    {
        let field = pool.provider.field_for(setting);
        let field = field
            .map(|it| format!("the `{it}` of "))
            .unwrap_or_default();
        description += &format!(", in {field}{}", configured.object.title());
    }
    SettingChange {
        pool: id.index(),
        setting,
        description,
        cost: setting.cost(pool.settings()),
    }
}

/// All that the cures do to one object.
#[derive(Default)]
struct Draft {
    /// Of two that set the same field, the later one.
    edits: Vec<Edit>,
    pod_edits: Option<(WorkloadId, Vec<PodEdit>)>,
    costs: Vec<String>,
}

pub fn of_objects(cluster: &Cluster, advice: &Advice, cures: &[Cure]) -> Vec<ObjectChange> {
    let mut drafts = BTreeMap::<&Subject, Draft>::new();
    for cure in cures {
        match &cure.change {
            Change::Setting(..) | Change::Deletion(_) => {}
            Change::Budget(_, way) => {
                for edit in &way.edits {
                    let draft = drafts.entry(&edit.object).or_default();
                    draft.edits.retain(|it| {
                        std::mem::discriminant(&it.action) != std::mem::discriminant(&edit.action)
                    });
                    draft.edits.push(edit.clone());
                }
                let last = way
                    .edits
                    .iter()
                    .rfind(|it| !matches!(it.action, Action::AlwaysAllow(_)))
                    .or(way.edits.last());
                if let Some(draft) = last.and_then(|edit| drafts.get_mut(&edit.object)) {
                    draft.costs.extend(way.cost.clone());
                }
            }
            Change::Pods(workload, edit) => {
                let draft = drafts
                    .entry(&cluster.workloads[*workload].subject)
                    .or_default();
                draft
                    .pod_edits
                    .get_or_insert((*workload, Vec::new()))
                    .1
                    .push(edit.clone());
                draft.costs.extend(edit.cost().map(str::to_owned));
            }
        }
    }
    drafts
        .into_iter()
        .map(|(object, draft)| draft.finish(object, cluster, advice))
        .collect()
}

/// These must follow the other changes, which decide what the pods come back as.
pub fn of_pods(
    cluster: &Cluster,
    inventory: &Inventory,
    cures: &[Cure],
) -> impl Iterator<Item = ObjectChange> {
    cures.iter().filter_map(|cure| {
        let Change::Deletion(pod) = cure.change else {
            return None;
        };
        let workload = &cluster.workload(pod).subject;
        Some(ObjectChange {
            object: Subject::new(
                "Pod",
                workload.namespace.as_deref(),
                &cluster.pods[pod].name,
            ),
            owner: inventory.owner_of_subject(workload),
            patch: Patch::Delete,
            description: pod_edit::deletion_help("it last"),
            cost: None,
            place: None,
        })
    })
}

impl Draft {
    fn finish(mut self, object: &Subject, cluster: &Cluster, advice: &Advice) -> ObjectChange {
        let budget = cluster.budget(object).map(|id| &*cluster.budgets[id].spec);
        let (mut spec, mut clauses, mut is_strategic) = (json!({}), Vec::new(), false);
        for edit in &self.edits {
            if let (Action::Limit(_), Some(old)) =
                (&edit.action, budget.and_then(Budget::written_limit))
            {
                spec[old.field()] = Value::Null;
            }
            for (field, value) in edit.fields() {
                spec[field] = value;
            }
            clauses.push(clause(edit, budget));
        }
        if let Some((workload, edits)) = &self.pod_edits {
            let text = cluster.workloads[*workload]
                .written
                .as_ref()
                .map_or("{}", |it| &it.json);
            let mut written: Value = serde_json::from_str(text).unwrap_or_default();
            is_strategic = written["containers"].is_null()
                && edits.iter().any(|it| matches!(it, PodEdit::Request(_)));
            for edit in edits {
                edit.add_to_patch(&mut spec, &mut written);
                clauses.push(edit.help());
            }
        }

        let remedy = advice.remedies.get(object);
        let (target, parent) = edited_in(object, remedy);
        let body = nested(&Vec::from_iter(parent.split('.')), spec);
        self.costs.dedup();
        ObjectChange {
            object: target.clone(),
            owner: budget.and_then(|_| advice.owners.get(object)).cloned(),
            patch: match is_strategic {
                _ if self.edits.iter().any(|it| it.action == Action::Delete) => Patch::Delete,
                true => Patch::Strategic(body),
                false => Patch::Merge(body),
            },
            description: clauses.join(", and "),
            cost: (!self.costs.is_empty()).then(|| self.costs.join(", and ")),
            place: remedy.and_then(|it| it.place.as_deref()).cloned(),
        }
    }
}

fn clause(edit: &Edit, budget: Option<&Budget>) -> String {
    match (&edit.action, budget.and_then(Budget::written_limit)) {
        (Action::Limit(new), Some(old)) if old.field() == new.field() => {
            format!("use `{new}`, not {}", old.amount())
        }
        (Action::Limit(new), Some(old)) => format!("use `{new}`, not `{old}`"),
        (Action::Limit(new), None) | (Action::Create(Some(new), _), _) => format!("use `{new}`"),
        (Action::Selector(selector) | Action::Create(None, selector), _) => {
            format!("select `{selector}`")
        }
        (Action::AlwaysAllow(true), _) => {
            "set `unhealthyPodEvictionPolicy: AlwaysAllow`".to_owned()
        }
        (Action::AlwaysAllow(false), _) => "remove `unhealthyPodEvictionPolicy`".to_owned(),
        (Action::Replicas(count), _) => format!("set `{}: {count}`", size_field(&edit.object.kind)),
        (Action::Delete, _) => "delete it".to_owned(),
    }
}
