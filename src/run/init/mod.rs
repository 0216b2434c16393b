//! The files that `pdbops init` prints or writes, from `templates/init`.

mod config;
mod integration;
mod job;
mod names;
mod variables;

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::home::Home;
use super::project::Project;
use super::{DEFAULT_TIMEOUT_SECONDS, Request};
use crate::engine::change::Change;
use crate::model::FixMode;
use crate::sink::worktree;
use crate::source::repo::files::Tree;
use crate::system::failure::failure;
use crate::text::{paths, template};
pub use integration::Integration;
pub use job::team_of;

const DEFAULT_IMAGE: &str = concat!("pdbops:", env!("CARGO_PKG_VERSION"));

pub const DEFAULT_BRANCH: &str = "budgets";

/// Each field is the flag of that name; `cli::flags` describes them.
pub struct InitRequest {
    pub integration: Option<Integration>,
    pub env: Option<String>,
    /// That of `--name`, or one that is made from the namespaces.
    pub team: Option<String>,
    pub timeout: Option<u32>,
    pub trace: Option<String>,
    pub fix: FixMode,
    pub splits_by_owner: bool,
    pub remote: bool,
    pub forecast: bool,
    pub repo: Option<String>,
    pub branch: String,
    pub out: Option<String>,
    pub config: Option<String>,
    pub image: Option<String>,
    pub schedule: String,
    pub namespaces: Vec<String>,
    pub dir: Option<String>,
    pub base: Option<String>,
    pub pull_request: bool,
    pub status: Option<String>,
    pub metrics_push: Option<String>,
    pub github_app: bool,
}

struct NewFile {
    path: String,
    text: String,
}

/// Writes what is to be written, and gives the text to print.
pub fn init(init: &InitRequest) -> Result<String> {
    let request = Request {
        config: init.config.clone(),
        out: init.out.clone(),
        timeout: Duration::from_secs(init.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()),
        ..Request::default()
    };
    // A new config belongs to the current directory, whatever a parent has.
    let project = match init.integration {
        None => Project::open(&request, Tree::current()?, Home::default())?,
        Some(_) => Project::in_current_directory(&request)?,
    };
    let Some(integration) = init.integration else {
        return config::write(&project);
    };

    let variables = template::context(&variables::of(integration, init, &project)?);
    let mut files = Vec::new();
    for (name, template) in integration.files(init.image.is_some()) {
        let text =
            template::render(template, &variables).map_err(|error| anyhow!("{name}: {error}"))?;
        let path = project.given(&paths::join(init.dir.as_deref().unwrap_or("."), name));
        files.push(NewFile { path, text });
    }

    if init.dir.is_some() {
        create(&project, files)?;
        return Ok(String::new());
    }
    let texts: Vec<String> = files.into_iter().map(|file| file.text).collect();
    Ok(texts.join("---\n"))
}

/// Writes new files, and never over one that exists.
fn create(project: &Project, files: Vec<NewFile>) -> Result<()> {
    let mut changes = Vec::new();
    for NewFile { path, text } in files {
        if project.tree.absolute(&path).exists() {
            return Err(failure(
                format!("{path} exists already"),
                "edit it, or move it away first",
            ));
        }
        changes.extend(Change::to(&path, None, text));
    }

    worktree::apply(project.tree.root(), &[], &changes)?;
    for change in changes {
        tracing::info!("Wrote {}.", change.path);
    }
    Ok(())
}
