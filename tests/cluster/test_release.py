"""The scripts that release and install. Programs that need a container engine or GitHub are replaced by stand-ins."""

import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import tomllib
import zipfile

import pytest

from controlplane import ROOT

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
TAG = f"v{VERSION}"
PROGRAMS = ["kubectl-placement_guard", "placement-guard"]
PLATFORMS = ["linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64", "windows_amd64"]
HOMEPAGE, IMAGE = "https://git.example/team/guard", "registry.example/team/guard"


class Checkout:
    """A copy of what the scripts read, with a folder of stand-ins that log their calls."""

    def __init__(self, folder):
        self.dir = folder
        for name in ["scripts", "charts"]:
            shutil.copytree(ROOT / name, folder / name)
        for name in ["Cargo.toml", "README.md"]:
            shutil.copy(ROOT / name, folder)
        (folder / "bin").mkdir()
        (folder / "calls").touch()
        for platform in PLATFORMS:
            (folder / "binaries" / platform).mkdir(parents=True)
            for program in PROGRAMS:
                name = program + ".exe" * platform.startswith("windows")
                (folder / "binaries" / platform / name).write_text(f"{name} for {platform}")

    def stand_in(self, name, body=""):
        path = self.dir / "bin" / name
        path.write_text(f'#!/bin/sh\necho "{name} $*" >>"{self.dir}/calls"\n{body}\n')
        path.chmod(0o755)

    def calls(self, start=""):
        return [line for line in (self.dir / "calls").read_text().splitlines() if line.startswith(start)]

    def edit(self, file, old, new):
        path = self.dir / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def run(self, script, *args, **variables):
        env = {**os.environ, "PATH": f"{self.dir}/bin:{os.environ['PATH']}", **variables}
        command = [self.dir / "scripts" / script, *args]
        return subprocess.run(command, cwd=self.dir, env=env, capture_output=True, text=True, timeout=60, check=False)

    def package(self):
        return self.run("package-release", TAG, "binaries", "out", HOMEPAGE, IMAGE)

    def publish(self, tag=TAG):
        self.stand_in("docker")
        self.stand_in("gh")
        self.stand_in("helm", f'[ "$1" = push ] || exec "{shutil.which("helm")}" "$@"')
        return self.run("publish-release", tag, "binaries", REGISTRY="registry.example", REGISTRY_USER="user",
                        REGISTRY_PASSWORD="secret", GITHUB_SERVER_URL="https://git.example",
                        GITHUB_REPOSITORY="Team/Guard")  # fmt: skip

    def install(self, context, *flags):
        """Each of the three tools has one cluster, named dev."""
        self.stand_in("kubectl", f'case "$*" in config*) echo {context} ;; *nodes*) printf arm64 ;; esac')
        self.stand_in("kind", '[ "$1" != get ] || echo dev')
        self.stand_in("k3d", '[ "$2" != get ] || [ "$3" = dev ]')
        self.stand_in("minikube", '[ "$*" != "status --profile dev" ] || echo "kubeconfig: Configured"')
        self.stand_in("docker")
        self.stand_in("helm")
        return self.run("install-local", *flags)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def files_in(archive):
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            return {name: zipped.read(name).decode() for name in zipped.namelist()}
    with tarfile.open(archive) as tar:
        assert all(tar.getmember(program).mode == 0o755 for program in PROGRAMS)
        return {member.name: tar.extractfile(member).read().decode() for member in tar}


def test_the_crate_and_the_chart_have_one_version(checkout):
    done = checkout.run("release-version", TAG)
    assert (done.stdout, done.stderr) == (f"{VERSION}\n", "")


@pytest.mark.parametrize(
    ("file", "field"),
    [("Cargo.toml", "version"), *(("charts/placement-guard/Chart.yaml", field) for field in ["version", "appVersion"])],
)
def test_a_tag_that_differs_from_any_version_publishes_nothing(checkout, file, field):
    line = re.search(rf"^{field}\b.*", (checkout.dir / file).read_text(), re.MULTILINE)[0]
    checkout.edit(file, line, line.replace(VERSION, "99.0.0"))
    done = checkout.publish()
    assert (done.returncode, done.stderr) == (1, f"The tag is {TAG}, but {field} in {file} is 99.0.0.\n")
    assert checkout.calls() == []


@pytest.mark.parametrize("licences", [[], ["LICENSE"]])
def test_the_checksums_and_the_krew_manifest_describe_the_archives(checkout, licences):
    for name in licences:
        (checkout.dir / name).write_text("terms")
    done = checkout.package()
    assert done.returncode == 0, done.stderr
    out = checkout.dir / "out"
    sums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in out.glob("placement-guard*")}
    assert {f"{digest}  {name}" for name, digest in sums.items()} == set(
        (out / "checksums.txt").read_text().splitlines()
    )

    entries = (out / "placement-guard.yaml").read_text().split("- selector:")[1:]
    for platform, entry in zip(PLATFORMS, entries, strict=True):
        assert "{{os: {}, arch: {}}}".format(*platform.split("_")) in entry
        archive = re.search(rf"uri: {HOMEPAGE}/releases/download/{TAG}/(.*)", entry)[1]
        assert f'sha256: "{sums[archive]}"' in entry
        plugin, files = re.search("bin: (.*)", entry)[1], files_in(out / archive)
        assert files[plugin] == f"{plugin} for {platform}"
        assert set(files) == {plugin, plugin.replace(*PROGRAMS), "README.md", *licences}
        assert re.findall("from: (.*),", entry) == [plugin, *licences]

    chart = out / f"placement-guard-{VERSION}.tgz"
    rendered = subprocess.run(["helm", "template", chart], capture_output=True, text=True, check=True).stdout
    assert set(re.findall('image: "(.*)"', rendered)) == {f"{IMAGE}:{VERSION}"}
    readme = subprocess.run(["helm", "show", "readme", chart], capture_output=True, text=True, check=True).stdout
    assert f"| `image.repository` | `{IMAGE}` |" in readme


def test_a_missing_platform_publishes_nothing(checkout):
    shutil.rmtree(checkout.dir / "binaries/darwin_arm64")
    done = checkout.publish()
    assert done.returncode != 0
    assert "darwin_arm64" in done.stderr
    assert [call for call in checkout.calls() if "push" in call or call.startswith("gh")] == []


@pytest.mark.parametrize("version", ["1.2.3", "1.2.3-rc.1"])
def test_a_release_has_the_image_the_chart_and_every_file(checkout, version):
    checkout.edit("Cargo.toml", f'version = "{VERSION}"', f'version = "{version}"')
    for field in ["version", "appVersion"]:
        checkout.edit("charts/placement-guard/Chart.yaml", f"{field}: {VERSION}", f"{field}: {version}")
    done = checkout.publish(f"v{version}")
    assert done.returncode == 0, done.stderr
    image, chart, release = checkout.calls()[-3:]
    assert image == f"docker buildx build --platform linux/amd64,linux/arm64 --tag {IMAGE}:{version} --push ."
    assert chart.endswith(f"/placement-guard-{version}.tgz oci://{IMAGE}/charts")
    assert release.startswith(f"gh release create v{version} ")
    assert ("--prerelease" in release) == ("rc" in version)
    assert release.count("/files/") == len([*PLATFORMS, "chart", "manifest", "checksums"])
    assert not any("secret" in call for call in checkout.calls())


@pytest.mark.parametrize(
    ("context", "load"),
    [
        ("kind-dev", "kind load image-archive --name dev "),
        ("k3d-dev", "k3d image import --cluster dev "),
        ("dev", "minikube image load --profile dev "),
    ],
)
def test_each_local_install_loads_and_runs_an_image_of_its_own(checkout, context, load):
    for _ in range(2):
        done = checkout.install(context, "--set=mode=warn")
        assert done.returncode == 0, done.stderr
    tags = [re.search(r"linux/arm64 --tag \S+:(\S+)", call)[1] for call in checkout.calls("docker build")]
    assert len(set(tags)) == len(checkout.calls(load)) == len(checkout.calls(f"kubectl --context {context} apply")) == 2
    for tag, call in zip(tags, checkout.calls("helm"), strict=True):
        assert f"image.tag={tag}," in call
        assert f"--kube-context {context} " in call
        assert call.endswith("--set=mode=warn")


@pytest.mark.parametrize("context", ["production", "kind-de", "k3d-other", "minikube"])
def test_any_other_cluster_is_refused(checkout, context):
    done = checkout.install(context)
    assert done.returncode == 2
    assert f"{context}, is not a running kind, k3d or minikube cluster" in done.stderr
    assert checkout.calls("kubectl") == ["kubectl config current-context"]
    assert checkout.calls("docker") == checkout.calls("helm") == []


def test_helm_cannot_be_pointed_at_another_cluster(checkout):
    done = checkout.install("kind-dev", "--kube-context=production")
    assert (done.returncode, checkout.calls()) == (2, [])
