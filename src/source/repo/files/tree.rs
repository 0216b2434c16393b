//! The directory that a run's paths start from: the current one, or a commit in scratch space.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs};

use anyhow::{Context, Result};

use super::lookups::Lookups;
use super::mounts::{Mount, Mounts};
use super::paths::{MountPath, RealPath, RepoPath, Used};
use crate::git::checkout;
use crate::git::revisions::Revisions;
use crate::source::MAX_INPUT;
use crate::text::digest::Digest;
use crate::text::paths;
use crate::yaml;

#[derive(Clone)]
pub struct Tree {
    root: PathBuf,
    /// For a commit, its top directory. Nothing outside that may be read.
    commit_top: Option<PathBuf>,
    /// Texts to read in place of some files, to try an edit without making it.
    edits: Arc<BTreeMap<RealPath, Arc<str>>>,
    /// For a commit, the addresses of its repository.
    commit_remotes: Vec<String>,
    mounts: Mounts,
    lookups: Lookups,
    /// By the top of each repository that has been asked about.
    revisions: Arc<Mutex<BTreeMap<Option<PathBuf>, Arc<Revisions>>>>,
}

impl Tree {
    pub fn current() -> Result<Self> {
        let root = env::current_dir()
            .and_then(fs::canonicalize)
            .context("cannot find the current directory")?;
        Ok(Self {
            root,
            commit_top: None,
            edits: Arc::default(),
            commit_remotes: Vec::new(),
            mounts: Mounts::default(),
            lookups: Lookups::default(),
            revisions: Arc::default(),
        })
    }

    /// A commit's files at `top`, seen from its directory `inside`.
    pub fn exported(top: PathBuf, inside: &str, remotes: Vec<String>) -> Self {
        Self {
            root: top.join(inside).components().collect(),
            commit_top: Some(top),
            edits: Arc::default(),
            commit_remotes: remotes,
            mounts: Mounts::default(),
            lookups: Lookups::default(),
            revisions: Arc::default(),
        }
    }

    /// Says where the other revisions of its own repository are.
    pub fn set_revisions(&self, revisions: Arc<Revisions>) {
        let mut all = self
            .revisions
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        all.insert(self.git_root("."), revisions);
    }

    /// Those of the repository that holds `directory`.
    pub fn revisions(&self, directory: &str) -> Arc<Revisions> {
        let mut all = self
            .revisions
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let entry = all.entry(self.git_root(directory));
        entry
            .or_insert_with_key(|top| Revisions::of_checkout(top.as_deref(), None).into())
            .clone()
    }

    /// The same files, with paths that start at another directory.
    pub fn seen_from(&self, directory: &str) -> Result<Self> {
        let root = self
            .real(directory)
            .with_context(|| format!("cannot open {directory}"))?;
        Ok(Self {
            root,
            ..self.clone()
        })
    }

    /// The same tree, which looks at each path again. It is for noticing what has changed during the run.
    pub fn anew(&self) -> Self {
        Self {
            lookups: Lookups::default(),
            ..self.clone()
        }
    }

    /// The tree as it would be if these files had these texts.
    pub fn with_edits(&self, edits: impl IntoIterator<Item = (RealPath, String)>) -> Self {
        let mut all = BTreeMap::clone(&self.edits);
        all.extend(edits.into_iter().map(|(file, text)| (file, text.into())));
        Self {
            edits: Arc::new(all),
            ..self.clone()
        }
    }

    /// The text of a file that differs from what is on disk.
    pub fn edited(&self, path: &str) -> Option<&str> {
        if self.edits.is_empty() {
            return None;
        }
        self.edits.get(&self.identify(path)?).map(Arc::as_ref)
    }

    /// The edited files in a directory, at any depth, by their real paths.
    pub fn edited_below(&self, directory: &str) -> Vec<(&Path, &str)> {
        if self.edits.is_empty() {
            return Vec::new();
        }
        let Ok(real) = self.real(directory) else {
            return Vec::new();
        };
        let all = self
            .edits
            .iter()
            .map(|(file, text)| (file.as_path(), text.as_ref()));
        all.filter(|(file, _)| file.starts_with(&real)).collect()
    }

    /// The new texts of those of these files that are edited.
    pub fn edits_of(&self, files: &[Used]) -> Vec<&str> {
        let mut texts = Vec::new();
        for used in files {
            match used {
                Used::File(path) => texts.extend(self.edited(path)),
                Used::Directory(path) => {
                    texts.extend(self.edited_below(path).into_iter().map(|(_, text)| text))
                }
            }
        }
        texts
    }

    /// Tells the tree from that of another commit, and from the same one with other edits.
    pub fn identity(&self) -> Digest {
        Digest::of(&(&self.root, &self.edits))
    }

    /// Tells the edits that are laid over it from any others.
    pub fn edits(&self) -> Digest {
        Digest::of(&self.edits)
    }

    /// `None` if there is nothing at this path.
    pub fn identify(&self, path: &str) -> Option<RealPath> {
        self.real(path).ok().map(RealPath)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_commit(&self) -> bool {
        self.commit_top.is_some()
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        match self.mounts.holding(path) {
            Some(mount) => mount.absolute(path),
            None => self.root.join(path),
        }
    }

    pub fn mount(&self, mount: Mount) {
        self.mounts.add(mount);
    }

    /// Mounts the files of another repository, and gives the path of its top.
    pub fn mount_repository(&self, name: &str, top: PathBuf) -> MountPath {
        let name = MountPath::new(name);
        self.mount(Mount {
            name: name.clone(),
            top,
            originals: HashMap::new(),
        });
        name
    }

    /// `text` with the name of each mount in place of its real directory.
    pub fn with_mount_names(&self, text: &str) -> String {
        self.mounts.with_names(text)
    }

    pub fn is_mounted(&self, path: &str) -> bool {
        self.mounts.holding(path).is_some()
    }

    /// Whether both paths are in the repo itself, or both in one mount.
    pub fn is_in_same_source(&self, a: &str, b: &str) -> bool {
        let top_of = |path| self.mounts.holding(path).map(|it| it.top.clone());
        top_of(a) == top_of(b)
    }

    /// What a path in an artifact was copied from.
    pub fn original_of(&self, path: &str) -> Option<String> {
        let mount = self.mounts.holding(path)?;
        let (copy, original) =
            paths::ancestors(path).find_map(|it| mount.originals.get_key_value(it))?;
        let original = paths::join(original, paths::below(copy, path)?);
        Some(self.original_of(&original).unwrap_or(original))
    }

    /// The addresses of the repository that holds `directory`.
    pub fn remotes(&self, directory: &str) -> Vec<String> {
        match self.git_root(directory) {
            Some(top) if !self.is_commit() => checkout::remote_urls(&top),
            _ => self.commit_remotes.clone(),
        }
    }

    /// The absolute path, with links followed.
    pub fn real(&self, path: &str) -> io::Result<PathBuf> {
        self.lookups.real(&self.absolute(path))
    }

    /// A path as the user gave it, in the form that reports use. One that is absolute, or that
    /// leaves the directory of the run and comes back, becomes a plain relative one.
    pub fn given(&self, path: &str) -> String {
        let path = paths::clean(path);
        if self.is_commit() || !paths::escapes(&path) {
            return path;
        }

        let root = self.root.to_string_lossy();
        match paths::below(&root, &paths::join(&root, &path)) {
            Some(inside) => paths::clean(inside),
            None => path,
        }
    }

    /// An absolute path as reports show it, spelt from the directory `near`.
    pub fn shown(&self, absolute: &Path, near: &str) -> Option<String> {
        let relative = pathdiff::diff_paths(absolute, self.real(near).ok()?)?;
        let relative = relative.to_str()?;
        Some(if paths::escapes(relative) {
            self.given(&paths::join(&self.without_links(near), relative))
        } else {
            self.given(&paths::join(near, relative))
        })
    }

    /// The same directory by a path with no link in it, so that `..` leads to its real parent.
    pub fn without_links(&self, directory: &str) -> String {
        if self
            .real(directory)
            .is_ok_and(|real| real == self.absolute(directory))
        {
            return directory.to_owned();
        }
        let is_link = |path: &&str| self.absolute(path).is_symlink();
        let resolve = |link: &str| {
            let above = paths::parent(link);
            let relative = pathdiff::diff_paths(self.real(directory).ok()?, self.real(above).ok()?);
            Some(paths::join(above, relative?.to_str()?))
        };
        let outermost = paths::ancestors(directory).filter(is_link).last();
        outermost
            .and_then(resolve)
            .unwrap_or_else(|| directory.to_owned())
    }

    pub fn is_dir(&self, path: &str) -> bool {
        self.kind(path).is_some_and(|kind| kind.is_dir())
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.kind(path).is_some_and(|kind| kind.is_file())
    }

    fn kind(&self, path: &str) -> Option<fs::FileType> {
        let kind = self.lookups.kind(&self.absolute(path));
        kind.filter(|_| self.allows(path))
    }

    /// Whether the path stays inside its mount or the commit, if it is in either.
    pub fn allows(&self, path: &str) -> bool {
        if let Some(mount) = self.mounts.holding(path) {
            return self
                .real(path)
                .ok()
                .is_none_or(|real| real.starts_with(&mount.top));
        }
        let Some(top) = &self.commit_top else {
            return true;
        };
        match self.real(path) {
            Ok(real) => real.starts_with(top),
            Err(_) => Path::new(&paths::join(&self.root.to_string_lossy(), path)).starts_with(top),
        }
    }

    /// The top of the git checkout that holds `directory`.
    pub fn git_root(&self, directory: &str) -> Option<PathBuf> {
        if let Some(mount) = self.mounts.holding(directory) {
            return Some(mount.top.clone());
        }
        if self.is_commit() {
            return self.commit_top.clone();
        }
        let real = self.real(directory).ok()?;
        let top = real
            .ancestors()
            .find(|path| self.lookups.kind(&path.join(".git")).is_some())?;
        Some(top.to_owned())
    }

    /// Whether a path, which need not exist, stays in the checkout that holds `home` once links are
    /// followed. Outside git, it must stay in `home` or in the directory of the run.
    pub fn is_enclosed(&self, path: &str, home: &str) -> bool {
        let existing_part = paths::ancestors(path)
            .find_map(|part| self.real(part).ok())
            .unwrap_or_default();
        let is_in = |top: &Path| existing_part.starts_with(top);

        is_in(&self.root)
            || self.git_root(home).is_some_and(|top| is_in(&top))
            || self.real(home).is_ok_and(|home| is_in(&home))
    }

    /// The deepest directory that holds these files and directories.
    pub fn common_directory<'p>(&self, paths: impl Iterator<Item = &'p String>) -> String {
        paths::common(paths.map(|path| {
            if self.is_dir(path) {
                path
            } else {
                paths::parent(path)
            }
        }))
    }

    /// Whether it is a Helm chart. A kustomization beside a chart comes first, as in Argo CD.
    pub fn is_chart(&self, directory: &str) -> bool {
        let has = |name: &str| self.is_file(&paths::join(directory, name));
        has("Chart.yaml") && !paths::KUSTOMIZATIONS.into_iter().any(has)
    }

    /// `directory` and each parent up to the git root; outside git, up to the directory of the run.
    pub fn ancestors(&self, directory: &str) -> Vec<String> {
        let top = self.git_root(directory).unwrap_or(self.root.clone());
        let real = self.real(directory).unwrap_or_default();
        let depth = real
            .strip_prefix(top)
            .map_or(0, |inside| inside.components().count());

        let mut ancestors = vec![directory.to_owned()];
        for index in 0..depth {
            ancestors.push(self.given(&paths::join(&ancestors[index], "..")));
        }
        ancestors
    }

    /// The names in a directory, in no particular order, or none if it cannot be listed.
    pub fn names_in(&self, directory: &str) -> Vec<String> {
        let Ok(entries) = fs::read_dir(self.absolute(directory)) else {
            return Vec::new();
        };
        entries
            .flatten()
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect()
    }

    pub fn bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        if let Some(text) = self.edited(path) {
            return Ok(text.into());
        }

        let too_large = || io::Error::other(format!("it is larger than {} MiB", MAX_INPUT >> 20));

        let file = fs::File::open(self.absolute(path))?;
        let size = file.metadata()?.len();
        if size > MAX_INPUT {
            return Err(too_large());
        }

        // A pipe reports no size, so the limit must also hold while reading.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        file.take(MAX_INPUT + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_INPUT {
            return Err(too_large());
        }
        Ok(bytes)
    }

    pub fn read(&self, path: &str) -> io::Result<String> {
        match String::from_utf8(self.bytes(path)?) {
            Ok(text) => Ok(text),
            Err(error) => Ok(yaml::text_of(error.as_bytes()).into_owned()),
        }
    }

    /// The text at a path that a manifest names, if that is a readable file within the commit.
    pub fn read_if_file(&self, path: &str) -> Option<String> {
        if !self.is_file(path) {
            return None;
        }
        self.read(path).ok()
    }

    /// A file that can be written back byte for byte, with its text: UTF-8, and not behind a link.
    pub fn editable(&self, path: &str) -> Option<(RepoPath, String)> {
        if self.is_mounted(path) || !fs::symlink_metadata(self.absolute(path)).ok()?.is_file() {
            return None;
        }
        let text = String::from_utf8(self.bytes(path).ok()?).ok()?;
        Some((RepoPath(path.to_owned()), text))
    }
}
