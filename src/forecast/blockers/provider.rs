//! Words for a stall that comes from how the provider drains, and not from a budget's refusal.

use crate::forecast::cluster::{Cluster, Pool, Replacement};
use crate::forecast::diagnosis::Slowness;
use crate::forecast::settings::Setting;
use crate::forecast::solution::settings::longer_timeout;
use crate::forecast::upgrade::Stuck;
use crate::model::Remedy;
use crate::text::words::{count, duration};

pub fn comes_back(cluster: &Cluster, pool: &Pool, stuck: &Stuck) -> (String, Remedy) {
    let (why, help) = match cluster.workload(stuck.pods[0]).replacement {
        Replacement::On(_) => (
            "its template names the node",
            "remove `nodeName` from its template",
        ),
        _ => (
            "it tolerates the cordon, and no other node suits it better",
            "narrow its tolerations, so that they leave out `node.kubernetes.io/unschedulable`",
        ),
    };
    let provider = pool.provider.title;
    let reason = format!(
        "Each replacement lands on the same node, since {why}. {provider} waits for an empty node, and never sees one."
    );
    (reason, Remedy::manual(help))
}

pub fn too_slow(
    cluster: &Cluster,
    pool: &Pool,
    is_quorum: bool,
    slowness: &Slowness,
) -> (String, Remedy) {
    let settings = pool.settings();
    let each = (slowness.needs - slowness.stopping) / slowness.rounds.saturating_sub(1).max(1);
    let budget = slowness
        .budget
        .map(|it| &cluster.budgets[it].spec.meta.name);
    let loosen = budget
        .filter(|_| !is_quorum)
        .map(|name| format!(", or let budget {name} take more pods at once"));
    let loosen = loosen.unwrap_or_default();
    let (why, own_help) = match budget {
        _ if slowness.stopping >= slowness.needs / 2 => (
            format!("Its pods may take {} to stop.", duration(slowness.stopping)),
            "shorten its `preStop` hook or its `terminationGracePeriodSeconds`".to_owned(),
        ),
        Some(name) if slowness.rounds > 1 => (
            format!(
                "Its pods leave in {}, since budget {name} waits for their replacements, about {} each time.",
                count(slowness.rounds as usize, "round"),
                duration(each)
            ),
            format!("spread its pods over more nodes{loosen}"),
        ),
        Some(name) => (
            format!("Budget {name} waits for pods that moved before to be Ready."),
            format!("have its pods start sooner{loosen}"),
        ),
        None => (
            "Its pods take that long to move.".to_owned(),
            "move its pods before the upgrade".to_owned(),
        ),
    };
    let reason = format!(
        "{why} That takes about {}, and after {} {} {}.",
        duration(slowness.needs),
        duration(settings.drain_timeout.unwrap_or(0)),
        pool.provider.title,
        pool.provider.then
    );
    let help = match longer_timeout(pool, slowness.needs) {
        Some(longer) => format!("{}, or {own_help}", longer.help(settings)),
        None => own_help,
    };
    (reason, Remedy::manual(help))
}

pub fn not_to_be_disrupted(pool: &Pool, annotation: &str) -> (String, Remedy) {
    let reason = format!(
        "It has `{annotation}`, which keeps {} from draining the node.",
        pool.provider.title
    );
    (
        reason,
        Remedy::manual("remove the annotation once it may go, or drain the node yourself"),
    )
}

/// The help for a node that its provider passes over, as it does only while its drains have no limit.
pub fn to_begin_a_drain(pool: &Pool) -> String {
    let field = pool.provider.field_for(Setting::DrainTimeout(0));
    let limit = field.map(|it| format!(", or give its pool a `{it}`"));
    format!("drain the node yourself{}", limit.unwrap_or_default())
}

pub fn halted(pool: &Pool, setting: &str) -> (String, Remedy) {
    let reason = format!(
        "It has {setting}, so {} upgrades none of its nodes.",
        pool.provider.title
    );
    (
        reason,
        Remedy::manual("change that when the upgrade is to begin"),
    )
}
