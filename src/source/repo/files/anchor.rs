//! Names paths for the record in a generated file. Those names must be the same wherever the repo
//! is checked out, and whichever directory pdbops runs in.

use std::path::PathBuf;

use super::tree::Tree;
use crate::model::RecordedPath;
use crate::text::paths;

/// The directory that recorded paths start from, if there is one.
#[derive(Clone, Default)]
pub struct Anchor(Option<PathBuf>);

impl Anchor {
    /// The top of a checkout that holds `source`. The one that holds the output directory too comes
    /// first, because `source` may be in a submodule of it. Outside git, it is the directory of the
    /// run or the one above the output directory, whichever is higher.
    pub fn new(tree: &Tree, source: &str, out: &str) -> Self {
        let real_source = tree.real(source).unwrap_or_default();
        let holds_source = |directory: &PathBuf| real_source.starts_with(directory);
        let above_out = paths::ancestors(out)
            .skip(1)
            .find(|it| tree.is_dir(it))
            .unwrap_or(".");

        let mut checkouts = [above_out, source]
            .into_iter()
            .filter_map(|it| tree.git_root(it));
        let directories = [".", paths::parent(out)]
            .into_iter()
            .filter_map(|it| tree.real(it).ok());
        Self(
            checkouts
                .find(holds_source)
                .or_else(|| directories.filter(holds_source).min()),
        )
    }

    /// `None` if the path of the run does not exist, or is not below the anchor.
    pub fn record(&self, tree: &Tree, path: &str) -> Option<RecordedPath> {
        let real = tree.real(path).ok()?;
        let inside = real.strip_prefix(self.0.as_ref()?).ok()?;
        Some(RecordedPath::new(&inside.to_string_lossy()))
    }

    /// A recorded path as a path of the run.
    pub fn resolve(&self, tree: &Tree, recorded: &RecordedPath) -> Option<String> {
        tree.shown(&self.0.as_ref()?.join(recorded.as_str()), ".")
    }
}
