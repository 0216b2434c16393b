//! With the real kustomize and helm: no deletion or edit on a guess, and no secret in their errors.

use crate::support::Sandbox;
use crate::support::manifests::*;

const PASSWORD: &str = "opensesame";
const REMOTE_BASE: &str = "'https://git.example/common//base?ref=v1'";

fn api_in_a_kustomization() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("api/api.yaml", &deployment("api", 3)),
        ("api/kustomization.yaml", "resources: [api.yaml]"),
    ]);
    sandbox.pdbops("write").ok();
    assert!(
        sandbox
            .read("pdbs/shop/api-pdbops.yaml")
            .contains("# Root: kustomization ./api\n")
    );
    sandbox
}

#[test]
fn a_cycle_of_kustomizations_is_an_error() {
    for entries in [
        ".".to_owned(),
        "../extras".to_owned(),
        format!("., {REMOTE_BASE}"),
    ] {
        let sandbox = api_in_a_kustomization();
        sandbox.write(
            "api/kustomization.yaml",
            format!("resources: [api.yaml, {entries}]"),
        );
        if entries.contains("extras") {
            sandbox.write("extras/kustomization.yaml", "resources: [../api]");
        }
        sandbox
            .pdbops("write --allow-prune")
            .exits(2)
            .says("cycle detected");
        assert_eq!(sandbox.files("pdbs/shop").len(), 2);
    }
}

#[test]
fn a_kustomization_that_is_passed_over_keeps_its_budgets_and_one_that_is_gone_does_not() {
    let sandbox = api_in_a_kustomization();
    sandbox.write(".sourceignore", "api/");
    sandbox
        .pdbops("plan --exit-code")
        .ok()
        .says("came from kustomization ./api");
    sandbox.remove("api");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_remote_base_excuses_no_local_mistake() {
    let api = deployment("api", 3);
    for (text, message) in [
        (
            Some(api.replace("  selector:", "   selector:")),
            "--> api/api.yaml:",
        ),
        (Some(api.replace("kind:", "Kind:")), "`Kind` is misspelt"),
        (None, "api.yaml"),
    ] {
        let sandbox = api_in_a_kustomization();
        sandbox.write(
            "api/kustomization.yaml",
            format!("resources: [{REMOTE_BASE}, api.yaml]"),
        );
        sandbox.pdbops("check").ok();

        sandbox.remove("api/api.yaml");
        if let Some(text) = text {
            sandbox.write("api/api.yaml", text);
        }
        sandbox.pdbops("check").exits(2).says(message);
    }
}

#[test]
fn kustomize_s_errors_show_no_secret() {
    let secret = |body: &str| object("v1", "Secret", "shop/db", body);
    let patch = format!(r#"[{{"op": "test", "path": "/stringData/a", "value": "{PASSWORD}"}}]"#);
    for (kustomization, file) in [
        (
            "resources: [file]".to_owned(),
            secret(&format!("stringData: {{a: *{PASSWORD}}}")),
        ),
        (
            "resources: [file]".to_owned(),
            secret(&format!("stringData: {{a: {PASSWORD}}}")).replace("  name: db\n", ""),
        ),
        (
            format!("secretGenerator: [{{name: db, literals: [a={PASSWORD}, user]}}]"),
            String::new(),
        ),
        (
            format!("secretGenerator: [{{name: db, literals: [{PASSWORD}]}}]"),
            String::new(),
        ),
        (
            format!("secretGenerator: [{{name: db, literals: [a={PASSWORD}, a={PASSWORD}]}}]"),
            String::new(),
        ),
        (
            format!("secretGenerator: [{{name: db, literals: a={PASSWORD}}}]"),
            String::new(),
        ),
        (
            "secretGenerator: [{name: db, envs: [file]}]".to_owned(),
            format!("a={PASSWORD}\na={PASSWORD}\n"),
        ),
        (
            "patches: [{path: file}]".to_owned(),
            secret(&format!("stringData: {{a: {PASSWORD}}}")),
        ),
        (
            format!("resources: [file]\npatches: [{{target: {{kind: Secret}}, patch: '{patch}'}}]"),
            secret("stringData: {a: other}"),
        ),
    ] {
        let sandbox = Sandbox::with(&[
            ("app/kustomization.yaml", &kustomization),
            ("app/file", &file),
        ]);
        for command in ["check --format markdown -v", "inject app"] {
            sandbox
                .pdbops(command)
                .exits(2)
                .says("kustomize cannot build")
                .never_says(PASSWORD);
        }
    }
}

#[test]
fn helm_s_errors_show_no_secret() {
    let schema = r#"{"properties": {"db": {"properties": {"password": {"pattern": "^x"}}}}}"#;
    let values = format!("db: {{password: {PASSWORD}}}");
    for (path, text, values) in [
        (
            "templates/a.yaml",
            r#"{{ fail (printf "cannot use %s" .Values.db.password) }}"#,
            values.as_str(),
        ),
        (
            "templates/a.yaml",
            "{{ range .Values.db.password }}{{ end }}",
            &values,
        ),
        ("templates/a.yaml", "a: *{{ .Values.db.password }}", &values),
        ("values.schema.json", schema, &values),
        (
            "templates/a.yaml",
            "",
            &format!("db: {{password: *{PASSWORD}}}"),
        ),
    ] {
        let sandbox = Sandbox::with(&[
            (
                "chart/Chart.yaml",
                "{apiVersion: v2, name: shop, version: 1.0.0}",
            ),
            (&format!("chart/{path}"), text),
            ("prod.yaml", values),
        ]);
        sandbox
            .pdbops("check chart --values prod.yaml")
            .exits(2)
            .says("helm cannot render")
            .never_says(PASSWORD);
    }
}

#[test]
fn fix_edits_the_budget_that_blocks_and_not_its_namesake() {
    let block_style =
        |text: String| text.replace("matchLabels: {app: web}", "matchLabels:\n      app: web");
    let pair = |replicas| {
        block_style(deployment("web", replicas) + &budget("web", "minAvailable: 3", "web"))
    };
    let (fine, blocking) = (pair(4), pair(3).replace("shop", "outlet"));
    let sandbox = Sandbox::with(&[
        ("app/kustomization.yaml", "resources: [all.yaml]"),
        ("app/all.yaml", &(fine.clone() + &blocking)),
    ]);

    sandbox
        .pdbops("write --fix")
        .ok()
        .says("outlet/web: minAvailable 3 → 2");
    assert_eq!(
        sandbox.read("app/all.yaml"),
        fine + &blocking.replace("minAvailable: 3", "minAvailable: 2")
    );
}

#[test]
fn a_base_is_edited_only_if_that_changes_no_overlay() {
    let base = deployment("web", 3) + &budget("web", "minAvailable: 3", "web");
    let scaled = "resources: [../base]\nreplicas: [{name: web, count: 4}]";
    let own_number = r#"patches: [{target: {kind: PodDisruptionBudget}, patch: '[{"op": "replace", "path": "/spec/minAvailable", "value": 3}]'}]"#;
    let named = "environments: [{name: staging, paths: [base]}, {name: prod, paths: [prod]}]";

    for (config, args) in [(named, "--env staging"), ("", "base")] {
        for (overlay, is_edited) in [
            (scaled.to_owned(), false),
            (format!("{scaled}\nbogus: field"), false),
            (format!("{scaled}\n{own_number}"), true),
        ] {
            let sandbox = Sandbox::with(&[
                ("pdbops.yaml", config),
                ("base/kustomization.yaml", "resources: [web.yaml]"),
                ("base/web.yaml", &base),
                ("prod/kustomization.yaml", &overlay),
            ]);
            let run = sandbox.pdbops(&format!("write --fix {args}")).ok();
            assert_eq!(
                sandbox.read("base/web.yaml") != base,
                is_edited,
                "{overlay}\n{}",
                run.err
            );
        }
    }
}

#[test]
fn an_edit_that_a_replacement_would_copy_elsewhere_is_not_made() {
    let manifests =
        deployment("web", 3) + &deployment("api", 3) + &budget("web", "minAvailable: 3", "web");
    let replacement = "{source: {kind: PodDisruptionBudget, fieldPath: spec.minAvailable}, \
                       targets: [{select: {name: api}, fieldPaths: [spec.replicas]}]}";
    let sandbox = Sandbox::with(&[
        (
            "app/kustomization.yaml",
            "resources: [all.yaml]\nreplacements: [{path: copy.yaml}]",
        ),
        ("app/copy.yaml", replacement),
        ("app/all.yaml", &manifests),
    ]);
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("the size of Deployment shop/api would change too");
    assert_eq!(sandbox.read("app/all.yaml"), manifests);
}
