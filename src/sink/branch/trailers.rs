//! Writes and reads the `Pdbops-` trailers, by which pdbops recognises its own commits.
//!
//! The trailers are a stored format: a later release reads what an earlier one pushed. They name
//! the commit's tree, and for a proposal also its branches, parent and output directories. A commit
//! that was amended, rebased or merged elsewhere therefore no longer passes for the proposal.

use std::fmt;

use git2::{Commit, Oid};

use super::Draft;
use crate::text::escape::{commit_text, visible};
use crate::text::words::{list, put};

const SOURCE: &str = "Pdbops-Source: ";
const TREE: &str = "Pdbops-Tree: ";
const PROPOSAL: &str = "Pdbops-Proposal: ";
const BASE: &str = "Pdbops-Base: ";
const SPLIT_FROM: &str = "Pdbops-Split-From: ";
const OUTPUT: &str = "Pdbops-Output: ";
const READ_FROM: &str = "Pdbops-Read-From: ";
const NAMESPACE: &str = "Pdbops-Namespace: ";

/// What a run has looked at. A proposal is replaced whole, so only a run that looks at the same may do that.
#[derive(Clone)]
pub struct Scope {
    /// "cluster" or "repo".
    read_from: String,
    /// Empty for all.
    namespaces: Vec<String>,
}

impl Scope {
    pub fn new(is_cluster: bool, namespaces: &[String]) -> Self {
        let read_from = if is_cluster { "cluster" } else { "repo" };
        Self {
            read_from: read_from.to_owned(),
            namespaces: namespaces.to_vec(),
        }
    }

    /// One shared namespace is enough, since a job's are added and removed over time.
    fn takes_over(&self, earlier: &Self) -> bool {
        let shares_one = self
            .namespaces
            .iter()
            .any(|name| earlier.namespaces.contains(name));
        self.read_from == earlier.read_from && (self.namespaces.is_empty() || shares_one)
    }
}

/// What the trailers of a proposal record, besides its source and tree.
pub struct ProposalTrailers {
    /// Reads `BRANCH onto BASE`.
    branches: String,
    /// The commit of the base branch that the proposal was made on.
    base_commit: Oid,
    /// The output directories, with control characters and commands to the forge escaped.
    outs: Vec<String>,
    /// For one owner's part of a proposal, the branch of the rest.
    split_from: Option<String>,
    /// `None` if the commit does not record it.
    scope: Option<Scope>,
}

impl ProposalTrailers {
    pub fn new(
        branch: &str,
        base: &str,
        base_commit: Oid,
        draft: &Draft,
        split_from: Option<&str>,
        scope: &Scope,
    ) -> Self {
        Self {
            split_from: split_from.map(str::to_owned),
            scope: Some(scope.clone()),
            branches: format!("{branch} onto {base}"),
            base_commit,
            outs: draft.outs.iter().map(|out| commit_text(out)).collect(),
        }
    }

    /// `None` unless the commit is a proposal that is still exactly as pdbops made it.
    pub fn read(commit: &Commit) -> Option<Self> {
        let trailers = commit.message().ok()?.rsplit("\n\n").next()?;
        let tree = values(trailers, TREE).next()?;
        let base_commit = values(trailers, BASE).next()?;

        // In a shallow repository, only the raw header still lists the parents.
        let parents: Vec<&str> = values(commit.raw_header().ok()?, "parent ").collect();

        // Amending a commit changes its committer or the time of committing, even if nothing else.
        let is_untouched = tree == commit.tree_id().to_string()
            && parents == [base_commit]
            && commit.author() == commit.committer();
        if !is_untouched {
            return None;
        }

        Some(Self {
            branches: values(trailers, PROPOSAL).next()?.to_owned(),
            split_from: values(trailers, SPLIT_FROM).next().map(str::to_owned),
            scope: values(trailers, READ_FROM).next().map(|read_from| Scope {
                read_from: read_from.to_owned(),
                namespaces: values(trailers, NAMESPACE).map(str::to_owned).collect(),
            }),
            base_commit: base_commit.parse().ok()?,
            outs: values(trailers, OUTPUT).map(str::to_owned).collect(),
        })
    }

    /// Whether both are versions of one proposal, so that the newer may replace the older. One
    /// shared output directory is enough, since environments are added and removed over time.
    pub fn is_same_proposal(&self, other: &Self) -> bool {
        let is_shared = |out: &String| {
            other
                .outs
                .iter()
                .any(|theirs| visible(theirs) == visible(out))
        };
        self.branches == other.branches
            && self.split_from == other.split_from
            && self.outs.iter().any(is_shared)
            && self
                .scope
                .iter()
                .zip(&other.scope)
                .all(|(ours, theirs)| ours.takes_over(theirs))
    }

    pub fn base_commit(&self) -> Oid {
        self.base_commit
    }
}

/// As an error names it, such as "update onto main, for budgets".
impl fmt::Display for ProposalTrailers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, for {}", self.branches, list(&self.outs))?;
        match &self.scope {
            Some(Scope {
                read_from,
                namespaces,
            }) if namespaces.is_empty() => write!(f, ", from the {read_from}"),
            Some(Scope {
                read_from,
                namespaces,
            }) => write!(f, ", from {} in the {read_from}", list(namespaces)),
            None => Ok(()),
        }
    }
}

/// The draft's message, followed by the trailers.
pub fn commit_message(draft: &Draft, tree: Oid, proposal: Option<&ProposalTrailers>) -> String {
    let mut message = format!("{}\n\n", draft.message.trim());
    put!(message, "{SOURCE}{}", draft.writers.join(","));
    put!(message, "{TREE}{tree}");

    if let Some(proposal) = proposal {
        put!(message, "{PROPOSAL}{}", proposal.branches);
        put!(message, "{BASE}{}", proposal.base_commit);
        for out in &proposal.outs {
            put!(message, "{OUTPUT}{out}");
        }
        if let Some(Scope {
            read_from,
            namespaces,
        }) = &proposal.scope
        {
            put!(message, "{READ_FROM}{read_from}");
            for namespace in namespaces {
                put!(message, "{NAMESPACE}{namespace}");
            }
        }
        if let Some(branch) = &proposal.split_from {
            put!(message, "{SPLIT_FROM}{branch}");
        }
    }
    message
}

/// The rest of each line that starts with `prefix`.
fn values<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines()
        .filter_map(move |line| line.strip_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_format_is_fixed() {
        let draft = Draft {
            changes: Vec::new(),
            message: "Update budgets\n".to_owned(),
            writers: vec!["a".to_owned(), "b".to_owned()],
            outs: vec!["out/a".to_owned(), "out/b".to_owned()],
        };
        let tree: Oid = "1".repeat(40).parse().unwrap();
        let base: Oid = "2".repeat(40).parse().unwrap();

        let plain = format!("Update budgets\n\nPdbops-Source: a,b\nPdbops-Tree: {tree}\n");
        assert_eq!(commit_message(&draft, tree, None), plain);

        let scope = Scope::new(true, &["shop".to_owned()]);
        let part =
            ProposalTrailers::new("update-cart", "main", base, &draft, Some("update"), &scope);
        assert!(
            commit_message(&draft, tree, Some(&part)).ends_with("\nPdbops-Split-From: update\n")
        );

        let proposal = ProposalTrailers::new("update", "main", base, &draft, None, &scope);
        assert_eq!(
            commit_message(&draft, tree, Some(&proposal)),
            format!(
                "{plain}\
                 Pdbops-Proposal: update onto main\n\
                 Pdbops-Base: {base}\n\
                 Pdbops-Output: out/a\n\
                 Pdbops-Output: out/b\n\
                 Pdbops-Read-From: cluster\n\
                 Pdbops-Namespace: shop\n"
            )
        );
    }
}
