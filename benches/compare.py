"""Measures placement-guard beside kube-scheduler on a real control plane, and prints a Markdown table."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import bigcluster
import peer
from changes import Achieved, Replay, changing_pods, record
from controlplane import ROOT, ControlPlane, Json, path_of, wait_for
from guard import BINARY, Guard, review_of
from load import LEAD_SECONDS, SECONDS, Load, cpu_seconds, mebibytes, wrk
from objects import REQUIRED, deployment, obj, policy, term

NODES = 5000
# Rounds alternate and their median counts, since the machine drifts and the API server collects garbage in bursts.
ROUNDS = 9
SHAPES = ["plain", "node-selector", "anti-affinity", "pod-affinity", "spread", "too-big"]


def row(measure: str, ours: str, against: str = "", ratio: float | None = None) -> None:
    times = "" if ratio is None else f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}"
    print(f"| {measure} | {ours} | {against} | {times} |", flush=True)


def engine(scheduler: dict[str, float]) -> None:
    subprocess.run(
        ["cargo", "bench", "--features=internals", "--bench=engine"], cwd=ROOT, check=True, capture_output=True
    )

    def micros(name: str) -> float:
        return (
            float(
                json.loads((ROOT / f"target/criterion/{name}/new/estimates.json").read_text())["mean"]["point_estimate"]
            )
            / 1000
        )

    def beside(measure: str, name: str, shape: str) -> None:
        row(
            measure,
            f"{micros(name):,.1f} µs",
            f"scheduler {scheduler[shape]:.1f} ms",
            1000 * scheduler[shape] / micros(name),
        )

    for kind, words in [("verdict", "One pod's verdict"), ("scored", "With scoring")]:
        for shape in SHAPES:
            beside(f"{words}: {shape}", f"{kind}-{NODES}-{shape}", shape)
    beside("1,000 replicas", "deployment-create", "wide")
    beside("Their rollout", "deployment-rollout", "wide")
    lost_zone, peer_seconds = micros("what-if/lost-zone") / 1e6, 200 * scheduler["plain"] / 1000
    row(
        "A lost zone, with 50,010 pods",
        f"{lost_zone:.2f} s",
        f"scheduler {peer_seconds:.1f} s for 200",
        peer_seconds / lost_zone,
    )
    growth = [(f"{words}, 5,000 nodes to 500", max(((f"{kind}-{NODES}-{s}", f"{kind}-500-{s}") for s in SHAPES),
               key=lambda pair: micros(pair[0]) / micros(pair[1])))
              for kind, words in [("verdict", "Verdict of the worst shape"), ("scored", "Scoring of the worst shape")]]  # fmt: skip
    growth += [(f"100 {what} to 10", (f"{what}-100", f"{what}-10")) for what in ("policies", "terms", "tolerations")]
    for measure, (large, small) in growth:
        row(measure, f"{micros(large):,.1f} µs", f"{micros(small):,.1f} µs", micros(large) / micros(small))


def spread_of(ratios: list[float]) -> str:
    return f"rounds {min(ratios):.2f} to {max(ratios):.2f}"


def reviews_a_second(guard: Guard, judged: Json) -> float:
    unjudged = json.loads(json.dumps(judged).replace('"Deployment"', '"Deplorable"'))
    rounds = [(wrk(guard, judged).per_second, wrk(guard, unjudged).per_second) for _ in range(ROUNDS)]
    (full, passed), ratios = map(median, zip(*rounds, strict=True)), [ours / other for ours, other in rounds]
    row("Reviews a second", f"{full:,.0f}", f"unjudged {passed:,.0f}; {spread_of(ratios)}", median(ratios))
    return float(full)


def tail(measure: str, load: Callable[[], Load], changing: Callable[[], AbstractContextManager[Achieved]]) -> None:
    def one_round() -> tuple[float, ...]:
        time.sleep(2)  # for the API server to finish with the last round
        calm = load()
        with changing() as changes:
            busy = load()
        return busy.p99_ms, busy.per_second, changes.per_second, calm.p99_ms, calm.per_second

    rounds = [one_round() for _ in range(ROUNDS)]
    busy, busy_rate, changes, calm, calm_rate = map(median, zip(*rounds, strict=True))
    ratios = [busy_ms / calm_ms for busy_ms, _, _, calm_ms, _ in rounds]
    ours = f"{busy:.1f} ms (worst {max(rounds)[0]:.1f}) at {busy_rate:,.0f}/s, {changes:.0f} changes/s"
    row(measure, ours, f"calm {calm:.1f} ms at {calm_rate:,.0f}/s; {spread_of(ratios)}", median(ratios))


def cores_used(plane: ControlPlane, guard: Guard, load: Callable[[], Load]) -> None:
    users: dict[str, Callable[[], float]] = {
        "reviews": partial(cpu_seconds, guard.process.pid, "reviews"),
        "our watchers": partial(cpu_seconds, guard.process.pid, "watchers"),
        "wrk": lambda: os.times().children_user + os.times().children_system,
        "API server": partial(cpu_seconds, plane.apiserver.pid),
        "etcd": partial(cpu_seconds, plane.processes[0].pid),
        "making the changes": time.process_time,
    }
    before = {name: seconds() for name, seconds in users.items()}
    with changing_pods(plane, NODES, LEAD_SECONDS):
        load()
    shares = (f"{name} {(seconds() - before[name]) / SECONDS:.2f}" for name, seconds in users.items())
    row("Cores used in one such round", ", ".join(shares))


def throughput(plane: ControlPlane, guard: Guard) -> Callable[[Guard], Load]:
    """Returns what puts a server under half that load."""
    web = deployment("spread", 3, "team-0", **bigcluster.probes()["spread"]["spec"])
    assert guard.review(web) == {"uid": "7d3f", "allowed": True}
    judged = review_of(plane.create(web, "?dryRun=All"))
    half_load = partial(wrk, review=judged, per_second=reviews_a_second(guard, judged) / 2)
    tail(
        "p99 at half load, while pods change",
        partial(half_load, guard),
        partial(changing_pods, plane, NODES, LEAD_SECONDS),
    )
    cores_used(plane, guard, partial(half_load, guard))
    return half_load


def tail_controls(plane: ControlPlane, snapshot: Path, half_load: Callable[[Guard], Load]) -> None:
    """Tells the cost of following the changes from the cost of sharing cores with what makes them."""
    with Guard("--cluster", snapshot) as frozen:
        for_real = partial(changing_pods, plane, NODES, LEAD_SECONDS)
        tail("p99 of a server that watches nothing", partial(half_load, frozen), for_real)
    with Replay(plane, record(plane, NODES, 4)) as replay, Guard("--kubeconfig", replay.kubeconfig) as fed:
        tail("p99 with the changes replayed", partial(half_load, fed), replay.playing)
        assert fed.metric("view_stale") == 0 and fed.metric("view_staleness_seconds", '"pods"') <= 1, fed.log()


def extremes(guard: Guard) -> None:
    terms = [term(f"app-{index % 10}") | {"namespaceSelector": {}} for index in range(5000)]
    for measure, item in [
        ("A denial, with its confirmation", deployment("web", 1, "team-0", nodeSelector={"pool": "pool-33"})),
        ("Two billion replicas", deployment("web", 2_000_000_000, "team-0")),
        (
            "5,000 terms over all namespaces",
            deployment("web", 3, "team-0", affinity={"podAntiAffinity": {REQUIRED: terms}}),
        ),
    ]:
        started = time.monotonic()
        answer = "allowed" if guard.review(item)["allowed"] else "denied"
        row(measure, f"{1000 * (time.monotonic() - started):.0f} ms, {answer}")


def node_edit(plane: ControlPlane, guard: Guard) -> None:
    """Any workload may lack a toleration, so a taint is the edit that takes the most to check."""
    old = plane.call("GET", "/api/v1/nodes/node-0")
    review = review_of(old | {"spec": {"taints": [{"key": "new", "effect": "NoSchedule"}]}}, "UPDATE")
    review["request"]["oldObject"] = old
    started = time.monotonic()
    warnings = json.loads(guard.post(review)[1])["response"].get("warnings", [])
    row("A taint on a node", f"{1000 * (time.monotonic() - started):.0f} ms, {len(warnings)} warnings")


def added_latency(plane: ControlPlane, guard: Guard) -> None:
    good = bigcluster.probes()["plain"]
    bad = good | {"spec": good["spec"] | {"tolerations": [{"operator": "Exists"}]}}

    def median_ms() -> float:
        def once() -> float:
            started = time.perf_counter()
            assert not plane.refusal(good)
            return 1000 * (time.perf_counter() - started)

        return median(once() for _ in range(1000))

    alone, api = median_ms(), "admissionregistration.k8s.io/v1"
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
    cel = "object.spec.?tolerations.orValue([]).all(t, has(t.key) && t.key != 'dedicated')"
    spec: Json = {"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": cel}]}
    plane.create(obj(api, "ValidatingAdmissionPolicy", "taint", spec=spec))
    binding = plane.create(
        obj(
            api,
            "ValidatingAdmissionPolicyBinding",
            "taint",
            spec={"policyName": "taint", "validationActions": ["Deny"]},
        )
    )
    wait_for("the admission policy", lambda: plane.refusal(bad))
    row("Dry-run create with a ValidatingAdmissionPolicy", f"{median_ms():.2f} ms", f"no webhook {alone:.2f} ms")
    plane.call("DELETE", path_of(binding))
    wait_for("its end", lambda: not plane.refusal(bad))
    plane.create(policy("taint", require={"forbiddenTaints": [{"key": "dedicated"}]}))
    guard.register(plane)
    wait_for("our policy", lambda: plane.refusal(bad))
    row("Dry-run create through both of our webhooks", f"{median_ms():.2f} ms", f"no webhook {alone:.2f} ms")
    for kind in ("mutating", "validating"):
        plane.call("DELETE", f"/apis/{api}/{kind}webhookconfigurations/guard")


def relist(plane: ControlPlane, guard: Guard) -> None:
    """A restarted API server cannot resume a watch from before its start."""
    plane.create(obj("v1", "Namespace", "later"))
    plane.apiserver.kill()
    plane.apiserver.wait()
    plane.start_apiserver()
    wait_for(
        "a fresh list",
        lambda: any("cannot resume" in line and '"pods"' in line for line in guard.log().splitlines()),
        300,
    )
    wait_for("its end", lambda: guard.metric("view_stale") == 0, 300)


def from_files(plane: ControlPlane, snapshot: Path) -> None:
    (plane.dir / "probe.json").write_text(json.dumps(bigcluster.probes()["spread"]))
    started = time.monotonic()
    subprocess.run([BINARY, "check", plane.dir / "probe.json", "--cluster", snapshot], check=True, capture_output=True)
    row(f"`check` on a snapshot of {snapshot.stat().st_size >> 20} MiB", f"{time.monotonic() - started:.1f} s")
    bigcluster.write_with_unlike_pods(NODES, plane.dir / "unlike.json")
    with Guard("--cluster", plane.dir / "unlike.json") as guard:
        wrk(guard, review_of(bigcluster.probes()["plain"]), 500)
        row("Resident memory when no two pods are alike", f"{mebibytes(guard.process, 'VmRSS'):.0f} MiB")


@contextmanager
def loaded(nodes: int) -> Iterator[ControlPlane]:
    with ControlPlane() as plane:
        plane.install_crds()
        bigcluster.load(plane, nodes)
        yield plane


def main() -> None:
    print("| Measure | placement-guard | Against | Ratio |\n|---|---|---|---|")
    with loaded(NODES // 10) as plane, Guard("--kubeconfig", plane.kubeconfig) as guard:
        small = mebibytes(guard.process, "VmHWM")
    with loaded(NODES) as plane:
        scheduler, snapshot = peer.scheduler(plane), plane.dir / "snapshot.json"
        started = time.monotonic()
        with Guard("--kubeconfig", plane.kubeconfig) as guard:
            ready, first = time.monotonic() - started, mebibytes(guard.process, "VmHWM")
            assert guard.metric("view_objects", '"pods"') >= NODES * bigcluster.PODS_PER_NODE
            row("Time to ready", f"{ready:.1f} s", f"scheduler {scheduler['start']:.1f} s", scheduler["start"] / ready)
            row("Peak memory, 5,000 nodes to 500", f"{first:.0f} MiB", f"{small:.0f} MiB", first / small)
            relist(plane, guard)
            peak = mebibytes(guard.process, "VmHWM")
            row(
                "Peak memory through a relist",
                f"{peak:.0f} MiB",
                f"scheduler {scheduler['memory']:,.0f} MiB",
                scheduler["memory"] / peak,
            )
            with open(snapshot, "w") as file:
                subprocess.run([BINARY, "snapshot", "--kubeconfig", plane.kubeconfig], stdout=file, check=True)
            half_load = throughput(plane, guard)
            extremes(guard)
            node_edit(plane, guard)
            added_latency(plane, guard)
            row("Peak memory after all of these", f"{mebibytes(guard.process, 'VmHWM'):.0f} MiB")
        tail_controls(plane, snapshot, half_load)
        from_files(plane, snapshot)
    engine(scheduler)


if __name__ == "__main__":
    main()
