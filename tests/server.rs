//! The server against clients that are wrong, slow or many.
#![cfg(test)]

mod common;

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;

use axum::body::Bytes;
use common::server::{Server, post_on, read_response, review_of, wait_for, write_certificate};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};

const CLUSTER: &str = "--cluster tests/fixtures/cluster.yaml";
const WITH_DEFAULTS: &str = "--cluster tests/fixtures/cluster.yaml --policy examples/policies/replicas-apart.yaml";
const ROUTES: [&str; 2] = ["/validate", "/mutate"];

fn template(mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": "10m"}}}]);
    json!({"metadata": {"name": "web", "labels": {"app": "web"}}, "spec": spec})
}

fn pod() -> Value {
    let mut pod = template(json!({}));
    pod["apiVersion"] = "v1".into();
    pod["kind"] = "Pod".into();
    pod
}

fn deployment(replicas: u32, spec: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template(spec)}})
}

fn typo() -> Value {
    deployment(1, json!({"nodeSelector": {"team": "doc"}}))
}

fn typo_review() -> String {
    review_of(&typo(), None).to_string()
}

fn assert_serves(server: &Server) {
    assert!(server.validate(&typo())["status"]["message"].as_str().unwrap().contains("Set nodeSelector.team: docs."));
}

fn assert_closed_without_a_word(mut stream: impl Read) {
    match stream.read(&mut [0]) {
        Ok(bytes) => assert_eq!(bytes, 0),
        Err(error) => assert!(matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof), "{error}"),
    }
}

#[test]
fn what_is_no_review_gets_a_400() {
    let server = Server::start(WITH_DEFAULTS);
    let review = typo_review();
    let cut_short = &review[..review.len() - 20];
    let other_kind = review.replace("AdmissionReview", "Pod");
    let nested = "[".repeat(100_000);
    for route in ROUTES {
        for body in [b"", &b"\xff"[..], b"[]", b"{}", nested.as_bytes(), cut_short.as_bytes(), other_kind.as_bytes()] {
            let response = server.post(route, body);
            assert_eq!(response.status, 400);
            assert!(response.body.starts_with("the body is not an AdmissionReview"));
        }
    }
}

#[test]
fn an_object_that_cannot_be_understood_gets_an_answer() {
    let server = Server::start(WITH_DEFAULTS);
    let mut review = review_of(&pod(), None);
    review["request"]["object"] = "JUNK".into();
    let nested = format!(r#"{{"spec": {{"containers": {}{}}}}}"#, "[".repeat(5000), "]".repeat(5000));
    for route in ROUTES {
        for junk in ["null", "7", r#"{"spec": 7}"#, &nested] {
            let response = server.post(route, review.to_string().replace(r#""JUNK""#, junk));
            let reply: Value = serde_json::from_str(&response.body).unwrap();
            assert_eq!(reply["kind"], "AdmissionReview");
            assert_eq!(reply["response"]["uid"], "7d3f");
            assert_eq!(reply["response"]["allowed"], true);
            assert_eq!(reply["response"].get("patchType"), None);
        }
    }
    assert_eq!(server.metric("panics_total", ""), 0.0);
}

#[test]
fn other_kinds_pass_unjudged() {
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}});
    assert_eq!(Server::start(CLUSTER).validate(&config_map), json!({"uid": "7d3f", "allowed": true}));
}

#[tokio::test]
async fn it_speaks_http_2() {
    let server = Server::start(CLUSTER);
    let mut config = server.tls_config();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let stream = tokio::net::TcpStream::connect(&server.address).await.unwrap();
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
    let stream = connector.connect("localhost".try_into().unwrap(), stream).await.unwrap();
    assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));

    let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream));
    let (mut client, connection) = handshake.await.unwrap();
    tokio::spawn(connection);
    let request = hyper::Request::post("https://localhost/validate").body(Full::<Bytes>::from(typo_review()));
    let response = client.send_request(request.unwrap()).await.unwrap();
    let reply: Value = serde_json::from_slice(&response.collect().await.unwrap().to_bytes()).unwrap();
    assert_eq!(reply["response"]["allowed"], false);
}

#[test]
fn the_largest_update_is_judged_and_a_larger_body_is_refused_unread() {
    let server = Server::start(CLUSTER);
    let mut large = typo();
    large["metadata"]["annotations"] = json!({"a": "x".repeat(7 << 20)});
    assert_eq!(server.validate(&large)["allowed"], false);

    let mut stream = server.connect();
    stream.write_all(b"POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: 9000000\r\n\r\n").unwrap();
    let response = read_response(stream);
    assert_eq!(response.status, 413);
    assert!(response.body.contains("limit of 8 MiB"));
}

#[test]
fn absurd_workloads_are_answered_beside_ordinary_ones() {
    let server = Server::start(CLUSTER);
    let term = |index| json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": format!("app-{index}")}}});
    let terms: Value = (0..5000).map(term).collect();
    let tolerations: Value = (0..20_000).map(|index| json!({"key": format!("k{index}")})).collect();
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    let absurd = [
        deployment(2_000_000_000, json!({})),
        deployment(1000, json!({"affinity": affinity})),
        deployment(1, json!({"tolerations": tolerations})),
    ];
    let [denied, unknown, fits] = std::thread::scope(|scope| {
        let answers = scope.spawn(|| absurd.each_ref().map(|workload| server.validate(workload)));
        for _ in 0..10 {
            assert_serves(&server);
        }
        answers.join().unwrap()
    });
    assert!(denied["status"]["message"].as_str().unwrap().contains("330 of its 2000000000 replicas"));
    assert_eq!(unknown["allowed"], true);
    assert_eq!(fits["allowed"], true);
    assert_eq!(server.metric("verdicts_total", "unknown"), 1.0);
    assert_eq!(server.metric("panics_total", ""), 0.0);
}

#[test]
fn slow_clients_are_dropped_and_an_idle_one_is_kept() {
    let server = Server::start(CLUSTER);
    let mut idle = server.connect();
    assert_eq!(post_on(&mut idle, "/validate", typo_review().as_bytes()).status, 200);
    let silent = server.connect_plain();
    let mut slow_headers = server.connect();
    slow_headers.write_all(b"POST /validate HTTP/1.1\r\nHost").unwrap();
    let mut slow_body = server.connect();
    slow_body.write_all(b"POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{").unwrap();

    assert_serves(&server);
    assert_closed_without_a_word(silent);
    assert_closed_without_a_word(slow_headers);
    assert_eq!(read_response(slow_body).status, 408);
    wait_for("the count", || server.metric("refusals_total", "slow-headers") == 2.0);
    assert_eq!(post_on(&mut idle, "/validate", typo_review().as_bytes()).status, 200);
}

#[test]
fn a_burst_of_new_connections_is_served() {
    let server = Server::start(CLUSTER);
    std::thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| {
                for _ in 0..6 {
                    assert_serves(&server);
                }
            });
        }
    });
    assert_eq!(server.metric("reviews_total", "deny"), 300.0);
}

#[test]
fn past_the_connection_limit_idle_clients_make_way() {
    let server = Server::start(&format!("{CLUSTER} --max-connections=8"));
    let hoarded: Vec<_> = (0..12).map(|_| server.connect_plain()).collect();
    assert_closed_without_a_word(&hoarded[11]);
    wait_for("shedding", || server.metric("refusals_total", "shed") > 0.0);
    wait_for("a free slot", || server.metric("connections", "") < 7.0);
    assert_serves(&server);
    assert_eq!(server.metric("refusals_total", "too-many-connections"), 4.0);
}

#[test]
fn certificate_files_are_reloaded_and_a_bad_one_changes_nothing() {
    let server = Server::start(CLUSTER);
    let trusting_the_first = server.tls_config();
    std::fs::write(server.folder.path().join("tls.crt"), "not a certificate").unwrap();
    wait_for("the error", || server.metric("certificate_errors_total", "") > 0.0);
    let mut stream = server.connect_with(trusting_the_first);
    assert_eq!(post_on(&mut stream, "/validate", typo_review().as_bytes()).status, 200);

    write_certificate(server.folder.path());
    wait_for("the new certificate", || server.log_lines("serving a new certificate").len() == 2);
    assert_serves(&server);
    assert!(server.metric("certificate_expiry_timestamp_seconds", "") > 0.0);
}

#[cfg(unix)]
#[test]
fn after_sigterm_it_answers_for_a_while_and_then_exits() {
    let mut server = Server::start(&format!("{CLUSTER} --shutdown-delay=3s"));
    assert_eq!(server.admin("/readyz").status, 200);
    assert_eq!(server.metric("ready", ""), 1.0);
    let command = format!("kill -TERM {}", server.process.id());
    assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
    wait_for("readiness to end", || server.admin("/readyz").status == 503);
    assert_eq!(server.metric("ready", ""), 0.0);
    let response = server.post("/validate", typo_review());
    assert_eq!(response.status, 200);
    assert!(response.headers.contains("connection: close"));
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn audit_mode_allows_silently_and_patches_nothing() {
    let server = Server::start(&format!("{WITH_DEFAULTS} --mode=audit"));
    let response = server.validate(&typo());
    assert_eq!(response.as_object().unwrap().keys().collect::<Vec<_>>(), ["allowed", "auditAnnotations", "uid"]);
    assert_eq!(response["allowed"], true);
    assert!(response["auditAnnotations"]["findings"].as_str().unwrap().contains("team=doc"));
    assert_eq!(server.review("/mutate", &pod(), None).get("patch"), None);
    assert_eq!(server.metric("findings_total", r#"rule="unschedulable",action="audit""#), 1.0);
    assert_eq!(server.log_lines("finding")[0]["rule"], "unschedulable");
}

#[test]
fn no_character_that_could_steer_a_terminal_gets_out() {
    const STEERING: [char; 4] = ['\u{1b}', '\u{9b}', '\u{202e}', '\u{7f}'];
    let hostile = format!("example.com/{}", String::from_iter(STEERING));
    let mut workload = deployment(1, json!({}));
    workload["metadata"]["name"] = hostile.as_str().into();
    workload["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = json!({&hostile: 1});
    let mut review = review_of(&workload, None);
    review["request"]["userInfo"]["username"] = hostile.as_str().into();

    let server = Server::start(CLUSTER);
    let reply: Value = serde_json::from_str(&server.post("/validate", review.to_string()).body).unwrap();
    let denial = reply["response"]["status"]["message"].as_str().unwrap();
    assert!(denial.contains("Insufficient example.com/") && !denial.contains(STEERING), "{denial:?}");
    assert_eq!(server.log_lines("finding")[0]["user"], hostile);
    assert!(!std::fs::read_to_string(server.folder.path().join("log")).unwrap().contains(STEERING));

    let check = |format: &str| {
        common::run(
            &format!("check - {CLUSTER} -o {format}"),
            workload.to_string().replace('\u{9b}', "\\u009b").replace('\u{7f}', "\\u007f"),
        )
    };
    assert_eq!(check("json").json()["results"][0]["name"], hostile);
    for format in ["text", "json", "sarif"] {
        assert!(!check(format).stdout.contains(STEERING), "{format}");
    }
}
