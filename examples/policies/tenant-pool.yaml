# Tenants run on their own tainted pool, and nowhere else.
apiVersion: placement-guard.io/v1alpha1
kind: PlacementPolicy
metadata: {name: tenant-pool}
spec:
  match:
    namespaceSelector: {matchLabels: {tier: tenant}}
  defaults:
    nodeSelector: {pool: tenant}
    tolerations: [{key: pool, value: tenant, effect: NoSchedule}]
  require:
    nodes: {matchLabels: {pool: tenant}}
    allowedTolerations: []
    forbiddenFields: [nodeName]
