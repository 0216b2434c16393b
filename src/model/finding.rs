//! What a rule reports, in the one form that every output format renders.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Doubt, Key, Meta, Place, Remedy, RuleId, Str, names};
use crate::text::keyword::keyword_enum;

keyword_enum!(Severity, "severity", { Note = "note", Warning = "warning", Error = "error" });

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: RuleId,
    pub severity: Severity,
    /// The object that it is about, if it is about one.
    pub object: Option<Subject>,
    pub owner: Option<Arc<str>>,
    pub message: String,
    pub place: Place,
    /// What is said about the value at `place`; may be empty.
    pub label: String,
    /// Other places that explain it, each with a note.
    pub related: Vec<(Place, String)>,
    pub remedy: Remedy,
    /// Why it may not hold in the cluster. The doubt is also among `related`.
    pub doubt: Option<Arc<Doubt>>,
}

impl Finding {
    /// The value at fault. If the remedy would add an override elsewhere, the finding points there, and this is
    /// the first of its related places.
    pub fn value_at(&self) -> &Place {
        let adds_override = self
            .remedy
            .place
            .as_ref()
            .is_some_and(|place| place.excerpt.is_empty());
        self.related
            .first()
            .filter(|_| adds_override)
            .map_or(&self.place, |(place, _)| place)
    }

    /// The message with its label, for formats that show no source excerpt.
    pub fn sentence(&self) -> String {
        if self.label.is_empty() {
            self.message.clone()
        } else {
            format!("{}: {}", self.message, self.label)
        }
    }
}

/// The identity of an object, as reports give it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Subject {
    pub kind: Str,
    pub namespace: Option<Str>,
    pub name: Str,
}

impl Subject {
    pub fn new(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        Self {
            kind: kind.into(),
            namespace: namespace.map(Into::into),
            name: name.into(),
        }
    }

    /// The Application that Argo CD's tracking names as `NAME`, or as `NAMESPACE_NAME` if it is not in Argo CD's own.
    pub fn of_application(instance: &str) -> Self {
        match instance.split_once('_') {
            Some((namespace, name)) => Self::new("Application", Some(namespace), name),
            None => Self::new("Application", None, instance),
        }
    }

    /// Whether the two may be one object. One that names no namespace may be in any.
    pub fn may_be(&self, other: &Self) -> bool {
        let in_other_namespace = self.namespace.is_some()
            && other.namespace.is_some()
            && self.namespace != other.namespace;
        (&self.kind, &self.name) == (&other.kind, &other.name) && !in_other_namespace
    }

    pub fn key(&self) -> Key<'_> {
        Key {
            namespace: self.namespace.as_deref(),
            name: &self.name,
            kind: &self.kind,
        }
    }

    /// "Deployment shop/web".
    pub fn title(&self) -> String {
        format!("{} {self}", self.kind)
    }
}

impl From<&Meta> for Subject {
    fn from(meta: &Meta) -> Self {
        Self {
            kind: meta.kind.clone(),
            namespace: meta.namespace.clone(),
            name: meta.name.clone(),
        }
    }
}

/// "shop/web".
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&names::qualified(self.namespace.as_deref(), &self.name))
    }
}
