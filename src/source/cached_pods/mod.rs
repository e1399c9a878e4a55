//! Lists pods from the API server's watch cache, in protobuf, as the scheduler does. Pages of JSON cost it many times as much.

use anyhow::{Context, Result, ensure};
use futures::AsyncRead;
use prost::Message;
use serde_json::Value;
use tokio::time::timeout;

use super::api::REQUEST_TIMEOUT;
use super::protobuf::List;
use super::protobuf::meta::Time;
use super::protobuf::pod::Pod;
use super::protobuf::volume::Volume;
use super::replica::Replica;
use crate::cluster::kinds::pod::KIND;
use crate::model::Version;

/// An earlier API server encodes the whole response in its memory, which can take gigabytes.
const STREAMED_SINCE: u32 = 33;

pub fn are_streamed_by(version: Option<Version>) -> bool {
    version.is_some_and(|version| version.minor >= STREAMED_SINCE)
}

pub struct ListedPod<'a> {
    /// Set if the pod is a replica of the pod before it.
    pub replica: Option<Replica<'a>>,
    bytes: &'a [u8],
}

impl ListedPod<'_> {
    /// The value that the pod's JSON would give under the mask of pods.
    pub fn parse(&self) -> Result<Value> {
        Ok(KIND.mask.apply(&serde_json::to_value(Pod::decode(self.bytes)?)?))
    }
}

/// Gives `each` every pod, and returns the list's resource version. A cache that is behind `seen` is refused.
pub async fn list(
    response: impl Future<Output = Result<impl AsyncRead + Unpin>>,
    seen: u64,
    each: impl FnMut(ListedPod) -> Result<()>,
) -> Result<String> {
    let listing = async { read(response.await?, seen, each).await };
    timeout(REQUEST_TIMEOUT, listing).await.context("the list took too long")?
}

pub async fn read(
    body: impl AsyncRead + Unpin,
    seen: u64,
    mut each: impl FnMut(ListedPod) -> Result<()>,
) -> Result<String> {
    let mut list = List::open(body).await?;
    ensure!(list.metadata.continue_token.is_empty(), "the API server has no cache of them");
    let version: u64 = list.metadata.resource_version.parse().context("the list has no resource version")?;
    ensure!(version >= seen, "the API server's watch cache is behind what we have seen");
    let mut previous = None;
    while let Some(bytes) = list.next().await? {
        let mut pod = Pod::decode(bytes)?;
        let name = std::mem::take(&mut pod.metadata.name);
        let node_name = std::mem::take(&mut pod.spec.node_name);
        forget_what_replicas_differ_in(&mut pod);
        let likeness = (pod, node_name.is_empty());
        let replica = (previous.as_ref() == Some(&likeness)).then_some(Replica { name: &name, node_name: &node_name });
        each(ListedPod { replica, bytes })?;
        previous = Some(likeness);
    }
    Ok(list.metadata.resource_version)
}

fn forget_what_replicas_differ_in(pod: &mut Pod) {
    let annotations = KIND.mask.field("metadata").field("annotations");
    pod.metadata.annotations.retain(|key, _| annotations.keeps(key));
    pod.metadata.resource_version.clear();
    pod.metadata.creation_timestamp = Time::default();
    pod.spec.volumes.retain(Volume::bears_on_placement);
}

#[cfg(test)]
mod tests;
