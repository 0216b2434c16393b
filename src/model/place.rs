//! Where an object or a value came from.

use std::fmt;
use std::sync::Arc;

use super::Str;

#[derive(Debug, PartialEq, Eq)]
pub enum Origin {
    /// Written out in this file just as it was read, so it can be edited there.
    File(String),
    /// Made from this file by a renderer.
    Rendered(String),
    Stdin,
    Cluster,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub origin: Arc<Origin>,
    /// From 1; 0 where there is no line to name.
    pub line: u32,
    pub column: u32,
    /// The `key: value` that stands there and nothing beside it, so that no secret can be shown by accident.
    pub quote: Str,
    /// How many bytes of `quote` come before the column.
    pub lead: u16,
}

impl Place {
    pub fn of(origin: impl Into<Arc<Origin>>) -> Self {
        Self { origin: origin.into(), line: 0, column: 0, quote: Str::default(), lead: 0 }
    }

    pub fn in_file(path: &str) -> Self {
        Self::of(Origin::File(path.to_owned()))
    }

    pub fn file(&self) -> Option<&str> {
        match &*self.origin {
            Origin::File(path) | Origin::Rendered(path) => Some(path),
            Origin::Stdin | Origin::Cluster => None,
        }
    }

    pub fn is_live(&self) -> bool {
        *self.origin == Origin::Cluster
    }

    /// The file's path, or what stands in for it.
    pub fn source(&self) -> &str {
        self.file().unwrap_or(if self.is_live() { "the cluster" } else { "<stdin>" })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => f.write_str(self.source()),
            line => write!(f, "{}:{line}:{}", self.source(), self.column),
        }
    }
}
