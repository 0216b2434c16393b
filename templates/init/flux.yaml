# Syncs the budgets that pdbops commits.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: {{ name }}
  namespace: flux-system
spec:
  interval: 1m
  url: {{ repo | yaml }}
  ref:
    branch: {{ branch | yaml }}
  # The credentials that `flux bootstrap` made. Remove this for a public repository.
  secretRef:
    name: flux-system
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: {{ name }}
  namespace: flux-system
spec:
  interval: 10m
  sourceRef:
    kind: GitRepository
    name: {{ name }}
  path: {{ ("./" ~ out) | yaml }}
  # A budget that outlives its reason can block drains, so removals must be synced too.
  prune: true
