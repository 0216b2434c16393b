//! The remedy of a live budget, where `--trace` has found its source.

use super::author;
use crate::engine::environment::Traced;
use crate::engine::inventory::BudgetId;
use crate::engine::rules::RuleContext;
use crate::model::{FixMode, Remedy, Setter, Trace, TraceState, Way};

/// The remedy that the budget has in the repo, or else the sync that would mend it.
pub(super) fn from_repo(context: &RuleContext, id: BudgetId, has_problem: bool) -> Option<Remedy> {
    let (environment, budget) = (context.analysis.environment, context.budget(id));
    let traced = &environment.traced;
    let (Traced::Live { branch, .. }, Some(own)) = (traced, traced.of(&budget.meta)) else {
        return None;
    };
    if let Some(remedy) = &own.remedy {
        return Some(Remedy::clone(remedy));
    }
    if !has_problem
        || environment.owns_budget(budget)
        || !matches!(own.state, TraceState::InSync | TraceState::Differs)
    {
        return None;
    }

    let workloads = context
        .workloads_under(id)
        .filter_map(|it| traced.of(&context.workload(it).meta));
    let behind = Vec::from_iter(
        [own]
            .into_iter()
            .chain(workloads)
            .filter(|trace| !trace.pending.is_empty()),
    );
    let first = behind
        .iter()
        .find(|trace| std::ptr::eq(**trace, own) || !trace.is_left_behind())?;
    let git_at = match branch {
        Some(branch) => format!("on {branch}"),
        None => "in this checkout".to_owned(),
    };
    let obstacle = match first.setter {
        Setter::Other(_) => format!("it is right {git_at}, and was changed in the cluster"),
        Setter::OverriddenApplication => {
            let application = first.deployer.as_ref()?.title();
            let help = format!(
                "it is right {git_at}; give {application} the settings that git has for it"
            );
            return Some(Remedy::manual(help).by(author(budget)));
        }
        Setter::Deployer | Setter::Unknown => format!("it is fixed {git_at}, not yet synced"),
    };
    let way = Way {
        edits: first.pending.clone(),
        needs: FixMode::Off,
        cost: None,
    };
    let when = match (branch, &first.setter) {
        (None, Setter::Deployer | Setter::Unknown) => "once it is pushed and merged, ",
        _ => "",
    };
    Some(Remedy {
        ways: vec![way],
        awaits_sync: true,
        obstacle: Some(obstacle.clone()),
        ..Remedy::manual(format!("{obstacle}; {when}{}", how_to_sync(first))).by(author(budget))
    })
}

pub fn how_to_sync(trace: &Trace) -> String {
    match (&trace.deployer, trace.is_left_behind()) {
        (Some(deployer), true) => format!("sync {} with pruning", deployer.title()),
        (Some(deployer), false) => format!("sync {}", deployer.title()),
        (None, _) => "apply it".to_owned(),
    }
}
