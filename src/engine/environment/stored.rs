//! The files in the output directory, and which of them pdbops generated.

use std::collections::{BTreeMap, HashSet};

use crate::decode::Decoder;
use crate::model::header::has_header;
use crate::model::names::is_namespace;
use crate::model::{Budget, Gap, Key, Limit, Object, Origin, Record, Reference, Selector, Str};
use crate::text::paths;
use crate::yaml;

/// Where the budget of this name is generated.
pub fn generated_path(out: &str, namespace: Option<&str>, name: &str) -> String {
    paths::join(out, &format!("{}/{name}.yaml", namespace.unwrap_or("_")))
}

/// A file in the output directory.
#[derive(Debug)]
pub struct StoredFile {
    pub text: String,
    pub is_manifest: bool,
    /// Whether it was generated, and can no longer be read, as after a merge conflict.
    pub is_damaged: bool,
    /// Empty unless pdbops generated the whole file.
    pub generated: Vec<StoredBudget>,
    /// Where the workload of a generated file was found, if the file says.
    pub record: Option<Record>,
}

/// A budget that an earlier run generated.
#[derive(Debug)]
pub struct StoredBudget {
    pub writer: Str,
    pub namespace: Option<Str>,
    pub name: Str,
    pub workload: Reference,
    pub limit: Option<Limit>,
    pub selector: Option<Selector>,
    /// Whether it is for a group, of which `workload` was the first member.
    pub is_for_group: bool,
}

impl StoredBudget {
    /// `None` if the budget lacks the annotations of a generated one.
    fn of(budget: &Budget) -> Option<Self> {
        let workload = budget.workload()?;
        Some(Self {
            writer: budget.writer.clone()?,
            namespace: budget.meta.namespace.clone(),
            name: budget.meta.name.clone(),
            workload: Reference {
                kind: workload.kind.into(),
                name: workload.name.into(),
            },
            limit: budget.limit,
            selector: budget.selector.clone(),
            is_for_group: budget.is_for_group(),
        })
    }

    pub fn workload_key(&self) -> Key<'_> {
        Key {
            namespace: self.namespace.as_deref(),
            name: &self.workload.name,
            kind: &self.workload.kind,
        }
    }
}

impl StoredFile {
    /// Reads a file, and gives the objects in it too.
    ///
    /// A file counts as generated if it has the header and holds nothing but generated budgets.
    /// Any other file is a person's, and so are the budgets in it, whatever their annotations say.
    pub fn read(
        path: &str,
        text: String,
        decoder: Decoder,
        default_namespace: Option<&str>,
    ) -> (Self, Vec<Object>) {
        let Contents {
            mut objects,
            manifests,
            other_documents,
        } = contents(path, &text, decoder);
        let has_header = has_header(&text);

        let mut generated = Vec::new();
        for object in &mut objects {
            if let Some(namespace) = default_namespace {
                object.default_namespace_to(namespace);
            }
            match object {
                Object::Budget(budget) => generated.extend(StoredBudget::of(budget)),
                Object::Gap(gap) if has_header => {
                    gap.help = "delete the file; the next run writes it again".to_owned();
                    let directory = paths::file_name(paths::parent(path));
                    if is_namespace(directory) {
                        gap.confine_to(directory);
                    }
                }
                _ => {}
            }
        }

        if !has_header || generated.len() != manifests + other_documents {
            generated.clear();
            for object in &mut objects {
                if let Object::Budget(budget) = object {
                    budget.writer = None;
                }
            }
        }

        let file = Self {
            is_manifest: manifests > 0,
            is_damaged: has_header
                && objects
                    .iter()
                    .filter_map(Object::gap)
                    .any(Gap::is_unreadable),
            record: Record::in_file(&text),
            generated,
            text,
        };
        (file, objects)
    }
}

#[derive(Default)]
struct Contents {
    objects: Vec<Object>,
    manifests: usize,
    /// The documents that are no manifests, but hold more than comments.
    other_documents: usize,
}

fn contents(path: &str, text: &str, decoder: Decoder) -> Contents {
    let mut contents = Contents::default();
    if paths::is_kustomization(path) {
        return contents;
    }

    let origin = Origin::File(path.to_owned()).into();
    for document in yaml::documents(text) {
        let mut lines = document.text.lines().map(str::trim_start);
        if decoder.document(text, &document, &origin, &mut contents.objects) {
            contents.manifests += 1;
        } else if lines.any(|line| !line.is_empty() && !line.starts_with('#')) {
            contents.other_documents += 1;
        }
    }
    contents
}

/// Joins the output directory's objects to the source's.
///
/// The source may include the output directory, through a kustomization for example, and then the
/// same file is read twice. For a generated file we keep the stored copy, because rendering may
/// rename its budget. For a hand-written file we keep the rendered copy, because that is applied.
pub fn merge_with_source(
    mut stored: Vec<Object>,
    mut source: Vec<Object>,
    files: &BTreeMap<String, StoredFile>,
) -> Vec<Object> {
    fn file_of(object: &Object) -> Option<&str> {
        object.meta()?.place.file()
    }

    let is_generated = |path: &str| {
        files
            .get(path)
            .is_some_and(|file| !file.generated.is_empty())
    };
    source.retain(|object| !file_of(object).is_some_and(is_generated));

    let read_twice: HashSet<&str> = source
        .iter()
        .filter_map(file_of)
        .filter(|path| files.contains_key(*path))
        .collect();
    stored.retain(|object| !file_of(object).is_some_and(|path| read_twice.contains(path)));

    stored.append(&mut source);
    stored
}
