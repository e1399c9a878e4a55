"""Generated updates, played by the real controllers: every rollout that we deny really hangs."""

from collections import Counter

from controlplane import ApiError, ControlPlane, path_of, wait_for
from guard import Guard, check
from kubelets import Kubelets
from objects import obj
from rollouts import Case, is_rolled_out, settle

BATCH = 60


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
