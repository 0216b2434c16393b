//! Reads clusters, or what kubectl printed of one, and forecasts an upgrade of each.

use anyhow::Result;

use super::environments::{Chosen, clusters};
use super::load::{self, SourceFiles};
use super::project::Project;
use super::{Request, owners};
use crate::decode::Decoder;
use crate::forecast::{self, Answer, Options};
use crate::model::Object;
use crate::model::live::Live;
use crate::source::cluster::resources::Reading;
use crate::source::dump;
use crate::system::progress;

/// `dumps` are read in place of the request's clusters, if there are any.
pub fn run(request: &Request, dumps: &[String], options: &Options) -> Result<Vec<Answer>> {
    let project = Project::in_current_directory(request)?;
    let decoder = Decoder {
        is_for_forecast: true,
        ..project.decoder()
    };
    let answers = if dumps.is_empty() {
        let reading = if options.after_plan.is_some() {
            Reading::Both
        } else {
            Reading::Forecast
        };
        clusters::read(&project, decoder, reading, |chosen| {
            answer(&project, chosen, options)
        })?
    } else {
        let chosen = Chosen::single(&project, dump::read(dumps, decoder)?, "cluster", "cluster")?;
        vec![answer(&project, chosen, options)]
    };

    let known = answers.iter().flatten().flat_map(|it| &it.owners);
    owners::warn_of_unknown(&options.owners, known.map(|it| &**it));
    Ok(answers)
}

fn answer(project: &Project, mut chosen: Chosen, options: &Options) -> Answer {
    let live = take_live(&mut chosen.found.objects);
    let mut loaded = load::join(project, chosen, Vec::new(), SourceFiles::ReadOnly);
    for notice in &loaded.found.notices {
        tracing::warn!("{notice}");
    }

    let _step = progress::step("simulating the upgrade");
    forecast::forecast(live, &mut loaded.environment, &project.config, options)
}

fn take_live(objects: &mut Vec<Object>) -> Vec<Live> {
    let taken = objects.extract_if(.., |it| matches!(it, Object::Live(_)));
    let live = taken.filter_map(|object| match object {
        Object::Live(live) => Some(*live),
        _ => None,
    });
    live.collect()
}
