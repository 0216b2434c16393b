//! The fields that a deployer is told to leave as they are in the cluster.

use serde_json::Value;

use crate::model::Object;
use crate::source::repo::files::Glob;
use crate::yaml::json::{items, text};

/// Nothing below these decides how many pods there are, or how many may be evicted.
const HARMLESS: [&str; 11] = [
    "metadata",
    "status",
    "data",
    "spec/template",
    "spec/volumeClaimTemplates",
    "spec/strategy",
    "spec/updateStrategy",
    "spec/revisionHistoryLimit",
    "spec/metrics",
    "spec/behavior",
    "spec/syncPolicy",
];

/// An entry of Argo CD's `ignoreDifferences`, or of Flux's `ignore`, that may cover a number.
#[derive(Clone)]
pub struct IgnoreRule {
    /// Each is a pattern; `None` matches all.
    kind: Option<Glob>,
    name: Option<Glob>,
    namespace: Option<Glob>,
    /// "`/spec/replicas`", or "the fields of kube-controller-manager".
    pub what: String,
}

impl IgnoreRule {
    /// Leaves out the entries whose fields are all harmless.
    pub fn all_in(list: &Value) -> Vec<Self> {
        items(list).iter().filter_map(Self::of).collect()
    }

    fn of(entry: &Value) -> Option<Self> {
        let listed = |key: &str| items(&entry[key]).iter().filter_map(text);
        let mut fields = ["jsonPointers", "jqPathExpressions", "paths"]
            .into_iter()
            .flat_map(listed);
        let field = fields.find(|path| !is_harmless(path));
        let manager = listed("managedFieldsManagers").next();
        let target = entry.get("target").unwrap_or(entry);
        let pattern = |key: &str| text(&target[key]).and_then(matcher);
        Some(Self {
            what: field
                .map(|path| format!("`{path}`"))
                .or(manager.map(|name| format!("the fields of {name}")))?,
            kind: pattern("kind"),
            name: pattern("name"),
            namespace: pattern("namespace"),
        })
    }

    pub fn covers(&self, object: &Object) -> bool {
        let Some(meta) = object.meta() else {
            return false;
        };
        let in_namespace = meta
            .namespace()
            .is_none_or(|namespace| matches(self.namespace.as_ref(), namespace));
        let is_named = |kind: &str, name: &str| {
            matches(self.kind.as_ref(), kind) && matches(self.name.as_ref(), name)
        };
        let resource = object
            .workload()
            .and_then(|workload| workload.made_from.as_ref());
        in_namespace
            && (is_named(&meta.kind, &meta.name)
                || resource.is_some_and(|resource| is_named(&resource.kind, &resource.name)))
    }
}

/// For a JSON pointer, or a jq expression that is one path.
fn is_harmless(path: &str) -> bool {
    let pointer = path.trim().replace('.', "/");
    let is_below = |harmless: &&str| {
        let rest = pointer.trim_start_matches('/').strip_prefix(harmless);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[', ' ', '?']))
    };
    HARMLESS.iter().any(is_below) && !path.to_lowercase().contains("replicas")
}

/// Flux takes a regular expression and Argo CD a glob. Anything but a plain name or glob may match all.
fn matcher(pattern: &str) -> Option<Glob> {
    if pattern.contains(['(', '|', '^', '$', '+', '\\']) {
        return None;
    }
    Glob::crossing(&pattern.replace(".*", "*"))
}

fn matches(pattern: Option<&Glob>, name: &str) -> bool {
    pattern.is_none_or(|pattern| pattern.matches(name))
}
