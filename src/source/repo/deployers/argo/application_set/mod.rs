//! Turns an Argo CD ApplicationSet into Applications.
//!
//! Each generator gives sets of parameters, and each set one Application. To add a generator, write
//! it in a file of its own and list it in [`generate`].

mod clusters;
mod combine;
mod git;
mod list;
mod parameters;
mod selector;
mod template;

use std::sync::Arc;

use serde_json::{Value, json};

use super::clusters::Clusters;
use crate::model::{Doubt, DoubtCause, Gap, GitOpsObject, Meta, Pruned, Reach};
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::deployers::{Deployer, Turn, doubts_of, fields as known};
use crate::source::repo::graph::{IgnoreRule, Target};
use crate::source::repo::programs::OrGap;
use crate::yaml::json::{fields, first_document, items, merge, scalar, text, without_empty};

/// The ApplicationSet that is being expanded.
#[derive(Clone, Copy)]
struct Set<'a> {
    object: &'a GitOpsObject,
    context: Context<'a>,
}

#[derive(Default)]
struct Generated {
    /// Each is a map: of any values with `goTemplate`, and else of text under dotted keys.
    parameters: Vec<Value>,
    /// Why there may be more.
    gap: Option<Gap>,
    /// Why they may be others in the cluster.
    doubts: Vec<Arc<Doubt>>,
}

const KNOWN_FIELDS: &str = "generators template templatePatch goTemplate goTemplateOptions \
    applyNestedSelectors ignoreApplicationDifferences preservedFields strategy \
    syncPolicy.preserveResourcesOnDeletion syncPolicy.applicationsSync";

const KNOWN_GENERATOR_FIELDS: &str = "selector list.elements list.elementsYaml list.template \
    git.repoURL git.revision git.directories.path git.directories.exclude git.files.path git.files.exclude \
    git.pathParamPrefix git.values git.requeueAfterSeconds git.template \
    clusters.selector clusters.values clusters.flatList clusters.template \
    matrix.generators matrix.template merge.generators merge.mergeKeys merge.template";

inventory::submit!(Deployer {
    known_fields: KNOWN_FIELDS,
    turn,
    inputs,
    names_remote_chart: super::names_remote_chart,
    ..Deployer::new(super::GROUP, "ApplicationSet", targets)
});

/// Another Application may deploy the Secrets that a clusters generator lists.
fn turn(object: &GitOpsObject, _referable: &[GitOpsObject]) -> Turn {
    if super::reads_clusters(object) {
        Turn::LacksSecret
    } else {
        Turn::Now
    }
}

fn inputs<'a>(object: &GitOpsObject, referable: &'a [GitOpsObject]) -> Vec<&'a GitOpsObject> {
    let all = if super::reads_clusters(object) {
        referable
    } else {
        &[]
    };
    all.iter()
        .filter(|other| other.is_cluster_secret())
        .collect()
}

fn targets(object: &GitOpsObject, context: Context) -> Vec<Target> {
    let set = Set { object, context };
    let mut targets = Vec::new();
    for generator in items(&object.body["generators"]) {
        if let Err(gap) = add_targets(set, generator, &mut targets) {
            targets.push(unknown_applications(set, *gap));
        }
    }
    targets
}

fn add_targets(set: Set, generator: &Value, targets: &mut Vec<Target>) -> OrGap<()> {
    let Generated {
        parameters,
        gap,
        mut doubts,
    } = generate(set, generator)?;
    doubts.extend(lag(set.object));
    let applications = applications(set, generator, &parameters)?;

    for application in &applications {
        match application {
            Ok(application) => {
                let own = doubts_of(application, super::application::KNOWN_FIELDS);
                let all = super::application::targets(application, set.context).into_iter();
                targets.extend(all.map(|target| Target {
                    pruned: target.pruned.max(pruned(set.object)),
                    ..target.doubted([&doubts[..], &own].concat())
                }));
            }
            Err(gap) => targets.push(unknown_applications(set, (**gap).clone())),
        }
    }
    targets.extend(gap.map(|gap| unknown_applications(set, gap)));
    // With no Application here, there may still be some at the revision that is deployed.
    if applications.is_empty() && !doubts.is_empty() {
        targets.push(Target::default().doubted(doubts));
    }
    Ok(())
}

/// An Application that the generators no longer give may stay, or leave its objects behind.
fn pruned(set: &GitOpsObject) -> Pruned {
    let policy = &set.body["syncPolicy"];
    let deletes_none = matches!(
        text(&policy["applicationsSync"]),
        Some("create-only" | "create-update")
    );
    if deletes_none || policy["preserveResourcesOnDeletion"] == true {
        Pruned::Never
    } else {
        Pruned::Always
    }
}

/// The doubt for a set that leaves its Applications as they are, wholly or in a field that matters.
fn lag(set: &GitOpsObject) -> Option<Arc<Doubt>> {
    let policy = text(&set.body["syncPolicy"]["applicationsSync"]);
    let what = match IgnoreRule::all_in(&set.body["ignoreApplicationDifferences"]).pop() {
        _ if matches!(policy, Some("create-only" | "create-delete")) => "anything".to_owned(),
        rule => rule?.what,
    };
    let reason = format!(
        "{} does not update {what} in its Applications",
        set.meta.title()
    );
    Some(Doubt::new(DoubtCause::Suspended, reason, &set.meta.place))
}

/// The sets of parameters that one generator gives, and that its `selector` keeps.
fn generate(set: Set, generator: &Value) -> OrGap<Generated> {
    let Some((kind, spec)) = fields(generator).find(|(key, _)| *key != "selector") else {
        return Err(set.gap("has an empty generator"));
    };
    let mut generated = match kind.as_str() {
        "list" => list::generate(set, spec)?,
        "git" => git::generate(set, spec)?,
        "clusters" => clusters::generate(set, spec)?,
        "matrix" => combine::matrix(set, spec)?,
        "merge" => combine::merge(set, spec)?,
        _ => {
            return Err(set.gap(&format!(
                "uses the generator `{kind}`, which the repo alone cannot answer"
            )));
        }
    };
    generated
        .parameters
        .retain(|it| selector::matches(&generator["selector"], &parameters::flatten(it)));
    generated.doubts.extend(known::doubt(
        set.object,
        "generators.",
        generator,
        KNOWN_GENERATOR_FIELDS,
    ));
    Ok(generated)
}

fn applications(
    set: Set,
    generator: &Value,
    parameters: &[Value],
) -> OrGap<Vec<OrGap<GitOpsObject>>> {
    let body = &set.object.body;
    let mut template = body["template"].clone();
    // A generator's own template overrides only where it is not empty.
    for (_, spec) in fields(generator) {
        merge(
            &mut template,
            &without_empty(&spec["template"]).unwrap_or(json!({})),
        );
    }

    let both = json!({"application": template, "patch": body["templatePatch"]});
    let clusters = super::reads_clusters(set.object).then(|| set.context.clusters());
    let mut applications = Vec::new();
    for mut filled in template::fill(set, &both, parameters)? {
        let patch = first_document(&scalar(&filled["patch"]));
        if patch.is_object() {
            merge(&mut filled["application"], &patch);
        } else if !crate::yaml::to_json(&scalar(&filled["patch"])).is_ok_and(|all| all.is_empty()) {
            return Err(set.gap("has a `templatePatch` that does not give a YAML map"));
        }
        applications.push(application(
            set,
            filled["application"].take(),
            clusters.as_ref(),
        ));
    }
    Ok(applications)
}

/// `clusters` are given if the set has a clusters generator.
fn application(set: Set, mut filled: Value, clusters: Option<&Clusters>) -> OrGap<GitOpsObject> {
    let name = scalar(&filled["metadata"]["name"]);
    let mut spec = filled.get_mut("spec").map(Value::take).unwrap_or_default();
    if let Some(tag) = template::unfilled_tag(set, &name, &spec) {
        return Err(set.gap(&format!(
            "leaves `{tag}` in an Application, for lack of a parameter"
        )));
    }

    // A cluster that a generator has picked goes by its name, whichever field the template fills.
    if let Some(clusters) = clusters
        && let Some(server) = text(&spec["destination"]["server"])
        && let Some(cluster) = clusters.find(server)
    {
        spec["destination"]["name"] = cluster.name.clone().into();
    }
    let meta = Meta {
        kind: "Application".into(),
        name: name.into(),
        ..set.object.meta.clone()
    };
    Ok(GitOpsObject::new(meta, spec))
}

/// The target for Applications that cannot be listed. The template may still say where they go.
fn unknown_applications(set: Set, mut gap: Gap) -> Target {
    let spec = &set.object.body["template"]["spec"];
    let literal = |value| text(value).filter(|text| !text.contains("{{"));
    if let Some(namespace) = literal(&spec["destination"]["namespace"]) {
        gap.reach = Reach::MostlyIn(namespace.into());
    }

    let mut target = Target::of_gap(gap);
    let here = &set.context.repositories.here;
    for source in items(&spec["sources"]).iter().chain([&spec["source"]]) {
        target
            .unbuilt
            .extend(literal(&source["path"]).and_then(|path| here.resolve(path)));
    }
    target
}

impl Set<'_> {
    fn is_go(&self) -> bool {
        self.object.body["goTemplate"] == true
    }

    /// `problem` completes a sentence that starts with its name.
    fn gap(&self, problem: &str) -> Box<Gap> {
        cannot_render(self.object, problem).into()
    }
}

impl From<Vec<Value>> for Generated {
    fn from(parameters: Vec<Value>) -> Self {
        Self {
            parameters,
            ..Self::default()
        }
    }
}
