{{- $scope := printf "namespace=%q, service=%q" .Release.Namespace (include "guard.name" .) -}}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "guard.selectorLabels" . | nindent 6 }}
  endpoints: [{port: admin, interval: {{ .Values.serviceMonitor.interval }}}]
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
  - name: placement-guard
    rules:
    - alert: PlacementGuardDown
      expr: absent(up{ {{- $scope -}} } == 1)
      for: 5m
      labels: {severity: critical}
      annotations: {summary: "No replica answers. Workloads go unchecked, and fail-closed namespaces cannot create pods."}
    - alert: PlacementGuardViewStale
      expr: placement_guard_view_stale{ {{- $scope -}} } == 1
      for: 5m
      labels: {severity: warning}
      annotations: {summary: "A watch is broken or behind, so unschedulable workloads are only warned about."}
    - alert: PlacementGuardCertificateExpiring
      expr: placement_guard_certificate_expiry_timestamp_seconds{ {{- $scope -}} } - time() < 7 * 86400
      for: 15m
      labels: {severity: warning}
      annotations: {summary: "The serving certificate expires within a week."}
    - alert: PlacementGuardPolicyInvalid
      expr: placement_guard_invalid_policies{ {{- $scope -}} } > 0
      for: 5m
      labels: {severity: warning}
      annotations: {summary: "A PlacementPolicy cannot be used and is not enforced. The log names it."}
    - alert: PlacementGuardInternalErrors
      expr: increase(placement_guard_panics_total{ {{- $scope -}} }[15m]) > 0
      labels: {severity: warning}
      annotations: {summary: "A review failed, and its workload was judged by policy alone."}
{{- end }}
