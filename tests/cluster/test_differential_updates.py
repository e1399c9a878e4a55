"""Generated updates, played by the real controllers."""

import json
from pathlib import Path

from comparison import Row, compare
from controlplane import ApiError, ControlPlane, path_of, wait_for
from guard import Guard, check, run
from kubelets import Kubelets
from rollouts import settle, settle_for_good
from updates import Update

BATCH = 60
ANSWERS = {"fits": "clean", "unknown": "unknown", "pending": "warning", "unschedulable": "warning"}


def is_denied(plane, case):
    try:
        plane.call("PUT", path_of(case.new) + "?dryRun=All", case.new)
    except ApiError as error:
        assert "denied the request" in str(error)
        return True
    return False


def prepare(plane, kubelets, cases):
    for case in cases:
        for item in case.surroundings:
            plane.create(item)
    quotas = "/api/v1/resourcequotas"
    wait_for("the quotas", lambda: all(item["status"].get("used") for item in plane.call("GET", quotas)["items"]))
    for case in cases:
        plane.create(case.old)
    wait_for("the controllers", lambda: plane.call("GET", path_of(cases[-1].old))["status"].get("observedGeneration"))
    settle(kubelets)
    for case in cases:
        if case.failed:
            plane.call("PATCH", path_of(case.failed), {"spec": {"template": case.failed["spec"]["template"]}})
    settle(kubelets)
    for case in cases:
        case.age(plane, kubelets)
    settle_for_good(kubelets)


def play(seeds, keep):
    with ControlPlane() as plane, Kubelets(plane) as kubelets:
        plane.start_scheduler()
        flags = ["--horizontal-pod-autoscaler-sync-period=2s"]
        plane.start_controllers("resourcequota", "horizontalpodautoscaling", flags=flags)
        cases = [Update(seed) for seed in seeds]
        prepare(plane, kubelets, cases)

        results = check([case.new for case in cases], "--each", "--kubeconfig", plane.kubeconfig)
        if keep:
            snapshot = run("snapshot", "--kubeconfig", plane.kubeconfig).stdout
            for case in cases:
                Path(keep, f"{case.name}.cluster.json").write_text(snapshot)
                Path(keep, f"{case.name}.json").write_text(json.dumps(case.new))
        with Guard("--kubeconfig", plane.kubeconfig, "--exempt-user=restorer") as guard:
            guard.register(plane, mutating=False)
            denied = {case.name for case in cases if is_denied(plane, case)}
            assert denied == {name for name, result in results.items() if not result["allowed"]}
            for case in cases:
                plane.call("PUT", path_of(case.new), case.new, "restorer")
            kubelets.time_passes = True
            settle_for_good(kubelets)

        rows = []
        for seed, case in zip(seeds, cases, strict=True):
            result = results[case.name]
            answer = "proof" if case.name in denied else ANSWERS[result["verdict"]]
            detail = f"{sorted(case.troubles)} {[finding['message'] for finding in result['findings']]}"
            rows.append(Row(seed, case.kind, answer, not case.has_finished(plane, kubelets.lost), detail))
        return rows


def test_what_we_deny_hangs_and_what_always_hangs_is_not_clean(request):
    first, wanted, keep = (request.config.getoption(name) for name in ("first_seed", "updates", "keep"))
    found = compare(lambda seeds: play(seeds, keep), range(first, first + wanted), BATCH)
    print(f"\n{wanted} updates, {found}")
    found.assert_agreement(wanted)
