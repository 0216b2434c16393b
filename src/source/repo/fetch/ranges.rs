//! Picks the highest version in a range. Helm does it, since Flux and Argo CD use the same library, whose
//! rules for pre-releases no other has.

use std::process::{Command, Stdio};

use serde_json::json;

use super::{Failure, Fetcher, Result};
use crate::source::repo::programs::write_chart;
use crate::yaml::json::{first_document, text};

const MOST_BYTES: u64 = 1 << 30;

/// The pattern leaves out what `semver` would fail on.
const TEMPLATE: &str = r#"
{{- $number := "(0|[1-9][0-9]{0,17})" }}
{{- $word := "(0|[1-9][0-9]*|[0-9]*[A-Za-z-][0-9A-Za-z-]*)" }}
{{- $suffixes := printf "(-%s(\\.%s)*)?(\\+[0-9A-Za-z-]+(\\.[0-9A-Za-z-]+)*)?" $word $word }}
{{- $pattern := printf "(?m)^v?%s(\\.%s){%s}%s$" $number $number .Values.moreParts $suffixes }}
{{- $highest := "" }}
{{- range regexFindAll $pattern .Values.versions -1 }}
{{- if semverCompare $.Values.range . }}
{{- if or (not $highest) (gt ((semver .).Compare (semver (default . $highest))) 0) }}{{ $highest = . }}{{ end }}
{{- end }}
{{- end }}
highest: {{ quote $highest }}
"#;

/// What counts as a version.
#[derive(Clone, Copy)]
pub enum Spelling {
    /// It has three numbers, as Flux wants.
    Full,
    /// `v1.2` is one too.
    Any,
}

impl Fetcher {
    /// An empty range is any version that is no pre-release.
    pub(super) fn highest<'v>(
        &self,
        range: &str,
        versions: impl Iterator<Item = &'v str>,
        spelling: Spelling,
    ) -> Result<String> {
        let range = if range.is_empty() { "*" } else { range };
        let values = json!({
            "range": range,
            "versions": Vec::from_iter(versions).join("\n"),
            "moreParts": match spelling {
                Spelling::Full => "2",
                Spelling::Any => "0,2",
            },
        });
        let files = [
            ("values.yaml", &*values.to_string()),
            ("templates/highest.yaml", TEMPLATE),
        ];
        let chart = write_chart("range", "0.0.0", &files)?;

        let mut helm = Command::new("helm");
        helm.args(["template", "range"]).arg(chart);
        let output = self
            .run("helm", &mut helm, Stdio::null(), MOST_BYTES)
            .map_err(|failure| match failure {
                Failure::Refused(_) => Failure::Refused(format!("it has no version `{range}`")),
                other => other,
            })?;
        let highest = text(&first_document(&output)["highest"]).map(str::to_owned);
        highest.ok_or_else(|| Failure::Refused(format!("it has no version that matches `{range}`")))
    }
}
