//! Reads one environment without the others, where its name says which directory it comes from.

use super::part::Parts;
use super::split::Group;
use super::{entry, merge_by_name, names, of_entry, take_in_flux_system};
use crate::decode::may_deploy_directories;
use crate::model::{Object, Role};
use crate::source::repo::Tree;
use crate::source::repo::deployers::{Follower, is_deployer};
use crate::source::repo::root::RootReader;
use crate::source::repo::search::Contents;
use crate::source::{Found, Input};
use crate::text::paths;

/// Empty if the rest of the repo may bear on it, or if there is no such environment.
pub fn read_alone(reader: RootReader, top: &str, contents: &Contents, name: &str) -> Vec<Found> {
    let directory = name.split('@').next().unwrap_or_default();
    let tree = reader.walker.tree;
    let is_example = |path: &str| names::examples_around(path, &contents.paths, tree).is_some();
    if paths::contains(directory, top)
        || !tree.is_dir(directory)
        || is_example(directory)
        || may_have_namesake(contents, directory)
    {
        return Vec::new();
    }

    let inside = contents.below(directory);
    let mut parts = Parts::new(reader, &inside);
    let entries = entry::find(&Follower::new(reader, top), &mut parts);
    let mut environments: Vec<Found> = entries
        .into_iter()
        .flat_map(|it| of_entry(it, &parts))
        .collect();
    take_in_flux_system(&mut environments, &mut parts);

    let mut others = other_deployers_and_patches(tree, contents, directory, &environments);
    let is_redirected = others.iter().any(|(_, text)| may_patch_a_path(text));
    others.retain(|(_, text)| may_deploy_directories(text));
    let is_whole = if environments.is_empty() {
        let is_overlay = inside.inputs == [Input::Kustomization(name.to_owned())];
        let needs_following = parts.read.iter().any(|it| it.holds(is_deployer));
        let found = Found::from(Group::new(name, parts.read, Role::Deployed));
        let is_alternative = shares_workload_with_sibling(contents, &found);
        environments.push(found);
        is_overlay && is_alternative && !needs_following && others.is_empty()
    } else {
        // A repo's only entry takes in the gaps of all that it does not deploy.
        let has_peer = others.iter().any(|(file, _)| !is_example(file));
        has_peer
            && !is_redirected
            && !others.iter().any(|(_, text)| may_lead_to(text, directory))
            && parts.charts.is_empty()
            && !parts.read.iter().any(|it| it.found.is_worth_reporting())
    };

    environments.retain(Found::is_worth_reporting);
    if !is_whole || !environments.iter().any(|it| it.name == name) {
        return Vec::new();
    }
    merge_by_name(environments)
}

/// Environments of one name are merged. A helmfile's, a values file's and a stage's may be named
/// like a directory.
fn may_have_namesake(contents: &Contents, directory: &str) -> bool {
    let mut paths = contents.inputs.iter().map(Input::path);
    !directory.contains('/') || paths.any(|it| it != directory && names::stage(it) == directory)
}

/// The path and text of each file that these environments do not hold, and that has Flux or Argo CD
/// objects or may change where one leads.
fn other_deployers_and_patches<'c>(
    tree: &Tree,
    contents: &'c Contents,
    directory: &str,
    environments: &[Found],
) -> Vec<(&'c str, String)> {
    let is_held = |file: &String| {
        let input = Input::File(file.clone());
        let holds = |it: &Found| it.reached.contains(file) || it.read.contains(&input);
        paths::contains(directory, file) || environments.iter().any(holds)
    };
    let others = contents.all_files.iter().filter(|file| !is_held(file));
    others
        .filter_map(|file| Some((file.as_str(), tree.read_if_file(file)?)))
        .filter(|(_, text)| may_deploy_directories(text) || may_patch_a_path(text))
        .collect()
}

/// Whether a JSON patch or a kustomize replacement may set the directory that a deployer leads to.
fn may_patch_a_path(text: &str) -> bool {
    let has_replacements = text.contains("fieldPaths");
    ["path", "source", "generators"].iter().any(|field| {
        text.contains(&format!("/spec/{field}"))
            || (has_replacements && text.contains(&format!("spec.{field}")))
    })
}

/// Whether some `path` in a deployer's text may be this directory, or one above or below it. Only the
/// part before a variable or a wildcard is known.
fn may_lead_to(text: &str, directory: &str) -> bool {
    let after_keys = ["path:", "path\":"].map(|key| text.split(key).skip(1));
    after_keys.into_iter().flatten().any(|rest| {
        let value = rest.trim_start_matches([' ', '\t', '"', '\'']);
        let is_literal = |c: char| c.is_alphanumeric() || "./-_".contains(c);
        let (literal, after) =
            value.split_at(value.find(|c| !is_literal(c)).unwrap_or(value.len()));
        let known = paths::clean(literal.trim_start_matches('/'));
        let is_open_ended = after.starts_with(['$', '{', '<', '*', '?', '[']);

        // With nothing after it, the key opens a map, as in a probe or a volume.
        (!literal.is_empty() || is_open_ended)
            && (paths::contains(&known, directory)
                || paths::contains(directory, &known)
                || (is_open_ended && directory.starts_with(&known)))
    })
}

/// Whether a kustomization beside an overlay builds on the file of one of its workloads, so that the
/// two are not one environment.
fn shares_workload_with_sibling(contents: &Contents, overlay: &Found) -> bool {
    let parent = paths::parent(&overlay.name);
    let inputs = contents.inputs.iter().map(Input::path);
    let siblings = inputs.filter(|it| *it != overlay.name && paths::parent(it) == parent);
    let theirs = contents.includes.included_by(siblings);

    let workloads = overlay.objects.iter().filter_map(Object::workload);
    workloads
        .filter_map(|it| it.meta.place.file())
        .any(|file| theirs.contains(file))
}

#[cfg(test)]
mod tests {
    use super::may_lead_to;

    #[test]
    fn a_path_may_lead_to_a_directory_as_far_as_it_is_known() {
        for (text, expected) in [
            ("path: ./tenants/prod", true),
            ("path: './'", true),
            (r#"{"path": "/tenants"}"#, true),
            ("path: tenants/prod/eu", true),
            ("path: tenants/p${REST}", true),
            ("path: '{{ .path.path }}'", true),
            ("path: tenants/pro", false),
            ("path: tenants/staging", false),
            ("path: apps/${ENV}", false),
            ("path:\n  a: b", false),
        ] {
            assert_eq!(may_lead_to(text, "tenants/prod"), expected, "{text}");
        }
    }
}
