//! `--trace` to what kustomize and helm render.

use crate::support::chart_server::ChartServer;
use crate::support::control_plane::ControlPlane;
use crate::support::dump::{Dump, fields};
use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::traced::*;
use crate::support::{Sandbox, documents, text};

fn blocking() -> Dump {
    running(3, Some("minAvailable: 3"))
}

#[test]
fn a_shared_base_gets_a_patch_in_this_clusters_overlay() {
    let sandbox = checkout(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        (
            "base/web.yaml",
            &(deployment("web", 4) + &budget("web", "minAvailable: 3", "web")),
        ),
    ]);
    let set = "generators: [{list: {elements: [{stage: prod}, {stage: staging}]}}], template: {metadata: {name: 'web-{{stage}}'}, \
               spec: {source: {repoURL: 'HERE', path: 'overlays/{{stage}}'}, destination: {name: '{{stage}}', namespace: shop}}}";
    sandbox.write(
        "argocd/set.yaml",
        application_set(&set.replace("HERE", ORIGIN)),
    );
    for stage in ["prod", "staging"] {
        sandbox.write(
            &format!("overlays/{stage}/kustomization.yaml"),
            "resources: [../../base]\n",
        );
    }
    sandbox.commit();

    traced(&sandbox, &under("web-prod", blocking()), "write --fix")
        .ok()
        .never_says("not edited");
    assert_eq!(
        sandbox.git("status --porcelain"),
        "M overlays/prod/kustomization.yaml"
    );
    assert_eq!(
        sandbox.run("kustomize build overlays/prod").budgets(),
        ["shop/web maxUnavailable=1"]
    );
}

#[test]
fn the_cluster_gives_a_size_that_is_in_a_variable() {
    let kustomization = flux_kustomization(
        "apps",
        "path: ./apps, postBuild: {substituteFrom: [{kind: Secret, name: sizes}]}",
    );
    let sandbox = checkout(&[
        ("clusters/prod/apps.yaml", &kustomization),
        (
            "apps/web.yaml",
            &deployment("web", 999).replace("999", "${REPLICAS}"),
        ),
        ("apps/budget.yaml", &budget("web", "minAvailable: 3", "web")),
    ]);
    sandbox.pdbops("write --fix").ok();
    assert_eq!(number_in(&sandbox, "apps/budget.yaml"), "minAvailable=3");

    traced(&sandbox, &under_flux(blocking()), "write --fix")
        .ok()
        .never_says("not edited");
    assert_eq!(number_in(&sandbox, "apps/budget.yaml"), "maxUnavailable=1");
}

#[test]
fn a_release_is_found_by_its_labels_or_its_annotations_and_fixed_in_its_values() {
    let limit = "minAvailable: {{ .Values.keep }}";
    let of_flux =
        "labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: shop}";
    let of_helm =
        "annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}";
    let values = "values: {replicas: 3, keep: 3}";
    let cases = [
        ("clusters/prod/web.yaml", helm_release("web", "", values), of_flux, "HelmRelease shop/web"),
        ("clusters/prod/web.yaml", helm_release("web", "", &format!("{values}, valuesFrom: [{{kind: Secret, name: login}}]")), of_flux, "HelmRelease shop/web"),
        ("helmfile.yaml", "releases:\n- {name: web, namespace: shop, chart: ./charts/app, values: [{replicas: 3, keep: 3}]}\n".to_owned(), of_helm, "Helm release shop/web"),
        ("helmfile.yaml", "releases:\n- {name: web, chart: ./charts/app, values: [{replicas: 3, keep: 3}]}\n".to_owned(), of_helm, "Helm release web"),
    ];
    for (file, declared, marks, deployer) in cases {
        let sandbox = checkout(&[(file, &declared)]);
        sandbox.chart_with_budget("charts/app", "{replicas: 2, keep: 1}", limit);
        let dump = marked(blocking(), |_, _| fields(marks));
        assert!(
            origin(&sandbox, &dump, "budgets").starts_with(&format!("in-sync, {deployer}")),
            "{declared}"
        );
        traced(&sandbox, &dump, "write --fix")
            .ok()
            .never_says("not edited");
        assert_eq!(sandbox.read(file), declared.replace("keep: 3", "keep: 2"));
    }
}

/// A chart whose budget has only `minAvailable`, and the Application `web` with these options for it.
fn application_with(helm: &str) -> Sandbox {
    let source = format!("path: charts/app, helm: {{{helm}}}");
    let sandbox = checkout(&[(
        "argocd/web.yaml",
        &application("argocd/web", ORIGIN, &source),
    )]);
    sandbox.chart_with_budget(
        "charts/app",
        "{replicas: 3, keep: 3}",
        "minAvailable: {{ .Values.keep }}",
    );
    sandbox
}

#[test]
fn a_release_of_another_chart_or_with_another_environments_values_is_a_namesake() {
    let sandbox = application_with("valueFiles: [prod.yaml]");
    sandbox.write("charts/app/prod.yaml", "keep: 3\n");
    for (files, state) in [
        ("prod.yaml", "in-sync"),
        ("prod.yaml, more.yaml", "in-sync"),
        ("staging.yaml", "not-in-repo"),
    ] {
        let live = live_application(
            ORIGIN,
            &format!("path: charts/app, helm: {{valueFiles: [{files}]}}"),
            "",
        );
        assert!(
            origin(&sandbox, &under("web", blocking()).with(live), "budgets").starts_with(state),
            "{files}"
        );
    }

    let declared = helm_release("web", "", "");
    sandbox.write("argocd/web.yaml", &declared);
    let marks =
        "labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: shop}";
    for (chart, state) in [("charts/app", "in-sync"), ("nginx", "not-in-repo")] {
        let live = documents(&declared.replace("./charts/app", chart)).remove(0);
        let dump = marked(blocking(), |_, _| fields(marks)).with(live);
        assert!(
            origin(&sandbox, &dump, "budgets").starts_with(state),
            "{chart}"
        );
    }
}

#[test]
fn a_scale_by_hand_does_not_loosen_the_budget_of_the_usual_size_unasked() {
    let sandbox = application_with("valuesObject: {replicas: 10, keep: 8}");
    let dump = under("web", running(2, Some("minAvailable: 8"))).patch("Deployment", "web", SCALED);
    traced(&sandbox, &dump, "write --fix")
        .ok()
        .says("--fix=all")
        .says("at 10 pods, a drain may take 5 at once");
    assert!(sandbox.read("argocd/web.yaml").contains("keep: 8"));
    traced(&sandbox, &dump, "write --fix=all").ok();
    assert!(sandbox.read("argocd/web.yaml").contains("50%"));
}

#[test]
fn no_diff_shows_the_other_lines_of_quoted_values() {
    let sandbox =
        application_with("values: 'login: hunter2\n\n  keep: 3\n\n  token: hunter2\n\n  '");
    for format in ["text", "markdown", "diff", "json"] {
        sandbox
            .pdbops(&format!("plan --fix --format {format}"))
            .ok()
            .says("argocd/web.yaml")
            .never_says("hunter2");
    }
}

#[test]
fn a_range_of_versions_is_fetched_at_the_one_that_is_deployed() {
    let charts = ChartServer::start();
    charts.publish("web", "1.0.0", 3, &[]);
    charts.publish("web", "1.1.0", 8, &[]);
    let source = "chart: web, targetRevision: 1.x";
    let sandbox = checkout(&[(
        "argocd/web.yaml",
        &application("argocd/web", &charts.url, source),
    )]);
    let state = |dump: &Dump| {
        text(
            &traced(&sandbox, dump, "check --remote --format json").all("workloads")[0]["origin"]["state"],
        )
    };

    let dump = under("web", running(3, None));
    assert_eq!(state(&dump), "differs");
    assert_eq!(
        state(&dump.with(live_application(
            &charts.url,
            source,
            "sync: {revision: 1.0.0}"
        ))),
        "in-sync"
    );
}

#[test]
fn a_chart_is_told_of_the_clusters_apis_and_a_role_without_deployers_is_enough() {
    let plane = ControlPlane::start("main");
    plane.apply(&(object("v1", "Namespace", "shop", "") + &deployment("web", 5)));
    for (group, kind) in [
        ("monitoring.example", "Monitor"),
        ("argoproj.io", "Application"),
    ] {
        let plural = format!("{}s", kind.to_lowercase());
        plane.create(&fields(&format!(
            "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.{group}}}, \
             spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, \
             versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]}}"
        )));
    }
    plane.await_definitions();

    let mut sandbox: Sandbox = checkout(&[(
        "argocd/web.yaml",
        &application("argocd/web", ORIGIN, "path: charts/app"),
    )]);
    sandbox.chart("charts/app", 3);
    let size =
        r#"{{ ternary 5 3 (.Capabilities.APIVersions.Has "monitoring.example/v1/Monitor") }}"#;
    sandbox.edit(
        "charts/app/templates/app.yaml",
        "{{ .Values.replicas | default 2 }}",
        size,
    );
    let job = sandbox.pdbops("init cronjob --env prod").ok();
    assert_eq!(
        documents(&job.out)
            .iter()
            .filter(|it| it["kind"] == "ClusterRole")
            .count(),
        1
    );
    plane.apply(&job.out);
    let token = plane.kubectl("", "create token -n pdbops pdbops").ok().out;
    sandbox.set(
        "KUBECONFIG",
        &plane.kubeconfig_for(
            "job",
            &serde_json::json!({"token": token.trim()}),
            plane.port,
        ),
    );

    let run = sandbox
        .pdbops("check --cluster --trace . --format json")
        .ok()
        .says("applications.argoproj.io may not be read");
    assert_eq!(run.all("workloads")[0]["origin"]["state"], "in-sync");
}
