"""What 500 new PodDisruptionBudgets cost the API server, with and without the webhook's advice."""

from __future__ import annotations

import time
from statistics import median

from controlplane import ControlPlane, path_of
from guard import Guard
from load import cpu_seconds
from objects import budget, deployment, node, obj
from table import head, row

BUDGETS, ROUNDS = 500, 15
# Longer than the server shares a list or owes a pause, so that each round starts afresh.
REST_SECONDS = 15
CONFIGURATION = obj("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard")


def cost(plane: ControlPlane, namespaces: list[str]) -> float:
    budgets = [budget(f"web{n}", namespace, f"web{n}", minAvailable=1) for n, namespace in enumerate(namespaces)]
    before = cpu_seconds(plane.apiserver.pid)
    for item in budgets:
        plane.create(item)
    spent = cpu_seconds(plane.apiserver.pid) - before
    for item in budgets:
        plane.call("DELETE", path_of(item))
    return spent


def cost_behind(plane: ControlPlane, namespaces: list[str], guard: Guard, is_judged: bool) -> float:
    """A budget that is sent to /mutate is passed unread, which shows what the call alone costs."""
    guard.register(plane, mutating=False)
    if not is_judged:
        stored = plane.call("GET", path_of(CONFIGURATION))
        client = stored["webhooks"][0]["clientConfig"]
        client["url"] = client["url"].replace("/validate", "/mutate")
        plane.call("PUT", path_of(CONFIGURATION), stored)
    time.sleep(1)
    spent = cost(plane, namespaces)
    plane.call("DELETE", path_of(CONFIGURATION))
    time.sleep(REST_SECONDS if is_judged else 1)
    return spent


def main() -> None:
    layouts = {"one namespace": ["shop"] * BUDGETS, "a namespace each": [f"team-{n}" for n in range(BUDGETS)]}
    head()
    with ControlPlane() as plane:
        plane.install_crds()
        plane.create(node("worker", cpu="1000"))
        for namespaces in layouts.values():
            for name in set(namespaces):
                plane.create(obj("v1", "Namespace", name))
            for n, namespace in enumerate(namespaces):
                plane.create(deployment(f"web{n}", 2, namespace))
        with Guard("--kubeconfig", plane.write_kubeconfig("guard")) as guard:
            for layout, namespaces in layouts.items():
                rounds = [
                    [cost(plane, namespaces), *(cost_behind(plane, namespaces, guard, on) for on in (False, True))]
                    for _ in range(ROUNDS)
                ]
                alone, called, advised = (median(column) for column in zip(*rounds, strict=True))
                title = f"API server CPU for {BUDGETS} budgets in {layout}"
                row(title, f"{advised:.2f} s", f"{alone:.2f} s without the webhook", advised / alone)
                row(title, f"{advised:.2f} s", f"{called:.2f} s with a webhook that reads nothing", advised / called)


if __name__ == "__main__":
    main()
