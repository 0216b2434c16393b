//! Finds the Flux and Argo CD objects that their own kustomization leaves out.
//!
//! That is how an app is turned off, so such an object deploys nothing, and is no cluster of its own. But the
//! root of a cluster, which a person applies, is often in no kustomization either. So an object counts as
//! turned off only if its entry is commented out, or if a cluster is given the kustomization without it.

use super::loose::Loose;
use crate::decode::may_hold_deployer;
use crate::source::repo::scan::{Input, Kustomization};
use crate::text::paths;

/// A file or a kustomization that nothing includes, and the directory of the nearest kustomization above it.
pub struct Unlisted<'a> {
    pub path: &'a str,
    pub above: &'a str,
}

/// Those that may hold a deployer.
pub fn unlisted<'a>(loose: &Loose<'a>) -> Vec<Unlisted<'a>> {
    let (candidates, expander) = (loose.candidates, loose.expander);
    let has_deployer = |file: &str| {
        let text = expander.tree().read_if_file(file);
        text.is_some_and(|text| may_hold_deployer(&text, expander.reader.decoder.deployers))
    };
    let as_unlisted = |input: &'a Input| {
        let (path, above) = (
            input.path(),
            candidates.includes.nearest_above(input.path())?,
        );
        let holds_one = match input {
            Input::File(_) => has_deployer(path),
            Input::Kustomization(_) => candidates
                .includes
                .included_by([path])
                .into_iter()
                .any(has_deployer),
            Input::Chart(_) => false,
        };
        holds_one.then_some(Unlisted { path, above })
    };
    candidates.inputs.iter().filter_map(as_unlisted).collect()
}

impl Unlisted<'_> {
    /// Whether the kustomization has its entry, or that of a directory around it, in a comment.
    pub fn is_commented_out(&self, loose: &Loose) -> bool {
        let tree = loose.expander.tree();
        let text =
            Kustomization::file_in(tree, self.above).and_then(|file| tree.read_if_file(&file));
        let names_it = |line: &str| {
            let comment = line.trim_start_matches([' ', '-']).strip_prefix('#')?;
            let entry = comment
                .trim_start_matches(['#', ' '])
                .strip_prefix("- ")?
                .split_whitespace()
                .next()?;
            let path = paths::join(self.above, entry.trim_matches(['"', '\'']));
            Some(
                paths::below(self.above, &path).is_some_and(|inside| !inside.is_empty())
                    && paths::contains(&path, self.path),
            )
        };
        text.is_some_and(|text| text.lines().any(|line| names_it(line) == Some(true)))
    }
}
