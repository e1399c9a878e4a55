{{- range $kind, $specs := dict "PlacementPolicy" .Values.policies "NodeTemplate" .Values.nodeTemplates }}
{{- range $name, $spec := $specs }}
---
apiVersion: placement-guard.io/v1alpha1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  labels: {{- include "guard.labels" $ | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
