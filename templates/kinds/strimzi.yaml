# Strimzi. It always makes budgets. A Kafka has one over all pools, and one each for ZooKeeper, the entity operator,
# Cruise Control and the exporter. `maxUnavailable: 0` blocks drains, except for a Kafka when pdbops sees Drain
# Cleaner.
#
# Its pods belong to a StrimziPodSet, which has no scale subresource.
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
  # Each of these is a Deployment of one pod.
  - each: &helpers '{{ [["entityOperator", "entity-operator"], ["cruiseControl", "cruise-control"], ["kafkaExporter", "kafka-exporter"]] }}'
    when: &is-on >-
      {{ (spec.entityOperator.topicOperator is mapping or spec.entityOperator.userOperator is mapping)
      if item[0] == "entityOperator" else spec[item[0]] is mapping }}
    workload: "Deployment/{{ name }}-{{ item[1] }}"
    replicas: 1
    sizeAt: "spec.{{ item[0] }}"
    labels: &helper {strimzi.io/cluster: "{{ name }}", strimzi.io/kind: Kafka, strimzi.io/name: "{{ name }}-{{ item[1] }}"}
    podLabels: {app.kubernetes.io/name: "{{ item[1] }}", app.kubernetes.io/instance: "{{ name }}"}
    podLabelsFrom: ["spec.{{ item[0] }}.template.pod.metadata.labels"]
    settings: {ignore: single-replica}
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
  - each: *helpers
    when: *is-on
    name: "{{ name }}-{{ item[1] }}"
    labels: *helper
    copy: "spec.{{ item[0] }}.template.podDisruptionBudget.maxUnavailable"
    maxUnavailable: 1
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
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
pods:
  - workload: "StrimziPodSet/{{ name }}-mirrormaker2"
    replicas: "{{ spec.replicas | default(3) }}"
    scale: false
    labels: &workers {strimzi.io/cluster: "{{ name }}", strimzi.io/kind: KafkaMirrorMaker2, strimzi.io/name: "{{ name }}-mirrormaker2"}
    podLabelsFrom: [spec.template.pod.metadata.labels]
budgets:
  - name: "{{ name }}-mirrormaker2"
    labels: *workers
    allBut: "{{ spec.template.podDisruptionBudget.maxUnavailable | default(1) }}"
    at: spec.template.podDisruptionBudget.maxUnavailable
    help: "remove `maxUnavailable: 0`"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaBridge
pods:
  - workload: "Deployment/{{ name }}-bridge"
    replicas: "{{ spec.replicas }}"
    labels: &bridges {strimzi.io/cluster: "{{ name }}", strimzi.io/kind: KafkaBridge, strimzi.io/name: "{{ name }}-bridge"}
    podLabelsFrom: [spec.template.pod.metadata.labels]
budgets:
  - name: "{{ name }}-bridge"
    labels: *bridges
    copy: spec.template.podDisruptionBudget.maxUnavailable
    maxUnavailable: 1
