//! Joins what was discovered under some paths into the one environment that a person has asked for.

use super::reason::Reason;
use super::{Group, Variant, role_that_gets_files};
use crate::model::{Cause, Gap, Place, Role};
use crate::text::words;

/// Which of the things that the same paths deploy are meant.
#[derive(Clone)]
pub struct Pick<'a> {
    pub name: &'a str,
    pub reason: Reason,
    /// A helmfile's environment, or the NAME of a chart's `values-NAME.yaml`.
    pub variant: &'a str,
    /// The name or URL of a cluster; `None` for all.
    pub destination: Option<&'a str>,
}

/// That leaves out tests, examples and extended overlays unless they are all there is, each variant but
/// the one that is picked, and what goes to another cluster.
pub fn as_one(mut groups: Vec<Group>, pick: Pick) -> Group {
    let first_role = role_that_gets_files(&groups);
    groups.retain(|group| {
        group.role == first_role || !matches!(group.role, Role::Example | Role::Extended)
    });
    let others: Vec<Group> = groups
        .extract_if(.., |group| {
            variant_of(group).is_some_and(|name| name != pick.variant)
        })
        .collect();

    let mut all = Group::new(pick.name, Role::Deployed, pick.reason);
    if groups.iter().all(|group| group.variant.is_none()) {
        all.gaps.extend(no_such_variant(pick.variant, &others));
    }
    for group in groups {
        let names = &group.destination;
        if pick
            .destination
            .is_none_or(|wanted| names.is_empty() || names.iter().any(|name| name == wanted))
        {
            all.absorb(group);
        } else {
            all.elsewhere.gaps.extend(group.elsewhere.gaps);
            all.elsewhere.nodes.extend(group.nodes);
        }
    }
    all
}

fn variant_of(group: &Group) -> Option<&str> {
    let (Variant::Helmfile(name) | Variant::Values(name)) = group.variant.as_ref()?;
    Some(name)
}

fn no_such_variant(wanted: &str, others: &[Group]) -> Option<Gap> {
    let first = others.first()?;
    let (path, help) = match first.charts.first() {
        Some(chart) => (
            &chart.path,
            "list the chart with its values under the environment's `charts`",
        ),
        None => (
            first.paths.first().unwrap_or(&first.name),
            "pick one with the environment's `helmfile`",
        ),
    };
    let names = words::list(others.iter().filter_map(variant_of));
    let message = format!("{path} is for {names}, and none of them is `{wanted}`");
    Some(Gap::not_visible(
        Cause::InvalidSetting,
        message,
        help,
        Place::in_file(path),
    ))
}
