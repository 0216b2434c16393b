//! The files of a git repository at a branch, a tag, a commit or a range of tags.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ranges::Spelling;
use super::store::Content;
use super::{Failure, Fetcher, Result};
use crate::git::address;
use crate::model::Resolved;
use crate::model::names::{is_exact_version, is_version_range};
use crate::system::secrets::redact;
use crate::system::{progress, scratch};
use crate::text::digest::Digest;

const MOST_BYTES: u64 = 1 << 30;
const MOST_MEMORY: u64 = 2 << 30;
const MOST_SUBMODULE_DEPTH: u32 = 4;

/// Lists the submodules in a stored checkout. No repository can have a file of this name.
const SUBMODULES_FILE: &str = ".git";

/// The commit of each ref, by its full name.
pub type Refs = BTreeMap<String, String>;

#[derive(Clone, Debug, Hash, PartialEq)]
pub struct GitSource {
    pub url: String,
    pub revision: Revision,
    pub has_submodules: bool,
}

#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Revision {
    /// `HEAD`, a branch, a tag, a full ref or a commit.
    Named(String),
    /// The highest tag in a range of versions, as Flux takes it.
    Range(String),
    /// Argo CD tries its `targetRevision` as a range, and then as a name.
    RangeOrNamed(String),
}

#[derive(Clone)]
pub struct Checkout {
    /// What tells it from other repositories and revisions, such as `example.com/team/charts@v1`.
    pub name: String,
    pub top: PathBuf,
    pub resolved: Option<Resolved>,
}

#[derive(Deserialize, Serialize)]
struct Submodule {
    path: String,
    url: String,
    commit: String,
}

impl Revision {
    pub fn of_argo_cd(written: &str) -> Self {
        Self::RangeOrNamed(if written.is_empty() { "HEAD" } else { written }.to_owned())
    }

    fn text(&self) -> &str {
        let (Self::Named(text) | Self::Range(text) | Self::RangeOrNamed(text)) = self;
        text
    }
}

impl Fetcher {
    pub fn repository(&self, source: &GitSource) -> Result<Checkout> {
        self.check(&source.url, &[source.revision.text()])?;
        self.checkouts.insert_cloned(Digest::of(source), |_| {
            let Content {
                directory, version, ..
            } = self.with_submodules(source, 0)?;
            let (identity, asked) = (address::identity(&source.url), source.revision.text());
            let short = asked
                .trim_start_matches("refs/heads/")
                .trim_start_matches("refs/tags/");
            let revision = version.as_deref().unwrap_or(short);
            Ok(Checkout {
                name: match revision {
                    "HEAD" => identity,
                    _ => format!("{identity}@{revision}"),
                },
                top: directory,
                resolved: version.map(|version| Resolved {
                    source: redact(&source.url),
                    range: asked.to_owned(),
                    version,
                }),
            })
        })
    }

    /// A submodule that cannot be fetched stays an empty directory, which is a gap if it is deployed.
    fn with_submodules(&self, source: &GitSource, depth: u32) -> Result<Content> {
        let (url, asked) = (&source.url, source.revision.text());
        let _step = progress::step(format!("fetching {}", redact(url)));
        let is_pinned = !matches!(source.revision, Revision::Range(_))
            && is_exact_version(asked.trim_start_matches("refs/tags/"));
        let pin = is_pinned.then(|| Digest::of(&("tag", url, asked)));
        let title = redact(&format!("{url} at {asked}"));
        let content =
            self.store
                .or_last_copy(self.at_revision(url, &source.revision), pin, &title)?;

        let list = content.directory.join(SUBMODULES_FILE);
        let submodules: Vec<Submodule> =
            serde_json::from_slice(&fs::read(&list)?).map_err(std::io::Error::from)?;
        fs::remove_file(list)?;
        for Submodule { path, url, commit } in submodules {
            let inner = GitSource {
                url,
                revision: Revision::Named(commit),
                has_submodules: true,
            };
            let place = content.directory.join(path);
            let is_wanted = source.has_submodules
                && depth < MOST_SUBMODULE_DEPTH
                && !inner.url.starts_with("file:");
            if is_wanted
                && place.canonicalize().is_ok_and(|real| real == place)
                && self.allows(&inner.url)
                && let Ok(fetched) = self.with_submodules(&inner, depth + 1)
            {
                fs::rename(fetched.directory, place)?;
            }
        }
        Ok(content)
    }

    fn at_revision(&self, url: &str, revision: &Revision) -> Result<Content> {
        let key = |commit: &str| Digest::of(&("commit", url, commit));
        if let Revision::Named(commit) | Revision::RangeOrNamed(commit) = revision
            && is_hex(commit, 40)
        {
            return self
                .store
                .get_or_fetch(key(commit), || self.check_out(url, Some(commit), commit));
        }

        let refs = self
            .refs
            .insert_cloned(url.to_owned(), |url| self.list_refs(url).map(Arc::new))?;
        let tags = || {
            refs.keys()
                .filter_map(|name| name.strip_prefix("refs/tags/"))
        };
        let tag = match revision {
            Revision::Range(range) => Some(self.highest(range, tags(), Spelling::Full)?),
            Revision::RangeOrNamed(range) if is_version_range(range) => {
                match self.highest(range, tags(), Spelling::Any) {
                    Err(Failure::Refused(_)) if find_ref(&refs, range).is_some() => None,
                    result => Some(result?),
                }
            }
            _ => None,
        };
        let name = tag
            .as_ref()
            .map_or(revision.text().to_owned(), |tag| format!("refs/tags/{tag}"));
        let content = match find_ref(&refs, &name) {
            Some((name, commit)) => self
                .store
                .get_or_fetch(key(commit), || self.check_out(url, Some(name), commit))?,
            None if is_hex(&name, 7) => self
                .store
                .get_or_fetch(key(&name), || self.check_out(url, None, &name))?,
            None => {
                return Err(Failure::Refused(format!(
                    "it has no branch or tag `{name}`"
                )));
            }
        };
        Ok(Content {
            version: tag,
            ..content
        })
    }

    fn list_refs(&self, url: &str) -> Result<Refs> {
        let nowhere = scratch::directory()?;
        let listing = self
            .hosts
            .ask(url, || self.git(&nowhere, url, &["ls-remote", "--", url]))?;
        let mut refs = Refs::new();
        // An annotated tag is followed by a line with its commit, whose name ends in `^{}`.
        for (commit, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            refs.insert(name.trim_end_matches("^{}").to_owned(), commit.to_owned());
        }
        Ok(refs)
    }

    /// `name` is what to ask the server for. Git checks every object against its id, so the files are
    /// those of `commit`, even if a branch has moved on since it was listed.
    fn check_out(&self, url: &str, name: Option<&str>, commit: &str) -> Result<PathBuf> {
        let (repository, top) = (scratch::directory()?, scratch::directory()?);
        let git = |arguments: &[&str]| self.git(&repository, url, arguments);
        let fetch = |arguments: &[&str]| {
            let all = [
                &["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"],
                arguments,
            ]
            .concat();
            self.hosts.ask(url, || git(&all))
        };
        let list = || git(&["ls-tree", "-r", "-l", "-z", &format!("{commit}^{{commit}}")]);
        git(&["init", "--quiet", "--bare", "--template="])?;

        // No server gives a commit by the start of its id, and some give none by its id at all.
        let shallow = name.map(|name| fetch(&["--depth=1", "--", url, name]).and_then(|_| list()));
        let listing = match shallow {
            None | Some(Err(Failure::Refused(_))) => {
                let _ = fs::remove_file(repository.join("shallow"));
                fs::remove_dir_all(repository.join("objects"))?;
                git(&["init", "--quiet", "--bare", "--template="])?;
                fetch(&[
                    "--",
                    url,
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                ])?;
                list().map_err(|_| Failure::Refused(format!("it has no commit {commit}")))?
            }
            Some(result) => result?,
        };

        let (mut size, mut links) = (0_u64, BTreeMap::new());
        for (about, path) in listing
            .split('\0')
            .filter_map(|entry| entry.split_once('\t'))
        {
            match Vec::from_iter(about.split_whitespace())[..] {
                [_, "commit", id, _] => drop(links.insert(path, id)),
                [.., bytes] => size += bytes.parse().unwrap_or(0),
                [] => {}
            }
        }
        if size > MOST_BYTES {
            return Err(Failure::too_large(MOST_BYTES));
        }
        git(&[
            &format!("--work-tree={}", top.display()),
            "read-tree",
            "--reset",
            "-u",
            commit,
        ])?;
        let submodules =
            serde_json::to_vec(&submodules_in(&top, url, &links)).map_err(std::io::Error::from)?;
        fs::write(top.join(SUBMODULES_FILE), submodules)?;
        fs::remove_dir_all(repository)?;
        Ok(top)
    }

    fn git(&self, repository: &Path, url: &str, arguments: &[&str]) -> Result<String> {
        // The address is the repo's to choose, so it leads to this machine's files only if it says so.
        let protocols = if url.starts_with("file://") {
            "file"
        } else {
            "https:http:ssh:git"
        };
        let mut git = Command::new("git");
        git.env("GIT_ALLOW_PROTOCOL", protocols)
            .env("GIT_DIR", repository)
            .env("GIT_LFS_SKIP_SMUDGE", "1");
        git.env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        git.args([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.autocrlf=false",
            "-c",
            "maintenance.auto=false",
        ]);
        self.run("git", git.args(arguments), Stdio::null(), MOST_MEMORY)
    }
}

/// The full name and the commit of a ref, in the order in which git looks for it.
fn find_ref<'r>(refs: &'r Refs, name: &str) -> Option<(&'r str, &'r str)> {
    let mut names = ["", "refs/", "refs/tags/", "refs/heads/"].into_iter();
    let (name, commit) = names.find_map(|prefix| refs.get_key_value(&format!("{prefix}{name}")))?;
    Some((name, commit))
}

fn is_hex(text: &str, least_digits: usize) -> bool {
    text.len() >= least_digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `links` has the commit of each submodule, by its path.
fn submodules_in(top: &Path, url: &str, links: &BTreeMap<&str, &str>) -> Vec<Submodule> {
    let mut submodules = Vec::new();
    let _ = git2::Config::open(&top.join(".gitmodules")).and_then(|config| {
        config
            .entries(Some(r"^submodule\..*\.path$"))?
            .for_each(|entry| {
                if let (Ok(key), Ok(path)) = (entry.name(), entry.value())
                    && let Some(commit) = links.get(path)
                    && let Ok(written) =
                        config.get_string(&format!("{}url", key.trim_end_matches("path")))
                {
                    submodules.push(Submodule {
                        path: path.to_owned(),
                        url: absolute_url(url, &written),
                        commit: (*commit).to_owned(),
                    });
                }
            })
    });
    submodules
}

/// A submodule's address may start from that of its repository, as if that were a directory.
fn absolute_url(outer: &str, written: &str) -> String {
    let (mut base, mut rest) = (format!("{}/", outer.trim_end_matches('/')), written);
    loop {
        if let Some(after) = rest.strip_prefix("../") {
            base.pop();
            base.truncate(base.rfind(['/', ':']).map_or(0, |end| end + 1));
            rest = after;
        } else if let Some(after) = rest.strip_prefix("./") {
            rest = after;
        } else if rest == written {
            return written.to_owned();
        } else {
            return base + rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::absolute_url;

    #[test]
    fn a_relative_submodule_starts_from_its_repository() {
        for (outer, written, expected) in [
            (
                "https://git.example/a/b.git",
                "../c.git",
                "https://git.example/a/c.git",
            ),
            ("git@git.example:a/b", "../../d/c", "git@git.example:d/c"),
            (
                "https://git.example/a/b/",
                "./c",
                "https://git.example/a/b/c",
            ),
            (
                "https://git.example/a/b",
                "git@other.example:c",
                "git@other.example:c",
            ),
        ] {
            assert_eq!(absolute_url(outer, written), expected);
        }
    }
}
