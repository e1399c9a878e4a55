//! Reads a live cluster once, as far as the user is allowed to.

use std::time::SystemTime;

use anyhow::{Context, Result};
use futures::AsyncRead;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::api::{Api, Collection};
use super::cached_pods;
use super::header::Header;
use super::reduce::{Sink, mask_for, reduce_listed};
use super::refusal::{if_allowed, status_of};
use crate::cluster::kinds::{KINDS, ObjectKind, pod};
use crate::compare::revisions::{self, CONTROLLER_REVISION};
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{BuiltIn, CustomKind, Kind};
use crate::settings::Settings;

/// Which stored workloads are wanted. Everything that placement depends on is always read.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// `None` for all.
    pub kinds: Option<&'a [&'a str]>,
    /// Where the user works: what cannot be listed across the cluster is still tried here.
    pub namespaces: &'a [&'a str],
    pub has_all_namespaces: bool,
}

/// Where the kind is served, or `None` if this cluster does not have it.
pub async fn locate(api: &Api, kind: &'static ObjectKind) -> Result<Option<Collection>> {
    let collection = if kind.is_optional {
        api.discover(group_of(kind.api_version), kind.name).await?
    } else {
        Some(Collection::new(kind.api_version, kind.plural))
    };
    Ok(collection.map(|collection| Collection { fields: kind.field_selector.into(), ..collection }))
}

/// The resource's name as kubectl takes it. A custom resource's plural alone, such as `services`, could mislead.
pub fn resource_name(collection: &Collection) -> String {
    match group_of(&collection.api_version) {
        group if group.contains('.') => format!("{}.{group}", collection.plural),
        _ => collection.plural.clone(),
    }
}

struct Lister<'a> {
    api: &'a Api,
    settings: &'a Settings,
    scope: Scope<'a>,
    sink: &'a mut dyn Sink,
    progress: &'a dyn Fn(),
    /// The resources that the user may not list as far as the scope reaches.
    unlisted: Vec<String>,
}

impl Lister<'_> {
    fn add(&mut self, api_version: &str, kind: &str, object: Value) -> Result<()> {
        let reduced = reduce_listed(api_version, kind, object, self.settings, self.sink.free_text());
        reduced.map_or(Ok(()), |object| self.sink.add(object))
    }

    /// Returns whether the cache gave all pods. Whatever went wrong, pages either get past it or report it.
    async fn try_cached_pods(&mut self, response: JoinHandle<Result<impl AsyncRead + Unpin>>) -> bool {
        let listing = cached_pods::list(async { response.await? }, 0, |pod| {
            if !pod.replica.is_some_and(|replica| self.sink.add_replica(replica)) {
                self.add(pod::KIND.api_version, pod::KIND.name, pod.parse()?)?;
            }
            (self.progress)();
            Ok(())
        });
        let is_whole = listing.await.is_ok();
        if !is_whole {
            self.sink.forget_pods();
        }
        is_whole
    }

    /// Returns whether the user was allowed to list the collection.
    async fn try_list(&mut self, collection: &Collection, kind: &str) -> Result<bool> {
        let api = self.api;
        let listed = api.list(collection, mask_for(&collection.api_version, kind), |object| {
            (self.progress)();
            self.add(&collection.api_version, kind, object)
        });
        let version = if_allowed(listed.await).with_context(|| format!("cannot list {}", collection.plural))?;
        Ok(version.is_some())
    }

    /// Returns whether the user was allowed to list the collection in each of the scope's namespaces.
    async fn try_list_within(&mut self, collection: &Collection, kind: &str) -> Result<bool> {
        let mut is_whole = true;
        for namespace in self.scope.namespaces {
            is_whole &= self.try_list(&collection.clone().within(namespace), kind).await?;
        }
        Ok(is_whole)
    }

    async fn list_for_view(&mut self, collection: Collection, kind: &ObjectKind) -> Result<()> {
        let mut is_whole = self.try_list(&collection, kind.name).await?;
        if !is_whole && kind.is_namespaced {
            let has_own_namespaces = self.try_list_within(&collection, kind.name).await?;
            is_whole = has_own_namespaces && kind.is_local && !self.scope.has_all_namespaces;
        }
        if !is_whole {
            self.unlisted.push(collection.plural);
        }
        Ok(())
    }

    async fn list_workloads(&mut self, collection: Collection, kind: &str) -> Result<()> {
        if self.scope.has_all_namespaces && self.try_list(&collection, kind).await? {
            return Ok(());
        }
        if !self.try_list_within(&collection, kind).await? || self.scope.has_all_namespaces {
            self.unlisted.push(resource_name(&collection));
        }
        Ok(())
    }

    async fn list_custom(&mut self, custom: &CustomKind) -> Result<()> {
        let Some(collection) = self.api.discover(&custom.group, &custom.kind).await? else { return Ok(()) };
        match self.list_workloads(collection.clone(), &custom.kind).await {
            // The kind's conversion webhook may be down, and the user has not asked for this kind.
            Err(error) if custom.is_well_known && status_of(&error).is_some() => {
                self.unlisted.push(resource_name(&collection));
                Ok(())
            }
            listed => listed,
        }
    }
}

async fn ask_for_cached_pods(api: Api) -> Result<impl AsyncRead + Unpin> {
    let collection = locate(&api, &pod::KIND).await?.context("the cluster has no pods")?;
    // An API server that serves consistent lists from its cache brings the cache up to date for this.
    api.current_version(&collection).await?;
    api.list_cached(&collection).await
}

/// `progress` is called for each object.
pub async fn list_all(
    api: &Api,
    settings: &Settings,
    scope: Scope<'_>,
    sink: &mut dyn Sink,
    progress: &dyn Fn(),
) -> Result<Header> {
    let mut lister = Lister { api, settings, scope, sink, progress, unlisted: Vec::new() };
    let taken_at = Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    let version = api.version().await.context("cannot reach the cluster")?;
    // The API server prepares its answer while the kinds before pods are read.
    let mut cached_pods = cached_pods::are_streamed_by(version).then(|| tokio::spawn(ask_for_cached_pods(api.clone())));
    for kind in KINDS {
        if let Some(response) = cached_pods.take_if(|_| **kind == pod::KIND)
            && lister.try_cached_pods(response).await
        {
            continue;
        }
        if let Some(collection) = locate(api, kind).await? {
            lister.list_for_view(collection, kind).await?;
        }
    }
    let is_wanted = |kind: &str| scope.kinds.is_none_or(|kinds| kinds.contains(&kind));
    let wants_custom_kind =
        settings.custom_kinds.iter().any(|custom| custom.makes_replica_sets && is_wanted(&custom.kind));
    let needs_replica_sets = is_wanted("Deployment") || wants_custom_kind;
    let is_needed = |known: &&BuiltIn| {
        known.kind != Kind::Pod && is_wanted(known.name) || known.kind == Kind::ReplicaSet && needs_replica_sets
    };
    for known in BUILT_IN.iter().filter(is_needed) {
        lister.list_workloads(Collection::new(known.api_version, known.plural), known.name).await?;
    }
    if is_wanted("StatefulSet") || is_wanted("DaemonSet") {
        let collection = Collection::new(revisions::API_VERSION, CONTROLLER_REVISION.plural);
        lister.list_workloads(collection, CONTROLLER_REVISION.name).await?;
    }
    for custom in settings.custom_kinds.iter().filter(|custom| is_wanted(&custom.kind)) {
        lister.list_custom(custom).await?;
    }
    let server_minor_version = version.map(|version| version.minor);
    let server_patch_version = version.and_then(|version| version.patch);
    Ok(Header { server_minor_version, server_patch_version, taken_at, unlisted: lister.unlisted, ..Header::default() })
}
