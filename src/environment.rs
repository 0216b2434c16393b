//! Everything that a run has read about one environment: the whole input of the pure core.

use std::collections::{BTreeMap, HashSet};

use crate::decode::Decoder;
use crate::inventory::Inventory;
use crate::model::{Budget, Key, KubeVersion, Limit, Object, Origin, Reference, Str};
use crate::plan::manifest::HEADER;
use crate::{paths, yaml};

/// A budget that an earlier run generated.
#[derive(Debug)]
pub struct Earlier {
    pub writer: Str,
    pub namespace: Option<Str>,
    pub name: Str,
    pub workload: Reference,
    pub limit: Option<Limit>,
}

impl Earlier {
    pub fn workload_key(&self) -> Key<'_> {
        (self.namespace.as_deref(), &self.workload.name, &self.workload.kind)
    }

    fn of(budget: &Budget) -> Option<Self> {
        let (kind, name) = budget.workload()?;
        Some(Self {
            writer: budget.writer.clone()?,
            namespace: budget.meta.namespace.clone(),
            name: budget.meta.name.clone(),
            workload: Reference { kind: kind.into(), name: name.into() },
            limit: budget.limit,
        })
    }
}

/// A file in the output directory.
#[derive(Debug)]
pub struct StoredFile {
    pub text: String,
    pub is_manifest: bool,
    /// Empty unless pdbops generated the whole file.
    pub generated: Vec<Earlier>,
}

impl StoredFile {
    /// A file counts as generated if it has the header and holds nothing but generated budgets. Any
    /// other is a person's, and so are the budgets in it, whatever their annotations say.
    pub fn read(path: &str, text: String, decoder: Decoder, default_namespace: Option<&str>) -> (Self, Vec<Object>) {
        let origin = Origin::File(path.to_owned()).into();
        let (mut objects, mut manifests, mut others) = (Vec::new(), 0, 0);
        for document in yaml::documents(&text).iter().filter(|_| !paths::is_kustomization(path)) {
            if decoder.document(&text, document, &origin, &mut objects) {
                manifests += 1;
            } else if document.text.lines().any(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
                others += 1;
            }
        }
        let mut generated = Vec::new();
        for object in &mut objects {
            default_namespace.inspect(|namespace| object.place_in(namespace, false));
            match object {
                Object::Budget(budget) => generated.extend(Earlier::of(budget)),
                Object::Gap(gap) if has_header(&text) => {
                    "delete the file; the next run writes it again".clone_into(&mut gap.help)
                }
                _ => {}
            }
        }
        if !has_header(&text) || generated.len() != manifests + others {
            generated.clear();
            for object in &mut objects {
                if let Object::Budget(budget) = object {
                    budget.writer = None;
                }
            }
        }
        (Self { text, is_manifest: manifests > 0, generated }, objects)
    }
}

/// A formatter or a licence tool may have put lines above it.
pub fn has_header(text: &str) -> bool {
    let mut preamble = text
        .trim_start_matches('\u{feff}')
        .lines()
        .take_while(|line| line.starts_with('#') || matches!(line.trim(), "" | "---"));
    preamble.any(|line| line.starts_with(HEADER))
}

#[derive(Debug)]
pub struct Environment {
    pub name: String,
    /// The value of `pdbops.dev/source` on this run's budgets.
    pub writer: String,
    pub out: String,
    pub version: KubeVersion,
    pub is_cluster: bool,
    pub inventory: Inventory,
    /// The output directory's YAML and JSON files, by path.
    pub stored: BTreeMap<String, StoredFile>,
    /// The text of the files outside it in which this run may edit a budget.
    pub editable: BTreeMap<String, String>,
}

impl Environment {
    /// The files that this source generated.
    pub fn own_files(&self) -> impl Iterator<Item = (&String, &StoredFile)> {
        self.stored.iter().filter(|(_, file)| self.owns(file))
    }

    pub fn owns(&self, file: &StoredFile) -> bool {
        !file.generated.is_empty() && file.generated.iter().all(|earlier| earlier.writer == self.writer)
    }

    /// The text of a file that this run may change.
    pub fn text_of(&self, path: &str) -> Option<&str> {
        self.stored.get(path).map(|file| &file.text).or(self.editable.get(path)).map(String::as_str)
    }

    /// A file in the output directory that another run keeps, and which run that is.
    pub fn foreign_file(&self) -> Option<(&str, String)> {
        self.stored.iter().filter(|(_, file)| !file.generated.is_empty()).find_map(|(path, file)| {
            let other_out = paths::parent(paths::parent(path));
            let whose = match file.generated.iter().find(|earlier| earlier.writer != self.writer) {
                Some(other) => format!("from source `{}`, and this run's is `{}`", other.writer, self.writer),
                None if other_out != self.out && paths::contains(&self.out, other_out) => {
                    format!("for the output directory {other_out}, and this run's is {}", self.out)
                }
                None => return None,
            };
            Some((path.as_str(), whose))
        })
    }
}

/// Joins the output directory's objects to the source's. A kustomization or pointer may reach that
/// directory too: a generated budget then counts as stored, since rendering may rename it, and a
/// hand-written one as rendered, since that is what is applied.
pub fn merge(mut stored: Vec<Object>, mut source: Vec<Object>, files: &BTreeMap<String, StoredFile>) -> Vec<Object> {
    fn file_of(object: &Object) -> Option<&str> {
        object.meta()?.place.file()
    }
    source
        .retain(|object| file_of(object).and_then(|path| files.get(path)).is_none_or(|file| file.generated.is_empty()));
    let reached: HashSet<&str> = source.iter().filter_map(file_of).filter(|path| files.contains_key(*path)).collect();
    stored.retain(|object| file_of(object).is_none_or(|path| !reached.contains(path)));
    stored.append(&mut source);
    stored
}
