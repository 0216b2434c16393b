//! What a kubelet would do to pods, for a control plane that has none.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::{list, text};

/// A pod with this image is Ready only so long after it was scheduled.
pub const SLOW_IMAGE: &str = "slow";
const SLOW_START: SignedDuration = SignedDuration::from_secs(12);

/// As Kubernetes writes a time.
pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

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
            start(plane, &pod);
        }
    }
}

fn start(plane: &ControlPlane, pod: &Value) {
    let image = &pod["spec"]["containers"][0]["image"];
    let mut conditions = list(&pod["status"]["conditions"]).to_vec();
    if image == SLOW_IMAGE {
        let scheduled: Timestamp = text(&conditions[0]["lastTransitionTime"]).parse().unwrap();
        if Timestamp::now() < scheduled + SLOW_START {
            return;
        }
    }
    let ready = if image == "crashes" { "False" } else { "True" };
    conditions.push(json!({"type": "Ready", "status": ready, "lastTransitionTime": now()}));
    let status = json!({"status": {"phase": "Running", "conditions": conditions}});
    plane
        .api
        .send("PATCH", &(path_of(pod) + "/status"), &status);
}

/// Stops the kubelet's thread, also when the test fails.
pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
