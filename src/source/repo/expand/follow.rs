//! The loop that builds the graph: it reads what a start's Flux and Argo CD objects deploy, then what
//! those among the results deploy, and so on.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::queue::{Inherited, Queue, Queued};
use super::{Effort, Expander};
use crate::model::{GitOpsObject, Lineage, Pruned, RootName};
use crate::source::repo::deployers::{Turn, cannot_render, deploys_own_directory};
use crate::source::repo::files::Used;
use crate::source::repo::graph::{
    DeployerStep, Leniency, Node, NodeId, Reading, Start, Step, Target,
};
use crate::source::repo::scan::Input;
use crate::text::digest::Digest;

/// Without a limit, an object that deploys a patched copy of itself would be followed for ever.
const MAX_ROUNDS: u32 = 64;
/// And one that deploys two would never get that far.
const MAX_DEPLOYERS: usize = 20_000;

/// A deployer that has been followed, before its nodes have their places in the start.
struct Followed {
    queued: Queued,
    inputs: Vec<usize>,
    files: Vec<Used>,
    targets: Vec<(Node, Vec<Node>, Inherited)>,
}

/// One start while it grows.
struct Walk<'w> {
    expander: &'w Expander<'w>,
    start: Start,
    queue: Queue,
    /// The node of each deployer so far.
    followed: Vec<(NodeId, Digest)>,
    /// Whether some deployer went without an object that it refers to.
    has_lacked_input: bool,
}

impl Expander<'_> {
    /// Adds all that the objects in a start's nodes deploy. They are those of `directory`.
    pub(super) fn follow(
        &self,
        start: Start,
        directory: &str,
        leniency: Leniency,
        effort: Effort,
    ) -> Start {
        let untouched = (effort == Effort::OnlyDeployers).then(|| start.clone());
        let mut walk = Walk {
            expander: self,
            start,
            queue: Queue::default(),
            followed: Vec::new(),
            has_lacked_input: false,
        };
        let inherited = Inherited {
            cluster: None,
            leniency,
            effort,
        };
        for (id, node) in walk.start.nodes.iter_enumerated() {
            walk.queue.add(id, node, &inherited);
        }
        walk.deploy_own_directory(directory);
        walk.deploy_all();

        // What was put off may hold the ConfigMap that a path is taken from.
        if let Some(start) =
            untouched.filter(|_| walk.has_lacked_input && walk.start.has_put_off_any())
        {
            return self.follow(start, directory, leniency, Effort::All);
        }
        walk.finish()
    }
}

impl Walk<'_> {
    /// A cluster's own Flux Kustomization may patch the others in its directory, or fill in their
    /// variables. So it is followed first, and the others count only as it renders them.
    fn deploy_own_directory(&mut self, directory: &str) {
        let (expander, files) = (self.expander, RefCell::default());
        let own = self.queue.take(|queued, referable| {
            deploys_own_directory(
                &queued.object,
                directory,
                expander.context(referable, &files),
            )
        });
        let round = self.follow_round(own);
        for (node, parts, _) in round.iter().flat_map(|followed| &followed.targets) {
            let readings = parts.iter().chain([node]).map(|node| &node.reading);
            if readings.clone().all(|reading| reading.unbuilt.is_empty()) {
                let reached: HashSet<&str> = readings
                    .flat_map(|reading| &reading.reached)
                    .map(String::as_str)
                    .collect();
                self.queue
                    .forget(|object| reached.contains(object.meta.place.source()));
            }
        }
        self.add(round);
    }

    fn deploy_all(&mut self) {
        for _ in 0..MAX_ROUNDS {
            if self.followed.len() > MAX_DEPLOYERS {
                break;
            }
            let Some((turn, round)) = self.queue.next_round() else {
                break;
            };
            self.has_lacked_input |= !matches!(turn, Turn::Now | Turn::Last);
            let round = self.follow_round(round);
            self.add(round);
        }

        for Queued {
            object,
            holder,
            inherited,
            ..
        } in self.queue.take(|_, _| true)
        {
            let gap = cannot_render(
                &object,
                "is nested in too many other Flux or Argo CD objects",
            );
            let (node, _) = self.expander.read(Target::of_gap(gap).into(), Effort::All);
            self.start.add(
                Some(holder),
                Node {
                    cluster: inherited.cluster,
                    ..node
                },
                Vec::new(),
            );
        }
    }

    fn follow_round(&self, round: Vec<Queued>) -> Vec<Followed> {
        round
            .into_par_iter()
            .map(|queued| self.follow(queued))
            .collect()
    }

    fn follow(&self, queued: Queued) -> Followed {
        let referable = &self.queue.referable.objects;
        let (targets, files) =
            self.expander
                .targets_of(&queued.object, queued.inherited.leniency, referable);

        let inputs = queued.inputs(referable);
        let lineage = lineage_of(&queued.object, &targets);
        let targets = targets
            .into_par_iter()
            .map(|target| self.deploy(target, &queued, &lineage));
        Followed {
            targets: targets.collect(),
            inputs,
            files,
            queued,
        }
    }

    fn deploy(
        &self,
        target: Target,
        queued: &Queued,
        lineage: &Lineage,
    ) -> (Node, Vec<Node>, Inherited) {
        let passed_on = Inherited {
            cluster: target.cluster.clone().or(queued.inherited.cluster.clone()),
            leniency: target.leniency,
            effort: queued.inherited.effort,
        };
        let target = Target {
            destination: Some(self.start.destination(passed_on.cluster.as_deref())),
            ..target
        };
        let (mut node, mut parts) = self.expander.read_with_parts(target, passed_on.effort);

        // What `--remote` fetches does not count, so that the flag does not change the environments.
        let inputs = parts
            .iter()
            .chain([&node])
            .filter_map(|node| node.reading.input.as_ref());
        let reads_this_repo = inputs
            .map(Input::path)
            .any(|path| !self.expander.tree().is_mounted(path));
        node.makes_entry = queued.deployer.deploys_directories
            && (reads_this_repo || (queued.deployer.names_remote_chart)(&queued.object));

        for node in parts.iter_mut().chain([&mut node]) {
            node.cluster.clone_from(&passed_on.cluster);
            node.set_lineage(lineage);
        }
        (node, parts, passed_on)
    }

    /// Gives a round's nodes their places, and queues the objects in them.
    fn add(&mut self, round: Vec<Followed>) {
        let referable = self.queue.referable.objects.len();
        for Followed {
            queued,
            inputs,
            files,
            targets,
        } in round
        {
            let digest = self.expander.digest(&queued.object.body, &files);
            let declaration = DeployerStep {
                object: queued.object,
                leniency: queued.inherited.leniency,
                referable,
                inputs,
                repeated_in: Vec::new(),
            };
            let node = Node::new(
                Step::Follow(declaration.into()),
                digest,
                Reading {
                    files,
                    ..Reading::default()
                },
            );
            let deployer = self.start.add(
                Some(queued.holder),
                Node {
                    cluster: queued.inherited.cluster,
                    ..node
                },
                Vec::new(),
            );
            self.followed.push((deployer, queued.identity));

            for (node, parts, passed_on) in targets {
                let first = self.start.add(Some(deployer), node, parts);
                for id in (first.index()..self.start.nodes.len()).map(NodeId::new) {
                    self.queue.add(id, &self.start.nodes[id], &passed_on);
                }
            }
        }
    }

    fn finish(mut self) -> Start {
        for (id, identity) in &self.followed {
            if let Step::Follow(declaration) = &mut self.start.nodes[*id].step
                && let Some(holders) = self.queue.repeats.remove(identity)
            {
                Arc::make_mut(declaration).repeated_in = holders;
            }
        }
        self.give_each_cluster_one_name();
        self.start.referable = Some(self.queue.referable.into());
        self.start
    }

    fn give_each_cluster_one_name(&mut self) {
        let used: BTreeSet<String> = self
            .start
            .deployed()
            .filter_map(|(_, node)| node.cluster.clone())
            .collect();
        if used.is_empty() {
            return;
        }
        let files = RefCell::default();
        let clusters = self
            .expander
            .context(&self.queue.referable.objects, &files)
            .clusters();
        for node in &mut self.start.nodes {
            node.cluster = node
                .cluster
                .take()
                .and_then(|written| clusters.name_of(&written, &used));
        }
        for written in &used {
            if let Some(cluster) = clusters.find(written) {
                let names = [cluster.name.clone(), cluster.server.clone()];
                self.start
                    .known_clusters
                    .push((clusters.name_of(written, &used), names));
            }
        }
    }
}

fn lineage_of(deployer: &GitOpsObject, targets: &[Target]) -> Lineage {
    let meta = &deployer.meta;
    let start = meta
        .lineage
        .as_ref()
        .map_or(meta.place.source(), |outer| &outer.start);
    // A deployer that stays in the cluster keeps what it has deployed.
    let inherited = meta.pruned().min(Pruned::UnlessRootGoes);
    Lineage {
        root: RootName::Deployer(meta.into()),
        start: start.to_owned(),
        deployer: None,
        pruned: targets
            .iter()
            .map(|target| target.pruned)
            .fold(inherited, Pruned::max),
    }
}
