//! Changes a user's file in place, and leaves every other byte alone.
//!
//! [`scalars`] gives the [`Address`] of each value, and [`apply_all`] changes or adds one.

mod address;
mod apply;
mod insert;

pub use address::{Address, Scalar, Step, roots, scalars};
pub use apply::{Operation, apply_all};
pub use insert::to_block;

/// Why a file cannot be edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("the value is not where it was read")]
    NotFound,
    #[error("the value is not written out by itself (it has an anchor, alias or tag)")]
    NotLiteral,
    #[error("the edit would change more than this value")]
    ChangesMore,
}

fn slice(text: &str, start: u32, end: u32) -> Result<&str, EditError> {
    text.get(start as usize..end as usize)
        .ok_or(EditError::NotFound)
}

fn opening_quote(scalar: &str) -> Option<&str> {
    scalar.starts_with(['"', '\'']).then(|| &scalar[..1])
}
