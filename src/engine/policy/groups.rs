//! Workloads that fail together, such as the zones of one ring. They share one budget.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::decide::Policy;
use super::generated::{Choice, ForGroup};
use super::settings::AllSettings;
use super::strategy::{self, Basis};
use super::{Certain, Decision, Generated, Skip, name, selector};
use crate::config::Settings;
use crate::engine::coverage::Share;
use crate::engine::environment::INJECT_WRITER;
use crate::engine::inventory::{WorkloadId, Workloads};
use crate::model::{
    Amount, Budget, GROUP, Labels, Limit, LivePods, Meta, Operator, Requirement, Scale, Selector,
    Workload,
};

type Decisions = IndexVec<WorkloadId, Decision>;

pub struct Group {
    pub name: String,
    /// In the order of their keys.
    pub members: Vec<WorkloadId>,
}

/// Every group, even one with a single member. A workload whose settings have a mistake is in the
/// group that its annotation or its label names.
pub fn of<'s>(
    workloads: &Workloads,
    settings: impl Fn(WorkloadId) -> Option<&'s Settings>,
) -> Vec<Group> {
    let mut by_name = BTreeMap::<_, Vec<WorkloadId>>::new();
    for (id, workload) in workloads.iter().filter(|(_, it)| it.class.takes_budget()) {
        let name = match settings(id) {
            Some(settings) => settings.group.value.as_str(),
            None => workload
                .meta
                .annotation(GROUP)
                .or(Settings::rollout_group(workload))
                .unwrap_or_default(),
        };
        if !name.is_empty() {
            by_name
                .entry((workload.meta.namespace(), name.to_owned()))
                .or_default()
                .push(id);
        }
    }
    by_name
        .into_iter()
        .map(|((_, name), members)| Group { name, members })
        .collect()
}

impl Policy<'_> {
    /// Replaces the decisions of the members that would get a budget, or are too small for one, with
    /// one budget for them all. If they have no selector in common, their own decisions stand.
    pub(super) fn decide_group(
        &self,
        group: &Group,
        settings: &AllSettings,
        decisions: &mut Decisions,
    ) {
        let workloads = self.index.workloads;
        let may_join = |id: &WorkloadId| match &decisions[*id] {
            Decision::Generate(_) => true,
            Decision::Skip(
                Skip::TooSmall | Skip::Ambiguous(_) | Skip::NoWholeNumber | Skip::WouldBlock(..),
            ) => self.check_may_get_first_budget(*id).is_ok(),
            _ => false,
        };
        let members: Vec<WorkloadId> = group.members.iter().copied().filter(may_join).collect();
        let Some((&first, others)) = members.split_first() else {
            return;
        };

        // What cannot be decided for one member cannot be for the budget that they share.
        let earlier = self.earlier_budget(group, &workloads[first].meta);
        let mut skips = group.members.iter().filter_map(|id| decisions[*id].skip());
        if let Some(skip) = skips
            .find(|it| it.is_undecided())
            .filter(|_| earlier.is_some())
            .cloned()
        {
            for id in members {
                decisions[id] = Decision::Skip(skip.clone());
            }
            return;
        }

        let kept = earlier.and_then(|budget| self.selector_to_keep(budget, &members));
        if others.is_empty() && kept.is_none() {
            return;
        }
        if let Some(generated) = self.group_budget(group, &members, settings, kept) {
            for &id in others {
                decisions[id] = Decision::InGroup {
                    first,
                    budget: generated.name.clone(),
                };
            }
            decisions[first] = Decision::Generate(Box::new(generated));
        }
    }

    fn earlier_budget(&self, group: &Group, member: &Meta) -> Option<&Budget> {
        // They are sorted by key, and so by namespace first.
        let budgets = &self.environment.inventory.budgets.raw;
        let start = budgets.partition_point(|budget| budget.meta.namespace() < member.namespace());
        budgets[start..]
            .iter()
            .take_while(|budget| budget.meta.namespace == member.namespace)
            .find(|budget| {
                self.environment.owns_budget(budget)
                    && budget.meta.annotation(GROUP) == Some(&group.name)
            })
    }

    /// While more members may be out of sight, the selector stays, if it is right for those in sight.
    fn selector_to_keep(&self, earlier: &Budget, members: &[WorkloadId]) -> Option<Selector> {
        let (environment, namespace) = (self.environment, earlier.meta.namespace());
        let record = environment
            .stored
            .get(earlier.meta.place.source())
            .and_then(|it| it.record.as_ref());
        let may_be_hidden = environment.hidden_sources(namespace).next().is_some()
            || environment.search.hiding_doubt().is_some()
            || record.is_some_and(|it| !environment.search.covers(&it.area));

        let selector = earlier
            .selector
            .as_ref()
            .filter(|_| may_be_hidden && !self.options.allow_prune)?;
        let selected = self
            .index
            .select(selector, self.index.workloads.in_namespace(namespace));
        selected
            .eq(members.iter().map(|id| (*id, Share::All)))
            .then(|| selector.clone())
    }

    fn group_budget(
        &self,
        group: &Group,
        ids: &[WorkloadId],
        all: &AllSettings,
        kept: Option<Selector>,
    ) -> Option<Generated> {
        let members: Vec<&Workload> = ids.iter().map(|id| &self.index.workloads[*id]).collect();
        let (first, settings) = (*members.first()?, all.of_workload(*ids.first()?)?);
        let limit = limit_for(&members, kept.is_some())?;
        // `inject` sees one release, and another in the namespace may have a group of the same name.
        let is_one_release = self.environment.writer == INJECT_WRITER;
        let selector = match kept {
            Some(selector) => selector,
            None => {
                let (version, has_budget) = (
                    self.environment.version,
                    ids.iter().any(|id| self.has_budget(*id)),
                );
                selector::narrow(
                    self.index,
                    &as_one(&members, is_one_release)?,
                    ids,
                    version,
                    has_budget,
                )
                .ok()?
            }
        };

        let as_workload = Meta {
            kind: "group".into(),
            name: if is_one_release {
                first.meta.name.clone()
            } else {
                group.name.to_lowercase().replace('_', "-").into()
            },
            ..first.meta.clone()
        };
        let name = name::for_workload(&as_workload, settings.name.value.as_deref()).ok()?;
        let is_stateless = |(id, member): (&WorkloadId, &&Workload)| {
            all.of_workload(*id)
                .is_some_and(|it| strategy::is_stateless(member, it))
        };

        let choice = Choice {
            name,
            limit,
            basis: Basis::Group,
            selector,
            is_stateless: ids.iter().zip(&members).all(is_stateless),
        };
        let mut generated = Generated::new(self.environment, first, settings, choice);
        generated.group = Some(Box::new(ForGroup {
            name: group.name.clone(),
            others: ids[1..].to_vec(),
        }));
        Some(generated)
    }
}

fn limit_for(members: &[&Workload], may_have_more: bool) -> Option<Limit> {
    let total = |size: fn(&Workload) -> u32| {
        members
            .iter()
            .map(|it| size(it))
            .fold(0, u32::saturating_add)
    };
    if members.iter().all(|it| it.scale == Scale::Yes) {
        return (total(|it| it.sizes.max) >= 2
            || members.iter().any(|it| !it.has_known_size())
            || may_have_more)
            .then_some(Limit::ONE_AT_A_TIME);
    }
    let fewest = total(|it| it.sizes.min);
    let are_certain = members.iter().all(|it| Certain::of(it).is_some());
    (are_certain && fewest >= 2).then(|| Limit::MinAvailable(Amount::Count(fewest - 1)))
}

/// One workload with all the members' pods, and a selector that matches them all.
fn as_one(members: &[&Workload], must_name_each: bool) -> Option<Workload> {
    let first = *members.first()?;
    let is_shared =
        |(key, value): &(&str, &str)| members.iter().all(|it| it.labels.get(key) == Some(value));
    let labels: Labels = first.labels.iter().filter(is_shared).collect();

    let choices = if must_name_each {
        vec![by_selectors(members)]
    } else {
        vec![
            by_rollout_group(&labels),
            by_selectors(members),
            by_lasting_labels(&labels),
        ]
    };
    let selector = choices.into_iter().find(|it| !it.is_empty())?;
    let sets = members.iter().flat_map(|it| it.label_sets());
    Some(Workload {
        selector,
        // Its own labels must be those of some pods, since each set of them has to match.
        live: sets
            .map(|labels| LivePods {
                not_running: 0,
                labels: labels.clone(),
                count: 1,
            })
            .collect(),
        roles: Vec::new(),
        ..first.clone()
    })
}

/// A zone that is added later is then covered at once.
fn by_rollout_group(shared: &Labels) -> Selector {
    Selector::of(
        &shared
            .iter()
            .filter(|(key, _)| *key == Settings::ROLLOUT_GROUP)
            .collect(),
    )
}

/// For each key that every member's selector has, the values that they have for it.
fn by_selectors(members: &[&Workload]) -> Selector {
    let all: Vec<Labels> = members
        .iter()
        .map(|it| it.selector.match_labels())
        .collect();
    let requirement = |(key, _)| {
        let values: BTreeSet<&str> = all
            .iter()
            .map(|labels| labels.get(key))
            .collect::<Option<_>>()?;
        let mut values: Vec<_> = values.into_iter().map(Into::into).collect();
        let operator = if values.len() == 1 {
            Operator::Equals(values.pop()?)
        } else {
            Operator::In(values)
        };
        Some(Requirement::new(key, operator))
    };
    all.iter()
        .take(1)
        .flat_map(Labels::iter)
        .filter_map(requirement)
        .collect()
}

fn by_lasting_labels(shared: &Labels) -> Selector {
    Selector::of(
        &shared
            .iter()
            .filter(|(key, _)| !selector::may_change_with_releases(key))
            .collect(),
    )
}

/// If a group's budget was withdrawn for its name, its other members have none either.
pub(super) fn follow_first_members(decisions: &mut Decisions) {
    for id in decisions.indices() {
        if let Decision::InGroup { first, .. } = decisions[id]
            && let Some(skip) = decisions[first].skip()
        {
            decisions[id] = Decision::Skip(skip.clone());
        }
    }
}
