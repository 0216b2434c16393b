//! Says what a report is about, for a reader who did not run it: which repo and commit, which clusters, and which part.

use super::{Request, Source};
use crate::git::address;
use crate::git::checkout::{self, Head};
use crate::report::Scope;
use crate::text::words;

/// `contexts` are those that were read. `fetched` is the commit that was read, if that was not the checkout.
pub fn of(request: &Request, contexts: &[String], fetched: Option<&Head>) -> Scope {
    let mut scope = Scope::default();
    // Only a page shows it, and it takes a look at every file of a checkout.
    if !request.is_for_page {
        return scope;
    }
    match &request.source {
        Source::Cluster { .. } => match contexts {
            [] => scope
                .read
                .push(("Cluster", "the one that pdbops ran in".to_owned())),
            [only] => scope.read.push(("Cluster", only.clone())),
            _ => scope.read.push(("Clusters", words::list(contexts))),
        },
        Source::Dump(files) => {
            let files = files
                .iter()
                .map(|it| if it == "-" { "standard input" } else { it });
            let place = format!("as kubectl printed it, from {}", words::list(files));
            scope.read.push(("Cluster", place));
        }
        Source::Stdin => scope.read.push(("Source", "standard input".to_owned())),
        Source::Paths(_) => {}
    }
    if let Some(paths) = request.repo_paths() {
        let own = || checkout::head(paths.first().map_or(".", String::as_str).as_ref());
        if let Some(head) = fetched.cloned().or_else(own) {
            scope.read.extend(of_repo(&head));
            let inside = Some(head.directory).filter(|it| paths.is_empty() && !it.is_empty());
            scope
                .read
                .extend(inside.map(|directory| ("Paths", directory)));
        } else if paths.is_empty() {
            scope
                .read
                .push(("Source", "the directory that pdbops ran in".to_owned()));
        }
        if !paths.is_empty() {
            scope.read.push(("Paths", words::list(paths)));
        }
    }

    let environment = request.env.iter().filter(|_| request.source.is_paths());
    scope.limit_to("environment", environment);
    scope.limit_to("namespace", &request.namespaces);
    scope.limit_to("owner", &request.owners);
    scope.limit_to("what is new since", &request.since);
    scope
}

fn of_repo(head: &Head) -> impl Iterator<Item = (&'static str, String)> {
    let repo = head.origin.as_deref().map(address::identity);
    let commit = head.commit.map(|id| {
        let branch = head.branch.iter().map(|name| format!(" on {name}"));
        let changes = (!head.is_clean).then(|| ", with changes that are not committed".to_owned());
        format!("{id:.10}{}", String::from_iter(branch.chain(changes)))
    });
    [("Repo", repo), ("Commit", commit)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
}
