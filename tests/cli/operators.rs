//! Operators, autoscalers and groups.

use crate::support::manifests::*;
use crate::support::{PROJECT, Run, Sandbox, documents, operator_cases, text};

fn check(manifests: &str) -> Run {
    Sandbox::new().pipe(manifests, "pdbops check - -v")
}

fn zone(name: &str) -> String {
    let (name, labels) = (format!("shop/ring-{name}"), format!("name: ring-{name}"));
    workload("StatefulSet", &name, 2, &labels, "rollout-group: ring")
}

fn cloudnative_pg(spec: &str) -> String {
    object(
        "postgresql.cnpg.io/v1",
        "Cluster",
        "shop/db",
        &format!("spec: {{{spec}}}"),
    )
}

#[test]
fn every_case_gives_what_its_comment_says() {
    let sandbox = Sandbox::new();
    for case in operator_cases::all() {
        let check = sandbox
            .pipe(&case.manifests, "pdbops check - --format json")
            .never_says("`minAvailable: 0`");
        let render = sandbox.pipe(&case.manifests, "pdbops render -").ok();
        assert_eq!(
            case.outcome(&check, &render),
            case.expected,
            "{}",
            case.title
        );
    }
}

#[test]
fn every_built_in_kind_has_a_case_and_is_in_the_manual_and_the_role() {
    let manual = crate::support::manual::page("docs/reference/operators.md");
    let role = Sandbox::new()
        .pdbops("init cronjob --env prod --repo https://git.example/a.git")
        .ok()
        .out;
    let cases: String = operator_cases::all()
        .into_iter()
        .map(|it| it.manifests)
        .collect();

    for entry in std::fs::read_dir(format!("{PROJECT}/templates/kinds")).unwrap() {
        for definition in documents(&std::fs::read_to_string(entry.unwrap().path()).unwrap()) {
            if let Some(controller) = definition["controller"].as_str() {
                assert!(manual.contains(controller), "{controller}");
                for (_, resource) in definition["resources"].as_object().into_iter().flatten() {
                    let api = text(&resource["apiVersion"]);
                    assert!(
                        role.contains(&format!("[{}]", api.split_once('/').unwrap().0)),
                        "{api}"
                    );
                }
                continue;
            }
            let (api, kind) = (text(&definition["apiVersion"]), text(&definition["kind"]));
            assert!(
                kind == "NdbCluster" || cases.contains(&format!("{api}\nkind: {kind}\n")),
                "{kind}"
            );
            assert!(manual.contains(&kind), "{kind}");
            assert_eq!(
                role.contains(&format!("[{}]", api.split_once('/').unwrap().0)),
                definition["addBudgetWith"].is_null(),
                "{kind}"
            );
        }
    }
}

#[test]
fn fix_changes_the_field_that_an_operator_s_budget_is_made_from() {
    let sandbox = Sandbox::with(&[("db.yaml", &cloudnative_pg("instances: 1"))]);
    sandbox
        .pdbops("write --fix")
        .says("in Cluster shop/db, run 2 or more `instances`");
    assert_eq!(sandbox.read("db.yaml"), cloudnative_pg("instances: 1"));

    for (api, kind, spec, from, to) in [
        (
            "dragonflydb.io/v1alpha1",
            "Dragonfly",
            "replicas: 3, pdb: {minAvailable: 3}",
            "minAvailable: 3",
            "minAvailable: 2",
        ),
        (
            "opentelemetry.io/v1beta1",
            "OpenTelemetryCollector",
            "podDisruptionBudget: {minAvailable: 1}",
            "minAvailable",
            "maxUnavailable",
        ),
        (
            "pxc.percona.com/v1",
            "PerconaXtraDBCluster",
            "pxc: {size: 3, podDisruptionBudget: {} }",
            "{}",
            "{maxUnavailable: 1}",
        ),
        (
            "kafka.strimzi.io/v1",
            "KafkaConnect",
            "template: {podDisruptionBudget: {maxUnavailable: 0}}",
            ": 0",
            ": 1",
        ),
        // It has no field for `maxUnavailable`, and one pod leaves no other number.
        (
            "postgres-operator.crunchydata.com/v1",
            "PostgresCluster",
            "instances: [{minAvailable: 1}]",
            "",
            "",
        ),
    ] {
        let resource = object(api, kind, "shop/a", &format!("spec: {{{spec}}}"));
        let sandbox = Sandbox::with(&[("a.yaml", &resource)]);
        sandbox.pdbops("write --fix").ok();
        assert_eq!(sandbox.read("a.yaml"), resource.replace(from, to));
        sandbox.pdbops("check").exits(from.is_empty().into());
    }

    let mariadb = object(
        "k8s.mariadb.com/v1alpha1",
        "MariaDB",
        "shop/a",
        "spec: {replicas: 3, podDisruptionBudget: {minAvailable: 3}}",
    );
    Sandbox::new()
        .pipe(&mariadb, "pdbops check -")
        .never_says("--fix");
    Sandbox::with(&[("a.yaml", &mariadb)])
        .pdbops("write --fix")
        .ok()
        .says("delete the budget once this is applied");
}

#[test]
fn a_resource_s_annotations_reach_its_budgets_and_its_workloads() {
    check(&annotated(
        &cloudnative_pg("instances: 1"),
        "pdbops.dev/ignore: blocks-drain",
    ))
    .ok();

    let unprotected = cloudnative_pg("instances: 8, enablePDB: false");
    let render = |manifest: &str| Sandbox::new().pipe(manifest, "pdbops render -").ok();
    assert_eq!(
        render(&unprotected).never_says("AlwaysAllow").budgets(),
        ["shop/db-cluster-pdbops minAvailable=7"]
    );
    assert!(
        render(&annotated(&unprotected, "pdbops.dev/enabled: 'false'"))
            .budgets()
            .is_empty()
    );
}

#[test]
fn a_built_in_kind_that_cannot_be_read_fails_no_run_and_costs_no_budget() {
    let sandbox = Sandbox::with(&[
        ("db.yaml", &cloudnative_pg("instances: 3, enablePDB: false")),
        ("web.yaml", &deployment("web", 3)),
    ]);
    sandbox.pdbops("write").ok();
    let before = sandbox.contents("pdbs");
    assert_eq!(before.len(), 3);

    for size in ["three", "[3]", "-1"] {
        sandbox.write(
            "db.yaml",
            cloudnative_pg(&format!("instances: {size}, enablePDB: false")),
        );
        sandbox.pdbops("write").ok();
        assert_eq!(sandbox.contents("pdbs"), before, "{size}");
    }

    // A variable is there to stay, and the count may not suit its value.
    let varied = cloudnative_pg("instances: '${COUNT}', enablePDB: false");
    sandbox.write("db.yaml", varied);
    sandbox.pdbops("write").ok().says("1 budget updated");
    let budget = sandbox.read("pdbs/shop/db-cluster-pdbops.yaml");
    assert!(budget.contains("maxUnavailable"), "{budget}");
}

#[test]
fn a_generated_budget_goes_when_the_operator_starts_to_make_one() {
    let sandbox = Sandbox::with(&[("db.yaml", &cloudnative_pg("instances: 3, enablePDB: false"))]);
    sandbox.pdbops("write").ok();
    sandbox.write("db.yaml", cloudnative_pg("instances: 3"));
    sandbox.pdbops("check").exits(1).says("overlapping-budgets");
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs"), ["kustomization.yaml"]);
}

#[test]
fn an_owner_that_may_have_no_scale_gets_a_whole_number() {
    let config = |more: &str| {
        format!(
            "kinds: [{{apiVersion: a.example/v1, kind: Pool, pods: [{{workload: 'Pool/{{{{ name }}}}', replicas: '4', labels: {{app: a}}{more}}}]}}]"
        )
    };
    let pool = object("a.example/v1", "Pool", "shop/a", "")
        + &hpa("a", 2, 9).replace("apps/v1, kind: Deployment", "a.example/v1, kind: Pool");
    let definition = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "pools.a.example",
        "spec: {group: a.example, names: {kind: Pool}, versions: [{name: v1, subresources: {scale: {}}}]}",
    );

    for (more, crd, expected) in [
        ("", "", "minAvailable=1"),
        (", scale: false", "", "minAvailable=1"),
        (", scale: true", "", "maxUnavailable=25%"),
        ("", definition.as_str(), "maxUnavailable=25%"),
    ] {
        let sandbox = Sandbox::with(&[
            ("pdbops.yaml", &config(more)),
            ("a.yaml", &(pool.clone() + crd)),
        ]);
        assert_eq!(
            sandbox.pdbops("render").ok().budgets(),
            [format!("shop/a-pool-pdbops {expected}")]
        );
    }
}

#[test]
fn an_entry_in_the_config_replaces_the_built_in_one() {
    let config = "kinds: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, pods: []}]";
    let sandbox = Sandbox::with(&[
        ("pdbops.yaml", config),
        (
            "db.yaml",
            &(cloudnative_pg("instances: 1") + &deployment("web", 1)),
        ),
    ]);
    sandbox.pdbops("check").ok().never_says("db-primary");
}

#[test]
fn the_manual_s_own_operator_works_as_it_says() {
    let page = crate::support::manual::page("docs/reference/operators.md");
    let config = page
        .split("```yaml\n")
        .find(|block| block.contains("kind: Store"))
        .unwrap();
    let store = |spec: &str| {
        object(
            "stores.example/v1",
            "Store",
            "shop/orders",
            &format!("spec: {{{spec}}}"),
        )
    };
    let sandbox = Sandbox::with(&[("pdbops.yaml", config.split("```").next().unwrap())]);

    sandbox.write(
        "store.yaml",
        store("zones: [{name: a, size: 2}, {name: b, size: 2}], budget: {minAvailable: 4}"),
    );
    sandbox
        .pdbops("check")
        .exits(1)
        .says("4 must stay, out of 4 pods");
    sandbox.write(
        "store.yaml",
        store("zones: [{name: a, size: 2}, {name: b, size: 2}], budget: false"),
    );
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/orders-group-pdbops maxUnavailable=1"]
    );
}

#[test]
fn a_group_s_budget_replaces_those_of_its_members_and_follows_them() {
    let apart = [zone("a"), zone("b")]
        .concat()
        .replace(", rollout-group: ring", "");
    let sandbox = Sandbox::with(&[("ring.yaml", &apart)]);
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs/shop").len(), 2);

    sandbox.write("ring.yaml", zone("a") + &zone("b"));
    sandbox
        .pdbops("check")
        .says("ring-group-pdbops would replace it");
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs/shop"), ["ring-group-pdbops.yaml"]);
    sandbox.pdbops("check --fail-on warning").ok();
    sandbox
        .pdbops("explain shop/ring-b")
        .ok()
        .says("ring-group-pdbops");

    for zones in [zone("b") + &zone("c"), zone("a") + &zone("b") + &zone("c")] {
        sandbox.write("ring.yaml", zones);
        sandbox.pdbops("write").ok();
        assert_eq!(sandbox.files("pdbs/shop"), ["ring-group-pdbops.yaml"]);
        sandbox.pdbops("check --fail-on warning").ok();
    }

    sandbox.write("ring.yaml", zone("c"));
    sandbox.pdbops("write").ok();
    assert_eq!(
        sandbox.files("pdbs/shop"),
        ["ring-c-statefulset-pdbops.yaml"]
    );
}

#[test]
fn a_group_keeps_its_budget_while_members_are_out_of_sight() {
    let sandbox = Sandbox::with(&[("a/ring.yaml", &zone("a")), ("b/ring.yaml", &zone("b"))]);
    sandbox.commit();
    sandbox.pdbops("write").ok();
    for path in ["a", "b"] {
        sandbox.pdbops(&format!("write {path}")).ok();
        assert_eq!(sandbox.files("pdbs/shop"), ["ring-group-pdbops.yaml"]);
        assert!(
            sandbox
                .read("pdbs/shop/ring-group-pdbops.yaml")
                .contains("rollout-group: ring")
        );
    }
}

#[test]
fn a_rule_makes_a_group_and_a_member_may_opt_out() {
    let apps = deployment("east", 3)
        + &deployment("west", 3)
        + &annotated(&deployment("test", 3), "pdbops.dev/enabled: 'false'");
    let sandbox = Sandbox::with(&[
        (
            "pdbops.yaml",
            "rules: [{match: {namespace: shop}, group: store}]",
        ),
        ("apps.yaml", &apps),
    ]);
    let run = sandbox.pdbops("render").ok().never_says("test");
    assert_eq!(run.budgets(), ["shop/store-group-pdbops maxUnavailable=1"]);
}

#[test]
fn a_group_from_several_paths_is_not_changed_by_a_run_over_some() {
    let member = |name: &str| annotated(&deployment(name, 1), "pdbops.dev/group: store");
    let sandbox = Sandbox::with(&[
        ("a/app.yaml", &member("a")),
        ("b/app.yaml", &member("b")),
        ("c/app.yaml", &member("c")),
    ]);
    sandbox.commit();
    sandbox.pdbops("write a b c").ok();
    let before = sandbox.contents("pdbs/shop");
    assert_eq!(Vec::from_iter(before.keys()), ["store-group-pdbops.yaml"]);

    for paths in ["a", "a b"] {
        sandbox.pdbops(&format!("write {paths}")).ok();
        assert_eq!(sandbox.contents("pdbs/shop"), before, "{paths}");
    }
    sandbox.write("a/app.yaml", deployment("other", 1));
    sandbox.pdbops("write a").ok();
    assert_eq!(sandbox.contents("pdbs/shop"), before);
}

#[test]
fn two_releases_with_the_same_group_stay_apart_under_inject() {
    let sandbox = Sandbox::new();
    let both: String = [zone("a") + &zone("b"), zone("c") + &zone("d"), zone("e")]
        .map(|release| sandbox.pipe(release, "pdbops inject -").ok().out)
        .join("---\n");
    let run = sandbox.pipe(both, "pdbops check - --format json").ok();
    assert_eq!(run.all("budgets").len(), 3);
}

#[test]
fn a_budget_for_only_the_canary_leaves_a_rollout_without_one() {
    let rollout = workload("Rollout", "shop/web", 4, "app: web", "")
        .replace("apps/v1", "argoproj.io/v1alpha1")
        + "  strategy: {canary: {canaryMetadata: {labels: {role: canary}}}}\n";
    check(&(rollout + &budget("canary", "maxUnavailable: 1", "web, role: canary")))
        .says("warning[missing-budget]");
}

#[test]
fn an_unused_patch_of_a_resource_is_no_resource() {
    let sandbox = Sandbox::with(&[
        ("prod/kustomization.yaml", "resources: []"),
        ("prod/patch.yaml", &cloudnative_pg("storage: {size: 1Gi}")),
    ]);
    sandbox.fake_program("kustomize", "true");
    sandbox.pdbops("check").ok().never_says("db-primary");
}

#[test]
fn a_mistake_in_a_budget_s_entry_is_named() {
    for (keys, problem) in [
        (
            "name: b, maxUnavailable: 1, when: 'spec.size > 5'",
            "is always true",
        ),
        ("name: b, copy: '{{ spec.budget }}'", "remove the braces"),
        (
            "name: '{{ spec.name }}', maxUnavailable: 1",
            "`name` renders as ``",
        ),
        ("name: b, allBut: 10%", "must be a count"),
        (
            "name: b, minAvailable: 1, maxUnavailable: 1",
            "more than one of",
        ),
    ] {
        let config = format!(
            "kinds: [{{apiVersion: a.example/v1, kind: Pool, budgets: [{{labels: {{app: a}}, {keys}}}]}}]"
        );
        let sandbox = Sandbox::with(&[
            ("pdbops.yaml", &config),
            (
                "a.yaml",
                &object("a.example/v1", "Pool", "shop/a", "spec: {}"),
            ),
        ]);
        sandbox.pdbops("check").exits(2).says(problem);
    }
}

#[test]
fn a_key_beside_a_merge_key_wins_in_an_operator_s_resource() {
    let spec = "spec: {replicas: 3, template: {podDisruptionBudget: {<<: {maxUnavailable: 1}, maxUnavailable: 0}}}";
    let sandbox = Sandbox::with(&[(
        "bridge.yaml",
        &object("kafka.strimzi.io/v1", "KafkaBridge", "shop/bridge", spec),
    )]);
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        ["blocks-drain"]
    );
}
