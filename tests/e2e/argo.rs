//! What pdbops derives from ApplicationSets and Applications, beside what the real Argo CD does.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::argo_cd::ArgoCd;
use crate::support::{Sandbox, documents, list, text};

/// Each Deployment of an Application, as "cluster namespace/name=replicas".
fn deployed_by(argo: &ArgoCd, application: &Value) -> Vec<String> {
    let destination = &application["spec"]["destination"];
    let cluster = match destination["server"].as_str() {
        Some("https://kubernetes.default.svc") | None => "in-cluster",
        Some(server) => server
            .trim_start_matches("https://")
            .trim_end_matches(".example"),
    };
    let namespace = text(&destination["namespace"]);
    let describe = |it: &Value| {
        format!(
            "{cluster} {namespace}/{}={}",
            text(&it["metadata"]["name"]),
            it["spec"]["replicas"]
        )
    };
    argo.manifests(application).iter().map(describe).collect()
}

#[test]
fn each_generator_and_source_gives_what_argo_cd_gives() {
    let repo = Sandbox::from_fixture("argo");
    let url = format!("file://{}", repo.outside("origin.git"));
    for file in ["argocd/sets.yaml", "argocd/applications.yaml"] {
        repo.edit(file, "https://git.example/fleet.git", &url);
    }
    repo.with_origin();

    let argo = ArgoCd::start(&repo.read("argocd/clusters.yaml"));
    let mut applications = documents(&repo.read("argocd/applications.yaml"));
    for set in documents(&repo.read("argocd/sets.yaml")) {
        let generated = argo.generate(&set);
        assert!(
            !generated.is_empty(),
            "{} gives nothing",
            set["metadata"]["name"]
        );
        applications.extend(generated);
    }
    let theirs: BTreeSet<String> = applications
        .iter()
        .flat_map(|it| deployed_by(&argo, it))
        .collect();

    let report = repo
        .pdbops("check --format json")
        .ok()
        .never_says("not-visible")
        .json();
    let mut ours = BTreeSet::new();
    for environment in list(&report["environments"]) {
        let name = text(&environment["name"]);
        let cluster = name
            .split_once('@')
            .map_or("in-cluster", |(_, cluster)| cluster);
        for row in list(&environment["workloads"]) {
            ours.insert(format!(
                "{cluster} {}/{}={}",
                text(&row["namespace"]),
                text(&row["name"]),
                row["replicas"]["max"]
            ));
        }
    }

    let differences: Vec<_> = theirs
        .symmetric_difference(&ours)
        .map(|it| (ours.contains(it), it))
        .collect();
    assert_eq!(differences, [], "`true` is one that only pdbops has");
    assert!(theirs.len() > applications.len());
}
