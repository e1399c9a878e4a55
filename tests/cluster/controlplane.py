"""A real Kubernetes control plane on loopback. Its nodes are API objects with no kubelet."""

from __future__ import annotations

import contextlib
import http.client
import json
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]
Process = subprocess.Popen[bytes]

ROOT = Path(__file__).resolve().parents[2]
# The node lifecycle controller stays off: with no kubelet it would taint every node.
CONTROLLERS = "deployment,replicaset,statefulset,daemonset,job,garbagecollector,persistentvolume-binder"
OUR_RESOURCES = ["placementpolicies", "nodetemplates"]
CLUSTER_SCOPED = {
    "Node", "Namespace", "PersistentVolume", "StorageClass", "RuntimeClass", "PriorityClass", "ClusterRole",
    "ClusterRoleBinding", "CustomResourceDefinition", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "PlacementPolicy", "NodeTemplate", "NodePool",
    "CSIDriver",
}  # fmt: skip
# The guard has a user of its own so that its requests can be counted. Only "viewer" is held to RBAC.
USERS = {"admin": "system:masters", "system:kube-controller-manager": "system:masters", "guard": "system:masters",
         "restorer": "system:masters", "viewer": "viewers"}  # fmt: skip


class ApiError(Exception):
    def __init__(self, status: Json) -> None:
        super().__init__(status.get("message", status))
        self.status = status


def free_port() -> int:
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        return int(sock.getsockname()[1])


def wait_for(what: str, probe: Callable[[], Any], seconds: float = 60) -> Any:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if result := probe():
            return result
        time.sleep(0.05)
    raise TimeoutError(f"gave up waiting for {what}")


def collection(item: Json) -> str:
    """The REST path that holds objects like this one."""
    kind = item["kind"].lower()
    plural = kind[:-1] + "ies" if kind.endswith("y") else kind + ("es" if kind.endswith("s") else "s")
    root = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
    if item["kind"] in CLUSTER_SCOPED:
        return f"{root}/{plural}"
    return f"{root}/namespaces/{item['metadata'].get('namespace', 'default')}/{plural}"


def path_of(item: Json) -> str:
    return f"{collection(item)}/{item['metadata']['name']}"


class ControlPlane:
    def __init__(self, *apiserver_flags: str, checks_accounts: bool = False) -> None:
        self.disabled_plugins = "TaintNodesByCondition,StorageObjectInUseProtection" + ",ServiceAccount" * (
            not checks_accounts
        )
        self.apiserver_flags = apiserver_flags
        self.dir = Path(tempfile.mkdtemp(prefix="controlplane-"))
        self.port, self.etcd = free_port(), f"http://127.0.0.1:{free_port()}"
        self.peer = f"http://127.0.0.1:{free_port()}"
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        self.processes: list[Process] = []
        self.local = threading.local()
        self.kubeconfig = self.write_kubeconfig("admin")

    def __enter__(self) -> Self:
        try:
            self.start_etcd(self.dir / "etcd")
            subprocess.run(["openssl", "genrsa", "-out", self.dir / "sa.key", "2048"], check=True, capture_output=True)
            rows = (f"{token},{user},{user},{USERS[user]}\n" for user, token in self.tokens.items())
            (self.dir / "tokens.csv").write_text("".join(rows))
            self.start_apiserver()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self.processes):
            process.kill()
            process.wait()
        shutil.rmtree(self.dir)

    def spawn(self, *command: str) -> Process:
        with open(self.dir / f"{Path(command[0]).name}.log", "ab") as log:
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log))
        return self.processes[-1]

    def write_kubeconfig(self, user: str, server: str | None = None) -> Path:
        path = self.dir / f"kubeconfig-{secrets.token_hex(4)}"
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": f"{self.dir}/apiserver.crt"}
        path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "local",
            "clusters": [{"name": "local", "cluster": {"server": server} if server else cluster}],
            "users": [{"name": "user", "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "user"}}]}))  # fmt: skip
        return path

    def start_etcd(self, folder: Path) -> None:
        self.etcd_process = self.spawn(
            "etcd", f"--data-dir={folder}", f"--listen-client-urls={self.etcd}", f"--advertise-client-urls={self.etcd}",
            f"--listen-peer-urls={self.peer}", *self.peer_flags(), "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000")  # fmt: skip

    def peer_flags(self) -> list[str]:
        return [f"--initial-advertise-peer-urls={self.peer}", f"--initial-cluster=default={self.peer}"]

    def back_up(self) -> Path:
        path = self.dir / f"backup-{secrets.token_hex(4)}"
        subprocess.run(
            ["etcdctl", f"--endpoints={self.etcd}", "snapshot", "save", path], check=True, capture_output=True
        )
        return path

    def restore(self, backup: Path) -> None:
        for process in (self.apiserver, self.etcd_process):
            process.kill()
            process.wait()
        folder = backup.with_suffix(".etcd")
        # Later releases of etcd have moved this command to a program of its own.
        command = [shutil.which("etcdutl") or "etcdctl", "snapshot", "restore", str(backup), f"--data-dir={folder}"]
        subprocess.run(command + self.peer_flags(), check=True, capture_output=True)
        self.start_etcd(folder)
        self.start_apiserver()

    def start_apiserver(self) -> None:
        key = self.dir / "sa.key"
        self.apiserver = self.spawn(
            "kube-apiserver", f"--etcd-servers={self.etcd}", f"--cert-dir={self.dir}", "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1", f"--secure-port={self.port}", "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24", f"--token-auth-file={self.dir}/tokens.csv",
            "--authorization-mode=RBAC", "--service-account-issuer=https://localhost",
            f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
            f"--disable-admission-plugins={self.disabled_plugins}",
            *self.apiserver_flags)  # fmt: skip
        wait_for("kube-apiserver", self.is_ready)

    def is_ready(self) -> bool:
        try:
            return bool(self.call("GET", "/api/v1/namespaces/default"))
        except (OSError, http.client.HTTPException, ApiError):
            self.local.__dict__.clear()
            return False

    def start_scheduler(self, *flags: str, **config: Any) -> Process:
        path = self.dir / "scheduler.json"
        path.write_text(json.dumps({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 2000, "burst": 2000},
            "leaderElection": {"leaderElect": False}, "podMaxBackoffSeconds": 1, **config}))  # fmt: skip
        options = flags or ["--secure-port=0"]
        self.scheduler = self.spawn("kube-scheduler", f"--config={path}", "--bind-address=127.0.0.1", *options)
        return self.scheduler

    def start_controllers(self, *more: str, only: str = CONTROLLERS, flags: Sequence[str] = ()) -> Process:
        kubeconfig = self.write_kubeconfig("system:kube-controller-manager")
        return self.spawn("kube-controller-manager", f"--kubeconfig={kubeconfig}", "--secure-port=0",
                          "--leader-elect=false", f"--controllers={','.join([only, *more])}", "--kube-api-qps=500",
                          "--kube-api-burst=500", *flags)  # fmt: skip

    def connect(self) -> http.client.HTTPSConnection:
        tls = ssl.create_default_context(cafile=self.dir / "apiserver.crt")
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=120)

    def call(self, method: str, path: str, body: Json | None = None, user: str = "admin") -> Json:
        """The reply. Its warnings are left in `self.local.warnings`."""
        idle = time.monotonic() - getattr(self.local, "used", float("-inf"))
        self.local.used = time.monotonic()
        if idle > 30:  # the API server closes idle connections
            self.local.connection = self.connect()
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.tokens[user]}", "Content-Type": kind}
        self.local.connection.request(method, path, body and json.dumps(body), headers)
        response = self.local.connection.getresponse()
        self.local.warnings = response.headers.get_all("Warning") or []
        reply: Json = json.load(response)
        if response.status >= 300:
            raise ApiError(reply)
        return reply

    def protobuf(self, path: str) -> bytes:
        headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Accept": "application/vnd.kubernetes.protobuf"}
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().read()

    def create(self, item: Json, query: str = "", user: str = "admin") -> Json:
        """Creates the object, with the status that it carries."""
        made = self.call("POST", collection(item) + query, item, user)
        if "status" in item and item["kind"] != "Node":
            made = self.call("PATCH", f"{path_of(made)}/status", {"status": item["status"]})
        return made

    def refusal(self, item: Json, user: str = "admin") -> str:
        """Why a dry run of creating the object fails. Empty if it does not."""
        try:
            self.create(item, "?dryRun=All&fieldValidation=Strict", user)
        except ApiError as error:
            return str(error)
        return ""

    def pods(self, namespace: str) -> list[Json]:
        return list(self.call("GET", f"/api/v1/namespaces/{namespace}/pods")["items"])

    def kubectl(self, *args: str | Path, stdin: Json | str | None = None) -> subprocess.CompletedProcess[str]:
        text = stdin if isinstance(stdin, str | None) else json.dumps(stdin)
        command = ["kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/cache", *args]
        return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60, check=False)

    def apply(self, item: Json | str) -> subprocess.CompletedProcess[str]:
        return self.kubectl("apply", "-f", "-", stdin=item)

    def install_crds(self, *crds: Json) -> None:
        """Ours, unless others are given."""
        applied = [self.apply(crd) for crd in crds] or [
            self.kubectl("apply", "-f", ROOT / "charts/placement-guard/crds")
        ]
        assert all(run.returncode == 0 for run in applied), applied
        wait_for(
            "the CRDs", lambda: self.kubectl("wait", "--for=condition=Established", "crd", "--all").returncode == 0
        )
        # Until its cache of a new kind is filled, the API server turns watches away.
        watches = [
            f"/apis/placement-guard.io/v1alpha1/{plural}?watch=true&timeoutSeconds=1" for plural in OUR_RESOURCES
        ]
        wait_for(
            "the cache", lambda: crds or all(self.kubectl("get", "--raw", path).returncode == 0 for path in watches)
        )
