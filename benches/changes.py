"""Pods that change at a steady rate: on the real API server, or as a replay of what its watch then sent."""

from __future__ import annotations

import contextlib
import itertools
import json
import threading
import time
import urllib.parse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import bigcluster
from controlplane import ControlPlane, path_of
from proxy import Forwarder, Proxy

CHANGES_PER_SECOND, WORKERS = 200, 4


@dataclass
class Achieved:
    """Set once the changes have ended."""

    per_second: float = 0


@contextlib.contextmanager
def changing_pods(plane: ControlPlane, nodes: int, after_seconds: float = 0) -> Iterator[Achieved]:
    """Creates and deletes pods. The API server may not keep up."""
    stopping, started, achieved = threading.Event(), time.monotonic() + after_seconds, Achieved()

    def change(worker: int) -> int:
        for done in range(0, 20_000, 2):
            if stopping.wait(max(0, started + done * WORKERS / CHANGES_PER_SECOND - time.monotonic())):
                return done
            pod = bigcluster.running_pod((37 * done + worker) % (nodes * bigcluster.PODS_PER_NODE), nodes)
            pod["metadata"]["name"] = f"changing-{worker}-{done}"
            plane.create(pod)
            plane.call("DELETE", path_of(pod) + "?gracePeriodSeconds=0")
        raise TimeoutError("the load never ended")

    with ThreadPoolExecutor(WORKERS) as pool:
        counts = pool.map(change, range(WORKERS))
        try:
            yield achieved
        finally:
            stopping.set()
        achieved.per_second = sum(counts) / (time.monotonic() - started)


def record(plane: ControlPlane, nodes: int, seconds: int) -> list[bytes]:
    """The lines of a watch, while pods change."""
    version = plane.call("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
    with contextlib.closing(plane.connect()) as connection, ThreadPoolExecutor(1) as pool:
        path = f"/api/v1/pods?watch=true&resourceVersion={version}&timeoutSeconds={seconds + 3}"
        connection.request("GET", path, headers={"Authorization": f"Bearer {plane.tokens['admin']}"})
        lines = pool.submit(connection.getresponse().readlines)
        with changing_pods(plane, nodes):
            time.sleep(seconds)
        return lines.result()


class Replay(Proxy):
    """Answers pod watches from a recording, so that the work of making the changes is not on the measured cores."""

    def __init__(self, plane: ControlPlane, lines: list[bytes]) -> None:
        super().__init__(plane)
        self.RequestHandlerClass = Player
        # A deletion also sends a MODIFIED, which is played but not counted.
        self.events = itertools.cycle([(line, json.loads(line)["type"] != "MODIFIED") for line in lines])
        self.is_playing, self.started, self.played = False, 0.0, 0

    @contextlib.contextmanager
    def playing(self) -> Iterator[Achieved]:
        achieved = Achieved()
        self.started, self.played, self.is_playing = time.monotonic(), 0, True
        try:
            yield achieved
        finally:
            self.is_playing = False
        achieved.per_second = self.played / (time.monotonic() - self.started)


class Player(Forwarder):
    server: Replay

    def do_GET(self) -> None:
        url, replay = urllib.parse.urlsplit(self.path), self.server
        query = dict(urllib.parse.parse_qsl(url.query))
        if url.path != "/api/v1/pods" or "watch" not in query:
            super().do_GET()
            return
        self.send_response(200)
        self.end_headers()
        end = time.monotonic() + int(query["timeoutSeconds"])
        with contextlib.suppress(OSError):
            while time.monotonic() < end:
                while replay.is_playing and replay.played < (time.monotonic() - replay.started) * CHANGES_PER_SECOND:
                    line, is_counted = next(replay.events)
                    self.wfile.write(line)
                    replay.played += is_counted
                time.sleep(1 / CHANGES_PER_SECOND)
