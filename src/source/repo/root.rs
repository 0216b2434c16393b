//! A root is one thing that pdbops reads as a unit; this module reads one into objects.

use std::borrow::Cow;

use rayon::prelude::*;

use super::directory::Directory;
use super::render::{Build, Keep, Locator, OrGap, Release, Renderer, Variables};
use super::walk::{UNREADABLE_HELP, Walker};
use super::{Anchor, Rendering, Tree};
use crate::config::{ClusterEntry, RepoEntry};
use crate::decode::Decoder;
use crate::model::{Gap, Meta, Object, Origin, Place, Reach};
use crate::source::{Found, Input};
use crate::yaml;

/// Says what to read and how. It is plain data: making one reads and runs nothing.
#[derive(Clone, Debug)]
pub enum Root {
    File(String),
    Directory(Directory),
    Kustomization {
        build: Build,
        /// They are substituted in the build's output.
        variables: Option<Variables>,
    },
    Release(Release),
    /// Manifests that the object at `place` holds, with its templates filled in.
    Inline {
        text: String,
        place: Place,
    },
}

impl Root {
    /// A kustomization, built just as it is written.
    pub fn kustomization(directory: &str) -> Self {
        Self::Kustomization {
            build: Build::unedited(directory),
            variables: None,
        }
    }

    /// The root for something that a walk came upon. A chart is none, because it takes a release to
    /// say how a chart is rendered.
    pub fn of(input: &Input) -> Option<Self> {
        match input {
            Input::File(path) => Some(Self::File(path.clone())),
            Input::Kustomization(directory) => Some(Self::kustomization(directory)),
            Input::Chart(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct RootReader<'a> {
    pub walker: &'a Walker<'a>,
    pub renderer: &'a Renderer<'a>,
    pub decoder: Decoder<'a>,
    pub anchor: &'a Anchor,
    pub clusters: &'a [ClusterEntry],
    pub checkouts: &'a [RepoEntry],
    pub keeps_renderings: bool,
    pub keep: Keep,
}

impl RootReader<'_> {
    /// This never fails: whatever cannot be read becomes a gap among the objects.
    pub fn read(&self, root: &Root) -> Found {
        let mut found = match root {
            Root::File(path) => return self.read_file(path),
            Root::Directory(directory) => self.read_directory(directory),
            Root::Kustomization { build, variables } => self.read_build(build, variables.as_ref()),
            Root::Release(release) => self.read_release(release),
            Root::Inline { text, place } => self.read_inline(text, place),
        };
        if self.keeps_renderings {
            found.renderings.push(Rendering::new(*self, root, &found));
        }
        found
    }

    fn read_file(&self, path: &str) -> Found {
        let mut found = match read_text(self.walker.tree, path) {
            Ok(text) => Found::of(self.decoder.stream(&text, Origin::File(path.to_owned()))),
            Err(gap) => Found::of_gaps([*gap]),
        };
        if found.gaps().any(Gap::hides_objects) {
            found.unread.insert(Input::File(path.to_owned()));
        }
        found.read.insert(Input::File(path.to_owned()));
        found
    }

    fn read_directory(&self, directory: &Directory) -> Found {
        let scan = directory.scan(self.walker);
        let parts: Vec<Found> = scan
            .inputs
            .par_iter()
            .filter_map(Root::of)
            .map(|root| self.read(&root))
            .collect();

        let mut found = Found::of_gaps(scan.gaps);
        found.reached = scan.reached;
        for part in parts {
            found.absorb(part);
        }
        if directory.is_for_flux {
            found
                .objects
                .retain(|object| !object.meta().is_some_and(Meta::is_local_config));
        }
        found
    }

    fn read_build(&self, build: &Build, variables: Option<&Variables>) -> Found {
        let tree = self.walker.tree;
        let kustomize = &self.renderer.kustomize;
        let prepared = kustomize.prepare(build);

        let mut found = Found::of_gaps(prepared.gaps.iter().cloned());
        let input = Input::Kustomization(build.directory.clone());
        found.read.insert(input.clone());
        found.reached.extend(prepared.named.iter().cloned());

        let output = match kustomize.render(build, &prepared, self.keep) {
            Ok(output) => output,
            Err(gap) => {
                found.objects.push((*gap).into());
                found.unread.insert(input);
                found.unbuilt.extend(prepared.named);
                return found;
            }
        };

        let mut locator = Locator::for_build(tree, self.decoder, &prepared);
        for document in output.iter() {
            let text = match variables {
                Some(variables) => variables.substitute(&document.text),
                None => Cow::from(&document.text),
            };
            found
                .objects
                .extend(locator.decode(&text, document.file.as_deref()));
        }
        found
    }

    fn read_release(&self, release: &Release) -> Found {
        let tree = self.walker.tree;
        let namespace = release.namespace.as_deref();
        let local_path = release.chart.local_path().map(str::to_owned);

        let mut found = Found::default();
        found.reached.extend(local_path.clone());

        let output = match self.renderer.helm.render(release, self.keep) {
            Ok(output) => output,
            Err(gap) => {
                found.objects.push(gap.within(namespace).into());
                return found;
            }
        };
        // A remote chart has no path, so it is counted under the object that asks for it.
        let name = local_path.unwrap_or_else(|| release.place.to_string());
        found.read.insert(Input::Chart(name));

        let mut locator = Locator::for_templates(tree, self.decoder, &release.place);
        for document in output.iter() {
            let objects = locator.decode(&document.text, document.file.as_deref());
            found.objects.extend(objects);
        }

        // Helm installs an object that names no namespace into the release's, though `helm template`
        // does not print that.
        if let Some(namespace) = namespace {
            for object in &mut found.objects {
                match object {
                    // It stands for a dependency, which is installed along with the chart.
                    Object::Gap(gap) if gap.reach == Reach::Unknown && !gap.is_unreadable() => {
                        gap.confine_to(namespace)
                    }
                    _ => object.default_namespace_to(namespace),
                }
            }
        }
        found
    }

    fn read_inline(&self, text: &str, place: &Place) -> Found {
        let mut locator = Locator::for_templates(self.walker.tree, self.decoder, place);
        let documents = yaml::documents(text);
        Found::of(
            documents
                .iter()
                .flat_map(|it| locator.decode(it.text, None))
                .collect(),
        )
    }
}

/// The text of a manifest file.
pub fn read_text(tree: &Tree, path: &str) -> OrGap<String> {
    tree.read(path).map_err(|error| {
        let message = format!("the file cannot be read: {error}");
        Gap::unreadable(message, UNREADABLE_HELP, Place::in_file(path)).into()
    })
}
