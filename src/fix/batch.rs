//! Tries many edits in one trial.
//!
//! Most values are written in their own manifests, or in a base that one overlay must patch, and a repo may have
//! thousands. One by one, each would have its file read and its kustomization built, so that the time grew with
//! the square of their number.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::due::{Consent, Due};
use super::proof::Attempt;
use super::propose::{File, Proposal, Wanted, literal};
use super::search::Search;
use crate::engine::FoundWay;
use crate::model::{Edit, FixMode};
use crate::system::progress;
use crate::text::words;

/// An edit, and the position of its remedy.
type Step<'a> = (usize, &'a Edit);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    Literals,
    /// The same, but those that pass are not made.
    LiteralsToSee,
    Patches,
}

impl<'a> Search<'a> {
    /// Makes what it can of the best way of each remedy.
    pub fn make_together(&mut self, positions: &[usize], consent: Consent) {
        let mut has_made_any = true;
        while has_made_any {
            has_made_any = [Round::Literals, Round::Patches].into_iter().any(|round| {
                let steps = positions.iter().filter_map(|&position| {
                    let best = self.due[position]
                        .open_ways(consent, self.prover.made(position))
                        .next()?;
                    Some((position, self.next_edit(position, best)?))
                });
                !self.run(steps.collect(), round, consent).is_empty()
            });
        }
    }

    /// Finds which of these remedies cannot be made in the line that their budgets share, and points those at a
    /// new patch. Returns the ones that take a closer look.
    pub fn try_out_together(&mut self, positions: &[usize]) -> Vec<usize> {
        let first_way = |due: Due<'a>| due.wanted.remedy.first_way();
        let mut left = Vec::new();
        for mode in [FixMode::Safe, FixMode::All] {
            let ways = positions
                .iter()
                .filter_map(|&position| Some((position, first_way(self.due[position])?)));
            let ways = Vec::from_iter(ways.filter(|(_, way)| way.needs.max(FixMode::Safe) == mode));
            let steps = ways
                .iter()
                .map(|(position, way)| (*position, &way.edits[0]))
                .collect();
            let passed = self.run(
                steps,
                Round::LiteralsToSee,
                Consent {
                    mode,
                    may_delete: false,
                },
            );

            for (position, way) in ways
                .into_iter()
                .filter(|(position, _)| !passed.contains(position))
            {
                let Some(patch) = self.new_patch((position, &way.edits[0])) else {
                    left.push(position);
                    continue;
                };
                self.results.outcome_at(position).found = vec![FoundWay {
                    way: way.clone(),
                    place: patch.place(),
                    means: vec![patch.into_means()],
                }];
            }
        }
        left
    }

    /// Returns the positions for which an edit has passed. The proposals that an objection is about are left
    /// for later. If it names none, each half is tried.
    fn run(&mut self, steps: Vec<Step<'a>>, round: Round, consent: Consent) -> HashSet<usize> {
        let steps = if round == Round::Patches {
            self.that_need_a_patch(steps)
        } else {
            steps
        };
        let (mut batches, mut passed) = (vec![steps], HashSet::new());
        while let Some(mut batch) = batches.pop().filter(|_| self.has_trials_left()) {
            batch.retain(|(position, _)| !passed.contains(position));
            let proposals = match round {
                Round::Patches => Vec::from_iter(
                    batch
                        .iter()
                        .filter_map(|step| Some((*step, self.new_patch(*step)?))),
                ),
                Round::Literals | Round::LiteralsToSee => self.literal_proposals(&batch),
            };
            if proposals.is_empty() {
                continue;
            }

            let _step = progress::step(format!(
                "trying to edit {}",
                words::count(proposals.len(), "budget")
            ));
            let attempts =
                Vec::from_iter(
                    proposals
                        .iter()
                        .map(|((position, edit), proposal)| Attempt {
                            position: *position,
                            edit,
                            proposal,
                        }),
                );
            match self.prove(&attempts, consent) {
                Ok(proved) => {
                    passed.extend(proved.made.iter().map(|made| made.position));
                    if round != Round::LiteralsToSee {
                        self.keep(&attempts, proved, None);
                    }
                }
                Err(objections) => {
                    let blamed = objections
                        .iter()
                        .filter_map(|objection| objection.about.as_ref());
                    let blamed = HashSet::<_>::from_iter(blamed.map(|place| self.line_of(place)));
                    let innocent = proposals.iter().filter(|(_, proposal)| {
                        proposal
                            .changes
                            .as_ref()
                            .is_none_or(|it| !blamed.contains(&self.line_of(it)))
                    });
                    let mut rest = Vec::from_iter(innocent.map(|(step, _)| *step));
                    if rest.len() < proposals.len() {
                        batches.push(rest);
                    } else if rest.len() > 1 {
                        batches.extend([rest.split_off(rest.len() / 2), rest]);
                    }
                }
            }
        }
        passed
    }

    /// One for each value. Two environments that share one may want different numbers there.
    fn literal_proposals(&self, steps: &[Step<'a>]) -> Vec<(Step<'a>, Proposal)> {
        let mut by_file = BTreeMap::<&str, Vec<Step>>::new();
        for &(position, edit) in steps {
            if let Some(path) = literal::file_of(self.prover.aim(position, edit)) {
                by_file.entry(path).or_default().push((position, edit));
            }
        }

        let (mut proposals, mut values) = (Vec::new(), HashSet::new());
        for (path, steps) in by_file {
            let Ok(file) = File::open(&self.prover.tree, path, self.settings.top) else {
                continue;
            };
            let (real, manifests) = (
                self.prover.tree.identify(path),
                literal::Manifests::new(&file.text),
            );
            for step @ (position, edit) in steps {
                let aim = self.prover.aim(position, edit);
                if values.insert((
                    real.clone(),
                    literal::anchor(aim).map(|it| (it.line, it.column)),
                )) {
                    proposals.extend(manifests.proposal(&file, aim).ok().map(|it| (step, it)));
                }
            }
        }
        proposals
    }

    /// Those whose own line could not be edited. Of several that share one, the last is left out, since it may
    /// have the line to itself once the others are patched.
    fn that_need_a_patch(&self, steps: Vec<Step<'a>>) -> Vec<Step<'a>> {
        let mut by_line = HashMap::<_, Vec<Step>>::new();
        for step @ (position, edit) in steps {
            let anchor = literal::anchor(self.prover.aim(position, edit));
            if let Some(place) = anchor.filter(|it| it.literal_file().is_some()) {
                by_line.entry(self.line_of(place)).or_default().push(step);
            }
        }
        let mut steps = Vec::new();
        for mut sharing in by_line.into_values() {
            sharing.truncate(sharing.len().max(2) - 1);
            steps.extend(sharing);
        }
        steps.sort_by_key(|(position, _)| *position);
        steps
    }

    fn new_patch(&self, (position, edit): Step) -> Option<Proposal> {
        let aim = self.prover.aim(position, edit);
        self.proposals(self.due[position].site?, aim, Wanted::NewPatches)
            .each
            .into_iter()
            .next()
    }
}
