# OpenTelemetry. A Deployment or a StatefulSet always has a budget, as `podDisruptionBudget` says.
#
# A DaemonSet or a sidecar gets no budget.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
pods:
  - when: &has-replicas '{{ (spec.mode or "deployment") in ["deployment", "statefulset"] }}'
    workload: '{{ "StatefulSet" if spec.mode == "statefulset" else "Deployment" }}/{{ name }}-collector'
    replicas: "{{ spec.autoscaler.minReplicas | default(spec.replicas) if spec.autoscaler.maxReplicas else spec.replicas }}"
    maxReplicas: "{{ spec.autoscaler.maxReplicas }}"
    sizeAt: '{{ "spec.autoscaler.minReplicas" if spec.autoscaler.minReplicas else "spec.replicas" }}'
    labels: &selector
      app.kubernetes.io/instance: '{{ (ns ~ "." ~ name)[:63] | trim("-._") }}'
      app.kubernetes.io/component: opentelemetry-collector
      app.kubernetes.io/part-of: opentelemetry
      app.kubernetes.io/managed-by: opentelemetry-operator
    podLabels:
      app.kubernetes.io/name: '{{ (name ~ "-collector")[:63] | trim("-._") }}'
    podLabelsFrom: [metadata.labels]
budgets:
  - when: *has-replicas
    name: "{{ name }}-collector"
    labels: *selector
    copy: '{{ "spec.podDisruptionBudget" if spec.podDisruptionBudget }}'
    maxUnavailable: 1
