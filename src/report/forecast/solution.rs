//! A solution in words.

use crate::forecast::{PoolForecast, Solution};
use crate::model::{Place, Subject};
use crate::text::words;

/// One of its settings or changes.
pub struct Step<'a> {
    /// The object, or the flag.
    pub title: String,
    /// `None` for a setting.
    pub object: Option<&'a Subject>,
    pub owner: Option<&'a str>,
    /// A sentence.
    pub what: String,
    pub cost: Option<&'a str>,
    pub place: Option<&'a Place>,
}

/// The settings come first, and then the changes by owner.
pub fn steps<'a>(solution: &'a Solution, pools: &[PoolForecast]) -> Vec<Step<'a>> {
    let settings = solution.settings.iter().map(|it| Step {
        title: match pools[it.pool].name.as_str() {
            _ if pools.len() == 1 => format!("`{}`", it.setting.as_argument()),
            "" => format!("`{}` for the nodes of no pool", it.setting.as_argument()),
            name => format!("`{}` for {name}", it.setting.as_argument()),
        },
        object: None,
        owner: None,
        what: words::sentence(&it.description),
        cost: it.cost,
        place: None,
    });
    let mut changes = Vec::from_iter(solution.changes.iter().map(|it| Step {
        title: it.object.title(),
        object: Some(&it.object),
        owner: it.owner.as_deref(),
        what: words::sentence(&it.description),
        cost: it.cost.as_deref(),
        place: it.place.as_ref(),
    }));
    changes.sort_by_key(|step| (step.owner.is_none(), step.owner));
    settings.chain(changes).collect()
}

impl Step<'_> {
    /// What to do, with its cost and its place.
    pub fn text(&self) -> String {
        let cost = self.cost.map(|cost| format!(" Then {cost}."));
        let place = self.place.map(|place| format!(" See {place}."));
        [Some(self.what.clone()), cost, place]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// What the steps come to, and what is left.
pub fn outcome(solution: &Solution) -> String {
    let count = solution.settings.len() + solution.changes.len() + solution.hidden_changes;
    let mut with = match count {
        1 => "With this change".to_owned(),
        _ => format!("With these {count} changes"),
    };
    if solution.hidden_changes > 0 {
        with = format!(
            "With {}, {} of them other owners'",
            words::count(count, "change"),
            solution.hidden_changes
        );
    }
    let left = match words::list(
        solution
            .left
            .iter()
            .map(|it| format!("{} ({})", it.workload.title(), it.cause.as_str())),
    ) {
        none if none.is_empty() => "other owners' workloads".to_owned(),
        list => list,
    };
    match solution.seconds {
        Some(seconds) => format!(
            "{with}, no run stalls, and the upgrade takes about {}.",
            words::duration(seconds)
        ),
        None if count == 0 => format!(
            "No safe change was found for {left}. Its blocker's help says what a person can do."
        ),
        None => format!("{with}, it still stalls on {left}, for which no safe change was found."),
    }
}
