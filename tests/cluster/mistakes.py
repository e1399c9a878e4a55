"""Generated workloads with mistakes that get them denied."""

from __future__ import annotations

import copy

from controlplane import Json
from objects import HOST, REQUIRED, ZONE, containers, node, obj, pod, policy, term
from rollouts import Case
from updates import container, request

MISTAKES = ["label", "key", "zone", "spot", "unit", "too large", "device", "replicas", "replicas", "rules",
            "operator", "topology key", "class", "policy", "affinity"]  # fmt: skip
SPOT = {"key": "spot", "value": "true", "effect": "NoSchedule"}


class Mistaken(Case):
    """`new` has the mistakes. It is a new workload, an update of `old`, or in the cluster already: that is its `arrival`."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrival = self.choice(["new", "new", "update", "update", "stored"])
        for one in self.nodes:
            one["metadata"]["labels"]["team"] = "docs"
        self.nodes.append(node(f"{self.name}-spot", {"case": self.name, "capacity": "SPOT", ZONE: self.name}, [SPOT]))
        self.new = copy.deepcopy(self.old)
        container(self.new)["image"] = "app:2"
        # A stored workload has passed the API server, and the policy keeps its pods to the nodes of the case.
        possible = [one for one in MISTAKES if self.arrival != "stored" or one not in ("operator", "policy")]
        self.mistakes = sorted(self.sample(possible, self.choice([1, 1, 2, 3])), key=lambda one: one != "rules")
        for mistake in self.mistakes:
            self.make(mistake)
        self.surroundings = [obj("v1", "Namespace", self.name), *self.nodes, *self.others()]

    def make(self, mistake: str) -> None:
        spec = self.new["spec"]["template"]["spec"]
        selectors = {
            "label": {"team": "doc"},
            "key": {"taem": "docs"},
            "zone": {ZONE: "gone"},
            "spot": {"capacity": "spot"},
        }
        if mistake in selectors:
            spec["nodeSelector"] |= selectors[mistake]
        elif mistake == "unit":
            container(self.new)["resources"] = {"requests": {"cpu": self.choice([100, 250, "500"])}}
        elif mistake == "too large":
            request(self.new, self.choice([2500, 4500, 9000]))
        elif mistake == "device":
            container(self.new)["resources"]["limits"] = {"nvidia.com/gpu": 1}
        elif mistake == "replicas" and self.kind != "DaemonSet":
            self.new["spec"]["replicas"] += self.choice([2, 4, 8])
        elif mistake == "rules":
            spec |= self.rules()
            container(self.new)["image"] = "app:2"
        elif mistake == "operator":
            spec["tolerations"] = [{"key": "other", "operator": "exists"}]
        elif mistake == "topology key":
            spec.setdefault("affinity", {})["podAffinity"] = {REQUIRED: [term(self.name, HOST.replace("name", "nmae"))]}
        elif mistake == "class":
            spec["priorityClassName"] = "ordnary"
        elif mistake == "policy":
            del spec["nodeSelector"]["case"]
        elif mistake == "affinity":
            terms = [{"matchExpressions": [{"key": "team", "operator": "In", "values": ["Docs"]}]}]
            spec.setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}

    def others(self) -> list[Json]:
        inside = {"namespace": self.name}
        match = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.name}}}
        others = [policy(self.name, match=match, require={"nodes": {"matchLabels": {"case": self.name}}})]
        if self.random() < 0.35:
            hard = self.choice(
                [{"requests.cpu": str(self.randint(2, 6))}, {"pods": str(self.size + self.randint(0, 1))}]
            )
            others.append(obj("v1", "ResourceQuota", "team", inside, spec={"hard": hard}))
        if self.random() < 0.15:
            limits = [{"type": "Container", "max": {"cpu": "1500m"}}]
            others.append(obj("v1", "LimitRange", "team", inside, spec={"limits": limits}))
        if self.random() < 0.2:
            others.append(pod(self.name, nodeName=self.nodes[0]["metadata"]["name"], containers=containers("1")))
        return others
