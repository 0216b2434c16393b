//! Turns manifests into the model, the same way for files and for the API server's answers.
//!
//! Bad input never fails a call. An object that cannot be decoded becomes an `Object::Gap`, so that
//! later stages know what they may be missing.

mod autoscaler;
mod budget;
mod containers;
mod custom_resource;
mod declared;
mod dispatch;
mod facts;
mod field;
mod gaps;
mod gitops;
pub mod holds;
pub mod kinds;
pub mod live;
mod meta;
mod near_miss;
mod openshift_template;
mod pod_spec;
mod problem;
mod proportional;
mod selector;
pub mod stand_ins;
pub mod syntax;
mod templated;
mod temporary;
pub mod tracking;
mod typos;
mod unknown_fields;
mod workload;

use std::sync::Arc;

use crate::model::names::group_of;
use crate::model::{Doubt, DoubtCause, Gap, Object, Origin, Reach, RepeatedKey};
use crate::yaml::{self, Document, Node, Tree};
use field::{Field, Source};
pub use gitops::{DeployerKind, may_hold_deployer};
use holds::HoldDefinition;
use kinds::KindDefinition;
use openshift_template::{Processed, is_openshift_template};

/// An object's `apiVersion` and `kind`, which Kubernetes calls its `TypeMeta`.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
}

impl<'a> Type<'a> {
    /// `None` if the node is not a manifest.
    fn of(root: &'a Node) -> Option<Self> {
        Some(Self {
            api_version: root.get("apiVersion")?.as_str()?,
            kind: root.get("kind")?.as_str()?,
        })
    }

    pub fn group(&self) -> &str {
        group_of(self.api_version)
    }

    /// Whether the type could be that of a custom resource, whose group must contain a dot.
    fn has_custom_group(&self) -> bool {
        self.group().contains('.')
    }
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    /// The custom resources that are declared to make pods.
    pub kinds: &'a [KindDefinition],
    /// The controllers whose budgets block on purpose.
    pub holds: &'a [HoldDefinition],
    /// The kinds that deploy other objects, whose specs are kept for a source to follow.
    pub deployers: &'a [DeployerKind],
    /// Whether to keep nodes, volumes and each single pod too.
    pub is_for_forecast: bool,
    /// Whether to keep what each live object says of its deployer.
    pub is_tracking: bool,
    /// The keys of the labels and annotations that name an owner.
    pub owner_keys: &'a [String],
}

impl<'a> Decoder<'a> {
    pub fn new(kinds: &'a [KindDefinition]) -> Self {
        Self {
            kinds,
            holds: &[],
            deployers: &[],
            is_for_forecast: false,
            is_tracking: false,
            owner_keys: &[],
        }
    }

    /// Everything in a stream of documents that bears on evictions.
    pub fn stream(&self, text: &str, origin: Origin) -> Vec<Object> {
        let origin = Arc::new(origin);
        let mut found = Vec::new();
        for document in yaml::documents(text) {
            self.document(text, &document, &origin, &mut found);
        }
        found
    }

    /// Adds the objects of one document of `text` to `found`, and returns whether the document is a
    /// manifest.
    pub fn document(
        &self,
        text: &str,
        document: &Document,
        origin: &Arc<Origin>,
        found: &mut Vec<Object>,
    ) -> bool {
        if let Some(gap) = near_miss::in_text(document, origin) {
            found.push(self.with_reach_of(gap, document).into());
            return true;
        }

        // This spares the parsing of most YAML that is not a manifest.
        if !document.text.contains("apiVersion") && !document.text.contains("metadata") {
            return false;
        }

        let source = Source { text, origin };
        let found_before = found.len();
        let parsed = document.parse_items(&mut |item| {
            if let Some(type_meta) = Type::of(&item.root) {
                self.object_or_list(&item, type_meta, &source, found);
            }
        });

        if let Ok(tree) = &parsed
            && let Some(type_meta) = Type::of(&tree.root)
        {
            self.object_or_list(tree, type_meta, &source, found);
            return true;
        }
        if let Err(error) = &parsed
            && document.looks_like_manifest()
        {
            let gap = gaps::for_syntax_error(document, error, origin);
            found.push(self.with_reach_of(gap, document).into());
            found.extend(templated::decode_unparsable(document, origin));
            return true;
        }

        // The document's `items` were decoded before it was known not to be a List.
        found.truncate(found_before);
        let near_miss = parsed
            .ok()
            .and_then(|tree| near_miss::in_tree(&tree.root, &source, self.deployers));
        found.extend(near_miss.map(Object::from));
        found.len() > found_before
    }

    /// The gap for a document that was not decoded, with the reach that its text calls for.
    fn with_reach_of(&self, gap: Gap, document: &Document) -> Gap {
        if may_hold_deployer(document.text, self.deployers) {
            return gap.reaching(Reach::Everywhere);
        }
        gap
    }

    /// Decodes an item of a list from the API server, which does not repeat its type.
    pub fn live(&self, root: Node, type_meta: Type, origin: &Arc<Origin>, found: &mut Vec<Object>) {
        let source = Source { text: "", origin };
        self.object_or_list(&Tree::from(root), type_meta, &source, found);
    }

    fn object_or_list(
        &self,
        tree: &Tree,
        type_meta: Type,
        source: &Source,
        found: &mut Vec<Object>,
    ) {
        if let Some(kind) = type_meta.kind.strip_suffix("List")
            && let Some(items) = tree.root.get("items")
        {
            // The items of a DeploymentList, for example, need not say that they are Deployments.
            let implied_type = Type { kind, ..type_meta };
            for item in items.items() {
                let item_type = Type::of(item).unwrap_or(implied_type);
                self.object_or_list(&Tree::from(item.clone()), item_type, source, found);
            }
        } else if is_openshift_template(type_meta) && matches!(**source.origin, Origin::File(_)) {
            // In what kustomize or helm prints, a Template is only stored in the cluster.
            self.objects_of_template(&tree.root, source, found);
        } else {
            self.object(tree, type_meta, source, found);
        }
    }

    fn objects_of_template(&self, template: &Node, source: &Source, found: &mut Vec<Object>) {
        for Processed { node, parameter } in openshift_template::objects(template) {
            let (tree, found_before) = (Tree::from(node), found.len());
            if let Some(type_meta) = Type::of(&tree.root) {
                self.object_or_list(&tree, type_meta, source, found);
            }
            for object in &mut found[found_before..] {
                // The default of a parameter may only be a placeholder, such as `CHANGE ME`.
                if let Some(gap) = object.gap_mut().filter(|_| parameter.is_some()) {
                    gap.forgive();
                }
                if let Some((meta, name)) = object.meta_mut().zip(parameter.as_ref()) {
                    let reason =
                        format!("its Template's parameter {name} is only known by its default");
                    meta.add_doubt(&Doubt::new(DoubtCause::UnknownValue, reason, &meta.place));
                }
            }
        }
    }

    fn object(&self, tree: &Tree, type_meta: Type, source: &Source, found: &mut Vec<Object>) {
        let root = Field::root(&tree.root, source);
        if !self.is_tracking || **source.origin != Origin::Cluster {
            return self.model_of(tree, &root, type_meta, source, found);
        }

        let (found_before, is_deployer) = (found.len(), tracking::is_deployer(type_meta));
        if !is_deployer {
            self.model_of(tree, &root, type_meta, source, found);
        }
        let is_traced = |object: &Object| {
            matches!(
                object,
                Object::Workload(_)
                    | Object::Declared(_)
                    | Object::Budget(_)
                    | Object::Autoscaler(_)
                    | Object::CustomResource(_)
            )
        };
        if is_deployer || found[found_before..].iter().any(is_traced) {
            found.extend(tracking::decode(&root, type_meta).map(|it| Object::Tracking(it.into())));
        }
    }

    fn model_of(
        &self,
        tree: &Tree,
        root: &Field,
        type_meta: Type,
        source: &Source,
        found: &mut Vec<Object>,
    ) {
        if self.is_for_forecast {
            match live::decode(root, type_meta) {
                Ok(live) => found.extend(live.map(|it| Object::Live(Box::new(it)))),
                Err(problem) => {
                    return found
                        .push(gaps::for_problem(problem, root, type_meta, self.deployers).into());
                }
            }
        }

        let found_before = found.len();
        if let Err(problem) = dispatch::decode(root, type_meta, self, found) {
            // A declared kind may have given some of its workloads before it failed.
            found.truncate(found_before);
            if problem.involves_variable() {
                found.extend(templated::decode(root, type_meta));
            }
            found.push(gaps::for_problem(problem, root, type_meta, self.deployers).into());
            return;
        }

        let decoded = &mut found[found_before..];
        if !decoded.is_empty()
            && let Some(owner) = meta::owner(root, self.owner_keys)
        {
            for meta in decoded.iter_mut().filter_map(Object::meta_mut) {
                meta.owner = Some(owner.into());
            }
        }
        if let Some(key) = tree.repeated.first()
            && let Some(object) = found.get(found_before)
        {
            found.extend(repeated_key(key, object, root, type_meta, source));
        }
    }
}

/// A repeated key is reported only in objects that bear on evictions themselves.
fn repeated_key(
    key: &yaml::RepeatedKey,
    object: &Object,
    root: &Field,
    type_meta: Type,
    source: &Source,
) -> Option<Object> {
    if matches!(
        object,
        Object::CustomResource(_) | Object::HoldResource(_) | Object::GitOps(_)
    ) {
        return None;
    }
    let mut meta = object.meta()?.clone();
    // What an operator makes is named for the resource that has the key.
    if let Ok(written) = meta::identity(root, type_meta) {
        (meta.kind, meta.name) = (written.kind, written.name);
    }
    meta.place = source.place(key.span, key.span);
    Some(Object::RepeatedKey(Box::new(RepeatedKey {
        meta,
        key: key.key.as_str().into(),
        by_merge: key.by_merge,
    })))
}
