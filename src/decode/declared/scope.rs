//! The variables that the templates of a `kinds` entry see, and the ways to read their results.

use std::collections::BTreeMap;

use minijinja::Value;
use minijinja::value::{Rest, ValueKind};

use crate::decode::field::Field;
use crate::decode::kinds::Repetition;
use crate::decode::problem::{Problem, Result};
use crate::decode::selector;
use crate::model::names::{is_label_key, is_label_value};
use crate::model::{Declared, Labels, Meta, NO_NAMESPACE_YET, Selector};
use crate::text::template::{self, Template};

/// A count in a resource is anyone's to set, and each repetition is a workload.
const MOST_REPETITIONS: usize = 1000;

#[derive(Clone)]
pub struct Scope<'d> {
    root: Field<'d>,
    pub resource: &'d Meta,
    variables: BTreeMap<String, Value>,
}

impl<'d> Scope<'d> {
    pub fn of(root: &Field<'d>, resource: &'d Meta) -> Self {
        let mut variables = BTreeMap::new();
        for key in ["apiVersion", "kind", "metadata", "spec", "status"] {
            if root.get(key).is_set() {
                variables.insert(key.to_owned(), template::context(&root.get(key).to_json()));
            }
        }
        variables.insert("name".to_owned(), resource.name.as_str().into());
        variables.insert(
            "ns".to_owned(),
            resource.namespace().unwrap_or(NO_NAMESPACE_YET).into(),
        );
        Self {
            root: *root,
            resource,
            variables,
        }
    }

    /// Adds the function `count(labels)`, which gives how many of these pods have those labels. Given several
    /// maps, it counts the pods that fit any.
    pub fn counting(mut self, workloads: &[Declared]) -> Self {
        let pods: Vec<(Labels, u32)> = workloads
            .iter()
            .map(|it| (it.workload.labels.clone(), it.workload.sizes.min))
            .collect();
        let count = move |wanted: Rest<Value>| -> u64 {
            let fits = |labels| wanted.is_empty() || wanted.iter().any(|it| has_all(labels, it));
            let chosen = pods.iter().filter(|(labels, _)| fits(labels));
            chosen.map(|(_, size)| u64::from(*size)).sum()
        };
        self.variables
            .insert("count".to_owned(), Value::from_function(count));
        self
    }

    /// One scope for each time that an entry applies.
    pub fn repeated(&self, repetition: &Repetition) -> Result<Vec<Self>> {
        let mut scopes = Vec::new();
        for (index, item) in self.items(repetition.each)?.into_iter().enumerate() {
            let mut scope = self.clone();
            scope.variables.extend([
                ("index".to_owned(), index.into()),
                ("item".to_owned(), item),
            ]);

            let mut more = Vec::new();
            for (name, template) in repetition.variables {
                more.push((name.clone(), scope.value(template)?));
            }
            scope.variables.extend(more);
            if scope.flag(repetition.when)?.unwrap_or(true) {
                scopes.push(scope);
            }
        }
        Ok(scopes)
    }

    fn items(&self, each: Option<&Template>) -> Result<Vec<Value>> {
        let Some(each) = each else {
            return Ok(vec![Value::UNDEFINED]);
        };
        let value = self.value(each)?;
        let items: Vec<Value> = match (value.kind(), value.as_usize()) {
            (ValueKind::Undefined | ValueKind::None, _) => Vec::new(),
            (ValueKind::Number, Some(count)) => (0..count.min(MOST_REPETITIONS + 1))
                .map(Value::from)
                .collect(),
            (ValueKind::Seq | ValueKind::Iterable, _) => value
                .try_iter()
                .into_iter()
                .flatten()
                .take(MOST_REPETITIONS + 1)
                .collect(),
            _ => {
                return Err(self.problem(format!(
                    "its `each` gives `{value}`, which is not a list or a count"
                )));
            }
        };
        if items.len() > MOST_REPETITIONS {
            return Err(self.problem(format!(
                "its `each` gives more than {MOST_REPETITIONS} items"
            )));
        }
        Ok(items)
    }

    fn value(&self, template: &Template) -> Result<Value> {
        let context = Value::from(self.variables.clone());
        template::evaluate(template.as_str(), &context).map_err(|message| self.problem(message))
    }

    /// It is empty for a field that is absent or null.
    pub fn text(&self, template: &Template) -> Result<String> {
        let value = self.value(template)?;
        Ok(match value.kind() {
            ValueKind::Undefined | ValueKind::None => String::new(),
            ValueKind::Bool => value.is_true().to_string(),
            _ => value.to_string().trim().to_owned(),
        })
    }

    /// `None` if there is no template, or if it gives nothing.
    pub fn optional_text(&self, template: Option<&Template>) -> Result<Option<String>> {
        let text = template.map(|it| self.text(it)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    pub fn flag(&self, template: Option<&Template>) -> Result<Option<bool>> {
        let value = template.map(|it| self.value(it)).transpose()?;
        Ok(value.as_ref().map(template::is_true))
    }

    /// The field at a path such as `spec.nodeSets.0.count`, which may be absent.
    pub fn field(&self, path: Option<&Template>) -> Result<Option<Field<'d>>> {
        Ok(self.optional_text(path)?.map(|path| self.field_at(&path)))
    }

    pub fn field_at(&self, path: &str) -> Field<'d> {
        self.root.at_path(path)
    }

    /// A label that gives nothing is left out, unless all are required.
    pub fn labels(
        &self,
        templates: &BTreeMap<String, Template>,
        are_required: bool,
    ) -> Result<Labels> {
        let mut labels = Vec::new();
        for (key, template) in templates {
            let value = self.text(template)?;
            if !is_label_key(key) || !is_label_value(&value) || (value.is_empty() && are_required) {
                return Err(self.problem(format!(
                    "its label `{key}` renders as `{value}`, which is not valid"
                )));
            }
            labels.extend((!value.is_empty()).then_some((key.as_str(), value)));
        }
        Ok(Labels::from_iter(labels))
    }

    /// These labels, with the requirements of a field that is a label selector or a plain map.
    pub fn selector(&self, labels: &Labels, field: Option<Field>) -> Result<Selector> {
        let more = match field {
            Some(it) if it.get("matchLabels").is_set() || it.get("matchExpressions").is_set() => {
                selector::decode(&it)?
            }
            Some(it) => Selector::of(&it.labels()?),
            None => Selector::default(),
        };
        Ok([Selector::of(labels), more]
            .iter()
            .flat_map(Selector::requirements)
            .cloned()
            .collect())
    }

    pub fn problem(&self, message: String) -> Problem {
        let help = format!(
            "fix the resource, or the entry for {} under `kinds`",
            self.resource.kind
        );
        self.root.at(&["metadata", "name"]).problem(message, help)
    }
}

fn has_all(labels: &Labels, wanted: &Value) -> bool {
    let mut keys = wanted.try_iter().into_iter().flatten();
    keys.all(|key| {
        labels.get(&key.to_string()) == wanted.get_item(&key).unwrap_or_default().as_str()
    })
}
