//! What the API server would do to a new pod now: fill in its priority and its requests, or refuse it.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use crate::forecast::snapshot::Snapshot;
use crate::model::admission::{LimitRange, PriorityClass, Quota, SecurityFault, SecurityLevel};
use crate::model::demand::{Container, Demand, amount_of, quantity};
use crate::model::live::Template;
use crate::model::scheduling::Needs;
use crate::model::{Str, Subject};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";

#[derive(Clone, Default)]
pub struct Admission {
    /// `None` if they were not read.
    classes: Option<HashMap<Str, PriorityClass>>,
    /// This and the others are by namespace.
    levels: HashMap<Str, SecurityLevel>,
    ranges: HashMap<Str, Vec<LimitRange>>,
    quotas: HashMap<Str, Vec<Quota>>,
}

#[derive(Clone, Debug)]
pub enum Refusal {
    NoPriorityClass(Str),
    /// With the level that its namespace enforces.
    Security(SecurityLevel, SecurityFault),
    /// A LimitRange or a ResourceQuota, and a clause that says what the pod breaks.
    Breaks(Subject, String),
}

impl Admission {
    pub(super) fn new(snapshot: &mut Snapshot) -> Self {
        let classes = std::mem::take(&mut snapshot.priority_classes);
        let mut admission = Self {
            classes: Some(classes).filter(|it| !it.is_empty()),
            ..Self::default()
        };
        for (name, labels) in &snapshot.namespaces {
            let level = labels.get(ENFORCE).and_then(|it| it.parse().ok());
            admission
                .levels
                .extend(level.map(|level| (name.clone(), level)));
        }
        for range in std::mem::take(&mut snapshot.limit_ranges)
            .into_values()
            .flatten()
        {
            admission
                .ranges
                .entry(namespace_of(&range.object))
                .or_default()
                .push(range);
        }
        for quota in std::mem::take(&mut snapshot.quotas).into_values() {
            admission
                .quotas
                .entry(namespace_of(&quota.object))
                .or_default()
                .push(quota);
        }
        admission
    }

    /// Every cluster has the two system classes, so an input without them may still have all the others.
    pub fn lacks_class(&self, name: &str) -> bool {
        !name.starts_with("system-")
            && self
                .classes
                .as_ref()
                .is_some_and(|all| !all.contains_key(name))
    }

    /// The needs with what the API server would fill in now, or `None` if that is what they are.
    pub fn filled_in(&self, namespace: &str, needs: &Needs) -> Option<Arc<Needs>> {
        let class = self
            .classes
            .as_ref()
            .and_then(|all| match &needs.priority_class {
                Some(name) => all.get(name),
                None => all
                    .values()
                    .filter(|it| it.is_default)
                    .min_by_key(|it| (it.value, &it.name)),
            });
        let ranges = self.ranges.get(namespace).map_or(&[][..], Vec::as_slice);
        if ranges.is_empty() && class.is_none_or(|it| it.value == needs.priority) {
            return None;
        }

        let mut new = needs.clone();
        if let Some(class) = class {
            (new.priority, new.may_preempt) = (class.value, class.may_preempt);
        }
        for container in new
            .demand
            .containers
            .iter_mut()
            .filter(|_| !ranges.is_empty())
        {
            add_defaults(container, ranges);
        }
        (new != *needs).then(|| Arc::new(new))
    }

    pub fn fill_in(&self, pod: &mut Template) {
        if let Some(needs) = self.filled_in(&pod.namespace, &pod.needs) {
            pod.needs = needs;
        }
    }

    /// What holds for every such pod. Whether a quota has room depends on the others; see [`Self::quotas_of`].
    pub fn refusal(&self, pod: &Template) -> Option<Refusal> {
        let (namespace, demand) = (pod.namespace.as_str(), &pod.needs.demand);
        if let Some(class) = pod
            .needs
            .priority_class
            .as_ref()
            .filter(|it| self.lacks_class(it))
        {
            return Some(Refusal::NoPriorityClass(class.clone()));
        }
        if let Some((level, fault)) = self.levels.get(namespace).zip(pod.security_fault)
            && fault.level <= *level
        {
            return Some(Refusal::Security(*level, fault));
        }
        let ranges = self.ranges.get(namespace).into_iter().flatten();
        let by_range = ranges.filter_map(|it| Some((&it.object, out_of_range(demand, it)?)));
        let quotas = self.quotas_of(namespace).iter();
        let by_quota = quotas.filter_map(|it| Some((&it.object, unspecified(demand, it)?)));
        let (object, clause) = by_range.chain(by_quota).next()?;
        Some(Refusal::Breaks(object.clone(), clause))
    }

    pub fn quotas_of(&self, namespace: &str) -> &[Quota] {
        self.quotas.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// The first quota that is exceeded for something that the pod takes.
    pub fn over_quota(&self, pod: &Template) -> Option<Refusal> {
        self.quotas_of(&pod.namespace).iter().find_map(|quota| {
            let mut exceeded = quota.left.iter().filter(|(_, left)| *left < 0);
            let (name, _) = exceeded.find(|(name, _)| Self::charge(&pod.needs.demand, name) > 0)?;
            Some(Refusal::Breaks(
                quota.object.clone(),
                format!("more `{name}` is in use than it allows"),
            ))
        })
    }

    /// Counts one more such pod against its quotas, and returns whether they had room for it.
    pub fn take_room(self: &mut Rc<Self>, pod: &Template) -> bool {
        let mut quotas = self.quotas_of(&pod.namespace).to_vec();
        for (name, left) in quotas.iter_mut().flat_map(|it| &mut it.left) {
            let charge = Self::charge(&pod.needs.demand, name);
            if charge > (*left).max(0) {
                return false;
            }
            *left -= charge;
        }
        if !quotas.is_empty() {
            Rc::make_mut(self)
                .quotas
                .insert(pod.namespace.clone(), quotas);
        }
        true
    }

    /// What a pod takes of the resource that a quota names so.
    pub fn charge(demand: &Demand, resource: &str) -> i64 {
        match resource.split_once('.') {
            _ if matches!(resource, "pods" | "count/pods") => 1,
            Some(("limits", name)) => demand.limit(name),
            Some(("requests", name)) => demand.request(name, 0),
            _ => demand.request(resource, 0),
        }
    }
}

fn namespace_of(object: &Subject) -> Str {
    object.namespace.clone().unwrap_or("default".into())
}

/// The defaults that a running pod got may have been changed since.
fn add_defaults(container: &mut Container, ranges: &[LimitRange]) {
    let of_requests = ranges.iter().flat_map(|it| &it.default_requests);
    let of_limits = ranges.iter().flat_map(|it| &it.default_limits);
    for (amounts, filled, defaults) in [
        (
            &mut container.requests,
            &mut container.default_requests,
            Vec::from_iter(of_requests),
        ),
        (
            &mut container.limits,
            &mut container.default_limits,
            Vec::from_iter(of_limits),
        ),
    ] {
        amounts.retain(|(name, amount)| {
            !filled.contains(name) || defaults.contains(&&(name.clone(), *amount))
        });
        for default in defaults {
            if amount_of(amounts, &default.0).is_none() {
                amounts.push(default.clone());
                if !filled.contains(&default.0) {
                    filled.push(default.0.clone());
                }
            }
        }
    }
}

fn out_of_range(demand: &Demand, range: &LimitRange) -> Option<String> {
    if range.is_for_pod {
        let set = |amount: i64| Some(amount).filter(|it| *it > 0);
        return beyond(range, |name| {
            (set(demand.request(name, 0)), set(demand.limit(name)))
        });
    }
    demand.containers.iter().find_map(|container| {
        let of = |name: &str| {
            (
                amount_of(&container.requests, name),
                amount_of(&container.limits, name),
            )
        };
        let over_default = range.default_limits.iter().find(|(name, limit)| {
            of(name).1 == Some(*limit) && of(name).0.is_some_and(|request| request > *limit)
        });
        match over_default {
            Some((name, limit)) => Some(format!(
                "its default limit of {} for {name} is below the request",
                quantity(name, *limit)
            )),
            None => beyond(range, of),
        }
    })
}

/// `of` gives the request and the limit for a resource.
fn beyond(range: &LimitRange, of: impl Fn(&str) -> (Option<i64>, Option<i64>)) -> Option<String> {
    if let Some((name, min)) = range
        .min
        .iter()
        .find(|(name, min)| of(name).0.is_none_or(|it| it < *min))
    {
        return Some(format!(
            "it asks for a request of at least {} for {name}",
            quantity(name, *min)
        ));
    }
    let exceeds_ratio = |(name, ratio): &&(Str, i64)| match of(name) {
        (Some(request), Some(limit)) => limit.saturating_mul(1000) > request.saturating_mul(*ratio),
        _ => true,
    };
    if let Some((name, ratio)) = range.max_ratio.iter().find(exceeds_ratio) {
        return Some(format!(
            "it asks for a limit of at most {} times the request for {name}",
            *ratio as f64 / 1000.0
        ));
    }
    let (name, max) = range.max.iter().find(|(name, max)| {
        let (request, limit) = of(name);
        limit.is_none_or(|limit| limit.max(request.unwrap_or(0)) > *max)
    })?;
    Some(format!(
        "it asks for a limit of at most {} for {name}",
        quantity(name, *max)
    ))
}

/// A quota on CPU or memory admits only containers that say how much they take.
fn unspecified(demand: &Demand, quota: &Quota) -> Option<String> {
    quota.left.iter().find_map(|(key, _)| {
        let (field, name) = key.split_once('.').unwrap_or(("requests", key));
        let lacks = |container: &Container| {
            let amounts = if field == "limits" {
                &container.limits
            } else {
                &container.requests
            };
            amount_of(amounts, name).is_none()
        };
        let is_lacking = matches!(name, "cpu" | "memory")
            && demand.whole.is_empty()
            && demand.containers.iter().any(lacks);
        is_lacking.then(|| format!("it asks for `{field}.{name}` in each container"))
    })
}
