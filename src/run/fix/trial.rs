//! Reads the repo as if a proposal had been made, and judges what that changes.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Due;
use crate::engine::change::Change;
use crate::engine::plan::OpenEdit;
use crate::engine::{self, Goal};
use crate::model::{Budget, Limit, Place, Role};
use crate::run::Request;
use crate::run::load::{self, Loaded};
use crate::run::project::Project;
use crate::run::prove::{self, UnseenUsers, is_same_apart_from_limits};
use crate::source::repo::fix::{Fixer, Proposal, Proposals, Wanted};
use crate::source::repo::{Comparison, Purpose};
use crate::text::paths;

pub enum Verdict<'a> {
    /// It is not this budget's number, or does not give the one that was meant.
    NoEffect,
    Refused(String),
    /// With each budget that it fixes, and its new limit.
    Proved(Vec<(Due<'a>, Limit)>),
}

/// The repo with the edits that have been proved so far.
pub struct Trials<'a> {
    due: &'a [Due<'a>],
    /// What the run was asked to read.
    scope: Reading<'a>,
    /// The whole checkout, if that is more. `--env` and PATH choose what to fix, and not who else
    /// uses a file.
    whole: Option<Reading<'a>>,
    /// The checkout as it is read without the config's `environments`, which need not list them all.
    discovered: Option<Reading<'a>>,
    top: String,
    unseen: UnseenUsers,
}

impl<'a> Trials<'a> {
    pub fn new(
        project: &Project<'a>,
        everything: &'a Request,
        made: &[&Change],
        due: &'a [Due<'a>],
    ) -> Result<Self> {
        let mut project = project.clone();
        project.purpose = Purpose::Compare;
        project.tree = project.tree.with_edits(
            made.iter()
                .filter_map(|it| Some((it.path.as_str(), it.after()?))),
        );

        let whole = prove::whole_project(&project, everything);
        let request = project.request;
        let is_whole = project.paths == whole.paths
            && request.env.is_none()
            && request.release.is_none()
            && request.values.is_empty();
        let top = whole.paths.concat();
        let discovered = (!whole.config.environments.is_empty() && !due.is_empty())
            .then(|| Reading::of(whole.without_named_environments()))
            .transpose()?;
        let whole = (!is_whole && !due.is_empty())
            .then(|| Reading::of(whole))
            .transpose()?;
        let scope = Reading::of(project)?;
        let widest = whole.as_ref().unwrap_or(&scope);
        Ok(Self {
            unseen: UnseenUsers::new(&widest.project, &widest.loaded),
            due,
            scope,
            whole,
            discovered,
            top,
        })
    }

    pub fn proposals(&self, environment: &str, budget: &Budget, limits: &[Limit]) -> Proposals {
        // An earlier edit of the same file may have moved its lines.
        let Some((loaded, budget)) = self.scope.budget(environment, budget) else {
            return Proposals::default();
        };
        let (repo, again) = (
            self.scope.project.repo(),
            self.scope.project.with_nothing_rendered(),
        );
        let repos = Comparison {
            before: &repo,
            again: &again.repo(),
            after: &repo,
        };
        let mut proposals = Fixer::new(repos, &self.top).proposals(Wanted {
            budget,
            limits,
            renderings: &loaded.renderings,
            reached: &loaded.reached,
        });
        // An override in a shared file may pass once the others have their own, but it would wait
        // there for the next environment.
        proposals
            .each
            .sort_by_key(|it| it.changes.is_none() && self.is_shared(&it.path));
        proposals
    }

    fn is_shared(&self, path: &str) -> bool {
        let all = &self.whole.as_ref().unwrap_or(&self.scope).loaded;
        let directory = Some(paths::parent(path)).filter(|_| paths::is_kustomization(path));
        let users = all
            .iter()
            .filter(|it| it.reached.contains(directory.unwrap_or(path)));
        users.count() > 1
    }

    pub fn moves(&self, environment: &str, budget: &Budget, proposal: &Proposal) -> Result<bool> {
        let after = self.scope.with(proposal)?;
        Ok(after
            .budget(environment, budget)
            .is_some_and(|(_, it)| it.limit != budget.limit))
    }

    /// A proposal that is proved is taken as made from then on.
    pub fn prove(
        &mut self,
        environment: &str,
        open: &OpenEdit,
        proposal: &Proposal,
    ) -> Result<Verdict<'a>> {
        let scope = self.scope.with(proposal)?;
        let limit = scope
            .budget(environment, &open.budget)
            .and_then(|(_, it)| it.limit);
        if !limit.is_some_and(|it| {
            open.limits.contains(&it) && proposal.limit.is_none_or(|meant| meant == it)
        }) {
            return Ok(Verdict::NoEffect);
        }
        if let Some(reason) = self.unseen.of(&proposal.path) {
            return Ok(Verdict::Refused(reason));
        }

        let fixed = match self.fixed_in(&scope) {
            Ok(fixed) => fixed,
            Err(reason) => return Ok(Verdict::Refused(reason)),
        };
        let whole = self
            .whole
            .as_ref()
            .map(|it| it.with(proposal))
            .transpose()?;
        if let Some((before, after)) = self.whole.as_ref().zip(whole.as_ref())
            && let Err(reason) = check_others(before, after, fixed.len())
        {
            return Ok(Verdict::Refused(reason));
        }

        let discovered = self
            .discovered
            .as_ref()
            .map(|it| it.with(proposal))
            .transpose()?;
        if let Some((before, after)) = self.discovered.as_ref().zip(discovered.as_ref()) {
            let listed = self
                .whole
                .as_ref()
                .zip(whole.as_ref())
                .unwrap_or((&self.scope, &scope));
            if let Err(reason) = check_unlisted(
                before.reached_by_edit(after),
                &listed.0.reached_by_edit(listed.1),
            ) {
                return Ok(Verdict::Refused(reason));
            }
        }
        (self.scope, self.whole, self.discovered) = (scope, whole, discovered);
        Ok(Verdict::Proved(fixed))
    }

    /// Each budget that changes must be due, and must get a limit that suits it.
    fn fixed_in(&self, after: &Reading) -> Result<Vec<(Due<'a>, Limit)>, String> {
        let due_for = |changed: &Changed| {
            let limit = changed.limit?;
            let suits = |(name, open): &&Due| {
                *name == changed.loaded.environment.name && is_for(open, changed.budget, limit)
            };
            Some((*self.due.iter().find(suits)?, limit))
        };
        self.scope
            .changes_to(after)?
            .iter()
            .map(|it| due_for(it).ok_or_else(|| it.refusal()))
            .collect()
    }
}

fn is_for(open: &OpenEdit, budget: &Budget, limit: Limit) -> bool {
    open.budget.meta.key() == budget.meta.key() && open.limits.contains(&limit)
}

/// Environments have other names in the whole checkout. So it may change no more budgets there than
/// it fixes, and only such as a run over all of it would change too.
fn check_others(before: &Reading, after: &Reading, fixed: usize) -> Result<(), String> {
    let changes = before.changes_to(after)?;
    let options = before.project.request.engine_options(Goal::Preview);
    for changed in &changes {
        let plan = engine::plan(
            &changed.loaded.environment,
            &before.project.config,
            &options,
        );
        let is_wanted = changed.limit.is_some_and(|limit| {
            plan.open_edits
                .iter()
                .any(|it| is_for(it, changed.budget, limit))
                || plan
                    .edits
                    .iter()
                    .any(|it| it.budget == (&changed.budget.meta).into() && it.limit == limit)
        });
        if !is_wanted {
            return Err(changed.refusal());
        }
    }
    if changes.len() > fixed {
        return Err("its file serves budgets that this run was not asked to fix".to_owned());
    }
    Ok(())
}

/// The deployers that an edit reaches, by what each is given afterwards.
type Reached<'r> = BTreeMap<&'r str, &'r Place>;

/// A listed environment may give a deployer other values than it gets when it is discovered. So an
/// unlisted one shows only in that the edit reaches more of them.
fn check_unlisted(discovered: Reached, listed: &Reached) -> Result<(), String> {
    let unlisted = discovered
        .iter()
        .find(|(input, _)| !listed.contains_key(*input));
    match unlisted.filter(|_| discovered.len() > listed.len()) {
        Some((_, place)) => Err(format!(
            "{place} uses its file too, for an environment that the config does not list"
        )),
        None => Ok(()),
    }
}

struct Reading<'a> {
    project: Project<'a>,
    loaded: Vec<Loaded>,
}

/// A budget whose limit an edit changes.
struct Changed<'r> {
    loaded: &'r Loaded,
    budget: &'r Budget,
    limit: Option<Limit>,
}

impl Changed<'_> {
    fn refusal(&self) -> String {
        format!(
            "a trial showed that budget {} in environment {} would change too",
            self.budget.meta, self.loaded.environment.name
        )
    }
}

impl Reading<'_> {
    fn of(project: Project) -> Result<Reading> {
        let mut loaded = load::sources_only(&project)?;
        for it in &mut loaded {
            it.environment.is_only_checked = false;
        }
        Ok(Reading { project, loaded })
    }

    fn with(&self, proposal: &Proposal) -> Result<Self> {
        let mut project = self.project.clone();
        project.tree = project
            .tree
            .with_edits([(proposal.path.as_str(), proposal.text.as_str())].into_iter());
        Self::of(project)
    }

    fn budget(&self, environment: &str, like: &Budget) -> Option<(&Loaded, &Budget)> {
        let loaded = self
            .loaded
            .iter()
            .find(|it| it.environment.name == environment)?;
        let is_it = |it: &&Budget| it.meta.key() == like.meta.key() && !it.is_generated();
        Some((
            loaded,
            loaded.environment.inventory.budgets.iter().find(is_it)?,
        ))
    }

    fn reached_by_edit<'r>(&'r self, after: &'r Reading) -> Reached<'r> {
        let pairs = self.loaded.iter().zip(&after.loaded);
        pairs
            .filter(|(it, _)| it.environment.role != Role::Example)
            .flat_map(|(old, new)| old.renderings.iter().zip(&new.renderings))
            .filter_map(|(old, new)| old.change_to(new))
            .map(|(place, input)| (input, place))
            .collect()
    }

    /// The error says what else would change. Tests and examples may.
    fn changes_to(&self, after: &Reading) -> Result<Vec<Changed<'_>>, String> {
        let again = self.project.with_nothing_rendered();
        let repos = Comparison {
            before: &self.project.repo(),
            again: &again.repo(),
            after: &after.project.repo(),
        };
        let has_real = self
            .loaded
            .iter()
            .any(|it| it.environment.role != Role::Example);

        let mut changes = Vec::new();
        for loaded in self
            .loaded
            .iter()
            .filter(|it| it.environment.role != Role::Example || !has_real)
        {
            let old = &loaded.environment;
            let refusal = format!(
                "a trial showed that more than budgets would change in environment {}",
                old.name
            );
            let other = after
                .loaded
                .iter()
                .find(|it| it.environment.name == old.name)
                .ok_or(&refusal)?;
            if let Some(difference) = repos.difference(&loaded.renderings, &other.renderings) {
                return Err(format!("{refusal}: {difference}"));
            }
            if !is_same_apart_from_limits(old, &other.environment) {
                return Err(refusal);
            }

            let pairs = old
                .inventory
                .budgets
                .iter()
                .zip(&other.environment.inventory.budgets);
            let changed = pairs.filter(|(budget, new)| budget.limit != new.limit);
            changes.extend(changed.map(|(budget, new)| Changed {
                loaded,
                budget,
                limit: new.limit,
            }));
        }
        Ok(changes)
    }
}
