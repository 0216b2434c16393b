//! Why an edit is not made.

use super::view::{Changed, RepoView};
use crate::model::{Action, Place};
use crate::text::paths;

pub struct Objection {
    /// `None` if it does not have the effect that was meant, and so is no answer at all.
    pub reason: Option<String>,
    /// Where the number or the size in question is written, if it is about one.
    pub about: Option<Place>,
}

pub type Verdict<T = ()> = Result<T, Vec<Objection>>;

pub fn none_of(objections: impl IntoIterator<Item = Objection>) -> Verdict {
    let objections = Vec::from_iter(objections);
    if objections.is_empty() {
        Ok(())
    } else {
        Err(objections)
    }
}

impl Objection {
    /// One that no single proposal is to blame for.
    pub fn general(reason: String) -> Self {
        Self {
            reason: Some(reason),
            about: None,
        }
    }

    pub fn would_change_too(view: &RepoView, changed: &Changed) -> Self {
        let what = match changed.observed.edit.action {
            Action::Replicas(_) => format!("the size of {}", changed.observed.meta.kind),
            _ => "budget".to_owned(),
        };
        Self {
            reason: Some(format!(
                "a trial showed that {what} {} would change too",
                title(view, changed)
            )),
            about: Some(changed.observed.place.clone()),
        }
    }
}

/// "shop/web in environment prod".
pub fn title(view: &RepoView, changed: &Changed) -> String {
    let meta = changed.observed.meta;
    match view.environment_name(changed.site) {
        name if matches!(paths::file_name(name), "." | "..") => meta.to_string(),
        name => format!("{meta} in environment {name}"),
    }
}
