//! Joins the overlays that different apps have for the same cluster, such as each `overlays/prod`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::clash::{claims, has_clash, is_about_object};
use super::names;
use super::part::Part;
use super::split::Group;
use crate::model::Role;
use crate::text::paths;

/// `groups` are split so that none has a clash. They stay as they are unless some can be joined.
pub fn join(top: &str, groups: Vec<Group>) -> Vec<Group> {
    if groups.len() < 2 {
        return groups;
    }
    let alternatives = alternatives(&groups);
    let stages = shared_stages(top, &groups, &alternatives);
    if stages.is_empty() {
        return groups;
    }

    let mut by_stage = BTreeMap::<String, Vec<Group>>::new();
    let (mut joined, mut rest) = (Vec::new(), Vec::new());
    for group in groups {
        if alternatives.contains(&group.name) {
            match stages.get(names::stage(&group.name)) {
                Some(stage) => by_stage.entry(stage.clone()).or_default().push(group),
                None => joined.push(group),
            }
            continue;
        }
        for part in group.parts {
            match stage_directory(top, &part, &stages).map(str::to_owned) {
                Some(directory) => {
                    let stage = names::stage(&directory).to_owned();
                    by_stage.entry(stage).or_default().push(Group::new(
                        &directory,
                        vec![part],
                        group.role,
                    ));
                }
                None => rest.push(part),
            }
        }
    }

    for (stage, members) in by_stage {
        joined.extend(join_stage(&stage, members));
    }
    // What is for no stage in particular clashes with nothing, so it is one environment. If the top
    // directory is itself an alternative, that is this one.
    joined.push(Group::new(top, rest, Role::Deployed));
    joined
}

/// The names of the groups that clash with another. An extended overlay clashes with its variant,
/// but that does not make the variant's whole group an alternative.
fn alternatives(groups: &[Group]) -> HashSet<String> {
    let mut names = HashSet::new();
    let mut first_by_claim = foldhash::HashMap::default();
    for group in groups {
        if group.role == Role::Extended {
            names.insert(group.name.clone());
            continue;
        }
        for claim in group.parts.iter().flat_map(claims) {
            let first = *first_by_claim.entry(claim).or_insert(&group.name);
            if *first != group.name {
                names.extend([first.clone(), group.name.clone()]);
            }
        }
    }
    names
}

/// The stages that two directories or more are for. There are none in a repo that is one cluster.
fn shared_stages(top: &str, groups: &[Group], alternatives: &HashSet<String>) -> HashSet<String> {
    if !groups
        .iter()
        .any(|it| it.role != Role::Extended && alternatives.contains(&it.name))
    {
        return HashSet::new();
    }
    let others = groups
        .iter()
        .filter(|it| !alternatives.contains(&it.name))
        .flat_map(|it| &it.parts);
    let declared = others
        .clone()
        .filter(|it| it.is_kustomization())
        .filter_map(|it| names::declared_stage(it.directory()));
    let alternatives = alternatives
        .iter()
        .map(String::as_str)
        .filter(|name| *name != top);
    let known: HashSet<String> = alternatives
        .clone()
        .map(names::stage)
        .chain(declared)
        .map(str::to_owned)
        .collect();

    let mut directories = HashMap::<&str, HashSet<&str>>::new();
    for directory in
        alternatives.chain(others.filter_map(|part| stage_directory(top, part, &known)))
    {
        directories
            .entry(names::stage(directory))
            .or_default()
            .insert(directory);
    }
    directories.retain(|_, directories| directories.len() > 1);
    directories.into_keys().map(str::to_owned).collect()
}

/// The innermost directory around a part that is named for one of these stages.
fn stage_directory<'p>(top: &str, part: &'p Part, stages: &HashSet<String>) -> Option<&'p str> {
    let mut below_top = paths::ancestors(part.directory()).take_while(|it| *it != top);
    below_top.find(|directory| stages.contains(names::stage(directory)))
}

/// One group for the stage, and each member that would clash in it by itself.
fn join_stage(stage: &str, mut members: Vec<Group>) -> Vec<Group> {
    // A directory that has the stage's very name must be in it, or two groups would share that name.
    members.sort_by_key(|member| (member.name != stage, member.role));
    let mut joined = Group::new(stage, Vec::new(), Role::Extended);
    let (mut directories, mut apart) = (HashSet::new(), Vec::new());
    for member in members {
        if has_clash(joined.parts.iter().chain(&member.parts), is_about_object) {
            apart.push(member);
        } else {
            joined.role = joined.role.min(member.role);
            joined.parts.extend(member.parts);
            directories.insert(member.name);
        }
    }

    if directories.len() == 1 {
        joined.name = directories.into_iter().collect();
    }
    apart.push(joined);
    apart
}
