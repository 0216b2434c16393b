//! Looks for the changes to files that make each remedy, and keeps those that are proved.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::due::{Consent, Due, RunSettings, Site};
use super::objection::Verdict;
use super::proof::{Attempt, Proved, Prover};
use super::propose::{self, Aim, File, Proposal, Proposals, literal};
use super::results::{FileId, Kept, Results};
use crate::engine::FoundWay;
use crate::model::{Edit, FixMode, Place, Way};
use crate::source::repo::files::RealPath;
use crate::system::progress;
use crate::text::words;

pub const MOST_TRIALS_FOR_AN_EDIT: usize = 16;
/// A run may make so many trials, and this many more for each remedy, so that its time grows with their number.
const MOST_TRIALS: (usize, usize) = (500, 4);

pub struct Search<'a> {
    pub prover: Prover<'a>,
    pub results: Results<'a>,
    pub settings: RunSettings<'a>,
    due: &'a [Due<'a>],
    trials: usize,
}

/// Why an edit was not made.
#[derive(Clone)]
struct Refusal {
    reason: String,
    /// The value that would make it, if there is one.
    set_at: Option<Place>,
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
        let mut refusals = HashMap::new();
        let mut left = positions.to_vec();
        for may_delete in [false, true] {
            let consent = Consent { mode, may_delete };
            while self.make_literals_together(&left, consent) {}
            // Once an overlay has a number of its own, the one that it builds on may be free to change.
            loop {
                let count = left.len();
                for (number, &position) in left.iter().enumerate() {
                    let progress = format!("{} of {count}", number + 1);
                    if let Err(refusal) = self.make_one(position, consent, &progress) {
                        refusals.entry(position).or_insert(refusal);
                    }
                }
                left.retain(|position| !self.is_done(*position, consent));
                if left.len() == count {
                    break;
                }
            }
        }

        for position in &left {
            if let Some(refusal) = refusals.remove(position) {
                self.refuse(*position, refusal);
            }
        }
        left
    }

    /// Finds the way that would work, among those that ask for the least, and makes none. The ways that
    /// `tried` covers have failed already.
    pub fn try_out(&mut self, position: usize, tried: Option<FixMode>) {
        let Due {
            planned, wanted, ..
        } = self.due[position];
        let mut ways = Vec::from_iter(
            wanted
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
                    Err(refusal) => self.refuse(position, refusal),
                }
            }
        }
        self.results.outcome(planned, &wanted.budget.meta).found = found;
    }

    fn try_way(&mut self, position: usize, way: &Way) -> Result<Option<FoundWay>, Refusal> {
        let consent = Consent {
            mode: way.needs.max(FixMode::Safe),
            may_delete: way.deletes(),
        };
        let mut proposals = Vec::new();
        for edit in &way.edits {
            proposals.push(
                self.first_that_passes(position, edit, consent, "to see")?
                    .proposal,
            );
        }
        Ok(proposals
            .first()
            .map(Proposal::place)
            .map(|place| FoundWay {
                way: way.clone(),
                settings: proposals
                    .into_iter()
                    .map(|proposal| proposal.setting)
                    .collect(),
                place,
            }))
    }

    /// The first reason is that of the best way, and stays.
    fn refuse(&mut self, position: usize, refusal: Refusal) {
        let Due {
            planned, wanted, ..
        } = self.due[position];
        let outcome = self.results.outcome(planned, &wanted.budget.meta);
        outcome.refusal.get_or_insert(refusal.reason);
        outcome.set_at = outcome.set_at.take().or(refusal.set_at);
    }

    fn has_trials_left(&self) -> bool {
        self.trials < MOST_TRIALS.0 + MOST_TRIALS.1 * self.due.len()
    }

    fn is_done(&self, position: usize, consent: Consent) -> bool {
        let made = self.prover.made(position);
        self.due[position]
            .open_ways(consent, made)
            .any(|way| way.edits.len() == made.len())
    }

    fn next_edit(&self, position: usize, way: &'a Way) -> Option<&'a Edit> {
        way.edits
            .iter()
            .find(|edit| !self.prover.made(position).contains(edit))
    }

    /// Most values are written in their own manifests, and a repo may have thousands. Those are tried all at
    /// once, so that a file is read and a kustomization is built once, and not once for each. This makes the
    /// next edit of each best way, and returns whether it has made any.
    ///
    /// The proposals that an objection is about are left for later. If it names none, each half is tried.
    fn make_literals_together(&mut self, positions: &[usize], consent: Consent) -> bool {
        let (mut batches, mut has_made_any) = (vec![positions.to_vec()], false);
        while let Some(batch) = batches.pop().filter(|_| self.has_trials_left()) {
            let proposals = self.literal_proposals(&batch, consent);
            if proposals.is_empty() {
                continue;
            }
            let _step = progress::step(format!(
                "trying to edit {}",
                words::count(proposals.len(), "budget")
            ));
            let attempts =
                Vec::from_iter(proposals.iter().map(|(position, edit, proposal)| Attempt {
                    position: *position,
                    edit,
                    proposal,
                }));
            let objections = match self.prove(&attempts, consent) {
                Ok(proved) => {
                    self.keep(&attempts, proved, None);
                    has_made_any = true;
                    continue;
                }
                Err(objections) => objections,
            };

            let blamed = objections
                .iter()
                .filter_map(|objection| objection.about.as_ref());
            let blamed = HashSet::<_>::from_iter(blamed.map(|place| self.line_of(place)));
            let innocent = attempts
                .iter()
                .filter(|it| !blamed.contains(&self.line_of(&it.proposal.place())));
            let mut rest = Vec::from_iter(innocent.map(|attempt| attempt.position));
            if rest.len() < attempts.len() {
                batches.push(rest);
            } else if rest.len() > 1 {
                batches.extend([rest.split_off(rest.len() / 2), rest]);
            }
        }
        has_made_any
    }

    fn line_of(&self, place: &Place) -> (Option<RealPath>, u32) {
        (self.prover.tree.identify(place.source()), place.line)
    }

    /// One for each value. Two environments that share one may want different numbers there.
    fn literal_proposals(
        &self,
        positions: &[usize],
        consent: Consent,
    ) -> Vec<(usize, &'a Edit, Proposal)> {
        let mut by_file = BTreeMap::<&str, Vec<(usize, &Edit)>>::new();
        for &position in positions {
            let best = self.due[position]
                .open_ways(consent, self.prover.made(position))
                .next();
            if let Some(edit) = best.and_then(|way| self.next_edit(position, way))
                && let Some(path) = literal::file_of(self.prover.aim(position, edit))
            {
                by_file.entry(path).or_default().push((position, edit));
            }
        }

        let (mut proposals, mut values) = (Vec::new(), HashSet::new());
        for (path, edits) in by_file {
            let Ok(file) = File::open(&self.prover.tree, path, self.settings.top) else {
                continue;
            };
            let (real, manifests) = (
                self.prover.tree.identify(path),
                literal::Manifests::new(&file.text),
            );
            for (position, edit) in edits {
                let aim = self.prover.aim(position, edit);
                if values.insert((
                    real.clone(),
                    literal::anchor(aim).map(|it| (it.line, it.column)),
                )) {
                    proposals.extend(
                        manifests
                            .proposal(&file, aim)
                            .ok()
                            .map(|it| (position, edit, it)),
                    );
                }
            }
        }
        proposals
    }

    /// Goes through the open ways until one is complete. `progress` says how far the run has got.
    fn make_one(
        &mut self,
        position: usize,
        consent: Consent,
        progress: &str,
    ) -> Result<(), Refusal> {
        let mut refusal = None;
        for way in self.due[position].open_ways(consent, &[]) {
            // The pass before has tried all the others.
            if way.includes(self.prover.made(position)) && way.deletes() == consent.may_delete {
                match self.make_way(position, way, consent, progress) {
                    Ok(()) => return Ok(()),
                    Err(new) => refusal = refusal.or(Some(new)),
                }
            }
        }
        refusal.map_or(Ok(()), Err)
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
            });
        };

        let Proposals { each, obstacle } = self.proposals(site, self.prover.aim(position, edit));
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
                    let overrides = set_at
                        .or(first_value)
                        .filter(|_| proposal.changes.is_none());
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
        Err(Refusal { reason, set_at })
    }

    fn prove(&mut self, attempts: &[Attempt], consent: Consent) -> Verdict<Proved> {
        self.trials += 1;
        self.prover.prove(attempts, consent)
    }

    /// An edit that was made along with another is listed under the proposal for its line.
    fn keep(&mut self, attempts: &[Attempt], proved: Proved, overrides: Option<&Place>) {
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
        all.sort_by_key(|(proposal, _)| std::cmp::Reverse(proposal.splice.range.start));
        for (proposal, mut edits) in all {
            edits.sort_by_key(|(position, _)| *position);
            let file = FileId::InRepo(self.prover.tree.identify(&proposal.file.path));
            self.results
                .keep(file, &Kept::of(proposal, overrides), &edits);
        }
        self.prover.accept(proved);
    }

    pub fn proposals(&self, site: Site, aim: Aim) -> Proposals {
        let (views, tree) = (&self.prover.views, &self.prover.tree);
        let node = (views[0].start(site), site.node.1);
        let mut proposals = self.prover.comparing(&views[0], tree, |repos| {
            propose::all(repos, self.settings.top, node, aim)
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
