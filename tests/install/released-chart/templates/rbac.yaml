{{- $name := include "guard.name" . -}}
{{- $isSelfManaged := eq .Values.tls.mode "selfManaged" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "guard.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "guard.labels" . | nindent 4 }}
rules:
# The view.
- {apiGroups: [""], resources: [nodes, namespaces, pods, limitranges, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
- {apiGroups: [placement-guard.io], resources: [placementpolicies, nodetemplates], verbs: [list, watch]}
# A namespace that the watch has yet to deliver, and the workload behind a scale request.
- {apiGroups: [""], resources: [namespaces, replicationcontrollers], verbs: [get]}
- {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get]}
{{- range .Values.workloadKinds }}
- {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get]}
{{- end }}
{{- if $isSelfManaged }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [{{ $name }}]
  verbs: [get, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "guard.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}]
{{- if $isSelfManaged }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "guard.metadata" . | nindent 2 }}
rules:
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "guard.secretName" . }}], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "guard.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}]
{{- end }}
