# CloudNativePG. It makes a budget for a Cluster's primary, and from 3 instances one for its replicas, unless
# `enablePDB` is false or it hibernates. A Cluster of one instance blocks drains.
#
# A Cluster owns its pods itself, and has none while it hibernates.
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
pods:
  - workload: "Cluster/{{ name }}"
    replicas: '{{ 0 if metadata.annotations["cnpg.io/hibernation"] == "on" else spec.instances }}'
    sizeAt: spec.instances
    scale: true
    stateful: true
    labels: {cnpg.io/cluster: "{{ name }}", cnpg.io/podRole: instance}
    podLabels:
      app.kubernetes.io/name: postgresql
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/component: database
      app.kubernetes.io/managed-by: cloudnative-pg
    podLabelsFrom: [spec.inheritedMetadata.labels]
    roles:
      - {labels: {cnpg.io/instanceRole: primary, role: primary}, pods: 1}
      - {labels: {cnpg.io/instanceRole: replica, role: replica}}
budgets:
  - name: "{{ name }}-primary"
    let: &state
      enabled: "{{ spec.enablePDB != false and count() > 0 }}"
      maintained: "{{ spec.nodeMaintenanceWindow.inProgress == true and spec.nodeMaintenanceWindow.reusePVC != false }}"
    when: "{{ enabled and not (maintained and count() == 1) }}"
    labels: {cnpg.io/cluster: "{{ name }}", cnpg.io/instanceRole: primary}
    minAvailable: 1
    at: spec.instances
    movesPods: "{{ count() >= 2 }}"
    help: >-
      {{ "the operator switches over when the primary's node is cordoned" if count() >= 2
      else "run 2 or more `instances`, so that the operator can switch over, or set `enablePDB: false`" }}
  - name: "{{ name }}"
    let: *state
    when: "{{ enabled and not maintained and count() >= 3 }}"
    labels: {cnpg.io/cluster: "{{ name }}", cnpg.io/instanceRole: replica}
    minAvailable: "{{ count() - 2 }}"
    at: spec.instances
---
apiVersion: postgresql.cnpg.io/v1
kind: Pooler
pods:
  - workload: "Deployment/{{ name }}"
    replicas: "{{ spec.instances }}"
    labels: {cnpg.io/poolerName: "{{ name }}"}
    podLabels:
      cnpg.io/cluster: "{{ spec.cluster.name }}"
      cnpg.io/podRole: pooler
      app.kubernetes.io/name: postgresql
      app.kubernetes.io/instance: "{{ spec.cluster.name }}"
      app.kubernetes.io/component: pooler
      app.kubernetes.io/managed-by: cloudnative-pg
    podLabelsFrom: [spec.template.metadata.labels]
