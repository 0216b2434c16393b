//! The files that a value may come from on its way to a node.

use std::collections::{BTreeSet, HashSet};

use crate::model::GitOpsObject;
use crate::source::repo::files::{Used, Walker};
use crate::source::repo::graph::{NodeId, Start};
use crate::text::paths;
use crate::yaml::json::strings;

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".gotmpl"];

/// What the node and all above it have read, and what gives them the objects that their deployers name.
pub fn files(walker: &Walker, start: &Start, node: NodeId) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for id in nodes(start, node) {
        for used in &start.nodes[id].reading.files {
            match used {
                Used::File(path) => paths.extend([path.clone()]),
                Used::Directory(path) => paths.extend(
                    walker
                        .everything_in(path, None)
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
        for (id, node) in start.ancestors(next).take_while(|(id, _)| all.insert(*id)) {
            if let Some(deployer) = node.deployer() {
                waiting.extend(
                    holders_of_inputs(start, deployer)
                        .into_iter()
                        .filter(|holder| *holder < id),
                );
            }
        }
    }
    all
}

/// The nodes with the ConfigMaps and the like that a deployer names, or that those are copies of. An
/// ApplicationSet may also take values from the Secret of any cluster.
fn holders_of_inputs(start: &Start, deployer: &GitOpsObject) -> BTreeSet<NodeId> {
    let Some(referable) = &start.referable else {
        return BTreeSet::new();
    };
    let is_named =
        |names: &HashSet<&str>, object: &GitOpsObject| names.contains(object.meta.name.as_str());
    let mut names: HashSet<&str> = strings(&deployer.body).into_iter().collect();
    let named = referable
        .objects
        .iter()
        .filter(|object| is_named(&names, object));
    let originals: Vec<&str> = named
        .flat_map(|object| strings(&object.body["annotations"]))
        .map(paths::file_name)
        .collect();
    names.extend(originals);

    let all = referable.objects.iter().zip(&referable.holders);
    all.filter(|(object, _)| is_named(&names, object) || object.is_cluster_secret())
        .map(|(_, holder)| *holder)
        .collect()
}
