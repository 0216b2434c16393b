//! Fetches remote charts, bases and repositories under `--remote`, and keeps exact versions in the user's cache.

mod charts;
pub mod stub;

pub use charts::ChartLoader;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::json;

use crate::model::{Cause, Gap, Place};
use crate::source::repo::graph::RemoteChart;
use crate::source::repo::programs::{OnFailure, OnceMap, OrGap, Programs, Renders, scratch_failed};
use crate::system::secrets::redact;
use crate::system::{progress, scratch};
use crate::text::digest::{Digest, digest};

pub const REMOTE_HELP: &str = "pass `--remote` to fetch it";
const CHART_SCHEMES: [&str; 3] = ["http://", "https://", "oci://"];
/// The file in which a remote base's objects are cached.
const BASE_FILE: &str = "base.yaml";

pub struct Fetcher {
    programs: Arc<Programs>,
    fetched: Arc<OnceMap<PathBuf>>,
    cache: Option<PathBuf>,
}

impl Fetcher {
    pub fn new(programs: Arc<Programs>, renders: &Renders) -> Self {
        Self {
            programs,
            fetched: renders.fetched.clone(),
            cache: renders.directory.clone(),
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.programs.allows_remote
    }

    /// The directory that holds a remote chart, unpacked.
    pub fn chart(&self, chart: &RemoteChart, place: &Place) -> OrGap<PathBuf> {
        let title = title_of(chart);
        let repository = &chart.repository;
        if !CHART_SCHEMES
            .iter()
            .any(|scheme| repository.starts_with(scheme))
        {
            let message = format!("{title} cannot be fetched");
            let help = "give its repository as an http, https or oci URL";
            return Err(Gap::not_visible(Cause::NotFetched, message, help, place.clone()).into());
        }
        if !self.is_enabled() {
            let message = format!("{title} was not fetched");
            return Err(
                Gap::not_visible(Cause::NotFetched, message, REMOTE_HELP, place.clone()).into(),
            );
        }

        let key = format!("chart\n{repository}\n{}\n{}", chart.name, chart.version);
        let directory = self.fetched.insert_cloned(Digest::of(&key), |_| {
            let pull = |directory: &Path| self.pull(chart, directory, place);
            if is_exact(&chart.version) {
                fetch_into_user_cache(self.cache.as_deref(), &key, place, pull)
            } else {
                fetch_into_scratch(place, pull)
            }
        })?;

        chart_in(&directory).ok_or_else(|| {
            let help = format!("delete {}", directory.display());
            Gap::unreadable(
                Cause::NotFetched,
                format!("{title} is empty"),
                help,
                place.clone(),
            )
            .into()
        })
    }

    fn pull(&self, chart: &RemoteChart, directory: &Path, place: &Place) -> OrGap<()> {
        let _step = progress::step(format!("fetching {}", title_of(chart)));
        let helm_cache = scratch::directory().map_err(scratch_failed(place))?;
        let mut helm = Command::new("helm");
        helm.env("HELM_CACHE_HOME", helm_cache);
        helm.args(["pull", "--untar", "--untardir"]).arg(directory);
        if chart.plain_http {
            helm.arg("--plain-http");
        }
        if !chart.version.is_empty() {
            helm.arg(format!("--version={}", chart.version));
        }

        if chart.repository.starts_with("oci://") {
            let registry = chart.repository.trim_end_matches('/');
            helm.arg("--").arg(format!("{registry}/{}", chart.name));
        } else {
            helm.arg(format!("--repo={}", chart.repository));
            helm.arg("--").arg(&chart.name);
        }

        let summary = format!("cannot fetch {}", title_of(chart));
        self.programs.helm(helm, &OnFailure::new(summary, place))?;
        Ok(())
    }

    /// A file with the objects of a remote base that is pinned to an exact version. Any other base,
    /// and one that cannot be fetched, is left to kustomize.
    pub fn pinned_base(&self, url: &str, place: &Place) -> Option<PathBuf> {
        if !is_exact(git_ref(url)?) {
            return None;
        }

        let build = |directory: &Path| {
            let body = json!({"resources": [url]});
            let summary = "cannot fetch a remote base".to_owned();
            let on_failure = OnFailure::new(summary, place);
            let text = self
                .programs
                .kustomize_in_scratch(&body, &[], &on_failure)?;
            fs::write(directory.join(BASE_FILE), text).map_err(scratch_failed(place))
        };
        let key = format!("base\n{url}");
        let fetch = || fetch_into_user_cache(self.cache.as_deref(), &key, place, build);
        let directory = self
            .fetched
            .insert_cloned(Digest::of(&key), |_| fetch())
            .ok()?;
        Some(directory.join(BASE_FILE))
    }

    /// The directory that holds the files of a git repository at a branch, tag or commit. A failure's
    /// message completes a sentence about the repository.
    pub fn repository(&self, url: &str, revision: &str, place: &Place) -> OrGap<PathBuf> {
        let key = format!("repository\n{url}\n{revision}");
        self.fetched.insert_cloned(Digest::of(&key), |_| {
            let check_out = |directory: &Path| self.check_out(url, revision, directory, place);
            if is_exact(revision) {
                fetch_into_user_cache(self.cache.as_deref(), &key, place, check_out)
            } else {
                fetch_into_scratch(place, check_out)
            }
        })
    }

    fn check_out(&self, url: &str, revision: &str, directory: &Path, place: &Place) -> OrGap<()> {
        let _step = progress::step(format!("fetching {url}"));
        let git_directory = scratch::directory().map_err(scratch_failed(place))?;
        let on_failure = OnFailure::new("cannot be fetched".to_owned(), place);
        for arguments in [
            &["init", "--quiet", "--template="][..],
            &[
                "fetch",
                "--quiet",
                "--depth=1",
                "--no-tags",
                "--",
                url,
                revision,
            ],
            &["checkout", "--quiet", "--force", "FETCH_HEAD"],
        ] {
            // The address is the repo's to choose, so it must not lead to this machine's files.
            let mut git = Command::new("git");
            git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
            git.env("GIT_DIR", &git_directory)
                .env("GIT_WORK_TREE", directory);
            git.env("GIT_LFS_SKIP_SMUDGE", "1")
                .env_remove("GIT_INDEX_FILE");
            git.args(["-c", "core.hooksPath=/dev/null"]).args(arguments);
            self.programs.run("git", [git], &on_failure)?;
        }
        Ok(())
    }
}

/// The subdirectory that `helm pull` unpacked a chart into.
fn chart_in(directory: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(directory).ok()?.flatten();
    entries
        .map(|entry| entry.path())
        .find(|path| path.join("Chart.yaml").is_file())
}

/// The branch, tag or commit that a remote base's URL asks for.
fn git_ref(url: &str) -> Option<&str> {
    let mut parameters = url.split(['?', '&']).skip(1);
    parameters.find_map(|pair| pair.strip_prefix("ref=").or(pair.strip_prefix("version=")))
}

/// Whether it is a version number or a commit id, neither of which is expected to move.
fn is_exact(version: &str) -> bool {
    let is_commit = version.len() == 40 && version.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_range = version.contains([' ', '|']);

    let core = version.trim_start_matches('v').split(['-', '+']).next();
    let numbers: Vec<&str> = core.unwrap_or_default().split('.').collect();
    let is_release = numbers.len() == 3 && numbers.iter().all(|part| part.parse::<u64>().is_ok());

    is_commit || (is_release && !is_range)
}

/// Has `fetch` fill an empty directory, unless the user's cache has that already. The directory
/// appears whole or not at all. If the cache cannot be written, scratch space is used.
fn fetch_into_user_cache(
    cache: Option<&Path>,
    key: &str,
    place: &Place,
    fetch: impl FnOnce(&Path) -> OrGap<()>,
) -> OrGap<PathBuf> {
    let Some(cache) = cache.filter(|it| fs::create_dir_all(it).is_ok()) else {
        return fetch_into_scratch(place, fetch);
    };
    let directory = cache.join(digest(key, 32));
    if directory.is_dir() {
        return Ok(directory);
    }

    let Ok(staging) = scratch::directory_in(cache) else {
        return fetch_into_scratch(place, fetch);
    };
    fetch(&staging)?;

    // The rename also fails if another run has fetched the same in the meantime, which is fine.
    match fs::rename(&staging, &directory) {
        Err(error) if !directory.is_dir() => Err(scratch_failed(place)(error)),
        _ => Ok(directory),
    }
}

fn fetch_into_scratch(place: &Place, fetch: impl FnOnce(&Path) -> OrGap<()>) -> OrGap<PathBuf> {
    let directory = scratch::directory().map_err(scratch_failed(place))?;
    fetch(&directory)?;
    Ok(directory)
}

fn title_of(chart: &RemoteChart) -> String {
    redact(&format!(
        "the chart {} from {}",
        chart.name, chart.repository
    ))
}
