//! The versioned JSON report. Fields may be added; none is ever removed or changed.

use serde::{Serialize, Serializer};

use super::{View, remedy};
use crate::engine::change;
use crate::engine::plan::{self, Plan};
use crate::model::{self, Certainty, DeployedRoot, Place, Resolved, RootName, Sizes, Str, Subject};

/// The report of a large cluster is larger than all else in memory, so each item is made only as it is written.
pub fn document(view: &View) -> impl Serialize {
    Document {
        version: 1,
        environments: Each(view.plans.iter().map(|plan| environment(plan, view))),
    }
}

/// A list that is serialised from an iterator.
struct Each<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
struct Document<E> {
    version: u32,
    environments: E,
}

#[derive(Serialize)]
struct Environment<'a, W, B, C, F> {
    name: &'a str,
    role: &'static str,
    complete: bool,
    sources: Sources,
    roots: Vec<Root<'a>>,
    out: &'a str,
    workloads: W,
    budgets: B,
    changes: C,
    findings: F,
}

fn environment<'a>(plan: &'a Plan, view: &View<'a>) -> impl Serialize + use<'a> {
    Environment {
        name: &plan.name,
        role: plan.role.as_str(),
        complete: plan.is_complete(),
        sources: Sources {
            read: plan.sources.read,
            not_visible: plan.sources.not_visible,
            failed: plan.sources.failed,
        },
        roots: plan.roots.iter().map(Root::of).collect(),
        out: &plan.out,
        workloads: Each(plan.workloads.iter().map(|it| Workload::of(it, plan))),
        budgets: Each(plan.budgets.iter().map(|it| Budget::of(it, plan))),
        changes: Each(view.changes_of(plan).iter().map(Change::of)),
        findings: Each(plan.findings.iter().map(Finding::of)),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sources {
    read: usize,
    not_visible: usize,
    failed: usize,
}

#[derive(Serialize)]
struct Root<'a> {
    deployer: Option<String>,
    path: Option<&'a str>,
    certainty: &'a Certainty,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    resolved: &'a [Resolved],
}

impl<'a> Root<'a> {
    fn of(root: &'a DeployedRoot) -> Self {
        let deployer = root.name.as_ref().filter(|name| name.is_deployer());
        Self {
            deployer: deployer.map(RootName::to_string),
            path: root.path.as_deref(),
            certainty: &root.certainty,
            resolved: &root.resolved,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "camelCase")]
enum Size {
    Known,
    Unknown { reason: &'static str },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workload<'a> {
    #[serde(flatten)]
    workload: &'a Subject,
    owner: Option<&'a str>,
    protection: &'static str,
    replicas: Sizes,
    size: Size,
    certainty: &'a Certainty,
    #[serde(skip_serializing_if = "Option::is_none")]
    available_replicas: Option<u32>,
    budgets: &'a [Str],
    decision: &'static str,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Origin<'a>>,
}

#[derive(Serialize)]
struct Origin<'a> {
    state: &'static str,
    deployer: Option<String>,
    file: Option<&'a str>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "str::is_empty")]
    reason: &'a str,
}

impl<'a> Origin<'a> {
    fn of(object: &Subject, plan: &'a Plan) -> Option<Self> {
        let trace = plan.traces.as_ref()?.get(object)?;
        let location = trace.place.as_ref().map(Location::of);
        Some(Self {
            state: trace.state.as_str(),
            deployer: trace.deployer.as_ref().map(Subject::title),
            file: location.as_ref().and_then(|location| location.file),
            line: location.and_then(|location| location.line),
            reason: &trace.note,
        })
    }
}

impl<'a> Workload<'a> {
    fn of(outcome: &'a plan::WorkloadOutcome, plan: &'a Plan) -> Self {
        Self {
            workload: &outcome.workload,
            owner: outcome.owner.as_deref(),
            protection: outcome.protection.as_str(),
            replicas: outcome.sizes,
            size: match outcome.size_source.why_unknown() {
                Some(reason) => Size::Unknown { reason },
                None => Size::Known,
            },
            certainty: &outcome.certainty,
            available_replicas: outcome.available,
            budgets: &outcome.budgets,
            decision: outcome.decision,
            reason: &outcome.reason,
            origin: Origin::of(&outcome.workload, plan),
        }
    }
}

#[derive(Serialize)]
struct Budget<'a> {
    namespace: Option<&'a str>,
    name: &'a str,
    evictions: Option<Evictions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<Origin<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Evictions {
    at_min: u64,
    at_max: u64,
}

impl<'a> Budget<'a> {
    fn of(outcome: &'a plan::BudgetOutcome, plan: &'a Plan) -> Self {
        let subject = Subject::new(
            model::Budget::KIND,
            outcome.namespace.as_deref(),
            &outcome.name,
        );
        let evictions = outcome.evictions;
        Self {
            namespace: outcome.namespace.as_deref(),
            name: &outcome.name,
            origin: Origin::of(&subject, plan),
            evictions: evictions.map(|it| Evictions {
                at_min: it.at_min,
                at_max: it.at_max,
            }),
        }
    }
}

#[derive(Serialize)]
struct Change<'a> {
    action: &'static str,
    path: &'a str,
    reasons: &'a [String],
}

impl<'a> Change<'a> {
    fn of(change: &'a change::Change) -> Self {
        Self {
            action: change.action(),
            path: &change.path,
            reasons: &change.reasons,
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'static str,
    severity: &'static str,
    message: String,
    help: &'a str,
    remedy: remedy::Json<'a>,
    object: &'a Option<Subject>,
    owner: Option<&'a str>,
    doubt: Option<&'a str>,
    #[serde(flatten)]
    location: Location<'a>,
    related: Vec<Related<'a>>,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    #[serde(flatten)]
    location: Location<'a>,
}

impl<'a> Finding<'a> {
    fn of(finding: &'a model::Finding) -> Self {
        let related = finding.related.iter();
        Self {
            rule: finding.rule.as_str(),
            severity: finding.severity.as_str(),
            message: finding.sentence(),
            help: &finding.remedy.help,
            remedy: remedy::Json::of(&finding.remedy),
            object: &finding.object,
            owner: finding.owner.as_deref(),
            doubt: finding.doubt.as_ref().map(|doubt| doubt.reason.as_str()),
            location: Location::of(&finding.place),
            related: related
                .map(|(place, message)| Related {
                    message,
                    location: Location::of(place),
                })
                .collect(),
        }
    }
}

#[derive(Serialize)]
struct Location<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
}

impl<'a> Location<'a> {
    fn of(place: &'a Place) -> Self {
        let has_line = place.line > 0;
        Self {
            file: place.file(),
            line: has_line.then_some(place.line),
            column: has_line.then_some(place.column),
        }
    }
}
