//! Lists one kind page by page, or gets one object, and keeps only the model of each.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::{Client, JSON};
use super::discovery::Served;
use super::error::RequestError;
use super::resources::Reading;
use crate::decode::{Decoder, Type};
use crate::model::live::SharedTemplates;
use crate::model::{
    Cause, Gap, GapKind, Labels, Object, Origin, Place, ROLLOUT_HASH, Reach, Reference, Str,
    TEMPLATE_HASH,
};
use crate::source::Found;
use crate::system::progress::{self, Step};
use crate::yaml::ApiNode;

const PAGE_SIZE: u32 = 500;
/// How often a list starts again after its page token has expired.
const MAX_RESTARTS: u32 = 3;
/// The kinds whose field managers tell a traced run who has changed a number or a source. They make an object twice as large.
const CHANGED_BY_HAND: [&str; 7] = [
    "Application",
    "Deployment",
    "StatefulSet",
    "Rollout",
    "HorizontalPodAutoscaler",
    "ScaledObject",
    "PodDisruptionBudget",
];

const ESCAPED_IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(rename = "continue")]
    next_token: Option<String>,
}

pub struct Lister<'a> {
    client: &'a Client,
    decoder: Decoder<'a>,
    /// Shared by the places of all objects.
    origin: Arc<Origin>,
    /// How many objects all lists have brought so far.
    count: Cell<usize>,
    step: Cell<Step>,
}

impl<'a> Lister<'a> {
    pub fn new(client: &'a Client, decoder: Decoder<'a>) -> Self {
        Self {
            client,
            decoder,
            origin: Arc::new(Origin::Cluster),
            count: Cell::new(0),
            step: Cell::new(progress::step("reading the cluster")),
        }
    }

    /// A list that fails is a gap, and none of its pages is kept.
    pub async fn list(&self, served: &Served, namespace: Option<&str>) -> Found {
        let needs_only_metadata = served.wanted.is_only_counted
            || (served.kind == "Pod" && !self.decoder.is_for_forecast);
        let accept = if needs_only_metadata {
            METADATA_ONLY
        } else {
            JSON
        };
        self.list_as(accept, served, namespace).await
    }

    /// The same, but with each pod's `spec` and `status`.
    pub async fn list_in_full(&self, served: &Served, namespace: &str) -> Found {
        self.list_as(JSON, served, Some(namespace)).await
    }

    async fn list_as(
        &self,
        accept: &'static str,
        served: &Served,
        namespace: Option<&str>,
    ) -> Found {
        let mut restarts = 0;
        loop {
            match self.read_pages(accept, served, namespace).await {
                Ok(objects) => return Found::of(objects),
                Err(error) if error.is_forbidden() && served.wanted.is_only_counted => {
                    return Found::default();
                }
                Err(error) if error.is_expired() && restarts < MAX_RESTARTS => restarts += 1,
                Err(error) => return failed_request("list", served, namespace, &error),
            }
        }
    }

    async fn read_pages(
        &self,
        accept: &'static str,
        served: &Served,
        namespace: Option<&str>,
    ) -> Result<Vec<Object>, RequestError> {
        let first_page = first_page(served, namespace);

        let mut objects = Vec::new();
        let mut pod_groups = PodGroups::default();
        let mut templates = SharedTemplates::default();
        let mut path = first_page.clone();
        loop {
            let body = self.client.get(&path, accept).await?;
            let page: Page = serde_json::from_slice(&body)?;
            let items = page.items.unwrap_or_default();
            for item in &items {
                let count = objects.len();
                self.decode(item.get().as_bytes(), served, &mut objects)?;
                templates.share(&mut objects[count..]);
                pod_groups.merge_last(&mut objects);
            }
            self.show_progress(items.len());

            let token = page.metadata.next_token.unwrap_or_default();
            if token.is_empty() || (served.wanted.is_only_counted && objects.len() > 1) {
                return Ok(objects);
            }
            let next_page = format!("{first_page}&continue={}", escape(&token));
            if next_page == path {
                return Err(RequestError::RepeatedPage);
            }
            path = next_page;
        }
    }

    /// One object, or nothing if it does not exist.
    pub async fn get(
        &self,
        served: &Served,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Vec<Object>, RequestError> {
        let name = utf8_percent_encode(name, ESCAPED_IN_NAME);
        let path = format!("{}/{name}", served.path(namespace));

        let mut objects = Vec::new();
        match self.client.get(&path, JSON).await {
            Ok(body) => self.decode(&body, served, &mut objects)?,
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
        Ok(objects)
    }

    fn decode(
        &self,
        json: &[u8],
        served: &Served,
        objects: &mut Vec<Object>,
    ) -> Result<(), RequestError> {
        let node = if self.decoder.is_tracking && CHANGED_BY_HAND.contains(&served.kind.as_str()) {
            serde_json::from_slice::<ApiNode<true>>(json)?.0
        } else {
            serde_json::from_slice::<ApiNode<false>>(json)?.0
        };
        let object_type = Type {
            api_version: &served.api_version,
            kind: &served.kind,
        };
        self.decoder.live(node, object_type, &self.origin, objects);
        Ok(())
    }

    fn show_progress(&self, more: usize) {
        let count = self.count.get() + more;
        self.count.set(count);
        self.step.set(progress::step(format!(
            "reading the cluster: {count} objects"
        )));
    }
}

fn first_page(served: &Served, namespace: Option<&str>) -> String {
    let limit = if served.wanted.is_only_counted {
        2
    } else {
        PAGE_SIZE
    };
    let path = format!("{}?limit={limit}", served.path(namespace));
    if served.kind != "ReplicaSet" {
        return path;
    }

    // Nearly all ReplicaSets are old revisions of a Deployment or Rollout, so those are left out.
    let selector = escape(&format!("!{TEMPLATE_HASH},!{ROLLOUT_HASH}"));
    format!("{path}&labelSelector={selector}")
}

fn escape(query_value: &str) -> String {
    utf8_percent_encode(query_value, NON_ALPHANUMERIC).to_string()
}

/// What a failed request leaves. Being refused an optional kind is only a warning. The pods of its
/// resources are still seen, so it hides no object.
pub fn failed_request(
    verb: &str,
    served: &Served,
    namespace: Option<&str>,
    error: &RequestError,
) -> Found {
    let mut gap = request_gap(verb, served, namespace, error);
    if !served.wanted.is_optional || !error.is_forbidden() {
        return Found::of(vec![gap.into()]);
    }

    gap.kind = GapKind::NotVisible;
    gap.reach = Reach::OneValue(namespace.map(Into::into));
    gap.help = "update the role with `pdbops init cronjob`, or grant that yourself".to_owned();
    let warning = format!(
        "{} may not be read, so nothing is known from them; grant `{verb}` on them",
        served.resource()
    );
    Found {
        notices: vec![warning],
        unlisted_kinds: served.wanted.declares.iter().map(Into::into).collect(),
        ..Found::of(vec![gap.into()])
    }
}

/// The gap that a failed request leaves. `verb` is the one that RBAC would have to grant.
pub fn request_gap(
    verb: &str,
    served: &Served,
    namespace: Option<&str>,
    error: &RequestError,
) -> Gap {
    let resource = served.resource();
    let scope = match namespace {
        Some(namespace) => format!("in namespace {namespace}"),
        None => "across the cluster".to_owned(),
    };

    let help = if !error.is_forbidden() {
        "check the API server, and run again".to_owned()
    } else if served.wanted.reading != Reading::Budgets {
        format!("grant `{verb}` on {resource} in a ClusterRole, as `pdbops init forecast` does")
    } else if namespace.is_some() {
        format!("grant `{verb}` on {resource} {scope}; if the namespace was deleted, drop its `-n`")
    } else {
        format!(
            "grant `{verb}` on {resource} in a ClusterRole, \
             or pass `-n` for the namespaces that you may read"
        )
    };

    let message = format!("cannot {verb} {resource} {scope}: {error}");
    Gap::unreadable(
        Cause::ClusterRequest,
        message,
        help,
        Place::of(Origin::Cluster),
    )
    .within(namespace)
}

/// Keeps one object for all the pods that have the same namespace, controller and labels.
#[derive(Default)]
struct PodGroups {
    /// That of the last pod. A list comes namespace by namespace, so the groups of earlier ones are complete.
    namespace: Option<Str>,
    /// For each controller and set of labels in it: where its first pod is among the objects.
    first_index: HashMap<(Option<Reference>, Labels), usize>,
}

impl PodGroups {
    /// If the last object is a pod like an earlier one, removes it and counts it there.
    fn merge_last(&mut self, objects: &mut Vec<Object>) {
        let Some(Object::OwnedPods(pods)) = objects.last() else {
            return;
        };
        let (meta, not_running) = (&pods.meta, pods.not_running);
        let controller = meta.controller.as_ref();
        let owner = controller.map(|owner| Reference {
            kind: owner.kind.clone(),
            name: owner.name.clone(),
        });
        let group = (owner, meta.labels.clone());
        if self.namespace != meta.namespace {
            self.namespace.clone_from(&meta.namespace);
            self.first_index.clear();
        }

        let last = objects.len() - 1;
        let first = *self.first_index.entry(group).or_insert(last);
        if first != last
            && let Object::OwnedPods(pods) = &mut objects[first]
        {
            pods.count += 1;
            pods.not_running += not_running;
            objects.pop();
        }
    }
}
