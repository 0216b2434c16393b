//! Which of a workload's pods a selector matches.

use std::collections::BTreeSet;

use crate::model::{
    Class, JOB_INDEX, Labels, Operator, POD_INDEX, POD_NAME, Requirement, Selector, Workload,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Share {
    All,
    /// These pods of a StatefulSet or an Indexed Job. Its first pod is number 0, whatever its `ordinals.start`.
    Only(BTreeSet<u32>),
    /// All but these pods of a StatefulSet.
    AllBut(BTreeSet<u32>),
    /// Some of the live pods, which differ in labels that were added at run time.
    Live {
        /// Positions in `Workload::live`.
        groups: BTreeSet<u32>,
        pods: u32,
    },
    /// The pods in some of the roles that a controller gives them.
    Roles {
        /// Positions in `Workload::roles`.
        roles: BTreeSet<u32>,
        /// How many pods those of a fixed count have. If the rest is among them, it is instead how
        /// many the others have.
        fixed: u32,
        has_rest: bool,
    },
}

impl Share {
    /// `None` if the selector matches none of the workload's pods.
    pub fn of(selector: &Selector, workload: &Workload) -> Option<Self> {
        let by_labels = Self::by_labels(selector, workload)?;
        let by_ordinal = selector
            .requirements()
            .iter()
            .filter(|requirement| names_single_pods(requirement, workload))
            .map(|requirement| Self::by_ordinal(requirement, workload))
            .reduce(|a, b| a.intersection(&b));

        match by_ordinal {
            Some(share) if share.count(workload.indexes.unwrap_or(workload.sizes.max)) == 0 => None,
            Some(share) => Some(share),
            None => Some(by_labels),
        }
    }

    /// The pods that meet the requirements which do not name single pods.
    fn by_labels(selector: &Selector, workload: &Workload) -> Option<Self> {
        let matches = |labels: &Labels| {
            selector.requirements().iter().all(|requirement| {
                names_single_pods(requirement, workload)
                    || requirement.matches(workload.label_value(labels, &requirement.key))
            })
        };

        let mut groups = BTreeSet::new();
        let mut pods = 0;
        for (group, position) in workload.live.iter().zip(0..) {
            if matches(&group.labels) {
                groups.insert(position);
                pods += group.count;
            }
        }

        if groups.is_empty() && !workload.roles.is_empty() {
            Self::by_roles(workload, matches)
        } else if groups.is_empty() {
            matches(&workload.labels).then_some(Self::All)
        } else if groups.len() == workload.live.len() {
            Some(Self::All)
        } else {
            Some(Self::Live { groups, pods })
        }
    }

    fn by_roles(workload: &Workload, matches: impl Fn(&Labels) -> bool) -> Option<Self> {
        let (chosen, others): (Vec<_>, Vec<_>) = workload
            .roles
            .iter()
            .zip(0..)
            .partition(|(role, _)| matches(&role.labels));
        let is_rest_labelled = workload.roles.iter().any(|role| role.count.is_none());
        let has_rest = if is_rest_labelled {
            chosen.iter().any(|(role, _)| role.count.is_none())
        } else {
            matches(&workload.labels)
        };
        if others.is_empty() && has_rest {
            return Some(Self::All);
        }

        let counted = if has_rest { &others } else { &chosen };
        let fixed = counted
            .iter()
            .filter_map(|(role, _)| role.count)
            .fold(0, u32::saturating_add);
        let roles: BTreeSet<u32> = chosen.into_iter().map(|(_, position)| position).collect();
        (has_rest || !roles.is_empty()).then_some(Self::Roles {
            roles,
            fixed,
            has_rest,
        })
    }

    /// Whether it is every pod, but for any that a rollout adds for a while.
    pub fn is_whole(&self) -> bool {
        matches!(
            self,
            Self::All
                | Self::Roles {
                    fixed: 0,
                    has_rest: true,
                    ..
                }
        )
    }

    /// Whether it is only the pods that a rollout adds for a while, such as a canary's.
    pub fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::Roles {
                fixed: 0,
                has_rest: false,
                ..
            }
        )
    }

    fn by_ordinal(requirement: &Requirement, workload: &Workload) -> Self {
        let number = |value| pod_number(&requirement.key, value, workload);
        match &requirement.operator {
            Operator::NotIn(values) => {
                Self::AllBut(values.iter().filter_map(|value| number(value)).collect())
            }
            _ => {
                let values = requirement.required_values().unwrap_or_default();
                Self::Only(values.iter().filter_map(|value| number(value)).collect())
            }
        }
    }

    fn intersection(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(a), Self::Only(b)) => Self::Only(a & b),
            (Self::Only(only), Self::AllBut(but)) | (Self::AllBut(but), Self::Only(only)) => {
                Self::Only(only - but)
            }
            (Self::AllBut(a), Self::AllBut(b)) => Self::AllBut(a | b),
            // Callers only ask whether any pod is in both, so an upper bound on the count will do.
            (Self::Live { groups: a, pods }, Self::Live { groups: b, .. }) => Self::Live {
                groups: a & b,
                pods: if a.is_disjoint(b) { 0 } else { *pods },
            },
            (Self::All | Self::Live { .. } | Self::Roles { .. }, narrower) | (narrower, _) => {
                narrower.clone()
            }
        }
    }

    /// How many pods that is, when the workload has `size`.
    pub fn count(&self, size: u32) -> u32 {
        match self {
            Self::All => size,
            Self::Only(numbers) => numbers.range(..size).count() as u32,
            Self::AllBut(numbers) => size - numbers.range(..size).count() as u32,
            Self::Live { pods, .. } => size.min(*pods),
            Self::Roles {
                fixed,
                has_rest: true,
                ..
            } => size.saturating_sub(*fixed),
            Self::Roles { fixed, .. } => size.min(*fixed),
        }
    }

    /// Whether some pod is in both, when the workload has `size`.
    pub fn overlaps(&self, other: &Self, size: u32) -> bool {
        match (self, other) {
            // A role that has pods only for a while counts too, since a drain may come then.
            (
                Self::Roles {
                    roles: a,
                    has_rest: rest_a,
                    ..
                },
                Self::Roles {
                    roles: b,
                    has_rest: rest_b,
                    ..
                },
            ) => size > 0 && (!a.is_disjoint(b) || (*rest_a && *rest_b)),
            (Self::Roles { .. }, Self::All) | (Self::All, Self::Roles { .. }) => size > 0,
            // The live pods would have matched if any were in those roles.
            (Self::Roles { .. }, Self::Live { .. }) | (Self::Live { .. }, Self::Roles { .. }) => {
                false
            }
            _ => self.intersection(other).count(size) > 0,
        }
    }
}

/// Whether the requirement picks pods by their name or index.
fn names_single_pods(requirement: &Requirement, workload: &Workload) -> bool {
    let is_numbered = match requirement.key.as_str() {
        POD_NAME | POD_INDEX => workload.class == Class::StatefulSet,
        key => key == JOB_INDEX && workload.indexes.is_some(),
    };
    is_numbered
        && !matches!(
            requirement.operator,
            Operator::Exists | Operator::DoesNotExist
        )
}

/// Which of a StatefulSet's pods has this label, counting from 0.
fn pod_number(key: &str, value: &str, workload: &Workload) -> Option<u32> {
    let digits = match key {
        POD_NAME => value
            .strip_prefix(workload.meta.name.as_str())?
            .strip_prefix('-')?,
        _ => value,
    };
    let ordinal: u32 = digits.parse().ok()?;
    // "01" parses, but no pod has that label.
    if ordinal.to_string() != digits {
        return None;
    }
    ordinal.checked_sub(workload.first_ordinal)
}
