//! Tells whether a deployer gets the same files from its repository as were read here.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;

use ignore::gitignore::GitignoreBuilder;

use super::{Used, Walker};
use crate::config;
use crate::git::revisions::Listing;
use crate::model::{Cause, Doubt, DoubtCause, Gap, Place};
use crate::text::paths;

/// What an Application or a Flux source says about the files that it takes from a checkout.
#[derive(Clone)]
pub struct SourceSpec {
    /// "Application argocd/web".
    pub deployer: String,
    pub place: Place,
    /// The directories that its paths may start from. The last is the top of the checkout.
    pub bases: Vec<String>,
    /// The branch, tag or commit, if it names one.
    pub revision: Option<String>,
    /// The commit that a cluster has deployed for that.
    pub commit: Option<String>,
    /// The directories into which Flux copies other repositories.
    pub includes: Vec<String>,
    /// The files that Flux leaves out, in the form of a `.gitignore`.
    pub ignore: String,
}

/// What must be the same for the deployer as it is here.
pub enum Needed<'a> {
    Used(&'a Used),
    /// The manifests in a directory that is deployed whole, including any that only the deployer has.
    Manifests {
        directory: &'a str,
        recurse: bool,
    },
}

impl SourceSpec {
    pub fn doubts(&self, walker: &Walker, needed: &[Needed]) -> Vec<Arc<Doubt>> {
        let ignored = self.ignored_file(walker, needed).map(|file| {
            let reason = format!("the source of {} leaves out {file}", self.deployer);
            Doubt::new(DoubtCause::AssumedSource, reason, &self.place)
        });
        Vec::from_iter(
            self.revision_doubt(walker, needed)
                .into_iter()
                .chain(ignored),
        )
    }

    /// The doubt if one of these files is only on this machine.
    pub fn local_file_doubt(&self, walker: &Walker, used: &[Used]) -> Option<Arc<Doubt>> {
        let file = used.iter().find_map(|used| match used {
            Used::File(file) if walker.is_ignored_by_git(file) => Some(file),
            _ => None,
        })?;
        let reason = format!("git ignores {file}, so {} does not get it", self.deployer);
        Some(Doubt::new(DoubtCause::AssumedSource, reason, &self.place))
    }

    /// The gap for an `include` that lands in, or around, one of these paths.
    pub fn include_gap<'p>(&self, mut read: impl Iterator<Item = &'p str>) -> Option<Gap> {
        let overlaps = |path: &str, include: &str| {
            self.bases.iter().any(|base| {
                let include = paths::join(base, include);
                paths::contains(path, &include) || paths::contains(&include, path)
            })
        };
        let include =
            read.find_map(|path| self.includes.iter().find(|include| overlaps(path, include)))?;
        Some(Gap::not_visible(
            Cause::NotSupported,
            format!(
                "the source of {} includes another repository at {include}, which was not read",
                self.deployer
            ),
            Gap::RENDER_HELP,
            self.place.clone(),
        ))
    }

    fn revision_doubt(&self, walker: &Walker, needed: &[Needed]) -> Option<Arc<Doubt>> {
        let (revision, top) = (self.revision.as_ref()?, self.bases.last()?);
        let revisions = walker.tree.revisions(top);
        if revisions.stands_for(revision) {
            return None;
        }
        let problem = match revisions.listing(self.commit.as_ref().unwrap_or(revision)) {
            Some(listing) => {
                let mut files = self.files(walker, needed, Some(&listing)).into_iter();
                let different = files.find(|file| !is_same(walker, top, file, &listing))?;
                format!("where {different} differs")
            }
            None => "which is not in this clone".to_owned(),
        };
        let reason = format!(
            "{} deploys the revision {revision}, {problem}",
            self.deployer
        );
        Some(Doubt::new(DoubtCause::Revision, reason, &self.place))
    }

    fn ignored_file(&self, walker: &Walker, needed: &[Needed]) -> Option<String> {
        if self.ignore.is_empty() {
            return None;
        }
        let mut builder = GitignoreBuilder::new("");
        for line in self.ignore.lines() {
            // Flux, too, passes over a pattern that does not parse.
            let _ = builder.add_line(None, line);
        }
        let (matcher, top) = (builder.build().ok()?, self.bases.last()?);
        let is_ignored = |file: &String| {
            from_top(walker, top, file)
                .is_some_and(|path| matcher.matched_path_or_any_parents(path, false).is_ignore())
        };
        let mut files = self.files(walker, needed, None).into_iter();
        files.find(|file| walker.tree.is_file(file) && is_ignored(file))
    }

    /// Each file that is needed, whether it is here or only in `listing`. Generated budgets are left
    /// out: they would differ after every run.
    fn files(
        &self,
        walker: &Walker,
        needed: &[Needed],
        listing: Option<&Listing>,
    ) -> BTreeSet<String> {
        let below = |directory: &str| {
            let mut files = BTreeSet::new();
            let entries = walker.everything_in(directory).into_iter();
            files.extend(
                entries
                    .filter(|entry| !entry.kind.is_dir())
                    .map(|entry| entry.path),
            );
            let from_top = self
                .bases
                .last()
                .and_then(|top| from_top(walker, top, directory));
            if let Some((listing, from_top)) = listing.zip(from_top) {
                let theirs = listing.below(&from_top).into_iter();
                files.extend(theirs.map(|path| paths::join(directory, path)));
            }
            files.into_iter()
        };

        let mut files = BTreeSet::new();
        for one in needed {
            match *one {
                Needed::Used(Used::File(path)) => files.extend([path.clone()]),
                // A chart's README changes nothing that is deployed.
                Needed::Used(Used::Directory(path)) => {
                    files.extend(below(path).filter(|file| !file.ends_with(".md")))
                }
                Needed::Manifests { directory, recurse } => {
                    files.extend(below(directory).filter(|file| {
                        (paths::is_manifest_file(file) || paths::is_kustomization(file))
                            && (recurse || paths::parent(file) == directory)
                    }))
                }
            }
        }
        files.retain(|file| {
            !walker.is_output(file)
                && paths::file_name(file) != config::FILE_NAME
                && (!walker.tree.is_dir(file) || walker.tree.absolute(file).is_symlink())
        });
        files
    }
}

/// The path that git knows a file by. Links to directories on the way are followed, as far as they exist.
fn from_top(walker: &Walker, top: &str, path: &str) -> Option<String> {
    let tree = walker.tree;
    if path == top {
        return Some(".".to_owned());
    }
    let (directory, real) = paths::ancestors(path)
        .skip(1)
        .find_map(|directory| Some((directory, tree.real(directory).ok()?)))?;
    let inside = real.strip_prefix(tree.real(top).ok()?).ok()?.to_str()?;
    Some(paths::join(
        &paths::clean(inside),
        paths::below(directory, path)?,
    ))
}

/// It reads the disk, and no edit that is being tried: that would be deployed with the next release.
fn is_same(walker: &Walker, top: &str, file: &str, listing: &Listing) -> bool {
    let (tree, on_disk) = (walker.tree, walker.tree.absolute(file));
    let Some(path) = from_top(walker, top, file) else {
        return false;
    };
    let Ok(link) = fs::read_link(&on_disk) else {
        return listing.agrees(&path, fs::read(on_disk).ok().as_deref());
    };
    let target = tree.real(file).ok().and_then(|real| tree.shown(&real, top));
    listing.agrees(&path, Some(&link.into_os_string().into_vec()))
        && target
            .is_none_or(|target| tree.is_dir(&target) || is_same(walker, top, &target, listing))
}
