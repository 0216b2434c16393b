//! Adds what nothing installs to the environments that are installed.

use std::collections::HashSet;

use super::Group;
use super::reason::Reason;
use crate::model::{Role, Subject};
use crate::source::repo::graph::{Graph, NodeRef};
use crate::source::repo::scan::names;
use crate::text::paths;

pub fn add(graph: &Graph, mut rest: Vec<Group>, installed: &mut Vec<Group>, has_previews: bool) {
    if has_previews || installed.iter().any(is_deployed) {
        set_remainders_apart(graph, &mut rest, installed);
    }
    join_if_one_cluster(graph, installed, &rest);
    set_leftovers_apart(graph, &mut rest, installed);
    installed.append(&mut rest);
}

fn is_deployed(group: &Group) -> bool {
    group.role == Role::Deployed
}

/// What is not visible beside the only entry may well belong to it, and so must keep it from pruning.
fn set_remainders_apart(graph: &Graph, rest: &mut Vec<Group>, installed: &mut [Group]) {
    let mut deployed: Vec<&mut Group> = installed
        .iter_mut()
        .filter(|group| is_deployed(group))
        .collect();
    let remainders: Vec<Group> = rest
        .extract_if(.., |group| {
            is_deployed(group) && !group.may_need_budgets(graph)
        })
        .collect();
    for group in remainders {
        let group = Group {
            role: Role::Remainder,
            reason: Reason::Remainder,
            paths: Vec::new(),
            ..group
        };
        match &mut deployed[..] {
            [only] => only.absorb(group),
            _ => rest.push(group),
        }
    }
}

/// Where Flux or Argo CD deploys a repo's own directories, what they do not deploy is left over. But a
/// directory that is named for a stage which they do not have, or is one of several alike, is a cluster that someone applies by hand.
fn set_leftovers_apart(graph: &Graph, rest: &mut [Group], installed: &mut [Group]) {
    let deploys_own_directories = |group: &Group| {
        let mut nodes = group
            .nodes
            .iter()
            .map(|&node| graph.node(node))
            .filter(|node| node.makes_entry);
        nodes.any(|node| {
            node.root().is_some()
                && node
                    .target()
                    .is_some_and(|target| target.source.is_some() || target.release().is_none())
        })
    };
    if !installed
        .iter()
        .filter(|group| is_deployed(group))
        .any(deploys_own_directories)
    {
        set_apart_beside_stages(graph, rest);
        return;
    }

    // Such a helmfile installs what Flux or Argo CD needs to start, which they then take over.
    for group in installed.iter_mut().filter(|group| is_deployed(group)) {
        let is_for_bootstrap = |path: &String| path.split('/').any(|name| name == "bootstrap");
        if matches!(group.reason, Reason::Helmfiles { .. })
            && group.paths.iter().all(is_for_bootstrap)
        {
            group.set_apart();
        }
    }

    let mut taken = HashSet::new();
    let words = |name: &str| {
        Vec::from_iter(
            name.split(['/', '@'])
                .map(|word| names::usual_spelling(word).to_owned()),
        )
    };
    taken.extend(
        installed
            .iter()
            .filter(|group| is_deployed(group))
            .flat_map(|group| words(&group.name)),
    );
    // A stage that several apps have comes before a single directory of the same name.
    rest.sort_by_key(|group| !matches!(group.reason, Reason::Stage { .. }));
    for group in rest.iter_mut().filter(|group| is_deployed(group)) {
        let stage = names::stage(&group.name);
        let is_named_as_cluster = match &group.reason {
            Reason::NoClash | Reason::NoStage => false,
            Reason::Stage { directories } => is_one_stage(stage, directories),
            Reason::Split(clash)
                if clash
                    .directories
                    .iter()
                    .all(|other| is_sibling(other, &group.name)) =>
            {
                true
            }
            _ => names::is_stage(stage) || names::declared_stage(&group.name).is_some(),
        };
        if !is_named_as_cluster
            || words(stage)
                .iter()
                .any(|word| taken.contains(word) || names::is_base(word))
        {
            group.set_apart();
        } else if matches!(group.reason, Reason::Stage { .. }) {
            taken.insert(group.name.clone());
        }
    }
}

/// What is for no stage may be applied to each by hand, unless it is only bases that no overlay uses.
fn set_apart_beside_stages(graph: &Graph, rest: &mut [Group]) {
    let is_unused_base = |&(start, _): &NodeRef| {
        let start = &graph.starts[start];
        let mut names = paths::below(&graph.top, &start.path)
            .unwrap_or_default()
            .split('/');
        !start.may_need_budgets() || names.any(|name| ["base", "bases"].contains(&name))
    };
    for group in rest
        .iter_mut()
        .filter(|group| group.reason == Reason::NoStage)
    {
        if group.nodes.iter().all(is_unused_base) {
            group.set_apart();
        }
    }
}

/// Two directories may share a name by chance, unless that is a stage's, or both lie among overlays.
fn is_one_stage(name: &str, directories: &[String]) -> bool {
    names::is_stage(name)
        || directories.len() > 2
        || directories
            .iter()
            .all(|directory| names::declared_stage(directory).is_some())
}

/// `sites/east` and `sites/west` are. At the top of a repo, any two directories would be.
fn is_sibling(a: &str, b: &str) -> bool {
    paths::parent(a) == paths::parent(b) && paths::parent(a) != "."
}

impl Group {
    fn set_apart(&mut self) {
        (self.role, self.reason) = (Role::Remainder, Reason::Leftover);
    }
}

/// People install a helmfile or a chart and apply some manifests beside it, all to one cluster. So if
/// there is one of each, and they have no workload in common, the first takes the other's name.
fn join_if_one_cluster(graph: &Graph, installed: &mut [Group], rest: &[Group]) {
    let mut deployed = installed.iter_mut().filter(|group| is_deployed(group));
    let mut others = rest.iter().filter(|group| is_deployed(group));
    if let (Some(only), None, Some(other), None) = (
        deployed.next(),
        deployed.next(),
        others.next(),
        others.next(),
    ) && !matches!(only.reason, Reason::Entry { .. })
        && HashSet::<Subject>::from_iter(only.workloads(graph))
            .is_disjoint(&other.workloads(graph).collect())
    {
        only.name.clone_from(&other.name);
        only.reason = Reason::Joined(only.reason.clone().into());
    }
}
