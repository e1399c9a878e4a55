# enforce denies; warn lowers every denial to a warning; audit only records, and patches nothing.
# On a cluster that already has workloads, start with warn.
mode: enforce

image:
  # No image is published: build one, push it, and name it here.
  repository: placement-guard
  # The default is the chart's appVersion. A digest takes precedence.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# PlacementPolicies and NodeTemplates, each as `name: spec`.
policies: {}
nodeTemplates: {}

# The operators' kinds that the webhook is called for. One whose CRD is absent costs nothing. Set one to false to leave it out.
wellKnownKinds:
  rollouts.argoproj.io: true
  services.serving.knative.dev: true
  scaledjobs.keda.sh: true
  rayclusters.ray.io: true
  rayjobs.ray.io: true
  rayservices.ray.io: true
  jobsets.jobset.x-k8s.io: true
  leaderworkersets.leaderworkerset.x-k8s.io: true
  prometheuses.monitoring.coreos.com: true
  alertmanagers.monitoring.coreos.com: true
  clusters.postgresql.cnpg.io: true
  kafkanodepools.kafka.strimzi.io: true
  elasticsearches.elasticsearch.k8s.elastic.co: true
  sparkapplications.sparkoperator.k8s.io: true
# Your own kinds that make pods, as docs/custom-resources.md describes. For example:
# - {group: example.com, kind: Worker, resource: workers, templatePath: spec.template, replicasPath: spec.replicas}
workloadKinds: []

# Whether an autoscaler can add nodes that nothing in the cluster describes: auto, true or false.
elastic: auto
# More taint keys that pass with time. A key may start or end with *.
transientTaints: []
# Where cluster-autoscaler runs. Once this is set, no tenant can pose as it.
autoscalerNamespaces: []
# On GKE, set this if node auto-provisioning is off. Until then, nothing that a new node could cure is denied there.
noAutoProvisioning: false
# How long a new node may still be starting, and a node or an autoscaler that left may come back. 0s is not at all.
nodeGrace: 10m
# What other webhooks do to pods.
assume:
  # Such as pool=tenant:NoSchedule.
  tolerations: []
  # Resources that pods get although no node lists them.
  resources: []
  # Such as cpu=100m, for a sidecar.
  requests: []
# Their denials are lowered to warnings, for restores and emergencies.
exemptUsers: []
exemptGroups: []
# Operators that make pods for others, as the built-in controllers do. `placement-guard audit -A` lists them.
controllerUsers: []
# Keeps the names, labels and taints of nodes out of messages.
redactNodes: false
# Developers and CI jobs that may read what the commands need, which includes every pod's spec. For example:
# - {kind: Group, name: developers}
# - {kind: ServiceAccount, name: deployer, namespace: ci}
readers: []
logLevel: info
extraArgs: []

webhook:
  # What the API server does when no replica answers.
  failurePolicy: Ignore
  # Namespaces that fail closed even so. Tenant isolation needs this.
  failClosedNamespaceSelector: {}
  timeoutSeconds: 3
  # Warns a person whose change to a Node's labels or taints strands workloads. It always fails open.
  nodes: true
  # The release's own namespace is always left out too.
  excludeNamespaces: [kube-system]
  namespaceSelector: {}
  objectSelector: {}
  # On AKS, set admissions.enforcer/disabled: "true", or it keeps editing the selectors.
  annotations: {}

# Judges the stored workloads, and writes each policy's status, Events and reports, as docs/auditor.md describes.
# It judges as the webhook does, and shares its image, adminPort, nodeSelector, tolerations, node affinity,
# podLabels, podAnnotations and podSecurityContext.
auditor:
  enabled: true
  # The time between passes. A change to a policy starts one sooner.
  interval: 5m
  # policyreports, openreports or none. With auto, it goes by the CRDs that the cluster has.
  reports: auto
  resources:
    # Enough for 5,000 nodes and 5,000 workloads.
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  # No request waits for the auditor, so it does not take the webhook's priority.
  priorityClassName: ""
  # It does not take the webhook's extraArgs either: repeat here those that change how workloads are judged.
  extraArgs: []

tls:
  # selfManaged, certManager or existingSecret.
  mode: selfManaged
  selfManaged:
    # A certificate and its CA are replaced after two thirds of this.
    lifetime: 365d
    # How long a new CA is trusted before it is used, and an old one after.
    overlap: 10m
  certManager:
    # Without one, the chart makes a self-signed CA of its own.
    issuerRef: {}
  existingSecret:
    # A Secret with tls.crt and tls.key, for <release>.<namespace>.svc.
    name: ""
    # The CA, in PEM. Leave it empty if something else injects it.
    caBundle: ""

replicas: 2
resources:
  # Enough for 5,000 nodes and 150,000 pods. Without a CPU limit, a burst of reviews is never throttled.
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# The default is 10250, which a private GKE control plane can reach, or 10260 with hostNetwork.
port: null
adminPort: 8080
# Use "[::]" on a cluster with IPv6.
bindAddress: 0.0.0.0
# For clusters whose API server cannot reach pod addresses.
hostNetwork: false
# How long a stopping pod keeps answering while its endpoint is withdrawn.
shutdownDelaySeconds: 10

nodeSelector: {kubernetes.io/os: linux}
tolerations: []
# Unless it has a podAntiAffinity, the replicas also prefer different nodes.
affinity: {}
# The default spreads the replicas softly over zones.
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}
# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
fullnameOverride: ""

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap with the label grafana_dashboard: "1", which Grafana's sidecar looks for.
grafanaDashboard:
  enabled: false
  labels: {}
  annotations: {}
networkPolicy:
  enabled: false
  # Peers that may reach the webhook and the metrics. Empty allows any.
  webhookFrom: []
  metricsFrom: []

test:
  # A namespace that the webhook covers, for `helm test` to dry-run a pod in.
  namespace: default
