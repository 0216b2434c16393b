//! Keeps tokens and passwords out of messages.
//!
//! The first defence is the type: a `SecretString` cannot be printed. Redaction is the second, for
//! text that we do not write ourselves, such as a server's error that repeats the token.

use std::sync::{Mutex, PoisonError};

use secrecy::{ExposeSecret, SecretString};

/// Redacting anything shorter would blank out parts of ordinary words.
const MIN_REDACTED_LENGTH: usize = 6;

const PUBLIC_PARAMETERS: [&str; 4] = ["ref", "version", "timeout", "submodules"];

static SECRETS: Mutex<Vec<SecretString>> = Mutex::new(Vec::new());

/// Wraps a secret that has just been read, and has [`redact`] remove it from all later messages.
pub fn protect(text: impl Into<SecretString>) -> SecretString {
    let secret = text.into();
    if secret.expose_secret().len() >= MIN_REDACTED_LENGTH {
        let mut secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
        secrets.push(secret.clone());
    }
    secret
}

/// `text` without known secrets, and without the user, password and tokens of any URL.
pub fn redact(text: &str) -> String {
    let secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut text = text.to_owned();
    for secret in secrets.iter() {
        text = text.replace(secret.expose_secret(), "***");
    }
    redact_queries(&redact_url_logins(&text))
}

/// Hides the value of each `?name=value` and `&name=value`, but for those that name a version.
fn redact_queries(text: &str) -> String {
    let mut redacted = String::new();
    let mut follows_separator = false;
    for part in text.split_inclusive(['?', '&']) {
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b))
        };
        match part.split_once('=') {
            Some((name, rest))
                if follows_separator && is_name(name) && !PUBLIC_PARAMETERS.contains(&name) =>
            {
                let end = rest.find(|c: char| c.is_whitespace() || "?&'\"`".contains(c));
                redacted.extend([name, "=***", &rest[end.unwrap_or(rest.len())..]]);
            }
            _ => redacted += part,
        }
        follows_separator = true;
    }
    redacted
}

fn redact_url_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let mut redacted = parts.next().unwrap_or_default().to_owned();

    for after_scheme in parts {
        let is_ssh = redacted.ends_with("ssh");
        redacted += "://";

        match url_login(after_scheme) {
            // An SSH user, such as `git`, is no secret. In any other URL, the user may be a token.
            Some(login) if !is_ssh || login.contains(':') => {
                redacted += "***";
                redacted += &after_scheme[login.len()..];
            }
            _ => redacted += after_scheme,
        }
    }
    redacted
}

/// The `user` or `user:password` at the start of the text that follows a URL's `://`.
fn url_login(after_scheme: &str) -> Option<&str> {
    let url = after_scheme.split_whitespace().next()?;
    let authority = url.split('/').next()?;

    // A password may hold a `/` that should have been escaped. What is before it is then no port.
    let is_port = |text: &str| text.parse::<u16>().is_ok();
    let is_cut_short = !authority.contains(['@', '['])
        && authority
            .split_once(':')
            .is_some_and(|(_, rest)| !is_port(rest));
    let (login, _host) = if is_cut_short {
        url.split_once('@')?
    } else {
        authority.rsplit_once('@')?
    };
    Some(login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_in_a_url_is_redacted_unless_it_is_only_an_ssh_user() {
        for (text, expected) in [
            ("https://bot:p@ss@host/a@b", "https://***@host/a@b"),
            ("https://token@host", "https://***@host"),
            ("https://host or me@host", "https://host or me@host"),
            ("ssh://git@host/a", "ssh://git@host/a"),
            ("ssh://git:pass@host/a", "ssh://***@host/a"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }
}
