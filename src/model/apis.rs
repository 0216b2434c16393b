//! The APIs that each version of Kubernetes serves by itself, with its default settings.

use super::KubeVersion;

/// Each line has an API, the first and the last minor version that serve it, and its kinds. The table
/// starts at 1.16, and `-` is a version that is yet to come.
const TABLE: &str = "\
v1 0 - Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume
v1 0 - PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount
admissionregistration.k8s.io/v1 0 - MutatingWebhookConfiguration ValidatingWebhookConfiguration
admissionregistration.k8s.io/v1 30 - ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
admissionregistration.k8s.io/v1 36 - MutatingAdmissionPolicy MutatingAdmissionPolicyBinding
admissionregistration.k8s.io/v1beta1 0 21 MutatingWebhookConfiguration ValidatingWebhookConfiguration
apiextensions.k8s.io/v1 0 - CustomResourceDefinition
apiextensions.k8s.io/v1beta1 0 21 CustomResourceDefinition
apiregistration.k8s.io/v1 0 - APIService
apiregistration.k8s.io/v1beta1 0 21 APIService
apps/v1 0 - ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet
authentication.k8s.io/v1 0 - TokenReview
authentication.k8s.io/v1 28 - SelfSubjectReview
authentication.k8s.io/v1beta1 0 21 TokenReview
authorization.k8s.io/v1 0 - LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview
authorization.k8s.io/v1beta1 0 21 LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview
autoscaling/v1 0 - HorizontalPodAutoscaler
autoscaling/v2 23 - HorizontalPodAutoscaler
autoscaling/v2beta1 0 24 HorizontalPodAutoscaler
autoscaling/v2beta2 0 25 HorizontalPodAutoscaler
batch/v1 0 - Job
batch/v1 21 - CronJob
batch/v1beta1 0 24 CronJob
certificates.k8s.io/v1 19 - CertificateSigningRequest
certificates.k8s.io/v1beta1 0 21 CertificateSigningRequest
coordination.k8s.io/v1 0 - Lease
coordination.k8s.io/v1beta1 0 21 Lease
discovery.k8s.io/v1 21 - EndpointSlice
discovery.k8s.io/v1beta1 17 24 EndpointSlice
events.k8s.io/v1 19 - Event
events.k8s.io/v1beta1 0 24 Event
extensions/v1beta1 0 21 Ingress
flowcontrol.apiserver.k8s.io/v1 29 - FlowSchema PriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta1 20 25 FlowSchema PriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta2 23 28 FlowSchema PriorityLevelConfiguration
flowcontrol.apiserver.k8s.io/v1beta3 26 31 FlowSchema PriorityLevelConfiguration
networking.k8s.io/v1 0 - NetworkPolicy
networking.k8s.io/v1 19 - Ingress IngressClass
networking.k8s.io/v1 33 - IPAddress ServiceCIDR
networking.k8s.io/v1beta1 0 21 Ingress
networking.k8s.io/v1beta1 18 21 IngressClass
node.k8s.io/v1 20 - RuntimeClass
node.k8s.io/v1beta1 0 24 RuntimeClass
policy/v1 21 - PodDisruptionBudget
policy/v1beta1 0 24 PodDisruptionBudget PodSecurityPolicy
rbac.authorization.k8s.io/v1 0 - ClusterRole ClusterRoleBinding Role RoleBinding
rbac.authorization.k8s.io/v1beta1 0 21 ClusterRole ClusterRoleBinding Role RoleBinding
resource.k8s.io/v1 34 - DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice
scheduling.k8s.io/v1 0 - PriorityClass
scheduling.k8s.io/v1beta1 0 21 PriorityClass
storage.k8s.io/v1 0 - StorageClass VolumeAttachment
storage.k8s.io/v1 17 - CSINode
storage.k8s.io/v1 18 - CSIDriver
storage.k8s.io/v1 24 - CSIStorageCapacity
storage.k8s.io/v1 34 - VolumeAttributesClass
storage.k8s.io/v1beta1 0 21 CSIDriver CSINode StorageClass VolumeAttachment
storage.k8s.io/v1beta1 21 26 CSIStorageCapacity";

/// Each as `GROUP/VERSION` and as `GROUP/VERSION/KIND`, which is how Flux and Argo CD give them to Helm.
pub fn served_by(version: KubeVersion) -> Vec<String> {
    let mut served = Vec::new();
    for line in TABLE.lines() {
        let [api, first, last, kinds @ ..] = &Vec::from_iter(line.split(' '))[..] else {
            continue;
        };
        let minors = first.parse().unwrap_or(0)..=last.parse().unwrap_or(u32::MAX);
        if minors.contains(&version.minor()) {
            served.push((*api).to_owned());
            served.extend(kinds.iter().map(|kind| format!("{api}/{kind}")));
        }
    }
    served.sort();
    served.dedup();
    served
}

/// Whether the API is in one of Kubernetes' own groups, so that its version decides if it is served.
pub fn is_built_in(api: &str) -> bool {
    TABLE
        .lines()
        .any(|line| line.split(['/', ' ']).next() == api.split('/').next())
}
