"""Generated updates, played by the real controllers."""

from comparison import Row, compare
from controlplane import ApiError, ControlPlane, path_of, wait_for
from guard import Guard, check
from kubelets import Kubelets
from rollouts import create_surroundings, settle, settle_for_good
from updates import Update, save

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
    create_surroundings(plane, cases)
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
            save(plane, cases, keep)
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
