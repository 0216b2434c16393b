//! Several clusters at once, and budgets that are committed but not applied.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::cluster::{in_shop, namespace};
use crate::support::control_plane::ControlPlane;
use crate::support::dump::node;
use crate::support::manifests::*;
use crate::support::servers::{Server, TOKEN, free_port, git_backend};
use crate::support::{Sandbox, list, text};

#[test]
fn each_context_is_an_environment_and_one_that_is_down_hides_none() {
    let plane = ControlPlane::start("main");
    plane.apply(
        &(namespace("shop") + &deployment("web", 3) + &budget("web", "minAvailable: 3", "web")),
    );
    plane.kubectl("", "label namespace shop team=checkout").ok();
    plane.create(&node("n1", ""));

    let mut config: Value =
        serde_json::from_str(&std::fs::read_to_string(&plane.kubeconfig).unwrap()).unwrap();
    let down = json!({"name": "down", "cluster": {"server": format!("https://127.0.0.1:{}", free_port())}});
    config["clusters"] = json!([config["clusters"][0], down]);
    let context = |name: &str, cluster: &str| json!({"name": name, "context": {"cluster": cluster, "user": "test"}});
    config["contexts"] = json!([
        context("arn:aws:eks:eu/prod", "test"),
        context("lab", "test"),
        context("east", "down")
    ]);
    let own = "environments: [{name: prod, context: 'arn:aws:eks:eu/prod'}, {name: lab, checks: {blocks-drain: warning}}]";
    let sandbox = Sandbox::with(&[
        ("../home/.kube/config", &config.to_string()),
        ("pdbops.yaml", own),
    ]);

    let report = sandbox
        .pdbops("check --all-contexts --format json")
        .exits(2)
        .json();
    let first_finding = |it: &Value| {
        ["severity", "rule", "owner"]
            .map(|key| text(&it["findings"][0][key]))
            .join(" ")
    };
    assert_eq!(
        Vec::from_iter(list(&report["environments"]).iter().map(|it| format!(
            "{}: {}",
            text(&it["name"]),
            first_finding(it)
        ))),
        [
            "prod: error blocks-drain checkout",
            "east: error unreadable-input null",
            "lab: warning blocks-drain checkout"
        ]
    );
    let two = "--cluster --context lab --context arn:aws:eks:eu/prod";
    sandbox
        .pdbops(&format!("check {two}"))
        .exits(1)
        .says("Read 2 clusters");
    sandbox
        .pdbops(&format!("plan {two}"))
        .exits(2)
        .says("only `check` and `forecast`");
    sandbox
        .pdbops(&format!("forecast {two}"))
        .ok()
        .says("none stalls");

    let forecast = sandbox
        .pdbops("forecast --all-contexts --format json")
        .exits(2)
        .says("in east, cannot read")
        .json();
    let verdicts = list(&forecast["environments"])
        .iter()
        .map(|it| text(&it["verdict"]));
    assert_eq!(
        Vec::from_iter(verdicts),
        ["completes", "unknown", "completes"]
    );
    for format in ["text", "markdown", "html"] {
        sandbox
            .pdbops(&format!("forecast --all-contexts --format {format}"))
            .says("1 cluster could not be read");
    }

    sandbox
        .pdbops("check --all-contexts --metrics-file ../m.prom")
        .says("Read 2 clusters")
        .says("Unreadable: east");
    let metrics = sandbox.read("../m.prom");
    let about_east = Vec::from_iter(metrics.lines().filter(|it| it.contains("east")));
    assert_eq!(
        about_east,
        [r#"pdbops_input_complete{environment="east"} 0"#]
    );

    let with_current = |name: &str| {
        let mut config = config.clone();
        config["current-context"] = name.into();
        sandbox.write("../home/.kube/config", config.to_string());
    };
    with_current("east");
    sandbox
        .pdbops("check --cluster --env prod")
        .exits(1)
        .says("shop/web");
    sandbox
        .pdbops("check --cluster --env prod --context lab")
        .exits(2)
        .says("not lab");
    sandbox
        .pdbops("check --cluster --context lab")
        .exits(1)
        .says("add `--env lab`");
    with_current("arn:aws:eks:eu/prod");
    assert_eq!(
        sandbox.pdbops("check --cluster --format json").json()["environments"][0]["name"],
        "prod"
    );

    sandbox
        .pdbops("check --cluster --owner chekout")
        .exits(2)
        .says("belongs to owner `chekout`");
}

#[test]
fn a_budget_that_stays_unapplied_is_reported_from_little_history() {
    let plane = ControlPlane::start("main");
    plane.apply(&(namespace("shop") + &deployment("web", 3)));
    let mut sandbox = Sandbox::new();
    sandbox.with_origin();
    sandbox.set("KUBECONFIG", &plane.kubeconfig);
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);

    let (root, depths) = (
        sandbox.top.path().to_owned(),
        Arc::new(Mutex::new(Vec::<u32>::new())),
    );
    let asked = depths.clone();
    let server = Server::start(move |request| {
        let body = String::from_utf8_lossy(&request.body);
        let depth = body
            .split_once("deepen ")
            .and_then(|(_, rest)| rest.lines().next()?.parse::<u32>().ok());
        asked.lock().unwrap().extend(depth);
        git_backend(&root, request)
    });
    let command = format!(
        "push --cluster --env prod --repo {}/origin.git --branch main",
        server.url
    );
    let deepest = || {
        std::mem::take(&mut *depths.lock().unwrap())
            .into_iter()
            .max()
            .unwrap()
    };

    sandbox.pdbops(&command).ok().says("Pushed");
    sandbox.pdbops(&command).ok().never_says("not-applied");

    // The same files, with a long history that is years old.
    sandbox.git("pull -q origin main");
    sandbox.git("checkout -q --orphan old");
    let mut past = Sandbox::new();
    past.set("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    for _ in 0..30 {
        past.git(&format!(
            "-C {} commit -q --allow-empty -m old",
            sandbox.dir.display()
        ));
    }
    sandbox.git("branch -M main");
    sandbox.git("push -q --force origin main");
    deepest();
    sandbox
        .pdbops(&command)
        .ok()
        .says("warning[not-applied]")
        .says("the cluster does not have it");
    assert_eq!(deepest(), 1);

    sandbox.publish();
    sandbox.publish();
    sandbox
        .pdbops(&command)
        .ok()
        .says("was committed over 1h ago");
    assert_eq!(deepest(), 4);

    plane.apply(&sandbox.read("pdbs/prod/shop/web-pdbops.yaml"));
    sandbox.pdbops(&command).ok().never_says("not-applied");
    assert_eq!(deepest(), 1);

    // A new version has its hour, unless the config is less patient.
    in_shop(&plane, "scale deploy/web --replicas 8");
    sandbox.pdbops(&command).ok().says("Pushed");
    sandbox.pdbops(&command).ok().never_says("not-applied");
    sandbox.write("../impatient.yaml", "notAppliedAfter: 0s");
    sandbox
        .pdbops(&format!("{command} --config ../impatient.yaml"))
        .says("the cluster has `minAvailable: 2`");
}
