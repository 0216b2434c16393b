# plugin.yaml: adds budgets to each Application that sets `source.plugin.name: pdbops`.
#   kubectl -n argocd create configmap pdbops-plugin --from-file=plugin.yaml
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: pdbops
spec:
  generate:
    command: [pdbops]
    args: [inject, ., --remote]
  parameters:
    static:
      - {name: strategy, title: "balanced, quorum or surge"}
      - {name: tolerate, title: "How many pods a drain may take at once"}
      - {name: min-available, title: "A fixed minAvailable"}
      - {name: max-unavailable, title: "A fixed maxUnavailable"}
      - {name: release, title: "A chart's release name"}
      - {name: values, title: "A chart's values files", collectionType: array}
