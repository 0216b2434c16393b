# Settings for pdbops. Every key is optional; `pdbops init schema` prints a schema for your editor.

# Generated budgets go here. Have Flux or Argo CD sync it, with pruning on.
out: {{ out | yaml }}

# The version of your clusters, which decides the budgets' apiVersion and fields.
# kubeVersion: "1.34"

{% if hosts %}
# Charts, bases and other repositories are fetched from these hosts. Remove any that you do not trust.
remote:
{% for host in hosts %}
  - {{ host | yaml }}
{% endfor %}

{% endif %}
{% if environments %}
# Each environment is one cluster's worth of manifests, with its budgets in <out>/<name>.
# Remove those that are not deployed, and merge those that share a cluster.
environments:
{% for environment in environments %}
  - name: {{ environment.name | yaml }}
{% if environment.destination %}
    destination: {{ environment.destination | yaml }}
{% endif %}
{% if environment.helmfile %}
    helmfile: {{ environment.helmfile | yaml }}
{% endif %}
{% if environment.paths %}
    paths:
{% for path in environment.paths %}
      - {{ path | yaml }}
{% endfor %}
{% endif %}
{% if environment.charts %}
    charts:
{% for chart in environment.charts %}
      - path: {{ chart.path | yaml }}
{% if chart["values"] %}
        values: [{{ chart["values"] | map("yaml") | join(", ") }}]
{% endif %}
{% endfor %}
{% endif %}
{% endfor %}
{% else %}
# This repo reads as one environment. If it serves several clusters, name them:
# environments:
#   - {name: prod, paths: ["apps/*/overlays/prod"]}
{% endif %}

# defaults:
#   strategy: balanced      # or quorum, or surge
#   tolerate: 25%           # how many pods a drain may take at once

# rules:                    # later rules win, and annotations win over all
#   - match: {kind: StatefulSet, name: "etcd*"}
#     strategy: quorum

# checks:
#   missing-budget: error

# exclude: ["legacy/**"]
