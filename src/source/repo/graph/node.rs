//! One step on the way from a file to an object: a root that was read, or something that asks for roots.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::release::Release;
use super::root::Root;
use super::target::{Leniency, Target};
use crate::model::{
    Budget, Cause, Certainty, Doubt, DoubtCause, Gap, GapKind, GitOpsObject, Lineage, Object,
    Resolved, RootName, Subject,
};
use crate::source::repo::files::Used;
use crate::source::repo::scan::Input;
use crate::text::digest::Digest;
use crate::text::secrets::Secrets;

index_vec::define_index_type! {
    /// A node's position in its [`Start`](super::Start). A parent comes before its children.
    pub struct NodeId = u32;
}

/// One base that goes to two clusters is two nodes, which share a render.
#[derive(Clone)]
pub struct Node {
    /// What asks for it. For a deployer, that is the root which holds its object.
    pub parent: Option<NodeId>,
    pub step: Step,
    /// Where it goes; `None` is the cluster that its start's own objects are in.
    pub cluster: Option<String>,
    /// What generated files record as the root of its workloads. A plain file has none.
    pub lineage: Option<Arc<Lineage>>,
    /// Of its step, and of the edits that are laid over its files. Files on disk stay as they are
    /// during a run, so a node with the same digest would read the same.
    pub digest: Digest,
    /// Whether it is what an entry directory deploys: manifests in this repo, or a chart.
    pub makes_entry: bool,
    pub reading: Reading,
}

#[derive(Clone)]
pub enum Step {
    /// A target whose objects are deployed.
    Read(Arc<Target>),
    /// A target that is read only for its Flux and Argo CD objects, as they are written. Its other
    /// objects count in another node: the same file may be deployed by one of its own Applications.
    ReadDeployers(Arc<Target>),
    /// A Flux or Argo CD object. Its children are its targets.
    Follow(Arc<DeployerStep>),
    /// A helmfile in one of its environments. Its children are its releases.
    Helmfile { file: String, environment: String },
}

/// A deployer's object, and what it could see when it was followed.
#[derive(Clone)]
pub struct DeployerStep {
    pub object: GitOpsObject,
    /// What it takes over from the target that holds it.
    pub leniency: Leniency,
    /// How many of its start's `referable` objects had been found by then.
    pub referable: usize,
    /// The positions among those of the ones that it takes values from.
    pub inputs: Vec<usize>,
    /// The other nodes that hold the very same object. It is followed only once.
    pub repeated_in: Vec<NodeId>,
}

/// What came of a step.
#[derive(Clone, Default)]
pub struct Reading {
    /// With a gap for whatever could not be read.
    pub objects: Vec<Object>,
    /// The file, kustomization or chart that a report counts it as.
    pub input: Option<Input>,
    pub progress: Progress,
    /// Why the cluster may get something else. Each object that one concerns has it too.
    pub doubts: Vec<Arc<Doubt>>,
    /// The secrets that its renderer was given, and that may be anywhere in its objects.
    pub secrets: Secrets,
    /// What it has read. An edit of anything else cannot change it, unless through its parent.
    pub files: Vec<Used>,
    /// The charts that its kustomizations have helm render.
    pub inner_releases: Vec<Release>,
    /// What the ranges of versions that it has fetched stood for.
    pub resolved: Vec<Resolved>,
    /// Set if what its charts give depends on APIs that the cluster may or may not serve.
    pub open_apis: Option<Box<OpenApis>>,
    /// The paths that it accounts for, so that they are not read by themselves as well.
    pub reached: BTreeSet<String>,
    /// Those of them that it deploys, and that could not be rendered.
    pub unbuilt: Vec<String>,
    /// Whether it has nothing to read because its directory is in `exclude`.
    pub is_excluded: bool,
    /// Workloads that are written in it, but do not count, such as half of one in an unused patch.
    pub set_aside: Vec<Subject>,
}

#[derive(Clone)]
pub struct OpenApis {
    /// The digest of the target as its deployer gave it, and of where it goes.
    pub target: Digest,
    /// The APIs that the charts may ask about.
    pub asked: BTreeSet<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Read,
    /// It gave only a gap, or it is a file with a gap in it.
    Failed,
    /// It was not rendered, because the run wants only another environment.
    PutOff,
}

impl Node {
    pub fn new(step: Step, digest: Digest, reading: Reading) -> Self {
        Self {
            parent: None,
            step,
            cluster: None,
            lineage: None,
            digest,
            makes_entry: false,
            reading,
        }
    }

    pub fn target(&self) -> Option<&Target> {
        match &self.step {
            Step::Read(target) | Step::ReadDeployers(target) => Some(target),
            Step::Follow(_) | Step::Helmfile { .. } => None,
        }
    }

    pub fn root(&self) -> Option<&Root> {
        self.target()?.root.as_ref()
    }

    /// It must be asked before the node's gaps are handed to an environment.
    pub fn certainty(&self) -> Certainty {
        let Reading {
            doubts, progress, ..
        } = &self.reading;
        let hides_all = self.root().is_none() || *progress == Progress::Failed;
        let lacks_values = self
            .target()
            .and_then(|target| target.unknown_values.as_deref());
        let hiding = self
            .reading
            .gaps()
            .find(|gap| hides_all && gap.hides_objects());
        let sizes = self.reading.objects.iter().filter_map(Object::workload);
        let unknown_size = sizes
            .filter_map(|workload| workload.size_source.why_unknown())
            .next();
        match hiding
            .or(lacks_values)
            .map(|gap| gap.message.as_str())
            .or(unknown_size)
        {
            Some(reason) => Certainty::Unknown(reason.into()),
            None => Certainty::of(Doubt::gravest(doubts)),
        }
    }

    pub fn deployer(&self) -> Option<&GitOpsObject> {
        match &self.step {
            Step::Follow(declared) => Some(&declared.object),
            _ => None,
        }
    }

    /// Whether it is a part of what goes to a cluster, and not only of the way there.
    pub fn goes_to_cluster(&self) -> bool {
        matches!(self.step, Step::Read(_) | Step::Helmfile { .. })
    }

    /// The Flux or Argo CD object, or the helmfile, that deploys it.
    pub fn deployed_by(&self) -> Option<&RootName> {
        let root = &self.lineage.as_ref()?.root;
        root.is_deployer().then_some(root)
    }

    /// The same node, if only its Flux and Argo CD objects are to count.
    pub fn with_only_deployers(&self) -> Option<Self> {
        let (Step::Read(target) | Step::ReadDeployers(target)) = &self.step else {
            return None;
        };
        let objects = self
            .reading
            .objects
            .iter()
            .filter(|object| object.gitops().is_some());
        let reading = Reading {
            objects: objects.cloned().collect(),
            files: self.reading.files.clone(),
            ..Reading::default()
        };
        Some(Self::new(
            Step::ReadDeployers(target.clone()),
            self.digest,
            reading,
        ))
    }

    /// Each target of a deployer has a lineage of its own, since an ApplicationSet's are of several Applications.
    pub fn set_lineage(&mut self, lineage: &Lineage) {
        let deployer = self.target().and_then(|target| target.deployer.clone());
        let lineage = Arc::new(Lineage {
            deployer: deployer.or(lineage.deployer.clone()),
            ..lineage.clone()
        });
        for object in &mut self.reading.objects {
            object.set_lineage(&lineage);
        }
        self.lineage = Some(lineage);
    }
}

impl Reading {
    /// Casts a doubt on all its objects.
    pub fn doubt(&mut self, doubt: Arc<Doubt>) {
        self.doubt_where(doubt, |_| true);
    }

    /// Casts it on some. What a deployer deploys is certain even if there are more objects beside it.
    pub fn doubt_where(&mut self, doubt: Arc<Doubt>, concerns: impl Fn(&Object) -> bool) {
        for object in self.objects.iter_mut().filter(|object| concerns(object)) {
            if (object.gitops().is_none() || doubt.cause.concerns_whole_objects())
                && let Some(meta) = object.meta_mut()
            {
                meta.add_doubt(&doubt);
            }
        }
        self.doubts.push(doubt);
    }

    /// For a trial: the doubt if it could not be finished, and so has shown nothing either way.
    pub fn interruption(&self) -> Option<Arc<Doubt>> {
        let mut causes = self.gaps();
        let gap =
            causes.find(|gap| matches!(gap.cause, Cause::ProgramStopped | Cause::FileAccess))?;
        Some(Doubt::new(DoubtCause::Failure, &gap.message, &gap.place))
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.objects.iter().filter_map(Object::gap)
    }

    pub fn gaps_mut(&mut self) -> impl Iterator<Item = &mut Gap> {
        self.objects.iter_mut().filter_map(Object::gap_mut)
    }

    pub fn gitops_objects(&self) -> impl Iterator<Item = &GitOpsObject> {
        self.objects.iter().filter_map(Object::gitops)
    }

    pub fn budgets(&self) -> impl Iterator<Item = &Budget> {
        self.objects.iter().filter_map(Object::budget)
    }

    pub fn workloads(&self) -> impl Iterator<Item = Subject> {
        self.objects
            .iter()
            .filter_map(|object| Some((&object.workload()?.meta).into()))
    }

    /// Whether it has a workload, a budget, or something unread that may be either.
    pub fn may_need_budgets(&self) -> bool {
        self.progress == Progress::PutOff
            || self.objects.iter().any(|object| match object {
                Object::Gap(gap) => gap.is_unreadable(),
                Object::Budget(_) => true,
                _ => object.workload().is_some(),
            })
    }

    /// Whether it has a workload, a budget, or a gap of any kind.
    pub fn is_worth_reporting(&self) -> bool {
        let has_unknown_pods = |object: &Object| matches!(object, Object::CustomResource(resource) if resource.has_unknown_pods);
        self.may_need_budgets()
            || self.objects.iter().any(has_unknown_pods)
            || self.gaps().any(|gap| gap.kind != GapKind::Irrelevant)
    }
}
