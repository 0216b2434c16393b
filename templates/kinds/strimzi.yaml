# Strimzi. Its pods belong to a StrimziPodSet, which has no scale subresource.
apiVersion: kafka.strimzi.io/v1
kind: Kafka
pods:
  # Up to Strimzi 0.45, a Kafka may have no pools, and may have ZooKeeper.
  - when: '{{ spec.kafka.replicas and metadata.annotations["strimzi.io/node-pools"] != "enabled" }}'
    workload: "StrimziPodSet/{{ name }}-kafka"
    replicas: "{{ spec.kafka.replicas }}"
    scale: false
    stateful: true
    labels: &brokers {strimzi.io/cluster: "{{ name }}", strimzi.io/kind: Kafka, strimzi.io/name: "{{ name }}-kafka"}
    podLabels: {app.kubernetes.io/name: kafka, app.kubernetes.io/instance: "{{ name }}"}
    podLabelsFrom: [spec.kafka.template.pod.metadata.labels]
  - when: &has-zookeeper '{{ spec.zookeeper.replicas and metadata.annotations["strimzi.io/kraft"] != "enabled" }}'
    workload: "StrimziPodSet/{{ name }}-zookeeper"
    replicas: "{{ spec.zookeeper.replicas }}"
    scale: false
    stateful: true
    labels: &zookeepers {strimzi.io/cluster: "{{ name }}", strimzi.io/kind: Kafka, strimzi.io/name: "{{ name }}-zookeeper"}
    podLabels: {app.kubernetes.io/name: zookeeper, app.kubernetes.io/instance: "{{ name }}"}
    podLabelsFrom: [spec.zookeeper.template.pod.metadata.labels]
budgets:
  - when: *has-zookeeper
    name: "{{ name }}-zookeeper"
    labels: *zookeepers
    allBut: "{{ spec.zookeeper.template.podDisruptionBudget.maxUnavailable | default(1) }}"
    at: spec.zookeeper.template.podDisruptionBudget.maxUnavailable
    movedBy: strimzi-drain-cleaner
    help: &help "remove `maxUnavailable: 0`, which only the legacy mode of Drain Cleaner needs"
  - name: "{{ name }}-kafka"
    labels: *brokers
    allBut: "{{ spec.kafka.template.podDisruptionBudget.maxUnavailable | default(1) }}"
    at: spec.kafka.template.podDisruptionBudget.maxUnavailable
    movedBy: strimzi-drain-cleaner
    help: *help
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
pods:
  - let: {cluster: '{{ metadata.labels["strimzi.io/cluster"] }}'}
    when: "{{ cluster is defined }}"
    workload: "StrimziPodSet/{{ cluster }}-{{ name }}"
    replicas: "{{ spec.replicas }}"
    scale: false
    stateful: true
    labels:
      strimzi.io/cluster: "{{ cluster }}"
      strimzi.io/kind: Kafka
      strimzi.io/name: "{{ cluster }}-kafka"
      strimzi.io/pool-name: "{{ name }}"
    podLabels:
      strimzi.io/broker-role: '{{ "broker" in (spec.roles or []) }}'
      strimzi.io/controller-role: '{{ "controller" in (spec.roles or []) }}'
      app.kubernetes.io/name: kafka
      app.kubernetes.io/instance: "{{ cluster }}"
    podLabelsFrom: [spec.template.pod.metadata.labels]
    settings: {group: "{{ cluster }}-kafka"}
    # The Kafka may be in another source.
    operatorBudget: "{{ cluster }}-kafka"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
pods:
  - workload: "StrimziPodSet/{{ name }}-connect"
    replicas: "{{ spec.replicas | default(3) }}"
    scale: false
    labels: &workers {strimzi.io/cluster: "{{ name }}", strimzi.io/kind: KafkaConnect, strimzi.io/name: "{{ name }}-connect"}
    podLabelsFrom: [spec.template.pod.metadata.labels]
budgets:
  - name: "{{ name }}-connect"
    labels: *workers
    allBut: "{{ spec.template.podDisruptionBudget.maxUnavailable | default(1) }}"
    at: spec.template.podDisruptionBudget.maxUnavailable
    help: "remove `maxUnavailable: 0`"
