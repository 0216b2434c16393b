# Envoy Gateway. It makes a budget if `envoyPDB` asks for one. pdbops generates none, since the pods' labels come from
# each Gateway.
#
# Each Gateway that uses the resource gets a Deployment like this one, with a budget of its own. Their names,
# namespace and selector come from the Gateway, so the label below only ties the two together.
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
addBudgetWith: spec.provider.kubernetes.envoyPDB
pods:
  - let: {own: "{{ spec.provider.kubernetes }}", patched: "{{ spec.provider.kubernetes.envoyDeployment.patch.value.spec.replicas }}"}
    when: &has-deployment '{{ spec.provider.type != "Host" and spec.provider.kubernetes.envoyDaemonSet is undefined }}'
    workload: "EnvoyProxy/{{ name }}"
    replicas: "{{ own.envoyHpa.minReplicas if own.envoyHpa else patched if patched is number else own.envoyDeployment.replicas }}"
    maxReplicas: "{{ own.envoyHpa.maxReplicas }}"
    sizeAt: 'spec.provider.kubernetes.{{ "envoyHpa.minReplicas" if own.envoyHpa else "envoyDeployment.patch.value.spec.replicas" if patched is number else "envoyDeployment.replicas" }}'
    scale: true
    labels: &selector
      app.kubernetes.io/name: envoy
      app.kubernetes.io/component: proxy
      app.kubernetes.io/managed-by: envoy-gateway
      pdbops.dev/envoy-proxy: '{{ name[:63] | trim("-._") }}'
    podLabelsFrom: [spec.provider.kubernetes.envoyDeployment.pod.labels]
budgets:
  - let: {own: "{{ spec.provider.kubernetes.envoyPDB }}", patch: "{{ spec.provider.kubernetes.envoyPDB.patch.value.spec }}"}
    when: *has-deployment
    name: '{{ own.name or "envoy-" ~ name }}'
    labels: *selector
    # Its patch comes last, and `minAvailable` wins over `maxUnavailable`.
    copy: >-
      {% set top = "spec.provider.kubernetes.envoyPDB." %}
      {% if patch.minAvailable is number or patch.minAvailable is string %}{{ top }}patch.value.spec.minAvailable
      {% elif patch.maxUnavailable is number or patch.maxUnavailable is string %}{{ top }}patch.value.spec.maxUnavailable
      {% elif own.minAvailable is defined %}{{ top }}minAvailable
      {% else %}{{ top }}maxUnavailable{% endif %}
