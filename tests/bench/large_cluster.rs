//! A stand-in API server with a cluster as large as Kubernetes supports.
//!
//! For each 30 pods there is a node, and three Deployments of 9 pods; the rest belong to three
//! DaemonSets. A third of the Deployments keep their pods on different nodes, and a third spread them
//! over zones. Every third has an HPA, and every fifth a budget. Every tenth node is in the pool `main`.
//! Twenty budgets stall that pool: by their number, by a pod that crashes, or beside a second budget.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::dump::{affinity, fields, merged, spread};
use crate::support::servers::{Reply, Request, Server};

const REPLICAS: usize = 9;
const APPS_PER_NAMESPACE: usize = 50;
const BLOCKERS: usize = 20;
/// Every so many apps, one blocks. It has a budget, and a pod in the pool.
const BLOCKER_EVERY: usize = 745;
const HASH: &str = "5d8f7c9b6";
const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";

const KINDS: [(&str, &[&str]); 4] = [
    (
        "v1",
        &[
            "Namespace",
            "Node",
            "Pod",
            "PersistentVolume",
            "PersistentVolumeClaim",
        ],
    ),
    (
        "apps/v1",
        &["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"],
    ),
    ("autoscaling/v2", &["HorizontalPodAutoscaler"]),
    ("policy/v1", &["PodDisruptionBudget"]),
];

#[derive(Clone, Copy)]
pub struct LargeCluster {
    pub pods: usize,
}

impl LargeCluster {
    /// Each answer is made once and kept, so that the server takes little of the machine.
    pub fn serve(self) -> Server {
        let answers = Mutex::new(HashMap::new());
        Server::start(move |request| {
            let key = format!(
                "{}?{} {}",
                request.path,
                request.query,
                request.header("Accept")
            );
            let mut answers = answers.lock().unwrap();
            let body: &Vec<u8> = answers
                .entry(key)
                .or_insert_with(|| self.answer(request).to_string().into());
            Reply {
                body: body.clone(),
                ..Reply::json(200, &Value::Null)
            }
        })
    }

    fn answer(self, request: &Request) -> Value {
        let api = request
            .path
            .trim_start_matches("/apis/")
            .trim_start_matches("/api/");
        if let Some((_, kinds)) = KINDS.iter().find(|(it, _)| *it == api) {
            let resources = kinds.iter().map(|kind| {
                json!({"name": kind.to_lowercase() + "s", "singularName": "", "kind": kind, "verbs": [],
                       "namespaced": !["Namespace", "Node", "PersistentVolume"].contains(kind)})
            });
            return json!({"groupVersion": api, "resources": Vec::from_iter(resources)});
        }
        let group = |(api, _): &(&str, _)| {
            let (name, version) = api.split_once('/')?;
            Some(json!({"name": name, "versions": [{"groupVersion": api, "version": version}]}))
        };
        match api {
            "/version" => json!({"gitVersion": "v1.34.3"}),
            "/apis" => json!({"groups": Vec::from_iter(KINDS.iter().filter_map(group))}),
            _ => self.page(api.rsplit('/').next().unwrap(), request),
        }
    }

    fn page(self, resource: &str, request: &Request) -> Value {
        let apps = self.pods / 10;
        let (count, make): (usize, fn(Self, usize) -> Value) = match resource {
            "namespaces" => (
                apps.div_ceil(APPS_PER_NAMESPACE),
                |_, index| json!({"metadata": {"name": format!("team-{index}")}}),
            ),
            "nodes" => (self.pods / 30, |_, index| node(index)),
            "pods" => (self.pods, Self::pod),
            "deployments" => (apps, |_, index| App(index).deployment()),
            "daemonsets" => (3, |_, index| daemon_set(index)),
            "horizontalpodautoscalers" => (apps / 3, |_, index| App(3 * index).hpa()),
            "poddisruptionbudgets" => (apps / 5 + BLOCKERS / 4, Self::budget),
            _ => (0, |_, _| Value::Null),
        };
        let number = |name| {
            request
                .parameter(name)
                .map(|it| it.parse::<usize>().unwrap())
        };
        let start = number("continue").unwrap_or(0);
        let end = count.min(start + number("limit").unwrap_or(count));

        let is_metadata_only = request.header("Accept").contains("PartialObjectMetadata");
        let items = (start..end).map(|index| {
            let mut item = make(self, index);
            item["metadata"]["managedFields"] = managed_fields();
            if is_metadata_only {
                json!({"metadata": item["metadata"]})
            } else {
                item
            }
        });
        let next = if end < count {
            end.to_string()
        } else {
            String::new()
        };
        json!({"metadata": {"continue": next}, "items": Vec::from_iter(items)})
    }

    /// The second budgets come last.
    fn budget(self, index: usize) -> Value {
        match index.checked_sub(self.pods / 50) {
            None => App(5 * index).budget(),
            Some(number) => merged(
                App((4 * number + 3) * BLOCKER_EVERY).budget(),
                &json!({"metadata": {"name": format!("second-{number}")}}),
            ),
        }
    }

    fn pod(self, index: usize) -> Value {
        let (mut pod, kind, owner) = if index < self.pods / 10 * REPLICAS {
            let app = App(index / REPLICAS);
            let more = json!({"metadata": {"namespace": app.namespace(), "labels": {"pod-template-hash": HASH}}});
            (
                merged(app.template(), &more),
                "ReplicaSet",
                format!("{}-{HASH}", app.name()),
            )
        } else {
            let agent = index / (self.pods / 30) % 3;
            let more = json!({"metadata": {"namespace": "team-0"}});
            (
                merged(daemon_set(agent)["spec"]["template"].take(), &more),
                "DaemonSet",
                format!("agent-{agent}"),
            )
        };
        pod["metadata"]["name"] = format!("{owner}-{index}").into();
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": true}]);
        pod["spec"]["nodeName"] = node_name(index % (self.pods / 30)).into();
        let crashes =
            App(index / REPLICAS).blocker() == Some(2) && index % REPLICAS == REPLICAS - 1;
        let conditions = [("PodScheduled", 0), ("Initialized", 1), ("ContainersReady", 9), ("Ready", 10 + index % 40)].map(|(name, second)| {
            let status = if crashes && second > 1 { "False" } else { "True" };
            json!({"type": name, "status": status, "lastTransitionTime": format!("2026-01-05T09:30:{second:02}Z")})
        });
        pod["status"] = json!({"phase": "Running", "conditions": conditions});
        pod
    }
}

/// A real server sends these even when it is asked for metadata only.
fn managed_fields() -> Value {
    let entries = (0..18).map(|it| {
        (
            format!(r#"k:{{"name":"SETTING_{it}"}}"#),
            json!({".": {}, "f:name": {}, "f:value": {}}),
        )
    });
    let owned = Value::Object(entries.collect());
    json!(
        ["kube-controller-manager", "kubelet"].map(
            |name| json!({"manager": name, "operation": "Update", "fieldsV1": {"f:spec": owned}})
        )
    )
}

fn node_name(index: usize) -> String {
    format!("node-{index:04}")
}

fn node(index: usize) -> Value {
    let pool = if index.is_multiple_of(10) {
        "main"
    } else {
        "other"
    };
    json!({
        "metadata": {"name": node_name(index), "labels": {HOST: node_name(index), ZONE: format!("zone-{}", index % 3), "pool": pool}},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
    })
}

fn pod_spec() -> Value {
    let variables =
        (0..24).map(|it| json!({"name": format!("SETTING_{it}"), "value": format!("value-{it}")}));
    json!({"containers": [{
        "name": "app", "image": "registry.example/app:1.4.2", "ports": [{"containerPort": 8080}],
        "env": Vec::from_iter(variables), "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
    }]})
}

fn daemon_set(index: usize) -> Value {
    let labels = json!({"agent": index.to_string()});
    json!({
        "metadata": {"name": format!("agent-{index}"), "namespace": "team-0"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod_spec()}},
    })
}

struct App(usize);

impl App {
    fn name(&self) -> String {
        format!("app-{}", self.0)
    }

    fn namespace(&self) -> String {
        format!("team-{}", self.0 / APPS_PER_NAMESPACE)
    }

    fn labels(&self) -> Value {
        json!({"app": self.name(), "app.kubernetes.io/part-of": self.namespace()})
    }

    fn object(&self, spec: Value) -> Value {
        json!({"metadata": {"name": self.name(), "namespace": self.namespace(), "labels": self.labels(), "generation": 1}, "spec": spec})
    }

    fn template(&self) -> Value {
        let placement = match self.0 % 3 {
            0 => affinity("podAntiAffinity", &self.name(), HOST),
            1 => spread(&self.name(), ZONE, ""),
            _ => String::new(),
        };
        json!({"metadata": {"labels": self.labels()}, "spec": merged(pod_spec(), &fields(&placement))})
    }

    fn deployment(&self) -> Value {
        self.object(json!({"replicas": REPLICAS, "selector": {"matchLabels": self.labels()}, "template": self.template()}))
    }

    fn hpa(&self) -> Value {
        self.object(json!({"scaleTargetRef": {"kind": "Deployment", "name": self.name()}, "minReplicas": 4, "maxReplicas": 20}))
    }

    /// Which of the four ways it blocks in, if it does.
    fn blocker(&self) -> Option<usize> {
        let number = self.0 / BLOCKER_EVERY;
        (self.0.is_multiple_of(BLOCKER_EVERY) && number < BLOCKERS).then_some(number % 4)
    }

    fn budget(&self) -> Value {
        let (limit, healthy, desired) = match self.blocker() {
            Some(0) => (json!({"maxUnavailable": 0}), REPLICAS, REPLICAS),
            Some(1) => (json!({"minAvailable": "100%"}), REPLICAS, REPLICAS),
            Some(2) => (json!({"maxUnavailable": 1}), REPLICAS - 1, REPLICAS - 1),
            _ => (json!({"maxUnavailable": 1}), REPLICAS, REPLICAS - 1),
        };
        let status = json!({"status": {"observedGeneration": 1, "disruptionsAllowed": healthy - desired, "currentHealthy": healthy,
                                       "desiredHealthy": desired, "expectedPods": REPLICAS}});
        merged(
            self.object(merged(
                limit,
                &json!({"selector": {"matchLabels": self.labels()}}),
            )),
            &status,
        )
    }
}
