//! Turns a root into objects, with the real kustomize, helm and helmfile. The user's files never change.

mod go_template;
mod helm;
mod helmfile;
mod kustomize;
mod locate;
mod reader;
mod source_file;
mod template_syntax;
pub mod whole_text;

use std::sync::Arc;

use crate::source::repo::fetch::Fetcher;
use crate::source::repo::files::Walker;
use crate::source::repo::options::RepoOptions;
use crate::source::repo::programs::Programs;
pub use go_template::Dialect;
use go_template::GoTemplates;
pub use helm::{ANY_COMPUTED_API, Questions};
use helm::{Charts, Helm};
use helmfile::Helmfile;
pub use helmfile::{EnvironmentVariables, Query, SOURCE, ValuesOf};
use kustomize::Kustomize;
pub use reader::Reader;

pub struct Renderer<'a> {
    pub kustomize: Kustomize<'a>,
    pub helm: Helm<'a>,
    pub go_templates: GoTemplates<'a>,
    pub helmfile: Helmfile<'a>,
    pub fetcher: &'a Fetcher,
}

impl<'a> Renderer<'a> {
    pub fn new(walker: &Walker<'a>, options: &RepoOptions<'a>) -> Self {
        let programs = Arc::new(Programs::new(walker.tree, options.timeout));
        let charts = Arc::new(Charts::new(walker.clone(), options));
        Self {
            kustomize: Kustomize::new(walker.clone(), programs.clone(), charts.clone(), options),
            helm: Helm::new(walker.clone(), programs.clone(), charts.clone(), options),
            go_templates: GoTemplates::new(programs.clone(), options.renders),
            helmfile: Helmfile::new(walker.clone(), programs, options),
            fetcher: options.fetcher,
        }
    }
}
