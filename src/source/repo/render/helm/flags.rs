//! The flags of `helm template` for a release, with the values that it is given.

use std::fs;
use std::path::Path;

use super::Helm;
use crate::model::{Cause, GUESSED_RELEASE, Gap, Place};
use crate::source::repo::graph::{Release, Values};
use crate::source::repo::options::Purpose;
use crate::source::repo::programs::OrGap;
use crate::text::paths;

/// A flag of `helm template`.
#[derive(Hash)]
pub(super) enum Flag {
    Plain(String),
    WithFile {
        /// The flag up to its value, which is the path of a file with `text`.
        flag: String,
        text: String,
        /// What the user knows that text as.
        name: String,
    },
}

impl Helm<'_> {
    /// All the arguments before the chart's path.
    pub(super) fn flags(&self, release: &Release, chart: &Path) -> OrGap<Vec<Flag>> {
        let version = release
            .kube_version
            .clone()
            .unwrap_or(self.charts.version.with_patch());
        let apis = Vec::from_iter(self.charts.apis_for(release)).join(",");
        let mut plain = vec![
            "--skip-tests".to_owned(),
            format!("--kube-version={version}"),
            format!("--api-versions={apis}"),
        ];
        let includes_crds = release.includes_crds || self.purpose == Purpose::Inject;
        plain.extend(includes_crds.then(|| "--include-crds".to_owned()));
        plain.extend(
            release
                .namespace
                .iter()
                .map(|it| format!("--namespace={it}")),
        );

        plain.extend(release.is_upgrade.then(|| "--is-upgrade".to_owned()));

        let mut flags: Vec<Flag> = plain.into_iter().map(Flag::Plain).collect();
        for values in &release.values {
            flags.extend(self.values_flag(values, chart, &release.place)?);
        }
        let name = release.name.as_deref().unwrap_or(GUESSED_RELEASE);
        flags.extend(["--", name].map(|it| Flag::Plain(it.to_owned())));
        Ok(flags)
    }

    /// `None` for an optional file that the chart lacks.
    fn values_flag(&self, values: &Values, chart: &Path, place: &Place) -> OrGap<Option<Flag>> {
        let set = |flag, path, value| {
            Ok(Some(Flag::Plain(format!(
                "{flag}={path}={}",
                escape_commas(value)
            ))))
        };
        let text = match values {
            Values::Set { path, value } => return set("--set", path, value),
            Values::SetString { path, value } => return set("--set-string", path, value),
            Values::SetFile { path, value } => {
                return Ok(Some(Flag::WithFile {
                    flag: format!("--set-file={path}"),
                    text: value.clone(),
                    name: format!("the file for `{path}`"),
                }));
            }
            Values::Missing(path) => return Err(no_file(path, place)),
            Values::Text(text) => text.clone(),
            Values::File(path) => self.read_in_repo(path).ok_or_else(|| {
                let mut gap = no_file(path, place);
                if read_in_chart(chart, path).is_some() {
                    gap.help = "the chart has a file of that name; \
                                    put the chart's directory before it"
                        .to_owned();
                }
                gap
            })?,
            Values::InChart { path, is_optional } => match read_in_chart(chart, path) {
                Some(text) => text,
                None if *is_optional => return Ok(None),
                None => return Err(no_file(path, place)),
            },
        };

        let name = match values {
            Values::File(path) | Values::InChart { path, .. } => path,
            _ => "its inline values",
        };
        Ok(Some(Flag::WithFile {
            flag: "--values".to_owned(),
            text,
            name: name.to_owned(),
        }))
    }

    fn read_in_repo(&self, path: &str) -> Option<String> {
        if !self.tree.allows(path) {
            return None;
        }
        self.tree.read(path).ok()
    }
}

pub(super) fn read_in_chart(chart: &Path, path: &str) -> Option<String> {
    if paths::escapes(&paths::clean(path)) {
        return None;
    }
    fs::read_to_string(chart.join(path)).ok()
}

/// `--set` takes a comma for the start of another value, except in a list such as `{a,b}`.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.replace("\\,", ",").replace(',', "\\,")
}

fn no_file(path: &str, place: &Place) -> Box<Gap> {
    let message = format!("the values file {path} does not exist");
    Gap::unreadable(Cause::MissingPath, message, "fix its path", place.clone()).into()
}
