{{- /*
Takes a kind, a name and a spec, and fails if the cluster's CRD lacks one of the spec's fields.
Helm never upgrades CRDs, and the API server drops what they lack: a policy without its `trial` is enforced.
There is nothing to look up under `helm template`.
*/ -}}
{{- define "guard.requireFields" -}}
{{- $kind := first . }}{{ $name := index . 1 }}{{ $spec := last . -}}
{{- $plural := get (dict "PlacementPolicy" "placementpolicies" "NodeTemplate" "nodetemplates") $kind -}}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (printf "%s.placement-guard.io" $plural) -}}
{{- $known := (first .spec.versions).schema.openAPIV3Schema.properties.spec.properties -}}
{{- range $field, $_ := $spec -}}
{{- if not (hasKey $known $field) -}}
{{- fail (printf `%s %q has the field %q, which the cluster's CRD lacks, so the API server would drop it.
Unless it is misspelled, the CRDs are older than the chart. Helm does not upgrade them, so run this first, with the chart's path or address:
  helm show crds CHART | kubectl apply --server-side --force-conflicts -f -` $kind $name $field) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- range $kind, $specs := dict "PlacementPolicy" .Values.policies "NodeTemplate" .Values.nodeTemplates }}
{{- range $name, $spec := $specs }}
{{- include "guard.requireFields" (list $kind $name $spec) }}
---
apiVersion: placement-guard.io/v1alpha1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  labels: {{- include "guard.labels" $ | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
