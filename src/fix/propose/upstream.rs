//! The files that a value may come from on its way to a node.

use std::collections::BTreeSet;

use crate::source::repo::files::{Used, Walker};
use crate::source::repo::graph::{NodeId, Start};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".gotmpl"];

/// What the node and all above it have read, and what gives them the ConfigMaps that their deployers take values from.
pub fn files(walker: &Walker, start: &Start, node: NodeId) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for id in nodes(start, node) {
        for used in &start.nodes[id].reading.files {
            match used {
                Used::File(path) => paths.extend([path.clone()]),
                Used::Directory(path) => paths.extend(
                    walker
                        .everything_in(path)
                        .into_iter()
                        .map(|entry| entry.path),
                ),
            }
        }
    }
    paths.retain(|path| {
        EXTENSIONS.iter().any(|extension| path.ends_with(extension))
            && !walker.is_output(path)
            && !walker.is_excluded(path)
    });
    paths
}

fn nodes(start: &Start, node: NodeId) -> BTreeSet<NodeId> {
    let (mut all, mut waiting) = (BTreeSet::new(), vec![node]);
    while let Some(next) = waiting.pop() {
        for (_, node) in start.ancestors(next).take_while(|(id, _)| all.insert(*id)) {
            waiting.extend(start.inputs_of(node).map(|(holder, _)| holder));
        }
    }
    all
}
