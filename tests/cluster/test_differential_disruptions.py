"""Generated drains and losses of nodes, played by the real scheduler, controllers and eviction API."""

import contextlib
import json
import time
from pathlib import Path

from comparison import Row, compare
from controlplane import ApiError, ControlPlane, path_of, wait_for
from disrupting import Disruption, node_status
from disruptions import LOCAL_CLASS, PRIORITY_CLASSES, Case
from guard import Guard, run
from kubelets import Kubelets
from objects import obj
from rollouts import QUIET_SECONDS, settle, wake_controllers

BATCH = 40
# After two failed pods, the most that a generated Job can lose at once.
JOB_BACKOFF_SECONDS = 20
CONTROLLERS = ["disruption", "resourcequota", "taint-eviction-controller", "nodelifecycle", "ephemeral-volume"]
# No node sends heartbeats, so none may time out. A zone that evicts at all does so at once.
LIFECYCLE_FLAGS = ["--node-monitor-grace-period=2h", "--node-monitor-period=1s", "--node-eviction-rate=100"]
ANSWERS = {"blocks": "proof", "stranded": "proof", "waits": "warning", "lost": "warning", "unknown": "unknown",
           "moves": "clean"}  # fmt: skip


def preview(case, snapshot):
    done = run("what-if", *case.arguments(), "--cluster", snapshot, "-o", "json")
    results = {result["name"]: result for result in json.loads(done.stdout)["results"]}
    assert done.returncode == any(ANSWERS[result["outcome"]] == "proof" for result in results.values()), done.stderr
    return results


def go_on_until_quiet(kubelets, disruptions, delay=0):
    """`delay` is how long a controller may take to act."""
    started = time.monotonic() + delay

    def is_quiet():
        # A round takes a while, and only one that began after the last change shows that nothing more can be evicted.
        was_quiet = min(kubelets.quiet_for(), time.monotonic() - started) > QUIET_SECONDS
        for disruption in disruptions:
            disruption.go_on()
        time.sleep(0.3)
        return was_quiet and kubelets.quiet_for() > QUIET_SECONDS

    wait_for("the drains to end or hang", is_quiet, 300)
    while wake_controllers(kubelets.plane):
        wait_for("the drains to end or hang", is_quiet, 300)
    return [disruption.troubles() for disruption in disruptions]


def prepare(plane, kubelets, disruptions):
    cases = [disruption.case for disruption in disruptions]
    plane.install_crds()
    for item in [*PRIORITY_CLASSES, LOCAL_CLASS]:
        plane.create(item)
    for case in cases:
        nodes = [item | {"status": item["status"] | node_status("True")["status"]} for item in case.nodes]
        for item in [obj("v1", "Namespace", case.name), *nodes, *case.storage]:
            plane.create(item)
    volumes = "/api/v1/persistentvolumes"

    def is_settled(volume):
        return volume["status"]["phase"] == ("Bound" if "claimRef" in volume["spec"] else "Available")

    wait_for("the volumes", lambda: all(map(is_settled, plane.call("GET", volumes)["items"])))
    for case in cases:
        for item in case.workloads + case.budgets:
            plane.create(item)
    wait_for("the controllers", lambda: plane.pods(cases[-1].name))
    settle(kubelets)
    for step in (Disruption.fail_a_rollout, Disruption.age):
        for disruption in disruptions:
            step(disruption)
        settle(kubelets)
    for case in cases:
        for item in case.policies:
            plane.create(item)
    quotas = "/api/v1/resourcequotas"
    wait_for("the quotas", lambda: all(item["status"].get("used") for item in plane.call("GET", quotas)["items"]))


def remove_the_others(plane, case, results):
    """What is stranded has to stay so without the other workloads, and without any budget."""
    stranded = {name for name, result in results.items() if result["outcome"] == "stranded"}
    others = [item for item in case.workloads if item["metadata"]["name"] not in stranded]
    for item in (others + case.budgets) * bool(stranded):
        with contextlib.suppress(ApiError):  # a bare pod may be gone
            plane.call("DELETE", path_of(item), {"propagationPolicy": "Background"})


def has_hung(name, result, at_first, in_time, alone):
    """A warning is right if the trouble comes, and a proof only if it lasts."""
    if result["outcome"] == "stranded":
        return all(troubles.get(name) in ("short", "unevicted") for troubles in (in_time, alone))
    troubles = in_time if result["outcome"] == "blocks" else at_first
    # Of the workloads under one budget, the order decides whose pod is left.
    is_shared = any("PodDisruptionBudget all " in finding["message"] for finding in result["findings"])
    if is_shared and "unevicted" in troubles.values():
        return True
    return troubles.get(name) == "unevicted" if result["outcome"] == "blocks" else name in troubles


def play(seeds, keep):
    with ControlPlane("--default-unreachable-toleration-seconds=1") as plane, Kubelets(plane) as kubelets:
        plane.start_scheduler()
        plane.start_controllers(*CONTROLLERS, flags=LIFECYCLE_FLAGS)
        cases = [Case(seed) for seed in seeds]
        disruptions = [Disruption(case, kubelets) for case in cases]
        prepare(plane, kubelets, disruptions)

        snapshot = plane.dir / "snapshot.json"
        snapshot.write_text(run("snapshot", "--kubeconfig", plane.kubeconfig).stdout)
        ours = [preview(case, snapshot) for case in cases]
        for case in cases if keep else []:
            Path(keep, f"{case.name}.cluster.json").write_text(snapshot.read_text())
        with Guard("--kubeconfig", plane.kubeconfig, "--exempt-user=restorer") as guard:
            guard.register(plane)
            for disruption in disruptions:
                disruption.start()
            at_first = go_on_until_quiet(kubelets, disruptions, JOB_BACKOFF_SECONDS)
            kubelets.time_passes = True
            in_time = go_on_until_quiet(kubelets, disruptions)
            for case, results in zip(cases, ours, strict=True):
                remove_the_others(plane, case, results)
            alone = go_on_until_quiet(kubelets, disruptions)

    rows = []
    for seed, case, results, *troubles in zip(seeds, cases, ours, at_first, in_time, alone, strict=True):
        for name in results.keys() | troubles[0].keys():
            result = results.get(name, {"outcome": "moves", "findings": []})
            detail = f"{' '.join(case.arguments())}: {result['outcome']} {troubles}"
            detail += f" {[finding['message'] for finding in result['findings']]}"
            rows.append(Row(seed, name, ANSWERS[result["outcome"]], has_hung(name, result, *troubles), detail))
    return rows


def test_what_we_call_stranded_or_blocks_hangs_and_what_always_hangs_is_reported(request):
    first, wanted, keep = (request.config.getoption(name) for name in ("first_seed", "disruptions", "keep"))
    found = compare(lambda seeds: play(seeds, keep), range(first, first + wanted), BATCH)
    print(f"\n{wanted} disruptions, {found}")
    found.assert_agreement(wanted)
