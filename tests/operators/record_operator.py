"""Records what an operator makes for its resource.yaml files in tests/corpus/operators, or for generated ones."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import record_generated
from recording import install, kubectl, reduce_pod, reduce_workload, trim, write_list

from controlplane import ROOT, ControlPlane, Json, path_of, wait_for
from kubelets import Kubelets
from objects import ZONE, node, obj

CORPUS = ROOT / "tests/corpus/operators"


@dataclass
class Operator:
    prefixes: tuple[str, ...]
    """How the names of its cases begin."""
    flags: list[str]


OPERATORS = {
    "prometheus-operator": Operator(("prometheus-", "alertmanager-"), ["--web.listen-address=127.0.0.1:8080"]),
    "kuberay": Operator(
        ("raycluster-",),
        [
            "--metrics-addr=127.0.0.1:8080",
            "--health-probe-bind-address=127.0.0.1:8082",
            "--enable-leader-election=false",
        ],
    ),
    # It has no flag for the address on which it listens.
    "argo-rollouts": Operator(("rollout-",), ["--leader-elect=false"]),
}
WORKLOADS = {"StatefulSet": "apps/v1", "ReplicaSet": "apps/v1", "Job": "batch/v1"}
# An operator gives no common sign that it has finished, so it is taken to be at rest after this long.
QUIET_SECONDS = 8
POD_COLUMNS = "POD:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName,WHY:.status.conditions[*].message"
# A blue-green Rollout makes nothing until its Service exists.
STOREFRONT = obj("v1", "Service", "storefront", spec={"selector": {"app": "storefront"}, "ports": [{"port": 80}]})


def surroundings() -> list[Json]:
    """What the cases select and refer to: the pools `general`, `monitoring`, `data` and `gpu` span three zones."""
    items = []
    for pool in ("general", "monitoring", "data", "gpu"):
        taints = [] if pool == "general" else [{"key": "dedicated", "value": pool, "effect": "NoSchedule"}]
        for index in range(6):
            labels = {"pool": pool, ZONE: f"zone-{'abc'[index % 3]}"}
            labels |= {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
            items.append(node(f"{pool}-{index}", labels, taints, cpu="16"))
            if pool == "gpu":
                items[-1]["status"]["allocatable"]["nvidia.com/gpu"] = "4"
    volume = {"capacity": {"storage": "100Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    items += [obj("v1", "PersistentVolume", f"volume-{index}", spec=volume) for index in range(40)]
    items.append(obj("scheduling.k8s.io/v1", "PriorityClass", "important", value=1000))
    items.append(obj("node.k8s.io/v1", "RuntimeClass", "sandboxed", handler="sandboxed"))
    items += [obj("v1", "ServiceAccount", name) for name in ("default", "checkout", "pager", "scraper", "trainer")]
    return items


def workloads(plane: ControlPlane) -> list[Json]:
    return [
        {"apiVersion": api, "kind": kind} | reduce_workload(item)
        for kind, api in WORKLOADS.items()
        for item in plane.call("GET", f"/apis/{api}/namespaces/default/{kind.lower()}s")["items"]
    ]


def record_surroundings(plane: ControlPlane) -> None:
    """Every operator's run writes the same file, since no case has claimed a volume yet."""

    def are_volumes_available() -> bool:
        volumes = plane.call("GET", "/api/v1/persistentvolumes")["items"]
        return all(volume["status"]["phase"] == "Available" for volume in volumes)

    wait_for("the volumes", are_volumes_available)
    items = [obj("v1", "Namespace", "default"), *surroundings()]
    write_list(CORPUS / "cluster.json", [trim(plane.call("GET", path_of(item))) for item in items])


def record(plane: ControlPlane, kubelets: Kubelets, case: Path) -> None:
    def is_at_rest() -> bool:
        phases = {pod["status"]["phase"] for pod in plane.pods("default")}
        return phases == {"Running"} and kubelets.quiet_for() > QUIET_SECONDS

    kubectl(plane, "create", "-f", case / "resource.yaml")
    wait_for(f"the pods of {case.name}", is_at_rest, seconds=120)
    pods = [{"apiVersion": "v1", "kind": "Pod"} | reduce_pod(pod) for pod in plane.pods("default")]
    write_list(case / "pods.json", pods)
    write_list(case / "made.json", workloads(plane))
    print(f"{case.name}: {len(pods)} pods", flush=True)
    kubectl(plane, "delete", "-f", case / "resource.yaml")
    wait_for(f"the end of {case.name}", lambda: not plane.pods("default") and not workloads(plane))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operator", choices=[*OPERATORS, *record_generated.OPERATORS])
    parser.add_argument("binary", type=Path)
    parser.add_argument("crds", type=Path, nargs="+", help="the files of its CRDs and its webhook configurations")
    parser.add_argument("--case", action="append", help="record only this case")
    parser.add_argument("--seeds", type=int, default=60, help="how many resources to generate")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if args.operator in record_generated.OPERATORS:
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        record_generated.record_all(args.operator, args.binary, args.crds, seeds)
        return
    operator = OPERATORS[args.operator]
    cases = [case for case in CORPUS.iterdir() if case.name.startswith(operator.prefixes)]
    if unknown := set(args.case or []) - {case.name for case in cases}:
        parser.error(f"{args.operator} has no such case: {', '.join(sorted(unknown))}")
    with ControlPlane() as plane, Kubelets(plane) as kubelets:
        install(plane, args.crds)
        for item in [*surroundings(), STOREFRONT]:
            plane.create(item)
        plane.start_scheduler()
        plane.start_controllers()
        record_surroundings(plane)
        os.environ["KUBECONFIG"] = str(plane.kubeconfig)
        plane.spawn(str(args.binary), *operator.flags)
        try:
            for case in sorted(cases):
                if not args.case or case.name in args.case:
                    record(plane, kubelets, case)
        except TimeoutError:
            print((plane.dir / f"{args.binary.name}.log").read_text()[-6000:], file=sys.stderr)
            print(plane.kubectl("get", "pods", f"--output=custom-columns={POD_COLUMNS}").stdout, file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
