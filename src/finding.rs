//! What a rule reports, in the one form that every output format renders.

use serde::Serialize;

use crate::config::word::word_enum;
use crate::model::{Meta, Place, Str};

word_enum!(Severity, "severity", { Note = "note", Warning = "warning", Error = "error" });

word_enum!(Rule, "rule", {
    InvalidBudget = "invalid-budget",
    RemovedApi = "removed-api",
    UnscalablePods = "unscalable-pods",
    ExceedsAutoscalerMax = "exceeds-autoscaler-max",
    BlocksDrain = "blocks-drain",
    BlocksDrainAtMin = "blocks-drain-at-min",
    OverlappingBudgets = "overlapping-budgets",
    NameTaken = "name-taken",
    UnreadableInput = "unreadable-input",
    MissingBudget = "missing-budget",
    StaleBudget = "stale-budget",
    SelectsNothing = "selects-nothing",
    ProtectsNothing = "protects-nothing",
    BelowQuorum = "below-quorum",
    BlocksVpa = "blocks-vpa",
    AmbiguousSelector = "ambiguous-selector",
    UnknownNamespace = "unknown-namespace",
    DuplicateObject = "duplicate-object",
    DuplicateKey = "duplicate-key",
    BlockedNow = "blocked-now",
    UnverifiedBudget = "unverified-budget",
    NotVisible = "not-visible",
    SingleReplica = "single-replica",
    UnhealthyPodsBlock = "unhealthy-pods-block",
});

const MANUAL: &str = include_str!("../docs/rules.md");

impl Rule {
    /// Unless the config's `checks` says otherwise.
    pub fn severity(self) -> Severity {
        match self {
            Self::InvalidBudget
            | Self::RemovedApi
            | Self::UnscalablePods
            | Self::ExceedsAutoscalerMax
            | Self::BlocksDrain
            | Self::OverlappingBudgets
            | Self::NameTaken
            | Self::UnreadableInput => Severity::Error,
            Self::UnverifiedBudget | Self::NotVisible | Self::SingleReplica | Self::UnhealthyPodsBlock => {
                Severity::Note
            }
            _ => Severity::Warning,
        }
    }

    /// Its section of the manual, without the heading.
    pub fn page(self) -> &'static str {
        let section =
            MANUAL.split("\n## ").find_map(|section| section.strip_prefix(self.as_str())?.strip_prefix("\n\n"));
        section.unwrap_or_default().trim_end()
    }

    /// The page's first line, after the severity.
    pub fn summary(self) -> &'static str {
        let line = self.page().lines().next().unwrap_or_default();
        line.split_once("** ").map_or(line, |(_, summary)| summary)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Subject {
    pub kind: Str,
    pub namespace: Option<Str>,
    pub name: Str,
}

impl From<&Meta> for Subject {
    fn from(meta: &Meta) -> Self {
        Self { kind: meta.kind.clone(), namespace: meta.namespace.clone(), name: meta.name.clone() }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&crate::model::names::qualified(self.namespace.as_deref(), &self.name))
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    /// What to do about it.
    pub help: String,
    pub object: Option<Subject>,
    pub place: Place,
    /// What is said of the value at `place`; may be empty.
    pub label: String,
    pub related: Vec<(Place, String)>,
}

impl Finding {
    pub fn new(rule: Rule, message: impl Into<String>, place: &Place, help: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            message: message.into(),
            help: help.into(),
            object: None,
            place: place.clone(),
            label: String::new(),
            related: Vec::new(),
        }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn related(mut self, place: &Place, what: impl Into<String>) -> Self {
        self.related.push((place.clone(), what.into()));
        self
    }

    /// The message with its label, for formats that show no source.
    pub fn sentence(&self) -> String {
        if self.label.is_empty() { self.message.clone() } else { format!("{}: {}", self.message, self.label) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_a_page_with_its_severity_and_a_remedy() {
        for rule in Rule::ALL {
            let page = rule.page().to_lowercase();
            assert!(page.starts_with(&format!("**{}.** ", rule.severity())), "{rule}");
            assert!(page.contains("remedy:"), "{rule}");
        }
    }
}
