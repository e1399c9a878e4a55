"""Records how generated resources fare under their real operator, into tests/corpus/generated-operators."""

from __future__ import annotations

import base64
import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import resources
from recording import install, kubectl, only, reduce_pod, trim, write_list
from stand_ins import PostgresKubelets, provision

from controlplane import ROOT, ApiError, ControlPlane, Json, collection, path_of, wait_for
from kubelets import SUCCEEDED, Kubelets, path_of_pod
from objects import obj

CORPUS = ROOT / "tests/corpus/generated-operators"
WEBHOOK_PORT = 9443
# CloudNativePG looks again after five seconds, so a resource is taken to be stuck after somewhat more.
QUIET_SECONDS = 8
MAX_SECONDS = 120


def has_leader_worker_set_run(stored: Json, _: list[Json]) -> bool:
    spec, status = stored["spec"], stored.get("status", {})
    partition = spec["rolloutStrategy"]["rollingUpdateConfiguration"].get("partition", 0)
    is_current = status.get("observedGeneration") == stored["metadata"]["generation"]
    is_updated = status.get("updatedReplicas", 0) >= spec["replicas"] - partition
    return bool(is_current and is_updated and status.get("readyReplicas", 0) >= spec["replicas"])


def has_job_set_run(stored: Json, _: list[Json]) -> bool:
    return bool(stored.get("status", {}).get("terminalState") == "Completed")


def has_elasticsearch_run(stored: Json, running: list[Json]) -> bool:
    return bool(len(running) == sum(node_set["count"] for node_set in stored["spec"]["nodeSets"]))


def has_postgres_run(stored: Json, running: list[Json]) -> bool:
    return bool(len(running) == stored["spec"]["instances"])


def config_flags(plane: ControlPlane, api: str) -> list[str]:
    config = {
        "apiVersion": api,
        "kind": "Configuration",
        "leaderElection": {"leaderElect": False},
        "internalCertManagement": {"enable": False},
        "webhook": {"host": "127.0.0.1", "port": WEBHOOK_PORT, "certDir": str(plane.dir)},
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": "127.0.0.1:8081"},
    }
    (plane.dir / "operator.json").write_text(json.dumps(config))
    return [f"--config={plane.dir}/operator.json"]


def postgres_flags(plane: ControlPlane) -> list[str]:
    """The operator wants a file for each architecture in its working folder, and only takes the hash of it."""
    (plane.dir / "operator").mkdir()
    for architecture in ("amd64", "arm64"):
        (plane.dir / f"operator/manager_{architecture}").touch()
    os.chdir(plane.dir)
    return ["controller", "--metrics-bind-address=127.0.0.1:8080"]


@dataclass
class Operator:
    generate: Callable[[Random], list[Json]]
    has_run: Callable[[Json, list[Json]], bool]
    flags: Callable[[ControlPlane], list[str]]
    kubelets: type[Kubelets] = Kubelets


ECK_FLAGS = ["manager", "--operator-namespace=kube-system", "--enable-leader-election=false", "--disable-telemetry"]
OPERATORS = {
    "lws": Operator(
        resources.leader_worker_set,
        has_leader_worker_set_run,
        lambda plane: config_flags(plane, "config.lws.x-k8s.io/v1alpha1"),
    ),
    "jobset": Operator(
        resources.job_set, has_job_set_run, lambda plane: config_flags(plane, "config.jobset.x-k8s.io/v1alpha1")
    ),
    "eck": Operator(resources.elasticsearch, has_elasticsearch_run, lambda _: ECK_FLAGS),
    "cloudnative-pg": Operator(
        resources.postgres_cluster,
        has_postgres_run,
        postgres_flags,
        PostgresKubelets,
    ),
}


def point_webhooks_at_loopback(plane: ControlPlane) -> None:
    """The operator serves them with the API server's own certificate, which is made out to loopback."""
    for suffix in ("crt", "key"):
        shutil.copy(plane.dir / f"apiserver.{suffix}", plane.dir / f"tls.{suffix}")
    authority = base64.b64encode((plane.dir / "tls.crt").read_bytes()).decode()
    for plural in ("mutatingwebhookconfigurations", "validatingwebhookconfigurations"):
        path = f"/apis/admissionregistration.k8s.io/v1/{plural}"
        for configuration in plane.call("GET", path)["items"]:
            for webhook in configuration["webhooks"]:
                url = f"https://127.0.0.1:{WEBHOOK_PORT}{webhook['clientConfig']['service']['path']}"
                webhook["clientConfig"] = {"url": url, "caBundle": authority}
            plane.call("PUT", f"{path}/{configuration['metadata']['name']}", configuration)


def address_of(resource: Json) -> str:
    return path_of(resource).replace("elasticsearchs", "elasticsearches")


def play(plane: ControlPlane, kubelets: Kubelets, operator: Operator, resource: Json) -> tuple[bool, list[Json]]:
    """Whether the resource ran, and each pod that it had at rest. A Job's pods end whenever nothing else happens."""
    seen: dict[str, Json] = {}
    began = time.monotonic()
    while time.monotonic() - began < MAX_SECONDS:
        time.sleep(0.3)
        provision(plane)
        quiet = min(kubelets.quiet_for(), time.monotonic() - began)
        if quiet < 1.5:
            continue
        pods = plane.pods(resource["metadata"]["namespace"])
        running = [pod for pod in pods if pod["status"]["phase"] == "Running"]
        if resource["kind"] != "JobSet":
            seen.clear()
        seen |= {pod["metadata"]["name"]: pod for pod in pods if "cnpg.io/jobRole" not in pod["metadata"]["labels"]}
        if operator.has_run(plane.call("GET", address_of(resource)), running):
            return True, list(seen.values())
        if resource["kind"] == "JobSet" and running:
            for pod in running:
                plane.call("PATCH", f"{path_of_pod(pod)}/status", SUCCEEDED)
        elif quiet > QUIET_SECONDS:
            break
    return False, list(seen.values())


def clean_up(plane: ControlPlane, resource: Json) -> None:
    namespace = resource["metadata"]["namespace"]
    kubectl(plane, "delete", resource["kind"].lower(), resources.NAME, "--namespace", namespace)
    kinds = "statefulsets,controllerrevisions,jobs,pods,persistentvolumeclaims,secrets"

    def is_gone() -> bool:
        return "deleted" not in plane.kubectl("delete", kinds, "--all", "--namespace", namespace).stdout

    def is_quota_free() -> bool:
        used = plane.call("GET", "/api/v1/namespaces/metered/resourcequotas/team")["status"]["used"]
        return set(used.values()) == {"0"}

    wait_for("the end of the resource", is_gone)
    plane.call("DELETE", "/api/v1/persistentvolumes")
    wait_for("the quota", is_quota_free)


def as_stored(pod: Json) -> Json:
    reduced: Json = {"apiVersion": "v1", "kind": "Pod", "status": only(pod["status"], "phase")} | reduce_pod(pod)
    reduced["spec"] |= only(pod["spec"], "nodeName")
    return reduced


def record(plane: ControlPlane, kubelets: Kubelets, operator: Operator, seed: int) -> Json | None:
    """`None` if the operator refuses the resource, or if the version before an update does not run."""
    first, *updates = operator.generate(Random(seed))
    try:
        plane.call("POST", address_of(first).removesuffix(f"/{resources.NAME}"), first)
    except ApiError as error:
        print(f"{seed}: {error}", file=sys.stderr)
        return None
    case: Json | None = None
    has_run, pods = play(plane, kubelets, operator, first)
    if not updates:
        case = {"seed": seed, "resource": first}
    elif has_run:
        claims = plane.call("GET", "/api/v1/persistentvolumeclaims")["items"]
        volumes = plane.call("GET", "/api/v1/persistentvolumes")["items"]
        storage = [obj("v1", "PersistentVolumeClaim", "") | trim(claim) for claim in claims]
        storage += [obj("v1", "PersistentVolume", "") | trim(volume) for volume in volumes]
        case = {"seed": seed, "resource": updates[0], "before": [first, *map(as_stored, pods), *storage]}
        plane.call("PATCH", address_of(first), updates[0])
        has_run, pods = play(plane, kubelets, operator, updates[0])
    clean_up(plane, first)
    print(f"{seed}: {len(pods)} pods, {'ran' if has_run else 'stuck'}", flush=True)
    return case and case | {"ran": has_run, "pods": [as_stored(pod) for pod in pods]}


def record_all(name: str, binary: Path, manifests: list[Path], seeds: range) -> None:
    operator = OPERATORS[name]
    with ControlPlane() as plane, operator.kubelets(plane) as kubelets:
        install(plane, manifests)
        point_webhooks_at_loopback(plane)
        items = resources.surroundings()
        for item in items:
            plane.call("POST", collection(item), item)
        plane.start_scheduler()
        plane.start_controllers("resourcequota", "ephemeral-volume")
        os.environ |= {"KUBECONFIG": str(plane.kubeconfig), "WEBHOOK_CERT_DIR": str(plane.dir)}
        process = plane.spawn(str(binary.resolve()), *operator.flags(plane))
        time.sleep(2 * QUIET_SECONDS)
        if process.poll() is not None:
            sys.exit((plane.dir / f"{binary.name}.log").read_text()[-6000:])
        stored = [plane.call("GET", path_of(item)) for item in [obj("v1", "Namespace", "default"), *items]]
        CORPUS.mkdir(exist_ok=True)
        write_list(CORPUS / "cluster.json", [trim(item) for item in stored])
        cases = [record(plane, kubelets, operator, seed) for seed in seeds]
    lines = (json.dumps(case, separators=(",", ":")) + "\n" for case in cases if case)
    (CORPUS / f"{name}.jsonl").write_text("".join(lines))
