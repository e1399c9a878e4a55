{{- $scopes := include "guard.scopes" . | fromJsonArray -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{- include "guard.configurationMetadata" . | nindent 2 }}
webhooks:
{{- range $scopes }}
- {{ include "guard.scopedWebhook" (list $ "validate" .) | indent 2 | trim }}
  rules:
  {{- $rules := list
    (list "" "v1" (list "pods" "replicationcontrollers" "replicationcontrollers/scale"))
    (list "apps" "v1" (list "deployments" "deployments/scale" "statefulsets" "statefulsets/scale" "replicasets" "replicasets/scale" "daemonsets"))
    (list "batch" "v1" (list "jobs" "cronjobs")) }}
  {{- range include "guard.customResources" $ | fromJsonArray }}
  {{- $rules = append $rules (list .group "*" (list .resource (printf "%s/scale" .resource))) }}
  {{- end }}
  {{- range $rules }}
  - apiGroups: [{{ first . | quote }}]
    apiVersions: [{{ index . 1 | quote }}]
    resources: {{ last . | toJson }}
    operations: [CREATE, UPDATE]
    scope: Namespaced
  {{- end }}
  matchConditions:
  - name: pod-update-changes-placement
    expression: >-
      request.resource.resource != 'pods' || request.operation != 'UPDATE' ||
      {{- include "guard.changesPlacement" $ | nindent 6 }}
  - name: not-an-autoscaler
    expression: >-
      request.kind.kind != 'Scale' || !request.userInfo.username.startsWith('system:serviceaccount:')
{{- end }}
{{- /* It only warns, of what a budget or an autoscaler does to the workloads that came before it. */}}
- {{ include "guard.scopedWebhook" (list . "validate" (dict "suffix" "-advice" "failurePolicy" "Ignore" "expressions" (include "guard.covered" . | fromJsonArray))) | indent 2 | trim }}
  rules:
  {{- range list (list "policy" "v1" "poddisruptionbudgets") (list "autoscaling" "v2" "horizontalpodautoscalers") (list "keda.sh" "*" "scaledobjects") }}
  - apiGroups: [{{ first . | quote }}]
    apiVersions: [{{ index . 1 | quote }}]
    resources: [{{ last . }}]
    operations: [CREATE, UPDATE]
    scope: Namespaced
  {{- end }}
{{- /* It only gives advice, and must never stand in the way of repairing a policy. */}}
- name: policies.placement-guard.io
  failurePolicy: Ignore
  {{- include "guard.webhookClient" (list . "validate") | nindent 2 }}
  rules:
  - apiGroups: [placement-guard.io]
    apiVersions: [v1alpha1]
    resources: [placementpolicies]
    operations: [CREATE, UPDATE]
    scope: Cluster
{{- if dig "nodes" true .Values.webhook }}
{{- /* It only warns, and only people read warnings. k3s and OpenShift call their administrator system:admin. */}}
- name: nodes.placement-guard.io
  failurePolicy: Ignore
  {{- include "guard.webhookClient" (list . "validate") | nindent 2 }}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [nodes]
    operations: [UPDATE]
    scope: Cluster
  matchConditions:
  - name: sent-by-a-person
    expression: >-
      request.userInfo.username == 'system:admin' ||
      !(request.userInfo.username.matches('^(system:|eks:|aksService$)') ||
      'system:nodes' in request.userInfo.?groups.orValue([]) ||
      request.userInfo.username in {{ .Values.controllerUsers | toJson }})
  - name: changes-labels-or-taints
    expression: >-
      object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({}) ||
      object.?spec.?taints.orValue([]) != oldObject.?spec.?taints.orValue([])
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "guard.configurationMetadata" . | nindent 2 }}
webhooks:
{{- range $scopes }}
- {{ include "guard.scopedWebhook" (list $ "mutate" .) | indent 2 | trim }}
  reinvocationPolicy: IfNeeded
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE, UPDATE]
    scope: Namespaced
  matchConditions:
  - name: update-may-drop-defaults
    expression: >-
      request.operation == 'CREATE' ||
      'placement-guard.io/policies' in oldObject.metadata.?annotations.orValue({}) && (
      object.spec.?topologySpreadConstraints.orValue([]) != oldObject.spec.?topologySpreadConstraints.orValue([]) ||
      {{- include "guard.changesPlacement" $ | nindent 6 }})
{{- end }}
