//! What the rules about blocking share: where a limit blocks, the sum that shows it, and the value to use.

use super::{Fault, Findings, Scene};
use crate::evictions::{Block, Load};
use crate::finding::{Finding, Rule};
use crate::model::{Amount, Class, Limit, Origin, Place};
use crate::plan::edit;
use crate::policy::{Decision, Skip, strategy};
use crate::words;

/// A limit that blocks, in a budget or in a workload's settings.
pub(super) struct Case<'a> {
    /// The start of a sentence: "budget shop/api".
    pub subject: String,
    pub load: Load<'a>,
    pub block: &'a Block,
    pub place: &'a Place,
    pub help: String,
}

impl Case<'_> {
    pub fn finding(&self, predicate: &str) -> Finding {
        Finding::new(self.block.rule(), format!("{} {predicate}", self.subject), self.place, &self.help)
    }
}

/// Reports every case that falls under `rule`, in the words of `describe`.
pub(super) fn report(scene: &Scene, findings: &mut Findings, rule: Rule, describe: fn(&Case) -> Finding) {
    for (index, budget) in scene.budgets() {
        if let Some(Fault::Blocks(block)) =
            scene.fault(index).filter(|fault| matches!(fault, Fault::Blocks(block) if block.rule() == rule))
        {
            let subject = format!("budget {}", budget.meta);
            let case =
                Case { subject, load: scene.load(index), block, place: &budget.limit_at, help: help(scene, index) };
            findings.on_budget(index, describe(&case));
        }
    }
    for (index, workload) in scene.analysis.workloads() {
        if let (Decision::Skip(Skip::WouldBlock(limit, block)), Some(settings)) =
            (&scene.analysis.decisions[index], &scene.analysis.settings[index])
            && block.rule() == rule
        {
            let annotation = workload.meta.annotations.iter().find(|entry| entry.key.ends_with("available"));
            let case = Case {
                subject: format!("the `{limit}` set for {}", workload.meta.title()),
                load: Load::on(*limit, workload),
                block,
                place: annotation.map_or(&workload.meta.place, |annotation| &annotation.place),
                help: format!(
                    "no budget is written; in {}, use `{}`, or add `{rule}` to `pdbops.dev/ignore`",
                    settings.limit.by,
                    strategy::remedy(workload, settings)
                ),
            };
            findings.on_workload(index, describe(&case));
        }
    }
}

/// A limit that allows an eviction at every size.
pub(super) fn safe_limit(scene: &Scene, index: usize) -> Limit {
    let load = scene.load(index);
    let one_at_a_time = Limit::MaxUnavailable(Amount::Count(1));
    match edit::wanted(scene.analysis, &scene.coverage.members[index]) {
        Ok((_, limit)) => limit,
        Err(_)
            if load.is_whole()
                && Load { limit: Some(one_at_a_time), members: load.members.clone() }.unscalable().is_none() =>
        {
            one_at_a_time
        }
        Err(_) => {
            let fewest = if load.is_countable() { load.pods_at(*load.sizes().start()).healthy } else { 2 };
            Limit::MinAvailable(Amount::Count(fewest.saturating_sub(1) as u32))
        }
    }
}

pub(super) fn help(scene: &Scene, index: usize) -> String {
    let budget = scene.budget(index);
    let limit = safe_limit(scene, index);
    let is_editable = matches!(*budget.limit_at.origin, Origin::File(_))
        && edit::wanted(scene.analysis, &scene.coverage.members[index]).is_ok();
    match (scene.renewal(budget), budget.limit) {
        (Some(renewal), _) => renewal,
        (None, None) => format!("add `{limit}`"),
        _ if is_editable && !scene.analysis.options.fix => format!("use `{limit}`, or run `pdbops write --fix`"),
        _ => format!("use `{limit}`"),
    }
}

/// Why no eviction is left at that size.
pub(super) fn sum(load: &Load, size: u64) -> String {
    let pods = load.pods_at(size);
    let count = |number: u64| {
        words::count(
            number as usize,
            if load.sole().is_some_and(|w| w.class.takes_budget()) { "replica" } else { "pod" },
        )
    };
    match load.limit {
        None => "it has neither `minAvailable` nor `maxUnavailable`".to_owned(),
        Some(Limit::MinAvailable(Amount::Count(least))) => format!("{least} must stay, out of {}", count(pods.healthy)),
        Some(_) if pods.healthy < pods.expected => {
            format!("it selects {} of {}, and the rest count as unavailable", pods.healthy, count(pods.expected))
        }
        Some(Limit::MinAvailable(percent)) => {
            format!("{percent} of {} rounds up to {}", count(pods.expected), percent.of(pods.expected))
        }
        Some(Limit::MaxUnavailable(_)) => "no pod may be unavailable".to_owned(),
    }
}

/// Adds the places that set the sizes.
pub(super) fn with_sizes(finding: Finding, load: &Load) -> Finding {
    load.members.iter().take(4).fold(finding, |finding, (workload, _)| {
        let title = workload.meta.title();
        let what = match (&workload.scaled_by, workload.class) {
            (Some(scaler), _) => format!("{} keeps {title} at {}", scaler.title, workload.replicas()),
            (None, Class::Job { .. }) => format!("{title} has pods only while it runs"),
            (None, _) => format!("{title} has {}", workload.replicas()),
        };
        finding.related(workload.size_at(), what)
    })
}
