# Rook. Its budgets lift once Ceph is healthy again, and are reported while an OSD, a monitor or a manager is down. A
# CephCluster without `managePodBudgets` is a `missing-budget`.
#
# A CephCluster has no field for a budget's number, and Rook does not undo an edit to the budgets of a degraded
# cluster.
controller: Rook
resources:
  clusters:
    apiVersion: ceph.rook.io/v1
    kind: CephCluster
    fields: [spec.disruptionManagement.managePodBudgets, spec.external.enable, spec.mon.count]
    turnedOff:
      # With one monitor it is a test cluster, which no budget could keep up.
      when: "{{ not spec.disruptionManagement.managePodBudgets and not spec.external.enable and spec.mon.count != 1 }}"
      at: spec.disruptionManagement.managePodBudgets
      risk: drains may take several copies of the data, or the monitors' quorum, at once
      help: "set `spec.disruptionManagement.managePodBudgets: true`, and Rook makes budgets that follow Ceph's health"
pods:
  - labels: {app: rook-ceph-osd}
  - labels: {app: rook-ceph-mon}
  - labels: {app: rook-ceph-mgr}
  - labels: {app: rook-ceph-mds}
  - labels: {app: rook-ceph-rgw}
budgets:
  # While data is degraded, each failure domain but the one that is down gets one of these.
  - name: rook-ceph-osd-*
    owner: CephCluster
    lifts: when-healthy
    until: Ceph's data is clean again
    help: leave it to Rook
    waiting:
      reason: >-
        {% set osds = down | select("startingwith", "rook-ceph-osd-") | list %}
        Rook guards the remaining copies of the data while
        {{ osds[:5] | join(", ") ~ (" is" if osds | length == 1 else " are") if osds else "an OSD elsewhere is" }} down or recovering
      help: &recover >-
        bring the OSDs that are down back, or replace them, and wait until `ceph status` shows every placement group as clean.
        An eviction before that could take a second copy, and stop Ceph from serving that data
  - name: rook-ceph-osd
    owner: CephCluster
    lifts: when-healthy
    # A pool's failure domain may be larger, but every one holds whole hosts.
    domainLabel: topology-location-host
    until: Ceph's data is clean again
    help: leave it to Rook, which lets one failure domain go at a time
    waiting:
      reason: an OSD is down, and Rook keeps the others until it is back
      help: *recover
  - name: rook-ceph-mon-pdb
    lifts: when-healthy
    until: Ceph's monitors are in quorum again
    help: leave it to Rook
    waiting:
      reason: >-
        {% set mons = down | select("startingwith", "rook-ceph-mon-") | list %}
        {% if mons %}{{ mons | join(", ") ~ (" is" if mons | length == 1 else " are") }} out of quorum, and Ceph cannot spare another
        {% else %}Rook keeps every monitor, as it does while one is out of quorum or is being replaced{% endif %}
      help: >-
        wait until `ceph status` shows all monitors in quorum; bring back one that is not, or let Rook replace it.
        An eviction before that could stop the whole cluster
  - name: rook-ceph-mgr-pdb
    lifts: when-healthy
    until: another Ceph manager is Ready
    help: leave it to Rook
    waiting:
      reason: a Ceph manager is down, and Rook keeps the other
      help: bring the manager that is down back
