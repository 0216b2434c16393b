# LeaderWorkerSet. It makes no budget. From 2 groups, pdbops generates `maxUnavailable: 1`.
#
# Losing one pod recreates its whole group, so one pod may go at a time, and a budget helps only from two groups.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
pods:
  - let: {groups: "{{ spec.replicas | default(1) }}"}
    workload: "LeaderWorkerSet/{{ name }}"
    matchByLabels: true
    replicas: "{{ groups * spec.leaderWorkerTemplate.size | default(1) if groups is number else groups }}"
    sizeAt: spec.replicas
    autoscaled: false
    scale: true
    stateful: true
    labels: {leaderworkerset.sigs.k8s.io/name: "{{ name }}"}
    podLabelsFrom: [spec.leaderWorkerTemplate.workerTemplate.metadata.labels]
    roles:
      - labels: {leaderworkerset.sigs.k8s.io/worker-index: "0"}
        labelsFrom: [spec.leaderWorkerTemplate.leaderTemplate.metadata.labels]
        pods: "{{ groups }}"
    settings:
      enabled: "{{ groups not in [0, 1] }}"
      max-unavailable: 1
