"""Generated fixes, applied on the real control plane."""

import json
import os
import re
import subprocess
from collections import Counter

from controlplane import ControlPlane, path_of, wait_for
from guard import Guard, check, run
from kubelets import Kubelets
from mistakes import Mistaken
from objects import obj
from rollouts import create_surroundings, settle_for_good
from updates import container, save

BATCH = 100


def prepare(plane, kubelets, cases):
    plane.create(obj("scheduling.k8s.io/v1", "PriorityClass", "ordinary", value=0))
    create_surroundings(plane, cases)
    for case in cases:
        if case.arrival != "new":
            plane.create(case.old if case.arrival == "update" else case.new)
    settle_for_good(kubelets)


def makes_no_promise(fix):
    return fix["title"].endswith(("It then has to wait.", "It then matches no node."))


def chosen_fixes(plane, cases):
    """One of the fixes of each workload that is denied or stranded, and not always the best.

    A typo is worth correcting even if the pods then have to wait, so such a fix is taken where there is no other.
    """
    results = check(
        [case.new for case in cases if case.arrival != "stored"], "--each", "--kubeconfig", plane.kubeconfig
    )
    audited = json.loads(run("audit", "-A", "-o", "json", "--kubeconfig", plane.kubeconfig).stdout)["results"]
    stored = {result["name"]: result for result in audited if result["kind"] != "Pod"}
    for case in cases:
        findings = (stored if case.arrival == "stored" else results)[case.name]["findings"]
        if case.arrival == "stored":
            grave = [one for one in findings if one.get("stored") == "stranded"]
        else:
            grave = [one for one in findings if one["action"] == "deny"]
        if grave:
            fixes = [fix for fix in grave[0]["fixes"] if not makes_no_promise(fix)] or grave[0]["fixes"]
            yield case, case.choice(fixes) if fixes else None


def apply(plane, case, fix):
    """Through the webhook, which has to allow it."""
    if case.arrival == "stored":
        environment = os.environ | {"KUBECACHEDIR": str(plane.dir / "cache")}
        subprocess.run(["sh", "-c", fix["command"]], env=environment, check=True, stdout=subprocess.DEVNULL)
    else:
        patch = ["--type=json", "-p", json.dumps(fix["patch"])]
        fixed = json.loads(plane.kubectl("patch", "--local", "-f", "-", "-o", "json", *patch, stdin=case.new).stdout)
        plane.create(fixed) if case.arrival == "new" else plane.call("PUT", path_of(fixed), fixed)
    for command in re.findall("`kubectl (.*?)`", fix["title"]):
        wait_for("the controller", lambda: is_observed(plane.call("GET", path_of(case.new))))
        assert plane.kubectl(*command.split(), "--wait=false").returncode == 0


def is_observed(item):
    return item["status"].get("observedGeneration") == item["metadata"]["generation"]


def is_rolled_out(plane, case):
    item = plane.call("GET", path_of(case.new))
    status = item["status"]
    wanted = item["spec"].get("replicas", status.get("desiredNumberScheduled"))
    updated = status.get("updatedReplicas", status.get("updatedNumberScheduled"))
    pods = [(one["spec"]["containers"][0]["image"], one["status"]["phase"]) for one in plane.pods(case.name)]
    return is_observed(item) and updated == wanted and pods == [(container(case.new)["image"], "Running")] * wanted


def outcome(plane, case, fix):
    if not fix:
        return "no fix"
    if makes_no_promise(fix):
        return "waits, as it says"
    return "rolled out" if is_rolled_out(plane, case) else "hung"


def play(seeds, keep):
    """The outcome for each denied workload, with its details."""
    with ControlPlane() as plane, Kubelets(plane) as kubelets:
        plane.start_scheduler()
        plane.start_controllers("resourcequota")
        plane.install_crds()
        cases = [Mistaken(seed) for seed in seeds]
        prepare(plane, kubelets, cases)
        chosen = list(chosen_fixes(plane, cases))
        if keep:
            save(plane, cases, keep)
        with Guard("--kubeconfig", plane.kubeconfig, "--exempt-user=restorer") as guard:
            guard.register(plane, mutating=False)
            for case, fix in chosen:
                if fix:
                    apply(plane, case, fix)
            settle_for_good(kubelets)
        for case, fix in chosen:
            yield (
                outcome(plane, case, fix),
                f"{case.name} {case.kind} {case.arrival} {case.mistakes}: {fix and fix['title']}",
            )


def test_every_fix_is_allowed_and_rolls_out_unless_it_says_that_it_waits(request):
    first, wanted, keep = (request.config.getoption(name) for name in ("first_seed", "fixes", "keep"))
    seeds = range(first, first + wanted)
    rows = [row for start in range(0, wanted, BATCH) for row in play(seeds[start : start + BATCH], keep)]
    tally = Counter(ending for ending, _ in rows)
    print(f"\n{wanted} workloads, of which {len(rows)} denied or stranded: {dict(tally)}")
    print(*(f"{ending}: {detail}" for ending, detail in rows if ending != "rolled out"), sep="\n")
    assert [detail for ending, detail in rows if ending == "hung"] == []
    assert tally["rolled out"] >= len(rows) * 0.9 >= wanted / 2
