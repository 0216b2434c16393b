# Longhorn. A node's budget lifts once the node is cordoned, and each volume has a healthy replica on a node that is
# not. It is reported if a volume's last replica is there and `node-drain-policy` will not move it, or if a CSI
# sidecar has only one pod.
#
# Its budgets have no owner and no labels, so they are known by what they select.
controller: Longhorn
resources:
  replicas:
    apiVersion: longhorn.io/v1beta2
    kind: Replica
    fields: [spec.volumeName, spec.nodeID, spec.healthyAt, spec.failedAt, status.currentState]
  policies: {apiVersion: longhorn.io/v1beta2, kind: Setting, name: node-drain-policy, fields: [value]}
pods:
  - labels: {longhorn.io/component: instance-manager}
  # These have a budget only while some volume is attached.
  - {labels: {app: csi-attacher}, workloadLabels: {longhorn.io/managed-by: longhorn-manager}}
  - {labels: {app: csi-provisioner}, workloadLabels: {longhorn.io/managed-by: longhorn-manager}}
  - {labels: {app: csi-attacher}, namespace: longhorn-system}
  - {labels: {app: csi-provisioner}, namespace: longhorn-system}
budgets:
  - labels: {longhorn.io/component: instance-manager, longhorn.io/node: "*"}
    lifts: on-cordon
    until: >-
      {% set policy = policies[0].value %}
      {% if policy == "always-allow" %}Longhorn has detached the volumes on {{ labels["longhorn.io/node"] }}
      {% elif policy and policy is startingwith "block-for-eviction" %}Longhorn has copied the data on {{ labels["longhorn.io/node"] }} away
      {% else %}Longhorn finds a healthy replica elsewhere for each volume on {{ labels["longhorn.io/node"] }}{% endif %}
    help: leave it to Longhorn, which deletes it once the node is cordoned and the data is safe
    # Longhorn does not count a replica on a cordoned node. Under the other policies it needs none, or makes one.
    needsNodes: >-
      {% set node = labels["longhorn.io/node"] %}
      {% set policy = policies[0].value or "block-if-contains-last-replica" %}
      {% set here = replicas.where("spec.nodeID", node) | selectattr("spec.healthyAt") | rejectattr("spec.failedAt") %}
      {% set counted = here | rejectattr("status.currentState", "eq", "stopped") if policy == "allow-if-replica-is-stopped"
      else here if policy == "block-if-contains-last-replica" else [] %}
      {% for replica in counted %}{{ replicas.where("spec.volumeName", replica.spec.volumeName) | rejectattr("spec.nodeID", "eq", node)
      | selectattr("spec.healthyAt") | rejectattr("spec.failedAt") | map(attribute="spec.nodeID") | join(" ") }};{% endfor %}
    stuck:
      # A replica that has never been healthy holds no data. One that has failed is safe only if another is healthy.
      reason: >-
        {% set node = labels["longhorn.io/node"] %}
        {% set policy = policies[0].value or "block-if-contains-last-replica" %}
        {% set here = replicas.where("spec.nodeID", node) %}
        {% set with_data = (here | selectattr("spec.healthyAt") | list) + (here | selectattr("spec.failedAt") | list) %}
        {% set counted = with_data | rejectattr("status.currentState", "eq", "stopped") if policy == "allow-if-replica-is-stopped"
        else with_data if policy == "block-if-contains-last-replica" else [] %}
        {% set names %}{% for volume in counted | map(attribute="spec.volumeName") | unique | sort
        if not replicas.where("spec.volumeName", volume) | rejectattr("spec.nodeID", "eq", node)
        | selectattr("spec.healthyAt") | rejectattr("spec.failedAt") | list %}{{ volume }} {% endfor %}{% endset %}
        {% set last = names | split | list %}
        {% if last | length == 1 %}volume {{ last[0] }} has its last replica on {{ node }}
        {% elif last %}{{ last | length }} volumes have their last replicas on {{ node }}: {{ last[:5] | join(", ") }}{{ ", …" if last | length > 5 }}{% endif %}
      help: >-
        copy the data to another node first: raise the volume's `numberOfReplicas`, or request eviction for the node in Longhorn.
        To have Longhorn do that itself, set `node-drain-policy` to `block-for-eviction-if-contains-last-replica`
  - name: csi-attacher
    labels: {app: csi-attacher}
    when: "{{ minAvailable == 1 and (ns == 'longhorn-system' or replicas | length > 0) }}"
    lifts: when-healthy
    until: another pod of Longhorn's {{ name }} is Ready
    help: leave it to Longhorn, which needs that pod to detach volumes
    stuck: &alone
      reason: "{% if pods == 1 %}Longhorn runs one {{ name }} pod, and keeps it while any volume is attached{% endif %}"
      help: "set `csi.{{ name[4:] }}ReplicaCount` in Longhorn's chart to 2 or more, or detach every volume first"
  - name: csi-provisioner
    labels: {app: csi-provisioner}
    when: "{{ minAvailable == 1 and (ns == 'longhorn-system' or replicas | length > 0) }}"
    lifts: when-healthy
    until: another pod of Longhorn's {{ name }} is Ready
    help: leave it to Longhorn, which needs that pod while any volume is attached
    stuck: *alone
