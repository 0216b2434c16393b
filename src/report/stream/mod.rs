//! The output of `pdbops inject`: a stream of manifests with the generated budgets added. The rest
//! of the stream stays byte for byte as it is.

mod resource_list;

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value as Json;

use crate::engine::plan::{Generated, Plan, manifest};
use crate::model::{Budget, SOURCE};
use crate::yaml::{self, Document, Node};

pub struct Stream<'a> {
    text: &'a str,
    has_manifests: bool,
    /// The budgets that an earlier run of pdbops generated, where they are whole documents.
    budgets: Vec<BudgetDocument>,
    /// Set if the stream is the input of a KRM function.
    resource_list: Option<Node<'a>>,
}

struct BudgetDocument {
    json: Json,
    /// Where it is in the stream's text.
    bytes: Range<usize>,
}

impl<'a> Stream<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut stream = Self {
            text,
            has_manifests: false,
            budgets: Vec::new(),
            resource_list: None,
        };
        for document in yaml::documents(text) {
            let Some(root) = parse_manifest(&document) else {
                continue;
            };
            stream.has_manifests = true;

            match root.get("kind").and_then(Node::as_str) {
                Some("ResourceList") => stream.resource_list = Some(root),
                Some(Budget::KIND) if document.text.contains(SOURCE) => {
                    let bytes = document.offset..document.offset + document.text.len();
                    stream.budgets.push(BudgetDocument {
                        json: root.to_json(),
                        bytes,
                    });
                }
                _ => {}
            }
        }
        stream
    }

    pub fn has_manifests(&self) -> bool {
        self.has_manifests
    }

    /// The `spec` of a ResourceList's `functionConfig`.
    pub fn function_config(&self) -> Option<Json> {
        let spec = self
            .resource_list
            .as_ref()?
            .get("functionConfig")?
            .get("spec")?
            .to_json();
        (!spec.is_null()).then_some(spec)
    }

    /// The names of the budgets that are documents of their own. One inside a list cannot be taken out.
    pub fn replaceable_budgets(&self) -> HashSet<&str> {
        self.budgets
            .iter()
            .filter_map(|document| document.json["metadata"]["name"].as_str())
            .collect()
    }

    /// The stream with the plan's budgets. A budget that an earlier run added stays where it is if
    /// it is still right, and is taken out if it is not.
    pub fn with_budgets(&self, plan: &Plan) -> String {
        let mut missing: Vec<&Generated> = plan.generated.iter().map(Box::as_ref).collect();
        if let Some(list) = &self.resource_list {
            return resource_list::with_items(self.text, list, &missing);
        }

        let mut text = self.text.to_owned();
        let ours: Vec<_> = self
            .budgets
            .iter()
            .filter(|it| it.belongs_to(plan))
            .collect();
        if !ours.is_empty() {
            let signature_of = |generated: &Generated| signature(&manifest::json(generated));
            let wanted: HashSet<_> = missing.iter().map(|it| signature_of(it)).collect();
            let present: HashSet<_> = ours.iter().map(|it| signature(&it.json)).collect();
            missing.retain(|generated| !present.contains(&signature_of(generated)));

            // From the end, so that one removal does not move the next.
            for outdated in ours
                .iter()
                .rev()
                .filter(|it| !wanted.contains(&signature(&it.json)))
            {
                text.replace_range(outdated.bytes.clone(), "");
            }
        }

        self.append(&mut text, &missing);
        text
    }

    fn append(&self, text: &mut String, budgets: &[&Generated]) {
        if !budgets.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        // kubectl decides between JSON and YAML by how a stream starts, and then takes no other.
        let start = self.text.trim_start_matches('\u{feff}').trim_start();
        let is_json = start.starts_with('{') && !self.text.contains("\n---");

        for generated in budgets {
            if is_json {
                *text += &format!("{:#}\n", manifest::json(generated));
            } else {
                *text += &format!("---\n{}", manifest::budget(generated));
            }
        }
    }
}

impl BudgetDocument {
    fn belongs_to(&self, plan: &Plan) -> bool {
        let metadata = &self.json["metadata"];
        metadata["annotations"][SOURCE] == plan.writer
            && plan.namespaces.include(metadata["namespace"].as_str())
    }
}

/// What makes two budgets the same. Whatever ran since the earlier run may have added annotations
/// or changed the layout.
fn signature(budget: &Json) -> String {
    let metadata = &budget["metadata"];
    format!(
        "{} {} {}",
        metadata["namespace"], metadata["name"], budget["spec"]
    )
}

/// The document's root if it is a manifest. The items of a list are not kept.
fn parse_manifest<'a>(document: &Document<'a>) -> Option<Node<'a>> {
    let root = document.parse_items(&mut drop).ok()?.root;
    root.is_manifest().then_some(root)
}

/// The manifests of several files as one stream. It starts with `---`, so that no reader takes it
/// for JSON.
pub fn join<'t>(files: impl Iterator<Item = &'t str>) -> String {
    let mut stream = String::new();
    for document in files.flat_map(yaml::documents) {
        if parse_manifest(&document).is_none() {
            continue;
        }
        if !document.text.starts_with("---") {
            stream += "---\n";
        }
        stream += document.text;
        if !document.text.ends_with('\n') {
            stream.push('\n');
        }
    }
    stream
}
