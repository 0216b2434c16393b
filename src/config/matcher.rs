//! A rule's `match`, which chooses the objects that the rule applies to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Pattern;
use crate::model::{Meta, Workload};

/// Every key that is given must match.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matcher {
    /// A glob.
    namespace: Option<Pattern>,
    /// A glob.
    kind: Option<Pattern>,
    /// A glob.
    name: Option<Pattern>,
    /// Labels of the workload or of its pods.
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

impl Matcher {
    /// `workload` is the object that `meta` belongs to, if that is a workload.
    pub(super) fn matches(&self, meta: &Meta, workload: Option<&Workload>) -> bool {
        allows(&self.namespace, meta.namespace().unwrap_or_default())
            && self.matches_kind_and_name(meta, workload)
            && self.matches_labels(meta, workload)
    }

    /// A rule may name a workload itself, or the object that the workload is made from.
    fn matches_kind_and_name(&self, meta: &Meta, workload: Option<&Workload>) -> bool {
        let matches = |kind: &str, name: &str| allows(&self.kind, kind) && allows(&self.name, name);
        let made_from = workload.and_then(|workload| workload.made_from.as_ref());
        matches(&meta.kind, &meta.name)
            || made_from.is_some_and(|origin| matches(&origin.kind, &origin.name))
    }

    fn matches_labels(&self, meta: &Meta, workload: Option<&Workload>) -> bool {
        self.labels.iter().all(|(key, wanted)| {
            let on_pods = workload.and_then(|workload| workload.labels.get(key));
            on_pods == Some(wanted) || meta.labels.get(key) == Some(wanted)
        })
    }
}

/// A pattern that is not given allows anything. One that spells out the text may do so in any
/// case, so that `kind: deployment` works.
fn allows(pattern: &Option<Pattern>, text: &str) -> bool {
    match pattern {
        Some(pattern) => pattern.matches(text) || pattern.as_str().eq_ignore_ascii_case(text),
        None => true,
    }
}
