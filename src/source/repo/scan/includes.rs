//! Which kustomization includes which paths.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::kustomization::Kustomization;
use crate::source::repo::files::Tree;
use crate::text::paths;

#[derive(Clone, Default)]
pub struct Includes {
    by_directory: BTreeMap<String, Entry>,
}

#[derive(Clone)]
struct Entry {
    is_component: bool,
    /// The local paths that it names itself.
    children: Vec<String>,
}

impl Includes {
    /// Removes the kustomization files from `files`, and reads them.
    pub fn take_from(tree: &Tree, files: &mut Vec<String>) -> Self {
        let directories: BTreeSet<String> = files
            .extract_if(.., |file| paths::is_kustomization(file))
            .map(|file| paths::parent(&file).to_owned())
            .collect();

        let mut by_directory = BTreeMap::new();
        for kustomization in directories
            .iter()
            .filter_map(|it| Kustomization::load(tree, it))
        {
            let entry = Entry {
                is_component: kustomization.is_component(),
                children: kustomization.local_paths(),
            };
            by_directory.insert(kustomization.directory, entry);
        }
        Self { by_directory }
    }

    pub fn is_empty(&self) -> bool {
        self.by_directory.is_empty()
    }

    /// The directories that can be built by themselves, as a component cannot.
    pub fn buildable(&self) -> impl Iterator<Item = &str> {
        let entries = self.by_directory.iter();
        entries
            .filter(|(_, it)| !it.is_component)
            .map(|(directory, _)| directory.as_str())
    }

    pub fn is_buildable(&self, directory: &str) -> bool {
        self.by_directory
            .get(directory)
            .is_some_and(|it| !it.is_component)
    }

    /// Whether the path lies below the directory of a kustomization.
    pub fn is_below_one(&self, path: &str) -> bool {
        self.nearest_above(path).is_some()
    }

    /// The directory of that kustomization.
    pub fn nearest_above<'p>(&self, path: &'p str) -> Option<&'p str> {
        let mut above = paths::ancestors(path).skip(1);
        above.find(|directory| self.by_directory.contains_key(*directory))
    }

    /// The paths that are read through a kustomization, and so not by themselves.
    pub fn named(&self) -> HashSet<&str> {
        let children = self.by_directory.values().flat_map(|it| &it.children);
        let mut named: HashSet<&str> = children.map(String::as_str).collect();
        for directory in self.outermost_cycles(&named) {
            named.remove(directory);
        }
        named
    }

    /// Every path that these kustomizations name, directly or through others.
    pub fn included_by<'d>(&self, directories: impl IntoIterator<Item = &'d str>) -> HashSet<&str> {
        let mut pending: Vec<&Entry> = directories
            .into_iter()
            .filter_map(|it| self.by_directory.get(it))
            .collect();
        let mut included = HashSet::new();
        while let Some(entry) = pending.pop() {
            for child in &entry.children {
                if included.insert(child.as_str()) {
                    pending.extend(self.by_directory.get(child));
                }
            }
        }
        included
    }

    /// One kustomization from each cycle that nothing else includes. All of its members are named by
    /// another, so none would be built, and their workloads would seem to be gone. Building one has
    /// kustomize report the cycle.
    fn outermost_cycles(&self, named: &HashSet<&str>) -> Vec<&str> {
        let mut built = self.included_by(self.buildable().filter(|it| !named.contains(it)));
        let mut cycles = Vec::new();
        for directory in self.buildable().filter(|it| named.contains(it)) {
            if built.contains(directory) {
                continue;
            }
            let included = self.included_by([directory]);
            if included.contains(directory) {
                cycles.push(directory);
                built.extend(included);
            }
        }
        cycles
    }
}
