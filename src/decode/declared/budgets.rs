//! One entry of a definition's `budgets`, as the budget that the operator will make.

use super::scope::Scope;
use crate::decode::budget;
use crate::decode::field::Field;
use crate::decode::kinds::BudgetDefinition;
use crate::decode::problem::{Result, has_variable};
use crate::model::names::is_object_name;
use crate::model::{
    Amount, Budget, LIMIT_FIELDS, Limit, Meta, OperatorBudget, OperatorField, PolicyApi,
};
use crate::text::template::Template;

/// The resource's one annotation that is about its budgets too. The others are about its workloads.
const INHERITED: &str = "pdbops.dev/ignore";

/// `None` if the entry gives no number for this resource.
pub fn declare(entry: &BudgetDefinition, scope: &Scope) -> Result<Option<Budget>> {
    let resource = scope.resource;
    let name = scope.text(&entry.name)?;
    if !is_object_name(&name) {
        return Err(scope.problem(format!(
            "its budget's `name` renders as `{name}`, which is not valid"
        )));
    }
    let mut meta = Meta::new(
        PolicyApi::V1.as_str(),
        Budget::KIND,
        resource.namespace.clone(),
        &name,
        resource.place.clone(),
    );
    meta.labels = resource.labels.clone();
    meta.annotations = resource.annotations.clone();
    meta.annotations.retain(|it| it.key == INHERITED);

    let selector_field = scope.field(entry.selector_from.as_ref())?;
    let selector = scope.selector(&scope.labels(&entry.labels, true)?, selector_field)?;
    let mut budget = Budget::new(meta, PolicyApi::V1, None, selector);
    if let Some(field) = selector_field {
        budget.selector_at = field.place();
        budget
            .selector
            .take_if(|it| it.is_empty() && !field.is_set());
    }

    let mut operator = OperatorBudget {
        resource: resource.title(),
        field: field_with_number(entry, scope)?.map(Box::new),
        help: scope
            .optional_text(entry.help.as_ref())?
            .unwrap_or_default(),
        moves_pods: scope.flag(entry.moves_pods.as_ref())?.unwrap_or(false),
        moved_by: entry.moved_by.as_deref().map(Into::into),
        all_but: None,
        after_edit: entry.after_edit.clone(),
        copies_selector: selector_field.is_some(),
    };
    match scope.field(entry.copy.as_ref())?.filter(Field::is_set) {
        Some(field) => copy_limit(&field, &mut budget),
        None if compute_limit(entry, scope, &mut budget, &mut operator)? => {}
        None => return Ok(None),
    }
    budget.operator = Some(Box::new(operator));

    Ok(Some(budget))
}

/// `None` if the number follows from something else, such as a size, or if the resource leaves it out.
fn field_with_number(entry: &BudgetDefinition, scope: &Scope) -> Result<Option<OperatorField>> {
    let copied = scope.optional_text(entry.copy.as_ref())?;
    let pointed_at = scope.optional_text(entry.at.as_ref())?;
    let is_number = |path: &str| {
        LIMIT_FIELDS
            .iter()
            .any(|field| path.ends_with(&format!(".{field}")))
    };
    let mut paths = copied
        .into_iter()
        .chain(pointed_at.filter(|path| is_number(path)));
    let Some(path) = paths.find(|path| scope.field_at(path).is_set()) else {
        return Ok(None);
    };

    let template = entry.copy.as_ref().map_or("", Template::as_str);
    let parent = path.rsplit_once('.').filter(|_| is_number(&path));
    Ok(Some(OperatorField {
        resource: scope.resource.into(),
        parent: parent.map_or(&*path, |(parent, _)| parent).to_owned(),
        takes_either: parent.is_none() || LIMIT_FIELDS.iter().all(|field| template.contains(field)),
    }))
}

fn copy_limit(field: &Field, budget: &mut Budget) {
    let (limit, at) = match field.key {
        "minAvailable" => (
            budget::amount(field).map(|it| it.map(Limit::MinAvailable)),
            *field,
        ),
        "maxUnavailable" => (
            budget::amount(field).map(|it| it.map(Limit::MaxUnavailable)),
            *field,
        ),
        _ => (budget::limit(field), budget::limit_field(field)),
    };
    budget.limit_at = at.place();
    match limit {
        Ok(limit) => budget.limit = limit,
        Err(problem) if problem.involves_variable() => budget.is_template = true,
        Err(problem) => budget.defect = Some(Box::new(problem.into())),
    }
}

/// Returns whether the entry gives a number.
fn compute_limit(
    entry: &BudgetDefinition,
    scope: &Scope,
    budget: &mut Budget,
    operator: &mut OperatorBudget,
) -> Result<bool> {
    if let Some(field) = scope.field(entry.at.as_ref())?.filter(Field::is_set) {
        budget.limit_at = field.place();
    }

    let mut amount = |template: &Option<Template>| -> Result<Option<Amount>> {
        match scope.optional_text(template.as_ref())? {
            Some(text) if has_variable(&text) => {
                budget.is_template = true;
                Ok(Some(Amount::Count(0)))
            }
            text => text
                .map(|it| it.parse().map_err(|message| scope.problem(message)))
                .transpose(),
        }
    };
    let (min, max, all_but) = (
        amount(&entry.min_available)?,
        amount(&entry.max_unavailable)?,
        amount(&entry.all_but)?,
    );

    if [min, max, all_but].iter().flatten().count() > 1 {
        return Err(scope.problem(
            "its budget gets more than one of `minAvailable`, `maxUnavailable` and `allBut`"
                .to_owned(),
        ));
    }
    if let Some(Amount::Percent(_)) = all_but {
        return Err(
            scope.problem("its budget's `allBut` is a percentage, and must be a count".to_owned())
        );
    }

    budget.limit = min
        .map(Limit::MinAvailable)
        .or(max.map(Limit::MaxUnavailable));
    operator.all_but = all_but.and_then(|it| Limit::MinAvailable(it).min_count());
    Ok(budget.limit.is_some() || operator.all_but.is_some())
}
