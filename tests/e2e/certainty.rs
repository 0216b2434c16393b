//! What makes a render only likely, with the real helm and kustomize.

use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::servers::{Server, TOKEN};
use crate::support::{Sandbox, documents, summary};

const WEB: &str = "pdbs/shop/web-pdbops.yaml";
const SIZE: &str = ".Values.replicas | default 2";
const LOOKUP: &str = r#"(lookup "apps/v1" "Deployment" .Release.Namespace "web")"#;

fn stored(sandbox: &Sandbox) -> String {
    summary(&documents(&sandbox.read(WEB))[0])
}

/// A checkout in which Flux installs `charts/app` as web, with 8 replicas and these values. `${HOST}`
/// is a variable from a Secret that is not in the repo.
fn released(values: &str, files: &[(&str, &str)]) -> Sandbox {
    let variables = "postBuild: {substituteFrom: [{kind: Secret, name: settings}]}";
    let sandbox = checkout(&[
        (
            "cluster/apps.yaml",
            &flux_kustomization("apps", &format!("path: apps, {variables}")),
        ),
        (
            "apps/web.yaml",
            &helm_release("web", "", &format!("values: {{{values}}}")),
        ),
    ]);
    sandbox.chart("charts/app", 8);
    for (path, text) in files {
        sandbox.write(&format!("charts/app/{path}"), text);
    }
    sandbox
}

fn sized_by(expression: &str, values: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = released(values, files);
    sandbox.edit("charts/app/templates/app.yaml", SIZE, expression);
    sandbox
}

#[test]
fn a_chart_that_looks_up_its_size_keeps_its_budget() {
    let helper = format!(
        "{{{{- define \"size\" }}}}{{{{ dig \"spec\" \"replicas\" 1 {LOOKUP} }}}}{{{{ end }}}}"
    );
    for expression in [
        &format!("dig \"spec\" \"replicas\" 1 {LOOKUP}"),
        "include \"size\" .",
    ] {
        let sandbox = released("", &[("templates/_size.tpl", &helper)]);
        sandbox.pdbops("write").ok();
        assert_eq!(stored(&sandbox), "shop/web-pdbops minAvailable=6");

        sandbox.edit("charts/app/templates/app.yaml", SIZE, expression);
        let certainty = sandbox.certainty_of("web", "");
        assert!(
            certainty.starts_with("likely") && certainty.contains("looks up"),
            "{certainty}"
        );
        sandbox.pdbops("write").ok();
        assert_eq!(stored(&sandbox), "shop/web-pdbops maxUnavailable=25%");
    }
}

#[test]
fn a_lookup_counts_only_under_the_values_that_reach_it() {
    let size = format!("8 }}}}{{{{ if .Values.live }}}}{{{{ $live := {LOOKUP} }}}}{{{{ end");
    for (values, state) in [("live: true", "likely"), ("live: false", "certain")] {
        let certainty = sized_by(&size, values, &[]).certainty_of("web", "");
        assert!(certainty.starts_with(state), "{values}: {certainty}");
    }
}

#[test]
fn a_lookup_counts_in_a_packed_dependency() {
    let sandbox = sized_by(&format!("dig \"spec\" \"replicas\" 8 {LOOKUP}"), "", &[]);
    sandbox.run("helm package charts/app -d packed").ok();
    sandbox.remove("charts/app");
    let parent = "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: app, version: 1.0.0}]}";
    sandbox.write("charts/app/Chart.yaml", parent);
    sandbox.run("mv packed charts/app/charts").ok();
    assert!(
        sandbox
            .certainty_of("web", "")
            .contains("looks up Deployment")
    );
}

#[test]
fn questions_that_change_no_workload_leave_a_chart_certain() {
    let secret = object(
        "v1",
        "Secret",
        "db",
        r#"data: {{ (lookup "v1" "Secret" "shop" "db").data | toJson }}"#,
    );
    let monitor = object("monitoring.coreos.com/v1", "ServiceMonitor", "web", "");
    let monitor = format!(
        "{{{{ if .Capabilities.APIVersions.Has \"monitoring.coreos.com/v1\" }}}}\n{monitor}{{{{ end }}}}"
    );
    let ingress = object(
        "networking.k8s.io/v1",
        "Ingress",
        "web",
        "spec: {rules: [{host: '{{ .Values.host }}'}]}",
    );
    let sandbox = released(
        "host: '${HOST}'",
        &[
            ("templates/secret.yaml", &secret),
            ("templates/monitor.yaml", &monitor),
            ("templates/ingress.yaml", &ingress),
        ],
    );
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops minAvailable=6"]
    );
}

#[test]
fn an_api_or_an_unknown_value_that_may_change_a_size_makes_it_likely() {
    for (expression, reason) in [
        (
            r#"ternary 2 8 (.Capabilities.APIVersions.Has "keda.sh/v1alpha1")"#,
            "keda.sh/v1alpha1",
        ),
        (
            r#"ternary 2 8 ($.Capabilities.APIVersions.Has (printf "%s/v1" .Chart.Name))"#,
            "APIs",
        ),
        ("ternary 2 8 .Release.IsUpgrade", "upgrade"),
        ("ternary 2 8 (gt .Release.Revision 1)", "revision"),
        (r#"ternary 2 8 (eq .Values.host "small")"#, "host"),
        (r#"get (dict "small" 2) .Values.host | default 8"#, "host"),
    ] {
        let values = if reason == "host" {
            "host: '${HOST}'"
        } else {
            ""
        };
        let sandbox = sized_by(expression, values, &[]);
        let certainty = sandbox.certainty_of("web", "");
        assert!(
            certainty.starts_with("likely") && certainty.contains(reason),
            "{expression}: {certainty}"
        );
        assert_eq!(
            sandbox.pdbops("render").ok().budgets(),
            ["shop/web-pdbops maxUnavailable=25%"]
        );
    }
}

#[test]
fn a_trial_that_is_killed_changes_no_file() {
    for sizes in ["2 8", "8 8"] {
        let size = format!("ternary {sizes} (.Capabilities.APIVersions.Has \"keda.sh/v1alpha1\")");
        let sandbox = sized_by(&size, "", &[]);
        sandbox.pdbops("write").ok();
        let before = sandbox.contents("pdbs");

        let real = sandbox.run("which helm").ok().out;
        let script = format!(
            "case \"$*\" in *keda.sh*) kill -9 $$;; esac\nexec {} \"$@\"",
            real.trim()
        );
        sandbox.fake_program("helm", &script);
        sandbox.pdbops("write --no-cache").says("SIGKILL");
        assert_eq!(sandbox.contents("pdbs"), before, "{sizes}");
    }
}

#[test]
fn a_values_file_that_git_ignores_does_not_reach_the_deployer() {
    let source =
        "path: charts/app, helm: {valueFiles: [local.yaml], ignoreMissingValueFiles: true}";
    let sandbox = checkout(&[
        (".gitignore", "local.yaml"),
        ("cluster/web.yaml", &application("web", ORIGIN, source)),
    ]);
    sandbox.chart("charts/app", 3);
    sandbox.pdbops("write").ok();
    sandbox.write("charts/app/local.yaml", "replicas: 1");
    sandbox
        .pdbops("write")
        .ok()
        .says("git ignores charts/app/local.yaml");
    assert_eq!(stored(&sandbox), "shop/web-pdbops maxUnavailable=25%");
}

#[test]
fn a_chart_is_the_same_at_a_revision_where_only_its_readme_differs() {
    let source = "path: charts/app, targetRevision: v1";
    let sandbox = checkout(&[("cluster/web.yaml", &application("web", ORIGIN, source))]);
    sandbox.chart("charts/app", 3);
    sandbox.commit();
    sandbox.git("tag v1");
    sandbox.write("charts/app/README.md", "New.");
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
    sandbox.chart("charts/app", 8);
    assert!(
        sandbox
            .certainty_of("web", "")
            .contains("charts/app/values.yaml differs")
    );
}

#[test]
fn a_name_that_a_missing_secret_may_override_is_only_likely() {
    let sources = "substituteFrom: [{kind: ConfigMap, name: settings}, {kind: Secret, name: more}]";
    let settings = object(
        "v1",
        "ConfigMap",
        "flux-system/settings",
        "data: {TEAM: shop}",
    );
    let sandbox = checkout(&[
        (
            "cluster/apps.yaml",
            &(flux_kustomization("apps", &format!("path: apps, postBuild: {{{sources}}}"))
                + &settings),
        ),
        (
            "apps/web.yaml",
            &deployment("web", 8).replace("shop", "${TEAM}"),
        ),
        (
            "apps/api.yaml",
            &deployment("api", 8).replace("image: app", "image: '${TEAM}/api'"),
        ),
    ]);
    let certainty = sandbox.certainty_of("web", "");
    assert!(
        certainty.starts_with("likely") && certainty.contains("variable"),
        "{certainty}"
    );
    assert_eq!(sandbox.certainty_of("api", ""), "certain");
}

#[test]
fn a_budget_is_not_loosened_while_its_other_pods_may_be_in_a_base_that_was_not_fetched() {
    let blocking = budget("web", "minAvailable: 8", "web");
    let sandbox = checkout(&[
        (
            "app/kustomization.yaml",
            "resources: [web.yaml, budget.yaml, 'https://git.example/more.git?ref=v1']",
        ),
        ("app/web.yaml", &deployment("web", 2)),
        ("app/budget.yaml", &blocking),
    ]);
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("Likely but not certain");
    assert_eq!(sandbox.read("app/budget.yaml"), blocking);
}

#[test]
fn a_renderer_that_prints_nothing_or_fails_changes_no_file() {
    for script in ["exit 0", "echo 'Error: out of memory' >&2; exit 1"] {
        let sandbox = checkout(&[
            ("app/kustomization.yaml", "resources: [web.yaml]"),
            ("app/web.yaml", &deployment("web", 8)),
            ("api.yaml", &deployment("api", 3)),
        ]);
        sandbox.pdbops("write").ok();
        let before = sandbox.contents("pdbs");
        sandbox.fake_program("kustomize", script);
        sandbox.pdbops("write --no-cache").says("kustomize");
        assert_eq!(sandbox.contents("pdbs"), before, "{script}");
    }
}

#[test]
fn generated_budgets_are_judged_as_the_kustomization_above_them_deploys_them() {
    let sandbox = checkout(&[
        (
            "pdbops.yaml",
            "environments: [{name: prod, paths: [cluster], out: budgets/pdbs}]",
        ),
        (
            "cluster/all.yaml",
            &(flux_kustomization("apps", "path: apps")
                + &flux_kustomization("budgets", "path: budgets")),
        ),
        ("apps/web.yaml", &deployment("web", 8)),
        ("budgets/kustomization.yaml", "resources: [pdbs]"),
    ]);
    sandbox.pdbops("write").ok();
    sandbox.pdbops("check").ok().says("1 of 1 (100%)");

    for change in ["commonLabels: {team: platform}", "namespace: platform"] {
        sandbox.write(
            "budgets/kustomization.yaml",
            format!("resources: [pdbs]\n{change}"),
        );
        sandbox.pdbops("check").says("0 of 1 (0%)");
    }
}

#[test]
fn nothing_is_generated_beside_a_budget_among_the_values_of_a_release_that_is_not_visible() {
    let own = documents(&budget("web", "maxUnavailable: 1", "web")).remove(0);
    let release = remote_release("shop/extras") + &format!("  values: {{extraObjects: [{own}]}}\n");
    let sandbox = checkout(&[
        ("web.yaml", &deployment("web", 8)),
        ("extras.yaml", &release),
    ]);
    assert_eq!(sandbox.pdbops("render").ok().budgets(), [""; 0]);
    let spec = "spec: {url: 'https://charts.example'}";
    sandbox.write(
        "charts.yaml",
        object(
            "source.toolkit.fluxcd.io/v1",
            "HelmRepository",
            "shop/charts",
            spec,
        ),
    );
    assert_eq!(
        sandbox
            .pdbops("render")
            .ok()
            .says("was not fetched")
            .budgets(),
        [""; 0]
    );

    sandbox.write("extras.yaml", remote_release("shop/extras"));
    assert_eq!(sandbox.pdbops("render").ok().budgets().len(), 1);
}

#[test]
fn a_submodule_of_a_fetched_repo_is_not_visible_and_its_workload_keeps_its_budget() {
    let other = Sandbox::with(&[
        ("apps/api.yaml", &deployment("api", 3)),
        ("apps/web/web.yaml", &deployment("web", 8)),
    ]);
    other.with_origin();
    let server = Server::git(other.top.path().to_owned());
    let url = format!(
        "{}/origin.git",
        server.url.replace("://", &format!("://git:{TOKEN}@"))
    );
    let source = "path: apps, directory: {recurse: true}";
    let sandbox = checkout(&[
        ("cluster/shop.yaml", &application("shop", &url, source)),
        ("cluster/own.yaml", &application("own", ORIGIN, "path: own")),
        ("own/cart.yaml", &deployment("cart", 3)),
    ]);
    sandbox
        .pdbops("write --remote")
        .ok()
        .says("3 budgets created");

    let commit = other.git("rev-parse HEAD");
    other.git("rm -rq apps/web");
    other.git(&format!(
        "update-index --add --cacheinfo 160000,{commit},apps/web"
    ));
    other.git("commit -qm submodule");
    other.git("push -q origin main");
    assert!(
        sandbox
            .not_visible("--remote --no-cache")
            .concat()
            .contains("submodule")
    );
    sandbox.pdbops("write --remote --no-cache").ok();
    assert!(sandbox.dir.join(WEB).exists());
}
