//! A generated budget's name.

use serde_json::json;

use crate::model::Meta;
use crate::model::names::{NAME_RULE, is_object_name};
use crate::text::digest::digest;
use crate::text::template;

/// Kubernetes allows 253 characters, but a file's name may have only 255 with its `.yaml`.
const MAX_LENGTH: usize = 250;

/// The workload's plain name is left free. If its chart later added a budget of that name, Helm
/// would refuse the upgrade.
const SUFFIX: &str = "-pdbops";

/// `pattern` is the `name` setting, if there is one.
pub fn for_workload(workload: &Meta, pattern: Option<&str>) -> Result<String, String> {
    let kind = workload.kind.to_lowercase();
    let name = match pattern {
        Some(pattern) => shorten(fill_in(pattern, workload, &kind)?, ""),
        None if kind == "deployment" => shorten(format!("{}{SUFFIX}", workload.name), SUFFIX),
        None => shorten(format!("{}-{kind}{SUFFIX}", workload.name), SUFFIX),
    };

    if is_object_name(&name) {
        Ok(name)
    } else {
        Err(format!(
            "the `name` setting gives `{name}`, but a name has {NAME_RULE}"
        ))
    }
}

fn fill_in(pattern: &str, workload: &Meta, kind: &str) -> Result<String, String> {
    let variables = json!({
        "name": workload.name,
        "kind": kind,
        "namespace": workload.namespace().unwrap_or_default(),
    });
    let name = template::render(pattern, &template::context(&variables))?;
    Ok(name.trim().to_owned())
}

/// Cuts a name that is too long, and ends it with a hash of the whole so that it stays unique.
fn shorten(name: String, suffix: &str) -> String {
    if name.len() <= MAX_LENGTH || !name.is_ascii() {
        return name;
    }
    let tail = format!("-{}{suffix}", digest(&name, 8));
    let head = name[..MAX_LENGTH - tail.len()].trim_end_matches(['-', '.']);
    format!("{head}{tail}")
}
