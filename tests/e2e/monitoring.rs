//! The metrics and the alerts, with the real promtool and Pushgateway.

use serde_json::{Value, json};

use crate::support::dump::Dump;
use crate::support::manifests::*;
use crate::support::programs::{Api, Daemon, tools};
use crate::support::servers::free_port;
use crate::support::{PROJECT, Run, Sandbox, list, text};

fn promtool(sandbox: &Sandbox, input: &str, args: &str) -> Run {
    sandbox.pipe(input, &format!("{}/promtool {args}", tools("monitoring")))
}

#[test]
fn promtool_accepts_the_metrics_of_every_command() {
    let sandbox = Sandbox::with(&[
        ("a\"b\\c/web.yaml", &deployment("web", 3)),
        ("../dump.json", &stalling().text()),
    ]);
    sandbox.with_origin();
    for command in [
        "check",
        "plan a\"b\\c",
        "push --branch budgets",
        "write",
        "forecast ../dump.json",
        "check --env none",
    ] {
        sandbox.pdbops(&format!(
            "{command} --metrics-file ../run.prom --metrics-name a\"b\\c"
        ));
        let metrics = sandbox.read("../run.prom");
        assert!(
            metrics.contains("pdbops_last_run_timestamp_seconds{"),
            "{command}"
        );
        promtool(&sandbox, &metrics, "check metrics").ok();
        sandbox.remove("../run.prom");
    }
}

fn stalling() -> Dump {
    Dump::of_nodes("n1")
        .run("Deployment", "web", "n1", "")
        .budget("web", "minAvailable: 1")
}

#[test]
fn each_alert_fires_and_rests_as_its_tests_say() {
    let sandbox = Sandbox::new();
    let rule = sandbox.pdbops("init alerts").ok().documents().remove(0);
    sandbox.write("rules.json", rule["spec"].to_string());
    sandbox
        .run(&format!("cp {PROJECT}/fixtures/alerts/tests.yaml ."))
        .ok();
    promtool(&sandbox, "", "check rules rules.json").ok();
    promtool(&sandbox, "", "test rules tests.yaml").ok();
    for alert in list(&rule["spec"]["groups"][0]["rules"]) {
        assert!(sandbox.read("tests.yaml").contains(&text(&alert["alert"])));
    }
}

#[test]
fn a_failed_run_reports_to_the_pushgateway_and_keeps_the_last_success() {
    let (home, port) = (Sandbox::new(), free_port());
    let api = Api::new(format!("http://127.0.0.1:{port}"), String::new());
    let line = format!(
        "{}/prometheus-pushgateway --web.listen-address=127.0.0.1:{port} --persistence.file=",
        tools("monitoring")
    );
    let _gateway = Daemon::start(&home, "gateway", &line).until(|| api.is_healthy("/-/ready"));
    let group = |command: &str| {
        let groups = api.get("/api/v1/metrics");
        list(&groups["data"])
            .iter()
            .find(|it| it["labels"]["command"] == command)
            .unwrap()
            .clone()
    };
    let values = |group: &Value, name: &str| {
        Vec::from_iter(
            list(&group[name]["metrics"])
                .iter()
                .map(|it| text(&it["value"])),
        )
    };

    let sandbox = Sandbox::with(&[
        ("dev/web.yaml", &deployment("web", 3)),
        ("prod/web.yaml", &deployment("web", 3)),
    ]);
    let run = |args: &str| sandbox.pdbops(&format!("{args} --metrics-push {}", api.url));
    sandbox.write(
        "pdbops.yaml",
        "environments: [{name: dev, paths: [dev]}, {name: prod, paths: [prod]}]",
    );
    run("check").ok();
    assert_eq!(values(&group("check"), "pdbops_input_complete"), ["1", "1"]);
    sandbox.write("pdbops.yaml", "environments: [{name: prod, paths: [prod]}]");
    run("check").ok();
    let succeeded = group("check");
    assert_eq!(values(&succeeded, "pdbops_input_complete"), ["1"]);

    sandbox.write("pdbops.yaml", "broken: [");
    run("check").exits(2);
    let (failed, last_success) = (group("check"), "pdbops_last_success_timestamp_seconds");
    assert_eq!(values(&failed, "pdbops_last_run_success"), ["0"]);
    assert_eq!(failed[last_success], succeeded[last_success]);

    sandbox.remove("pdbops.yaml");
    sandbox.write("../dump.json", stalling().text());
    run("forecast ../dump.json --metrics-name pool/a").exits(1);
    assert_eq!(values(&group("forecast"), "pdbops_forecast_stalls"), ["1"]);
    assert_eq!(
        group("forecast")["labels"],
        json!({"job": "pdbops", "command": "forecast", "instance": "default", "name": "pool/a"})
    );

    let closed = format!(
        "check --metrics-push http://bot:hunter2-password@127.0.0.1:{}",
        free_port()
    );
    sandbox
        .pdbops(&closed)
        .exits(2)
        .says("cannot push the metrics")
        .never_says("hunter2");
}
