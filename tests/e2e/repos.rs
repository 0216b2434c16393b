//! Kustomize, Helm, Flux and Argo CD layouts, through the real renderers.

use serde_json::Value;

use crate::support::manifests::*;
use crate::support::programs::tools;
use crate::support::servers::Server;
use crate::support::{Run, Sandbox, list, text};

/// Each workload of a JSON report as "namespace/name=replicas", at its largest size.
fn sizes(run: &Run) -> Vec<String> {
    let mut sizes = Vec::new();
    for row in run.all("workloads") {
        let (namespace, name) = (text(&row["namespace"]), text(&row["name"]));
        sizes.push(format!("{namespace}/{name}={}", row["replicas"]["max"]));
    }
    sizes
}

/// For each finding of a rule, its "file:line" and those of its related places.
fn places(run: &Run, rule: &str) -> Vec<String> {
    let place = |at: &Value| format!("{}:{}", text(&at["file"]), at["line"]);
    run.all("findings")
        .iter()
        .filter(|finding| finding["rule"] == rule)
        .flat_map(|finding| [vec![finding.clone()], list(&finding["related"]).to_vec()].concat())
        .map(|at| place(&at))
        .collect()
}

#[test]
fn a_flux_repo_is_read_as_flux_builds_it() {
    let sandbox = Sandbox::from_fixture("gitops");
    sandbox.commit();
    let plan = sandbox.pdbops("plan --format json").ok();
    assert_eq!(
        sizes(&plan),
        [
            "jobs/mail-queue=10",
            "shop/shop-api=6",
            "shop/shop-cache=3",
            "shop/shop-web=8",
            "staging/api=2",
            "staging/web=3"
        ]
    );
    assert_eq!(
        places(&plan, "blocks-drain"),
        [
            "apps/staging/kustomization.yaml:4",
            "apps/base/api.yaml:26",
            "apps/staging/api-replicas.yaml:6"
        ]
    );
    assert_eq!(
        sandbox
            .pdbops("render --env clusters/prod -n jobs")
            .ok()
            .budgets(),
        ["jobs/mail-queue-pdbops minAvailable=5"]
    );
    assert_eq!(sandbox.git("status --porcelain"), "");

    for (cluster, namespace) in [("prod", "shop"), ("staging", "staging")] {
        let flux_build = format!(
            "flux build kustomization apps --dry-run --path apps/{cluster} \
             --kustomization-file clusters/{cluster}/apps.yaml"
        );
        let built = sandbox.run(&flux_build).ok().out;
        let scope = format!("--env clusters/{cluster} -n {namespace}");

        assert_eq!(
            sizes(&sandbox.pdbops(&format!("plan --format json {scope}"))),
            sizes(&sandbox.pipe(&built, "pdbops plan - --format json"))
        );
        assert_eq!(
            sandbox.pdbops(&format!("render {scope}")).ok().out,
            sandbox.pipe(&built, "pdbops render -").ok().out
        );
    }
}

#[test]
fn our_own_output_is_recognised_through_a_kustomization() {
    let overlay = "resources: [web.yaml, api.yaml, pdbs]\nnamePrefix: x-\nnamespace: live\n";
    let api = deployment("api", 2) + &budget("api", "minAvailable: 2 # why", "api");
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 3)),
        ("api.yaml", &api),
        ("kustomization.yaml", overlay),
    ]);
    sandbox.pdbops("write --fix").ok().never_says("syncs pdbs");
    assert!(sandbox.read("api.yaml").contains("minAvailable: 1 # why"));
    sandbox.pdbops("plan --exit-code").ok();
    sandbox.pdbops("check --fail-on warning").ok();

    // A patch overrides the budget's own file, so the edit must be in the patch.
    let patches = r#"patches:
  - target: {kind: PodDisruptionBudget, name: api}
    patch: "- {op: replace, path: /spec/minAvailable, value: 2}"
"#;
    sandbox.write("kustomization.yaml", format!("{overlay}{patches}"));
    let run = sandbox.pdbops("check --format json").exits(1);
    assert_eq!(places(&run, "blocks-drain")[0], "kustomization.yaml:6");
    sandbox.pdbops("write --fix").ok();
    assert_eq!(
        sandbox.read("kustomization.yaml"),
        format!("{overlay}{}", patches.replace("value: 2", "value: 1"))
    );
}

#[test]
fn kubectl_is_used_if_kustomize_is_missing() {
    let mut sandbox = Sandbox::from_fixture("gitops");
    sandbox
        .run(&format!("ln -s {}/kubectl ../home", tools("main")))
        .ok();
    sandbox.set("PATH", &sandbox.outside("home"));
    assert_eq!(
        sandbox.pdbops("render apps/staging").ok().budgets(),
        ["staging/web-pdbops minAvailable=2"]
    );
}

const APPLICATION_SPEC: &str = "\
spec:
  sources:
    - path: charts/queue
      helm: {valueFiles: [$v/mine.yaml], parameters: [{name: replicas, value: '7'}]}
    - ref: v
    - path: apps/staging
      kustomize: {nameSuffix: -a}
  destination: {namespace: argo}";

#[test]
fn a_chart_takes_its_values_from_flags_the_config_or_an_application() {
    for helm in ["main", "helm-3"] {
        let mut sandbox = Sandbox::from_fixture("gitops");
        sandbox.set("PATH", &format!("{}:{}", tools(helm), tools("main")));
        assert_eq!(
            sandbox.pdbops("render charts/queue").ok().budgets(),
            ["_/release-name-queue-pdbops minAvailable=1"]
        );

        sandbox.write("mine.yaml", "{replicas: 4, budget: 4}");
        let check = sandbox
            .pdbops("check charts/queue --release a --values mine.yaml --format json")
            .exits(1);
        assert_eq!(
            places(&check, "blocks-drain"),
            [
                "mine.yaml:1",
                "charts/queue/templates/budget.yaml:7",
                "charts/queue/templates/deployment.yaml:6"
            ]
        );
        sandbox
            .pdbops("check charts")
            .ok()
            .says("preview with the chart's defaults");

        let application = object("argoproj.io/v1alpha1", "Application", "b", APPLICATION_SPEC);
        sandbox.write("argo/app.yaml", application);
        assert_eq!(
            sizes(&sandbox.pdbops("plan argo --format json")),
            ["argo/b-queue=7", "staging/api-a=2", "staging/web-a=3"]
        );

        sandbox.write(
            "pdbops.yaml",
            "charts: [{path: charts/queue, release: c, namespace: conf, values: [mine.yaml]}]",
        );
        assert_eq!(
            sizes(&sandbox.pdbops("plan charts --format json")),
            ["conf/c-queue=4"]
        );
    }
}

/// A repo that takes the chart `queue` from `url` through Flux, through Kustomize and as a chart's
/// dependency. It also patches the Deployment `far`, which is in `base.yaml` there.
fn repo_with_remote_parts(url: &str) -> Sandbox {
    let repository = object(
        "source.toolkit.fluxcd.io/v1",
        "HelmRepository",
        "jobs/charts",
        &format!("spec: {{url: '{url}'}}"),
    );
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "jobs/mail",
        "\
spec:
  chart:
    spec: {chart: queue, version: 1.2.3, sourceRef: {kind: HelmRepository, name: charts}}
  values: {replicas: 8}",
    );
    let overlay = format!(
        "resources: [near.yaml, '{url}/base.yaml']\n\
         patches: [{{path: patch.yaml}}]\n\
         helmCharts: [{{name: queue, repo: '{url}', version: 1.2.3, releaseName: inflated}}]\n\
         namespace: shop"
    );
    let patch = object("apps/v1", "Deployment", "shop/far", "spec: {replicas: 10}");
    let umbrella = format!(
        "{{apiVersion: v2, name: umbrella, version: 1.0.0, \
         dependencies: [{{name: queue, version: 1.2.3, repository: '{url}'}}]}}"
    );

    Sandbox::with(&[
        ("release.yaml", &(repository + &release)),
        ("shop/kustomization.yaml", &overlay),
        ("shop/near.yaml", &deployment("near", 2)),
        ("shop/patch.yaml", &patch),
        ("../umbrella/Chart.yaml", &umbrella),
    ])
}

#[test]
fn what_is_remote_is_fetched_only_when_asked_and_keeps_its_budget() {
    let site = Sandbox::from_fixture("gitops");
    let server = Server::files(site.dir.clone());
    site.run("helm package charts/queue").ok();
    site.run(&format!("helm repo index . --url {}", server.url))
        .ok();
    site.write("base.yaml", deployment("far", 4));

    let sandbox = repo_with_remote_parts(&server.url);
    assert_eq!(
        sandbox.pdbops("render").ok().says("Not visible").budgets(),
        ["shop/near-pdbops maxUnavailable=25%"]
    );

    sandbox.pdbops("write --remote").ok();
    let all = [
        // Kustomize leaves it to a chart to set its own namespace, and this one sets none.
        "_/inflated-queue-pdbops.yaml",
        "jobs/mail-queue-pdbops.yaml",
        "kustomization.yaml",
        "shop/far-pdbops.yaml",
        "shop/near-pdbops.yaml",
    ];
    assert_eq!(sandbox.files("pdbs"), all);
    assert_eq!(sandbox.files("shop").len(), 3);
    let far_budget = sandbox.read("pdbs/shop/far-pdbops.yaml");
    assert!(far_budget.contains("minAvailable: 8"));

    drop(server);
    sandbox.pdbops("write").ok().says("stale-budget");
    assert_eq!(sandbox.files("pdbs"), all);

    // The chart's version is exact, so it comes from the cache although the server is gone.
    assert_eq!(
        sandbox
            .pdbops("render release.yaml --remote")
            .ok()
            .budgets(),
        ["jobs/mail-queue-pdbops minAvailable=6"]
    );
    assert_eq!(
        sandbox.pdbops("render ../umbrella --remote").ok().budgets(),
        ["_/release-name-queue-pdbops minAvailable=1"]
    );
}

#[test]
fn a_plugin_is_never_run_and_a_broken_root_hides_no_other() {
    let plugin = "\
apiVersion: a.example/v1
kind: Run
metadata:
  name: run
  annotations:
    config.kubernetes.io/function: 'exec: {path: touch, args: [ran]}'
";
    let sandbox = Sandbox::with(&[
        (
            "a/kustomization.yaml",
            "resources: [web.yaml]\ngenerators: [run.yaml]",
        ),
        ("a/web.yaml", &deployment("web", 3)),
        ("a/run.yaml", plugin),
        ("b/kustomization.yaml", "resources: [secret.yaml]"),
        (
            "b/secret.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {}, stringData: {password: hunter2}}",
        ),
    ]);

    let run = sandbox
        .pdbops("plan --format json")
        .exits(2)
        .says("the kustomize plugin Run was not run")
        .says("kustomize cannot build b")
        .never_says("hunter2");
    assert_eq!(sizes(&run), ["shop/web=3"]);
    assert_eq!(sandbox.files("a").len(), 3);
}

#[test]
fn a_remote_git_base_is_cached_only_at_an_exact_version() {
    let upstream = Sandbox::from_fixture("gitops");
    upstream.commit();
    upstream.git("tag v1.0.0");
    let overlay = |at: &str| {
        format!(
            "resources: ['file://{}//apps/base?ref={at}']\nnamespace: shop",
            upstream.dir.display()
        )
    };
    let sandbox = Sandbox::with(&[
        ("pinned/kustomization.yaml", &overlay("v1.0.0")),
        ("moving/kustomization.yaml", &overlay("main")),
    ]);

    let offline = sandbox.pdbops("render pinned").ok().says("was not fetched");
    assert_eq!(offline.out, "");
    for path in ["pinned", "moving"] {
        let run = sandbox.pdbops(&format!("render {path} --remote")).ok();
        assert_eq!(run.budgets(), ["shop/web-pdbops minAvailable=2"]);
    }

    upstream.remove(".git");
    assert_eq!(
        sandbox.pdbops("render pinned --remote").ok().budgets(),
        ["shop/web-pdbops minAvailable=2"]
    );
    sandbox.pdbops("render moving --remote").exits(2);
}
