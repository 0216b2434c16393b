//! Reads what some Flux and Argo CD objects deploy, then what those among the results deploy, and
//! so on.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::context::Context;
use super::queue::{Inherited, Queue, Queued};
use super::read::read_target;
use super::repositories::Repositories;
use super::scan::RepoScan;
use super::target::{Leniency, Target, cannot_render};
use super::{argo, deploys_directories, flux, targets_of};
use crate::model::{GitOpsObject, Lineage, Role, Root};
use crate::source::Found;
use crate::source::repo::Rendering;
use crate::source::repo::json::fields;
use crate::source::repo::render::Keep;
use crate::source::repo::root::RootReader;

/// Without a limit, an object that deploys a patched copy of itself would be followed for ever.
const MAX_ROUNDS: u32 = 64;

/// And one that deploys two would never get that far.
const MAX_DEPLOYERS: usize = 20_000;

pub struct Follower<'a> {
    reader: RootReader<'a>,
    repositories: Repositories<'a>,
    scan: RepoScan<'a>,
}

/// All that some objects deploy, directly or through others.
#[derive(Default)]
pub struct Followed {
    /// By destination cluster; `None` is the cluster that the first objects are in.
    pub by_cluster: BTreeMap<Option<String>, Found>,
    /// Whether some Flux Kustomization or Application leads to local manifests or to a chart, as
    /// those of an entry directory do.
    pub is_entry: bool,
}

/// What one target deploys.
struct Deployed {
    found: Found,
    is_entry: bool,
    passed_on: Inherited,
}

impl Followed {
    fn add(&mut self, deployed: Deployed) {
        let cluster = deployed.passed_on.cluster;
        let role = if cluster.is_none() && !deployed.is_entry {
            Role::Remainder
        } else {
            Role::Deployed
        };
        let all = self.by_cluster.entry(cluster).or_insert_with(|| Found {
            role,
            ..Found::default()
        });
        all.role = all.role.min(role);
        all.absorb(deployed.found);
        self.is_entry |= deployed.is_entry;
    }
}

impl<'a> Follower<'a> {
    /// `directory` is where the search started.
    pub fn new(reader: RootReader<'a>, directory: &str) -> Self {
        Self {
            reader,
            repositories: Repositories::new(reader.walker, directory, reader.checkouts),
            scan: RepoScan::new(reader.walker, reader.decoder, directory),
        }
    }

    /// The objects are those of `directory`.
    pub fn follow<'o>(
        &self,
        directory: &str,
        objects: impl Iterator<Item = &'o GitOpsObject>,
        leniency: Leniency,
    ) -> Followed {
        let mut followed = Followed::default();
        let mut queue = Queue::default();
        queue.add(
            objects,
            &Inherited {
                leniency,
                ..Inherited::default()
            },
        );

        let mut results = self.deploy_own_directory(directory, &mut queue);
        let (mut rounds, mut deployers) = (0, 0);
        loop {
            for deployed in results {
                queue.add(deployed.found.gitops_objects(), &deployed.passed_on);
                followed.add(deployed);
            }
            if rounds == MAX_ROUNDS || deployers > MAX_DEPLOYERS {
                break;
            }

            let round = queue.next_round();
            if round.is_empty() {
                break;
            }
            rounds += 1;
            deployers += round.len();
            results = self.deploy_all(&round, &queue);
        }

        for Queued { object, inherited } in queue.take(|_| true) {
            let gap = cannot_render(
                &object,
                "is nested in too many other Flux or Argo CD objects",
            );
            followed
                .by_cluster
                .entry(inherited.cluster)
                .or_default()
                .objects
                .push(gap.into());
        }
        if followed.by_cluster.keys().any(Option::is_some) {
            followed.by_cluster = self
                .context(&queue)
                .clusters()
                .merge_namesakes(followed.by_cluster);
        }
        followed
    }

    /// A cluster's own Flux Kustomization may patch the others in its directory, or fill in their
    /// variables. So it is followed first, and the others count only as it renders them.
    fn deploy_own_directory(&self, directory: &str, queue: &mut Queue) -> Vec<Deployed> {
        let referable = queue.referable.clone();
        let own = queue.take(|object| {
            flux::has_all_but_secrets(object, &referable)
                && flux::kustomization::deploys(object, directory, &self.repositories.here)
        });

        let results = self.deploy_all(&own, queue);
        for Deployed { found, .. } in results.iter().filter(|it| it.found.unbuilt.is_empty()) {
            queue.forget(|object| found.reached.contains(object.meta.place.source()));
        }
        results
    }

    fn context<'c>(&'c self, queue: &'c Queue) -> Context<'c> {
        Context {
            repositories: &self.repositories,
            renderer: self.reader.renderer,
            in_environment: &queue.referable,
            in_repo: &self.scan,
            configured_clusters: self.reader.clusters,
        }
    }

    fn deploy_all(&self, round: &[Queued], queue: &Queue) -> Vec<Deployed> {
        let results = round.par_iter().flat_map(|queued| {
            let targets = targets_of(&queued.object, self.context(queue));
            targets
                .into_par_iter()
                .map(|target| self.deploy(target, queued, queue))
        });
        results.collect()
    }

    fn deploy(&self, target: Target, queued: &Queued, queue: &Queue) -> Deployed {
        let object = &queued.object;
        let target = target.lenient(queued.inherited.leniency);
        let passed_on = Inherited {
            cluster: target.cluster.clone().or(queued.inherited.cluster.clone()),
            leniency: target.leniency,
            keep: self.keep_for(queued, queue),
        };
        let reader = RootReader {
            keep: passed_on.keep,
            ..self.reader
        };
        let walker = self.reader.walker;
        let is_skipped =
            target.roots.is_empty() && target.reached.iter().any(|path| walker.is_excluded(path));

        let has_root = !target.roots.is_empty();
        let mut found = read_target(reader, target, &object.meta.place);
        if self.reader.keeps_renderings && !has_root && found.gaps().next().is_some() {
            let rendering = Rendering::of_unknown_source(object, &queue.referable);
            found.renderings.push(rendering);
        }
        let lineage = lineage_of(object);
        found.deployers.insert(lineage.root.clone());
        if is_skipped {
            found.skipped_roots.insert(lineage.root.clone());
        }
        found.set_lineage(lineage);

        // What `--remote` fetches does not count, so that the flag does not change the environments.
        let reads_this_repo = found
            .read
            .iter()
            .any(|input| !walker.tree.is_mounted(input.path()));
        Deployed {
            is_entry: deploys_directories(object)
                && (reads_this_repo || argo::names_remote_chart(object)),
            found,
            passed_on,
        }
    }

    /// A Secret's data may end up anywhere in what a deployer renders, and in what that deploys.
    fn keep_for(&self, queued: &Queued, queue: &Queue) -> Keep {
        let mut keep = queued.inherited.keep;
        for secret in flux::secrets_read_by(&queued.object, &queue.referable) {
            self.reader.renderer.renders.need_data_of(secret);
            if fields(&secret.body["data"]).any(|(_, value)| !value.is_null()) {
                keep = Keep::InMemory;
            }
        }
        keep
    }
}

fn lineage_of(deployer: &GitOpsObject) -> Lineage {
    let meta = &deployer.meta;
    let start = meta
        .lineage
        .as_ref()
        .map_or(meta.place.source(), |outer| &outer.start);
    Lineage {
        root: Root::Deployer(meta.into()),
        start: start.to_owned(),
    }
}
