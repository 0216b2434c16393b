//! On seeded random namespaces, pdbops' verdicts equal those of the disruption controller and the Eviction API.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::{Sandbox, documents, list, text};

const NAMESPACES: usize = 250;
const OWNER: &str = "test.example/owner";
const ENDS: [&str; 2] = ["atMin", "atMax"];

fn pick<T: Clone>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())].clone()
}

fn labels(random: &mut Rng) -> Value {
    let mut labels = json!({"app": pick(random, &["a", "b", "c"])});
    for key in ["tier", "version"].into_iter().filter(|_| random.bool()).collect::<Vec<_>>() {
        labels[key] = pick(random, &["on", "1.10"]).into();
    }
    labels
}

/// An object that makes pods, and how many it has at each end.
struct Maker {
    object: Value,
    sizes: [u64; 2],
}

fn maker(random: &mut Rng, namespace: &str, name: &str, manifests: &mut Vec<Value>) -> Maker {
    let kind = pick(
        random,
        &[
            "Deployment",
            "Deployment",
            "Deployment",
            "StatefulSet",
            "StatefulSet",
            "ReplicaSet",
            "ReplicationController",
            "Job",
            "Pod",
        ],
    );
    let (labels, title) = (labels(random), format!("{kind}/{name}"));
    let mut selector = labels.as_object().unwrap().clone();
    selector.retain(|key, _| key == "app" || random.bool());
    let mut pod = json!({"metadata": {"labels": labels, "annotations": {OWNER: title}}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
    let settings = json!({"pdbops.dev/strategy": pick(random, &["balanced", "balanced", "quorum"]), "pdbops.dev/field": pick(random, &["auto", "minAvailable", "maxUnavailable"])});
    let mut object = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace, "annotations": settings}});
    let replicas = random.u64(1..=3);
    let mut sizes = [replicas; 2];
    match kind {
        "Pod" => {
            (object["apiVersion"], object["spec"], sizes) = ("v1".into(), pod["spec"].take(), [1, 1]);
            (object["metadata"]["labels"], object["metadata"]["annotations"]) = (labels, json!({OWNER: title}));
        }
        "Job" => {
            pod["spec"]["restartPolicy"] = "Never".into();
            (object["apiVersion"], object["spec"], sizes) =
                ("batch/v1".into(), json!({"parallelism": replicas.min(2), "template": pod}), [0, replicas.min(2)]);
        }
        // Two of these with one selector would fight over each other's pods, so each has a label of its own.
        "ReplicationController" | "ReplicaSet" => {
            selector.insert("set".to_owned(), name.into());
            pod["metadata"]["labels"]["set"] = name.into();
            let is_plain = kind == "ReplicationController";
            object["apiVersion"] = if is_plain { "v1" } else { "apps/v1" }.into();
            object["spec"] = json!({"replicas": replicas, "selector": if is_plain { json!(selector) } else { json!({"matchLabels": selector}) }, "template": pod});
        }
        _ => object["spec"] = json!({"replicas": replicas, "selector": {"matchLabels": selector}, "template": pod}),
    }
    if kind == "StatefulSet" {
        object["spec"]["podManagementPolicy"] = "Parallel".into();
    }
    if !matches!(kind, "Pod" | "Job") && random.u8(..5) < 2 {
        sizes = [random.u64(1..=4), random.u64(4..=6)];
        let spec =
            json!({"scaleTargetRef": {"kind": kind, "name": name}, "minReplicas": sizes[0], "maxReplicas": sizes[1]});
        manifests.push(json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name, "namespace": namespace}, "spec": spec}));
    }
    manifests.push(object.clone());
    Maker { object, sizes }
}

fn hand_written(random: &mut Rng, namespace: &str, name: &str) -> Value {
    let term = |key: &str, operator: &str, values: &[&str]| json!({"matchLabels": {}, "matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let mut selector = match random.u8(..14) {
        0 => json!({}),
        1 => term("app", "In", &["a", "b"]),
        2 => term("tier", "NotIn", &["on"]),
        3 => term("job-name", "DoesNotExist", &[]),
        4 => term("pod-template-hash", "Exists", &[]),
        5 => term("statefulset.kubernetes.io/pod-name", "In", &["w0-0", "w0-1", "w1-0", "w1-2"]),
        6 => term("apps.kubernetes.io/pod-index", "NotIn", &["0"]),
        7 => json!({"matchLabels": labels(random)}),
        _ => json!({"matchLabels": {"app": pick(random, &["a", "b", "c"])}}),
    };
    if selector["matchLabels"] == json!({}) && random.bool() {
        selector["matchLabels"]["app"] = pick(random, &["a", "b", "c"]).into();
    }
    let mut spec = json!({"selector": selector});
    let amount = if random.bool() {
        json!(random.u8(..5))
    } else {
        json!(pick(random, &["0%", "1%", "25%", "50%", "66%", "67%", "80%", "100%"]))
    };
    if random.u8(..25) > 0 {
        spec[pick(random, &["minAvailable", "maxUnavailable"])] = amount;
    }
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// The object in the copy of its namespace that stands for one end of the sizes.
fn at_end(object: &Value, end: usize) -> Value {
    let mut object = object.clone();
    object["metadata"]["namespace"] = format!("{}-{end}", text(&object["metadata"]["namespace"])).into();
    object
}

fn query(selector: &Value) -> String {
    let labels =
        selector["matchLabels"].as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", text(value)));
    let terms = list(&selector["matchExpressions"]).iter().map(|term| {
        let (key, values) = (text(&term["key"]), list(&term["values"]).iter().map(text).collect::<Vec<_>>().join(","));
        match term["operator"].as_str().unwrap() {
            "Exists" => key,
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({values})", operator.to_lowercase()),
        }
    });
    url::form_urlencoded::byte_serialize(labels.chain(terms).collect::<Vec<_>>().join(",").as_bytes()).collect()
}

#[test]
fn verdicts_agree_with_kubernetes() {
    let mut random = Rng::with_seed(std::env::var("PDBOPS_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (mut manifests, mut makers, mut budgets) = (Vec::new(), Vec::new(), Vec::new());
    for namespace in (0..NAMESPACES).map(|index| format!("n{index}")) {
        makers.extend(
            (0..random.usize(3..=5)).map(|index| maker(&mut random, &namespace, &format!("w{index}"), &mut manifests)),
        );
        budgets.extend(
            (0..pick(&mut random, &[0, 1, 2, 2, 3]))
                .map(|index| hand_written(&mut random, &namespace, &format!("b{index}"))),
        );
    }
    let sandbox = Sandbox::with(&[(
        "all.yaml",
        &manifests.iter().chain(&budgets).map(|object| format!("---\n{object}\n")).collect::<String>(),
    )]);
    budgets.extend(sandbox.pdbops("render").ok().documents());
    let plan = sandbox.pdbops("plan --format json").ok();
    let key = |namespace: &Value, name: &Value| format!("{}/{}", text(namespace), text(name));
    let predicted: HashMap<_, _> = plan
        .all("budgets")
        .iter()
        .map(|row| (key(&row["namespace"], &row["name"]), row["evictions"].clone()))
        .collect();
    let findings = plan.all("findings");
    let has = |budget: &str, rules: &[&str]| {
        findings.iter().any(|f| {
            key(&f["object"]["namespace"], &f["object"]["name"]) == budget
                && rules.iter().any(|rule| f["rule"] == *rule)
        })
    };

    let plane = ControlPlane::start("main", true);
    for end in 0..2 {
        plane.create_all(&(0..NAMESPACES).map(|index| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("n{index}-{end}")}})).collect::<Vec<_>>());
        for maker in makers.iter().filter(|maker| maker.sizes[end] > 0) {
            let mut object = at_end(&maker.object, end);
            object["spec"]
                .as_object_mut()
                .unwrap()
                .entry("replicas")
                .and_modify(|replicas| *replicas = maker.sizes[end].into());
            plane.create_all([&object]);
        }
    }
    plane.run_pods(makers.iter().flat_map(|maker| maker.sizes).sum::<u64>() as usize);
    plane.create_all(&budgets.iter().flat_map(|budget| [at_end(budget, 0), at_end(budget, 1)]).collect::<Vec<_>>());

    let (mut generated, mut written, mut blocking) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let mut on_pod = HashMap::<(String, String), Vec<u64>>::new();
    for budget in plane.settled_budgets() {
        let live = text(&budget["metadata"]["namespace"]);
        let (namespace, end) =
            live.rsplit_once('-').map(|(namespace, end)| (namespace, end.parse::<usize>().unwrap())).unwrap();
        let name = key(&namespace.into(), &budget["metadata"]["name"]);
        let pods = plane
            .items(&format!("/api/v1/namespaces/{live}/pods?labelSelector={}", query(&budget["spec"]["selector"])));
        let allowed = budget["status"]["disruptionsAllowed"].as_u64().unwrap();
        pods.iter()
            .for_each(|pod| on_pod.entry((live.clone(), text(&pod["metadata"]["name"]))).or_default().push(allowed));
        let owners: BTreeSet<_> = pods.iter().map(|pod| text(&pod["metadata"]["annotations"][OWNER])).collect();

        if let Some(own) = budget["metadata"]["annotations"]["pdbops.dev/workload"].as_str() {
            assert!(
                owners.iter().eq([own]) && allowed > 0,
                "{name} {} selects {owners:?}, and allows {allowed}",
                ENDS[end]
            );
            generated.insert(name.clone());
        } else {
            written.insert(name.clone());
        }
        // At the low end no Job runs, so a budget that only a Job's pod breaks has nothing to show there.
        if pods.is_empty() || (end == 0 && has(&name, &["unscalable-pods"])) {
            assert!(
                end == 0 || predicted[&name].is_null(),
                "{name} selects nothing, but pdbops says {}",
                predicted[&name]
            );
            continue;
        }
        assert_eq!(predicted[&name][ENDS[end]], allowed, "{name} {}: {}", ENDS[end], budget["spec"]);
        let (always, sometimes) = (
            has(&name, &["blocks-drain", "exceeds-autoscaler-max", "unscalable-pods"]),
            has(&name, &["blocks-drain-at-min"]),
        );
        assert!(if allowed == 0 { always || sometimes } else { !always }, "{name} allows {allowed} {}", ENDS[end]);
        blocking.extend((allowed == 0).then_some(name));
    }

    let mut overlapping = BTreeSet::new();
    for ((namespace, pod), allowed) in &on_pod {
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod, "namespace": namespace}});
        let (status, _) = plane.api.send(
            "POST",
            &format!("/api/v1/namespaces/{namespace}/pods/{pod}/eviction?dryRun=All"),
            &eviction,
        );
        assert_eq!(
            status,
            if allowed.len() > 1 {
                500
            } else if allowed[0] == 0 {
                429
            } else {
                201
            },
            "{namespace}/{pod}"
        );
        overlapping.extend((status == 500).then(|| namespace.rsplit_once('-').unwrap().0.to_owned()));
    }
    let reported = findings.iter().filter(|finding| finding["rule"] == "overlapping-budgets");
    assert!(reported.clone().all(|finding| !text(&finding["message"]).contains("-pdbops")));
    assert_eq!(reported.map(|finding| text(&finding["object"]["namespace"])).collect::<BTreeSet<_>>(), overlapping);
    println!(
        "no disagreement on {} hand-written budgets ({} block; {} namespaces overlap), {} generated ones and {} evictions",
        written.len(),
        blocking.len(),
        overlapping.len(),
        generated.len(),
        on_pod.len()
    );
    assert!(written.len() >= 300 && generated.len() >= 300);
}

#[test]
fn the_api_server_refuses_exactly_the_budgets_that_pdbops_calls_invalid() {
    let plane = ControlPlane::start("main", false);
    let values = [
        "1",
        "0",
        "-1",
        "'1'",
        "1.0",
        "1.5",
        "100%",
        "101%",
        "33.3%",
        "'-1%'",
        "'%'",
        "true",
        "2147483648",
        "null",
        "1, maxUnavailable: 1",
        "1, extra: 1",
    ];
    let selectors = [
        "{app: a}",
        "{matchLabels: {a: 1}}",
        "{matchLabels: {a: ''}}",
        "{matchLabels: {a b: c}}",
        "{matchLabels: {a: -b}}",
        "{matchExpressions: [{key: a, operator: In}]}",
        "{matchExpressions: [{key: a, operator: Exists, values: [b]}]}",
        "{matchExpressions: [{key: a, operator: Exists, values: []}]}",
        "null, unhealthyPodEvictionPolicy: Always",
    ];
    for spec in values
        .map(|value| format!("minAvailable: {value}"))
        .into_iter()
        .chain(selectors.map(|selector| format!("selector: {selector}")))
    {
        let budget = crate::support::manifests::object(
            "policy/v1",
            "PodDisruptionBudget",
            "default/b",
            &format!("spec: {{{spec}}}"),
        );
        let is_invalid =
            Sandbox::new().pipe(&budget, "pdbops check - --format json").rules().contains(&"invalid-budget".to_owned());
        let answer = plane.kubectl(&budget, "create --dry-run=server -f -");
        assert_eq!(is_invalid, answer.code != 0, "{spec}: {}", answer.err);
    }
    let labels = crate::support::manifests::workload(
        "Deployment",
        "default/web",
        2,
        "a: 'on', b: '1_000', c: '2024-01-01', d: '0o10', e: 'N', f: '1e3'",
        "",
    );
    let sandbox = Sandbox::with(&[("web.yaml", &labels)]);
    sandbox.pdbops("write").ok();
    for budget in [sandbox.read("pdbs/default/web-pdbops.yaml"), sandbox.run("kustomize build pdbs").ok().out] {
        let stored = plane.kubectl(&budget, "create --dry-run=server -o json -f -").ok().json();
        assert_eq!(stored["spec"]["selector"]["matchLabels"], documents(&labels)[0]["spec"]["selector"]["matchLabels"]);
    }
}
