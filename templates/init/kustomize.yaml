# List this file under `transformers`, and build with both flags; with only the first, it is skipped in silence:
#   kustomize build --enable-alpha-plugins --enable-exec
apiVersion: pdbops.dev/v1
kind: Budgets
metadata:
  name: pdbops
  annotations:
    config.kubernetes.io/function: |
      exec: {path: pdbops, args: [inject, "-"]}
# The same keys as pdbops.yaml.
spec:
  defaults:
    strategy: balanced
