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
  # Remove this for a public repository. Otherwise, create it:
{% if ssh %}
  #   flux create secret git {{ name }} --url=URL
  # or name the secret flux-system here, if `flux bootstrap` made a deploy key for this repository.
{% else %}
  #   flux create secret git {{ name }} --url=URL --username=git --password=TOKEN
  # The secret flux-system works for this URL only if `flux bootstrap` had `--token-auth`.
{% endif %}
  secretRef:
    name: {{ name }}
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
