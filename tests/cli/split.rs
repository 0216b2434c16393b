//! `push --split-by owner`.

use crate::support::Sandbox;
use crate::support::manifests::*;

const PUSH: &str = "push --fix --base main --branch fix --split-by owner";

fn blocked(name: &str, team: &str) -> String {
    let workload = deployment(name, 3);
    let owned = if team.is_empty() {
        workload
    } else {
        annotated(&workload, &format!("team: '{team}'"))
    };
    owned + &budget(name, "minAvailable: 3", name)
}

fn branches(sandbox: &Sandbox) -> Vec<String> {
    let all = sandbox.fetched("for-each-ref --format=%(refname:lstrip=3) refs/remotes/origin");
    all.lines()
        .filter(|it| it.starts_with("fix"))
        .map(str::to_owned)
        .collect()
}

/// The budgets that a branch's commit names.
fn fixed_on(sandbox: &Sandbox, branch: &str) -> Vec<String> {
    let message = sandbox.fetched(&format!("log -1 --format=%b origin/{branch}"));
    let lines = message.lines().filter_map(|line| line.split_once(" shop/"));
    lines
        .map(|(action, rest)| format!("{action} {}", rest.split(':').next().unwrap()))
        .collect()
}

/// In each rotation of the order, and its reverse.
fn assert_merge_in_any_order(sandbox: &Sandbox) {
    let mut order = branches(sandbox);
    sandbox.pdbops("push --fix --base main --branch whole").ok();
    for _ in 0..order.len() {
        order.rotate_left(1);
        for order in [order.clone(), order.iter().rev().cloned().collect()] {
            sandbox.fetched("reset -q --hard origin/main");
            for branch in &order {
                sandbox.git(&format!("merge -q --no-edit origin/{branch}"));
            }
            assert_eq!(sandbox.git("diff origin/whole"), "", "{order:?}");
        }
    }
}

#[test]
fn each_owner_gets_its_edits_even_in_a_shared_file_and_the_rest_stays() {
    let sandbox = Sandbox::with(&[
        (
            "shared.yaml",
            &[
                blocked("cart", "cart"),
                blocked("search", "@acme/search"),
                blocked("orphan", ""),
                blocked("basket", "cart"),
            ]
            .concat(),
        ),
        (
            "worker.yaml",
            &annotated(&deployment("worker", 3), "team: cart"),
        ),
    ]);
    sandbox.with_origin();
    sandbox
        .pdbops(&format!("{PUSH} --dry-run"))
        .ok()
        .says("nothing was pushed to fix-cart");
    assert_eq!(branches(&sandbox), [""; 0]);

    sandbox
        .pdbops(PUSH)
        .ok()
        .says("to fix-cart.")
        .says("to fix.");
    assert_eq!(branches(&sandbox), ["fix", "fix-acme-search", "fix-cart"]);
    assert_eq!(
        fixed_on(&sandbox, "fix-cart"),
        ["update cart", "update basket"]
    );
    assert_eq!(
        fixed_on(&sandbox, "fix"),
        ["create worker", "update orphan"]
    );
    assert_eq!(
        sandbox.git("log -1 --format=%s origin/fix-cart"),
        "Unblock node drains for cart: shop/basket and shop/cart"
    );
    assert!(
        !sandbox
            .git("log -1 --format=%B origin/fix-acme-search")
            .contains("@acme")
    );

    let tips = sandbox.git("ls-remote origin");
    sandbox
        .pdbops(PUSH)
        .ok()
        .says("fix-cart already proposes this")
        .never_says("Pushed");
    assert_eq!(sandbox.git("ls-remote origin"), tips);
    assert_merge_in_any_order(&sandbox);
}

#[test]
fn edits_that_git_could_not_merge_apart_stay_together() {
    let in_one_line = |name: &str| {
        format!(
            "- {{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {name}, namespace: shop}}, \
             spec: {{minAvailable: 3, selector: {{matchLabels: {{app: {name}}}}}}}}}\n"
        )
    };
    let owned = |name: &str| annotated(&deployment(name, 3), &format!("team: {name}"));
    let sandbox = Sandbox::with(&[
        (
            "apps.yaml",
            &(owned("a") + &owned("b") + &blocked("c", "c")),
        ),
        (
            "budgets.yaml",
            &format!(
                "apiVersion: v1\nkind: List\nitems:\n{}{}",
                in_one_line("a"),
                in_one_line("b")
            ),
        ),
    ]);
    sandbox.with_origin();
    sandbox
        .pdbops(PUSH)
        .ok()
        .says("These edits stay on fix")
        .says("shop/a of a, shop/b of b.");
    assert_eq!(branches(&sandbox), ["fix", "fix-c"]);
    assert_eq!(fixed_on(&sandbox, "fix"), ["update a", "update b"]);
    assert_merge_in_any_order(&sandbox);
}

#[test]
fn someone_s_work_on_one_branch_is_kept_and_stops_no_other() {
    let sandbox = Sandbox::with(&[
        ("cart.yaml", &blocked("cart", "cart")),
        ("search.yaml", &blocked("search", "search")),
    ]);
    sandbox.with_origin();
    sandbox.pdbops(PUSH).ok().says("Nothing was pushed to fix.");

    sandbox.fetched("checkout -q origin/fix-cart");
    sandbox.git("commit -q --allow-empty -m mine");
    sandbox.git("push -q origin HEAD:fix-cart HEAD:refs/heads/fix-typo");
    sandbox.git("checkout -q main");
    let (theirs, search) = (sandbox.tip("fix-cart"), sandbox.tip("fix-search"));
    sandbox.write("README", "The base moves.");
    sandbox.publish();

    sandbox
        .pdbops(PUSH)
        .exits(2)
        .says("fix-cart has a commit that pdbops did not make")
        .never_says("fix-typo");
    assert_eq!(
        (sandbox.tip("fix-cart"), sandbox.tip("fix-typo")),
        (theirs.clone(), theirs)
    );
    assert_ne!(sandbox.tip("fix-search"), search);
    assert_eq!(
        sandbox.fetched("rev-parse origin/fix-search^"),
        sandbox.tip("main")
    );
}

#[test]
fn another_job_s_proposal_and_the_base_are_never_replaced() {
    let sandbox = Sandbox::with(&[("cart.yaml", &blocked("cart", "cart"))]);
    sandbox.with_origin();
    sandbox
        .pdbops("push --fix --base main --branch fix-cart")
        .ok();
    let theirs = sandbox.tip("fix-cart");
    sandbox
        .pdbops(PUSH)
        .exits(2)
        .says("fix-cart holds another proposal");
    assert_eq!(sandbox.tip("fix-cart"), theirs);

    sandbox.git("push -q origin main:release-cart");
    sandbox
        .pdbops("push --fix --base release-cart --branch release --split-by owner")
        .exits(2)
        .says("is the base");
    assert_eq!(sandbox.tip("release-cart"), sandbox.tip("main"));
    sandbox
        .pdbops("push --fix --branch fix --split-by owner")
        .exits(2)
        .says("--base");
}
