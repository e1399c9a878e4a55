# A small cluster to try the commands on: a control plane, and three workers in two zones.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata: {name: shop, labels: {tier: production}}
- apiVersion: v1
  kind: Node
  metadata:
    name: control
    labels: {kubernetes.io/hostname: control, kubernetes.io/os: linux, topology.kubernetes.io/zone: zone-a, node-role.kubernetes.io/control-plane: ""}
  spec:
    taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
  status:
    allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-1
    labels: {kubernetes.io/hostname: worker-1, kubernetes.io/os: linux, topology.kubernetes.io/zone: zone-a, team: docs}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-2
    labels: {kubernetes.io/hostname: worker-2, kubernetes.io/os: linux, topology.kubernetes.io/zone: zone-b}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: worker-3
    labels: {kubernetes.io/hostname: worker-3, kubernetes.io/os: linux, topology.kubernetes.io/zone: zone-b, disk: ssd}
  status:
    allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
- apiVersion: v1
  kind: Pod
  metadata: {name: database-0, namespace: shop, labels: {app: database}}
  spec:
    nodeName: worker-3
    containers: [{name: database, resources: {requests: {cpu: "6", memory: 16Gi}}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: reindex, namespace: shop, labels: {app: reindex}}
  spec:
    nodeSelector: {disk: ssd}
    containers: [{name: reindex, resources: {requests: {cpu: "3"}}}]
  status: {phase: Pending}
