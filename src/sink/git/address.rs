//! Where a repository is: a URL, scp's `user@host:path`, or a local path.

use anyhow::Result;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::system::failure::failure;
use crate::system::log;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Http,
    Ssh,
    Local,
}

#[derive(Clone, Debug)]
pub struct Address {
    pub transport: Transport,
    /// Without a password or token, so that it may be shown.
    pub url: String,
    /// Where its web pages would be, such as `https://example.com`; empty if local.
    pub origin: String,
    pub host: String,
    /// `owner/name`, or more levels.
    pub path: String,
    /// The user and password that an HTTP URL held.
    pub login: Option<(String, String)>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = || {
            failure(
                "the repository's address is not one that pdbops can use",
                "give an https, http or ssh URL, `user@host:path`, or a path",
            )
        };
        let local = |path: String| Self {
            transport: Transport::Local,
            url: path,
            origin: String::new(),
            host: String::new(),
            path: String::new(),
            login: None,
        };
        let project = |path: &str| path.trim_matches('/').trim_end_matches(".git").to_owned();
        if !text.contains("://") {
            let Some((authority, path)) = text.split_once(':').filter(|(authority, _)| !authority.contains('/')) else {
                return Ok(local(text.to_owned()));
            };
            let host = authority.rsplit('@').next().unwrap_or_default().to_lowercase();
            return Ok(Self {
                transport: Transport::Ssh,
                origin: format!("https://{host}"),
                host,
                path: project(path),
                ..local(text.to_owned())
            });
        }
        let mut url = Url::parse(text).map_err(|_| invalid())?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (decode(url.username()), url.password().map(decode));
        password.iter().for_each(|password| log::conceal(password));
        let host = url.host_str().unwrap_or_default().to_lowercase();
        let _ = url.set_password(None);
        let (transport, origin, login) = match url.scheme() {
            "file" => return Ok(local(decode(url.path()))),
            "ssh" => (Transport::Ssh, format!("https://{host}"), None),
            "http" | "https" => {
                let _ = url.set_username("");
                (
                    Transport::Http,
                    url.origin().ascii_serialization(),
                    (!user.is_empty() || password.is_some()).then(|| (user, password.unwrap_or_default())),
                )
            }
            _ => return Err(invalid()),
        };
        Ok(Self { transport, path: project(&decode(url.path())), url: url.into(), origin, host, login })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_host_and_project_and_no_secret() {
        let parts = |text| Address::parse(text).map(|a| (a.transport, a.url, a.origin, a.path)).unwrap();
        let expect = |transport, url: &str, origin: &str, path: &str| {
            (transport, url.to_owned(), origin.to_owned(), path.to_owned())
        };
        assert_eq!(
            parts("https://bot:s3cr%40t@git.example:8443/a/b.git"),
            expect(Transport::Http, "https://git.example:8443/a/b.git", "https://git.example:8443", "a/b")
        );
        assert_eq!(
            parts("git@git.example:a/b/c.git"),
            expect(Transport::Ssh, "git@git.example:a/b/c.git", "https://git.example", "a/b/c")
        );
        assert_eq!(
            parts("ssh://git@git.example:2222/a/b"),
            expect(Transport::Ssh, "ssh://git@git.example:2222/a/b", "https://git.example", "a/b")
        );
        assert_eq!(parts("./odd:name").0, Transport::Local);
        assert_eq!(Address::parse("https://bot:s3cr%40t@git.example/a").unwrap().login.unwrap().1, "s3cr@t");
    }
}
