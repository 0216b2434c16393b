//! Where a HelmRelease or an Application holds values of its own.

use serde_json::Value;

use crate::yaml::edit::{Address, Step};
use crate::yaml::json::items;

/// Where a HelmRelease or each source of an Application has its own values, or would have them.
pub fn addresses(document: &Value, top: &Address) -> Vec<Address> {
    let (spec, top) = match document["kind"].as_str() {
        Some("HelmRelease") => return vec![top.at(&["spec", "values"])],
        Some("Application") => (&document["spec"], top.at(&["spec"])),
        Some("ApplicationSet") => (
            &document["spec"]["template"]["spec"],
            top.at(&["spec", "template", "spec"]),
        ),
        _ => return Vec::new(),
    };

    let listed = items(&spec["sources"])
        .iter()
        .enumerate()
        .map(|(index, it)| (it, top.at(&["sources"]).then(Step::Index(index))));
    let sources = listed.chain([(&spec["source"], top.at(&["source"]))]);
    sources
        .filter(|(source, _)| {
            !source["chart"].is_null() || !source["path"].is_null() || source["helm"].is_object()
        })
        .map(|(source, address)| {
            // `valuesObject` would take the place of `values`.
            if source["helm"]["values"].is_string() && source["helm"]["valuesObject"].is_null() {
                address.at(&["helm", "values"]).then(Step::Inside)
            } else {
                address.at(&["helm", "valuesObject"])
            }
        })
        .collect()
}
