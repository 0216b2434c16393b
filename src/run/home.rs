//! Finds the config and the output directory that a run belongs to, wherever a person starts it.

use std::path::Path;

use anyhow::Result;

use super::{Request, Source};
use crate::config::{self, Config, EnvironmentEntry};
use crate::model::{Area, Record};
use crate::source::repo::files::{Anchor, Tree};
use crate::source::repo::scan::Kustomization;
use crate::text::paths;

pub const DEFAULT_OUT: &str = "pdbs";

/// All its paths are paths of the run.
#[derive(Clone)]
pub struct Home {
    /// The directory that paths on the command line start from.
    pub started_in: String,
    pub config_dir: Option<String>,
    pub in_use: Option<OutputInUse>,
}

/// An output directory that an earlier run has written for the same source.
#[derive(Clone)]
pub struct OutputInUse {
    /// The directory that the earlier run belonged to.
    pub folder: String,
    pub out: String,
}

impl Default for Home {
    /// For a run that looks no further than its own directory and its source's.
    fn default() -> Self {
        Self {
            started_in: ".".to_owned(),
            config_dir: None,
            in_use: None,
        }
    }
}

impl Home {
    /// The home, and `tree` as it is seen from the directory of the run.
    pub fn find(request: &Request, tree: Tree) -> Result<(Self, Tree)> {
        if request.config.is_some() {
            return Ok((Self::default(), tree));
        }
        let given: Vec<String> = match &request.source {
            Source::Paths(paths) => paths.iter().map(|path| tree.given(path)).collect(),
            Source::Stdin | Source::Cluster { .. } => Vec::new(),
        };
        let (source, parents) = (tree.common_directory(given.iter()), tree.ancestors("."));
        let own = match &request.out {
            Some(out) => is_written(&tree, &tree.given(out)).then(|| OutputInUse {
                folder: ".".to_owned(),
                out: tree.given(out),
            }),
            None => own_output(&tree, &source, &parents),
        };

        // As with git and cargo, the config may be in any parent up to the top of the checkout.
        let mut directories = own
            .as_ref()
            .map_or(Vec::new(), |own| tree.ancestors(&own.folder));
        directories.retain(|directory| !parents.contains(directory));
        directories.extend([".".to_owned(), source.clone()]);
        directories.extend(parents.iter().cloned());
        let config_dir = directories
            .into_iter()
            .find(|directory| has_config(&tree, directory));

        let mut home = Self {
            config_dir,
            in_use: own,
            ..Self::default()
        };
        if home.in_use.is_some() || !request.source.is_paths() {
            return Ok((home, tree));
        }
        if let Some(directory) = home
            .config_dir
            .as_ref()
            .filter(|directory| parents[1..].contains(directory))
            && config_in(&tree, directory).is_some_and(|config| {
                config
                    .environments
                    .iter()
                    .any(EnvironmentEntry::has_sources)
            })
        {
            return Self::moved_to(directory, &tree);
        }
        if request.out.is_none() {
            let depth = parents
                .iter()
                .position(|directory| has_config(&tree, directory))
                .unwrap_or(parents.len());
            home.in_use = parents
                .iter()
                .take(depth + 1)
                .skip(1)
                .find_map(|folder| output_above(&tree, folder, &source));
        }
        Ok((home, tree))
    }

    /// A named environment is read whole, and most of it lies outside the current directory. So the run
    /// acts as if it had been started beside the config, with the person's directory as its PATH.
    fn moved_to(config_dir: &str, tree: &Tree) -> Result<(Self, Tree)> {
        let moved = tree.seen_from(config_dir)?;
        let started_in = tree
            .root()
            .strip_prefix(moved.root())
            .map(Path::to_string_lossy)?
            .into_owned();
        tracing::info!(
            "{config_dir}/{} names the environments, so paths start at {config_dir}.",
            config::FILE_NAME
        );
        Ok((
            Self {
                started_in,
                config_dir: Some(".".to_owned()),
                in_use: None,
            },
            moved,
        ))
    }

    pub fn has_config_in_parent(&self) -> bool {
        self.started_in != "."
            || self
                .config_dir
                .as_ref()
                .is_some_and(|directory| paths::file_name(directory) == "..")
    }

    /// A path from the command line as a path of the run.
    pub fn given(&self, tree: &Tree, path: &str) -> String {
        tree.given(&paths::join(&self.started_in, path))
    }
}

/// A link that leads nowhere counts, so that it is an error and not a silent return to the defaults.
pub fn has_config(tree: &Tree, directory: &str) -> bool {
    let file = paths::join(directory, config::FILE_NAME);
    tree.is_file(&file) || tree.absolute(&file).is_symlink()
}

/// One that does not parse is reported later, if it turns out to be the one in use.
fn config_in(tree: &Tree, directory: &str) -> Option<Config> {
    let file = paths::join(directory, config::FILE_NAME);
    Config::parse(&tree.is_file(&file).then(|| tree.read(&file))?.ok()?, &file).ok()
}

/// Where a run in this folder would write.
fn out_of(tree: &Tree, folder: &str) -> String {
    let configured = config_in(tree, folder).and_then(|config| config.out);
    tree.given(&paths::join(
        folder,
        configured.as_deref().unwrap_or(DEFAULT_OUT),
    ))
}

/// Whether one environment's budgets have been written directly in this directory.
fn is_written(tree: &Tree, out: &str) -> bool {
    Kustomization::load_generated(tree, out).is_some()
}

/// The nearest folder with generated files of its own, from the source up to the current directory.
/// `parents` are that and those above it.
fn own_output(tree: &Tree, source: &str, parents: &[String]) -> Option<OutputInUse> {
    let is_in_this_checkout = |directory: &str| {
        !paths::escapes(directory)
            || tree
                .git_root(".")
                .is_some_and(|top| tree.git_root(directory) == Some(top))
    };
    let mut folders = tree.ancestors(source);
    folders.retain(|directory| !parents.contains(directory) && is_in_this_checkout(directory));
    // Where the config is in the current directory, it alone says where the output is.
    if !has_config(tree, ".") {
        folders.push(".".to_owned());
    }
    let mut outputs = folders.into_iter().map(|folder| OutputInUse {
        out: out_of(tree, &folder),
        folder,
    });
    outputs.find(|output| tree.has_generated_files(&output.out))
}

/// An output directory further up may be another cluster's, or another team's. It counts only if a run
/// that read `source`, or a part of it, has written there.
fn output_above(tree: &Tree, folder: &str, source: &str) -> Option<OutputInUse> {
    let mut out = out_of(tree, folder);
    let anchor = Anchor::new(tree, source, &out);
    let area = Area::Path(anchor.record(tree, source)?);

    // An environment that `--env` has picked is in a directory of its name, which is its path.
    let name = paths::below_from(&tree.root().to_string_lossy(), folder, source)?;
    if is_written(tree, &paths::join(&out, &name)) {
        out = paths::join(&out, &name);
    }
    let mut records = tree
        .stored(&out)
        .ok()?
        .into_iter()
        .filter_map(|(_, text)| Record::in_file(&text));
    let is_from_source =
        records.any(|record| record.area.contains(&area) || area.contains(&record.area));
    is_from_source.then(|| OutputInUse {
        folder: folder.to_owned(),
        out,
    })
}
