//! Sorts what is under some paths into kustomizations to render, charts, and files to read as they are.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::render::Kustomization;
use super::{Input, Reader};
use crate::config::{ChartEntry, Pattern};
use crate::model::{Gap, Place};
use crate::paths;
use crate::system::failure::failure;

const PASSED_OVER: [&str; 3] = ["vendor", "node_modules", "testdata"];

/// How far a walk goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// In search of manifests, past directories that usually hold other people's or none.
    Search,
    /// Through a directory that is deployed as it is, down to this depth.
    Deployed(Option<usize>),
}

#[derive(Default)]
pub struct Survey {
    /// A chart here is one that nothing says how to install.
    pub inputs: Vec<Input>,
    /// The charts to render.
    pub charts: Vec<ChartEntry>,
    pub has_kustomizations: bool,
    pub gaps: Vec<Gap>,
}

impl Reader<'_> {
    /// A chart among `paths` is rendered with its defaults, unless `charts` has it.
    pub(super) fn survey(&self, paths: &[String], charts: &[ChartEntry]) -> Result<Survey> {
        let mut survey = Survey { charts: charts.to_vec(), ..Survey::default() };
        let mut files = Vec::new();
        for path in paths {
            if self.tree.is_chart(path) {
                if !charts.iter().any(|chart| chart.path == *path) {
                    survey.charts.push(ChartEntry { path: path.clone(), ..ChartEntry::default() });
                }
            } else if self.tree.is_dir(path) {
                files.extend(self.walk(
                    path,
                    if self.is_verbatim { Reach::Deployed(None) } else { Reach::Search },
                    &mut survey.gaps,
                ));
            } else if self.tree.allows(path) && self.tree.absolute(path).exists() {
                files.push(path.clone());
            } else {
                let place = if self.tree.is_commit() { " in the repository, from its top" } else { "" };
                return Err(failure(
                    format!("{path} does not exist{place}"),
                    "give a directory or file of manifests, `-` or `--cluster`",
                ));
            }
        }
        if paths.len() > 1 {
            let mut seen = HashSet::new();
            files.retain(|file| seen.insert(file.clone()));
        }

        let chart_dirs: BTreeSet<String> = files
            .iter()
            .filter(|file| paths::file_name(file) == "Chart.yaml")
            .map(|file| paths::parent(file).to_owned())
            .collect();
        let in_chart = |path: &str| paths::ancestors(path).skip(1).any(|parent| chart_dirs.contains(parent));
        files.retain(|file| chart_dirs.is_empty() || !in_chart(file));
        let directories: BTreeSet<&str> =
            files.iter().filter(|file| paths::is_kustomization(file)).map(|file| paths::parent(file)).collect();
        let kustomizations: Vec<_> =
            directories.into_iter().filter_map(|directory| Kustomization::load(self.tree, directory)).collect();
        let mut named: HashSet<String> = kustomizations.iter().flat_map(Kustomization::named).collect();
        named.extend(survey.charts.iter().flat_map(|chart| chart.values.iter().chain([&chart.path])).cloned());

        survey.has_kustomizations = !kustomizations.is_empty();
        let roots = kustomizations
            .iter()
            .filter(|one| !one.is_component())
            .map(|one| Input::Kustomization(one.directory.clone()));
        let unnamed = chart_dirs.iter().filter(|chart| !in_chart(chart)).cloned().map(Input::Chart);
        let raw = files.iter().filter(|file| !paths::is_kustomization(file)).cloned().map(Input::File);
        survey.inputs = raw.chain(roots).chain(unnamed).filter(|input| !named.contains(input.path())).collect();
        Ok(survey)
    }

    /// The manifests and kustomizations below a directory, in order.
    pub(super) fn walk(&self, directory: &str, reach: Reach, gaps: &mut Vec<Gap>) -> Vec<String> {
        let (mut files, mut links) = (Vec::new(), Vec::new());
        for (path, kind) in self.entries(directory, reach, gaps) {
            match paths::is_manifest_file(&path) || paths::is_kustomization(&path) {
                true if kind.is_file() => files.push(path),
                true if kind.is_symlink() && self.tree.is_file(&path) => links.push(path),
                true if kind.is_symlink() && !self.tree.is_dir(&path) => {
                    gaps.push(Gap::not_visible(
                        format!("the link {path} leads to no file here"),
                        "mend or remove it, or add it to `exclude`",
                        Place::in_file(&path),
                    ));
                }
                _ => {}
            }
        }
        if !links.is_empty() {
            // A search reads each real file once; a GitOps tool deploys whatever its directory holds.
            let mut seen: HashSet<_> =
                files.iter().filter(|_| reach == Reach::Search).map(|file| self.tree.real(file).ok()).collect();
            links.sort_unstable();
            files.extend(links.into_iter().filter(|link| seen.insert(self.tree.real(link).ok())));
        }
        files.sort_unstable();
        files
    }

    fn entries(&self, directory: &str, reach: Reach, gaps: &mut Vec<Gap>) -> Vec<(String, std::fs::FileType)> {
        let top = self.tree.absolute(directory);
        let shown = {
            let (top, directory) = (top.clone(), directory.to_owned());
            move |path: &std::path::Path| {
                paths::join(&directory, &path.strip_prefix(&top).unwrap_or(path).to_string_lossy())
            }
        };
        let (exclude, config_dir, outs, show) =
            (self.exclude.to_vec(), self.config_dir.to_owned(), self.outs.clone(), shown.clone());
        let is_wanted = move |entry: &ignore::DirEntry| {
            let (path, name) = (show(entry.path()), entry.file_name().to_string_lossy());
            let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_passed_over = is_dir
                && (name.starts_with('.')
                    || (reach == Reach::Search && PASSED_OVER.contains(&name.as_ref()))
                    || outs.contains(&path));
            !is_passed_over && !paths::below(&config_dir, &path).is_some_and(|path| super::is_excluded(&exclude, path))
        };
        // Only ignore files in the repo count, so that every checkout of it reads the same.
        let mut walk = ignore::WalkBuilder::new(&top);
        walk.standard_filters(false)
            .git_ignore(!self.tree.is_commit())
            .parents(!self.tree.is_commit())
            .max_depth(if let Reach::Deployed(depth) = reach { depth } else { None })
            .filter_entry(is_wanted);
        let mut found = Vec::new();
        for entry in walk.add_custom_ignore_filename(".sourceignore").build() {
            match entry {
                Ok(entry) => found.extend(entry.file_type().map(|kind| (shown(entry.path()), kind))),
                Err(error) if error.is_io() => {
                    let message = format!("a directory cannot be listed: {error}");
                    gaps.push(Gap::unreadable(
                        message,
                        "make it readable, or add it to `exclude`",
                        Place::in_file(directory),
                    ));
                }
                Err(_) => {}
            }
        }
        found
    }

    /// The files and directories that a glob from `base` names.
    pub fn expand(&self, base: &str, pattern: &Pattern) -> Vec<String> {
        let parts: Vec<&str> = pattern.as_str().split('/').collect();
        let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).count();
        let prefix = parts[..fixed].join("/");
        let start = paths::join(base, &prefix);
        if fixed == parts.len() {
            return Some(start).filter(|path| self.tree.is_dir(path) || self.tree.is_file(path)).into_iter().collect();
        } else if !self.tree.is_dir(&start) {
            return Vec::new();
        }
        let depth = (!pattern.as_str().contains("**")).then_some(parts.len() - fixed);
        let matches = |path: &String| {
            paths::below(&start, path)
                .is_some_and(|rest| !rest.is_empty() && pattern.matches(&paths::join(&prefix, rest)))
        };
        let is_input = |(path, kind): &(String, std::fs::FileType)| kind.is_dir() || paths::is_manifest_file(path);
        let mut found: Vec<String> = self
            .entries(&start, Reach::Deployed(depth), &mut Vec::new())
            .into_iter()
            .filter(is_input)
            .map(|(path, _)| path)
            .filter(matches)
            .collect();
        found.sort_unstable();
        found
    }
}
