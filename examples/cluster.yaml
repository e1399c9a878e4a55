# A small shop, to try the commands on. Its objects leave out the fields that do not affect scheduling.
#
#   control   zone-a  tainted
#   worker-1  zone-a  4 cpu             web, web, cart
#   worker-2  zone-b  4 cpu             web, cart
#   worker-3  zone-b  8 cpu, disk=ssd   db-0
#
# web has a PodDisruptionBudget and a HorizontalPodAutoscaler. The pod of search is Pending.
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {tier: production}}
---
apiVersion: v1
kind: Node
metadata:
  name: control
  labels:
    kubernetes.io/hostname: control
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: zone-a
    node-role.kubernetes.io/control-plane: ""
spec:
  taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels:
    kubernetes.io/hostname: worker-1
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: zone-a
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-2
  labels:
    kubernetes.io/hostname: worker-2
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: zone-b
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-3
  labels:
    kubernetes.io/hostname: worker-3
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: zone-b
    disk: ssd
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: example.com/web:1.0
        resources: {requests: {cpu: 500m, memory: 1Gi}}
status: {replicas: 3, updatedReplicas: 3, readyReplicas: 3, availableReplicas: 3}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4f8b7c9-2xkqp
  namespace: shop
  labels: {app: web, pod-template-hash: 6d4f8b7c9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4f8b7c9, controller: true}]
spec:
  nodeName: worker-1
  containers:
  - name: web
    image: example.com/web:1.0
    resources: {requests: {cpu: 500m, memory: 1Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4f8b7c9-8mz5t
  namespace: shop
  labels: {app: web, pod-template-hash: 6d4f8b7c9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4f8b7c9, controller: true}]
spec:
  nodeName: worker-1
  containers:
  - name: web
    image: example.com/web:1.0
    resources: {requests: {cpu: 500m, memory: 1Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-6d4f8b7c9-vw7hd
  namespace: shop
  labels: {app: web, pod-template-hash: 6d4f8b7c9}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d4f8b7c9, controller: true}]
spec:
  nodeName: worker-2
  containers:
  - name: web
    image: example.com/web:1.0
    resources: {requests: {cpu: 500m, memory: 1Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: web}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 3
  maxReplicas: 20
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers:
      - name: cart
        image: example.com/cart:1.0
        resources: {requests: {cpu: "1", memory: 2Gi}}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-7b9c5d6f4-j4rln
  namespace: shop
  labels: {app: cart, pod-template-hash: 7b9c5d6f4}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-7b9c5d6f4, controller: true}]
spec:
  nodeName: worker-1
  containers:
  - name: cart
    image: example.com/cart:1.0
    resources: {requests: {cpu: "1", memory: 2Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-7b9c5d6f4-q9s2w
  namespace: shop
  labels: {app: cart, pod-template-hash: 7b9c5d6f4}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-7b9c5d6f4, controller: true}]
spec:
  nodeName: worker-2
  containers:
  - name: cart
    image: example.com/cart:1.0
    resources: {requests: {cpu: "1", memory: 2Gi}}
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      nodeSelector: {disk: ssd}
      containers:
      - name: search
        image: example.com/search:1.0
        resources: {requests: {cpu: "2", memory: 8Gi}}
status: {replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}
---
apiVersion: v1
kind: Pod
metadata:
  name: search-5f7d9c8b6-tn6gz
  namespace: shop
  labels: {app: search, pod-template-hash: 5f7d9c8b6}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: search-5f7d9c8b6, controller: true}]
spec:
  nodeSelector: {disk: ssd}
  containers:
  - name: search
    image: example.com/search:1.0
    resources: {requests: {cpu: "2", memory: 8Gi}}
status: {phase: Pending}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 1
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {disk: ssd}
      containers:
      - name: db
        image: example.com/db:1.0
        resources: {requests: {cpu: "7", memory: 16Gi}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], storageClassName: disks, resources: {requests: {storage: 100Gi}}}
status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
spec:
  nodeName: worker-3
  nodeSelector: {disk: ssd}
  containers:
  - name: db
    image: example.com/db:1.0
    resources: {requests: {cpu: "7", memory: 16Gi}}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-db-0
  namespace: shop
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec: {accessModes: [ReadWriteOnce], storageClassName: disks, volumeName: disk-1, resources: {requests: {storage: 100Gi}}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-1}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  storageClassName: disks
  claimRef: {namespace: shop, name: data-db-0}
  csi: {driver: disks.example.com, volumeHandle: disk-1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-b]}]
status: {phase: Bound}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disks}
provisioner: disks.example.com
volumeBindingMode: WaitForFirstConsumer
