# Alerts on the metrics of `--metrics-push` or `--metrics-file`. Scrape a Pushgateway with `honor_labels: true`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pdbops
  namespace: pdbops
spec:
  groups:
    - name: pdbops
      rules:
{% raw %}
        # The CronJob runs every ten minutes. A forecast is taken to run daily.
        - alert: PdbopsNoRecentSuccess
          expr: >-
            (time() - pdbops_last_success_timestamp_seconds{command!="forecast"} > 3600
            unless ignoring (environment) pdbops_forecast_stalls)
            or time() - pdbops_last_success_timestamp_seconds > 2 * 86400
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: pdbops on {{ $labels.instance }} has not finished a run for too long, so budgets may be out of date.
        - alert: PdbopsRunsFail
          expr: pdbops_last_run_success == 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: pdbops on {{ $labels.instance }} exits 2. Its log names the cause.
        - alert: PdbopsMetricsAbsent
          expr: absent(pdbops_last_run_timestamp_seconds)
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: No run of pdbops has reported. It may never have started.
        # A cluster that cannot be read has no count, so the last one stands for a while.
        - alert: PdbopsWorkloadsBlockDrains
          expr: last_over_time(pdbops_blocking_workloads[30m]) > 0
          for: 30m
          labels:
            severity: warning
          annotations:
            summary: In {{ $labels.environment }}, budgets would stall a node drain. `pdbops check` names them.
        - alert: PdbopsBudgetsNotApplied
          expr: pdbops_findings{rule="not-applied"} > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: In {{ $labels.environment }}, budgets are committed but not applied. Look at the sync.
        - alert: PdbopsUpgradeWouldStall
          expr: pdbops_forecast_stalls == 1
          for: 30m
          labels:
            severity: info
          annotations:
            summary: In {{ $labels.environment }}, a node upgrade would stall. `pdbops forecast` says why.
{% endraw %}
