//! Builds a kustomization without a file that a ConfigMap or a Secret is generated from.
//!
//! Such a file is often put there at deploy time: git ignores a password, or a pipeline writes settings.

use std::path::Path;

use serde_json::Value;

use super::edit;
use super::prepare::{Prepared, Preparer, place_of};
use crate::model::{Cause, DoubtCause, Gap, Place, Reach};
use crate::source::repo::files::Replacement;
use crate::source::repo::graph::Reading;
use crate::source::repo::options::Purpose;
use crate::source::repo::scan::Kustomization;
use crate::text::paths;
use crate::yaml::json::{is_zero, items, scalar, strings};

/// It reads as a value that SOPS has encrypted, so whatever takes values from it knows that it cannot.
const STAND_IN: &str = "ENC[supplied at deploy time]";

const HELP: &str = "if nothing puts it there at deploy time, fix the path";

/// A ConfigMap or a Secret that is generated without some of its data.
pub struct Incomplete {
    name: String,
    pub gap: Gap,
}

impl Preparer<'_> {
    /// Any other entry that is missing fails the build. So does this one for `inject`, whose output is applied.
    pub(super) fn do_without_generator_file(
        &mut self,
        kustomization: &mut Kustomization,
        entry: &str,
        real: &Path,
    ) {
        let names_it = |value: &Value| {
            strings(value)
                .iter()
                .any(|text| text.split_once('=').map_or(*text, |(_, path)| path) == entry)
        };
        let of_kind = |(field, kind)| {
            let mut generators = items(&kustomization.body[field]).iter();
            let generator = generators.find(|generator| {
                ["files", "envs", "env"]
                    .iter()
                    .any(|key| names_it(&generator[key]))
            })?;
            Some((
                kind,
                scalar(&generator["name"]),
                names_it(&generator["files"]),
            ))
        };
        let found = [
            ("configMapGenerator", "ConfigMap"),
            ("secretGenerator", "Secret"),
        ]
        .into_iter()
        .find_map(of_kind);
        let Some((kind, name, is_one_value)) =
            found.filter(|_| self.kustomize.purpose != Purpose::Inject)
        else {
            return;
        };

        // `files: [KEY=value]` is a slip for `literals`, so what looks like a path may be a password.
        let (file, place) =
            match kind == "Secret" && !paths::is_manifest_file(entry) && !entry.ends_with(".env") {
                true => ("a file".to_owned(), Place::in_file(&kustomization.file)),
                false => (
                    kustomization.path_of(entry),
                    place_of(self.walker.tree, kustomization, entry),
                ),
            };
        let message =
            format!("the {kind} {name} is generated from {file}, which is not in the repo");
        let gap = Gap::not_visible(Cause::MissingPath, message, HELP, place)
            .reaching(Reach::OneValue(None));
        self.prepared.incomplete.push(Incomplete { name, gap });

        // A generator takes the file's name for a key.
        let stand_in = format!(
            ".pdbops-missing-{}/{}",
            self.prepared.incomplete.len(),
            paths::file_name(entry)
        );
        let text = if is_one_value { STAND_IN } else { "" };
        self.prepared
            .replacements
            .insert(real.join(&stand_in), Replacement::Text(text.to_owned()));
        edit::replace_entry(&mut kustomization.body, entry, &stand_in);
    }
}

impl Prepared {
    /// The data that is missing can reach a workload only through a deployer that reads it, or by being
    /// copied within the build.
    pub fn doubt_what_lacks_data(&self, reading: &mut Reading) {
        let may_copy = |kustomization: &Kustomization| {
            ["replacements", "vars", "transformers"]
                .iter()
                .any(|key| !is_zero(&kustomization.body[key]))
        };
        for Incomplete { name, gap } in &self.incomplete {
            let doubt = gap.doubt(DoubtCause::UnknownValue);
            if self.kustomizations.iter().any(may_copy) {
                reading.doubt(doubt.clone());
            }
            for meta in reading
                .objects
                .iter_mut()
                .filter_map(|object| object.meta_mut())
            {
                if matches!(meta.kind.as_str(), "ConfigMap" | "Secret") && meta.name.contains(name)
                {
                    meta.add_doubt(&doubt);
                }
            }
            reading.objects.push(gap.clone().into());
        }
    }
}
