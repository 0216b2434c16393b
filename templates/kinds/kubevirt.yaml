# KubeVirt. A VM's budget lifts once it has migrated, which the first eviction starts. It is reported if the VM cannot
# be migrated, or is tied to its node.
#
# A VM that is to migrate owns a budget over its pod.
controller: KubeVirt
resources:
  machines:
    apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstance
    fields: [spec.evictionStrategy, spec.nodeSelector, spec.affinity.nodeAffinity, status.conditions]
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
        {% set terms = machine.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms or [] %}
        {% set asked = (terms[0].matchExpressions or []) + (terms[0].matchFields or []) if terms | length == 1 else [] %}
        {% set named = asked | selectattr("key", "in", ["kubernetes.io/hostname", "metadata.name"]) | selectattr("operator", "eq", "In") | first %}
        {% set host = machine.spec.nodeSelector["kubernetes.io/hostname"] or (named["values"][0] if (named["values"] or []) | length == 1) %}
        {% if machine.spec.evictionStrategy == "External" %}
        {% elif refusal %}VM {{ owner }} cannot be migrated{{ " (" ~ refusal.reason ~ ")" if refusal.reason }}
        {% elif host %}VM {{ owner }} may run only on {{ host }}, and so has nowhere to migrate to{% endif %}
      help: >-
        make the VM able to migrate, with ReadWriteMany disks and nothing that ties it to its node, or shut it down cleanly before the drain
