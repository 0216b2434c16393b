//! Where an object or a value came from.

use std::fmt;
use std::sync::Arc;

use super::Str;

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// It is written in this file just as pdbops read it.
    File(String),
    /// A renderer made it from this file, whose own text may differ: a template, say, or a patch.
    Rendered(String),
    Stdin,
    Cluster,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub origin: Arc<Origin>,
    /// From 1; 0 where there is no line to name.
    pub line: u32,
    pub column: u32,
    /// The `key: value` at this place. It is never the whole line, because a file in flow style
    /// may have a secret on the same line.
    pub excerpt: Str,
    /// How many bytes of `excerpt` come before `column`.
    pub value_offset: u16,
}

impl Place {
    /// The origin as a whole, with no line.
    pub fn of(origin: impl Into<Arc<Origin>>) -> Self {
        Self {
            origin: origin.into(),
            line: 0,
            column: 0,
            excerpt: Str::default(),
            value_offset: 0,
        }
    }

    pub fn in_file(path: &str) -> Self {
        Self::of(Origin::File(path.to_owned()))
    }

    /// The file that it is written in or rendered from.
    pub fn file(&self) -> Option<&str> {
        match &*self.origin {
            Origin::File(path) | Origin::Rendered(path) => Some(path),
            Origin::Stdin | Origin::Cluster => None,
        }
    }

    /// The file, only if it is written there just as pdbops read it.
    pub fn literal_file(&self) -> Option<&str> {
        match &*self.origin {
            Origin::File(path) => Some(path),
            _ => None,
        }
    }

    pub fn is_live(&self) -> bool {
        *self.origin == Origin::Cluster
    }

    /// The file's path, "the cluster" or "<stdin>".
    pub fn source(&self) -> &str {
        match &*self.origin {
            Origin::File(path) | Origin::Rendered(path) => path,
            Origin::Stdin => "<stdin>",
            Origin::Cluster => "the cluster",
        }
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
