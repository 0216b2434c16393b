# VictoriaMetrics. It makes a budget if `podDisruptionBudget` asks for one, and an empty `{}` blocks drains.
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMCluster
pods:
  - each: &parts '{{ ["vmstorage", "vmselect", "vminsert"] }}'
    let: &names {full: '{{ name ~ "-" ~ item if spec.useLegacyNaming else item ~ "-" ~ name }}'}
    when: "{{ spec[item] is mapping }}"
    workload: '{{ "Deployment" if item == "vminsert" else "StatefulSet" }}/{{ full }}'
    replicas: "{{ spec[item].hpa.minReplicas if spec[item].hpa else spec[item].replicaCount }}"
    maxReplicas: "{{ spec[item].hpa.maxReplicas }}"
    sizeAt: 'spec.{{ item }}.{{ "hpa.minReplicas" if spec[item].hpa else "replicaCount" }}'
    autoscaled: false
    labels: &selector
      app.kubernetes.io/name: "{{ item }}"
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/component: monitoring
      managed-by: vm-operator
    podLabelsFrom: ["spec.{{ item }}.podMetadata.labels"]
budgets:
  - each: *parts
    let: *names
    name: "{{ full }}"
    labels: *selector
    copy: "spec.{{ item }}.podDisruptionBudget"
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAgent
pods:
  # An autoscaler changes how many shards there are, and not their size.
  - let: &agent
      full: '{{ name if spec.useLegacyNaming else "vmagent-" ~ name }}'
      controller: '{{ "StatefulSet" if spec.statefulMode else "Deployment" }}'
    when: &is-single "{{ not spec.daemonSetMode and not spec.shardCount and not spec.hpa }}"
    workload: "{{ controller }}/{{ full }}"
    replicas: "{{ spec.replicaCount }}"
    autoscaled: false
    labels: &single
      app.kubernetes.io/name: vmagent
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/component: monitoring
      managed-by: vm-operator
    podLabelsFrom: [spec.podMetadata.labels]
  - each: &shards "{{ 0 if spec.daemonSetMode else spec.shardCount or (spec.hpa.minReplicas or 1 if spec.hpa else 0) }}"
    let: *agent
    workload: "{{ controller }}/{{ full }}-{{ index }}"
    replicas: "{{ spec.replicaCount }}"
    autoscaled: false
    labels: &shard
      app.kubernetes.io/name: vmagent
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/component: monitoring
      managed-by: vm-operator
      shard-num: "{{ index }}"
    podLabelsFrom: [spec.podMetadata.labels]
budgets:
  - {let: *agent, when: *is-single, name: "{{ full }}", labels: *single, copy: spec.podDisruptionBudget}
  - {each: *shards, let: *agent, name: "{{ full }}-{{ index }}", labels: *shard, copy: spec.podDisruptionBudget}
