//! Every output format. Each is one file that reads finished plans, and decides nothing.

pub mod diff;
mod excerpt;
pub mod explain;
pub mod forecast;
mod github;
mod gitlab;
mod grouping;
mod html;
mod json;
mod junit;
pub mod manifests;
pub mod markdown;
pub mod metrics;
mod overview;
pub mod proposal;
mod remedy;
mod sarif;
mod scope;
mod sources;
pub mod stream;
mod tally;
mod terminal;
mod view;

pub use grouping::Grouping;
pub use scope::{NextStep, Scope};
pub use view::{Directories, Stage, Style, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal.
    #[default]
    Text,
    /// The bare patch, for `git apply`.
    Diff,
    /// Versioned JSON, for scripts.
    Json,
    /// For a pull request comment or a job summary.
    Markdown,
    /// One page with everything in it, to attach to a ticket.
    Html,
    /// GitHub Actions annotations.
    Github,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// JUnit XML.
    Junit,
    /// GitLab Code Quality.
    Gitlab,
}

/// A report, ready to print.
pub enum Report<J> {
    Text(String),
    /// It is serialised as it is printed.
    Json(J),
}

pub fn render(view: &View, format: Format) -> Report<impl serde::Serialize> {
    Report::Text(match format {
        Format::Json => return Report::Json(json::document(view)),
        Format::Text => terminal::render(view),
        Format::Diff => diff::render(view),
        Format::Markdown => markdown::render(view, markdown::COMMENT_LIMIT),
        Format::Html => html::of_plans(view),
        Format::Github => github::render(view),
        Format::Sarif => sarif::render(view),
        Format::Junit => junit::render(view),
        Format::Gitlab => gitlab::render(view),
    })
}

fn pretty_json(value: &impl serde::Serialize) -> String {
    // Serialising can fail only on maps with keys that are not text, and reports have none.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}
