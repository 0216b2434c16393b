# Elastic Cloud on Kubernetes. One budget covers all Elasticsearch nodes, unless `podDisruptionBudget` is `{}`. It
# blocks if there are several nodes but only one master, data or ingest node. With an enterprise licence, ECK 3.2
# makes other budgets, which a single master does not block.
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
pods:
  - each: "{{ spec.nodeSets }}"
    let:
      # A key may be written with dots or nested. With no list, a node has each role that is not turned off.
      roles: '{{ item.config["node.roles"] | default(item.config.node.roles) | default(none) }}'
      master: '{{ item.config["node.master"] | default(item.config.node.master) != false }}'
      data: '{{ item.config["node.data"] | default(item.config.node.data) != false }}'
      ingest: '{{ item.config["node.ingest"] | default(item.config.node.ingest) != false }}'
    workload: "StatefulSet/{{ name }}-es-{{ item.name }}"
    replicas: "{{ item.count }}"
    sizeAt: "spec.nodeSets.{{ index }}.count"
    labels:
      common.k8s.elastic.co/type: elasticsearch
      elasticsearch.k8s.elastic.co/cluster-name: "{{ name }}"
      elasticsearch.k8s.elastic.co/statefulset-name: "{{ name }}-es-{{ item.name }}"
    podLabels:
      elasticsearch.k8s.elastic.co/node-master: '{{ master if roles is none else "master" in roles }}'
      elasticsearch.k8s.elastic.co/node-data: '{{ data if roles is none else "data" in roles }}'
      elasticsearch.k8s.elastic.co/node-data_hot: '{{ data if roles is none else "data" in roles or "data_hot" in roles }}'
      elasticsearch.k8s.elastic.co/node-data_warm: '{{ data if roles is none else "data" in roles or "data_warm" in roles }}'
      elasticsearch.k8s.elastic.co/node-data_cold: '{{ data if roles is none else "data" in roles or "data_cold" in roles }}'
      elasticsearch.k8s.elastic.co/node-data_content: '{{ data if roles is none else "data" in roles or "data_content" in roles }}'
      elasticsearch.k8s.elastic.co/node-ingest: '{{ ingest if roles is none else "ingest" in roles }}'
    podLabelsFrom: ["spec.nodeSets.{{ index }}.podTemplate.metadata.labels"]
    settings: {group: "{{ name }}-es"}
    # One that selects too little is to be fixed, and would then overlap a generated one.
    operatorBudget: '{{ name ~ "-es-default" if spec.podDisruptionBudget.spec }}'
budgets:
  - name: "{{ name }}-es-default"
    when: "{{ spec.podDisruptionBudget.spec }}"
    selectorFrom: spec.podDisruptionBudget.spec.selector
    copy: spec.podDisruptionBudget.spec
  - name: "{{ name }}-es-default"
    let:
      # A node of any tier but the frozen one counts as a data node, and the role `data` is in every tier.
      lone: >-
        {{ "master" if count({"elasticsearch.k8s.elastic.co/node-master": "true"}) == 1
        else "data" if count({"elasticsearch.k8s.elastic.co/node-data_hot": "true"}, {"elasticsearch.k8s.elastic.co/node-data_warm": "true"},
        {"elasticsearch.k8s.elastic.co/node-data_cold": "true"}, {"elasticsearch.k8s.elastic.co/node-data_content": "true"}) == 1
        else "ingest" if count({"elasticsearch.k8s.elastic.co/node-ingest": "true"}) == 1 }}
    when: "{{ spec.podDisruptionBudget != {} and not spec.podDisruptionBudget.spec }}"
    labels: {elasticsearch.k8s.elastic.co/cluster-name: "{{ name }}"}
    allBut: "{{ 0 if lone and count() > 1 else 1 }}"
    at: spec.nodeSets
    help: >-
      {% if lone %}ECK keeps every pod while there is only one {{ lone }} node; add another, or give
      `podDisruptionBudget` a `spec`. From ECK 3.2, an enterprise licence lifts this
      {% else %}ECK keeps every pod until the cluster's health is green{% endif %}
---
apiVersion: kibana.k8s.elastic.co/v1
kind: Kibana
pods:
  - workload: "Deployment/{{ name }}-kb"
    replicas: "{{ spec.count or 0 }}"
    labels: {common.k8s.elastic.co/type: kibana, kibana.k8s.elastic.co/name: "{{ name }}"}
    podLabelsFrom: [spec.podTemplate.metadata.labels]
