//! A graph with its environments, and what a run asks of one environment's part of it.

use std::collections::HashSet;
use std::sync::Arc;

use crate::model::{Certainty, DeployedRoot, Doubt, Gap, Object, Pruned, RootName, Subject};
use crate::source::repo::graph::{Graph, Node, NodeRef, Root, Target, TargetNamespace};
use crate::source::repo::group::{Group, Reason};
use crate::source::repo::scan::Input;
use crate::text::digest::Digest;
use crate::text::paths;

pub struct Grouped {
    pub graph: Graph,
    pub groups: Vec<Group>,
    /// Whether the groups are all that the graph deploys, and not a pick from it.
    pub has_all_groups: bool,
}

/// One environment's part of a graph.
#[derive(Clone)]
pub struct Deployed {
    pub all: Arc<Grouped>,
    /// The position of its group.
    pub position: usize,
    /// Each of its nodes, but for the plain files that are certain or that a directory speaks for.
    pub roots: Arc<[DeployedRoot]>,
}

impl Grouped {
    pub(super) fn all(graph: Graph, groups: Vec<Group>) -> Self {
        Self {
            graph,
            groups,
            has_all_groups: true,
        }
    }

    pub(super) fn some(graph: Graph, group: Group) -> Self {
        Self {
            graph,
            groups: vec![group],
            has_all_groups: false,
        }
    }

    /// Hands each group its objects. The graph keeps only those that an edit may be about or go
    /// through: hand-written budgets, and Flux and Argo CD objects.
    pub fn into_environments(mut self) -> Vec<(Vec<Object>, Deployed)> {
        let mut each = Vec::new();
        for group in &self.groups {
            let nodes = group.nodes.iter().map(|&node| self.graph.node(node));
            let roots: Arc<[DeployedRoot]> = nodes.filter_map(root_of).collect();
            each.push((roots, take_objects(&mut self.graph, group)));
        }
        let all = Arc::new(self);
        let deployed = |(position, (roots, objects))| {
            let all = all.clone();
            (
                objects,
                Deployed {
                    all,
                    position,
                    roots,
                },
            )
        };
        each.into_iter().enumerate().map(deployed).collect()
    }
}

fn root_of(node: &Node) -> Option<DeployedRoot> {
    let (certainty, target) = (node.certainty(), node.target());
    let is_own = |doubt: &Arc<Doubt>| {
        target.is_none_or(|target| target.doubts.iter().all(|other| !Arc::ptr_eq(doubt, other)))
    };
    let has_own_doubt =
        node.reading.doubts.iter().any(is_own) || matches!(certainty, Certainty::Unknown(_));
    let path = match node.root() {
        Some(Root::File(_)) if !has_own_doubt => return None,
        None if certainty == Certainty::Certain => return None,
        Some(Root::Directory(directory)) => Some(directory.path.as_str()),
        Some(Root::Release(release)) => Some(release.chart.title()),
        _ => node.reading.input.as_ref().map(Input::path),
    };
    Some(DeployedRoot {
        name: node.lineage.as_ref().map(|lineage| lineage.root.clone()),
        path: path.map(str::to_owned),
        start: node.lineage.as_ref().map(|lineage| lineage.start.clone()),
        deployer: target.and_then(|target| target.deployer.clone().zip(target.asked_at.clone())),
        doubts: node.reading.doubts.clone(),
        keeps_removed: target.is_some_and(|target| target.pruned == Pruned::Never),
        resolved: node.reading.resolved.clone(),
        certainty,
    })
}

fn take_objects(graph: &mut Graph, group: &Group) -> Vec<Object> {
    let mut taken = Vec::new();
    for &(start, node) in &group.nodes {
        let start = &mut graph.starts[start];
        let kept = &mut start.nodes[node].reading.objects;
        for object in std::mem::take(kept) {
            match &object {
                Object::GitOps(_) if start.referable.is_some() => kept.push(object),
                Object::GitOps(_) => {}
                Object::Budget(budget) if !budget.is_generated() => {
                    kept.push(object.clone());
                    taken.push(object);
                }
                _ => taken.push(object),
            }
        }
    }

    // The Jobs and the like of an empty repo need no budget, and those of alternatives would be duplicates.
    if group.reason == Reason::Empty {
        taken.clear();
    }
    // What no cluster deploys may well be broken.
    if group.reason == Reason::Leftover {
        taken
            .iter_mut()
            .filter_map(Object::gap_mut)
            .for_each(Gap::forgive);
    }
    taken.extend(group.gaps.iter().cloned().map(Object::from));
    taken
}

impl Deployed {
    pub fn group(&self) -> &Group {
        &self.all.groups[self.position]
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.group()
            .nodes
            .iter()
            .map(|&node| self.all.graph.node(node))
    }

    /// Each of its starts, with the cluster that it deploys to here.
    pub fn destinations(&self) -> HashSet<Digest> {
        let starts = &self.all.graph.starts;
        let destination = |&(start, node): &NodeRef| {
            starts[start].destination(starts[start].nodes[node].cluster.as_deref())
        };
        self.group().nodes.iter().map(destination).collect()
    }

    /// An Application that syncs this directory, if all that do so read only the files at its top.
    pub fn target_that_stops_at(&self, directory: &str) -> Option<&Target> {
        let leads_there = |target: &&Target| match &target.root {
            Some(Root::Directory(listed)) => listed.path == directory,
            _ => target.reached.iter().any(|path| path == directory),
        };
        let syncing = Vec::from_iter(self.nodes().filter_map(Node::target).filter(leads_there));
        syncing
            .first()
            .copied()
            .filter(|_| syncing.iter().all(|target| target.reads_only_top))
    }

    /// Every path that a kustomization, or a Flux or Argo CD object, leads to.
    pub fn reached(&self) -> impl Iterator<Item = &str> {
        self.nodes()
            .flat_map(|node| &node.reading.reached)
            .map(String::as_str)
    }

    /// The targets that deploy an output directory, and that do more than apply its files.
    pub fn targets_that_may_alter(&self, out: &str) -> Vec<&Target> {
        let mut targets = Vec::new();
        for node in self.nodes().filter(|node| {
            node.reading
                .reached
                .iter()
                .any(|path| paths::contains(out, path))
        }) {
            targets.extend(node.target().filter(|target| {
                matches!(target.root, Some(Root::Kustomization { .. }))
                    || matches!(target.namespace, Some(TargetNamespace::Forced(_)))
            }));
        }
        targets.sort_by_key(|target| !matches!(target.root, Some(Root::Kustomization { .. })));
        targets
    }

    /// Whether it reads this input, or leads to its path.
    pub fn accounts_for(&self, input: &Input) -> bool {
        self.nodes().any(|node| {
            node.reading.input.as_ref() == Some(input)
                || node.reading.reached.contains(input.path())
        })
    }

    /// The Flux and Argo CD objects, and the helmfiles, that were followed to it.
    pub fn deployers(&self) -> HashSet<RootName> {
        self.nodes()
            .filter_map(Node::deployed_by)
            .cloned()
            .collect()
    }

    /// The deployers that lead to an excluded directory.
    pub fn skipped_roots(&self) -> HashSet<RootName> {
        let elsewhere = self
            .group()
            .elsewhere
            .nodes
            .iter()
            .map(|&node| self.all.graph.node(node));
        let excluded = self
            .nodes()
            .chain(elsewhere)
            .filter(|node| node.reading.is_excluded);
        excluded.filter_map(Node::deployed_by).cloned().collect()
    }

    /// Workloads that the repo still has, but in a place that does not count for this environment.
    pub fn set_aside(&self) -> impl Iterator<Item = &Subject> {
        self.nodes()
            .flat_map(|node| &node.reading.set_aside)
            .chain(&self.group().elsewhere.workloads)
    }
}
