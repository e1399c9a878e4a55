"""Stands in for what an operator waits for besides the kubelets: a disk provisioner, and PostgreSQL's instance manager."""

from __future__ import annotations

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from resources import NAME

from controlplane import ApiError, ControlPlane, Json
from kubelets import READY, SUCCEEDED, Kubelets, path_of_pod
from objects import ZONE, obj

SELECTED_NODE = "volume.kubernetes.io/selected-node"
INSTANCE_STATUS_PORT = 8000


def provision(plane: ControlPlane) -> None:
    """Gives each claim whose pod has chosen a node a disk in that node's zone."""
    for claim in plane.call("GET", "/api/v1/persistentvolumeclaims")["items"]:
        metadata, spec = claim["metadata"], claim["spec"]
        chosen = metadata.get("annotations", {}).get(SELECTED_NODE)
        if chosen is None or "volumeName" in spec:
            continue
        volume = {
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "storageClassName": spec["storageClassName"],
            "hostPath": {"path": "/data"},
            "claimRef": {key: metadata[key] for key in ("name", "namespace", "uid")},
        }
        if zone := plane.call("GET", f"/api/v1/nodes/{chosen}")["metadata"]["labels"].get(ZONE):
            term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
            volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        with contextlib.suppress(ApiError):
            plane.create(obj("v1", "PersistentVolume", f"disk-{metadata['uid']}", spec=volume))


class InstanceStatus(BaseHTTPRequestHandler):
    """An instance's number is the end of its address, and the first is the primary."""

    def do_GET(self) -> None:
        is_primary = self.connection.getsockname()[0].endswith(".1")
        status = {"isPrimary": is_primary, "isWalReceiverActive": not is_primary, "systemID": "1", "timeLineID": 1}
        status |= {"currentLsn": "0/1", "receivedLsn": "0/1", "replayLsn": "0/1", "executableHash": "same"}
        body = json.dumps(status).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class PostgresKubelets(Kubelets):
    """Ends each Job that prepares an instance, and answers for the instance at an address on loopback."""

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(plane)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        for number in range(1, 5):
            server = ThreadingHTTPServer((f"127.0.1.{number}", INSTANCE_STATUS_PORT), InstanceStatus)
            server.socket = self.tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def sync(self, pod: Json) -> None:
        metadata = pod["metadata"]
        if "deletionTimestamp" in metadata or "nodeName" not in pod["spec"] or pod["status"]["phase"] != "Pending":
            super().sync(pod)
        elif "cnpg.io/jobRole" in metadata["labels"]:
            self.plane.call("PATCH", f"{path_of_pod(pod)}/status", SUCCEEDED)
        else:
            self.start_instance(pod)

    def start_instance(self, pod: Json) -> None:
        namespace, number = pod["metadata"]["namespace"], pod["metadata"]["name"].rsplit("-", 1)[1]
        secret = self.plane.call("GET", f"/api/v1/namespaces/{namespace}/secrets/{NAME}-server")["data"]
        keys = self.plane.dir / "instance.pem"
        keys.write_bytes(base64.b64decode(secret["tls.crt"]) + base64.b64decode(secret["tls.key"]))
        self.tls.load_cert_chain(keys)
        cluster = f"/apis/postgresql.cnpg.io/v1/namespaces/{namespace}/clusters/{NAME}"
        self.plane.call("PATCH", f"{cluster}/status", {"status": {"currentPrimary": f"{NAME}-1"}})
        address = f"127.0.1.{number}"
        conditions = [*READY["status"]["conditions"], {"type": "ContainersReady", "status": "True"}]
        status = {"phase": "Running", "conditions": conditions, "podIP": address, "podIPs": [{"ip": address}]}
        self.plane.call("PATCH", f"{path_of_pod(pod)}/status", {"status": status})
