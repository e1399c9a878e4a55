"""Our feasible nodes and summaries against the real scheduler's, on generated clusters.

A scheduler extender is told exactly which nodes passed every built-in filter. It turns them all down,
so no pod is ever bound and each is judged alone.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from controlplane import ControlPlane, path_of, wait_for
from generate import Generator
from guard import check

FIRST_SEED, PODS = 1000, 250
# Artefacts of the scheduler's early exits, where our summary differs on purpose.
EARLY_EXITS = ("not found", "terms conflict", "plugin(s)")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(FIRST_SEED, FIRST_SEED + metafunc.config.getoption("seeds")))


class Extender(BaseHTTPRequestHandler):
    def do_POST(self):
        args = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.feasible.setdefault(args["Pod"]["metadata"]["name"], sorted(args["NodeNames"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"NodeNames": [], "FailedNodes": dict.fromkeys(args["NodeNames"], "held")}).encode()
        )

    def log_message(self, *_):
        pass


def scheduler_answers(plane, pods):
    """The feasible nodes of each pod, and the message that it got."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Extender) as server:
        server.feasible = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        extender = {
            "urlPrefix": f"http://127.0.0.1:{server.server_port}",
            "filterVerb": "filter",
            "nodeCacheCapable": True,
        }
        plane.start_scheduler(podInitialBackoffSeconds=600, podMaxBackoffSeconds=600, extenders=[extender])
        for pod in pods:
            plane.create(pod)

        def messages():
            waiting = plane.call("GET", "/api/v1/pods?fieldSelector=spec.nodeName%3D")["items"]
            found = {
                p["metadata"]["name"]: p["status"]["conditions"][0]["message"]
                for p in waiting
                if "conditions" in p["status"]
            }
            return len(found) == len(pods) and found

        found = wait_for("the scheduler", messages)
        server.shutdown()
        return server.feasible, found


def as_of_1_34_3(message):
    """The filters' part of the message. Earlier releases count each taint apart, and word one reason otherwise."""
    message = message.replace("had volume node affinity conflict", "didn't match PersistentVolume's node affinity")
    head, _, items = re.split(r" (?:no new claims to deallocate|preemption:)", message)[0].rstrip(".").partition(": ")
    taints = re.findall(r"(\d+) node\(s\) had untolerated taint \{.*?\}", items)
    others = [item for item in items.split(", ") if "untolerated taint {" not in item]
    merged = [f"{sum(map(int, taints))} node(s) had untolerated taint(s)"] if taints else []
    return f"{head}: {', '.join(sorted(others + merged))}."


def test_feasible_nodes_are_the_schedulers(seed, record_property):
    generator = Generator(seed)
    with ControlPlane() as plane:
        for item in generator.cluster():
            plane.create(item)
            if "deletionTimestamp" in item["metadata"] and item["status"]["phase"] == "Running":
                plane.call("DELETE", path_of(item))
        generated = [generator.pod(f"pod-{index}") for index in range(PODS)]
        pods = [pod for pod in generated if not plane.refusal(pod)]
        ours = check(pods, "--each", "--kubeconfig", plane.kubeconfig)
        feasible, messages = scheduler_answers(plane, pods)

    record_property("pods", len(pods))
    assert len(pods) > PODS * 0.8
    assert {name: result["feasibleNodes"] for name, result in ours.items()} == {
        name: feasible.get(name, []) for name in ours
    }
    assert [name for name in feasible if not ours[name]["allowed"]] == []
    compared = [
        name
        for name in ours
        if name not in feasible and not any(quirk in messages[name] + ours[name]["summary"] for quirk in EARLY_EXITS)
    ]
    assert {name: ours[name]["summary"] for name in compared} == {
        name: as_of_1_34_3(messages[name]) for name in compared
    }
