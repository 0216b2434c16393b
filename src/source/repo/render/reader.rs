//! Reads one root into objects, and notes which files that takes.

use std::borrow::Cow;
use std::iter;

use serde_json::Value;

use super::Renderer;
use super::kustomize::Prepared;
use super::locate::Locators;
use crate::decode::Decoder;
use crate::model::{Budget, Cause, Gap, Object, Origin, Place, Reach};
use crate::source::repo::files::{Tree, UNREADABLE_HELP, Used, Walker};
use crate::source::repo::graph::{
    Build, Chart, Progress, Reading, Release, Root, Values, Variables,
};
use crate::source::repo::options::RepoOptions;
use crate::source::repo::programs::{Document, OrGap};
use crate::source::repo::scan::charts::with_local_dependencies;
use crate::source::repo::scan::{Directory, Input, fleet};
use crate::text::digest::Digest;
use crate::text::paths;
use crate::yaml;

pub struct Reader<'a> {
    pub walker: Walker<'a>,
    pub renderer: Renderer<'a>,
    pub decoder: Decoder<'a>,
    locators: Locators<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(walker: Walker<'a>, options: &RepoOptions<'a>) -> Self {
        Self {
            renderer: Renderer::new(&walker, options),
            locators: Locators::new(walker.tree, options.decoder),
            walker,
            decoder: options.decoder,
        }
    }

    pub fn tree(&self) -> &'a Tree {
        self.walker.tree
    }

    /// This never fails: whatever cannot be read becomes a gap among the objects. A directory gives
    /// nothing by itself, since [`Self::list`] makes roots of its files.
    pub fn read(&self, root: &Root) -> Reading {
        match root {
            Root::File(path) => self.read_file(path),
            Root::Directory(_) => Reading::default(),
            Root::Kustomization { build, variables } => {
                let [reading] = self.read_build(build, [variables.as_ref()]);
                reading
            }
            Root::Release(release) => self.read_release(release),
            Root::Inline { text, place } => self.read_inline(text, place),
        }
    }

    /// Reads a root, and the same one under other values. If only their variables differ, they share one build.
    pub fn read_both(&self, usual: &Root, other: &Root) -> [Reading; 2] {
        if let Root::Kustomization { build, variables } = usual
            && let Root::Kustomization {
                build: other_build,
                variables: others,
            } = other
            && Digest::of(build) == Digest::of(other_build)
        {
            return self.read_build(build, [variables.as_ref(), others.as_ref()]);
        }
        [usual, other].map(|root| self.read(root))
    }

    /// What a directory accounts for, and the roots in it.
    pub fn list(&self, directory: &Directory) -> (Reading, Vec<Root>) {
        let scan = directory.scan(&self.walker);
        let reading = Reading {
            objects: scan.gaps.into_iter().map(Object::from).collect(),
            reached: scan.reached,
            ..Reading::default()
        };
        (reading, scan.inputs.iter().filter_map(Root::of).collect())
    }

    /// What can be told of a root without rendering it; `None` if it needs no renderer.
    pub fn outline(&self, root: &Root) -> Option<Reading> {
        match root {
            Root::Kustomization { build, .. } => {
                Some(self.outline_build(&self.renderer.kustomize.prepare(build)))
            }
            Root::Release(release) => Some(self.outline_release(release)),
            Root::File(_) | Root::Directory(_) | Root::Inline { .. } => None,
        }
    }

    /// The text of all that a root renders, Secrets included; `None` if it fails. Plain files give
    /// nothing, since nothing stands between them and their objects.
    pub fn documents(&self, root: &Root) -> Option<Vec<String>> {
        let Renderer {
            helm, kustomize, ..
        } = &self.renderer;
        Some(match root {
            Root::Release(release) => {
                let output = helm.render(release).ok()?;
                output
                    .iter()
                    .map(|document| document.text.clone())
                    .collect()
            }
            Root::Kustomization { build, variables } => {
                let output = kustomize.render(build, &kustomize.prepare(build)).ok()?;
                output
                    .iter()
                    .map(|document| substituted(document, variables.as_ref()).into_owned())
                    .collect()
            }
            Root::Inline { text, .. } => yaml::documents(text)
                .iter()
                .map(|document| document.text.to_owned())
                .collect(),
            Root::File(_) | Root::Directory(_) => Vec::new(),
        })
    }

    fn read_file(&self, path: &str) -> Reading {
        let mut unbuilt = Vec::new();
        let objects = match read_text(self.tree(), path) {
            Ok(text) => match fleet::gap_of(path, &text) {
                Some(gap) => {
                    unbuilt.push(paths::parent(path).to_owned());
                    vec![gap.into()]
                }
                None => self.decoder.stream(&text, Origin::File(path.to_owned())),
            },
            Err(gap) => vec![Object::Gap(gap)],
        };
        let mut reading = Reading {
            objects,
            unbuilt,
            input: Some(Input::File(path.to_owned())),
            files: vec![Used::File(path.to_owned())],
            ..Reading::default()
        };
        if reading.gaps().any(Gap::hides_objects) {
            reading.progress = Progress::Failed;
        }
        reading
    }

    fn outline_build(&self, prepared: &Prepared) -> Reading {
        let mut files: Vec<Used> = prepared.named.iter().cloned().map(Used::File).collect();
        files.extend(prepared.generated.iter().cloned().map(Used::Directory));
        files.extend(
            prepared
                .charts
                .iter()
                .flat_map(|release| self.files_of(&release.chart)),
        );
        Reading {
            objects: prepared.gaps.iter().cloned().map(Object::from).collect(),
            input: Some(Input::Kustomization(prepared.directory.clone())),
            files,
            reached: prepared.named.clone(),
            inner_releases: prepared.charts.clone(),
            resolved: prepared.resolved.clone(),
            ..Reading::default()
        }
    }

    /// One reading for each set of variables.
    fn read_build<const N: usize>(
        &self,
        build: &Build,
        variables: [Option<&Variables>; N],
    ) -> [Reading; N] {
        let prepared = self.renderer.kustomize.prepare(build);
        let mut readings = variables.map(|_| Reading {
            secrets: prepared.secrets.clone(),
            ..self.outline_build(&prepared)
        });
        let output = self.renderer.kustomize.render(build, &prepared);

        let locator = self.locators.for_build(&prepared);
        for document in output.iter().flat_map(|output| output.iter()) {
            let texts = variables.map(|variables| substituted(document, variables));
            let mut waiting = readings.iter_mut();
            for same in texts.chunk_by(Cow::eq) {
                let objects = locator.decode(&same[0], document.file.as_deref());
                for (objects, reading) in iter::repeat_n(objects, same.len()).zip(&mut waiting) {
                    reading.objects.extend(objects);
                }
            }
        }

        for reading in &mut readings {
            match &output {
                Ok(_) => prepared.doubt_what_lacks_data(reading),
                Err(gap) => {
                    reading.objects.push(Object::Gap(gap.clone()));
                    reading.progress = Progress::Failed;
                    reading.unbuilt.extend(prepared.named.iter().cloned());
                }
            }
            for doubt in &prepared.doubts {
                reading.doubt(doubt.clone());
            }
        }
        readings
    }

    fn files_of(&self, chart: &Chart) -> impl Iterator<Item = Used> {
        let local = chart
            .local_path()
            .map(|path| with_local_dependencies(self.tree(), path));
        local.into_iter().flatten().map(Used::Directory)
    }

    fn outline_release(&self, release: &Release) -> Reading {
        let local_path = release.chart.local_path().map(str::to_owned);
        let mut files: Vec<Used> = self.files_of(&release.chart).collect();
        let reached = files.iter().map(|chart| chart.path().to_owned()).collect();
        files.extend(
            release
                .values_files()
                .map(|path| Used::File(path.to_owned())),
        );
        Reading {
            input: local_path.map(Input::Chart),
            files,
            reached,
            ..Reading::default()
        }
    }

    /// A release that fails has no input: its chart may be fine, and be read for another release.
    fn read_release(&self, release: &Release) -> Reading {
        let namespace = release.namespace.as_deref();
        let mut reading = self.outline_release(release);
        reading.secrets = self.renderer.helm.secrets_of(release);
        if let Ok(chart) = self.renderer.helm.charts.load(release) {
            reading.resolved = chart.resolved;
        }
        let output = match self.renderer.helm.render(release) {
            Ok(output) => output,
            Err(gap) => {
                let mut objects = self.budgets_among(&release.values, namespace, &release.place);
                objects.push(gap.within(namespace).into());
                return Reading {
                    objects,
                    input: None,
                    progress: Progress::Failed,
                    ..reading
                };
            }
        };

        // A remote chart has no path, so it is counted under the object that asks for it.
        reading
            .input
            .get_or_insert_with(|| Input::Chart(release.place.to_string()));
        let locator = self.locators.for_templates(&release.place);
        for document in output.iter() {
            reading
                .objects
                .extend(locator.decode(&document.text, document.file.as_deref()));
        }

        for object in &mut reading.objects {
            if let Object::Budget(budget) = object {
                budget.is_from_chart = true;
            }
        }

        // Helm installs an object that names no namespace into the release's, though `helm template`
        // does not print that.
        if let Some(namespace) = namespace {
            for object in &mut reading.objects {
                match object {
                    // It stands for a dependency, which is installed along with the chart.
                    Object::Gap(gap) if gap.reach == Reach::Unknown && !gap.is_unreadable() => {
                        gap.confine_to(namespace)
                    }
                    _ => object.default_namespace_to(namespace),
                }
            }
        }
        reading
    }

    /// Many charts print whole manifests that they are given, as under `extraObjects`. If the chart cannot
    /// be seen, such a budget may be deployed, and a generated one on the same pods would overlap it.
    pub fn budgets_among(
        &self,
        values: &[Values],
        namespace: Option<&str>,
        place: &Place,
    ) -> Vec<Object> {
        let mut texts = Vec::new();
        add_budget_texts(&self.renderer.helm.given_values(values), &mut texts);
        let mut objects = self.read_inline(&texts.join("\n---\n"), place).objects;
        objects.retain_mut(|object| {
            if let Some(namespace) = namespace {
                object.default_namespace_to(namespace);
            }
            let Object::Budget(budget) = object else {
                return false;
            };
            (budget.is_template, budget.defect) = (true, None);
            true
        });
        objects
    }

    fn read_inline(&self, text: &str, place: &Place) -> Reading {
        let locator = self.locators.for_templates(place);
        let documents = yaml::documents(text);
        let objects = documents
            .iter()
            .flat_map(|document| locator.decode(document.text, None));
        Reading {
            objects: objects.collect(),
            ..Reading::default()
        }
    }
}

fn add_budget_texts(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) if text.contains(Budget::KIND) => texts.push(text.clone()),
        Value::Object(_) if value["kind"] == Budget::KIND => texts.push(value.to_string()),
        Value::Object(fields) => fields
            .values()
            .for_each(|field| add_budget_texts(field, texts)),
        Value::Array(items) => items.iter().for_each(|item| add_budget_texts(item, texts)),
        _ => {}
    }
}

fn substituted<'d>(document: &'d Document, variables: Option<&Variables>) -> Cow<'d, str> {
    match variables {
        Some(variables) => variables.substitute(&document.text),
        None => Cow::from(&document.text),
    }
}

/// The text of a manifest file.
pub fn read_text(tree: &Tree, path: &str) -> OrGap<String> {
    tree.read(path).map_err(|error| {
        let message = format!("the file cannot be read: {error}");
        Gap::unreadable(
            Cause::FileAccess,
            message,
            UNREADABLE_HELP,
            Place::in_file(path),
        )
        .into()
    })
}
