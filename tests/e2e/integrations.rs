//! What `init` prints, used with the programs that it is for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::programs::{Daemon, tools};
use crate::support::servers::{Reply, Server};
use crate::support::{PDBOPS, PROJECT, Run, Sandbox, documents, list, summary, text};

/// The part of Argo CD's plugin service that generates manifests. Only the field numbers have to
/// match Argo CD's own definition.
const PROTOCOL: &str = r#"syntax = "proto3";
package plugin;
message Variable { string name = 1; string value = 2; }
message App {
  string name = 1;
  string path = 2;
  string sha256 = 3;
  int64 length = 4;
  repeated Variable variables = 5;
}
message Bytes { bytes data = 1; }
message Part { App app = 1; Bytes archive = 2; }
message Manifests { repeated string objects = 1; }
service ConfigManagementPluginService { rpc GenerateManifest(stream Part) returns (Manifests); }
"#;

/// Argo CD's plugin server with the plugin of `init argocd`, and a repository to send to it.
struct PluginServer {
    _daemon: Daemon,
    sidecar: Sandbox,
    archive: Vec<u8>,
    archive_sha256: String,
}

impl PluginServer {
    fn start(repo: &Sandbox) -> Self {
        repo.run("tar -czf ../repo.tgz .").ok();

        let mut sidecar = Sandbox::with(&[("plugin.proto", PROTOCOL)]);
        sidecar
            .pdbops(
                "init argocd --repo https://git.example/ops/fleet.git --image pdbops:test --dir .",
            )
            .ok();
        let home = sidecar.dir.display().to_string();
        sidecar.set("ARGOCD_BINARY_NAME", "argocd-cmp-server");
        sidecar.set("ARGOCD_PLUGINSOCKFILEPATH", &home);
        let daemon = Daemon::start(&sidecar, "cmp", &format!("argocd --config-dir-path {home}"))
            .until(|| sidecar.dir.join("pdbops.sock").exists());

        Self {
            _daemon: daemon,
            sidecar,
            archive: std::fs::read(repo.outside("repo.tgz")).unwrap(),
            archive_sha256: repo.run("sha256sum ../repo.tgz").out[..64].to_owned(),
        }
    }

    /// Asks for the manifests of a directory, as Argo CD's repo server does. `parameters` is JSON.
    fn generate(&self, path: &str, parameters: &str) -> Run {
        let app = json!({"app": {
            "name": "app",
            "path": path,
            "sha256": self.archive_sha256,
            "length": self.archive.len(),
            "variables": [
                {"name": "ARGOCD_APP_NAME", "value": "app"},
                {"name": "ARGOCD_APP_NAMESPACE", "value": "preview"},
                {"name": "KUBE_VERSION", "value": "1.34.3"},
                {"name": "ARGOCD_APP_PARAMETERS", "value": parameters},
            ],
        }});
        let archive = json!({"archive": {"data": BASE64_STANDARD.encode(&self.archive)}});

        let grpcurl = format!(
            "grpcurl -plaintext -proto plugin.proto -d @ unix://{}/pdbops.sock \
             plugin.ConfigManagementPluginService/GenerateManifest",
            self.sidecar.dir.display()
        );
        self.sidecar.pipe(format!("{app}{archive}"), &grpcurl)
    }

    fn objects(&self, path: &str, parameters: &str) -> Vec<Value> {
        let answer = self.generate(path, parameters).ok().json();
        list(&answer["objects"])
            .iter()
            .flat_map(|object| documents(&text(object)))
            .collect()
    }
}

#[test]
fn the_plugin_runs_under_argo_cd_s_own_server() {
    let repo = Sandbox::from_fixture("gitops");
    repo.write(
        "plain/web.yaml",
        workload("Deployment", "web", 3, "app: web", ""),
    );
    repo.write("broken/web.yaml", "apiVersion: apps/v1\nkind: [");
    let server = PluginServer::start(&repo);

    let plain = server.objects("plain", "null");
    assert_eq!(plain.len(), 2);
    assert_eq!(summary(&plain[1]), "preview/web-pdbops minAvailable=2");

    let overlay = server.objects("apps/staging", "null");
    assert_eq!(overlay.len(), 4);
    assert_eq!(summary(&overlay[3]), "staging/web-pdbops minAvailable=2");

    let parameters = r#"[{"name": "max-unavailable", "string": "1"}]"#;
    let chart = server.objects("charts/queue", parameters);
    assert_eq!(chart.len(), 2);
    assert_eq!(
        summary(&chart[1]),
        "preview/app-queue-pdbops maxUnavailable=1"
    );

    let broken = server.generate("broken", "null").says("web.yaml:");
    assert_ne!(broken.code, 0);
}

#[test]
fn helm_3_and_4_and_kustomize_give_the_budgets() {
    let sandbox = Sandbox::from_fixture("gitops");
    sandbox.pdbops("init helm --dir ../plugin").ok();
    sandbox.run("helm plugin install ../plugin").ok();
    let helm_3 = format!(
        "{}/helm template a charts/queue --post-renderer pdbops \
         --post-renderer-args inject --post-renderer-args -",
        tools("helm-3")
    );
    for line in [
        "helm template a charts/queue --post-renderer pdbops",
        &helm_3,
    ] {
        let run = sandbox.run(line).ok();
        assert_eq!(run.documents().len(), 2);
        assert_eq!(run.budgets(), ["_/a-queue-pdbops minAvailable=1"]);
    }

    sandbox.pdbops("init kustomize --dir apps/staging").ok();
    sandbox.edit(
        "apps/staging/pdbops-transformer.yaml",
        "strategy: balanced",
        "field: maxUnavailable",
    );
    sandbox.edit(
        "apps/staging/kustomization.yaml",
        "patches:",
        "transformers: [pdbops-transformer.yaml]\npatches:",
    );
    let built = sandbox
        .run("kustomize build --enable-alpha-plugins --enable-exec apps/staging")
        .ok()
        .never_says("config.kubernetes.io");
    assert_eq!(
        built.budgets(),
        [
            "staging/api minAvailable=2",
            "staging/web-pdbops maxUnavailable=25%"
        ]
    );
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

    let flux_build = "flux build kustomization pdbops --dry-run --path pdbs \
                      --kustomization-file ../sync.yaml";
    for (replicas, budgets) in [(1, 0), (3, 1), (1, 0)] {
        sandbox.write("web.yaml", deployment("web", replicas));
        sandbox.publish();
        sandbox.pdbops("push --branch budgets").ok().says("Pushed");
        sandbox.fetched("checkout -q origin/budgets");
        assert_eq!(sandbox.run(flux_build).ok().budgets().len(), budgets);
        sandbox.git("checkout -q main");
    }

    let plane = ControlPlane::start("main");
    let flux = sandbox.run("flux install --export").ok().out;
    plane.kubectl(&flux, "apply --server-side -f -").ok();
    plane.await_definitions();
    plane
        .apply(&objects)
        .says("kustomization.kustomize.toolkit.fluxcd.io/pdbops created");
}

#[test]
fn workflows_pass_actionlint() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("cp -R {PROJECT}/.github .")).ok();
    sandbox.pdbops("init github --dir .github/workflows").ok();
    let uses_our_action = "\
on: pull_request
jobs:
  a:
    runs-on: ubuntu-latest
    steps:
      - uses: ./.github/actions/pdbops
        with: {path: apps, comment: 'true', fail-on: warning}
";
    sandbox.write(".github/workflows/user.yml", uses_our_action);
    sandbox.commit();
    sandbox.run("actionlint").ok();
}

/// A CI job's checkout, in which a change since `main` makes a budget block drains.
fn ci_job_with_a_new_error() -> Sandbox {
    let web = deployment("web", 3) + &budget("web", "minAvailable: 2", "web");
    let mut sandbox = Sandbox::with(&[("web.yaml", &web)]);
    sandbox.commit();
    sandbox.edit("web.yaml", "replicas: 3", "replicas: 2");

    for (name, value) in [
        ("BASE", "main"),
        ("CI_PROJECT_DIR", "."),
        ("GITHUB_STEP_SUMMARY", "../summary"),
        ("SOURCE", "."),
        ("FAIL_ON", "error"),
        ("COMMENT", "false"),
        ("ARGS", ""),
    ] {
        sandbox.set(name, value);
    }
    sandbox
}

#[test]
fn the_gitlab_job_s_script_reports_a_new_error() {
    let sandbox = ci_job_with_a_new_error();
    let pipeline = sandbox.pdbops("init gitlab").ok().documents().remove(0);
    let script = script_of(&pipeline["pdbops"]);

    sandbox.pipe(script, "sh -e").exits(1);
    assert!(sandbox.read("pdbops-quality.json").contains("blocks-drain"));
}

#[test]
fn the_github_action_s_script_reports_a_new_error() {
    let sandbox = ci_job_with_a_new_error();
    let action = sandbox.read(&format!("{PROJECT}/.github/actions/pdbops/action.yml"));
    let action = documents(&action).remove(0);
    let last_step = list(&action["runs"]["steps"]).last().unwrap();

    sandbox
        .pipe(text(&last_step["run"]), "bash -e")
        .exits(1)
        .says("::error file=web.yaml");
    let step_summary = sandbox.read("../summary");
    assert!(step_summary.contains("1 error new since main"));
}

#[test]
fn the_gitlab_job_is_in_a_stage_that_always_exists_and_compares_a_merged_result_with_its_target() {
    let mut sandbox = ci_job_with_a_new_error();
    sandbox.commit();
    sandbox.set(
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
        &sandbox.git("rev-parse HEAD"),
    );
    let job = &sandbox.pdbops("init gitlab").ok().documents()[0]["pdbops"];
    assert_eq!(job["stage"], ".post");

    let script = script_of(job);
    sandbox.pipe(script, "sh -e").ok();
}

#[test]
fn the_gitlab_job_joins_the_pipelines_that_exist_and_works_in_one_of_a_branch() {
    let mut sandbox = ci_job_with_a_new_error();
    sandbox.git("remote add origin .");
    sandbox.set("BASE", "");
    sandbox.set("CI_DEFAULT_BRANCH", "main");
    let job = &sandbox.pdbops("init gitlab").ok().documents()[0]["pdbops"];
    assert!(job["rules"].is_null() && job["only"].is_null());

    let script = script_of(job);
    sandbox
        .pipe(script, "sh -e")
        .exits(1)
        .says("new since origin/main. Still open: 1 error")
        .never_says("comment");
}

#[test]
fn an_error_from_the_base_fails_no_pull_request_and_a_fork_makes_no_comment() {
    let mut sandbox = ci_job_with_a_new_error();
    let stale_base = sandbox.git("rev-parse HEAD");
    sandbox.commit();
    sandbox.git(&format!("checkout -q -b innocent {stale_base}"));
    sandbox.git("commit -q --allow-empty -m innocent");
    sandbox.git("checkout -q --detach main");
    sandbox.git("merge -q --no-ff innocent -m merge");
    let merge = sandbox.git("rev-parse HEAD");
    for (name, value) in [
        ("BASE", &*stale_base),
        ("EVENT_BASE", &stale_base),
        ("GITHUB_SHA", &merge),
        ("COMMENT", "true"),
        ("IS_FORK", "true"),
    ] {
        sandbox.set(name, value);
    }
    let action =
        documents(&sandbox.read(&format!("{PROJECT}/.github/actions/pdbops/action.yml"))).remove(0);
    sandbox
        .pipe(
            text(&list(&action["runs"]["steps"]).last().unwrap()["run"]),
            "bash -e",
        )
        .ok();

    let job = &sandbox.pdbops("init github").ok().documents()[0]["jobs"]["budgets"];
    sandbox.set("BASE", &text(&job["env"]["BASE"]));
    sandbox
        .pipe(text(&list(&job["steps"]).last().unwrap()["run"]), "bash -e")
        .ok();
}

#[test]
fn the_action_downloads_a_release_if_there_is_one_and_its_checksum_is_right() {
    let mut sandbox = Sandbox::with(&[("pdbops", "the program")]);
    let archive = format!(
        "pdbops-v1-{}-unknown-linux-musl.tar.gz",
        std::env::consts::ARCH
    );
    sandbox
        .pipe(
            format!("tar -czf {archive} pdbops; sha256sum {archive} > SHA256SUMS; mkdir run"),
            "sh -e",
        )
        .ok();
    let directory = sandbox.dir.clone();
    let server = Server::start(move |request| {
        match request.path.strip_prefix("/o/r/releases/download/v1/") {
            Some(name) => Reply {
                body: std::fs::read(directory.join(name)).unwrap(),
                ..Reply::json(200, &Value::Null)
            },
            None => Reply::json(404, &Value::Null),
        }
    });
    let (temp, output) = (sandbox.outside("work/run"), sandbox.outside("output"));
    for (name, value) in [
        ("GITHUB_SERVER_URL", &*server.url),
        ("REPOSITORY", "o/r"),
        ("RUNNER_TEMP", &temp),
        ("GITHUB_PATH", "/dev/null"),
        ("GITHUB_OUTPUT", &output),
    ] {
        sandbox.set(name, value);
    }
    let action =
        documents(&sandbox.read(&format!("{PROJECT}/.github/actions/pdbops/action.yml"))).remove(0);
    let script = text(&action["runs"]["steps"][0]["run"]);

    sandbox.write("../output", "");
    sandbox
        .pipe(&script, "env VERSION=main bash -e -o pipefail")
        .ok();
    assert_eq!(sandbox.read("../output"), "");
    sandbox
        .pipe(&script, "env VERSION=v1 bash -e -o pipefail")
        .ok();
    assert_eq!(
        [
            sandbox.read("../output"),
            sandbox.read("run/pdbops/bin/pdbops")
        ],
        ["found=true\n", "the program"]
    );
    sandbox.write(&archive, "something else");
    sandbox
        .pipe(&script, "env VERSION=v1 bash -e -o pipefail")
        .exits(1)
        .says("FAILED");
}

#[test]
fn it_is_a_kubectl_plugin_under_that_name() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3)), ("../bin/.keep", "")]);
    sandbox
        .run(&format!("ln -s {PDBOPS} ../bin/kubectl-pdbops"))
        .ok();
    sandbox
        .run("kubectl pdbops plan")
        .ok()
        .says("shop/web: minAvailable 2");
    sandbox
        .run("kubectl pdbops check --help")
        .ok()
        .says("Usage: kubectl pdbops check");
}

#[test]
fn a_terminal_shows_progress_and_a_pipe_does_not() {
    let mut sandbox = Sandbox::with(&[("app/kustomization.yaml", "resources: []")]);
    sandbox.fake_program("kustomize", "[ $1 != build ] || sleep 2");
    sandbox.set("TERM", "xterm");
    sandbox
        .pdbops("check --no-cache")
        .ok()
        .never_says("building app");
    sandbox
        .pipe(
            "script -qec 'stty cols 80 rows 24; pdbops check --no-cache' /dev/null < /dev/null",
            "sh",
        )
        .ok()
        .says("building app");
}

/// The commands of a GitLab job, for a shell.
fn script_of(job: &serde_json::Value) -> String {
    list(&job["script"])
        .iter()
        .map(|line| text(line) + "\n")
        .collect()
}
