//! Who else may use a file, where no trial can show what an edit would do to them.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::model::Reach;
use crate::run::load::Loaded;
use crate::run::project::Project;
use crate::source::repo::Tree;

pub struct UnseenUsers {
    tree: Tree,
    /// Each has the real path of a file, or of a directory of them, and why it must not be edited.
    directories: Vec<(PathBuf, String)>,
    files: Vec<(PathBuf, String)>,
}

impl UnseenUsers {
    /// `all` are the environments of the whole repo.
    pub fn new(project: &Project, all: &[Loaded]) -> Self {
        let real = |path: &String| project.tree.real(path).ok();
        let (mut directories, mut files) = (Vec::new(), Vec::new());
        for Loaded {
            environment,
            unbuilt,
            ..
        } in all
        {
            let reason = format!(
                "a source in environment {} uses its file too, and cannot be read",
                environment.name
            );
            directories.extend(
                unbuilt
                    .iter()
                    .filter_map(real)
                    .map(|path| (path, reason.clone())),
            );

            let mut gaps = environment.inventory.gaps.iter();
            if let Some(gap) =
                gaps.find(|gap| gap.is_unreadable() && gap.reach == Reach::Everywhere)
            {
                let reason = format!(
                    "the Flux or Argo CD object at {} may deploy its file, and cannot be read",
                    gap.place
                );
                directories.push(("/".into(), reason));
            }
        }

        let reached: HashSet<PathBuf> = all
            .iter()
            .flat_map(|it| &it.reached)
            .filter_map(real)
            .collect();
        let repo = project.repo();
        for (directory, included) in project
            .paths
            .iter()
            .flat_map(|top| repo.all_kustomizations(top))
        {
            if real(&directory).is_none_or(|it| !reached.contains(&it)) {
                let reason = format!(
                    "the kustomization {directory} uses its file too, and is in no environment"
                );
                files.extend(
                    included
                        .iter()
                        .filter_map(real)
                        .map(|path| (path, reason.clone())),
                );
            }
        }
        Self {
            tree: project.tree.clone(),
            directories,
            files,
        }
    }

    /// Why the file must not be edited, if anyone unseen uses it.
    pub fn of(&self, path: &str) -> Option<String> {
        let real = self.tree.real(path).ok()?;
        let above = self
            .directories
            .iter()
            .find(|(directory, _)| real.starts_with(directory));
        let (_, reason) = above.or_else(|| self.files.iter().find(|(file, _)| *file == real))?;
        Some(reason.clone())
    }
}
