//! Builds what `kubectl get … -o json` would print of a small cluster.

use serde_json::{Value, json};

use super::{Run, Sandbox, documents, list, text};

/// A value written as YAML in flow style, without its outer braces.
pub fn fields(yaml: &str) -> Value {
    documents(&format!("{{{yaml}}}")).remove(0)
}

pub fn merged(mut base: Value, patch: &Value) -> Value {
    match (base.is_object(), patch.as_object()) {
        (true, Some(entries)) => {
            for (key, value) in entries {
                base[key] = merged(base[key].take(), value);
            }
            base
        }
        _ => patch.clone(),
    }
}

/// A node with 4 CPUs.
pub fn node(name: &str, patch: &str) -> Value {
    let node = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}},
        "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}},
    });
    merged(node, &fields(patch))
}

/// A workload in `shop`, whose pods have the label `app: NAME` and this in their spec.
pub fn app(kind: &str, name: &str, replicas: usize, pod_spec: &str) -> Value {
    let spec = merged(
        json!({"containers": [{"name": "app", "image": "app"}]}),
        &fields(pod_spec),
    );
    let labels = json!({"app": name});
    let mut app = json!({
        "apiVersion": if kind == "Job" { "batch/v1" } else { "apps/v1" }, "kind": kind,
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
    });
    if kind != "DaemonSet" {
        app["spec"]["replicas"] = replicas.into();
    }
    app
}

/// A budget over `app: NAME`, unless `spec` has a selector.
pub fn pdb(name: &str, spec: &str) -> Value {
    let mut spec = fields(spec);
    if spec["selector"].is_null() {
        spec["selector"] = json!({"matchLabels": {"app": name}});
    }
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

pub fn cpu(amount: &str) -> String {
    format!("containers: [{{name: app, image: app, resources: {{requests: {{cpu: '{amount}'}}}}}}]")
}

/// `which` is `podAffinity` or `podAntiAffinity`.
pub fn affinity(which: &str, app: &str, topology_key: &str) -> String {
    format!(
        "affinity: {{{which}: {{requiredDuringSchedulingIgnoredDuringExecution: \
         [{{topologyKey: {topology_key}, labelSelector: {{matchLabels: {{app: {app}}}}}}}]}}}}"
    )
}

pub fn spread(app: &str, topology_key: &str, more: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {topology_key}, whenUnsatisfiable: DoNotSchedule, \
         labelSelector: {{matchLabels: {{app: {app}}}}}, {more}}}]"
    )
}

#[derive(Clone, Default)]
pub struct Dump(pub Vec<Value>);

impl Dump {
    pub fn of_nodes(names: &str) -> Self {
        Self(names.split(' ').map(|name| node(name, "")).collect())
    }

    pub fn with(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    pub fn budget(self, name: &str, spec: &str) -> Self {
        self.with(pdb(name, spec))
    }

    /// Adds a workload and its pods, NAME-0 and so on. `places` names each pod's node, followed by `?`
    /// if it is not Ready or `.` if it has finished; `-` is a Pending pod. A `Pod` has no controller.
    pub fn run(mut self, kind: &str, name: &str, places: &str, pod_spec: &str) -> Self {
        let app = app(kind, name, places.split(' ').count(), pod_spec);
        for (index, place) in places.split(' ').enumerate() {
            let mut pod = merged(
                json!({"apiVersion": "v1", "kind": "Pod"}),
                &app["spec"]["template"],
            );
            pod["metadata"]["name"] = format!("{name}-{index}").into();
            pod["metadata"]["namespace"] = "shop".into();
            let mut owner = json!({"apiVersion": app["apiVersion"], "kind": kind, "name": name, "controller": true});
            if kind == "Deployment" {
                pod["metadata"]["labels"]["pod-template-hash"] = "7d9c6".into();
                owner = merged(
                    owner,
                    &json!({"kind": "ReplicaSet", "name": format!("{name}-7d9c6")}),
                );
            }
            if kind != "Pod" {
                pod["metadata"]["ownerReferences"] = json!([owner]);
            }
            pod["status"] = match place.chars().last().unwrap() {
                '-' => json!({"phase": "Pending"}),
                '.' => json!({"phase": "Succeeded"}),
                '?' => json!({"phase": "Running"}),
                _ => {
                    json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})
                }
            };
            if place != "-" {
                pod["spec"]["nodeName"] = place.trim_end_matches(['?', '.']).into();
            }
            self.0.push(pod);
        }
        self.0.extend((kind != "Pod").then_some(app));
        self
    }

    /// Merges `patch` into each object of this kind whose name starts so.
    pub fn patch(mut self, kind: &str, name: &str, patch: &str) -> Self {
        for object in &mut self.0 {
            if object["kind"] == kind && text(&object["metadata"]["name"]).starts_with(name) {
                *object = merged(object.take(), &fields(patch));
            }
        }
        self
    }

    /// Gives a pod a claim of its own name, bound to a volume with this patch.
    pub fn volume(self, pod: &str, patch: &str) -> Self {
        let volume =
            json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": pod}});
        self.with(merged(volume, &fields(patch)))
            .with(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim",
                         "metadata": {"name": pod, "namespace": "shop"}, "spec": {"volumeName": pod}}))
            .patch("Pod", pod, &format!("spec: {{volumes: [{{name: data, persistentVolumeClaim: {{claimName: {pod}}}}}]}}"))
    }

    pub fn without(mut self, kind: &str) -> Self {
        self.0.retain(|it| it["kind"] != kind);
        self
    }

    pub fn text(&self) -> String {
        format!(
            "{:#}",
            json!({"apiVersion": "v1", "kind": "List", "items": self.0})
        )
    }

    /// Gives a budget the status that these counts of pods lead to.
    pub fn status(self, budget: &str, healthy: u32, desired: u32, expected: u32) -> Self {
        let allowed = healthy.saturating_sub(desired);
        let status = format!(
            "metadata: {{generation: 1}}, status: {{observedGeneration: 1, currentHealthy: {healthy}, \
             desiredHealthy: {desired}, expectedPods: {expected}, disruptionsAllowed: {allowed}}}"
        );
        self.patch("PodDisruptionBudget", budget, &status)
    }

    /// The findings of `check`, in a sandbox with this config.
    pub fn findings(&self, config: &str) -> Vec<Value> {
        let sandbox = Sandbox::with(&[("pdbops.yaml", config)]);
        sandbox
            .pipe(self.text(), "pdbops check - --format json")
            .all("findings")
    }

    pub fn forecast(&self, flags: &str) -> Run {
        Sandbox::new().pipe(self.text(), &format!("pdbops forecast - {flags}"))
    }

    pub fn report(&self, flags: &str) -> Value {
        self.forecast(&format!("--format json {flags}")).json()
    }

    /// "completes", or "n2: web replacement-unschedulable" for the first node that stalls. If only some
    /// runs stall, that follows "may stall at".
    #[track_caller]
    pub fn verdict(&self, flags: &str) -> String {
        let run = self.forecast(&format!("--format json {flags}"));
        let report = run.json();
        let Some(node) = list(&report["nodes"])
            .iter()
            .find(|it| it["verdict"] == "stalls")
        else {
            run.ok();
            return text(&report["verdict"]);
        };
        run.exits(1);
        let describe = |it: &Value| {
            format!(
                "{} {}",
                text(&it["workload"]).split('/').nth(1).unwrap(),
                text(&it["cause"])
            )
        };
        format!(
            "{}{}: {}",
            if report["verdict"] == "stalls" {
                ""
            } else {
                "may stall at "
            },
            text(&node["name"]),
            Vec::from_iter(list(&node["blockers"]).iter().map(describe)).join(", ")
        )
    }

    /// Each as "downtime Deployment/web".
    pub fn risks(&self, flags: &str) -> Vec<String> {
        list(&self.report(flags)["risks"])
            .iter()
            .map(|it| format!("{} {}", text(&it["kind"]), text(&it["object"])))
            .collect()
    }
}
