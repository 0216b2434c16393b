//! The values that a release gives its chart, and which of them its errors must not repeat.

use std::path::Path;

use serde_json::{Map, Value};

use super::Helm;
use super::flags::read_in_chart;
use crate::source::repo::graph::{Release, Values};
use crate::text::secrets::{InputValues, Secrets};
use crate::yaml::json::{as_map, merge, nested};

impl Helm<'_> {
    /// Near enough to tell which values there are. Only helm merges them exactly.
    pub fn given_values(&self, layers: &[Values]) -> Value {
        let mut merged = Value::Object(Map::new());
        for layer in layers.iter().filter_map(|values| self.layer(values)) {
            merge(&mut merged, &layer);
        }
        merged
    }

    /// Those of its values that are secret, as far as they came from its deployer or from its files.
    pub fn secrets_of(&self, release: &Release) -> Secrets {
        let mut secrets = self.walker.secrets_in(release.values_files());
        secrets.add(&release.secrets);
        secrets
    }

    /// The values of the release that its chart must not repeat in an error.
    pub(super) fn input_values(&self, release: &Release, chart: &Path) -> InputValues {
        let mut input = InputValues::default();
        input.secrets = self.secrets_of(release);
        let of_chart = |path: &str| read_in_chart(chart, path).map(|text| as_map(&text));
        let layers = release.values.iter().filter_map(|values| match values {
            Values::InChart { path, .. } => of_chart(path),
            _ => self.layer(values),
        });
        of_chart("values.yaml")
            .into_iter()
            .chain(layers)
            .for_each(|layer| input.add_by_path(&layer));

        // The error names the template that failed.
        input.add_name(release.chart.title());
        for values in &release.values {
            if let Values::File(path) | Values::InChart { path, .. } = values {
                input.add_name(path);
            }
        }
        for template in ignore::WalkBuilder::new(chart)
            .standard_filters(false)
            .follow_links(true)
            .build()
            .flatten()
        {
            input.add_name(&template.file_name().to_string_lossy());
        }
        input
    }

    /// The release with other values in place of its secrets.
    pub(super) fn without_secrets(&self, release: &Release, secrets: &Secrets) -> Release {
        let masked = |values: &Values| match self.layer(values) {
            Some(layer) if !secrets.found_in(&layer).is_empty() => {
                Values::Text(secrets.masked(&layer).to_string())
            }
            _ => values.clone(),
        };
        Release {
            values: release.values.iter().map(masked).collect(),
            secrets: Secrets::default(),
            ..release.clone()
        }
    }

    /// `None` for a file that is not in the repo.
    fn layer(&self, values: &Values) -> Option<Value> {
        match values {
            Values::File(path) => Some(as_map(&self.tree.read_if_file(path)?)),
            Values::Text(text) => Some(as_map(text)),
            Values::InChart { .. } | Values::Missing(_) => None,
            Values::Set { path, value }
            | Values::SetString { path, value }
            | Values::SetFile { path, value } => {
                let keys = path
                    .split('.')
                    .map(|key| key.split('[').next().unwrap_or(key));
                Some(nested(&Vec::from_iter(keys), value.as_str().into()))
            }
        }
    }
}
