//! What a command asks of the engine.

use std::collections::HashMap;

use super::environment::{StatusFile, StoredFile};
use crate::model::{
    Budget, DoubtCause, FixMode, Gap, KubeVersion, Limit, Meta, Place, Reach, Subject, Way,
};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub goal: Goal,
    pub namespaces: Namespaces,
    /// Which remedies of hand-written budgets are to be made.
    pub fix: FixMode,
    pub allow_prune: bool,
    pub owner_references: bool,
    /// Whether the output goes to a branch of its own, which Flux or Argo CD syncs.
    pub is_synced_branch: bool,
    /// The status file to keep up to date, if there is one.
    pub status: Option<StatusFile>,
    /// Whether any environment of the run has a workload in these namespaces.
    pub run_has_workloads: bool,
    /// What trials of the repo have shown about the remedies of an earlier plan.
    pub fixes: Fixes,
    /// The generated budgets that are deployed otherwise than they are written, by their files.
    pub altered: HashMap<String, Budget>,
    /// Whether to list what each budget allows at each size, for a chart.
    pub lists_sizes: bool,
    /// Whether a preview also has the errors that its own changes would end. A pull request's check fails on those.
    pub shows_present_errors: bool,
}

impl Options {
    /// Whether a generated budget may be deleted because this one selects its pods.
    pub fn replaces_generated(&self, budget: &Budget, version: KubeVersion) -> bool {
        let may_differ = budget
            .meta
            .doubt_cause()
            .is_some_and(DoubtCause::concerns_whole_objects);
        budget.takes_effect_on(version) && (!may_differ || self.allow_prune)
    }
}

/// By the name of the environment, and the budget or workload.
#[derive(Clone, Debug, Default)]
pub struct Fixes(pub HashMap<(String, Subject), Outcome>);

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Why the best of the ways that were tried cannot be taken.
    pub refusal: Option<String>,
    /// The way that the refusal is about, if a person could still take it.
    pub by_hand: Option<Way>,
    /// The ways that would work, and that this run does not take. The best comes first.
    pub found: Vec<FoundWay>,
    /// The value that sets the budget's number now.
    pub set_at: Option<Place>,
    /// For a workload with no budget of its own, the value that would make its chart give it one.
    pub switch: Option<ChartSwitch>,
}

#[derive(Clone, Debug)]
pub struct FoundWay {
    pub way: Way,
    /// One for each edit.
    pub means: Vec<Means>,
    /// Where the first edit goes.
    pub place: Place,
}

/// How an edit is written.
#[derive(Clone, Debug)]
pub enum Means {
    InTheObject,
    /// "through a new patch in kustomization.yaml".
    Elsewhere(String),
    /// "`pdb.enabled: false` in values.yaml".
    Values(String),
}

#[derive(Clone, Debug)]
pub struct ChartSwitch {
    /// "pdb.enabled: true".
    pub setting: String,
    /// What the budget then has.
    pub limit: Limit,
}

impl Fixes {
    pub fn outcome(&self, environment: &str, budget: &Meta) -> Option<&Outcome> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&(environment.to_owned(), budget.into()))
    }
}

/// What the plan is for. That decides which budgets its findings are about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Only to print the generated budgets. The plan has no changes and no findings.
    #[default]
    Generate,
    /// To report on the budgets as they are.
    Check,
    /// To show the changes, and report on the budgets as they would be afterwards.
    Preview,
    /// To make the changes. This is like `Preview`, except that nothing is written in an
    /// environment that is halted, so the findings there are about the budgets as they are.
    Apply,
    /// To give a forecast the remedies, the holds, and what would change among the generated budgets.
    Advise,
    /// To explain the workloads of this name.
    Explain(String),
}

impl Goal {
    /// Whether files are changed by the plan, or shown as they would be.
    pub fn changes_files(&self) -> bool {
        matches!(self, Self::Preview | Self::Apply)
    }
}

/// The namespaces that a run reports on and changes: those of `-n`, or all if there are none.
#[derive(Clone, Debug, Default)]
pub struct Namespaces(pub Vec<String>);

impl Namespaces {
    pub fn include(&self, namespace: Option<&str>) -> bool {
        self.0.is_empty()
            || self
                .0
                .iter()
                .any(|wanted| Some(wanted.as_str()) == namespace)
    }

    pub fn include_file(&self, file: &StoredFile) -> bool {
        file.generated
            .iter()
            .all(|budget| self.include(budget.namespace.as_deref()))
    }

    /// A gap that names no namespace may hide objects of any, so it always counts. So does a failure
    /// that is not sure to stay in its own.
    pub fn include_gap(&self, gap: &Gap) -> bool {
        let may_spread = gap.is_unreadable() && matches!(gap.reach, Reach::MostlyIn(_));
        may_spread || gap.namespace().is_none() || self.include(gap.namespace())
    }
}
