//! The gaps that a deployer leaves where it cannot tell what its object deploys.

use crate::model::{Cause, Gap, GitOpsObject};
use crate::system::secrets::redact;

/// A gap at a Flux or Argo CD object. `problem` completes a sentence that starts with its name.
pub fn not_visible(object: &GitOpsObject, problem: &str, help: &str) -> Gap {
    let message = redact(&format!("{} {problem}", object.meta.title()));
    Gap::not_visible(Cause::NotFollowed, message, help, object.meta.place.clone())
}

/// The same, for what pdbops cannot render from the repo.
pub fn cannot_render(object: &GitOpsObject, problem: &str) -> Gap {
    not_visible(object, problem, Gap::RENDER_HELP)
}

/// The same, for a failure of one of the object's own templates.
pub fn template_failed(object: &GitOpsObject, failure: &Gap) -> Box<Gap> {
    Box::new(match failure.cause {
        Cause::MissingProgram(_) => failure.clone(),
        _ => cannot_render(object, &failure.message),
    })
}
