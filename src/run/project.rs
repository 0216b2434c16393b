//! A run's files and config, and the settings that follow from them and the flags together.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};

use super::home::{DEFAULT_OUT, Home, OutputInUse, has_config};
use super::{Request, environments};
use crate::config::{self, Config, EnvironmentEntry, Host, RepoEntry};
use crate::decode::Decoder;
use crate::engine::environment::Stray;
use crate::git::revisions::Revisions;
use crate::model::KubeVersion;
use crate::report::Directories;
use crate::source::repo::fetch::{Allowed, Fetcher};
use crate::source::repo::files::{Anchor, Tree};
use crate::source::repo::programs::{OrGap, Renders, user_cache};
use crate::source::repo::{ClusterFacts, Purpose, Repo, RepoOptions, deployers};
use crate::text::paths;

#[derive(Clone)]
pub struct Project<'a> {
    pub request: &'a Request,
    /// The files: those on disk, or those of a commit.
    pub tree: Tree,
    pub home: Home,
    pub config: Arc<Config>,
    /// The output directory of an environment that has no name. Those of the others are inside it.
    pub out: String,
    /// The directory that the config's paths start from.
    pub config_dir: String,
    /// The directories and files to read. Empty for standard input, and for a cluster that is not traced.
    pub paths: Vec<String>,
    /// Whether its environments are discovered, even where the config names some.
    pub ignores_named_environments: bool,
    pub purpose: Purpose,
    pub anchor: Anchor,
    /// Whether the run may delete or edit files. That takes evidence from every environment.
    pub changes_files: bool,
    pub renders: Arc<Renders>,
    pub fetcher: Arc<Fetcher>,
    pub cluster: Arc<ClusterFacts>,
    /// The branch that its files are from, if they are those of a commit.
    pub branch: Option<String>,
    /// Read when they are first needed.
    pub strays: OnceLock<OrGap<Arc<[Stray]>>>,
}

impl<'a> Project<'a> {
    pub fn in_current_directory(request: &'a Request) -> Result<Self> {
        let tree = Tree::current()?;
        if let Some(since) = &request.since {
            tree.set_revisions(
                Revisions::of_checkout(tree.git_root(".").as_deref(), Some(since)).into(),
            );
        }
        let home = Home::find(request, &tree);

        // A named environment is read whole, and most of it lies outside the current directory. So a run in a
        // part of one acts as if it had been started beside the config, with that part as its PATH.
        for directory in home.parents_that_name_environments(request, &tree) {
            let (moved_home, moved_tree) = Home::beside_config_in(&directory, &tree)?;
            let project = Self::open(request, moved_tree, moved_home)?;
            if environments::touches_named(&project) {
                tracing::info!(
                    "Paths start from the directory of {directory}/{}, which names the environments.",
                    config::FILE_NAME
                );
                return Ok(project);
            }
        }
        Self::open(request, tree, home)
    }

    pub fn open(request: &'a Request, tree: Tree, home: Home) -> Result<Self> {
        let paths = match request.repo_paths() {
            Some([]) => vec![home.started_in.clone()],
            Some(paths) => paths.iter().map(|path| home.given(&tree, path)).collect(),
            None => Vec::new(),
        };
        let source_dir = tree.common_directory(paths.iter());
        let (mut config, config_dir) = match &request.config {
            Some(file) => given_config(file, &tree, &source_dir)?,
            None => find_config(&tree, &home, &source_dir)?,
        };
        for rule in &request.deny {
            config.deny(*rule);
        }

        let mut project = Self {
            fetcher: fetcher(request, &config.remote),
            request,
            tree,
            home,
            out: DEFAULT_OUT.to_owned(),
            config: Arc::new(config),
            config_dir,
            paths,
            ignores_named_environments: false,
            purpose: Purpose::Analyse,
            anchor: Anchor::default(),
            changes_files: true,
            strays: OnceLock::new(),
            cluster: Arc::default(),
            branch: None,
            renders: Arc::new(Renders::new(cache(request).as_deref())),
        };
        project.choose_out();
        project.anchor = Anchor::new(&project.tree, &source_dir, &project.out);
        Ok(project)
    }

    /// Budgets stay where they are. So a folder that has its own keeps them, whatever a config further up
    /// says about output directories and environments.
    fn choose_out(&mut self) {
        // A config further up keeps its `out` for its named environments, which this run is in none of.
        let is_for_others =
            self.has_named_environments() && paths::file_name(&self.config_dir) == "..";
        match (&self.request.out, &self.config.out) {
            (Some(flag), _) => self.out = self.given(flag),
            (None, Some(configured)) if !is_for_others => {
                self.out = self.path_in_config(configured)
            }
            (None, _) => {}
        }

        let asks_for_named = self
            .request
            .env
            .as_ref()
            .is_some_and(|name| self.environment_entry(name).is_some());
        if let Some(OutputInUse { folder, out }) = &self.home.in_use
            && (*folder == self.config_dir || !asks_for_named)
        {
            self.ignores_named_environments =
                *folder != self.config_dir && self.holds(&self.config_dir, folder);
            self.out.clone_from(out);
        }
        self.ignores_named_environments |= is_for_others;
    }

    /// Whether `path` is `directory` or lies in it, even if that is a parent of the directory of the run.
    fn holds(&self, directory: &str, path: &str) -> bool {
        paths::below_from(&self.tree.root().to_string_lossy(), directory, path).is_some()
    }

    /// A path from the command line, as a path of the run.
    pub fn given(&self, path: &str) -> String {
        self.home.given(&self.tree, path)
    }

    /// The project with the top of the checkout as its PATH, to learn who else uses a file. Outside git,
    /// that is the directory of the run if the source is in it.
    pub fn of_whole_checkout<'r>(&self, request: &'r Request) -> Project<'r> {
        let source = self.tree.common_directory(self.paths.iter());
        Project {
            paths: vec![self.tree.ancestors(&source).pop().unwrap_or(source)],
            ignores_named_environments: false,
            purpose: Purpose::Prove,
            strays: OnceLock::new(),
            ..self.for_request(request)
        }
    }

    /// The same files and config, for other flags.
    pub fn for_request<'r>(&self, request: &'r Request) -> Project<'r> {
        Project {
            request,
            tree: self.tree.clone(),
            home: self.home.clone(),
            config: self.config.clone(),
            out: self.out.clone(),
            config_dir: self.config_dir.clone(),
            paths: self.paths.clone(),
            ignores_named_environments: self.ignores_named_environments,
            purpose: self.purpose,
            anchor: self.anchor.clone(),
            changes_files: self.changes_files,
            renders: self.renders.clone(),
            fetcher: self.fetcher.clone(),
            cluster: self.cluster.clone(),
            branch: self.branch.clone(),
            strays: self.strays.clone(),
        }
    }

    /// Whether the config says which paths make which environment.
    pub fn has_named_environments(&self) -> bool {
        !self.ignores_named_environments
            && self
                .config
                .environments
                .iter()
                .any(EnvironmentEntry::has_sources)
    }

    /// The project of a run in another directory of the checkout, which has a config of its own.
    pub fn with_config_in(&self, directory: &str) -> Result<Self> {
        let home = Home {
            started_in: directory.to_owned(),
            config_dir: Some(directory.to_owned()),
            in_use: None,
        };
        Ok(Self {
            ignores_named_environments: false,
            purpose: self.purpose,
            renders: self.renders.clone(),
            fetcher: self.fetcher.clone(),
            ..Self::open(self.request, self.tree.clone(), home)?
        })
    }

    /// A path that is written in the config, as a path of the run.
    pub fn path_in_config(&self, path: &str) -> String {
        self.tree.given(&paths::join(&self.config_dir, path))
    }

    pub fn environment_entry(&self, name: &str) -> Option<&EnvironmentEntry> {
        self.config.for_environment(name).entry
    }

    /// The output directory of the environment of this name.
    pub fn out_of(&self, name: &str) -> String {
        let configured = self
            .environment_entry(name)
            .and_then(|entry| entry.out.as_ref());
        if let (Some(configured), None) = (configured, &self.request.out) {
            return self.path_in_config(configured);
        }
        // A discovered environment is named after its path, which must not lead out of `out`.
        let parts: Vec<&str> = name
            .split('/')
            .filter(|part| !matches!(*part, "" | ".."))
            .collect();
        paths::join(&self.out, &parts.join("/"))
    }

    /// The output directories of the environments that the config names.
    pub fn configured_outs(&self) -> Vec<String> {
        let entries = self.config.environments.iter();
        entries.map(|entry| self.out_of(&entry.name.0)).collect()
    }

    /// Whether one of the paths to read is in this directory.
    pub fn has_path_in(&self, directory: &str) -> bool {
        self.paths
            .iter()
            .any(|path| paths::contains(directory, path))
    }

    /// Whether one of the paths to read holds this file or directory.
    pub fn reads(&self, path: &str) -> bool {
        self.paths
            .iter()
            .any(|directory| self.holds(directory, path))
    }

    pub fn version(&self) -> KubeVersion {
        let given = self.request.kube_version.or(self.config.kube_version);
        given.unwrap_or(KubeVersion::CURRENT)
    }

    pub fn decoder(&self) -> Decoder<'_> {
        Decoder {
            owner_keys: &self.config.owner_keys.0,
            holds: &self.config.holds,
            deployers: deployers::kinds(),
            is_tracking: self.request.trace.is_some() || self.request.owner_references,
            ..Decoder::new(&self.config.kinds)
        }
    }

    pub fn repo(&self) -> Repo<'_> {
        Repo::new(&self.tree, self.repo_options())
    }

    pub fn repo_options(&self) -> RepoOptions<'_> {
        // The walk skips output directories, unless it is asked to read inside one.
        let mut outs = self.configured_outs();
        outs.push(self.out.clone());
        outs.retain(|out| !self.has_path_in(out));

        let checkout = |entry: &RepoEntry| RepoEntry {
            url: entry.url.clone(),
            path: self.path_in_config(&entry.path),
        };
        RepoOptions {
            decoder: self.decoder(),
            exclude: &self.config.exclude,
            config_dir: &self.config_dir,
            outs,
            version: self.version(),
            api_versions: self
                .config
                .api_versions
                .iter()
                .map(|api| api.0.clone())
                .collect(),
            environments: &self.config.environments,
            cluster: &self.cluster,
            fetcher: &self.fetcher,
            unconfined_helmfile: self.request.unconfined_helmfile,
            timeout: self.request.timeout,
            purpose: self.purpose,
            anchor: &self.anchor,
            renders: &self.renders,
            clusters: &self.config.clusters,
            checkouts: self.config.repos.iter().map(checkout).collect(),
        }
    }

    pub fn directories(&self) -> Directories {
        let run = self.tree.root();
        let repository = self.tree.git_root(".").unwrap_or_else(|| run.to_owned());
        Directories {
            run: run.to_string_lossy().into_owned(),
            repository: repository.to_string_lossy().into_owned(),
        }
    }
}

fn cache(request: &Request) -> Option<PathBuf> {
    user_cache().filter(|_| !request.no_cache)
}

/// `listed` are the hosts of the config's `remote`.
pub fn fetcher(request: &Request, listed: &[Host]) -> Arc<Fetcher> {
    let allowed = if request.remote {
        Allowed::Any
    } else {
        Allowed::Listed(listed.to_vec())
    };
    Arc::new(Fetcher::new(
        allowed,
        cache(request).as_deref(),
        request.timeout,
    ))
}

/// The config of `--config`, and the directory that its paths start from. It is always a file on
/// disk, even when the manifests are read from a commit.
fn given_config(given: &str, tree: &Tree, source_dir: &str) -> Result<(Config, String)> {
    let disk = Tree::current()?;
    let file = disk.given(given);
    let config = read_config(&disk, &file)?;

    // A config that is kept elsewhere, such as one mounted into a pod, cannot mean paths from its
    // own directory.
    let is_outside_commit = tree.is_commit() && paths::escapes(&file);
    let is_above_source = paths::contains(paths::parent(&file), source_dir) && !is_outside_commit;
    let directory = if is_above_source {
        paths::parent(&file)
    } else {
        "."
    };
    Ok((config, directory.to_owned()))
}

/// The config of the run's home, else that in the directory of the run or of the source, else the defaults.
fn find_config(tree: &Tree, home: &Home, source_dir: &str) -> Result<(Config, String)> {
    let mut directories = home
        .config_dir
        .as_deref()
        .into_iter()
        .chain([".", source_dir]);
    if let Some(directory) = directories.find(|directory| has_config(tree, directory)) {
        let file = paths::join(directory, config::FILE_NAME);
        return Ok((read_config(tree, &file)?, directory.to_owned()));
    }
    let defaults = Config::parse("", config::FILE_NAME).map_err(|error| anyhow!(error))?;
    Ok((defaults, ".".to_owned()))
}

fn read_config(tree: &Tree, file: &str) -> Result<Config> {
    let text = tree
        .read(file)
        .with_context(|| format!("cannot read the config {file}"))?;
    Config::parse(&text, file).map_err(|error| anyhow!(error))
}
