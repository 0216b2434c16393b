//! Turns the edits that the engine wants into changes to files, and proves each before it is kept.
//!
//! 1. [`propose`] guesses where a budget's number is set: in its manifest, a patch, a chart's values or
//!    an operator's resource.
//! 2. [`proof`] lays a proposal over the files. Each [`RepoView`] of the repo then expands again only the
//!    nodes that use the edited file, and the proof's rules judge what has changed.
//!
//! A proved edit counts as made when the next is tried. Nothing here writes to disk.

// Each module may import only those below it. `tests/cli/structure.rs` reads the order from here.

mod search;

mod results;

mod proof;

mod unseen;

mod propose;

mod view;

mod compare;

mod due;

pub use due::{Planned, RunSettings};

pub use results::Edits;
pub use search::{find, needs_other_views};
pub use view::{RepoView, Sight};
