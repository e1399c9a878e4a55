# The custom kinds that are checked with no flag. docs/reference/workload-kinds.md explains the form, and
# docs/custom-resources.md names the release of each operator that an entry follows.
# An entry is `unrecorded` until tests/corpus has the pods that its operator made.

- group: argoproj.io
  kind: Rollout
  resource: rollouts
  scalePath: spec.replicas
  makesReplicaSets: true
  pods:
  - path: spec
    template: $(template)
    replicas: $(replicas)
    labels: {$firstOf: [$(strategy.canary.stableMetadata.labels), $(strategy.blueGreen.activeMetadata.labels)]}
    suspendedIf: [$(paused)]
    notJudgedIf: [$(workloadRef)]

- group: serving.knative.dev
  kind: Service
  resource: services
  unrecorded: true
  pods:
  - path: spec
    template: $(template)
    # A revision is ready only once its first pod has run. Its minimum counts only while traffic reaches it.
    replicas:
      $max:
      - $firstOf:
        - $(template.metadata.annotations[autoscaling.knative.dev/initial-scale])
        - $(template.metadata.annotations[autoscaling.knative.dev/initialScale])
        - 1
      - $if:
        - $(traffic[*].revisionName)
        - 0
        - $firstOf:
          - $(template.metadata.annotations[autoscaling.knative.dev/min-scale])
          - $(template.metadata.annotations[autoscaling.knative.dev/minScale])
    labels: {serving.knative.dev/service: $(/metadata.name), serving.knative.dev/configuration: $(/metadata.name)}
    unknownLabels: [serving.knative.dev/*, app]
    suppliesSizes: true

- group: keda.sh
  kind: ScaledJob
  resource: scaledjobs
  unrecorded: true
  pods:
  - path: spec.jobTargetRef
    template: $(template)
    replicas:
      $product:
      - $min: [{$firstOf: [$(../minReplicaCount), 0]}, $(../maxReplicaCount)]
      - &podsOfJob {$min: [{$firstOf: [$(parallelism), 1]}, $(completions)]}
    runsInTurns: true
    labels: {scaledjob.keda.sh/name: $(/metadata.name)}
    unknownLabels: [job-name, controller-uid, batch.kubernetes.io/*]
    suspendedIf:
    - $(suspend)
    - $notIn: ["$(/metadata.annotations[autoscaling.keda.sh/paused])", "false", "False", "FALSE", "f", "F", "0"]
    notJudgedIf: [{$notIn: [$(managedBy), kubernetes.io/job-controller]}]

- group: ray.io
  kind: RayCluster
  resource: rayclusters
  pods:
  - &rayHead
    path: spec.headGroupSpec
    name: head
    template:
      $merge:
      - &rayLabels
        metadata:
          labels: {ray.io/is-ray-node: "yes", app.kubernetes.io/name: kuberay, app.kubernetes.io/created-by: kuberay-operator}
      - $(template)
      - metadata: {labels: $(labels)}
      - $if:
        - $(../enableInTreeAutoscaling)
        - spec:
            containers:
            - name: autoscaler
              resources:
                $firstOf:
                - $(../autoscalerOptions.resources)
                - {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: 500m, memory: 512Mi}}
    labels: {ray.io/cluster: $(/metadata.name), ray.io/node-type: head, ray.io/group: headgroup}
    unknownLabels: [ray.io/*]
    suspendedIf: &raySuspended [$(suspend), $(../suspend), $(/spec.suspend)]
    finishedIf: &rayFinished [{$in: [$(/status.jobDeploymentStatus), Complete, Failed]}]
    # It adds a port for metrics.
    mayNotFitIf: [$(template.spec.hostNetwork)]
    notJudgedIf: &rayNotJudged
    - $(/spec.clusterSelector)
    - $notIn: [$(/spec.managedBy), ray.io/kuberay-operator]
    - $(/metadata.labels[ray.io/scheduler-name])
    - $(/metadata.labels[ray.io/gang-scheduling-enabled])
    - $(/metadata.labels[volcano.sh/queue-name])
    - $(/metadata.labels[yunikorn.apache.org/queue])
    - $(/metadata.labels[kai.scheduler/queue])
  - &rayWorkers
    path: spec.workerGroupSpecs[*]
    optional: true
    name: $(groupName)
    template: {$merge: [*rayLabels, $(template), {metadata: {labels: $(labels)}}]}
    # Under its own autoscaler, only the minimum lasts.
    replicas:
      $product:
      - $min:
        - $max: [{$if: [$(../enableInTreeAutoscaling), null, $(replicas)]}, $(minReplicas), 0]
        - $(maxReplicas)
      - $(numOfHosts)
    labels: {ray.io/cluster: $(/metadata.name), ray.io/node-type: worker, ray.io/group: $(groupName)}
    unknownLabels: [ray.io/*]
    suspendedIf: *raySuspended
    finishedIf: *rayFinished
    mayNotFitIf: [$(template.spec.hostNetwork)]
    notJudgedIf: *rayNotJudged

# The clusters of the next two get random names.
- group: ray.io
  kind: RayJob
  resource: rayjobs
  unrecorded: true
  pods:
  - <<: *rayHead
    path: spec.rayClusterSpec.headGroupSpec
    optional: true
    labels: &unnamedRayHead {ray.io/node-type: head, ray.io/group: headgroup}
    owners: &rayClusters ["$(/metadata.name)-?????", "$(/metadata.name)-raycluster-?????"]
  - <<: *rayWorkers
    path: spec.rayClusterSpec.workerGroupSpecs[*]
    labels: &unnamedRayWorkers {ray.io/node-type: worker, ray.io/group: $(groupName)}
    owners: *rayClusters
  - path: spec
    optional: true
    name: submitter
    template: {$if: [{$notIn: [$(submissionMode), K8sJobMode]}, null, $(submitterPodTemplate)]}
    runsInTurns: true
    labels: {ray.io/originated-from-cr-name: $(/metadata.name), ray.io/originated-from-crd: RayJob}
    unknownLabels: [job-name, controller-uid, batch.kubernetes.io/*]
    suspendedIf: [$(suspend), $(rayClusterSpec.suspend)]
    finishedIf: *rayFinished
    notJudgedIf: [{$notIn: [$(managedBy), ray.io/kuberay-operator]}]

- group: ray.io
  kind: RayService
  resource: rayservices
  unrecorded: true
  pods:
  - {<<: *rayHead, path: spec.rayClusterConfig.headGroupSpec, labels: *unnamedRayHead, owners: *rayClusters}
  - {<<: *rayWorkers, path: "spec.rayClusterConfig.workerGroupSpecs[*]", labels: *unnamedRayWorkers, owners: *rayClusters}

- group: jobset.x-k8s.io
  kind: JobSet
  resource: jobsets
  pods:
  - path: spec.replicatedJobs[*].template.spec
    name: $(../../name)
    template: $(template)
    replicas: {$product: [*podsOfJob, $(../../replicas)]}
    runsInTurns: true
    runsAloneIf: [{$in: ["$(../../dependsOn[*].status)", Complete]}]
    labels: {jobset.sigs.k8s.io/jobset-name: $(/metadata.name), jobset.sigs.k8s.io/replicatedjob-name: $(../../name)}
    unknownLabels: [jobset.sigs.k8s.io/*, job-name, controller-uid, batch.kubernetes.io/*]
    suspendedIf: [$(/spec.suspend)]
    finishedIf: [$(/status.terminalState)]
    mayNotFitIf:
    - $(/metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology])
    - $(../metadata.annotations[alpha.jobset.sigs.k8s.io/exclusive-topology])
    - $(/spec.volumeClaimPolicies)
    notJudgedIf:
    - $notIn: [$(/spec.managedBy), jobset.sigs.k8s.io/jobset-controller]
    - $(/metadata.annotations[alpha.jobset.sigs.k8s.io/node-selector])
    - $(../metadata.annotations[alpha.jobset.sigs.k8s.io/node-selector])

- group: leaderworkerset.x-k8s.io
  kind: LeaderWorkerSet
  resource: leaderworkersets
  scalePath: spec.replicas
  pods:
  - &leaders
    path: spec.leaderWorkerTemplate
    name: leader
    template: {$firstOf: [$(leaderTemplate), $(workerTemplate)]}
    replicas: $(../replicas)
    claims: $(volumeClaimTemplates)
    labels: {leaderworkerset.sigs.k8s.io/name: $(/metadata.name), leaderworkerset.sigs.k8s.io/worker-index: "0"}
    unknownLabels: [leaderworkerset.sigs.k8s.io/*]
    mayNotFitIf:
    - &exclusiveTopology $(/metadata.annotations[leaderworkerset.sigs.k8s.io/exclusive-topology])
    - $(/metadata.annotations[leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology])
    # The groups below a partition keep their template, and all do if it is as high as the replicas.
    overriddenIf: {replicas: [&partition $(../rolloutStrategy.rollingUpdateConfiguration.partition)]}
    notJudgedIf: [{$in: [*partition, {$max: [*partition, $(../replicas), 1]}]}]
  - <<: *leaders
    name: worker
    optional: true
    # The size counts the leader.
    template: {$if: [{$sum: [{$firstOf: [$(size), 1]}, -1]}, $(workerTemplate)]}
    replicas: {$product: [{$sum: [$(size), -1]}, $(../replicas)]}
    labels: {leaderworkerset.sigs.k8s.io/name: $(/metadata.name)}
    exceptLabels: {leaderworkerset.sigs.k8s.io/worker-index: "0"}
    overriddenIf:
      replicas: [*partition]
      # Under that key, a worker selects its leader's value.
      nodes: [{$hasKey: [$(workerTemplate.spec.nodeSelector), *exclusiveTopology]}]

- group: monitoring.coreos.com
  kind: Prometheus
  resource: prometheuses
  scalePath: spec.shards
  pods:
  - path: spec
    copies: {$max: [$(shards), 1]}
    name: {$if: [{$notIn: [$(@copy), "0"]}, shard-$(@copy)]}
    template:
      $merge:
      - spec: {containers: [{name: prometheus, resources: $(resources)}]}
      - &monitoringFields
        metadata: {labels: $(podMetadata.labels), annotations: $(podMetadata.annotations)}
        spec:
          nodeSelector: $(nodeSelector)
          affinity: $(affinity)
          tolerations: $(tolerations)
          priorityClassName: $(priorityClassName)
          schedulerName: $(schedulerName)
          serviceAccountName: $(serviceAccountName)
          hostNetwork: $(hostNetwork)
          volumes: $(volumes)
          initContainers:
            $forEach:
            - $(initContainers)
            # An override of a reloader keeps the operator's sizes, so it must not get a LimitRange's.
            - &unlessSizedByOperator
              $if:
              - $in: [$(name), config-reloader, init-config-reloader]
              - $if: [&hasSizes {$firstOf: [$(resources.requests), $(resources.limits)]}, $(.)]
              - $(.)
      - $if: [$(thanos), {spec: {containers: [{name: thanos-sidecar, resources: $(thanos.resources)}]}}]
      - spec:
          containers: &monitoringContainers {$forEach: [$(containers), *unlessSizedByOperator]}
          nodeSelector:
            topology.kubernetes.io/zone:
              $if: [{$in: [$(shardingStrategy.mode), Topology]}, {$cycle: [$(shardingStrategy.topology.values), $(@copy)]}]
          topologySpreadConstraints:
            $forEach:
            - $(topologySpreadConstraints)
            - $merge:
              - $without: [$(.), additionalLabelSelectors]
              - $if:
                - $(additionalLabelSelectors)
                - labelSelector:
                    matchLabels: &prometheusLabels
                      app.kubernetes.io/name: prometheus
                      app.kubernetes.io/instance: $(/metadata.name)
                      app.kubernetes.io/managed-by: prometheus-operator
                      prometheus: $(/metadata.name)
                      operator.prometheus.io/name: $(/metadata.name)
              - $if:
                - $in: [$(additionalLabelSelectors), OnShard]
                - labelSelector: {matchLabels: {operator.prometheus.io/shard: $(@copy)}}
    replicas: $(replicas)
    claims: &monitoringClaims
      $if: [{$firstOf: [$(storage.emptyDir), $(storage.ephemeral)]}, null, [$(storage.volumeClaimTemplate)]]
    labels: {<<: *prometheusLabels, operator.prometheus.io/shard: $(@copy)}
    unknownLabels: [app.kubernetes.io/version]
    suspendedIf: [$(paused)]
    mayNotFitIf: [$(hostNetwork), $(storage.ephemeral)]

- group: monitoring.coreos.com
  kind: Alertmanager
  resource: alertmanagers
  scalePath: spec.replicas
  pods:
  - path: spec
    template:
      $merge:
      - spec: {containers: [{name: alertmanager, resources: {$merge: [{requests: {memory: 200Mi}}, $(resources)]}}]}
      - *monitoringFields
      - spec: {containers: *monitoringContainers, topologySpreadConstraints: $(topologySpreadConstraints)}
    replicas: $(replicas)
    claims: *monitoringClaims
    labels:
      app.kubernetes.io/name: alertmanager
      app.kubernetes.io/instance: $(/metadata.name)
      app.kubernetes.io/managed-by: prometheus-operator
      alertmanager: $(/metadata.name)
    unknownLabels: [app.kubernetes.io/version]
    suspendedIf: [$(paused)]
    mayNotFitIf: [$(hostNetwork), $(storage.ephemeral)]

- group: postgresql.cnpg.io
  kind: Cluster
  resource: clusters
  scalePath: spec.instances
  pods:
  - path: spec
    template:
      metadata: {labels: $(inheritedMetadata.labels), annotations: $(inheritedMetadata.annotations)}
      spec:
        containers: [{name: postgres, resources: $(resources)}]
        nodeSelector: $(affinity.nodeSelector)
        tolerations: $(affinity.tolerations)
        topologySpreadConstraints: $(topologySpreadConstraints)
        priorityClassName: $(priorityClassName)
        schedulerName: $(schedulerName)
        serviceAccountName: $(serviceAccountName)
        affinity:
          nodeAffinity: $(affinity.nodeAffinity)
          podAffinity: $(affinity.additionalPodAffinity)
          podAntiAffinity:
            $merge:
            - $(affinity.additionalPodAntiAffinity)
            - $if:
              - $firstOf: [$(affinity.enablePodAntiAffinity), true]
              - requiredDuringSchedulingIgnoredDuringExecution:
                - $if:
                  - $in: [$(affinity.podAntiAffinityType), required]
                  - &otherInstances
                    topologyKey: {$firstOf: [$(affinity.topologyKey), kubernetes.io/hostname]}
                    labelSelector: {matchLabels: &instance {cnpg.io/cluster: $(/metadata.name), cnpg.io/podRole: instance}}
                preferredDuringSchedulingIgnoredDuringExecution:
                - $if:
                  - $in: [{$firstOf: [$(affinity.podAntiAffinityType), preferred]}, preferred]
                  - {weight: 100, podAffinityTerm: *otherInstances}
    replicas: $(instances)
    claims:
    - $if:
      - $(storage)
      - metadata: {name: pgdata}
        spec:
          $merge:
          - $(storage.pvcTemplate)
          - {storageClassName: $(storage.storageClass), resources: {requests: {storage: $(storage.size)}}}
    - $if:
      - $(walStorage)
      - metadata: {name: wal}
        spec:
          $merge:
          - $(walStorage.pvcTemplate)
          - {storageClassName: $(walStorage.storageClass), resources: {requests: {storage: $(walStorage.size)}}}
    labels: *instance
    unknownLabels: [cnpg.io/*, app.kubernetes.io/*, role]
    suspendedIf:
    - $in: ["$(/metadata.annotations[cnpg.io/hibernation])", "on"]
    - $in: ["$(/metadata.annotations[cnpg.io/reconciliationLoop])", disabled]
    # A plugin may add a sidecar.
    mayNotFitIf: [$(plugins), $(tablespaces), $(ephemeralVolumeSource)]
    notJudgedIf: ["$(/metadata.annotations[cnpg.io/podPatch])"]

- group: kafka.strimzi.io
  kind: KafkaNodePool
  resource: kafkanodepools
  unrecorded: true
  scalePath: spec.replicas
  pods:
  - path: spec
    template:
      metadata:
        labels:
          $merge:
          - $without: [$(/metadata.labels), app.kubernetes.io/*, kustomize.toolkit.fluxcd.io*]
          - $(template.pod.metadata.labels)
        annotations: $(template.pod.metadata.annotations)
      spec:
        containers: [{name: kafka, resources: $(resources)}]
        affinity: $(template.pod.affinity)
        tolerations: $(template.pod.tolerations)
        topologySpreadConstraints: $(template.pod.topologySpreadConstraints)
        priorityClassName: $(template.pod.priorityClassName)
        schedulerName: $(template.pod.schedulerName)
    replicas: $(replicas)
    claims:
    - $if:
      - $in: [$(storage.type), persistent-claim]
      - metadata: {name: data}
        spec: {storageClassName: $(storage.class), resources: {requests: {storage: $(storage.size)}}}
    - $if:
      - $in: ["$(storage.volumes[0].type)", persistent-claim]
      - metadata: {name: data-0}
        spec: {storageClassName: "$(storage.volumes[0].class)", resources: {requests: {storage: "$(storage.volumes[0].size)"}}}
    labels:
      strimzi.io/cluster: $(/metadata.labels[strimzi.io/cluster])
      strimzi.io/name: $(/metadata.labels[strimzi.io/cluster])-kafka
      strimzi.io/kind: Kafka
      strimzi.io/pool-name: $(/metadata.name)
    unknownLabels: [strimzi.io/*, app.kubernetes.io/*]
    inheritsUnless: $(template.pod)
    overriddenIf: {cpu: &sizedByKafka [{$unset: [$(resources)]}], memory: *sizedByKafka}

- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  resource: elasticsearches
  pods:
  - path: spec.nodeSets[*]
    name: $(name)
    template:
      $merge:
      - $if:
        - $hasKey: ["$(podTemplate.spec.initContainers[name=elastic-internal-init-filesystem].resources)", requests, limits]
        - null
        - spec: {initContainers: [{name: elastic-internal-init-filesystem, resources: {limits: {cpu: 100m, memory: 50Mi}}}]}
      - {metadata: $(podTemplate.metadata), spec: {$without: [$(podTemplate.spec), initContainers]}}
      - spec:
          # One without sizes gets those of the main container, and so adds nothing.
          initContainers: {$forEach: [$(podTemplate.spec.initContainers), {$if: [*hasSizes, $(.)]}]}
          containers:
          - name: elasticsearch
            resources:
              $if:
              - $firstOf:
                - $(resources)
                - $(podTemplate.spec.containers[name=elasticsearch].resources.requests)
                - $(podTemplate.spec.containers[name=elasticsearch].resources.limits)
              - $(resources)
              - {limits: {memory: 2Gi}}
          affinity:
            $if:
            - $(podTemplate.spec.affinity)
            - null
            - podAntiAffinity:
                preferredDuringSchedulingIgnoredDuringExecution:
                - weight: 100
                  podAffinityTerm:
                    topologyKey: kubernetes.io/hostname
                    labelSelector: {matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: $(/metadata.name)}}
      - $if:
        - $if: [$(podTemplate.spec.topologySpreadConstraints), false, $(zoneAwareness)]
        - spec:
            topologySpreadConstraints:
            - maxSkew: 1
              topologyKey: &zone {$firstOf: ["$(../nodeSets[*].zoneAwareness.topologyKey)", topology.kubernetes.io/zone]}
              whenUnsatisfiable: DoNotSchedule
              labelSelector:
                matchLabels: &nodeSet
                  elasticsearch.k8s.elastic.co/cluster-name: $(/metadata.name)
                  elasticsearch.k8s.elastic.co/statefulset-name: $(/metadata.name)-es-$(name)
      - $if:
        - $if: [&ownTerms $(podTemplate.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution), false, &anyZones "$(../nodeSets[*].zoneAwareness)"]
        - spec:
            affinity:
              nodeAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  nodeSelectorTerms: [{matchExpressions: [{key: *zone, operator: {$if: [$(zoneAwareness.zones), In, Exists]}, values: {$if: [$(zoneAwareness.zones), $(zoneAwareness.zones)]}}]}]
    replicas: {$firstOf: [$(count), 0]}
    claims:
      $if:
      - $firstOf: ["$(volumeClaimTemplates[0])", "$(podTemplate.spec.volumes[name=elasticsearch-data])"]
      - $(volumeClaimTemplates)
      - [{metadata: {name: elasticsearch-data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
    labels: {<<: *nodeSet, common.k8s.elastic.co/type: elasticsearch}
    unknownLabels: [elasticsearch.k8s.elastic.co/*]
    suspendedIf:
    - $in: ["$(/metadata.annotations[eck.k8s.elastic.co/managed])", "false"]
    - $in: ["$(/metadata.annotations[eck.k8s.elastic.co/pause-orchestration])", "true"]
    - $in: ["$(/metadata.annotations[common.k8s.elastic.co/pause])", "true"]
    mayNotFitIf: [$(podTemplate.spec.hostNetwork), $(/spec.monitoring), "$(podTemplate.spec.initContainers[*].restartPolicy)"]
    overriddenIf: {nodes: [{$if: [*ownTerms, *anyZones]}]}
    # These fill in a constraint's empty selector, which would otherwise count no pod.
    notJudgedIf: [{$if: [$(zoneAwareness), $(podTemplate.spec.topologySpreadConstraints)]}]

- group: sparkoperator.k8s.io
  kind: SparkApplication
  resource: sparkapplications
  unrecorded: true
  pods:
  - &sparkDriver
    path: spec.driver
    name: driver
    template:
      $merge:
      - $(template)
      - metadata: {labels: {$merge: [$(/metadata.labels), $(labels)]}, annotations: $(annotations)}
        spec:
          nodeSelector: {$merge: [$(../nodeSelector), $(nodeSelector)]}
          tolerations: $(tolerations)
          priorityClassName: $(priorityClassName)
          schedulerName: $(schedulerName)
          serviceAccountName: $(serviceAccount)
          hostNetwork: $(hostNetwork)
          initContainers: $(initContainers)
          affinity: $(affinity)
          containers:
          - name:
              $firstOf:
              - $(template.spec.containers[name=spark-kubernetes-driver].name)
              - $(template.spec.containers[name=spark-kubernetes-executor].name)
              - $(template.spec.containers[0].name)
              - spark-kubernetes-$(@name)
            resources:
              requests:
                cpu: {$firstOf: [$(coreRequest), $(cores), {$guess: [1]}]}
                memory: &sparkMemory
                  $product:
                  - 1048576
                  - $sum:
                    - &heap {$javaMebibytes: [{$firstOf: [$(memory), {$guess: [1g]}]}]}
                    - $firstOf:
                      - $javaMebibytes: [$(memoryOverhead)]
                      - $guess: [{$max: [384, {$product: [*heap, {$firstOf: [$(../memoryOverheadFactor), {$if: [{$in: [$(../type), Python, R]}, 0.4, 0.1]}]}]}]}]
              limits: {cpu: $(coreLimit), memory: *sparkMemory, $(gpu.name): $(gpu.quantity)}
      - spec: {containers: $(sidecars)}
    labels: {sparkoperator.k8s.io/app-name: $(/metadata.name), spark-role: $(@name)}
    unknownLabels: [sparkoperator.k8s.io/*, spark-*]
    suspendedIf: [$(../suspend)]
    finishedIf: [{$in: [$(/status.applicationState.state), COMPLETED, FAILED]}]
    mayNotFitIf:
    - $(../volumes[*].persistentVolumeClaim)
    - $(../sparkConfigMap)
    - $(memoryLimit)
    - $hasKey: [$(../sparkConf), spark.$(@name).resource.*, spark.kubernetes.$(@name).volumes.persistentVolumeClaim.*]
    - $hasKey: [$(../sparkConf), spark.$(@name).memoryOverhead*, spark.$(@name).minMemoryOverhead, spark.kubernetes.memoryOverheadFactor]
    - $hasKey: [$(../sparkConf), spark.$(@name).pyspark.memory, spark.memory.offHeap.*]
    overriddenIf:
      nodes: [{$hasKey: [$(../sparkConf), spark.kubernetes.node.selector.*, spark.kubernetes.$(@name).node.selector.*]}]
      cpu: [{$hasKey: [$(../sparkConf), spark.$(@name).cores, spark.kubernetes.$(@name).request.cores, spark.kubernetes.$(@name).limit.cores]}]
      memory: [{$hasKey: [$(../sparkConf), spark.$(@name).memory]}, {$if: [{$javaMebibytes: [$(memory)]}, false, $(memory)]}]
      replicas: [{$hasKey: [$(../sparkConf), spark.$(@name).instances, {$if: [&isExecutor {$in: [$(@name), executor]}, spark.dynamicAllocation.*]}]}]
    notJudgedIf:
    - $(../batchScheduler)
    - $in: [$(../mode), client]
    # The field takes the place of the template's, where we would merge them.
    - $if: [$(affinity), $(template.spec.affinity)]
    - $hasKey: [$(../sparkConf), "*.scheduler.name", "*.podTemplateFile", "*.pod.featureSteps"]
    # With a local master, the driver is the only pod.
    - $if: [*isExecutor, {$firstOf: [$(../driver.kubernetesMaster), "$(../sparkConf[spark.kubernetes.driver.master])"]}]
  - <<: *sparkDriver
    path: spec.executor
    name: executor
    replicas:
      $if:
      - $(../dynamicAllocation.enabled)
      - $max: [$(instances), $(../dynamicAllocation.initialExecutors), $(../dynamicAllocation.minExecutors), 0]
      - $firstOf: [$(instances), 1]
    # An application can finish on fewer executors than it asks for.
    runsInTurns: true
