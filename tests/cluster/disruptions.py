"""Generated workloads on a few nodes of their own, and a drain or a loss of some of those nodes."""

from __future__ import annotations

import contextlib
from collections import Counter
from random import Random

from controlplane import ApiError, ControlPlane, Json, path_of
from kubelets import UNREADY, Kubelets
from objects import HOST, REQUIRED, ZONE, containers, deployment, node, obj, term

PRIORITY_CLASSES = [
    obj("scheduling.k8s.io/v1", "PriorityClass", "low", value=-10),
    obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=100),
    obj("scheduling.k8s.io/v1", "PriorityClass", "polite", value=100, preemptionPolicy="Never"),
]
CORDON = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]


class Case(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.name = f"case-{seed}"
        zones = "abc"[: self.choice([2, 3, 3])]
        self.nodes = [self.node(index, zones[index % len(zones)]) for index in range(self.randint(2, 6))]
        self.storage: list[Json] = []
        self.workloads: list[Json] = []
        for name in ["web", "api", "db", "cache"][: self.randint(1, 4)]:
            self.workloads.append(self.workload(name))
        self.budgets = [self.budget(item) for item in self.workloads if self.random() < 0.45]
        if self.random() < 0.06:
            self.budgets.append(self.budget(self.workloads[0], "all"))

        self.verb = self.choice(["drain", "drain", "lose"])
        self.deletes = self.random() < (0.3 if self.verb == "lose" else 0.1)
        if self.verb == "lose" or self.random() < 0.3:
            zone = self.choice(self.nodes)["metadata"]["labels"][ZONE]
            self.targets = [item for item in self.nodes if item["metadata"]["labels"][ZONE] == zone]
            self.words = ["-l", f"{ZONE}={zone}"]
        else:
            self.targets = self.sample(self.nodes, self.choice([1, 1, 2]))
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
        kind = self.choice(["Deployment"] * 12 + ["StatefulSet"] * 5 + ["Job", "DaemonSet", "Pod"])
        item = deployment(name, self.randint(1, len(self.nodes) + 1), self.name, **self.rules(name)) | {"kind": kind}
        spec = item["spec"]
        template = spec["template"]
        template["metadata"]["labels"] |= {"tier": "all", **({"crashes": ""} if self.random() < 0.06 else {})}
        if kind == "Pod":
            return obj("v1", "Pod", name, {"namespace": self.name, **template["metadata"]}, spec=template["spec"])
        if kind == "Job":
            template["spec"]["restartPolicy"] = "Never"
            job = {"parallelism": self.randint(1, 2), "backoffLimit": self.choice([0, 6]), "template": template}
            return obj("batch/v1", "Job", name, {"namespace": self.name}, spec=job)
        if kind == "DaemonSet":
            del spec["replicas"]
            template["spec"].pop("topologySpreadConstraints", None)
        if kind == "StatefulSet":
            spec["podManagementPolicy"] = self.choice(["OrderedReady", "Parallel"])
            if self.random() < 0.5:
                self.add_volumes(item)
        return item

    def add_volumes(self, item: Json) -> None:
        claim = {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "",
            "resources": {"requests": {"storage": "1Gi"}},
        }
        item["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
        key = self.choice([HOST, ZONE, ZONE])
        for ordinal in range(item["spec"]["replicas"]):
            name = f"data-{item['metadata']['name']}-{ordinal}"
            place = self.nodes[ordinal % len(self.nodes)]["metadata"]["labels"][key]
            terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [place]}]}]
            volume: Json = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "local": {"path": "/data"},
                      "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}  # fmt: skip
            volume["claimRef"] = {"namespace": self.name, "name": name}
            self.storage.append(obj("v1", "PersistentVolume", f"{self.name}-{name}", spec=volume))
            bound = claim | {"volumeName": f"{self.name}-{name}"}
            self.storage.append(obj("v1", "PersistentVolumeClaim", name, {"namespace": self.name}, spec=bound))

    def budget(self, item: Json, tier: str = "") -> Json:
        name, replicas = item["metadata"]["name"], item["spec"].get("replicas", 1)
        bounds: list[Json] = [{"maxUnavailable": value} for value in (1, 1, 1, 1, 2, "25%", 0)]
        bounds += [{"minAvailable": value} for value in (1, max(replicas - 1, 1), replicas, "50%")]
        spec = {"selector": {"matchLabels": {"tier": tier} if tier else {"app": name}}, **self.choice(bounds)}
        if self.random() < 0.3:
            spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
        return obj("policy/v1", "PodDisruptionBudget", tier or name, {"namespace": self.name}, spec=spec)

    def age(self, plane: ControlPlane) -> None:
        """What happens to a namespace once its pods run: one of them turns unready, or its quota is lowered."""
        pods = [pod for pod in plane.pods(self.name) if pod["status"]["phase"] == "Running"]
        if pods and self.random() < 0.15:
            plane.call("PATCH", f"{path_of(self.choice(pods) | {'apiVersion': 'v1', 'kind': 'Pod'})}/status", UNREADY)
        if self.random() < 0.12:
            hard = {"pods": str(max(len(plane.pods(self.name)) - self.choice([0, 1, 2]), 1))}
            plane.create(obj("v1", "ResourceQuota", "team", {"namespace": self.name}, spec={"hard": hard}))

    def disrupt(self, plane: ControlPlane, kubelets: Kubelets) -> None:
        """Does what kubectl and the node lifecycle controller do to the nodes."""
        self.old_pods = {pod["metadata"]["uid"] for pod in self.pods_on_targets(plane)}
        if self.verb == "lose":
            kubelets.lost |= self.target_names
        for item in self.targets:
            taints = item["spec"]["taints"] + (CORDON if self.verb == "drain" else UNREACHABLE)
            plane.call("PATCH", path_of(item), {"spec": {"taints": taints, "unschedulable": self.verb == "drain"}})
        if self.verb == "lose":
            for pod in self.pods_on_targets(plane):
                with contextlib.suppress(ApiError):
                    plane.call("PATCH", f"{self.path_of_pod(pod)}/status", UNREADY)

    def go_on(self, plane: ControlPlane) -> None:
        """One round of evictions. Once the nodes are empty or lost, it deletes them if the case does."""
        left = self.unevicted(plane)
        for pod in left:
            eviction = obj("policy/v1", "Eviction", pod["metadata"]["name"], {"namespace": self.name})
            with contextlib.suppress(ApiError):
                plane.call("POST", f"{self.path_of_pod(pod)}/eviction", eviction)
        if self.deletes and not left:
            for item in self.targets:
                with contextlib.suppress(ApiError):
                    plane.call("DELETE", path_of(item))
            for pod in self.pods_on_targets(plane):
                with contextlib.suppress(ApiError):
                    plane.call("DELETE", self.path_of_pod(pod), {"gracePeriodSeconds": 0})

    def path_of_pod(self, pod: Json) -> str:
        return f"/api/v1/namespaces/{self.name}/pods/{pod['metadata']['name']}"

    def pods_on_targets(self, plane: ControlPlane) -> list[Json]:
        return [pod for pod in plane.pods(self.name) if pod["spec"].get("nodeName") in self.target_names]

    def unevicted(self, plane: ControlPlane) -> list[Json]:
        def is_to_go(pod: Json) -> bool:
            is_daemon = any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))
            is_going = "deletionTimestamp" in pod["metadata"]
            return pod["metadata"]["uid"] in self.old_pods and not is_daemon and not is_going

        return [pod for pod in self.pods_on_targets(plane) if is_to_go(pod)] if self.verb == "drain" else []

    def running(self, plane: ControlPlane, lost: set[str]) -> Counter[str]:
        """How many pods of each workload have a node that works."""
        pods = [pod for pod in plane.pods(self.name) if "deletionTimestamp" not in pod["metadata"]]
        on_nodes = [pod for pod in pods if "nodeName" in pod["spec"] and pod["spec"]["nodeName"] not in lost]
        return Counter(pod["metadata"]["labels"]["app"] for pod in on_nodes)
