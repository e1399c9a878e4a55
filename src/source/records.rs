//! Reads the pods, workloads and events of one namespace whole, for `why`.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;

use super::api::{Api, Collection};
use super::cluster_file::{self, Item};
use super::listing::resource_name;
use super::refusal::status_of;
use super::text_file::TextFile;
use crate::model::json::set_at;
use crate::model::mask::Mask::{All, Only};
use crate::model::metadata::{METADATA, WHOLE, namespace_or};
use crate::model::names::is_dns_subdomain;
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{BuiltIn, Mask};
use crate::review::why::Records;
use crate::settings::Settings;

pub fn read(file: &TextFile, namespace: &str, settings: &Settings) -> Result<Records> {
    let (mut records, header) =
        cluster_file::collect(file, Records::default, |records, Item { api_version, kind, parse, .. }| {
            let group = group_of(api_version);
            let is_custom = settings.custom_kinds.find(group, kind).is_some();
            let is_event = kind == "Event" && matches!(group, "" | "events.k8s.io");
            let is_kept = is_event || is_custom || BuiltIn::find(group, kind).is_some();
            if (is_kept || group.contains('.')) && namespace_or(&parse(NAMESPACE)?, "default") == namespace {
                add(records, api_version, kind, parse(if is_kept { WHOLE } else { OWNERS })?, settings);
            }
            Ok(())
        })?;
    records.are_from_snapshot = !header.is_null();
    Ok(records)
}

const NAMESPACE: Mask = Only(&[("metadata", Only(&[("namespace", All)]))]);
/// All that is needed of an object which stands between a custom resource and its workloads.
const OWNERS: Mask = Only(&[METADATA]);

/// `kinds` are the workload kinds that are wanted besides Pod, or `None` for all.
pub async fn list(api: &Api, namespace: &str, kinds: Option<&[&str]>, settings: &Settings) -> Result<Records> {
    let is_wanted = |kind: &str| kind == "Pod" || kinds.is_none_or(|kinds| kinds.contains(&kind));
    let mut collections = vec![("Event", Collection::new("v1", "events"))];
    for known in BUILT_IN.iter().filter(|known| is_wanted(known.name)) {
        collections.push((known.name, Collection::new(known.api_version, known.plural)));
    }
    for custom in settings.custom_kinds.iter().filter(|custom| is_wanted(&custom.kind)) {
        let collection = api.discover(&custom.group, &custom.kind).await?;
        collections.extend(collection.map(|collection| (custom.kind.as_str(), collection)));
    }
    let mut records = Records::default();
    for (kind, collection) in collections {
        let collection = collection.within(namespace);
        let keep = |object| add(&mut records, &collection.api_version, kind, object, settings);
        let listed = api.for_each(&collection, WHOLE, keep);
        let custom = settings.custom_kinds.find(group_of(&collection.api_version), kind);
        let is_well_known = custom.is_some_and(|custom| custom.is_well_known);
        match listed.await {
            Err(error) if status_of(&error) == Some(403) || is_well_known && status_of(&error).is_some() => {
                records.unlisted.push(resource_name(&collection));
            }
            listed => listed.with_context(|| format!("cannot list {}", collection.plural))?,
        }
    }
    if kinds.is_none() {
        list_owners(api, namespace, &mut records, settings).await?;
    }
    Ok(records)
}

/// Follows ownership up through the kinds that are no workloads, as far as the user may list them.
async fn list_owners(api: &Api, namespace: &str, records: &mut Records, settings: &Settings) -> Result<()> {
    let mut tried = BTreeSet::new();
    while let Some((group, kind)) = records.owner_kinds.difference(&tried).next().cloned() {
        tried.insert((group.clone(), kind.clone()));
        if !group.contains('.') || !is_dns_subdomain(&group) || settings.custom_kinds.find(&group, &kind).is_some() {
            continue;
        }
        let listing = async {
            let Some(collection) = api.discover(&group, &kind).await? else { return Ok(()) };
            let collection = collection.within(namespace);
            api.for_each(&collection, OWNERS, |object| add(records, &collection.api_version, &kind, object, settings))
                .await
        };
        match listing.await {
            Err(error) if status_of(&error).is_some() => {}
            listed => listed.with_context(|| format!("cannot list the kind {kind}"))?,
        }
    }
    Ok(())
}

/// The items of a typed list do not say what they are.
fn add(records: &mut Records, api_version: &str, kind: &str, mut object: Value, settings: &Settings) {
    set_at(&mut object, "apiVersion", api_version.into());
    set_at(&mut object, "kind", kind.into());
    records.add(object, &settings.custom_kinds);
}
