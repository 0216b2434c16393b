//! The environments that entry directories, helmfiles and charts of Applications spell out.

use std::collections::{BTreeMap, HashSet};

use super::reason::Reason;
use super::{Group, Variant};
use crate::config::ChartEntry;
use crate::model::{Gap, Role, Subject};
use crate::source::IN_CLUSTER;
use crate::source::repo::graph::{Graph, NodeRef, Start, StartId, StartKind};
use crate::source::repo::scan::helmfiles::{DEFAULT_ENVIRONMENT, home};
use crate::text::paths;

/// Starts that are installed together.
type Members<'g> = Vec<(StartId, &'g Start)>;

pub fn groups(graph: &Graph) -> Vec<Group> {
    let mut groups = Vec::new();
    let mut helmfiles = BTreeMap::<(&Option<String>, &str), Members>::new();
    let mut charts = BTreeMap::<&str, Members>::new();
    for (id, start) in graph.starts.iter_enumerated() {
        match &start.kind {
            StartKind::Entry => groups.extend(of_entry(graph, id, start)),
            StartKind::Helmfile { environment, .. } => helmfiles
                .entry((&start.examples, environment))
                .or_default()
                .push((id, start)),
            StartKind::ChartOfApplications { variant, .. } => charts
                .entry(variant.as_ref().unwrap_or(&start.path))
                .or_default()
                .push((id, start)),
            _ => {}
        }
    }

    for ((_, environment), members) in helmfiles {
        groups.extend(of_helmfiles(environment, &members));
    }
    for (name, members) in &charts {
        groups.extend(of_charts(graph, name, members, charts.len() > 1));
    }
    groups
}

fn role_of(members: &Members) -> Role {
    if members.iter().all(|(_, start)| start.examples.is_some()) {
        Role::Example
    } else {
        Role::Deployed
    }
}

fn of_entry(graph: &Graph, id: StartId, start: &Start) -> Vec<Group> {
    let reason = |cluster| Reason::Entry {
        directory: start.path.clone(),
        cluster,
    };
    let mut groups = by_cluster(graph, &start.path, &vec![(id, start)], reason);
    for group in &mut groups {
        group.paths = vec![start.path.clone()];
        if group.role == Role::Deployed && is_only_a_hub(graph, group) {
            (group.role, group.reason) = (Role::Remainder, Reason::Remainder);
        }
    }
    groups
}

/// Whether it is the cluster that Flux or Argo CD runs in, and gets nothing from this repo.
fn is_only_a_hub(graph: &Graph, group: &Group) -> bool {
    let nodes = group.nodes.iter().map(|&node| graph.node(node));
    nodes
        .clone()
        .all(|node| node.cluster.is_none() && !node.makes_entry)
        && nodes.clone().any(|node| node.deployed_by().is_some())
        && !group.may_need_budgets(graph)
}

/// The charts that have a `values-NAME.yaml` of one NAME are for the same cluster.
fn of_charts(graph: &Graph, name: &str, members: &Members, has_others: bool) -> Vec<Group> {
    let (mut charts, mut installs, mut own_variant) = (Vec::new(), Vec::new(), None);
    for (_, start) in members {
        if let StartKind::ChartOfApplications { chart, variant } = &start.kind {
            charts.push(ChartEntry::clone(chart));
            installs.push(chart.values.first().map_or(chart.path.clone(), |file| {
                format!("{} with {file}", chart.path)
            }));
            own_variant = own_variant.or(variant.clone().filter(|_| has_others));
        }
    }

    let reason = |cluster| Reason::ChartOfApplications {
        installs: installs.clone(),
        cluster,
    };
    let mut groups = by_cluster(graph, name, members, reason);
    for group in &mut groups {
        group.variant = own_variant.clone().map(Variant::Values);
        group.charts.clone_from(&charts);
    }
    groups
}

/// One group for each cluster that these starts deploy to, named `name` or `name@cluster`.
fn by_cluster(
    graph: &Graph,
    name: &str,
    members: &Members,
    reason: impl Fn(Option<String>) -> Reason,
) -> Vec<Group> {
    let mut clusters = BTreeMap::<&Option<String>, Vec<NodeRef>>::new();
    for (start_id, start) in members {
        for (id, node) in start.deployed() {
            clusters
                .entry(&node.cluster)
                .or_default()
                .push((*start_id, id));
        }
    }
    let is_worth_reporting = |nodes: &[NodeRef]| {
        nodes
            .iter()
            .any(|&node| graph.node(node).reading.is_worth_reporting())
    };
    if clusters.values().any(|nodes| is_worth_reporting(nodes)) {
        clusters.retain(|_, nodes| is_worth_reporting(nodes));
    }

    let hub = clusters.get(&None).into_iter().flatten();
    let hub_gaps: Vec<Gap> = hub
        .flat_map(|&node| graph.node(node).reading.gaps())
        .cloned()
        .collect();
    let has_several = clusters.len() > 1;
    let mut groups = Vec::new();
    for (cluster, nodes) in clusters {
        let slug = cluster.as_deref().filter(|_| has_several).map(slug);
        let name = slug
            .as_ref()
            .map_or(name.to_owned(), |slug| format!("{name}@{slug}"));
        let mut group = Group {
            nodes,
            ..Group::new(&name, role_of(members), reason(slug))
        };
        group
            .destination
            .push(cluster.clone().unwrap_or_else(|| IN_CLUSTER.to_owned()));
        for (known, names) in members.iter().flat_map(|(_, start)| &start.known_clusters) {
            if known == cluster {
                group.destination.extend(names.clone());
            }
        }
        group.elsewhere.gaps.clone_from(&hub_gaps);
        groups.push(group);
    }
    groups
}

/// A cluster's name or URL, without any credentials, and fit to be part of a directory's name.
fn slug(cluster: &str) -> String {
    let after_credentials = cluster.rsplit('@').next().unwrap_or_default();
    after_credentials
        .trim_start_matches("https://")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
        .trim_matches(['-', '.'])
        .to_owned()
}

/// The helmfiles that have an environment of this name are for one cluster, unless they install the
/// same release. Then each is for its own.
fn of_helmfiles(environment: &str, members: &Members) -> Vec<Group> {
    let role = role_of(members);
    let are_joined = role != Role::Example && !share_a_release(members);
    let common = paths::common(members.iter().map(|(_, start)| home(&start.path)));

    let mut by_name = BTreeMap::<String, Group>::new();
    for (start_id, start) in members {
        let has_others = matches!(
            start.kind,
            StartKind::Helmfile {
                has_others: true,
                ..
            }
        );
        let file = paths::file_name(&start.path);
        let extensions = file.find(".y").map_or(0, |dot| file.len() - dot);
        let stem = &start.path[..start.path.len() - extensions];
        let own = if paths::file_name(stem) == "helmfile" {
            home(&start.path)
        } else {
            stem
        };
        let name = match (are_joined, environment) {
            (true, DEFAULT_ENVIRONMENT) if !has_others => common.clone(),
            (true, _) => environment.to_owned(),
            (false, DEFAULT_ENVIRONMENT) => own.to_owned(),
            (false, _) => format!("{own}@{environment}"),
        };

        let group = by_name.entry(name).or_insert_with_key(|name| Group {
            variant: has_others.then(|| Variant::Helmfile(environment.to_owned())),
            ..Group::new(name, role, Reason::Empty)
        });
        // What its Applications send to other clusters is in no group, and has left a gap in this one.
        let own_cluster = start.deployed().filter(|(_, node)| node.cluster.is_none());
        group
            .nodes
            .extend(own_cluster.map(|(id, _)| (*start_id, id)));
        group.paths.push(start.path.clone());
        group.reason = Reason::Helmfiles {
            files: group.paths.clone(),
            environment: environment.to_owned(),
        };
    }
    by_name.into_values().collect()
}

fn share_a_release(members: &Members) -> bool {
    let mut seen = HashSet::new();
    members.iter().any(|(_, start)| match &start.kind {
        StartKind::Helmfile { releases, .. } => HashSet::<&Subject>::from_iter(releases)
            .into_iter()
            .any(|release| !seen.insert(release)),
        _ => false,
    })
}
