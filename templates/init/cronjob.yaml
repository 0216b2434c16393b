# pdbops as a CronJob: it reads this cluster, and commits its budgets to git. It can change nothing here.
# Give it its git credentials:
#   kubectl -n pdbops create secret generic pdbops-git {{ secret_flags }}
apiVersion: v1
kind: Namespace
metadata:
  name: pdbops
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pdbops
  namespace: pdbops
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pdbops
rules:
{% for rule in rules %}
  - apiGroups: [{{ rule.group | yaml }}]
    resources: [{{ rule.resources | map("yaml") | join(", ") }}]
    verbs: [{{ rule.verbs | join(", ") }}]
{% endfor %}
{% for namespace in namespaces or [none] %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ "RoleBinding" if namespace else "ClusterRoleBinding" }}
metadata:
  name: pdbops
{% if namespace %}
  namespace: {{ namespace | yaml }}
{% endif %}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pdbops
subjects:
  - kind: ServiceAccount
    name: pdbops
    namespace: pdbops
{% endfor %}
{% if namespaces %}
---
# A RoleBinding is deleted with its namespace. This lets the job tell that from a missing permission.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ name }}-namespaces
rules:
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ namespaces | map("yaml") | join(", ") }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ name }}-namespaces
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ name }}-namespaces
subjects:
  - kind: ServiceAccount
    name: pdbops
    namespace: pdbops
{% endif %}
{% for role, role_rules in [["pdbops-trace", trace_rules], ["pdbops-forecast", forecast_rules if forecast else []]] if role_rules %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ role }}
rules:
{% for rule in role_rules %}
  - apiGroups: [{{ rule.group | yaml }}]
    resources: [{{ rule.resources | map("yaml") | join(", ") }}]
    verbs: [{{ rule.verbs | join(", ") }}]
{% endfor %}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ role }}-job
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ role }}
subjects:
  - kind: ServiceAccount
    name: pdbops
    namespace: pdbops
{% endfor %}
{% for command in ["push", "forecast"] if command == "push" or forecast %}
{% set pushes = command == "push" %}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ name if pushes else forecast.name }}
  namespace: pdbops
spec:
  schedule: {{ (schedule if pushes else "17 6 * * *") | yaml }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      activeDeadlineSeconds: 540
      backoffLimit: 0
      # KubeJobFailed fires for as long as a failed Job exists.
      ttlSecondsAfterFinished: 3600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: pdbops
        spec:
          serviceAccountName: pdbops
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            fsGroup: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: pdbops
              image: {{ image | yaml }}
              args:
                - {{ command }}
                - --cluster
{% for flag in (flags if pushes else forecast.flags) %}
                - {{ flag | yaml }}
{% endfor %}
                - --log-format=json
              env:
                - name: HOME
                  value: /tmp
{% if pushes and ssh %}
                - name: PDBOPS_SSH_KEY
                  value: /etc/pdbops/identity
                - name: PDBOPS_KNOWN_HOSTS
                  value: /etc/pdbops/known_hosts
{% endif %}
{% if pushes and github_app %}
                - name: PDBOPS_GITHUB_APP_KEY
                  value: /etc/pdbops/githubAppPrivateKey
                - name: PDBOPS_GITHUB_APP_ID
                  valueFrom:
                    secretKeyRef:
                      name: pdbops-git
                      key: githubAppID
{% elif pushes and needs_token %}
                - name: PDBOPS_GIT_TOKEN
                  valueFrom:
                    secretKeyRef:
                      name: pdbops-git
                      key: token
{% if user %}
                - name: PDBOPS_GIT_USERNAME
                  value: {{ user | yaml }}
{% else %}
                - name: PDBOPS_GIT_USERNAME
                  valueFrom:
                    secretKeyRef:
                      name: pdbops-git
                      key: username
                      optional: true
{% endif %}
{% endif %}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              resources:
                requests:
                  cpu: 50m
                  memory: 64Mi
                limits:
                  memory: {{ "1Gi" if trace_rules or not pushes else "512Mi" }}
              volumeMounts:
                - name: tmp
                  mountPath: /tmp
{% if pushes and (ssh or github_app) %}
                - name: git
                  mountPath: /etc/pdbops
                  readOnly: true
{% endif %}
          volumes:
            - name: tmp
              emptyDir:
                sizeLimit: 1Gi
{% if pushes and (ssh or github_app) %}
            - name: git
              secret:
                secretName: pdbops-git
{% endif %}
{% endfor %}
