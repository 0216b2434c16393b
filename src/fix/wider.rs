//! The last rule of the proof: what an edit does where the run itself did not look.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::due::{Consent, Due, Planned, RunSettings, by_object};
use super::objection::{Objection, Verdict, none_of, title};
use super::view::{Changed, RepoView, Sight};
use crate::engine::{self, Environment, Plan};
use crate::model::{Action, Edit, Str, Subject};
use crate::source::repo::files::{RealPath, Tree};
use crate::text::words;

/// How many budgets an objection lists.
const MOST_NAMED: usize = 4;

pub struct WiderCheck<'a> {
    settings: RunSettings<'a>,
    /// What a run over an environment of a wider view would make of it.
    plans: RefCell<HashMap<*const Environment, Rc<Planning>>>,
}

struct Planning {
    plan: Plan,
    /// The positions among its remedies of those that would edit an object.
    by_object: HashMap<Subject, Vec<usize>>,
}

/// What an edit has done in the run's own view.
pub struct InRun<'r> {
    pub changes: &'r [Changed<'r>],
    /// The edits that it makes and what they are made for, by the names of their objects.
    pub made: HashMap<&'r Str, Vec<(&'r Edit, Due<'r>)>>,
    pub consent: Consent,
}

impl<'a> WiderCheck<'a> {
    pub fn new(settings: RunSettings<'a>) -> Self {
        Self {
            settings,
            plans: RefCell::default(),
        }
    }

    /// Environments have other names and other nodes in another view, so its budgets cannot be paired
    /// with the run's. But no file may give it more changes than it gives the run.
    pub fn agrees(
        &self,
        tree: &Tree,
        view: &RepoView,
        changes: &[Changed],
        in_run: &InRun,
    ) -> Verdict {
        let guarded = || {
            changes
                .iter()
                .filter(|changed| view.is_guarded(changed.site))
        };
        let unsuited = guarded().filter(|changed| !self.suits(view, changed, in_run));
        none_of(unsuited.map(|changed| Objection::would_change_too(view, changed)))?;

        let in_run = by_file(tree, in_run.changes.iter());
        let mut objections = Vec::new();
        for (file, all) in by_file(tree, guarded()) {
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
                    about: Some(changed.observed.place.clone()),
                }));
            }
        }
        none_of(objections)
    }

    /// Whether a change is right for the pods that it concerns in a wider view.
    fn suits(&self, view: &RepoView, changed: &Changed, in_run: &InRun) -> bool {
        let Some(environment) = view.environment(changed.site) else {
            return false;
        };
        let (planning, edit) = (self.planning_of(environment), &changed.observed.edit);
        let plan = &planning.plan;
        let remedies = planning.by_object.get(&edit.object).into_iter().flatten();
        let mut ways = remedies.flat_map(|it| plan.remedies[*it].ways_in(in_run.consent.mode));
        if view.sight == Sight::Configured
            && ways.any(|way| in_run.consent.covers(way) && way.edits.contains(edit))
        {
            return true;
        }

        let mut alike = in_run
            .made
            .get(&edit.object.name)
            .into_iter()
            .flatten()
            .filter(|(made, _)| made.action == edit.action);
        if let Action::Replicas(_) = edit.action {
            return view.sight == Sight::Unlisted && alike.next().is_some();
        }
        // The config has no settings for an unlisted environment, so the engine cannot say what it wants.
        let pods = Planned::pods_under(plan, &edit.object);
        let is_known = environment.inventory.budget(&edit.object).is_some();
        (is_known && pods.is_empty())
            || (view.sight == Sight::Unlisted
                && alike
                    .any(|(made, due)| Planned::pods_under(due.planned.plan, &made.object) == pods))
    }

    fn planning_of(&self, environment: &Environment) -> Rc<Planning> {
        let mut plans = self.plans.borrow_mut();
        let planning = plans.entry(environment).or_insert_with(|| {
            let plan = engine::plan(environment, self.settings.config, self.settings.options);
            Planning {
                by_object: by_object(plan.remedies.iter()),
                plan,
            }
            .into()
        });
        planning.clone()
    }
}

fn by_file<'c>(
    tree: &Tree,
    all: impl Iterator<Item = &'c Changed<'c>>,
) -> BTreeMap<Option<RealPath>, Vec<&'c Changed<'c>>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for changed in all {
        let file = tree.identify(changed.observed.meta.place.source());
        by_file.entry(file).or_default().push(changed);
    }
    by_file
}
