//! What the user's git config says about one remote, in the checkout or beyond it.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use git2::{Config, Repository};

use super::address::Login;
use crate::system::{env, process, secrets};

/// The name and value of each entry whose name matches, weakest first.
fn entries(pattern: &str) -> Vec<(String, String)> {
    // Only a repository that is opened this way heeds `GIT_CONFIG_GLOBAL`.
    let config = Repository::open_from_env()
        .and_then(|repo| repo.config())
        .or_else(|_| match env::variable("GIT_CONFIG_GLOBAL") {
            Some(file) => Config::open(Path::new(&file)),
            None => Config::open_default(),
        });
    let mut found = Vec::new();
    let _ = config.and_then(|config| {
        config.entries(Some(pattern))?.for_each(|entry| {
            if let (Ok(name), true, Ok(value)) = (entry.name(), entry.has_value(), entry.value()) {
                found.push((name.to_owned(), value.to_owned()));
            }
        })
    });
    found
}

/// The address after the longest `url.BASE.insteadOf` that it starts with.
pub fn rewritten(address: &str) -> Option<String> {
    let rules = entries(r"^url\..*\.insteadof$").into_iter();
    let (name, prefix) = rules
        .filter(|(_, it)| address.starts_with(it))
        .max_by_key(|(_, it)| it.len())?;
    let base = name.strip_prefix("url.")?.strip_suffix(".insteadof")?;
    Some(format!("{base}{}", &address[prefix.len()..]))
}

/// The values of `http.KEY`, and of `http.PREFIX.KEY` where the URL is at or below that prefix.
fn http_values(key: &str, url: &str) -> Vec<String> {
    let applies = |name: &str| {
        let prefix = name["http".len()..name.len() - key.len()]
            .trim_matches('.')
            .trim_end_matches('/');
        prefix.is_empty()
            || url
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mut all = entries(&format!(r"^http\.(.*\.)?{key}$"));
    all.retain(|(name, _)| applies(name));
    all.sort_by_key(|(name, _)| name.len());
    all.into_iter().map(|(_, value)| value).collect()
}

pub fn proxy(url: &str) -> Option<String> {
    http_values("proxy", url).pop()
}

/// CI systems log a checkout in with one of these. An empty value drops those before it.
pub fn extra_headers(url: &str) -> Vec<String> {
    let all = http_values("extraheader", url);
    all.rsplit(String::is_empty)
        .next()
        .unwrap_or_default()
        .to_vec()
}

/// Has git itself ask its credential helpers. It never prompts.
pub(super) fn ask_credential_helpers(
    url: &str,
    user: Option<&str>,
    timeout: Duration,
) -> Option<Login> {
    let mut question = format!("url={url}\n");
    question.extend(
        user.filter(|it| !it.contains('\n'))
            .map(|it| format!("username={it}\n")),
    );
    let (input, mut writer) = std::io::pipe().ok()?;
    writer.write_all(question.as_bytes()).ok()?;
    drop(writer);

    let mut git = Command::new("git");
    git.args(["credential", "fill"])
        .env("GIT_TERMINAL_PROMPT", "0");
    let answer = process::run_within(&mut git, input.into(), timeout.into()).ok()?;
    let field = |prefix: &str| answer.lines().find_map(|line| line.strip_prefix(prefix));
    Some(Login {
        user: field("username=")?.into(),
        password: secrets::protect(field("password=")?),
    })
}
