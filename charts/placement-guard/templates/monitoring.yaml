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
      expr: absent(placement_guard_ready{ {{- $scope -}} } == 1)
      for: 5m
      labels: {severity: critical}
      annotations: {summary: "No replica is ready. Workloads go unchecked, and fail-closed namespaces cannot create pods."}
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
      annotations: {summary: "A review failed, and its workload was checked against policy alone."}
    {{- if (include "guard.auditor.values" . | fromJson).enabled }}
    {{- /* A finding's namespace is its workload's, so the service alone tells releases apart. */}}
    {{- $auditor := printf "{service=%q}" (include "guard.auditor.name" .) }}
    - alert: PlacementGuardWorkloadsStranded
      expr: sum by (namespace) (placement_guard_audit_stranded_workloads{{ $auditor }}) > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "A workload could not replace a pod that it loses."
        description: {{ "Stranded workloads in {{ $labels.namespace }}: {{ $value }}. `placement-guard audit -n {{ $labels.namespace }}` says why." | quote }}
    - alert: PlacementGuardAuditWritesFailing
      expr: placement_guard_audit_failed_writes{{ $auditor }} > 0
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: "The auditor cannot write some policy statuses, reports or Events."
        description: {{ "Writes of the kind {{ $labels.kind }} fail. The auditor's log has the API server's answer." | quote }}
    - alert: PlacementGuardAuditStale
      expr: >-
        absent(time() - placement_guard_audit_last_pass_timestamp_seconds{{ $auditor }}
        < 3 * placement_guard_audit_interval_seconds{{ $auditor }} + 60)
      for: 15m
      labels: {severity: warning}
      annotations: {summary: "The auditor is down or has missed three passes, so policy status, reports and findings are out of date."}
    {{- end }}
{{- end }}
{{- /* An upgrade with --reuse-values has no grafanaDashboard. */}}
{{- $dashboard := .Values.grafanaDashboard | default dict }}
{{- if $dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "guard.name" . }}-grafana
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (include "guard.labels" . | fromYaml) (default dict $dashboard.labels) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
  {{- with $dashboard.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  placement-guard.json: | {{- .Files.Get "dashboards/placement-guard.json" | trim | nindent 4 }}
{{- end }}
