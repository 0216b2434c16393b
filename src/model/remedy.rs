//! What to do about a finding or a blocker. The help text, `--fix` and `--after-plan` all read this one value.

use serde_json::Value;

use super::{Budget, Limit, Place, Selector, Subject};

/// How much a run may edit of what people have written. Each mode includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FixMode {
    /// Only the budgets that pdbops generates, or is asked to manage.
    #[default]
    Off,
    /// `--fix`.
    Safe,
    /// `--fix=all`.
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Remedy {
    /// What to do, in words that start in lower case and have no full stop.
    pub help: String,
    /// `None` if it is not about a budget.
    pub author: Option<Author>,
    /// Any one of these would do. The best comes first. With none, only a person can tell what to change.
    pub ways: Vec<Way>,
    /// Why pdbops takes none of those ways, whatever the mode. It can follow "was not edited:".
    pub obstacle: Option<String>,
    /// Whether git has its one way already, so that only a sync is missing.
    pub awaits_sync: bool,
    /// Where to make the edit, if that is not in the object itself.
    pub place: Option<Box<Place>>,
}

/// Who writes a budget, and so where a change to it must be made to last.
#[derive(Clone, Debug)]
pub enum Author {
    Person,
    Chart,
    Pdbops,
    /// With the field of its resource that it takes the number from, if it is known to have one.
    Operator(Option<Box<OperatorField>>),
    /// It blocks on purpose, and lifts the block itself.
    Controller,
}

#[derive(Clone, Debug)]
pub struct OperatorField {
    pub resource: Subject,
    /// The path of the map that holds `minAvailable` or `maxUnavailable`.
    pub parent: String,
    /// Whether that map takes either of the two, and not only the one that it has.
    pub takes_either: bool,
}

/// Some edits that together are a remedy.
#[derive(Clone, Debug, PartialEq)]
pub struct Way {
    /// They are made in this order. None does harm without those after it.
    pub edits: Vec<Edit>,
    /// The least mode that makes them.
    pub needs: FixMode,
    /// What is given up, as a clause: "Deployment shop/web is down while its only pod moves".
    pub cost: Option<String>,
}

/// One change to one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub object: Subject,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A new budget, with its number and its selector.
    Create(Option<Limit>, Selector),
    /// The number as its author writes it; see [`Budget::written_limit`].
    Limit(Limit),
    /// The whole selector.
    Selector(Selector),
    AlwaysAllow(bool),
    /// The size of a workload, or the lowest that an autoscaler keeps it at.
    Replicas(u32),
    Delete,
}

impl Remedy {
    pub fn manual(help: impl Into<String>) -> Self {
        Self {
            help: help.into(),
            ..Self::default()
        }
    }

    pub fn by(self, author: Author) -> Self {
        Self {
            author: Some(author),
            ..self
        }
    }

    /// The ways that a run in this mode may take.
    pub fn ways_in(&self, mode: FixMode) -> impl Iterator<Item = &Way> {
        let open = self.ways.iter().filter(|_| self.obstacle.is_none());
        open.filter(move |way| way.needs <= mode)
    }

    /// The way that the help describes: the best of those that ask for the least.
    pub fn first_way(&self) -> Option<&Way> {
        self.ways.iter().min_by_key(|way| way.needs)
    }

    /// The least mode that takes one of its ways; `None` if no mode does.
    pub fn least_mode(&self) -> Option<FixMode> {
        self.ways_in(FixMode::All).map(|way| way.needs).min()
    }

    /// As reports name that mode.
    pub fn fix(&self) -> &'static str {
        match self.least_mode() {
            Some(FixMode::Off | FixMode::Safe) => "safe",
            Some(FixMode::All) => "all",
            None => "manual",
        }
    }

    pub fn cost(&self) -> Option<&str> {
        self.first_way()?.cost.as_deref()
    }
}

impl Author {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Chart => "chart",
            Self::Pdbops => "pdbops",
            Self::Operator(_) => "operator",
            Self::Controller => "controller",
        }
    }
}

/// The object that takes an edit to `object`, and the path of the map in it that has the edit's fields. An
/// operator's budget is changed in its resource.
pub fn edited_in<'a>(object: &'a Subject, remedy: Option<&'a Remedy>) -> (&'a Subject, &'a str) {
    match remedy.and_then(|it| it.author.as_ref()) {
        Some(Author::Operator(Some(field))) => (&field.resource, &field.parent),
        _ => (object, "spec"),
    }
}

impl Way {
    pub fn includes(&self, edits: &[Edit]) -> bool {
        edits.iter().all(|edit| self.edits.contains(edit))
    }

    pub fn adds_replica(&self) -> bool {
        self.edits
            .iter()
            .any(|edit| matches!(edit.action, Action::Replicas(_)))
    }

    pub fn deletes(&self) -> bool {
        self.edits.iter().any(|edit| edit.action == Action::Delete)
    }
}

impl Edit {
    /// The edits that turn one form of a budget into another. `None` stands for no budget.
    pub fn between(old: Option<&Budget>, new: Option<&Budget>) -> Vec<Self> {
        let Some(either) = old.or(new) else {
            return Vec::new();
        };
        let mut actions = Vec::new();
        match (old, new) {
            (_, None) => actions.push(Action::Delete),
            (None, Some(new)) => {
                let selector = new.selector.clone().unwrap_or_default();
                actions.push(Action::Create(new.written_limit(), selector));
            }
            (Some(old), Some(new)) => {
                if old.selector != new.selector {
                    actions.push(Action::Selector(new.selector.clone().unwrap_or_default()));
                }
                if old.written_limit() != new.written_limit() {
                    actions.push(Action::Limit(
                        new.written_limit().unwrap_or(Limit::NONE_MAY_GO),
                    ));
                }
            }
        }
        if let Some(new) = new
            && new.always_allow != old.is_some_and(|old| old.always_allow)
        {
            actions.push(Action::AlwaysAllow(new.always_allow));
        }
        let to_edit = |action| Self {
            object: (&either.meta).into(),
            action,
        };
        actions.into_iter().map(to_edit).collect()
    }

    /// The fields of its object's `spec` that it sets, with their values.
    pub fn fields(&self) -> Vec<(&'static str, Value)> {
        let of_limit = |limit: &Limit| (limit.field(), limit.amount().to_json());
        match &self.action {
            Action::Create(limit, selector) => {
                let number = limit.iter().map(of_limit);
                number.chain([("selector", selector.to_json())]).collect()
            }
            Action::Limit(limit) => vec![of_limit(limit)],
            Action::Selector(selector) => vec![("selector", selector.to_json())],
            Action::AlwaysAllow(is_set) => {
                vec![(EVICTION_POLICY, is_set.then_some("AlwaysAllow").into())]
            }
            Action::Replicas(count) => vec![(size_field(&self.object.kind), (*count).into())],
            Action::Delete => Vec::new(),
        }
    }
}

pub const EVICTION_POLICY: &str = "unhealthyPodEvictionPolicy";

/// The field of an object's `spec` that sets the fewest pods that it runs.
pub fn size_field(kind: &str) -> &'static str {
    match kind {
        "HorizontalPodAutoscaler" => "minReplicas",
        "ScaledObject" => "minReplicaCount",
        _ => "replicas",
    }
}
