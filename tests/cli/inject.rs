//! `inject`, without the programs that call it.

use serde_json::json;

use crate::support::manifests::*;
use crate::support::{Sandbox, documents, list, summary};

#[test]
fn a_stream_passes_byte_for_byte_and_twice_adds_nothing() {
    let sandbox = Sandbox::new();
    let stream = format!(
        "# comment\r\n{}---\nnot: a manifest   ",
        deployment("web", 3)
    );
    let once = sandbox
        .pipe(&stream, "pdbops inject -")
        .ok()
        .says("pdbops.dev/source: inject");
    assert!(once.out.starts_with(&stream));
    assert_eq!(once.budgets(), ["shop/web-pdbops minAvailable=2"]);
    assert_eq!(
        sandbox.pipe(&once.out, "pdbops inject -").ok().out,
        once.out
    );
    assert_eq!(
        sandbox
            .pipe(
                once.out.replace("replicas: 3", "replicas: 8"),
                "pdbops inject -"
            )
            .ok()
            .budgets(),
        ["shop/web-pdbops minAvailable=6"]
    );
    assert!(
        sandbox
            .pipe(&once.out, "pdbops render -")
            .ok()
            .budgets()
            .is_empty()
    );
}

#[test]
fn a_resource_list_is_answered_with_one() {
    let input = json!({
        "apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": documents(&deployment("web", 8)),
        "functionConfig": {"spec": {"defaults": {"tolerate": 1}}},
    });
    let yaml = serde_yaml::to_string(&input).unwrap();
    let items_last = format!(
        "kind: ResourceList\n{}",
        yaml.replace("kind: ResourceList\n", "")
    );
    for text in [format!("{input:#}"), yaml, items_last.trim_end().to_owned()] {
        let once = Sandbox::new().pipe(&text, "pdbops inject -").ok();
        let items = list(&once.documents()[0]["items"]).to_vec();
        assert_eq!(
            (items.len(), &items[0], summary(&items[1]).as_str()),
            (2, &input["items"][0], "shop/web-pdbops minAvailable=7")
        );
        assert_eq!(
            Sandbox::new().pipe(&once.out, "pdbops inject -").ok().out,
            once.out
        );
    }
}

#[test]
fn argo_cd_s_environment_is_honoured() {
    let mut sandbox = Sandbox::with(&[
        (
            "web.yaml",
            &workload("Deployment", "web", 8, "app: web", ""),
        ),
        ("pdbops.yaml", "defaults: {minAvailable: 1}"),
    ]);
    sandbox.set("ARGOCD_APP_NAMESPACE", "preview");
    sandbox.set("KUBE_VERSION", "1.20.3");
    sandbox.set(
        "ARGOCD_APP_PARAMETERS",
        r#"[{"name": "max-unavailable", "string": "25%"}]"#,
    );
    let run = sandbox.pdbops("inject .").ok().says("policy/v1beta1");
    assert_eq!(
        (run.documents().len(), run.budgets()),
        (2, vec!["preview/web-pdbops maxUnavailable=25%".to_owned()])
    );
    sandbox.set(
        "ARGOCD_APP_PARAMETERS",
        r#"[{"name": "tolerat", "string": "1"}]"#,
    );
    sandbox
        .pdbops("inject .")
        .exits(2)
        .says("did you mean `tolerate`?");
}

#[test]
fn any_failure_prints_no_manifest() {
    let web = deployment("web", 3);
    for broken in [
        "".to_owned(),
        web.clone() + "---\napiVersion: v1\nkind: [",
        web + "---\napiVersion: v1\nkind: {{ .Kind }}",
    ] {
        assert_eq!(
            Sandbox::new().pipe(&broken, "pdbops inject -").exits(2).out,
            ""
        );
        assert_eq!(
            Sandbox::with(&[("a.yaml", &broken)])
                .pdbops("inject .")
                .exits(2)
                .out,
            ""
        );
    }
}
