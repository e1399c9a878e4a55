"""Drives Helm and kubectl on the one-node cluster."""

import json
import subprocess
import threading
import time
from pathlib import Path
from typing import Any

from controlplane import ROOT, Json
from objects import deployment, pod

NAME, AUDITOR = "placement-guard", "placement-guard-auditor"
CHART = ROOT / "charts" / NAME
IMAGE = ["--set=image.repository=localhost/placement-guard,image.tag=test,image.pullPolicy=Never"]
TOLERATION = {"key": "pool", "value": "tenant", "effect": "NoSchedule"}
POLICY = ["--set-json", "policies.tenants=" + json.dumps({"defaults": {"tolerations": [TOLERATION]}})]
TYPO = deployment("web", nodeSelector={"kubernetes.io/os": "linus"})


def attempt(*command: str | Path, stdin: Json | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, input=json.dumps(stdin) if stdin else None, capture_output=True, text=True, timeout=240, check=False
    )


def must(*command: str | Path, stdin: Json | None = None) -> str:
    done = attempt(*command, stdin=stdin)
    assert done.returncode == 0, done.stderr + attempt("kubectl", "logs", "-n", NAME, f"deploy/{NAME}").stdout
    return done.stdout


def helm(verb: str, *values: str) -> None:
    must("helm", verb, NAME, CHART, "-n", NAME, "--create-namespace", "--wait", *IMAGE, *POLICY, *values)


def get(*what: str) -> Any:
    return json.loads(must("kubectl", "get", "-n", NAME, "-o", "json", *what))


def dry_run(item: Json) -> subprocess.CompletedProcess[str]:
    return attempt("kubectl", "create", "--dry-run=server", "-o", "json", "-f", "-", stdin=item)


def is_guarding() -> bool:
    """A warning counts too, as in warn mode or while a replaced CRD is watched anew. It has the cause, and no fix."""
    return "no node has kubernetes.io/os=linus" in dry_run(TYPO).stderr


def server_pods() -> Any:
    return get("pods", "-l", f"app.kubernetes.io/name={NAME}")["items"]


def settled_pods() -> set[str]:
    """The names of the replicas, once both are ready and no other is left."""
    pods = server_pods()
    is_ready = [
        any(c["type"] == "Ready" and c["status"] == "True" for c in p["status"].get("conditions", [])) for p in pods
    ]
    if is_ready != [True, True]:
        return set()
    return {p["metadata"]["name"] for p in pods if "deletionTimestamp" not in p["metadata"]}


class Applies(threading.Thread):
    """A steady stream of requests, each of which needs both webhooks, and must get the policy's toleration."""

    def __init__(self, namespace: str = "default") -> None:
        super().__init__(daemon=True)
        self.stopping, self.count = threading.Event(), 0
        self.pods = [pod(f"p{index}", namespace) for index in range(10)]
        self.failures: list[tuple[str, str]] = []

    def run(self) -> None:
        while not self.stopping.is_set():
            done = dry_run({"apiVersion": "v1", "kind": "List", "items": self.pods})
            self.count += len(self.pods)
            if done.returncode != 0 or done.stdout.count('"key": "pool"') != len(self.pods):
                self.failures.append((time.strftime("%X"), done.stderr or "a pod was not patched"))
