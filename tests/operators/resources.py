"""Generates custom resources that use every placement field of their CRDs, for a cluster on which many cannot run."""

from __future__ import annotations

import copy
from random import Random

from controlplane import Json
from objects import HOST, PREFERRED, REQUIRED, ZONE, node, obj

NAME = "sample"
PROVISIONER = "disks.example.com"
LWS = "leaderworkerset.sigs.k8s.io"
JOBSET = "alpha.jobset.sigs.k8s.io"
OWN_PODS = {"matchLabels": {"app": NAME}}


def surroundings() -> list[Json]:
    """Three pools in racks and zones. Zone c has little room, and two nodes have neither a zone nor a rack."""
    items: list[Json] = []
    for pool, places in [
        ("general", ["a0", "a0", "b1", "b1", "c2"]),
        ("data", ["a3", "b4", "c5"]),
        ("gpu", ["a6"] * 2),
    ]:
        taints = [] if pool == "general" else [{"key": "dedicated", "value": pool, "effect": "NoSchedule"}]
        for index, place in enumerate(places):
            items.append(node(f"{pool}-{index}", {"pool": pool, ZONE: place[0], "rack": place}, taints))
            if pool == "gpu":
                items[-1]["status"]["allocatable"]["nvidia.com/gpu"] = "2"
            if place == "c2":
                items[-1]["status"]["allocatable"].update(cpu="1", memory="1Gi")
    items.append(node("edge", {"pool": "edge"}))
    items.append(node("control", {}, [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]))

    disks: Json = {"provisioner": PROVISIONER, "volumeBindingMode": "WaitForFirstConsumer"}
    is_default: Json = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    in_zone_a = [{"matchLabelExpressions": [{"key": ZONE, "values": ["a"]}]}]
    items.append(obj("storage.k8s.io/v1", "StorageClass", "standard", is_default, **disks))
    items.append(obj("storage.k8s.io/v1", "StorageClass", "zone-a", **disks, allowedTopologies=in_zone_a))
    items.append(obj("scheduling.k8s.io/v1", "PriorityClass", "important", value=1000))
    items.append(obj("node.k8s.io/v1", "RuntimeClass", "sandboxed", handler="sandboxed"))

    limits = {"type": "Container", "default": {"cpu": "1", "memory": "4Gi"}, "max": {"cpu": "2", "memory": "8Gi"}}
    hard = {"requests.cpu": "5", "pods": "6", "persistentvolumeclaims": "4"}
    items += [obj("v1", "Namespace", name) for name in ("bounded", "metered")]
    items.append(obj("v1", "LimitRange", "limits", {"namespace": "bounded"}, spec={"limits": [limits]}))
    items.append(obj("v1", "ResourceQuota", "team", {"namespace": "metered"}, spec={"hard": hard}))
    return items


def some(rng: Random, **fields: tuple[float, object]) -> Json:
    """Each field with its own chance."""
    return {key: copy.deepcopy(value) for key, (chance, value) in fields.items() if rng.random() < chance}


def sizes(rng: Random) -> Json:
    requests = {"cpu": rng.choice(["100m", "100m", "500m", "1", "1", "1500m", "3", "3", "5"])}
    requests |= some(rng, memory=(0.5, rng.choice(["512Mi", "512Mi", "2Gi", "2Gi", "9Gi", "20Gi"])))
    return {"requests": requests, **some(rng, limits=(0.3, requests))}


def claim(rng: Random, name: str) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"metadata": {"name": name}, "spec": spec | some(rng, storageClassName=(0.4, storage_class(rng)))}


def storage_class(rng: Random) -> str:
    return rng.choice(["standard", "standard", "zone-a", "zone-a", "zone-a", "missing"])


def pod_terms(rng: Random) -> Json:
    term = {"topologyKey": rng.choice([HOST, HOST, ZONE, "rack"]), "labelSelector": OWN_PODS}
    return {REQUIRED: [term]} if rng.random() < 0.7 else {PREFERRED: [{"weight": 10, "podAffinityTerm": term}]}


def placement(rng: Random) -> Json:
    """The fields of a pod spec that choose its nodes."""
    pool = rng.choice(["general"] * 5 + ["data"] * 4 + ["gpu", "gpu", "edge", "genral"])
    zones = {"key": ZONE, "operator": rng.choice(["In", "In", "NotIn"]), "values": rng.sample("abc", rng.randint(1, 2))}
    spread = {
        "maxSkew": 1,
        "topologyKey": rng.choice([HOST, ZONE, ZONE, "rack"]),
        "whenUnsatisfiable": rng.choice(["DoNotSchedule"] * 4 + ["ScheduleAnyway"]),
        **some(rng, labelSelector=(0.9, OWN_PODS), nodeTaintsPolicy=(0.2, "Honor")),
    }
    affinity = some(
        rng,
        nodeAffinity=(0.25, {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [zones]}]}}),
        podAntiAffinity=(0.25, pod_terms(rng)),
        podAffinity=(0.08, pod_terms(rng)),
    )
    return some(
        rng,
        nodeSelector=(0.45, {"pool": pool}),
        tolerations=(0.85 if pool in ("data", "gpu") else 0.2, [{"key": "dedicated", "operator": "Exists"}]),
        affinity=(1 if affinity else 0, affinity),
        topologySpreadConstraints=(0.35, [spread]),
        priorityClassName=(0.1, "important"),
        schedulerName=(0.03, "default-scheduler"),
    )


def template(rng: Random, container: str = "app") -> Json:
    main: Json = {"name": container, "image": "app:1"}
    main |= some(rng, resources=(0.8, sizes(rng)), ports=(0.08, [{"containerPort": 80, "hostPort": 80}]))
    spec = {"containers": [main], **placement(rng)}
    if "resources" in main and spec.get("nodeSelector") == {"pool": "gpu"}:
        main["resources"].setdefault("limits", {})["nvidia.com/gpu"] = "1"
    setup = {"name": "setup", "image": "app:1", **some(rng, resources=(0.5, sizes(rng)))}
    spec |= some(rng, initContainers=(0.15, [setup]), runtimeClassName=(0.05, "sandboxed"), hostNetwork=(0.05, True))
    return {"metadata": {"labels": {"app": NAME}}, "spec": spec}


def resource(rng: Random, api: str, kind: str, spec: Json, annotations: Json) -> Json:
    namespace = rng.choice(["default"] * 6 + ["bounded", "metered"])
    return obj(api, kind, NAME, {"namespace": namespace, "annotations": annotations}, spec=spec)


def leader_worker_set(rng: Random) -> list[Json]:
    """The resource, and for some seeds an update of it that has a partition."""
    size = rng.choice([1, 2, 2, 3, 4, 4])
    group = {"size": size, "workerTemplate": template(rng)}
    group |= some(rng, leaderTemplate=(0.4, template(rng)), volumeClaimTemplates=(0.2, [claim(rng, "data")]))
    annotations = {}
    if rng.random() < 0.35:
        annotations[f"{LWS}/exclusive-topology"] = rng.choice(["rack", "rack", ZONE])
    elif size == 4 and rng.random() < 0.6:
        group["subGroupPolicy"] = {"subGroupSize": 2}
        annotations[f"{LWS}/subgroup-exclusive-topology"] = "rack"
    spec = {"replicas": rng.randint(1, 3), "leaderWorkerTemplate": group}
    spec |= some(rng, startupPolicy=(0.2, "LeaderReady"))
    created = resource(rng, "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", spec, annotations)
    if rng.random() < 0.7:
        return [created]

    updated = copy.deepcopy(created)
    pace = {"partition": rng.randint(0, 3), "maxUnavailable": 1, "maxSurge": rng.choice([0, 0, 1])}
    updated["spec"] |= {"replicas": 3, "rolloutStrategy": {"type": "RollingUpdate", "rollingUpdateConfiguration": pace}}
    plain = {"metadata": {"labels": {"app": NAME}}, "spec": {"containers": [{"name": "app", "image": "app:0"}]}}
    group.pop("leaderTemplate", None)
    group["workerTemplate"] = plain
    spec["replicas"] = 3
    return [created, updated]


def job_set(rng: Random) -> list[Json]:
    jobs: list[Json] = []
    exclusive = {f"{JOBSET}/exclusive-topology": rng.choice(["rack", ZONE])}
    exclusive |= some(rng, **{f"{JOBSET}/node-selector": (0.15, "true")})
    has_shared_claim = rng.random() < 0.15
    for name in ["first", "second"][: rng.choice([1, 1, 2])]:
        pods = rng.randint(1, 3)
        job: Json = {"parallelism": pods, "completions": rng.choice([pods, pods, 1]), "template": template(rng)}
        if has_shared_claim:
            job["template"]["spec"]["containers"][0]["volumeMounts"] = [{"name": "shared", "mountPath": "/shared"}]
        metadata = some(rng, annotations=(0.15, exclusive))
        after = [{"name": "first", "status": rng.choice(["Ready", "Complete"])}]
        jobs.append({"name": name, "replicas": rng.randint(1, 2), "template": {"metadata": metadata, "spec": job}})
        jobs[-1] |= some(rng, dependsOn=(0.5 if name == "second" else 0, after))
    spec: Json = {"replicatedJobs": jobs}
    if has_shared_claim:
        spec["volumeClaimPolicies"] = [{"templates": [claim(rng, "shared")]}]
    if "dependsOn" not in jobs[-1]:
        spec |= some(rng, startupPolicy=(0.15, {"startupPolicyOrder": "InOrder"}))
    return [resource(rng, "jobset.x-k8s.io/v1alpha2", "JobSet", spec, exclusive if rng.random() < 0.2 else {})]


def elasticsearch(rng: Random) -> list[Json]:
    node_sets = []
    topology = some(rng, topologyKey=(0.2, "rack"))
    for name in ["hot", "warm"][: rng.choice([1, 1, 2])]:
        zones = rng.sample(["a0", "b1", "c2"] if topology else ["a", "b", "c"], rng.randint(1, 3))
        node_set: Json = {"name": name, "count": rng.randint(1, 4)} | some(
            rng,
            podTemplate=(0.75, template(rng, rng.choice(["elasticsearch"] * 5 + ["proxy"]))),
            resources=(0.2, {"requests": sizes(rng)["requests"]}),
            zoneAwareness=(0.4, topology | some(rng, zones=(0.5, zones))),
            volumeClaimTemplates=(0.3, [claim(rng, "elasticsearch-data")]),
        )
        if "podTemplate" in node_set and "volumeClaimTemplates" not in node_set:
            node_set["podTemplate"]["spec"] |= some(
                rng, volumes=(0.3, [{"name": "elasticsearch-data", "emptyDir": {}}])
            )
        node_sets.append(node_set)
    spec = {"version": "9.1.0", "nodeSets": node_sets}
    return [resource(rng, "elasticsearch.k8s.elastic.co/v1", "Elasticsearch", spec, {})]


def postgres_cluster(rng: Random) -> list[Json]:
    def storage() -> Json:
        disk = {"size": "1Gi", **some(rng, storageClass=(0.3, storage_class(rng)))}
        return disk | some(rng, pvcTemplate=(0.2, claim(rng, "")["spec"]))

    fields = placement(rng)
    written = fields.pop("affinity", {})
    names = {"podAffinity": "additionalPodAffinity", "podAntiAffinity": "additionalPodAntiAffinity"}
    affinity = {names.get(key, key): value for key, value in written.items()}
    affinity |= {key: fields.pop(key) for key in ("nodeSelector", "tolerations") if key in fields}
    affinity |= some(
        rng,
        enablePodAntiAffinity=(0.3, rng.random() < 0.5),
        podAntiAffinityType=(0.6, rng.choice(["required", "required", "preferred"])),
        topologyKey=(0.4, rng.choice([ZONE, "rack"])),
    )
    spec = {"instances": rng.randint(1, 4), "storage": storage(), "affinity": affinity, **fields}
    spec |= some(
        rng,
        inheritedMetadata=(0.9, {"labels": {"app": NAME}}),
        resources=(0.7, sizes(rng)),
        walStorage=(0.2, storage()),
        tablespaces=(0.1, [{"name": "archive", "storage": storage()}]),
        ephemeralVolumeSource=(0.1, {"volumeClaimTemplate": {"spec": claim(rng, "")["spec"]}}),
    )
    return [resource(rng, "postgresql.cnpg.io/v1", "Cluster", spec, {})]
