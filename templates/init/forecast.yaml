# All that `pdbops forecast --cluster` reads, also with `--after-plan` or `--trace`. It allows no change, and no Secret or ConfigMap.
# Grant it with:
#   kubectl create clusterrolebinding pdbops-forecast --clusterrole=pdbops-forecast --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pdbops-forecast
rules:
{% for rule in forecast_rules %}
  - apiGroups: [{{ rule.group | yaml }}]
    resources: [{{ rule.resources | map("yaml") | join(", ") }}]
    verbs: [{{ rule.verbs | join(", ") }}]
{% endfor %}
