//! A part of the input that pdbops could not read or cannot see.

use std::sync::Arc;

use super::{Lineage, Place, Root, Str, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// It should have been readable, and was not. Nothing is changed within its reach.
    Unreadable,
    /// It cannot be seen from here, such as a remote chart without `--remote`.
    NotVisible,
    /// So little of an object that it may be a patch. In a repo with kustomizations it is taken for
    /// one that nothing uses. Anywhere else it becomes `Unreadable`.
    Partial,
    /// This renderer is not installed. That is reported once for the run, and not for each source.
    MissingProgram(&'static str),
    /// It was not read, but can hold nothing that bears on evictions. Only `inject`, which must pass
    /// it on, cares.
    Irrelevant,
}

/// Which objects a gap may hide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Those of any namespace, unless a deployer turns out to force one on them.
    Unknown,
    /// Flux or Argo CD objects, which deploy to any namespace, whichever they are put in.
    Everywhere,
    /// Probably those of this namespace. But it is only their default, as the destination of an
    /// Application is, and they may name any other.
    MostlyIn(Str),
    OnlyIn(Str),
    /// None. The gap is about one value of an object that was read, in this namespace.
    OneValue(Option<Str>),
}

/// A source returns gaps along with its objects, so that later stages know what they may be missing.
#[derive(Clone, Debug)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
    pub help: String,
    pub reach: Reach,
    pub place: Place,
    /// The root that it is a part of, unless it is in a plain file.
    pub lineage: Option<Arc<Lineage>>,
    /// The object that could not be decoded, if it is one and has a name.
    pub object: Option<Box<Subject>>,
}

impl Gap {
    pub fn unreadable(message: impl Into<String>, help: impl Into<String>, place: Place) -> Self {
        Self {
            kind: GapKind::Unreadable,
            message: message.into(),
            help: help.into(),
            reach: Reach::Unknown,
            place,
            lineage: None,
            object: None,
        }
    }

    pub fn not_visible(message: impl Into<String>, help: impl Into<String>, place: Place) -> Self {
        Self {
            kind: GapKind::NotVisible,
            ..Self::unreadable(message, help, place)
        }
    }

    pub fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// The same gap, known to hide only objects of this namespace, if one is given.
    pub fn within(mut self, namespace: Option<&str>) -> Self {
        if let Some(namespace) = namespace {
            self.confine_to(namespace);
        }
        self
    }

    pub fn confine_to(&mut self, namespace: &str) {
        self.reach = match self.reach {
            Reach::Everywhere => Reach::Everywhere,
            Reach::OneValue(_) => Reach::OneValue(Some(namespace.into())),
            _ => Reach::OnlyIn(namespace.into()),
        };
    }

    /// The namespace that it is about, or most likely about.
    pub fn namespace(&self) -> Option<&str> {
        match &self.reach {
            Reach::Unknown | Reach::Everywhere => None,
            Reach::MostlyIn(name) | Reach::OnlyIn(name) => Some(name),
            Reach::OneValue(name) => name.as_deref(),
        }
    }

    pub fn hides_objects(&self) -> bool {
        !matches!(self.reach, Reach::OneValue(_)) && self.kind != GapKind::Irrelevant
    }

    /// Whether it could hide an object of this namespace. An object that names none could be in any.
    pub fn may_hide(&self, namespace: Option<&str>) -> bool {
        match &self.reach {
            Reach::OnlyIn(name) => namespace.is_none_or(|namespace| namespace == name),
            _ => self.hides_objects(),
        }
    }

    /// Like [`Self::may_hide`], but a default namespace is taken at its word.
    pub fn probably_hides(&self, namespace: Option<&str>) -> bool {
        let (ours, theirs) = (self.namespace(), namespace);
        self.hides_objects() && (ours.is_none() || theirs.is_none() || ours == theirs)
    }

    pub fn root(&self) -> Option<&Root> {
        Some(&self.lineage.as_ref()?.root)
    }

    pub fn is_unreadable(&self) -> bool {
        matches!(self.kind, GapKind::Unreadable | GapKind::MissingProgram(_))
    }
}
