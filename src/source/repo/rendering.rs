//! How one part of an environment was rendered, and whether an edit changes more of it than budgets.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Repo;
use super::json::{fields, first_document, items, scalar};
use super::render::Keep;
use super::root::{Root, RootReader};
use crate::model::{Budget, GitOpsObject, Meta, Object, Place};
use crate::source::Found;
use crate::text::digest::digest;
use crate::yaml;

const LIMIT_FIELDS: [&str; 2] = ["minAvailable", "maxUnavailable"];

/// What one of these deploys is compared by itself, so an edit may change its values.
const DEPLOYERS: [&str; 5] = [
    "Application",
    "ApplicationSet",
    "HelmRelease",
    "Kustomization",
    "ResourceSet",
];

#[derive(Clone)]
pub struct Rendering {
    pub(super) root: Root,
    /// The Flux or Argo CD object, or the release in a helmfile, that asks for it.
    pub(super) deployer: Option<Place>,
    /// Its budgets and deployers, before anything gave them a namespace.
    objects: Vec<Meta>,
    /// A digest of what goes into it.
    input: String,
    /// False for a deployer whose source is not known.
    can_render: bool,
}

impl Rendering {
    pub(super) fn new(reader: RootReader, root: &Root, found: &Found) -> Self {
        let renderer = reader.renderer;
        let input = match root {
            Root::Release(release) => renderer.helm.input_of(release),
            Root::Kustomization { build, variables } => {
                let prepared = renderer.kustomize.prepare(build);
                format!(
                    "{} {variables:?}",
                    renderer.kustomize.input_of(build, &prepared)
                )
            }
            other => format!("{other:?}"),
        };
        let is_wanted = |object: &&Object| matches!(object, Object::Budget(_) | Object::GitOps(_));
        Self {
            root: root.clone(),
            deployer: None,
            objects: found
                .objects
                .iter()
                .filter(is_wanted)
                .filter_map(Object::meta)
                .cloned()
                .collect(),
            input: digest(&input, 32),
            can_render: true,
        }
    }

    /// For a deployer whose source is not known. No trial can show what it deploys, so neither it
    /// nor a ConfigMap that it names may change.
    pub(super) fn of_unknown_source(deployer: &GitOpsObject, referable: &[GitOpsObject]) -> Self {
        let mut input = deployer.body.to_string();
        let named: Vec<&GitOpsObject> = referable
            .iter()
            .filter(|it| it.meta.kind == "ConfigMap" && input.contains(it.meta.name.as_str()))
            .collect();
        input.extend(named.iter().map(|it| it.body.to_string()));

        let place = &deployer.meta.place;
        Self {
            root: Root::File(place.source().to_owned()),
            deployer: Some(place.clone()),
            objects: Vec::new(),
            input: digest(&input, 32),
            can_render: false,
        }
    }

    /// Where its deployer is, and what it is given after an edit, if the edit changes that.
    pub fn change_to<'r>(&'r self, after: &'r Self) -> Option<(&'r Place, &'r str)> {
        let place = self
            .deployer
            .as_ref()
            .filter(|_| self.input != after.input)?;
        Some((place, &after.input))
    }

    /// Whether it may be what the object came from. Two renderings of one file can be told apart
    /// only by trying an edit.
    pub fn may_give(&self, object: &Meta) -> bool {
        self.objects.iter().any(|it| {
            it.kind == object.kind
                && it.name == object.name
                && it.place.source() == object.place.source()
        })
    }

    /// The deployer that is written at this place, if it is among its objects.
    pub(super) fn deployer_at(&self, place: &Place) -> Option<&Meta> {
        let is_there =
            |it: &&Meta| (it.place.source(), it.place.line) == (place.source(), place.line);
        self.objects
            .iter()
            .filter(is_there)
            .find(|it| it.kind != Budget::KIND)
    }

    /// Whether it is sure to put its objects in another namespace.
    pub fn is_for_other_namespace(&self, object: &Meta) -> bool {
        matches!(&self.root, Root::Release(it) if it.namespace.is_some() && it.namespace.as_deref() != object.namespace())
    }

    fn title(&self) -> String {
        match &self.root {
            Root::Release(release) => format!("the release at {}", release.place),
            Root::Kustomization { build, .. } => format!("the kustomization {}", build.directory),
            _ => match &self.deployer {
                Some(place) => format!("what is deployed at {place}"),
                None => "a source".to_owned(),
            },
        }
    }
}

/// One repo without and with an edit.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub before: &'a Repo<'a>,
    /// The same as `before`, but with nothing rendered yet.
    pub again: &'a Repo<'a>,
    pub after: &'a Repo<'a>,
}

impl Comparison<'_> {
    /// What differs apart from the budgets' numbers, as a noun phrase.
    pub fn difference(self, before: &[Rendering], after: &[Rendering]) -> Option<String> {
        if before.len() != after.len() {
            return Some("what is deployed".to_owned());
        }
        let mut changed = before
            .iter()
            .zip(after)
            .filter(|(old, new)| old.input != new.input);
        changed.find_map(|(old, new)| {
            match (
                documents(self.before, &old.root).filter(|_| old.can_render),
                documents(self.after, &new.root),
            ) {
                (Some(_), Some(_)) => self.difference_of_roots(&old.root, &new.root),
                (Some(_), None) => Some(format!("{}, which would fail", old.title())),
                (None, _) => Some(format!(
                    "perhaps {}, which cannot be rendered here",
                    old.title()
                )),
            }
        })
    }

    pub(super) fn difference_of_roots(self, before: &Root, after: &Root) -> Option<String> {
        let (old_texts, new_texts) = (
            documents(self.before, before)?,
            documents(self.after, after)?,
        );
        // Most documents are the same, and a chart's CRDs take long to parse.
        let differs = |index: usize| {
            old_texts.len() != new_texts.len() || old_texts.get(index) != new_texts.get(index)
        };
        let parsed = |texts: &[String]| -> Vec<Value> {
            let different = texts
                .iter()
                .enumerate()
                .filter(|(index, _)| differs(*index));
            different
                .map(|(_, text)| without_origin(first_document(text)))
                .filter(Value::is_object)
                .collect()
        };
        let (mut old, mut new) = (parsed(&old_texts), parsed(&new_texts));

        // A kustomization whose own budgets stay the same only carries values to a chart.
        let budgets = |all: &[Value]| {
            Vec::from_iter(all.iter().filter(|it| it["kind"] == Budget::KIND).cloned())
        };
        let carries_values = !matches!(before, Root::Release(_))
            && budgets(&old) == budgets(&new)
            && !self.changes_operator_resource(&old, &new);
        let counts = |document: &Value| {
            let kind = scalar(&document["kind"]);
            let holds_values = carries_values && ["ConfigMap", "Secret"].contains(&kind.as_str());
            !(DEPLOYERS.contains(&kind.as_str()) || holds_values)
        };
        old.retain(counts);
        new.retain(counts);
        if old.len() != new.len() {
            return Some("which objects there are".to_owned());
        }

        let mut changed = self.changed_fields(&old, &new);
        if !changed.is_empty() {
            // A chart may make up a password or a certificate each time.
            let mut again = parsed(&documents(self.again, before)?);
            again.retain(counts);
            changed = &changed - &self.changed_fields(&old, &again);
        }
        let (index, path) = changed.pop_first()?;
        Some(format!(
            "`{}` of {} {}",
            path.join("."),
            scalar(&old[index]["kind"]),
            scalar(&old[index]["metadata"]["name"])
        ))
    }

    fn changes_operator_resource(self, old: &[Value], new: &[Value]) -> bool {
        old.iter()
            .zip(new)
            .any(|(a, b)| self.may_hold_limit(a) && a != b)
    }

    fn may_hold_limit(self, document: &Value) -> bool {
        let kinds = self.before.decoder.kinds;
        document["kind"] == Budget::KIND
            || kinds
                .iter()
                .any(|it| document["kind"] == it.kind && !it.budgets.is_empty())
    }

    /// The position of each document with the path of each field in it, apart from budgets' numbers.
    fn changed_fields(self, old: &[Value], new: &[Value]) -> BTreeSet<(usize, Vec<String>)> {
        let mut changed = BTreeSet::new();
        for (index, (a, b)) in old.iter().zip(new).enumerate() {
            let mut paths = Vec::new();
            add_differences(a, b, &[], &mut paths);
            let is_limit = |path: &[String]| {
                self.may_hold_limit(a)
                    && path
                        .last()
                        .is_some_and(|it| LIMIT_FIELDS.contains(&it.as_str()))
            };
            changed.extend(
                paths
                    .into_iter()
                    .filter(|path| !is_limit(path))
                    .map(|path| (index, path)),
            );
        }
        changed
    }
}

fn add_differences(a: &Value, b: &Value, path: &[String], found: &mut Vec<Vec<String>>) {
    let below = |step: String| [path, &[step]].concat();
    if a == b {
        return;
    }
    if a.is_object() && b.is_object() {
        for key in BTreeSet::from_iter(fields(a).chain(fields(b)).map(|(key, _)| key)) {
            add_differences(&a[key], &b[key], &below(key.clone()), found);
        }
    } else if a.is_array() && b.is_array() && items(a).len() == items(b).len() {
        for (index, (a, b)) in items(a).iter().zip(items(b)).enumerate() {
            add_differences(a, b, &below(index.to_string()), found);
        }
    } else {
        found.push(path.to_vec());
    }
}

/// All that a root renders; `None` if it fails. Plain files give nothing, since an edit of one
/// changes only what it is meant to.
fn documents(repo: &Repo, root: &Root) -> Option<Vec<String>> {
    let renderer = &repo.renderer;
    let split =
        |text: &str| Vec::from_iter(yaml::documents(text).iter().map(|it| it.text.to_owned()));
    Some(match root {
        Root::Release(release) => {
            let output = renderer.helm.render(release, Keep::InMemory).ok()?;
            output.iter().map(|it| it.text.clone()).collect()
        }
        Root::Kustomization { build, variables } => {
            let prepared = renderer.kustomize.prepare(build);
            let output = renderer
                .kustomize
                .render(build, &prepared, Keep::InMemory)
                .ok()?;
            let substituted = |text: &String| {
                variables
                    .as_ref()
                    .map_or(text.clone(), |it| it.substitute(text).into_owned())
            };
            output.iter().map(|it| substituted(&it.text)).collect()
        }
        Root::Inline { text, .. } => split(text),
        Root::File(_) | Root::Directory(_) => Vec::new(),
    })
}

/// That annotation holds the path of the mirror that was built.
fn without_origin(mut document: Value) -> Value {
    if let Some(Value::Object(annotations)) = document.pointer_mut("/metadata/annotations") {
        annotations.remove("config.kubernetes.io/origin");
    }
    document
}
