//! One reading of the repo, as the edits that have been proved so far leave it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::compare::Comparison;
use super::due::Site;
use super::observe::{self, Observed};
use crate::engine::Environment;
use crate::model::{Budget, Role, Str};
use crate::source::repo::expand::again::{self, Edited, Reread};
use crate::source::repo::files::{RealPath, Tree};
use crate::source::repo::graph::{Graph, Node, NodeId, NodeRef, Start, StartId, StartKind, Users};
use crate::source::repo::group::{Group, role_that_gets_files};
use crate::source::repo::{Deployed, Grouped, Repo};

/// Which config a view was read with. `--env` and PATH choose what to fix, and not who else uses a file.
/// So unless the run has read everything itself, an edit is proved in wider views too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// The run's own, so the engine can say what each environment in it wants.
    Configured,
    /// None or another, to find clusters that the run's config leaves out.
    Unlisted,
}

pub struct RepoView<'a> {
    pub sight: Sight,
    pub repo: &'a Repo<'a>,
    /// A config's environments each have a graph of their own.
    graphs: Vec<Indexed<'a>>,
    /// The starts that edits have changed.
    edited: HashMap<(usize, StartId), Start>,
}

struct Indexed<'a> {
    grouped: &'a Arc<Grouped>,
    users: Users,
    /// The position of the group that each node is in.
    group_of: HashMap<NodeRef, usize>,
    /// The environment that each group has become, if it has.
    environments: HashMap<usize, &'a Environment>,
}

/// What an edit does in one view.
#[derive(Default)]
pub struct Effects {
    starts: Vec<((usize, StartId), Start)>,
    pub rereads: Vec<(Site, Reread)>,
    /// The first node of each start that would deploy other things altogether.
    pub reshaped: Vec<Site>,
    /// The ConfigMaps and Secrets that deployers in those starts take values from, before or after.
    pub carriers: HashSet<Str>,
    /// The nodes that have read an edited file themselves.
    pub users: HashSet<Site>,
}

/// A change to a budget or a size, and the node that it is in.
pub struct Changed<'e> {
    pub site: Site,
    pub observed: Observed<'e>,
}

impl<'a> RepoView<'a> {
    pub fn new(
        sight: Sight,
        repo: &'a Repo<'a>,
        environments: impl Iterator<Item = (&'a Environment, &'a Deployed)>,
    ) -> Self {
        let mut view = Self {
            sight,
            repo,
            graphs: Vec::new(),
            edited: HashMap::new(),
        };
        for (environment, deployed) in environments {
            let graph = view.graph_of(deployed).unwrap_or_else(|| {
                view.graphs.push(Indexed::new(&deployed.all, repo.tree()));
                view.graphs.len() - 1
            });
            view.graphs[graph]
                .environments
                .insert(deployed.position, environment);
        }
        view
    }

    fn graph_of(&self, deployed: &Deployed) -> Option<usize> {
        self.graphs
            .iter()
            .position(|indexed| Arc::ptr_eq(indexed.grouped, &deployed.all))
    }

    pub fn start(&self, site: Site) -> &Start {
        let edited = self.edited.get(&(site.graph, site.node.0));
        edited.unwrap_or(&self.graphs[site.graph].grouped.graph.starts[site.node.0])
    }

    pub fn node(&self, site: Site) -> &Node {
        &self.start(site).nodes[site.node.1]
    }

    /// The node that each of an environment's budgets comes from, by the budget's name and file.
    pub fn budgets_of<'d>(
        &self,
        deployed: &'d Deployed,
    ) -> HashMap<(&'d str, &'d str), Vec<(Site, &'d Budget)>> {
        let mut all = HashMap::<_, Vec<_>>::new();
        let Some(graph) = self.graph_of(deployed) else {
            return all;
        };
        for &node in &deployed.group().nodes {
            for budget in deployed.all.graph.node(node).reading.budgets() {
                let key = (budget.meta.name.as_str(), budget.meta.place.source());
                all.entry(key)
                    .or_default()
                    .push((Site { graph, node }, budget));
            }
        }
        all
    }

    pub fn group(&self, site: Site) -> Option<&'a Group> {
        let indexed = &self.graphs[site.graph];
        Some(&indexed.grouped.groups[*indexed.group_of.get(&site.node)?])
    }

    pub fn environment(&self, site: Site) -> Option<&'a Environment> {
        let indexed = &self.graphs[site.graph];
        indexed
            .environments
            .get(indexed.group_of.get(&site.node)?)
            .copied()
    }

    pub fn environment_name(&self, site: Site) -> &str {
        self.group(site)
            .map_or(&self.start(site).path, |group| &group.name)
    }

    pub fn has_helmfile(&self) -> bool {
        let mut starts = self.graphs.iter().flat_map(|it| &it.grouped.graph.starts);
        starts.any(|start| matches!(start.kind, StartKind::Helmfile { .. }))
    }

    /// Each environment, with its nodes.
    pub fn groups(&self) -> impl Iterator<Item = (&'a Group, &'a Graph)> {
        self.graphs.iter().flat_map(|indexed| {
            indexed
                .grouped
                .groups
                .iter()
                .map(|group| (group, &indexed.grouped.graph))
        })
    }

    pub fn environments(&self) -> impl Iterator<Item = &'a Environment> {
        self.graphs.iter().flat_map(|indexed| {
            BTreeMap::from_iter(&indexed.environments)
                .into_values()
                .copied()
        })
    }

    /// Whether a change in this node matters. Tests, examples and previews may change with the rest.
    /// What a named environment does not pick from its graph is judged in a view that has it.
    pub fn is_guarded(&self, site: Site) -> bool {
        let grouped = self.graphs[site.graph].grouped;
        match self.group(site).map(|group| group.role) {
            None => grouped.has_all_groups,
            Some(Role::Preview) => false,
            Some(Role::Example) => role_that_gets_files(&grouped.groups) == Role::Example,
            Some(_) => true,
        }
    }

    /// How many environments name this file.
    pub fn count_environments_with(&self, file: &RealPath) -> usize {
        let mut groups = HashSet::new();
        for (graph, indexed) in self.graphs.iter().enumerate() {
            let guarded = indexed
                .users
                .by_name(file)
                .filter(|&node| self.is_guarded(Site { graph, node }));
            groups.extend(guarded.filter_map(|node| Some((graph, indexed.group_of.get(&node)?))));
        }
        groups.len()
    }

    /// Expands the users of these files again. `repos.after` sees their new texts. With `only`, those in other
    /// starts are passed over.
    pub fn try_edit(&self, repos: Comparison, files: &[RealPath], only: Option<Site>) -> Effects {
        let mut effects = Effects::default();
        for (graph, indexed) in self.graphs.iter().enumerate() {
            let mut users = BTreeMap::<StartId, BTreeSet<NodeId>>::new();
            for (start, node) in files.iter().flat_map(|file| indexed.users.of(file)) {
                users.entry(start).or_default().insert(node);
                effects.users.insert(Site {
                    graph,
                    node: (start, node),
                });
            }
            users.retain(|start, _| {
                only.is_none_or(|site| (site.graph, site.node.0) == (graph, *start))
            });
            if users.is_empty() {
                continue;
            }

            let top = &indexed.grouped.graph.top;
            let (before, after) = (repos.before.expander(top), repos.after.expander(top));
            let starts: Vec<_> = users
                .into_iter()
                .map(|(id, nodes)| {
                    (
                        id,
                        self.start(Site {
                            graph,
                            node: (id, NodeId::new(0)),
                        }),
                        nodes,
                    )
                })
                .collect();
            let edited: Vec<_> = starts
                .into_par_iter()
                .map(|(id, start, nodes)| (id, again::expand(&before, &after, start, nodes)))
                .collect();
            for (
                id,
                Edited {
                    start,
                    rereads,
                    has_other_shape,
                },
            ) in edited
            {
                let site_of = |node| Site {
                    graph,
                    node: (id, node),
                };
                for start in [self.start(site_of(NodeId::new(0))), &start] {
                    let inputs = start.nodes.iter().flat_map(|node| start.inputs_of(node));
                    effects
                        .carriers
                        .extend(inputs.map(|(_, object)| object.meta.name.clone()));
                }
                let deployed = start.deployed().map(|(node, _)| site_of(node));
                effects.reshaped.extend(
                    deployed
                        .filter(|site| has_other_shape && self.is_guarded(*site))
                        .take(1),
                );
                effects.rereads.extend(
                    rereads
                        .into_iter()
                        .map(|reread| (site_of(reread.id), reread)),
                );
                effects.starts.push(((graph, id), start));
            }
        }
        effects
    }

    /// Each start that the edit touches, without it and with it.
    pub fn starts_in<'e>(
        &'e self,
        effects: &'e Effects,
    ) -> impl Iterator<Item = (&'e Start, &'e Start)> {
        effects.starts.iter().map(|((graph, id), after)| {
            let top = Site {
                graph: *graph,
                node: (*id, NodeId::new(0)),
            };
            (self.start(top), after)
        })
    }

    /// Takes an edit as made.
    pub fn accept(&mut self, effects: Effects) {
        self.edited.extend(effects.starts);
    }
}

impl<'a> Indexed<'a> {
    fn new(grouped: &'a Arc<Grouped>, tree: &Tree) -> Self {
        let mut group_of = HashMap::new();
        for (position, group) in grouped.groups.iter().enumerate() {
            group_of.extend(group.nodes.iter().map(|&node| (node, position)));
        }
        let users = Users::new(&grouped.graph, |path| tree.identify(path));
        Self {
            grouped,
            users,
            group_of,
            environments: HashMap::new(),
        }
    }
}

impl Effects {
    pub fn changes(&self, default_namespace: Option<&str>) -> Vec<Changed<'_>> {
        let mut all = Vec::new();
        for (site, Reread { before, after, .. }) in &self.rereads {
            let observed = observe::between(&before.reading, &after.reading, default_namespace);
            all.extend(observed.into_iter().map(|observed| Changed {
                site: *site,
                observed,
            }));
        }
        all
    }
}
