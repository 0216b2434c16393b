//! Lists the tags of a chart in an OCI registry, for which helm has no command.

use std::fs::File;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use docker_credential::{DockerCredential, get_credential, get_credential_from_reader};
use http::{Response, StatusCode};
use secrecy::SecretString;
use serde_json::Value;
use url::Url;

use super::web::body_of;
use super::{Failure, Fetcher, Result};
use crate::source::repo::graph::RemoteChart;
use crate::system::secrets::protect;
use crate::yaml::json::{items, text};

const MOST_PAGES: usize = 1000;

impl Fetcher {
    pub(super) fn tags(&self, chart: &RemoteChart) -> Result<Vec<String>> {
        let address = format!("{}/{}", chart.repository, chart.name);
        let (host, path) = address["oci://".len()..]
            .split_once('/')
            .unwrap_or_default();
        let scheme = if chart.plain_http { "http" } else { "https" };
        let (server, account) = match host {
            "docker.io" | "registry-1.docker.io" => {
                ("registry-1.docker.io", "https://index.docker.io/v1/")
            }
            _ => (host, host),
        };
        let mut url = format!("{scheme}://{server}/v2/{path}/tags/list");

        let (mut tags, mut authorization) = (Vec::new(), None);
        for _ in 0..MOST_PAGES {
            let response = self.get(&url, authorization.as_ref())?;
            if response.status() == StatusCode::UNAUTHORIZED && authorization.is_none() {
                authorization = self.answer(header(&response, "www-authenticate"), account)?;
                if authorization.is_some() {
                    continue;
                }
            }
            let next = next_page(&url, header(&response, "link"));
            let page = json_of(response)?;
            tags.extend(
                items(&page["tags"])
                    .iter()
                    .filter_map(text)
                    .map(str::to_owned),
            );
            match next {
                Some(next) => url = next,
                None => return Ok(tags),
            }
        }
        Err(Failure::Rejected("its list of tags has no end".to_owned()))
    }

    /// The `Authorization` for a challenge such as `Bearer realm="https://ghcr.io/token",service="ghcr.io"`.
    fn answer(&self, challenge: &str, account: &str) -> Result<Option<SecretString>> {
        let login = self.login(account);
        let parameter = |name: &str| {
            let (_, rest) = challenge.split_once(&format!("{name}=\""))?;
            rest.split('"').next()
        };
        let realm = parameter("realm").filter(|_| challenge.to_lowercase().starts_with("bearer"));
        let Some(mut realm) = realm.and_then(|realm| Url::parse(realm).ok()) else {
            return Ok(login);
        };
        for name in ["service", "scope"] {
            let pair = parameter(name).map(|value| (name, value));
            realm.query_pairs_mut().extend_pairs(pair);
        }
        self.hosts.check_referral(realm.as_str())?;
        let reply = json_of(self.get(realm.as_str(), login.as_ref())?)?;
        let token = text(&reply["token"]).or(text(&reply["access_token"]));
        Ok(token.map(|token| protect(format!("Bearer {token}"))))
    }

    /// From `helm registry login`, or else from Docker's config, as helm does.
    fn login(&self, account: &str) -> Option<SecretString> {
        let of_helm = self
            .helm_setting("HELM_REGISTRY_CONFIG")
            .and_then(|path| get_credential_from_reader(File::open(path).ok()?, account).ok());
        let DockerCredential::UsernamePassword(user, password) =
            of_helm.or_else(|| get_credential(account).ok())?
        else {
            return None;
        };
        let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
        Some(protect(format!("Basic {encoded}")))
    }
}

fn header<'r>(response: &'r Response<Vec<u8>>, name: &str) -> &'r str {
    let value = response.headers().get(name);
    value.and_then(|value| value.to_str().ok()).unwrap_or("")
}

/// `link` reads `</v2/web/tags/list?last=1.9.0>; rel="next"`. Another server would get the login, so it is not followed.
fn next_page(url: &str, link: &str) -> Option<String> {
    let (target, _) = link.strip_prefix('<')?.split_once('>')?;
    let url = Url::parse(url).ok()?;
    let next = url.join(target).ok()?;
    (next.origin() == url.origin()).then(|| next.into())
}

fn json_of(response: Response<Vec<u8>>) -> Result<Value> {
    serde_json::from_slice(&body_of(response)?)
        .map_err(|_| Failure::Refused("the server's answer is not JSON".to_owned()))
}
