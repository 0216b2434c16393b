//! A forecast's `solution`.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Blocker, line_of};
use crate::forecast::{self, ObjectChange, Patch};
use crate::model::live::Seconds;
use crate::model::{Place, Subject};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Solution<'a> {
    completes: bool,
    settings: Map<String, Value>,
    /// The same for each of the forecast's `pools`.
    settings_by_pool: Vec<Map<String, Value>>,
    changes: Vec<Change<'a>>,
    changes_of_other_owners: usize,
    left: Vec<Blocker<'a>>,
    seconds: Option<Seconds>,
}

#[derive(Serialize)]
struct Change<'a> {
    #[serde(flatten)]
    object: &'a Subject,
    owner: Option<&'a str>,
    description: &'a str,
    cost: Option<&'a str>,
    #[serde(flatten)]
    what: What<'a>,
    file: Option<&'a str>,
    line: Option<u32>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum What<'a> {
    Patch {
        patch: &'a Value,
        patch_type: &'static str,
    },
    Delete {
        delete: bool,
    },
}

impl<'a> Solution<'a> {
    pub fn of(solution: &'a forecast::Solution, pools: usize) -> Self {
        let mut settings_by_pool = vec![Map::new(); pools];
        for change in &solution.settings {
            settings_by_pool[change.pool]
                .insert(change.setting.flag().to_owned(), change.setting.to_json());
        }
        Self {
            completes: solution.completes(),
            settings: settings_by_pool
                .iter()
                .rev()
                .flatten()
                .map(|(flag, value)| (flag.clone(), value.clone()))
                .collect(),
            settings_by_pool,
            changes: solution.changes.iter().map(Change::of).collect(),
            changes_of_other_owners: solution.hidden_changes,
            left: solution.left.iter().map(Blocker::of).collect(),
            seconds: solution.seconds,
        }
    }
}

impl<'a> Change<'a> {
    fn of(change: &'a ObjectChange) -> Self {
        Self {
            object: &change.object,
            owner: change.owner.as_deref(),
            description: &change.description,
            cost: change.cost.as_deref(),
            what: match &change.patch {
                Patch::Merge(patch) => What::Patch {
                    patch,
                    patch_type: "merge",
                },
                Patch::Strategic(patch) => What::Patch {
                    patch,
                    patch_type: "strategic",
                },
                Patch::Delete => What::Delete { delete: true },
            },
            file: change.place.as_ref().and_then(Place::file),
            line: line_of(change.place.as_ref()),
        }
    }
}
