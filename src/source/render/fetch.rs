//! Remote charts and bases, under `--remote`. Those of an exact version are kept in the user's cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::{Outcome, REMOTE_HELP, scratch_failed};
use crate::model::{Gap, Place};
use crate::source::Reader;
use crate::system::log::redact;
use crate::system::scratch;

#[derive(Clone, Debug)]
pub struct RemoteChart {
    /// An `http`, `https` or `oci` URL.
    pub repository: String,
    pub name: String,
    /// May be a range, or empty for the newest.
    pub version: String,
    pub plain_http: bool,
}

/// A version number or a commit id, neither of which is expected to move.
fn is_exact(version: &str) -> bool {
    let numbers: Vec<&str> =
        version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default().split('.').collect();
    let is_release = numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok())
        && !version.contains([' ', '|']);
    is_release || (version.len() == 40 && version.bytes().all(|b| b.is_ascii_hexdigit()))
}

fn cache_path(key: &str) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?.join("pdbops");
    fs::create_dir_all(&home).ok()?;
    Some(home.join(crate::words::digest(key, 32)))
}

/// Has `fill` fetch into an empty directory, unless the cache has that already. The directory appears whole or not at all.
fn cached(key: &str, is_exact: bool, place: &Place, fill: impl FnOnce(&Path) -> Outcome<()>) -> Outcome<String> {
    let shown = |path: &Path| path.to_string_lossy().into_owned();
    let slot = is_exact.then(|| cache_path(key)).flatten();
    if let Some(slot) = slot.as_ref().filter(|slot| slot.is_dir()) {
        return Ok(shown(slot));
    }
    match slot.and_then(|slot| Some((tempfile::tempdir_in(slot.parent()?).ok()?, slot))) {
        Some((staging, slot)) => {
            fill(staging.path())?;
            match fs::rename(staging.path(), &slot) {
                Err(error) if !slot.is_dir() => Err(scratch_failed(&error, place)),
                _ => Ok(shown(&slot)),
            }
        }
        None => {
            let directory = scratch::directory().map_err(|error| scratch_failed(&error, place))?;
            fill(&directory).map(|()| shown(&directory))
        }
    }
}

impl Reader<'_> {
    /// The directory of a remote chart.
    pub(super) fn unpacked(&self, chart: &RemoteChart, place: &Place) -> Outcome<PathBuf> {
        let RemoteChart { repository, name, version, plain_http } = chart;
        let title = redact(&format!("the chart {name} from {repository}"));
        if !["http://", "https://", "oci://"].iter().any(|scheme| repository.starts_with(scheme)) {
            return Err(Gap::not_visible(
                format!("{title} cannot be fetched"),
                "give its repository as an http, https or oci URL",
                place.clone(),
            )
            .into());
        } else if !self.remote {
            return Err(Gap::not_visible(format!("{title} was not fetched"), REMOTE_HELP, place.clone()).into());
        }
        let key = format!("chart\n{repository}\n{name}\n{version}");
        let pull = |directory: &Path| {
            let mut helm = Command::new("helm");
            helm.args(["pull", "--untar"]).arg("--untardir").arg(directory).args(plain_http.then_some("--plain-http"));
            helm.args((!version.is_empty()).then(|| format!("--version={version}")));
            helm.env("HELM_CACHE_HOME", scratch::directory().map_err(|error| scratch_failed(&error, place))?);
            match repository.starts_with("oci://") {
                true => helm.arg("--").arg(format!("{}/{name}", repository.trim_end_matches('/'))),
                false => helm.arg(format!("--repo={repository}")).arg("--").arg(name),
            };
            self.run("helm", vec![helm], &format!("cannot fetch {title}"), place).map(drop)
        };
        let directory = self.renders.once(key.clone(), || cached(&key, is_exact(version), place, pull))?;
        let mut entries = fs::read_dir(&*directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let found = entries.find(|path| path.join("Chart.yaml").is_file());
        found.ok_or_else(|| {
            Gap::unreadable(format!("{title} is empty"), format!("delete {directory}"), place.clone()).into()
        })
    }

    /// A file with the objects of a remote base that is pinned to a version. Any other is left to kustomize.
    pub(super) fn cached_base(&self, url: &str, place: &Place) -> Option<PathBuf> {
        const FILE: &str = "base.yaml";
        let reference =
            url.split(['?', '&']).skip(1).find_map(|pair| pair.strip_prefix("ref=").or(pair.strip_prefix("version=")));
        reference.filter(|reference| is_exact(reference))?;
        let build = |directory: &Path| {
            let text = self.build_once(&json!({"resources": [url]}), &[], "cannot fetch a remote base", place)?;
            fs::write(directory.join(FILE), text).map_err(|error| scratch_failed(&error, place))
        };
        let key = format!("base\n{url}");
        self.renders
            .once(key.clone(), || cached(&key, true, place, build))
            .ok()
            .map(|directory| Path::new(&*directory).join(FILE))
    }
}
