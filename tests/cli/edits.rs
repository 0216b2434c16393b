//! In-place edits of hand-written budgets.

use crate::support::Sandbox;
use crate::support::manifests::*;

#[test]
fn fix_changes_one_line_for_each_budget_that_blocks() {
    let text = [
        deployment("a", 3),
        budget("a", "minAvailable: '80%' # keep most", "a"),
        deployment("b", 1) + &hpa("b", 1, 20),
        budget("b", "minAvailable: \"80%\"", "b"),
        deployment("c", 1),
        budget("c", "minAvailable: 1", "c"),
        deployment("fine", 9),
        budget("fine", "minAvailable: 1", "fine"),
    ];
    let before = format!("\u{feff}# café\n{}", text.concat()).replace('\n', "\r\n");
    let sandbox = Sandbox::with(&[("app.yaml", &before)]);
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.read("app.yaml"), before);
    sandbox.write("broken.yaml", "apiVersion: v1\nkind: [");
    sandbox.pdbops("write --fix").exits(2).says("error[blocks-drain]");
    sandbox.remove("broken.yaml");
    sandbox.pdbops("write --fix").ok().says("3 budgets updated");
    let expected = before.replace("'80%'", "2").replace("minAvailable: \"80%\"", "maxUnavailable: \"25%\"").replacen(
        "minAvailable: 1",
        "maxUnavailable: 1",
        1,
    );
    assert_eq!(sandbox.read("app.yaml"), expected);
    sandbox.pdbops("check --fail-on warning").ok();
}

#[test]
fn a_managed_budget_follows_its_workload() {
    let managed = annotated(&budget("web", "minAvailable: 2", "web"), "pdbops.dev/manage: 'true'");
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 8)), ("budget.yaml", &managed)]);
    assert_eq!(sandbox.pdbops("check --format json").rules(), ["stale-budget"]);
    sandbox.pdbops("write").ok().says("shop/web: minAvailable 2 → 6, for 8 replicas");
    assert_eq!(sandbox.read("budget.yaml"), managed.replace("minAvailable: 2", "minAvailable: 6"));
    sandbox.pdbops("plan --exit-code").ok();
}

#[test]
fn what_cannot_be_edited_safely_is_left_with_advice() {
    let two = workload("Deployment", "shop/a", 2, "app: x, t: a", "")
        + &workload("Deployment", "shop/b", 2, "app: x, t: b", "");
    for (text, advice) in [
        (two + &budget("x", "minAvailable: 4", "x"), "use `maxUnavailable: 1`"),
        (deployment("x", 3) + &budget("x", "minAvailable: &n 3", "x"), "anchor"),
        (deployment("x", 3) + &budget("x", "", "x"), "add `minAvailable: 2`"),
        (
            deployment("x", 3) + &annotated(&budget("x", "minAvailable: 3", "x"), "pdbops.dev/ignore: blocks-drain"),
            "no changes",
        ),
    ] {
        let sandbox = Sandbox::with(&[("app.yaml", &text)]);
        sandbox.pdbops("write --fix").ok().says(advice);
        assert_eq!(sandbox.read("app.yaml"), text);
    }
}
