{{- define "guard.viewRules" -}}
# The view.
- {apiGroups: [""], resources: [nodes, namespaces, pods, limitranges, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
- {apiGroups: [placement-guard.io], resources: [placementpolicies, nodetemplates], verbs: [list, watch]}
# Without one of these, only the checks that need it are off.
- {apiGroups: [""], resources: [resourcequotas], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list, watch]}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments], verbs: [list, watch]}
- {apiGroups: [machine.openshift.io], resources: [machinesets], verbs: [list, watch]}
- {apiGroups: [cloud.google.com], resources: [computeclasses], verbs: [list, watch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, mutatingadmissionpolicies], verbs: [list, watch]}
{{- end -}}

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
{{ include "guard.viewRules" . }}
# A namespace that the watch has yet to deliver, and the workload behind a scale request.
- {apiGroups: [""], resources: [namespaces, replicationcontrollers], verbs: [get]}
- {apiGroups: [apps], resources: [deployments, statefulsets, replicasets], verbs: [get]}
# A pod's other owners, to see whether a policy's exception covers it.
- {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
{{- range include "guard.customResources" $ | fromJsonArray }}
- {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [get, list]}
{{- end }}
# The workloads that a new disruption budget covers.
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list]}
# A workload's earlier revisions, so that a rollback is never denied.
- {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list]}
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
