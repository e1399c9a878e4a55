"""`check --render`, with the real helm and kubectl. It needs no cluster."""

import json
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from controlplane import ROOT
from guard import BINARY
from objects import deployment, obj, policy

CHART = {"apiVersion": "v2", "name": "shop", "version": "0.1.0"}
MISTYPED = deployment("web", 1, "shop", nodeSelector={"team": "doc"})


def check(folder, files, *flags, **more):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    command = [
        BINARY,
        "check",
        ".",
        "--render",
        "--cluster",
        ROOT / "tests/fixtures/cluster.yaml",
        "-o",
        "json",
        *flags,
    ]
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


SECRET = "made-up-secret"
READS_IT = {"c/Chart.yaml": CHART, "c/templates/a.yaml": '{{ fail (.Files.Get "t") }}'}


@pytest.fixture
def repository(tmp_path):
    """An empty work tree, beside a folder that holds a token and a kustomization."""
    outside = tmp_path / "outside"
    for folder in (outside, tmp_path / "repo/.git"):
        folder.mkdir(parents=True)
        (folder / "token").write_text(SECRET)
    (outside / "kustomization.yaml").write_text(json.dumps({"resources": ["web.yaml"]}))
    (outside / "web.yaml").write_text(json.dumps(deployment(SECRET)))
    return tmp_path / "repo"


def assert_stays_inside(done):
    assert SECRET not in done.stdout + done.stderr
    assert any("outside the repository" in line for line in json.loads(done.stdout)["notJudged"]), done.stdout


@pytest.mark.parametrize("target", ["../../outside/token", "../.git/token", "../hop"])
def test_a_link_in_a_chart_does_not_lead_out_of_the_repository(repository, target):
    (repository / "c").mkdir()
    (repository / "hop").symlink_to("../outside/token")
    (repository / "c/t").symlink_to(target)
    assert_stays_inside(check(repository, READS_IT))


def test_a_link_within_the_repository_is_followed(repository):
    (repository / "c").mkdir()
    (repository / "c/t").symlink_to("../notes")
    assert "shared words" in check(repository, READS_IT | {"notes": "shared words"}).stderr


def test_a_chart_at_the_root_cannot_read_gits_folder(repository):
    files = {"Chart.yaml": CHART, "templates/a.yaml": '{{ fail (cat "got" (.Files.Get ".git/token")) }}'}
    assert_stays_inside(check(repository, files))
    rendered = check(repository, {".helmignore": ".git/\n"})
    assert "got" in rendered.stderr and SECRET not in rendered.stderr


def test_a_charts_schema_reads_nothing(repository):
    schema = {"$ref": f"file://{repository.parent}/outside/schema.json"}
    files = {"../outside/schema.json": {"required": [SECRET]}, "c/Chart.yaml": CHART, "c/values.schema.json": schema}
    done = check(repository, files | {"c/templates/web.yaml": deployment("web")})
    assert (done.returncode, SECRET in done.stdout + done.stderr) == (0, False)


@pytest.mark.parametrize("fields", [
    {"resources": ["../../outside"]},
    {"resources": ["missing/../../../outside"]},
    {"resources": ["x\ny/../../../outside"]},
    {"Resources": ["../../outside"]},
    {"resources": ["../inner"]},
    {"resources": ["../linked"]},
    {"resources": ["file:///nonexistent/repository.git"]},
])  # fmt: skip
def test_a_base_outside_the_repository_is_not_read_and_the_files_beside_it_are(repository, fields):
    (repository / "linked").symlink_to("../outside")
    inner = {"inner/kustomization.yaml": {"bases": ["../../outside"]}} if "../inner" in str(fields) else {}
    files = {"app/kustomization.yaml": fields | {"bases": ["web.yaml"]}, "app/web.yaml": MISTYPED}
    done = check(repository, files | inner)
    assert_stays_inside(done)
    assert answers(done) == [(None, "shop", False)]


def test_a_base_cannot_hide_in_base64(repository):
    assert_stays_inside(check(repository, {"kustomization.yaml": "resources: [!!binary Li4vb3V0c2lkZQ==]"}))


def test_a_slash_or_an_address_that_is_no_base_stops_no_rendering(repository):
    options = {"delimiter": "/", "index": 0}
    target = {
        "select": {"kind": "Deployment"},
        "fieldPaths": ["spec.template.spec.containers.0.image"],
        "options": options,
    }
    patch = obj("apps/v1", "Deployment", "web", {"namespace": "shop", "annotations": {"docs": "https://example.com"}})
    fields = {"resources": ["web.yaml"], "patchesStrategicMerge": [json.dumps(patch)],
              "replacements": [{"source": {"kind": "Deployment", "fieldPath": "metadata.name"}, "targets": [target]}]}  # fmt: skip
    done = check(repository, {"kustomization.yaml": fields, "web.yaml": MISTYPED})
    assert answers(done) == [("kustomization.yaml", "shop", False)], done.stdout


def test_links_that_multiply_are_held_to_the_time_limit(repository):
    for depth in range(30):
        (repository / f".{depth}").mkdir()
        for name in "ab":
            (repository / f".{depth}" / name).symlink_to(f"../.{depth + 1}")
    (repository / ".30").mkdir()
    (repository / "c").mkdir()
    (repository / "c/t").symlink_to("../.0")
    assert "was stopped after" in check(repository, READS_IT, "--render-timeout=1s", timeout=60).stderr


def test_a_remote_resource_is_not_fetched(repository):
    asked = []

    class Recording(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Recording) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/web.yaml"
        done = check(repository, {"kustomization.yaml": {"resources": [address]}})
        server.shutdown()
    assert_stays_inside(done)
    assert asked == []


@pytest.mark.parametrize(("template", "flags", "said"), [
    ("{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}", ["--render-timeout=1s"], "was stopped after 1s"),
    ('a: {{ repeat 34000000 "x" }}', [], "printed more than the limit of 32 MiB"),
])  # fmt: skip
def test_rendering_has_a_limit_on_time_and_on_output(tmp_path, template, flags, said):
    files = {"c/Chart.yaml": CHART, "c/templates/a.yaml": template, "web.yaml": deployment("web")}
    done = check(tmp_path, files, *flags, timeout=60)
    assert (done.returncode, said in done.stderr, answers(done)) == (2, True, [(None, "default", True)]), done.stderr
