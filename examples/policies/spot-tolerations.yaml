# Pods labelled interruptible: "true" may use the tainted spot nodes, and prefer them.
apiVersion: placement-guard.io/v1alpha1
kind: PlacementPolicy
metadata: {name: spot-tolerations}
spec:
  match:
    podSelector: {matchLabels: {interruptible: "true"}}
  defaults:
    tolerations: [{key: spot, operator: Exists, effect: NoSchedule}]
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        preference:
          matchExpressions: [{key: capacity-type, operator: In, values: [spot]}]
