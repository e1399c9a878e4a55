//! Lists the workloads for one pass, and keeps each as a short text, since all of them parsed would fill the memory.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use crate::audit::{CustomOwners, is_audited};
use crate::cluster::Cluster;
use crate::cluster::kinds::pod;
use crate::compare::FreeText;
use crate::compare::revisions::{self, CONTROLLER_REVISION, REPLICA_SET};
use crate::model::metadata::WHOLE;
use crate::model::pod::controller_reference;
use crate::model::well_known::POD_TEMPLATE_HASH;
use crate::model::workload::BUILT_IN;
use crate::model::{Json, Kind, Owner, Str, WorkloadObject};
use crate::settings::Settings;
use crate::source::api::{Api, Collection};
use crate::source::inventory::{Inventory, WorkloadKey};
use crate::source::listing::resource_name;
use crate::source::reduce::{mask_for, reduce_listed};
use crate::source::refusal::status_of;

/// An object, as an Event and a report refer to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub api_version: String,
    pub uid: String,
}

pub struct StoredWorkload {
    pub reference: Reference,
    /// The custom resource that controls the workload.
    pub owner: Option<Box<Reference>>,
    /// The object, reduced as for a snapshot.
    pub json: Box<str>,
}

#[derive(Default)]
pub struct StoredWorkloads {
    /// Each custom resource comes before the objects of built-in kinds.
    pub workloads: Vec<StoredWorkload>,
    pub owners: CustomOwners,
    /// An inventory that holds nothing but the revisions that are needed.
    pub revisions: Inventory,
    /// The custom resources that could not be listed.
    pub unlisted: Vec<String>,
}

struct WorkloadLister<'a> {
    api: &'a Api,
    settings: &'a Settings,
    found: StoredWorkloads,
    /// Every object that was listed, audited or not.
    seen: HashSet<WorkloadKey>,
    /// The namespaces with a StatefulSet whose next pod may be of an earlier revision.
    partitioned: BTreeSet<Str>,
}

impl StoredWorkloads {
    /// Most pods and ReplicaSets belong to a workload, so they are listed only where the view has pods that none explains.
    pub async fn list(api: &Api, settings: &Settings, cluster: &Cluster) -> Result<Self> {
        let (found, seen, partitioned) = Default::default();
        let mut lister = WorkloadLister { api, settings, found, seen, partitioned };
        lister.list_custom_kinds().await?;
        for known in BUILT_IN.iter().filter(|known| known.kind != Kind::Pod) {
            let labels = if known.kind == Kind::ReplicaSet { format!("!{POD_TEMPLATE_HASH}") } else { String::new() };
            lister.list(Collection { labels, ..Collection::new(known.api_version, known.plural) }, known.name).await?;
        }
        for (namespace, pods) in cluster.pods.namespaces() {
            if pods.groups().all(|group| lister.explains(namespace, group.footprint.owner.as_ref())) {
                continue;
            }
            let replica_sets = Collection::new(revisions::API_VERSION, REPLICA_SET.plural).within(namespace);
            lister.list(Collection { labels: POD_TEMPLATE_HASH.into(), ..replica_sets }, REPLICA_SET.name).await?;
            let pods = Collection::new(pod::KIND.api_version, pod::KIND.plural).within(namespace);
            lister.list(Collection { fields: pod::KIND.field_selector.into(), ..pods }, pod::KIND.name).await?;
        }
        lister.list_revisions().await?;
        Ok(lister.found)
    }
}

impl WorkloadLister<'_> {
    async fn list_custom_kinds(&mut self) -> Result<()> {
        for custom in self.settings.custom_kinds.iter() {
            let Some(collection) = self.api.discover(&custom.group, &custom.kind).await? else { continue };
            match self.list(collection.clone(), &custom.kind).await {
                // The role lacks a well-known kind that is switched off.
                Err(error) if custom.is_well_known && status_of(&error) == Some(403) => {}
                // The kind's conversion webhook may be down, which should not stop the audit of all else.
                Err(error) if status_of(&error).is_some() => {
                    tracing::warn!(error = format!("{error:#}"), "a kind is left out of this audit");
                    self.found.unlisted.push(resource_name(&collection));
                }
                listed => listed?,
            }
        }
        Ok(())
    }

    async fn list(&mut self, collection: Collection, kind: &str) -> Result<()> {
        let listing = self.api.for_each(&collection, WHOLE, |object| self.add(&collection.api_version, kind, object));
        listing.await.with_context(|| format!("cannot list {}", collection.plural))
    }

    fn add(&mut self, api_version: &str, kind: &str, object: Value) {
        let metadata = &object["metadata"];
        let namespace = metadata["namespace"].text();
        let refer_to = |api_version: &str, kind: &str, named: &Value| Reference {
            namespace: namespace.into(),
            kind: kind.into(),
            name: named["name"].text().into(),
            api_version: api_version.into(),
            uid: named["uid"].text().into(),
        };
        let reference = refer_to(api_version, kind, metadata);
        let owner = controller_reference(&object)
            .map(|owner| refer_to(owner["apiVersion"].text(), owner["kind"].text(), owner));
        self.seen.insert((namespace.into(), kind.into(), metadata["name"].string()));
        if object.at("spec.updateStrategy.rollingUpdate.partition").integer().is_some_and(|partition| partition > 0) {
            self.partitioned.insert(namespace.into());
        }
        // A workload that is being deleted has no next pod, and its namespace may take no new object.
        if !metadata["deletionTimestamp"].is_null() && kind != pod::KIND.name {
            return;
        }
        let masked = if kind == pod::KIND.name { mask_for(api_version, kind).apply(&object) } else { object };
        let reduced = reduce_listed(api_version, kind, masked, self.settings, FreeText::Digested);
        let stored = reduced.and_then(|reduced| WorkloadObject::of_stored(reduced, &self.settings.custom_kinds));
        if let Some(stored) = stored.filter(is_audited) {
            self.found.owners.add(&stored);
            let json = stored.object.to_string().into();
            self.found.workloads.push(StoredWorkload { reference, owner: owner.map(Box::new), json });
        }
    }

    /// Whether the pods of this owner are judged through an object that was listed, or are a kubelet's own.
    fn explains(&self, namespace: &Str, owner: Option<&Owner>) -> bool {
        let Some(Owner { kind, name }) = owner else { return false };
        let is_seen = |kind: &str, name: &str| self.seen.contains(&(namespace.clone(), kind.into(), name.into()));
        let is_built_in = BUILT_IN.iter().any(|known| known.name == kind && known.kind != Kind::Pod);
        let deployment = if kind == REPLICA_SET.name { name.rsplit_once('-') } else { None };
        kind == "Node"
            || is_built_in && is_seen(kind, name)
            || deployment.is_some_and(|(name, _)| is_seen("Deployment", name))
    }

    async fn list_revisions(&mut self) -> Result<()> {
        for namespace in &self.partitioned {
            let collection = Collection::new(revisions::API_VERSION, CONTROLLER_REVISION.plural).within(namespace);
            let add = |object| {
                if let Some(reduced) = CONTROLLER_REVISION.reduce(&object, FreeText::Digested) {
                    self.found.revisions.add_revision(&reduced);
                }
            };
            self.api.for_each(&collection, WHOLE, add).await.context("cannot list controllerrevisions")?;
        }
        Ok(())
    }
}
