//! Everything that goes to the network to read a repo: charts, git repositories and single files.
//!
//! The real helm and git do the talking, so the user's logins, certificates and proxies apply. A server is
//! asked once in each run what a version or a tag stands for, and the content is kept under its digest.

mod base;
mod charts;
mod failure;
mod git;
mod hosts;
mod index;
mod ranges;
mod registry;
mod store;
pub mod stub;
mod tags;
mod tools;
mod web;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use once_map::OnceMap;
use serde_json::Value;

use crate::config::Host;
use crate::model::Resolved;
use crate::source::repo::graph::{ChartVersion, RemoteChart, has_unknown_part};
use crate::system::progress;
use crate::system::secrets::redact;
use crate::text::digest::Digest;
pub use base::Entry;
pub use charts::{ChartLoader, LoadedChart};
pub use failure::Failure;
pub use git::{Checkout, GitSource, Revision};
use hosts::Hosts;
use store::{Content, Store};

type Result<T> = std::result::Result<T, Failure>;

/// One serves a whole run, so nothing is fetched twice, and no failure is tried twice.
pub struct Fetcher {
    hosts: Hosts,
    store: Store,
    /// How long each request may take.
    timeout: Duration,
    charts: OnceMap<Digest, Result<FetchedChart>>,
    indexes: OnceMap<String, Result<Arc<index::Index>>>,
    /// What `helm repo add` has recorded.
    added_repositories: OnceLock<Vec<Value>>,
    helm_settings: OnceMap<&'static str, Option<String>>,
    refs: OnceMap<String, Result<Arc<git::Refs>>>,
    checkouts: OnceMap<Digest, Result<Checkout>>,
    files: OnceMap<String, Result<PathBuf>>,
}

/// The hosts that a run may fetch from.
#[derive(Clone)]
pub enum Allowed {
    Any,
    Listed(Vec<Host>),
}

#[derive(Clone)]
struct FetchedChart {
    directory: PathBuf,
    resolved: Option<Resolved>,
}

impl Fetcher {
    /// `cache` is the user's, unless nothing is kept between runs.
    pub fn new(allowed: Allowed, cache: Option<&Path>, timeout: Duration) -> Self {
        Self {
            hosts: Hosts::new(allowed),
            store: Store::new(cache),
            timeout,
            charts: OnceMap::new(),
            indexes: OnceMap::new(),
            added_repositories: OnceLock::new(),
            helm_settings: OnceMap::new(),
            refs: OnceMap::new(),
            checkouts: OnceMap::new(),
            files: OnceMap::new(),
        }
    }

    pub fn may_fetch_anything(&self) -> bool {
        self.hosts.allow_any()
    }

    /// Whether this address may be fetched from. If not, its host is among the [`Self::refused_hosts`].
    pub fn allows(&self, url: &str) -> bool {
        self.hosts.check(url).is_ok()
    }

    /// The hosts that the repo has named so far, and that the run may not fetch from.
    pub fn refused_hosts(&self) -> Vec<String> {
        self.hosts.refused()
    }

    /// `more` is the rest of what is asked for.
    fn check(&self, url: &str, more: &[&str]) -> Result<()> {
        if more.iter().chain([&url]).any(|text| has_unknown_part(text)) {
            let reason = "its address or its version holds a value that is not in the repo";
            return Err(Failure::NotSupported(reason.to_owned()));
        }
        self.hosts.check(url)
    }

    fn chart(&self, chart: &RemoteChart) -> Result<FetchedChart> {
        let chart = RemoteChart {
            repository: self.address_of(&chart.repository)?,
            ..chart.clone()
        };
        self.check(&chart.repository, &[&chart.name, chart.version.text()])?;
        self.charts.insert_cloned(Digest::of(&chart), |_| {
            let _step = progress::step(format!("fetching {}", title_of(&chart)));
            let fetched = if chart.repository.starts_with("oci://") {
                self.chart_from_registry(&chart)
            } else {
                self.chart_from_index(&chart)
            };
            let pin = chart.version.is_exact().then(|| Digest::of(&chart));
            let Content {
                directory, version, ..
            } = self.store.or_last_copy(fetched, pin, &title_of(&chart))?;
            Ok(FetchedChart {
                directory,
                resolved: resolved(&chart, version),
            })
        })
    }
}

fn resolved(chart: &RemoteChart, version: Option<String>) -> Option<Resolved> {
    let (ChartVersion::Range(range) | ChartVersion::Filtered { range, .. }) = &chart.version else {
        return None;
    };
    let repository = chart.repository.trim_end_matches('/');
    Some(Resolved {
        source: redact(&format!("{repository}/{}", chart.name)),
        range: if range.is_empty() { "*" } else { range }.to_owned(),
        version: version.filter(|_| !chart.version.is_exact())?,
    })
}

fn title_of(chart: &RemoteChart) -> String {
    redact(&format!(
        "the chart {} from {}",
        chart.name, chart.repository
    ))
}
