{{- $name := printf "%s-reader" (include "guard.name" .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "guard.labels" . | nindent 4 }}
# All that the commands read.
rules:
- {apiGroups: [""], resources: [nodes, namespaces, pods, limitranges, resourcequotas, serviceaccounts, events], verbs: [list]}
- {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes, replicationcontrollers], verbs: [list]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
# The webhook's own workload kinds, by which the commands judge too.
- {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "guard.name" . }}], verbs: [get]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets, controllerrevisions], verbs: [list]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csidrivers], verbs: [list]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
- {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list]}
- {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments], verbs: [list]}
- {apiGroups: [machine.openshift.io], resources: [machinesets], verbs: [list]}
- {apiGroups: [cloud.google.com], resources: [computeclasses], verbs: [list]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, mutatingadmissionpolicies], verbs: [list]}
- {apiGroups: [placement-guard.io], resources: [placementpolicies, nodetemplates], verbs: [list]}
# By these, `audit` finds the operators that belong in controllerUsers.
- {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list]}
{{- /* The commands read every well-known kind, whether or not the webhook is called for it. */}}
{{- range $name, $_ := .Values.wellKnownKinds }}
{{- $parts := splitn "." 2 $name }}
- {apiGroups: [{{ quote $parts._1 }}], resources: [{{ quote $parts._0 }}], verbs: [list]}
{{- end }}
{{- range .Values.workloadKinds }}
- {apiGroups: [{{ quote .group }}], resources: [{{ quote .resource }}], verbs: [list]}
{{- end }}
{{- with .Values.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "guard.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects: {{ toJson . }}
{{- end }}
