//! What every source returns: objects and gaps, and a record of where it looked.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::repo::Rendering;
use crate::config::ChartEntry;
use crate::model::{Gap, GapKind, GitOpsObject, Lineage, Object, Role, Root, Str, Subject};

/// What was read for one environment, or for a part of one.
#[derive(Default)]
pub struct Found {
    pub name: String,
    pub objects: Vec<Object>,
    /// The files, kustomizations and charts that were read for it.
    pub read: BTreeSet<Input>,
    /// Those of them that gave only a gap, or that are files with a gap in them.
    pub unread: BTreeSet<Input>,
    /// The paths that are deployed by something that could not be rendered.
    pub unbuilt: HashSet<String>,
    /// The Flux and Argo CD objects that were followed.
    pub deployers: HashSet<Root>,
    /// Those of them that lead to an excluded directory.
    pub skipped_roots: HashSet<Root>,
    /// The gaps of the cluster that those objects are in, which may be another than this.
    pub hub_gaps: Vec<Gap>,
    /// The kinds of workload that may come from resources which a cluster would not list.
    pub unlisted_kinds: HashSet<Str>,
    /// Every path that a kustomization, or a Flux or Argo CD object, leads to.
    pub reached: HashSet<String>,
    /// Warnings about the source as a whole, which belong to no object.
    pub notices: Vec<String>,
    /// The paths that a config must list to get this environment.
    pub paths: Vec<String>,
    /// The charts that it must list too.
    pub charts: Vec<ChartEntry>,
    /// The cluster that Flux or Argo CD deploys it to.
    pub destination: Option<String>,
    /// That cluster's name and URL, if both are known.
    pub destinations: Vec<String>,

    pub role: Role,
    /// Which it is of several that the same paths give.
    pub variant: Option<Variant>,
    /// Workloads that the repo still has, but in a place that does not count for this environment.
    pub set_aside: HashSet<Subject>,
    /// How each part of it was rendered. They are kept only while edits are tried.
    pub renderings: Vec<Rendering>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Variant {
    /// An environment of a helmfile.
    Helmfile(String),
    /// The NAME of a chart's `values-NAME.yaml`.
    Values(String),
}

/// A file, or the directory of a kustomization or chart.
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
}

impl Found {
    pub fn of(objects: Vec<Object>) -> Self {
        Self {
            objects,
            ..Self::default()
        }
    }

    pub(super) fn of_gaps(gaps: impl IntoIterator<Item = Gap>) -> Self {
        Self::of(gaps.into_iter().map(Object::from).collect())
    }

    /// Adds all that `other` holds, apart from what says which environment it is.
    pub fn absorb(&mut self, other: Self) {
        self.objects.extend(other.objects);
        self.read.extend(other.read);
        self.unread.extend(other.unread);
        self.unbuilt.extend(other.unbuilt);
        self.deployers.extend(other.deployers);
        self.skipped_roots.extend(other.skipped_roots);
        self.hub_gaps.extend(other.hub_gaps);
        self.unlisted_kinds.extend(other.unlisted_kinds);
        self.reached.extend(other.reached);
        self.notices.extend(other.notices);
        self.paths.extend(other.paths);
        self.charts.extend(other.charts);
        self.set_aside.extend(other.set_aside);
        self.renderings.extend(other.renderings);
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.objects.iter().filter_map(Object::gap)
    }

    pub fn workloads(&self) -> impl Iterator<Item = Subject> {
        self.objects
            .iter()
            .filter_map(|object| Some((&object.workload()?.meta).into()))
    }

    /// Marks everything in it as coming from one root.
    pub(super) fn set_lineage(&mut self, lineage: Lineage) {
        let lineage = Arc::new(lineage);
        for object in &mut self.objects {
            object.set_lineage(&lineage);
        }
    }

    pub(super) fn gitops_objects(&self) -> impl Iterator<Item = &GitOpsObject> {
        self.objects.iter().filter_map(|object| match object {
            Object::GitOps(object) => Some(&**object),
            _ => None,
        })
    }

    /// Whether it has a workload, a budget, or something unreadable that may be either.
    pub fn may_need_budgets(&self) -> bool {
        self.objects.iter().any(|object| match object {
            Object::Gap(gap) => gap.is_unreadable(),
            Object::Budget(_) => true,
            _ => object.workload().is_some(),
        })
    }

    /// Whether it has a workload, a budget, or a gap of any kind.
    pub(super) fn is_worth_reporting(&self) -> bool {
        self.may_need_budgets() || self.gaps().any(|gap| gap.kind != GapKind::Irrelevant)
    }
}

impl FromIterator<Self> for Found {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.absorb(part);
        }
        all
    }
}

/// Makes each partial workload an unreadable one. Half a workload is normally taken for a kustomize
/// patch, but where nothing could apply a patch, it is simply broken.
pub fn refuse_partials(objects: &mut [Object]) {
    for object in objects {
        if let Object::Gap(gap) = object
            && gap.kind == GapKind::Partial
        {
            gap.kind = GapKind::Unreadable;
        }
    }
}
