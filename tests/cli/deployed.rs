//! What is deployed is read, and what just misses being a manifest is an error.

use crate::support::manifests::*;
use crate::support::{Sandbox, documents};

#[test]
fn a_near_miss_is_an_error_with_its_place_and_deletes_nothing() {
    let web = deployment("web", 3);
    let json = format!("{:#}", documents(&web)[0]);
    let utf16: String = web.chars().flat_map(|c| [c, '\0']).collect();
    let in_a_string = annotated(&web, "agent: '{{ with secret }}x{{ end }}'");
    let in_a_block = web.replacen(
        "metadata:\n",
        "metadata:\n  annotations:\n    agent: |\n      {{ with secret }}\n      {{ end }}\n",
        1,
    );
    let misindented = |text: &str| text.replace("  selector:", "   selector:");

    for (broken, message) in [
        (
            web.replace("apiVersion", "apiversion"),
            "`apiversion` is misspelt",
        ),
        (web.replace("kind:", "Kind:"), "`Kind` is misspelt"),
        (web.replace("kind:", "knid:"), "`knid` is misspelt"),
        (
            web.replace("apiVersion: apps/v1\n", ""),
            "`apiVersion` is missing",
        ),
        (web.replace("kind: Deployment\n", ""), "`kind` is missing"),
        (
            web.replace("Deployment", "Deploymnet"),
            "`apps/v1` has no kind `Deploymnet`",
        ),
        (
            web.replace("Deployment", "Deploy"),
            "`apps/v1` has no kind `Deploy`",
        ),
        (
            web.replace(
                "apps/v1\nkind: Deployment",
                "argoproj.io/v1alpha1\nkind: Rolout",
            ),
            "has no kind `Rolout`",
        ),
        (
            web.replace(
                "apps/v1\nkind: Deployment",
                "argoproj.oi/v1alpha1\nkind: Rollout",
            ),
            "has no kind `Rollout`",
        ),
        (web.replace("replicas", "replica"), "`replica` is misspelt"),
        (
            web.replace("namespace", "namspace"),
            "`namspace` is misspelt",
        ),
        (
            web.replace("spec:\n  replicas: 3", "replicas: 3\nspec:"),
            "in the wrong place",
        ),
        (
            web.clone() + &hpa("web", 4, 8).replace("minReplicas", "minReplica"),
            "`minReplica` is misspelt",
        ),
        (
            web.replace("apiVersion", "\u{200b}apiVersion"),
            "a zero-width space (U+200B)",
        ),
        (
            web.replace("Deployment", "Deployment\u{200b}"),
            "a zero-width space (U+200B)",
        ),
        (web.replace("replicas:", "replicas\u{feff}:"), "U+FEFF"),
        (
            web.replace("replicas: ", "replicas:\u{a0}"),
            "a no-break space (U+00A0)",
        ),
        (
            web.replace("kind: ", "kind:\u{a0}"),
            "a no-break space (U+00A0)",
        ),
        (
            web.replace("  replicas", "\u{a0}\u{a0}replicas"),
            "a no-break space (U+00A0)",
        ),
        (format!("// exported\n{json}"), "JSON has no comments"),
        (
            format!("/* exported */ {}", json.replace('\n', "")),
            "JSON has no comments",
        ),
        (
            "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n".to_owned(),
            "Git LFS pointer",
        ),
        (utf16, "UTF-16"),
        (web.replace('\n', "\r"), "CR alone"),
        (format!("--- # shop\n{web}").replace('\n', "\r"), "CR alone"),
        (
            format!("owner: shop\n---\n{web}").replace('\n', "\r"),
            "CR alone",
        ),
        (
            format!("# licence\n{}", web.replace('\n', "\r")),
            "CR alone",
        ),
        (
            web.replace("replicas", "replicaCount"),
            "`replicaCount` is misspelt",
        ),
        (
            web.replace("apps/v1", "apps.k8s.io/v1"),
            "has no kind `Deployment`",
        ),
        (
            web.clone() + &deployment("db", 3).replace("---\n", ""),
            "put a line `---` between the two",
        ),
        (
            format!("apiVersion: v1\nkind: List\nitem: [{json}]"),
            "`item` is misspelt",
        ),
        (
            web.clone() + &hpa("web", 4, 8).replace("Deployment", "Deploymnet"),
            "its target's kind `Deploymnet` is misspelt",
        ),
        (
            application_to("shop", "web", "path: x, helm: {valuesFiles: [a]}"),
            "`valuesFiles` is misspelt",
        ),
        (misindented(&in_a_string), "does not parse"),
        (misindented(&in_a_block), "does not parse"),
    ] {
        let sandbox = Sandbox::with(&[("web.yaml", &web), ("api.yaml", &deployment("api", 3))]);
        sandbox.pdbops("write").ok();
        let before = sandbox.contents("pdbs");

        sandbox.write("web.yaml", &broken);
        sandbox
            .pdbops("write --allow-prune")
            .exits(2)
            .says(message)
            .says("--> web.yaml:");
        assert_eq!(sandbox.contents("pdbs"), before, "{broken}");
        assert_eq!(sandbox.pdbops("inject .").exits(2).out, "", "{broken}");
    }
}

#[test]
fn other_files_and_real_templates_are_no_errors() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("tsconfig.json", "// settings\n{\"compilerOptions\": {}}"),
        (
            "snippets.json",
            "// snippets\n{\"pod\": {\"apiVersion\": \"v1\", \"kind\": \"Pod\"}}",
        ),
        (
            "values.yaml",
            "kind: Deployment\nmetadata: {labels: {}}\nreplicaCount: 2",
        ),
        (
            "skaffold.yaml",
            "apiVersion: skaffold/v4beta1\nkind: Config\nmetadata: {name: web}",
        ),
        (
            "kubeconfig.yaml",
            "apiVersion: v1\nkind: Config\nclusters: []",
        ),
        (
            "crossplane.yaml",
            &object(
                "apigateway.aws.upbound.io/v1beta1",
                "Deployment",
                "gateway",
                "spec: {}",
            ),
        ),
        (
            "volcano.yaml",
            &object("batch.volcano.sh/v1alpha1", "Job", "train", "spec: {}"),
        ),
        (
            "oam.yaml",
            &object("core.oam.dev/v1beta1", "Application", "web", "spec: {}"),
        ),
        (
            "a.tpl.yaml",
            "{{- if .on }}\napiVersion: batch/v1\nkind: Job\n{{- else }}\n  x: [\n{{- end }}",
        ),
        (
            "b.tpl.yaml",
            "apiVersion: v1\nkind: Service\nmetadata:\n  name: \"{{ include \"name\" . }}\"",
        ),
    ]);
    let report = sandbox.pdbops("plan --format json").ok();
    assert_eq!(report.errors_and_warnings(), [""; 0]);
}

#[test]
fn gitignore_hides_only_what_git_does_not_track() {
    let sandbox = Sandbox::with(&[
        ("apps/web.yaml", &deployment("web", 3)),
        ("apps/generated/deep/api.yaml", &deployment("api", 3)),
        (
            "apps/web.pdb.yaml",
            &budget("web", "maxUnavailable: 1", "web"),
        ),
        (
            "apps/secret.yaml",
            &object("v1", "ConfigMap", "settings", ""),
        ),
    ]);
    sandbox.commit();
    sandbox.write(".gitignore", "generated/\n*.pdb*\nsecret*\n");
    sandbox.write("apps/generated/untracked.yaml", deployment("untracked", 3));

    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/api-pdbops minAvailable=2"]
    );
    sandbox
        .pdbops("inject apps")
        .ok()
        .says("kind: ConfigMap")
        .never_says("untracked");

    sandbox.commit();
    sandbox.git("worktree add -q ../linked");
    assert_eq!(
        sandbox.pdbops("render ../linked/apps").ok().budgets(),
        ["shop/api-pdbops minAvailable=2"]
    );
}

#[test]
fn hidden_folders_count_where_a_deployer_applies_them() {
    let flux = object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        "flux-system/apps",
        "spec: {path: apps}",
    );
    let argo = application_to("shop", "apps", "path: apps, directory: {recurse: true}");
    let sandbox = Sandbox::with(&[
        ("apps/web.yaml", &deployment("web", 3)),
        (
            "apps/.policy/web.yaml",
            &budget("mine", "maxUnavailable: 1", "web"),
        ),
    ]);
    assert_eq!(sandbox.pdbops("render").ok().budgets().len(), 1);
    assert_eq!(
        sandbox.pdbops("inject apps").ok().budgets(),
        ["shop/mine maxUnavailable=1"]
    );

    // Only Flux knows `.sourceignore`.
    for (deployer, ignored, generated) in [
        (&flux, "", 0),
        (&argo, "", 0),
        (&flux, ".policy/", 1),
        (&argo, ".policy/", 0),
    ] {
        sandbox.write("cluster/apps.yaml", deployer);
        sandbox.write(".sourceignore", ignored);
        assert_eq!(
            sandbox.pdbops("render").ok().budgets().len(),
            generated,
            "{deployer}{ignored}"
        );
    }
}

#[test]
fn too_many_aliases_are_refused_before_kustomize_starts() {
    let level = |index: u32| {
        format!(
            "a{index}: &a{index} [{}]\n",
            vec![format!("*a{}", index - 1); 9].join(", ")
        )
    };
    let levels: String = (1..10).map(level).collect();
    let sandbox = Sandbox::with(&[
        ("app/kustomization.yaml", "resources: [web.yaml]"),
        (
            "app/web.yaml",
            &format!("{}a0: &a0 [x]\n{levels}", deployment("web", 3)),
        ),
    ]);
    sandbox.fake_program("kustomize", "touch started");
    sandbox
        .pdbops("check")
        .exits(2)
        .says("--> app/web.yaml:")
        .says("with aliases expanded");
    assert!(!sandbox.dir.join("started").exists());
}

#[test]
fn what_is_encrypted_or_not_checked_out_keeps_its_budgets() {
    type Hide = fn(&Sandbox);
    let ways: [(Hide, &str); 4] = [
        (
            |it| it.write("web/web.yaml", b"\0GITCRYPT\0\x01\x02"),
            "encrypted with git-crypt",
        ),
        (
            |it| it.write("web/web.yaml", "$ANSIBLE_VAULT;1.1;AES256\n3132\n"),
            "encrypted with Ansible Vault",
        ),
        (
            |it| drop(it.git("sparse-checkout set pdbs")),
            "web/web.yaml is not checked out",
        ),
        (|it| it.write(".sourceignore", "web/"), "no changes"),
    ];
    for (hide, message) in ways {
        let sandbox = Sandbox::with(&[
            ("web/web.yaml", &deployment("web", 3)),
            ("api.yaml", &deployment("api", 3)),
        ]);
        sandbox.pdbops("write").ok();
        sandbox.commit();
        let before = sandbox.contents("pdbs");

        hide(&sandbox);
        sandbox.pdbops("write").ok().says(message);
        assert_eq!(sandbox.contents("pdbs"), before, "{message}");
    }
}

#[test]
fn a_narrower_path_does_not_rewrite_a_budget_without_its_autoscaler_or_its_namespace() {
    let namespace = annotated(
        &object("v1", "Namespace", "shop", ""),
        "pdbops.dev/max-unavailable: '2'",
    );
    for elsewhere in [hpa("web", 4, 9), namespace] {
        let sandbox = Sandbox::with(&[
            ("apps/web.yaml", &deployment("web", 6)),
            ("platform/more.yaml", &elsewhere),
        ]);
        sandbox.pdbops("write").ok();
        let before = sandbox.contents("pdbs");
        sandbox
            .pdbops("write apps")
            .ok()
            .says("this run did not read all of that");
        assert_eq!(sandbox.contents("pdbs"), before);
    }
}

#[test]
fn a_budget_that_would_not_be_applied_replaces_no_generated_one() {
    let valid = budget("web", "maxUnavailable: 1", "web");
    for stray in [
        annotated(&valid, "config.kubernetes.io/local-config: 'true'"),
        valid.replacen("metadata:\n", "metadata:\n  labels: {a: 'not valid'}\n", 1),
    ] {
        let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
        sandbox.pdbops("write").ok();
        sandbox.write("stray.yaml", &stray);
        sandbox.pdbops("write");
        assert_eq!(sandbox.files("pdbs/shop"), ["web-pdbops.yaml"], "{stray}");
    }
}
