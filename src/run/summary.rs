//! The lines that end every run: what was read, and what was not.

use std::collections::{BTreeSet, HashSet};

use super::Source;
use super::load::Loaded;
use crate::engine::inventory::Inventory;
use crate::engine::plan::Sources;
use crate::engine::{Environment, Plan};
use crate::model::{Budget, Gap, TraceState};
use crate::source::repo::scan::Input;
use crate::text::words;

pub struct Summary {
    /// What the sources want the user to know, each once.
    notices: BTreeSet<String>,
    line: String,
    found_workloads: bool,
}

impl Summary {
    pub(super) fn of(source: &Source, loaded: &[Loaded], plans: &[Plan]) -> Self {
        let inventories: Vec<&Inventory> =
            loaded.iter().map(|it| &it.environment.inventory).collect();
        let all_workloads = inventories
            .iter()
            .flat_map(|inventory| inventory.workloads.iter());
        let workloads = all_workloads
            .filter(|(_, workload)| workload.class.takes_budget())
            .count();
        let all_budgets = inventories.iter().flat_map(|inventory| &inventory.budgets);
        let budgets = all_budgets
            .filter(|budget| !source.is_cluster() || is_in_cluster(budget))
            .count();

        let mut line = format!("Read {}: ", what_was_read(source, loaded));
        line += &match workloads {
            0 => "no workload".to_owned(),
            _ => words::count(workloads, "workload"),
        };
        line += &format!(" and {}", words::count(budgets, "budget"));
        if loaded.len() > 1 {
            line += &format!(" in {} environments", loaded.len());
        }
        line += ".";

        let gaps = inventories.iter().flat_map(|inventory| &inventory.gaps);
        let (unreadable, hidden): (Vec<&Gap>, Vec<&Gap>) =
            gaps.partition(|gap| gap.is_unreadable());
        if let [first, others @ ..] = &unreadable[..] {
            let cluster = loaded
                .iter()
                .map(|it| &it.environment)
                .find(|it| it.is_cluster && it.sources_read == 0);
            let place = cluster
                .filter(|_| loaded.len() > 1)
                .map_or(first.place.to_string(), |it| it.name.clone());
            line += &format!(" Unreadable: {place}{}.", and_more(others.len()));
        }
        if let [first, others @ ..] = &hidden[..] {
            line += &format!(" Not visible: {}{}.", first.message, and_more(others.len()));
        }

        let sources = Sources::sum(plans.iter().map(|plan| &plan.sources));
        if let Some((remedy, _)) = sources.remedies_by_use().first() {
            line += &format!(" Help: {remedy}.");
        }

        line.extend(traced(loaded));

        let repos = loaded
            .iter()
            .filter_map(|loaded| Some(&loaded.repo.as_ref()?.loaded));
        let notices = loaded
            .iter()
            .chain(repos)
            .flat_map(|loaded| &loaded.found.notices)
            .cloned()
            .collect();
        Self {
            notices,
            line,
            found_workloads: workloads > 0,
        }
    }

    pub fn log(&self) {
        for notice in &self.notices {
            tracing::warn!("{notice}");
        }
        if self.found_workloads {
            tracing::info!("{}", self.line);
        } else {
            tracing::warn!("{}", self.line);
        }
    }
}

/// " Compared with the repo: 5 in sync, 1 different."
fn traced(loaded: &[Loaded]) -> Option<String> {
    let mut states = Vec::new();
    for Environment {
        inventory, traced, ..
    } in loaded.iter().map(|it| &it.environment)
    {
        let workloads = inventory
            .workloads
            .iter()
            .filter(|(_, it)| it.class.takes_budget());
        let all = workloads.map(|(_, it)| &it.meta).chain(
            inventory
                .budgets
                .iter()
                .filter(|it| is_in_cluster(it))
                .map(|it| &it.meta),
        );
        states.extend(all.filter_map(|meta| Some(traced.of(meta)?.state)));
    }
    let names = [
        (TraceState::InSync, "in sync"),
        (TraceState::Differs, "different"),
        (TraceState::NotVisible, "not visible"),
        (TraceState::NotInRepo, "not in it"),
    ];
    let counts = names
        .into_iter()
        .map(|(state, name)| (states.iter().filter(|it| **it == state).count(), name));
    let counts = Vec::from_iter(
        counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, name)| format!("{count} {name}")),
    );
    (!counts.is_empty()).then(|| format!(" Compared with the repo: {}.", counts.join(", ")))
}

/// "the cluster", or "3 files and 1 chart".
fn what_was_read(source: &Source, loaded: &[Loaded]) -> String {
    let inputs: HashSet<&Input> = loaded
        .iter()
        .flat_map(|loaded| loaded.found.inputs())
        .map(|(input, _)| input)
        .collect();
    match source {
        Source::Cluster { .. } if loaded.len() > 1 => words::count(
            loaded.iter().map(|it| it.environment.sources_read).sum(),
            "cluster",
        ),
        Source::Cluster { .. } => "the cluster".to_owned(),
        Source::Dump(_) => "kubectl's output".to_owned(),
        Source::Stdin => "standard input".to_owned(),
        Source::Paths(_) if inputs.is_empty() => "no manifests".to_owned(),
        Source::Paths(_) => words::list(["file", "kustomization", "chart"].iter().filter_map(
            |noun| {
                let count = inputs.iter().filter(|input| input.noun() == *noun).count();
                (count > 0).then(|| words::count(count, noun))
            },
        )),
    }
}

/// A cluster's inventory also has the budgets of the output directory. `--trace` may have moved a live one's place to a file.
fn is_in_cluster(budget: &Budget) -> bool {
    budget.meta.place.is_live() || budget.live.is_some() || !budget.is_generated()
}

fn and_more(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!(", and {count} more"),
    }
}
