//! A PodDisruptionBudget. One that the API server would refuse is still a budget, with a defect.

use super::field::Field;
use super::problem::{Problem, Result};
use super::unknown_fields::{self, BUDGET_SPEC_FIELDS, OBJECT_FIELDS};
use super::{Type, meta, selector, temporary};
use crate::model::{
    Amount, Budget, Defect, Limit, LiveStatus, Object, Place, PolicyApi, SOURCE, Selector, Str,
};
use crate::text::words;

pub fn decode(root: &Field, type_meta: Type) -> Result<Object> {
    let meta = meta::decode(root, type_meta)?;
    let is_live = meta.place.is_live();
    let spec = root.get("spec");

    // A cluster may be newer than pdbops, and whatever fields it returns are valid there.
    let mut problems = Problems::default();
    if !is_live {
        problems.check(unknown_fields::refuse(root, OBJECT_FIELDS));
        problems.check(unknown_fields::refuse(&spec, BUDGET_SPEC_FIELDS));
        // A variable in a label does not keep the rest of the budget from being known.
        let labels = root.at(&["metadata", "labels"]).labels();
        if !labels.as_ref().is_err_and(Problem::involves_variable) {
            problems.check(labels);
        }
    }
    let api = problems.check(policy_api(root, type_meta));
    let api = api.unwrap_or(PolicyApi::V1);
    let limit = problems.check(limit(&spec)).flatten();
    let always_allow = problems.check(always_allow(&spec)).unwrap_or(false);
    let selector = pod_selector(&spec, api, &mut problems);
    let defect = problems.into_defect()?;

    Ok(Object::Budget(Box::new(Budget {
        api,
        limit: temporary::usual_limit(root, limit),
        selector,
        always_allow,
        writer: meta.annotation(SOURCE).map(Str::from),
        defect: defect.map(Box::new),
        is_template: false,
        is_unlisted: false,
        may_share_line: false,
        is_on_other_branch: false,
        operator: None,
        owned_by: meta::any_owner(root)?.map(Box::new),
        hold: None,
        is_from_chart: false,
        sync_failure: sync_failure(root, &meta.place),
        live: live_status(root).filter(|_| meta.place.file().is_none()),
        api_at: root.get("apiVersion").place(),
        limit_at: limit_field(&spec).place(),
        selector_at: spec.get("selector").place(),
        meta,
    })))
}

/// A ZoneAwarePodDisruptionBudget, which Grafana's rollout-operator enforces by rules of its own.
pub fn zone_aware(root: &Field, type_meta: Type) -> Result<Object> {
    let selector = selector::decode(&root.at(&["spec", "selector"]))?;
    let mut budget = Budget::new(
        meta::decode(root, type_meta)?,
        PolicyApi::V1,
        None,
        selector,
    );
    budget.selector.take_if(|it| it.is_empty());
    Ok(Object::Budget(Box::new(budget)))
}

/// A status in a file is that of some earlier day.
fn sync_failure(root: &Field, place: &Place) -> Option<Box<str>> {
    let conditions = root
        .at(&["status", "conditions"])
        .items()
        .ok()
        .filter(|_| place.file().is_none())?;
    let is_failure = |it: &&Field| {
        it.get("type").as_str() == Some("DisruptionAllowed")
            && it.get("reason").as_str() == Some("SyncFailed")
    };
    let message = conditions.iter().find(is_failure)?.get("message");
    Some(message.as_str().unwrap_or("no cause is given").into())
}

/// What is wrong with a budget so far. Decoding carries on past each problem.
#[derive(Default)]
struct Problems(Vec<Problem>);

impl Problems {
    /// Returns the value, or records the problem.
    fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(problem) => {
                self.0.push(problem);
                None
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first problem, as the budget's defect. But a problem that involves a variable is
    /// returned as an error, because the manifest is then a template, not a budget with a mistake.
    fn into_defect(mut self) -> Result<Option<Defect>> {
        match self.0.iter().position(Problem::involves_variable) {
            Some(index) => Err(self.0.swap_remove(index)),
            None => Ok(self.0.into_iter().next().map(Defect::from)),
        }
    }
}

fn policy_api(root: &Field, type_meta: Type) -> Result<PolicyApi> {
    for api in [PolicyApi::V1, PolicyApi::V1beta1] {
        if api.as_str() == type_meta.api_version {
            return Ok(api);
        }
    }
    let message = format!("`{}` has no budgets", type_meta.api_version);
    Err(root.get("apiVersion").problem(message, "use `policy/v1`"))
}

pub fn limit(spec: &Field) -> Result<Option<Limit>> {
    let max_field = spec.get("maxUnavailable");
    match (amount(&spec.get("minAvailable"))?, amount(&max_field)?) {
        (Some(min), None) => Ok(Some(Limit::MinAvailable(min))),
        (None, Some(max)) => Ok(Some(Limit::MaxUnavailable(max))),
        (None, None) => Ok(None),
        (Some(_), Some(_)) => Err(max_field.problem(
            "it sets both `minAvailable` and `maxUnavailable`",
            "remove one of the two",
        )),
    }
}

pub fn limit_field<'d>(spec: &Field<'d>) -> Field<'d> {
    let min_field = spec.get("minAvailable");
    if min_field.is_set() {
        min_field
    } else {
        spec.get("maxUnavailable")
    }
}

/// An `IntOrString`, in which the API server accepts text only if it is a percentage.
pub fn amount(field: &Field) -> Result<Option<Amount>> {
    let Some(text) = field.as_str() else {
        return Ok(field.count()?.map(Amount::Count));
    };
    match text.parse() {
        Ok(Amount::Count(count)) => Err(field.problem(
            format!("`{}` is text, which must be a percentage", field.key),
            format!("remove the quotes: `{}: {count}`", field.key),
        )),
        Ok(percent) => Ok(Some(percent)),
        Err(message) => Err(field.problem(message, "use a value such as `1` or `25%`")),
    }
}

fn always_allow(spec: &Field) -> Result<bool> {
    let field = spec.get("unhealthyPodEvictionPolicy");
    match field.text()? {
        Some("AlwaysAllow") => Ok(true),
        Some("IfHealthyBudget") | None => Ok(false),
        Some(other) => Err(field.problem(
            words::unknown("policy", other, ["AlwaysAllow", "IfHealthyBudget"]),
            "use `AlwaysAllow` or `IfHealthyBudget`",
        )),
    }
}

/// `None` if the budget selects nothing.
fn pod_selector(spec: &Field, api: PolicyApi, problems: &mut Problems) -> Option<Selector> {
    let field = spec.get("selector");
    if !field.is_set() {
        return None;
    }
    let Some(selector) = problems.check(selector::decode(&field)) else {
        return Some(selector::readable_part(&field));
    };

    // An empty selector selects every pod in policy/v1, but none in policy/v1beta1.
    if api == PolicyApi::V1beta1 && selector.is_empty() && problems.is_empty() {
        return None;
    }
    Some(selector)
}

fn live_status(root: &Field) -> Option<LiveStatus> {
    let count_at = |path: &[&'static str]| root.at(path).count().ok().flatten();

    // Until the controller has seen this generation, the status is about an older spec.
    if count_at(&["status", "observedGeneration"])? < count_at(&["metadata", "generation"])? {
        return None;
    }
    Some(LiveStatus {
        allowed: count_at(&["status", "disruptionsAllowed"])?,
        healthy: count_at(&["status", "currentHealthy"])?,
        desired: count_at(&["status", "desiredHealthy"])?,
        expected: count_at(&["status", "expectedPods"])?,
    })
}
