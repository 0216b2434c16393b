//! Looks for an edit for each budget that wants one, and keeps those that are proved.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::due::{Due, Planned, RunSettings, Site};
use super::proof::{Attempt, Objection, Prover};
use super::propose::{self, Aim, File, Proposal, Proposals, literal};
use super::results::{Edits, Results};
use super::view::RepoView;
use crate::engine::Outcome;
use crate::model::{Amount, Budget, Limit, Place};
use crate::source::repo::files::RealPath;
use crate::system::progress;
use crate::text::words;

const MOST_TRIALS_FOR_A_BUDGET: usize = 16;
const MOST_TRIALS: usize = 500;

/// Whether [`find`] will try any edit in the repo, and so must be given every view of it.
pub fn needs_other_views(all: &[Planned]) -> bool {
    let mut in_repo = all
        .iter()
        .filter(|planned| planned.is_editable && planned.deployed.is_some());
    in_repo.any(|planned| {
        planned
            .wanted_edits()
            .iter()
            .any(|edit| planned.stored_text(&edit.budget).is_none())
    })
}

/// `views` has the run's own first.
pub fn find<'a>(settings: RunSettings<'a>, all: &[Planned<'a>], views: Vec<RepoView<'a>>) -> Edits {
    let mut results = Results::default();
    let (mut due, mut explained) = (Vec::new(), Vec::new());
    for &planned in all {
        let sites = Sites::new(&views[0], planned, settings);
        let mut stored = Vec::new();
        for edit in planned.wanted_edits() {
            match sites.of(&edit.budget).filter(|_| planned.is_editable) {
                _ if planned.stored_text(&edit.budget).is_some() => stored.push(edit),
                Some(site) => due.push(Due {
                    planned,
                    edit,
                    site,
                }),
                None => results.refuse(
                    planned,
                    edit,
                    "this run cannot change its file".to_owned(),
                    None,
                ),
            }
        }
        results.edit_output_directory(planned, &stored);

        let budgets = planned
            .plan
            .explanations
            .iter()
            .flat_map(|explanation| &explanation.budgets);
        let rendered = budgets
            .map(|explained| &explained.budget)
            .filter(|budget| budget.limit_at.literal_file().is_none());
        explained.extend(rendered.filter_map(|budget| Some((planned, sites.of(budget)?, budget))));
    }

    let tree = views[0].repo.tree().clone();
    let mut search = EditSearch {
        prover: Prover::new(settings, views, tree, &due),
        settings,
        due: &due,
        trials: 0,
        results,
    };
    search.fix_literals_together();
    search.fix_one_by_one();
    for (planned, site, budget) in explained {
        search.locate(planned, site, budget);
    }
    search.results.into_edits(&search.prover.tree)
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
            .rfind(|(_, copy)| self.settings.is_same(copy, budget));
        own.map(|(site, _)| *site)
    }
}

struct EditSearch<'a> {
    prover: Prover<'a>,
    settings: RunSettings<'a>,
    due: &'a [Due<'a>],
    trials: usize,
    results: Results,
}

impl EditSearch<'_> {
    /// Most numbers are written in their own manifests, and a repo may have thousands. Those are tried
    /// all at once, so that a kustomization is built once and not once for each.
    ///
    /// The proposals that an objection is about are left for later. If it names none, each half is tried.
    fn fix_literals_together(&mut self) {
        let mut batches = vec![Vec::from_iter(0..self.due.len())];
        while let Some(batch) = batches.pop().filter(|_| self.trials < MOST_TRIALS) {
            let proposals = self.literal_proposals(&batch);
            if proposals.is_empty() {
                continue;
            }
            let _step = progress::step(format!(
                "trying to edit {}",
                words::count(proposals.len(), "budget")
            ));
            let attempts: Vec<Attempt> = proposals
                .iter()
                .map(|(position, proposal)| (*position, proposal))
                .collect();
            let Err(objections) = self.attempt(&attempts, None) else {
                continue;
            };

            let line_of = |place: &Place| (self.prover.tree.identify(place.source()), place.line);
            let blamed: HashSet<_> = objections
                .iter()
                .filter_map(|objection| objection.about.as_ref().map(line_of))
                .collect();
            let innocent = attempts.iter().filter(|(_, proposal)| {
                proposal
                    .changes
                    .as_ref()
                    .is_none_or(|place| !blamed.contains(&line_of(place)))
            });
            let mut rest: Vec<usize> = innocent.map(|(position, _)| *position).collect();
            if rest.len() < attempts.len() {
                batches.push(rest);
            } else if rest.len() > 1 {
                batches.extend([rest.split_off(rest.len() / 2), rest]);
            }
        }
    }

    /// One for each line. Two environments that share a line may want different numbers on it.
    fn literal_proposals(&self, positions: &[usize]) -> Vec<(usize, Proposal)> {
        let mut by_file = BTreeMap::<String, Vec<(usize, Budget)>>::new();
        for &position in positions
            .iter()
            .filter(|&&position| !self.results.is_fixed(&self.due[position]))
        {
            let due = &self.due[position];
            let budget = self.as_it_is_now(due.site, &due.edit.budget);
            if let Some(path) = literal::file_of(&budget) {
                by_file
                    .entry(path.to_owned())
                    .or_default()
                    .push((position, budget));
            }
        }

        let (mut proposals, mut lines) = (Vec::new(), HashSet::new());
        for (path, mut budgets) in by_file {
            let Some(file) = File::open(&self.prover.tree, &path, self.settings.top) else {
                continue;
            };
            let real = self.prover.tree.identify(&path);
            budgets.retain(|(_, budget)| {
                lines.insert((real.clone(), budget.limit_at.line, budget.limit_at.column))
            });
            let manifests = literal::Manifests::new(&file.text);
            for (position, budget) in budgets {
                let proposal = manifests.proposal(&file, &budget, self.due[position].edit.best());
                proposals.extend(proposal.ok().map(|proposal| (position, proposal)));
            }
        }
        proposals
    }

    fn fix_one_by_one(&mut self) {
        let mut left = Vec::from_iter(0..self.due.len());
        left.retain(|&position| !self.results.is_fixed(&self.due[position]));
        // Once an overlay has a number of its own, the one that it builds on may be free to change.
        loop {
            for (number, &position) in left.iter().enumerate() {
                if !self.results.is_fixed(&self.due[position]) {
                    self.fix(position, &format!("{} of {}", number + 1, left.len()));
                }
            }
            let count = left.len();
            left.retain(|&position| !self.results.is_fixed(&self.due[position]));
            if left.len() == count {
                break;
            }
        }
    }

    /// Makes the first proposal for one budget that is proved. `progress` says how far the run has got.
    fn fix(&mut self, position: usize, progress: &str) {
        let Due {
            planned,
            edit,
            site,
        } = self.due[position];
        if self.trials >= MOST_TRIALS {
            let reason = format!("this run has made its {MOST_TRIALS} trials; run it again");
            return self.results.refuse(planned, edit, reason, None);
        }

        let budget = self.as_it_is_now(site, &edit.budget);
        let Proposals { each, obstacle } = self.proposals(site, &budget, &edit.limits);
        let (mut refusal, mut set_at) = (None, None);
        for (index, proposal) in each.iter().enumerate().take(MOST_TRIALS_FOR_A_BUDGET) {
            let _step = progress::step(format!(
                "fixing budget {} ({progress}): trying an edit of {}",
                budget.meta, proposal.file.path
            ));
            let later = each[index..]
                .iter()
                .find_map(|other| other.changes.as_ref());
            let overridden = set_at
                .as_ref()
                .or(later)
                .filter(|_| proposal.changes.is_none());
            let Err(objections) = self.attempt(&[(position, proposal)], overridden) else {
                return;
            };
            if let Some(reason) = objections
                .into_iter()
                .find_map(|objection| objection.reason)
            {
                refusal.get_or_insert(reason);
                set_at = set_at.or(proposal.changes.clone());
            }
        }

        let set_at = set_at.filter(|place| place.to_string() != budget.limit_at.to_string());
        let reason = match (refusal, &set_at) {
            (Some(reason), Some(place)) => format!(
                "its number comes from `{}` at {place}, and {reason}",
                place.excerpt
            ),
            (Some(reason), None) => reason,
            (None, _) => obstacle,
        };
        self.results.refuse(planned, edit, reason, set_at);
    }

    /// `overridden` is the value that a proposal leaves as it is, and takes the place of.
    fn attempt(
        &mut self,
        attempts: &[Attempt],
        overridden: Option<&Place>,
    ) -> Result<(), Vec<Objection>> {
        self.trials += 1;
        let fixed = self.prover.prove(attempts)?;

        // A budget that was fixed along with another is listed under the edit of its line.
        let tree = &self.prover.tree;
        let by_file: HashMap<_, _> = attempts
            .iter()
            .map(|(_, proposal)| (tree.identify(&proposal.file.path), *proposal))
            .collect();
        for (position, limit) in fixed {
            let due = &self.due[position];
            let own = by_file.get(&tree.identify(due.edit.budget.limit_at.source()));
            let proposal = own.copied().unwrap_or(attempts[0].1);
            self.results.keep(tree, due, limit, proposal, overridden);
        }
        Ok(())
    }

    /// An earlier edit may have changed the budget's number, or moved its lines.
    fn as_it_is_now(&self, site: Site, planned: &Budget) -> Budget {
        let mut budgets = self.prover.views[0].node(site).reading.budgets();
        match budgets.find(|budget| self.settings.is_same(budget, planned)) {
            // Only the engine can work such a limit out.
            Some(now) if now.all_but().is_some() => Budget {
                limit: planned.limit,
                ..now.clone()
            },
            Some(now) => Budget {
                meta: planned.meta.clone(),
                ..now.clone()
            },
            None => planned.clone(),
        }
    }

    fn proposals(&self, site: Site, budget: &Budget, limits: &[Limit]) -> Proposals {
        let (views, tree) = (&self.prover.views, &self.prover.tree);
        let aim = Aim {
            budget,
            limits,
            start: views[0].start(site),
            node: site.node.1,
        };
        let mut proposals = self.prover.comparing(&views[0], tree, |repos| {
            propose::all(repos, self.settings.top, aim)
        });

        // An override in a shared file may pass once the others have their own, but it would wait
        // there for the next environment.
        let is_shared = |file: RealPath| {
            views
                .iter()
                .any(|view| view.count_environments_with(&file) > 1)
        };
        proposals.each.sort_by_cached_key(|proposal| {
            proposal.changes.is_none() && tree.identify(&proposal.file.path).is_some_and(is_shared)
        });
        proposals
    }

    /// Finds the value that sets a budget's number, as the first whose change moves it.
    fn locate(&mut self, planned: Planned, site: Site, budget: &Budget) {
        let Some(limit) = budget.limit else {
            return;
        };
        let proposals = self.proposals(site, budget, &[neighbour_of(limit)]).each;
        let changing = proposals
            .into_iter()
            .filter(|proposal| proposal.changes.is_some());
        let found = changing
            .take(MOST_TRIALS_FOR_A_BUDGET)
            .find(|proposal| self.prover.moves(site, budget, proposal));
        if let Some(proposal) = found {
            self.results.record(
                planned,
                budget,
                Outcome {
                    result: None,
                    set_at: proposal.changes,
                },
            );
        }
    }
}

/// Another limit of the same form.
fn neighbour_of(limit: Limit) -> Limit {
    let beside = |number: u32| if number > 1 { number - 1 } else { number + 1 };
    let other = match limit.amount() {
        Amount::Count(count) => Amount::Count(beside(count)),
        Amount::Percent(percent) => Amount::Percent(beside(percent)),
    };
    match limit {
        Limit::MinAvailable(_) => Limit::MinAvailable(other),
        Limit::MaxUnavailable(_) => Limit::MaxUnavailable(other),
    }
}
