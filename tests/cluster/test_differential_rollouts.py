"""Generated updates, played by the real controllers: every rollout that we deny really hangs."""

import copy
from collections import Counter
from random import Random

from controlplane import ApiError, ControlPlane, path_of, wait_for
from guard import Guard, check
from kubelets import Kubelets
from objects import HOST, REQUIRED, ZONE, containers, deployment, node, obj, term

BATCH, QUIET_SECONDS = 60, 5


class Case(Random):
    """A workload on a few nodes of its own, and an update of it."""

    def __init__(self, seed):
        super().__init__(seed)
        self.name = f"case-{seed}"
        self.kind = self.choice(["Deployment"] * 6 + ["StatefulSet", "DaemonSet", "DaemonSet"])
        self.size = self.randint(1, 4)
        self.nodes = [self.node(index) for index in range(self.size + (self.random() < 0.2))]
        self.old = self.workload(max(1, self.size - self.choice([0, 0, 0, 1, -1])), self.rules())
        self.new = copy.deepcopy(self.old)
        spec, roll = self.new["spec"], self.random()
        if roll < 0.3:
            spec["template"]["spec"] = {"nodeSelector": {"case": self.name}, **self.rules()}
        if roll > 0.75 and self.kind != "DaemonSet":
            spec["replicas"] = max(1, spec["replicas"] + self.choice([-1, 1]))
        spec["template"]["spec"]["containers"][0]["image"] = "app:2"

    def node(self, index):
        taints = [{"key": "reserved", "effect": "NoSchedule"}] if index == self.size else []
        labels = {"case": self.name, ZONE: f"{self.name}-{self.choice('abc')}"}
        return node(f"{self.name}-{index}", labels, taints, cpu=self.choice(["2", "2", "4"]))

    def rules(self):
        spec = {"containers": containers(cpu=self.choice(["100m", "100m", "900m", "1500m"]))}
        revision = "pod-template-hash" if self.kind == "Deployment" else "controller-revision-hash"
        for rule in self.sample(["port", "anti", "anti", "spread", "together"], self.choice([0, 1, 1, 1, 2])):
            own = term(self.name, self.choice([HOST, HOST, ZONE])) | self.choice(
                [{}, {}, {}, {"matchLabelKeys": [revision]}]
            )
            if rule == "port":
                spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
            elif rule == "spread":
                hard = {"maxSkew": self.choice([1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"}
                spec["topologySpreadConstraints"] = [own | hard | self.choice([{}, {}, {"minDomains": 4}])]
            else:
                spec.setdefault("affinity", {})["podAntiAffinity" if rule == "anti" else "podAffinity"] = {
                    REQUIRED: [own]
                }
        return spec

    def workload(self, replicas, rules):
        item = deployment(self.name, replicas, self.name, nodeSelector={"case": self.name}, **rules) | {
            "kind": self.kind
        }
        spec = item["spec"]
        if self.kind == "Deployment":
            budgets = [
                {},
                {},
                {"maxUnavailable": 0},
                {"maxUnavailable": 1},
                {"maxSurge": 0},
                {"maxSurge": 2, "maxUnavailable": "40%"},
            ]
            spec["strategy"] = {"rollingUpdate": self.choice(budgets)} if self.random() < 0.93 else {"type": "Recreate"}
        elif self.kind == "DaemonSet":
            del spec["replicas"]
            spec["updateStrategy"] = {"rollingUpdate": self.choice([{}, {"maxSurge": 1, "maxUnavailable": 0}])}
        else:
            spec["serviceName"] = self.name
        return item


def is_rolled_out(plane, case):
    item = plane.call("GET", path_of(case.old))
    status, wanted = item["status"], item["spec"].get("replicas", case.size)
    image = item["spec"]["template"]["spec"]["containers"][0]["image"]
    pods = [(pod["spec"]["containers"][0]["image"], pod["status"]["phase"]) for pod in plane.pods(case.name)]
    return status.get("observedGeneration") == item["metadata"]["generation"] and pods == [(image, "Running")] * wanted


def settle(kubelets):
    wait_for("a change", lambda: kubelets.quiet_for() < 1)
    wait_for("the pods to settle", lambda: kubelets.quiet_for() > QUIET_SECONDS, 180)


def denial(plane, case):
    try:
        plane.call("PUT", path_of(case.new) + "?dryRun=All", case.new)
    except ApiError as error:
        assert "denied the request" in str(error)
        return str(error)
    return ""


def play(seeds, most):
    """For each update of a workload that was running: its case, our denial, whether we warned, whether it hung."""
    with ControlPlane() as plane, Kubelets(plane) as kubelets:
        plane.start_scheduler()
        plane.start_controllers()
        cases = [Case(seed) for seed in seeds]
        for case in cases:
            for item in [obj("v1", "Namespace", case.name), *case.nodes, case.old]:
                plane.create(item)
        wait_for("the controllers", lambda: plane.pods(cases[-1].name))
        settle(kubelets)
        cases = [case for case in cases if is_rolled_out(plane, case)][:most]
        with Guard("--kubeconfig", plane.kubeconfig, "--exempt-user=restorer") as guard:
            guard.register(plane, mutating=False)
            answers = [(denial(plane, case), bool(plane.local.warnings)) for case in cases]
            from_files = check([case.new for case in cases], "--each", "--kubeconfig", plane.kubeconfig)
            assert [not from_files[case.name]["allowed"] for case in cases] == [bool(denied) for denied, _ in answers]
            for case in cases:
                plane.call("PUT", path_of(case.new), case.new, "restorer")
            settle(kubelets)
        return [(case, *answer, not is_rolled_out(plane, case)) for case, answer in zip(cases, answers, strict=True)]


def test_every_denied_rollout_hangs(request):
    wanted, played, seed = request.config.getoption("rollouts"), [], 0
    while len(played) < wanted:
        played += play(range(seed, seed + BATCH), wanted - len(played))
        seed += BATCH
    answer = {(True, True): "denied", (True, False): "denied", (False, True): "warned", (False, False): "silent"}
    tally = Counter(
        ("hung" if hung else "finished", answer[bool(denied), warned]) for _, denied, warned, hung in played
    )
    print(f"\n{len(played)} updates: {sorted(tally.items())}")
    print("hung without a denial:", [case.name for case, denied, _, hung in played if hung and not denied])
    assert [(case.name, denied) for case, denied, _, hung in played if denied and not hung] == []
    assert tally["hung", "denied"] >= wanted // 10
    assert tally["finished", "silent"] >= wanted // 10
