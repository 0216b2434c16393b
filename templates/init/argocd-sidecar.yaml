# repo-server-patch.yaml: runs the plugin beside Argo CD's repo server.
#   kubectl -n argocd patch deployment argocd-repo-server --patch-file repo-server-patch.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        - name: pdbops
          image: {{ image | yaml }}
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            - {name: HOME, value: /tmp}
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            - {name: pdbops-plugin, mountPath: /home/argocd/cmp-server/config/plugin.yaml, subPath: plugin.yaml}
            - {name: pdbops-tmp, mountPath: /tmp}
      volumes:
        - {name: pdbops-plugin, configMap: {name: pdbops-plugin}}
        - {name: pdbops-tmp, emptyDir: {}}
