//! Lists one kind page by page, and keeps only the model of each object.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::client::{Client, Refusal};
use super::discovery::Served;
use crate::decode::{Decoder, Type};
use crate::model::{Gap, Object, Origin, Place, ROLLOUT_HASH, TEMPLATE_HASH};
use crate::system::log;
use crate::yaml::ApiNode;

const PAGE_SIZE: u32 = 500;
/// How often a list starts again after its page token expired.
const RESTARTS: u32 = 3;
const IN_NAME: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
const JSON: &str = "application/json";
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct PageMetadata {
    r#continue: Option<String>,
}

pub struct Lister<'a> {
    pub client: &'a Client,
    pub decoder: Decoder<'a>,
    pub origin: Arc<Origin>,
    pub count: Cell<usize>,
}

impl Lister<'_> {
    /// A list that fails is a gap, and none of it is kept.
    pub async fn list(&self, served: &Served, namespace: Option<&str>) -> Vec<Object> {
        let mut restarts = 0;
        loop {
            match self.pages(served, namespace).await {
                Ok(objects) => return objects,
                Err(Refusal::Status(410, _)) if restarts < RESTARTS => restarts += 1,
                Err(refusal) => return vec![self.gap("list", served, namespace, &refusal).into()],
            }
        }
    }

    async fn pages(&self, served: &Served, namespace: Option<&str>) -> Result<Vec<Object>, Refusal> {
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let mut first = format!("{}?limit={PAGE_SIZE}", served.path(namespace));
        if served.kind == "ReplicaSet" {
            // Nearly all are old revisions of a Deployment or Rollout.
            first += &format!("&labelSelector={}", encode(&format!("!{TEMPLATE_HASH},!{ROLLOUT_HASH}")));
        }
        let accept = if served.kind == "Pod" { METADATA_ONLY } else { JSON };
        let (mut objects, mut groups, mut path) = (Vec::new(), HashMap::new(), first.clone());
        loop {
            let body = self.client.get(&path, accept).await?;
            let page: Page = serde_json::from_slice(&body).map_err(|error| Refusal::garbled(&error))?;
            for item in page.items.iter().flatten() {
                self.decode(item.get().as_bytes(), served, &mut objects)?;
                fold_pod(&mut objects, &mut groups);
            }
            self.count.set(self.count.get() + page.items.map_or(0, |items| items.len()));
            log::progress(&format!("reading the cluster: {} objects", self.count.get()));
            match page
                .metadata
                .r#continue
                .filter(|token| !token.is_empty())
                .map(|token| format!("{first}&continue={}", encode(&token)))
            {
                Some(next) if next == path => return Err(Refusal::NoAnswer("the server repeats a page".to_owned())),
                Some(next) => path = next,
                None => return Ok(objects),
            }
        }
    }

    fn decode(&self, json: &[u8], served: &Served, objects: &mut Vec<Object>) -> Result<(), Refusal> {
        let ApiNode(node) = serde_json::from_slice(json).map_err(|error| Refusal::garbled(&error))?;
        self.decoder.live(node, Type { api_version: &served.api_version, kind: &served.kind }, &self.origin, objects);
        Ok(())
    }

    /// One object; nothing if it does not exist.
    pub async fn get(&self, served: &Served, namespace: Option<&str>, name: &str) -> Result<Vec<Object>, Refusal> {
        let mut objects = Vec::new();
        let name = utf8_percent_encode(name, IN_NAME).to_string();
        match self.client.get(&format!("{}/{name}", served.path(namespace)), JSON).await {
            Ok(body) => self.decode(&body, served, &mut objects)?,
            Err(Refusal::Status(404, _)) => {}
            Err(refusal) => return Err(refusal),
        }
        Ok(objects)
    }

    pub fn gap(&self, verb: &str, served: &Served, namespace: Option<&str>, refusal: &Refusal) -> Gap {
        let resource = served.resource();
        let scope = namespace.map_or("across the cluster".to_owned(), |namespace| format!("in namespace {namespace}"));
        let help = match refusal {
            Refusal::Status(403, _) if namespace.is_none() => format!(
                "grant `{verb}` on {resource} in a ClusterRole, or pass `-n` for the namespaces that you may read"
            ),
            Refusal::Status(403, _) => format!("grant `{verb}` on {resource} {scope}"),
            _ => "check the API server, and run again".to_owned(),
        };
        Gap::unreadable(format!("cannot {verb} {resource} {scope}: {refusal}"), help, Place::of(self.origin.clone()))
            .within(namespace)
    }
}

/// If the last object is a pod like an earlier one, counts it there.
fn fold_pod(objects: &mut Vec<Object>, groups: &mut HashMap<String, usize>) {
    let Some(Object::OwnedPods(meta, _)) = objects.last() else { return };
    let owner = meta.controller.as_ref().map(|owner| (&owner.kind, &owner.name));
    let last = objects.len() - 1;
    let first = *groups.entry(format!("{:?} {owner:?} {}", meta.namespace, meta.labels)).or_insert(last);
    if let (true, Object::OwnedPods(_, count)) = (first != last, &mut objects[first]) {
        *count += 1;
        objects.pop();
    }
}
