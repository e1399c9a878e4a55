import secrets

import pytest

from controlplane import ControlPlane, wait_for
from guard import Guard
from kubelets import Kubelets
from objects import ZONE, node, obj, policy

ROLLOUT_KIND = "--workload-kind=argoproj.io/Rollout:spec.template:spec.replicas"


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=3, help="generated clusters, of 250 pods each")
    parser.addoption("--policies", type=int, default=2, help="generated policies with defaults, for 16 pods each")
    parser.addoption("--updates", type=int, default=40, help="generated updates")
    parser.addoption("--quotas", type=int, default=100, help="generated workloads under quotas and LimitRanges")
    parser.addoption("--fixes", type=int, default=100, help="generated workloads with mistakes")
    parser.addoption("--first-seed", type=int, default=0, help="of those workloads, the updates and the disruptions")
    parser.addoption("--keep", help="a folder for the snapshot and the input of each update, fix and disruption")
    parser.addoption("--sequences", type=int, default=20, help="generated sequences of operations")
    parser.addoption("--disruptions", type=int, default=40, help="generated drains and zone losses")
    parser.addoption(
        "--report-crds", action="append", help="a file with the real CRDs of a report API, for each of both"
    )
    parser.addoption("--rounds", type=int, default=4, help="rounds of one to three operations in each sequence")


@pytest.fixture(scope="module")
def plane():
    """A tainted control plane and two workers, with the scheduler and the controllers running."""
    with ControlPlane() as plane:
        plane.start_scheduler()
        plane.start_controllers()
        plane.install_crds()
        plane.create(node("control", taints=[{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]))
        plane.create(node("worker-1", {"team": "docs", ZONE: "a"}))
        plane.create(node("worker-2", {ZONE: "b"}))
        with Kubelets(plane):
            yield plane


@pytest.fixture(scope="module")
def guard(plane):
    with Guard("--kubeconfig", plane.write_kubeconfig("guard"), "--exempt-user=restorer", ROLLOUT_KIND) as guard:
        guard.register(plane)
        yield guard


@pytest.fixture
def namespace(plane):
    """A namespace for one test, with the label `test` set to its name."""
    name = f"test-{secrets.token_hex(4)}"
    plane.create(obj("v1", "Namespace", name, {"labels": {"test": name}}))
    return name


@pytest.fixture
def enforce(plane, guard, namespace):
    """Applies a policy to the test's namespace."""
    made = []

    def apply(**spec):
        made.append(
            plane.create(policy(namespace, match={"namespaceSelector": {"matchLabels": {"test": namespace}}}, **spec))
        )
        wait_for("the policy", lambda: guard.metric("policies") == 1)
        return made[0]

    yield apply
    plane.kubectl("delete", "placementpolicies", "--all")
    wait_for("its deletion", lambda: guard.metric("policies") == 0)
