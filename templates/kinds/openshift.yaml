# OpenShift. It makes no budget.
#
# Each rollout of a DeploymentConfig is a ReplicationController.
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
pods:
  - workload: "DeploymentConfig/{{ name }}"
    matchByLabels: true
    replicas: "{{ spec.replicas }}"
    scale: true
    labels: {deploymentconfig: "{{ name }}"}
    selectorFrom: spec.selector
    podLabelsFrom: [spec.template.metadata.labels]
