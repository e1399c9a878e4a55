//! Requests to an API server. Responses stay text until a mask says what to parse of them.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::{AsyncBufRead, TryStreamExt};
use http_body_util::BodyExt;
use hyper::header::{ACCEPT, CONTENT_TYPE, USER_AGENT, WARNING};
use hyper::{Method, Request};
use kube::api::{ListParams, WatchParams};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::protobuf;
use super::pruning::pruned_field;
use super::refusal::{ApiRefusal, optional, retry_after, status_of};
use crate::cluster::kinds::OWN_API_VERSION;
use crate::model::json::set_at;
use crate::model::well_known::PRUNED_ANNOTATION;
use crate::model::{Json, Mask, Version};

const PAGE_SIZE: u32 = 1000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How often a request is tried again while the API server is too busy. kubectl tries as often.
const MAX_RETRIES: u32 = 10;
const USUAL_RETRY_AFTER: Duration = Duration::from_secs(1);
/// The API server ends a request after 60 seconds.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    retries: u32,
}

/// The objects of one resource, perhaps narrowed.
#[derive(Clone, Debug, Default)]
pub struct Collection {
    pub api_version: String,
    pub plural: String,
    pub namespace: Option<String>,
    /// A field selector, or nothing.
    pub fields: String,
    /// A label selector, or nothing.
    pub labels: String,
}

impl Collection {
    pub fn new(api_version: &str, plural: &str) -> Self {
        Self { api_version: api_version.into(), plural: plural.into(), ..Self::default() }
    }

    pub fn within(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    pub fn is_of_our_crds(&self) -> bool {
        self.api_version == OWN_API_VERSION
    }

    /// Parses one object. If it is of our own kinds and has been pruned, an annotation names the hidden field.
    fn parse(&self, json: &str, mask: Mask) -> serde_json::Result<Value> {
        let mut object = mask.parse(json)?;
        if self.is_of_our_crds()
            && let Some(field) = pruned_field(json)
        {
            set_at(&mut object, "metadata.annotations", json!({PRUNED_ANNOTATION: field}));
        }
        Ok(object)
    }

    fn path(&self) -> String {
        let scope = self.namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        format!("{}{scope}/{}", root(&self.api_version), self.plural)
    }

    fn requests(&self) -> kube::core::Request {
        kube::core::Request::new(self.path())
    }

    fn list_params(&self) -> ListParams {
        ListParams {
            field_selector: (!self.fields.is_empty()).then(|| self.fields.clone()),
            label_selector: (!self.labels.is_empty()).then(|| self.labels.clone()),
            ..ListParams::default()
        }
    }
}

async fn in_time<T>(request: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(REQUEST_TIMEOUT, request).await.context("the API server did not answer")
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct VersionMetadata {
    pub resource_version: String,
    pub r#continue: String,
}

#[derive(Deserialize)]
pub struct Page<T> {
    #[serde(default)]
    pub metadata: VersionMetadata,
    pub items: Option<Vec<T>>,
}

#[derive(Deserialize)]
pub struct Versioned {
    pub metadata: VersionMetadata,
}

pub struct DryRunReply {
    pub status: u16,
    /// The object as it would be stored, unless it is refused.
    pub reply: Value,
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
}

impl Api {
    /// Without a file or a context: `KUBECONFIG`, the user's kubeconfig, or the pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let options = KubeConfigOptions { context: context.map(Into::into), ..KubeConfigOptions::default() };
        let mut config = match (kubeconfig, context) {
            (Some(path), _) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
            (None, None) => kube::Config::infer().await.map_err(|error| anyhow!("{error}"))?,
        };
        // A watch has a backoff of its own, and `text` retries the rest.
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.headers.push((USER_AGENT, concat!("placement-guard/", env!("CARGO_PKG_VERSION")).try_into()?));
        Ok(Self { client: config.try_into()?, retries: MAX_RETRIES })
    }

    /// For work that is better given up than waited for, when the API server is busy.
    pub fn without_retries(&self) -> Self {
        Self { retries: 0, ..self.clone() }
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    async fn send(&self, request: Request<Vec<u8>>) -> Result<Body> {
        let (head, body) = self.client.send(request.map(Body::from)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(ApiRefusal::read(head.status, &head.headers, &body.collect_bytes().await?).into())
    }

    async fn stream(&self, request: Request<Vec<u8>>) -> Result<impl AsyncBufRead + Unpin + use<>> {
        Ok(self.send(request).await?.into_data_stream().map_err(std::io::Error::other).into_async_read())
    }

    async fn text_once(&self, request: Request<Vec<u8>>) -> Result<String> {
        let receiving = async { Ok(String::from_utf8(self.send(request).await?.collect_bytes().await?.into())?) };
        in_time(receiving).await?
    }

    /// Waits and asks again while the API server says that it is too busy.
    async fn text(&self, request: Request<Vec<u8>>) -> Result<String> {
        for _ in 0..self.retries {
            match self.text_once(request.clone()).await {
                Err(error) if status_of(&error) == Some(429) || retry_after(&error).is_some() => {
                    tokio::time::sleep(retry_after(&error).unwrap_or(USUAL_RETRY_AFTER)).await;
                }
                answer => return answer,
            }
        }
        self.text_once(request).await
    }

    async fn json_text(&self, path: &str) -> Result<String> {
        self.text(Request::get(path).header(ACCEPT, "application/json").body(Vec::new())?).await
    }

    async fn json(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.json_text(path).await?)?)
    }

    pub async fn version(&self) -> Result<Option<Version>> {
        Ok(read_version(&self.json("/version").await?))
    }

    /// Finds where a kind is served, by discovery, which every user may read.
    pub async fn discover(&self, group: &str, kind: &str) -> Result<Option<Collection>> {
        let Some(group) = optional(self.json(&format!("/apis/{group}")).await)? else { return Ok(None) };
        for version in group["versions"].items().iter().map(|version| version["groupVersion"].text()) {
            let resources = self.json(&root(version)).await?;
            let is_wanted = |found: &&Value| found["kind"] == kind && !found["name"].text().contains('/');
            if let Some(found) = resources["resources"].items().iter().find(is_wanted) {
                return Ok(Some(Collection::new(version, found["name"].text())));
            }
        }
        Ok(None)
    }

    pub async fn get(&self, collection: &Collection, name: &str, mask: Mask) -> Result<Value> {
        Ok(collection.parse(&self.json_text(&format!("{}/{name}", collection.path())).await?, mask)?)
    }

    /// Whether this very version has the resource, which may be a subresource.
    pub async fn serves(&self, api_version: &str, resource: &str) -> Result<bool> {
        let found = optional(self.json(&root(api_version)).await)?.unwrap_or_default();
        Ok(found["resources"].items().iter().any(|served| served["name"] == resource))
    }

    async fn write(&self, method: Method, path: String, content_type: &str, body: &Value) -> Result<()> {
        let request = Request::builder().method(method).uri(format!("{path}?fieldManager=placement-guard"));
        self.text(request.header(CONTENT_TYPE, content_type).body(body.to_string().into())?).await.map(drop)
    }

    pub async fn patch(&self, collection: &Collection, name: &str, patch: &Value) -> Result<()> {
        let path = format!("{}/{name}", collection.path());
        self.write(Method::PATCH, path, "application/strategic-merge-patch+json", patch).await
    }

    /// Custom resources take no strategic patch. The name may end in a subresource.
    pub async fn merge(&self, collection: &Collection, name: &str, patch: &Value) -> Result<()> {
        self.write(Method::PATCH, format!("{}/{name}", collection.path()), "application/merge-patch+json", patch).await
    }

    pub async fn create(&self, collection: &Collection, object: &Value) -> Result<()> {
        self.write(Method::POST, collection.path(), "application/json", object).await
    }

    pub async fn delete(&self, collection: &Collection, name: &str) -> Result<()> {
        optional(self.text(Request::delete(format!("{}/{name}", collection.path())).body(Vec::new())?).await).map(drop)
    }

    pub async fn dry_run_create(&self, collection: &Collection, object: &Value) -> Result<DryRunReply> {
        let request =
            Request::post(format!("{}?dryRun=All", collection.path())).header(CONTENT_TYPE, "application/json");
        let sending = self.client.send(request.body(object.to_string().into_bytes().into())?);
        let (head, body) = in_time(sending).await??.into_parts();
        let warnings =
            head.headers.get_all(WARNING).iter().filter_map(|warning| warning.to_str().ok()).map(Into::into).collect();
        let reply: Value = serde_json::from_slice(&body.collect_bytes().await?)?;
        let refusal = (!head.status.is_success()).then(|| reply["message"].text().into());
        Ok(DryRunReply { status: head.status.as_u16(), reply, refusal, warnings })
    }

    /// The request runs beside its caller, and ends when the set is dropped, as it is when the caller times out.
    fn fetch_page(&self, collection: &Collection, token: Option<String>) -> Result<JoinSet<Result<String>>> {
        let params = ListParams { limit: Some(PAGE_SIZE), continue_token: token, ..collection.list_params() };
        let api = self.clone();
        let request = collection.requests().list(&params)?;
        Ok(JoinSet::from_iter([async move { api.text(request).await }]))
    }

    /// [`Self::list`] for a caller that cannot fail, and has no use for the version.
    pub async fn for_each(&self, collection: &Collection, mask: Mask, mut each: impl FnMut(Value)) -> Result<()> {
        let infallible = |object| {
            each(object);
            Ok(())
        };
        self.list(collection, mask, infallible).await.map(drop)
    }

    /// Gives `each` every object, and returns the list's resource version.
    pub async fn list(
        &self,
        collection: &Collection,
        mask: Mask,
        mut each: impl FnMut(Value) -> Result<()>,
    ) -> Result<String> {
        let mut fetching = self.fetch_page(collection, None)?;
        loop {
            let text = fetching.join_next().await.context("no page was asked for")???;
            let Page::<&RawValue> { metadata, items } = serde_json::from_str(&text)?;
            let is_last = metadata.r#continue.is_empty();
            // The API server prepares the next page while this one is parsed.
            if !is_last {
                fetching = self.fetch_page(collection, Some(metadata.r#continue))?;
            }
            for item in items.unwrap_or_default() {
                match collection.parse(item.get(), mask) {
                    Ok(object) => each(object)?,
                    Err(error) => {
                        tracing::warn!(resource = collection.plural, %error, "an object cannot be read, and is left out")
                    }
                }
                tokio::task::coop::consume_budget().await;
            }
            if is_last {
                return Ok(metadata.resource_version);
            }
        }
    }

    /// The protobuf of a list from the watch cache, which ignores the limit. Without a cache, it is one page.
    pub async fn list_cached(&self, collection: &Collection) -> Result<impl AsyncBufRead + Unpin + use<>> {
        let path = collection.requests().list(&collection.list_params().limit(PAGE_SIZE))?.uri().to_string();
        // kube leaves this version out of any request that has a limit.
        let request = Request::get(format!("{path}&resourceVersion=0")).header(ACCEPT, protobuf::MEDIA_TYPE);
        self.stream(request.body(Vec::new())?).await
    }

    /// A consistent list of nothing but metadata.
    pub async fn list_versions(&self, collection: &Collection) -> Result<Page<Versioned>> {
        Ok(serde_json::from_str(&self.text(collection.requests().list_metadata(&collection.list_params())?).await?)?)
    }

    /// The resource version of a consistent list.
    pub async fn current_version(&self, collection: &Collection) -> Result<u64> {
        let request = collection.requests().list_metadata(&collection.list_params().limit(1))?;
        Ok(serde_json::from_str::<Versioned>(&self.text(request).await?)?.metadata.resource_version.parse()?)
    }

    /// One event on each line, until the API server ends the stream after `seconds`.
    pub async fn watch(
        &self,
        collection: &Collection,
        version: &str,
        seconds: u32,
    ) -> Result<impl AsyncBufRead + use<>> {
        let field_selector = collection.list_params().field_selector;
        let params = WatchParams { field_selector, timeout: Some(seconds), ..WatchParams::default() };
        self.stream(collection.requests().watch(&params, version)?).await
    }
}

/// An API server that emulates an earlier version has that version's features.
fn read_version(info: &Value) -> Option<Version> {
    // Providers add a suffix, as in "31+".
    let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let own_minor = number(info["minor"].text());
    let patch = Version::parse(info["gitVersion"].text()).and_then(|version| version.patch);
    match number(info["emulationMinor"].text()) {
        Some(emulated) if Some(emulated) != own_minor => Some(Version::of_minor(emulated)),
        _ => Some(Version { minor: own_minor?, patch }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_whatever_its_provider_adds() {
        for (info, minor, patch) in [
            (json!({"minor": "34", "emulationMinor": "34", "gitVersion": "v1.34.3"}), 34, Some(3)),
            (json!({"minor": "35+", "gitVersion": "v1.35.12-gke.1014001"}), 35, Some(12)),
            (json!({"minor": "34", "emulationMinor": "33", "gitVersion": "v1.34.3"}), 33, None),
            (json!({"minor": "36"}), 36, None),
        ] {
            assert_eq!(read_version(&info), Some(Version { minor, patch }), "{info}");
        }
    }
}
