{{- $name := printf "%s-test" (include "guard.name" .) -}}
{{- /* A dry run needs the right to create pods, so that right lasts only as long as the test. */ -}}
{{- $whileTesting := dict "helm.sh/hook" "test" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" -}}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}, annotations: {{ toJson $whileTesting }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ $name }}, namespace: {{ quote .Values.test.namespace }}, annotations: {{ toJson $whileTesting }}}
rules: [{apiGroups: [""], resources: [pods], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ $name }}, namespace: {{ quote .Values.test.namespace }}, annotations: {{ toJson $whileTesting }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}
spec:
  restartPolicy: Never
  serviceAccountName: {{ $name }}
  {{- include "guard.podSettings" . | trim | nindent 2 }}
  containers:
  - name: canary
    image: {{ include "guard.image" . | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    args: [canary, {{ printf "--namespace=%s" .Values.test.namespace | quote }}, --mode={{ .Values.mode }}]
    resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 128Mi}}
    securityContext: {{- include "guard.containerSecurity" . | nindent 6 }}
