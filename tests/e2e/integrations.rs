//! What `init` prints, used with the programs that it is for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::support::control_plane::{ControlPlane, Daemon, tools};
use crate::support::manifests::*;
use crate::support::{PROJECT, Run, Sandbox, documents, list, text};

/// The part of Argo CD's plugin service that generates manifests. Only the field numbers are Argo CD's.
const PROTOCOL: &str = r#"syntax = "proto3";
package plugin;
message Variable { string name = 1; string value = 2; }
message App { string name = 1; string path = 2; string sha256 = 3; int64 length = 4; repeated Variable variables = 5; }
message Bytes { bytes data = 1; }
message Part { App app = 1; Bytes archive = 2; }
message Manifests { repeated string objects = 1; }
service ConfigManagementPluginService { rpc GenerateManifest(stream Part) returns (Manifests); }
"#;

#[test]
fn the_plugin_runs_under_argo_cd_s_own_server() {
    let (repo, mut sidecar) = (Sandbox::from_fixture("gitops"), Sandbox::with(&[("plugin.proto", PROTOCOL)]));
    repo.write("plain/web.yaml", workload("Deployment", "web", 3, "app: web", ""));
    repo.write("broken/web.yaml", "apiVersion: apps/v1\nkind: [");
    repo.run("tar -czf ../repo.tgz .").ok();
    let archive = std::fs::read(repo.outside("repo.tgz")).unwrap();
    let sum = repo.run("sha256sum ../repo.tgz").out[..64].to_owned();
    sidecar.pdbops("init argocd --repo https://git.example/ops/fleet.git --dir .").ok();
    let home = sidecar.dir.display().to_string();
    sidecar.set("ARGOCD_BINARY_NAME", "argocd-cmp-server");
    sidecar.set("ARGOCD_PLUGINSOCKFILEPATH", &home);
    let _server = Daemon::start(&sidecar, "cmp", &format!("argocd --config-dir-path {home}"))
        .until(|| sidecar.dir.join("pdbops.sock").exists());

    let generate = |path: &str, parameters: &str| {
        let variables = [
            ("ARGOCD_APP_NAME", "app"),
            ("ARGOCD_APP_NAMESPACE", "preview"),
            ("KUBE_VERSION", "1.34.3"),
            ("ARGOCD_APP_PARAMETERS", parameters),
        ];
        let app = json!({"name": "app", "path": path, "sha256": sum, "length": archive.len(), "variables": variables.map(|(name, value)| json!({"name": name, "value": value}))});
        let parts =
            format!("{}{}", json!({"app": app}), json!({"archive": {"data": BASE64_STANDARD.encode(&archive)}}));
        sidecar.pipe(parts, &format!("grpcurl -plaintext -proto plugin.proto -d @ unix://{home}/pdbops.sock plugin.ConfigManagementPluginService/GenerateManifest"))
    };
    let objects = |run: Run| {
        let objects: Vec<_> =
            list(&run.ok().json()["objects"]).iter().flat_map(|object| documents(&text(object))).collect();
        (objects.len(), crate::support::summary(objects.last().unwrap()))
    };
    assert_eq!(objects(generate("plain", "null")), (2, "preview/web-pdbops minAvailable=2".to_owned()));
    assert_eq!(objects(generate("apps/staging", "null")), (4, "staging/web-pdbops minAvailable=2".to_owned()));
    assert_eq!(
        objects(generate("charts/queue", r#"[{"name": "max-unavailable", "string": "1"}]"#)),
        (2, "preview/app-queue-pdbops maxUnavailable=1".to_owned())
    );
    assert_ne!(generate("broken", "null").says("web.yaml:").code, 0);
}

#[test]
fn helm_3_and_4_and_kustomize_give_the_budgets() {
    let sandbox = Sandbox::from_fixture("gitops");
    sandbox.pdbops("init helm --dir ../plugin").ok();
    sandbox.run("helm plugin install ../plugin").ok();
    let helm_3 = format!(
        "{}/helm template a charts/queue --post-renderer pdbops --post-renderer-args inject --post-renderer-args -",
        tools("helm-3")
    );
    for line in ["helm template a charts/queue --post-renderer pdbops", &helm_3] {
        let run = sandbox.run(line).ok();
        assert_eq!((run.documents().len(), run.budgets()), (2, vec!["_/a-queue-pdbops minAvailable=1".to_owned()]));
    }

    sandbox.pdbops("init kustomize --dir apps/staging").ok();
    sandbox.edit("apps/staging/pdbops-transformer.yaml", "strategy: balanced", "field: maxUnavailable");
    sandbox.edit("apps/staging/kustomization.yaml", "patches:", "transformers: [pdbops-transformer.yaml]\npatches:");
    let built = sandbox
        .run("kustomize build --enable-alpha-plugins --enable-exec apps/staging")
        .ok()
        .never_says("config.kubernetes.io");
    assert_eq!(built.budgets(), ["staging/api minAvailable=2", "staging/web-pdbops maxUnavailable=25%"]);
}

#[test]
fn flux_accepts_the_branch_and_the_objects_that_sync_it() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 1))]);
    sandbox.with_origin();
    let objects = sandbox
        .pdbops("init flux --repo git@git.example:ops/fleet.git")
        .ok()
        .says("ssh://git@git.example/ops/fleet.git")
        .out;
    sandbox.write("../sync.yaml", objects.split("---\n").last().unwrap());
    for (replicas, budgets) in [(1, 0), (3, 1), (1, 0)] {
        sandbox.write("web.yaml", deployment("web", replicas));
        sandbox.publish();
        sandbox.pdbops("push --branch budgets").ok().says("Pushed");
        sandbox.fetched("checkout -q origin/budgets");
        assert_eq!(
            sandbox
                .run("flux build kustomization pdbops --dry-run --path pdbs --kustomization-file ../sync.yaml")
                .ok()
                .budgets()
                .len(),
            budgets
        );
        sandbox.git("checkout -q main");
    }

    let plane = ControlPlane::start("main", false);
    plane.kubectl(&sandbox.run("flux install --export").ok().out, "apply --server-side -f -").ok();
    plane.await_definitions();
    plane.apply(&objects).says("kustomization.kustomize.toolkit.fluxcd.io/pdbops created");
}

#[test]
fn workflows_pass_actionlint() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("cp -R {PROJECT}/.github .")).ok();
    sandbox.pdbops("init github --dir .github/workflows").ok();
    let user = "on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: ./.github/actions/pdbops\n        with: {path: apps, comment: 'true', fail-on: warning}\n";
    sandbox.write(".github/workflows/user.yml", user);
    sandbox.commit();
    sandbox.run("actionlint").ok();

    // The scripts of the pipelines and of the action, run as their systems would.
    let mut sandbox =
        Sandbox::with(&[("web.yaml", &(deployment("web", 3) + &budget("web", "minAvailable: 2", "web")))]);
    sandbox.commit();
    sandbox.edit("web.yaml", "replicas: 3", "replicas: 2");
    let variables = [
        ("BASE", "main"),
        ("CI_PROJECT_DIR", "."),
        ("GITHUB_STEP_SUMMARY", "../summary"),
        ("SOURCE", "."),
        ("FAIL_ON", "error"),
        ("COMMENT", "false"),
        ("ARGS", ""),
    ];
    variables.iter().for_each(|(name, value)| sandbox.set(name, value));
    let gitlab = sandbox.pdbops("init gitlab").ok().documents().remove(0);
    sandbox
        .pipe(list(&gitlab["pdbops"]["script"]).iter().map(|line| text(line) + "\n").collect::<String>(), "sh -e")
        .exits(1);
    assert!(sandbox.read("pdbops-quality.json").contains("blocks-drain"));
    let action =
        documents(&std::fs::read_to_string(format!("{PROJECT}/.github/actions/pdbops/action.yml")).unwrap()).remove(0);
    sandbox
        .pipe(text(&list(&action["runs"]["steps"]).last().unwrap()["run"]), "bash -e")
        .exits(1)
        .says("::error file=web.yaml");
    assert!(sandbox.read("../summary").contains("1 error new since main"));
}
