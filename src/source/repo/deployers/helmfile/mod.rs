//! Turns a helmfile into the roots that it installs in one of its environments.

mod doubts;
mod releases;

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use crate::model::{Cause, DeclaredDeployer, Gap, HELM_RELEASE, Place, Subject};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::Target;
use crate::source::repo::programs::{OrGap, printed_nothing};
use crate::source::repo::render::{
    EnvironmentVariables, Query, Reader, Renderer, SOURCE, ValuesOf,
};
use crate::source::repo::scan::helmfiles::{DEFAULT_ENVIRONMENT, written_environments};
use crate::text::paths;
use crate::text::secrets::Secrets;
use crate::yaml;
use crate::yaml::json::{items, scalar};

/// The key under which a release holds the reason that its values could not be rendered.
const FAILURE: &str = "pdbopsFailure";

/// The key that says whether that is because a file does not parse.
const HAS_SYNTAX_ERROR: &str = "pdbopsHasSyntaxError";

const HELP: &str = "pipe `helmfile template` to `pdbops COMMAND -`, or use `--cluster`";

/// One helmfile as helmfile has rendered it.
struct State {
    file: String,
    body: Value,
}

struct Installed {
    namespace: Option<String>,
    name: String,
    /// Its own `kubeContext`.
    context: Option<String>,
    place: Place,
    target: Target,
}

/// What a helmfile installs in one of its environments.
#[derive(Default)]
pub struct Install {
    pub releases: Vec<Subject>,
    /// One for each release.
    pub targets: Vec<Target>,
    /// The helmfile, and those that it includes.
    pub files: Vec<String>,
}

/// Most helmfiles with environments fail without one, so helmfile is asked only if their text names none.
pub fn environments(reader: &Reader, file: &str) -> BTreeSet<String> {
    let mut names = written_environments(reader.tree(), file);
    if names.is_empty() {
        let states = states(
            &reader.renderer,
            reader.tree(),
            Query::new(file, DEFAULT_ENVIRONMENT),
            &[],
        );
        names.extend(states.iter().flatten().flat_map(State::environments));
    }
    if names.is_empty() {
        names.insert(DEFAULT_ENVIRONMENT.to_owned());
    }
    names
}

/// A helmfile that fails may only lack a secret or a tool that its user has, so that is no error.
/// One with a syntax error fails for its user too.
pub fn install(reader: &Reader, file: &str, environment: &str) -> OrGap<Install> {
    try_install(reader, Query::new(file, environment)).map_err(|mut gap| {
        if gap.is_unreadable() && !gap.lacks_program() && gap.cause != Cause::InvalidManifest {
            gap.help = HELP.to_owned();
            gap.forgive();
        }
        gap
    })
}

fn try_install(reader: &Reader, query: Query) -> OrGap<Install> {
    let (renderer, tree) = (&reader.renderer, reader.tree());
    let usual = states(renderer, tree, query, &[])?;
    let mut failed = Vec::from_iter(usual.iter().flat_map(State::releases));
    failed.retain(|release| !release[FAILURE].is_null());
    let mut installed = doubts::installed(&usual, tree);
    for (position, probe) in renderer.helmfile.probes(query.file).iter().enumerate() {
        let variables = EnvironmentVariables::Probe(probe);
        // A text that one variable is compared with may be nonsense for the others.
        match states(renderer, tree, Query { variables, ..query }, &failed) {
            Err(_) if position > 0 => {}
            probed => doubts::compare(
                &mut installed,
                doubts::installed(&probed.unwrap_or_default(), tree),
            ),
        }
    }

    let mut install = Install {
        files: usual.into_iter().map(|state| state.file).collect(),
        ..Install::default()
    };
    let mut secrets = Secrets::default();
    for file in &install.files {
        secrets.add(&renderer.helmfile.secrets(file));
    }
    for release in installed {
        let installed_as = Subject::new(HELM_RELEASE, release.namespace.as_deref(), &release.name);
        install.releases.push(Subject::new(
            "release",
            release.namespace.as_deref(),
            &release.name,
        ));
        install.targets.push(Target {
            asked_at: Some(release.place),
            deployer: Some(DeclaredDeployer::new(installed_as).into()),
            ..release.target.with_secrets(&secrets)
        });
    }
    Ok(install)
}

/// The helmfile and each that it includes. Values that fail hide only their own release. `failed` are the
/// releases that are known to fail, and are not tried.
fn states(renderer: &Renderer, tree: &Tree, query: Query, failed: &[&Value]) -> OrGap<Vec<State>> {
    let with_values_of = |values: ValuesOf| build(renderer, tree, Query { values, ..query });
    let mut failure = None;
    if failed.is_empty() {
        match with_values_of(ValuesOf::All) {
            Err(gap) if gap.cause != Cause::NotSupported => failure = Some(gap),
            result => return result,
        }
    }
    let mut states = with_values_of(ValuesOf::None).map_err(|gap| failure.unwrap_or(gap))?;

    let known_failure = |release: &Value| failed.iter().find(|other| are_same(other, release));
    let untried = states
        .iter()
        .flat_map(State::releases)
        .filter(|release| known_failure(release).is_none());
    let names = BTreeSet::from_iter(untried.map(|release| scalar(&release["name"])));
    let results = in_halves(&Vec::from_iter(names), &|names| {
        with_values_of(ValuesOf::Releases(names))
    });

    for state in &mut states {
        let releases = state.body.get_mut("releases").and_then(Value::as_array_mut);
        for release in releases.into_iter().flatten() {
            let result = results
                .iter()
                .find(|(names, _)| names.contains(&scalar(&release["name"])));
            match (known_failure(release), result) {
                (Some(known), _) => {
                    for key in [FAILURE, HAS_SYNTAX_ERROR] {
                        release[key] = known[key].clone();
                    }
                }
                (None, Some((_, Ok(built)))) => {
                    let mut all = built
                        .iter()
                        .flat_map(|other| items(&other.body["releases"]));
                    match all.find(|other| are_same(other, release)) {
                        Some(with_values) => *release = with_values.clone(),
                        None => release["installed"] = false.into(),
                    }
                }
                (None, Some((_, Err(gap)))) => {
                    release[FAILURE] = gap.message.clone().into();
                    release[HAS_SYNTAX_ERROR] = (gap.cause == Cause::InvalidManifest).into();
                }
                (None, None) => {}
            }
        }
    }
    Ok(states)
}

fn are_same(a: &Value, b: &Value) -> bool {
    a["name"] == b["name"] && a["namespace"] == b["namespace"]
}

/// The names of some releases, and what came of building those together.
type Batch = (Vec<String>, OrGap<Vec<State>>);

/// Builds releases together, and splits those that fail until each failure is down to one. Every run reads
/// the whole helmfile, so a run for each release would take time that grows with the square of its size.
fn in_halves(
    names: &[String],
    build: &(dyn Fn(&[String]) -> OrGap<Vec<State>> + Sync),
) -> Vec<Batch> {
    if names.is_empty() {
        return Vec::new();
    }
    let result = build(names);
    if result.is_ok() || names.len() == 1 {
        return vec![(names.to_vec(), result)];
    }
    let halves = names.par_chunks(names.len().div_ceil(2));
    halves.flat_map(|half| in_halves(half, build)).collect()
}

fn build(renderer: &Renderer, tree: &Tree, query: Query) -> OrGap<Vec<State>> {
    let (file, output) = (query.file, renderer.helmfile.build(&query)?);
    if output.trim().is_empty() && tree.read(file).is_ok_and(|text| text.contains("releases:")) {
        return Err(printed_nothing("helmfile", file, &Place::in_file(file)));
    }
    let mut states = Vec::new();
    for document in yaml::documents(&output) {
        let source = document
            .text
            .lines()
            .find_map(|line| line.strip_prefix(SOURCE));
        let shown = source.and_then(|path| tree.shown(Path::new(path.trim()), paths::parent(file)));
        let parsed = document.parse().map_err(|error| {
            Gap::not_visible(
                Cause::ProgramFailed,
                format!("the output of helmfile does not parse: {error}"),
                HELP,
                Place::in_file(file),
            )
        })?;
        states.push(State {
            file: shown.unwrap_or(file.to_owned()),
            body: parsed.root.to_json(),
        });
    }

    // A repository that one helmfile adds is there for the others too. Its own come first.
    let shared: Vec<Value> = states
        .iter()
        .flat_map(|it| items(&it.body["repositories"]))
        .cloned()
        .collect();
    for state in states.iter_mut().filter(|it| it.body.is_object()) {
        state.body["repositories"] = items(&state.body["repositories"])
            .iter()
            .chain(&shared)
            .cloned()
            .collect();
    }
    Ok(states)
}

fn release_gap(name: &str, namespace: Option<&str>, place: &Place, problem: &str) -> Gap {
    Gap::not_visible(
        Cause::NotFollowed,
        format!("the release {name} {problem}"),
        HELP,
        place.clone(),
    )
    .within(namespace)
}
