//! The places where a release's value could be set anew, for that release alone.

use serde_json::{Value, json};

use super::ValueSearch;
use super::experiment::Solution;
use crate::fix::propose::file::File;
use crate::fix::propose::{Proposal, patch};
use crate::model::Meta;
use crate::source::repo::graph::Node;
use crate::yaml::edit::{self, Address, Operation, Step};
use crate::yaml::json::items;

impl ValueSearch<'_> {
    pub(super) fn adding(&self, file: &File, top: &Address) -> Vec<Proposal> {
        let proposal = |solution: &Solution| {
            let operations: Vec<_> = solution
                .values
                .iter()
                .map(|(path, value)| (top.at(path), Operation::Set(value.clone())))
                .collect();
            solution.added_by(file, &operations)
        };
        self.setter.solutions.iter().filter_map(proposal).collect()
    }

    /// In its values files, then in the object that asks for it, then in a patch of that.
    pub(super) fn overrides(&self) -> Vec<Proposal> {
        let mut proposals: Vec<Proposal> = self
            .layers
            .iter()
            .flat_map(|file| self.adding(file, &Address::of_document(0)))
            .collect();

        let place = &self.release.place;
        let parent = self.deployer_and_its_holder();
        let mut files = Vec::from_iter(self.fixer.file(place.source()));
        if let Some((_, deployer)) = parent {
            let mut patches = self.fixer.files_with(&deployer.kind);
            patches.retain(|it| *it.path != *place.source());
            files.splice(..0, patches);
        }
        for file in &files {
            proposals.extend(self.in_deployers(file, parent.map(|(_, it)| it.name.as_str())));
        }

        if let Some((holder, deployer)) = parent.filter(|(_, it)| it.kind == "HelmRelease") {
            for solution in &self.setter.solutions {
                let patch = json!({"apiVersion": deployer.api_version, "kind": deployer.kind, "metadata": {"name": deployer.name}, "spec": {"values": solution.as_values()}});
                let patches = patch::adding_patch(self.fixer, holder, &deployer.into(), &patch);
                proposals.extend(patches.into_iter().map(|it| solution.named_in(it)));
            }
        }
        proposals
    }

    /// The object that asks for the release, and the node that gives that object.
    fn deployer_and_its_holder(&self) -> Option<(&Node, &Meta)> {
        let nodes = &self.fixer.start.nodes;
        let deployer = &nodes[nodes[self.fixer.node].parent?];
        Some((&nodes[deployer.parent?], &deployer.deployer()?.meta))
    }

    /// Outside the deployer's own file, only an object of its `name` counts, which is a patch of it.
    fn in_deployers(&self, file: &File, name: Option<&str>) -> Vec<Proposal> {
        let place = &self.release.place;
        let own = edit::scalars(&file.text)
            .into_iter()
            .find(|it| *file.path == *place.source() && it.line >= place.line)
            .map(|it| it.address.document);

        let mut proposals = Vec::new();
        for (index, document) in edit::roots(&file.text).iter().enumerate() {
            let top = Address::of_document(index);
            if own == Some(index)
                || (own.is_none() && name.is_some_and(|it| document["metadata"]["name"] == it))
            {
                proposals.extend(
                    addresses(document, &top)
                        .iter()
                        .flat_map(|it| self.adding(file, it)),
                );
                proposals.extend(self.in_helmfile(file, document, &top));
            }
        }
        proposals
    }

    fn in_helmfile(&self, file: &File, document: &Value, top: &Address) -> Vec<Proposal> {
        let is_it = |release: &Value| release["name"].as_str() == self.release.name.as_deref();
        let Some(index) = items(&document["releases"]).iter().position(is_it) else {
            return Vec::new();
        };
        let list = top
            .at(&["releases"])
            .then(Step::Index(index))
            .at(&["values"]);
        let proposal = |solution: &Solution| {
            solution.added_by(
                file,
                &[(list.clone(), Operation::Append(solution.as_values()))],
            )
        };
        self.setter.solutions.iter().filter_map(proposal).collect()
    }
}

/// Where a HelmRelease or each source of an Application has its own values, or would have them.
fn addresses(document: &Value, top: &Address) -> Vec<Address> {
    let (spec, top) = match document["kind"].as_str() {
        Some("HelmRelease") => return vec![top.at(&["spec", "values"])],
        Some("Application") => (&document["spec"], top.at(&["spec"])),
        Some("ApplicationSet") => (
            &document["spec"]["template"]["spec"],
            top.at(&["spec", "template", "spec"]),
        ),
        _ => return Vec::new(),
    };

    let listed = items(&spec["sources"])
        .iter()
        .enumerate()
        .map(|(index, it)| (it, top.at(&["sources"]).then(Step::Index(index))));
    let sources = listed.chain([(&spec["source"], top.at(&["source"]))]);
    sources
        .filter(|(source, _)| {
            !source["chart"].is_null() || !source["path"].is_null() || source["helm"].is_object()
        })
        .map(|(source, address)| {
            // `valuesObject` would take the place of `values`.
            if source["helm"]["values"].is_string() && source["helm"]["valuesObject"].is_null() {
                address.at(&["helm", "values"]).then(Step::Inside)
            } else {
                address.at(&["helm", "valuesObject"])
            }
        })
        .collect()
}
