//! Gathers what has become of each remedy, and the changes to files that make them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::due::{Due, Planned};
use super::pieces::Pieces;
use super::propose::Proposal;
use crate::engine::change::{Change, Share};
use crate::engine::{Fixes, Outcome};
use crate::model::{Action, Edit, Meta, Place, Str, Way};
use crate::source::repo::files::RealPath;
use crate::text::splice::Splice;

#[derive(Default)]
pub struct Edits {
    pub outcomes: Fixes,
    /// The edited files, each with the one environment whose plan is to list it.
    pub files: Vec<(String, Change)>,
    /// What those changes do, by the name of the environment.
    pub made: HashMap<String, Vec<Edit>>,
}

/// What tells one file from another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileId {
    InRepo(Option<RealPath>),
    /// It may be on another branch than the repo's files.
    InOutput(String),
}

pub struct Results<'a> {
    due: &'a [Due<'a>],
    outcomes: Fixes,
    files: BTreeMap<FileId, EditedFile>,
    /// For each of `due`, its edits and their descriptions.
    made: Vec<Vec<Edit>>,
    steps: Vec<Vec<String>>,
    /// Those that were made only to keep a value from another, by that value's file and text.
    overriding: HashMap<(String, Str), Vec<usize>>,
    /// The remedies that must be merged together.
    ties: Ties,
}

struct EditedFile {
    /// The first that it was edited for.
    environment: String,
    path: String,
    original: Rc<str>,
    pieces: Pieces,
    /// The positions of the remedies whose first edit is in it. Each is listed there, with all its edits.
    begun: BTreeSet<usize>,
}

impl<'a> Results<'a> {
    pub fn new(due: &'a [Due<'a>]) -> Self {
        Self {
            due,
            outcomes: Fixes::default(),
            files: BTreeMap::new(),
            made: vec![Vec::new(); due.len()],
            steps: vec![Vec::new(); due.len()],
            overriding: HashMap::new(),
            ties: Ties::new(due.len()),
        }
    }

    pub fn outcome(&mut self, planned: Planned, object: &Meta) -> &mut Outcome {
        self.outcomes
            .0
            .entry((planned.plan.name.clone(), object.into()))
            .or_default()
    }

    /// That of the budget whose remedy is at this position.
    pub fn outcome_at(&mut self, position: usize) -> &mut Outcome {
        let due = self.due[position];
        self.outcome(due.planned, &due.wanted.budget.meta)
    }

    /// Notes a change to a file, and the edits that it makes, each with the position of its remedy. Of several
    /// that were proposed for the same text, the last in the file must come first.
    pub fn keep(&mut self, id: FileId, change: &Kept, made: &[(usize, &Edit)]) {
        let Some((first, _)) = made.first() else {
            return;
        };
        let file = self.files.entry(id).or_insert_with(|| EditedFile {
            environment: self.due[*first].planned.plan.name.clone(),
            path: change.path.to_owned(),
            original: change.text.clone(),
            pieces: Pieces::default(),
            begun: BTreeSet::new(),
        });
        file.pieces.add(
            change.splice,
            made.iter().map(|(position, _)| *position).collect(),
        );
        for (position, edit) in made {
            let step = self.due[*position].wanted.describe(edit) + &change.how;
            file.begun
                .extend(self.made[*position].is_empty().then_some(*position));
            self.steps[*position].push(step);
            self.made[*position].push((*edit).clone());
        }

        // A shared value may change only because another budget has been given its own.
        let key_of = |place: &Place| (place.source().to_owned(), place.excerpt.clone());
        for earlier in change
            .changes
            .and_then(|it| self.overriding.get(&key_of(it)))
            .into_iter()
            .flatten()
        {
            self.ties.join(*first, *earlier);
        }
        if let Some(place) = change.overrides {
            self.overriding
                .entry(key_of(place))
                .or_default()
                .push(*first);
        }
    }

    /// The way that the edits for a remedy complete, or else the one that they begin.
    fn way_taken(&self, position: usize) -> Option<&'a Way> {
        let made = &self.made[position];
        let begun = self.due[position]
            .wanted
            .remedy
            .ways
            .iter()
            .filter(|way| way.includes(made));
        begun
            .min_by_key(|way| way.edits.len())
            .filter(|_| !made.is_empty())
    }

    pub fn into_edits(mut self) -> Edits {
        let owners = self.owners();
        let files = std::mem::take(&mut self.files).into_values();
        let files = files
            .filter_map(|file| Some((file.environment.clone(), self.change_of(file, &owners)?)))
            .collect();

        let mut made = HashMap::<_, Vec<_>>::new();
        for (due, edits) in self
            .due
            .iter()
            .zip(self.made)
            .filter(|(_, edits)| !edits.is_empty())
        {
            made.entry(due.planned.plan.name.clone())
                .or_default()
                .extend(edits);
        }
        Edits {
            outcomes: self.outcomes,
            files,
            made,
        }
    }

    /// For each remedy, the owner whose proposal it can go into. It has none if it is tied to another owner's.
    fn owners(&mut self) -> Vec<Option<Arc<str>>> {
        for file in self.files.values() {
            for piece in file.pieces.iter() {
                piece
                    .made_for
                    .iter()
                    .for_each(|it| self.ties.join(piece.made_for[0], *it));
            }
            for (a, b) in file.pieces.neighbours(&file.original) {
                self.ties.join(a.made_for[0], b.made_for[0]);
            }
        }

        let mut common = HashMap::new();
        for (position, due) in self.due.iter().enumerate() {
            // The generated budget that takes its place must not arrive apart from it.
            let is_replaced = self.made[position]
                .iter()
                .any(|it| it.action == Action::Delete)
                && due.wanted.may_have_several_pods;
            let owner = due.wanted.owner.clone().filter(|_| !is_replaced);
            let of_all = common
                .entry(self.ties.root(position))
                .or_insert(owner.clone());
            of_all.take_if(|it| Some(&*it) != owner.as_ref());
        }
        (0..self.due.len())
            .map(|position| common[&self.ties.root(position)].clone())
            .collect()
    }

    fn change_of(&self, file: EditedFile, owners: &[Option<Arc<str>>]) -> Option<Change> {
        let mut shares = BTreeMap::<Option<Arc<str>>, Share>::new();
        for piece in file.pieces.iter() {
            shares
                .entry(owners[piece.made_for[0]].clone())
                .or_default()
                .splices
                .push(piece.splice.clone());
        }

        let mut reasons = Vec::new();
        for &position in &file.begun {
            let Due {
                planned, wanted, ..
            } = self.due[position];
            let share = shares.entry(owners[position].clone()).or_default();
            let meta = &wanted.budget.meta;
            let mut reason = format!("{meta}: {}", self.steps[position].join(", and "));
            if planned.plan.name != file.environment {
                reason += &format!(" (environment {})", planned.plan.name);
            }
            if let Some(advice) = wanted
                .budget
                .operator
                .as_ref()
                .and_then(|it| it.after_edit.as_ref())
            {
                reason += &format!("; {advice}");
            }
            if let Some(cost) = self.way_taken(position).and_then(|way| way.cost.as_ref()) {
                reason += &format!("; then {cost}");
                share.costly.push(reason.clone());
            }
            share
                .unblocked
                .extend(wanted.blocks.then(|| meta.to_string()));
            if let Some(owner) = wanted.owner.as_ref().filter(|_| owners[position].is_none()) {
                share.not_split.push((owner.clone(), meta.to_string()));
            }
            share.reasons.push(reason.clone());
            reasons.push(reason);
        }

        let after = Splice::apply_all(
            &file.original,
            file.pieces.iter().map(|piece| &piece.splice),
        );
        Some(Change {
            reasons,
            is_edit: true,
            shares,
            ..Change::to(&file.path, Some(&file.original), after)?
        })
    }
}

/// A change to a file that is to be made.
pub struct Kept<'k> {
    pub path: &'k str,
    /// What the file holds before it.
    pub text: &'k Rc<str>,
    pub splice: &'k Splice,
    /// What follows the description of each edit.
    pub how: String,
    /// The value that it changes, or else the one that it leaves as it is and takes the place of.
    pub changes: Option<&'k Place>,
    pub overrides: Option<&'k Place>,
}

impl<'k> Kept<'k> {
    pub fn of(proposal: &'k Proposal, overrides: Option<&'k Place>) -> Self {
        let mut how = proposal
            .how
            .as_ref()
            .map_or(String::new(), |how| format!(", {how}"));
        if let Some(place) = overrides {
            how += &format!(", which overrides {}:{}", place.source(), place.line);
        }
        Self {
            path: &proposal.file.path,
            text: &proposal.file.text,
            splice: &proposal.splice,
            how,
            changes: proposal.changes.as_ref(),
            overrides,
        }
    }
}

/// Sets of positions. Each points at another of its set, and one at itself.
struct Ties(Vec<usize>);

impl Ties {
    fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    fn root(&mut self, mut position: usize) -> usize {
        while self.0[position] != position {
            self.0[position] = self.0[self.0[position]];
            position = self.0[position];
        }
        position
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[b] = a;
    }
}
