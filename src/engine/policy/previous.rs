//! The budget that this source last gave each workload.

use std::collections::HashMap;

use crate::engine::environment::Environment;
use crate::model::{Key, Limit, Record, Selector};

pub struct PreviousBudget<'a> {
    pub name: &'a str,
    pub limit: Option<Limit>,
    pub selector: Option<&'a Selector>,
    pub record: Option<&'a Record>,
}

/// By workload. Where the source and the output directory both have one, the stored one wins.
pub fn budgets(environment: &Environment) -> HashMap<Key<'_>, PreviousBudget<'_>> {
    let mut previous = HashMap::new();
    for budget in &environment.inventory.budgets {
        if environment.owns_budget(budget)
            && let Some(workload) = budget.workload()
        {
            let (name, limit) = (&budget.meta.name, budget.limit);
            previous.insert(
                workload,
                PreviousBudget {
                    name,
                    limit,
                    selector: budget.selector.as_ref(),
                    record: None,
                },
            );
        }
    }
    for (_, file) in environment.own_files() {
        for budget in &file.generated {
            let (name, limit, record) = (&budget.name, budget.limit, file.record.as_ref());
            previous.insert(
                budget.workload_key(),
                PreviousBudget {
                    name,
                    limit,
                    selector: budget.selector.as_ref(),
                    record,
                },
            );
        }
    }
    previous
}
