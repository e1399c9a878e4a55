apiVersion: v1
kind: Service
metadata: {{- include "guard.metadata" . | nindent 2 }}
spec:
  selector: {{- include "guard.selectorLabels" . | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: https}
  - {name: admin, port: 8080, targetPort: admin}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "guard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "guard.selectorLabels" . | nindent 6 }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "guard.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "guard.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  {{- range $port, $peers := dict "https" .Values.networkPolicy.webhookFrom "admin" .Values.networkPolicy.metricsFrom }}
  - ports: [{port: {{ $port }}, protocol: TCP}]
    {{- with $peers }}
    from: {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
