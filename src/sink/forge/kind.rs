//! The kinds of forge, and every difference between their APIs.
//!
//! A difference in a name or a value is a field of [`Dialect`]. A difference in the shape of a path
//! or an object is a method of [`Kind`].

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Proposal;
use crate::git::address::{Address, Transport};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Github,
    Gitlab,
    /// Also Forgejo.
    Gitea,
}

/// The names and values that a forge's API uses.
pub(super) struct Dialect {
    /// The word before the token in the `Authorization` header.
    pub auth_scheme: &'static str,
    /// The query parameter that asks for the largest pages.
    pub page_size: &'static str,
    /// The method that changes some fields of an object.
    pub edit_method: Method,
    /// The longest description or comment, in bytes, with room to spare.
    pub body_limit: usize,
    /// The pull requests' path below the repository's.
    pub pulls: &'static str,
    pub fields: PullFields,
    /// The `state` of one that is open.
    pub open: &'static str,
    /// The field and value that close a pull request.
    pub close: (&'static str, &'static str),
    pub labels: LabelApi,
}

/// The names of a pull request's fields.
pub(super) struct PullFields {
    pub number: &'static str,
    pub web_url: &'static str,
    pub description: &'static str,
    pub branch: &'static str,
    pub base: &'static str,
}

/// How labels are added to a pull request.
pub(super) enum LabelApi {
    /// By posting them to the issue of the same number, which answers with all of its labels.
    IssueLabels,
    /// By editing this field of the pull request, which takes a list with commas.
    Field(&'static str),
}

const GITHUB: Dialect = Dialect {
    auth_scheme: "Bearer",
    page_size: "per_page=100",
    edit_method: Method::PATCH,
    body_limit: 60_000,
    pulls: "pulls",
    fields: PullFields {
        number: "number",
        web_url: "html_url",
        description: "body",
        branch: "head",
        base: "base",
    },
    open: "open",
    close: ("state", "closed"),
    labels: LabelApi::IssueLabels,
};

const GITLAB: Dialect = Dialect {
    auth_scheme: "Bearer",
    page_size: "per_page=100",
    edit_method: Method::PUT,
    body_limit: 900_000,
    pulls: "merge_requests",
    fields: PullFields {
        number: "iid",
        web_url: "web_url",
        description: "description",
        branch: "source_branch",
        base: "target_branch",
    },
    open: "opened",
    close: ("state_event", "close"),
    labels: LabelApi::Field("add_labels"),
};

const GITEA: Dialect = Dialect {
    auth_scheme: "token",
    page_size: "limit=50",
    ..GITHUB
};

impl Kind {
    pub(super) fn dialect(self) -> Dialect {
        match self {
            Self::Github => GITHUB,
            Self::Gitlab => GITLAB,
            Self::Gitea => GITEA,
        }
    }

    /// Where the API is, if a forge of this kind hosts the repository.
    pub(super) fn api_root(self, address: &Address) -> String {
        let Address { origin, host, .. } = address;
        let (sub_path, _) = split_sub_path(&address.path);
        match self {
            Self::Github if is_hosted_by_github(host) => format!("https://api.{host}"),
            Self::Github => format!("{origin}/{sub_path}api/v3"),
            Self::Gitlab => format!("{origin}/api/v4"),
            Self::Gitea => format!("{origin}/{sub_path}api/v1"),
        }
    }

    /// The repository's path below the API's root.
    pub(super) fn repository_path(self, address: &Address, api_root: &str) -> String {
        match self {
            Self::Gitlab => {
                // The path that GitLab is served under is no part of the project's.
                let site = api_root
                    .strip_prefix(&address.origin)
                    .and_then(|it| it.strip_suffix("api/v4"));
                let prefix = site
                    .filter(|_| address.transport == Transport::Http)
                    .unwrap_or_default();
                let project = address.path.strip_prefix(prefix.trim_start_matches('/'));
                format!("/projects/{}", encode(project.unwrap_or(&address.path)))
            }
            Self::Github | Self::Gitea => {
                let (_, repository) = split_sub_path(&address.path);
                let levels: Vec<String> = repository.split('/').map(encode).collect();
                format!("/repos/{}", levels.join("/"))
            }
        }
    }

    /// The query that lists a proposal's open or closed pull requests, newest first. Gitea ignores its
    /// filters on branches.
    pub(super) fn pulls_query(self, state: &str, address: &Address, proposal: &Proposal) -> String {
        let base = encode(proposal.base);
        match self {
            Self::Gitlab => {
                let branch = encode(proposal.branch);
                format!("state={state}&source_branch={branch}&target_branch={base}")
            }
            Self::Github | Self::Gitea => {
                let (_, repository) = split_sub_path(&address.path);
                let owner = repository.split('/').next().unwrap_or_default();
                let head = encode(&format!("{owner}:{}", proposal.branch));
                format!("state={state}&head={head}&base={base}")
            }
        }
    }

    /// Whether a pull request is between the proposal's branches, and does not come from a fork.
    pub(super) fn is_pull_for(self, pull: &Value, proposal: &Proposal) -> bool {
        match self {
            Self::Gitlab => {
                pull["source_branch"] == proposal.branch
                    && pull["target_branch"] == proposal.base
                    && pull["source_project_id"] == pull["target_project_id"]
            }
            Self::Github | Self::Gitea => {
                // Once the branch has been deleted, Gitea has its name only as the label.
                (pull["head"]["ref"] == proposal.branch || pull["head"]["label"] == proposal.branch)
                    && pull["base"]["ref"] == proposal.base
                    && pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"]
            }
        }
    }

    /// The path of a pull request's comments, below the repository's.
    pub(super) fn comments_path(self, pull_number: u64) -> String {
        match self {
            Self::Gitlab => format!("merge_requests/{pull_number}/notes"),
            Self::Github | Self::Gitea => format!("issues/{pull_number}/comments"),
        }
    }

    /// The path of one comment, below the repository's.
    pub(super) fn comment_path(self, pull_number: u64, id: &Value) -> String {
        match self {
            Self::Gitlab => format!("merge_requests/{pull_number}/notes/{id}"),
            Self::Github | Self::Gitea => format!("issues/comments/{id}"),
        }
    }
}

/// Whether GitHub itself runs the host, as opposed to a GitHub Enterprise Server.
pub(super) fn is_hosted_by_github(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

/// Splits `git/owner/name` into `git/` and `owner/name`. A repository on GitHub or Gitea always has
/// two levels, so anything before them is the path that the forge is served under.
fn split_sub_path(path: &str) -> (&str, &str) {
    match path.rmatch_indices('/').nth(1) {
        Some((slash, _)) => path.split_at(slash + 1),
        None => ("", path),
    }
}

/// Escapes text for use as one level of a path, or as a value in a query.
fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_api_url(kind: Kind, repository: &str, expected: &str) {
        let address = Address::parse(repository).unwrap();
        let root = kind.api_root(&address);
        assert_eq!(
            root.clone() + &kind.repository_path(&address, &root),
            expected
        );
    }

    #[test]
    fn github_has_its_own_api_host_unless_it_is_self_hosted() {
        assert_api_url(
            Kind::Github,
            "git@github.com:a/b.git",
            "https://api.github.com/repos/a/b",
        );
        assert_api_url(
            Kind::Github,
            "https://git.example/a/b",
            "https://git.example/api/v3/repos/a/b",
        );
    }

    #[test]
    fn extra_levels_are_groups_on_gitlab_and_a_sub_path_on_gitea() {
        assert_api_url(
            Kind::Gitlab,
            "https://git.example/x/y/a/b",
            "https://git.example/api/v4/projects/x%2Fy%2Fa%2Fb",
        );
        assert_api_url(
            Kind::Gitea,
            "https://git.example/x/y/a/b",
            "https://git.example/x/y/api/v1/repos/a/b",
        );
    }
}
