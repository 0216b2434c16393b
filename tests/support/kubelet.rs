//! What a kubelet would do to pods, for a control plane that has none.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::text;

fn path_of(pod: &Value) -> String {
    let meta = &pod["metadata"];
    format!(
        "/api/v1/namespaces/{}/pods/{}",
        text(&meta["namespace"]),
        text(&meta["name"])
    )
}

pub fn delete(plane: &ControlPlane, pod: &Value) {
    let options =
        json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
    plane.api.send("DELETE", &path_of(pod), &options);
}

pub fn act_as_kubelet(plane: &ControlPlane) {
    for pod in plane.items("/api/v1/pods?fieldSelector=spec.nodeName!%3D") {
        if pod["metadata"]["deletionTimestamp"].is_string() {
            delete(plane, &pod);
        } else if pod["status"]["phase"] == "Pending" {
            let ready = if pod["spec"]["containers"][0]["image"] == "crashes" {
                "False"
            } else {
                "True"
            };
            let status = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]}});
            plane
                .api
                .send("PATCH", &(path_of(&pod) + "/status"), &status);
        }
    }
}

/// Stops the kubelet's thread, also when the test fails.
pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
