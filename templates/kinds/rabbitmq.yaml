# RabbitMQ's cluster operator, which makes no budget. Its production example lets one pod go.
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
pods:
  - workload: "StatefulSet/{{ name }}-server"
    replicas: "{{ spec.replicas }}"
    labels: {app.kubernetes.io/name: "{{ name }}"}
    podLabels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq}
    podLabelsFrom: [spec.override.statefulSet.spec.template.metadata.labels]
    settings:
      strategy: quorum
      max-unavailable: "{{ 1 if (spec.replicas or 1) != 1 }}"
