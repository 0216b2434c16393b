//! Random overlay trees and layers of values, judged by what the real kustomize and helm print.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;

/// What one overlay or one layer of values sets.
#[derive(Clone, Copy, Debug)]
struct Layer {
    replicas: Option<u32>,
    min_available: Option<u32>,
    /// Which of the ways to write it, or which earlier overlay to build on.
    choice: usize,
}

fn layer() -> impl Strategy<Value = Layer> {
    let number = |chance| proptest::option::weighted(chance, 1..6_u32);
    (number(0.7), number(0.35), 0..12_usize).prop_map(|(replicas, min_available, choice)| Layer {
        replicas,
        min_available,
        choice,
    })
}

/// An environment, by the command that prints it.
struct Environment {
    command: String,
    /// Whether another builds on it, so that it may have no safe edit.
    is_extended: bool,
}

fn overlay_tree(sandbox: &Sandbox, layers: &[Layer]) -> Vec<Environment> {
    sandbox.write(
        "base/all.yaml",
        deployment("web", 3)
            + &budget("web", "minAvailable: 2 # why", "web")
            + &deployment("api", 2),
    );
    sandbox.write("base/kustomization.yaml", "resources: [all.yaml]\n");

    let (mut environments, mut config) = (Vec::<Environment>::new(), "environments:\n".to_owned());
    for (index, layer) in layers.iter().enumerate() {
        let parent = Some(layer.choice / 3).filter(|it| *it < index);
        let mut text = format!(
            "# overlay\nresources:\n- ../{}\n",
            parent.map_or("base".to_owned(), |it| format!("e{it}"))
        );
        text.extend(
            layer
                .replicas
                .map(|count| format!("replicas: [{{name: web, count: {count}}}]\n")),
        );
        if let Some(count) = layer.min_available {
            let merge = object(
                "policy/v1",
                "PodDisruptionBudget",
                "shop/web",
                &format!("spec:\n  minAvailable: {count}"),
            );
            sandbox.write(&format!("e{index}/patch.yaml"), &merge);
            text += &match layer.choice % 3 {
                0 => "patches: [{path: patch.yaml}]\n".to_owned(),
                1 => format!(
                    "patches:\n- patch: |\n{}",
                    String::from_iter(merge.lines().skip(1).map(|it| format!("    {it}\n")))
                ),
                _ => format!(
                    "patches:\n- target: {{name: web, kind: PodDisruptionBudget}}\n  patch: '[{{\"op\": \"add\", \"path\": \"/spec/minAvailable\", \"value\": {count}}}]'\n"
                ),
            };
        }
        sandbox.write(&format!("e{index}/kustomization.yaml"), text);
        config += &format!("- {{name: e{index}, paths: [e{index}]}}\n");
        if let Some(parent) = parent {
            environments[parent].is_extended = true;
        }
        environments.push(Environment {
            command: format!("kustomize build e{index}"),
            is_extended: false,
        });
    }
    sandbox.write("pdbops.yaml", config);
    environments
}

fn layers_of_values(sandbox: &Sandbox, layers: &[Layer]) -> Vec<Environment> {
    let values = |layer: &Layer| {
        let mut text = "# values\nport: 2\n".to_owned();
        text.extend(
            layer
                .min_available
                .map(|count| format!("pdb:\n  minAvailable: {count} # why\n")),
        );
        text.extend(layer.replicas.map(|count| format!("replicas: {count}\n")));
        text
    };
    sandbox.chart_with_budget(
        "chart",
        "replicas: 3\npdb:\n  minAvailable: 2\n",
        "{{- toYaml .Values.pdb | nindent 2 }}",
    );
    sandbox.write("common.yaml", values(&layers[0]));

    let (mut environments, mut config) = (Vec::new(), "environments:\n".to_owned());
    for (index, layer) in layers.iter().enumerate().skip(1) {
        let own = format!("e{index}.yaml");
        let files = [vec!["common.yaml", &own], vec![&own]][layer.choice % 2].clone();
        sandbox.write(&own, values(layer));
        let source = format!(
            "path: chart, helm: {{valueFiles: [/{}]}}",
            files.join(", /")
        );
        sandbox.write(
            &format!("argocd/e{index}/web.yaml"),
            application("web", ORIGIN, &source),
        );
        config += &format!("- {{name: e{index}, paths: [argocd/e{index}]}}\n");
        environments.push(Environment {
            command: format!("helm template web chart -f {}", files.join(" -f ")),
            is_extended: false,
        });
    }
    sandbox.write("pdbops.yaml", config);
    environments
}

/// The objects without the budget's number, and how many evictions that allows.
fn printed(sandbox: &Sandbox, environment: &Environment) -> (Vec<Value>, u64) {
    let mut objects = sandbox.run(&environment.command).ok().documents();
    let web = objects
        .iter()
        .find(|it| it["kind"] == "Deployment" && it["metadata"]["name"] == "web");
    let pods = web.unwrap()["spec"]["replicas"].as_u64().unwrap();

    let budget = objects
        .iter_mut()
        .find(|it| it["kind"] == "PodDisruptionBudget")
        .unwrap();
    let mut take = |key: &str| {
        budget["spec"]
            .as_object_mut()
            .unwrap()
            .remove(key)
            .and_then(|it| it.as_u64())
    };
    let allowed = match (take("minAvailable"), take("maxUnavailable")) {
        (Some(min), None) => pods.saturating_sub(min),
        (None, Some(max)) => max.min(pods),
        fields => panic!("the budget has {fields:?}"),
    };
    (objects, allowed)
}

fn check_at_random(write: fn(&Sandbox, &[Layer]) -> Vec<Environment>) {
    let config = Config {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    };
    let fixed = Cell::new(0);
    let result = TestRunner::new(config).run(&proptest::collection::vec(layer(), 3..5), |layers| {
        let sandbox = checkout(&[]);
        let environments = write(&sandbox, &layers);
        let before: Vec<_> = environments
            .iter()
            .map(|it| printed(&sandbox, it))
            .collect();
        let comments = || {
            String::from_iter(sandbox.contents(".").into_values())
                .matches("# why")
                .count()
        };
        let comments_before = comments();

        let run = sandbox.pdbops("write --fix").ok();
        for (environment, (objects, allowed)) in environments.iter().zip(before) {
            let after = printed(&sandbox, environment);
            prop_assert_eq!(after.0, objects);
            match allowed {
                0 => prop_assert!(after.1 > 0 || environment.is_extended, "{}", run.err),
                _ => prop_assert_eq!(after.1, allowed),
            }
            fixed.set(fixed.get() + usize::from(after.1 > allowed));
        }
        prop_assert_eq!(comments(), comments_before);
        sandbox.pdbops("plan --fix --exit-code").ok();
        Ok(())
    });
    result.unwrap();
    assert!(fixed.get() >= 10, "only {} budgets were fixed", fixed.get());
}

#[test]
fn a_fix_in_an_overlay_tree_changes_nothing_else() {
    check_at_random(overlay_tree);
}

#[test]
fn a_fix_in_layers_of_values_changes_nothing_else() {
    check_at_random(layers_of_values);
}
