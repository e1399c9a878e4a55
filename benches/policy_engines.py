"""What one rule costs in placement-guard, Kyverno and Gatekeeper: a pod may not tolerate the taint `dedicated`."""

from __future__ import annotations

import http.client
import json
import socket
import ssl
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Protocol

import bigcluster
import gatekeeper as gatekeeper_setup
import kyverno as kyverno_setup
from controlplane import ControlPlane, Json, Process, free_port, path_of, wait_for
from guard import Guard, make_certificates, review_of
from load import mebibytes, process_cpu_seconds, wrk_allowed
from objects import policy

ROUNDS = 3
# Each program puts this in its denials, which tells them from its errors.
MESSAGE = "Keep off the dedicated nodes"
HARMLESS: list[Json] = [
    {"key": "spot", "operator": "Exists", "effect": "NoSchedule"},
    {"key": "pool", "operator": "Equal", "value": "web", "effect": "NoSchedule"},
]
FORBIDDEN: Json = {"key": "dedicated", "operator": "Equal", "value": "batch"}
# A pod's tolerations, and whether the rule allows it.
CASES: list[tuple[list[Json], bool]] = [
    ([], True),
    (HARMLESS, True),
    ([{"key": "dedicated-too", "operator": "Equal", "value": "dedicated"}], True),
    ([FORBIDDEN], False),
    ([{"key": "dedicated", "operator": "Exists"}], False),
    ([{"key": "dedicated", "operator": "Exists", "effect": "NoExecute"}], False),
    ([{"operator": "Exists"}], False),
    ([{"operator": "Exists", "effect": "NoSchedule"}], False),
    ([HARMLESS[0], FORBIDDEN, HARMLESS[1]], False),
]


@dataclass(frozen=True)
class Program:
    binary: Path
    crds: Path


@dataclass(frozen=True)
class Figures:
    reviews_a_cpu_second: float
    peak_mebibytes: float
    reviews_a_second: float


class Setup(Protocol):
    """A module that says how to run a peer. The keys of `ROUTES` are the forms in which it takes the rule."""

    ROUTES: dict[str, str]
    ENVIRONMENT: dict[str, str]
    LEFTOVERS: list[list[str]]

    def flags(self, port: int, certificates: Path) -> list[str]: ...

    def objects(self, form: str, message: str, certificates: Path) -> list[Json]: ...


@dataclass(frozen=True)
class Webhook:
    process: Process
    port: int
    route: str
    certificates: Path

    def answer(self, review: Json) -> Json:
        tls = ssl.create_default_context(cafile=self.certificates / "ca.crt")
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=tls, timeout=30)
        try:
            connection.request("POST", self.route, json.dumps(review), {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status != 200:
                raise http.client.HTTPException(response.status, response.read())
            return dict(json.load(response)["response"])
        finally:
            connection.close()

    def enforces(self, review: Json) -> bool:
        """Whether it is up, and the rule denies this review once the pod has the forbidden toleration too."""
        assert self.process.poll() is None, "the program has ended"
        tolerations = review["request"]["object"]["spec"]["tolerations"]
        try:
            return denies_by_rule(self.answer(tolerating(review, [*tolerations, FORBIDDEN])))
        except (OSError, http.client.HTTPException):
            return False


def denies_by_rule(answer: Json) -> bool:
    return not answer["allowed"] and MESSAGE in answer["status"]["message"]


def pod_review(plane: ControlPlane) -> Json:
    """What the API server sends when a user creates a pod that the rule allows."""
    pod = bigcluster.probes()["plain"]
    pod["spec"]["tolerations"] = HARMLESS
    review = review_of(plane.create(pod, "?dryRun=All"))
    pods = {"group": "", "version": "v1", "resource": "pods"}
    review["request"] |= {
        "uid": str(uuid.uuid4()),
        "name": pod["metadata"]["name"],
        "resource": pods,
        "requestResource": pods,
        "requestKind": review["request"]["kind"],
        "userInfo": {"username": "alice", "groups": ["system:authenticated"]},
        "oldObject": None,
        "dryRun": False,
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"},
    }
    return review


def tolerating(review: Json, tolerations: list[Json]) -> Json:
    changed: Json = json.loads(json.dumps(review))
    spec = changed["request"]["object"]["spec"]
    del spec["tolerations"]
    if tolerations:
        spec["tolerations"] = tolerations
    return changed


def check_answers(webhook: Webhook, review: Json) -> None:
    for tolerations, allowed in CASES:
        answer = webhook.answer(tolerating(review, tolerations))
        assert answer["allowed"] if allowed else denies_by_rule(answer), (tolerations, answer)


def figures_of(webhook: Webhook, review: Json) -> Figures:
    def one_round() -> tuple[float, float]:
        before = process_cpu_seconds(webhook.process)
        load = wrk_allowed(webhook.port, webhook.route, review)
        return load.answers / (process_cpu_seconds(webhook.process) - before), load.per_second

    wait_for("the rule to take effect", lambda: webhook.enforces(review))
    check_answers(webhook, review)
    one_round()  # to warm up
    a_cpu_second, a_second = zip(*(one_round() for _ in range(ROUNDS)), strict=True)
    peak = mebibytes(webhook.process, "VmHWM")
    assert webhook.enforces(review), "the rule lapsed under load"
    return Figures(median(a_cpu_second), peak, median(a_second))


@contextmanager
def our_webhook(plane: ControlPlane) -> Iterator[Webhook]:
    rule = plane.create(policy("no-dedicated", message=MESSAGE, require={"forbiddenTaints": [{"key": "dedicated"}]}))
    try:
        with Guard("--kubeconfig", plane.kubeconfig) as guard:
            yield Webhook(guard.process, guard.port, "/validate", guard.dir)
    finally:
        plane.call("DELETE", path_of(rule))


def kubectl(plane: ControlPlane, *args: str | Path, stdin: Json | None = None) -> None:
    done = plane.kubectl(*args, stdin=stdin)
    assert done.returncode == 0, done.stderr


def create(plane: ControlPlane, item: Json) -> None:
    """Tries again, since a new CRD is not served at once, and a deleted webhook is still called for a moment."""
    try:
        wait_for(item["kind"], lambda: plane.apply(item).returncode == 0, 30)
    except TimeoutError:
        kubectl(plane, "apply", "-f", "-", stdin=item)  # to say why


@contextmanager
def crds_of(plane: ControlPlane, program: Program) -> Iterator[None]:
    files: list[str | Path] = ["--recursive", "-f", program.crds]
    try:
        # Some are too large for the annotation that `apply` writes.
        kubectl(plane, "create", *files)
        wait_for("the CRDs", lambda: plane.kubectl("wait", "--for=condition=Established", *files).returncode == 0)
        yield
    finally:
        kubectl(plane, "delete", "--ignore-not-found", *files)


@contextmanager
def peer_webhook(plane: ControlPlane, program: Program, setup: Setup, form: str) -> Iterator[Webhook]:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise RuntimeError(f"a peer may listen on all of {interfaces}; run it in a network namespace with only lo")
    with ExitStack() as undo:
        folder, port = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="peer-"))), free_port()
        make_certificates(folder)
        for item in setup.objects(form, MESSAGE, folder):
            create(plane, item)
            undo.callback(kubectl, plane, "delete", "-f", "-", stdin=item)
        for leftover in setup.LEFTOVERS:
            undo.callback(kubectl, plane, "delete", "--ignore-not-found", *leftover)
        command = [str(program.binary.resolve()), f"--kubeconfig={plane.kubeconfig}", *setup.flags(port, folder)]
        # It inherits no proxy, no credentials and no settings for Go, whose defaults use every core.
        environment = setup.ENVIRONMENT | {"HOME": str(folder)}
        with open(folder / "log", "wb") as log:
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        undo.callback(process.wait)
        undo.callback(process.kill)
        try:
            yield Webhook(process, port, setup.ROUTES[form], folder)
        except Exception as error:
            error.add_note(f"{program.binary.name} with {form} logged:\n{(folder / 'log').read_text()[-4000:]}")
            raise


def fastest_form(plane: ControlPlane, program: Program, setup: Setup, review: Json) -> Figures:
    """Each form gets a fresh process, so that the memory is its own. Standard error shows them all."""
    measured = []
    with crds_of(plane, program):
        for form in setup.ROUTES:
            with peer_webhook(plane, program, setup, form) as webhook:
                measured.append(figures_of(webhook, review))
            print(f"{program.binary.name} with {form}: {measured[-1]}", file=sys.stderr)
    return max(measured, key=lambda figures: figures.reviews_a_cpu_second)


def measure(plane: ControlPlane, kyverno: Program | None, gatekeeper: Program | None) -> dict[str, Figures]:
    """The plane must have our CRDs, the namespace `team-0`, and no policy or webhook. It is left so."""
    review = pod_review(plane)
    with our_webhook(plane) as webhook:
        figures = {"placement-guard": figures_of(webhook, review)}
    if kyverno:
        figures["Kyverno"] = fastest_form(plane, kyverno, kyverno_setup, review)
    if gatekeeper:
        figures["Gatekeeper"] = fastest_form(plane, gatekeeper, gatekeeper_setup, review)
    return figures
