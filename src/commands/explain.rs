//! `pdbops explain`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Exit;
use super::output::{self, Output};
use super::pick::Need;
use super::project::Project;
use crate::analysis::Analysis;
use crate::cli::{ChangeArgs, ExplainArgs};
use crate::coverage::Coverage;
use crate::finding::Rule;
use crate::model::Meta;
use crate::report::explain;
use crate::rules::{self, Scene};
use crate::system::failure::failure;
use crate::words;

/// `NAMESPACE/NAME`, `Kind/NAME`, `NAMESPACE/Kind/NAME` or `NAME`.
fn is_named(meta: &Meta, subject: &str) -> bool {
    let mut parts = subject.rsplit('/');
    parts.next() == Some(&meta.name)
        && parts.all(|part| part == meta.namespace().unwrap_or("_") || part.eq_ignore_ascii_case(&meta.kind))
}

pub fn run(args: &ExplainArgs, output: Output) -> Result<Exit> {
    if let Ok(rule) = args.subject.parse::<Rule>() {
        output::print(explain::rule(rule, output.paint))?;
        return Ok(Exit::Done);
    }
    let project = Project::here(&args.source)?;
    let loaded = project.load(Need::Any, false)?;
    let options = project.options(&ChangeArgs::default());
    let (mut pages, mut known, mut is_complete) = (Vec::new(), Vec::new(), true);
    for one in &loaded {
        let analysis = Analysis::new(&one.environment, &project.config, &options);
        is_complete &= output::log_gaps(&analysis);
        known.extend(analysis.workloads().map(|(_, workload)| workload.meta.to_string()));
        let unedited = BTreeMap::new();
        let budgets = analysis.budgets_after(&unedited);
        let coverage = Coverage::new(&analysis.index, &budgets);
        let scene = Scene::new(&analysis, budgets, &coverage);
        let heading = if loaded.len() > 1 {
            format!("Environment {}\n\n", words::printable(&one.environment.name))
        } else {
            String::new()
        };
        let all = analysis.inventory().workloads.iter().enumerate();
        for (index, _) in all.filter(|(_, workload)| {
            is_named(&workload.meta, &args.subject) && options.covers(workload.meta.namespace())
        }) {
            pages.push(format!("{heading}{}", explain::workload(&scene, index, &rules::run(&scene), output.paint)));
        }
    }
    output::print(pages.join("\n"))?;
    output::log_coverage(&loaded);
    if pages.is_empty() {
        let names = known.iter().map(String::as_str).chain(Rule::ALL.iter().map(|rule| rule.as_str()));
        return Err(failure(
            words::unknown("workload or rule", &args.subject, names),
            "`pdbops plan -v` lists the workloads",
        ));
    }
    Ok(Exit::of(is_complete, false))
}
