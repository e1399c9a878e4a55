"""`check --render`, with the real helm and kubectl. It needs no cluster."""

import json
import subprocess

from controlplane import ROOT
from guard import BINARY
from objects import deployment, obj, policy

CHART = {"apiVersion": "v2", "name": "shop", "version": "0.1.0"}
MISTYPED = deployment("web", 1, "shop", nodeSelector={"team": "doc"})


def check(folder, files, *flags, **more):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    command = [BINARY, "check", ".", "--render", "--cluster", ROOT / "examples/cluster.yaml", "-o", "json", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **more)


def answers(done):
    return [
        (result.get("renderedFrom"), result["namespace"], result["allowed"])
        for result in json.loads(done.stdout)["results"]
    ]


def test_each_overlay_is_judged_by_itself_and_its_base_only_through_it(tmp_path):
    mend = obj(
        "apps/v1",
        "Deployment",
        "web",
        {"namespace": "shop"},
        spec={"template": {"spec": {"nodeSelector": {"team": "docs"}}}},
    )
    done = check(tmp_path, {
        "base/kustomization.yaml": {"resources": ["web.yaml"]},
        "base/web.yaml": MISTYPED,
        "prod/kustomization.yaml": {"resources": ["../base"], "patches": [{"path": "mend.yaml"}]},
        "prod/mend.yaml": mend,
        "staging/kustomization.yaml": {"resources": ["../base", "quota.yaml"]},
        "staging/quota.yaml": obj("v1", "ResourceQuota", "none", {"namespace": "shop"}, spec={"hard": {"pods": "0"}}),
        "unused/kustomization.yaml": {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["web.yaml"]},
        "unused/web.yaml": deployment("optional"),
    })  # fmt: skip
    assert done.returncode == 1, done.stderr
    assert answers(done) == [
        (None, "default", True),
        ("prod/kustomization.yaml", "shop", True),
        ("staging/kustomization.yaml", "shop", False),
    ]


def test_a_chart_is_rendered_without_its_tests_and_one_that_fails_hides_no_other(tmp_path):
    template = json.dumps(MISTYPED).replace('"shop"', '"{{ .Release.Namespace }}"')
    hook = deployment("probe") | {"metadata": {"name": "probe", "annotations": {"helm.sh/hook": "test"}}}
    done = check(tmp_path, {
        "--help/Chart.yaml": CHART,
        "--help/templates/web.yaml": template,
        "--help/templates/test.yaml": hook,
        "broken/Chart.yaml": CHART,
        "broken/templates/a.yaml": '{{ fail "set a password" }}',
    }, "-n", "team")  # fmt: skip
    assert (done.returncode, answers(done)) == (2, [("--help/templates/web.yaml", "team", False)])
    assert "`helm template ./broken` failed" in done.stderr and "set a password" in done.stderr


def test_a_missing_tool_is_named(tmp_path):
    done = check(tmp_path, {"chart/Chart.yaml": CHART}, env={"PATH": ""})
    assert (done.returncode, "cannot run helm, which --render needs" in done.stderr) == (2, True)


def test_what_one_kustomization_brings_holds_for_the_workloads_of_another(tmp_path):
    template = obj("placement-guard.io/v1alpha1", "NodeTemplate", "gpus", spec={"labels": {"pool": "gpu"}})
    done = check(tmp_path, {
        "infra/kustomization.yaml": {"resources": ["policy.yaml", "template.yaml"]},
        "infra/policy.yaml": policy("strict", require={"forbiddenFields": ["nodeName"]}),
        "infra/template.yaml": template,
        "apps/kustomization.yaml": {"resources": ["pinned.yaml"]},
        "apps/pinned.yaml": deployment("pinned", nodeName="worker-1"),
        "train.yaml": deployment("train", nodeSelector={"pool": "gpu"}),
    })  # fmt: skip
    assert answers(done) == [(None, "default", True), ("apps/kustomization.yaml", "default", False)]


def test_a_chart_sees_the_built_in_kinds_and_one_without_its_dependencies_is_not_judged(tmp_path):
    version = "{{ if .Capabilities.APIVersions.Has `apps/v1/Deployment` }}apps/v1{{ else }}extensions/v1beta1{{ end }}"
    done = check(tmp_path, {
        "a/Chart.yaml": CHART,
        "a/templates/web.yaml": json.dumps(deployment("web")).replace("apps/v1", version),
        "b/Chart.yaml": CHART | {"dependencies": [{"name": "a", "version": "0.1.0", "repository": "file://../a"}]},
    })  # fmt: skip
    assert (done.returncode, answers(done)) == (0, [("a/templates/web.yaml", "default", True)])
    assert "helm dependency build" in json.loads(done.stdout)["notJudged"][0]
