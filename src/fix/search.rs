//! Looks for the changes to files that make each remedy, and keeps those that are proved.

use std::collections::HashMap;

use super::due::{Consent, Due, RunSettings, Site};
use super::objection::Verdict;
use super::proof::{Attempt, Proved, Prover};
use super::propose::{self, Aim, Proposal, Proposals, Wanted, literal};
use super::results::{FileId, Kept, Results};
use crate::engine::FoundWay;
use crate::model::{Edit, FixMode, Place, Way};
use crate::source::repo::files::RealPath;
use crate::system::progress;

pub const MOST_TRIALS_FOR_AN_EDIT: usize = 16;
/// A run may make so many trials, and this many more for each remedy, so that its time grows with their number.
const MOST_TRIALS: (usize, usize) = (500, 8);

pub struct Search<'a> {
    pub prover: Prover<'a>,
    pub results: Results<'a>,
    pub settings: RunSettings<'a>,
    pub due: &'a [Due<'a>],
    trials: usize,
}

/// Why an edit was not made.
#[derive(Clone)]
struct Refusal {
    reason: String,
    /// The value that would make it, if there is one.
    set_at: Option<Place>,
    /// The way that it is of, if a person could take that: the value is there, but pdbops may not change it.
    by_hand: Option<Box<Way>>,
}

impl Refusal {
    fn of(self, way: &Way) -> Self {
        let by_hand = self.set_at.is_some().then(|| Box::new(way.clone()));
        Self { by_hand, ..self }
    }
}

/// A proposal that has passed, and the value that it overrides.
struct Passed {
    proposal: Proposal,
    proved: Proved,
    overrides: Option<Place>,
}

impl<'a> Search<'a> {
    pub fn new(prover: Prover<'a>, settings: RunSettings<'a>, due: &'a [Due<'a>]) -> Self {
        Self {
            prover,
            results: Results::new(due),
            settings,
            due,
            trials: 0,
        }
    }

    /// Takes the best way that works for each remedy at these positions. Returns those that are left.
    pub fn make(&mut self, positions: &[usize], mode: FixMode) -> Vec<usize> {
        let mut refusals = HashMap::<_, Vec<_>>::new();
        let mut left = positions.to_vec();
        for may_delete in [false, true] {
            let consent = Consent { mode, may_delete };
            self.make_together(&left, consent);
            // Once an overlay has a number of its own, the one that it builds on may be free to change.
            loop {
                let count = left.len();
                for (number, &position) in left.iter().enumerate() {
                    let progress = format!("{} of {count}", number + 1);
                    let new = self.make_one(position, consent, &progress);
                    refusals.entry(position).or_default().extend(new);
                }
                left.retain(|position| !self.is_done(*position, consent));
                if left.len() == count {
                    break;
                }
            }
        }

        for position in &left {
            for refusal in refusals.remove(position).into_iter().flatten() {
                self.refuse(*position, refusal);
            }
        }
        left
    }

    /// Finds the way that would work, among those that ask for the least, and makes none. The ways that
    /// `tried` covers have failed already.
    pub fn try_out(&mut self, position: usize, tried: Option<FixMode>) {
        let mut ways = Vec::from_iter(
            self.due[position]
                .wanted
                .remedy
                .ways
                .iter()
                .filter(|way| Some(way.needs) > tried),
        );
        ways.sort_by_key(|way| way.needs);
        let mut found = Vec::<FoundWay>::new();
        for way in ways {
            // Not every program may run twice, so beside a replica the switch is worth knowing.
            let is_wanted = found
                .last()
                .is_none_or(|last| last.way.adds_replica() && way.deletes());
            if is_wanted && self.has_trials_left() {
                match self.try_way(position, way) {
                    Ok(new) => found.extend(new),
                    Err(refusal) => self.refuse(position, refusal.of(way)),
                }
            }
        }
        self.results.outcome_at(position).found = found;
    }

    fn try_way(&mut self, position: usize, way: &Way) -> Result<Option<FoundWay>, Refusal> {
        let consent = Consent {
            mode: way.needs.max(FixMode::Safe),
            may_delete: way.deletes(),
        };
        let mut proposals = Vec::new();
        for edit in &way.edits {
            proposals.push(match self.unproved(position, edit) {
                Some(proposal) => proposal,
                None => {
                    self.first_that_passes(position, edit, consent, "to see")?
                        .proposal
                }
            });
        }
        Ok(proposals
            .first()
            .map(Proposal::place)
            .map(|place| FoundWay {
                way: way.clone(),
                means: proposals.into_iter().map(Proposal::into_means).collect(),
                place,
            }))
    }

    /// A helmfile may read any file, so each proof builds it again in every environment. That is too slow for
    /// advice alone, which then names the first place that has the effect.
    fn unproved(&self, position: usize, edit: &Edit) -> Option<Proposal> {
        let site = self.due[position]
            .site
            .filter(|_| self.prover.views[0].has_helmfile())?;
        let proposals = self.proposals(site, self.prover.aim(position, edit), Wanted::All);
        let mut likeliest = proposals.each.into_iter().take(MOST_TRIALS_FOR_AN_EDIT);
        likeliest.find(|proposal| self.prover.moves(site, &edit.object, proposal))
    }

    /// The reason that stays is that of the best way which a person could take, or else of the best way.
    fn refuse(&mut self, position: usize, refusal: Refusal) {
        let outcome = self.results.outcome_at(position);
        if outcome.refusal.is_none() || (outcome.by_hand.is_none() && refusal.by_hand.is_some()) {
            outcome.refusal = Some(refusal.reason);
            outcome.set_at = refusal.set_at;
            outcome.by_hand = refusal.by_hand.map(|way| *way);
        }
    }

    pub fn has_trials_left(&self) -> bool {
        self.trials < MOST_TRIALS.0 + MOST_TRIALS.1 * self.due.len()
    }

    fn is_done(&self, position: usize, consent: Consent) -> bool {
        let made = self.prover.made(position);
        self.due[position]
            .open_ways(consent, made)
            .any(|way| way.edits.len() == made.len())
    }

    pub fn next_edit(&self, position: usize, way: &'a Way) -> Option<&'a Edit> {
        way.edits
            .iter()
            .find(|edit| !self.prover.made(position).contains(edit))
    }

    /// Goes through the open ways until one is complete, and returns why those before it failed. `progress` says
    /// how far the run has got.
    fn make_one(&mut self, position: usize, consent: Consent, progress: &str) -> Vec<Refusal> {
        let mut refusals = Vec::new();
        for way in self.due[position].open_ways(consent, &[]) {
            // The pass before has tried all the others.
            if way.includes(self.prover.made(position)) && way.deletes() == consent.may_delete {
                match self.make_way(position, way, consent, progress) {
                    Ok(()) => break,
                    Err(refusal) => refusals.push(refusal.of(way)),
                }
            }
        }
        refusals
    }

    fn make_way(
        &mut self,
        position: usize,
        way: &'a Way,
        consent: Consent,
        progress: &str,
    ) -> Result<(), Refusal> {
        while let Some(edit) = self.next_edit(position, way) {
            let passed = self.first_that_passes(position, edit, consent, progress)?;
            let proposal = &passed.proposal;
            self.keep(
                &[Attempt {
                    position,
                    edit,
                    proposal,
                }],
                passed.proved,
                passed.overrides.as_ref(),
            );
        }
        Ok(())
    }

    fn first_that_passes(
        &mut self,
        position: usize,
        edit: &Edit,
        consent: Consent,
        progress: &str,
    ) -> Result<Passed, Refusal> {
        let Due { wanted, site, .. } = self.due[position];
        let Some(site) = site.filter(|_| self.has_trials_left()) else {
            let reason = "this run has made as many trials as it may; run it again".to_owned();
            return Err(Refusal {
                reason,
                set_at: None,
                by_hand: None,
            });
        };

        let Proposals { each, obstacle } =
            self.proposals(site, self.prover.aim(position, edit), Wanted::All);
        let first_value = each.iter().find_map(|proposal| proposal.changes.clone());
        let (mut reason, mut set_at) = (None, None);
        for proposal in each.into_iter().take(MOST_TRIALS_FOR_AN_EDIT) {
            let _step = progress::step(format!(
                "budget {} ({progress}): trying an edit of {}",
                wanted.budget.meta, proposal.file.path
            ));
            match self.prove(
                &[Attempt {
                    position,
                    edit,
                    proposal: &proposal,
                }],
                consent,
            ) {
                Ok(proved) => {
                    let overrides = set_at.or(first_value);
                    return Ok(Passed {
                        proposal,
                        proved,
                        overrides,
                    });
                }
                Err(objections) => {
                    if let Some(new) = objections
                        .into_iter()
                        .find_map(|objection| objection.reason)
                    {
                        reason.get_or_insert(new);
                        set_at = set_at.or(proposal.changes);
                    }
                }
            }
        }

        let own_place = self.prover.aim(position, edit).budget.limit_at.to_string();
        let set_at = set_at.filter(|place| place.to_string() != own_place);
        let reason = match (reason, &set_at) {
            (Some(reason), Some(place)) => format!(
                "it takes a change of `{}` at {place}, and {reason}",
                place.excerpt
            ),
            (Some(reason), None) => reason,
            (None, _) => obstacle,
        };
        Err(Refusal {
            reason,
            set_at,
            by_hand: None,
        })
    }

    pub fn prove(&mut self, attempts: &[Attempt], consent: Consent) -> Verdict<Proved> {
        self.trials += 1;
        self.prover.prove(attempts, consent)
    }

    /// An edit that was made along with another is listed under the proposal for its line.
    pub fn keep(&mut self, attempts: &[Attempt], proved: Proved, overrides: Option<&Place>) {
        let indexed = || attempts.iter().enumerate();
        let by_position =
            HashMap::<_, _>::from_iter(indexed().map(|(index, it)| (it.position, index)));
        let by_line = HashMap::<_, _>::from_iter(
            indexed().map(|(index, it)| (self.line_of(&it.proposal.place()), index)),
        );
        let mut edits = vec![Vec::new(); attempts.len()];
        for made in &proved.made {
            let index = by_position
                .get(&made.position)
                .or_else(|| by_line.get(&self.line_of(&made.place)));
            edits[index.copied().unwrap_or(0)].push((made.position, &made.edit));
        }

        let mut all = Vec::from_iter(attempts.iter().map(|attempt| attempt.proposal).zip(edits));
        all.sort_by_key(|(proposal, _)| proposal.splice.range.start);
        for (proposal, mut edits) in all.into_iter().rev() {
            edits.sort_by_key(|(position, _)| *position);
            let own_line = edits
                .first()
                .and_then(|(position, edit)| literal::anchor(self.prover.aim(*position, edit)));
            let overrides = overrides
                .or(own_line.filter(|it| it.literal_file().is_some()))
                .filter(|_| proposal.changes.is_none());
            let file = FileId::InRepo(self.prover.tree.identify(&proposal.file.path));
            self.results
                .keep(file, &Kept::of(proposal, overrides), &edits);
        }
        self.prover.accept(proved);
    }

    pub fn line_of(&self, place: &Place) -> (Option<RealPath>, u32) {
        (self.prover.tree.identify(place.source()), place.line)
    }

    pub fn proposals(&self, site: Site, aim: Aim, wanted: Wanted) -> Proposals {
        let (views, tree) = (&self.prover.views, &self.prover.tree);
        let node = (views[0].start(site), site.node.1);
        let mut proposals = self.prover.comparing(&views[0], tree, |repos| {
            propose::all(repos, self.settings.top, node, aim, wanted)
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
}
