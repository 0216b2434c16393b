//! What deploys what in a repo, and which files each part has read. This is plain data.
//!
//! ```text
//! Start: the entry directory argocd/prod
//!   ReadDeployers  the file argocd/prod/web.yaml
//!     Follow   Application web
//!       Read     the chart charts/web     files: charts/web/**, values/prod.yaml
//!     Follow   Application tools
//!       Read     the directory tools
//!         Read     the file tools/job.yaml
//! ```
//!
//! Environments are groups of these nodes, and the users of a file are the nodes that list it.

mod ignored;
mod node;
mod release;
mod root;
mod target;
mod users;
mod variables;

use std::sync::Arc;

use index_vec::IndexVec;

use crate::config::ChartEntry;
use crate::model::{GitOpsObject, Subject};
use crate::text::digest::Digest;
use crate::text::paths;
pub use ignored::IgnoreRule;
pub use node::{DeployerStep, Node, NodeId, OpenApis, Progress, Reading, Step};
pub use release::{Chart, ChartVersion, Release, RemoteChart, Values};
pub use root::{Build, Root};
pub use target::{Applier, Leniency, Target, TargetNamespace};
pub use users::Users;
pub use variables::{
    SECRET_TEXT, SECRET_VALUE, Variables, has_unknown_part, has_unknown_size, is_placeholder,
};

index_vec::define_index_type! {
    pub struct StartId = u32;
}

/// Where a node is in its graph.
pub type NodeRef = (StartId, NodeId);

pub struct Graph {
    /// The deepest directory that holds all that was searched.
    pub top: String,
    pub starts: IndexVec<StartId, Start>,
    /// Whether a file that several paths link to was read under only one of them.
    pub has_skipped_link: bool,
}

/// Something that nothing else in the repo deploys, with all that it deploys in turn.
#[derive(Clone)]
pub struct Start {
    pub kind: StartKind,
    /// Its file or directory.
    pub path: String,
    /// The directory of tests or examples that it belongs to, if it does.
    pub examples: Option<String>,
    pub nodes: IndexVec<NodeId, Node>,
    /// Made when its first deployer is followed.
    pub referable: Option<Arc<Referable>>,
    /// The name and URL of each of its nodes' clusters that Argo CD's Secrets or the config describe.
    pub known_clusters: Vec<(Option<String>, [String; 2])>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StartKind {
    /// A file, kustomization or chart that no Flux or Argo CD object leads to.
    File,
    Kustomization,
    Chart,
    /// Something that gives only a gap, such as a link that leads nowhere.
    Unread,
    /// A kustomization that another includes, and that is probably deployed by itself too.
    ExtendedOverlay,
    /// A chart that nothing installs, rendered with its defaults.
    Preview,
    /// A directory of Flux Kustomizations or Argo CD Applications.
    Entry,
    /// A chart of those, with the file `values-VARIANT.yaml` if it has several.
    ChartOfApplications {
        chart: Box<ChartEntry>,
        variant: Option<String>,
    },
    Helmfile {
        environment: String,
        /// Whether the helmfile has other environments.
        has_others: bool,
        releases: Vec<Subject>,
    },
}

/// The ConfigMaps, Secrets and Flux sources that a start's deployers may refer to, in the order in
/// which they were found.
#[derive(Clone, Default)]
pub struct Referable {
    pub objects: Vec<GitOpsObject>,
    /// The node that each is in.
    pub holders: Vec<NodeId>,
}

impl Graph {
    pub fn node(&self, (start, node): NodeRef) -> &Node {
        &self.starts[start].nodes[node]
    }

    /// Whether every user of every file is in it, as far as it was asked to look.
    pub fn is_complete(&self) -> bool {
        !self.has_skipped_link && !self.starts.iter().any(Start::has_put_off_any)
    }
}

impl Start {
    /// Identifies one of the clusters that it deploys to.
    pub fn destination(&self, cluster: Option<&str>) -> Digest {
        let variant = match &self.kind {
            StartKind::ChartOfApplications { variant, .. } => variant.as_ref(),
            StartKind::Helmfile { environment, .. } => Some(environment),
            _ => None,
        };
        Digest::of(&(&self.path, variant, cluster))
    }

    pub fn new(kind: StartKind, path: &str) -> Self {
        Self {
            kind,
            path: path.to_owned(),
            examples: None,
            nodes: IndexVec::new(),
            referable: None,
            known_clusters: Vec::new(),
        }
    }

    /// Adds a node, and the nodes for the files of its directory if it is one.
    pub fn add(&mut self, parent: Option<NodeId>, node: Node, parts: Vec<Node>) -> NodeId {
        // Most starts are one file, and a first push would make room for four nodes.
        self.nodes
            .raw
            .reserve_exact(usize::from(self.nodes.is_empty()));
        let id = self.nodes.push(Node { parent, ..node });
        self.nodes.extend(parts.into_iter().map(|part| Node {
            parent: Some(id),
            ..part
        }));
        id
    }

    /// Whether a person, Flux or Argo CD installs it, so that it says by itself which cluster it is for.
    pub fn is_installed(&self) -> bool {
        matches!(
            self.kind,
            StartKind::Entry | StartKind::ChartOfApplications { .. } | StartKind::Helmfile { .. }
        )
    }

    /// The directory that it is, or that its file is in.
    pub fn directory(&self) -> &str {
        match self.kind {
            StartKind::File | StartKind::Helmfile { .. } => paths::parent(&self.path),
            StartKind::Unread if self.path.ends_with(".jsonnet") => paths::parent(&self.path),
            _ => &self.path,
        }
    }

    /// The nodes that go to a cluster.
    pub fn deployed(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes
            .iter_enumerated()
            .filter(|(_, node)| node.goes_to_cluster())
    }

    pub fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.deployed().map(|(_, node)| &node.reading)
    }

    pub fn reached(&self) -> impl Iterator<Item = &str> {
        self.readings()
            .flat_map(|reading| &reading.reached)
            .map(String::as_str)
    }

    pub fn may_need_budgets(&self) -> bool {
        self.readings().any(Reading::may_need_budgets)
    }

    pub fn has_put_off_any(&self) -> bool {
        self.readings()
            .any(|reading| reading.progress == Progress::PutOff)
    }

    /// The ConfigMaps and the like that a deployer's node takes values from, each with the node that holds it.
    pub fn inputs_of<'s>(
        &'s self,
        node: &'s Node,
    ) -> impl Iterator<Item = (NodeId, &'s GitOpsObject)> {
        let positions = match &node.step {
            Step::Follow(declaration) => &declaration.inputs[..],
            _ => &[],
        };
        positions.iter().filter_map(|&position| {
            let referable = self.referable.as_ref()?;
            Some((referable.holders[position], &referable.objects[position]))
        })
    }

    /// The node, then its parent, and so on.
    pub fn ancestors(&self, node: NodeId) -> impl Iterator<Item = (NodeId, &Node)> {
        let ids = std::iter::successors(Some(node), |&id| self.nodes[id].parent);
        ids.map(|id| (id, &self.nodes[id]))
    }
}
