//! Reads pods in full where their metadata cannot explain a budget that allows no eviction.
//!
//! The metadata is all that most pods are needed for, and is a fraction of their size. But it does not tell a
//! pod that runs once, whose budget blocks on purpose, nor one that is Pending, which any drain may evict.

use std::collections::{BTreeSet, HashMap};

use futures_util::{StreamExt, stream};

use super::discovery::Served;
use super::list::Lister;
use crate::model::{Class, Labels, Object, Selector, Str};
use crate::source::Found;

const MOST_AT_ONCE: usize = 8;

pub async fn read(lister: &Lister<'_>, pods: &Served, found: &mut Found) {
    let namespaces = namespaces_in_question(&found.objects);
    if namespaces.is_empty() {
        return;
    }
    found.objects.retain(|object| {
        let namespace = object.meta().and_then(|meta| meta.namespace());
        !is_pod(object) || namespace.is_none_or(|it| !namespaces.contains(it))
    });
    let lists = stream::iter(&namespaces).map(|namespace| lister.list_in_full(pods, namespace));
    for list in lists.buffered(MOST_AT_ONCE).collect::<Vec<_>>().await {
        found.absorb(list);
    }
}

fn namespaces_in_question(objects: &[Object]) -> BTreeSet<Str> {
    let mut namespaces = BTreeSet::new();
    let mut blocking = HashMap::<&Str, Vec<&Selector>>::new();
    for budget in objects.iter().filter_map(Object::budget) {
        let (Some(status), Some(namespace)) = (budget.live, &budget.meta.namespace) else {
            continue;
        };
        if status.allowed == 0 && status.expected > 0 && status.healthy < status.desired.max(1) {
            namespaces.insert(namespace.clone());
        } else if status.allowed == 0 {
            blocking
                .entry(namespace)
                .or_default()
                .extend(&budget.selector);
        }
    }

    for (namespace, labels) in objects.iter().filter_map(pod_that_may_run_once) {
        let mut selectors = blocking.get(namespace).into_iter().flatten();
        if !namespaces.contains(namespace) && selectors.any(|selector| selector.matches(labels)) {
            namespaces.insert(namespace.clone());
        }
    }
    namespaces
}

fn is_pod(object: &Object) -> bool {
    match object {
        Object::Workload(workload) => workload.class == Class::BarePod,
        _ => matches!(object, Object::OwnedPods(_)),
    }
}

/// The namespace and labels of a pod that none of Kubernetes' own controllers runs.
fn pod_that_may_run_once(object: &Object) -> Option<(&Str, &Labels)> {
    let meta = object.meta().filter(|_| is_pod(object))?;
    let is_built_in = meta.controller.as_ref().is_some_and(|it| it.is_built_in());
    (!is_built_in).then_some((meta.namespace.as_ref()?, &meta.labels))
}
