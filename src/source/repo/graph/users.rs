//! Answers "who else uses this file?" from the files that each node of a graph has read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{Graph, NodeRef};
use crate::source::repo::files::{RealPath, Used};

/// It goes by real paths, since a link gives a file a second name.
#[derive(Default)]
pub struct Users {
    of_file: HashMap<PathBuf, Vec<NodeRef>>,
    of_directory: HashMap<PathBuf, Vec<NodeRef>>,
}

impl Users {
    /// `identify` gives the real path of a path of the run.
    pub fn new(graph: &Graph, identify: impl Fn(&str) -> Option<RealPath>) -> Self {
        let mut by_path = HashMap::<&Used, Vec<NodeRef>>::new();
        for (start_id, start) in graph.starts.iter_enumerated() {
            for (id, node) in start.nodes.iter_enumerated() {
                for used in &node.reading.files {
                    by_path.entry(used).or_default().push((start_id, id));
                }
            }
        }

        let mut users = Self::default();
        for (used, nodes) in by_path {
            let index = match used {
                Used::File(_) => &mut users.of_file,
                Used::Directory(_) => &mut users.of_directory,
            };
            if let Some(real) = identify(used.path()) {
                index
                    .entry(real.as_path().to_owned())
                    .or_default()
                    .extend(nodes);
            }
        }
        users
    }

    /// The nodes that have read this file, by its name or as a part of a directory.
    pub fn of(&self, file: &RealPath) -> BTreeSet<NodeRef> {
        let directories = file.as_path().ancestors();
        let through_directory = directories.filter_map(|path: &Path| self.of_directory.get(path));
        through_directory
            .flatten()
            .copied()
            .chain(self.by_name(file))
            .collect()
    }

    /// Only those that name it.
    pub fn by_name(&self, file: &RealPath) -> impl Iterator<Item = NodeRef> {
        self.of_file
            .get(file.as_path())
            .into_iter()
            .flatten()
            .copied()
    }
}
