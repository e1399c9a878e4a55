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

{{/* The group and resource of every custom kind that is judged, as a JSON list. */}}
{{- define "guard.customResources" -}}
{{- $resources := list -}}
{{- range $name, $isOn := .Values.wellKnownKinds -}}
{{- if $isOn -}}
{{- $parts := splitn "." 2 $name -}}
{{- $resources = append $resources (dict "group" $parts._1 "resource" $parts._0) -}}
{{- end -}}
{{- end -}}
{{- range .Values.workloadKinds -}}
{{- $resources = append $resources (pick . "group" "resource") -}}
{{- end -}}
{{- uniq $resources | toJson -}}
{{- end -}}

{{/* The workloadKinds that no flag can express, as JSON, or else nothing. */}}
{{- define "guard.kindsFile" -}}
{{- $kinds := list -}}
{{- range .Values.workloadKinds -}}
{{- if .pods -}}
{{- $kinds = append $kinds . -}}
{{- end -}}
{{- end -}}
{{- if $kinds -}}
{{- toJson $kinds -}}
{{- end -}}
{{- end -}}

{{/* The annotations of a pod that judges workloads, as JSON. */}}
{{- define "guard.podAnnotations" -}}
{{- $annotations := .Values.podAnnotations | default dict | deepCopy -}}
{{- with include "guard.kindsFile" . -}}
{{- /* The file is read once, so a change has to replace the pods. */ -}}
{{- $_ := set $annotations "placement-guard.io/kinds-digest" (sha256sum .) -}}
{{- end -}}
{{- toJson $annotations -}}
{{- end -}}

{{/* The flags that decide how a workload is judged, as a YAML list. */}}
{{- define "guard.judgingFlags" -}}
- --mode={{ .Values.mode }}
- --elastic={{ .Values.elastic }}
{{- if .Values.noAutoProvisioning }}
- --no-auto-provisioning
{{- end }}
{{- with .Values.nodeGrace }}
- --node-grace={{ . }}
{{- end }}
{{- if .Values.redactNodes }}
- --redact-nodes
{{- end }}
{{- range .Values.workloadKinds }}
{{- if .templatePath }}
- {{ printf "--workload-kind=%s/%s:%s:%s" .group .kind .templatePath (default "" .replicasPath) | quote }}
{{- end }}
{{- end }}
{{- if include "guard.kindsFile" . }}
- --workload-kinds-file=/kinds/kinds.json
{{- end }}
{{- range $flag, $values := dict "transient-taint" .Values.transientTaints "assume-toleration" .Values.assume.tolerations
  "assume-resource" .Values.assume.resources "assume-request" .Values.assume.requests
  "controller-user" .Values.controllerUsers "autoscaler-namespace" .Values.autoscalerNamespaces }}
{{- range $values }}
- {{ printf "--%s=%s" $flag . | quote }}
{{- end }}
{{- end }}
{{- end -}}
