"""The server against clients that are wrong, slow or many. These need no cluster."""

import contextlib
import json
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from controlplane import ROOT, wait_for
from guard import Guard, make_certificates, review_of
from objects import REQUIRED, deployment, obj, pod, term

CLUSTER = ("--cluster", ROOT / "examples/cluster.yaml")
TYPO = deployment("web", nodeSelector={"team": "doc"})


@pytest.fixture(scope="module")
def guard():
    with Guard(*CLUSTER, "--policy", ROOT / "examples/policies/replicas-apart.yaml") as guard:
        yield guard
        assert guard.metric("panics_total") == 0


def serves(guard):
    return "Did you mean" in guard.review(TYPO)["status"]["message"]


def open_tls(guard):
    return guard.tls().wrap_socket(socket.create_connection(("127.0.0.1", guard.port), 30), server_hostname="localhost")


def read_to_end(sock):
    data = b""
    with contextlib.suppress(ConnectionResetError, ssl.SSLEOFError), sock:
        while chunk := sock.recv(4096):
            data += chunk
    return data


@pytest.mark.parametrize("body", [b"", b"\xff", b"[]", b"{}", b"[" * 100_000, json.dumps(review_of(TYPO)).encode()[:-20],
                                  json.dumps(review_of(TYPO) | {"kind": "Pod"}).encode()], ids=range(7))  # fmt: skip
@pytest.mark.parametrize("route", ["/validate", "/mutate"])
def test_what_is_no_review_gets_a_400(guard, body, route):
    status, said = guard.post(body, route)
    assert (status, said.startswith(b"the body is not an AdmissionReview")) == (400, True)


@pytest.mark.parametrize(
    "junk", ["null", "7", '{"spec": 7}', '{"spec": {"containers": ' + "[" * 5000 + "]" * 5000 + "}}"], ids=range(4)
)
@pytest.mark.parametrize("route", ["/validate", "/mutate"])
def test_an_object_that_cannot_be_understood_gets_an_answer(guard, junk, route):
    review = review_of(pod("web"))
    review["request"]["object"] = "JUNK"
    status, body = guard.post(json.dumps(review).replace('"JUNK"', junk).encode(), route)
    reply = json.loads(body)
    assert (status, reply["kind"], reply["response"]["uid"], reply["response"]["allowed"]) == (
        200,
        "AdmissionReview",
        "7d3f",
        True,
    )
    assert "patchType" not in reply["response"]


def test_other_kinds_pass_unjudged(guard):
    assert guard.review(obj("v1", "ConfigMap", "web")) == {"uid": "7d3f", "allowed": True}


def test_it_speaks_http_2(guard):
    command = ["curl", "-s", "--noproxy", "*", "--http2", "--cacert", guard.dir / "ca.crt", "-w", "%{http_version}", "--data-binary", "@-",
               f"https://127.0.0.1:{guard.port}/validate"]  # fmt: skip
    said = subprocess.run(command, input=json.dumps(review_of(TYPO)), capture_output=True, text=True, check=True).stdout
    assert (json.loads(said[:-1])["response"]["allowed"], said[-1]) == (False, "2")


def test_the_largest_update_is_judged_and_a_larger_body_is_refused_unread(guard):
    large = TYPO | {"metadata": {"name": "web", "annotations": {"a": "x" * (7 << 20)}}}
    assert not guard.review(large)["allowed"]
    sock = open_tls(guard)
    sock.sendall(b"POST /validate HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 9000000\r\n\r\n")
    said = read_to_end(sock)
    assert said.startswith(b"HTTP/1.1 413") and b"limit of 8 MiB" in said


def test_absurd_workloads_are_answered_beside_ordinary_ones(guard):
    terms = [term(f"app-{index}") for index in range(20_000)]
    absurd = [deployment("web", 2_000_000_000), deployment("web", 1000, affinity={"podAntiAffinity": {REQUIRED: terms}}),
              deployment("web", tolerations=[{"key": f"k{index}"} for index in range(50_000)])]  # fmt: skip
    with ThreadPoolExecutor(1) as pool:
        answers = pool.map(guard.review, absurd)
        assert all(serves(guard) for _ in range(10))
        denied, unknown, fits = answers
    assert "330 of its 2000000000 replicas" in denied["status"]["message"]
    assert unknown["allowed"] and fits["allowed"]


def test_slow_clients_are_dropped_and_an_idle_one_is_kept(guard):
    idle = guard.connect()
    idle.request("POST", "/validate", json.dumps(review_of(TYPO)))
    idle.getresponse().read()
    silent, slow_headers, slow_body = (
        socket.create_connection(("127.0.0.1", guard.port), 30),
        open_tls(guard),
        open_tls(guard),
    )
    slow_headers.sendall(b"POST /validate HTTP/1.1\r\nHost")
    slow_body.sendall(b"POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
    assert serves(guard)
    assert (read_to_end(silent), read_to_end(slow_headers)) == (b"", b"")
    assert read_to_end(slow_body).startswith(b"HTTP/1.1 408")
    wait_for("the count", lambda: guard.metric("refusals_total", "slow-headers") == 2)
    idle.request("POST", "/validate", json.dumps(review_of(TYPO)))
    assert idle.getresponse().status == 200


def test_a_burst_of_new_connections_is_served(guard):
    with ThreadPoolExecutor(50) as pool:
        assert all(pool.map(lambda _: serves(guard), range(300)))


def test_past_the_connection_limit_idle_clients_make_way():
    with Guard(*CLUSTER, "--max-connections=8") as guard:
        hoarded = [socket.create_connection(("127.0.0.1", guard.port), 30) for _ in range(12)]
        assert read_to_end(hoarded[-1]) == b""
        wait_for("shedding", lambda: guard.metric("refusals_total", "shed") > 0)
        assert serves(guard)
        assert guard.metric("refusals_total", "too-many-connections") == 4


def test_certificate_files_are_reloaded_and_a_bad_one_changes_nothing(tmp_path):
    with Guard(*CLUSTER) as guard:
        (guard.dir / "tls.crt").write_text("not a certificate")
        wait_for("the error", lambda: guard.metric("certificate_errors_total") > 0)
        assert serves(guard)
        make_certificates(tmp_path)
        shutil.copytree(tmp_path, guard.dir, dirs_exist_ok=True)
        wait_for("the new certificate", lambda: guard.log().count("serving a new certificate") == 2)
        assert serves(guard)
        assert guard.metric("certificate_expiry_timestamp_seconds") > 0


def test_after_sigterm_it_answers_for_a_while_and_then_exits():
    with Guard(*CLUSTER, "--shutdown-delay=3s") as guard:
        guard.process.terminate()
        wait_for("readiness to end", lambda: not guard.admin("/readyz"))
        connection = guard.connect()
        connection.request("POST", "/validate", json.dumps(review_of(TYPO)))
        response = connection.getresponse()
        assert (response.status, response.headers["Connection"]) == (200, "close")
        assert guard.process.wait(30) == 0


def test_audit_mode_allows_silently_and_patches_nothing():
    with Guard(*CLUSTER, "--mode=audit", "--policy", ROOT / "examples/policies/replicas-apart.yaml") as guard:
        response = guard.review(TYPO)
        assert response.keys() == {"uid", "allowed", "auditAnnotations"}
        assert response["allowed"] and "team=doc" in response["auditAnnotations"]["findings"]
        assert "patch" not in guard.review(pod("web"), "/mutate")
        assert guard.metric("findings_total", 'rule="unschedulable",action="audit"') == 1
        assert any(json.loads(line).get("rule") == "unschedulable" for line in guard.log().splitlines())
