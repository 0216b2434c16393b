//! Explains a kustomization that does not build, from its own files.

use super::prepare::{Prepared, place_of};
use crate::decode::{self, DeployerKind, syntax};
use crate::model::names::is_namespace;
use crate::model::{Cause, Gap, LOCAL_CONFIG, Reach};
use crate::source::repo::files::{Tree, Walker};
use crate::source::repo::graph::{Build, Release};
use crate::text::paths;
use crate::text::secrets::{InputValues, Secrets};
use crate::yaml;

/// The path and text of each file that kustomize reads as YAML.
fn yaml_files<'p>(
    tree: &'p Tree,
    prepared: &'p Prepared,
) -> impl Iterator<Item = (&'p str, String)> {
    let paths = prepared.resources.union(&prepared.patch_files);
    paths.filter_map(|path| Some((path.as_str(), tree.read_if_file(path)?)))
}

/// What must be refused before kustomize is started.
pub fn too_many_aliases(tree: &Tree, prepared: &Prepared) -> Option<Gap> {
    yaml_files(tree, prepared).find_map(|(path, text)| syntax::too_many_aliases(&text, path))
}

/// The gap for a build that failed with `failure`.
pub fn explain(
    failure: Gap,
    walker: &Walker,
    prepared: &Prepared,
    deployers: &[DeployerKind],
) -> Gap {
    if failure.lacks_program() || !failure.is_unreadable() {
        return failure;
    }

    let tree = walker.tree;
    let values = prepared.charts.iter().flat_map(Release::values_files);
    let values_files = values.filter_map(|path| Some((path, tree.read_if_file(path)?)));
    let broken_file = yaml_files(tree, prepared)
        .chain(values_files)
        .find_map(|(path, text)| syntax::first_error(&text, path));

    let gap = match (
        broken_file.or_else(|| missing_resource(walker, prepared)),
        prepared
            .gaps
            .first()
            .or(prepared.stubbed.first())
            .or(prepared.incomplete.first().map(|data| &data.gap)),
    ) {
        (Some(gap), _) => Gap::unreadable(
            Cause::ProgramFailed,
            format!(
                "kustomize cannot build {}: {}",
                prepared.directory, gap.message
            ),
            gap.help.replace(", or add it to `exclude`", ""),
            gap.place,
        ),
        // What was left out may be just what the build needs. Then the failure does not show that
        // the kustomization is broken, only that it is not visible.
        (None, Some(left_out)) if !prepared.has_cycle => Gap::not_visible(
            Cause::ProgramFailed,
            format!(
                "without the parts that are not visible, {}",
                failure.message
            ),
            &left_out.help,
            failure.place,
        ),
        (None, _) => failure,
    };
    gap.reaching(reach(tree, prepared, deployers))
}

/// Kustomize's own message for it is a long chain of all the ways that it tried to read the path.
fn missing_resource(walker: &Walker, prepared: &Prepared) -> Option<Gap> {
    let tree = walker.tree;
    let is_missing = |path: &String| {
        prepared.resources.contains(path)
            && !tree.absolute(path).exists()
            && !walker.is_output(path)
    };
    prepared.kustomizations.iter().find_map(|kustomization| {
        let entries = kustomization.entries();
        let entry = entries
            .iter()
            .find(|it| is_missing(&kustomization.path_of(it)))?;
        Some(Gap::unreadable(
            Cause::MissingPath,
            format!("{} does not exist", kustomization.path_of(entry)),
            "fix or remove the entry; if the kustomization is not deployed, add it to `exclude`",
            place_of(tree, kustomization, entry),
        ))
    })
}

/// Where the objects that were not built would have gone.
fn reach(tree: &Tree, prepared: &Prepared, deployers: &[DeployerKind]) -> Reach {
    if yaml_files(tree, prepared).any(|(_, text)| decode::may_hold_deployer(&text, deployers)) {
        return Reach::Everywhere;
    }
    match &prepared.namespace {
        Some(namespace) if is_namespace(namespace) => Reach::OnlyIn(namespace.into()),
        _ => Reach::Unknown,
    }
}

/// The values that kustomize must not repeat in an error.
pub fn input_values(tree: &Tree, prepared: &Prepared, build: &Build) -> InputValues {
    let mut input = InputValues::default();
    input.secrets = prepared.secrets.clone();
    input.secrets.add(&build.secrets);
    input.add_manifest(&build.edits.clone().into());
    for path in &prepared.named {
        let text = tree.read_if_file(path);
        match text {
            Some(text) if prepared.secret_files.contains(path) => {
                input.secrets.add(&Secrets::in_text(&text))
            }
            // `files: [KEY=value]` is a slip for `literals`, and its value is then taken for a file.
            None if prepared.secret_files.contains(path)
                && !paths::file_name(path).contains('.') =>
            {
                input.secrets.add(&Secrets::in_text(paths::file_name(path)))
            }
            _ => input.add_manifests(&text.unwrap_or_default()),
        }
        input.add_name(path);
    }
    input
}

/// Whether some resource is a manifest that a build should print.
pub fn lists_manifests(tree: &Tree, prepared: &Prepared) -> bool {
    let is_printed = |document: &yaml::Document| {
        document.looks_like_manifest() && !document.text.contains(LOCAL_CONFIG)
    };
    let mut texts = prepared
        .resources
        .iter()
        .filter_map(|path| tree.read_if_file(path));
    texts.any(|text| yaml::documents(&text).iter().any(is_printed))
}
