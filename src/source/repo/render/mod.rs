//! Renders with the real kustomize and helm, and never changes the user's files.

mod cache;
mod chart;
mod diagnose;
mod edit;
mod error_text;
mod fetch;
mod go_template;
mod helm;
mod helmfile;
mod inputs;
mod kustomize;
mod lines;
mod locate;
mod mirror;
mod prepare;
mod programs;
mod release;
mod schema;
mod sensitive;
mod stub;
mod variables;
mod versions;

use std::io;
use std::sync::Arc;

use super::RepoOptions;
use super::walk::Walker;
use crate::model::{Gap, Place};
pub use cache::{Keep, Renders};
pub use chart::{Chart, local_dependencies};
use fetch::Fetcher;
pub use fetch::RemoteChart;
pub use go_template::Dialect;
use go_template::GoTemplates;
use helm::Helm;
use helmfile::Helmfile;
pub use helmfile::{EnvironmentVariables, Query, ValuesOf, is_state_file};
pub use kustomize::Build;
use kustomize::Kustomize;
pub use locate::Locator;
use programs::Programs;
pub use programs::check_installed;
pub use release::{Release, Values};
pub use variables::{SECRET_TEXT, Variables, has_unknown_size};

/// A result, or the gap that says why there is none.
pub type OrGap<T> = Result<T, Box<Gap>>;

pub struct Renderer<'a> {
    pub kustomize: Kustomize<'a>,
    pub helm: Helm<'a>,
    pub go_templates: GoTemplates<'a>,
    pub helmfile: Helmfile<'a>,
    pub fetcher: Arc<Fetcher>,
    pub renders: &'a Renders,
}

impl<'a> Renderer<'a> {
    pub fn new(walker: &Walker<'a>, options: &RepoOptions<'a>) -> Self {
        let programs = Arc::new(Programs::new(walker.tree, options));
        let fetcher = Arc::new(Fetcher::new(programs.clone(), options.renders));
        Self {
            kustomize: Kustomize::new(walker.clone(), programs.clone(), fetcher.clone(), options),
            helm: Helm::new(walker.tree, programs.clone(), fetcher.clone(), options),
            go_templates: GoTemplates::new(programs.clone(), options.renders),
            helmfile: Helmfile::new(walker.clone(), programs, options.renders),
            fetcher,
            renders: options.renders,
        }
    }
}

/// Turns a failure to write in scratch space into a gap at `place`.
pub fn scratch_failed(place: &Place) -> impl Fn(io::Error) -> Box<Gap> {
    move |error| {
        Box::new(Gap::unreadable(
            format!("cannot prepare the render: {error}"),
            "check the temporary directory (TMPDIR)",
            place.clone(),
        ))
    }
}
