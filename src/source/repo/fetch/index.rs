//! Charts from an HTTP repository, which lists them in its `index.yaml`.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use url::Url;

use super::ranges::Spelling;
use super::store::{Content, MOST_CHART_BYTES, unpack_chart};
use super::tools::{helm_in, pull_in};
use super::{Failure, Fetcher, Result};
use crate::source::repo::graph::{ChartVersion, RemoteChart};
use crate::system::{scratch, secrets};
use crate::text::digest::{Digest, hex};
use crate::yaml::json::{first_document, items, text, text_or_empty};

/// What our own helm calls the repository.
pub const NAME: &str = "source";
const INDEX_FILE: &str = "source-index.yaml";
pub const CONFIG_FILE: &str = "repositories.yaml";

const MOST_INDEX_BYTES: u64 = 128 << 20;
/// Helm takes about 30 times an index's size to read it.
const MOST_MEMORY_FOR_INDEX: u64 = 4 << 30;
const MOST_MEMORY_FOR_CHART: u64 = 1 << 30;

#[derive(Deserialize)]
pub struct Index {
    entries: Option<HashMap<String, Option<Vec<Option<Listed>>>>>,
    /// The directory of a helm that has added the repository, with the user's login.
    #[serde(skip)]
    home: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    version: String,
    digest: Option<String>,
    urls: Option<Vec<String>>,
}

impl Fetcher {
    /// The URL of a chart's repository. A dependency may give the name that `helm repo add` knows it by.
    pub(super) fn address_of(&self, repository: &str) -> Result<String> {
        let name = repository
            .strip_prefix('@')
            .or(repository.strip_prefix("alias:"));
        let address = match name {
            Some(_) if !self.may_fetch_anything() => return Err(Failure::NotAllowed),
            Some(name) => text_or_empty(&self.added(|entry| entry["name"] == name)["url"]),
            None => repository,
        };
        if !["http://", "https://", "oci://"]
            .iter()
            .any(|scheme| address.starts_with(scheme))
        {
            return Err(Failure::NotSupported(
                "its repository is no http, https or oci URL".to_owned(),
            ));
        }
        Ok(address.trim_end_matches('/').to_owned())
    }

    pub(super) fn chart_from_index(&self, chart: &RemoteChart) -> Result<Content> {
        if let ChartVersion::Archive = chart.version {
            return self.chart_from_address(chart);
        }
        let index = self
            .indexes
            .insert_cloned(chart.repository.clone(), |url| {
                self.read_index(url).map(Arc::new)
            })?;
        let listed = self.choose(&index, chart)?;
        let written = listed
            .urls
            .iter()
            .flatten()
            .next()
            .map_or("", String::as_str);
        let url = Url::parse(&format!("{}/", chart.repository)).and_then(|base| base.join(written));
        let url = url.ok().filter(|_| !written.is_empty());
        let url =
            url.ok_or_else(|| Failure::Refused("the index gives no address for it".to_owned()))?;

        // Bitnami's index leads to a registry.
        if let Some(in_registry) = RemoteChart::in_registry(url.as_str()) {
            return Ok(self
                .chart_from_registry(&in_registry)?
                .at_version(&listed.version));
        }
        self.hosts.check_referral(url.as_str())?;
        let download = || {
            self.hosts
                .ask(url.as_str(), || self.download(&index, written))
        };
        let expected = listed
            .digest
            .as_deref()
            .map(|digest| digest.trim_start_matches("sha256:").to_lowercase());
        let content = match expected.filter(|digest| digest.len() == 64) {
            Some(expected) => self.store.get_or_fetch(key_of(chart, &expected), || {
                let file = download()?;
                if digest_of(&file)? != expected {
                    return Err(Failure::Rejected(format!(
                        "version {} does not have the digest that the index gives",
                        listed.version
                    )));
                }
                unpack_chart(&file)
            })?,
            None => self.keep_by_digest(chart, &download()?)?,
        };
        Ok(content.at_version(&listed.version))
    }

    pub(super) fn chart_from_address(&self, chart: &RemoteChart) -> Result<Content> {
        let url = format!("{}/{}", chart.repository, chart.name);
        self.keep_by_digest(
            chart,
            &self.hosts.ask(&url, || {
                self.pull_with(pull_in(&scratch::directory()?), &url)
            })?,
        )
    }

    /// For an archive whose digest is known only once it is here.
    pub(super) fn keep_by_digest(&self, chart: &RemoteChart, file: &Path) -> Result<Content> {
        self.store
            .get_or_fetch(key_of(chart, &digest_of(file)?), || unpack_chart(file))
    }

    /// Has a helm that is set up pull this reference, and gives the file.
    pub(super) fn pull_with(&self, mut helm: Command, reference: &str) -> Result<PathBuf> {
        let destination = scratch::directory()?;
        helm.arg("--destination")
            .arg(&destination)
            .args(["--", reference]);
        self.run("helm", &mut helm, Stdio::null(), MOST_MEMORY_FOR_CHART)?;
        pulled_into(&destination)
    }

    fn choose<'i>(&self, index: &'i Index, chart: &RemoteChart) -> Result<&'i Listed> {
        let of_chart = index
            .entries
            .as_ref()
            .and_then(|entries| entries.get(&chart.name)?.as_ref());
        let all = of_chart.into_iter().flatten().flatten();
        let find = |version: &str| all.clone().find(|listed| listed.version == version);
        let missing = || Failure::Refused("the repository has no chart of that name".to_owned());
        let (Some(_), ChartVersion::Range(range)) = (all.clone().next(), &chart.version) else {
            return Err(missing());
        };
        if let Some(listed) = find(range).filter(|_| !range.is_empty()) {
            return Ok(listed);
        }
        let versions = all.clone().map(|listed| listed.version.as_str());
        find(&self.highest(range, versions, Spelling::Any)?).ok_or_else(missing)
    }

    fn read_index(&self, url: &str) -> Result<Index> {
        let home = scratch::directory()?;
        let added = self.added(|entry| text_or_empty(&entry["url"]).trim_end_matches('/') == url);
        self.hosts.ask(url, || {
            let mut helm = helm_in(&home);
            helm.args(["repo", "add"]);
            let password = add_login(&mut helm, added, &home)?;
            self.run(
                "helm",
                helm.args(["--", NAME, url]),
                password,
                MOST_MEMORY_FOR_INDEX,
            )
        })?;

        let file = File::open(home.join(INDEX_FILE))?;
        if file.metadata()?.len() > MOST_INDEX_BYTES {
            return Err(Failure::too_large(MOST_INDEX_BYTES));
        }
        let index: Index = serde_yaml::from_reader(file)
            .map_err(|error| Failure::Rejected(format!("its index does not parse: {error}")))?;
        fs::remove_file(home.join(INDEX_FILE))?;
        Ok(Index { home, ..index })
    }

    /// Helm gets an index with only this version, which spares it reading the whole one for each chart.
    fn download(&self, index: &Index, written_url: &str) -> Result<PathBuf> {
        let home = scratch::directory()?;
        fs::copy(index.home.join(CONFIG_FILE), home.join(CONFIG_FILE))?;
        self.pull_through_index(pull_in(&home), &home, written_url)
    }

    /// `helm` has its repositories in `home`.
    pub(super) fn pull_through_index(
        &self,
        helm: Command,
        home: &Path,
        url: &str,
    ) -> Result<PathBuf> {
        let entry = json!({"name": "chart", "version": "1.0.0", "urls": [url]});
        let alone = json!({"apiVersion": "v1", "entries": {"chart": [entry]}});
        fs::write(home.join(INDEX_FILE), alone.to_string())?;
        self.pull_with(helm, &format!("{NAME}/chart"))
    }

    /// What `helm env` gives for this name.
    pub(super) fn helm_setting(&self, name: &'static str) -> Option<String> {
        self.helm_settings.insert_cloned(name, |_| {
            let mut helm = Command::new("helm");
            helm.args(["env", name]);
            let output = self.run("helm", &mut helm, Stdio::null(), MOST_MEMORY_FOR_CHART);
            Some(output.ok()?.trim().to_owned())
        })
    }

    /// The first entry of the user's `repositories.yaml` that is wanted, or null.
    fn added(&self, is_wanted: impl Fn(&Value) -> bool) -> &Value {
        let read = || {
            let path = self.helm_setting("HELM_REPOSITORY_CONFIG")?;
            let config = first_document(&fs::read_to_string(path).ok()?);
            Some(items(&config["repositories"]).to_vec())
        };
        let mut entries = self
            .added_repositories
            .get_or_init(|| read().unwrap_or_default())
            .iter();
        entries
            .find(|entry| is_wanted(entry))
            .unwrap_or(&Value::Null)
    }
}

/// Repeats the flags that the user gave `helm repo add`, and returns its input, which has the password.
fn add_login(helm: &mut Command, added: &Value, home: &Path) -> Result<Stdio> {
    for (key, flag) in [
        ("username", "--username"),
        ("caFile", "--ca-file"),
        ("certFile", "--cert-file"),
        ("keyFile", "--key-file"),
    ] {
        helm.args(text(&added[key]).map(|value| format!("{flag}={value}")));
    }
    for (key, flag) in [
        ("insecure_skip_tls_verify", "--insecure-skip-tls-verify"),
        ("pass_credentials_all", "--pass-credentials"),
    ] {
        helm.args((added[key] == true).then_some(flag));
    }
    let password = text_or_empty(&added["password"]);
    secrets::protect(password);
    fs::write(home.join("password"), password)?;
    helm.arg("--password-stdin");
    Ok(File::open(home.join("password"))?.into())
}

/// The one file that `helm pull` has written.
fn pulled_into(directory: &Path) -> Result<PathBuf> {
    let entry = fs::read_dir(directory)?.next().transpose()?;
    let file = entry.ok_or_else(|| Failure::Refused("helm wrote no file".to_owned()))?;
    if file.metadata()?.len() > MOST_CHART_BYTES {
        return Err(Failure::too_large(MOST_CHART_BYTES));
    }
    Ok(file.path())
}

fn key_of(chart: &RemoteChart, digest: &str) -> Digest {
    Digest::of(&("chart", &chart.repository, digest))
}

fn digest_of(file: &Path) -> Result<String> {
    Ok(hex(&Sha256::digest(fs::read(file)?)))
}
