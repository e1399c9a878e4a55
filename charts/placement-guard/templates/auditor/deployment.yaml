{{- $auditor := include "guard.auditor.values" . | fromJson -}}
{{- $name := include "guard.auditor.name" . -}}
{{- if $auditor.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "guard.auditor.metadata" . | nindent 2 }}
spec:
  # Two at once would overwrite each other's reports and repeat each other's Events.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "guard.auditor.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "guard.auditor.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with include "guard.podAnnotations" . | fromJson }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "guard.podSettings" . | trim | nindent 6 }}
      {{- with $auditor.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- /* The rules that keep the webhook's replicas apart could leave no node for one more pod. */}}
      {{- with .Values.affinity.nodeAffinity }}
      affinity: {nodeAffinity: {{ toJson . }}}
      {{- end }}
      containers:
      - name: auditor
        image: {{ include "guard.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - auditor
        - --admin-listen={{ .Values.bindAddress }}:{{ .Values.adminPort }}
        - --interval={{ $auditor.interval }}
        - --reports={{ $auditor.reports }}
        - --report-owner={{ $name }}
        - --log-level={{ .Values.logLevel }}
        {{- include "guard.judgingFlags" . | nindent 8 }}
        {{- range append .Values.webhook.excludeNamespaces .Release.Namespace | uniq | sortAlpha }}
        - {{ printf "--exclude-namespace=%s" . | quote }}
        {{- end }}
        {{- range $flag, $selector := dict "namespace-selector" .Values.webhook.namespaceSelector "object-selector" .Values.webhook.objectSelector }}
        {{- with include "guard.selectorText" (default dict $selector) }}
        - {{ printf "--%s=%s" $flag . | quote }}
        {{- end }}
        {{- end }}
        {{- range $auditor.extraArgs }}
        - {{ quote . }}
        {{- end }}
        ports:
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
        resources: {{ toJson $auditor.resources }}
        securityContext: {{- include "guard.containerSecurity" . | nindent 10 }}
      {{- if include "guard.kindsFile" . }}
        volumeMounts: [{name: kinds, mountPath: /kinds, readOnly: true}]
      volumes:
      - name: kinds
        configMap: {name: {{ include "guard.name" . }}}
      {{- end }}
{{- end }}
