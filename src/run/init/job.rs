//! The names and the arguments of the CronJobs.

use anyhow::{Result, ensure};

use super::{DEFAULT_BRANCH, InitRequest};
use crate::git::address::Address;
use crate::model::FixMode;
use crate::system::failure::failure;
use crate::text::digest::digest;
use crate::text::{paths, words};

/// A CronJob's name may have this many characters, since its Jobs add a suffix.
const LONGEST_NAME: usize = 52;

const DIGEST_LENGTH: usize = 6;

/// What tells a job for these namespaces from those for others. Two jobs may well share their first.
pub fn team_of(namespaces: &[String]) -> Option<String> {
    let mut sorted = namespaces.to_vec();
    sorted.sort();
    sorted.dedup();
    match &sorted[..] {
        [] => None,
        [only] => Some(only.clone()),
        [first, ..] => Some(format!(
            "{first}-{}",
            digest(&sorted.join(","), DIGEST_LENGTH)
        )),
    }
}

/// "pdbops-prod-shop". One that is too long ends in a digest, so that it stays its own.
pub(super) fn name(init: &InitRequest, suffix: &str) -> String {
    let parts = [Some("pdbops"), init.env.as_deref(), init.team.as_deref()];
    let whole = (Vec::from_iter(parts.into_iter().flatten()).join("-") + suffix)
        .to_lowercase()
        .replace(['_', '.'], "-");
    if whole.len() <= LONGEST_NAME {
        return whole.trim_end_matches('-').to_owned();
    }
    let start = words::truncate(&whole, LONGEST_NAME - DIGEST_LENGTH - 1);
    format!("{start}-{}", digest(&whole, DIGEST_LENGTH))
}

pub(super) fn check(init: &InitRequest) -> Result<()> {
    let is_inside = |path: &String| !paths::escapes(&paths::clean(path));
    ensure!(
        init.trace.iter().all(is_inside),
        "`--trace` must be a path inside the repository"
    );
    if init.fix != FixMode::Off && init.base.is_none() && init.branch == DEFAULT_BRANCH {
        return Err(failure(
            format!("`--fix` edits the manifests, and the branch {DEFAULT_BRANCH} has none"),
            "add `--base main --pull-request`, or `--branch main` to commit there directly",
        ));
    }
    if init.forecast && init.metrics_push.is_none() {
        tracing::warn!(
            "without `--metrics-push`, the forecast only goes to the job's log, and no alert can fire"
        );
    }
    Ok(())
}

pub(super) fn push_arguments(init: &InitRequest, address: &Address) -> Vec<String> {
    let mut valued = vec![
        ("env", init.env.as_ref()),
        ("repo", Some(&address.url)),
        ("branch", Some(&init.branch)),
        ("base", init.base.as_ref()),
        ("out", init.out.as_ref()),
        ("status", init.status.as_ref()),
        ("trace", init.trace.as_ref()),
    ];
    valued.extend(
        init.namespaces
            .iter()
            .map(|namespace| ("namespace", Some(namespace))),
    );
    let switches = [
        ("--pull-request", init.pull_request),
        ("--fix", init.fix == FixMode::Safe),
        ("--fix=all", init.fix == FixMode::All),
        ("--split-by=owner", init.splits_by_owner),
        ("--remote", init.remote),
    ];
    let switches = switches
        .into_iter()
        .filter(|(_, is_on)| *is_on)
        .map(|(flag, _)| flag.to_owned());
    arguments(init, valued)
        .into_iter()
        .chain(switches)
        .collect()
}

/// A stall is for the alert to tell. A Job that failed over it would raise a second one.
pub(super) fn forecast_arguments(init: &InitRequest) -> Vec<String> {
    arguments(
        init,
        vec![
            ("env", init.env.as_ref()),
            ("fail-on", Some(&"never".to_owned())),
        ],
    )
}

/// These, and those that both jobs have.
fn arguments(init: &InitRequest, valued: Vec<(&str, Option<&String>)>) -> Vec<String> {
    let timeout = init.timeout.map(|seconds| seconds.to_string());
    let shared = [
        ("metrics-push", init.metrics_push.as_ref()),
        ("metrics-name", init.team.as_ref()),
        ("timeout", timeout.as_ref()),
    ];
    // The kubelet would expand `$(NAME)` in an argument.
    let argument = |(name, value): (&str, Option<&String>)| {
        Some(format!("--{name}={}", value?.replace("$(", "$$(")))
    };
    valued
        .into_iter()
        .chain(shared)
        .filter_map(argument)
        .collect()
}
