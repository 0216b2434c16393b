//! A budget that matches no pod, and the near miss that explains it.

use super::{Fault, Findings, Scene, unverified_budget};
use crate::coverage::Doubt;
use crate::finding::{Finding, Rule};
use crate::model::{Budget, Selector, Term, Workload};

/// How many workloads are looked at for each way to miss.
const MOST_TRIED: usize = 200;

/// The budgets that select no pod, where no other rule says why.
pub(super) fn empty<'a>(scene: &'a Scene) -> impl Iterator<Item = (usize, &'a Budget)> {
    scene.budgets().filter(|(index, budget)| {
        let has_other_rule = scene.fault(*index) == Some(&Fault::Invalid)
            || budget.is_template
            || budget.is_from(&scene.analysis.environment.writer)
            || scene.coverage.doubtful[*index].iter().any(|(_, doubt)| *doubt == Doubt::Namespace);
        scene.coverage.members[*index].is_empty() && !has_other_rule
    })
}

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in empty(scene).filter(|(_, budget)| unverified_budget::hidden_by(scene, budget).is_none()) {
        let finding = |help: &str| {
            Finding::new(
                Rule::SelectsNothing,
                format!("budget {} selects no pod", budget.meta),
                &budget.selector_at,
                help,
            )
        };
        let finding = match &budget.selector {
            None => finding("add `selector.matchLabels` with the labels of the workload's pods")
                .label("with no selector, nothing is selected"),
            Some(selector) => match near_miss(scene, index, selector) {
                Some((workload, help)) => {
                    finding(&help).related(&workload.meta.place, format!("its pods have {}", workload.labels))
                }
                None => finding("select the labels of a workload's pod template, or remove the budget"),
            }
            .label(format!("no pod has `{selector}`")),
        };
        findings.on_budget(index, finding);
    }
}

fn near_miss<'a>(scene: &Scene<'a>, index: usize, selector: &Selector) -> Option<(&'a Workload, String)> {
    let (pods, budget) = (&scene.analysis.index, scene.budget(index));
    let here = pods.namespace(budget.meta.namespace());
    let fails = |workload: &Workload, term: &Term| !term.admits(workload.value_in(&workload.labels, &term.key));

    let mut candidates: Vec<usize> = scene.coverage.doubtful[index].iter().map(|(workload, _)| *workload).collect();
    for left_out in selector.terms().iter().take(16) {
        let rest = pods.candidates(selector.terms().iter().filter(|term| *term != left_out), here.clone());
        candidates.extend(rest.iter().take(MOST_TRIED).map(|&workload| workload as usize));
    }
    let scored = candidates.into_iter().map(|workload| scene.workload(workload)).filter_map(|workload| {
        let mut failed = selector.terms().iter().filter(|term| fails(workload, term));
        let (term, None) = (failed.next()?, failed.next()) else { return None };
        let wanted = term.wanted().and_then(|values| values.first()).map_or("", |value| value.as_str());
        let value = workload.labels.get(&term.key);
        let likeness = strsim::jaro_winkler(
            value.unwrap_or(&workload.meta.name),
            if value.is_some() { wanted } else { &budget.meta.name },
        );
        let is_on_object = term.admits(workload.meta.labels.get(&term.key));
        (selector.terms().len() > 1 || likeness > 0.7 || is_on_object).then_some((
            likeness + f64::from(is_on_object),
            workload,
            term,
        ))
    });
    let nearest = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    let elsewhere = pods.select(selector, 0..pods.workloads.len()).next().map(|member| scene.workload(member.workload));
    if let Some(workload) = elsewhere.filter(|_| nearest.is_none_or(|(likeness, ..)| likeness < 0.9)) {
        return Some((
            workload,
            format!("{} matches, but a budget sees only its own namespace; move it there", workload.meta.title()),
        ));
    }
    let (_, workload, term) = nearest?;
    let title = workload.meta.title();
    let help = match workload.labels.get(&term.key) {
        _ if term.admits(workload.meta.labels.get(&term.key)) => {
            format!("`{term}` is on {title} but not on its pods; select `{}`", workload.selector)
        }
        Some(value) => format!("the pods of {title} have `{}={value}`, not `{term}`", term.key),
        None => format!(
            "the pods of {title} lack `{term}`; if it is added at run time, add `selects-nothing` to `pdbops.dev/ignore`"
        ),
    };
    Some((workload, help))
}
