//! Turns the engine's remedies into changes to files, and proves each before it is kept.
//!
//! 1. [`work`] sorts the remedies into those to make, and those to try out for the sake of their advice.
//! 2. [`search`] goes through the ways of each. For every edit, [`propose`] guesses where it could be written: in
//!    a manifest, a patch, a chart's values or an operator's resource. [`batch`] tries the commonest together.
//! 3. [`proof`] lays a proposal over the files. Each [`RepoView`] of the repo then expands again only the
//!    nodes that use the edited file, and the proof's rules judge what [`observe`] sees change.
//! 4. [`results`] gathers the changes by file and by owner.
//!
//! An accepted change counts as made when the next is tried. Nothing here writes to disk.

// Each module may import only those below it. `tests/cli/structure.rs` reads the order from here.

mod work;

mod explain;

mod batch;

mod search;

mod stored;

mod results;

mod pieces;

mod proof;

mod wider;

mod objection;

mod undeployed;

mod unseen;

mod propose;

mod view;

mod compare;

mod due;

mod observe;

pub use due::{Planned, RunSettings};

pub use results::Edits;
pub use view::{RepoView, Sight};
pub use work::{Need, find, need};
