//! Which hosts may be asked, and when to stop asking one.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use once_map::OnceMap;

use super::{Allowed, Failure, Result};
use crate::config::Host;
use crate::system::interrupt;

/// The pauses before the second and the third try.
const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_millis(1200)];

pub struct Hosts {
    allowed: Allowed,
    refused: Mutex<BTreeSet<String>>,
    /// By scheme and host, since a firewall may pass HTTPS and drop SSH.
    health: OnceMap<String, Box<Mutex<Health>>>,
}

#[derive(Clone, Default)]
enum Health {
    #[default]
    Untried,
    Answering,
    /// Several tries have failed, so each later request gets one.
    Failing,
    Down(Failure),
}

impl Hosts {
    pub fn new(allowed: Allowed) -> Self {
        Self {
            allowed,
            refused: Mutex::default(),
            health: OnceMap::new(),
        }
    }

    pub fn allow_any(&self) -> bool {
        !matches!(&self.allowed, Allowed::Listed(hosts) if hosts.is_empty())
    }

    pub fn check(&self, url: &str) -> Result<()> {
        let Allowed::Listed(listed) = &self.allowed else {
            return Ok(());
        };
        let host = host_of(url).ok_or(Failure::NotAllowed)?;
        if listed.iter().any(|entry| entry.covers(&host)) {
            return Ok(());
        }
        lock(&self.refused).insert(host.to_string());
        Err(Failure::NotAllowed)
    }

    /// For an address that an allowed host has sent us on to, as GitHub does for its downloads. Over
    /// HTTPS that may be any host, which leaves out what listens only inside a network.
    pub fn check_referral(&self, url: &str) -> Result<()> {
        if url.starts_with("https://") {
            return Ok(());
        }
        self.check(url)
    }

    pub fn refused(&self) -> Vec<String> {
        lock(&self.refused).iter().cloned().collect()
    }

    /// Makes a request, and again after a fault that may pass. The first request to a host goes alone,
    /// so that one which is down costs the time of one.
    pub fn ask<T>(&self, url: &str, request: impl Fn() -> Result<T>) -> Result<T> {
        let scheme = url.split_once("://").map_or("ssh", |(scheme, _)| scheme);
        let key = host_of(url).map_or(url.to_owned(), |host| format!("{scheme} {host}"));
        let state = self.health.insert(key, |_| Box::default());

        let guard = lock(state);
        let before = guard.clone();
        let alone = matches!(before, Health::Untried).then_some(guard);
        let pauses = match before {
            Health::Down(failure) => return Err(failure),
            Health::Failing => &[][..],
            Health::Untried | Health::Answering => &PAUSES,
        };

        let mut result = request();
        for pause in pauses {
            let may_pass = matches!(result, Err(Failure::Busy(_) | Failure::Unreachable(_)));
            if !may_pass || interrupt::is_requested() {
                break;
            }
            thread::sleep(*pause);
            result = request();
        }

        let mut health = alone.unwrap_or_else(|| lock(state));
        *health = match (&result, &*health) {
            // An error of the server may be about this one chart.
            (Err(Failure::Busy(_)), _)
            | (Err(Failure::Unreachable(_) | Failure::TimedOut(_)), Health::Answering) => {
                Health::Failing
            }
            (Err(failure @ (Failure::Unreachable(_) | Failure::TimedOut(_))), _) => {
                Health::Down(failure.clone())
            }
            _ => Health::Answering,
        };
        result
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The host of a URL or of `user@host:path`. `None` if git, helm and we might not agree on it.
fn host_of(url: &str) -> Option<Host> {
    let (scheme, authority) = match url.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.split('/').next()?),
        None => ("ssh", url.split_once(':')?.0),
    };
    let (login, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    // git decodes any other kind of URL before it looks for the host.
    let may_hide_host = login.contains(['/', '\\', '?', '#', '[', ' '])
        || (login.contains('%') && !scheme.starts_with("http"));
    let is_network = ["http", "https", "oci", "ssh", "git"].contains(&scheme);
    if may_hide_host || !is_network || host.contains('*') {
        return None;
    }
    host.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn only_an_address_whose_host_is_beyond_doubt_matches_the_list() {
        let listed = ["git.example", "*.pages.example", "127.0.0.1:8080"];
        let hosts = Hosts::new(Allowed::Listed(
            listed.map(|host| host.parse().unwrap()).into(),
        ));
        for (url, is_allowed) in [
            ("https://GIT.example/a/b", true),
            ("https://bot:p%40ss@git.example:8443/a", true),
            ("git@git.example:a/b.git", true),
            ("oci://git.example", true),
            ("https://team.pages.example/charts", true),
            ("http://127.0.0.1:8080/a", true),
            ("http://127.0.0.1:8081/a", false),
            ("https://pages.example", false),
            ("https://git.example.other.example/a", false),
            ("https://git.example@other.example/a", false),
            ("https://other.example#@git.example/a", false),
            ("https://other.example\\@git.example/a", false),
            ("ssh://other.example%2F@git.example/a", false),
            ("file://git.example/a", false),
            ("https://${HOST}/a", false),
        ] {
            assert_eq!(hosts.check(url).is_ok(), is_allowed, "{url}");
        }
        let refused = [
            "127.0.0.1:8081",
            "git.example.other.example",
            "other.example",
            "pages.example",
        ];
        assert_eq!(hosts.refused(), refused);
    }

    #[test]
    fn a_passing_fault_is_tried_again_and_a_host_that_is_down_is_not() {
        let (hosts, count) = (Hosts::new(Allowed::Any), Cell::new(0));
        let tries = |url, error: &str, failures| {
            count.set(0);
            let result = hosts.ask(url, || {
                count.set(count.get() + 1);
                let fails = count.get() <= failures;
                if fails {
                    Err(Failure::of_error(error.to_owned()))
                } else {
                    Ok(())
                }
            });
            (result.is_ok(), count.get())
        };
        for error in ["503 Service Unavailable", "failed to fetch x : 522"] {
            assert_eq!(tries("https://a.example/x", error, 1), (true, 2));
        }
        assert_eq!(tries("https://a.example/y", "404 Not Found", 1), (false, 1));
        assert_eq!(
            tries("https://b.example/x", "connection refused", 9),
            (false, 3)
        );
        assert_eq!(tries("https://b.example/y", "", 0), (false, 0));
        assert_eq!(tries("git@b.example:y", "", 0), (true, 1));
    }
}
