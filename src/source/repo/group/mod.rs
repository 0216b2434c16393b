//! Groups the nodes of a [`Graph`] into environments, each one cluster's worth of objects. This is pure.
//!
//! 1. [`installed`]: each entry directory, chart of Applications and helmfile says what its clusters get.
//! 2. What nothing installs is one environment, unless directories [`clash`]. Then it is [`split`], and
//!    the directories for one of the [`stages`] are joined again.
//! 3. [`remainder`] adds that to the installed environments, and sets apart what no cluster deploys.
//!
//! [`named`] joins the result into one environment, for a config that lists paths.

mod clash;
mod installed;
mod named;
mod reason;
mod remainder;
mod split;
mod stages;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::config::ChartEntry;
use crate::model::{Gap, Role, Subject};
use crate::source::IN_CLUSTER;
use crate::source::repo::graph::{Graph, NodeRef, Progress, Reading, StartKind};
use crate::source::repo::scan::unnamed_chart;
use crate::text::paths;
use clash::Part;
pub use named::{Pick, as_one};
pub use reason::Reason;
use split::Pile;

/// The nodes that go to one cluster.
#[derive(Clone)]
pub struct Group {
    pub name: String,
    pub role: Role,
    pub reason: Reason,
    pub nodes: Vec<NodeRef>,
    /// The paths that a config must list to get it.
    pub paths: Vec<String>,
    /// The charts that it must list too.
    pub charts: Vec<ChartEntry>,
    /// The names and URL of the cluster that Flux or Argo CD deploys it to, as it is written first.
    pub destination: Vec<String>,
    /// Which it is of several that the same paths give.
    pub variant: Option<Variant>,
    /// What was asked for and is not among its nodes.
    pub gaps: Vec<Gap>,
    pub elsewhere: Elsewhere,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Variant {
    /// An environment of a helmfile.
    Helmfile(String),
    /// The NAME of a chart's `values-NAME.yaml`.
    Values(String),
}

/// What lies outside a group, and still keeps it from deleting a budget.
#[derive(Clone, Default)]
pub struct Elsewhere {
    /// The gaps of the cluster that its Flux or Argo CD runs in, and charts that nothing names.
    pub gaps: Vec<Gap>,
    /// Workloads that have been sorted into tests and examples.
    pub workloads: HashSet<Subject>,
    /// The path and the workloads of each part of the repo that no cluster was seen to deploy.
    pub leftovers: Arc<[(String, Vec<Subject>)]>,
    /// Nodes for other clusters. One whose directory is excluded might as well be for this one.
    pub nodes: Vec<NodeRef>,
}

/// The environments of a graph, sorted by name. There is at least one.
pub fn discover(graph: &Graph) -> Vec<Group> {
    let mut groups = installed::groups(graph);
    let (mut previews, mut loose) = (Vec::new(), Vec::new());
    for part in Part::all_loose(graph) {
        if part.start.kind == StartKind::Preview && part.start.may_need_budgets() {
            previews.push(Group {
                nodes: part.nodes().collect(),
                ..Group::new(&part.start.path, Role::Preview, Reason::Preview)
            });
        } else if let Some(cluster) = groups
            .iter_mut()
            .find(|group| group.is_synced_from(part.start.directory()))
        {
            cluster.nodes.extend(part.nodes());
        } else {
            loose.push(part);
        }
    }

    let rest = by_directory(&graph.top, loose, groups.is_empty());
    remainder::add(graph, rest, &mut groups, !previews.is_empty());
    relate(graph, &mut groups, &previews);
    groups.append(&mut previews);
    without_empty(graph, merge_namesakes(graph, groups))
}

/// The role of the environments that get files without being named: the surest that there is.
pub fn role_that_gets_files<'g>(groups: impl IntoIterator<Item = &'g Group>) -> Role {
    groups
        .into_iter()
        .map(|group| group.role)
        .min()
        .unwrap_or_default()
}

/// Groups what nothing installs. `is_all` says that the repo has nothing else.
fn by_directory(top: &str, parts: Vec<Part>, is_all: bool) -> Vec<Group> {
    let mut main = Pile {
        is_whole: is_all,
        ..Pile::new(top, Role::Deployed, Reason::NoClash)
    };
    let (mut examples, mut extended) = (BTreeMap::new(), Vec::new());
    for part in parts {
        if let Some(directory) = &part.start.examples {
            let pile = examples
                .entry(directory)
                .or_insert_with(|| Pile::new(directory, Role::Example, Reason::Examples));
            pile.parts.push(part);
        } else if part.start.kind == StartKind::ExtendedOverlay {
            let pile = Pile::new(&part.start.path, Role::Extended, Reason::Extended);
            extended.push(Pile {
                parts: vec![part],
                ..pile
            });
        } else {
            main.parts.push(part);
        }
    }

    let mut piles = split::split(main);
    piles.append(&mut extended);
    let mut piles = stages::join(top, piles);
    piles.extend(examples.into_values().flat_map(split::split));
    piles
        .into_iter()
        .filter(|pile| !pile.parts.is_empty())
        .map(Group::from)
        .collect()
}

/// Tells each environment what the others hold that it may once have had, so that none of its
/// budgets is deleted because a workload has been sorted into another.
fn relate(graph: &Graph, groups: &mut [Group], previews: &[Group]) {
    let examples = groups.iter().filter(|group| group.role == Role::Example);
    let in_examples: Vec<Subject> = examples.flat_map(|group| group.workloads(graph)).collect();
    let left_over = groups
        .iter()
        .filter(|group| group.reason == Reason::Leftover);
    let with_workloads = |&(start, node): &NodeRef| {
        let workloads = graph.node((start, node)).reading.workloads();
        (graph.starts[start].path.clone(), workloads.collect())
    };
    let leftovers: Arc<[_]> = left_over
        .flat_map(|group| &group.nodes)
        .map(with_workloads)
        .collect();
    for group in groups {
        if group.role == Role::Deployed {
            group.elsewhere.leftovers = leftovers.clone();
            group
                .elsewhere
                .workloads
                .extend(in_examples.iter().cloned());
        }
        group
            .elsewhere
            .gaps
            .extend(previews.iter().map(|preview| unnamed_chart(&preview.name)));
    }
}

/// Groups of one name become one, with the role and the reason of the surest that holds anything.
fn merge_namesakes(graph: &Graph, groups: Vec<Group>) -> Vec<Group> {
    let mut by_name = BTreeMap::<String, Group>::new();
    for group in groups {
        let Some(namesake) = by_name.get_mut(&group.name) else {
            by_name.insert(group.name.clone(), group);
            continue;
        };
        if group.is_worth_reporting(graph)
            && (group.role < namesake.role || !namesake.is_worth_reporting(graph))
        {
            (namesake.role, namesake.reason) = (group.role, group.reason.clone());
        }
        namesake.absorb(group);
    }
    by_name.into_values().collect()
}

/// If all are empty, they become one environment that is named after the top directory.
fn without_empty(graph: &Graph, mut groups: Vec<Group>) -> Vec<Group> {
    if groups.iter().any(|group| group.is_worth_reporting(graph)) {
        groups.retain(|group| group.is_worth_reporting(graph));
        return groups;
    }
    let mut all = Group::new(&graph.top, Role::Deployed, Reason::Empty);
    groups.into_iter().for_each(|group| all.absorb(group));
    vec![all]
}

impl Group {
    fn new(name: &str, role: Role, reason: Reason) -> Self {
        Self {
            name: name.to_owned(),
            role,
            reason,
            nodes: Vec::new(),
            paths: Vec::new(),
            charts: Vec::new(),
            destination: Vec::new(),
            variant: None,
            gaps: Vec::new(),
            elsewhere: Elsewhere::default(),
        }
    }

    /// Adds what `other` holds. The name, role, reason, destination and variant stay its own.
    fn absorb(&mut self, other: Self) {
        let Self {
            nodes,
            paths,
            charts,
            gaps,
            elsewhere,
            name: _,
            role: _,
            reason: _,
            destination: _,
            variant: _,
        } = other;
        self.nodes.extend(nodes);
        self.paths.extend(paths);
        self.charts.extend(charts);
        self.gaps.extend(gaps);
        self.elsewhere.gaps.extend(elsewhere.gaps);
        self.elsewhere.workloads.extend(elsewhere.workloads);
        // Every group that has leftovers has the same ones.
        if self.elsewhere.leftovers.is_empty() {
            self.elsewhere.leftovers = elsewhere.leftovers;
        }
        self.elsewhere.nodes.extend(elsewhere.nodes);
    }

    /// The Flux Operator syncs a cluster's `flux-system`, with no Kustomization in the repo to say so.
    fn is_synced_from(&self, directory: &str) -> bool {
        paths::file_name(directory) == "flux-system"
            && paths::parent(directory) == self.name
            && self
                .destination
                .first()
                .is_some_and(|cluster| cluster == IN_CLUSTER)
    }

    pub fn readings<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = &'g Reading> {
        self.nodes.iter().map(|&node| &graph.node(node).reading)
    }

    fn workloads<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = Subject> {
        self.readings(graph).flat_map(Reading::workloads)
    }

    pub fn may_need_budgets(&self, graph: &Graph) -> bool {
        self.readings(graph).any(Reading::may_need_budgets)
    }

    fn is_worth_reporting(&self, graph: &Graph) -> bool {
        self.readings(graph).any(Reading::is_worth_reporting)
    }

    /// Whether it is the same in a graph where some renders were put off as in the whole one. `all` are
    /// the groups of that graph.
    pub fn stands_alone(&self, graph: &Graph, all: &[Self]) -> bool {
        // A repo's only entry takes in the gaps of all that it does not deploy.
        let mut others = all
            .iter()
            .filter(|other| other.role == Role::Deployed && other.paths != self.paths);
        let has_peer = match self.reason {
            Reason::Entry { .. } => {
                others.any(|other| matches!(other.reason, Reason::Entry { .. }))
            }
            Reason::Split(_) => graph.starts.iter().all(|start| !start.is_installed()),
            _ => false,
        };
        // Something that was put off may be what installs a chart.
        let is_known = |&(start, node): &NodeRef| {
            matches!(
                graph.starts[start].kind,
                StartKind::Entry | StartKind::Kustomization | StartKind::File
            ) && graph.node((start, node)).reading.progress != Progress::PutOff
        };
        has_peer && self.nodes.iter().all(is_known)
    }
}
