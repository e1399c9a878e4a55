//! `placement-guard demo`: the real server on loopback, and real reviews sent to it over TLS.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsConnector;

use super::output::text::{GREEN, RED, YELLOW};
use super::{Status, block_on, print};
use crate::model::workload::group_of;
use crate::model::{Json, RawWorkload};
use crate::policy::Policies;
use crate::settings::Settings;
use crate::source::manifests::Manifests;
use crate::source::snapshot;
use crate::source::text_file::TextFile;
use crate::webhook::certificates::{crypto, issue};
use crate::webhook::{ViewSource, Webhook, server};

const CLUSTER: &str = include_str!("../../examples/cluster.yaml");
const WORKLOADS: &str = include_str!("../../examples/workloads.yaml");

pub fn run() -> Result<Status> {
    let settings = Settings::default();
    let inventory = snapshot::read(&TextFile::new("cluster", CLUSTER.into()), &settings, &|_| false, &|| ())?;
    let nodes = inventory.store.cluster().nodes.count();
    let webhook = Webhook::new(ViewSource::of_inventory(inventory, &Policies::default()), settings);
    let pair = issue::for_loopback()?;
    webhook.serving.set(pair.clone());
    let samples = Manifests::of(TextFile::new("workloads", WORKLOADS.into()));

    block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        tokio::spawn(server::run(webhook, listener, 4, std::future::pending()));
        let mut client = connect(TcpStream::connect(address).await?, &pair.chain_pem).await?;
        print(&format!("The webhook is listening on https://{address}, with a built-in cluster of {nodes} nodes.\n"))?;
        for workload in samples.objects.iter().filter_map(|sample| RawWorkload::built_in(&sample.object, "default")) {
            let response = send(&mut client, &workload).await?;
            print(&format!("\nPOST /validate  {workload}\n{}", describe(&response["response"])))?;
        }
        Ok(Status::Allowed)
    })
}

async fn connect(stream: TcpStream, chain_pem: &str) -> Result<SendRequest<Full<Bytes>>> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::pem_slice_iter(chain_pem.as_bytes()).last().context("the chain is empty")??)?;
    let config = rustls::ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    let tls = TlsConnector::from(Arc::new(config.with_root_certificates(roots).with_no_client_auth()));
    let (client, connection) = handshake(TokioIo::new(tls.connect("localhost".try_into()?, stream).await?)).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn send(client: &mut SendRequest<Full<Bytes>>, workload: &RawWorkload<'_>) -> Result<Value> {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": workload.name(),
        "kind": {"group": group_of(workload.object["apiVersion"].text()), "version": "v1", "kind": workload.kind_name},
        "namespace": workload.namespace,
        "operation": "CREATE",
        "userInfo": {"username": "demo"},
        "object": workload.object,
    }});
    let request =
        hyper::Request::post("/validate").header("host", "localhost").header("content-type", "application/json");
    client.ready().await?;
    let response = client.send_request(request.body(review.to_string().into())?).await?;
    ensure!(response.status().is_success(), "the webhook answered {}", response.status());
    Ok(serde_json::from_slice(&response.collect().await?.to_bytes())?)
}

fn describe(response: &Value) -> String {
    let warnings = response["warnings"].items();
    let (style, decision) = match response["allowed"].is_true() {
        true if warnings.is_empty() => (GREEN, "allowed"),
        true => (YELLOW, "allowed, with a warning"),
        false => (RED, "denied"),
    };
    let mut text = format!("  {style}{decision}{style:#}\n");
    for line in response["status"]["message"].text().lines().chain(warnings.iter().map(Json::text)) {
        text += &format!("  {line}\n");
    }
    text
}
