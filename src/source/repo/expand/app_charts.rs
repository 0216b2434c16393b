//! Charts of Applications that nothing names, because a person or a script installs them.

use rayon::prelude::*;

use super::Effort;
use super::loose::Loose;
use crate::config::ChartEntry;
use crate::model::Gap;
use crate::source::repo::deployers::{deploys_directories, may_deploy_directories};
use crate::source::repo::graph::{Leniency, Node, Progress, Start, StartKind};
use crate::source::repo::scan::charts::values_for_clusters;
use crate::text::paths;

/// One start for each `values-NAME.yaml` of each such chart. If no chart has such files, each is
/// followed with its defaults.
pub fn take(loose: &mut Loose) -> Vec<Start> {
    let charts: Vec<&String> = loose
        .charts
        .iter()
        .filter(|chart| has_deployer_templates(chart, loose))
        .collect();
    let mut with_values = Vec::new();
    for chart in &charts {
        for (file, cluster) in values_for_clusters(loose.expander.tree(), chart) {
            with_values.push((entry_for(chart, vec![file]), Some(cluster)));
        }
    }

    let mut starts = follow_all(with_values, loose);
    if starts.is_empty() {
        let with_defaults = charts
            .iter()
            .map(|chart| (entry_for(chart, Vec::new()), None));
        starts = follow_all(with_defaults.collect(), loose);
    }
    loose.remove_what_is_installed_by(&starts);
    starts
}

fn has_deployer_templates(chart: &str, loose: &Loose) -> bool {
    let mut templates = loose.candidates.all_files.iter().filter(|file| {
        paths::below(chart, file).is_some_and(|inside| inside.contains("templates/"))
    });
    templates.any(|file| {
        loose
            .expander
            .tree()
            .read(file)
            .is_ok_and(|text| may_deploy_directories(&text))
    })
}

fn entry_for(chart: &str, values: Vec<String>) -> ChartEntry {
    ChartEntry {
        path: chart.to_owned(),
        values,
        ..ChartEntry::default()
    }
}

/// The ways to install them that give Applications, without those of a chart that another one deploys.
fn follow_all(ways: Vec<(ChartEntry, Option<String>)>, loose: &Loose) -> Vec<Start> {
    let followed: Vec<Start> = ways
        .into_par_iter()
        .map(|(chart, variant)| follow(chart, variant, loose))
        .collect();
    let working: Vec<String> = followed
        .iter()
        .filter(|start| gives_applications(start))
        .map(|start| start.path.clone())
        .collect();

    let mut starts: Vec<Start> = Vec::new();
    for start in followed {
        // If other values work, values that fail are a cluster too, which is not visible.
        let own = &start.nodes[0].reading;
        let has_failed = own.progress == Progress::Failed
            && (working.contains(&start.path) || own.gaps().any(Gap::lacks_program));
        let is_install = gives_applications(&start) || has_failed;
        if is_install && !starts.iter().any(|earlier| deploys(earlier, &start)) {
            starts.retain(|earlier| !deploys(&start, earlier));
            starts.push(start);
        }
    }
    starts
}

fn follow(chart: ChartEntry, variant: Option<String>, loose: &Loose) -> Start {
    let (path, rendered) = (chart.path.clone(), loose.chart(&chart, Leniency::Charts));
    let kind = StartKind::ChartOfApplications {
        chart: chart.into(),
        variant,
    };
    let mut start = loose.expander.follow(
        Start { kind, ..rendered },
        &path,
        Leniency::Charts,
        Effort::All,
    );

    // A chart that lists itself has been rendered again, with the values that Argo CD gives it.
    let lists_itself = start
        .readings()
        .skip(1)
        .any(|reading| reading.reached.contains(&path));
    if let Some(declarations) = start.nodes[0]
        .with_only_deployers()
        .filter(|_| lists_itself)
    {
        start.nodes[0] = declarations;
    }
    start.examples = loose.examples_around_all_of(&start);
    start
}

fn gives_applications(start: &Start) -> bool {
    let mut deployers = start.nodes.iter().filter_map(Node::deployer);
    deployers.any(deploys_directories)
}

fn deploys(start: &Start, other: &Start) -> bool {
    start.path != other.path && start.reached().any(|path| path == other.path)
}
