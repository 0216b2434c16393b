//! Expands a start again under an edit, but only where the edit can make a difference.
//!
//! It begins at the nodes that have read an edited file. From there it goes down to the children whose
//! digests change, and across to the deployers that could refer to a ConfigMap which has changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Effort, Expander};
use crate::model::GitOpsObject;
use crate::source::repo::deployers::{helmfile, is_deployer};
use crate::source::repo::graph::{Node, NodeId, Reading, Root, Start, Step, Target};

/// A start as an edit leaves it. Each node keeps its id.
pub struct Edited {
    pub start: Start,
    /// The deployed nodes that were read again.
    pub rereads: Vec<Reread>,
    /// Whether there would be other nodes, or nodes in other clusters. Those are not followed.
    pub has_other_shape: bool,
}

/// One node without and with the edit. Both are read afresh, since the graph keeps few objects.
pub struct Reread {
    pub id: NodeId,
    pub before: Node,
    pub after: Node,
}

struct Pass<'p> {
    before: &'p Expander<'p>,
    after: &'p Expander<'p>,
    original: &'p Start,
    children: HashMap<NodeId, Vec<NodeId>>,
    /// They are taken in order, so each comes after its parent and after what it refers to.
    waiting: BTreeSet<NodeId>,
    edited: Edited,
}

/// `after` sees the edit and `before` does not. `users` are the nodes that have read an edited file.
pub fn expand(
    before: &Expander,
    after: &Expander,
    start: &Start,
    users: BTreeSet<NodeId>,
) -> Edited {
    let mut children = HashMap::<NodeId, Vec<NodeId>>::new();
    for (id, node) in start.nodes.iter_enumerated() {
        if let Some(parent) = node.parent {
            children.entry(parent).or_default().push(id);
        }
    }
    let edited = Edited {
        start: start.clone(),
        rereads: Vec::new(),
        has_other_shape: false,
    };
    let mut pass = Pass {
        before,
        after,
        original: start,
        children,
        waiting: users,
        edited,
    };
    while let Some(id) = pass.waiting.pop_first() {
        pass.visit(id);
    }
    pass.edited.has_other_shape |= !repeats_still_agree(&pass.edited.start);
    pass.edited
}

impl Pass<'_> {
    fn visit(&mut self, id: NodeId) {
        let start = &mut self.edited.start;
        match start.nodes[id].step.clone() {
            Step::Read(target) | Step::ReadDeployers(target) => self.reread(id, target),
            Step::Follow(declaration) => {
                let referable = start
                    .referable
                    .as_ref()
                    .map_or(&[][..], |all| &all.objects[..declaration.referable]);
                let (targets, files) =
                    self.after
                        .targets_of(&declaration.object, declaration.leniency, referable);
                start.nodes[id].digest = self.after.digest(&declaration.object.body, &files);
                start.nodes[id].reading.files = files;
                self.offer(id, targets);
            }
            Step::Helmfile { file, environment } => {
                start.nodes[id].digest = self
                    .after
                    .digest(&(&file, &environment), &start.nodes[id].reading.files);
                let install = helmfile::install(self.after.reader, &file, &environment);
                self.offer(id, install.map_or(Vec::new(), |install| install.targets));
            }
        }
    }

    fn reread(&mut self, id: NodeId, target: Arc<Target>) {
        let original = &self.original.nodes[id];
        let (Step::Read(earlier) | Step::ReadDeployers(earlier)) = &original.step else {
            return;
        };
        let ((before, _), (after, parts)) = rayon::join(
            || self.before.read(earlier.clone(), Effort::WithoutTrials),
            || self.after.read(target, Effort::WithoutTrials),
        );

        if matches!(original.root(), Some(Root::Directory(_))) {
            self.offer(id, parts);
        }
        let [old, new] =
            [&before, &after].map(|node| Vec::from_iter(node.reading.gitops_objects()));
        self.edited.has_other_shape |= old.len() != new.len();
        for (old, new) in old.into_iter().zip(new) {
            if !is_deployer(old) {
                self.replace_referable(id, old, new);
            } else if old.meta.key() == new.meta.key() {
                self.replace_deployer(id, old, new);
            } else {
                self.edited.has_other_shape = true;
            }
        }

        let node = &mut self.edited.start.nodes[id];
        node.digest = after.digest;
        node.reading = Reading {
            doubts: original.reading.doubts.clone(),
            ..after.reading.clone()
        };
        if node.goes_to_cluster() {
            self.edited.rereads.push(Reread { id, before, after });
        }
    }

    /// Gives a node's children their new targets. Those that differ are read again.
    fn offer(&mut self, parent: NodeId, targets: Vec<Target>) {
        let children = self.children.get(&parent).into_iter().flatten();
        let children: Vec<(NodeId, &Target)> = children
            .filter_map(|&id| Some((id, self.original.nodes[id].target()?)))
            .collect();
        if children.len() != targets.len() {
            self.edited.has_other_shape = true;
            return;
        }
        for ((id, earlier), target) in children.into_iter().zip(targets) {
            let target = target.serving(earlier.served());
            self.edited.has_other_shape |= earlier.cluster != target.cluster;
            let node = &mut self.edited.start.nodes[id];
            if self.after.digest(&target, &node.reading.files) != node.digest {
                self.waiting.insert(id);
            }
            node.step = Step::Read(target.into());
        }
    }

    /// One that has only moved to another line is followed again too, so that its targets say where it
    /// is now. Their digests stay the same, so nothing is rendered for it.
    fn replace_deployer(&mut self, holder: NodeId, old: &GitOpsObject, new: &GitOpsObject) {
        if old.body == new.body && old.meta.place == new.meta.place {
            return;
        }
        for &id in self.children.get(&holder).into_iter().flatten() {
            if self.original.nodes[id]
                .deployer()
                .is_some_and(|object| are_same(object, old))
                && let Step::Follow(declaration) = &mut self.edited.start.nodes[id].step
            {
                Arc::make_mut(declaration).object = new.clone();
                self.waiting.insert(id);
            }
        }
    }

    /// Its name may change too, since that of a generated ConfigMap ends in a hash of its data.
    fn replace_referable(&mut self, holder: NodeId, old: &GitOpsObject, new: &GitOpsObject) {
        if are_same(old, new) {
            return;
        }
        let Some(referable) = self.edited.start.referable.as_mut().map(Arc::make_mut) else {
            return;
        };
        let mut all = referable.objects.iter().zip(&referable.holders);
        let Some(position) =
            all.rposition(|(object, id)| *id == holder && object.meta.key() == old.meta.key())
        else {
            return;
        };
        referable.objects[position] = new.clone();
        for (id, node) in self.original.nodes.iter_enumerated() {
            if matches!(&node.step, Step::Follow(declaration) if declaration.referable > position) {
                self.waiting.insert(id);
            }
        }
    }
}

/// A deployer that is written twice is followed once. If an edit changed only one copy, there would be two.
fn repeats_still_agree(start: &Start) -> bool {
    start.nodes.iter().all(|node| match &node.step {
        Step::Follow(declaration) => declaration.repeated_in.iter().all(|&holder| {
            let mut objects = start.nodes[holder].reading.gitops_objects();
            objects.any(|object| are_same(object, &declaration.object))
        }),
        _ => true,
    })
}

fn are_same(a: &GitOpsObject, b: &GitOpsObject) -> bool {
    a.meta.key() == b.meta.key() && a.body == b.body
}
