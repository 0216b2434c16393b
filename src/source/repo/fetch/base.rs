//! The remote entries of a kustomization: a file over HTTP, or a directory of a git repository.

use std::fs;
use std::path::PathBuf;

use super::git::{Checkout, GitSource, Revision};
use super::web::body_of;
use super::{Failure, Fetcher, Result};
use crate::system::secrets::redact;
use crate::system::{progress, scratch};
use crate::text::paths;
use crate::yaml;

pub enum Entry {
    File(PathBuf),
    Directory { checkout: Checkout, path: String },
}

impl Fetcher {
    /// Like kustomize, this tries an HTTP address as a file first, and then as a repository.
    pub fn kustomize_entry(&self, entry: &str, may_be_directory: bool) -> Result<Entry> {
        let repository = repository_in(entry).filter(|_| may_be_directory);
        let address = entry.split('?').next().unwrap_or_default();
        let is_surely_git = repository.is_some()
            && [".git/", "/_git/"]
                .iter()
                .any(|marker| format!("{address}/").contains(marker))
            && !paths::is_manifest_file(address);
        let is_http = entry.starts_with("http://") || entry.starts_with("https://");

        let mut as_file = None;
        if is_http && !is_surely_git {
            let file = self.file(entry);
            // A forge answers with a web page for the address of a repository.
            let is_final = match &file {
                Ok(path) => repository.is_none() || holds_yaml(path)?,
                Err(_) => repository.is_none() || paths::is_manifest_file(address),
            };
            if is_final {
                return file.map(Entry::File);
            }
            as_file = file
                .err()
                .filter(|failure| !matches!(failure, Failure::Refused(_)));
        }
        let (source, path) = repository.ok_or_else(|| {
            Failure::Refused("kustomize takes no address of that form".to_owned())
        })?;
        let checkout = self
            .repository(&source)
            .map_err(|failure| as_file.unwrap_or(failure))?;
        Ok(Entry::Directory { checkout, path })
    }

    fn file(&self, url: &str) -> Result<PathBuf> {
        self.check(url, &[])?;
        self.files.insert_cloned(url.to_owned(), |_| {
            let _step = progress::step(format!("fetching {}", redact(url)));
            let bytes = self.hosts.ask(url, || body_of(self.get(url, None)?))?;
            let file = scratch::directory()?.join("file");
            fs::write(&file, bytes)?;
            Ok(file)
        })
    }
}

fn holds_yaml(file: &PathBuf) -> Result<bool> {
    let bytes = fs::read(file)?;
    let text = yaml::text_of(&bytes);
    let is_page = text.trim_start().starts_with('<');
    Ok(!is_page
        && yaml::documents(&text)
            .iter()
            .any(yaml::Document::looks_like_manifest))
}

/// The repository that an entry names, and the directory in it, by kustomize's rules.
fn repository_in(entry: &str) -> Option<(GitSource, String)> {
    let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
    let (host, rest) = split_host(address)?;
    let (repository, path) = if let Some(marker) = rest.find("_git/") {
        let name = marker + "_git/".len();
        rest.split_at(rest[name..].find('/').map_or(rest.len(), |end| name + end))
    } else if let Some(parts) = rest.split_once("//") {
        parts
    } else if let Some(marker) = rest.find(".git") {
        rest.split_at(marker + ".git".len())
    } else if host == "file://" {
        (rest, "")
    } else {
        let mut ends = rest.match_indices('/').map(|(end, _)| end);
        ends.next()?;
        rest.split_at(ends.next().unwrap_or(rest.len()))
    };

    let parameter = |name: &str| {
        let mut pairs = url::form_urlencoded::parse(query.as_bytes());
        pairs
            .find(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.into_owned())
    };
    let source = GitSource {
        url: format!("{host}{repository}"),
        revision: Revision::Named(
            parameter("ref")
                .or(parameter("version"))
                .unwrap_or("HEAD".to_owned()),
        ),
        has_submodules: parameter("submodules")
            .is_none_or(|value| !["false", "f", "0"].contains(&value.to_lowercase().as_str())),
    };
    let path = paths::clean(path.trim_start_matches('/'));
    (!repository.is_empty() && !paths::escapes(&path)).then_some((source, path))
}

/// All of an address up to the repository's path, as git gets it, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let address = address.strip_prefix("git::").unwrap_or(address);
    let (scheme, rest) = match address.split_once("://") {
        Some((scheme, rest)) => (scheme.to_lowercase(), rest),
        None => (String::new(), address),
    };
    let end = match scheme.as_str() {
        "file" => return Some(("file://".to_owned(), rest)),
        "http" | "https" | "ssh" => rest.find('/')?,
        "" => rest.find(['/', ':'])?,
        _ => return None,
    };
    let (authority, path) = (&rest[..end], &rest[end + 1..]);
    // `github.com:owner` is a host and the start of a path, even after a scheme.
    if let Some((host, owner)) = authority.rsplit_once(':')
        && host.ends_with("github.com")
        && !owner.starts_with(|c: char| c.is_ascii_digit())
    {
        let start = if host.contains('@') {
            format!("{host}:")
        } else {
            format!("https://{host}/")
        };
        return Some((start, &rest[host.len() + 1..]));
    }
    let host = match (scheme.as_str(), authority.contains('@')) {
        ("", true) => format!("{authority}:"),
        ("" | "http", false) if authority.eq_ignore_ascii_case("github.com") => {
            "https://github.com/".to_owned()
        }
        ("", false) => return None,
        _ => format!("{scheme}://{authority}/"),
    };
    Some((host, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_split_as_kustomize_splits_it() {
        for (entry, expected) in [
            ("github.com/a/b/c/d?ref=v1", "https://github.com/a/b v1 c/d"),
            (
                "git::https://git.example/a/b/c.git/d?version=v2",
                "https://git.example/a/b/c.git v2 d",
            ),
            (
                "https://git.example/a/b/c//d/?ref=x%2Fy&version=z",
                "https://git.example/a/b/c x/y d",
            ),
            ("git@git.example:a/b", "git@git.example:a/b HEAD ."),
            ("git@github.com/a/b/c", "git@github.com:a/b HEAD c"),
            (
                "ssh://git@github.com:a/b.git/c",
                "git@github.com:a/b.git HEAD c",
            ),
            (
                "ssh://git@git.example:2222/a/b/c",
                "ssh://git@git.example:2222/a/b HEAD c",
            ),
            (
                "https://git.example/o/p/_git/r/c",
                "https://git.example/o/p/_git/r HEAD c",
            ),
            ("file:///srv/a/b", "file:///srv/a/b HEAD ."),
            ("https://git.example/a/b//../c", ""),
            ("https://git.example/install.yaml", ""),
            ("s3://bucket/a/b", ""),
        ] {
            let found = repository_in(entry).map(|(source, path)| match source.revision {
                Revision::Named(name) => format!("{} {name} {path}", source.url),
                other => format!("{other:?}"),
            });
            assert_eq!(found.unwrap_or_default(), expected, "{entry}");
        }
    }
}
