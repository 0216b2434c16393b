//! A chart repository and an OCI registry in one, which can be made to fail, and which counts its requests.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::gitops::unplaced;
use super::servers::{Reply, Request, Server};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Vec<u8>>,
    /// The path of each request so far.
    pub requests: Vec<String>,
    /// So many of the next requests get a 503.
    pub failures: usize,
    /// `user:password`, if it wants one.
    pub login: Option<String>,
    /// Where the login is exchanged for a token, if it wants that.
    pub token_url: Option<String>,
    index: BTreeMap<String, BTreeMap<String, Value>>,
    tags: BTreeMap<String, Vec<String>>,
}

pub struct ChartServer {
    pub url: String,
    pub host: String,
    state: Arc<Mutex<State>>,
    _server: Server,
}

impl ChartServer {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| shared.lock().unwrap().answer(request));
        Self {
            url: server.url.clone(),
            host: server.url.replace("http://", ""),
            state,
            _server: server,
        }
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// How many requests since the last call have had this in their path.
    pub fn take_count(&self, part: &str) -> usize {
        let mut state = self.state();
        state
            .requests
            .extract_if(.., |path| path.contains(part))
            .count()
    }

    /// Lists a chart in the index, and gives it its version and these other tags at `charts/NAME`.
    pub fn publish(&self, name: &str, version: &str, replicas: u32, more_tags: &[&str]) {
        self.publish_archive(
            name,
            version,
            packaged(name, version, replicas, &[]),
            more_tags,
        );
    }

    pub fn publish_archive(&self, name: &str, version: &str, archive: Vec<u8>, more_tags: &[&str]) {
        let mut state = self.state();
        let file = format!("{name}-{version}.tgz");
        let about = json!({"apiVersion": "v2", "name": name, "version": version});
        let mut entry = about.clone();
        (entry["urls"], entry["digest"]) = (json!([file]), digest(&archive)[7..].into());
        state
            .index
            .entry(name.to_owned())
            .or_default()
            .insert(version.to_owned(), entry);
        let entries = Value::from_iter(
            state
                .index
                .iter()
                .map(|(name, all)| (name, Value::from_iter(all.values().cloned()))),
        );
        let index = json!({"apiVersion": "v1", "entries": entries});
        state
            .files
            .insert("/index.yaml".to_owned(), index.to_string().into());
        state.files.insert(format!("/{file}"), archive.clone());

        let top = format!("/v2/charts/{name}");
        let mut blob = |kind: &str, bytes: Vec<u8>| {
            let about = json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(&bytes), "size": bytes.len()});
            state
                .files
                .insert(format!("{top}/blobs/{}", digest(&bytes)), bytes);
            about
        };
        let (config, layer) = (
            blob("config.v1+json", about.to_string().into()),
            blob("chart.content.v1.tar+gzip", archive),
        );
        let manifest =
            json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]})
                .to_string();
        let own_tags = [&[version], more_tags].concat();
        for tag in own_tags
            .iter()
            .copied()
            .chain([digest(manifest.as_bytes()).as_str()])
        {
            state
                .files
                .insert(format!("{top}/manifests/{tag}"), manifest.clone().into());
        }
        let tags = state.tags.entry(name.to_owned()).or_default();
        tags.extend(own_tags.into_iter().map(str::to_owned));
        state.files.insert("/v2/".to_owned(), "{}".into());
    }
}

impl State {
    /// A page has two.
    fn page_of_tags(&self, request: &Request) -> Option<Reply> {
        let name = request.path.strip_prefix("/v2/charts/")?;
        let tags = self.tags.get(name.strip_suffix("/tags/list")?)?;
        let start = request
            .parameter("from")
            .map_or(0, |at| at.parse().unwrap());
        let end = tags.len().min(start + 2);
        let page = Reply::json(200, &json!({"tags": tags[start..end]}));
        let link = format!("<{}?from={end}>; rel=\"next\"", request.path);
        Some(if end < tags.len() {
            page.header("Link", &link)
        } else {
            page
        })
    }

    fn answer(&mut self, request: &Request) -> Reply {
        self.requests.push(request.path.clone());
        let is_known = |login: &String| {
            request.header("Authorization") == format!("Basic {}", BASE64_STANDARD.encode(login))
        };
        if let Some(left) = self.failures.checked_sub(1) {
            self.failures = left;
            return Reply::json(503, &Value::Null);
        }
        if !self.login.as_ref().is_none_or(is_known)
            && request.header("Authorization") != "Bearer pass"
        {
            let challenge = match &self.token_url {
                Some(url) => format!("Bearer realm=\"{url}\",service=\"charts\""),
                None => "Basic realm=\"charts\"".to_owned(),
            };
            return Reply::json(401, &Value::Null).header("WWW-Authenticate", &challenge);
        }
        if request.path == "/token" {
            return Reply::json(200, &json!({"token": "pass"}));
        }
        if let Some(page) = self.page_of_tags(request) {
            return page;
        }
        let Some(body) = self.files.get(&request.path).cloned() else {
            return Reply::json(404, &Value::Null);
        };
        let headers = vec![
            ("Content-Type".to_owned(), MANIFEST.to_owned()),
            ("Docker-Content-Digest".to_owned(), digest(&body)),
        ];
        Reply {
            status: 200,
            headers,
            body,
        }
    }
}

pub fn digest(bytes: &[u8]) -> String {
    let hex = Sha256::digest(bytes)
        .into_iter()
        .map(|byte| format!("{byte:02x}"));
    format!("sha256:{}", String::from_iter(hex))
}

/// A chart of one Deployment, which has the chart's name or its alias. `more` are other files.
pub fn packaged(name: &str, version: &str, replicas: u32, more: &[(&str, &[u8])]) -> Vec<u8> {
    let about = format!("{{apiVersion: v2, name: {name}, version: {version}}}");
    let template = unplaced("NAME", replicas).replace("NAME", "'{{ .Chart.Name }}'");
    let own = [
        ("Chart.yaml", about.as_bytes()),
        ("values.yaml", b"{}"),
        ("templates/app.yaml", template.as_bytes()),
    ];
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, bytes) in own.iter().chain(more) {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        archive
            .append_data(&mut header, format!("{name}/{path}"), *bytes)
            .unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}
