//! Effects in: files, renderers, GitOps pointers and clusters become objects.

pub mod cluster;
pub mod discover;
mod gitops;
mod json;
mod render;
pub mod stdin;
mod survey;
pub mod tree;
mod verbatim;

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use crate::config::Pattern;
use crate::decode::Decoder;
use crate::model::{Gap, GapKind, KubeVersion, Object, Origin, Place};
use crate::paths;
pub use gitops::IN_CLUSTER;
use tree::Tree;

/// How to read a tree of manifests.
pub struct Reader<'a> {
    pub tree: &'a Tree,
    pub decoder: Decoder<'a>,
    /// Globs from `config_dir`.
    pub exclude: &'a [Pattern],
    pub config_dir: &'a str,
    /// Output directories, which a walk passes over.
    pub outs: Vec<String>,
    pub version: KubeVersion,
    /// More APIs that charts are told the cluster serves.
    pub api_versions: Vec<String>,
    pub remote: bool,
    /// The rendered objects are passed on to be applied, so none may be left out.
    pub is_verbatim: bool,
    pub timeout: Duration,
    pub renders: render::Cache,
}

/// What was read for one environment.
#[derive(Default)]
pub struct Found {
    pub name: String,
    pub objects: Vec<Object>,
    /// The files, kustomizations and charts that were read for it.
    pub read: BTreeSet<Input>,
    /// Every path that a kustomization or pointer leads to.
    pub reached: HashSet<String>,
    pub notices: Vec<String>,
    /// What a config must list to get this environment.
    pub paths: Vec<String>,
    /// The cluster that pointers deploy it to.
    pub destination: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    File(String),
    Kustomization(String),
    Chart(String),
}

impl Input {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::File(_) => "file",
            Self::Kustomization(_) => "kustomization",
            Self::Chart(_) => "chart",
        }
    }

    pub fn path(&self) -> &str {
        let (Self::File(path) | Self::Kustomization(path) | Self::Chart(path)) = self;
        path
    }

    fn directory(&self) -> &str {
        if let Self::File(path) = self { paths::parent(path) } else { self.path() }
    }
}

impl Found {
    pub fn of(objects: Vec<Object>) -> Self {
        Self { objects, ..Self::default() }
    }

    fn gap(gap: Gap) -> Self {
        Self::of(vec![gap.into()])
    }

    pub fn absorb(&mut self, other: Self) {
        self.objects.extend(other.objects);
        self.read.extend(other.read);
        self.reached.extend(other.reached);
        self.notices.extend(other.notices);
        self.paths.extend(other.paths);
    }

    fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.objects.iter().filter_map(|object| if let Object::Gap(gap) = object { Some(&**gap) } else { None })
    }

    fn has_content(&self) -> bool {
        self.has_substance() || self.gaps().next().is_some()
    }

    /// Whether there is anything to write budgets for, or may be.
    fn has_substance(&self) -> bool {
        self.objects.iter().any(|object| match object {
            Object::Gap(gap) => gap.kind == GapKind::Unreadable,
            _ => object.workload().is_some() || matches!(object, Object::Budget(_)),
        })
    }
}

impl FromIterator<Self> for Found {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        parts.into_iter().for_each(|part| all.absorb(part));
        all
    }
}

/// Where nothing could apply a patch, half a workload is a broken one.
pub fn refuse_partials(objects: &mut [Object]) {
    for object in objects {
        if let Object::Gap(gap) = object
            && gap.kind == GapKind::Partial
        {
            gap.kind = GapKind::Unreadable;
        }
    }
}

impl Reader<'_> {
    pub fn is_excluded(&self, path: &str) -> bool {
        paths::below(self.config_dir, path).is_some_and(|path| is_excluded(self.exclude, path))
    }

    fn is_output(&self, path: &str) -> bool {
        self.outs.iter().any(|out| paths::contains(out, path))
    }

    fn file(&self, path: &str) -> Found {
        let objects = match self.tree.read(path) {
            Ok(text) => self.decoder.stream(&text, Origin::File(path.to_owned())),
            Err(error) => vec![unreadable_file(path, &error).into()],
        };
        Found::of(objects)
    }
}

fn is_excluded(patterns: &[Pattern], path: &str) -> bool {
    let mut ancestors = paths::ancestors(path).filter(|path| !matches!(*path, "." | ""));
    // `legacy/**` covers the directory itself too.
    let covers = |pattern: &Pattern, path: &str| {
        pattern.matches(path) || (pattern.as_str().ends_with("**") && pattern.matches(&format!("{path}/x")))
    };
    !patterns.is_empty() && ancestors.any(|path| patterns.iter().any(|pattern| covers(pattern, path)))
}

pub fn unreadable_file(path: &str, error: &std::io::Error) -> Gap {
    Gap::unreadable(
        format!("the file cannot be read: {error}"),
        "make it readable, or add it to `exclude`",
        Place::in_file(path),
    )
}

/// A chart that nothing says how to install. A guessed release name would raise false alarms.
fn unnamed_chart(path: &str) -> Gap {
    let help = "list it under `charts` in pdbops.yaml, give it as the PATH, or add it to `exclude`";
    Gap::not_visible(
        format!("the chart {path} is named by no HelmRelease or Application"),
        help,
        Place::in_file(&paths::join(path, "Chart.yaml")),
    )
}
