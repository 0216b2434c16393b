//! Keeps the secrets that went into a root out of all that a report may quote from its objects.

use std::sync::Arc;

use crate::config::Layer;
use crate::model::{Defect, Doubt, Object, Place};
use crate::source::repo::graph::{Reading, Target};
use crate::text::secrets::{HIDDEN, Secrets};

/// A Flux or Argo CD object keeps those in it, and passes them on to what it deploys.
pub fn keep(reading: &mut Reading, target: &Target) {
    let mut secrets = std::mem::take(&mut reading.secrets);
    secrets.add(&target.secrets);
    if secrets.is_empty() {
        return;
    }

    for doubt in &mut reading.doubts {
        hide_reason(doubt, &secrets);
    }
    for object in &mut reading.objects {
        if let Some(doubt) = object.meta_mut().and_then(|meta| meta.doubt.as_mut()) {
            hide_reason(doubt, &secrets);
        }
        match object {
            Object::GitOps(object) => object.secrets = secrets.found_in(&object.body),
            Object::Gap(gap) => {
                hide_fault(&mut gap.place, [&mut gap.message, &mut gap.help], &secrets)
            }
            Object::Budget(budget) => {
                if let Some(Defect {
                    problem,
                    help,
                    place,
                }) = budget.defect.as_deref_mut()
                {
                    hide_fault(place, [problem, help], &secrets);
                }
            }
            _ => {}
        }
        // A setting that is not valid is quoted in its error.
        if let Some(meta) = object
            .meta_mut()
            .filter(|meta| Layer::from_annotations(meta).is_err())
        {
            for annotation in &mut meta.annotations {
                annotation.value = secrets.hide(&annotation.value).into();
            }
        }
        object.for_each_place(&mut |place| {
            let (key, value) = split(place);
            place.excerpt = format!("{key}{}", secrets.hide(value)).into();
        });
    }
}

fn hide_reason(doubt: &mut Arc<Doubt>, secrets: &Secrets) {
    let reason = secrets.hide(&doubt.reason);
    if reason != doubt.reason {
        Arc::make_mut(doubt).reason = reason;
    }
}

/// The value at fault is hidden whatever it is, since a template may have made it from a secret.
fn hide_fault(place: &mut Place, texts: [&mut String; 2], secrets: &Secrets) {
    let (key, value) = split(place);
    let mut secrets = secrets.clone();
    // A gap about a whole object points at its name, which is not at fault.
    let is_quoted = !key.is_empty() && !value.is_empty() && !key.trim_end().ends_with("name:");
    if is_quoted {
        secrets.add(&Secrets::in_text(value.trim_matches(['"', '\''])));
        place.excerpt = format!("{key}{HIDDEN}").into();
    }
    for text in texts {
        *text = secrets.hide(text);
    }
}

fn split(place: &Place) -> (&str, &str) {
    let parts = place.excerpt.split_at_checked(place.value_offset.into());
    parts.unwrap_or(("", &place.excerpt))
}
