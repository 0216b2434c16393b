//! A custom resource of a declared kind, as the workloads and budgets that its operator makes.

mod budgets;
mod pods;
mod scope;

use super::field::Field;
use super::kinds::KindDefinition;
use super::problem::Result;
use super::{Type, meta};
use crate::model::{CustomResource, Exemption, Object};
use scope::Scope;

pub fn decode(
    root: &Field,
    type_meta: Type,
    definition: &KindDefinition,
    found: &mut Vec<Object>,
) -> Result<()> {
    let resource = meta::decode(root, type_meta)?;
    if definition.add_budget_with.is_some() {
        if resource.place.is_live() {
            return Ok(());
        }
        // A hand-written budget that selects nothing in sight may be for its real pods.
        found.push(Object::CustomResource(Box::new(CustomResource {
            meta: resource.clone(),
            has_unknown_pods: false,
        })));
    }
    let scope = Scope::of(root, &resource);

    let mut workloads = Vec::new();
    for entry in &definition.pods {
        for scope in scope.repeated(&entry.repetition())? {
            let mut declared = pods::declare(entry, &scope)?;
            declared.workload.exemption = definition
                .add_budget_with
                .as_deref()
                .map(|field| Exemption::UnknownLabels(field.into()));
            workloads.push(declared);
        }
    }

    let scope = scope.counting(&workloads);
    found.extend(
        workloads
            .into_iter()
            .map(|it| Object::Declared(Box::new(it))),
    );
    for entry in &definition.budgets {
        for scope in scope.repeated(&entry.repetition())? {
            found.extend(budgets::declare(entry, &scope)?.map(|it| Object::Budget(Box::new(it))));
        }
    }
    Ok(())
}
