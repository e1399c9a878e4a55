# Replicas prefer different nodes and zones, unless their author says otherwise. Nothing is ever denied.
apiVersion: placement-guard.io/v1alpha1
kind: PlacementPolicy
metadata: {name: replicas-apart}
spec:
  defaults:
    antiAffinity: [{topologyKey: kubernetes.io/hostname, weight: 100}]
    topologySpread: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1}]
