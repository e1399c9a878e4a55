"""A loopback proxy in front of the API server, which can stall watches without closing them, or refuse requests."""

from __future__ import annotations

import contextlib
import http.client
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from controlplane import ControlPlane


class Proxy(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.plane = plane
        self.kubeconfig = plane.write_kubeconfig("guard", f"http://127.0.0.1:{self.server_port}")
        self.requests: list[str] = []
        self.stalled: str | None = None
        # A pattern for the method and path of the requests to refuse, and the status that they get.
        self.refused: str | None = None
        self.refusal = 503
        # A pattern for the requests that get no answer, and those of them that their client has given up.
        self.ignored: str | None = None
        self.abandoned: list[str] = []
        # For each request that is yet to be turned away as too many: a part of its path, and its Retry-After.
        self.throttled: list[tuple[str, int]] = []
        self.times: list[tuple[str, float]] = []
        # While it is clear, requests wait, so that nothing shows that the API server is away.
        self.open = threading.Event()
        self.open.set()
        # Given in place of any list of pods from the watch cache.
        self.cached_pods: bytes | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def stall(self, resource: str = "") -> None:
        """From now on, the watches whose path contains `resource` deliver nothing."""
        self.stalled = resource

    def resume(self) -> None:
        """Only for new watches. One that has lost data stays silent for good, as a dead connection does."""
        self.stalled = None


class Forwarder(BaseHTTPRequestHandler):
    server: Proxy

    def forward(self) -> None:
        proxy = self.server
        proxy.open.wait()
        proxy.requests.append(self.path)
        proxy.times.append((self.path, time.monotonic()))
        if proxy.throttled and proxy.throttled[0][0] in self.path:
            self.send_response(429)
            self.send_header("Retry-After", str(proxy.throttled.pop(0)[1]))
            self.end_headers()
            self.wfile.write(b"Too many requests, please try again later.\n")
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if proxy.refused and re.search(proxy.refused, self.requestline):
            self.send_error(proxy.refusal)
            return
        if proxy.ignored and re.search(proxy.ignored, self.requestline):
            self.rfile.read()
            proxy.abandoned.append(self.path)
            return
        if proxy.cached_pods is not None and self.path.endswith("resourceVersion=0"):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(proxy.cached_pods)
            return
        headers = {
            "Authorization": f"Bearer {proxy.plane.tokens['guard']}",
            "Accept": self.headers.get("Accept", "*/*"),
            "Content-Type": self.headers.get("Content-Type", "application/json"),
        }
        with (
            contextlib.suppress(OSError, http.client.HTTPException),
            contextlib.closing(proxy.plane.connect()) as upstream,
        ):
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            self.send_response(response.status)
            self.end_headers()
            while True:
                chunk = response.read1()
                if "watch=true" in self.path and proxy.stalled is not None and proxy.stalled in self.path:
                    self.rfile.read()
                    return
                if not chunk:
                    return
                self.wfile.write(chunk)

    do_GET = do_POST = do_PATCH = do_DELETE = forward

    def log_message(self, *_: object) -> None:
        pass
