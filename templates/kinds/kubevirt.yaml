# KubeVirt. A VM that is to migrate owns a budget over its pod, and the first eviction starts the migration.
controller: KubeVirt
resources:
  machines:
    apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstance
    fields: [spec.evictionStrategy, spec.nodeSelector, status.conditions]
pods:
  - labels: {kubevirt.io: virt-launcher}
budgets:
  - owner: VirtualMachineInstance
    lifts: on-eviction
    until: >-
      {% set machine = machines | selectattr("metadata.name", "eq", owner) | first %}
      {{ "another controller has moved" if machine.spec.evictionStrategy == "External" else "KubeVirt has migrated" }} VM {{ owner }}
    help: give drains a timeout that is longer than a live migration takes
    stuck:
      reason: >-
        {% set machine = machines | selectattr("metadata.name", "eq", owner) | first %}
        {% set refusal = (machine.status.conditions or []) | selectattr("type", "eq", "LiveMigratable") | selectattr("status", "eq", "False") | first %}
        {% set host = machine.spec.nodeSelector["kubernetes.io/hostname"] %}
        {% if machine.spec.evictionStrategy == "External" %}
        {% elif refusal %}VM {{ owner }} cannot be migrated{{ " (" ~ refusal.reason ~ ")" if refusal.reason }}
        {% elif host %}VM {{ owner }} may run only on {{ host }}, and so has nowhere to migrate to{% endif %}
      help: >-
        make the VM able to migrate, with ReadWriteMany disks and nothing that ties it to its node, or shut it down cleanly before the drain
