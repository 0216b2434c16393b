# application.yaml: syncs the budgets that pdbops commits. It does not need the plugin.
#   kubectl apply -f application.yaml
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ name }}
  namespace: argocd
spec:
  project: default
  source:
    repoURL: {{ repo | yaml }}
    targetRevision: {{ branch | yaml }}
    path: {{ out | yaml }}
{% if not has_kustomization %}
    # The budgets are in a directory for each namespace, and no kustomization lists them.
    directory:
      recurse: true
{% endif %}
  destination:
{% if destination %}
    {{ "server" if "://" in destination else "name" }}: {{ destination | yaml }}
{% else %}
    server: https://kubernetes.default.svc
{% endif %}
  syncPolicy:
    automated:
      # A budget that outlives its reason can block drains, so removals must be synced too.
      prune: true
      allowEmpty: true
      selfHeal: true
