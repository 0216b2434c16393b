//! A generated budget's name.

use crate::model::Meta;
use crate::model::names::{NAME_RULE, is_object_name};
use crate::template;

/// Kubernetes allows 253, and a file's name 255 with its `.yaml`.
const MAX_LENGTH: usize = 250;
const SUFFIX: &str = "-pdbops";

/// The plain name is left free, because a chart that later adds a budget of that name could not be upgraded.
pub fn for_workload(workload: &Meta, pattern: Option<&str>) -> Result<String, String> {
    let (name, kind) = (&workload.name, workload.kind.to_lowercase());
    let mut full = match pattern {
        Some(pattern) => {
            let context =
                serde_json::json!({"name": name, "kind": kind, "namespace": workload.namespace().unwrap_or_default()});
            template::render(pattern, &template::context(&context))?.trim().to_owned()
        }
        None if kind == "deployment" => format!("{name}{SUFFIX}"),
        None => format!("{name}-{kind}{SUFFIX}"),
    };
    if full.len() > MAX_LENGTH && full.is_ascii() {
        let hash = crate::words::digest(&full, 8);
        let tail = format!("-{hash}{}", if pattern.is_none() { SUFFIX } else { "" });
        full = format!("{}{tail}", full[..MAX_LENGTH - tail.len()].trim_end_matches(['-', '.']));
    }
    if is_object_name(&full) {
        Ok(full)
    } else {
        Err(format!("the `name` setting gives `{full}`, but a name has {NAME_RULE}"))
    }
}
