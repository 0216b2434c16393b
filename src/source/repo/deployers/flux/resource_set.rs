//! Turns a ResourceSet of the Flux Operator into the manifests that it applies.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::look_up;
use crate::model::{FLUX_OPERATOR_RECONCILE, GitOpsObject, Reach};
use crate::source::repo::deployers::Deployer;
use crate::source::repo::deployers::context::Context;
use crate::source::repo::deployers::gaps::{cannot_render, template_failed};
use crate::source::repo::graph::{Root, Target};
use crate::source::repo::programs::OrGap;
use crate::source::repo::render::Dialect;
use crate::yaml;
use crate::yaml::json::{first_document, items, strings, text};

inventory::submit!(Deployer {
    known_fields: "inputs inputsFrom inputStrategy resources resourcesTemplate steps.name steps.resources \
        steps.resourcesTemplate steps.timeout dependsOn serviceAccountName wait",
    inputs: |set, referable| providers(set, referable).flatten().collect(),
    ..Deployer::new("fluxcd.controlplane.io", "ResourceSet", targets)
});

fn targets(set: &GitOpsObject, context: Context) -> Vec<Target> {
    let (inputs, is_whole) = inputs(set, context);
    let mut target = match resources(set, &inputs, context) {
        Ok(resources) => {
            let documents: Vec<String> = resources
                .iter()
                .map(|it| format!("---\n{it:#}\n"))
                .collect();
            Target::of_root(Root::Inline {
                text: documents.concat(),
                place: set.meta.place.clone(),
            })
        }
        Err(gap) => gap.into(),
    };
    if !is_whole {
        target.gaps.push(cannot_render(
            set,
            "takes inputs that the repo alone cannot tell",
        ));
    }

    for gap in &mut target.gaps {
        gap.reach = Reach::Everywhere;
    }
    vec![target]
}

/// The inputs that can be known, and whether those are all.
fn inputs(set: &GitOpsObject, context: Context) -> (Vec<Value>, bool) {
    let spec = &set.body;
    if spec["inputStrategy"]["name"] == "Permute" {
        return (Vec::new(), false);
    }

    let mut inputs: Vec<Value> = items(&spec["inputs"])
        .iter()
        .map(|it| with_provider(it, set))
        .collect();
    let mut is_whole = true;
    for provider in providers(set, context.in_environment) {
        match provider.filter(|provider| provider.body["type"] == "Static") {
            Some(provider) => inputs.push(with_provider(&provider.body["defaultValues"], provider)),
            None => is_whole = false,
        }
    }
    if inputs.is_empty() && is_whole {
        inputs.push(json!({"inputs": {}}));
    }
    (inputs, is_whole)
}

/// One for each entry of `inputsFrom`; `None` if it is not among `referable`.
fn providers<'a>(
    set: &GitOpsObject,
    referable: &'a [GitOpsObject],
) -> impl Iterator<Item = Option<&'a GitOpsObject>> {
    items(&set.body["inputsFrom"]).iter().map(move |reference| {
        let reference = json!({"kind": "ResourceSetInputProvider", "name": reference["name"]});
        look_up(referable, &reference, set)
    })
}

fn with_provider(input: &Value, provider: &GitOpsObject) -> Value {
    let meta = &provider.meta;
    let mut input = input.as_object().cloned().unwrap_or_default();
    let provider = json!({"apiVersion": meta.api_version, "kind": meta.kind, "name": meta.name, "namespace": meta.namespace});
    input.insert("provider".to_owned(), provider);
    json!({"inputs": input})
}

/// Each object once, as the first input that gives it has it.
fn resources(set: &GitOpsObject, inputs: &[Value], context: Context) -> OrGap<Vec<Value>> {
    let steps: Vec<&Value> = items(&set.body["steps"])
        .iter()
        .chain([&set.body])
        .collect();
    let listed: Vec<&Value> = steps
        .iter()
        .flat_map(|step| items(&step["resources"]))
        .collect();
    let whole_texts: Vec<&str> = steps
        .iter()
        .filter_map(|step| text(&step["resourcesTemplate"]))
        .collect();

    let mut texts: Vec<&str> = listed
        .iter()
        .copied()
        .flat_map(strings)
        .filter(|it| it.contains("<<"))
        .collect();
    texts.extend(&whole_texts);
    let results = context
        .renderer
        .go_templates
        .render(Dialect::ResourceSet, &texts, inputs, set)
        .map_err(|failure| template_failed(set, &failure))?;

    let mut resources = Vec::new();
    for results in results {
        let by_text: HashMap<&str, String> = texts.iter().copied().zip(results).collect();
        resources.extend(listed.iter().map(|resource| filled(resource, &by_text)));
        for text in &whole_texts {
            let documents = yaml::to_json(&by_text[text]);
            resources.extend(
                documents
                    .map_err(|_| cannot_render(set, "has a template that does not give YAML"))?,
            );
        }
    }

    let mut seen = HashSet::new();
    resources.retain(|it| {
        let metadata = &it["metadata"];
        let key = json!([it["kind"], metadata["namespace"], metadata["name"]]);
        metadata["annotations"][FLUX_OPERATOR_RECONCILE] != "disabled" && seen.insert(key)
    });
    Ok(resources)
}

/// The operator writes a resource as YAML, fills that in, and parses it again. So a string that
/// needs no quotes there may turn into a number, or into anything else.
fn filled(value: &Value, by_text: &HashMap<&str, String>) -> Value {
    match value {
        Value::String(text) => match by_text.get(text.as_str()) {
            Some(result) if !text.contains('\n') && first_document(text) == *text => {
                first_document(result)
            }
            Some(result) => result.as_str().into(),
            None => value.clone(),
        },
        Value::Array(items) => items.iter().map(|it| filled(it, by_text)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, it)| {
                (
                    by_text.get(key.as_str()).unwrap_or(key),
                    filled(it, by_text),
                )
            })
            .collect(),
        _ => value.clone(),
    }
}
