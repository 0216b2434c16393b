# Knative Serving. It makes no budget.
#
# Each revision is a Deployment, and only these labels outlast one.
apiVersion: serving.knative.dev/v1
kind: Service
pods:
  - let:
      fewest: >-
        {{ spec.template.metadata.annotations["autoscaling.knative.dev/min-scale"]
        or spec.template.metadata.annotations["autoscaling.knative.dev/minScale"] or 0 }}
      most: >-
        {{ spec.template.metadata.annotations["autoscaling.knative.dev/max-scale"]
        or spec.template.metadata.annotations["autoscaling.knative.dev/maxScale"] or 0 }}
    workload: "Service/{{ name }}"
    matchByLabels: true
    scale: true
    replicas: "{{ fewest }}"
    maxReplicas: '{{ "unbounded" if most in [0, "0"] else most }}'
    sizeAt: spec.template.metadata.annotations
    labels: {serving.knative.dev/service: "{{ name }}"}
    podLabels: {serving.knative.dev/configuration: "{{ name }}"}
    podLabelsFrom: [spec.template.metadata.labels]
