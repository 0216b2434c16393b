//! Lists the manifests in a directory, leaving out what is excluded, ignored or generated.

mod filter;
mod local_files;
mod tracked;

use std::collections::{BTreeSet, HashSet};
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};

use super::tree::Tree;
use crate::config::Pattern;
use crate::model::{Cause, Gap, Place};
use crate::text::paths;
use tracked::Tracked;

pub use filter::{Filter, Mode};

pub const UNREADABLE_HELP: &str = "make it readable, or add it to `exclude`";

/// Which files and directories a walk takes.
enum Pick {
    NotIgnored,
    All,
    /// These, whether `.gitignore` matches them or not.
    Only(HashSet<PathBuf>),
}

#[derive(Clone)]
pub struct Walker<'a> {
    pub tree: &'a Tree,
    filter: Arc<Filter>,
    tracked: Arc<Tracked>,
    links: Links,
}

/// What a search does with a link to a file that it lists anyway.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    /// It is left out, so that the file's objects are no duplicates of themselves.
    Once,
    /// It is listed, since every environment that links to a file is affected by an edit of it.
    Each,
}

/// The manifests and kustomization files below a directory.
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<String>,
    /// The Jsonnet files and helmfile templates.
    pub programs: Vec<String>,
    /// The directories that could not be listed, and the links that lead nowhere.
    pub gaps: Vec<Gap>,
    /// Whether a link was left out because its file is listed under another path.
    pub has_skipped_link: bool,
}

pub struct Entry {
    pub path: String,
    pub kind: FileType,
}

impl<'a> Walker<'a> {
    pub fn new(tree: &'a Tree, filter: Filter, links: Links) -> Self {
        Self {
            tree,
            filter: Arc::new(filter),
            tracked: Arc::default(),
            links,
        }
    }

    /// The same walker, for the same files with other edits.
    pub fn on<'t>(&self, tree: &'t Tree) -> Walker<'t> {
        Walker {
            tree,
            filter: self.filter.clone(),
            tracked: self.tracked.clone(),
            links: self.links,
        }
    }

    /// The same walker, but one that lists what `exclude` and `.sourceignore` name too.
    pub fn without_exclude(&self) -> Self {
        let filter = Filter {
            exclude: Vec::new(),
            obeys_sourceignore: false,
            ..Filter::clone(&self.filter)
        };
        Self {
            filter: Arc::new(filter),
            ..self.clone()
        }
    }

    pub fn is_excluded(&self, path: &str) -> bool {
        let original = self.tree.original_of(path);
        self.filter.is_excluded(original.as_deref().unwrap_or(path))
    }

    pub fn outs(&self) -> &[String] {
        &self.filter.outs
    }

    /// Whether the path is an output directory, or lies in one.
    pub fn is_output(&self, path: &str) -> bool {
        let original = self.tree.original_of(path);
        let path = original.as_deref().unwrap_or(path);
        self.outs().iter().any(|out| paths::contains(out, path))
    }

    /// The files of any type and the directories in and below a directory, without what git ignores.
    /// What cannot be listed, or is not checked out, is left out with no gap.
    pub fn everything_in(&self, directory: &str) -> Vec<Entry> {
        self.unfiltered_entries(directory, None).0
    }

    /// The same, with a gap if a deployer's glob might match more in git than it does here.
    pub fn everything_for_glob(
        &self,
        directory: &str,
        max_depth: Option<usize>,
    ) -> (Vec<Entry>, Option<Gap>) {
        let (entries, gaps) = self.unfiltered_entries(directory, max_depth);
        let gap = gaps.into_iter().next();
        (entries, gap.or_else(|| self.absent_directory(directory)))
    }

    fn unfiltered_entries(
        &self,
        directory: &str,
        max_depth: Option<usize>,
    ) -> (Vec<Entry>, Vec<Gap>) {
        let unfiltered = Self {
            filter: Arc::default(),
            ..self.clone()
        };
        let (mut entries, gaps) = match self.tree.is_dir(directory) {
            true => unfiltered.entries(directory, Mode::Whole { max_depth }),
            false => Default::default(),
        };
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        (entries, gaps)
    }

    /// A sparse checkout lacks a directory altogether if it has none of its files.
    fn absent_directory(&self, directory: &str) -> Option<Gap> {
        let existing = paths::ancestors(directory)
            .chain(["."])
            .find(|it| self.tree.is_dir(it))?;
        let index = self.tracked.index(&self.checkout_of(existing)?)?;
        let real = self
            .tree
            .real(existing)
            .ok()?
            .join(paths::below(existing, directory)?);
        let mut absent = tracked::below(&index.not_checked_out, &real);
        let first =
            absent.find(|inside| real.join(inside).parent().is_some_and(|it| !it.exists()))?;
        Some(not_checked_out(
            directory,
            &paths::join(directory, &first.to_string_lossy()),
        ))
    }

    pub fn list(&self, directory: &str, mode: Mode) -> Listing {
        let (entries, mut gaps) = self.entries(directory, mode);

        let mut files = Vec::new();
        let mut links = Vec::new();
        for Entry { path, kind } in entries {
            if !is_listed(&path) {
                continue;
            }
            if kind.is_file() {
                files.push(path);
            } else if kind.is_symlink() && self.tree.is_file(&path) {
                links.push(path);
            } else if kind.is_symlink() && !self.tree.is_dir(&path) {
                gaps.push(Gap::not_visible(
                    Cause::MissingPath,
                    format!("the link {path} leads to no file here"),
                    "fix or remove it, or add it to `exclude`",
                    Place::in_file(&path),
                ));
            }
        }

        let listed_with_links = files.len() + links.len();
        if !links.is_empty() {
            // A search reads each real file once, but Flux and Argo CD deploy whatever their
            // directory holds, so there a link counts even if its target is listed too.
            let already_read = if mode == Mode::Search && self.links == Links::Once {
                &files[..]
            } else {
                &[]
            };
            let links = self.distinct_links(links, already_read);
            files.extend(links);
        }
        let has_skipped_link = files.len() < listed_with_links;
        files.sort_unstable();
        let programs = files.extract_if(.., |file| is_program(file)).collect();
        Listing {
            files,
            programs,
            gaps,
            has_skipped_link,
        }
    }

    /// The first link to each file that is not among `already_read`.
    fn distinct_links(&self, mut links: Vec<String>, already_read: &[String]) -> Vec<String> {
        let mut seen: HashSet<_> = already_read
            .iter()
            .map(|file| self.tree.real(file).ok())
            .collect();
        links.sort_unstable();
        links.retain(|link| seen.insert(self.tree.real(link).ok()));
        links
    }

    /// The manifest files and directories that a glob from `base` names, sorted by path.
    pub fn expand(&self, base: &str, pattern: &Pattern) -> Vec<String> {
        let (prefix, rest) = paths::split_glob(pattern.as_str());
        let start = paths::join(base, prefix);

        if rest.is_empty() {
            let exists = self.tree.is_dir(&start) || self.tree.is_file(&start);
            return if exists { vec![start] } else { Vec::new() };
        }
        if !self.tree.is_dir(&start) {
            return Vec::new();
        }

        let is_bounded = !pattern.as_str().contains("**");
        let max_depth = is_bounded.then(|| rest.split('/').count());
        let (entries, _gaps) = self.entries(&start, Mode::Glob { max_depth });

        let mut matches = Vec::new();
        for Entry { path, kind } in entries {
            let rest = paths::below(&start, &path).unwrap_or_default();
            if (kind.is_dir() || paths::is_manifest_file(&path))
                && !rest.is_empty()
                && pattern.matches(&paths::join(prefix, rest))
            {
                matches.push(path);
            }
        }
        matches.sort_unstable();
        matches
    }

    /// Everything in and below a directory, and a gap for each directory that cannot be listed.
    /// `.gitignore` hides only the files that git does not track.
    fn entries(&self, directory: &str, mode: Mode) -> (Vec<Entry>, Vec<Gap>) {
        let checkout = self.checkout_of(directory);
        let Some(index) = checkout.as_ref().and_then(|top| self.tracked.index(top)) else {
            let (entries, mut gaps) = self.walk(directory, mode, Pick::All);
            if self.tree.is_commit() || self.tree.is_mounted(directory) {
                gaps.extend(self.submodules_among(&entries));
            }
            let is_sparse =
                checkout.is_some_and(|top| top.join(".git/info/sparse-checkout").exists());
            gaps.extend(is_sparse.then(|| not_checked_out(directory, "some of the repository")));
            return (entries, gaps);
        };

        let (mut entries, mut gaps) = self.walk(directory, mode, Pick::NotIgnored);
        gaps.extend(self.absent_part(directory, mode, &index.not_checked_out));
        let missed = self.missed(directory, &entries, &index.manifests);
        if !missed.is_empty() {
            let listed: HashSet<String> = entries.iter().map(|entry| entry.path.clone()).collect();
            let (more, _gaps) = self.walk(directory, mode, Pick::Only(missed));
            entries.extend(
                more.into_iter()
                    .filter(|entry| !listed.contains(&entry.path)),
            );
        }
        (entries, gaps)
    }

    /// The top of the git checkout that holds a directory. A commit and what was fetched are in none.
    fn checkout_of(&self, directory: &str) -> Option<PathBuf> {
        let top = self.tree.git_root(directory)?;
        top.join(".git").exists().then_some(top)
    }

    /// For the files of a commit. Git has no empty directories, so each one there is a submodule.
    fn submodules_among<'e>(&'e self, entries: &'e [Entry]) -> impl Iterator<Item = Gap> {
        let is_submodule = |entry: &&Entry| {
            entry.kind.is_dir()
                && self.tree.names_in(&entry.path).is_empty()
                && self.tree.git_root(&entry.path) != self.tree.real(&entry.path).ok()
        };
        entries.iter().filter(is_submodule).map(|entry| {
            Gap::not_visible(
                Cause::MissingPath,
                format!("the submodule {} was not fetched", entry.path),
                "run pdbops in its repository, or add it to `exclude`",
                Place::in_file(&entry.path),
            )
        })
    }

    /// One gap for all that the walk would have found, had it been checked out.
    fn absent_part(&self, directory: &str, mode: Mode, absent: &BTreeSet<PathBuf>) -> Option<Gap> {
        let real = self.tree.real(directory).ok()?;
        let first = tracked::below(absent, &real)
            .filter(|inside| mode.reaches(inside))
            .map(|inside| paths::join(directory, &inside.to_string_lossy()))
            .find(|path| !self.is_excluded(path) && !self.is_output(path))?;
        Some(not_checked_out(directory, &first))
    }

    /// The tracked manifests below a directory that are not among its entries, with their parents.
    fn missed(
        &self,
        directory: &str,
        entries: &[Entry],
        tracked: &BTreeSet<PathBuf>,
    ) -> HashSet<PathBuf> {
        let real = self.tree.real(directory).unwrap_or_default();
        let listed: HashSet<&str> = entries.iter().map(|entry| entry.path.as_str()).collect();

        let mut missed = HashSet::new();
        for inside in tracked::below(tracked, &real) {
            let path = paths::join(directory, &inside.to_string_lossy());
            if !listed.contains(path.as_str()) && !self.is_output(&path) {
                missed.extend(inside.ancestors().map(Path::to_owned));
            }
        }
        missed
    }

    fn walk(&self, directory: &str, mode: Mode, pick: Pick) -> (Vec<Entry>, Vec<Gap>) {
        let top = self.tree.absolute(directory);
        let mut entries = Vec::new();
        let mut gaps = Vec::new();
        for entry in self.start_walk(directory, mode, pick) {
            match entry {
                Ok(entry) => {
                    if let Some(kind) = entry.file_type() {
                        let path = repo_path(&entry, &top, directory);
                        entries.push(Entry { path, kind });
                    }
                }
                Err(error) if error.is_io() => gaps.push(Gap::unreadable(
                    Cause::FileAccess,
                    format!("a directory cannot be listed: {error}"),
                    UNREADABLE_HELP,
                    Place::in_file(directory),
                )),
                Err(_) => {}
            }
        }
        (entries, gaps)
    }

    fn start_walk(&self, directory: &str, mode: Mode, pick: Pick) -> ignore::Walk {
        let top = self.tree.absolute(directory);
        // A commit, or what was fetched, holds only files that git tracks.
        let is_checkout = !self.tree.is_commit() && !self.tree.is_mounted(directory);
        let filter = self.filter.clone();
        let directory = directory.to_owned();

        // Only ignore files in the repo count, so that every checkout of it reads the same.
        let mut builder = WalkBuilder::new(&top);
        builder
            .standard_filters(false)
            .git_ignore(is_checkout && matches!(pick, Pick::NotIgnored))
            .parents(true)
            .max_depth(mode.max_depth());
        if self.filter.obeys_sourceignore && !matches!(mode, Mode::Whole { .. }) {
            builder.add_custom_ignore_filename(".sourceignore");
        }

        builder.filter_entry(move |entry| {
            let is_picked = match &pick {
                Pick::Only(picked) => entry
                    .path()
                    .strip_prefix(&top)
                    .is_ok_and(|it| picked.contains(it)),
                Pick::NotIgnored | Pick::All => true,
            };
            is_picked && !filter.skips(entry, &repo_path(entry, &top, &directory), mode)
        });
        builder.build()
    }
}

fn is_listed(path: &str) -> bool {
    paths::is_manifest_file(path) || paths::is_kustomization(path) || is_program(path)
}

fn is_program(path: &str) -> bool {
    path.ends_with(".jsonnet") || path.ends_with(".gotmpl")
}

fn not_checked_out(directory: &str, what: &str) -> Gap {
    Gap::not_visible(
        Cause::MissingPath,
        format!("{what} is not checked out"),
        "run `git submodule update --init` or `git sparse-checkout disable`, or add it to `exclude`",
        Place::in_file(directory),
    )
}

/// An entry's path as reports show it, in a walk of `directory`, whose absolute path is `top`.
fn repo_path(entry: &DirEntry, top: &Path, directory: &str) -> String {
    let inside = entry.path().strip_prefix(top).unwrap_or(entry.path());
    paths::join(directory, &inside.to_string_lossy())
}
