//! Keeps a PolicyReport, or an OpenReports Report, for each namespace that has workloads, and removes the stale ones.

mod results;

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Context as Digest, SHA256};
use serde_json::{Value, json};

use super::pass::{AuditedObject, Pass};
use super::writer::PassWriter;
use super::{MANAGED_BY, NAME};
use crate::model::Json;
use crate::model::mask::Mask::{self, All, Only};
use crate::source::api::{Api, Collection};

/// Holds a digest of all that a report says. An API server may drop or add fields, so the stored report itself is no fit comparison.
const DIGEST_ANNOTATION: &str = "placement-guard.io/digest";
/// The most bytes of results in one report. etcd takes an object of 1.5 MiB.
const MAX_REPORT_BYTES: usize = 500_000;
/// Each name takes a list, and a tenant can give its own reports our names.
const MAX_NAMES_LOOKED_FOR: usize = 20;
const METADATA: Mask =
    Only(&[("metadata", Only(&[("name", All), ("namespace", All), ("annotations", All), ("uid", All)]))]);
const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReportApi {
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
}

impl ReportApi {
    pub const POLICY_REPORTS: Self =
        Self { api_version: "wgpolicyk8s.io/v1alpha2", kind: "PolicyReport", plural: "policyreports" };
    pub const OPEN_REPORTS: Self = Self { api_version: "openreports.io/v1alpha1", kind: "Report", plural: "reports" };

    fn collection(self) -> Collection {
        Collection::new(self.api_version, self.plural)
    }
}

pub struct ReportOptions {
    /// The first of the APIs that the cluster serves is used.
    pub apis: Vec<ReportApi>,
    /// A ClusterRole with which the reports are deleted.
    pub owner: Option<String>,
}

pub async fn write(writer: &mut PassWriter<'_>, pass: &Pass, options: &ReportOptions) -> Result<()> {
    let mut served = Vec::new();
    for api in [ReportApi::POLICY_REPORTS, ReportApi::OPEN_REPORTS] {
        if writer.api.serves(api.api_version, api.plural).await? {
            served.push(api);
        }
    }
    let chosen = options.apis.iter().find(|api| served.contains(api));
    for api in served {
        // A reader of both would show each result twice, so ours are removed from the other.
        let entries = if chosen == Some(&api) { pass.entries.as_slice() } else { &[] };
        keep_current(writer, api, entries, options).await?;
    }
    Ok(())
}

async fn keep_current(
    writer: &mut PassWriter<'_>,
    api: ReportApi,
    entries: &[AuditedObject],
    options: &ReportOptions,
) -> Result<()> {
    let mut stored = stored_digests(writer.api, api).await?;
    let owners = owner_references(writer.api, options).await?;
    for of_namespace in entries.chunk_by(|one, other| one.reference.namespace == other.reference.namespace) {
        let mut remaining = of_namespace;
        for number in 1.. {
            let [first, ..] = remaining else { break };
            let namespace = &first.reference.namespace;
            let name = report_name(number);
            let (results, digest) = take_results(&mut remaining, &owners);
            let before = stored.remove(&(namespace.clone(), name.clone()));
            if before.as_ref() == Some(&digest) {
                continue;
            }
            let report = report(api, &name, &digest, &owners, results);
            let collection = api.collection().within(namespace);
            let write = async |client: &Api| match before {
                Some(_) => client.merge(&collection, &name, &report).await,
                None => client.create(&collection, &report).await,
            };
            writer.send(&format!("{namespace}/{name}"), write).await;
        }
    }
    for (namespace, name) in stored.keys() {
        let collection = api.collection().within(namespace);
        writer.send(&format!("{namespace}/{name}"), async |client| client.delete(&collection, name).await).await;
    }
    Ok(())
}

fn report_name(number: usize) -> String {
    if number == 1 { NAME.into() } else { format!("{NAME}-{number}") }
}

/// The digests by namespace and name. A report whose label was edited is found by its name, and has no digest, so that it is mended.
async fn stored_digests(client: &Api, api: ReportApi) -> Result<BTreeMap<(String, String), String>> {
    let mut digests =
        list_digests(client, Collection { labels: format!("{MANAGED_BY}={NAME}"), ..api.collection() }).await?;
    for name in (1..=MAX_NAMES_LOOKED_FOR).map(report_name) {
        let (labels, fields) = (format!("{MANAGED_BY}!={NAME}"), format!("metadata.name={name}"));
        let unlabelled = Collection { labels, fields, ..api.collection() };
        digests.extend(list_digests(client, unlabelled).await?.into_keys().map(|key| (key, String::new())));
        if digests.keys().all(|(_, stored)| *stored != name) {
            break;
        }
    }
    Ok(digests)
}

async fn list_digests(client: &Api, reports: Collection) -> Result<BTreeMap<(String, String), String>> {
    let mut digests = BTreeMap::new();
    let keep = |report: Value| {
        let metadata = &report["metadata"];
        let key = (metadata["namespace"].text().into(), metadata["name"].text().into());
        digests.insert(key, metadata["annotations"][DIGEST_ANNOTATION].text().into());
    };
    client.for_each(&reports, METADATA, keep).await.with_context(|| format!("cannot list {}", reports.plural))?;
    Ok(digests)
}

async fn owner_references(client: &Api, options: &ReportOptions) -> Result<Value> {
    let Some(name) = &options.owner else { return Ok(Value::Null) };
    let roles = Collection::new(RBAC, "clusterroles");
    let role = client.get(&roles, name, METADATA).await.context("cannot get the reports' owner")?;
    Ok(json!([{"apiVersion": RBAC, "kind": "ClusterRole", "name": name, "uid": role["metadata"]["uid"]}]))
}

/// The results of as many entries as one report has room for, and their digest.
fn take_results(entries: &mut &[AuditedObject], owners: &Value) -> (Vec<Value>, String) {
    let mut digest = Digest::new(&SHA256);
    digest.update(owners.to_string().as_bytes());
    let mut all = Vec::new();
    let mut bytes = 0;
    while bytes < MAX_REPORT_BYTES
        && let Some(entry) = entries.split_off_first()
    {
        for result in results::of(entry) {
            let text = result.to_string();
            digest.update(text.as_bytes());
            bytes += text.len();
            all.push(result);
        }
    }
    (all, BASE64_STANDARD.encode(digest.finish()))
}

fn report(api: ReportApi, name: &str, digest: &str, owners: &Value, mut results: Vec<Value>) -> Value {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    for result in &mut results {
        result["timestamp"] = json!({"seconds": seconds, "nanos": 0});
    }
    let tally = |outcome| (outcome, results.iter().filter(|result| result["result"] == outcome).count());
    let summary: Value = ["pass", "fail", "warn", "error", "skip"].map(tally).into_iter().collect();
    json!({
        "apiVersion": api.api_version,
        "kind": api.kind,
        "metadata": {
            "name": name,
            "labels": {MANAGED_BY: NAME},
            "annotations": {DIGEST_ANNOTATION: digest},
            "ownerReferences": owners,
        },
        "summary": summary,
        "results": results,
    })
}
