"""Measures placement-guard beside kube-scheduler on a real control plane, and prints a Markdown table."""

from __future__ import annotations

import argparse
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import bigcluster
import denials
import inputs
import peer
import policy_engines
from changes import changing_pods
from controlplane import ROOT, ControlPlane, Json, path_of, wait_for
from guard import BINARY, Guard, review_of
from load import LEAD_SECONDS, Load, mebibytes, wrk
from objects import REQUIRED, deployment, obj, policy, term
from policy_engines import Program
from table import head, row

NODES = 5000
# Rounds alternate and their median counts, since the machine drifts and the API server collects garbage in bursts.
ROUNDS, START_ROUNDS = 9, 5
SHAPES = ["plain", "node-selector", "anti-affinity", "pod-affinity", "spread", "too-big"]


def cargo_bench(name: str, *arguments: Path) -> str:
    command: list[str | Path] = ["cargo", "bench", "--features=internals", f"--bench={name}", "--", *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def engine(scheduler: dict[str, float]) -> None:
    cargo_bench("engine")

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


def tail(plane: ControlPlane, load: Callable[[], Load]) -> None:
    def one_round() -> tuple[float, ...]:
        time.sleep(2)  # for the API server to finish with the last round
        calm = load()
        with changing_pods(plane, NODES, LEAD_SECONDS) as changes:
            busy = load()
        return busy.p99_ms, busy.per_second, changes.per_second, calm.p99_ms, calm.per_second

    rounds = [one_round() for _ in range(ROUNDS)]
    busy, busy_rate, changes, calm, calm_rate = map(median, zip(*rounds, strict=True))
    ratios = [busy_ms / calm_ms for busy_ms, _, _, calm_ms, _ in rounds]
    ours = f"{busy:.1f} ms (worst {max(rounds)[0]:.1f}) at {busy_rate:,.0f}/s, {changes:.0f} changes/s"
    against = f"calm {calm:.1f} ms at {calm_rate:,.0f}/s; {spread_of(ratios)}"
    row("p99 at half load, while pods change", ours, against, median(ratios))


def throughput(plane: ControlPlane, guard: Guard) -> None:
    web = deployment("spread", 3, "team-0", **bigcluster.probes()["spread"]["spec"])
    assert guard.review(web) == {"uid": "7d3f", "allowed": True}
    judged = review_of(plane.create(web, "?dryRun=All"))
    tail(plane, partial(wrk, guard, judged, reviews_a_second(guard, judged) / 2))


def extremes(guard: Guard) -> None:
    terms = [term(f"app-{index % 10}") | {"namespaceSelector": {}} for index in range(5000)]
    for measure, item in [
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
    rule = plane.create(policy("taint", require={"forbiddenTaints": [{"key": "dedicated"}]}))
    guard.register(plane)
    wait_for("our policy", lambda: plane.refusal(bad))
    row("Dry-run create through both of our webhooks", f"{median_ms():.2f} ms", f"no webhook {alone:.2f} ms")
    for kind in ("mutating", "validating"):
        plane.call("DELETE", f"/apis/{api}/{kind}webhookconfigurations/guard")
    plane.call("DELETE", path_of(rule))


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


def check_seconds(*arguments: str | Path, items: list[Json]) -> float:
    text, started = json.dumps({"kind": "List", "items": items}), time.monotonic()
    subprocess.run([BINARY, "check", "-", *arguments], input=text, text=True, check=True, capture_output=True)
    return time.monotonic() - started


def start(plane: ControlPlane, scheduler_seconds: float) -> None:
    def one_round() -> tuple[float, float]:
        guard = Guard("--kubeconfig", plane.kubeconfig)
        started = time.monotonic()
        with guard:
            ready = time.monotonic() - started
            assert guard.metric("view_objects", '"pods"') >= NODES * bigcluster.PODS_PER_NODE
        return ready, check_seconds("--kubeconfig", plane.kubeconfig, items=[deployment("web", 3, "team-0")])

    ready, check = map(median, zip(*(one_round() for _ in range(START_ROUNDS)), strict=True))
    row("Time to ready", f"{ready:.2f} s", f"scheduler {scheduler_seconds:.1f} s", scheduler_seconds / ready)
    row("A live `check` of one Deployment", f"{check:.2f} s", f"time to ready {ready:.2f} s", ready / check)


def beside_policy_engines(plane: ControlPlane, kyverno: Program | None, gatekeeper: Program | None) -> None:
    figures = policy_engines.measure(plane, kyverno, gatekeeper)
    ours = figures.pop("placement-guard")
    for name, theirs in figures.items():
        rate, their_rate = ours.reviews_a_cpu_second, theirs.reviews_a_cpu_second
        row("One rule: reviews for a CPU second", f"{rate:,.0f}", f"{name} {their_rate:,.0f}", rate / their_rate)
        peak, their_peak = ours.peak_mebibytes, theirs.peak_mebibytes
        row("peak memory", f"{peak:.0f} MiB", f"{name} {their_peak:.0f} MiB", their_peak / peak)


def from_files(plane: ControlPlane) -> None:
    snapshot = plane.dir / "snapshot.json"
    with open(snapshot, "w") as file:
        subprocess.run([BINARY, "snapshot", "--kubeconfig", plane.kubeconfig], stdout=file, check=True)
    check = partial(check_seconds, "--cluster", snapshot)
    rounds = [
        (float(cargo_bench("scan", snapshot)), check(items=[deployment("web", 3, "team-0")])) for _ in range(ROUNDS)
    ]
    scan, ours = map(median, zip(*rounds, strict=True))
    size = snapshot.stat().st_size >> 20
    row(f"`check` on a snapshot of {size} MiB", f"{ours:.2f} s", f"one scan {scan:.2f} s", ours / scan)
    one, many = (check(items=[deployment(f"huge-{i}", 20_000, "team-0") for i in range(n)]) for n in (1, 10))
    row("`check` of ten workloads of 20,000 replicas", f"{many:.1f} s", f"one {one:.1f} s", many / one)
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


def read_arguments() -> tuple[Program | None, Program | None]:
    parser = argparse.ArgumentParser(prog="benchmark compare")
    for name in ("kyverno", "gatekeeper"):
        parser.add_argument(f"--{name}", nargs=2, type=Path, metavar=("BINARY", "CRDS"))
    given = parser.parse_args()
    return (given.kyverno and Program(*given.kyverno), given.gatekeeper and Program(*given.gatekeeper))


def main() -> None:
    kyverno, gatekeeper = read_arguments()
    head()
    with loaded(NODES // 10) as plane, Guard("--kubeconfig", plane.kubeconfig) as guard:
        small = mebibytes(guard.process, "VmHWM")
    with loaded(NODES) as plane:
        scheduler = peer.scheduler(plane)
        start(plane, scheduler["start"])
        with Guard("--kubeconfig", plane.kubeconfig) as guard:
            first = mebibytes(guard.process, "VmHWM")
            row("Peak memory, 5,000 nodes to 500", f"{first:.0f} MiB", f"{small:.0f} MiB", first / small)
            relist(plane, guard)
            peak, theirs = mebibytes(guard.process, "VmHWM"), scheduler["memory"]
            row("Peak memory through a relist", f"{peak:.0f} MiB", f"scheduler {theirs:,.0f} MiB", theirs / peak)
            throughput(plane, guard)
            extremes(guard)
            node_edit(plane, guard)
            denials.measure(plane, guard, NODES)
            added_latency(plane, guard)
            row("Peak memory after all of these", f"{mebibytes(guard.process, 'VmHWM'):.0f} MiB")
        if kyverno or gatekeeper:
            beside_policy_engines(plane, kyverno, gatekeeper)
        from_files(plane)
        with Guard("--kubeconfig", plane.kubeconfig) as guard:
            denials.measure_with_volumes(plane, guard)
    inputs.measure()
    engine(scheduler)


if __name__ == "__main__":
    main()
