//! Each workload's budget, or the reason for none.

mod analysis;
mod build;
mod certain;
mod damage;
mod decide;
mod decision;
mod drift;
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
pub use decision::{Decision, Generated, Skip};
pub use drift::remember_drift;
pub use lost_autoscalers::doubt_lost_autoscalers;
pub use pruning::{Amendment, Cause, Hold};
