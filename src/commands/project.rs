//! A run's tree and config, and what follows from them and the flags together.

use anyhow::{Context, Result, anyhow};

use crate::analysis::Options;
use crate::cli::{ChangeArgs, SourceArgs};
use crate::config::{self, ChartEntry, Config};
use crate::decode::Decoder;
use crate::model::KubeVersion;
use crate::paths;
use crate::source::Reader;
use crate::source::tree::Tree;
use crate::system::failure::failure;

const DEFAULT_OUT: &str = "pdbs";

pub struct Project<'a> {
    pub args: &'a SourceArgs,
    pub tree: Tree,
    pub config: Config,
    /// The directory that the config's paths start from.
    pub config_dir: String,
    /// Empty for a cluster or standard input.
    pub paths: Vec<String>,
}

impl<'a> Project<'a> {
    pub fn here(args: &'a SourceArgs) -> Result<Self> {
        Self::open(args, Tree::current()?)
    }

    pub fn open(args: &'a SourceArgs, tree: Tree) -> Result<Self> {
        anyhow::ensure!(!args.is_stdin() || args.paths.len() == 1, "`-` cannot be given together with other paths");
        let paths: Vec<String> = match () {
            () if args.cluster || args.is_stdin() => Vec::new(),
            () if args.paths.is_empty() => vec![".".to_owned()],
            () => args.paths.iter().map(|path| tree.given(path)).collect(),
        };
        let source_dir = tree.common_directory(paths.iter());
        let (config, config_dir) = match &args.config {
            // It is a file of this machine, even when the manifests are in a commit.
            Some(given) => {
                let here = Tree::current()?;
                let file = here.given(given);
                let is_above_source =
                    paths::contains(paths::parent(&file), &source_dir) && (!tree.is_commit() || !paths::escapes(&file));
                (read_config(&here, &file)?, if is_above_source { paths::parent(&file) } else { "." }.to_owned())
            }
            None => match [".", &source_dir]
                .map(|directory| paths::join(directory, config::FILE_NAME))
                .into_iter()
                .find(|file| tree.is_file(file) || tree.absolute(file).is_symlink())
            {
                Some(file) => (read_config(&tree, &file)?, paths::parent(&file).to_owned()),
                None => (Config::parse("", config::FILE_NAME).map_err(|error| anyhow!(error))?, ".".to_owned()),
            },
        };
        Ok(Self { args, tree, config, config_dir, paths })
    }

    pub fn in_config(&self, path: &str) -> String {
        self.tree.given(&paths::join(&self.config_dir, path))
    }

    /// The output directory of an environment that has no name.
    pub fn out(&self) -> String {
        let configured = || self.config.out.as_ref().map(|out| self.in_config(out));
        self.args.out.as_ref().map(|out| self.tree.given(out)).or_else(configured).unwrap_or(DEFAULT_OUT.to_owned())
    }

    pub fn out_of(&self, name: &str) -> String {
        let entry =
            self.config.environments.iter().find(|entry| entry.name.0 == name).filter(|_| self.args.out.is_none());
        // A discovered environment's name is a path, which may lead anywhere.
        let inside: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | "..")).collect();
        entry
            .and_then(|entry| entry.out.as_ref())
            .map_or_else(|| paths::join(&self.out(), &inside.join("/")), |out| self.in_config(out))
    }

    pub fn version(&self) -> KubeVersion {
        self.args.kube_version.or(self.config.kube_version).unwrap_or(KubeVersion::CURRENT)
    }

    pub fn decoder(&self) -> Decoder<'_> {
        Decoder { kinds: &self.config.kinds }
    }

    pub fn options(&self, change: &ChangeArgs) -> Options {
        let SourceArgs { namespaces, owner_references, .. } = self.args;
        Options {
            namespaces: namespaces.clone(),
            fix: change.fix,
            allow_prune: change.allow_prune,
            owner_references: *owner_references,
            is_synced_branch: false,
        }
    }

    pub fn reader(&self) -> Reader<'_> {
        let named = self.config.environments.iter().map(|entry| self.out_of(&entry.name.0));
        let holds_source = |out: &String| self.paths.iter().any(|path| paths::contains(out, path));
        Reader {
            tree: &self.tree,
            decoder: self.decoder(),
            exclude: &self.config.exclude,
            config_dir: &self.config_dir,
            outs: named.chain([self.out()]).filter(|out| !holds_source(out)).collect(),
            version: self.version(),
            api_versions: Vec::new(),
            remote: self.args.remote,
            is_verbatim: false,
            timeout: self.args.timeout(),
            renders: Default::default(),
        }
    }

    pub fn configured_charts(&self, entries: &[ChartEntry]) -> Vec<ChartEntry> {
        let resolve = |entry: &ChartEntry| ChartEntry {
            path: self.in_config(&entry.path),
            values: entry.values.iter().map(|file| self.in_config(file)).collect(),
            namespace: entry.namespace.clone().or(self.args.default_namespace.clone()),
            release: entry.release.clone(),
        };
        entries.iter().map(resolve).collect()
    }

    /// The charts to render: the config's that are under a PATH, and each PATH that is one, with the flags on top.
    pub fn charts(&self) -> Result<Vec<ChartEntry>> {
        let SourceArgs { release, values, default_namespace, .. } = self.args;
        let mut charts = self.configured_charts(&self.config.charts);
        charts.retain(|chart| self.paths.iter().any(|path| paths::contains(path, &chart.path)));
        let given: Vec<&String> = self.paths.iter().filter(|path| self.tree.is_chart(path)).collect();
        if given.is_empty() && (release.is_some() || !values.is_empty()) {
            return Err(failure(
                "`--release` and `--values` are for a chart, and no PATH is one",
                "give the chart's directory as the PATH",
            ));
        }
        for path in given {
            if !charts.iter().any(|chart| chart.path == *path) {
                charts.push(ChartEntry {
                    path: path.clone(),
                    namespace: default_namespace.clone(),
                    ..ChartEntry::default()
                });
            }
            for chart in charts.iter_mut().filter(|chart| chart.path == *path) {
                chart.release = release.clone().or(chart.release.take());
                chart.values.extend(values.iter().map(|file| self.tree.given(file)));
            }
        }
        Ok(charts)
    }

    /// The run's directory and the top of its repository, both absolute.
    pub fn roots(&self) -> (String, String) {
        let top = self.tree.git_root(".").unwrap_or(self.tree.root().to_owned());
        (self.tree.root().to_string_lossy().into_owned(), top.to_string_lossy().into_owned())
    }
}

fn read_config(tree: &Tree, file: &str) -> Result<Config> {
    let text = tree.read(file).with_context(|| format!("cannot read the config {file}"))?;
    Config::parse(&text, file).map_err(|error| anyhow!(error))
}
