# In production, a workload of three replicas or more must spread them over zones.
apiVersion: placement-guard.io/v1alpha1
kind: PlacementPolicy
metadata: {name: zone-spread}
spec:
  match:
    namespaceSelector: {matchLabels: {tier: production}}
  require:
    spread: [{topologyKey: topology.kubernetes.io/zone, fromReplicas: 3}]
