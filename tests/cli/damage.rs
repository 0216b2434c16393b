//! A mistake stops only what it may concern. The rest is written, and the run exits 2.

use crate::support::Sandbox;
use crate::support::manifests::*;

/// Has written web and api in shop, and blog in news. Then all three have grown.
fn grown() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("shop/web.yaml", &deployment("web", 3)),
        ("shop/api.yaml", &deployment("api", 3)),
        ("news/blog.yaml", &deployment_in("news", "blog")),
    ]);
    sandbox.pdbops("write --status status.json").ok();
    for file in ["shop/web.yaml", "shop/api.yaml", "news/blog.yaml"] {
        sandbox.edit(file, "replicas: 3", "replicas: 8");
    }
    sandbox
}

/// Runs `write`, and gives the files that followed the growth. No file or status may be lost.
#[track_caller]
fn updated(sandbox: &Sandbox, message: &str) -> Vec<String> {
    let status = sandbox.read("status.json");
    sandbox
        .pdbops("write --allow-prune --status status.json")
        .exits(2)
        .says(message);
    assert_eq!(sandbox.read("status.json"), status);
    assert_eq!(sandbox.pdbops("render").exits(2).out, "");

    let mut files = sandbox.contents("pdbs");
    assert_eq!(files.len(), 4);
    files.retain(|_, text| text.contains("minAvailable: 6"));
    files
        .into_keys()
        .map(|path| path.replace("-pdbops.yaml", ""))
        .collect()
}

#[test]
fn a_bad_annotation_stops_its_own_workload() {
    for annotation in [
        "pdbops.dev/stratgy: quorum",
        "pdbops.dev/enabled: false",
        "pdbops.dev/name: Not_A_Name",
    ] {
        let sandbox = grown();
        sandbox.write(
            "shop/web.yaml",
            annotated(&deployment("web", 8), annotation),
        );
        assert_eq!(
            updated(&sandbox, "because of errors: Deployment shop/web"),
            ["news/blog", "shop/api"]
        );
    }
}

#[test]
fn a_bad_annotation_on_a_namespace_stops_that_namespace() {
    for annotation in ["pdbops.dev/tolerance: '1'", "pdbops.dev/tolerate: 1"] {
        let sandbox = grown();
        sandbox.write(
            "shop/namespace.yaml",
            annotated(&object("v1", "Namespace", "shop", ""), annotation),
        );
        assert_eq!(
            updated(&sandbox, "Deployment shop/api and Deployment shop/web"),
            ["news/blog"]
        );
    }
}

#[test]
fn a_broken_manifest_stops_its_namespace_or_else_everything() {
    let sandbox = grown();
    sandbox.edit("shop/web.yaml", "replicas: 8", "replicas: many");
    assert_eq!(
        updated(&sandbox, "because of errors: namespace shop"),
        ["news/blog"]
    );

    let sandbox = grown();
    sandbox.edit("shop/web.yaml", "  selector:", "   selector:");
    assert_eq!(updated(&sandbox, "all of pdbs is left alone"), [""; 0]);
}

#[test]
fn a_failed_build_stops_the_namespaces_that_it_may_deploy_to() {
    let deployer = application_to("news", "more", REMOTE_CHART);
    for (namespace, more, expected) in [
        ("namespace: shop", "", &["news/blog"][..]),
        ("", "", &[]),
        ("namespace: shop", &deployer, &[]),
    ] {
        let sandbox = grown();
        sandbox.fake_program("kustomize", "echo 'Error: it broke' >&2; exit 1");
        sandbox.write("shop/more.yaml", more);
        sandbox.write(
            "shop/kustomization.yaml",
            format!("{namespace}\nresources: [web.yaml, api.yaml, more.yaml]"),
        );
        assert_eq!(updated(&sandbox, "it broke"), expected);
    }
}

#[test]
fn a_merge_conflict_in_a_generated_file_names_the_remedy() {
    let sandbox = grown();
    let conflict = "<<<<<<< HEAD\n  minAvailable: 3\n=======\n  minAvailable: 4\n>>>>>>> main\n";
    sandbox.edit("pdbs/shop/web-pdbops.yaml", "  minAvailable: 2\n", conflict);
    assert_eq!(updated(&sandbox, "delete the file"), ["news/blog"]);
    sandbox.pdbops("check").never_says("name-taken");
    assert!(
        sandbox
            .read("pdbs/kustomization.yaml")
            .contains("shop/web-pdbops.yaml")
    );
}

#[test]
fn a_branch_and_a_proposal_get_the_rest_too() {
    let sandbox = grown();
    sandbox.write(
        "shop/web.yaml",
        annotated(&deployment("web", 8), "pdbops.dev/stratgy: quorum"),
    );
    sandbox.with_origin();
    sandbox
        .pdbops("push --branch update --base main")
        .exits(2)
        .says("Pushed");
    assert_eq!(
        sandbox.fetched("diff --name-only origin/main origin/update"),
        "pdbs/news/blog-pdbops.yaml\npdbs/shop/api-pdbops.yaml"
    );
}

#[test]
fn a_more_specific_strategy_beats_a_fixed_limit() {
    let quorum = |name| annotated(&deployment(name, 5), "pdbops.dev/strategy: quorum");
    let both = annotated(
        &deployment("both", 5),
        "pdbops.dev/strategy: quorum, pdbops.dev/min-available: '4'",
    );
    let sandbox = Sandbox::with(&[
        ("pdbops.yaml", "defaults: {maxUnavailable: 50%}"),
        (
            "apps.yaml",
            &(quorum("etcd") + &both + &deployment("web", 4)),
        ),
    ]);
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        [
            "shop/both-pdbops minAvailable=4",
            "shop/etcd-pdbops minAvailable=3",
            "shop/web-pdbops maxUnavailable=50%"
        ]
    );
}
