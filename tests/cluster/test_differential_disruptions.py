"""Generated drains and zone losses, played by the real scheduler, controllers and eviction API."""

import contextlib
import json
import time
from collections import Counter

from controlplane import ApiError, ControlPlane, path_of, wait_for
from disruptions import PRIORITY_CLASSES, Case
from guard import run
from kubelets import Kubelets
from objects import obj
from rollouts import QUIET_SECONDS, settle

BATCH = 40
# After two failed pods, the most that a generated Job can lose at once.
JOB_BACKOFF_SECONDS = 20
REPORTED = ("blocks", "stranded", "waits", "lost")


def preview(case, snapshot):
    done = run("what-if", *case.arguments(), "--cluster", snapshot, "-o", "json")
    results = {result["name"]: result for result in json.loads(done.stdout)["results"]}
    assert done.returncode == any(result["outcome"] in REPORTED[:2] for result in results.values()), done.stderr
    return results


def go_on_until_quiet(plane, kubelets, cases, delay=0):
    """`delay` is how long a controller may take to act."""
    started = time.monotonic() + delay

    def is_quiet():
        # A round takes a while, and only one that began after the last change shows that nothing more can be evicted.
        was_quiet = min(kubelets.quiet_for(), time.monotonic() - started) > QUIET_SECONDS
        for case in cases:
            case.go_on(plane)
        time.sleep(0.3)
        return was_quiet and kubelets.quiet_for() > QUIET_SECONDS

    wait_for("the drains to end or hang", is_quiet, 300)


def troubles(plane, kubelets, case, before):
    """For each workload that hangs: whether its pod is `unevicted`, or it is `short` of pods."""
    after = case.running(plane, kubelets.lost)
    kinds = {item["metadata"]["name"]: item["kind"] for item in case.workloads}
    short = {name: "short" for name in before if after[name] < before[name] and kinds[name] != "DaemonSet"}
    return short | {pod["metadata"]["labels"]["app"]: "unevicted" for pod in case.unevicted(plane)}


def play(seeds):
    """For each workload: its case, its name, our result, what came of it, and what did with the others gone."""
    flag = "--default-unreachable-toleration-seconds=1"
    with ControlPlane(flag) as plane, Kubelets(plane) as kubelets:
        plane.start_scheduler()
        plane.start_controllers("disruption", "resourcequota", "taint-eviction-controller")
        for item in PRIORITY_CLASSES:
            plane.create(item)
        cases = [Case(seed) for seed in seeds]
        for case in cases:
            for item in [obj("v1", "Namespace", case.name), *case.nodes, *case.storage]:
                plane.create(item)
        claims = "/api/v1/persistentvolumeclaims"
        wait_for(
            "the claims", lambda: all(item["status"]["phase"] == "Bound" for item in plane.call("GET", claims)["items"])
        )
        for case in cases:
            for item in case.workloads + case.budgets:
                plane.create(item)
        wait_for("the controllers", lambda: len(plane.call("GET", "/api/v1/pods")["items"]) > 2 * len(cases))
        settle(kubelets)
        for case in cases:
            case.age(plane)
        quotas = "/api/v1/resourcequotas"
        wait_for("the quotas", lambda: all(item["status"].get("used") for item in plane.call("GET", quotas)["items"]))

        snapshot = plane.dir / "snapshot.json"
        snapshot.write_text(run("snapshot", "--kubeconfig", plane.kubeconfig).stdout)
        ours = [preview(case, snapshot) for case in cases]
        running = [case.running(plane, set()) for case in cases]
        for case in cases:
            case.disrupt(plane, kubelets)
        go_on_until_quiet(plane, kubelets, cases, JOB_BACKOFF_SECONDS)
        real = [troubles(plane, kubelets, case, before) for case, before in zip(cases, running, strict=True)]

        # What is stranded has to stay so without the other workloads, and without any budget.
        stranded = [{name for name, result in results.items() if result["outcome"] == "stranded"} for results in ours]
        for case, names in zip(cases, stranded, strict=True):
            others = [item for item in case.workloads if item["metadata"]["name"] not in names]
            for item in (others + case.budgets) * bool(names):
                with contextlib.suppress(ApiError):  # a bare pod may be gone
                    plane.call("DELETE", path_of(item), {"propagationPolicy": "Background"})
        go_on_until_quiet(plane, kubelets, [case for case, names in zip(cases, stranded, strict=True) if names])
        alone = [troubles(plane, kubelets, case, before) for case, before in zip(cases, running, strict=True)]

    played = []
    for case, results, came, came_alone in zip(cases, ours, real, alone, strict=True):
        for name in results.keys() | came.keys():
            played.append((case, name, results.get(name, {"outcome": "silent"}), came, came_alone))
    return played


def is_true(name, result, came, came_alone):
    if result["outcome"] == "blocks":
        # Of the workloads under one budget, the order decides whose pod is left.
        is_shared = any("PodDisruptionBudget all " in finding["message"] for finding in result["findings"])
        return came.get(name) == "unevicted" or is_shared and "unevicted" in came.values()
    return result["outcome"] != "stranded" or name in came and name in came_alone


def test_what_we_call_stranded_or_blocks_hangs_and_what_hangs_is_reported(request):
    first, wanted = request.config.getoption("first_seed"), request.config.getoption("disruptions")
    seeds = range(first, first + wanted)
    played = [row for start in range(0, wanted, BATCH) for row in play(seeds[start : start + BATCH])]

    tally = Counter((result["outcome"], came.get(name, "fine")) for _, name, result, came, _ in played)
    hung = [(case.name, name, result["outcome"]) for case, name, result, came, _ in played if name in came]
    missed = [row for row in hung if row[2] not in REPORTED]
    print(f"\n{wanted} scenarios: {sorted(tally.items())}\n{len(hung)} workloads hung, and we missed {missed}")
    for real in ("unevicted", "fine"):
        waits = [(case.name, name) for case, name, result, came, _ in played
                 if (result["outcome"], came.get(name, "fine")) == ("waits", real)]  # fmt: skip
        print(f"said to wait, and {real}: {waits}")
    assert [(case.name, case.arguments(), *row) for case, *row in played if not is_true(*row)] == []
    assert len(missed) <= 0.05 * len(hung)
    assert min(tally["blocks", "unevicted"], tally["stranded", "short"], tally["moves", "fine"]) >= wanted // 10
