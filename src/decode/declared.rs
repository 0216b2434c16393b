//! A custom resource of a declared kind, as the workloads that its operator makes.

use super::field::{Field, Result};
use super::{Type, meta};
use crate::config::{KindDefinition, PodsDefinition, Template};
use crate::model::names::{is_label_key, is_label_value, is_object_name};
use crate::model::{Class, Declared, Labels, Meta, Object, Reference, Selector, Sizes, Workload};
use crate::template;

pub fn decode(root: &Field, of: Type, definition: &KindDefinition, found: &mut Vec<Object>) -> Result<()> {
    let meta = meta::decode(root, of)?;
    let resource = template::context(&root.to_json());
    for pods in &definition.pods {
        let declared = declare(&meta, pods, &resource).map_err(|message| {
            root.at(&["metadata", "name"])
                .problem(message, format!("mend the resource, or the entry for {} under `kinds`", of.kind))
        })?;
        found.push(Object::Declared(Box::new(declared)));
    }
    Ok(())
}

fn declare(meta: &Meta, pods: &PodsDefinition, resource: &minijinja::Value) -> std::result::Result<Declared, String> {
    let fill = |text: &str| template::render(text, resource).map(|text| text.trim().to_owned());
    let named = fill(&pods.workload.0)?;
    let is_kind = |kind: &str| !kind.is_empty() && kind.bytes().all(|b| b.is_ascii_alphanumeric());
    let Some((kind, name)) = named.split_once('/').filter(|(kind, name)| is_kind(kind) && is_object_name(name)) else {
        return Err(format!("its `workload` comes to `{named}`, which is not a Kind/name"));
    };
    let size = match fill(&pods.replicas.0)?.as_str() {
        "" | "none" | "None" => 1,
        text => text.parse().map_err(|_| format!("its `replicas` comes to `{text}`, which is not a number"))?,
    };
    let label = |(key, Template(text)): (&String, &Template)| match fill(text)? {
        value if is_label_key(key) && is_label_value(&value) && !value.is_empty() => Ok((key.clone(), value)),
        value => Err(format!("its label `{key}` comes to `{value}`, which is not valid")),
    };
    let labels: Labels = pods.labels.iter().map(label).collect::<std::result::Result<_, _>>()?;

    let own = Meta { kind: kind.into(), name: name.into(), uid: None, controller: None, ..meta.clone() };
    let mut workload = Workload::new(own, Class::of_scalable(kind), labels, Sizes::fixed(size));
    workload.selector = Selector::of(&workload.labels);
    let operator_budget = pods.operator_budget.as_ref().map(|name| fill(&name.0)).transpose()?.map(Into::into);
    workload.made_from = Some(Box::new(Reference { kind: meta.kind.clone(), name: meta.name.clone() }));
    Ok(Declared { workload, operator_budget })
}
