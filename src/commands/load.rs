//! Joins each picked environment to its output directory.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::pick::{Need, Picked};
use super::project::Project;
use crate::environment::{self, Environment, StoredFile};
use crate::inventory::Inventory;
use crate::model::{Object, Origin};
use crate::paths;
use crate::source::{self, Found, Input};
use crate::system::failure::failure;

pub struct Loaded {
    pub environment: Environment,
    pub read: BTreeSet<Input>,
    pub notices: Vec<String>,
    pub is_stream: bool,
    /// Whether a kustomization or pointer leads to the output directory.
    pub is_synced: bool,
}

impl Project<'_> {
    /// The environments, with their output directories as they are in this tree.
    pub fn load(&self, need: Need, fix: bool) -> Result<Vec<Loaded>> {
        let load = |picked: Picked| {
            if let Some(path) =
                self.paths.iter().find(|path| paths::contains(&picked.out, path) && self.tree.is_dir(path))
            {
                return Err(failure(
                    format!("{path} is in the output directory {}, which holds only budgets", picked.out),
                    "give the directory of the workloads, or another `--out`",
                ));
            }
            let stored = self.tree.stored(&picked.out)?;
            Ok(self.assemble(picked, stored, Some(fix)))
        };
        self.pick(need)?.into_iter().map(load).collect()
    }

    /// `fix` is `None` where the source's files cannot be changed.
    pub fn assemble(&self, picked: Picked, stored: Vec<(String, String)>, fix: Option<bool>) -> Loaded {
        let Picked {
            found: Found { name, objects: mut source, read, reached, notices, .. },
            writer,
            out,
            version,
            nested,
        } = picked;
        let default_namespace = self.args.default_namespace.as_deref();
        default_namespace.inspect(|namespace| source.iter_mut().for_each(|object| object.place_in(namespace, false)));
        let own = stored.into_par_iter().filter(|(path, _)| !nested.iter().any(|other| paths::contains(other, path)));
        let mut files: Vec<_> =
            own.map(|(path, text)| (StoredFile::read(&path, text, self.decoder(), default_namespace), path)).collect();
        files.sort_by(|a, b| a.1.cmp(&b.1));
        let (mut stored, mut objects) = (BTreeMap::new(), Vec::new());
        for ((file, found), path) in files {
            stored.insert(path, file);
            objects.extend(found);
        }
        source::refuse_partials(&mut objects);
        let objects = environment::merge(objects, source, &stored);

        let to_edit = objects.iter().filter_map(|object| match (object, fix) {
            (Object::Budget(budget), Some(fix)) if fix || budget.is_managed() => Some(&*budget.limit_at.origin),
            _ => None,
        });
        let files: BTreeSet<&String> =
            to_edit.filter_map(|origin| if let Origin::File(path) = origin { Some(path) } else { None }).collect();
        let editable = files.into_iter().filter_map(|path| Some((path.clone(), self.tree.editable(path)?))).collect();
        let is_synced = reached.iter().any(|path| paths::contains(&out, path));
        let environment = Environment {
            name,
            writer,
            out,
            version,
            is_cluster: self.args.cluster,
            inventory: Inventory::new(objects),
            stored,
            editable,
        };
        Loaded { environment, read, notices, is_stream: self.args.is_stdin(), is_synced }
    }
}

/// Two writers never prune each other.
pub fn refuse_foreign_files(loaded: &[Loaded]) -> Result<()> {
    for (index, Loaded { environment, .. }) in loaded.iter().enumerate() {
        if let Some((path, whose)) = environment.foreign_file() {
            let help =
                "give each source its own `--out` or `--env`; to hand the directory over, delete its files first";
            return Err(failure(format!("{path} was generated {whose}"), help));
        } else if let Some(other) = loaded[..index].iter().find(|other| other.environment.out == environment.out) {
            let cause = format!(
                "environments {} and {} share the output directory {}",
                other.environment.name, environment.name, environment.out
            );
            return Err(failure(cause, "give each its own `out`"));
        }
    }
    Ok(())
}
