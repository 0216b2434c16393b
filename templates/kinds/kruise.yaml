# OpenKruise. It makes no budget.
#
# A CloneSet owns its pods itself.
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
pods:
  - workload: "CloneSet/{{ name }}"
    replicas: "{{ spec.replicas }}"
    scale: true
    selectorFrom: spec.selector
    podLabelsFrom: [spec.template.metadata.labels]
