# OpenShift's DeploymentConfig. Each rollout is a ReplicationController.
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
