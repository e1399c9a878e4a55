{{- define "guard.name" -}}
{{- $default := ternary .Release.Name (printf "%s-placement-guard" .Release.Name) (contains "placement-guard" .Release.Name) -}}
{{- default $default .Values.fullnameOverride | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "guard.selectorLabels" -}}
app.kubernetes.io/name: placement-guard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "guard.labels" -}}
{{ include "guard.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of an object in the release's namespace. It ends with the labels, so that more can follow. */}}
{{- define "guard.metadata" -}}
name: {{ include "guard.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "guard.labels" . | nindent 2 }}
{{- end -}}

{{- define "guard.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ default $.Chart.AppVersion .tag }}{{ end -}}
{{- end -}}
{{- end -}}

{{- define "guard.port" -}}
{{- $port := .Values.port | default (ternary 10260 10250 .Values.hostNetwork) | int -}}
{{- if and .Values.hostNetwork (eq $port 10250) -}}
{{- fail "with hostNetwork, port 10250 is the kubelet's: choose another" -}}
{{- end -}}
{{- if eq $port (int .Values.adminPort) -}}
{{- fail "port and adminPort must differ" -}}
{{- end -}}
{{- $port -}}
{{- end -}}

{{- define "guard.secretName" -}}
{{- if eq .Values.tls.mode "existingSecret" -}}
{{- required "tls.existingSecret.name is required" .Values.tls.existingSecret.name -}}
{{- else -}}
{{- include "guard.name" . }}-{{ ternary "tls" "cert" (eq .Values.tls.mode "selfManaged") -}}
{{- end -}}
{{- end -}}

{{- define "guard.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end -}}

{{/* What the server's pods and the test's have in common. */}}
{{- define "guard.podSettings" -}}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
securityContext: {{ toJson .Values.podSecurityContext }}
{{- end -}}
