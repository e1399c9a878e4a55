{{/* The auditor's values, as JSON. An upgrade with --reuse-values lacks the defaults of values.yaml, so they are repeated here. */}}
{{- define "guard.auditor.values" -}}
{{- $resources := dict "requests" (dict "cpu" "50m" "memory" "128Mi") "limits" (dict "memory" "1Gi") -}}
{{- $values := dict "enabled" true "interval" "5m" "reports" "auto" "resources" $resources -}}
{{- range $key, $value := .Values.auditor -}}
{{- $_ := set $values $key $value -}}
{{- end -}}
{{- toJson $values -}}
{{- end -}}

{{- define "guard.auditor.name" -}}
{{- include "guard.name" . }}-auditor
{{- end -}}

{{/* The webhook's selectors cannot be changed, so only another name keeps the auditor's pod out of them. */}}
{{- define "guard.auditor.selectorLabels" -}}
app.kubernetes.io/name: placement-guard-auditor
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "guard.auditor.labels" -}}
{{- merge (include "guard.auditor.selectorLabels" . | fromYaml) (include "guard.labels" . | fromYaml) | toYaml -}}
{{- end -}}

{{/* It ends with the labels, so that more can follow. */}}
{{- define "guard.auditor.metadata" -}}
name: {{ include "guard.auditor.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "guard.auditor.labels" . | nindent 2 }}
{{- end -}}

{{/* A label selector as kubectl's -l takes it. */}}
{{- define "guard.selectorText" -}}
{{- $terms := list -}}
{{- range $key, $value := .matchLabels -}}
{{- $terms = append $terms (printf "%s=%s" $key $value) -}}
{{- end -}}
{{- range .matchExpressions -}}
{{- if eq .operator "Exists" -}}
{{- $terms = append $terms .key -}}
{{- else if eq .operator "DoesNotExist" -}}
{{- $terms = append $terms (printf "!%s" .key) -}}
{{- else -}}
{{- $terms = append $terms (printf "%s %s (%s)" .key (lower .operator) (join "," .values)) -}}
{{- end -}}
{{- end -}}
{{- join "," $terms -}}
{{- end -}}
