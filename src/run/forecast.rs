//! Reads clusters, or what kubectl printed of one, and forecasts an upgrade of each.

use std::cell::Cell;

use anyhow::Result;

use super::environments::{self, Chosen};
use super::load::{self, SourceFiles};
use super::project::Project;
use super::{Request, owners, traced};
use crate::decode::Decoder;
use crate::forecast::{self, Answer, Options, Stage};
use crate::model::Object;
use crate::model::live::Live;
use crate::source::cluster::resources::Reading;
use crate::system::progress;

pub struct Forecasts {
    pub answers: Vec<Answer>,
    /// The kubeconfig's context for each answer, if clusters were read through one.
    pub contexts: Vec<String>,
}

pub fn run(request: &Request, options: &Options) -> Result<Forecasts> {
    let mut project = Project::in_current_directory(request)?;
    project.changes_files = false;
    let decoder = Decoder {
        is_for_forecast: true,
        ..project.decoder()
    };
    // A traced forecast has the remedies of `check`, and those are made from all that it reads.
    let reading = match options.after_plan.is_some() || request.trace.is_some() {
        true => Reading::Both,
        false => Reading::Forecast,
    };
    let all = environments::read_clusters(&project, decoder, reading, |chosen| {
        Ok((
            chosen.found.context.clone(),
            answer(&project, chosen, options)?,
        ))
    })?;
    let (contexts, answers): (Vec<_>, Vec<_>) = all.into_iter().unzip();

    if answers.iter().all(Result::is_ok) {
        let known = answers.iter().flatten().flat_map(|it| &it.owners);
        owners::check_are_known(&options.owners, known.map(|it| &**it))?;
    }
    Ok(Forecasts {
        answers,
        contexts: contexts.into_iter().flatten().collect(),
    })
}

fn answer(project: &Project, mut chosen: Chosen, options: &Options) -> Result<Answer> {
    let live = take_live(&mut chosen.found.objects);
    let is_traced = chosen.repo.is_some();
    let stored = |out: &str| {
        if is_traced {
            project.tree.stored(out)
        } else {
            Ok(Vec::new())
        }
    };
    let mut loaded = load::with_output(project, chosen, &stored, SourceFiles::Editable)?;
    traced::advise(project, &mut loaded)?;
    for notice in &loaded.found.notices {
        tracing::warn!("{notice}");
    }

    let step = Cell::new(progress::step("simulating the upgrade"));
    Ok(forecast::forecast(
        live,
        &mut loaded.environment,
        &project.config,
        options,
        &|stage| step.set(progress::step(describe(stage))),
    ))
}

fn describe(stage: Stage) -> String {
    match stage {
        Stage::Run {
            number,
            of: Some(count),
        } => format!("simulating the upgrade: run {number} of {count}"),
        Stage::Run { number, of: None } => format!("simulating the upgrade: run {number}"),
        Stage::Doubts => "simulating the upgrade on other assumptions".to_owned(),
        Stage::Search { round } => format!("searching for a solution: round {round}"),
        Stage::Prune { left } => format!("checking that each change is needed: {left} to go"),
    }
}

fn take_live(objects: &mut Vec<Object>) -> Vec<Live> {
    let taken = objects.extract_if(.., |it| matches!(it, Object::Live(_)));
    let live = taken.filter_map(|object| match object {
        Object::Live(live) => Some(*live),
        _ => None,
    });
    live.collect()
}
