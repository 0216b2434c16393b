//! A remedy as the JSON reports give it.

use serde::Serialize;
use serde_json::Value;

use crate::model::{Action, Author, Edit, Remedy, Subject, edited_in};

#[derive(Serialize)]
pub(super) struct Json<'a> {
    fix: &'static str,
    cost: Option<&'a str>,
    author: Option<&'static str>,
    obstacle: Option<&'a str>,
    changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
struct Change<'a> {
    #[serde(flatten)]
    object: &'a Subject,
    #[serde(flatten)]
    what: What,
}

#[derive(Serialize)]
#[serde(untagged)]
enum What {
    Set { field: String, value: Value },
    Delete { delete: bool },
}

impl<'a> Json<'a> {
    pub fn of(remedy: &'a Remedy) -> Self {
        let edits = remedy.first_way().into_iter().flat_map(|way| &way.edits);
        Self {
            fix: remedy.fix(),
            cost: remedy.cost(),
            author: remedy.author.as_ref().map(Author::as_str),
            obstacle: remedy.obstacle.as_deref(),
            changes: edits.flat_map(|edit| changes(remedy, edit)).collect(),
        }
    }
}

fn changes<'a>(remedy: &'a Remedy, edit: &'a Edit) -> Vec<Change<'a>> {
    let (object, parent) = edited_in(&edit.object, Some(remedy));
    let sets = edit.fields().into_iter().map(|(field, value)| What::Set {
        field: format!("{parent}.{field}"),
        value,
    });
    let delete = (edit.action == Action::Delete).then_some(What::Delete { delete: true });
    sets.chain(delete)
        .map(|what| Change { object, what })
        .collect()
}
