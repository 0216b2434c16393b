//! Checks a file that a renderer reads. Its own errors often name no line, and may quote a secret.

use std::sync::Arc;

use super::field::Source;
use super::{gaps, near_miss};
use crate::model::{Gap, Origin};
use crate::yaml;

/// The first document that is not valid YAML, or that just misses being a manifest.
pub fn first_error(text: &str, path: &str) -> Option<Gap> {
    let origin = &Arc::new(Origin::File(path.to_owned()));
    yaml::documents(text).iter().find_map(|document| {
        near_miss::in_text(document, origin).or_else(|| match document.parse_items(&mut drop) {
            Ok(tree) if tree.root.is_manifest() => None,
            Ok(tree) => near_miss::in_tree(&tree.root, &Source { text, origin }, &[]),
            Err(error) => Some(gaps::for_broken_yaml(document, &error, origin)),
        })
    })
}

/// The first document whose aliases would expand past our limits. A renderer has no such limits,
/// and would run out of memory.
pub fn too_many_aliases(text: &str, path: &str) -> Option<Gap> {
    if !text.contains('&') || !text.contains('*') {
        return None;
    }
    let origin = &Arc::new(Origin::File(path.to_owned()));
    yaml::documents(text).iter().find_map(|document| {
        let error = document.parse_items(&mut drop).err()?;
        error
            .exceeds_limit
            .then(|| gaps::for_broken_yaml(document, &error, origin))
    })
}
