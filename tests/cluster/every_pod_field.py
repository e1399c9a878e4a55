"""Pods that set every field that the view reads, up to Kubernetes 1.34. Run it to record their list in both encodings."""

from __future__ import annotations

import contextlib
import json
import subprocess
from collections.abc import Iterator

from controlplane import ROOT, ControlPlane, Json, path_of, wait_for
from objects import HOST, PREFERRED, REQUIRED, ZONE, containers, obj, owned_by, pod, term

# The first release in which each gate can be switched on.
GATES = {"DynamicResourceAllocation": 31, "InPlacePodVerticalScaling": 31, "PodLevelResources": 32,
         "ContainerRestartRules": 34}  # fmt: skip
AMOUNTS = {"cpu": "1500m", "memory": "1Gi"}
SELECTOR = {"matchLabels": {"tier": ""}, "matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["", "b"]}]}


def placed() -> Json:
    by_label = {"matchExpressions": [{"key": ZONE, "operator": "Exists"}]}
    by_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    wide = {"labelSelector": SELECTOR, "topologyKey": ZONE, "namespaces": ["other"], "namespaceSelector": {},
            "matchLabelKeys": ["app"], "mismatchLabelKeys": ["tenant"]}  # fmt: skip
    terms = {REQUIRED: [wide, {"topologyKey": HOST}], PREFERRED: [{"weight": 7, "podAffinityTerm": term("db")}]}
    nodes = {REQUIRED: {"nodeSelectorTerms": [by_label, by_name, {}]}, PREFERRED: [{"weight": 1, "preference": {}}]}
    spread = {"maxSkew": 2, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": SELECTOR,
              "minDomains": 3, "nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor", "matchLabelKeys": ["app"]}  # fmt: skip
    tolerations = [{"operator": "Exists"}, {"key": "a", "value": "b", "effect": "NoExecute", "tolerationSeconds": 0}]
    affinity = {"nodeAffinity": nodes, "podAffinity": terms, "podAntiAffinity": {REQUIRED: [term("web")]}}
    item = pod("placed", nodeSelector={"pool": ""}, affinity=affinity, tolerations=tolerations,
               topologySpreadConstraints=[spread], schedulerName="other", priorityClassName="low", os={"name": "linux"},
               runtimeClassName="sandbox", serviceAccountName="web", activeDeadlineSeconds=9, hostUsers=False)  # fmt: skip
    item["metadata"]["annotations"] = {"placement-guard.io/ignore": "pending", "note": "é"}
    return item | {"status": {"nominatedNodeName": "a"}}


def with_volumes() -> Json:
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "selector": SELECTOR,
             "storageClassName": "", "volumeMode": "Filesystem", "volumeName": "disk", "volumeAttributesClassName": "fast"}  # fmt: skip
    metadata = {"annotations": {"volume.beta.kubernetes.io/storage-class": "old"}}
    volumes = [
        {"name": "token", "secret": {"secretName": "token"}},
        {"name": "cache", "emptyDir": {"medium": "Memory"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data", "readOnly": True}},
        {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"metadata": metadata, "spec": claim}}},
    ]
    return pod("with-volumes", volumes=volumes, schedulingGates=[{"name": "example.com/wait"}])


def running(minor: int) -> Json:
    ports = [{"containerPort": 53, "hostPort": 53, "hostIP": "10.0.0.1", "protocol": "UDP"}]
    resources = {"requests": AMOUNTS, "limits": AMOUNTS, "claims": [{"name": "gpu", "request": "first"}]}
    rules = [{"action": "Restart", "exitCodes": {"operator": "In", "values": [1]}}]
    restarts: Json = {"restartPolicy": "Never", "restartPolicyRules": rules} if minor >= 34 else {}
    claims = [{"name": "gpu", "resourceClaimName": "gpu"}, {"name": "nic", "resourceClaimTemplateName": "nic"}]
    command_line: Json = {"command": ["run", "--startup-taint=a"], "args": ["--token=secret", "--status-taint", "b"]}
    item = pod("running", nodeName="a", hostNetwork=True, resourceClaims=claims,
               containers=containers(ports=ports, resources=resources, **command_line, **restarts),
               initContainers=[{"name": "proxy", "image": "proxy", "restartPolicy": "Always"}],
               resources={"requests": {"cpu": "2"}})  # fmt: skip
    item["metadata"]["finalizers"] = ["example.com/keep"]
    held = {"resources": {"requests": {"cpu": "3"}}, "allocatedResources": {"cpu": "4"}}
    waiting = {"name": "proxy", "state": {"waiting": {"reason": "ErrImagePull"}}}
    condition = {"type": "PodResizePending", "status": "True", "reason": "Deferred"}
    status = {"phase": "Running", "conditions": [condition], "initContainerStatuses": [waiting],
              "containerStatuses": [{"name": "app", "state": {"running": {}}, **held}]}  # fmt: skip
    return item | {"status": status}


def replica(index: int) -> Json:
    item = pod(f"web-{index}", nodeName=f"node-{index}", volumes=[{"name": f"token-{index}", "projected": {}}])
    item["metadata"] |= {"labels": {"app": "web"}, "generateName": "web-"}
    return owned_by(item, obj("apps/v1", "ReplicaSet", "web", {"uid": "1"}))


@contextlib.contextmanager
def plane() -> Iterator[ControlPlane]:
    minor = int(subprocess.check_output(["kube-apiserver", "--version"], text=True).split(".")[1])
    gates = ",".join(f"{gate}=true" for gate, since in GATES.items() if minor >= since)
    with ControlPlane(f"--feature-gates={gates}") as plane:
        plane.create(obj("scheduling.k8s.io/v1", "PriorityClass", "low", value=-5, preemptionPolicy="Never"))
        plane.create(obj("node.k8s.io/v1", "RuntimeClass", "sandbox", handler="runsc", overhead={"podFixed": AMOUNTS}))
        wait_for(
            "the classes", lambda: not plane.refusal(pod("probe", priorityClassName="low", runtimeClassName="sandbox"))
        )
        for item in [placed(), with_volumes(), running(minor), replica(0), replica(1)]:
            plane.create(item)
        plane.call("DELETE", path_of(running(minor)))
        cached = "/api/v1/pods?resourceVersion=0"
        wait_for("the cache", lambda: plane.call("GET", cached)["items"] == plane.pods("default"))
        yield plane


def main() -> None:
    with plane() as recorded:
        stem = ROOT / "tests/corpus/pod-list/pods"
        stem.with_suffix(".pb").write_bytes(recorded.protobuf("/api/v1/pods"))
        stem.with_suffix(".json").write_text(json.dumps(recorded.call("GET", "/api/v1/pods")) + "\n")


if __name__ == "__main__":
    main()
