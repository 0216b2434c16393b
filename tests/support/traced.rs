//! What kubectl prints of objects that a deployer has applied, and a traced run on that.

use serde_json::{Value, json};

use super::dump::{Dump, fields, merged};
use super::gitops::{ORIGIN, application, checkout};
use super::manifests::{budget, deployment};
use super::{Run, Sandbox, text};

pub const SCALED: &str = "metadata: {managedFields: [{manager: kubectl, subresource: scale, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}";
pub const APPLIED: &str = "metadata: {managedFields: [{manager: argocd-controller, fieldsV1: {'f:spec': {'f:replicas': {}, 'f:minAvailable': {}}}}]}";

/// `web` with so many pods, and perhaps its budget. They show no deployer.
pub fn running(replicas: usize, limit: Option<&str>) -> Dump {
    let dump =
        Dump::of_nodes("n1 n2").run("Deployment", "web", &vec!["n1"; replicas].join(" "), "");
    limit
        .into_iter()
        .fold(dump, |dump, limit| dump.budget("web", limit))
}

pub fn marked(mut dump: Dump, mark: impl Fn(&str, &str) -> Value) -> Dump {
    for object in dump
        .0
        .iter_mut()
        .filter(|it| !["Node", "Pod"].contains(&&*text(&it["kind"])))
    {
        let patch =
            json!({"metadata": mark(&text(&object["kind"]), &text(&object["metadata"]["name"]))});
        *object = merged(object.take(), &patch);
    }
    dump
}

pub fn under(instance: &str, dump: Dump) -> Dump {
    marked(
        dump,
        |kind, name| json!({"annotations": {"argocd.argoproj.io/tracking-id": format!("{instance}:group/{kind}:shop/{name}")}}),
    )
}

pub fn under_flux(dump: Dump) -> Dump {
    marked(dump, |_, _| {
        fields(
            "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}",
        )
    })
}

pub fn live_application(url: &str, source: &str, status: &str) -> Value {
    fields(&format!(
        "apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: web, namespace: argocd}}, \
         spec: {{source: {{repoURL: '{url}', {source}}}}}, status: {{{status}}}"
    ))
}

pub fn traced(sandbox: &Sandbox, dump: &Dump, args: &str) -> Run {
    sandbox.pipe(dump.text(), &format!("pdbops {args} - --trace ."))
}

/// "differs, Application argocd/web, apps/web/deployment.yaml".
pub fn origin(sandbox: &Sandbox, dump: &Dump, of: &str) -> String {
    let origin = traced(sandbox, dump, "check --format json").all(of)[0]["origin"].take();
    ["state", "deployer", "file"]
        .map(|key| text(&origin[key]))
        .join(", ")
}

pub fn number_in(sandbox: &Sandbox, file: &str) -> String {
    super::summary(&super::documents(&sandbox.read(file))[0])
        .split(' ')
        .nth(1)
        .unwrap()
        .to_owned()
}

/// The Application `web`, which deploys a Deployment and perhaps its budget.
pub fn repo(replicas: u32, limit: Option<&str>) -> Sandbox {
    let sandbox = checkout(&[
        (
            "argocd/web.yaml",
            &application("argocd/web", ORIGIN, "path: apps/web"),
        ),
        ("apps/web/deployment.yaml", &deployment("web", replicas)),
    ]);
    if let Some(limit) = limit {
        sandbox.write("apps/web/budget.yaml", budget("web", limit, "web"));
    }
    sandbox.commit();
    sandbox
}

/// The number in `apps/web/budget.yaml` after `write --fix`.
#[track_caller]
pub fn fixed(sandbox: &Sandbox, dump: &Dump) -> String {
    traced(sandbox, dump, "write --fix").ok();
    number_in(sandbox, "apps/web/budget.yaml")
}
