//! How a rule reports what it finds.

use std::collections::HashSet;
use std::sync::Arc;

use super::RuleContext;
use crate::engine::coverage::SelectedPods;
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::model::{
    Class, Doubt, Finding, Meta, Place, Remedy, RuleId, Severity, Subject, TraceState,
};

/// How many other objects a finding names at most.
pub const MOST_NOTES: usize = 4;

/// What a rule says about one problem.
pub struct Violation {
    message: String,
    place: Place,
    remedy: Remedy,
    label: String,
    related: Vec<(Place, String)>,
    /// In place of the rule's own, unless the config sets one.
    severity: Option<Severity>,
    /// Without one, it is that of the object.
    doubt: Option<Arc<Doubt>>,
}

impl Violation {
    /// `message` says what is wrong, `place` is the value to change, and `help` says how a person can.
    pub fn new(message: impl Into<String>, place: &Place, help: impl Into<String>) -> Self {
        Self::with_remedy(message, place, Remedy::manual(help))
    }

    /// If the remedy edits another place, such as a chart's values, the finding points there.
    pub fn with_remedy(message: impl Into<String>, place: &Place, remedy: Remedy) -> Self {
        let elsewhere = remedy
            .place
            .as_deref()
            .filter(|it| it.to_string() != place.to_string());
        let note = match place.excerpt.as_str() {
            "" => "the budget is made here".to_owned(),
            excerpt => format!("the budget gets `{excerpt}` here"),
        };
        Self {
            message: message.into(),
            place: elsewhere.unwrap_or(place).clone(),
            related: Vec::from_iter(elsewhere.map(|_| (place.clone(), note))),
            remedy,
            label: String::new(),
            severity: None,
            doubt: None,
        }
    }

    /// About a budget's number, with the budget's own remedy.
    pub fn of_budget(context: &RuleContext, id: BudgetId, message: impl Into<String>) -> Self {
        let remedy = context.remedy(id).cloned().unwrap_or_default();
        Self::with_remedy(message, &context.budget(id).limit_at, remedy)
    }

    pub fn severity(mut self, severity: Severity) -> Self {
        self.severity = Some(severity);
        self
    }

    /// Adds a few words that are shown beside the value.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    /// Adds a note about another place.
    pub fn related(mut self, place: &Place, note: impl Into<String>) -> Self {
        self.related.push((place.clone(), note.into()));
        self
    }

    /// Adds a note for each place that sets the number of these pods.
    pub fn with_sizes(mut self, pods: &SelectedPods) -> Self {
        for (workload, _) in pods.workloads.iter().take(MOST_NOTES) {
            let (title, replicas) = (workload.meta.title(), workload.replicas());
            let note = match (&workload.scaled_by, workload.class) {
                (Some(autoscaler), _) => {
                    format!("{} keeps {title} at {replicas}", autoscaler.title())
                }
                (None, Class::Job { .. }) => format!("{title} has pods only while it runs"),
                (None, _) => format!("{title} has {replicas}"),
            };
            self = self.related(workload.size_at(), note);
        }
        self
    }
}

/// Collects one rule's findings. It leaves out those that the user ignores, and those outside the
/// run's namespaces, so a rule need not check for either.
pub struct Findings<'a> {
    context: &'a RuleContext<'a>,
    rule: RuleId,
    severity: Severity,
    all: &'a mut Vec<Finding>,
    /// The objects with an error or a warning from an earlier rule, once that is needed.
    flawed: Option<HashSet<Subject>>,
}

impl<'a> Findings<'a> {
    pub(super) fn new(
        context: &'a RuleContext,
        rule: RuleId,
        severity: Severity,
        all: &'a mut Vec<Finding>,
    ) -> Self {
        Self {
            context,
            rule,
            severity,
            all,
            flawed: None,
        }
    }

    /// The rule that is being checked.
    pub fn rule(&self) -> RuleId {
        self.rule
    }

    pub fn on_budget(&mut self, id: BudgetId, mut violation: Violation) {
        if !self.context.budget_ignores(id, self.rule) {
            let workloads = self
                .context
                .workloads_under(id)
                .map(|it| &self.context.workload(it).meta);
            violation.related.extend(
                workloads
                    .filter_map(|meta| self.difference_of(meta))
                    .take(MOST_NOTES),
            );
            let owner = self.context.owner_of_budget(id);
            let doubt = self.context.doubt_about(id).cloned();
            self.add(
                Some(&self.context.budget(id).meta),
                owner,
                Violation { doubt, ..violation },
            );
        }
    }

    /// For a finer point, which is made only if the budget has no other error or warning. A rule that
    /// uses this must come after all the others that give an error or a warning, in the list of rules.
    pub fn on_sound_budget(&mut self, id: BudgetId, violation: Violation) {
        let context = self.context;
        let flawed = self.flawed.get_or_insert_with(|| {
            let serious = self.all.iter().filter(|it| it.severity > Severity::Note);
            serious.filter_map(|it| it.object.clone()).collect()
        });
        let is_flawed = context.hold(id).is_some()
            || flawed.contains(&(&context.budget(id).meta).into())
            || context.fault(id).is_some();
        if !is_flawed && !context.protects_nothing(id) && !context.shares_a_pod(id) {
            self.on_budget(id, violation);
        }
    }

    pub fn on_workload(&mut self, id: WorkloadId, violation: Violation) {
        if !self.context.workload_ignores(id, self.rule) {
            self.add(Some(&self.context.workload(id).meta), None, violation);
        }
    }

    /// For an object of any kind.
    pub fn on_object(&mut self, meta: &Meta, violation: Violation) {
        let settings = self.context.analysis.settings_of_object(meta);
        if !settings.ignore.contains(&self.rule) {
            self.add(Some(meta), None, violation);
        }
    }

    /// For a problem with the input itself, which has no object to carry `pdbops.dev/ignore`.
    pub fn on_input(&mut self, violation: Violation) {
        self.add(None, None, violation);
    }

    /// A note on a live workload that is not as git has it.
    fn difference_of(&self, workload: &Meta) -> Option<(Place, String)> {
        let trace = self.context.analysis.environment.traced.of(workload)?;
        let place = trace
            .place
            .clone()
            .filter(|_| trace.state == TraceState::Differs)?;
        Some((place, format!("{}: {}", workload.title(), trace.note)))
    }

    /// Without an `owner`, it is that of the object.
    fn add(&mut self, object: Option<&Meta>, owner: Option<Arc<str>>, violation: Violation) {
        if object.is_some_and(|meta| !self.context.analysis.is_in_scope(meta)) {
            return;
        }
        let Violation {
            message,
            mut place,
            remedy,
            label,
            mut related,
            severity,
            doubt,
        } = violation;
        if let Some(meta) = object
            && let Some(trace) = self.context.analysis.environment.traced.of(meta)
        {
            if let Some(source) = trace.place.as_ref().filter(|_| place.is_live()) {
                place = source.clone();
            }
            related
                .extend((!trace.note.is_empty()).then(|| (meta.place.clone(), trace.note.clone())));
        }
        let doubt = doubt.or_else(|| object?.doubt.clone());
        if let Some(doubt) = &doubt {
            let note = format!("this is likely but not certain, since {}", doubt.reason);
            related.push((doubt.place.clone(), note));
        }
        self.all.push(Finding {
            rule: self.rule,
            severity: severity
                .and_then(|it| self.context.analysis.config.severity(self.rule, it))
                .unwrap_or(self.severity),
            object: object.map(Into::into),
            owner: owner.or_else(|| self.context.analysis.inventory().owner_of(object?)),
            message,
            place,
            label,
            related,
            remedy,
            doubt,
        });
    }
}
