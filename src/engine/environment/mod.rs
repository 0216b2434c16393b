//! Everything that a run has read about one environment, which is one cluster's worth of objects.

mod search;
pub mod status;
mod stored;
mod traced;
mod unapplied;

use std::collections::{BTreeMap, HashSet};

use super::inventory::Inventory;
use crate::model::{Budget, Gap, Key, KubeVersion, Role};
use crate::text::paths;
pub use search::{Search, SearchedArea, Stray};
pub use status::StatusFile;
pub use stored::{StoredBudget, StoredFile, generated_path, merge_with_source};
pub use traced::{Traced, Traces};
pub use unapplied::{Evidence, Unapplied};

#[derive(Debug)]
pub struct Environment {
    pub name: String,
    /// The value of `pdbops.dev/source` on this run's budgets. It tells them from other runs'.
    pub writer: String,
    /// The output directory.
    pub out: String,
    pub version: KubeVersion,
    pub is_cluster: bool,
    pub role: Role,
    /// For a repo, why these objects are one environment. It completes a sentence with "because".
    pub reason: Option<String>,
    /// Whether its plan is to have no changes.
    pub is_only_checked: bool,
    pub search: Search,
    /// How many files, kustomizations and charts were read.
    pub sources_read: usize,
    /// The objects of the source and of the output directory together.
    pub inventory: Inventory,
    /// The output directory's YAML and JSON files, by path.
    pub stored: BTreeMap<String, StoredFile>,
    /// The generated budgets that the cluster will not get, or has been without for too long.
    pub unapplied: Vec<Unapplied>,
    /// Whether another kind of run keeps the output directory. This one then owns no generated budget.
    pub is_others: bool,
    pub traced: Traced,
}

/// The `pdbops.dev/source` of the budgets that `inject` adds to a stream.
pub const INJECT_WRITER: &str = "inject";

/// A generated file in the output directory that belongs to another run.
pub struct ForeignFile<'a> {
    pub path: &'a str,
    /// Completes the sentence "It was generated …".
    pub generated_how: String,
}

impl Environment {
    /// Whether this run's source generated the budget.
    pub fn owns_budget(&self, budget: &Budget) -> bool {
        !self.is_others && budget.is_generated_by(&self.writer)
    }

    /// Whether this run's source generated the whole file.
    pub fn owns_file(&self, file: &StoredFile) -> bool {
        !self.is_others
            && !file.generated.is_empty()
            && file.generated.iter().all(|it| it.writer == self.writer)
    }

    pub fn own_files(&self) -> impl Iterator<Item = (&str, &StoredFile)> {
        let files = self.stored.iter().map(|(path, file)| (path.as_str(), file));
        files.filter(|(_, file)| self.owns_file(file))
    }

    /// The sources that were not seen, and that could deploy something to this namespace.
    pub fn hidden_sources(&self, namespace: Option<&str>) -> impl Iterator<Item = &Gap> {
        let own = self
            .inventory
            .gaps
            .iter()
            .filter(move |gap| gap.may_deploy_to(namespace));
        let of_hub = self.search.hub_gaps.iter();
        own.chain(of_hub.filter(|gap| gap.hides_objects() && gap.namespace().is_none()))
    }

    /// These budgets as the cluster has them, where it does not follow git.
    pub fn as_applied<'b>(&'b self, mut budgets: Vec<&'b Budget>) -> Vec<&'b Budget> {
        let both = self
            .unapplied
            .iter()
            .flat_map(|it| it.committed.iter().chain(&it.live));
        let replaced = HashSet::<Key>::from_iter(both.map(|budget| budget.meta.key()));
        budgets.retain(|budget| !replaced.contains(&budget.meta.key()));
        budgets.extend(self.unapplied.iter().filter_map(|it| it.live.as_ref()));
        budgets
    }

    pub fn foreign_file(&self) -> Option<ForeignFile<'_>> {
        self.stored.iter().find_map(|(path, file)| {
            let generated_how = self.how_foreign(path, file)?;
            Some(ForeignFile {
                path,
                generated_how,
            })
        })
    }

    fn how_foreign(&self, path: &str, file: &StoredFile) -> Option<String> {
        let Self { writer, out, .. } = self;
        if let Some(other) = file.generated.iter().find(|budget| budget.writer != writer) {
            let theirs = &other.writer;
            return Some(format!(
                "from source `{theirs}`, and this run's is `{writer}`"
            ));
        }

        // A generated file is at `<out>/<namespace>/<name>.yaml`. One that lies deeper was written
        // for an output directory inside ours.
        let theirs = paths::parent(paths::parent(path));
        let is_nested = !file.generated.is_empty() && theirs != out && paths::contains(out, theirs);
        is_nested.then(|| format!("for the output directory {theirs}, and this run's is {out}"))
    }
}
