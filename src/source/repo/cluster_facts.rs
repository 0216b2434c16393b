//! What a cluster tells a traced run that its repo cannot.

use std::collections::HashMap;

use crate::git::address;
use crate::model::LiveSource;

/// It is empty unless the run is traced.
#[derive(Clone, Default)]
pub struct ClusterFacts {
    /// Each as `GROUP/VERSION`, and as `GROUP/VERSION/KIND`.
    pub apis: Vec<String>,
    /// By the repository or chart, and the revision that is asked for. `None` if its deployers are at different ones.
    deployed: HashMap<(Source, String), Option<String>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    Repository(String),
    Chart(String),
}

impl ClusterFacts {
    pub fn new<'s>(apis: Vec<String>, sources: impl Iterator<Item = &'s LiveSource>) -> Self {
        let mut deployed = HashMap::new();
        for source in sources {
            let (key, (asked, revision)) =
                match (&source.spec.chart, &source.spec.url, &source.revision) {
                    (Some(chart), _, Some(revision)) => (Source::Chart(chart.clone()), revision),
                    (None, Some(url), Some(revision)) => {
                        (Source::Repository(address::identity(url)), revision)
                    }
                    _ => continue,
                };
            let known = deployed
                .entry((key, asked.clone()))
                .or_insert_with(|| Some(revision.clone()));
            known.take_if(|known| known != revision);
        }
        Self { apis, deployed }
    }

    /// The commit that is deployed for a branch, a tag or a range of tags.
    pub fn commit(&self, url: &str, asked: &str) -> Option<&str> {
        self.deployed_for(Source::Repository(address::identity(url)), asked)
    }

    /// The version that is deployed for a range.
    pub fn chart_version(&self, chart: &str, asked: &str) -> Option<&str> {
        self.deployed_for(Source::Chart(chart.to_owned()), asked)
    }

    fn deployed_for(&self, source: Source, asked: &str) -> Option<&str> {
        self.deployed.get(&(source, asked.to_owned()))?.as_deref()
    }
}
