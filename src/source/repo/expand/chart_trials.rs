//! Doubts a render whose chart could give a cluster other workloads, autoscalers or budgets: because it
//! reads a value that is not known, or asks the cluster something.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::unknown_sizes::differs;
use crate::model::{Doubt, DoubtCause, apis};
use crate::source::repo::graph::{Progress, Reading, Release, Root, Target, is_placeholder};
use crate::source::repo::render::{Questions, Reader};
use crate::text::secrets::visit_leaves;
use crate::yaml::json::differences;

/// Besides these, the kinds of `kinds` and those of deployers bear on budgets.
const KINDS_THAT_MATTER: &str = "Deployment StatefulSet ReplicaSet ReplicationController Rollout Canary List \
    HorizontalPodAutoscaler ScaledObject HTTPScaledObject PodDisruptionBudget ZoneAwarePodDisruptionBudget";

/// Up to so many APIs are each tried by themselves, and not only all together.
const MOST_APIS_TRIED: usize = 6;

pub fn doubt(reader: &Reader, target: &Target, reading: &mut Reading) {
    let doubt = match &target.root {
        Some(Root::Release(release)) if target.unknown_values.is_none() => {
            of_release(reader, release, &target.alternatives, Some(reading))
        }
        _ => reading
            .inner_releases
            .iter()
            .find_map(|release| of_release(reader, release, &[], None)),
    };
    if let Some(doubt) = doubt {
        reading.doubt(doubt);
    }
}

/// `usual` is the release's reading, if it has been rendered by itself.
fn of_release(
    reader: &Reader,
    release: &Release,
    alternatives: &[Root],
    usual: Option<&Reading>,
) -> Option<Arc<Doubt>> {
    let doubt = |cause, problem: &str| {
        let reason = format!("the chart {} {problem}", release.chart.title());
        Some(Doubt::new(cause, reason, &release.place))
    };
    let text = match reader.renderer.helm.charts.text_of(release) {
        Ok(text) => text,
        // A kustomization has a gap of its own for a chart that it has left out.
        Err(gap) => return usual.map(|_| gap.doubt(DoubtCause::AsksCluster)),
    };
    let given = reader.renderer.helm.given_values(&release.values);
    let unknown = unknown_paths(reader, &given, alternatives);
    if unknown.is_empty() && !text.may_ask_cluster() && !given.to_string().contains("{{") {
        return None;
    }
    let questions = Questions::of(&text, &given, &|kind| matters(reader, kind));

    if let Some(path) = unknown.iter().find(|path| questions.reads(path)) {
        let problem = format!(
            "reads the value `{}`, which is not known here",
            path.join(".")
        );
        return doubt(DoubtCause::UnknownValue, &problem);
    }
    if let Some(kind) = &questions.looked_up {
        // Most lookups are behind a value that is off.
        let with = |replaced| reader.read(&with_files(release, replaced));
        let trial = questions.without_lookups.clone().map(with);
        if trial
            .as_ref()
            .is_none_or(|trial| trial.progress != Progress::Read)
        {
            let what = if kind.is_empty() { "an object" } else { kind };
            let problem = format!("looks up {what} in the cluster");
            let interruption = trial.and_then(|trial| trial.interruption());
            return interruption.or_else(|| doubt(DoubtCause::AsksCluster, &problem));
        }
    }

    let mut trials = trials(reader, release, &questions).into_iter().peekable();
    trials.peek()?;
    let alone;
    let usual = match usual {
        Some(reading) => reading,
        None => {
            alone = reader.read(&release.clone().into());
            &alone
        }
    };
    trials.find_map(|(trial, when)| {
        let other = reader.read(&trial);
        if !differs(&other, usual) {
            return other.interruption();
        }
        doubt(
            DoubtCause::AsksCluster,
            &format!("gives other workloads or budgets {when}"),
        )
    })
}

fn matters(reader: &Reader, kind: &str) -> bool {
    let decoder = reader.decoder;
    KINDS_THAT_MATTER
        .split_whitespace()
        .any(|known| known == kind)
        || decoder
            .kinds
            .iter()
            .any(|definition| definition.kind == kind)
        || decoder
            .deployers
            .iter()
            .any(|deployer| deployer.kind == kind)
}

/// The values that stand in for others, and those that differ in an alternative.
fn unknown_paths(reader: &Reader, given: &Value, alternatives: &[Root]) -> BTreeSet<Vec<String>> {
    let mut paths = BTreeSet::new();
    visit_leaves(given, &mut Vec::new(), &mut |path, leaf| {
        if is_placeholder(leaf) && path.first() != Some(&"sops") {
            paths.insert(path.iter().map(|key| (*key).to_owned()).collect());
        }
    });
    for alternative in alternatives {
        if let Root::Release(other) = alternative {
            let other = reader.renderer.helm.given_values(&other.values);
            let different = differences(given, &other).into_iter();
            paths.extend(different.map(|path| up_to_first_list(path, given)));
        }
    }
    paths
}

/// A template names a list, and never a position in it.
fn up_to_first_list(mut path: Vec<String>, values: &Value) -> Vec<String> {
    let is_list = |length: &usize| {
        let keys = path[..*length].iter();
        keys.fold(values, |value, key| &value[key]).is_array()
    };
    let length = (0..path.len()).find(is_list).unwrap_or(path.len());
    path.truncate(length);
    path
}

fn with_files(release: &Release, replaced: Vec<(String, String)>) -> Root {
    Root::from(Release {
        replaced,
        ..release.clone()
    })
}

/// The release as other clusters would have it rendered, each with the end of a sentence that says which.
fn trials(reader: &Reader, release: &Release, questions: &Questions) -> Vec<(Root, String)> {
    // A deployer's list replaces the cluster's.
    let is_known = |api: &&String| {
        let mut told = reader.renderer.helm.charts.apis_for(release);
        !release.api_versions.is_empty()
            || apis::is_built_in(api)
            || told.any(|served| served == *api)
    };
    let apis: Vec<String> = questions
        .apis
        .iter()
        .filter(|api| !is_known(api))
        .cloned()
        .collect();
    let mut sets: Vec<Vec<String>> = apis
        .iter()
        .take(MOST_APIS_TRIED)
        .map(|api| vec![api.clone()])
        .collect();
    sets.extend((apis.len() > 1).then_some(apis));

    let with_apis = |more: Vec<String>| {
        let when = format!("if the cluster serves {}", more.join(" and "));
        (
            Release {
                served: [release.served.clone(), more].concat(),
                ..release.clone()
            }
            .into(),
            when,
        )
    };
    let mut trials: Vec<(Root, String)> = sets.into_iter().map(with_apis).collect();
    if !questions.with_every_api.is_empty() && release.api_versions.is_empty() {
        let trial = with_files(release, questions.with_every_api.clone());
        trials.push((
            trial,
            "if the cluster serves the APIs that it asks for".to_owned(),
        ));
    }
    if !questions.at_later_revision.is_empty() {
        let trial = with_files(release, questions.at_later_revision.clone());
        trials.push((trial, "at a later revision of the release".to_owned()));
    }
    if questions.asks_if_upgrade {
        let upgrade = Release {
            is_upgrade: true,
            ..release.clone()
        };
        trials.push((upgrade.into(), "on an upgrade".to_owned()));
    }
    trials
}
