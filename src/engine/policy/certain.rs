//! The proof that a workload is deployed just as it was read.

use crate::model::Workload;

/// A number that follows from a size can be worked out only from one of these, and only
/// [`Certain::of`] makes one.
#[derive(Clone, Copy)]
pub struct Certain<'a>(&'a Workload);

impl<'a> Certain<'a> {
    pub fn of(workload: &'a Workload) -> Option<Self> {
        workload.why_uncertain().is_none().then_some(Self(workload))
    }

    pub fn workload(self) -> &'a Workload {
        self.0
    }
}
