//! Which Pod Security Standard a pod fails, by the checks that pods usually fail.

use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::model::admission::{SecurityFault, SecurityLevel};

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// The keys of a volume that the restricted level allows.
const RESTRICTED_VOLUMES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub fn fault(spec: &Field, has_host_port: bool) -> Result<Option<SecurityFault>> {
    let mut containers = spec.get("initContainers").items()?;
    containers.extend(spec.get("containers").items()?);
    let pod = Pod {
        spec,
        contexts: containers
            .iter()
            .map(|it| it.get("securityContext"))
            .collect(),
        volumes: spec.get("volumes").items()?,
    };
    let (level, reason) = match pod.against_baseline(has_host_port) {
        Some(reason) => (SecurityLevel::Baseline, Some(reason)),
        None => (SecurityLevel::Restricted, pod.against_restricted()),
    };
    Ok(reason.map(|reason| SecurityFault { level, reason }))
}

struct Pod<'a, 'd> {
    spec: &'a Field<'d>,
    /// Each container's `securityContext`.
    contexts: Vec<Field<'d>>,
    volumes: Vec<Field<'d>>,
}

impl<'d> Pod<'_, 'd> {
    fn against_baseline(&self, has_host_port: bool) -> Option<&'static str> {
        let host = ["hostNetwork", "hostPID", "hostIPC"];
        Some(if host.iter().any(|key| self.spec.get(key).is_true()) {
            "it shares a namespace of the host"
        } else if has_host_port {
            "it has a host port"
        } else if self.volumes.iter().any(|it| it.get("hostPath").is_set()) {
            "it has a `hostPath` volume"
        } else if self
            .contexts
            .iter()
            .any(|it| it.get("privileged").is_true())
        {
            "it is privileged"
        } else if self.adds_more_than(&BASELINE_CAPABILITIES) {
            "it adds capabilities"
        } else if self
            .each(&["seccompProfile", "type"])
            .any(|it| it.as_str() == Some("Unconfined"))
        {
            "its seccomp profile is `Unconfined`"
        } else {
            return None;
        })
    }

    fn against_restricted(&self) -> Option<&'static str> {
        let is_other_type = |key: &str| !RESTRICTED_VOLUMES.contains(&key);
        let drops_all = |context: &Field| capabilities(context, "drop").any(|it| it == "ALL");
        let may_escalate =
            |context: &Field| context.get("allowPrivilegeEscalation").to_json() != false;
        Some(
            if self
                .volumes
                .iter()
                .any(|it| it.find_entry(is_other_type).is_some())
            {
                "it has a type of volume that the level does not allow"
            } else if !self.each(&["runAsNonRoot"]).all(|it| it.is_true()) {
                "it lacks `runAsNonRoot: true`"
            } else if self.each(&["runAsUser"]).any(|it| it.to_json() == 0) {
                "it has `runAsUser: 0`"
            } else if self.spec.at(&["os", "name"]).as_str() == Some("windows") {
                return None;
            } else if self.contexts.iter().any(may_escalate) {
                "it lacks `allowPrivilegeEscalation: false`"
            } else if !self.contexts.iter().all(drops_all)
                || self.adds_more_than(&["NET_BIND_SERVICE"])
            {
                "it does not drop all capabilities"
            } else if !self.each(&["seccompProfile", "type"]).all(|it| it.is_set()) {
                "it has no seccomp profile"
            } else {
                return None;
            },
        )
    }

    /// A setting of each container, which is the pod's unless the container has its own.
    fn each(&self, path: &[&'d str]) -> impl Iterator<Item = Field<'d>> {
        let of_pod = self.spec.get("securityContext").at(path);
        let own = self.contexts.iter().map(move |context| context.at(path));
        own.map(move |field| if field.is_set() { field } else { of_pod })
    }

    fn adds_more_than(&self, allowed: &[&str]) -> bool {
        let mut added = self.contexts.iter().flat_map(|it| capabilities(it, "add"));
        added.any(|name| !allowed.contains(&name))
    }
}

fn capabilities<'d>(context: &Field<'d>, list: &'d str) -> impl Iterator<Item = &'d str> + use<'d> {
    let items = context.at(&["capabilities", list]).items();
    items.into_iter().flatten().filter_map(|it| it.as_str())
}
