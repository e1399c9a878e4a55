"""The gates besides the scheduler, held against the real controllers: budgets, autoscalers, attaching and admission."""

import json
import secrets

import pytest

from controlplane import ApiError, ControlPlane, path_of, wait_for
from guard import check, run
from injector import injecting
from kubelets import Kubelets
from objects import budget, containers, deployment, node, obj, one_per_node, pod

CONTROLLERS = ["disruption", "horizontalpodautoscaling", "resourcequota", "attachdetach", "serviceaccount"]
MOUNT = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
         "containers": containers(volumeMounts=[{"name": "data", "mountPath": "/data"}])}  # fmt: skip


@pytest.fixture(scope="module")
def plane():
    with ControlPlane(checks_accounts=True) as plane, Kubelets(plane):
        plane.start_scheduler()
        plane.start_controllers(*CONTROLLERS)
        for name in ("worker-1", "worker-2"):
            item = node(name, {"name": name})
            item["metadata"]["annotations"] = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
            plane.create(item)
        yield plane


@pytest.fixture
def namespace(plane):
    name = f"test-{secrets.token_hex(4)}"
    plane.create(obj("v1", "Namespace", name, {"labels": {"test": name}}))
    wait_for("its account", lambda: not plane.refusal(pod("probe", name)))
    yield name
    plane.kubectl("delete", "deploy,jobs,pods", "--all", "-n", name, "--wait=false")


def running(plane, item):
    plane.create(item)
    wait_for(
        "its pods", lambda: plane.call("GET", path_of(item))["status"].get("readyReplicas") == item["spec"]["replicas"]
    )
    return item


def autoscaler(namespace, low, high):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": low, "maxReplicas": high}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", "web", {"namespace": namespace}, spec=spec)


def with_quota(plane, namespace, **hard):
    quota = plane.create(obj("v1", "ResourceQuota", "team", {"namespace": namespace}, spec={"hard": hard}))
    wait_for("its status", lambda: plane.call("GET", path_of(quota))["status"].get("used"))


def rules(result):
    return [finding["rule"] for finding in result["findings"]]


def why(plane, namespace, *target):
    done = run("why", *target, "-n", namespace, "-o", "json", "--kubeconfig", plane.kubeconfig)
    return json.loads(done.stdout)["results"][0]


def held_at(plane, namespace, gate, *target):
    """Waits until `why` names that gate, and the cluster's own words for it if it can have any."""

    def find():
        gates = why(plane, namespace, *target)["gates"]
        return next(
            (found for found in gates if found["gate"] == gate and (found["reported"] or gate == "preemption")), None
        )

    return wait_for(f"the gate {gate}", find)


def test_a_budget_is_reported_exactly_where_the_api_server_refuses_an_eviction(plane, namespace):
    one = {"maxUnavailable": 1}
    cases = [(2, [{"minAvailable": 2}]), (2, [{"minAvailable": 1}]), (4, [{"minAvailable": "80%"}]), (5, [{"minAvailable": "80%"}]),
             (2, [{"maxUnavailable": 0}]), (1, [{"maxUnavailable": "1%"}]), (2, [{}]), (2, [one, one])]  # fmt: skip
    foreseen, refused = [], []
    for index, (replicas, bounds) in enumerate(cases):
        app = f"web{index}"
        workload = running(plane, deployment(app, replicas, namespace))
        budgets = [budget(f"{app}-{number}", namespace, app, **bound) for number, bound in enumerate(bounds)]
        alone = check(budgets, "--kubeconfig", plane.kubeconfig)
        for item in budgets:
            plane.create(item)
            wait_for(
                "its status", lambda item=item: plane.call("GET", path_of(item))["status"].get("observedGeneration")
            )
        foreseen.append(rules(check([workload], "--kubeconfig", plane.kubeconfig)[app]) == ["blocks-drain"])
        assert foreseen[-1] == (app in alone)
        name = next(p["metadata"]["name"] for p in plane.pods(namespace) if p["metadata"]["labels"]["app"] == app)
        try:
            plane.call(
                "POST",
                f"/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All",
                obj("policy/v1", "Eviction", name),
            )
            refused.append(False)
        except ApiError:
            refused.append(True)
    assert foreseen == refused == [True, False, True, False, True, False, True, True]


def test_an_autoscaler_raises_the_replicas_to_what_was_judged(plane, namespace):
    web, scaler = deployment("web", 1, namespace, affinity=one_per_node("web")), autoscaler(namespace, 3, 5)
    result = check([web, scaler], "--kubeconfig", plane.kubeconfig)["web"]
    assert (result["replicas"], result["placed"], rules(result)) == (3, 2, ["unschedulable"])
    plane.create(web)
    plane.create(scaler)
    wait_for(
        "the autoscaler",
        lambda: sorted(p["status"]["phase"] for p in plane.pods(namespace)) == ["Pending", "Running", "Running"],
    )


def test_a_second_node_gets_multi_attach(plane, namespace):
    size = {"storage": "1Gi"}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    csi = {"driver": "disk.example.com", "volumeHandle": namespace}
    plane.create(obj("v1", "PersistentVolume", namespace, spec=spec | {"capacity": size, "csi": csi}))
    claim = plane.create(
        obj(
            "v1",
            "PersistentVolumeClaim",
            "data",
            {"namespace": namespace},
            spec=spec | {"resources": {"requests": size}},
        )
    )
    wait_for("the binding", lambda: plane.call("GET", path_of(claim))["status"]["phase"] == "Bound")
    web = deployment("web", 2, namespace, affinity=one_per_node("web"), **MOUNT)
    web["spec"]["strategy"] = {"type": "Recreate"}
    result = check([web], "--kubeconfig", plane.kubeconfig)["web"]
    assert (result["verdict"], result["placed"], rules(result)) == ("pending", 1, ["single-node-volume"])
    plane.create(web)
    # In place of the driver's attacher.
    attachments = "/apis/storage.k8s.io/v1/volumeattachments"
    first = wait_for("an attachment", lambda: plane.call("GET", attachments)["items"])[0]["metadata"]["name"]
    plane.call("PATCH", f"{attachments}/{first}/status", {"status": {"attached": True}})
    events = f"/api/v1/namespaces/{namespace}/events"
    wait_for("Multi-Attach", lambda: "Multi-Attach" in json.dumps(plane.call("GET", events)))


def test_why_finds_a_rollout_that_a_quota_stops(plane, namespace):
    running(plane, deployment("web", 2, namespace))
    with_quota(plane, namespace, pods="2")
    template = deployment("web", containers=containers(image="app:2"))["spec"]["template"]
    plane.call("PATCH", f"/apis/apps/v1/namespaces/{namespace}/deployments/web", {"spec": {"template": template}})
    assert "exceeded quota: team" in held_at(plane, namespace, "creation", "deploy", "web")["reported"][0]
    answer = why(plane, namespace)
    assert (answer["ready"], answer["stuck"], rules(answer)) == (2, True, ["rollout-deadlock"])


def test_why_follows_a_cron_job_to_a_job_that_lacks_its_account(plane, namespace):
    template = {"spec": {"containers": containers(), "restartPolicy": "Never", "serviceAccountName": "certs"}}
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}
    cron_job = obj("batch/v1", "CronJob", "nightly", {"namespace": namespace}, spec=spec)
    assert rules(check([cron_job], "--kubeconfig", plane.kubeconfig)["nightly"]) == ["pending"]
    account = obj("v1", "ServiceAccount", "certs", {"namespace": namespace})
    assert rules(check([cron_job, account], "--kubeconfig", plane.kubeconfig)["nightly"]) == []
    plane.create(cron_job)
    plane.kubectl("create", "job", "nightly-1", "--from=cronjob/nightly", "-n", namespace)
    assert '"certs" not found' in held_at(plane, namespace, "creation", "cj/nightly")["reported"][0]


def test_why_names_the_victim_and_the_provisioner(plane, namespace):
    plane.create(obj("scheduling.k8s.io/v1", "PriorityClass", namespace, value=100))
    large = {"containers": containers("3"), "nodeSelector": {"name": "worker-1"}}
    victim = pod("victim", namespace, **large)
    victim["metadata"]["finalizers"] = ["example.com/slow"]
    plane.create(victim)
    wait_for("the victim", lambda: plane.call("GET", path_of(victim))["status"]["phase"] == "Running")
    wait_for("the class", lambda: not plane.refusal(pod("urgent", namespace, priorityClassName=namespace)))
    plane.create(pod("urgent", namespace, priorityClassName=namespace, **large))
    assert f"{namespace}/victim to terminate" in held_at(plane, namespace, "preemption", "urgent")["message"]
    plane.call("PATCH", path_of(victim), {"metadata": {"finalizers": None}})

    late = {"provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer"}
    plane.create(obj("storage.k8s.io/v1", "StorageClass", namespace, **late))
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": namespace,
        "resources": {"requests": {"storage": "1Gi"}},
    }
    plane.create(obj("v1", "PersistentVolumeClaim", "data", {"namespace": namespace}, spec=spec))
    plane.create(pod("db", namespace, **MOUNT))
    assert "disk.example.com" in held_at(plane, namespace, "provisioning", "db")["reported"][0]


def test_a_sidecar_is_seen_by_the_dry_run_and_by_why(plane, namespace, tmp_path):
    web = deployment("web", 1, namespace, containers=containers("2"))
    with injecting(plane, namespace, tmp_path):
        assert check([web], "--kubeconfig", plane.kubeconfig)["web"]["verdict"] == "fits"
        result = check([web], "--kubeconfig", plane.kubeconfig, "--server-dry-run")["web"]
        assert rules(result) == ["unschedulable"] and "requests 5 cpus" in result["findings"][0]["message"]
        assert plane.pods(namespace) == []
        plane.create(web)
        held_at(plane, namespace, "scheduling", "deploy/web")
        answer = why(plane, namespace, "deploy/web")
        assert (answer["injectedContainers"], rules(answer)) == (["proxy"], ["unschedulable"])


def test_the_dry_run_shows_pod_security_for_every_kind(plane, namespace):
    def workloads(**spec):
        web = deployment("web", 1, namespace, restartPolicy="Always", **spec)
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        mounting = deployment("db", 1, namespace, containers=MOUNT["containers"], **spec)
        mounting["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
        job = obj(
            "batch/v1",
            "Job",
            "once",
            {"namespace": namespace},
            spec={"template": pod("once", restartPolicy="Never", **spec)},
        )
        agent = deployment("agent", 1, namespace, **spec) | {"kind": "DaemonSet"}
        own_account = deployment("chart", 1, namespace, serviceAccountName="chart", **spec)
        account = obj("v1", "ServiceAccount", "chart", {"namespace": namespace})
        return [
            web,
            mounting | {"kind": "StatefulSet"},
            job,
            agent,
            pod("bare", namespace, **spec),
            own_account,
            account,
        ]

    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    plane.call("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})
    wait_for("Pod Security", lambda: plane.refusal(pod("probe", namespace, hostPID=True)))
    flags = ("--kubeconfig", plane.kubeconfig, "--server-dry-run")
    assert {result["allowed"] for result in check(workloads(), *flags).values()} == {True}
    for result in check(workloads(hostPID=True), *flags).values():
        assert not result["allowed"] and "violates PodSecurity" in result["findings"][0]["message"], result
    relaxed = obj("v1", "Namespace", namespace, {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}})
    assert {result["allowed"] for result in check([relaxed, *workloads(hostPID=True)], *flags).values()} == {True}


def test_a_dry_run_that_shows_nothing_denies_nothing_and_is_not_clean(plane, namespace):
    web = running(plane, deployment("web", 1, namespace))
    with_quota(plane, namespace, pods="1")
    web["spec"]["strategy"] = {"type": "Recreate"}
    web["spec"]["template"]["spec"]["containers"] = containers(image="app:2")
    arguments = ("check", "-", "--server-dry-run", "--kubeconfig", plane.kubeconfig)
    done = run(*arguments, stdin=json.dumps(web))
    assert done.returncode == 0 and "a quota has no room for one more pod" in done.stdout
    assert run(*arguments, "--fail-on-unknown", stdin=json.dumps(web)).returncode == 1


# This one is last, since the webhook stays registered.
def test_the_webhook_warns_of_whichever_comes_second(plane, guard, namespace):
    together = json.dumps(deployment("web", 1, namespace)) + json.dumps(budget("web", namespace, "web", minAvailable=1))
    applied = plane.apply(together)
    assert (applied.returncode, applied.stderr.count("[blocks-drain]")) == (0, 1), applied.stderr
    wait_for("the watch", lambda: "[blocks-drain]" in json.dumps(guard.review(deployment("web", 1, namespace))))
    with_quota(plane, namespace, pods="4")
    wait_for("the watch", lambda: not guard.review(deployment("big", 5, namespace))["allowed"])
    applied = plane.apply(autoscaler(namespace, 2, 9))
    assert applied.returncode == 0 and "more than 4 of the 9 replicas" in applied.stderr
