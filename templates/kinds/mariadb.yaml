# mariadb-operator. It makes a budget with Galera or replication, or if `podDisruptionBudget` asks for one.
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
pods:
  - workload: "StatefulSet/{{ name }}"
    replicas: "{{ spec.replicas }}"
    labels: &selector {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "{{ name }}"}
    podLabelsFrom: [spec.podMetadata.labels]
budgets:
  - name: "{{ name }}"
    labels: *selector
    copy: '{{ "spec.podDisruptionBudget" if spec.podDisruptionBudget }}'
    minAvailable: '{{ "50%" if spec.galera.enabled or spec.replication.enabled }}'
    at: spec.replicas
    help: >-
      set `podDisruptionBudget` to `maxUnavailable: 1`. Then delete the budget, because the operator makes it once and
      never updates it
    afterEdit: delete the budget once this is applied, because the operator never updates it
