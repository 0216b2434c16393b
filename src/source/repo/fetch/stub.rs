//! Stands in for a chart's dependency that was not fetched.
//!
//! Helm refuses a chart that lacks any dependency, even one that is turned off. A stub prints one
//! marker object, so the output shows whether the real dependency would have been rendered.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use crate::model::names::is_label_value;
use crate::model::{Cause, Gap, Place};
use crate::source::repo::programs::write_chart;
use crate::yaml::json::{first_document, scalar};

const MARKER_KIND: &str = "PdbopsMissingDependency";

/// Makes the stub, whose marker carries the gap that the dependency leaves.
pub fn write(name: &str, range: &str, parent: &Path, gap: &Gap) -> io::Result<PathBuf> {
    let marker = format!(
        "apiVersion: pdbops.dev/v1\nkind: {MARKER_KIND}\n\
         metadata: {{name: {{{{ cat .Release.Name .Template.Name | sha1sum | quote }}}} }}\n\
         gap: {{{{ .Files.Get \"gap.json\" }}}}\n"
    );
    let gap = json!({"message": gap.message, "help": gap.help});

    let files = [
        ("gap.json", &*gap.to_string()),
        ("templates/marker.yaml", &marker),
        ("templates/_names.tpl", &named_templates(name, parent)),
    ];
    write_chart(name, &version_in(range), &files)
}

/// A chart often asks a dependency for its name, to put in a URL. Each such template of the stub
/// gives a variable, so an object is not visible if that ends up where it matters. A library's
/// templates make up whole parts of objects, so those are left to fail.
fn named_templates(dependency: &str, parent: &Path) -> String {
    let mut names = BTreeSet::new();
    let files = ignore::WalkBuilder::new(parent.join("templates"))
        .standard_filters(false)
        .build();
    for file in files
        .flatten()
        .map(ignore::DirEntry::into_path)
        .chain([parent.join("values.yaml")])
    {
        let text = fs::read_to_string(file).unwrap_or_default();
        for quoted in text
            .split('"')
            .filter(|it| it.starts_with(&format!("{dependency}.")))
        {
            let last = quoted.rsplit('.').next().unwrap_or_default().to_lowercase();
            if is_label_value(quoted) && ["name", "namespace"].iter().any(|it| last.ends_with(it)) {
                names.insert(quoted.to_owned());
            }
        }
    }
    names
        .iter()
        .map(|name| format!("{{{{ define \"{name}\" }}}}${{{name}}}{{{{ end }}}}"))
        .collect()
}

/// The gap that a rendered document stands for, if it is a stub's marker.
pub fn gap_of(document: &str, place: &Place) -> Option<Gap> {
    if !document.contains(MARKER_KIND) {
        return None;
    }
    let marker = first_document(document);
    let (message, help) = (
        scalar(&marker["gap"]["message"]),
        scalar(&marker["gap"]["help"]),
    );
    let gap = Gap::not_visible(Cause::NotFetched, message, help, place.clone());
    (marker["kind"] == MARKER_KIND).then(|| gap.within(marker["metadata"]["namespace"].as_str()))
}

/// A version that the range allows. Helm applies `condition` and `alias` only to such a one. For a
/// range that this gets wrong, the marker is printed, which errs on the safe side.
fn version_in(range: &str) -> String {
    let is_operator = |c: char| "^~=<>v ".contains(c);
    let first = range.trim_start_matches(is_operator);
    let operator = range[..range.len() - first.len()].trim_matches(['v', ' ']);
    let first = first.split([' ', ',', '|']).next().unwrap_or_default();
    let (core, suffix) = first.split_at(first.find(['-', '+']).unwrap_or(first.len()));

    let mut parts = core.split('.').map(|part| part.parse::<u32>().unwrap_or(0));
    let [major, minor, patch] = [(); 3].map(|()| parts.next().unwrap_or(0));
    match operator {
        "<" => "0.0.0".to_owned(),
        ">" => format!("{major}.{minor}.{}", patch.saturating_add(1)),
        _ => format!("{major}.{minor}.{patch}{suffix}"),
    }
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn picks_a_version_that_the_range_allows() {
        for (range, version) in [
            ("1.2.3", "1.2.3"),
            ("v1.2.3-rc.1", "1.2.3-rc.1"),
            ("~4.1", "4.1.0"),
            ("17.x.x", "17.0.0"),
            (">= 2.0.0-0, < 3", "2.0.0-0"),
            (">1.2.3", "1.2.4"),
            ("<2", "0.0.0"),
            ("*", "0.0.0"),
        ] {
            assert_eq!(version_in(range), version, "{range}");
        }
    }
}
