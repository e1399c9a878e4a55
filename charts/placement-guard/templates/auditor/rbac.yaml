{{- $name := include "guard.auditor.name" . -}}
{{- if (include "guard.auditor.values" . | fromJson).enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "guard.auditor.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "guard.auditor.labels" . | nindent 4 }}
rules:
{{ include "guard.viewRules" . }}
# The workloads that it judges.
- {apiGroups: [""], resources: [replicationcontrollers], verbs: [list]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions], verbs: [list]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
{{- range include "guard.customResources" . | fromJsonArray }}
- {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [list]}
{{- end }}
# What it writes.
- {apiGroups: [""], resources: [events], verbs: [list, create]}
- {apiGroups: [placement-guard.io], resources: [placementpolicies/status], verbs: [patch]}
- {apiGroups: [wgpolicyk8s.io], resources: [policyreports], verbs: [list, create, patch, delete]}
- {apiGroups: [openreports.io], resources: [reports], verbs: [list, create, patch, delete]}
# This role owns the reports, so that they go when it does.
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [{{ $name }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "guard.auditor.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}]
{{- end }}
