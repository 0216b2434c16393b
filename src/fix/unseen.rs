//! Who else may use a file, where no trial can show what an edit would do to them.

use std::collections::{HashMap, HashSet};

use super::view::RepoView;
use crate::model::{Place, Reach};
use crate::source::repo::Repo;
use crate::source::repo::files::RealPath;

/// Each value says why the file, or any file in the directory, must not be edited.
#[derive(Default)]
pub struct UnseenUsers {
    everywhere: Option<String>,
    directories: Vec<(RealPath, String)>,
    files: HashMap<RealPath, String>,
}

impl UnseenUsers {
    /// Between them, the views have every environment of the checkout at `top`.
    pub fn new(views: &[RepoView], top: &str) -> Self {
        let mut unseen = Self::default();
        let mut reached = HashSet::new();
        for view in views {
            unseen.add_unreadable(view, views[0].repo);
            let readings = view
                .groups()
                .flat_map(|(group, graph)| group.readings(graph));
            reached.extend(readings.flat_map(|reading| &reading.reached));
        }
        if let Some(view) = views.first() {
            unseen.add_kustomizations(view.repo, top, &reached);
        }
        unseen
    }

    /// `run` has the run's `exclude`, which is how people say that a broken file is not deployed.
    fn add_unreadable(&mut self, view: &RepoView, run: &Repo) {
        for (group, graph) in view.groups() {
            for node in group.nodes.iter().map(|&node| graph.node(node)) {
                for path in node
                    .reading
                    .unbuilt
                    .iter()
                    .filter_map(|path| view.repo.tree().identify(path))
                {
                    let asked_at = node
                        .target()
                        .and_then(|target| target.asked_at.as_ref())
                        .map(Place::to_string);
                    let source = asked_at.or(node
                        .reading
                        .input
                        .as_ref()
                        .map(|input| input.path().to_owned()));
                    let reason = format!(
                        "{} in environment {} may use its file too, and cannot be read",
                        source.as_deref().unwrap_or("a source"),
                        group.name
                    );
                    self.directories.push((path, reason));
                }
            }
        }
        let mut gaps = view
            .environments()
            .flat_map(|environment| &environment.inventory.gaps);
        if let Some(gap) = gaps.find(|gap| {
            gap.is_unreadable()
                && gap.reach == Reach::Everywhere
                && !run.is_excluded(gap.place.source())
        }) {
            let reason = format!(
                "the Flux or Argo CD object at {} may deploy its file, and cannot be read",
                gap.place
            );
            self.everywhere.get_or_insert(reason);
        }
    }

    /// Those that are in no graph, because they are excluded, say.
    fn add_kustomizations(&mut self, repo: &Repo, top: &str, reached: &HashSet<&String>) {
        let (tree, mut others) = (repo.tree(), repo.all_kustomizations(top));
        others.retain(|(directory, _)| !reached.contains(directory));
        if others.is_empty() {
            return;
        }
        // A link gives a directory a second name.
        let reached: HashSet<RealPath> = reached
            .iter()
            .filter_map(|path| tree.identify(path))
            .collect();
        others.retain(|(directory, _)| {
            tree.identify(directory)
                .is_none_or(|real| !reached.contains(&real))
        });
        for (directory, included) in others {
            let reason = format!(
                "the kustomization {directory} uses its file too, and is in no environment"
            );
            for file in included.iter().filter_map(|path| tree.identify(path)) {
                self.files.entry(file).or_insert_with(|| reason.clone());
            }
        }
    }

    /// Why the file must not be edited, if anyone unseen uses it.
    pub fn of(&self, file: &RealPath) -> Option<&String> {
        let above = self
            .directories
            .iter()
            .find(|(directory, _)| file.as_path().starts_with(directory.as_path()));
        above
            .map(|(_, reason)| reason)
            .or(self.everywhere.as_ref())
            .or(self.files.get(file))
    }
}
