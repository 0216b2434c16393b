//! Finds the groups of pods that a selector matches, without looking at each.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use index_vec::IndexVec;

use super::{Group, GroupId};
use crate::model::scheduling::PodTerm;
use crate::model::{Budget, Labels, Requirement, Selector, Str};

/// The one label that every namespace has.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

pub fn labels_of<'a>(namespaces: &'a HashMap<Str, Labels>, name: &str) -> Cow<'a, Labels> {
    match namespaces.get(name) {
        Some(labels) => Cow::Borrowed(labels),
        None => Cow::Owned(Labels::from_iter([(NAMESPACE_NAME, name)])),
    }
}

pub struct GroupIndex<'a> {
    groups: &'a IndexVec<GroupId, Group>,
    namespaces: &'a HashMap<Str, Labels>,
    by_namespace: HashMap<&'a str, Vec<GroupId>>,
    /// By namespace, key and value.
    by_label: HashMap<(&'a str, &'a str, &'a str), Vec<GroupId>>,
}

impl<'a> GroupIndex<'a> {
    pub fn new(groups: &'a IndexVec<GroupId, Group>, namespaces: &'a HashMap<Str, Labels>) -> Self {
        let (mut by_namespace, mut by_label) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (id, group) in groups.iter_enumerated() {
            let namespace = group.template.namespace.as_str();
            by_namespace.entry(namespace).or_default().push(id);
            for (key, value) in group.template.labels.iter() {
                by_label
                    .entry((namespace, key, value))
                    .or_default()
                    .push(id);
            }
        }
        Self {
            groups,
            namespaces,
            by_namespace,
            by_label,
        }
    }

    pub fn selected_by(&self, budget: &Budget) -> Vec<GroupId> {
        let namespace = budget.meta.namespace().unwrap_or("default");
        budget
            .selector
            .as_ref()
            .map_or(Vec::new(), |it| self.matching(namespace, it))
    }

    /// Sorted.
    pub fn matching_term(&self, term: &PodTerm) -> Vec<GroupId> {
        let Some(selector) = &term.selector else {
            return Vec::new();
        };
        let mut namespaces: BTreeSet<&str> = term.namespaces.iter().map(Str::as_str).collect();
        if let Some(wanted) = &term.namespace_selector {
            let is_wanted = |name: &&&str| wanted.matches(&labels_of(self.namespaces, name));
            namespaces.extend(self.by_namespace.keys().filter(is_wanted));
        }

        let mut found: Vec<GroupId> = namespaces
            .iter()
            .flat_map(|it| self.matching(it, selector))
            .collect();
        found.sort_unstable();
        found
    }

    fn matching<'s>(&'s self, namespace: &'s str, selector: &'s Selector) -> Vec<GroupId> {
        let having = |requirement: &'s Requirement| -> Option<Vec<&Vec<GroupId>>> {
            let values = BTreeSet::from_iter(requirement.required_values()?);
            let lists = values
                .into_iter()
                .map(|it| self.by_label.get(&(namespace, &requirement.key, it)));
            Some(lists.flatten().collect())
        };
        let narrowest = selector
            .requirements()
            .iter()
            .filter_map(having)
            .min_by_key(|lists| lists.iter().map(|it| it.len()).sum::<usize>());
        let candidates =
            narrowest.unwrap_or_else(|| Vec::from_iter(self.by_namespace.get(namespace)));

        let all = candidates.into_iter().flatten().copied();
        all.filter(|id| selector.matches(&self.groups[*id].template.labels))
            .collect()
    }
}
