# Percona XtraDB Cluster. Each part always has a budget. An empty `podDisruptionBudget: {}` blocks drains.
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBCluster
pods:
  - each: &parts '{{ ["pxc", "haproxy", "proxysql"] }}'
    when: &is-on '{{ item == "pxc" or spec[item].enabled }}'
    workload: "StatefulSet/{{ name }}-{{ item }}"
    replicas: "{{ spec[item].size or 0 }}"
    sizeAt: "spec.{{ item }}.size"
    autoscaled: '{{ item == "pxc" }}'
    labels: &selector
      app.kubernetes.io/name: percona-xtradb-cluster
      app.kubernetes.io/part-of: percona-xtradb-cluster
      app.kubernetes.io/instance: "{{ name }}"
      app.kubernetes.io/component: "{{ item }}"
      app.kubernetes.io/managed-by: percona-xtradb-cluster-operator
    podLabelsFrom: ["spec.{{ item }}.labels"]
budgets:
  # An empty `podDisruptionBudget: {}` is copied too, and gives a budget that blocks.
  - each: *parts
    when: *is-on
    name: "{{ name }}-{{ item }}"
    labels: *selector
    copy: "spec.{{ item }}.podDisruptionBudget"
    maxUnavailable: 1
