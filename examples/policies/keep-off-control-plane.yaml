# Nothing may tolerate the control plane's taint, except in namespaces labelled tier: platform.
apiVersion: placement-guard.io/v1alpha1
kind: PlacementPolicy
metadata: {name: keep-off-control-plane}
spec:
  match:
    namespaceSelector:
      matchExpressions: [{key: tier, operator: NotIn, values: [platform]}]
  require:
    forbiddenTaints:
    - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
