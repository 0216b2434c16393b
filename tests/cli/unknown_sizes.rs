//! No default stands in for a size that is not known.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::manifests::*;

fn of_unknown_size() -> String {
    deployment("web", 3).replace("replicas: 3", "replicas: ${N}")
}

#[test]
fn it_gets_max_unavailable_and_every_report_says_why() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &of_unknown_size()),
        ("api.yaml", &deployment("api", 3)),
    ]);
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        [
            "shop/api-pdbops minAvailable=2",
            "shop/web-pdbops maxUnavailable=25%"
        ]
    );
    sandbox
        .pdbops("explain web")
        .ok()
        .says("unknown: its `replicas` holds a variable");

    let report = sandbox.pdbops("plan --format json").ok();
    let [api, web] = &report.all("workloads")[..] else {
        panic!("{}", report.out);
    };
    assert_eq!(api["size"], json!({"state": "known"}));
    assert_eq!(web["size"]["state"], "unknown");
    assert!(web["replicas"]["min"].is_u64());
    assert_eq!(report.all("budgets")[1]["evictions"], json!(null));
}

#[test]
fn its_stored_count_becomes_max_unavailable_once_and_it_holds_no_other_budget() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 8)),
        ("api.yaml", &deployment("api", 3)),
    ]);
    sandbox.pdbops("write").ok();

    sandbox.write("web.yaml", of_unknown_size());
    sandbox.remove("api.yaml");
    sandbox
        .pdbops("write")
        .ok()
        .says("minAvailable 6 → maxUnavailable 25%")
        .says("1 budget updated, 1 deleted");
    sandbox.pdbops("plan --exit-code").ok();
}

#[test]
fn a_verdict_is_given_only_if_it_holds_at_every_size() {
    for (limit, expected) in [
        ("minAvailable: 5", &[][..]),
        ("maxUnavailable: 0", &["blocks-drain"]),
        ("minAvailable: 100%", &["blocks-drain"]),
    ] {
        let manifests = of_unknown_size() + &budget("web", limit, "web");
        let report = Sandbox::new().pipe(manifests, "pdbops check - --format json");
        assert_eq!(report.errors_and_warnings(), expected, "{limit}");
    }
}

fn autoscaled(replicas_line: &str) -> Sandbox {
    let web = deployment("web", 1).replace("  replicas: 1\n", replicas_line);
    let sandbox = Sandbox::with(&[
        ("apps/web.yaml", &web),
        ("scaling/hpa.yaml", &hpa("web", 4, 8)),
    ]);
    sandbox.pdbops("write").ok().says("minAvailable 75%");
    sandbox
}

#[test]
fn an_autoscaler_that_may_live_elsewhere_is_not_taken_for_gone() {
    let sandbox = autoscaled("");
    sandbox
        .pdbops("plan apps --exit-code")
        .ok()
        .says("its autoscaler may be in a source");

    sandbox.write("scaling/hpa.yaml", remote_release("shop/scaling"));
    sandbox.pdbops("plan --exit-code").ok();

    sandbox.remove("scaling");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_kept_budget_never_blocks_at_a_size_that_is_declared() {
    let sandbox = autoscaled("  replicas: 1\n");
    sandbox.write("scaling/hpa.yaml", remote_release("shop/scaling"));
    sandbox
        .pdbops("write")
        .ok()
        .says("minAvailable 75% → maxUnavailable 25%");
    sandbox.pdbops("plan --exit-code").ok();
    sandbox
        .pdbops("write --allow-prune")
        .ok()
        .says("1 budget deleted");
}
