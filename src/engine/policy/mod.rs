//! Each workload's budget, or the reason for none.

mod analysis;
mod certain;
mod damage;
mod decide;
mod decision;
mod drift;
mod generated;
pub mod groups;
pub mod leftovers;
mod lost_autoscalers;
mod name;
mod name_clashes;
mod previous;
mod pruning;
mod selector;
mod settings;
pub mod strategy;

pub use analysis::{Analysis, NoRecommendation, Recommendation};
pub use certain::Certain;
pub use decision::{Decision, Skip};
pub use drift::remember_drift;
pub use generated::Generated;
pub use lost_autoscalers::doubt_lost_autoscalers;
pub use pruning::{Amendment, Cause, Hold};
