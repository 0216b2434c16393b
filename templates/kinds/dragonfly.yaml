# Dragonfly. It makes a budget from 2 replicas, as `pdb` says.
apiVersion: dragonflydb.io/v1alpha1
kind: Dragonfly
pods:
  - workload: "StatefulSet/{{ name }}"
    replicas: "{{ spec.replicas or 0 }}"
    labels: &selector {app: "{{ name }}", app.kubernetes.io/name: dragonfly, app.kubernetes.io/part-of: dragonfly}
    podLabelsFrom: [spec.labels]
    roles:
      - {labels: {role: master}, pods: 1}
      - {labels: {role: replica}}
budgets:
  - when: "{{ (spec.replicas or 0) not in [0, 1] }}"
    name: "{{ name }}"
    labels: *selector
    copy: '{{ "spec.pdb" if spec.pdb }}'
    maxUnavailable: 1
