# Crunchy Postgres. Each instance set and PgBouncer has a budget from 2 replicas, which blocks if `minAvailable`
# reaches `replicas`.
#
# Each instance is a StatefulSet of one pod, with a random name.
apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PostgresCluster
pods:
  - each: "{{ spec.instances }}"
    let: &set {set: '{{ item.name or "%02d" | format(index) }}'}
    workload: "StatefulSet/{{ name }}-{{ set }}"
    matchByLabels: true
    replicas: "{{ item.replicas }}"
    sizeAt: "spec.instances.{{ index }}.replicas"
    labels: &instances
      postgres-operator.crunchydata.com/cluster: "{{ name }}"
      postgres-operator.crunchydata.com/instance-set: "{{ set }}"
    podLabels: {postgres-operator.crunchydata.com/data: postgres}
    podLabelsFrom: [spec.metadata.labels, "spec.instances.{{ index }}.metadata.labels"]
  - when: "{{ spec.proxy.pgBouncer is mapping }}"
    workload: "Deployment/{{ name }}-pgbouncer"
    replicas: "{{ spec.proxy.pgBouncer.replicas }}"
    labels: &proxies
      postgres-operator.crunchydata.com/cluster: "{{ name }}"
      postgres-operator.crunchydata.com/role: pgbouncer
    podLabelsFrom: [spec.metadata.labels, spec.proxy.pgBouncer.metadata.labels]
budgets:
  - each: "{{ spec.instances }}"
    let: *set
    when: '{{ item.minAvailable not in [0, "0%"] }}'
    name: "{{ name }}-set-{{ set }}"
    labels: *instances
    copy: "spec.instances.{{ index }}.minAvailable"
    minAvailable: "{{ 1 if item.replicas | default(1) not in [0, 1] }}"
    at: "spec.instances.{{ index }}.replicas"
    help: &help "lower `minAvailable` below `replicas`, or remove it"
  - when: '{{ spec.proxy.pgBouncer is mapping and spec.proxy.pgBouncer.minAvailable not in [0, "0%"] }}'
    name: "{{ name }}-pgbouncer"
    labels: *proxies
    copy: spec.proxy.pgBouncer.minAvailable
    minAvailable: "{{ 1 if spec.proxy.pgBouncer.replicas | default(1) not in [0, 1] }}"
    at: spec.proxy.pgBouncer.replicas
    help: *help
