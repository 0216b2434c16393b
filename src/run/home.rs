//! Finds the config and the output directory that a run belongs to, wherever a person starts it.

use std::path::Path;

use anyhow::Result;

use super::Request;
use crate::config::{self, Config, EnvironmentEntry};
use crate::model::header::has_header;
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
    pub fn find(request: &Request, tree: &Tree) -> Self {
        if request.config.is_some() {
            return Self::default();
        }
        let given = Vec::from_iter(
            request
                .repo_paths()
                .into_iter()
                .flatten()
                .map(|path| tree.given(path)),
        );
        let (source, parents) = (tree.common_directory(given.iter()), tree.ancestors("."));
        let in_use = match &request.out {
            Some(out) => is_written(tree, &tree.given(out)).then(|| OutputInUse {
                folder: ".".to_owned(),
                out: tree.given(out),
            }),
            None if request.repo_paths().is_some() => nearest_output(tree, &source, &parents),
            None => None,
        };
        let in_use =
            in_use.or_else(|| output_of_current_directory(tree).filter(|_| request.out.is_none()));

        // As with git and cargo, the config may be in any parent up to the top of the checkout.
        let mut directories = in_use
            .as_ref()
            .map_or(Vec::new(), |output| tree.ancestors(&output.folder));
        directories.retain(|directory| !parents.contains(directory));
        directories.extend([".".to_owned(), source]);
        directories.extend(parents);
        let config_dir = directories
            .into_iter()
            .find(|directory| has_config(tree, directory));
        Self {
            config_dir,
            in_use,
            ..Self::default()
        }
    }

    /// The parents whose configs have environments that the source may be a part of. One beyond the nearest
    /// config counts only if it has written budgets, and the nearest does not say where they go.
    pub fn parents_that_name_environments(&self, request: &Request, tree: &Tree) -> Vec<String> {
        let Some(nearest) = self
            .config_dir
            .as_ref()
            .filter(|_| self.in_use.is_none() && request.repo_paths().is_some())
        else {
            return Vec::new();
        };
        let has_its_own_output = config_in(tree, nearest).is_some_and(|config| says_where(&config));
        let mut parents = tree.ancestors(".").split_off(1);
        parents.retain(|directory| {
            let names_some = config_in(tree, directory).is_some_and(|config| {
                config
                    .environments
                    .iter()
                    .any(EnvironmentEntry::has_sources)
            });
            names_some
                && (directory == nearest
                    || (!has_its_own_output && tree.has_generated_files(&out_of(tree, directory))))
        });
        parents
    }

    /// The home of a run that has moved up to a parent, and `tree` as it is seen from there.
    pub fn beside_config_in(parent: &str, tree: &Tree) -> Result<(Self, Tree)> {
        let moved = tree.seen_from(parent)?;
        let started_in = tree
            .root()
            .strip_prefix(moved.root())
            .map(Path::to_string_lossy)?
            .into_owned();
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

fn says_where(config: &Config) -> bool {
    config.out.is_some() || !config.environments.is_empty()
}

/// Looks from the source up, as far as the first config that says where budgets go. `parents` are the
/// current directory and those above it.
fn nearest_output(tree: &Tree, source: &str, parents: &[String]) -> Option<OutputInUse> {
    let is_in_this_checkout = |directory: &str| {
        !paths::escapes(directory)
            || tree
                .git_root(".")
                .is_some_and(|top| tree.git_root(directory) == Some(top))
    };
    let mut below = tree.ancestors(source);
    below.retain(|directory| !parents.contains(directory) && is_in_this_checkout(directory));
    if let Some(output) = below
        .iter()
        .find_map(|folder| output_for(tree, folder, source))
    {
        return Some(output);
    }
    if parents.len() == 1 || tree.has_generated_files(&out_of(tree, ".")) {
        return None;
    }

    let last = parents
        .iter()
        .position(|directory| config_in(tree, directory).is_some_and(|config| says_where(&config)));
    let mut above = parents
        .iter()
        .take(last.unwrap_or(parents.len()) + 1)
        .skip(1);
    above.find_map(|folder| output_for(tree, folder, source))
}

/// What runs here have written while no config further up applied to them. Beside a config of its own,
/// that config alone says where the output is.
fn output_of_current_directory(tree: &Tree) -> Option<OutputInUse> {
    let has_config_above = tree
        .ancestors(".")
        .iter()
        .any(|directory| has_config(tree, directory));
    if has_config(tree, ".") || !has_config_above {
        return None;
    }
    let is_of_named = |(_, record): &(String, Option<Record>)| {
        matches!(
            record,
            Some(Record {
                area: Area::Environment(_),
                ..
            })
        )
    };
    let files = generated_files(tree, DEFAULT_OUT);
    (!files.iter().all(is_of_named)).then(|| OutputInUse {
        folder: ".".to_owned(),
        out: DEFAULT_OUT.to_owned(),
    })
}

/// A folder's output may be another cluster's, or another team's. It counts only if a run that read
/// `source`, or a part of it, has written there.
fn output_for(tree: &Tree, folder: &str, source: &str) -> Option<OutputInUse> {
    let whole = out_of(tree, folder);
    let files = generated_files(tree, &whole);
    let area = Area::Path(Anchor::new(tree, source, &whole).record(tree, source)?);
    let is_from_source = |record: &Option<Record>| match record.as_ref().map(|record| &record.area)
    {
        Some(Area::Environment(_)) => {
            has_config(tree, folder) && paths::contains(folder, source) && !paths::escapes(folder)
        }
        Some(recorded) => recorded.contains(&area) || area.contains(recorded),
        None => folder == source,
    };

    // A file is at `<out>/<namespace>/<name>.yaml`, and an environment that `--env` has picked has an
    // output directory of its own, named by its path.
    let name = paths::below_from(&tree.root().to_string_lossy(), folder, source)?;
    let own = paths::join(&whole, &name);
    let outs = files
        .iter()
        .filter(|(_, record)| is_from_source(record))
        .map(|(path, record)| (paths::parent(paths::parent(path)), record));
    let mut found = None;
    for (out, record) in outs {
        let is_of_named = matches!(
            record,
            Some(Record {
                area: Area::Environment(_),
                ..
            })
        );
        if !is_of_named && (paths::contains(&own, out) || is_written(tree, &own)) {
            found = Some(own);
            break;
        }
        if is_of_named || out == whole || out == paths::parent(&whole) {
            found = Some(whole.clone());
        }
    }
    Some(OutputInUse {
        folder: folder.to_owned(),
        out: found?,
    })
}

/// The path of each generated budget's file, and where it says that its workload was found.
fn generated_files(tree: &Tree, out: &str) -> Vec<(String, Option<Record>)> {
    let files = tree
        .stored(out)
        .into_iter()
        .flatten()
        .filter(|(path, text)| has_header(text) && !paths::is_kustomization(path));
    files
        .map(|(path, text)| (path, Record::in_file(&text)))
        .collect()
}
