# prometheus-operator. It makes no budget, and pdbops generates one for each shard.
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
pods:
  # Each shard holds other data, so each needs a budget of its own. An autoscaler changes how many there are.
  - each: "{{ spec.shards or 1 }}"
    workload: 'StatefulSet/prometheus-{{ name }}{{ "-shard-" ~ index if index }}'
    replicas: "{{ spec.replicas }}"
    autoscaled: false
    labels:
      prometheus: "{{ name }}"
      operator.prometheus.io/name: "{{ name }}"
      operator.prometheus.io/shard: "{{ index }}"
      app.kubernetes.io/name: prometheus
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/managed-by: prometheus-operator
    podLabelsFrom: [spec.podMetadata.labels]
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
pods:
  - workload: "StatefulSet/alertmanager-{{ name }}"
    replicas: "{{ spec.replicas }}"
    labels:
      alertmanager: "{{ name }}"
      app.kubernetes.io/name: alertmanager
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/managed-by: prometheus-operator
    podLabelsFrom: [spec.podMetadata.labels]
---
apiVersion: monitoring.coreos.com/v1
kind: ThanosRuler
pods:
  - workload: "StatefulSet/thanos-ruler-{{ name }}"
    replicas: "{{ spec.replicas }}"
    labels:
      thanos-ruler: "{{ name }}"
      app.kubernetes.io/name: thanos-ruler
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/managed-by: prometheus-operator
    podLabelsFrom: [spec.podMetadata.labels]
