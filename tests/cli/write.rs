//! The main job on files: `plan` and `write`, ownership and pruning.

use crate::support::manifests::*;
use crate::support::{PROJECT, Sandbox, documents};

fn fleet(count: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..count).for_each(|index| {
        sandbox.write(
            &format!("apps/{index}.yaml"),
            deployment(&format!("app-{index}"), 3),
        )
    });
    sandbox.pdbops("write").ok();
    sandbox
}

#[test]
fn the_demo_s_plan() {
    let sandbox = Sandbox::from_fixture("demo");
    let run = sandbox.pdbops("plan --exit-code").exits(1);
    insta::assert_snapshot!(run.out + &run.err);
    sandbox
        .pdbops("plan --color always")
        .says("\u{1b}[32m+  minAvailable: 2");
    insta::assert_snapshot!(sandbox.pdbops("plan --format json").ok().out);
}

/// In a subdirectory of a checkout, git is choosy about a patch's paths.
fn demo_in_a_subdirectory() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.commit();
    sandbox
        .run(&format!("cp -R {PROJECT}/fixtures/demo sub"))
        .ok();
    sandbox.dir.push("sub");
    sandbox
}

#[test]
fn the_patch_applies_and_equals_what_write_does() {
    let [patched, written] = [demo_in_a_subdirectory(), demo_in_a_subdirectory()];

    for round in 0..2 {
        patched
            .pipe(
                patched.pdbops("plan --fix --format diff").ok().out,
                "git apply",
            )
            .ok();
        written.pdbops("write --fix").ok();
        patched
            .run(&format!("diff -r . {}", written.dir.display()))
            .ok();
        patched.pdbops("plan --exit-code").ok();
        for sandbox in [&patched, &written].into_iter().filter(|_| round == 0) {
            sandbox.edit("shop/web.yaml", "name: web", "name: site");
            sandbox.edit("data/etcd.yaml", "replicas: 5", "replicas: 7");
        }
    }
    assert_eq!(
        written.files("pdbs"),
        [
            "data/etcd-statefulset-pdbops.yaml",
            "kustomization.yaml",
            "shop/search-pdbops.yaml",
            "shop/site-pdbops.yaml"
        ]
    );
}

#[test]
fn a_budget_goes_when_its_reason_does() {
    let web = deployment("web", 3);
    for (state, reason) in [
        (deployment("web", 1), "single replica"),
        (annotated(&web, "pdbops.dev/enabled: 'false'"), "opted out"),
        (
            web.clone() + &budget("mine", "maxUnavailable: 1", "web"),
            "covered by mine",
        ),
        (deployment("other", 1), "its Deployment is no longer seen"),
    ] {
        let sandbox = Sandbox::with(&[("web.yaml", &web)]);
        sandbox.pdbops("write").ok();
        sandbox.write("web.yaml", state);
        sandbox.pdbops("write").ok().says(reason);
        assert_eq!(sandbox.files("pdbs"), ["kustomization.yaml"]);
        assert!(
            sandbox
                .read("pdbs/kustomization.yaml")
                .ends_with("resources: []\n")
        );
    }
}

#[test]
fn the_guard_holds_back_many_deletions_and_writes_the_rest() {
    let sandbox = fleet(10);
    (0..6).for_each(|index| sandbox.remove(&format!("apps/{index}.yaml")));
    sandbox.write("apps/9.yaml", deployment("app-9", 1));
    sandbox.write("apps/8.yaml", deployment("app-8", 8));
    sandbox
        .pdbops("write")
        .exits(2)
        .says("7 of 10")
        .says("--allow-prune")
        .says("shop/app-8: minAvailable 2 → 6");
    assert_eq!(sandbox.files("pdbs/shop").len(), 10);
    sandbox.pdbops("write --allow-prune").ok();
    assert_eq!(sandbox.files("pdbs/shop").len(), 3);

    sandbox.remove("apps");
    sandbox.pdbops("write").exits(2).says("no workload at all");
    assert_eq!(sandbox.files("pdbs/shop").len(), 3);
}

#[test]
fn doubt_deletes_nothing_and_doubles_nothing() {
    let sandbox = fleet(2);
    sandbox.write(
        "apps/0.yaml",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {{ .Name }}\n",
    );
    sandbox
        .pdbops("write")
        .ok()
        .says("stale-budget")
        .says("not visible");
    assert_eq!(
        sandbox.files("pdbs/shop"),
        ["app-0-pdbops.yaml", "app-1-pdbops.yaml"]
    );

    // The new budget selects every pod that the held one did.
    sandbox.write(
        "apps/new.yaml",
        workload("Deployment", "shop/renamed", 3, "app: app-0", ""),
    );
    sandbox
        .pdbops("write")
        .ok()
        .says("which has another budget");
    assert_eq!(
        sandbox.files("pdbs/shop"),
        ["app-1-pdbops.yaml", "renamed-pdbops.yaml"]
    );

    sandbox.write(
        "apps/0.yaml",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: [",
    );
    sandbox.write("apps/1.yaml", deployment("app-1", 9));
    let before = sandbox.read("pdbs/shop/app-1-pdbops.yaml");
    sandbox
        .pdbops("write --allow-prune")
        .exits(2)
        .says("apps/0.yaml:");
    assert_eq!(
        (
            sandbox.files("pdbs/shop").len(),
            sandbox.read("pdbs/shop/app-1-pdbops.yaml")
        ),
        (2, before)
    );
    assert_eq!(sandbox.pdbops("plan --format diff").exits(2).out, "");
}

#[test]
fn other_namespaces_are_left_alone() {
    let sandbox = fleet(1);
    sandbox.write(
        "apps/0.yaml",
        workload("Deployment", "data/db", 2, "app: db", ""),
    );
    sandbox.pdbops("write -n data").ok();
    assert_eq!(
        documents(&sandbox.read("pdbs/kustomization.yaml"))[0]["resources"],
        serde_json::json!(["data/db-pdbops.yaml", "shop/app-0-pdbops.yaml"])
    );
}

#[test]
fn files_that_pdbops_did_not_generate_are_never_touched() {
    let mine = budget("mine", "maxUnavailable: 1", "api");
    let files = [
        ("web.yaml", &*(deployment("web", 3) + &deployment("api", 3))),
        ("pdbs/shop/web-pdbops.yaml", &*mine),
        ("pdbs/README.md", "notes"),
    ];
    let sandbox = Sandbox::with(&files);
    sandbox
        .pdbops("write --allow-prune")
        .ok()
        .says("name-taken");
    assert_eq!(sandbox.read("pdbs/shop/web-pdbops.yaml"), mine);
    assert!(
        sandbox
            .read("pdbs/kustomization.yaml")
            .ends_with("resources:\n  - shop/web-pdbops.yaml\n")
    );

    let sandbox = Sandbox::with(&[files[0], ("pdbs/kustomization.yaml", "resources: []")]);
    sandbox.pdbops("write").ok().says("is hand-written");
    assert_eq!(sandbox.read("pdbs/kustomization.yaml"), "resources: []");
}

#[test]
fn another_source_s_file_stops_the_run() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.pdbops("write web.yaml --env prod").ok();
    sandbox
        .pdbops("write")
        .exits(2)
        .says("pdbs/prod/shop/web-pdbops.yaml was generated from source `prod`");
}

#[test]
fn an_unset_namespace_has_its_own_directory() {
    let sandbox = Sandbox::with(&[
        (
            "web.yaml",
            &workload("Deployment", "web", 3, "app: web", ""),
        ),
        ("pdbops.yaml", "kustomization: false"),
    ]);
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs"), ["_/web-pdbops.yaml"]);
    sandbox.pdbops("write --default-namespace shop").ok();
    assert_eq!(sandbox.files("pdbs"), ["shop/web-pdbops.yaml"]);
}

#[test]
fn nothing_is_written_through_a_link_or_out_of_the_repo() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("../elsewhere/keep", ""),
        ("pdbs/.keep", ""),
    ]);
    sandbox.run("ln -s ../../elsewhere pdbs/shop").ok();
    sandbox
        .pdbops("write")
        .exits(2)
        .says("pdbs/shop is a symbolic link");
    sandbox.remove("pdbs");
    sandbox.run("ln -s ../elsewhere pdbs").ok();
    sandbox
        .pdbops("write")
        .exits(2)
        .says("outside this repository");
    sandbox.write("pdbops.yaml", "out: ../elsewhere");
    sandbox
        .pdbops("write")
        .exits(2)
        .says("outside this repository");
    assert_eq!(sandbox.files("../elsewhere"), ["keep"]);
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let sandbox = fleet(40);
    sandbox.run("cp -R pdbs ../before").ok();
    sandbox.write(
        "apps/0.yaml",
        deployment("app-0", 9) + &deployment("added", 2),
    );
    // A budget fits under this limit on a file's size and the kustomization does not, as if the disk filled up.
    sandbox
        .pipe("trap '' XFSZ; ulimit -f 1; pdbops write", "bash")
        .exits(2)
        .says("nothing was changed");
    sandbox.run("diff -r pdbs ../before").ok();
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_one_is() {
    let sandbox = fleet(1);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(
        sandbox
            .line("pdbops render -q")
            .stdout(writer)
            .status()
            .unwrap()
            .success()
    );
    sandbox
        .pipe("trap '' XFSZ; ulimit -f 0; pdbops render > ../out", "bash")
        .exits(2)
        .says("cannot write to standard output");
}

#[test]
fn a_condition_keeps_its_time_until_it_changes() {
    let sandbox = Sandbox::from_fixture("demo");
    sandbox.pdbops("write --status status.json").ok();
    let now = documents(&sandbox.read("status.json"))[0]["workloads"][0]["conditions"][0]["lastTransitionTime"].take();
    let aged = sandbox
        .read("status.json")
        .replace(now.as_str().unwrap(), "2020-01-01T00:00:00Z");
    insta::assert_snapshot!(aged);
    sandbox.write("status.json", &aged);
    sandbox
        .pdbops("write --status status.json -n data")
        .ok()
        .says("no changes");
    sandbox.pdbops("write --status status.json --fix").ok();
    assert_eq!(
        sandbox.read("status.json").matches("2020-01-01").count(),
        aged.matches("2020-01-01").count() - 1
    );
    sandbox
        .pdbops("write --status pdbs/status.json")
        .exits(2)
        .says("in the output directory");
    sandbox
        .pdbops("write --status shop/web.yaml")
        .exits(2)
        .says("not a pdbops status file");
}

#[test]
fn what_cannot_be_read_for_certain_keeps_its_budget() {
    let rollout = object(
        "argoproj.io/v1alpha1",
        "Rollout",
        "shop/web",
        "spec: {replicas: 4, workloadRef: {kind: Deployment, name: web}}",
    );
    let scaled = deployment("web", 1) + &hpa("web", 4, 10);
    for (before, after) in [
        (
            scaled.clone(),
            scaled.replace("minReplicas: 4", "minReplicas: ${MIN}"),
        ),
        (
            scaled.clone(),
            scaled.replace(
                "minReplicas: 4",
                "{{- if .x }}\n  minReplicas: {{ .min }}\n  {{- end }}",
            ),
        ),
        (
            deployment("web", 2) + &rollout,
            deployment("web", 2).replace("replicas: 2", "replicas: ${N}") + &rollout,
        ),
    ] {
        let sandbox = Sandbox::with(&[("web.yaml", &before)]);
        sandbox.pdbops("write").ok().says("1 budget created");
        sandbox.write("web.yaml", &after);
        sandbox.pdbops("write").ok();
        // The Rollout's own size is still known.
        let limit = if after.contains("Rollout") {
            "minAvailable: 3"
        } else {
            "maxUnavailable: 25%"
        };
        let kept = String::from_iter(sandbox.contents("pdbs/shop").into_values());
        assert!(kept.contains(limit), "{kept}");
        sandbox.pdbops("plan --exit-code").ok();
    }
    let sandbox = fleet(2);
    sandbox.run("ln -sf nowhere apps/0.yaml").ok();
    sandbox
        .pdbops("plan --exit-code")
        .ok()
        .says("leads to no file");
}

#[test]
fn a_template_s_budget_is_not_doubled() {
    for limit in ["minAvailable: ${N}", "minAvailable: {{ .n }}"] {
        let manifests = deployment("web", 3) + &budget("web", limit, "web");
        assert_eq!(
            Sandbox::new()
                .pipe(&manifests, "pdbops render -")
                .ok()
                .says("has a budget for it")
                .out,
            ""
        );
        assert!(
            Sandbox::new()
                .pipe(&manifests, "pdbops check - --format json")
                .ok()
                .errors_and_warnings()
                .is_empty()
        );
    }
}

#[test]
fn a_held_budget_goes_once_it_blocks_visible_pods() {
    let sandbox = fleet(1);
    sandbox.write("apps/unseen.yaml", "apiVersion: v1\nkind: {{ .Kind }}");
    sandbox.write(
        "apps/0.yaml",
        workload("Deployment", "shop/renamed", 2, "app: app-0", ""),
    );
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs/shop"), ["renamed-pdbops.yaml"]);
}

#[test]
fn a_generated_file_is_still_ours_after_a_formatter() {
    let sandbox = fleet(1);
    let path = "pdbs/shop/app-0-pdbops.yaml";
    sandbox.write(path, sandbox.read(path).replace('\n', "\r\n"));
    sandbox.pdbops("plan --exit-code").ok();
    sandbox.write(path, format!("# Licence\n---\n{}", sandbox.read(path)));
    sandbox.write("apps/0.yaml", deployment("app-0", 2));
    sandbox.pdbops("write").ok().says("minAvailable 2 → 1");
}
