{{- $name := include "guard.name" . -}}
{{- if eq .Values.tls.mode "selfManaged" -}}
# The server fills it. With no data here, every render is the same, and the server needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "guard.secretName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "guard.labels" . | nindent 4 }}
type: Opaque
{{- else if eq .Values.tls.mode "certManager" -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "guard.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "guard.secretName" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef: {{ .Values.tls.certManager.issuerRef | default (dict "name" $name) | toJson }}
{{- if not .Values.tls.certManager.issuerRef }}
---
# A long-lived CA, so that renewing the serving certificate does not change the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "guard.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: placement-guard CA
  secretName: {{ $name }}-ca
  duration: 87600h0m0s
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "guard.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
