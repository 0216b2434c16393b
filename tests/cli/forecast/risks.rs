//! What a forecast says apart from its verdict.

use super::*;
use crate::support::dump::*;

fn sound(pod_spec: &str) -> Dump {
    Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n1 n2", pod_spec)
        .budget("web", ONE_AT_A_TIME)
}

#[test]
fn a_sound_upgrade_has_no_risk() {
    assert_eq!(sound("").risks(""), [""; 0]);
}

#[test]
fn pods_that_go_down_or_never_return_are_named() {
    let dump = sound("")
        .run("Deployment", "single", "n1", "")
        .run("Pod", "bare", "n2", "")
        .run("Job", "once", "n2", "")
        .patch("Job", "once", "spec: {backoffLimit: 0}")
        .run("Deployment", "pinned", "n1 n2", "")
        .patch(
            "Deployment",
            "pinned",
            "spec: {template: {spec: {nodeName: n1}}}",
        );
    assert_eq!(dump.verdict(""), "completes");
    assert_eq!(
        dump.risks(""),
        [
            "never-returns Deployment/pinned",
            "never-returns Job/once",
            "never-returns Pod/bare-0",
            "downtime Deployment/single",
            "pod-comes-back Deployment/pinned"
        ]
    );
}

#[test]
fn an_autoscaler_s_annotations_do_not_change_the_verdict() {
    let annotated = |kind, name, annotation: &str| {
        sound("").patch(
            kind,
            name,
            &format!("metadata: {{annotations: {{{annotation}}}}}"),
        )
    };
    for (dump, expected) in [
        (
            annotated("Pod", "web", "karpenter.sh/do-not-disrupt: 30m"),
            &["do-not-evict Deployment/web"][..],
        ),
        (
            annotated(
                "Pod",
                "web",
                "cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'",
            ),
            &["do-not-evict Deployment/web"],
        ),
        (
            annotated(
                "Pod",
                "web",
                "cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'",
            ),
            &[],
        ),
        (
            annotated("Node", "n2", "karpenter.sh/do-not-disrupt: 'true'"),
            &["do-not-evict Node/n2"],
        ),
    ] {
        assert_eq!(dump.verdict(""), "completes");
        assert_eq!(dump.risks(""), expected);
    }
}

#[test]
fn an_upgrade_that_hangs_on_a_tie_break_may_stall() {
    // If the small pod lands on n2, the large ones fit nowhere.
    let dump = Dump::default()
        .with(node(
            "n1",
            "metadata: {labels: {pool: old}}, status: {allocatable: {cpu: 9}}",
        ))
        .with(node("n2", ""))
        .with(node("n3", "status: {allocatable: {cpu: 1}}"))
        .run("Deployment", "small", "n1", &cpu("1"))
        .run("Deployment", "web", "n1 n1", &cpu("4"))
        .budget("web", ONE_AT_A_TIME);
    let flags = "--nodes pool=old --surge 0";
    assert!(
        dump.risks(flags)
            .contains(&"tie-break Deployment/web".to_owned())
    );
    assert_eq!(
        dump.verdict(flags),
        "may stall at n1: web replacement-unschedulable"
    );
    let run = dump
        .forecast(flags)
        .says("The upgrade may stall: ")
        .says(" of 200 runs did");
    assert_eq!(run.out, dump.forecast(flags).out);
}

#[test]
fn a_verdict_that_hangs_on_a_crashing_pod_is_doubted() {
    let dump = Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n1? n2", "")
        .budget("web", "minAvailable: 1");
    dump.forecast("").exits(1).says(
        "shop/web stalls no node if the replacements of pods that are not Ready today become Ready",
    );
}

#[test]
fn what_is_not_modelled_is_said() {
    let full = || {
        Dump::of_nodes("n1 n2")
            .run("Deployment", "web", "n1 n1", &cpu("2"))
            .run("Deployment", "filler", "n2", &cpu("4"))
            .budget("web", ONE_AT_A_TIME)
    };
    let by_label = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                    [{topologyKey: zone, labelSelector: {}, namespaceSelector: {matchLabels: {team: a}}}]}}";
    for (dump, words) in [
        (sound("schedulerName: volcano"), "is placed by volcano"),
        (sound("resourceClaims: [{name: gpu}]"), "claims devices"),
        (
            sound(by_label),
            "the labels of namespaces, which were not read",
        ),
        (
            sound("").patch("Pod", "web", "metadata: {finalizers: [example.com/hold]}"),
            "has a finalizer",
        ),
        (
            sound("").patch(
                "Node",
                "n1",
                "status: {conditions: [{type: Ready, status: Unknown}]}",
            ),
            "Node n1 is not Ready",
        ),
        (
            sound("").volume("web-0", "").patch(
                "PersistentVolumeClaim",
                "web",
                "spec: {volumeName: ''}",
            ),
            "whose volume is not known",
        ),
        (
            full().patch("Node", "n2", "spec: {taints: [{key: DeletionCandidateOfClusterAutoscaler, effect: PreferNoSchedule}]}"),
            "stalls no node if the cluster autoscaler adds nodes",
        ),
        (full().run("Deployment", "karpenter", "n2", ""), "if Karpenter adds nodes"),
    ] {
        dump.forecast("--surge 0")
            .says("[not-modelled]")
            .says(words);
    }
    full()
        .forecast("--surge 0 --provider gke")
        .says("if the cluster autoscaler adds nodes");
    full()
        .forecast("--surge 0 --provider gke --autoscale 0")
        .never_says("[not-modelled]");
}
