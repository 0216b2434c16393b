# MySQL NDB Cluster. The data nodes have a budget, which is checked only from a cluster.
#
# ndb-operator runs one StatefulSet for each type of node.
apiVersion: mysql.oracle.com/v1
kind: NdbCluster
pods:
  - workload: "StatefulSet/{{ metadata.name }}-mgmd"
    replicas: "{{ 1 if spec.redundancyLevel == 1 else 2 }}"
    labels:
      mysql.oracle.com/v1: "{{ metadata.name }}"
      mysql.oracle.com/node-type: mgmd
  - workload: "StatefulSet/{{ metadata.name }}-ndbmtd"
    replicas: "{{ spec.dataNode.nodeCount }}"
    labels:
      mysql.oracle.com/v1: "{{ metadata.name }}"
      mysql.oracle.com/node-type: ndbmtd
    # Another budget of this name would fail the operator's whole sync.
    operatorBudget: "{{ metadata.name }}-pdb-ndbmtd"
  - workload: "StatefulSet/{{ metadata.name }}-mysqld"
    replicas: "{{ spec.mysqlNode.nodeCount or 1 }}"
    labels:
      mysql.oracle.com/v1: "{{ metadata.name }}"
      mysql.oracle.com/node-type: mysqld
