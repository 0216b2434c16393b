//! Charts from an OCI registry. Helm checks each part against the digest that the manifest gives.

use std::path::PathBuf;

use regex::Regex;

use super::store::{Content, unpack_chart};
use super::tools::pull_in;
use super::{Failure, Fetcher, Result};
use crate::source::repo::graph::{ChartVersion, RemoteChart};
use crate::system::scratch;
use crate::text::digest::Digest;

const NO_DIGEST: &str = "sha256:0000000000000000000000000000000000000000000000000000000000000000";

/// How many of the highest versions in a range are tried against a filter.
const MOST_FILTERED: usize = 50;

impl Fetcher {
    pub(super) fn chart_from_registry(&self, chart: &RemoteChart) -> Result<Content> {
        let digest = match &chart.version {
            ChartVersion::Digest(digest) => digest.clone(),
            ChartVersion::Tag(tag) => self.digest_of_tag(chart, tag)?,
            ChartVersion::Range(version) if chart.version.is_exact() => {
                self.digest_of_tag(chart, version)?
            }
            ChartVersion::Range(range) => return self.highest_tag(chart, range, None),
            ChartVersion::Archive => return self.chart_from_address(chart),
            ChartVersion::Filtered { range, filter } => {
                let filter = Regex::new(filter).map_err(|_| {
                    Failure::Refused(format!("`{filter}` is not a regular expression"))
                })?;
                return self.highest_tag(chart, range, Some(&filter));
            }
        };
        let key = Digest::of(&("chart", &chart.repository, &chart.name, &digest));
        self.store.get_or_fetch(key, || {
            let pull = || self.pull(chart, &format!("@{digest}"), "");
            unpack_chart(&self.hosts.ask(&chart.repository, pull)?)
        })
    }

    /// Helm has no command for this, and pulls no tag that is not a version, such as `latest`. But given a
    /// tag with the wrong digest, it asks for the right one and names it in its error.
    fn digest_of_tag(&self, chart: &RemoteChart, tag: &str) -> Result<String> {
        let ask = || self.pull(chart, &format!(":{tag}@{NO_DIGEST}"), "");
        let error = match self.hosts.ask(&chart.repository, || match ask() {
            // Helm has then gone on to ask for the wrong digest, which hides a passing fault of its first request.
            Err(Failure::Refused(error))
                if error.contains(NO_DIGEST) && !error.contains("mismatch: ") =>
            {
                ask()
            }
            answer => answer,
        }) {
            Err(Failure::Refused(error)) => error,
            Err(failure) => return Err(failure),
            Ok(_) => String::new(),
        };
        let named = error
            .split_once("digest mismatch: ")
            .and_then(|(_, rest)| rest.split(' ').next());
        let digest = named.map(str::to_owned);
        digest.ok_or_else(|| {
            Failure::Refused(
                error
                    .replace(&format!("@{NO_DIGEST}"), &format!(":{tag}"))
                    .replace(NO_DIGEST, tag),
            )
        })
    }

    /// Helm cannot list tags either. So each version that the filter refuses is taken out of the range.
    fn highest_tag(
        &self,
        chart: &RemoteChart,
        range: &str,
        filter: Option<&Regex>,
    ) -> Result<Content> {
        let mut alternatives: Vec<String> = range.split("||").map(str::to_owned).collect();
        for _ in 0..MOST_FILTERED {
            let pull = || self.pull(chart, "", &alternatives.join("||"));
            let file = self.hosts.ask(&chart.repository, pull)?;
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let name = chart.name.rsplit('/').next().unwrap_or_default();
            let tag = stem.strip_prefix(&format!("{name}-")).unwrap_or(&stem);
            if filter.is_none_or(|filter| filter.is_match(&tag.replace('+', "_"))) {
                return Ok(Content {
                    directory: unpack_chart(&file)?,
                    key: None,
                    version: Some(tag.to_owned()),
                });
            }
            for alternative in &mut alternatives {
                *alternative += &format!(", !={tag}");
            }
        }
        Err(Failure::NotSupported(format!(
            "its filter refuses the {MOST_FILTERED} highest versions in `{range}`"
        )))
    }

    /// `suffix` follows the chart's address.
    fn pull(&self, chart: &RemoteChart, suffix: &str, range: &str) -> Result<PathBuf> {
        let mut helm = pull_in(&scratch::directory()?);
        helm.args(chart.plain_http.then_some("--plain-http"));
        helm.args((!range.is_empty()).then(|| format!("--version={range}")));
        match self.pull_with(
            helm,
            &format!("{}/{}{suffix}", chart.repository, chart.name),
        ) {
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
}
