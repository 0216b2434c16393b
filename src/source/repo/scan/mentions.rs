//! Finds the files that a text names, for something that cannot be followed and may still read them.

use crate::source::repo::files::Tree;
use crate::text::paths;

/// The manifests, values files and charts that exist at a path in `text`, from any of these directories.
/// A path may start with `/`, or with the `$name/` by which an Application means another source's top.
pub fn files_named_in(tree: &Tree, text: &str, directories: &[String]) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',=:[]{}".contains(c));
    let mut named = Vec::new();
    for word in words {
        let path = match word.strip_prefix('$') {
            Some(reference) => reference.split_once('/').map_or("", |(_, path)| path),
            None => word.trim_start_matches('/'),
        };
        let is_file = paths::is_manifest_file(path) || path.ends_with(".gotmpl");
        if is_file || path.contains('/') {
            let candidates = directories
                .iter()
                .map(|directory| tree.given(&paths::join(directory, path)));
            named.extend(candidates.filter(|path| {
                if is_file {
                    tree.is_file(path)
                } else {
                    tree.is_chart(path)
                }
            }));
        }
    }
    named
}
