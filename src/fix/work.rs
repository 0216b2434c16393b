//! Decides what a run makes and what it only tries out, and does both.

use std::collections::HashMap;

use super::due::{Due, Planned, RunSettings, Site};
use super::proof::Prover;
use super::propose::File;
use super::results::Edits;
use super::search::Search;
use super::stored;
use super::view::RepoView;
use crate::engine::plan::BudgetRemedy;
use crate::model::{Budget, FixMode, Subject};
use crate::source::repo::files::Tree;

/// How much of the repo [`find`] must be given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It has nothing to do.
    Nothing,
    /// It changes no file of the repo, and at most tries a change out.
    OwnView,
    EveryView,
}

/// `top` is that of the checkout.
pub fn need(all: &[Planned], mode: FixMode, tree: &Tree, top: &str) -> Need {
    let (mut need, mut files) = (Need::Nothing, OwnFiles::new(tree, top));
    for &planned in all {
        for wanted in planned.remedies() {
            let is_to_be_made = Due {
                planned,
                wanted,
                site: None,
            }
            .is_to_be_made(mode);
            let is_in_repo =
                planned.deployed.is_some() && planned.stored_text(&wanted.budget).is_none();
            if is_to_be_made && is_in_repo && planned.is_editable {
                return Need::EveryView;
            }
            if is_to_be_made || (is_in_repo && files.is_worth_trying_out(wanted)) {
                need = Need::OwnView;
            }
        }
        if !planned.plan.explanations.is_empty() {
            need = Need::OwnView;
        }
    }
    need
}

/// `views` has the run's own first.
pub fn find<'a>(
    settings: RunSettings<'a>,
    mode: FixMode,
    all: &[Planned<'a>],
    views: Vec<RepoView<'a>>,
) -> Edits {
    let sites = Vec::from_iter(
        all.iter()
            .map(|planned| Sites::new(&views[0], *planned, settings)),
    );
    let mut due = Vec::new();
    for (&planned, sites) in all.iter().zip(&sites) {
        due.extend(planned.remedies().map(|wanted| {
            Due {
                planned,
                wanted,
                site: sites
                    .of(&wanted.budget)
                    .filter(|_| planned.stored_text(&wanted.budget).is_none()),
            }
        }));
    }

    let tree = views[0].repo.tree();
    let mut search = Search::new(
        Prover::new(settings, views, tree.clone(), &due),
        settings,
        &due,
    );
    stored::make(&due, mode, &mut search.results);

    let (mut to_make, mut to_try, mut files) =
        (Vec::new(), Vec::new(), OwnFiles::new(tree, settings.top));
    for (position, &one) in due.iter().enumerate() {
        let Due {
            planned,
            wanted,
            site,
        } = one;
        match (site, one.is_to_be_made(mode)) {
            _ if planned.stored_text(&wanted.budget).is_some() => {}
            (Some(_), true) if planned.is_editable => to_make.push(position),
            (_, true) => {
                let outcome = search.results.outcome_at(position);
                outcome.refusal = Some("this run cannot change its file".to_owned());
            }
            (Some(_), false) if files.is_worth_trying_out(wanted) => to_try.push(position),
            (_, false) => {}
        }
    }

    // The trials come first, so that the places which they find are those in the files as they are.
    let (mut one_by_one, in_shared_lines): (Vec<_>, Vec<_>) = to_try
        .into_iter()
        .partition(|it| !due[*it].wanted.budget.may_share_line);
    one_by_one.extend(search.try_out_together(&in_shared_lines));
    for position in one_by_one {
        search.try_out(position, None);
    }
    for position in search.make(&to_make, mode) {
        if search.prover.made(position).is_empty() {
            search.try_out(position, Some(mode));
        }
    }
    for (&planned, sites) in all.iter().zip(&sites) {
        explain(&mut search, planned, sites);
    }
    search.results.into_edits()
}

fn explain(search: &mut Search, planned: Planned, sites: &Sites) {
    for explanation in &planned.plan.explanations {
        search.find_switch(planned, explanation);
        let budgets = explanation
            .budgets
            .iter()
            .map(|explained| &explained.budget);
        for budget in budgets.filter(|budget| budget.limit_at.literal_file().is_none()) {
            if let Some(site) = sites.of(budget) {
                search.locate(planned, site, budget);
            }
        }
    }
}

/// Remembers which files can be edited.
struct OwnFiles<'a> {
    tree: &'a Tree,
    top: &'a str,
    are_editable: HashMap<&'a str, bool>,
}

impl<'a> OwnFiles<'a> {
    fn new(tree: &'a Tree, top: &'a str) -> Self {
        Self {
            tree,
            top,
            are_editable: HashMap::new(),
        }
    }

    /// Whether only a trial can tell what to advise, and where. That takes renders, which a number that is the
    /// budget's alone, in a file that can be edited, is not worth.
    fn is_worth_trying_out(&mut self, wanted: &'a BudgetRemedy) -> bool {
        let budget = &wanted.budget;
        let path = budget.limit_at.source();
        budget.is_from_chart
            || budget.may_share_line
            || !*self
                .are_editable
                .entry(path)
                .or_insert_with(|| File::open(self.tree, path, self.top).is_ok())
    }
}

/// Finds the node that a budget of one environment comes from.
struct Sites<'a> {
    by_name_and_file: HashMap<(&'a str, &'a str), Vec<(Site, &'a Budget)>>,
    settings: RunSettings<'a>,
}

impl<'a> Sites<'a> {
    fn new(run: &RepoView, planned: Planned<'a>, settings: RunSettings<'a>) -> Self {
        let by_name_and_file = planned
            .deployed
            .map(|deployed| run.budgets_of(deployed))
            .unwrap_or_default();
        Self {
            by_name_and_file,
            settings,
        }
    }

    /// Of two copies, the engine has seen the later.
    fn of(&self, budget: &Budget) -> Option<Site> {
        let copies = self
            .by_name_and_file
            .get(&(budget.meta.name.as_str(), budget.meta.place.source()))?;
        let own = copies
            .iter()
            .rfind(|(_, copy)| self.settings.subject(&copy.meta) == Subject::from(&budget.meta));
        own.map(|(site, _)| *site)
    }
}
