//! Chooses the command that a report ends with, on the way from a first check to an upgrade that completes.

mod command;

use super::forecast::Forecasts;
use super::{Contexts, Request, Run, Source};
use crate::config::EnvironmentName;
use crate::engine::Plan;
use crate::forecast::settings::Setting;
use crate::forecast::{self, Forecast, Verdict};
use crate::model::{Finding, FixMode, Gap, Remedy, Severity};
use crate::report::{NextStep, Stage};
use command::Command;

const ONCE_SYNCED: &str = "once the changes are merged and synced";
const TO_FORECAST: &str = "to see whether a node upgrade would finish";

/// After `check`, `plan` or `write`.
pub fn after_plans(run: &Run, request: &Request, stage: Stage) -> NextStep {
    let same = match stage {
        Stage::Checked => Command::new("check", request),
        Stage::Planned | Stage::Applied => Command::new("plan", request).fixing(request.fix),
    };
    if !run.is_complete() {
        return same.step("once the input can be read");
    }
    let has_changes = run.plans.iter().any(|plan| !plan.changes.is_empty());
    if stage == Stage::Applied && has_changes {
        return forecast_of(request).step(ONCE_SYNCED);
    }

    let request_for = |position: usize| {
        for_one_cluster(
            request,
            run.contexts.get(position),
            &run.plans[position].name,
        )
    };
    let can_edit = !matches!(request.source, Source::Stdin);
    let preview = |mode: FixMode| {
        let needs_it =
            |plan: &Plan| problems(plan).any(|it| mode_to_make(&it.remedy) == Some(mode));
        let position = run.plans.iter().position(needs_it)?;
        let request = request_for(position);
        (can_edit && mode > request.fix).then(|| preview_fixes(&request, mode))
    };
    if let Some(step) = preview(FixMode::Safe) {
        return step;
    }
    if stage == Stage::Planned && has_changes {
        return make_changes(run, request);
    }
    if let Some(step) = preview(FixMode::All) {
        return step;
    }
    let is_generated = |finding: &Finding| mode_to_make(&finding.remedy) == Some(FixMode::Off);
    let lacks_budgets = |plan: &Plan| !plan.changes.is_empty() && problems(plan).any(is_generated);
    if let Some(position) = run.plans.iter().position(lacks_budgets) {
        let request = request_for(position);
        return Command::new("plan", &request).step("to preview the generated budgets");
    }

    let all_problems = run.plans.iter().flat_map(problems);
    let mut remedies = run.plans.iter().flat_map(|it| it.sources.remedies_by_use());
    match all_problems.min_by_key(|it| std::cmp::Reverse(it.severity)) {
        Some(worst) if worst.remedy.awaits_sync => same.step("once git is synced"),
        _ if remedies.any(|(remedy, _)| remedy == Gap::REMOTE_HELP) => {
            same.with("--remote").step("to see the remote sources too")
        }
        Some(worst) => Command::bare("explain")
            .with(worst.rule.as_str())
            .step("to learn what a person must decide"),
        None => forecast_of(request).step(TO_FORECAST),
    }
}

/// `push` reads a repository that need not be the current directory, so no command on its paths can be named.
pub fn after_push(run: &Run, request: &Request, is_dry_run: bool) -> Option<NextStep> {
    let has_changes = run.plans.iter().any(|plan| !plan.changes.is_empty());
    (!is_dry_run).then(|| {
        forecast_of(&Request {
            trace: None,
            // With `--trace` it may be the path of an environment in the repo, which is no name for a cluster.
            env: request
                .env
                .clone()
                .filter(|name| name.parse::<EnvironmentName>().is_ok()),
            ..request.clone()
        })
        .step(match has_changes {
            true => ONCE_SYNCED,
            false => TO_FORECAST,
        })
    })
}

pub fn after_forecasts(
    forecasts: &Forecasts,
    request: &Request,
    options: &forecast::Options,
) -> NextStep {
    let same = Command::forecast(request, options);
    if forecasts.answers.iter().any(Result::is_err) {
        return same.step("once the input can be read");
    }
    let all = || forecasts.answers.iter().flatten().enumerate();
    let request_for = |position: usize| {
        let name = all().nth(position).map_or("", |(_, it)| &it.name);
        for_one_cluster(request, forecasts.contexts.get(position), name)
    };

    let stalling = || all().filter(|(_, it)| it.verdict() != Verdict::Completes);
    let fixable = stalling().find_map(|(position, it)| Some((position, mode_to_fix(it)?)));
    if let Some((position, mode)) = fixable {
        return preview_fixes(&request_for(position), mode);
    }
    if let Some((position, forecast)) = stalling().next() {
        let solution = forecast.solution.as_ref();
        return match solution.filter(|it| it.changes.is_empty() && it.completes()) {
            Some(solution) if forecast.pools.len() == 1 && solution.hidden_changes == 0 => {
                let mut options = options.clone();
                for change in &solution.settings {
                    options
                        .settings
                        .retain(|it| !is_replaced_by(change.setting, *it));
                    options.settings.push(change.setting);
                }
                Command::forecast(&request_for(position), &options)
                    .step("to see the upgrade with those settings")
            }
            _ => same.step("once the cluster has the changes"),
        };
    }
    let assumes_changes = |it: &Forecast| it.changes.as_ref().is_some_and(|all| !all.is_empty());
    match (
        all().find(|(_, it)| assumes_changes(it)),
        options.after_plan,
    ) {
        (Some((position, _)), Some(mode)) => preview_fixes(&request_for(position), mode),
        _ if request.is_for_page => {
            same.step("just before the upgrade, to see that nothing has changed")
        }
        _ => same
            .with("--format html > forecast.html")
            .step("for a timeline to follow the upgrade by"),
    }
}

/// `--in-place` cannot be given together with a surge node.
fn is_replaced_by(new: Setting, old: Setting) -> bool {
    old.flag() == new.flag()
        || matches!(
            (new, old),
            (Setting::Surge(1..), Setting::InPlace(_)) | (Setting::InPlace(_), Setting::Surge(1..))
        )
}

fn problems(plan: &Plan) -> impl Iterator<Item = &Finding> {
    plan.findings
        .iter()
        .filter(|it| it.severity > Severity::Note)
}

/// `None` if no run makes the remedy, or git has it already.
fn mode_to_make(remedy: &Remedy) -> Option<FixMode> {
    remedy.least_mode().filter(|_| !remedy.awaits_sync)
}

/// The fixes that cost something are offered only once no others are left.
fn mode_to_fix(forecast: &Forecast) -> Option<FixMode> {
    let blockers = forecast.nodes.iter().flat_map(|node| &node.blockers);
    let modes = Vec::from_iter(blockers.filter_map(|it| mode_to_make(&it.remedy)));
    [FixMode::Safe, FixMode::Off, FixMode::All]
        .into_iter()
        .find(|mode| modes.contains(mode))
}

fn preview_fixes(request: &Request, mode: FixMode) -> NextStep {
    if request.source.is_cluster() && request.trace.is_none() {
        let plan = Command::new("plan", request).with("--trace .");
        return plan.fixing(mode).step(match mode {
            FixMode::All => {
                "in the repo that deploys the cluster, to preview fixes that cost something"
            }
            FixMode::Off | FixMode::Safe => {
                "in the repo that deploys the cluster, to preview the fixes"
            }
        });
    }
    Command::new("plan", request).fixing(mode).step(match mode {
        FixMode::All => "to preview the fixes that cost something too",
        FixMode::Off | FixMode::Safe => "to preview the fixes",
    })
}

fn make_changes(run: &Run, request: &Request) -> NextStep {
    let (mut request, mut is_whole) = (
        request.clone(),
        request.since.is_none() && request.owners.is_empty(),
    );
    if run.has_several_discovered && !run.has_config {
        return Command::bare("init")
            .step("to give each environment a lasting name to write under");
    }
    if run.has_several_discovered {
        let mut changed = run.plans.iter().filter(|plan| !plan.changes.is_empty());
        request.env = changed.next().map(|plan| plan.name.clone());
        is_whole &= changed.next().is_none();
    }
    let write = Command::new("write", &request)
        .fixing(request.fix)
        .with_if(request.allow_prune, "--allow-prune");
    write.step(match (is_whole, run.has_several_discovered) {
        (true, _) if request.fix == FixMode::All => {
            "if you accept their costs, to make these changes"
        }
        (true, _) => "to make these changes",
        (false, true) => "to make all of one environment's changes",
        (false, false) => "to make these changes, and those that this report leaves out",
    })
}

/// Only `check` and `forecast` read several clusters. `name` is that of the environment.
fn for_one_cluster(request: &Request, context: Option<&String>, name: &str) -> Request {
    let mut request = request.clone();
    if let Source::Cluster { contexts, .. } = &mut request.source
        && !matches!(contexts, Contexts::One(_))
    {
        *contexts = Contexts::One(context.cloned());
        // By itself, a cluster would lose that name, and with it its settings and its output directory.
        let keeps_name = request.trace.is_none() && name.parse::<EnvironmentName>().is_ok();
        request.env = keeps_name.then(|| name.to_owned());
    }
    request
}

/// A forecast of the request's cluster, or of the current one if it reads none.
fn forecast_of(request: &Request) -> Command {
    match request.source {
        Source::Cluster { .. } => Command::reading("forecast", request),
        _ => Command::bare("forecast").with("--cluster"),
    }
}
