//! Charts from an OCI registry. Helm checks each part against the digest that the manifest gives.

use std::fs;
use std::path::PathBuf;

use regex::Regex;
use serde_json::json;

use super::index::{CONFIG_FILE, NAME};
use super::ranges::Spelling;
use super::store::{Content, unpack_chart};
use super::tools::pull_in;
use super::{Failure, Fetcher, Result};
use crate::source::repo::graph::{ChartVersion, RemoteChart};
use crate::system::scratch;
use crate::text::digest::Digest;

const NO_DIGEST: &str = "sha256:0000000000000000000000000000000000000000000000000000000000000000";

impl Fetcher {
    pub(super) fn chart_from_registry(&self, chart: &RemoteChart) -> Result<Content> {
        match &chart.version {
            ChartVersion::Digest(digest) => self.at_digest(chart, digest),
            ChartVersion::Tag(tag) => self.at_tag(chart, tag),
            ChartVersion::Range(version) if chart.version.is_exact() => self.at_tag(chart, version),
            ChartVersion::Range(range) => self.highest_tag(chart, range, ""),
            ChartVersion::Archive => self.chart_from_address(chart),
            ChartVersion::Filtered { range, filter } => self.highest_tag(chart, range, filter),
        }
    }

    fn at_digest(&self, chart: &RemoteChart, digest: &str) -> Result<Content> {
        let key = Digest::of(&("chart", &chart.repository, &chart.name, digest));
        self.store.get_or_fetch(key, || {
            let pull = || self.pull(chart, &format!("@{digest}"), "");
            unpack_chart(&self.hosts.ask(&chart.repository, pull)?)
        })
    }

    /// Helm has no command that gives a tag's digest, which spares the download of a chart that is cached. But
    /// given a tag with the wrong digest, it names the right one in its error, unless the registry wants a login.
    fn at_tag(&self, chart: &RemoteChart, tag: &str) -> Result<Content> {
        let ask = || self.pull(chart, &format!(":{tag}@{NO_DIGEST}"), "");
        match self.hosts.ask(&chart.repository, ask) {
            Err(Failure::Refused(ref error))
                if let Some((_, rest)) = error.split_once("digest mismatch: ") =>
            {
                return self.at_digest(chart, rest.split(' ').next().unwrap_or_default());
            }
            Err(failure @ (Failure::Unreachable(_) | Failure::TimedOut(_))) => return Err(failure),
            _ => {}
        }

        // `helm pull` takes no tag that is not a version, such as `latest`, unless an index leads to it.
        let url = format!("{}/{}:{tag}", chart.repository, chart.name);
        let pull = || {
            let home = scratch::directory()?;
            let config = json!({"repositories": [{"name": NAME, "url": "https://unused.invalid"}]});
            fs::write(home.join(CONFIG_FILE), config.to_string())?;
            let mut helm = pull_in(&home);
            helm.args(chart.plain_http.then_some("--plain-http"));
            not_for_other_artifacts(self.pull_through_index(helm, &home, &url))
        };
        self.keep_by_digest(chart, &self.hosts.ask(&chart.repository, pull)?)
    }

    /// `filter` is a regular expression for the tags that count.
    fn highest_tag(&self, chart: &RemoteChart, range: &str, filter: &str) -> Result<Content> {
        let pattern = Regex::new(filter)
            .map_err(|_| Failure::Refused(format!("`{filter}` is not a regular expression")))?;
        let tags = match self.hosts.ask(&chart.repository, || self.tags(chart)) {
            Err(Failure::Refused(_)) if filter.is_empty() => {
                return self.left_to_helm(chart, range);
            }
            tags => tags?,
        };
        // A tag cannot hold `+`, so helm writes `_`.
        let versions: Vec<String> = tags
            .iter()
            .filter(|tag| pattern.is_match(tag))
            .map(|tag| tag.replace('_', "+"))
            .collect();
        let version = match &chart.version {
            ChartVersion::Range(version) if versions.contains(version) => version.clone(),
            _ => self.highest(range, versions.iter().map(String::as_str), Spelling::Full)?,
        };
        Ok(self.at_tag(chart, &version)?.at_version(&version))
    }

    /// Helm gets into more registries than [`Self::tags`] does, such as those with an identity token for a login
    /// or a certificate that signs itself. But it passes over every tag that starts with `v`.
    fn left_to_helm(&self, chart: &RemoteChart, range: &str) -> Result<Content> {
        let pull = || self.pull(chart, "", range);
        let file = self.hosts.ask(&chart.repository, pull)?;
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = chart.name.rsplit('/').next().unwrap_or_default();
        let version = stem.strip_prefix(&format!("{name}-")).unwrap_or(&stem);
        Ok(self.keep_by_digest(chart, &file)?.at_version(version))
    }

    /// `suffix` follows the chart's address.
    fn pull(&self, chart: &RemoteChart, suffix: &str, range: &str) -> Result<PathBuf> {
        let mut helm = pull_in(&scratch::directory()?);
        helm.args(chart.plain_http.then_some("--plain-http"));
        helm.args((!range.is_empty()).then(|| format!("--version={range}")));
        not_for_other_artifacts(self.pull_with(
            helm,
            &format!("{}/{}{suffix}", chart.repository, chart.name),
        ))
    }
}

/// Flux and Argo CD also take artifacts of other kinds, so one is no error.
fn not_for_other_artifacts(pulled: Result<PathBuf>) -> Result<PathBuf> {
    match pulled {
        Err(Failure::Refused(error))
            if error.contains("mediatype") || error.contains("number of descriptors") =>
        {
            Err(Failure::NotSupported(
                "it is an artifact that helm did not package".to_owned(),
            ))
        }
        result => result,
    }
}
