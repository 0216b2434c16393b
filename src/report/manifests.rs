//! The generated budgets alone, as `pdbops render` prints them.

use serde_json::json;

use crate::engine::plan::{Plan, manifest};

/// A stream of YAML documents.
pub fn yaml(plan: &Plan) -> String {
    let documents: Vec<String> = plan
        .generated
        .iter()
        .map(|it| manifest::budget(it))
        .collect();
    documents.join("---\n")
}

/// A Kubernetes `List`.
pub fn json(plan: &Plan) -> String {
    let items: Vec<_> = plan.generated.iter().map(|it| manifest::json(it)).collect();
    format!(
        "{:#}\n",
        json!({"apiVersion": "v1", "kind": "List", "items": items})
    )
}
