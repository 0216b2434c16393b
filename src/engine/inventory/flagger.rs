//! Flagger runs a Canary's pods in a copy of its Deployment, named `NAME-primary`.

use std::collections::HashSet;

use super::{Workloads, operators, sizes};
use crate::model::{
    Autoscaler, Canary, Exemption, Fact, Selector, SizeSource, Sizes, Statement, Workload,
};

/// Flagger selects on the first of these that its target's selector has, unless it is told others.
const SELECTOR_LABELS: [&str; 3] = ["app", "name", "app.kubernetes.io/name"];

/// Gives the budget to each Canary's primary. The original has pods only during a canary.
pub(super) fn add_primaries(
    workloads: &mut Workloads,
    canaries: &[Canary],
    mut autoscalers: Vec<Autoscaler>,
    facts: &[Fact],
) {
    let configured = facts.iter().find_map(|fact| match &fact.says {
        Statement::FlaggerLabels(keys) => Some(keys.iter().map(|it| it.as_str()).collect()),
        _ => None,
    });
    let keys: Vec<&str> = configured.unwrap_or(SELECTOR_LABELS.into());

    let mut unseen = Vec::new();
    for canary in canaries {
        if canary.target.kind != "Deployment" {
            continue;
        }
        let [original] = workloads.targets(canary.meta.key_of(&canary.target))[..] else {
            continue;
        };
        let Some(primary) = primary_of(&workloads[original], canary, &keys) else {
            continue;
        };

        workloads[original].exemption = Some(Exemption::CanaryOf(primary.meta.title()));

        if let Some(seen) = workloads.find(primary.meta.key()) {
            operators::inherit_settings(&mut workloads[seen], &primary);
            workloads[seen].exemption = primary.exemption;
        } else if !canary.meta.place.is_live() {
            // A repo never holds the primary. A cluster shows it as soon as it exists.
            unseen.push(primary);
        }
    }

    // Someone may have given a primary an autoscaler of its own, which found no target until now.
    let names: HashSet<_> = unseen.iter().map(|primary| &primary.meta.name).collect();
    autoscalers.retain(|autoscaler| names.contains(&autoscaler.target.name));
    workloads.add(unseen);
    sizes::apply_autoscalers(workloads, &autoscalers);
}

/// The primary that Flagger would make; `None` if it has no label to select on.
fn primary_of(original: &Workload, canary: &Canary, keys: &[&str]) -> Option<Workload> {
    let match_labels = original.selector.match_labels();
    let listed = keys
        .iter()
        .find_map(|key| Some((*key, match_labels.get(key)?)));
    // Flagger refuses a target with none of its labels, so it must have been told the only one.
    let only = match_labels
        .iter()
        .next()
        .filter(|_| match_labels.iter().count() == 1);
    let (key, value) = listed.or(only)?;
    let value = format!("{value}-primary");

    let mut primary = original.clone();
    primary.made_from = Some(Box::new(canary.target.clone()));
    primary.meta.name = format!("{}-primary", original.meta.name).into();
    if let Some(doubt) = &canary.meta.doubt {
        primary.meta.add_doubt(doubt);
    }
    primary.labels.set(key, &value);
    primary.selector = Selector::of(&[(key, value)].into_iter().collect());

    let min = canary.primary_min.unwrap_or(original.sizes.min);
    let max = canary.primary_max.unwrap_or(original.sizes.max).max(min);
    primary.sizes = Sizes { min, max };
    if canary.has_variable_size {
        primary.size_source = SizeSource::Unknown("its Canary gives its size as a variable");
    } else if original.scaled_by.is_some() && !canary.has_autoscaler {
        primary.size_source = SizeSource::Unknown(
            "its Canary has no `autoscalerRef`, so it keeps the size that it was copied at",
        );
    }
    Some(primary)
}
