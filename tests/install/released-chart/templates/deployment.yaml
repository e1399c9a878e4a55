{{- $name := include "guard.name" . -}}
{{- $isSelfManaged := eq .Values.tls.mode "selfManaged" -}}
{{- $antiAffinity := .Values.affinity.podAntiAffinity | default dict -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "guard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "guard.selectorLabels" . | nindent 6 }}
  strategy:
    {{- /* Where a new pod may not fit beside the old ones, one of them has to go first. */}}
    {{- if or .Values.hostNetwork $antiAffinity.requiredDuringSchedulingIgnoredDuringExecution (contains "DoNotSchedule" (toJson .Values.topologySpreadConstraints)) }}
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  template:
    metadata:
      labels: {{- merge (include "guard.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 15 }}
      {{- include "guard.podSettings" . | trim | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      topologySpreadConstraints:
      {{- with .Values.topologySpreadConstraints }}
      {{- toYaml . | nindent 6 }}
      {{- else }}
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector: {matchLabels: {{ include "guard.selectorLabels" . | fromYaml | toJson }}}
        matchLabelKeys: [pod-template-hash]
      {{- end }}
      {{- /* Nodes are kept apart by anti-affinity, since a second constraint would not score nodes that have no zone. */}}
      affinity:
        {{- range $kind, $rules := .Values.affinity }}
        {{ $kind }}: {{ toJson $rules }}
        {{- end }}
      {{- if not $antiAffinity }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {{ include "guard.selectorLabels" . | fromYaml | toJson }}}
              matchLabelKeys: [pod-template-hash]
      {{- end }}
      containers:
      - name: placement-guard
        image: {{ include "guard.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - serve
        - --listen={{ .Values.bindAddress }}:{{ include "guard.port" . }}
        - --admin-listen={{ .Values.bindAddress }}:{{ .Values.adminPort }}
        - --mode={{ .Values.mode }}
        - --elastic={{ .Values.elastic }}
        - --log-level={{ .Values.logLevel }}
        - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
        {{- if $isSelfManaged }}
        - --tls-secret={{ include "guard.secretName" . }}
        - --tls-name={{ $name }}.{{ .Release.Namespace }}.svc
        - --tls-lifetime={{ .Values.tls.selfManaged.lifetime }}
        - --tls-overlap={{ .Values.tls.selfManaged.overlap }}
        - --webhook-configuration={{ $name }}
        {{- else }}
        - --tls-cert=/tls/tls.crt
        - --tls-key=/tls/tls.key
        {{- end }}
        {{- if .Values.redactNodes }}
        - --redact-nodes
        {{- end }}
        {{- range .Values.workloadKinds }}
        - {{ printf "--workload-kind=%s/%s:%s:%s" .group .kind .templatePath (default "" .replicasPath) | quote }}
        {{- end }}
        {{- range $flag, $values := dict "transient-taint" .Values.transientTaints "assume-toleration" .Values.assume.tolerations
          "assume-resource" .Values.assume.resources "assume-request" .Values.assume.requests "exempt-user" .Values.exemptUsers
          "exempt-group" .Values.exemptGroups "controller-user" .Values.controllerUsers }}
        {{- range $values }}
        - {{ printf "--%s=%s" $flag . | quote }}
        {{- end }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
        - {name: https, containerPort: {{ include "guard.port" . }}}
        - {name: admin, containerPort: {{ .Values.adminPort }}}
        readinessProbe:
          httpGet: {path: /readyz, port: admin}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 5
        livenessProbe:
          httpGet: {path: /healthz, port: admin}
          timeoutSeconds: 5
          failureThreshold: 6
        resources: {{ toJson .Values.resources }}
        securityContext: {{- include "guard.containerSecurity" . | nindent 10 }}
        {{- if not $isSelfManaged }}
        volumeMounts: [{name: tls, mountPath: /tls, readOnly: true}]
      volumes:
      - name: tls
        secret: {secretName: {{ include "guard.secretName" . | quote }}}
        {{- end }}
