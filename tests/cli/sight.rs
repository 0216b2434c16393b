//! A report says what it has not read, as far as that needs no renderer.

use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::{Sandbox, text};

const ENVOY: &str = "gateway.envoyproxy.io/v1alpha1";

fn template(parameters: &str, objects: &[String]) -> String {
    let items = objects.iter().map(|object| {
        format!(
            "- {}\n",
            object
                .trim_start_matches("---\n")
                .trim_end()
                .replace('\n', "\n  ")
        )
    });
    let body = format!(
        "parameters: [{parameters}]\nobjects:\n{}",
        String::from_iter(items)
    );
    object("template.openshift.io/v1", "Template", "shop", &body)
}

#[test]
fn an_openshift_template_s_objects_are_read_with_its_defaults() {
    let sized =
        |name| deployment(name, 999).replace("999", &format!("${{{{{}}}}}", name.to_uppercase()));
    let objects = [
        deployment("web", 2),
        budget("web", "minAvailable: 2", "web"),
        sized("api"),
        sized("db"),
    ];
    let text = template(
        "{name: API, value: '4'}, {name: DB, required: true}",
        &objects,
    );
    let sandbox = Sandbox::with(&[("template.yaml", &text)]);
    assert_eq!(sandbox.seen(""), [".: shop/api=4 shop/db=? shop/web=2"]);
    assert!(
        sandbox
            .certainty_of("api", "")
            .contains("parameter API is only known by its default")
    );
    sandbox
        .pdbops("check")
        .exits(1)
        .says("blocks-drain")
        .says("template.yaml:");

    // Applying a Template only stores it.
    assert_eq!(sandbox.pdbops("inject template.yaml").ok().out, text);
}

#[test]
fn each_deployer_that_is_not_followed_leaves_a_note() {
    let chart = "spec: {repo: 'https://charts.example', chart: proxy, targetNamespace: edge}";
    let k3s = object("helm.cattle.io/v1", "HelmChart", "kube-system/proxy", chart);
    let sandbox = Sandbox::with(&[
        ("k3s/proxy.yaml", &k3s),
        (
            "chart/fleet.yaml",
            "helm: {repo: 'https://charts.example', chart: proxy}",
        ),
        ("plain/fleet.yaml", "defaultNamespace: shop"),
        ("plain/web.yaml", &deployment("web", 1)),
    ]);
    assert_eq!(
        sandbox.not_visible(""),
        [
            "the Rancher Fleet bundle chart installs a chart, which pdbops does not follow",
            "HelmChart kube-system/proxy is deployed by the controller of helm.cattle.io, which pdbops does not follow",
        ]
    );
    assert_eq!(sandbox.pipe(&k3s, "pdbops inject -").ok().out, k3s);
}

#[test]
fn what_a_fleet_bundle_may_change_for_a_cluster_is_only_likely() {
    let sandbox = Sandbox::with(&[
        (
            "web/fleet.yaml",
            "targetCustomizations: [{name: prod, yaml: {overlays: [prod]}}]",
        ),
        ("web/web.yaml", &deployment("web", 8)),
        ("api/api.yaml", &deployment("api", 8)),
    ]);
    assert!(
        sandbox
            .certainty_of("web", "")
            .starts_with("likely: the Rancher Fleet bundle")
    );
    assert_eq!(sandbox.certainty_of("api", ""), "certain");
}

#[test]
fn a_leftover_keeps_its_budget_unless_its_deployer_was_removed() {
    let sandbox = checkout(&[
        ("api/api.yaml", &deployment("api", 3)),
        ("web/web.yaml", &deployment("web", 3)),
    ]);
    sandbox.pdbops("write").ok();
    sandbox.write("argo/api.yaml", application("api", ORIGIN, "path: api"));
    sandbox
        .pdbops("write")
        .ok()
        .says("no cluster was seen to deploy these paths, so they get no budgets: web")
        .says("its workload is in web/web.yaml, which no environment has");
    assert!(
        sandbox
            .read("pdbs/kustomization.yaml")
            .contains("web-pdbops")
    );

    sandbox.write("argo/web.yaml", application("web", ORIGIN, "path: web"));
    sandbox.pdbops("write").ok();
    sandbox.remove("argo/web.yaml");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn an_unknown_kind_that_makes_pods_gets_one_note_and_casts_no_doubt() {
    let resources = [
        ("stores.example/v1", "Store", "a", "spec: {replicas: 3}"),
        (
            "stores.example/v1",
            "Store",
            "b",
            "spec: {nodes: [{resources: {requests: {cpu: 1}}}]}",
        ),
        (
            "triggers.tekton.dev/v1beta1",
            "EventListener",
            "c",
            "spec: {}",
        ),
        (
            "kafka.strimzi.io/v1",
            "KafkaTopic",
            "d",
            "spec: {replicas: 3}",
        ),
        (
            "cluster.x-k8s.io/v1",
            "MachineDeployment",
            "e",
            "spec: {replicas: 3}",
        ),
        ("stores.example/v1", "Bucket", "f", "spec: {size: 3}"),
    ];
    let text = resources
        .map(|(api, kind, name, spec)| object(api, kind, &format!("shop/{name}"), spec))
        .concat();
    let sandbox = Sandbox::with(&[("all.yaml", &text)]);
    sandbox.pdbops("check").ok().says("nothing-seen");

    sandbox.write("all.yaml", text + &deployment("web", 3));
    assert_eq!(
        sandbox.not_visible(""),
        [
            "the kind Store of stores.example makes pods that pdbops does not know (2 resources)",
            "the kind EventListener of triggers.tekton.dev makes pods that pdbops does not know (1 resource)",
        ]
    );
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
    sandbox.pdbops("inject all.yaml").ok();
}

#[test]
fn an_envoy_proxy_without_a_budget_is_told_of_its_own_field() {
    let spec = "spec: {provider: {type: Kubernetes, kubernetes: {envoyDeployment: {replicas: 3}}}}";
    let sandbox = Sandbox::with(&[("edge.yaml", &object(ENVOY, "EnvoyProxy", "shop/edge", spec))]);
    sandbox
        .pdbops("check")
        .ok()
        .says("set `spec.provider.kubernetes.envoyPDB`");

    let patched = spec.replace("replicas: 3", "patch: {value: {spec: {replicas: 5}}}");
    let with_patch = Sandbox::with(&[(
        "edge.yaml",
        &object(ENVOY, "EnvoyProxy", "shop/edge", &patched),
    )]);
    assert_eq!(with_patch.seen(""), [".: shop/edge=5"]);

    let by_gateway = budget("edge", "minAvailable: 1", "x").replace(
        "app: x",
        "gateway.envoyproxy.io/owning-gateway-name: public",
    );
    sandbox.write("budget.yaml", by_gateway);
    let run = sandbox.pdbops("check --format json").ok();
    assert_eq!(run.errors_and_warnings(), [""; 0]);
    assert_eq!(run.all("workloads")[0]["protection"], "unknown");
}

#[test]
fn the_step_that_would_reveal_the_most_comes_last() {
    let encrypted = object("stores.example/v1", "Key", "key", "sops: {mac: x}");
    let sandbox = Sandbox::with(&[
        ("a/1.yaml", &encrypted),
        ("a/2.yaml", &encrypted),
        ("a/3.yaml", &encrypted),
        ("b/chart.yaml", &application_to("a", "a", REMOTE_CHART)),
        (
            "b/repo.yaml",
            &application_to("b", "b", "repoURL: 'https://git.example/other', path: web"),
        ),
    ]);
    let out = sandbox
        .pdbops("check")
        .ok()
        .says("for 2 of the 5 sources that are not visible, pass `--remote`")
        .out;
    assert!(
        out.lines()
            .nth_back(1)
            .unwrap()
            .starts_with("Not visible: 5 of 7 sources. For 2 sources: pass `--remote`"),
        "{out}"
    );
    assert!(out.ends_with(": pdbops check --remote\n"), "{out}");
    sandbox.pdbops("check -v").says("For 3 sources: decrypt it");
}

#[test]
fn a_blocked_workload_is_not_protected() {
    let sandbox = Sandbox::with(&[(
        "web.yaml",
        &(deployment("web", 2) + &budget("web", "minAvailable: 2", "web")),
    )]);
    sandbox.pdbops("check").says("0 of 1 (0%)");
    assert_eq!(
        text(&sandbox.pdbops("check --format json").all("workloads")[0]["protection"]),
        "blocked"
    );
}

#[test]
fn a_flux_path_starts_at_the_top_of_its_source() {
    let from_image = "sourceRef: {kind: OCIRepository, name: flux-system}";
    for (pointer, spec) in [
        ("clusters/prod", "path: ../k8s/web".to_owned()),
        ("k8s/clusters/prod", format!("path: ./web, {from_image}")),
    ] {
        let sandbox = checkout(&[
            (
                &format!("{pointer}/web.yaml"),
                &flux_kustomization("web", &format!("{spec}, targetNamespace: shop")),
            ),
            ("k8s/web/web.yaml", &unplaced("web", 3)),
        ]);
        assert_eq!(sandbox.seen(""), [format!("{pointer}: shop/web=3")]);
    }
}

#[test]
fn the_top_of_another_repository_is_not_taken_for_this_one() {
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "flux-system/tool",
        "spec: {url: 'https://git.example/tool'}",
    );
    let pointer = flux_kustomization(
        "tool",
        "path: ./, targetNamespace: tool, sourceRef: {kind: GitRepository, name: tool}",
    );
    let sandbox = checkout(&[
        ("cluster/tool.yaml", &(source + &pointer)),
        ("web/web.yaml", &deployment("web", 3)),
    ]);
    assert_eq!(sandbox.seen(""), [".: shop/web=3"]);
    assert!(
        sandbox
            .not_visible("")
            .concat()
            .contains("git.example/tool, which was not fetched")
    );
}

#[test]
fn a_template_s_default_is_not_filled_in_again() {
    let web = deployment("web", 2).replacen("name: web", "name: web-${A}-${B}", 1);
    let text = template(
        "{name: A, value: a}, {name: B, value: b}",
        std::slice::from_ref(&web),
    );
    assert_eq!(
        Sandbox::with(&[("template.yaml", &text)]).seen(""),
        [".: shop/web-a-b=2"]
    );

    let text = template("{name: A, value: '${B}${B}'}, {name: B, value: b}", &[web]);
    Sandbox::with(&[("template.yaml", &text)])
        .pdbops("check -v")
        .never_says("web-bb-b");
}
