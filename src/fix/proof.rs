//! The one proof that every edit must pass, whatever proposed it. Its rules are:
//!
//! 1. The budget gets the number that was meant.
//! 2. Nothing uses the file that cannot be read, or that is not certain.
//! 3. Nothing but budgets' numbers changes in any environment.
//! 4. Each budget that changes is one that this run is to fix, and its new number suits it.
//! 5. A wider view of the repo finds no more such budgets, and none that covers other pods there.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::compare::Comparison;
use super::due::{Due, Planned, RunSettings, Site};
use super::propose::{Proposal, Splice};
use super::unseen::UnseenUsers;
use super::view::{Changed, Effects, RepoView, Sight};
use crate::engine::{self, Environment, Plan};
use crate::model::{Budget, Limit, Place};
use crate::source::repo::files::{RealPath, Tree};
use crate::source::repo::programs::Renders;
use crate::text::{paths, words};

pub struct Prover<'a> {
    settings: RunSettings<'a>,
    /// The run's own comes first.
    pub views: Vec<RepoView<'a>>,
    /// The files with the edits that have been proved.
    pub tree: Tree,
    due: &'a [Due<'a>],
    /// The positions in `due`, by the name of the budget.
    due_by_name: HashMap<&'a str, Vec<usize>>,
    unseen: OnceCell<UnseenUsers>,
    /// What a run over an environment of a wider view would make of it.
    plans: RefCell<HashMap<*const Environment, Rc<Plan>>>,
}

/// Why an edit is not made.
pub struct Objection {
    /// `None` if it does not set the budget's number, and so is no answer at all.
    pub reason: Option<String>,
    /// Where the number of the budget in question is written, if it is about one.
    pub about: Option<Place>,
}

/// A proposal, and the position among the due edits of the one that it is for.
pub type Attempt<'p> = (usize, &'p Proposal);

/// A due edit that has been made, by its position, and the budget's new limit.
pub type Fixed = (usize, Limit);

impl<'a> Prover<'a> {
    pub fn new(
        settings: RunSettings<'a>,
        views: Vec<RepoView<'a>>,
        tree: Tree,
        due: &'a [Due<'a>],
    ) -> Self {
        let mut due_by_name = HashMap::<_, Vec<_>>::new();
        for (position, one) in due.iter().enumerate() {
            due_by_name
                .entry(one.edit.budget.meta.name.as_str())
                .or_default()
                .push(position);
        }
        Self {
            settings,
            views,
            tree,
            due,
            due_by_name,
            unseen: OnceCell::new(),
            plans: RefCell::default(),
        }
    }

    /// Proves some proposals together. If they pass, they count as made from then on.
    pub fn prove(&mut self, attempts: &[Attempt]) -> Result<Vec<Fixed>, Vec<Objection>> {
        let texts = self.texts_with(attempts.iter().map(|(_, proposal)| *proposal));
        let files: Vec<RealPath> = texts.keys().cloned().collect();
        let edited = self.tree.with_edits(texts);

        let run = &self.views[0];
        let (fixed, effects) = self.comparing(run, &edited, |repos| {
            let effects = run.try_edit(repos, &files);
            let fixed = self.fixed_by(&effects);
            self.check_has_effect(attempts, &fixed)?;
            self.check_no_user_is_unseen(attempts)?;
            self.check_every_user_is_certain(run, &effects)?;
            self.check_only_numbers_change(run, repos, &effects)?;
            self.check_only_due_budgets_change(&effects)?;
            Ok::<_, Vec<Objection>>((fixed, effects))
        })?;

        let mut all = vec![effects];
        for view in &self.views[1..] {
            let effects = self.comparing(view, &edited, |repos| {
                let effects = view.try_edit(repos, &files);
                self.check_every_user_is_certain(view, &effects)?;
                self.check_only_numbers_change(view, repos, &effects)?;
                self.check_wider_view_agrees(view, &effects, &all[0], &fixed)?;
                Ok::<_, Vec<Objection>>(effects)
            })?;
            all.push(effects);
        }

        self.views
            .iter_mut()
            .zip(all)
            .for_each(|(view, effects)| view.accept(effects));
        self.tree = edited;
        Ok(fixed)
    }

    /// Whether a proposal changes the number of a budget at all. It is not made.
    pub fn moves(&self, site: Site, budget: &Budget, proposal: &Proposal) -> bool {
        let texts = self.texts_with([proposal].into_iter());
        let (run, files) = (&self.views[0], Vec::from_iter(texts.keys().cloned()));
        let effects = self.comparing(run, &self.tree.with_edits(texts), |repos| {
            run.try_edit(repos, &files)
        });
        effects
            .changed_budgets()
            .any(|changed| changed.site == site && self.settings.is_same(changed.before, budget))
    }

    /// Calls `then` with a view's repo as it is, and as `edited` has it.
    pub fn comparing<T>(
        &self,
        view: &RepoView,
        edited: &Tree,
        then: impl FnOnce(Comparison) -> T,
    ) -> T {
        let (repo, fresh) = (view.repo, Renders::default());
        then(Comparison {
            before: &repo.on(&self.tree, repo.renders()),
            control: &repo.on(&self.tree, &fresh),
            after: &repo.on(edited, repo.renders()),
        })
    }

    fn texts_with<'p>(
        &self,
        proposals: impl Iterator<Item = &'p Proposal>,
    ) -> BTreeMap<RealPath, String> {
        let mut by_file = BTreeMap::<_, Vec<&Proposal>>::new();
        for proposal in proposals {
            by_file
                .entry(self.tree.identify(&proposal.file.path))
                .or_default()
                .push(proposal);
        }
        by_file
            .into_iter()
            .filter_map(|(file, proposals)| {
                Some((
                    file?,
                    Splice::apply_all(
                        &proposals[0].file.text,
                        proposals.iter().map(|proposal| &proposal.splice),
                    ),
                ))
            })
            .collect()
    }

    /// The due edit of the same environment that is for this budget, and the limit with which it is met.
    fn due_for(&self, changed: &Changed) -> Option<Fixed> {
        let environment = self.views[0].environment(changed.site)?;
        self.due_by_name
            .get(changed.before.meta.name.as_str())?
            .iter()
            .find_map(|&position| {
                let Due { planned, edit, .. } = &self.due[position];
                let is_for_it = std::ptr::eq(planned.environment, environment)
                    && self.settings.is_same(changed.before, &edit.budget);
                Some((position, edit.met_by(changed.after).filter(|_| is_for_it)?))
            })
    }

    /// Of two copies of one budget, only the one that the engine has seen counts.
    fn fixed_by(&self, effects: &Effects) -> Vec<Fixed> {
        let due = effects.changed_budgets().filter_map(|changed| {
            self.due_for(&changed)
                .filter(|(position, _)| self.due[*position].site == changed.site)
        });
        due.collect()
    }

    fn check_has_effect(
        &self,
        attempts: &[Attempt],
        fixed: &[Fixed],
    ) -> Result<(), Vec<Objection>> {
        let limits: HashMap<usize, Limit> = fixed.iter().copied().collect();
        let idle = attempts.iter().filter(|(position, proposal)| {
            !limits
                .get(position)
                .is_some_and(|limit| proposal.limit.is_none_or(|meant| meant == *limit))
        });
        none_of(idle.map(|(_, proposal)| Objection {
            reason: None,
            about: proposal.changes.clone(),
        }))
    }

    fn check_no_user_is_unseen(&self, attempts: &[Attempt]) -> Result<(), Vec<Objection>> {
        let unseen = self
            .unseen
            .get_or_init(|| UnseenUsers::new(&self.views, self.settings.top));
        none_of(attempts.iter().filter_map(|(_, proposal)| {
            let reason = unseen.of(&self.tree.identify(&proposal.file.path)?)?;
            Some(Objection {
                reason: Some(reason.clone()),
                about: proposal.changes.clone(),
            })
        }))
    }

    /// An example is guarded too if the run is about it.
    fn is_guarded(&self, view: &RepoView, site: Site) -> bool {
        view.is_guarded(site)
            || view.environment(site).is_some_and(|environment| {
                self.due
                    .iter()
                    .any(|due| std::ptr::eq(due.planned.environment, environment))
            })
    }

    /// A trial shows only what the edit does to a render, which may not be what is deployed.
    fn check_every_user_is_certain(
        &self,
        view: &RepoView,
        effects: &Effects,
    ) -> Result<(), Vec<Objection>> {
        let users = effects.rereads.iter().map(|(site, _)| *site);
        let doubts = users
            .filter(|site| self.is_guarded(view, *site))
            .filter_map(|site| {
                let mut doubts = view.node(site).reading.doubts.iter();
                Some((
                    site,
                    doubts.find(|doubt| doubt.cause.concerns_whole_objects())?,
                ))
            });
        none_of(doubts.take(1).map(|(site, doubt)| Objection {
            reason: Some(format!(
                "environment {} uses its file too, and is not certain, since {}",
                view.environment_name(site),
                doubt.reason
            )),
            about: None,
        }))
    }

    fn check_only_numbers_change(
        &self,
        view: &RepoView,
        repos: Comparison,
        effects: &Effects,
    ) -> Result<(), Vec<Objection>> {
        let reshaped = effects
            .reshaped
            .iter()
            .map(|site| (*site, "what is deployed".to_owned()));
        let guarded = effects
            .rereads
            .iter()
            .filter(|(site, _)| self.is_guarded(view, *site));
        let different = guarded.filter_map(|(site, reread)| {
            Some((
                *site,
                repos.of_nodes(&reread.before, &reread.after, &effects.carriers)?,
            ))
        });
        none_of(reshaped.chain(different).take(1).map(|(site, difference)| {
            let environment = view.environment_name(site);
            let reason = format!("a trial showed that more than budgets would change in environment {environment}: {difference}");
            Objection { reason: Some(reason), about: None }
        }))
    }

    fn check_only_due_budgets_change(&self, effects: &Effects) -> Result<(), Vec<Objection>> {
        let run = &self.views[0];
        let undue = effects.changed_budgets().filter(|changed| {
            self.is_guarded(run, changed.site) && self.due_for(changed).is_none()
        });
        none_of(undue.map(|changed| would_change_too(run, &changed)))
    }

    /// Environments have other names and other nodes in another view, so its budgets cannot be paired
    /// with the run's. But no file may give it more changed budgets than it gives the run.
    fn check_wider_view_agrees(
        &self,
        view: &RepoView,
        effects: &Effects,
        in_run: &Effects,
        fixed: &[Fixed],
    ) -> Result<(), Vec<Objection>> {
        let guarded: Vec<Changed> = effects
            .changed_budgets()
            .filter(|changed| view.is_guarded(changed.site))
            .collect();
        let unsuited = guarded
            .iter()
            .filter(|changed| !self.suits(view, changed, fixed));
        none_of(unsuited.map(|changed| would_change_too(view, changed)))?;

        let in_run = self.by_file(in_run.changed_budgets());
        let mut objections = Vec::new();
        for (file, all) in self.by_file(guarded.into_iter()) {
            if all.len() > in_run.get(&file).map_or(0, Vec::len) {
                let users = words::list(
                    all.iter()
                        .take(MOST_NAMED)
                        .map(|changed| title(view, changed)),
                );
                let reason = format!(
                    "its file serves budgets that this run was not asked to fix; the edit would change {users}"
                );
                objections.extend(all.iter().map(|changed| Objection {
                    reason: Some(reason.clone()),
                    about: Some(changed.before.limit_at.clone()),
                }));
            }
        }
        none_of(objections.into_iter())
    }

    fn by_file<'c>(
        &self,
        all: impl Iterator<Item = Changed<'c>>,
    ) -> BTreeMap<Option<RealPath>, Vec<Changed<'c>>> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for changed in all {
            by_file
                .entry(self.tree.identify(changed.before.meta.place.source()))
                .or_default()
                .push(changed);
        }
        by_file
    }

    /// Whether a budget's new number is right for the pods that it covers in a wider view.
    fn suits(&self, view: &RepoView, changed: &Changed, fixed: &[Fixed]) -> bool {
        let Some(environment) = view.environment(changed.site) else {
            return false;
        };
        let plan = self.plan_of(environment);
        let Some(budget) = environment
            .inventory
            .budgets
            .iter()
            .find(|budget| self.settings.is_same(changed.before, budget))
        else {
            return false;
        };
        let pods = Planned::pods_under(&plan, budget);
        if pods.is_empty() {
            return true;
        }
        match view.sight {
            // The config has no settings for this environment, so the engine cannot say what it wants.
            Sight::Unlisted => {
                let mut due = fixed.iter().map(|(position, _)| &self.due[*position]);
                due.any(|due| {
                    due.edit.met_by(changed.after).is_some()
                        && due.edit.budget.meta.name == budget.meta.name
                        && Planned::pods_under(due.planned.plan, &due.edit.budget) == pods
                })
            }
            Sight::Configured => plan.wanted_edits.iter().any(|edit| {
                edit.budget.meta.key() == budget.meta.key() && edit.met_by(changed.after).is_some()
            }),
        }
    }

    fn plan_of(&self, environment: &Environment) -> Rc<Plan> {
        let mut plans = self.plans.borrow_mut();
        let plan = plans.entry(environment).or_insert_with(|| {
            engine::plan(environment, self.settings.config, self.settings.options).into()
        });
        plan.clone()
    }
}

/// How many budgets an objection lists.
const MOST_NAMED: usize = 4;

fn none_of(objections: impl Iterator<Item = Objection>) -> Result<(), Vec<Objection>> {
    let objections: Vec<Objection> = objections.collect();
    if objections.is_empty() {
        Ok(())
    } else {
        Err(objections)
    }
}

fn would_change_too(view: &RepoView, changed: &Changed) -> Objection {
    Objection {
        reason: Some(format!(
            "a trial showed that budget {} would change too",
            title(view, changed)
        )),
        about: Some(changed.before.limit_at.clone()),
    }
}

/// "shop/web in environment prod".
fn title(view: &RepoView, changed: &Changed) -> String {
    match view.environment_name(changed.site) {
        name if matches!(paths::file_name(name), "." | "..") => changed.before.meta.to_string(),
        name => format!("{} in environment {name}", changed.before.meta),
    }
}
