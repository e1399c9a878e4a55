"""Runs placement-guard: its commands, its auditor, and its server as a registered webhook."""

from __future__ import annotations

import base64
import http.client
import json
import os
import re
import ssl
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Self

from controlplane import ROOT, ControlPlane, Json, free_port, wait_for
from objects import deployment, obj

BINARY = os.environ.get("PLACEMENT_GUARD", str(ROOT / "target/debug/placement-guard"))
WORKLOADS = ["pods", "deployments", "deployments/scale", "statefulsets", "daemonsets", "replicasets", "jobs",
             "rollouts", "rollouts/scale", "prometheuses", "prometheuses/scale",
             "placementpolicies", "poddisruptionbudgets", "horizontalpodautoscalers"]  # fmt: skip


def run(*args: str | Path, stdin: str | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *args], input=stdin, capture_output=True, text=True, timeout=300, check=False)


def check(items: list[Json], *args: str | Path) -> dict[str, Json]:
    """The results by name."""
    done = run("check", "-o", "json", "-", *args, stdin=json.dumps({"kind": "List", "items": items}))
    assert done.returncode in (0, 1), done.stderr
    return {result["name"]: result for result in json.loads(done.stdout)["results"]}


def make_certificates(folder: Path, *names: str) -> None:
    subprocess.run([ROOT / "certs/make-dev-certs.sh", folder, *names], check=True, capture_output=True)


def review_of(item: Json, operation: str = "CREATE", user: str = "alice") -> Json:
    group, _, version = item["apiVersion"].rpartition("/")
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "7d3f", "kind": {"group": group, "version": version, "kind": item["kind"]}, "operation": operation,
        "namespace": item["metadata"].get("namespace", "default"), "userInfo": {"username": user},
        "name": item["metadata"].get("name"), "object": item}}  # fmt: skip


class Server:
    """A command of ours that keeps running, and has an admin port."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="guard-")
        self.dir, self.admin_port = Path(self.folder.name), free_port()

    def start(self, *args: str | Path) -> None:
        with open(self.dir / "log", "wb") as log:
            self.process = subprocess.Popen([BINARY, *args, f"--admin-listen=127.0.0.1:{self.admin_port}"], stderr=log)

    def __enter__(self) -> Self:
        try:
            wait_for("readiness", lambda: self.admin("/readyz") or self.process.poll() is not None, 120)
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def log(self) -> str:
        return (self.dir / "log").read_text()

    def admin(self, path: str) -> str:
        """The body, or nothing if the answer is not 200."""
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return str(direct.open(f"http://127.0.0.1:{self.admin_port}{path}", timeout=5).read().decode())
        except OSError:
            return ""

    def metric(self, name: str, labels: str = "") -> float:
        """The sum of the series whose labels contain `labels`."""
        series = re.findall(rf"^placement_guard_{name}(\{{.*\}})? (\S+)$", self.admin("/metrics"), re.MULTILINE)
        return sum(float(value) for found, value in series if labels in found)


class Auditor(Server):
    def __init__(self, *flags: str | Path) -> None:
        super().__init__()
        self.start("auditor", *flags)

    def passes(self) -> float:
        return self.metric("audit_passes_total", 'result="done"')

    def wait_for_passes(self, more: int) -> None:
        wanted = self.passes() + more
        wait_for("the audit", lambda: self.passes() >= wanted)


class Guard(Server):
    def __init__(self, *flags: str | Path) -> None:
        super().__init__()
        self.port = free_port()
        make_certificates(self.dir)
        tls = [f"--tls-cert={self.dir}/tls.crt", f"--tls-key={self.dir}/tls.key"]
        self.start("serve", f"--listen=127.0.0.1:{self.port}", *tls, *flags)

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.dir / "ca.crt")

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls(), timeout=30)

    def post(self, body: Json | bytes, route: str = "/validate") -> tuple[int, bytes]:
        connection = self.connect()
        try:
            connection.request("POST", route, body if isinstance(body, bytes) else json.dumps(body))
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def review(self, item: Json, route: str = "/validate", user: str = "alice") -> Json:
        status, body = self.post(review_of(item, user=user), route)
        assert status == 200, body
        return dict(json.loads(body)["response"])

    def register(self, plane: ControlPlane, mutating: bool = True) -> None:
        """Fails closed, so that an answer that the API server cannot use fails the test."""
        bundle = base64.b64encode((self.dir / "ca.crt").read_bytes()).decode()
        routes = [("Mutating", "mutate", ["pods"])] * mutating + [("Validating", "validate", WORKLOADS)]
        for kind, route, resources in routes:
            plane.create(obj("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", "guard", webhooks=[{
                "name": f"{route}.placement-guard.io", "admissionReviewVersions": ["v1"], "sideEffects": "None",
                "failurePolicy": "Fail", "timeoutSeconds": 3,
                "clientConfig": {"url": f"https://127.0.0.1:{self.port}/{route}", "caBundle": bundle},
                "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"],
                           "resources": resources}]}]))  # fmt: skip

        def is_called() -> bool:
            plane.refusal(deployment("probe"))
            return self.metric("reviews_total", 'route="validate"') > 0

        wait_for("the API server to call the webhook", is_called)
