"""The webhook follows the signs that a premise fails, through its watches."""

from controlplane import path_of, wait_for
from objects import containers, deployment, node, obj, open_crd, pod


def test_a_vertical_autoscaler_that_was_just_made_is_never_missed(plane, guard):
    crd = open_crd("autoscaling.k8s.io", "v1", "VerticalPodAutoscaler", "Namespaced")
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    plane.install_crds(crd)
    large = deployment("web", containers=containers(cpu="64"))

    def scaler(name):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
        return obj("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", name, spec={"targetRef": target})

    plane.create(scaler("other"))
    wait_for("the first", lambda: not plane.refusal(deployment("other", containers=containers(cpu="64"))))
    for _ in range(3):
        wait_for("the denial", lambda: plane.refusal(large))
        plane.create(scaler("web"))
        assert plane.refusal(large) == ""
        assert "VerticalPodAutoscaler web sets the requests" in " ".join(plane.local.warnings)
        plane.call("DELETE", path_of(scaler("web")))


def test_a_startup_taint_is_read_from_the_pod_of_cluster_autoscaler(plane, guard):
    booting = node("booting", {"team": "ml"}, [{"key": "dedicated", "effect": "NoSchedule"}])
    plane.create(booting)
    workload = deployment("web", nodeSelector={"team": "ml"})
    wait_for("the denial", lambda: "dedicated" in plane.refusal(workload))
    flags = ["--startup-taint", "dedicated"]
    autoscaler = pod("cluster-autoscaler", "kube-system", containers=containers(args=flags))
    plane.create(autoscaler)
    wait_for("the flag", lambda: not plane.refusal(workload))
    assert "for a new node" not in " ".join(plane.local.warnings)
