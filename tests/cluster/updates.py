"""Generated updates that change several fields at once, of workloads that are often in trouble already."""

from __future__ import annotations

import copy
import json
from collections.abc import Sequence
from pathlib import Path

from controlplane import ControlPlane, Json, path_of
from guard import run
from kubelets import CRASHING, OUT_OF_TOUCH, Kubelets, path_of_pod
from objects import containers, obj, pod
from rollouts import Case

# Each with its odds.
TROUBLES = {"too large": 0.12, "typo": 0.05, "crashing": 0.08, "one crashing": 0.12, "terminating": 0.12,
            "failed rollout": 0.2, "lost node": 0.08, "autoscaler": 0.12, "quota": 0.3, "neighbour": 0.3}  # fmt: skip
MILLICORES = [100, 500, 900, 1000, 1500]
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]


def container(item: Json) -> Json:
    first: Json = item["spec"]["template"]["spec"]["containers"][0]
    return first


def request(item: Json, millicores: int) -> None:
    container(item)["resources"] = {"requests": {"cpu": f"{millicores}m"}}


def requested(item: Json) -> int:
    return int(container(item)["resources"]["requests"]["cpu"].removesuffix("m"))


class Update(Case):
    """`old` is created, `failed` may be applied over it, and `new` is the update that is judged."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.troubles = {name for name, odds in TROUBLES.items() if self.random() < odds}
        if self.kind == "DaemonSet":
            self.troubles.discard("autoscaler")
        if self.kind == "StatefulSet":
            self.old["spec"]["podManagementPolicy"] = self.choice(["OrderedReady", "Parallel"])
            self.old["spec"]["updateStrategy"] = self.choice([{}, {"type": "RollingUpdate"}])
        healthy = copy.deepcopy(self.old)
        for trouble in ("too large", "typo", "crashing"):
            if trouble in self.troubles:
                self.spoil(self.old, trouble)

        self.failed: Json | None = None
        if "failed rollout" in self.troubles:
            self.failed = copy.deepcopy(self.old)
            container(self.failed)["image"] = "app:failed"
            self.spoil(self.failed, self.choice(["too large", "typo", "crashing"]))
        self.new = self.update(healthy)
        self.surroundings = [obj("v1", "Namespace", self.name), *self.nodes, *self.others()]

    def spoil(self, item: Json, trouble: str) -> None:
        template = item["spec"]["template"]
        if trouble == "too large":
            request(item, self.choice([1900, 2500, 3500]))
        elif trouble == "typo":
            template["spec"]["nodeSelector"]["disk"] = "sdd"
        else:
            template["metadata"]["labels"]["crashes"] = ""

    def update(self, healthy: Json) -> Json:
        is_rollback = self.failed is not None and healthy == self.old and self.random() < 0.3
        if is_rollback:
            return healthy
        new, spec = healthy, healthy["spec"]
        changes = self.sample(["replicas", "replicas", "size", "size", "rules", "strategy"], self.randint(1, 3))
        if "rules" in changes:
            spec["template"]["spec"] = {"nodeSelector": {"case": self.name}, **self.rules()}
        if "size" in changes:
            request(new, self.choice(MILLICORES))
        if "replicas" in changes and self.kind != "DaemonSet":
            spec["replicas"] = max(1, spec["replicas"] + self.choice([-2, -1, 1, 1, 2, 3]))
        if "strategy" in changes and self.kind == "Deployment":
            spec["strategy"] = self.strategy()
        if self.failed or spec["template"] != self.old["spec"]["template"] or self.random() < 0.8:
            container(new)["image"] = "app:2"
        return new

    def pods_of(self, item: Json) -> int:
        return int(item["spec"].get("replicas", self.size))

    def others(self) -> list[Json]:
        others = []
        inside = {"namespace": self.name}
        if "quota" in self.troubles:
            larger = max(self.old, self.new, key=lambda item: requested(item) * self.pods_of(item))
            pods = max(1, self.pods_of(larger) + self.choice([-1, 0, 0, 0, 1, 1]))
            hard = self.choice([{"requests.cpu": f"{pods * requested(larger)}m"}] * 3 + [{"pods": str(pods)}])
            others.append(obj("v1", "ResourceQuota", "team", inside, spec={"hard": hard}))
        if "neighbour" in self.troubles:
            node_name = self.choice(self.nodes)["metadata"]["name"]
            others.append(pod(self.name, nodeName=node_name, containers=containers(self.choice(["1", "1900m"]))))
            others[-1]["metadata"]["labels"] = {}
        if "autoscaler" in self.troubles:
            fewest = max(1, self.pods_of(self.old) + self.choice([-1, 0, 0, 1]))
            target = {"apiVersion": "apps/v1", "kind": self.kind, "name": self.name}
            spec = {"scaleTargetRef": target, "minReplicas": fewest, "maxReplicas": fewest + self.choice([1, 3])}
            others.append(obj("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", inside, spec=spec))
        return others

    def age(self, plane: ControlPlane, kubelets: Kubelets) -> None:
        """What happens to the pods that run."""
        running = [one for one in plane.pods(self.name) if one["status"]["phase"] == "Running"]
        if not running:
            return
        if "one crashing" in self.troubles:
            plane.call("PATCH", f"{path_of_pod(self.choice(running))}/status", CRASHING)
        if "lost node" in self.troubles:
            name = self.choice(running)["spec"]["nodeName"]
            kubelets.lost.add(name)
            plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": UNREACHABLE}})
            are_evicted = self.kind != "DaemonSet" and self.random() < 0.5
            for one in running:
                if one["spec"]["nodeName"] == name:
                    plane.call("PATCH", f"{path_of_pod(one)}/status", OUT_OF_TOUCH)
                    if are_evicted:
                        plane.call("DELETE", path_of_pod(one))
        elif "terminating" in self.troubles:
            one = self.choice(running)
            kubelets.slow.add(one["metadata"]["uid"])
            plane.call("DELETE", path_of_pod(one))

    def has_finished(self, plane: ControlPlane, lost_nodes: set[str]) -> bool:
        item = plane.call("GET", path_of(self.new))
        wanted = item["spec"].get("replicas", item["status"].get("desiredNumberScheduled"))
        pods = [one for one in plane.pods(self.name) if "deletionTimestamp" not in one["metadata"]]
        if self.kind == "DaemonSet":
            pods = [one for one in pods if one["spec"].get("nodeName") not in lost_nodes]
        states = [(one["spec"]["containers"][0]["image"], one["status"]["phase"]) for one in pods]
        return bool(states == [(container(self.new)["image"], "Running")] * wanted)


def save(plane: ControlPlane, cases: Sequence[Case], folder: str) -> None:
    """The cluster and the input of each case, for `check` to be run on later."""
    snapshot = run("snapshot", "--kubeconfig", plane.kubeconfig).stdout
    for case in cases:
        Path(folder, f"{case.name}.cluster.json").write_text(snapshot)
        Path(folder, f"{case.name}.json").write_text(json.dumps(case.new))
