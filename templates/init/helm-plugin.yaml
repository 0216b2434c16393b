# plugin.yaml: adds budgets to what Helm renders.
#   Helm 4: helm plugin install DIRECTORY; helm upgrade --install ... --post-renderer pdbops
#   Helm 3 needs no plugin: --post-renderer pdbops --post-renderer-args inject --post-renderer-args -
apiVersion: v1
type: postrenderer/v1
name: pdbops
version: {{ version }}
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: pdbops
      args: [inject, "-"]
