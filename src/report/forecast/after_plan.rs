//! The changes that `--after-plan` takes as made.

use crate::forecast::Forecast;
use crate::model::{Action, Budget, Edit, Subject, size_field};

/// What `--after-plan` takes as done to one object.
pub struct Change<'a> {
    pub object: &'a Subject,
    edits: &'a [Edit],
    pub cost: Option<&'a str>,
}

pub fn changes(forecast: &Forecast) -> impl Iterator<Item = Change<'_>> {
    forecast.changes.iter().flatten().flat_map(|way| {
        let by_object = way.edits.chunk_by(|a, b| a.object == b.object);
        by_object.map(|edits| Change {
            object: &edits[0].object,
            cost: way
                .cost
                .as_deref()
                .filter(|_| edits.last() == way.edits.last()),
            edits,
        })
    })
}

impl Change<'_> {
    pub fn action(&self) -> &'static str {
        match self.edits[0].action {
            Action::Create(..) => "add",
            Action::Delete => "remove",
            _ => "change",
        }
    }

    /// "add shop/web: `minAvailable: 2`, selecting `app=web`".
    pub fn description(&self) -> String {
        let mut settings = Vec::new();
        for edit in self.edits {
            match &edit.action {
                Action::Create(limit, selector) => {
                    settings.extend(limit.map(|it| format!("`{it}`")));
                    settings.push(format!("selecting `{selector}`"));
                }
                Action::Limit(limit) => settings.push(format!("`{limit}`")),
                Action::Selector(selector) => settings.push(format!("selecting `{selector}`")),
                Action::AlwaysAllow(true) => settings.push("`AlwaysAllow`".to_owned()),
                Action::AlwaysAllow(false) => settings.push("no `AlwaysAllow`".to_owned()),
                Action::Replicas(count) => {
                    settings.push(format!("`{}: {count}`", size_field(&self.object.kind)));
                }
                Action::Delete => {}
            }
        }
        let mut text = match self.object.kind.as_str() {
            Budget::KIND => format!("{} {}", self.action(), self.object),
            _ => format!("{} {}", self.action(), self.object.title()),
        };
        if !settings.is_empty() {
            text += &format!(": {}", settings.join(", "));
        }
        match self.cost {
            Some(cost) => format!("{text}; then {cost}"),
            None => text,
        }
    }
}
