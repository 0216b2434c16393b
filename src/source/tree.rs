//! The directory that a run's paths start from: the current one, or a commit laid out in scratch space.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::{paths, yaml};

pub const MAX_FILE: u64 = 256 << 20;

pub struct Tree {
    root: PathBuf,
    /// For a commit: its top directory, outside which nothing may be read.
    fence: Option<PathBuf>,
}

impl Tree {
    pub fn current() -> Result<Self> {
        let root = std::env::current_dir().and_then(fs::canonicalize).context("cannot find the current directory")?;
        Ok(Self { root, fence: None })
    }

    /// A commit's files at `top`, seen from its directory `inside`.
    pub fn exported(top: PathBuf, inside: &str) -> Self {
        Self { root: top.join(inside).components().collect(), fence: Some(top) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_commit(&self) -> bool {
        self.fence.is_some()
    }

    pub fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn real(&self, path: &str) -> io::Result<PathBuf> {
        self.absolute(path).canonicalize()
    }

    /// A path as the user gave it, in the form that reports use.
    pub fn given(&self, path: &str) -> String {
        let path = paths::clean(path);
        let from_here = paths::join(&self.root.to_string_lossy(), &path);
        match paths::below(&self.root.to_string_lossy(), &from_here) {
            Some(inside) if paths::escapes(&path) && !self.is_commit() => paths::clean(inside),
            _ => path,
        }
    }

    /// An absolute path as reports show it, spelt from the directory `near`.
    pub fn shown(&self, absolute: &Path, near: &str) -> Option<String> {
        let relative = pathdiff::diff_paths(absolute, self.real(near).ok()?)?;
        Some(self.given(&paths::join(near, relative.to_str()?)))
    }

    pub fn is_dir(&self, path: &str) -> bool {
        self.allows(path) && self.absolute(path).is_dir()
    }

    pub fn is_file(&self, path: &str) -> bool {
        self.allows(path) && self.absolute(path).is_file()
    }

    /// Whether the path stays inside the commit, if this is one.
    pub fn allows(&self, path: &str) -> bool {
        self.fence.as_ref().is_none_or(|fence| {
            let lexical = paths::join(&self.root.to_string_lossy(), path);
            self.real(path).unwrap_or(lexical.into()).starts_with(fence)
        })
    }

    /// The top of the git checkout that holds `directory`.
    pub fn git_root(&self, directory: &str) -> Option<PathBuf> {
        let found =
            || self.real(directory).ok()?.ancestors().find(|path| path.join(".git").exists()).map(Path::to_owned);
        self.fence.clone().or_else(found)
    }

    /// Whether a path, which need not exist, stays in the checkout that holds `home` once links are followed.
    /// Outside git, it must stay in `home` or the directory of the run.
    pub fn is_enclosed(&self, path: &str, home: &str) -> bool {
        let real = paths::ancestors(path).find_map(|part| self.real(part).ok()).unwrap_or_default();
        [self.git_root(home), self.real(home).ok(), Some(self.root.clone())]
            .into_iter()
            .flatten()
            .any(|top| real.starts_with(top))
    }

    /// The deepest directory that holds these files and directories.
    pub fn common_directory<'p>(&self, paths: impl Iterator<Item = &'p String>) -> String {
        paths::common(paths.map(|path| if self.is_dir(path) { path } else { paths::parent(path) }))
    }

    /// Whether it is a Helm chart; a kustomization beside one comes first, as in Argo CD.
    pub fn is_chart(&self, directory: &str) -> bool {
        let has = |name: &str| self.is_file(&paths::join(directory, name));
        has("Chart.yaml") && !paths::KUSTOMIZATIONS.into_iter().any(has)
    }

    /// `directory` and each parent up to the git root; outside git, up to the directory of the run.
    pub fn ancestors(&self, directory: &str) -> Vec<String> {
        let top = self.git_root(directory).unwrap_or(self.root.clone());
        let steps = self.real(directory).ok().and_then(|real| Some(real.strip_prefix(top).ok()?.components().count()));
        std::iter::successors(Some(directory.to_owned()), |path| Some(self.given(&paths::join(path, ".."))))
            .take(steps.unwrap_or(0) + 1)
            .collect()
    }

    pub fn bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        let file = fs::File::open(self.absolute(path))?;
        let size = file.metadata()?.len();
        let mut bytes = Vec::with_capacity(if size > MAX_FILE { 0 } else { size as usize + 1 });
        if size > MAX_FILE || file.take(MAX_FILE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE >> 20)));
        }
        Ok(bytes)
    }

    pub fn read(&self, path: &str) -> io::Result<String> {
        Ok(String::from_utf8(self.bytes(path)?).unwrap_or_else(|error| yaml::text_of(error.as_bytes()).into_owned()))
    }

    /// The text of a file that can be written back byte for byte: UTF-8, and not behind a link.
    pub fn editable(&self, path: &str) -> Option<String> {
        let is_plain = fs::symlink_metadata(self.absolute(path)).is_ok_and(|metadata| metadata.is_file());
        String::from_utf8(self.bytes(path).ok().filter(|_| is_plain)?).ok()
    }

    /// The YAML and JSON files of an output directory, whatever git ignores.
    pub fn stored(&self, out: &str) -> Result<Vec<(String, String)>> {
        let top = self.absolute(out);
        if !top.exists() {
            return Ok(Vec::new());
        }
        anyhow::ensure!(top.is_dir(), "the output directory {out} is a file");
        let mut found = Vec::new();
        let walk = ignore::WalkBuilder::new(&top)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        for entry in walk {
            let entry = entry.with_context(|| format!("cannot list {out}"))?;
            let path = paths::join(out, &entry.path().strip_prefix(&top)?.to_string_lossy());
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file() || entry.path().is_file());
            if is_file && paths::is_stored(out, &path) {
                found.push(path);
            }
        }
        let read =
            |path: String| self.read(&path).with_context(|| format!("cannot read {path}")).map(|text| (path, text));
        found.into_par_iter().map(read).collect()
    }
}
