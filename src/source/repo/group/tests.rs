//! Table tests of the grouping, on graphs that are written out and not read.

use std::sync::Arc;

use super::*;
use crate::decode::Decoder;
use crate::model::{Cause, Lineage, Origin, Place, Pruned, RootName};
use crate::source::repo::graph::{Node, Start, Step};
use crate::text::digest::Digest;

/// `content` is the names of some Deployments. `?` is a source that is not visible, and `…` a render
/// that was put off.
fn node(file: &str, content: &str) -> Node {
    let mut reading = Reading {
        reached: [file.to_owned()].into(),
        ..Reading::default()
    };
    for name in content.split_whitespace() {
        let pods = "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}";
        let text = format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, spec: {pods}}}"
        );
        match name {
            "?" => reading
                .objects
                .push(Gap::not_visible(Cause::NotFetched, "", "", Place::in_file(file)).into()),
            "…" => reading.progress = Progress::PutOff,
            _ => reading
                .objects
                .extend(Decoder::new(&[]).stream(&text, Origin::File(file.to_owned()))),
        }
    }
    Node::new(Step::Read(Arc::default()), Digest::default(), reading)
}

fn start(kind: StartKind, path: &str, nodes: Vec<Node>) -> Start {
    Start {
        nodes: nodes.into(),
        ..Start::new(kind, path)
    }
}

fn file(path: &str, content: &str) -> Start {
    start(StartKind::File, path, vec![node(path, content)])
}

fn overlay(directory: &str, base: &str, content: &str) -> Start {
    start(
        StartKind::Kustomization,
        directory,
        vec![node(base, content)],
    )
}

fn example(path: &str, content: &str) -> Start {
    Start {
        examples: Some(paths::parent(path).to_owned()),
        ..file(path, content)
    }
}

/// Each target is a cluster, which is empty for its own, and what goes there.
fn entry(directory: &str, targets: &[(&str, &str)]) -> Start {
    let application = Subject {
        kind: "Application".into(),
        namespace: None,
        name: "app".into(),
    };
    let lineage = Arc::new(Lineage {
        pruned: Pruned::Always,
        root: RootName::Deployer(application),
        start: directory.to_owned(),
        deployer: None,
    });
    let target = |(cluster, content): &(&str, &str)| Node {
        cluster: (!cluster.is_empty()).then(|| (*cluster).to_owned()),
        lineage: Some(lineage.clone()),
        makes_entry: *content != "?",
        ..node("apps/all.yaml", content)
    };
    start(
        StartKind::Entry,
        directory,
        targets.iter().map(target).collect(),
    )
}

/// Its releases are named like their workloads.
fn helmfile(path: &str, environment: &str, content: &str) -> Start {
    let nodes = vec![node(path, content)];
    let releases = nodes[0].reading.workloads().collect();
    let kind = StartKind::Helmfile {
        environment: environment.to_owned(),
        has_others: environment != "default",
        releases,
    };
    start(kind, path, nodes)
}

fn chart_of_applications(path: &str, variant: &str, content: &str) -> Start {
    let chart = ChartEntry {
        path: path.to_owned(),
        values: vec![format!("{path}/values-{variant}.yaml")],
        ..ChartEntry::default()
    };
    let kind = StartKind::ChartOfApplications {
        chart: chart.into(),
        variant: Some(variant.to_owned()),
    };
    start(kind, path, vec![node(path, content)])
}

fn graph_of(starts: Vec<Start>) -> Graph {
    Graph {
        top: ".".to_owned(),
        starts: starts.into(),
        has_skipped_link: false,
    }
}

/// "name role Reason: workloads".
fn summary(graph: &Graph, group: &Group) -> String {
    let reason = format!("{:?}", group.reason);
    let reason = reason.split([' ', '(']).next().unwrap_or_default();
    let gaps = group
        .readings(graph)
        .flat_map(Reading::gaps)
        .chain(&group.gaps)
        .map(|_| "?".into());
    let content: Vec<_> = group
        .workloads(graph)
        .map(|workload| workload.name)
        .chain(gaps)
        .collect();
    format!(
        "{} {} {reason}: {}",
        group.name,
        group.role.as_str(),
        content.join(" ")
    )
}

#[track_caller]
fn assert_groups(table: Vec<(Vec<Start>, Vec<&str>)>) {
    for (starts, expected) in table {
        let graph = graph_of(starts);
        let found: Vec<String> = discover(&graph)
            .iter()
            .map(|group| summary(&graph, group))
            .collect();
        assert_eq!(found, expected);
    }
}

#[test]
fn what_nothing_installs_is_split_only_where_it_clashes() {
    assert_groups(vec![
        (vec![], vec![". deployed Empty: "]),
        (
            vec![file("a/x.yaml", "web"), file("b/x.yaml", "api")],
            vec![". deployed NoClash: web api"],
        ),
        // Two copies in one directory are a mistake, and no alternatives.
        (
            vec![file("a/x.yaml", "web"), file("a/y.yaml", "web")],
            vec![". deployed NoClash: web web"],
        ),
        (
            vec![
                file("db.yaml", "db"),
                file("s/a/x.yaml", "web"),
                file("s/b/x.yaml", "web"),
            ],
            vec![
                ". deployed Split: db",
                "s/a deployed Split: web",
                "s/b deployed Split: web",
            ],
        ),
        (
            vec![
                overlay("o/a", "base/x.yaml", "a-web"),
                overlay("o/b", "base/x.yaml", "b-web"),
            ],
            vec!["o/a deployed Split: a-web", "o/b deployed Split: b-web"],
        ),
        (
            vec![
                overlay("web/overlays/dev", "web/x.yaml", "web"),
                overlay("web/overlays/prod", "web/x.yaml", "web"),
                overlay("api/overlays/dev", "api/x.yaml", "api"),
                overlay("api/overlays/prod", "api/x.yaml", "api"),
                file("proxy/x.yaml", "proxy"),
            ],
            vec![
                ". deployed NoStage: proxy",
                "dev deployed Stage: api web",
                "prod deployed Stage: api web",
            ],
        ),
        (
            vec![file("app/x.yaml", "web"), example("examples/x.yaml", "web")],
            vec![". deployed NoClash: web", "examples example Examples: web"],
        ),
        (
            vec![
                overlay("o/ha", "base/x.yaml", "web"),
                Start {
                    kind: StartKind::ExtendedOverlay,
                    ..overlay("o/prod", "base/x.yaml", "web")
                },
            ],
            vec![". deployed NoClash: web", "o/prod extended Extended: web"],
        ),
        (
            vec![
                start(StartKind::Preview, "charts/a", vec![node("a", "web")]),
                file("x.yaml", "?"),
            ],
            vec![". remainder Remainder: ?", "charts/a preview Preview: web"],
        ),
    ]);
}

#[test]
fn what_is_installed_says_which_clusters_there_are() {
    assert_groups(vec![
        (
            vec![entry("argo", &[("east", "web"), ("east", "api")])],
            vec!["argo deployed Entry: web api"],
        ),
        (
            vec![entry(
                "argo",
                &[("", "db"), ("https://u:p@e.example:6443", "web")],
            )],
            vec![
                "argo deployed Entry: db",
                "argo@e.example-6443 deployed Entry: web",
            ],
        ),
        (
            vec![entry("argo", &[("", "?"), ("east", "web")])],
            vec![
                "argo remainder Remainder: ?",
                "argo@east deployed Entry: web",
            ],
        ),
        (
            vec![entry("argo", &[("", "web")]), file("x/x.yaml", "?")],
            vec!["argo deployed Entry: web ?"],
        ),
        (
            vec![
                entry("a", &[("", "web")]),
                entry("b", &[("", "web")]),
                file("x/x.yaml", "?"),
            ],
            vec![
                ". remainder Remainder: ?",
                "a deployed Entry: web",
                "b deployed Entry: web",
            ],
        ),
        (
            vec![
                entry("c/prod", &[("", "web")]),
                file("c/prod/flux-system/x.yaml", "flux"),
            ],
            vec!["c/prod deployed Entry: web flux"],
        ),
        (
            vec![entry("argo", &[("", "web")]), file("x/x.yaml", "db")],
            vec![". deployed NoClash: db", "argo deployed Entry: web"],
        ),
        (
            vec![
                helmfile("h/helmfile.yaml", "default", "web"),
                file("x/x.yaml", "db"),
            ],
            vec![". deployed Joined: web db"],
        ),
        (
            vec![
                helmfile("h/helmfile.yaml", "default", "web"),
                file("x/x.yaml", "web"),
            ],
            vec![". deployed NoClash: web", "h deployed Helmfiles: web"],
        ),
        (
            vec![
                helmfile("a/helmfile.yaml", "prod", "web"),
                helmfile("b/helmfile.yaml", "prod", "api"),
            ],
            vec!["prod deployed Helmfiles: web api"],
        ),
        (
            vec![
                helmfile("a/helmfile.yaml", "prod", "web"),
                helmfile("b/helmfile.yaml", "prod", "web"),
            ],
            vec![
                "a@prod deployed Helmfiles: web",
                "b@prod deployed Helmfiles: web",
            ],
        ),
        (
            vec![
                chart_of_applications("a", "dev", "web"),
                chart_of_applications("a", "prod", "web"),
                chart_of_applications("b", "prod", "api"),
            ],
            vec![
                "dev deployed ChartOfApplications: web",
                "prod deployed ChartOfApplications: web api",
            ],
        ),
    ]);
}

#[test]
fn a_named_environment_takes_its_own_variant_and_cluster() {
    let graph = graph_of(vec![
        entry("argo", &[("east", "east"), ("west", "west")]),
        helmfile("helmfile.yaml", "dev", "dev"),
        helmfile("helmfile.yaml", "prod", "prod"),
        example("examples/x.yaml", "hello"),
    ]);
    for (variant, destination, expected) in [
        ("prod", None, "east west prod"),
        ("dev", Some("west"), "west dev"),
        ("lab", Some("east"), "east ?"),
    ] {
        let pick = Pick {
            name: "one",
            reason: Reason::Configured,
            variant,
            destination,
        };
        assert_eq!(
            summary(&graph, &as_one(discover(&graph), pick)),
            format!("one deployed Configured: {expected}")
        );
    }
}

#[test]
fn a_group_stands_alone_only_if_what_was_put_off_cannot_change_it() {
    let (prod, wanted) = (|| overlay("o/prod", "base/x.yaml", "web"), "o/prod");
    for (starts, expected) in [
        (vec![prod(), overlay("o/dev", "base/x.yaml", "…")], true),
        (vec![prod(), overlay("o/dev", "other/x.yaml", "…")], false),
        (
            vec![entry(wanted, &[("", "web")]), entry("o/dev", &[("", "…")])],
            true,
        ),
        (
            vec![
                entry(wanted, &[("", "web")]),
                overlay("o/dev", "base/x.yaml", "…"),
            ],
            false,
        ),
    ] {
        let graph = graph_of(starts);
        let all = discover(&graph);
        assert_eq!(
            all.iter()
                .any(|group| group.name == wanted && group.stands_alone(&graph, &all)),
            expected
        );
    }
}
