//! Finds a repo's helmfiles, and gives an environment for each of their own.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use super::part::{Parts, Source};
use super::rest;
use crate::model::{Gap, GapKind, Lineage, Place, Role, Root};
use crate::source::repo::Tree;
use crate::source::repo::deployers::{Follower, Leniency, read_target};
use crate::source::repo::helmfile::{self, State};
use crate::source::repo::json::{fields, first_document, items, scalar};
use crate::source::repo::render::{EnvironmentVariables, OrGap, Query, is_state_file};
use crate::source::repo::root::RootReader;
use crate::source::{Found, Input, Variant};
use crate::text::paths;

/// The environment that every helmfile has.
const DEFAULT: &str = "default";

/// What one helmfile installs in one of its environments.
struct Install {
    file: String,
    /// `None` if the helmfile has only one.
    variant: Option<String>,
    environment: String,
    /// The namespace and name of each release.
    releases: Vec<(Option<String>, String)>,
    found: Found,
}

pub fn take_environments(follower: &Follower, parts: &mut Parts) -> Vec<Found> {
    let reader = parts.reader;
    let mut installs: Vec<Install> = Vec::new();
    for file in find(parts) {
        if !installs.iter().any(|it| it.found.reached.contains(&file)) {
            let names = environment_names(reader, &file);
            let read = |name: &String| install(reader, follower, &file, name, names.len() > 1);
            installs.par_extend(names.par_iter().map(read));
        }
    }

    // Beside other environments, `default` is often declared only to hold what they share.
    installs
        .retain(|it| it.environment != DEFAULT || it.variant.is_none() || !it.releases.is_empty());

    let mut by_environment = BTreeMap::<(Option<String>, String), Vec<Install>>::new();
    for install in installs {
        let examples =
            rest::examples_around(paths::parent(&install.file), parts).map(str::to_owned);
        by_environment
            .entry((examples, install.environment.clone()))
            .or_default()
            .push(install);
    }

    let mut environments = Vec::new();
    for ((examples, name), installs) in by_environment {
        let role = if examples.is_some() {
            Role::Example
        } else {
            Role::Deployed
        };
        environments.extend(join(&name, installs, role));
    }
    parts.remove_unless_given(|path| {
        environments
            .iter()
            .any(|found| found.reached.contains(path))
    });
    environments
}

/// Outermost first. A file counts by its name, or else by listing releases, unless it lies below one
/// that counts by its name. Then it is most likely a part of that.
fn find(parts: &Parts) -> Vec<String> {
    let tree = parts.reader.walker.tree;
    let plain = parts.read.iter().filter(|part| {
        matches!(part.source, Source::Input(Input::File(_))) && part.found.objects.is_empty()
    });
    let templates = parts
        .contents
        .programs
        .iter()
        .filter(|file| file.ends_with(".gotmpl"));
    let files = plain
        .map(|part| part.path())
        .chain(templates.map(String::as_str));

    let (mut named, mut others) = (Vec::new(), Vec::new());
    for file in files {
        let text = tree.read(file).unwrap_or_default();
        let has_key = |key: &str| text.lines().any(|line| line.starts_with(key));
        let stem = paths::file_name(file).split('.').next().unwrap_or_default();
        if stem == "helmfile" || paths::file_name(paths::parent(file)) == "helmfile.d" {
            named.extend((is_state_file(&text) || file.ends_with(".gotmpl")).then_some(file));
        } else if has_key("releases:") && text.contains(" chart:") && is_state_file(&text) {
            others.push(file);
        }
    }

    others.retain(|file| {
        paths::file_name(file).starts_with("helmfile")
            || !named.iter().any(|it| paths::contains(home(it), file))
    });
    named.sort_by_key(|file| (home(file).matches('/').count(), home(file) != ".", *file));
    named.into_iter().chain(others).map(str::to_owned).collect()
}

/// The directory in which one would run helmfile.
fn home(file: &str) -> &str {
    match paths::parent(file) {
        directory if paths::file_name(directory) == "helmfile.d" => paths::parent(directory),
        directory => directory,
    }
}

/// Most helmfiles with environments fail without one, so helmfile cannot be asked to list them.
fn environment_names(reader: RootReader, file: &str) -> BTreeSet<String> {
    let tree = reader.walker.tree;
    let mut names = BTreeSet::new();
    add_written_names(tree, file, &mut HashSet::new(), &mut names);
    if names.is_empty() {
        let states = helmfile::states(reader.renderer, tree, Query::new(file, DEFAULT));
        names.extend(states.iter().flatten().flat_map(State::environments));
    }
    if names.is_empty() {
        names.insert(DEFAULT.to_owned());
    }
    names
}

/// The keys of `environments` in a file and in those that it names, as far as they are plain text.
fn add_written_names(
    tree: &Tree,
    file: &str,
    seen: &mut HashSet<String>,
    names: &mut BTreeSet<String>,
) {
    if !seen.insert(file.to_owned()) {
        return;
    }
    let text = tree.read_if_file(file).unwrap_or_default();
    let (mut section, mut key_indent, mut named) = ("", None, Vec::new());
    for line in text
        .lines()
        .filter(|line| !line.trim().is_empty() && !is_comment_or_action(line.trim()))
    {
        let indent = line.len() - line.trim_start().len();
        if indent == 0 && !line.starts_with("- ") {
            (section, key_indent) = (line.split(':').next().unwrap_or_default(), None);
            let inline = first_document(line);
            names.extend(fields(&inline["environments"]).map(|(name, _)| name.clone()));
            named.extend(items(&inline["bases"]).iter().map(scalar));
        } else if section == "environments" && *key_indent.get_or_insert(indent) == indent {
            names.extend(
                line.split_once(':')
                    .filter(|(key, _)| !key.contains('{'))
                    .map(|(key, _)| key.trim().trim_matches(['"', '\'']).to_owned()),
            );
        } else if matches!(section, "bases" | "helmfiles") {
            let path = line
                .trim_start_matches([' ', '-'])
                .trim_start_matches("path:")
                .trim()
                .trim_matches(['"', '\'']);
            named.push(path.to_owned());
        }
    }
    for path in named {
        add_written_names(tree, &paths::join(paths::parent(file), &path), seen, names);
    }
}

fn is_comment_or_action(line: &str) -> bool {
    line.starts_with(['#', '{']) && !line.ends_with("}}:")
}

fn install(
    reader: RootReader,
    follower: &Follower,
    file: &str,
    environment: &str,
    has_others: bool,
) -> Install {
    let mut install = Install {
        file: file.to_owned(),
        variant: has_others.then(|| environment.to_owned()),
        environment: environment.to_owned(),
        releases: Vec::new(),
        found: Found::default(),
    };
    let input = Input::File(file.to_owned());
    if let Err(mut gap) = install.add_releases(reader) {
        if gap.kind == GapKind::Unreadable {
            gap.help = helmfile::HELP.to_owned();
            gap.kind = GapKind::NotVisible;
        }
        install.found.objects.push((*gap).into());
        install.found.unread.insert(input.clone());
    }

    let found = &mut install.found;
    found.read.insert(input);
    found.reached.insert(file.to_owned());
    let root = Root::Helmfile(
        reader
            .anchor
            .record(reader.walker.tree, file)
            .unwrap_or(file.to_owned()),
    );
    found.deployers.insert(root.clone());
    found.set_lineage(Lineage {
        root,
        start: file.to_owned(),
    });

    let followed = follower.follow(
        paths::parent(file),
        found.gitops_objects(),
        Leniency::Charts,
    );
    let mut by_cluster = followed.by_cluster;
    found.absorb(by_cluster.remove(&None).unwrap_or_default());
    found
        .objects
        .extend(by_cluster.into_keys().flatten().map(|cluster| {
            let message = format!("{file} installs Applications for another cluster, {cluster}");
            Gap::not_visible(
                message,
                "list their chart under `charts` in pdbops.yaml",
                Place::in_file(file),
            )
            .into()
        }));
    install
}

impl Install {
    fn add_releases(&mut self, reader: RootReader) -> OrGap<()> {
        let tree = reader.walker.tree;
        let probes = reader.renderer.helmfile.probes(&self.file);
        let states_with = |variables| {
            helmfile::states(
                reader.renderer,
                tree,
                Query {
                    variables,
                    ..Query::new(&self.file, &self.environment)
                },
            )
        };
        let states = states_with(EnvironmentVariables::Placeholders)?;
        let mut installed = helmfile::installed(&states, tree);
        for (position, probe) in probes.iter().enumerate() {
            // A text that one variable is compared with may be nonsense for the others.
            match states_with(EnvironmentVariables::Probe(probe)) {
                Err(_) if position > 0 => {}
                probed => helmfile::compare(
                    &mut installed,
                    helmfile::installed(&probed.unwrap_or_default(), tree),
                ),
            }
        }
        self.releases = installed
            .iter()
            .map(|it| (it.namespace.clone(), it.name.clone()))
            .collect();
        let each: Vec<Found> = installed
            .into_par_iter()
            .map(|it| read_target(reader, it.target, &it.place))
            .collect();
        self.found = each.into_iter().collect();
        self.found
            .reached
            .extend(states.into_iter().map(|state| state.file));
        Ok(())
    }
}

/// The helmfiles that have an environment of this name are for one cluster, unless they install the
/// same release. Then each is for its own.
fn join(name: &str, installs: Vec<Install>, role: Role) -> Vec<Found> {
    let mut releases = installs
        .iter()
        .flat_map(|it| HashSet::<_>::from_iter(&it.releases));
    let mut seen = HashSet::new();
    let is_one_cluster = releases.all(|release| seen.insert(release));
    let common = paths::common(installs.iter().map(|it| home(&it.file)));

    let mut environments = Vec::new();
    for Install {
        file,
        variant,
        found,
        ..
    } in installs
    {
        let stem = file
            .split_once(".y")
            .map_or(file.as_str(), |(stem, _)| stem);
        let own = if paths::file_name(stem) == "helmfile" {
            home(&file)
        } else {
            stem
        };
        let name = match (is_one_cluster && role != Role::Example, name) {
            (true, DEFAULT) if variant.is_none() => common.clone(),
            (true, _) => name.to_owned(),
            (false, DEFAULT) => own.to_owned(),
            (false, _) => format!("{own}@{name}"),
        };
        match environments
            .iter_mut()
            .find(|it: &&mut Found| it.name == name)
        {
            Some(earlier) => earlier.absorb(Found {
                paths: vec![file],
                ..found
            }),
            None => environments.push(Found {
                name,
                role,
                paths: vec![file],
                variant: variant.map(Variant::Helmfile),
                ..found
            }),
        }
    }
    environments
}
