# GPU nodes are tainted nvidia.com/gpu. Only namespaces labelled gpu: allowed can get onto them.
apiVersion: placement-guard.io/v1alpha1
kind: PlacementPolicy
metadata: {name: reserved-gpu-pool}
spec:
  match:
    namespaceSelector:
      matchExpressions: [{key: gpu, operator: NotIn, values: [allowed]}]
  require:
    forbiddenTaints: [{key: nvidia.com/gpu}]
