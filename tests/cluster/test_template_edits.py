"""An edit of a template is a change to us exactly where it is one to the API server."""

import copy
import json

from controlplane import ROOT, path_of, wait_for
from guard import check, run
from objects import REQUIRED, deployment, term

RECORDED = json.loads((ROOT / "tests/corpus/template-edits.json").read_text())


def edited(item, pointer, value):
    item = copy.deepcopy(item)
    *steps, last = [int(step) if step.isdigit() else step for step in pointer.split("/")[1:]]
    parent = item["spec"]["template"]
    for step in steps:
        parent = parent[step]
    parent[last] = value
    return item


def web(namespace):
    item = deployment("web", 1, namespace)
    item["spec"]["template"] = copy.deepcopy(RECORDED["template"])
    return item


def test_the_recorded_edits_are_what_the_api_server_says(plane, namespace):
    item = web(namespace)
    item["spec"]["replicas"] = 0
    plane.create(item)

    def changes_it(edit):
        stored = plane.call("GET", path_of(item))
        new = edited(item, *edit)
        new["metadata"]["annotations"] = stored["metadata"]["annotations"]
        return (
            plane.call("PUT", path_of(item) + "?dryRun=All", new)["metadata"]["generation"]
            > stored["metadata"]["generation"]
        )

    wait_for("the controller", lambda: plane.call("GET", path_of(item))["metadata"].get("annotations"))
    assert [edit for edit in RECORDED["changes"] if not changes_it(edit)] == []
    assert [edit for edit in RECORDED["noChanges"] if changes_it(edit)] == []


def test_check_and_the_webhook_deny_the_same_edits(plane, guard, namespace, tmp_path):
    """The workload fills its nodes, so any rollout at all hangs."""
    item = web(namespace)
    item["spec"]["replicas"] = 2
    item["spec"]["template"]["spec"]["affinity"]["podAntiAffinity"][REQUIRED] = [term("web")]
    # Nothing here provisions the claim of an ephemeral volume.
    item["spec"]["template"]["spec"]["volumes"][4] = {"name": "e"}
    plane.create(item)
    assert plane.kubectl("rollout", "status", "-n", namespace, "deploy/web", "--timeout=40s").returncode == 0
    (tmp_path / "snapshot.json").write_text(run("snapshot", "--kubeconfig", plane.kubeconfig).stdout)

    for edits, is_allowed in [(RECORDED["noChanges"], True), (RECORDED["changes"], False)]:
        for edit in [edit for edit in edits if "ephemeral" not in edit[0]]:
            new = edited(item, *edit)
            by_webhook = plane.kubectl("apply", "--dry-run=server", "-f", "-", stdin=new).returncode == 0
            by_check = check([new], "--kubeconfig", plane.kubeconfig)["web"]["allowed"]
            assert (by_webhook, by_check) == (is_allowed, is_allowed), edit
            # A snapshot leaves out free text, so it can only warn of an edit of that.
            by_snapshot = check([new], "--cluster", tmp_path / "snapshot.json")["web"]
            assert by_snapshot["allowed"] == is_allowed or by_snapshot["verdict"] == "unknown", edit
            assert by_snapshot["allowed"] or not is_allowed, edit
