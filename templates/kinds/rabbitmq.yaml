# RabbitMQ. It makes no budget. pdbops generates `maxUnavailable: 1`, and checks for quorum.
#
# The operator's production example lets one pod go.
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
