//! Tells where one live object comes from: its namesake in the repo, a deployer of the repo, or elsewhere.

use std::collections::{HashMap, HashSet};

use super::deployers::{Declared, Trackings};
use crate::engine::environment::Environment;
use crate::model::{
    Action, Budget, Certainty, DeployedRoot, Edit, Gap, HELM_RELEASE, Key, Meta, Place, Setter,
    Subject, Trace, TraceState,
};

pub(super) const OVERRIDDEN: &str = "its Application has other settings in the cluster than in git";

pub(super) struct Origins<'a> {
    declared: &'a Environment,
    trackings: &'a Trackings,
    deployers: Declared<'a>,
    /// The kinds and names that the cluster has in more than one namespace.
    repeated: HashSet<Key<'a>>,
    /// The first of the repo's gaps at each place.
    gaps: HashMap<&'a Place, &'a Gap>,
}

impl<'a> Origins<'a> {
    pub fn new(live: &'a Environment, declared: &'a Environment, trackings: &'a Trackings) -> Self {
        let workloads = live
            .inventory
            .workloads
            .iter()
            .map(|(_, workload)| &workload.meta);
        let budgets = live.inventory.budgets.iter().map(|budget| &budget.meta);
        let (mut first, mut repeated) = (HashMap::new(), HashSet::new());
        for meta in workloads.chain(budgets).filter(|meta| meta.place.is_live()) {
            let name = meta.key().in_any_namespace();
            if *first.entry(name).or_insert(meta.namespace()) != meta.namespace() {
                repeated.insert(name);
            }
        }
        let mut gaps = HashMap::new();
        for gap in &declared.inventory.gaps {
            gaps.entry(&gap.place).or_insert(gap);
        }
        Self {
            declared,
            trackings,
            deployers: Declared::new(&declared.search.roots),
            repeated,
            gaps,
        }
    }

    /// Who has given `object` its size or its number. `trace` is its own, or that of the workload which it scales.
    pub fn setter(&self, object: &Subject, trace: &Trace) -> Setter {
        match self.trackings.setter_of(object) {
            by_hand @ Setter::Other(_) => by_hand,
            _ if self.is_overridden(trace) => Setter::OverriddenApplication,
            setter => setter,
        }
    }

    fn is_overridden(&self, trace: &Trace) -> bool {
        let deployer = trace.deployer.as_ref();
        deployer.is_some_and(|deployer| self.trackings.is_overridden(deployer, &self.deployers))
    }

    /// It is in sync if it comes from its `namesake`, as far as that can be told without comparing the two.
    pub fn trace(&self, live: &Meta, resource: Option<&Subject>, namesake: Option<&Meta>) -> Trace {
        let object = Subject::from(live);
        let shown = self
            .trackings
            .shown_by(&object, resource, namesake, &self.deployers);
        if let Some(declared) = namesake {
            let deployer = shown
                .iter()
                .find(|deployer| self.trackings.applies(deployer, declared, &self.deployers));
            if shown.is_empty()
                && declared.namespace != live.namespace
                && self.repeated.contains(&live.key().in_any_namespace())
            {
                let note = format!(
                    "{} gives no namespace, and several have one of this name; pass `--default-namespace`",
                    declared.place
                );
                return Trace::new(TraceState::NotInRepo, None, None, note);
            }
            if deployer.is_some() || shown.is_empty() {
                let deployer = deployer.map(|deployer| self.in_full(deployer));
                return Trace::new(
                    TraceState::InSync,
                    deployer,
                    Some(declared.place.clone()),
                    String::new(),
                );
            }
        }

        let in_repo = shown.iter().find_map(|deployer| {
            let mut trace = self.under_deployer_of_repo(deployer, namesake)?;
            if trace.state == TraceState::Differs && namesake.is_none() {
                match self.why_git_may_have(live, resource, &trace) {
                    Some(reason) => (trace.state, trace.note) = (TraceState::NotVisible, reason),
                    None => trace.pending.push(Edit {
                        object: object.clone(),
                        action: Action::Delete,
                    }),
                }
            }
            Some(trace)
        });
        in_repo.unwrap_or_else(|| {
            let note = self.why_not_in_repo(shown.first());
            Trace::new(TraceState::NotInRepo, shown.into_iter().next(), None, note)
        })
    }

    /// Why an object is not sure to be gone from git, although its deployer was read and did not give it.
    fn why_git_may_have(
        &self,
        live: &Meta,
        resource: Option<&Subject>,
        trace: &Trace,
    ) -> Option<String> {
        if self.is_overridden(trace) {
            return Some(OVERRIDDEN.to_owned());
        }
        if self.declared.search.excludes(live.key()) {
            return Some("git has it in a file that `exclude` leaves out".to_owned());
        }
        if resource.is_some() || self.trackings.has_owner(&live.into()) {
            return Some("a controller makes it, from something that git has".to_owned());
        }
        let mut unreadable = self
            .declared
            .inventory
            .gaps
            .iter()
            .filter(|gap| gap.is_unreadable());
        if let Some(gap) = unreadable.find(|gap| gap.may_hide(live.namespace())) {
            return Some(format!(
                "it may be in {}, which cannot be read",
                gap.place.source()
            ));
        }
        // What its deployer does not keep up to date is left out of the repo's objects.
        let as_written = Meta {
            uid: None,
            ..live.clone()
        };
        as_written
            .doubt_from_annotations()
            .map(|doubt| doubt.reason.clone())
    }

    /// Whichever deployer syncs an output directory, its files say which run they are from.
    pub fn trace_generated(&self, live: &Budget, stored: Option<&Meta>) -> Trace {
        let shown = self
            .trackings
            .shown_by(&(&live.meta).into(), None, stored, &self.deployers);
        let deployer = shown.first().map(|deployer| self.in_full(deployer));
        match stored {
            Some(stored) => Trace::new(
                TraceState::InSync,
                deployer,
                Some(stored.place.clone()),
                String::new(),
            ),
            None => {
                let note = format!(
                    "pdbops generated it, and {} has no file for it",
                    self.declared.out
                );
                Trace::new(TraceState::NotInRepo, deployer, None, note)
            }
        }
    }

    /// With the namespace that the repo gives it, if the cluster does not show one.
    fn in_full(&self, deployer: &Subject) -> Subject {
        let mut roots = self.deployers.roots_of(deployer, self.trackings);
        let declared = roots.next().and_then(|root| root.deployer.as_ref());
        declared
            .map_or(deployer, |(declared, _)| &declared.subject)
            .clone()
    }

    /// For an object that the repo does not give under the deployer that it shows. `None` if the repo has neither that
    /// deployer, nor something unread that could give it.
    fn under_deployer_of_repo(&self, deployer: &Subject, namesake: Option<&Meta>) -> Option<Trace> {
        let roots_of =
            |deployer: &Subject| Vec::from_iter(self.deployers.roots_of(deployer, self.trackings));
        let own = roots_of(deployer);
        let above = self
            .trackings
            .above(deployer, &self.deployers)
            .filter(|_| own.is_empty());
        let mut roots = own
            .iter()
            .copied()
            .chain(above.flat_map(|parent| roots_of(&parent)));
        let hiding = roots.find_map(|root| match &root.certainty {
            Certainty::Certain => None,
            Certainty::Likely(reason) | Certainty::Unknown(reason) => Some((root, reason)),
        });

        let deployer = self.in_full(deployer);
        let (state, root, note) = match (hiding, namesake) {
            (Some((root, reason)), _) => (
                TraceState::NotVisible,
                root,
                format!(
                    "its source is not visible, since {reason}{}",
                    self.how_to_see(root)
                ),
            ),
            (None, Some(moved)) => (
                TraceState::Differs,
                *own.first()?,
                format!(
                    "git has it at {}, and no longer under {}",
                    moved.place,
                    deployer.title()
                ),
            ),
            (None, None) => (
                TraceState::Differs,
                *own.first()?,
                format!(
                    "git no longer has it, and {} has not pruned it",
                    deployer.title()
                ),
            ),
        };
        Some(Trace::new(
            state,
            Some(deployer),
            root.deployer.as_ref().map(|(_, place)| place.clone()),
            note,
        ))
    }

    /// "; pass `--remote`", or nothing.
    fn how_to_see(&self, root: &DeployedRoot) -> String {
        let declared_at = root.deployer.as_ref().map(|(_, place)| place);
        let gap = declared_at.and_then(|place| self.gaps.get(place));
        gap.map_or(String::new(), |gap| format!("; {}", gap.help))
    }

    fn why_not_in_repo(&self, deployer: Option<&Subject>) -> String {
        let Some(deployer) = deployer else {
            return "it shows no deployer, and the repo has nothing of its name".to_owned();
        };
        if deployer.kind == HELM_RELEASE {
            return format!("it comes from {deployer}, a Helm release that is not in this repo");
        }
        // PATH may be a part of the repo, which lacks the deployer.
        let repo = if self.declared.search.is_whole {
            "this repo"
        } else {
            "the traced part of the repo"
        };
        let source = self.trackings.sources_of(deployer).find_map(|source| {
            Some(format!(
                "{} of {}",
                source.chart.as_ref().or(source.path.as_ref())?,
                source.url.as_ref()?
            ))
        });
        match source {
            Some(source) => format!(
                "{} takes it from {source}, which is not a part of this environment",
                deployer.title()
            ),
            None => format!("it comes from {}, which is not in {repo}", deployer.title()),
        }
    }
}
