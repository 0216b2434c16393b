//! Why a manifest that parses cannot be decoded.

use crate::model::{Defect, Place};

/// How variables start in Go templates, in Flux's substitutions and in kustomize's `vars`.
const VARIABLE_OPENINGS: [&str; 3] = ["{{", "${", "$("];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub message: String,
    pub help: String,
    pub place: Place,
    /// Whether the manifest is so incomplete that it may be a patch, and not a whole object.
    pub may_be_patch: bool,
}

pub type Result<T> = std::result::Result<T, Problem>;

impl Problem {
    /// Whether the value at fault has a variable in it. The manifest is then a template that has
    /// not been rendered, and may be valid once it is.
    pub fn involves_variable(&self) -> bool {
        has_variable(&self.message) || has_variable(&self.place.excerpt)
    }
}

pub fn has_variable(text: &str) -> bool {
    VARIABLE_OPENINGS
        .iter()
        .any(|opening| text.contains(opening))
}

impl From<Problem> for Defect {
    fn from(problem: Problem) -> Self {
        Self {
            problem: problem.message,
            help: problem.help,
            place: problem.place,
        }
    }
}
