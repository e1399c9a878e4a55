//! What a review may need from the API server besides the view.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::advice_lookups::Workloads;
use super::judge::WantedHistory;
use super::request::AdmissionRequest;
use super::{ViewSource, Webhook};
use crate::cluster::kinds;
use crate::compare::{FreeText, revisions};
use crate::model::metadata::{METADATA, WHOLE};
use crate::model::names::is_dns_subdomain;
use crate::model::pod::controller_reference;
use crate::model::workload::{BUILT_IN, MAX_ANCESTORS, group_of};
use crate::model::{BuiltIn, Json, Kind, Mask, Operator, Owner, Requirement, Str, WorkloadObject};
use crate::request::{History, Revision};
use crate::source::api::Collection;
use crate::source::refusal::{optional, status_of};

/// The object with its template put back, since a snapshot keeps that apart and a `scale` reads the object again.
fn with_template(stored: &WorkloadObject) -> Value {
    let mut object = stored.object.clone();
    for workload in stored.workloads().filter(|workload| workload.operated_group().is_none()) {
        workload.template_field().set(&mut object, workload.template.clone());
    }
    object
}

impl Webhook {
    pub(super) async fn fetch_namespace(&self, name: &str) -> Result<Value> {
        let live = self.source.live().context("no cluster")?;
        let _permit = self.gets.acquire().await?;
        let found = if is_dns_subdomain(name) {
            optional(live.api.get(&Collection::new("v1", "namespaces"), name, kinds::namespace::KIND.mask).await)?
        } else {
            None
        };
        Ok(found.unwrap_or_else(|| serde_json::json!({"metadata": {"name": name}})))
    }

    pub(super) async fn fetch_parent(&self, request: &AdmissionRequest<'_>) -> Result<Value> {
        let resource = &request.resource;
        let namespace = request.namespace_name();
        let name = request.name.as_deref().unwrap_or_default();
        let live = match &self.source {
            ViewSource::Live(live) => live,
            ViewSource::File { inventory, .. } => {
                let built_in = BUILT_IN.iter().filter(|known| known.plural == resource.kind).map(|known| known.name);
                let custom = self.settings.custom_kinds.iter();
                let custom = custom.filter(|custom| custom.is_served_as(&resource.group, &resource.kind));
                let mut kinds = built_in.chain(custom.map(|custom| custom.kind.as_str()));
                let found =
                    kinds.find_map(|kind| inventory.workloads.get(&(namespace.into(), kind.into(), name.into())));
                return found.map(with_template).context("it is not in the cluster file");
            }
        };
        let path = [&resource.version, &resource.kind, namespace, name];
        ensure!(path.into_iter().all(is_dns_subdomain), "its name is invalid");
        let api_version = format!("{}/{}", resource.group, resource.version);
        let collection = Collection::new(api_version.trim_start_matches('/'), &resource.kind).within(namespace);
        let _permit = self.gets.acquire().await?;
        live.api.get(&collection, name, WHOLE).await
    }

    /// The workloads of a namespace, or just the one whose kind and name `target` gives.
    pub(super) async fn fetch_workloads(&self, namespace: &str, target: Option<(Str, Str)>) -> Result<Workloads> {
        let live = match &self.source {
            ViewSource::Live(live) => live,
            ViewSource::File { inventory, .. } => {
                let stored = inventory.workloads.iter().filter(|((own, ..), _)| own == namespace);
                return Ok(stored.map(|(_, stored)| stored.clone().into()).collect());
            }
        };
        ensure!(is_dns_subdomain(namespace), "its namespace is invalid");
        let api = &live.api.without_retries();
        let lookups = &self.advice_lookups;
        match target {
            Some((kind, name)) => lookups.target(api, &self.settings, (namespace.into(), kind), &name).await,
            None => lookups.all_in(api, &self.settings, namespace).await,
        }
    }

    /// What controls the object that `reference` names, and so on up, as far as the kinds are workloads.
    pub(super) async fn fetch_ancestors(&self, namespace: &str, mut reference: Value) -> Result<Vec<Owner>> {
        let mut ancestors = Vec::new();
        while ancestors.len() < MAX_ANCESTORS
            && let Some(object) = self.fetch_owner(namespace, &reference).await?
            && let Some(next) = controller_reference(&object)
            && self.settings.believes_owner(next, reference["kind"].text())
        {
            ancestors.push(Owner::read(next));
            reference = next.clone();
        }
        Ok(ancestors)
    }

    /// `None` for a kind that is no workload, and for an owner that does not exist.
    ///
    /// An error lets a controller's pod through, so nothing that a tenant can write into a reference may cause one.
    async fn fetch_owner(&self, namespace: &str, reference: &Value) -> Result<Option<Value>> {
        let Owner { kind, name } = Owner::read(reference);
        let group = group_of(reference["apiVersion"].text());
        let built_in = BuiltIn::find(group, &kind);
        if built_in.is_some_and(|known| known.kind == Kind::Pod)
            || built_in.is_none() && self.settings.custom_kinds.find(group, &kind).is_none()
        {
            return Ok(None);
        }
        let live = match &self.source {
            ViewSource::Live(live) => live,
            ViewSource::File { inventory, .. } => {
                let stored = inventory.workloads.get(&(namespace.into(), kind, name));
                return Ok(Some(stored.context("it is not in the cluster file")?.object.clone()));
            }
        };
        if !is_dns_subdomain(namespace) || !is_dns_subdomain(&name) {
            return Ok(None);
        }
        let _permit = self.gets.acquire().await?;
        let collection = match built_in {
            Some(known) => Some(Collection::new(known.api_version, known.plural)),
            None => live.api.discover(group, &kind).await?,
        };
        let Some(collection) = collection else { return Ok(None) };
        match live.api.get(&collection.within(namespace), &name, Mask::Only(&[METADATA])).await {
            // The role lacks a kind that is switched off, and the owners that were found below it still count.
            Err(error) if built_in.is_none() && status_of(&error) == Some(403) => Ok(None),
            found => optional(found),
        }
    }

    pub(super) async fn fetch_revisions(&self, wanted: &WantedHistory) -> Result<Vec<Revision>> {
        let live = match &self.source {
            ViewSource::Live(live) => live,
            ViewSource::File { inventory, .. } => {
                let History::Known(revisions) = inventory.history_of(wanted.kind, &wanted.workload) else {
                    bail!("they are not in the cluster file")
                };
                return Ok(revisions.to_vec());
            }
        };
        let (namespace, kind, name) = &wanted.workload;
        ensure!(is_dns_subdomain(namespace), "its namespace is invalid");
        // The labels only shorten the list, and the owner decides which revisions count.
        let is_one_label =
            |requirement: &&Requirement| requirement.operator == Operator::In && requirement.values.len() == 1;
        let labels: Vec<String> = wanted.selector.0.iter().filter(is_one_label).map(ToString::to_string).collect();
        let mut collection = Collection::new(revisions::API_VERSION, wanted.kind.plural).within(namespace);
        collection.labels = labels.join(",");
        let mut found = Vec::new();
        let keep_own = |object: Value| {
            if Owner::controller_of(&object).is_some_and(|owner| owner.kind == *kind && owner.name == *name) {
                found.extend(wanted.kind.read(&object, FreeText::Digested).map(|(_, revision)| revision));
            }
            Ok(())
        };
        let _permit = self.lists.acquire().await?;
        live.api.list(&collection, WHOLE, keep_own).await?;
        Ok(found)
    }
}
