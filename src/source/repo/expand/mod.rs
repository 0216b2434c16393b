//! Builds the [`Graph`]: reads what the scan found, and follows whatever deploys something.
//!
//! Everything starts out [`loose`], as if nothing deployed it. Then each entry directory, helmfile and
//! chart of Applications is followed, and takes what it deploys out of the loose pile.
//!
//! [`again`] repeats the same steps for only those nodes that an edit can change.

pub mod again;
mod apis;
mod app_charts;
mod certainty;
mod chart_trials;
mod entries;
mod extended;
mod follow;
mod helmfiles;
mod left_out;
mod loose;
mod planned_output;
mod previews;

mod queue;
mod read;
mod secrets;
mod targets;
mod unknown_sizes;
mod variables;

use std::collections::HashMap;

use crate::model::Gap;
use crate::source::repo::deployers::{Repositories, Written, WrittenCache};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{Graph, Start, StartKind};
use crate::source::repo::options::RepoOptions;
use crate::source::repo::render::Reader;
use crate::source::repo::scan::Candidates;
use crate::text::paths;
use apis::ServedApis;
use loose::Loose;

/// What the steps of an expansion share.
pub struct Expander<'a> {
    pub reader: &'a Reader<'a>,
    pub options: &'a RepoOptions<'a>,
    /// Where the paths in Flux and Argo CD objects are looked for first.
    top: String,
    repositories: Repositories<'a>,
    written: Written<'a>,
    /// What an earlier expansion has shown some targets' clusters to serve.
    pub served: ServedApis,
}

/// How much of the repo a run needs.
#[derive(Clone, Copy, Default)]
pub struct Extent<'a> {
    /// Whether a chart that nothing installs is rendered with its defaults.
    pub has_previews: bool,
    /// If only one directory's environment is wanted, that directory. Outside it, only what may hold
    /// Flux or Argo CD objects is rendered, since those decide where the environments are.
    pub focus: Option<&'a str>,
}

impl Extent<'_> {
    fn effort_for(self, path: &str) -> Effort {
        match self.focus {
            Some(focus) if !paths::contains(focus, path) => Effort::OnlyDeployers,
            _ => Effort::All,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    All,
    OnlyDeployers,
    /// For a node that is read again under an edit, and whose doubts are known.
    WithoutTrials,
}

impl<'a> Expander<'a> {
    /// `top` is the deepest directory that holds all that is searched.
    pub fn new(
        reader: &'a Reader<'a>,
        options: &'a RepoOptions<'a>,
        cache: &WrittenCache,
        top: &str,
    ) -> Self {
        Self {
            reader,
            options,
            top: top.to_owned(),
            repositories: Repositories::new(&reader.walker, top, &options.checkouts),
            written: Written::new(reader, top, cache),
            served: ServedApis::new(),
        }
    }

    pub fn expand(&self, candidates: &Candidates, extent: Extent) -> Graph {
        let mut loose = Loose::read(self, candidates, extent);
        let mut starts = entries::take(&mut loose);
        starts.extend(helmfiles::take(&mut loose));
        starts.extend(app_charts::take(&mut loose));
        loose.follow_remaining_deployers();
        previews::deal_with_unnamed_charts(&mut loose, &starts);
        extended::add_overlays(&mut loose, &starts);

        starts.append(&mut loose.starts);
        self.set_examples_apart(&mut starts, candidates);
        certainty::doubt_unbuilt(&mut starts);
        Graph {
            top: self.top.clone(),
            starts: starts.into(),
            has_skipped_link: candidates.has_skipped_link,
        }
    }

    fn tree(&self) -> &'a Tree {
        self.reader.tree()
    }

    /// Marks what lies among tests and examples, unless those are all that the repo has.
    fn set_examples_apart(&self, starts: &mut [Start], candidates: &Candidates) {
        let mut by_directory = HashMap::new();
        for start in starts.iter_mut().filter(|start| !start.is_installed()) {
            if matches!(start.kind, StartKind::Preview | StartKind::ExtendedOverlay)
                && start.may_need_budgets()
            {
                continue;
            }
            if !by_directory.contains_key(start.directory()) {
                let around = candidates.examples_around(start.directory(), self.tree());
                by_directory.insert(start.directory().to_owned(), around.map(str::to_owned));
            }
            start.examples.clone_from(&by_directory[start.directory()]);
        }

        let has_more = starts.iter().any(|start| {
            let is_guess = matches!(start.kind, StartKind::Preview | StartKind::ExtendedOverlay);
            start.examples.is_none()
                && (start.is_installed() || (start.may_need_budgets() && !is_guess))
        });
        for start in starts.iter_mut().filter(|start| start.examples.is_some()) {
            if has_more {
                // A fixture may be broken on purpose.
                forgive(start);
            } else if !start.is_installed() {
                start.examples = None;
            }
        }
    }
}

/// Keeps any failure in it from failing the run.
fn forgive(start: &mut Start) {
    for node in &mut start.nodes {
        node.reading.gaps_mut().for_each(Gap::forgive);
    }
}
