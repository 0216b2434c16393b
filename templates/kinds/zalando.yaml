# Zalando Postgres. The master always has a budget, and poolers have none. It blocks a drain that only taints the
# node.
#
# The label names are those of the operator's default config.
apiVersion: acid.zalan.do/v1
kind: postgresql
pods:
  - workload: "StatefulSet/{{ name }}"
    replicas: "{{ spec.numberOfInstances }}"
    labels: {application: spilo, cluster-name: "{{ name }}"}
    podLabels: {team: "{{ spec.teamId }}"}
    roles:
      - {labels: {spilo-role: master}, pods: 1}
      - {labels: {spilo-role: replica}}
  - each: '{{ ["master", "replica"] }}'
    let:
      pooler: '{{ name ~ ("-pooler" if item == "master" else "-pooler-repl") }}'
    when: >-
      {{ spec.enableConnectionPooler | default(spec.connectionPooler is mapping) if item == "master"
      else spec.enableReplicaConnectionPooler }}
    workload: "Deployment/{{ pooler }}"
    replicas: "{{ spec.connectionPooler.numberOfInstances | default(2) }}"
    labels: {application: db-connection-pooler, connection-pooler: "{{ pooler }}"}
    podLabels: {cluster-name: "{{ name }}", team: "{{ spec.teamId }}", spilo-role: "{{ item }}"}
budgets:
  - name: "postgres-{{ name }}-pdb"
    labels: {application: spilo, cluster-name: "{{ name }}", spilo-role: master}
    minAvailable: 1
    at: spec.numberOfInstances
    movesPods: true
    help: >-
      the operator moves the master off a cordoned node{% if spec.maintenanceWindows %}, in a maintenance window{% endif %};
      a drain that only taints the node, or that leaves the operator's `node_readiness_label` on it, is blocked
  - name: "postgres-{{ name }}-critical-op-pdb"
    labels: {application: spilo, cluster-name: "{{ name }}", critical-operation: "true"}
    minAvailable: "{{ count({'application': 'spilo'}) }}"
    movesPods: true
    help: the operator holds its pods only during a critical operation, such as a major upgrade
