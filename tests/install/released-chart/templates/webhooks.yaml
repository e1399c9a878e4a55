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
  {{- range $.Values.workloadKinds }}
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
      object.spec.?tolerations.orValue([]) != oldObject.spec.?tolerations.orValue([]) ||
      object.spec.?nodeSelector.orValue({}) != oldObject.spec.?nodeSelector.orValue({}) ||
      object.spec.?affinity.orValue({}) != oldObject.spec.?affinity.orValue({})
  - name: not-an-autoscaler
    expression: >-
      request.kind.kind != 'Scale' || !request.userInfo.username.startsWith('system:serviceaccount:')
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
    operations: [CREATE]
    scope: Namespaced
{{- end }}
