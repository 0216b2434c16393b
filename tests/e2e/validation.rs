//! pdbops and the API server agree on which budgets are valid.

use crate::support::control_plane::ControlPlane;
use crate::support::manifests::{object, workload};
use crate::support::{Sandbox, documents};

#[test]
fn the_api_server_refuses_exactly_the_budgets_that_pdbops_calls_invalid() {
    let values = [
        "1",
        "0",
        "-1",
        "'1'",
        "1.0",
        "1.5",
        "100%",
        "101%",
        "33.3%",
        "'-1%'",
        "'%'",
        "true",
        "2147483648",
        "null",
        "1, maxUnavailable: 1",
        "1, extra: 1",
    ];
    let selectors = [
        "{app: a}",
        "{matchLabels: {a: 1}}",
        "{matchLabels: {a: ''}}",
        "{matchLabels: {a b: c}}",
        "{matchLabels: {a: -b}}",
        "{matchExpressions: [{key: a, operator: In}]}",
        "{matchExpressions: [{key: a, operator: Exists, values: [b]}]}",
        "{matchExpressions: [{key: a, operator: Exists, values: []}]}",
        "null, unhealthyPodEvictionPolicy: Always",
    ];
    let mut specs = Vec::new();
    specs.extend(values.map(|value| format!("spec: {{minAvailable: {value}}}")));
    specs.extend(selectors.map(|selector| format!("spec: {{selector: {selector}}}")));

    let plane = ControlPlane::start("main");
    for spec in specs {
        let budget = object("policy/v1", "PodDisruptionBudget", "default/b", &spec);
        let check = Sandbox::new().pipe(&budget, "pdbops check - --format json");
        let is_invalid = check
            .errors_and_warnings()
            .iter()
            .any(|rule| rule == "invalid-budget");

        let answer = plane.kubectl(&budget, "create --dry-run=server -f -");
        assert_eq!(is_invalid, answer.code != 0, "{spec}: {}", answer.err);
    }
}

#[test]
fn label_values_that_look_like_other_types_reach_the_api_server_as_strings() {
    let labels = "a: 'on', b: '1_000', c: '2024-01-01', d: '0o10', e: 'N', f: '1e3'";
    let web = workload("Deployment", "default/web", 2, labels, "");
    let sandbox = Sandbox::with(&[("web.yaml", &web)]);
    sandbox.pdbops("write").ok();

    let plane = ControlPlane::start("main");
    for budget in [
        sandbox.read("pdbs/default/web-pdbops.yaml"),
        sandbox.run("kustomize build pdbs").ok().out,
    ] {
        let stored = plane
            .kubectl(&budget, "create --dry-run=server -o json -f -")
            .ok()
            .json();
        assert_eq!(
            stored["spec"]["selector"]["matchLabels"],
            documents(&web)[0]["spec"]["selector"]["matchLabels"]
        );
    }
}
