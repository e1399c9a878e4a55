{{/* A label selector as a JSON list of expressions. */}}
{{- define "guard.expressions" -}}
{{- $expressions := list -}}
{{- range $key, $value := .matchLabels -}}
{{- $expressions = append $expressions (dict "key" $key "operator" "In" "values" (list $value)) -}}
{{- end -}}
{{- concat $expressions (.matchExpressions | default list) | default list | toJson -}}
{{- end -}}

{{/* The namespaces that the webhooks cover, as a JSON list of expressions. */}}
{{- define "guard.covered" -}}
{{- $excluded := append .Values.webhook.excludeNamespaces .Release.Namespace | uniq | sortAlpha -}}
{{- $covered := list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded) -}}
{{- concat $covered (include "guard.expressions" .Values.webhook.namespaceSelector | fromJsonArray) | toJson -}}
{{- end -}}

{{/*
The covered namespaces, as a JSON list of {suffix, failurePolicy, expressions}, with no namespace in two of them.
A selector cannot be negated as a whole, so those outside the fail-closed one are split by the first expression that they fail.
*/}}
{{- define "guard.scopes" -}}
{{- $covered := include "guard.covered" . | fromJsonArray -}}
{{- $closed := include "guard.expressions" .Values.webhook.failClosedNamespaceSelector | fromJsonArray -}}
{{- $scopes := list -}}
{{- if and $closed (eq .Values.webhook.failurePolicy "Ignore") -}}
{{- $opposite := dict "In" "NotIn" "NotIn" "In" "Exists" "DoesNotExist" "DoesNotExist" "Exists" -}}
{{- range $index, $expression := $closed -}}
{{- $negated := set (deepCopy $expression) "operator" (get $opposite $expression.operator) -}}
{{- $suffix := ternary "" (printf "-%d" $index) (eq $index 0) -}}
{{- $scopes = append $scopes (dict "suffix" $suffix "failurePolicy" "Ignore" "expressions" (append $covered $negated)) -}}
{{- $covered = append $covered $expression -}}
{{- end -}}
{{- $scopes = append $scopes (dict "suffix" "-fail-closed" "failurePolicy" "Fail" "expressions" $covered) -}}
{{- else -}}
{{- $scopes = list (dict "suffix" "" "failurePolicy" .Values.webhook.failurePolicy "expressions" $covered) -}}
{{- end -}}
{{- toJson $scopes -}}
{{- end -}}

{{- define "guard.configurationMetadata" -}}
name: {{ include "guard.name" . }}
labels: {{- include "guard.labels" . | nindent 2 }}
{{- $annotations := deepCopy .Values.webhook.annotations }}
{{- if eq .Values.tls.mode "certManager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace (include "guard.name" .)) }}
{{- end }}
{{- with $annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end -}}

{{/* Takes the root and a route. There is no caBundle unless the user gives one: Helm must not own that field. */}}
{{- define "guard.webhookClient" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
clientConfig:
  service: {name: {{ include "guard.name" $root }}, namespace: {{ $root.Release.Namespace | quote }}, path: /{{ last . }}, port: 443}
  {{- if and (eq $root.Values.tls.mode "existingSecret") $root.Values.tls.existingSecret.caBundle }}
  caBundle: {{ b64enc $root.Values.tls.existingSecret.caBundle }}
  {{- end }}
{{- end -}}

{{/* Takes the root, a route and one of the scopes. */}}
{{- define "guard.scopedWebhook" -}}
{{- $root := first . }}{{ $route := index . 1 }}{{ $scope := last . -}}
name: {{ $route }}{{ $scope.suffix }}.placement-guard.io
failurePolicy: {{ $scope.failurePolicy }}
{{ include "guard.webhookClient" (list $root $route) }}
namespaceSelector:
  matchExpressions: {{- toYaml $scope.expressions | nindent 2 }}
{{- with $root.Values.webhook.objectSelector }}
objectSelector: {{ toJson . }}
{{- end }}
{{- end -}}

{{/* CEL: whether an update of a pod edits one of the placement fields that an update may. */}}
{{- define "guard.changesPlacement" -}}
object.spec.?tolerations.orValue([]) != oldObject.spec.?tolerations.orValue([]) ||
object.spec.?nodeSelector.orValue({}) != oldObject.spec.?nodeSelector.orValue({}) ||
object.spec.?affinity.orValue({}) != oldObject.spec.?affinity.orValue({})
{{- end -}}
