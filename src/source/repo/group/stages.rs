//! Joins the overlays that different apps have for the same cluster, such as each `overlays/prod`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::clash::{Part, first_clash, is_about_object};
use super::reason::Reason;
use super::split::Pile;
use crate::model::Role;
use crate::source::repo::scan::names;
use crate::text::paths;

/// `piles` are split so that none has a clash. They stay as they are unless some can be joined.
pub fn join<'g>(top: &str, piles: Vec<Pile<'g>>) -> Vec<Pile<'g>> {
    if piles.len() < 2 {
        return piles;
    }
    let alternatives = alternatives(&piles);
    let stages = shared_stages(top, &piles, &alternatives);
    if stages.is_empty() {
        return piles;
    }

    let mut by_stage = BTreeMap::<String, Vec<Pile>>::new();
    let (mut joined, mut rest) = (Vec::new(), Vec::new());
    for pile in piles {
        if alternatives.contains(&pile.name) {
            match stages.get(names::stage(&pile.name)) {
                Some(stage) => by_stage.entry(stage.clone()).or_default().push(pile),
                None => joined.push(pile),
            }
            continue;
        }
        for part in pile.parts {
            match stage_directory(top, &part, &stages).map(str::to_owned) {
                Some(directory) => {
                    let stage = names::stage(&directory).to_owned();
                    let member = Pile::new(&directory, pile.role, pile.reason.clone());
                    by_stage.entry(stage).or_default().push(Pile {
                        parts: vec![part],
                        ..member
                    });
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
    joined.push(Pile {
        parts: rest,
        ..Pile::new(top, Role::Deployed, Reason::NoStage)
    });
    joined
}

/// The names of the piles that clash with another. An extended overlay clashes with its variant,
/// but that does not make the variant's whole pile an alternative.
fn alternatives(piles: &[Pile]) -> HashSet<String> {
    let mut names = HashSet::new();
    let mut first_by_claim = foldhash::HashMap::default();
    for pile in piles {
        if pile.role == Role::Extended {
            names.insert(pile.name.clone());
            continue;
        }
        for claim in pile.parts.iter().flat_map(|part| &part.claims) {
            let first = *first_by_claim.entry(claim).or_insert(&pile.name);
            if *first != pile.name {
                names.extend([first.clone(), pile.name.clone()]);
            }
        }
    }
    names
}

/// The stages that two directories or more are for. There are none in a repo that is one cluster.
fn shared_stages(top: &str, piles: &[Pile], alternatives: &HashSet<String>) -> HashSet<String> {
    if !piles
        .iter()
        .any(|it| it.role != Role::Extended && alternatives.contains(&it.name))
    {
        return HashSet::new();
    }
    let others = piles
        .iter()
        .filter(|it| !alternatives.contains(&it.name))
        .flat_map(|it| &it.parts);
    let declared = others
        .clone()
        .filter(|it| it.is_kustomization())
        .filter_map(|it| names::declared_stage(it.start.directory()));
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
    // One overlay is enough for a stage if it lies beside those of others.
    let shared = directories.values().filter(|all| all.len() > 1).flatten();
    let homes: HashSet<&str> = shared
        .filter(|directory| names::declared_stage(directory).is_some())
        .map(|directory| paths::parent(directory))
        .collect();
    let is_beside_others = |directory: &&str| {
        homes.contains(paths::parent(directory)) && !names::is_base(paths::file_name(directory))
    };
    directories
        .retain(|_, directories| directories.len() > 1 || directories.iter().any(is_beside_others));
    directories.into_keys().map(str::to_owned).collect()
}

/// The innermost directory around a part that is named for one of these stages.
fn stage_directory<'p>(top: &str, part: &'p Part, stages: &HashSet<String>) -> Option<&'p str> {
    let mut below_top = paths::ancestors(part.start.directory()).take_while(|it| *it != top);
    below_top.find(|directory| stages.contains(names::stage(directory)))
}

/// One pile for the stage, and each member that would clash in it by itself.
fn join_stage<'g>(stage: &str, mut members: Vec<Pile<'g>>) -> Vec<Pile<'g>> {
    // A directory that has the stage's very name must be in it, or two piles would share that name.
    members.sort_by_key(|member| (member.name != stage, member.role));
    let mut joined = Pile::new(stage, Role::Extended, Reason::NoClash);
    let (mut directories, mut apart) = (BTreeSet::new(), Vec::new());
    for member in members {
        if first_clash(joined.parts.iter().chain(&member.parts), is_about_object).is_some() {
            apart.push(member);
        } else {
            (joined.role, joined.reason) = (joined.role.min(member.role), member.reason);
            joined.parts.extend(member.parts);
            directories.insert(member.name);
        }
    }
    match &Vec::from_iter(directories)[..] {
        [only] => joined.name.clone_from(only),
        several => {
            joined.reason = Reason::Stage {
                directories: several.to_vec(),
            }
        }
    }
    apart.push(joined);
    apart
}
