"""Generated workloads on a few nodes of their own, and a drain or a loss of some of those nodes."""

from __future__ import annotations

from random import Random

from controlplane import Json
from objects import HOST, REQUIRED, ZONE, containers, deployment, node, obj, policy, term

PRIORITY_CLASSES = [
    obj("scheduling.k8s.io/v1", "PriorityClass", "low", value=-10),
    obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
    obj("scheduling.k8s.io/v1", "PriorityClass", "polite", value=100, preemptionPolicy="Never"),
]
LOCAL_CLASS = obj("storage.k8s.io/v1", "StorageClass", "local", provisioner="kubernetes.io/no-provisioner",
                  volumeBindingMode="WaitForFirstConsumer")  # fmt: skip
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
ON_DISRUPTION = {"onPodConditions": [{"type": "DisruptionTarget"}]}
ON_SIGNAL = {"onExitCodes": {"operator": "In", "values": [137, 143]}}
ON_OTHER_CODE = {"onExitCodes": {"operator": "In", "values": [42]}}


def local_volume(name: str, key: str, place: str, **more: Json | str) -> Json:
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [place]}]}]
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}  # fmt: skip
    return obj("v1", "PersistentVolume", name, spec=spec | more)


class Case(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.name = f"case-{seed}"
        zones = "abc"[: self.choice([1, 2, 2, 3, 3, 3])]
        self.nodes = [self.node(index, zones[index % len(zones)]) for index in range(self.randint(2, 6))]
        self.storage: list[Json] = []
        self.workloads: list[Json] = []
        for name in ["web", "api", "db", "cache"][: self.randint(1, 4)]:
            self.workloads.append(self.workload(name))
        self.budgets = [self.budget(item) for item in self.workloads if self.random() < 0.45]
        if self.random() < 0.06:
            self.budgets.append(self.budget(self.workloads[0], "all"))

        self.policies = [self.policy()] if self.random() < 0.15 else []

        self.verb = self.choice(["drain", "drain", "lose"])
        self.deletes = self.random() < (0.3 if self.verb == "lose" else 0.1)
        if len(zones) > 1 and self.random() < (0.7 if self.verb == "lose" else 0.3):
            zone = self.choice(self.nodes)["metadata"]["labels"][ZONE]
            self.targets = [item for item in self.nodes if item["metadata"]["labels"][ZONE] == zone]
            self.words = ["-l", f"{ZONE}={zone}"]
        else:
            sizes = [1, 1, 2] if self.verb == "drain" else [1, 2, 3, 3, 4]
            self.targets = self.sample(self.nodes, min(len(self.nodes), self.choice(sizes)))
            self.words = [item["metadata"]["name"] for item in self.targets]
        self.target_names = {item["metadata"]["name"] for item in self.targets}

    def arguments(self) -> list[str]:
        return [self.verb, *self.words, *["--delete"] * self.deletes]

    def node(self, index: int, zone: str) -> Json:
        labels = {"case": self.name, ZONE: f"{self.name}-{zone}", "disk": self.choice(["ssd", "ssd", "hdd"])}
        taints = [{"key": "reserved", "effect": "NoSchedule"}] if index > 1 and self.random() < 0.1 else []
        return node(f"{self.name}-{index}", labels, taints, cpu=self.choice(["2", "4", "4"]))

    def rules(self, name: str) -> Json:
        cpu = self.choice(["100m", "100m", "500m", "900m", "1500m"])
        spec: Json = {"nodeSelector": {"case": self.name}, "containers": containers(cpu=cpu)}
        others = [item["metadata"]["name"] for item in self.workloads]
        choices = ["anti", "anti", "spread", "spread", "disk", "port", "priority", "priority", "beside", "away", "any"]
        for rule in self.sample(choices, self.choice([0, 1, 1, 1, 2])):
            key = self.choice([HOST, HOST, ZONE])
            if rule == "spread":
                hard = {"maxSkew": self.choice([1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"}
                more: list[Json] = [
                    {},
                    {},
                    {"nodeTaintsPolicy": "Honor"},
                    {"nodeTaintsPolicy": "Honor", "minDomains": 3},
                ]
                spec["topologySpreadConstraints"] = [term(name, self.choice([key, ZONE])) | hard | self.choice(more)]
            elif rule == "disk":
                spec["nodeSelector"]["disk"] = "ssd"
            elif rule == "port":
                spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
            elif rule == "priority":
                spec["priorityClassName"] = self.choice(["low", "high", "high", "polite"])
            elif rule == "any" and self.random() < 0.5:
                spec["tolerations"] = [{"operator": "Exists"}]
            elif rule == "anti" or rule != "any" and others:
                field = "podAffinity" if rule == "beside" else "podAntiAffinity"
                spec.setdefault("affinity", {})[field] = {
                    REQUIRED: [term(name if rule == "anti" else self.choice(others), key)]
                }
        return spec

    def workload(self, name: str) -> Json:
        kind = self.choice(["Deployment"] * 11 + ["StatefulSet"] * 5 + ["Job", "Pod"] * 3 + ["DaemonSet"])
        item = deployment(name, self.randint(1, len(self.nodes) + 1), self.name, **self.rules(name)) | {"kind": kind}
        spec = item["spec"]
        template = spec["template"]
        template["metadata"]["labels"] |= {"tier": "all", **({"crashes": ""} if self.random() < 0.06 else {})}
        if kind != "DaemonSet" and self.random() < 0.1:
            self.add_free_volumes(item)
        if kind == "Pod":
            if self.random() < 0.5:
                template["spec"]["restartPolicy"] = "Never"
                template["metadata"]["labels"]["ends"] = ""
            return obj("v1", "Pod", name, {"namespace": self.name, **template["metadata"]}, spec=template["spec"])
        if kind == "Job":
            template["spec"]["restartPolicy"] = "Never"
            return obj("batch/v1", "Job", name, {"namespace": self.name}, spec=self.job() | {"template": template})
        if kind == "DaemonSet":
            del spec["replicas"]
            template["spec"].pop("topologySpreadConstraints", None)
        if kind == "Deployment":
            spec["progressDeadlineSeconds"] = 2
        if kind == "StatefulSet":
            spec["podManagementPolicy"] = self.choice(["OrderedReady", "Parallel"])
            spec["updateStrategy"] = self.choice([{}, {"type": "RollingUpdate"}, {"rollingUpdate": {"partition": 1}}])
            if "volumes" not in template["spec"] and self.random() < 0.4:
                self.add_bound_volumes(item)
        return item

    def job(self) -> Json:
        spec: Json = {"parallelism": self.randint(1, 2)}
        actions = ["Ignore", "Count", "FailJob"]
        if self.random() < 0.4:
            spec |= {"completions": 2, "completionMode": "Indexed", "backoffLimitPerIndex": self.choice([0, 1])}
            actions.append("FailIndex")
        else:
            spec["backoffLimit"] = self.choice([0, 6])
        if self.random() < 0.5:
            causes: list[Json] = self.sample([ON_DISRUPTION, ON_SIGNAL, ON_OTHER_CODE], self.randint(1, 2))
            spec["podFailurePolicy"] = {"rules": [cause | {"action": self.choice(actions)} for cause in causes]}
        return spec

    def add_bound_volumes(self, item: Json) -> None:
        claim = CLAIM | {"storageClassName": ""}
        item["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
        key = self.choice([HOST, ZONE, ZONE])
        for ordinal in range(item["spec"]["replicas"]):
            name = f"data-{item['metadata']['name']}-{ordinal}"
            place = self.nodes[ordinal % len(self.nodes)]["metadata"]["labels"][key]
            reference = {"namespace": self.name, "name": name}
            self.storage.append(local_volume(f"{self.name}-{name}", key, place, claimRef=reference))
            bound = claim | {"volumeName": f"{self.name}-{name}"}
            self.storage.append(obj("v1", "PersistentVolumeClaim", name, {"namespace": self.name}, spec=bound))

    def add_free_volumes(self, item: Json) -> None:
        """Each pod takes one of them, and so does each replacement."""
        ephemeral = {"volumeClaimTemplate": {"spec": CLAIM | {"storageClassName": "local"}}}
        item["spec"]["template"]["spec"]["volumes"] = [{"name": "scratch", "ephemeral": ephemeral}]
        for index in range(item["spec"]["replicas"] + self.randint(0, 3)):
            name, place = f"{self.name}-{item['metadata']['name']}-{index}", self.choice(self.nodes)["metadata"]["name"]
            self.storage.append(local_volume(name, HOST, place, storageClassName="local"))

    def policy(self) -> Json:
        """It comes into force when the pods run already."""
        on_ssd = {"matchLabels": {"disk": "ssd"}}
        specs: list[Json] = [
            {"defaults": {"nodeSelector": {"disk": "ssd"}}},
            {"require": {"nodes": on_ssd}},
            {"require": {"nodes": on_ssd}, "denyControllerPods": True},
        ]
        namespaces = {"matchLabels": {"kubernetes.io/metadata.name": self.name}}
        return policy(self.name, match={"namespaceSelector": namespaces}, **self.choice(specs))

    def budget(self, item: Json, tier: str = "") -> Json:
        name, replicas = item["metadata"]["name"], item["spec"].get("replicas", 1)
        bounds: list[Json] = [{"maxUnavailable": value} for value in (1, 1, 1, 1, 2, "25%", 0)]
        bounds += [{"minAvailable": value} for value in (1, max(replicas - 1, 1), replicas, "50%")]
        spec = {"selector": {"matchLabels": {"tier": tier} if tier else {"app": name}}, **self.choice(bounds)}
        if self.random() < 0.3:
            spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
        return obj("policy/v1", "PodDisruptionBudget", tier or name, {"namespace": self.name}, spec=spec)
