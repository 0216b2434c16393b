//! The one proof that every change to a file must pass, whatever proposed it. Its rules are:
//!
//! 1. It makes the edit that was meant.
//! 2. Nothing uses the file that cannot be read, or that is not certain.
//! 3. Nothing changes in any environment but budgets and sizes, and each deployer would bring that to its cluster.
//! 4. Each of those changes is an edit of a way that this run may take.
//! 5. A [`wider`](super::wider) view of the repo finds no more such changes, and none that is wrong there.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::compare::Comparison;
use super::due::{self, Consent, Due, RunSettings, Site};
use super::objection::{Objection, Verdict, none_of};
use super::propose::{Aim, Proposal};
use super::unseen::UnseenUsers;
use super::view::{Changed, Effects, RepoView};
use super::wider::{InRun, WiderCheck};
use super::{observe, undeployed};
use crate::model::{Action, Budget, Edit, FixMode, Place, Subject};
use crate::source::repo::files::{RealPath, Tree};
use crate::source::repo::programs::Renders;
use crate::text::splice::Splice;

pub struct Prover<'a> {
    settings: RunSettings<'a>,
    /// The run's own comes first.
    pub views: Vec<RepoView<'a>>,
    /// The files with the changes that have been accepted.
    pub tree: Tree,
    due: &'a [Due<'a>],
    /// What those changes have done to each of `due`.
    progress: Vec<Progress>,
    /// The positions in `due` of those that would edit an object.
    by_object: HashMap<Subject, Vec<usize>>,
    unseen: OnceCell<UnseenUsers>,
    wider: WiderCheck<'a>,
}

#[derive(Clone, Default)]
struct Progress {
    made: Vec<Edit>,
    /// These two are set once they have been read again, since their lines may have moved.
    budget: Option<Budget>,
    size: Option<(u32, Place)>,
}

/// A proposal for one edit of the remedy at this position among those that are due.
#[derive(Clone, Copy)]
pub struct Attempt<'p> {
    pub position: usize,
    pub edit: &'p Edit,
    pub proposal: &'p Proposal,
}

/// Some proposals that have passed together.
pub struct Proved {
    tree: Tree,
    /// One for each view.
    effects: Vec<Effects>,
    pub made: Vec<Made>,
}

/// An edit that a proposal makes, whether or not it was meant for it.
pub struct Made {
    pub position: usize,
    pub edit: Edit,
    /// Where the value was written.
    pub place: Place,
}

impl<'a> Prover<'a> {
    pub fn new(
        settings: RunSettings<'a>,
        views: Vec<RepoView<'a>>,
        tree: Tree,
        due: &'a [Due<'a>],
    ) -> Self {
        Self {
            settings,
            views,
            tree,
            due,
            progress: vec![Progress::default(); due.len()],
            by_object: due::by_object(due.iter().map(|it| it.wanted)),
            unseen: OnceCell::new(),
            wider: WiderCheck::new(settings),
        }
    }

    pub fn made(&self, position: usize) -> &[Edit] {
        &self.progress[position].made
    }

    pub fn aim<'s>(&'s self, position: usize, edit: &'s Edit) -> Aim<'s> {
        let (progress, wanted) = (&self.progress[position], self.due[position].wanted);
        Aim {
            edit,
            budget: progress.budget.as_ref().unwrap_or(&wanted.budget),
            size: progress.size.as_ref().or(wanted.size.as_ref()),
        }
    }

    /// Proves some proposals together. They count as made only once they are accepted.
    pub fn prove(&self, attempts: &[Attempt], consent: Consent) -> Verdict<Proved> {
        let texts = self.texts_with(attempts.iter().map(|attempt| attempt.proposal));
        let files: Vec<RealPath> = texts.keys().cloned().collect();
        let tree = self.tree.with_edits(texts);
        let namespace = self.settings.default_namespace;

        let run = &self.views[0];
        let own = self.comparing(run, &tree, |repos| run.try_edit(repos, &files, None));
        let changes = own.changes(namespace);
        let (made, undue) = self.sort_out(&changes, attempts, consent);
        check_has_effect(attempts, &made)?;
        self.check_no_user_is_unseen(attempts)?;
        self.check_view(run, &tree, &own, &changes, consent)?;
        none_of(undue)?;

        let mut in_run = InRun {
            changes: &changes,
            made: HashMap::new(),
            consent,
        };
        for Made { position, edit, .. } in &made {
            in_run
                .made
                .entry(&edit.object.name)
                .or_default()
                .push((edit, self.due[*position]));
        }
        let mut effects = Vec::new();
        for view in &self.views[1..] {
            let wider = self.comparing(view, &tree, |repos| view.try_edit(repos, &files, None));
            let changes = wider.changes(namespace);
            self.check_view(view, &tree, &wider, &changes, consent)?;
            self.wider.agrees(&self.tree, view, &changes, &in_run)?;
            effects.push(wider);
        }
        effects.insert(0, own);
        Ok(Proved {
            tree,
            effects,
            made,
        })
    }

    pub fn accept(&mut self, proved: Proved) {
        for Made { position, edit, .. } in proved.made {
            self.progress[position].made.push(edit);
        }
        self.note_new_places(&proved.effects[0]);
        for (view, effects) in self.views.iter_mut().zip(proved.effects) {
            view.accept(effects);
        }
        self.tree = proved.tree;
    }

    fn note_new_places(&mut self, effects: &Effects) {
        for (site, reread) in &effects.rereads {
            let reading = &reread.after.reading;
            for budget in reading.budgets() {
                let positions = self.due_in(*site, &self.settings.subject(&budget.meta));
                for position in positions
                    .into_iter()
                    .filter(|it| self.due[*it].site == Some(*site))
                {
                    self.progress[position].budget = Some(budget.clone());
                }
            }
            for size in observe::sizes(reading) {
                for position in self.due_in(*site, &self.settings.subject(size.meta)) {
                    self.progress[position].size = Some((size.lowest, size.place.clone()));
                }
            }
        }
    }

    /// Whether a proposal changes this object of the site at all. It is not made, and other users are not read.
    pub fn moves(&self, site: Site, object: &Subject, proposal: &Proposal) -> bool {
        let texts = self.texts_with([proposal].into_iter());
        let (run, files) = (&self.views[0], Vec::from_iter(texts.keys().cloned()));
        let effects = self.comparing(run, &self.tree.with_edits(texts), |repos| {
            run.try_edit(repos, &files, Some(site))
        });
        let changes = effects.changes(self.settings.default_namespace);
        changes
            .iter()
            .any(|changed| changed.site == site && changed.observed.edit.object == *object)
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
        let edited = |(file, proposals): (Option<RealPath>, Vec<&Proposal>)| {
            let splices = proposals.iter().map(|proposal| &proposal.splice);
            Some((file?, Splice::apply_all(&proposals[0].file.text, splices)))
        };
        by_file.into_iter().filter_map(edited).collect()
    }

    /// The positions of the remedies that would edit this object of the site's environment.
    fn due_in(&self, site: Site, object: &Subject) -> Vec<usize> {
        let environment = self.views[0].environment(site);
        let is_there = |position: &usize| {
            environment.is_some_and(|it| std::ptr::eq(self.due[*position].planned.environment, it))
        };
        self.by_object
            .get(object)
            .into_iter()
            .flatten()
            .copied()
            .filter(is_there)
            .collect()
    }

    /// The changes that are edits of an open way, and an objection to each other one that matters.
    fn sort_out(
        &self,
        changes: &[Changed],
        attempts: &[Attempt],
        consent: Consent,
    ) -> (Vec<Made>, Vec<Objection>) {
        let run = &self.views[0];
        let attempted =
            HashMap::<usize, &Edit>::from_iter(attempts.iter().map(|it| (it.position, it.edit)));
        let (mut made, mut undue) = (Vec::new(), Vec::new());
        for changed in changes {
            let edit = &changed.observed.edit;
            let is_wanted = |position: &usize| {
                let mut ways = self.due[*position].open_ways(consent, self.made(*position));
                attempted.get(position) == Some(&edit) || ways.any(|way| way.edits.contains(edit))
            };
            match self
                .due_in(changed.site, &edit.object)
                .into_iter()
                .find(is_wanted)
            {
                // Of two copies of one budget, only the one that the engine has seen counts.
                Some(position)
                    if self.due[position].site != Some(changed.site)
                        && !matches!(edit.action, Action::Replicas(_)) => {}
                Some(position) => made.push(Made {
                    position,
                    edit: edit.clone(),
                    place: changed.observed.place.clone(),
                }),
                None if self.is_guarded(run, changed.site) => {
                    undue.push(Objection::would_change_too(run, changed))
                }
                None => {}
            }
        }
        (made, undue)
    }

    fn check_no_user_is_unseen(&self, attempts: &[Attempt]) -> Verdict {
        let unseen = self
            .unseen
            .get_or_init(|| UnseenUsers::new(&self.views, self.settings.top));
        none_of(attempts.iter().filter_map(|Attempt { proposal, .. }| {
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
                let mut edited = self.due.iter().filter(|due| due.planned.plan.takes_edits);
                edited.any(|due| std::ptr::eq(due.planned.environment, environment))
            })
    }

    /// The rules that each view must pass by itself.
    fn check_view(
        &self,
        view: &RepoView,
        edited: &Tree,
        effects: &Effects,
        changes: &[Changed],
        consent: Consent,
    ) -> Verdict {
        none_of(
            self.uncertain_user(view, effects, changes, consent)
                .map(Objection::general),
        )?;
        let other_change = self.comparing(view, edited, |repos| {
            self.other_change(view, repos, effects, changes)
        });
        none_of(
            other_change
                .or_else(|| undeployed::why(view, effects))
                .map(Objection::general),
        )
    }

    /// A trial shows only what the edit does to a render, which may not be what is deployed. `--fix=all` accepts
    /// that where a budget is being fixed, since the cost of that way says so.
    fn uncertain_user(
        &self,
        view: &RepoView,
        effects: &Effects,
        changes: &[Changed],
        consent: Consent,
    ) -> Option<String> {
        let accepted = changes.iter().filter(|_| consent.mode == FixMode::All);
        let accepted = HashSet::<Site>::from_iter(accepted.map(|changed| changed.site));
        let users = effects.rereads.iter().map(|(site, _)| *site);
        users
            .filter(|site| !accepted.contains(site) && self.is_guarded(view, *site))
            .find_map(|site| {
                let mut doubts = view.node(site).reading.doubts.iter();
                let is_settled = |doubt| {
                    view.environment(site)
                        .is_some_and(|it| it.traced.settles(doubt))
                };
                let doubt = doubts
                    .find(|doubt| doubt.cause.concerns_whole_objects() && !is_settled(doubt))?;
                Some(format!(
                    "environment {} uses its file too, and is not certain, since {}",
                    view.environment_name(site),
                    doubt.reason
                ))
            })
    }

    fn other_change(
        &self,
        view: &RepoView,
        repos: Comparison,
        effects: &Effects,
        changes: &[Changed],
    ) -> Option<String> {
        let mut edits = HashMap::<Site, Vec<&Edit>>::new();
        for changed in changes {
            edits
                .entry(changed.site)
                .or_default()
                .push(&changed.observed.edit);
        }
        let reshaped = effects
            .reshaped
            .iter()
            .map(|site| (*site, "what is deployed".to_owned()));
        let guarded = effects
            .rereads
            .iter()
            .filter(|(site, _)| self.is_guarded(view, *site));
        let different = guarded.filter_map(|(site, reread)| {
            let edits = edits.get(site).map_or(&[][..], Vec::as_slice);
            Some((
                *site,
                repos.of_nodes(&reread.before, &reread.after, &effects.carriers, edits)?,
            ))
        });
        let (site, difference) = reshaped.chain(different).next()?;
        Some(format!(
            "a trial showed that more than budgets would change in environment {}: {difference}",
            view.environment_name(site)
        ))
    }
}

fn check_has_effect(attempts: &[Attempt], made: &[Made]) -> Verdict {
    let mut by_position = HashMap::<usize, Vec<&Edit>>::new();
    for Made { position, edit, .. } in made {
        by_position.entry(*position).or_default().push(edit);
    }
    let idle = attempts.iter().filter(|it| {
        by_position
            .get(&it.position)
            .is_none_or(|all| !all.contains(&it.edit))
    });
    none_of(idle.map(|attempt| Objection {
        reason: None,
        about: attempt.proposal.changes.clone(),
    }))
}
