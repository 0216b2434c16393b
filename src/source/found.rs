//! What every source returns for one environment.

use std::collections::HashSet;

use super::repo::graph::Progress;
use super::repo::group::Group;
use super::repo::scan::Input;
use super::repo::{Deployed, Grouped};
use crate::model::{Object, Str};

#[derive(Default)]
pub struct Found {
    /// With a gap for whatever could not be read.
    pub objects: Vec<Object>,
    /// Warnings about the source as a whole, which belong to no object.
    pub notices: Vec<String>,
    /// For a cluster: the kinds of workload that may come from resources which it would not list.
    pub unlisted_kinds: HashSet<Str>,
    /// For a cluster whose deployers matter: the APIs that it serves.
    pub apis: Vec<String>,
    /// For a cluster: the kubeconfig's name for it. A pod's own cluster has none.
    pub context: Option<String>,
    /// For a repo: its part of the graph.
    pub deployed: Option<Deployed>,
    /// For `inject`, which builds no graph: what was read.
    pub inputs: Vec<Input>,
}

impl Found {
    pub fn of(objects: Vec<Object>) -> Self {
        Self {
            objects,
            ..Self::default()
        }
    }

    /// One for each environment of a repo.
    pub fn in_each(grouped: Grouped) -> Vec<Self> {
        let mut all = Vec::new();
        for (objects, deployed) in grouped.into_environments() {
            all.push(Self {
                deployed: Some(deployed),
                ..Self::of(objects)
            });
        }
        all
    }

    pub fn group(&self) -> Option<&Group> {
        self.deployed.as_ref().map(Deployed::group)
    }

    /// Each file, kustomization and chart that was read for it, and how that went. One may come twice.
    pub fn inputs(&self) -> impl Iterator<Item = (&Input, Progress)> {
        let readings = self
            .deployed
            .iter()
            .flat_map(Deployed::nodes)
            .map(|node| &node.reading);
        let of_graph =
            readings.filter_map(|reading| Some((reading.input.as_ref()?, reading.progress)));
        of_graph.chain(self.inputs.iter().map(|input| (input, Progress::Read)))
    }

    /// Adds another list from the same cluster.
    pub(super) fn absorb(&mut self, other: Self) {
        self.objects.extend(other.objects);
        self.notices.extend(other.notices);
        self.unlisted_kinds.extend(other.unlisted_kinds);
    }
}

impl FromIterator<Self> for Found {
    fn from_iter<I: IntoIterator<Item = Self>>(lists: I) -> Self {
        let mut all = Self::default();
        for list in lists {
            all.absorb(list);
        }
        all
    }
}
