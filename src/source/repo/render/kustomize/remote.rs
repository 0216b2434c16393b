//! Supplies the remote entries of a kustomization, so that kustomize itself never goes to the network.
//!
//! A remote base is linked in as a directory, and not as its output. Kustomize then keeps each object's
//! earlier names, which patches find it by, and merges generators and components as it would have.

use std::path::Path;

use serde_json::Value;

use super::edit;
use super::prepare::{Preparer, RemoteBase, place_of, prepare};
use crate::model::{Cause, Gap, Place};
use crate::source::repo::fetch::{Checkout, Entry, Failure};
use crate::source::repo::files::{Replacement, Tree};
use crate::source::repo::graph::Build;
use crate::source::repo::programs::OrGap;
use crate::source::repo::scan::{Kustomization, is_remote};
use crate::system::secrets::redact;
use crate::text::paths;
use crate::yaml;
use crate::yaml::json::{fields, items, strings};

const LOGIN: &str = "give git a login for it";
const MOST_NESTED_BASES: usize = 16;

/// The fields in which the config of a built-in plugin names files.
const PATH_FIELDS: [&str; 6] = ["path", "paths", "files", "envs", "env", "targetFilePath"];

impl Preparer<'_> {
    pub(super) fn supply_remote_entries(&mut self, kustomization: &mut Kustomization, real: &Path) {
        let entries = kustomization
            .entries()
            .into_iter()
            .filter(|entry| is_remote(entry));
        for entry in Vec::from_iter(entries.map(str::to_owned)) {
            match self.supply(kustomization, &entry, real) {
                Ok(local) => edit::replace_entry(&mut kustomization.body, &entry, &local),
                Err(gap) => self.leave_out(*gap, kustomization, &entry),
            }
        }

        // Kustomize would fetch these by itself.
        for entry in kustomization.plugin_entries() {
            let mut configs = kustomization.configs_in(self.walker.tree, &entry);
            configs.extend(resources_of(
                self.walker.tree,
                &kustomization.path_of(&entry),
            ));
            let mut urls = configs.iter().flat_map(urls_in);
            if let Some(url) = urls.find(|url| !self.kustomize.fetcher.allows(url)) {
                let place = place_of(self.walker.tree, kustomization, &entry);
                let gap =
                    Failure::NotAllowed.gap(&redact(&format!("the file {url}")), LOGIN, &place);
                self.leave_out(gap, kustomization, &entry);
            }
        }
    }

    fn leave_out(&mut self, gap: Gap, kustomization: &mut Kustomization, entry: &str) {
        self.add_gap(gap, kustomization, entry);
        edit::remove_entry(&mut kustomization.body, entry);
    }

    /// Gives the entry that takes its place.
    fn supply(&mut self, kustomization: &Kustomization, entry: &str, real: &Path) -> OrGap<String> {
        let place = place_of(self.walker.tree, kustomization, entry);
        let title = redact(&format!("the remote base {entry}"));
        let is_fetched_itself = self.walker.tree.is_mounted(&kustomization.directory);
        let fetched = match entry.to_lowercase().contains("file://") && is_fetched_itself {
            true => Err(Failure::NotSupported(
                "another repository names it, and it is on this machine".to_owned(),
            )),
            false => self
                .kustomize
                .fetcher
                .kustomize_entry(entry, kustomization.may_be_directory(entry)),
        };

        let name = format!(
            ".pdbops-remote-{}",
            self.prepared.replacements.len() + self.prepared.bases.len()
        );
        match fetched.map_err(|failure| failure.gap(&title, LOGIN, &place))? {
            Entry::File(file) => {
                // A generator takes the file's name for a key.
                let name = format!(
                    "{name}/{}",
                    paths::file_name(&paths::clean(entry)).replace('=', "-")
                );
                self.prepared
                    .replacements
                    .insert(real.join(&name), Replacement::Link(file));
                Ok(name)
            }
            Entry::Directory { checkout, path } => {
                self.add_base(checkout, &path, &real.join(&name), &title, &place)?;
                Ok(name)
            }
        }
    }

    fn add_base(
        &mut self,
        checkout: Checkout,
        path: &str,
        link: &Path,
        title: &str,
        place: &Place,
    ) -> OrGap<()> {
        let tree = self.walker.tree;
        let directory = paths::join(&tree.mount_repository(&checkout.name, checkout.top), path);
        let broken = |problem: &str| {
            Gap::unreadable(
                Cause::MissingPath,
                format!("{title} {problem}"),
                "fix its address",
                place.clone(),
            )
        };
        let outer = [self.outer, &[self.prepared.directory.as_str()]].concat();
        if outer.contains(&directory.as_str()) || outer.len() > MOST_NESTED_BASES {
            return Err(broken("includes itself").into());
        }
        let top = Kustomization::load(tree, &directory)
            .or_else(|| Kustomization::load_generated(tree, &directory));
        let top = top.ok_or_else(|| broken("has no kustomization"))?;
        let build = Build {
            served: self.build.served.clone(),
            ..Build::unedited(&directory)
        };
        let mut base = prepare(self.kustomize, top, &build, &outer);

        // What it lacks is reported at the entry, since the user has no file of that repository.
        let prepared = &mut self.prepared;
        for gap in base.gaps.drain(..) {
            let gap = Gap {
                place: place.clone(),
                ..gap
            };
            prepared.gaps.push(gap.within(self.namespace.as_deref()));
        }
        prepared.doubts.append(&mut base.doubts);
        prepared.stubbed.append(&mut base.stubbed);
        prepared.charts.append(&mut base.charts);
        prepared.resolved.append(&mut base.resolved);
        prepared.incomplete.append(&mut base.incomplete);
        prepared.needs_helm |= base.needs_helm;
        prepared.bases.push(RemoteBase {
            link: link.to_owned(),
            prepared: base,
        });
        Ok(())
    }
}

/// The objects that a kustomization lists, at any depth. A plugin's entry may be such a directory.
fn resources_of(tree: &Tree, directory: &str) -> Vec<Value> {
    let all = Kustomization::with_all_bases(tree, directory);
    let paths = all.iter().flat_map(Kustomization::resource_paths);
    let texts = paths.filter_map(|path| tree.read_if_file(&path));
    texts
        .flat_map(|text| yaml::to_json(&text).unwrap_or_default())
        .collect()
}

fn urls_in(config: &Value) -> Vec<&str> {
    let mut urls = Vec::new();
    for (key, value) in fields(config) {
        let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(key));
        if is_among(&PATH_FIELDS) {
            urls.extend(strings(value).into_iter().filter_map(|text| {
                let starts = ["http://", "https://"]
                    .into_iter()
                    .filter_map(|scheme| text.find(scheme));
                Some(&text[starts.min().filter(|_| !text.contains('\n'))?..])
            }));
        } else if is_among(&["replacements", "items"]) {
            urls.extend(items(value).iter().flat_map(urls_in));
        }
    }
    urls
}
