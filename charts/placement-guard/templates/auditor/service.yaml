{{- if (include "guard.auditor.values" . | fromJson).enabled -}}
apiVersion: v1
kind: Service
metadata: {{- include "guard.auditor.metadata" . | nindent 2 }}
spec:
  selector: {{- include "guard.auditor.selectorLabels" . | nindent 4 }}
  ports:
  - {name: admin, port: 8080, targetPort: admin}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "guard.auditor.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "guard.auditor.selectorLabels" . | nindent 6 }}
  # Without honorLabels, the auditor's own namespace would replace that of a finding.
  endpoints: [{port: admin, interval: {{ .Values.serviceMonitor.interval }}, honorLabels: true}]
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "guard.auditor.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "guard.auditor.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: admin, protocol: TCP}]
    {{- with .Values.networkPolicy.metricsFrom }}
    from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
