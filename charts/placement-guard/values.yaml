# `enforce` denies. `warn` downgrades every denial to a warning. `audit` only logs and counts, and patches nothing.
# On a cluster that already has workloads, install with `warn` first.
mode: enforce

image:
  # The image's name, without a tag.
  repository: placement-guard
  # The default is the chart's appVersion.
  tag: ""
  # It takes precedence over the tag.
  digest: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
# Secrets for a private registry.
imagePullSecrets: []

# PlacementPolicies to install, each as `name: spec`. The chart refuses a field that the installed CRD would drop,
# except under `helm template`.
policies: {}
# NodeTemplates to install, each as `name: spec`.
nodeTemplates: {}

# The operators' kinds that the webhook checks. One whose CRD is absent costs nothing. Set one to false to leave it out.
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
# Your own kinds that create pods, such as
# `{group: example.com, kind: Worker, resource: workers, templatePath: spec.template, replicasPath: spec.replicas}`.
workloadKinds: []

# Whether an autoscaler can add nodes that nothing in the cluster describes: `auto`, `true` or `false`.
elastic: auto
# More taint keys that are removed with time. A key may start or end with `*`.
transientTaints: []
# Where cluster-autoscaler runs. Once this is set, no tenant can pose as it.
autoscalerNamespaces: []
# On GKE, set this if node auto-provisioning is off. Until then, nothing that a new node could cure is denied there.
noAutoProvisioning: false
# How long a new node may still be starting, and a node or an autoscaler that left may come back. `0s` switches this off.
nodeGrace: 10m
assume:
  # Tolerations that another webhook gives every pod, such as `pool=tenant:NoSchedule`.
  tolerations: []
  # Resources that pods get although no node lists them.
  resources: []
  # Requests that another webhook adds to every pod, such as `cpu=100m` for a sidecar.
  requests: []
# Users whose denials are downgraded to warnings, such as a backup tool.
exemptUsers: []
# The same for groups.
exemptGroups: []
# The users of operators that create pods for others. `placement-guard audit -A` lists them.
controllerUsers: []
# Keeps the names, labels and taints of nodes out of messages.
redactNodes: false
# Subjects to bind to the ClusterRole `placement-guard-reader`, such as `{kind: Group, name: developers}`. It has all that the
# commands read: every pod and workload with its environment values, and roles and their bindings. It cannot read Secrets.
readers: []
# `debug` adds a line for each review, with the reason for an `unknown` verdict.
logLevel: info
# More flags for `placement-guard serve`.
extraArgs: []

webhook:
  # What the API server does when no replica answers: `Ignore` or `Fail`.
  failurePolicy: Ignore
  # Namespaces that fail closed even so. Tenant isolation needs this.
  failClosedNamespaceSelector: {}
  # How long the API server waits for an answer.
  timeoutSeconds: 3
  # Warns a person whose change to a Node's labels or taints strands workloads. It always fails open.
  nodes: true
  # Namespaces that the webhook is not called for. The release's own is always left out too.
  excludeNamespaces: [kube-system]
  # The namespaces that the webhook is called for.
  namespaceSelector: {}
  # The objects that the webhook is called for.
  objectSelector: {}
  # Annotations of both webhook configurations. On AKS, set `admissions.enforcer/disabled: "true"`, or AKS keeps editing the selectors.
  annotations: {}

auditor:
  # Installs the auditor, which checks the existing workloads. It has the webhook's settings, image, adminPort, nodeSelector,
  # tolerations, node affinity, podLabels, podAnnotations and podSecurityContext.
  enabled: true
  # The time between passes. A change to a policy, or the end of an exception, starts one sooner.
  interval: 5m
  # `policyreports`, `openreports` or `none`. With `auto`, it goes by the CRDs that the cluster has.
  reports: auto
  # Enough for 5,000 nodes and 5,000 workloads.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
  # No request waits for the auditor, so it does not take the webhook's priority.
  priorityClassName: ""
  # It does not take the webhook's extraArgs. Repeat here those that change how workloads are checked.
  extraArgs: []

tls:
  # `selfManaged`, `certManager` or `existingSecret`.
  mode: selfManaged
  selfManaged:
    # A certificate and its CA are replaced after two thirds of this.
    lifetime: 365d
    # How long a new CA is trusted before it is used, and an old one after.
    overlap: 10m
  certManager:
    # Without one, the chart creates a self-signed CA of its own.
    issuerRef: {}
  existingSecret:
    # A Secret with `tls.crt` and `tls.key`, for `RELEASE.NAMESPACE.svc`.
    name: ""
    # The CA, in PEM. Leave it empty if something else injects it.
    caBundle: ""

# Replicas of the webhook.
replicas: 2
# Enough for the largest cluster that Kubernetes supports, but request 256Mi if such a cluster is mostly StatefulSets. The limit
# leaves room for the largest requests. There is no CPU limit, so a burst is never throttled. On contended nodes, raise the CPU request.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
# The webhook's own PodDisruptionBudget.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# The default is 10250, which a private GKE control plane can reach, or 10260 with hostNetwork.
port: null
# The port of the probes and the metrics. With hostNetwork, it has to be free on the nodes.
adminPort: 8080
# Use `"[::]"` on a cluster with IPv6.
bindAddress: 0.0.0.0
# For clusters whose API server cannot reach pod addresses, such as EKS with an overlay network.
hostNetwork: false
# How long a stopping pod keeps answering while its endpoint is withdrawn.
shutdownDelaySeconds: 10

# The pods' nodeSelector.
nodeSelector: {kubernetes.io/os: linux}
# The pods' tolerations.
tolerations: []
# The pods' affinity. Unless it has a podAntiAffinity, the replicas also prefer different nodes.
affinity: {}
# The default spreads the replicas softly over zones.
topologySpreadConstraints: []
# The webhook's PriorityClass.
priorityClassName: ""
# More labels for the pods.
podLabels: {}
# More annotations for the pods.
podAnnotations: {}
# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
# The name of the chart's objects, instead of one made from the release's.
fullnameOverride: ""

# ServiceMonitors for the webhook and the auditor.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
# A PrometheusRule with the alerts. They select by the labels `service` and `namespace`, which the Prometheus operator adds.
prometheusRule:
  enabled: false
  labels: {}
# A dashboard, in a ConfigMap with the label `grafana_dashboard: "1"` that Grafana's sidecar looks for.
grafanaDashboard:
  enabled: false
  labels: {}
  annotations: {}
networkPolicy:
  # Installs a NetworkPolicy for the pods.
  enabled: false
  # Peers that may reach the webhook. Empty allows any.
  webhookFrom: []
  # Peers that may reach the metrics. Empty allows any.
  metricsFrom: []

test:
  # A namespace that the webhook covers, for `helm test` to dry-run a pod in.
  namespace: default
